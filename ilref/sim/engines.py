"""Keeps a program's engines, and picks the one that is expected to finish first."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ilref.errors import error
from ilref.ir.lazy import lazy
from ilref.ir.memory import LDS
from ilref.ir.nodes import Program
from ilref.sim.arrays import ArrayEngine
from ilref.sim.budget import Budget, Written
from ilref.sim.devices import devices
from ilref.sim.job import Engine, Job, Placed, Stray

if TYPE_CHECKING:
    from ilref.sim.device import DeviceEngine
    from ilref.sim.native.engine import NativeEngine

ENGINES = ("numpy", "native", "opencl")  # Each is a property of `Engines`.


@cache
def has_native() -> bool:
    return find_spec("llvmlite") is not None


def require_native() -> None:
    if not has_native():
        hint = 'install it with `pip install llvmlite`, or use engine="numpy"'
        raise error("no-native-engine", "the native engine needs llvmlite, which is missing", suggestion=hint)


def _taken(kept: list[Engine]) -> Engine | None:
    try:
        return kept.pop()
    except IndexError:  # Another thread was first.
        return None


class Engines:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._has_code = False

    @lazy
    def numpy(self) -> ArrayEngine:
        return ArrayEngine(self.program)

    @lazy
    def native(self) -> NativeEngine:
        require_native()
        from ilref.sim.native.engine import NativeEngine

        return NativeEngine(self.program)

    @lazy
    def opencl(self) -> DeviceEngine:
        devices()  # Which says so if pyopencl is missing.
        from ilref.sim.device import DeviceEngine

        return DeviceEngine(self.program)

    @lazy
    def _budget(self) -> Budget:
        return Budget(self.program)

    def named(self, name: str) -> Engine:
        engine: Engine = getattr(self, name)
        return engine

    def run(self, job: Job, name: str | None, written: Written) -> tuple[str, list[Stray]]:
        if job.resident:
            return "opencl", job.resident.launch()
        if job.kept and (again := _taken(job.kept)):
            strays = again.run(job)
            job.kept.append(again)
            return "native", strays
        if name is None and has_native() and LDS not in job.buffers:  # Only NumPy carries that over.
            return self._run_soonest(job, written)
        self._has_code |= name == "native"
        return name or "numpy", self.named(name or "numpy").run(job)

    def place(self, job: Job) -> Placed:
        return self.opencl.place(job)

    def _run_soonest(self, job: Job, written: Written) -> tuple[str, list[Stray]]:
        if self._has_code and (strays := self.native.run_if_compiled(job)) is not None:
            return "native", strays
        if (strays := self._budget.on_numpy(job, written, lambda: self.native.seconds_to_compile(job))) is not None:
            return "numpy", strays
        self._has_code = True
        return "native", self.native.run(job)
