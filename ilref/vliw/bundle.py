"""One bundle, filled an operation at a time under the rules for units, ports and constants."""

from __future__ import annotations

from collections.abc import Sequence

from ilref.isa.model import GPRS, T_UNIT, Source
from ilref.vliw.constants import NO_DEMAND, Demand, Line, joined, lockable, port_count
from ilref.vliw.graph import Task
from ilref.vliw.machine import CHANNELS, Reg, Role
from ilref.vliw.ports import CONSTANT, FORWARDED, Ports, Read, Slot, slot
from ilref.vliw.shapes import Layout

Units = list[Task | None]
_IN_ORDER = ((0, 1), (0, 1, 2), (0,))
_FORWARDED_READ, _CONSTANT_READ = (FORWARDED, None), (CONSTANT, None)


class Draft:
    def __init__(self, family: str, lines: frozenset[Line], forwarded: dict[Reg, int], preference: list[int]) -> None:
        self.family = family
        self.forwarded = forwarded  # The results of the bundle before, with their units.
        self.preference = preference  # The channels, emptiest first.
        self.demand = Demand(lines=lines)
        self.units: Units = [None] * 5
        self.layouts: dict[Task, Layout] = {}  # Of the wide operations.
        self.tasks: list[Task] = []
        self.free = 4 if family == "cayman" else 5
        self.ports = Ports()
        self.lacked_constant_port = False
        self.needs_filler = False  # What could run in any unit goes to t only if the unit of its channel is taken.
        self.channels = list(CHANNELS)  # That each unit writes; `finish` adds t's.

    def can_lock(self, task: Task) -> bool:
        return task.demand.lines <= self.demand.lines or lockable(self.demand.lines | task.demand.lines)

    def add(self, task: Task) -> bool:
        assert task.shape
        demand = self.demand
        if task.demand is not NO_DEMAND:
            demand, fits = joined(demand, task.demand, self.family)
            if not fits:
                self.lacked_constant_port |= len(demand.ports) > port_count(self.family)
                return False
        if task.shape.layouts:
            placed = any(self._add_wide(task, layout) for layout in task.shape.layouts)
        else:
            units = self.units[:]
            placed = self._seat(task, units, set()) and self._accept(task, units)
        if placed:
            self.demand = demand
            self.tasks.append(task)
            self.free -= len(self.layouts[task].units) if task.shape.layouts else 1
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
                chan = min(_allowed(task), key=self.preference.index)
                if task.role is Role.IN_T:
                    chan = min(_allowed(task), key=lambda each: (not self.units[each], self.preference.index(each)))
                    self.needs_filler = not self.units[chan]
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
        choices = self.preference if task.shape.vector else ()
        if choices and (allowed := _allowed(task)) is not CHANNELS:
            choices = [unit for unit in choices if unit in allowed]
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
        """Takes the new seating if the read ports allow it. Among x to w, an operation's reads are the same."""
        in_t, was_in_t = units[T_UNIT], self.units[T_UNIT]
        if in_t is was_in_t or (in_t is task and was_in_t is None):
            fits = self.ports.extend(self._slots(task, in_t))
        else:
            fits = self.ports.replace([each for other in (*self.tasks, task) for each in self._slots(other, in_t)])
        if fits:
            self.units = units
        return fits

    def _slots(self, task: Task, in_t: Task | None) -> list[Slot]:
        shape, forwarded = task.shape, self.forwarded
        assert shape
        reads: list[Read] = []
        for source in task.op.sources:
            if type(source) is Reg:
                assert source.chan is not None
                reads.append(_FORWARDED_READ if source in forwarded else (source.chan, source))
            elif type(source) is Source and source.sel < GPRS:
                reads.append((source.chan, source))
            else:
                reads.append(_CONSTANT_READ)
        if not shape.layouts:
            places = shape.parts[0].sources
            return [slot(task is in_t, reads if places in _IN_ORDER else [reads[place] for place in places])]
        parts = shape.parts[: len(self.layouts[task].units)]
        return [slot(False, [reads[place] for place in part.sources], shape.swizzle) for part in parts]

    def seats(self) -> list[tuple[int, Task, int, int]]:
        """Each unit in use, with its operation, the number of its part of that, and its bank swizzle."""
        found: list[tuple[int, Task, int, int]] = []
        swizzles = iter(self.ports.swizzles)
        for task in self.tasks:
            if task not in self.layouts:
                found.append((self.units.index(task), task, 0, next(swizzles)))
                continue
            for part, unit in enumerate(self.layouts[task].units):
                found.append((unit, task, part, next(swizzles)))
        found.sort()
        return found


def _allowed(task: Task) -> Sequence[int]:
    return task.writes[0].channels() if task.writes else CHANNELS
