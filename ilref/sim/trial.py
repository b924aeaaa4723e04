"""Runs a launch on NumPy in such a way that it can give up, for only running tells how long it takes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Protocol

import numpy as np

from ilref.ir import ops
from ilref.ir.evaluate import Array
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction
from ilref.sim.arrays import ArrayEngine
from ilref.sim.arrays.batch import ALL, Batch
from ilref.sim.forecast import Count
from ilref.sim.job import Job, Stray

# A loop writes often, so its buffers are copied whole if that costs little beside the launch. Else each write is noted.
_ALWAYS_COPIED, _COPIED_FOR_AN_ITEM, _LARGEST_COPY = 1 << 18, 64, 1 << 24
_LONGEST_JOURNAL, _ENTRY_BYTES = 1 << 26, 800
# A launch without loops is judged after this many batches, or after more if they are too short to time well.
PROBED_BATCHES, _MOST_PROBED, _LONG_ENOUGH = 2, 6, 0.003
_DENSE = 4  # It is quicker to copy the stretch that holds a write than to pick from it, up to this many times the size.


class _TooSlow(Exception):
    pass


def _places(starts: Array, components: tuple[int, ...], length: int) -> Array:
    places = np.add.outer(starts, components)
    return places[places < length]


class _Undo:
    def __init__(self, written: Mapping[Memory, np.ndarray], items: int, has_loops: bool) -> None:
        most = min(_LARGEST_COPY, _ALWAYS_COPIED + _COPIED_FOR_AN_ITEM * items)
        is_copied = has_loops and sum(array.nbytes for array in written.values()) <= most
        self.noted = () if is_copied else written
        self._steps: list[Callable[[], None]] = []
        if is_copied:
            self._steps += [partial(np.copyto, array, array.copy()) for array in written.values()]
        self._seen: set[Hashable] = set()
        self._bytes, self.seconds = 0, 0.0

    def note(self, units: Array, starts: Array, components: tuple[int, ...]) -> None:
        """Places are often written again, and only their first contents matter."""
        self.seconds -= monotonic()
        if (key := (id(units), components, starts.tobytes())) not in self._seen:
            self._seen.add(key)
            self._keep(units, starts, components)
        self.seconds += monotonic()

    def _keep(self, units: Array, starts: Array, components: tuple[int, ...]) -> None:
        first, end = starts.item(starts.argmin()), starts.item(starts.argmax()) + components[-1] + 1
        is_dense = end - first <= _DENSE * starts.size * len(components)
        before = units[first:end].copy() if is_dense else units.take(_places(starts, components, len(units)))

        def put_back() -> None:
            places = _places(starts, components, len(units))
            units[places] = before[places - first] if is_dense else before

        self._steps.append(put_back)
        self._bytes += _ENTRY_BYTES + 2 * starts.nbytes + before.nbytes
        if self._bytes > _LONGEST_JOURNAL:
            raise _TooSlow

    def forget(self) -> None:
        self.noted, self._steps, self._seen = (), [], set()

    def restore(self) -> None:
        for step in reversed(self._steps):
            step()


class Judge(Protocol):
    @property
    def seconds(self) -> float:
        """Since the start, as of the last question."""

    def elapsed(self) -> float: ...

    def is_spent(self, to_come: float) -> bool: ...

    def is_too_slow(self, fraction: float, in_this_loop: float = 0) -> bool:
        """Is told the most that may be done, and any seconds that are sure to come."""


class _WatchedBatch(Batch):
    def __init__(
        self, undo: _Undo, judge: Judge, job: Job, rows: range, columns: range, strays: dict[int, Stray]
    ) -> None:
        super().__init__(job, rows, columns, strays)
        self._undo, self._judge = undo, judge
        self._fraction_at_end = (rows.start + len(rows) * columns.stop / job.columns) / job.rows
        self._counts: dict[Instruction, tuple[int, Count]] = {}  # With the trip at which that visit began.

    def count_iteration(self, mask: Array) -> None:
        if self._judge.is_too_slow(self._fraction_at_end):
            raise _TooSlow
        super().count_iteration(mask)

    def mark(self, node: Instruction, a: Array, b: Array) -> None:
        visit = self.loops[-1][1]
        if node not in self._counts or self._counts[node][0] != visit:
            self._counts[node] = visit, Count()
        if not (count := self._counts[node][1]).is_done:
            to_come = count.seconds_left(a.item(0), b.item(0), self._judge.seconds)
            if to_come and self._judge.is_too_slow(self._fraction_at_end, to_come):
                raise _TooSlow

    def _locate(self, node: Instruction, index: Array) -> tuple[Array, Array, list[Array] | None]:
        units, place, _ = found = super()._locate(node, index)
        if node.op is not ops.LOAD and node.access.memory in self._undo.noted:
            starts = place if self.mask is ALL else self._picked(self.mask, place)[0]
            self._undo.note(units, starts, node.access.components)
        return found


def tried(
    engine: ArrayEngine, job: Job, written: Mapping[Memory, np.ndarray], judge: Judge, has_loops: bool
) -> list[Stray] | None:
    """None if it gave up, and undid its writes. The engine's program may have its counts marked."""
    undo = _Undo(written, job.rows * job.columns, has_loops)
    ends = [(0.0, judge.elapsed())]  # Of each batch: the fraction done, and the seconds without those of noting.

    def report(fraction: float) -> None:
        job.progress(fraction)
        if has_loops:
            if fraction < 1 and judge.is_too_slow(1):  # The engine's look ahead at an endless loop comes only here.
                raise _TooSlow
        elif ends and fraction < 1:
            ends.append((fraction, judge.elapsed() - undo.seconds))
            shares, seconds = np.diff(ends, axis=0).T
            if len(shares) >= (PROBED_BATCHES if seconds[1:].sum() > _LONG_ENOUGH else _MOST_PROBED):
                if judge.is_spent(float(min(seconds / shares)) * (1 - fraction)):
                    raise _TooSlow
                undo.forget()  # To go on noting could double the time.
                ends.clear()

    try:
        return engine.run(replace(job, progress=report), partial(_WatchedBatch, undo, judge))
    except _TooSlow:
        undo.restore()
        return None
