"""Finds out, just before a loop, whether its rows are apart and in range, and whether it pays to take them in turn."""

from __future__ import annotations

from functools import partial, reduce
from itertools import combinations
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.nodes import Instruction, instructions
from ilref.llvm.writer import Slot, V, i32, i64
from ilref.sim.native.addresses import Echo
from ilref.sim.native.anywhere import index_limit
from ilref.sim.native.iterations import Iterations
from ilref.sim.native.memory import Memories
from ilref.sim.native.rows import Costs, Rows
from ilref.sim.native.values import Parts, Values

_MOST_TRIPS = 1 << 24  # So that no index can wrap round to a place in range.
_MOST_WEIGHED = 1 << 12  # Trips, so that no sum of costs overflows.
_BEYOND = (1 << 31) - 1  # Any byte that an index in range can reach.


class _Bytes(NamedTuple):
    """Those that each lane reaches, from `low` up to `high`."""

    low: V
    high: V


class Survey:
    """It is made before the first of the wavefronts that it covers, and they come in order."""

    def __init__(self, rows: Rows, memories: Memories, values: Values, iterations: Iterations) -> None:
        self._rows, self._memories, self._values, self._iterations = rows, memories, values, iterations
        out = self._out = values.out
        self._is_unfit, self._gain = out.slot_holding(V("i1", "false")), out.slot_holding(i64(0))
        self._ends = [(out.slot_holding(i32(_BEYOND)), out.slot_holding(i32(0))) for _ in rows.spans]

    def take_in(self, masks: Parts) -> None:
        """The loop's `before` has been written."""
        out, rows, values = self._out, self._rows, self._values
        passing = [*map(out.spread, values.each(rows.passing))]
        most, wrong = values.across("umax", rows.passing, masks), []
        for part, (mask, ends) in enumerate(zip(masks, values.each(rows.ends, "bool"), strict=True)):
            wrong.append(out.op("and", mask, out.op("xor", ends if ends.lanes else out.mask(ends), -1)))
            last = out.op("sub", passing[part], int(not rows.tests_last))
            wrong += self._faults(part, out.op("and", mask, out.mask(out.op("icmp sge", last, 0))), last)
        too_long = out.op("icmp uge", most, _MOST_TRIPS), self._iterations.would_pass(out.cast("zext", most, "i64"))
        unfit = out.any(out.get(self._is_unfit), out.any(*wrong), *too_long)
        out.set(self._is_unfit, unfit)
        if rows.costs:
            out.set(self._gain, out.op("add", out.get(self._gain), self._gain_by(rows.costs, masks, passing, most)))

    def is_fit(self) -> V:
        out, rows = self._out, self._rows
        wrong = [out.get(self._is_unfit), out.op("icmp slt", out.get(self._gain), 0)]
        for (ours, our_ends), (theirs, their_ends) in combinations(zip(rows.spans, self._ends, strict=True), 2):
            if ours[0].access.memory == theirs[0].access.memory and _has_store(ours + theirs):
                wrong.append(self._meet(*(_Bytes(*map(out.get, ends)) for ends in (our_ends, their_ends))))
        if rows.in_vectors and any(isinstance(node.op, Echo) for node in instructions(rows.loop.body)):
            wrong.append(self._memories.has_strayed())
        return out.op("xor", out.any(*wrong), -1)

    def _faults(self, part: int, busy: V, last: V) -> list[V]:
        """`last` is the number of each lane's last iteration."""
        out, rows = self._out, self._rows
        reached, wrong = dict[Instruction, _Bytes](), []
        for node, step in rows.steps.items():
            site, first = self._memories.site(node), self._memories.index(node, part)
            both = first, out.op("add", first, out.op("mul", last, step))
            wrong.append(out.op("icmp uge", out.math("umax", *both), index_limit(site)))
            low, high = (out.op("add", site.byte(x), int(site.offset.name)) for x in both[:: -1 if step < 0 else 1])
            reached[node] = _Bytes(low, out.op("add", high, site.extent))
        wrong += [self._meet(reached[a], reached[b]) for a, b in rows.unrelated]
        for span, ends in zip(rows.spans, self._ends, strict=True):
            low = out.select(busy, reduce(partial(out.math, "smin"), (reached[node].low for node in span)), _BEYOND)
            high = out.select(busy, reduce(partial(out.math, "smax"), (reached[node].high for node in span)), 0)
            earlier = self._before_each(_Bytes(low, high), ends)
            wrong += [out.op("icmp slt", low, earlier)] * _has_store(span)
        return [out.op("and", busy, out.mask(x)) for x in wrong]

    def _before_each(self, reached: _Bytes, ends: tuple[Slot, Slot]) -> V:
        """How far all the work-items before it have reached. `ends` has that of the earlier vectors."""
        out, high, lanes = self._out, reached.high, self._out.lanes
        so_far = out.spread(out.get(ends[1]))

        def shifted(words: V, by: int) -> V:
            return out.shuffle(words, so_far, [lane - by if lane >= by else lanes + lane for lane in range(lanes)])

        for bit in range(lanes.bit_length() - 1):
            high = out.math("smax", high, shifted(high, 1 << bit))
        high = out.math("smax", high, so_far)
        out.set(ends[1], out.lane(high, lanes - 1))
        if len(self._ends) > 1:
            out.set(ends[0], out.math("smin", out.get(ends[0]), out.across("smin", [reached.low])))
        return shifted(high, 1)

    def _meet(self, a: _Bytes, b: _Bytes) -> V:
        out = self._out
        return out.op("and", out.op("icmp slt", a.low, b.high), out.op("icmp slt", b.low, a.high))

    def _gain_by(self, costs: Costs, masks: Parts, passing: Parts, most: V) -> V:
        out = self._out

        def weighed(trips: V, cost: int) -> V:
            return out.op("mul", out.math("umin", trips, trips.like(_MOST_WEIGHED)), cost)

        each = (out.op("add", weighed(trips, costs.alone), costs.to_begin) for trips in passing)
        total = reduce(partial(out.op, "add"), (out.select(mask, x, 0) for mask, x in zip(masks, each, strict=True)))
        gain = out.op("sub", weighed(out.op("add", most, 1), costs.together), out.across("add", [total]))
        return out.cast("sext", gain, "i64")


def _has_store(accesses: list[Instruction]) -> bool:
    return any(node.op is ops.STORE for node in accesses)
