"""A launch and bindings for a kernel that came with none, so that a pasted program runs at once."""

import math

from ilref.ir.interface import Image
from ilref.ir.nodes import Access, Instruction, Program
from ilref.sim.bindings import Needs
from ilref.sim.grid import Grid
from ilref.sim.textures import CUBE_FACES, LAYOUTS

DOMAIN = "4,2"
GROUP_SIZE = 64
CORNERS = "(0,0,0,1),(0,1,0,1),(1,1,0,1)"
_TYPE_OF_FORMAT = {"sint": "i32", "uint": "u32"}


def default_launch(needs: Needs) -> dict[str, str]:
    interface = needs.interface
    if interface.stage != "cs":
        return {"domain": DOMAIN}
    if interface.group_size:
        return {"groups": "1"}
    return {"groups": "1", "group_size": str(min(GROUP_SIZE, interface.max_group_size or GROUP_SIZE))}


def optional_bindings(needs: Needs) -> dict[str, str]:
    """What a reader may bind but need not, each with a value to start from."""
    unneeded = sorted(name for name in needs.inputs if name not in needs.required)
    return {name: CORNERS if name[0] == "v" else "f32:[0,0,0,0]" for name in unneeded}


def default_bindings(program: Program, needs: Needs, grid: Grid) -> dict[str, str]:
    """Inputs count up, constants are 1 and what is only written is 0. Each has an element for every work-item."""
    width, height, _ = (a * b for a, b in zip(grid.extent, grid.group_size or (1, 1, 1), strict=True))
    defaults = {}
    for name in sorted(needs.required):
        if name[0] == "v":
            defaults[name] = CORNERS
        elif name in needs.images or name in needs.interface.images:
            defaults[name] = _image(needs.interface.images.get(name, Image("")), width, height, name in needs.written)
        else:
            defaults[name] = _buffer(name, program, grid.work_items)
    return defaults | dict.fromkeys(sorted(needs.samplers), '{"filter":"nearest"}')


def _image(image: Image, width: int, height: int, is_written: bool) -> str:
    sizes = {"w": width, "h": height, "d": 2, "layers": 2}
    _, axes = LAYOUTS.get(image.type, LAYOUTS["2d"])
    shape = ",".join(str(sizes.get(axis, CUBE_FACES)) for axis in axes)
    return f"{_TYPE_OF_FORMAT.get(image.format, 'f32')}:{'zeros' if is_written else 'arange'}({shape},4)"


def _buffer(name: str, program: Program, work_items: int) -> str:
    nodes = list(program.instructions())
    accesses = [node for node in nodes if isinstance(node.attrs, Access) and node.attrs.memory == name]
    loaded = {result for node in accesses if node.op == "load" for result in node.results}
    # The type is a guess, from the operations that take what is read or make what is written.
    stored = {arg for node in accesses if node.op != "load" for arg in node.args[1:]}
    users = [node.op for node in nodes if loaded.intersection(node.args) or stored.intersection(node.results)]
    users = [op for op in users if op.isupper() and op != "MOV"]
    integers = sum("INT" in op for op in users if (loaded or not op.endswith("TO_FLT")))
    kind = "i32" if 2 * integers > len(users) or any(node.op == "atomic" for node in accesses) else "f32"
    fixed = max(_fixed_offset(node) for node in accesses) // 16 + 1
    if name.startswith("cb"):
        return f"{kind}:ones({fixed},4)"
    stride = max(16, *(node.attrs.stride for node in accesses))
    rows = max(fixed, math.ceil(work_items * stride / 16))
    return f"{kind}:{'arange' if loaded else 'zeros'}({rows},4)"


def _fixed_offset(node: Instruction) -> int:
    """The byte that an access reaches if its index is a constant, or else with an index of 0."""
    index = node.args[0] if isinstance(node.args[0], int) else 0
    return int(index * node.attrs.stride + node.attrs.offset)
