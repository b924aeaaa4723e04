"""Gives each register a GPR. Channels are already settled, so there are four separate files of registers to fill."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import filterfalse

from ilref.isa.conventions import DISCARD_T
from ilref.isa.model import FIRST_TEMPORARY, GPRS
from ilref.vliw.machine import CHANNELS, Block, Group, Reg, Transfer, registers
from ilref.vliw.schedule import Clause
from ilref.vliw.search import Schedule

ORDINARY = range(DISCARD_T)
TEMPORARIES = range(GPRS - 1, FIRST_TEMPORARY - 1, -1)


@dataclass(slots=True)
class _Life:
    """When a register holds something: from the step that writes it, up to but not including its last read."""

    spans: list[tuple[int, int]] = field(default_factory=list)
    clause: Clause | None = None  # The ALU clause that it never leaves.
    birth: tuple[int, int] = (0, 0)  # Its first write: the step, and the place among that step's results.


def allocate(schedules: dict[Block, Schedule], keep_dead: bool) -> bool:
    """Sets `gpr`, or returns False if the GPRs run out. A result that only PV or PS carries is given none."""
    lives, steps = _lives(schedules, keep_dead)
    units: dict[Reg | Group, list[Reg]] = defaultdict(list)
    for reg in sorted(lives, key=lambda reg: lives[reg].birth):
        units[reg.group or reg].append(reg)
    # For each channel and GPR, whether it is taken at each step.
    busy: dict[int | None, dict[int, bytearray]] = {
        chan: defaultdict(lambda: bytearray(steps + 1)) for chan in CHANNELS
    }

    def claim(members: list[Reg], choices: Iterable[int]) -> bool:
        needs = [(busy[reg.chan], start, end) for reg in members for start, end in lives[reg].spans]
        for gpr in choices:
            for file, start, end in needs:
                if file[gpr].find(1, start, end) >= 0:
                    break
            else:
                for file, start, end in needs:
                    file[gpr][start:end] = b"\1" * (end - start)
                for reg in members:
                    reg.gpr = gpr
                return True
        return False

    def difficulty(unit: Reg | Group) -> tuple[bool, bool, bool]:
        is_preloaded = isinstance(unit, Group) and unit.gpr is not None
        return is_preloaded, lives[units[unit][0]].clause is None, len(units[unit]) > 1

    for unit in sorted(units, key=difficulty, reverse=True):
        members = units[unit]
        if isinstance(unit, Group) and unit.gpr is not None:
            claimed = claim(members, [unit.gpr])
        else:
            is_local = all(lives[reg].clause for reg in members)
            claimed = (is_local and claim(members, TEMPORARIES)) or claim(members, ORDINARY)
        if not claimed:
            return False
    return True


def _lives(schedules: dict[Block, Schedule], keep_dead: bool) -> tuple[dict[Reg, _Life], int]:
    lives: dict[Reg, _Life] = {}
    total = step = sum(len(i.bundles) if isinstance(i, Clause) else 1 for s in schedules.values() for i in s.items)

    def add(reg: Reg, start: int, end: int, clause: Clause | None) -> None:
        life = lives.get(reg)
        if life is None:
            lives[reg] = _Life([(start, end)], clause)
            return
        life.clause = life.clause and clause
        if life.spans[-1][0] == end:
            end = life.spans.pop()[1]
        life.spans.append((start, end))

    for block in reversed(schedules):
        if not schedules[block].items:
            continue
        # Each live register's last read, and that read's clause.
        live: dict[Reg, tuple[int, Clause | None]] = dict.fromkeys(block.live_out, (step, None))
        for item in reversed(schedules[block].items):
            clause = item if isinstance(item, Clause) else None
            for writes, reads in reversed(_moments(item)):
                step -= 1
                for place, reg in enumerate(writes):
                    if reg in live:
                        end, reader = live.pop(reg)
                        add(reg, step, end, clause if reader is clause else None)
                    elif reg.variable or keep_dead or clause is None:
                        add(reg, step, step + 1, clause)
                    else:
                        continue
                    lives[reg].birth = step, place
                for reg in reads:
                    if reg not in live:
                        live[reg] = step, clause
        for reg, (end, _) in live.items():
            add(reg, step, end, None)
    return lives, total


def _moments(item: Clause | Transfer) -> list[tuple[list[Reg], list[Reg]]]:
    """What each step writes, and what it reads from the GPRs."""
    if isinstance(item, Transfer):
        return [(registers(item.results), registers(item.sources))]
    moments = []
    for draft in item.bundles:
        writes: list[Reg] = []
        reads: list[Reg] = []
        for task in draft.tasks:
            writes += task.writes
            reads += task.reads
        moments.append((writes, list(filterfalse(draft.forwarded.__contains__, reads))))
    return moments
