"""One bundle, filled an operation at a time under the rules for units, ports and constants."""

from __future__ import annotations

from collections.abc import Sequence

from ilref.isa.model import GPRS, T_UNIT, Source
from ilref.vliw.constants import NO_DEMAND, Line, lockable
from ilref.vliw.graph import Task
from ilref.vliw.machine import CHANNELS, Operand, Reg
from ilref.vliw.ports import CONSTANT, FORWARDED, Read, Slot, bank_swizzles
from ilref.vliw.shapes import Layout

Units = list[Task | None]


class Draft:
    def __init__(self, family: str, lines: frozenset[Line], forwarded: dict[Reg, int], preference: list[int]) -> None:
        self.family = family
        self.forwarded = forwarded  # The results of the bundle before, with their units.
        self.preference = preference  # The channels, emptiest first.
        self.demand = NO_DEMAND._replace(lines=lines)
        self.units: Units = [None] * 5
        self.layouts: dict[Task, Layout] = {}  # Of the wide operations.
        self.tasks: list[Task] = []
        self.free = 4 if family == "cayman" else 5
        self.reads: dict[Task, list[list[Read]]] = {}
        self.swizzles: list[int] = []  # For each unit in use.
        self.channels = list(CHANNELS)  # That each unit writes; `finish` adds t's.

    def can_lock(self, task: Task) -> bool:
        return task.demand.lines <= self.demand.lines or lockable(self.demand.lines | task.demand.lines)

    def add(self, task: Task) -> bool:
        assert task.shape
        demand = self.demand
        if task.demand is not NO_DEMAND:
            demand = demand.plus(task.demand)
            if not demand.fits(self.family):
                return False
        if task.shape.layouts:
            placed = any(self._add_wide(task, layout) for layout in task.shape.layouts)
        else:
            units = self.units[:]
            placed = self._seat(task, units, set()) and self._accept(task, units)
        if placed:
            self.demand = demand
            self.tasks.append(task)
            self.free = self.units.count(None) - (self.family == "cayman")
        return placed

    def finish(self) -> dict[Reg, int]:
        """Settles the results' channels, and returns the unit that made each."""
        made: dict[Reg, int] = {}
        for unit, task in enumerate(self.units):
            if task is None:
                continue
            if task in self.layouts:
                for reg, chan in zip(task.op.results, self.layouts[task].channels, strict=False):
                    if reg:
                        reg.chan = chan
                        made[reg] = 0 if task.shape and task.shape.forwards_x else chan
                continue
            chan = unit
            if unit == T_UNIT:
                chan = next(chan for chan in self.preference if chan in _allowed(task))
                self.channels.append(chan)
            for reg in task.writes:
                reg.chan, made[reg] = chan, unit
        return made

    def _add_wide(self, task: Task, layout: Layout) -> bool:
        if any(self.units[unit] in self.layouts for unit in layout.units):
            return False
        if any(reg and chan not in reg.channels() for reg, chan in zip(task.op.results, layout.channels, strict=False)):
            return False
        units: Units = [other if other in self.layouts else None for other in self.units]
        for unit in layout.units:
            units[unit] = task
        narrow = [other for other in self.tasks if other not in self.layouts]
        self.layouts[task] = layout
        if all(self._seat(other, units, set()) for other in narrow) and self._accept(task, units):
            return True
        del self.layouts[task]
        return False

    def _seat(self, task: Task, units: Units, tried: set[int]) -> bool:
        """Finds a unit, moving others if need be. The t unit comes last, as it does in the hardware's own choice."""
        assert task.shape
        allowed = _allowed(task)
        choices = [unit for unit in self.preference if unit in allowed] if task.shape.vector else []
        for unit in choices:
            if units[unit] is None:
                units[unit] = task
                return True
        for unit in choices:
            other = units[unit]
            if other and unit not in tried and other not in self.layouts:
                tried.add(unit)
                if self._seat(other, units, tried):
                    units[unit] = task
                    return True
        if task.shape.trans and units[T_UNIT] is None:
            units[T_UNIT] = task
            return True
        return False

    def _accept(self, task: Task, units: Units) -> bool:
        assert task.shape
        if task not in self.reads:
            sources = task.op.sources
            self.reads[task] = [[self._read(sources[place]) for place in part.sources] for part in task.shape.parts]
        slots: list[Slot] = [
            (unit == T_UNIT, self.reads[other][self.part_number(other, unit)], other.shape.swizzle)
            for unit, other in enumerate(units)
            if other and other.shape
        ]
        swizzles = bank_swizzles(slots)
        if swizzles is not None:
            self.units, self.swizzles = units, swizzles
        return swizzles is not None

    def part_number(self, task: Task, unit: int) -> int:
        return self.layouts[task].units.index(unit) if task in self.layouts else 0

    def _read(self, source: Operand) -> Read:
        if isinstance(source, Reg):
            if source in self.forwarded:
                return FORWARDED, None
            assert source.chan is not None
            return source.chan, source
        if isinstance(source, Source) and source.sel < GPRS:
            return source.chan, source
        return CONSTANT, None


def _allowed(task: Task) -> Sequence[int]:
    return task.writes[0].channels() if task.writes else CHANNELS
