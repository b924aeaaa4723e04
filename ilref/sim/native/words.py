"""Memory that Python and native code both reach."""

from __future__ import annotations

import ctypes

import numpy as np

APART = 128  # Bytes that keep two threads off each other's cache lines, which CPUs fetch in pairs.


def aligned(size: int) -> int:
    return -(-size // APART) * APART


class Words:
    """64-bit words that start at zero, on cache lines of their own."""

    def __init__(self, count: int) -> None:
        self.bytes = bytearray(8 * count + 2 * APART)
        start = ctypes.addressof(ctypes.c_char.from_buffer(self.bytes))
        self.address = aligned(start)
        self.words = memoryview(self.bytes)[self.address - start :][: 8 * count].cast("q")

    def rows(self, count: int, after: int = 0) -> np.ndarray:
        return np.frombuffer(self.words, np.int64, offset=8 * after).reshape(count, -1)
