"""Runs a brief launch again, on the calling thread, with the tables that its first run needed."""

from __future__ import annotations

import ctypes
from time import perf_counter

from ilref.sim.job import Stray
from ilref.sim.native.host import Compiled
from ilref.sim.native.layout import Shared
from ilref.sim.native.workers import Plan, Worker, outcome

BRIEF = 0.5e-3  # Seconds. Beyond this, setting up is a small part, and more threads may pay.


class Repeat:
    def __init__(self, plan: Plan, call: Compiled, shared: ctypes.Array[ctypes.c_int64]) -> None:
        self._plan, self._call, self._shared = plan, call, shared
        self._worker = Worker(plan)
        self._untouched = self._worker.table[:]

    def run(self) -> list[Stray]:
        start, worker = perf_counter(), self._worker
        self._shared[Shared.STOP] = self._shared[Shared.NEXT_UNIT] = 0
        worker.run(self._call, self._shared)
        if perf_counter() - start > BRIEF and self._plan.job.kept:
            self._plan.job.kept.clear()  # Its loops have grown longer.
        if worker.table == self._untouched:
            return []
        try:
            return outcome(self._plan, [worker])
        finally:
            worker.table[:] = self._untouched
