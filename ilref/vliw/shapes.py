"""The units that an ALU operation can occupy."""

from functools import cache
from itertools import permutations, product
from typing import NamedTuple

from ilref.isa.conventions import Part, spread
from ilref.spec.store import records
from ilref.vliw.machine import Compute, Role
from ilref.vliw.ports import VECTOR_CYCLES

SPANS: dict[str, list[tuple[int, ...]]] = {
    "pair": [(0, 1), (2, 3)],
    "triple": [(0, 1, 2), (0, 1, 2, 3)],
    "quad": [(0, 1, 2, 3)],
}

_OWN_SHAPE = (Role.POP, Role.LDS, Role.LDS_READ, Role.BARRIER, Role.IN_T)


class Layout(NamedTuple):
    units: tuple[int, ...]  # For each part.
    channels: tuple[int, ...]  # For each result, or -1 where the operation does not produce it.


class Shape(NamedTuple):
    parts: tuple[Part, ...]
    layouts: tuple[Layout, ...] = ()  # Empty for one slot that goes wherever its result can.
    vector: bool = True
    trans: bool = False
    swizzle: int | None = None  # The only bank swizzle that it may have.
    forwards_x: bool = False  # Whichever lane it writes, the next bundle finds its result in PV.x.


def shape_of(op: Compute, family: str) -> Shape:
    if op.role not in _OWN_SHAPE:
        return opcode_shape(op.name, family)
    if op.role is Role.IN_T:
        return opcode_shape(op.name, family)._replace(vector=False)
    if op.role is Role.POP:
        return _pops(len(op.results))
    return Shape((Part(tuple(range(len(op.sources))), None),), (Layout((0,), ()),))


@cache
def opcode_shape(name: str, family: str) -> Shape:
    if name.startswith("INTERP_"):
        return _interpolation(name)
    parts, slots = spread(name, family), records("isa")[name]["slots"][family]
    if "builds_on" in records("isa")[name]:
        # It brings along the slot that it builds on, which takes its second source.
        return Shape((Part((0,), 0), Part((1,), None)), tuple(Layout((u, u + 1), (u,)) for u in range(3)))
    if len(parts) == 1:
        return Shape(parts, (), slots != "trans", slots != "vec")
    if slots == "triple":
        parts = (*parts, parts[-1])
    count = 1 + max(-1 if part.result is None else part.result for part in parts)
    layouts = []
    for units in SPANS[slots]:
        makers = [[u for u, part in zip(units, parts, strict=False) if part.result == k] or [-1] for k in range(count)]
        layouts += [Layout(units, channels) for channels in product(*makers)]
    return Shape(parts, tuple(layouts), forwards_x=name in ("DOT4", "DOT4_IEEE", "MAX4"))


def _interpolation(name: str) -> Shape:
    """The sources are the weights i and j, and the parameter. Units x and z read j, and y and w read i."""
    if name == "INTERP_LOAD_P0":
        return Shape((Part((0,), 0),))
    kept = (0, 1) if name == "INTERP_XY" else (2, 3)
    parts = tuple(Part((1 - unit % 2, 2), kept.index(unit) if unit in kept else None) for unit in range(4))
    return Shape(parts, (Layout((0, 1, 2, 3), kept),), swizzle=VECTOR_CYCLES.index((2, 1, 0)))


@cache
def _pops(count: int) -> Shape:
    """One move from each queue. Unit x comes last, because the next LDS operation needs it."""
    places = sorted(permutations((1, 2, 3, 0), count), key=lambda units: 0 in units)
    return Shape(tuple(Part((k,), k) for k in range(count)), tuple(Layout(units, units) for units in places))
