"""The quick way to load or store: each run of lanes touches one piece of memory, all of it in range."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.nodes import Access
from ilref.sim.native.addressing import LANE_NUMBERS, Target
from ilref.sim.native.patterns import Pattern
from ilref.sim.native.writer import LANES, Slot, V, Writer, i32

_PAGE = 4096


class Index(NamedTuple):
    value: V
    pattern: Pattern | None
    exact: bool = False  # The pattern is no guess, and `value` is only lane 0.

    def whole(self, out: Writer) -> V:
        """All its lanes, or one scalar for all."""
        if self.exact and self.pattern:
            return out.op("add", out.op("mul", LANE_NUMBERS, int(self.pattern.step)), self.value)
        return self.value


class Runs(NamedTuple):
    lanes: int  # In each run; 1 when every lane goes its own way.
    step: int  # Of the index, from lane to lane.
    span: int  # The units that belong to one lane.

    @property
    def length(self) -> int:
        return self.span * (self.lanes if self.step else 1)


def runs_for(access: Access, pattern: Pattern | None, storing: bool) -> Runs:
    needed = 1 << access.components[-1].bit_length()
    if pattern and pattern.run >= 4:
        span = pattern.step * access.stride / access.size
        if span == 0 and not storing:
            return Runs(pattern.run, 0, needed)
        if span in (1, 2, 4) and span >= needed and pattern.step % 1 == 0:
            return Runs(pattern.run, int(pattern.step), int(span))
    return Runs(1, 0, needed)


def starts(target: Target, runs: Runs, given: Index, mask: V, end: V, otherwise: str) -> list[V]:
    """The address of each run. Jumps away unless the index is as expected, and below `end` for the whole span."""
    out = target.out
    room = out.math("usub.sat", end, i32((runs.lanes - 1) * runs.step))
    if given.exact and runs.lanes == LANES:
        out.jump_if(out.op("icmp uge", given.value, room), otherwise, rare=True)
        return [_prefetched(target, runs, target.address(given.value))]
    index = out.splat(given.whole(out))
    if runs.lanes == 1:
        first = out.select(mask, index, 0)
        wrong = out.op("icmp uge", first, end)
    else:
        first = out.shuffle(index, None, [lane - lane % runs.lanes for lane in range(LANES)])
        steps = V("i32", f"<{', '.join(f'i32 {lane % runs.lanes * runs.step}' for lane in range(LANES))}>", LANES)
        astray = out.op("and", mask, out.op("icmp ne", index, out.op("add", first, steps)))
        wrong = out.op("or", astray, out.op("icmp uge", first, room))
    out.jump_if(out.any(wrong), otherwise, rare=True)
    if runs.lanes == 1:
        return each_address(target, first)
    firsts = (out.lane(index, i32(lane)) for lane in range(0, LANES, runs.lanes))
    return [_prefetched(target, runs, target.address(first)) for first in firsts]


def _prefetched(target: Target, runs: Runs, address: V) -> V:
    """The CPU's own prefetcher stops at the end of each page. A prefetch cannot fault."""
    if runs.lanes == LANES and runs.step and target.access.memory != "lds":
        for line in range(_PAGE, _PAGE + runs.length * target.access.size, 64):
            target.out.call("prefetch.p0", None, target.out.offset(address, line), i32(0), i32(3), i32(1))
    return address


def each_address(target: Target, index: V) -> list[V]:
    """Going through memory is quicker than taking sixteen lanes out of a register."""
    out = target.out
    row = out.slot(offsets := target.byte(index))
    out.lines.append(f"store volatile {offsets}, {row.pointer}")
    each = [out.offset(row.pointer, lane * int(offsets.element[1:]) // 8) for lane in range(LANES)]
    shape = offsets._replace(lanes=0)
    return [out.offset(target.base, out.value(shape, f"load volatile {shape.type}, {place}")) for place in each]


def load(target: Target, runs: Runs, addresses: list[V]) -> list[V]:
    out = target.out
    whole = out.joined([out.get(Slot(address, V(target.element, "", runs.length))) for address in addresses])
    places = [lane * runs.span if runs.step else lane // runs.lanes * runs.span for lane in range(LANES)]
    return [
        out.cast("zext", out.shuffle(whole, None, [at + k for at in places]), "i32") for k in target.access.components
    ]


def store(target: Target, runs: Runs, addresses: list[V], values: list[V], mask: V | None) -> None:
    """With no mask, every lane is active and every unit of the span is written."""
    out, components = target.out, target.access.components
    rows = [out.cast("trunc", value, target.element) for value in values]
    whole = out.joined([rows[components.index(k)] if k in components else rows[0] for k in range(runs.span)])
    units = [(lane, k) for lane in range(LANES) for k in range(runs.span)]
    whole = out.shuffle(whole, None, [k * LANES + lane for lane, k in units])
    for number, address in enumerate(addresses):
        part = range(number * runs.length, (number + 1) * runs.length)
        piece = out.shuffle(whole, None, list(part))
        if mask is None:
            out.set(Slot(address, piece), piece)
        else:
            picks = [units[unit][0] if units[unit][1] in components else LANES for unit in part]
            out.call(
                f"masked.store.{piece.suffix}.p0",
                None,
                piece,
                address,
                i32(1),
                out.shuffle(mask, mask.like("false"), picks),
            )
