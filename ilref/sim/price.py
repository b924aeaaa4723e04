"""What machine code for a launch costs. It is paid in instalments, and each is timed, so only the next is a guess."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import cache_from_source
from time import monotonic, perf_counter

from ilref.ir.attributes import Access
from ilref.ir.nodes import Instruction, Program

# Seconds on one machine. tests/benchmarks/default_engine.py shows whether they still hold.
_YARDSTICK, _LOAD = 85e-6, 0.002
_HAS_BYTECODE = os.path.exists(cache_from_source(__file__))  # Else imports must compile.
_IMPORTS = {"llvmlite.binding": 0.02, "ilref.sim.native.engine": 0.022 if _HAS_BYTECODE else 0.08}
_WRITE_ANY, _WRITE_OPERATION, _WRITE_ACCESS, _WRITE_BLOCK = 0.0025, 30e-6, 220e-6, 700e-6
_DOUBT = 1.5  # Of a forecast, while paying may only show that LLVM would take too long.


@cache
def slowness() -> float:
    """How many times as long this machine takes as that one."""

    def seconds() -> float:
        start = perf_counter()
        sorted({str(k): k for k in range(1000)})
        return perf_counter() - start

    return min(seconds() for _ in range(5)) / _YARDSTICK


def seconds_to_write(program: Program) -> float:
    """The time to make LLVM's IR of it, on that machine."""
    return _WRITE_ANY + sum(
        (_WRITE_ACCESS if isinstance(node.attrs, Access) else _WRITE_OPERATION)
        if isinstance(node, Instruction)
        else _WRITE_BLOCK
        for node in program.nodes()
    )


class Price:
    """Imports come first, and then the IR. Only that shows whether the code is on disk, or what LLVM will take."""

    def __init__(self, writing: float) -> None:
        self._imports = [name for name in _IMPORTS if name not in sys.modules]
        self._is_written = False
        self._last = writing + _LOAD
        self.paid = 0.0
        self._guess()

    def _guess(self) -> None:
        """An import waits for half of what follows it too, which leaves room for a wrong guess either way."""
        coming = [each * slowness() for each in (*map(_IMPORTS.__getitem__, self._imports), self._last)]
        self._rest, self._next = sum(coming), (coming[0] + sum(coming)) / 2

    def _is_due(self, unmatched: float, to_come: float) -> bool:
        return unmatched >= self._next or unmatched + to_come / (1 if self._is_written else _DOUBT) >= self._rest

    def is_reached(self, spent: float, to_come: float, write: Callable[[], float]) -> bool:
        """Pays each instalment that NumPy's time has matched. `write` makes the IR, and gives LLVM's seconds."""
        while self._is_due(max(0, spent - self.paid), to_come):
            if self._is_written:
                return True
            start = monotonic()
            if names := self._imports:
                import_module(names[0])
                self._imports = names[1:]
            else:
                self._last, self._is_written = write() + _LOAD, True
            self.paid += monotonic() - start
            self._guess()
        return False
