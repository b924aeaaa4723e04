"""A launch that is bound once and then repeated."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from ilref.errors import error
from ilref.ir.memory import Kind, kind_of
from ilref.sim.launch import Launch, Result


class Prepared:
    """Each call runs the kernel on the arrays as they are then, and writes into them."""

    def __init__(self, launch: Launch, execute: Callable[[], Result]) -> None:
        self._fresh, self._execute = launch.bound.provided, execute

    def __call__(self) -> Result:
        for array in self._fresh:
            array.fill(0)
        return self._execute()


def require_shared(launch: Launch, given: Mapping[str, object]) -> None:
    """A later change to an array that was copied or converted would go unseen, so none may be."""
    for name, value in given.items():
        parts = [value.get("data"), *value.get("levels", ())] if isinstance(value, Mapping) else [value]
        for part in parts:
            can_change = isinstance(part, list | bytearray) or (isinstance(part, np.ndarray) and part.ndim > 0)
            if can_change and kind_of(name) is not Kind.INTERPOLANT and not _is_shared(launch, part):
                advice = "bind a NumPy array of the type that the kernel uses, with each row contiguous"
                raise error(
                    "bad-binding", f"{name} would have to be copied or converted, which prepare refuses", 0, advice
                )


def _is_shared(launch: Launch, part: object) -> bool:
    if isinstance(part, list):
        return False
    array = np.asarray(memoryview(part) if isinstance(part, bytearray) else part)
    return not array.size or any(np.may_share_memory(array, used) for used in launch.bound.held)
