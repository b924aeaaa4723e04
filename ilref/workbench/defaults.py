"""A launch and bindings for a kernel that came with none, so that a pasted program runs at once."""

from collections.abc import Mapping
from contextlib import suppress

from ilref.errors import Error
from ilref.ir.interface import Image
from ilref.sim.bindings import as_array
from ilref.sim.grid import Grid
from ilref.sim.requirements import Requirements
from ilref.sim.samples import CORNERS, DOMAIN, sample, starting_sizes
from ilref.sim.signature import Signature
from ilref.sim.textures import bind_image

SIZES = ("domain", "groups", "group_size", "global_size", "local_size")


def default_launch(requirements: Requirements, given: Mapping[str, object]) -> dict[str, str]:
    sizes = starting_sizes(requirements.interface)
    return {"domain": _domain_of(requirements, given)} if "domain" in sizes else sizes


def _domain_of(requirements: Requirements, given: Mapping[str, object]) -> str:
    """A work-item for each element of the first output that is bound, or else of the first input."""
    with suppress(Error):  # The run says what is wrong with it.
        for name in sorted(given.keys() & {memory.name for memory in requirements.exports}):
            return ",".join(map(str, reversed(as_array(name, given[name]).shape[:2])))
        images = sorted(requirements.images, key=lambda memory: memory.number or 0)
        for name in (memory.name for memory in images if memory.name in given):
            value = given[name] if isinstance(given[name], Mapping) else as_array(name, given[name])
            width, height = bind_image(name, requirements.interface.images.get(name, Image("")), value).shape[:2]
            return f"{width},{height}"
    return DOMAIN


def optional_bindings(requirements: Requirements) -> dict[str, str]:
    """What a reader may bind but need not, each with a value to start from."""
    unneeded = sorted(x.name for x in requirements.inputs if x.name not in requirements.required)
    return {name: CORNERS if name[0] == "v" else "f32:[0,0,0,0]" for name in unneeded}


def default_bindings(signature: Signature, grid: Grid) -> dict[str, str]:
    """For all that must be bound, and then for the samplers."""
    samplers = [each for each in signature if each.kind == "sampler" and not each.required]
    return {each.name: sample(each, grid).text for each in [*(x for x in signature if x.required), *samplers]}
