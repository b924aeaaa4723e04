"""Settings of the whole process that ilref changes while it works, and puts back when its last thread is done."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ContextDecorator

# Walking a program takes up to six frames for each block, and a level of IL can become three blocks.
_FRAMES = 5000


class _Borrowed(ContextDecorator):
    def __init__(self, change: Callable[[], Callable[[], None]]) -> None:
        """`change` gives the function that undoes it."""
        self._change, self._lock = change, threading.RLock()
        self._holders: list[int] = []
        self._undo: Callable[[], None]
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_other_threads)

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._undo = self._change()
            self._holders.append(threading.get_ident())

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders.remove(threading.get_ident())
            if not self._holders:
                self._undo()

    def _forget_other_threads(self) -> None:
        self._lock, held = threading.RLock(), bool(self._holders)
        self._holders = [holder for holder in self._holders if holder == threading.get_ident()]
        if held and not self._holders:
            self._undo()


def _raise_recursion_limit() -> Callable[[], None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _FRAMES))
    return lambda: sys.setrecursionlimit(before)


def _pause_collector() -> Callable[[], None]:
    resume = gc.enable if gc.isenabled() else gc.disable
    gc.disable()
    return resume


deep_recursion = _Borrowed(_raise_recursion_limit)
# A compiler makes many objects and few cycles, so Python's collector would spend a third of the time in vain.
uncollected = _Borrowed(_pause_collector)
