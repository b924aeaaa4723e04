"""Remembers who has touched each cell of a memory, to find accesses that nothing puts in order.

Two accesses are in order if one wavefront makes both, or one group does with a barrier between them. So it is enough
to keep, for each kind of access, the lowest and highest work-item since the last barrier: any work-item is out of
order with one of those two if it is with any. Once two groups have touched a cell, no barrier clears it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ilref.ir.evaluate import Array

_CONFLICTS = {"load": ("store", "atomic"), "store": ("load", "store", "atomic"), "atomic": ("load", "store")}
_TOP = (1 << 63) - 1
_LINE_BITS = 31


class Touches(NamedTuple):
    """One instruction's accesses, with an element for each cell that each work-item touches."""

    cells: Array
    items: Array  # Numbers in the launch.
    epochs: Array  # How many barriers each one's group has passed.


class Race(NamedTuple):
    which: int  # An index into the touches.
    op: str  # The rest is the earlier access.
    line: int
    item: int


class _Visitors:
    """An entry is a work-item and a line in one number, or 0. `lowest` is kept upside down so that both start at 0."""

    def __init__(self, cells: int) -> None:
        self.lowest, self.highest = np.zeros(cells, np.int64), np.zeros(cells, np.int64)
        self.epochs = np.zeros(cells, np.int32)

    def extremes(self, cells: Array) -> tuple[Array, Array]:
        return _TOP - self.lowest[cells], self.highest[cells]


class Races:
    def __init__(self, cells: int, group_size: int, wavefront: int) -> None:
        self._cells, self._group_size, self._wavefront = cells, group_size, wavefront
        self._visitors: dict[str, _Visitors] = {}

    def against_earlier(self, op: str, touches: Touches, changes: Array) -> Iterator[Race]:
        """One race for each earlier line. A store races with a store only where it `changes` the value."""
        cells, items, epochs = touches
        for other_op in filter(self._visitors.__contains__, _CONFLICTS[op]):
            visitors = self._visitors[other_op]
            extremes = visitors.extremes(cells)
            suspect = (extremes[1] > 0) & (changes if op == other_op else True)
            for entries in extremes if suspect.any() else ():
                others, lines = _unpacked(entries)
                apart = others % self._group_size // self._wavefront != items % self._group_size // self._wavefront
                unordered = (others // self._group_size != items // self._group_size) | (
                    apart & (visitors.epochs[cells] == epochs)
                )
                racing = np.flatnonzero(suspect & unordered)
                for k in racing[np.unique(lines[racing], return_index=True)[1]]:
                    yield Race(int(k), other_op, int(lines[k]), int(others[k]))

    def note(self, op: str, line: int, touches: Touches) -> None:
        cells, items, epochs = touches
        if op not in self._visitors:
            self._visitors[op] = _Visitors(self._cells)
        visitors = self._visitors[op]
        stale = visitors.epochs[cells] != epochs
        for entries in visitors.extremes(cells) if stale.any() else ():
            stale &= _unpacked(entries)[0] // self._group_size == items // self._group_size
        visitors.lowest[cells[stale]] = visitors.highest[cells[stale]] = 0
        entries = (items << _LINE_BITS | line) + 1
        np.maximum.at(visitors.highest, cells, entries)
        np.maximum.at(visitors.lowest, cells, _TOP - entries)
        visitors.epochs[cells] = epochs


def _unpacked(entries: Array) -> tuple[Array, Array]:
    return entries - 1 >> _LINE_BITS, entries - 1 & (1 << _LINE_BITS) - 1
