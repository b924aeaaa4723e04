"""Keeps a program's engines, and picks the one that is expected to finish first."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np

from ilref.errors import error
from ilref.ir.lazy import lazy
from ilref.ir.memory import LDS, Memory
from ilref.ir.nodes import Program
from ilref.sim.arrays import ArrayEngine
from ilref.sim.devices import devices
from ilref.sim.effort import Effort, effort_of
from ilref.sim.job import Engine, Job, Placed, Stray
from ilref.sim.trial import tried

if TYPE_CHECKING:
    from ilref.sim.device import DeviceEngine
    from ilref.sim.native.engine import NativeEngine

Written = Callable[[], Mapping[Memory, np.ndarray]]  # What a second try would have to find unchanged.
# Seconds on one machine; only their ratios matter. tests/benchmarks/default_engine.py shows whether they still hold.
_NUMPY_PER_ITEM, _GENERATE_PER_OPERATION, _LOAD, _IMPORT = 0.3e-9, 25e-6, 0.006, 0.06
# Looking for kept code may be in vain. With this doubt of a forecast, to look and not to look risk the same.
_DOUBT = 1.6


@cache
def has_native() -> bool:
    return find_spec("llvmlite") is not None


def require_native() -> None:
    if not has_native():
        hint = 'install it with `pip install llvmlite`, or use engine="numpy"'
        raise error("no-native-engine", "the native engine needs llvmlite, which is missing", suggestion=hint)


def _native(program: Program) -> NativeEngine:
    require_native()
    from ilref.sim.native.engine import NativeEngine

    return NativeEngine(program)


def _opencl(program: Program) -> DeviceEngine:
    devices()  # Which says so if pyopencl is missing.
    from ilref.sim.device import DeviceEngine

    return DeviceEngine(program)


ENGINES: dict[str, Callable[[Program], Engine]] = {"numpy": ArrayEngine, "native": _native, "opencl": _opencl}


def _taken(kept: list[Engine]) -> Engine | None:
    try:
        return kept.pop()
    except IndexError:  # Another thread was first.
        return None


class Engines:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._spent = 0.0  # By NumPy, in launches for which there was no machine code.

    @lazy
    def numpy(self) -> ArrayEngine:
        return ArrayEngine(self.program)

    @lazy
    def native(self) -> NativeEngine:
        return _native(self.program)

    @lazy
    def opencl(self) -> DeviceEngine:
        return _opencl(self.program)

    @lazy
    def _effort(self) -> Effort:
        return effort_of(self.program)

    def run(self, job: Job, name: str | None, written: Written) -> tuple[str, list[Stray]]:
        if job.resident:
            return "opencl", job.resident.launch()
        if job.kept and (again := _taken(job.kept)):
            strays = again.run(job)
            job.kept.append(again)
            return "native", strays
        if name is None and has_native() and LDS not in job.buffers:  # Only NumPy carries that over.
            return self._run_soonest(job, written)
        engine: Engine = getattr(self, name := name or "numpy")
        return name, engine.run(job)

    def place(self, job: Job) -> Placed:
        return self.opencl.place(job)

    def _run_soonest(self, job: Job, written: Written) -> tuple[str, list[Stray]]:
        """NumPy runs until it has cost what machine code would have, which at worst doubles the time."""
        if "native" in vars(self) and (strays := self.native.run_if_compiled(job)) is not None:
            return "native", strays
        price = _Price(self, job)
        if not price.is_reached(self._spent, job.rows * job.columns * self._effort.once * _NUMPY_PER_ITEM):
            start, price.paid = monotonic(), 0.0

            def is_too_slow(fraction: float) -> bool:
                seconds = monotonic() - start - price.paid
                # The start of a launch may be its slowest part, so it counts for half, and only after a while.
                to_come = min(seconds * (1 - fraction) / fraction / 2, 3 * seconds)
                return price.is_reached(self._spent + seconds, to_come)

            try:
                has_loops = self._effort.iteration
                strays = tried(self.numpy, job, written(), is_too_slow) if has_loops else self.numpy.run(job)
            finally:
                self._spent += monotonic() - start - price.paid
            if strays is not None:
                return "numpy", strays
        self._spent = 0.0
        return "native", self.native.run(job)

    @lazy
    def least_price(self) -> float:
        """Of machine code that turns out to be on disk. Finding that out costs as much."""
        is_imported = "ilref.sim.native.engine" in sys.modules
        return _LOAD + _GENERATE_PER_OPERATION * self._effort.once + (0 if is_imported else _IMPORT)


class _Price:
    """The seconds that the native engine would need before it could start on one job."""

    def __init__(self, engines: Engines, job: Job) -> None:
        self._engines, self._job, self._least = engines, job, engines.least_price
        self._compiling: float | None = None
        self.paid = 0.0  # For finding out.

    def is_reached(self, spent: float, to_come: float) -> bool:
        if spent + to_come / _DOUBT < self._least:
            return False
        if self._compiling is None:
            start = monotonic()
            self._compiling = self._engines.native.seconds_to_compile(self._job)
            self.paid = monotonic() - start
        return to_come >= self._compiling or spent + to_come >= self._least + self._compiling
