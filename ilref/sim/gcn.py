"""Makes a GCN listing, which like a launch needs memories sized and images given a format."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from ilref.errors import error
from ilref.ir.expand.primitives import to_primitives_but
from ilref.ir.interface import GroupShape, Image, Specialisation
from ilref.ir.nodes import Program
from ilref.ir.passes import optimise
from ilref.sim.engines import has_native
from ilref.sim.requirements import Requirements
from ilref.sim.textures import CUBE_FACES, LAYOUTS, bind_image, bind_sampler
from ilref.spec.chips import Chip

if TYPE_CHECKING:
    from ilref.llvm.gcn import GcnListing

# LLVM does the rest, and folds modifiers and products itself.
_PASSES = ("inline", "copies", "constants", "repeats", "dead")
# Past these, LLVM ends the process.
_MOST_LDS, _MOST_SCRATCH = 1 << 15, 1 << 16


def gcn_listing(lowered: Program, chip: Chip) -> GcnListing:
    if chip.family != "gcn":
        raise error("no-back-end", f"{chip.name} is no GCN chip", suggestion='compile for target="tahiti"')
    if lowered.interface.stage != "cs":
        raise error("no-back-end", f"there is a listing for {chip.name} only of a compute kernel")
    if not has_native():
        raise error("no-back-end", "a GCN listing comes from LLVM, and llvmlite is missing here")
    from ilref.llvm.gcn import listing
    from ilref.llvm.work_item import KEPT, WorkItemFunction

    program = optimise(lowered, chip, _PASSES)
    requirements = Requirements(program)
    if requirements.private_bytes > _MOST_SCRATCH:
        raise error("too-large", f"a GCN listing is made for at most {_MOST_SCRATCH:,} bytes of private arrays")
    # A group gets 32 KiB. An OpenCL kernel with `__local` arguments declares all that there is.
    sizes = {x: min(size, _MOST_LDS) if x.scope == "group" else size for x, size in requirements.sizes.items()}
    bound = Specialisation(GroupShape(3, 3, program.interface.group_size or (64, 1, 1)), _assumed_images(requirements))
    return listing(WorkItemFunction(to_primitives_but(KEPT, program, chip, bound), sizes), chip)


def _assumed_images(requirements: Requirements) -> tuple[tuple[str, Hashable], ...]:
    """Each has four 32-bit components, and is read with plain loads and no filter."""
    images: dict[str, Hashable] = {name: bind_sampler(name) for name in requirements.samplers}
    for name in (memory.name for memory in requirements.images):
        declared = requirements.interface.images.get(name, Image(""))
        axes = LAYOUTS.get(declared.type, LAYOUTS["2d"])[1]
        shape = [CUBE_FACES if axis.startswith("6") else 2 for axis in axes]
        images[name] = bind_image(name, declared, np.zeros((*shape, 4), np.float32)).facts
    return tuple(images.items())
