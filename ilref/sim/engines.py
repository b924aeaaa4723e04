"""Keeps a program's engines, and picks the one that is expected to finish first."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from importlib.util import find_spec
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np

from ilref.errors import error
from ilref.ir.memory import LDS
from ilref.ir.nodes import Loop, Program, walk
from ilref.sim.arrays import ArrayEngine
from ilref.sim.devices import devices
from ilref.sim.job import Engine, Job, Placed, Stray

if TYPE_CHECKING:
    from ilref.sim.device import DeviceEngine

# Rough costs in seconds. Being wrong by a factor of two loses little, as it only matters where the engines tie.
_NUMPY_PER_ITEM, _COMPILE_PER_OPERATION, _COMPILE_AT_LEAST = 0.7e-9, 0.3e-3, 0.1
_LARGEST_SNAPSHOT = 1 << 24


class _TooSlow(Exception):
    pass


@cache
def has_native() -> bool:
    return find_spec("llvmlite") is not None


def require_native() -> None:
    if not has_native():
        hint = 'install it with `pip install llvmlite`, or use engine="numpy"'
        raise error("no-native-engine", "the native engine needs llvmlite, which is missing", suggestion=hint)


def _native(program: Program) -> Engine:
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
        nodes = list(walk(program.body))
        self._operations, self._loops = len(nodes), any(isinstance(node, Loop) for node in nodes)
        # What NumPy may still spend, over all launches, before compiling would have been cheaper.
        self._allowance = _COMPILE_AT_LEAST + _COMPILE_PER_OPERATION * self._operations
        self._made: dict[str, Engine] = {}

    def run(self, job: Job, name: str | None, written: list[np.ndarray]) -> tuple[str, list[Stray]]:
        if job.resident:
            return "opencl", job.resident.launch()
        if job.kept and (again := _taken(job.kept)):
            strays = again.run(job)
            job.kept.append(again)
            return "native", strays
        if name is None and LDS in job.buffers:  # No other engine carries it over.
            name = "numpy"
        if name is None and has_native() and "native" not in self._made:
            expected = job.rows * job.columns * self._operations * _NUMPY_PER_ITEM
            can_undo = sum(array.nbytes for array in written) <= _LARGEST_SNAPSHOT
            if expected < self._allowance and (can_undo or not self._loops):
                with suppress(_TooSlow):
                    return "numpy", self._try_numpy(job, written if self._loops else [])
        name = name or ("native" if has_native() else "numpy")
        return name, self._engine(name).run(job)

    def place(self, job: Job) -> Placed:
        return self._on_device.place(job)

    @cached_property
    def _on_device(self) -> DeviceEngine:
        self._made["opencl"] = engine = _opencl(self.program)
        return engine

    def _try_numpy(self, job: Job, written: list[np.ndarray]) -> list[Stray]:
        """Only running tells how long a loop is, so this gives up, and undoes its writes, when its time is spent."""
        start, snapshot = monotonic(), [array.copy() for array in written]

        def watch(fraction: float) -> None:
            if fraction < 1 and monotonic() - start > self._allowance:
                for array, before in zip(written, snapshot, strict=True):
                    array[...] = before
                raise _TooSlow

        try:
            return self._engine("numpy").run(replace(job, progress=watch) if self._loops else job)
        finally:
            self._allowance -= monotonic() - start

    def _engine(self, name: str) -> Engine:
        if name not in self._made:
            self._made[name] = ENGINES[name](self.program)
        return self._made[name]
