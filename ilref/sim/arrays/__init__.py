"""The NumPy engine: a batch of the launch at a time, all its work-items as arrays under an execution mask.

A value has the shape (rows, columns), with 1 or nothing for an axis along which it is the same.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ilref.ir.lazy import lazy
from ilref.ir.nodes import Program
from ilref.sim.arrays.batch import Batch
from ilref.sim.arrays.skeleton import skeleton
from ilref.sim.arrays.steps import Steps
from ilref.sim.job import Job, Stray
from ilref.sim.waiting import plainly_waits

_WORK_ITEMS = 1 << 14  # Enough to hide the cost of a call, and few enough to stay in the cache.
_BYTES = 1 << 27  # For the registers and the private and group memory of one batch.
# The look ahead comes after this many trips times its share of the program, as a sound kernel pays for it too.
_PATIENCE, _FEWEST_TRIPS = 1 << 13, 1 << 8


class ArrayEngine:
    def __init__(self, program: Program) -> None:
        self._program = program
        with np.errstate(all="ignore"):
            self._steps = Steps(program)

    def run_batch(self, batch: Batch) -> None:
        with np.errstate(all="ignore"):
            self._steps.run(batch)

    def batch_shape(self, job: Job) -> tuple[int, int]:
        shares = (size // job.columns if memory.scope == "group" else size for memory, size in job.sizes.items())
        each = 4 * self._steps.cells + sum(shares)
        items = max(64, min(_WORK_ITEMS, _BYTES // (each + 1)))
        columns = job.columns if job.grouped else min(job.columns, items & ~3)
        is_serial = job.serial or (job.grouped and job.rows > 1 and self._waits)
        return 1 if is_serial else max(1, min(job.rows, items // columns)), columns

    def run(self, job: Job, make_batch: Callable[[Job, range, range, dict[int, Stray]], Batch] = Batch) -> list[Stray]:
        rows, columns = self.batch_shape(job)
        strays: dict[int, Stray] = {}
        looked_ahead = False

        def while_looping(fraction: float) -> None:
            nonlocal looked_ahead
            job.progress(fraction)
            if batch.trips >= _FEWEST_TRIPS and not looked_ahead and self._skeleton:
                steps, share = self._skeleton
                if looked_ahead := batch.trips >= _PATIENCE * share:
                    steps.run(Batch(job, *spans, {}))

        watched = replace(job, progress=while_looping)
        try:
            for row in range(0, job.rows, rows):
                for column in range(0, job.columns, columns):
                    spans = range(row, min(row + rows, job.rows)), range(column, min(column + columns, job.columns))
                    batch = make_batch(watched, *spans, strays)
                    self.run_batch(batch)
                    batch.carry_back()
                    job.progress((row + len(spans[0]) * spans[1].stop / job.columns) / job.rows)
        finally:
            watched.progress = job.progress  # Or a cycle through the last batch would keep the buffers alive.
        return list(strays.values())

    @lazy
    def _waits(self) -> bool:
        return plainly_waits(self._program)

    @lazy
    def _skeleton(self) -> tuple[Steps, float] | None:
        """With its share of the program, if that is small. It runs at most once in a launch."""
        cut = skeleton(self._program)
        return (Steps(cut), share) if cut and (share := _size(cut) / _size(self._program)) <= 0.5 else None


def _size(program: Program) -> int:
    return sum(1 for _ in program.instructions())
