"""The quick way to load or store: each run of lanes touches one piece of memory, all of it in range."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.attributes import Access
from ilref.ir.bits import ALL_ONES
from ilref.llvm.writer import LANE_NUMBERS, VECTOR_WIDTH, Slot, V, Writer, i32
from ilref.sim.native.addressing import Target
from ilref.sim.native.patterns import Pattern


class Index(NamedTuple):
    parts: list[V]
    pattern: Pattern | None
    exact: bool = False  # The pattern is no guess, and `parts` is only the first lane's index.
    from_ids: bool = True  # It does not depend on what the lanes have loaded.

    def vector(self, out: Writer, part: int) -> V:
        if not (self.exact and self.pattern):
            return out.splat(self.parts[part])
        step = int(self.pattern.step)
        first = out.op("add", self.parts[0], part * VECTOR_WIDTH * step & ALL_ONES)
        return out.op("add", out.op("mul", LANE_NUMBERS, step), first)


class Runs(NamedTuple):
    lanes: int  # In each run; 1 when every lane goes its own way.
    step: int  # Of the index, from lane to lane.
    span: int  # The units that belong to one lane.

    @property
    def length(self) -> int:
        return self.span * (self.lanes if self.step else 1)


def span_of(access: Access) -> int:
    """The fewest units for one lane: a power of two that holds its last component."""
    return 1 << access.components[-1].bit_length()


def runs_for(access: Access, pattern: Pattern | None, storing: bool) -> Runs:
    needed = span_of(access)
    if pattern and pattern.run >= 4:
        span = pattern.step * access.stride / access.size
        if span == 0 and not storing:
            return Runs(pattern.run, 0, needed)
        if span in (1, 2, 4) and span >= needed and pattern.step % 1 == 0:
            return Runs(pattern.run, int(pattern.step), int(span))
    return Runs(1, 0, needed)


def starts(target: Target, runs: Runs, index: Index, masks: list[V], end: V) -> tuple[list[V], V]:
    """The address of each run, or of all as one; and whether the index is not as expected, or reaches `end`."""
    out = target.out
    room = out.math("usub.sat", end, i32(((len(masks) * VECTOR_WIDTH if index.exact else runs.lanes) - 1) * runs.step))
    if index.exact:
        return [target.address(index.parts[0])], out.op("icmp uge", index.parts[0], room)
    steps = V(
        "i32", f"<{', '.join(f'i32 {lane % runs.lanes * runs.step}' for lane in range(VECTOR_WIDTH))}>", VECTOR_WIDTH
    )
    addresses, wrong = [], []
    for part, mask in enumerate(masks):
        lanes = index.vector(out, part)
        first = out.shuffle(lanes, None, [lane - lane % runs.lanes for lane in range(VECTOR_WIDTH)])
        astray = out.op("and", mask, out.op("icmp ne", lanes, out.op("add", first, steps)))
        wrong.append(out.op("or", astray, out.op("icmp uge", first, room)))
        addresses += [target.address(out.lane(lanes, i32(lane))) for lane in range(0, VECTOR_WIDTH, runs.lanes)]
    return addresses, out.any(*wrong)


def in_order(target: Target, runs: Runs, first: V, parts: int) -> list[V]:
    """The address of each run, where one follows another."""
    step = runs.length * target.access.size
    return [target.out.offset(first, k * step) for k in range(parts * VECTOR_WIDTH // runs.lanes)]


def by_part(addresses: list[V], runs: Runs) -> list[list[V]]:
    count = VECTOR_WIDTH // runs.lanes
    return [addresses[k : k + count] for k in range(0, len(addresses), count)]


def load(target: Target, runs: Runs, addresses: list[V]) -> list[V]:
    out = target.out
    whole = out.joined([out.get(Slot(address, V(target.element, "", runs.length))) for address in addresses])
    places = [lane * runs.span if runs.step else lane // runs.lanes * runs.span for lane in range(VECTOR_WIDTH)]
    return [
        out.cast("zext", out.shuffle(whole, None, [at + k for at in places]), "i32") for k in target.access.components
    ]


def store(target: Target, runs: Runs, addresses: list[V], values: list[V], mask: V | None) -> None:
    """With no mask, every unit of every lane is written."""
    out, components = target.out, target.access.components
    rows = [out.cast("trunc", out.splat(value), target.element) for value in values]
    whole = out.joined([rows[components.index(k)] if k in components else rows[0] for k in range(runs.span)])
    units = [(lane, k) for lane in range(VECTOR_WIDTH) for k in range(runs.span)]
    for number, address in enumerate(addresses):
        part = units[number * runs.length : (number + 1) * runs.length]
        piece = out.shuffle(whole, None, [k * VECTOR_WIDTH + lane for lane, k in part])
        if mask is None:
            out.set(Slot(address, piece), piece)
        else:
            wanted = out.shuffle(
                mask, mask.like("false"), [lane if k in components else VECTOR_WIDTH for lane, k in part]
            )
            out.call(f"masked.store.{piece.suffix}.p0", None, piece, address, i32(1), wanted)
