"""The NumPy engine: a piece of the launch at a time, all its work-items as arrays under an execution mask.

A value has the shape (rows, columns), with 1 or nothing for an axis along which it is the same.
"""

from __future__ import annotations

import numpy as np

from ilref.ir.nodes import Program
from ilref.sim.arrays.piece import Piece
from ilref.sim.arrays.steps import Steps
from ilref.sim.job import Job, Stray

_WORK_ITEMS = 1 << 14  # Enough to hide the cost of a call, and few enough to stay in the cache.
_BYTES = 1 << 27  # For the registers and the private and group memory of one piece.


class Engine:
    def __init__(self, program: Program) -> None:
        with np.errstate(all="ignore"):
            self.steps = Steps(program)

    def run(self, job: Job) -> list[Stray]:
        each = 4 * self.steps.cells + sum(size // (job.columns if n == "lds" else 1) for n, size in job.sizes.items())
        items = max(64, min(_WORK_ITEMS, _BYTES // (each + 1)))
        columns = job.columns if job.grouped else min(job.columns, items & ~3)
        rows = 1 if job.serial else max(1, items // columns)
        strays: dict[int, Stray] = {}
        with np.errstate(all="ignore"):
            for row in range(0, job.rows, rows):
                for column in range(0, job.columns, columns):
                    spans = range(row, min(row + rows, job.rows)), range(column, min(column + columns, job.columns))
                    self.steps.run(Piece(job, *spans, strays))
                    job.progress((row + len(spans[0]) * spans[1].stop / job.columns) / job.rows)
        return list(strays.values())
