"""Counts loop iterations, so that an endless loop stops and a long one can be interrupted."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ilref.ir.nodes import Loop
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V, i64
from ilref.sim.native.frames import Frames
from ilref.sim.native.layout import OWN, STOP_CODES, Own, Shared, own_word, shared_word
from ilref.sim.native.numbering import Numbering

_CHECK_EVERY = 1024
LEAVE = "leave"  # The label of the function's end.


def leave_if_stopped(out: VectorWriter) -> None:
    flag = out.get(shared_word(out, Shared.STOP), volatile=True)
    out.jump_if(out.op("icmp ne", flag, 0), LEAVE, rare=True)


def stop(out: VectorWriter, code: str, line: V, item: V, numbering: Numbering) -> None:
    item = numbering.original(out, OWN, item)
    for position, value in ((Own.STOP_CODE, i64(STOP_CODES.index(code))), (Own.STOP_LINE, line), (Own.STOP_ITEM, item)):
        out.set(own_word(out, position), value)
    out.set(shared_word(out, Shared.STOP), 1)
    out.jump(LEAVE)


def _excuse(out: VectorWriter, idle: list[Slot], trips: V, active: list[V]) -> None:
    """The other lanes took no part in these trips."""
    for slot, mask in zip(idle, active, strict=False):
        missed = out.op("and", out.cast("sext", out.op("xor", mask, -1), "i32"), out.cast("trunc", trips, "i32"))
        out.set(slot, out.op("add", out.get(slot), missed))


class Iterations:
    """Counts a wavefront's trips, down to the next check. A work-item's count is that less any `idle` that is kept."""

    def __init__(self, out: VectorWriter, idle_parts: int, numbering: Numbering) -> None:
        self.out, self._numbering = out, numbering
        self._left, self._due = out.slot(i64(0)), out.slot(i64(0))
        self.idle = [out.slot(out.words) for _ in range(idle_parts)]
        self._open_loops: list[tuple[int, V]] = []  # Each one's line, and the trips when it began.
        with out.at_entry():
            self.most = out.get(shared_word(out, Shared.MAX_ITERATIONS))

    def trips(self) -> V:
        return self.out.op("sub", self.out.get(self._due), self.out.get(self._left))

    def go_on_from(self, trips: V) -> None:
        """Past the limit as a wavefront, any work-item may be next, so then every trip is checked."""
        out = self.out
        out.set(self._due, due := out.math("umin", out.op("add", trips, _CHECK_EVERY), self.most))
        out.set(self._left, out.op("sub", due, trips))

    def restart(self) -> None:
        self.go_on_from(i64(0))
        self.out.set_each(self.idle, [self.out.words])

    @contextmanager
    def inside(self, loop: Loop, trips: V) -> Iterator[None]:
        self._open_loops.append((loop.line, trips))
        yield
        self._open_loops.pop()

    def until_check(self) -> V:
        return self.out.get(self._left)

    def would_pass(self, more: V) -> V:
        """Whether the limit comes within that many trips and one more."""
        return self.out.op("icmp uge", self.out.op("add", self.trips(), more), self.most)

    def add_each(self, passing: list[V], most: V, masks: list[V]) -> None:
        """Each active lane has passed a loop's test that many times, and then left."""
        out = self.out
        self.add(out.op("add", out.cast("zext", most, "i64"), 1), [], False)
        for slot, own, mask in zip(self.idle, passing, masks, strict=False):
            missed = out.op("sub", out.spread(most), out.select(mask, out.spread(own), -1))
            out.set(slot, out.op("add", out.get(slot), missed))

    def add(self, trips: V, masks: list[V], partial: bool) -> V:
        out = self.out
        out.set(self._left, left := out.op("sub", out.get(self._left), trips))
        if partial:
            self.excuse(trips, masks)
        return left

    def excuse(self, trips: V, active: list[V]) -> None:
        _excuse(self.out, self.idle, trips, active)

    def count(self, masks: list[V], partial: bool, first_item: V) -> None:
        self._check_if_due(self.add(i64(1), masks, partial), lambda: masks, first_item)

    def _check_if_due(self, left: V, masks: Callable[[], list[V]], first_item: V) -> None:
        out = self.out
        with out.only_if(out.op("icmp slt", left, 0), rare=True):
            leave_if_stopped(out)
            self.check(masks(), first_item)
            self.go_on_from(self.trips())

    def check(self, masks: list[V], first_item: V) -> None:
        out, trips = self.out, self.trips()
        if self.idle:
            count, most = (out.spread(out.cast("trunc", x, "i32")) for x in (trips, self.most))
            over = (out.mask(out.op("icmp ugt", out.op("sub", count, out.get(idle)), most)) for idle in self.idle)
            masks = [out.op("and", *pair) for pair in zip(masks, over, strict=True)]
        with out.only_if(out.any(*masks) if self.idle else out.op("icmp ugt", trips, self.most), rare=True):
            item = out.op("add", first_item, out.first(*masks))
            stop(out, "endless-loop", self._culprit(trips), item, self._numbering)

    @contextmanager
    def alone(self, parts: int, first_item: V, lane: V) -> Iterator[Callable[[], None]]:
        """Around the trips of one lane, while the others wait. It gives what counts one."""
        out, before = self.out, self.trips()

        def only() -> list[V]:
            numbers = (out.numbers(range(k * out.lanes, (k + 1) * out.lanes)) for k in range(parts))
            return [out.mask(out.op("icmp eq", each, out.cast("trunc", lane, "i32"))) for each in numbers]

        def count() -> None:
            self._check_if_due(self.add(i64(1), [], False), only, first_item)

        yield count
        if self.idle:
            self.excuse(out.op("sub", self.trips(), before), only())
        else:
            self.go_on_from(before)

    @contextmanager
    def uncounted(self, _: V) -> Iterator[Callable[[], None]]:
        """As `alone`, for trips that are known beforehand."""
        leave_if_stopped(self.out)
        yield lambda: None

    def _culprit(self, trips: V) -> V:
        """The innermost open loop that has used over half of the iterations, or else the outermost."""
        out, line = self.out, i64(self._open_loops[0][0])
        for inner, start in self._open_loops[1:]:
            greedy = out.op("icmp sgt", out.op("sub", trips, start), out.op("lshr", self.most, 1))
            line = out.select(greedy, i64(inner), line)
        return line


class GroupIterations:
    """The trips that a group takes together are counted once. With `has_own`, each frame has those taken besides."""

    def __init__(self, current: Iterations, frames: Frames, has_own: bool) -> None:
        self._out, self._current, self._frames, self.has_own = current.out, current, frames, has_own
        self._together, self._most_own = (current.out.slot_holding(i64(0)) for _ in range(2))

    def _kept(self) -> list[Slot]:
        return self._frames.slots(self, [i64(0), *(slot.shape for slot in self._current.idle)])

    def begin(self) -> None:
        for slot in self._kept():
            self._out.set(slot, 0)

    def resume(self) -> None:
        out = self._out
        own, *idle = map(out.get, self._kept()) if self.has_own else (i64(0), out.words)
        self._current.go_on_from(out.op("add", own, out.get(self._together)))
        out.set_each(self._current.idle, idle)

    def suspend(self) -> None:
        out = self._out
        own = out.op("sub", self._current.trips(), self.together())
        out.set_each(self._kept(), [own, *map(out.get, self._current.idle)])
        out.set(self._most_own, out.math("umax", out.get(self._most_own), own))

    def together(self) -> V:
        return self._out.get(self._together)

    def excuse(self, others: list[V], since: V) -> None:
        """All but the `others` took no part in the group's trips after that many."""
        _excuse(self._out, self._kept()[1:], self._out.op("sub", self.together(), since), others)

    def most_so_far(self) -> V:
        return self._out.op("add", self._out.get(self._together), self._out.get(self._most_own))

    def count_for_group(self, together: bool) -> V:
        """Gives whether anyone may now be past the limit. Unless `together`, each wavefront must then `count_own`."""
        out, trips = self._out, self._together if together else self._most_own
        leave_if_stopped(out)
        out.set(trips, out.op("add", out.get(trips), 1))
        return out.op("icmp ugt", self.most_so_far(), self._current.most)

    def count_own(self, masks: list[V]) -> None:
        out, (own, *idle) = self._out, self._kept()
        out.set(own, out.op("add", out.get(own), 1))
        _excuse(out, idle, i64(1), masks)
