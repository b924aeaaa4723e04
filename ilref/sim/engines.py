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
from ilref.sim.effort import effort_of
from ilref.sim.job import Engine, Job, Placed, Stray
from ilref.sim.trial import tried

if TYPE_CHECKING:
    from ilref.sim.device import DeviceEngine
    from ilref.sim.native.engine import NativeEngine

Written = Callable[[], Mapping[Memory, np.ndarray]]  # What a second try would have to find unchanged.
# Seconds on one machine; only their ratios matter. tests/benchmarks/default_engine.py shows whether they still hold.
_NUMPY_PER_ITEM, _GENERATE_PER_OPERATION, _LOAD, _IMPORT = 0.3e-9, 30e-6, 0.005, 0.08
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
    def _budget(self) -> _Budget:
        return _Budget(self.program)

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
        if "native" in vars(self) and (strays := self.native.run_if_compiled(job)) is not None:
            return "native", strays
        if (strays := self._budget.on_numpy(self, job, written)) is not None:
            return "numpy", strays
        return "native", self.native.run(job)


class _Budget:
    """NumPy runs until it has cost what machine code would have, which at worst doubles the time."""

    def __init__(self, program: Program) -> None:
        self._effort = effort_of(program)
        self._spent = 0.0  # By NumPy, since the last move to machine code.
        self._has_imported = False  # That was part of the price, and stays so.

    def on_numpy(self, engines: Engines, job: Job, written: Written) -> list[Stray] | None:
        """None, with nothing changed, if it is time for machine code."""
        imports = self._has_imported or "ilref.sim.native.engine" not in sys.modules
        # The price of code that is on disk. To find out whether it is costs as much.
        least = _LOAD + _GENERATE_PER_OPERATION * self._effort.once + _IMPORT * imports
        start, compiling, strays = monotonic(), None, None

        def is_spent(seconds: float, to_come: float) -> bool:
            nonlocal start, compiling
            if self._spent + seconds + to_come / _DOUBT < least:
                return False
            if compiling is None:
                compiling, self._has_imported = engines.native.seconds_to_compile(job), imports
                start = monotonic() - seconds
            return to_come >= compiling or self._spent + seconds + to_come >= least + compiling

        def is_too_slow(fraction: float) -> bool:
            """The start of a launch may be its slowest part, so its pace counts for half, and only after a while."""
            seconds = monotonic() - start
            return is_spent(seconds, seconds * min((1 - fraction) / fraction / 2, 3))

        if not is_spent(0, job.rows * job.columns * self._effort.once * _NUMPY_PER_ITEM):
            engine = engines.numpy
            strays = tried(engine, job, written(), is_too_slow) if self._effort.iteration else engine.run(job)
        self._spent += monotonic() - start
        if strays is None:
            self._spent, self._has_imported = 0.0, False
        return strays
