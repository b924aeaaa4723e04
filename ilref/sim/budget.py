"""Lets NumPy run a program until it has cost what machine code would have, which at worst doubles the time."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import cache
from time import monotonic, perf_counter

import numpy as np

from ilref.ir.lazy import lazy
from ilref.ir.memory import Memory
from ilref.ir.nodes import Program
from ilref.sim.arrays import ArrayEngine
from ilref.sim.effort import effort_of
from ilref.sim.forecast import with_counts_marked
from ilref.sim.job import Job, Stray
from ilref.sim.trial import tried

Written = Callable[[], Mapping[Memory, np.ndarray]]  # What a second try would have to find unchanged.
# Seconds on one machine. tests/benchmarks/default_engine.py shows whether they still hold.
_NUMPY_PER_ITEM, _GENERATE_PER_OPERATION, _LOAD, _IMPORT, _YARDSTICK = 0.3e-9, 28e-6, 0.004, 0.06, 85e-6
# Looking for kept code may be in vain. With this doubt of a forecast, to look and not to look risk the same.
_DOUBT = 1.6


@cache
def _slowness() -> float:
    """How many times as long this machine takes as that one."""

    def seconds() -> float:
        start = perf_counter()
        sorted({str(k): k for k in range(1000)})
        return perf_counter() - start

    return min(seconds() for _ in range(5)) / _YARDSTICK


class Budget:
    def __init__(self, program: Program) -> None:
        self._program, self._effort = program, effort_of(program)
        self._spent = 0.0  # By NumPy, since the last move to machine code.
        self._has_imported = False  # That was part of the price, and stays so.

    @lazy
    def _engine(self) -> ArrayEngine:
        return ArrayEngine(with_counts_marked(self._program) if self._effort.iteration else self._program)

    def on_numpy(self, job: Job, written: Written, seconds_to_compile: Callable[[], float]) -> list[Stray] | None:
        """None, with nothing changed, if it is time for machine code."""
        imports = self._has_imported or "ilref.sim.native.engine" not in sys.modules
        least = _LOAD + _GENERATE_PER_OPERATION * self._effort.once + _IMPORT * imports
        attempt, strays = _Attempt(self._spent, least * _slowness(), seconds_to_compile), None
        if not attempt.is_spent(job.rows * job.columns * self._effort.once * _NUMPY_PER_ITEM * _slowness()):
            strays = tried(self._engine, job, written(), attempt) if self._effort.iteration else self._engine.run(job)
        self._spent = 0.0 if strays is None else self._spent + attempt.elapsed()
        self._has_imported = strays is not None and imports and (self._has_imported or attempt.has_looked)
        return strays


class _Attempt:
    """One launch on NumPy. `least` is the price of code that is on disk; to find out whether it is costs as much."""

    def __init__(self, spent: float, least: float, seconds_to_compile: Callable[[], float]) -> None:
        self._spent, self._least, self._seconds_to_compile = spent, least, seconds_to_compile
        self._start, self._compiling = monotonic(), 0.0
        self.seconds, self.has_looked = 0.0, False

    def elapsed(self) -> float:
        self.seconds = monotonic() - self._start
        return self.seconds

    def is_spent(self, to_come: float) -> bool:
        if self._spent + self.seconds + to_come / _DOUBT < self._least:
            return False
        if not self.has_looked:
            self._compiling, self.has_looked = self._seconds_to_compile() * _slowness(), True
            self._start = monotonic() - self.seconds  # That time was not NumPy's.
        return to_come >= self._compiling or self._spent + self.seconds + to_come >= self._least + self._compiling

    def is_too_slow(self, fraction: float, in_this_loop: float = 0) -> bool:
        """The start of a launch may be its slowest part, so its pace counts for half, and only after a while."""
        so_far = self.elapsed() + in_this_loop
        return self.is_spent(in_this_loop + so_far * min((1 - fraction) / fraction / 2, 3))
