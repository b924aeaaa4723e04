"""The units that an ALU operation can occupy."""

from functools import cache
from itertools import permutations, product
from typing import NamedTuple

from ilref.isa.conventions import Part, spread
from ilref.spec.store import records
from ilref.vliw.machine import Compute, Role

SPANS: dict[str, list[tuple[int, ...]]] = {
    "pair": [(0, 1), (2, 3)],
    "triple": [(0, 1, 2), (0, 1, 2, 3)],
    "quad": [(0, 1, 2, 3)],
}


class Layout(NamedTuple):
    units: tuple[int, ...]  # For each part.
    channels: tuple[int, ...]  # For each result, or -1 where the operation does not produce it.


class Shape(NamedTuple):
    parts: tuple[Part, ...]
    layouts: tuple[Layout, ...] = ()  # Empty for one slot that goes wherever its result can.
    vector: bool = True
    trans: bool = False


def shape_of(op: Compute, family: str) -> Shape:
    if op.role is Role.POP:
        return _pops(len(op.results))
    if op.role in (Role.LDS, Role.LDS_READ, Role.BARRIER):
        return Shape((Part(tuple(range(len(op.sources))), None),), (Layout((0,), ()),))
    return opcode_shape(op.name, family)


@cache
def opcode_shape(name: str, family: str) -> Shape:
    parts, slots = spread(name, family), records("isa")[name]["slots"][family]
    if len(parts) == 1:
        return Shape(parts, (), slots != "trans", slots != "vec")
    if slots == "triple":
        parts = (*parts, parts[-1])
    count = 1 + max(-1 if part.result is None else part.result for part in parts)
    layouts = []
    for units in SPANS[slots]:
        makers = [[u for u, part in zip(units, parts, strict=False) if part.result == k] or [-1] for k in range(count)]
        layouts += [Layout(units, channels) for channels in product(*makers)]
    return Shape(parts, tuple(layouts))


@cache
def _pops(count: int) -> Shape:
    """One move from each queue. Unit x comes last, because the next LDS operation needs it."""
    places = sorted(permutations((1, 2, 3, 0), count), key=lambda units: 0 in units)
    return Shape(tuple(Part((k,), k) for k in range(count)), tuple(Layout(units, units) for units in places))
