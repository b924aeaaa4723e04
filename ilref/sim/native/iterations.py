"""Counts loop iterations, so that an endless loop stops and a long one can be interrupted."""

from __future__ import annotations

from collections.abc import Callable

from ilref.llvm.writer import VECTOR_WIDTH, Slot, V, Writer, i64
from ilref.sim.native.layout import STOP_CODES, Own, Shared
from ilref.sim.native.memory import table_slot

_CHECK_EVERY = 1024
LEAVE = "leave"  # The label of the function's end.


def leave_if_stopped(out: Writer) -> None:
    flag = out.value(i64(0), f"load volatile i64, {table_slot(out, 'shared', Shared.STOP).pointer}")
    out.jump_if(out.op("icmp ne", flag, 0), LEAVE, rare=True)


def stop(out: Writer, code: str, line: V, item: V) -> None:
    for position, value in ((Own.STOP_CODE, i64(STOP_CODES.index(code))), (Own.STOP_LINE, line), (Own.STOP_ITEM, item)):
        out.set(table_slot(out, "own", position), value)
    out.set(table_slot(out, "shared", Shared.STOP), 1)
    out.jump(LEAVE)


class Iterations:
    """`trips` counts for the wavefront. A work-item's count is that less its `idle`, which is seldom needed."""

    def __init__(self, out: Writer, idle_parts: int) -> None:
        self.out = out
        self.trips, self.next_check = out.slot(i64(0)), out.slot(i64(0))
        self.idle = [out.slot(V("i32", "", VECTOR_WIDTH)) for _ in range(idle_parts)]
        self.open_loops: list[tuple[int, Callable[[], V]]] = []  # Each one's line, and `trips` when it began.
        with out.at_entry():
            self.most = out.get(table_slot(out, "shared", Shared.MAX_ITERATIONS))

    def slots(self) -> list[Slot]:
        return [self.trips, self.next_check, *self.idle]

    def reset(self) -> None:
        for slot in (self.trips, *self.idle):
            self.out.set(slot, 0)
        self.out.set(self.next_check, self.out.math("umin", self.most, i64(_CHECK_EVERY)))

    def count(self, masks: list[V], partial: bool, first_item: V) -> None:
        out = self.out
        out.set(self.trips, trips := out.op("add", out.get(self.trips), 1))
        for slot, mask in zip(self.idle if partial else (), masks, strict=False):
            out.set(slot, out.select(mask, idle := out.get(slot), out.op("add", idle, 1)))
        with out.only_if(out.op("icmp ugt", trips, out.get(self.next_check)), rare=True):
            leave_if_stopped(out)
            for part, mask in enumerate(masks):
                own = out.splat(out.cast("trunc", trips, "i32"))
                own = out.op("sub", own, out.get(self.idle[part])) if self.idle else own
                over = out.op("and", mask, out.op("icmp ugt", own, out.cast("trunc", self.most, "i32")))
                with out.only_if(out.any(over), rare=True):
                    item = out.op("add", out.op("add", first_item, part * VECTOR_WIDTH), out.first(out.bits(over)))
                    stop(out, "endless-loop", self._culprit(trips), item)
            # Past the limit as a wavefront, any work-item may be next, so look every time.
            out.set(self.next_check, out.math("umin", out.op("add", trips, _CHECK_EVERY), self.most))

    def _culprit(self, trips: V) -> V:
        """The innermost open loop that has used over half of the iterations, or else the outermost."""
        out, line = self.out, i64(self.open_loops[0][0])
        for inner, start in self.open_loops[1:]:
            greedy = out.op("icmp ugt", out.op("sub", trips, start()), out.op("lshr", self.most, 1))
            line = out.select(greedy, i64(inner), line)
        return line
