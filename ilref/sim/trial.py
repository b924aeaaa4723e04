"""Runs a kernel with loops on NumPy in such a way that it can give up, for only running tells how long a loop is."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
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

# A buffer is copied whole if that costs little beside the launch. Of a larger one, each write is noted.
_ALWAYS_COPIED, _COPIED_FOR_AN_ITEM, _LARGEST_COPY = 1 << 18, 64, 1 << 24
_LONGEST_JOURNAL, _ENTRY_BYTES = 1 << 26, 400
_as_array = cache(np.array)


class _TooSlow(Exception):
    pass


class _Undo:
    def __init__(self, written: Mapping[Memory, np.ndarray], items: int) -> None:
        most = min(_LARGEST_COPY, _ALWAYS_COPIED + _COPIED_FOR_AN_ITEM * items)
        is_small = sum(array.nbytes for array in written.values()) <= most
        self.noted = () if is_small else written
        self._before: list[tuple[Array, Array, Array]] = []
        if is_small:
            self._before += [(array, ..., array.copy()) for array in written.values()]
        self._bytes = 0

    def note(self, units: Array, places: Array) -> None:
        self._before.append((units, places, before := units.take(places)))
        self._bytes += _ENTRY_BYTES + places.nbytes + before.nbytes
        if self._bytes > _LONGEST_JOURNAL:
            raise _TooSlow

    def restore(self) -> None:
        for array, places, before in reversed(self._before):
            array[places] = before


class Judge(Protocol):
    @property
    def seconds(self) -> float:
        """Since the start, as of the last question."""

    def is_too_slow(self, fraction: float, in_this_loop: float = 0) -> bool:
        """Is told the most that may be done, and any seconds that are sure to come."""


class _WatchedBatch(Batch):
    def __init__(
        self, undo: _Undo, judge: Judge, job: Job, rows: range, columns: range, strays: dict[int, Stray]
    ) -> None:
        super().__init__(job, rows, columns, strays)
        self._undo, self._judge = undo, judge
        self._last_noted: dict[Instruction, bytes] = {}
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
        units, place, allowed = found = super()._locate(node, index)
        if node.op is not ops.LOAD and node.access.memory in self._undo.noted:
            starts = place if self.mask is ALL else self._picked(self.mask, place)[0]
            # A loop often writes the same places again, and only their first contents matter.
            if (key := starts.tobytes()) != self._last_noted.get(node):
                self._last_noted[node], places = key, starts[..., None] + _as_array(node.access.components)
                self._undo.note(units, places if allowed is None else places[places < len(units)])
        return found


def tried(engine: ArrayEngine, job: Job, written: Mapping[Memory, np.ndarray], judge: Judge) -> list[Stray] | None:
    """None if it gave up, and undid its writes. The engine's program may have its counts marked."""
    undo = _Undo(written, job.rows * job.columns)

    def report(fraction: float) -> None:
        """The engine's look ahead at an endless loop comes only here."""
        job.progress(fraction)
        if fraction < 1 and judge.is_too_slow(1):
            raise _TooSlow

    try:
        return engine.run(replace(job, progress=report), partial(_WatchedBatch, undo, judge))
    except _TooSlow:
        undo.restore()
        return None
