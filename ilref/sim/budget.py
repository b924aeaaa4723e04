"""Lets NumPy run a program until it has cost what machine code would have, which at worst doubles the time."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from math import prod
from time import monotonic

import numpy as np

from ilref.ir.lazy import lazy
from ilref.ir.memory import Memory
from ilref.ir.nodes import Program
from ilref.sim.arrays import ArrayEngine
from ilref.sim.effort import effort_of
from ilref.sim.forecast import with_counts_marked
from ilref.sim.job import Job, Stray
from ilref.sim.price import Price, seconds_to_write
from ilref.sim.trial import PROBED_BATCHES, tried

Written = Callable[[], Mapping[Memory, np.ndarray]]  # What a second try would have to find unchanged.
_LEAST_PER_ITEM = 0.05e-9  # For an operation on NumPy. Real kernels take up to twenty times as long.
_FARTHEST_AHEAD = 3  # Times what has been seen.


class Budget:
    def __init__(self, program: Program) -> None:
        self._program, self._effort, self._writing = program, effort_of(program), seconds_to_write(program)
        # Since the last move to machine code.
        self._spent, self._price = 0.0, Price(self._writing)

    @lazy
    def _engine(self) -> ArrayEngine:
        return ArrayEngine(with_counts_marked(self._program) if self._effort.iteration else self._program)

    def on_numpy(self, job: Job, written: Written, seconds_to_compile: Callable[[], float]) -> list[Stray] | None:
        """None, with nothing changed, if it is time for machine code."""
        attempt, has_loops = _Attempt(self._spent, self._price, seconds_to_compile), bool(self._effort.iteration)
        if attempt.is_spent(job.rows * job.columns * self._effort.once * _LEAST_PER_ITEM):
            strays = None
        elif has_loops or job.rows * job.columns > PROBED_BATCHES * prod(self._engine.batch_shape(job)):
            strays = tried(self._engine, job, written(), attempt, has_loops)
        else:
            strays = self._engine.run(job)
        if strays is None:
            self._spent, self._price = 0.0, Price(self._writing)
        else:
            self._spent += attempt.elapsed()
        return strays


class _Attempt:
    """One launch on NumPy, after others that took `spent`."""

    def __init__(self, spent: float, price: Price, seconds_to_compile: Callable[[], float]) -> None:
        self._spent, self._price, self._seconds_to_compile = spent, price, seconds_to_compile
        self._start, self.seconds = monotonic() - price.paid, 0.0

    def elapsed(self) -> float:
        """Without the time that went to paying."""
        self.seconds = monotonic() - self._price.paid - self._start
        return self.seconds

    def is_spent(self, to_come: float) -> bool:
        return self._price.is_reached(self._spent + self.seconds, to_come, self._seconds_to_compile)

    def is_too_slow(self, fraction: float, in_this_loop: float = 0) -> bool:
        """The start of a launch may be its slowest part, so its pace counts for half, and only after a while."""
        so_far = self.elapsed() + in_this_loop
        return self.is_spent(in_this_loop + so_far * min((1 - fraction) / fraction / 2, _FARTHEST_AHEAD))
