"""A launch and bindings for a kernel that came with none, so that a pasted program runs at once."""

import math
from collections.abc import Mapping
from contextlib import suppress

from ilref.errors import Error
from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.interface import Image
from ilref.ir.memory import Kind, Memory, memory_named
from ilref.ir.nodes import Instruction, Program
from ilref.sim.bindings import as_array
from ilref.sim.grid import Grid
from ilref.sim.requirements import Requirements
from ilref.sim.textures import CUBE_FACES, LAYOUTS, bind_image

SIZES = ("domain", "groups", "group_size", "global_size", "local_size")
DOMAIN = "4,2"
GROUP_SIZE = 64
CORNERS = "(0,0,0,1),(0,1,0,1),(1,1,0,1)"
_TYPE_OF_FORMAT = {"sint": "i32", "uint": "u32"}


def default_launch(requirements: Requirements, given: Mapping[str, object]) -> dict[str, str]:
    interface = requirements.interface
    if interface.stage != "cs":
        return {"domain": _domain_of(requirements, given)}
    if interface.group_size:
        return {"groups": "1"}
    return {"groups": "1", "group_size": str(min(GROUP_SIZE, interface.max_group_size or GROUP_SIZE))}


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


def default_bindings(program: Program, requirements: Requirements, grid: Grid) -> dict[str, str]:
    """Inputs count up, constants are 1 and what is only written is 0. Each has an element for every work-item."""
    width, height, _ = (a * b for a, b in zip(grid.extent, grid.group_size or (1, 1, 1), strict=True))
    defaults = {}
    for name in sorted(requirements.required):
        memory = memory_named(name)
        if memory.kind is Kind.INTERPOLANT:
            defaults[name] = CORNERS
        elif memory in requirements.images or name in requirements.interface.images:
            defaults[name] = _image(
                requirements.interface.images.get(name, Image("")), width, height, memory in requirements.written
            )
        else:
            defaults[name] = _buffer(memory, program, grid.work_items)
    return defaults | dict.fromkeys(sorted(requirements.samplers), '{"filter":"nearest"}')


def _image(image: Image, width: int, height: int, is_written: bool) -> str:
    sizes = {"w": width, "h": height, "d": 2, "layers": 2}
    _, axes = LAYOUTS.get(image.type, LAYOUTS["2d"])
    shape = ",".join(str(sizes.get(axis, CUBE_FACES)) for axis in axes)
    return f"{_TYPE_OF_FORMAT.get(image.format, 'f32')}:{'zeros' if is_written else 'arange'}({shape},4)"


def _buffer(memory: Memory, program: Program, work_items: int) -> str:
    nodes = list(program.instructions())
    accesses = [node for node in nodes if isinstance(node.attrs, Access) and node.access.memory == memory]
    loaded = {result for node in accesses if node.op is ops.LOAD for result in node.results}
    # The type is a guess, from the operations that take what is read or make what is written.
    stored = {arg for node in accesses if node.op is not ops.LOAD for arg in node.args[1:]}
    users = [node.op for node in nodes if loaded.intersection(node.args) or stored.intersection(node.results)]
    users = [op for op in users if op.is_alu and op.name != "MOV"]
    integers = sum("INT" in op.name for op in users if (loaded or not op.name.endswith("TO_FLT")))
    kind = "i32" if 2 * integers > len(users) or any(node.op is ops.ATOMIC for node in accesses) else "f32"
    fixed = max(_fixed_offset(node) for node in accesses) // 16 + 1
    if memory.kind is Kind.CONSTANTS:
        return f"{kind}:ones({fixed},4)"
    stride = max(16, *(node.access.stride for node in accesses))
    rows = max(fixed, math.ceil(work_items * stride / 16))
    return f"{kind}:{'arange' if loaded else 'zeros'}({rows},4)"


def _fixed_offset(node: Instruction) -> int:
    """The byte that an access reaches if its index is a constant, or else with an index of 0."""
    index = node.args[0] if isinstance(node.args[0], int) else 0
    return int(index * node.access.stride + node.access.offset)
