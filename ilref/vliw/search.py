"""Schedules a program's blocks, and spends a fixed effort on other orders for those that miss their bound."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from math import inf
from random import Random

from ilref.spec.chips import Chip
from ilref.vliw.bounds import lower_bound, tight_bound
from ilref.vliw.graph import FETCH_LEAD, Task, dependencies
from ilref.vliw.machine import Block, Reg, Transfer
from ilref.vliw.schedule import Clause, Scheduler

# Operations that may be scheduled in all, first tries included. So a long program gets no second tries and no delay.
EFFORT = 800
MOST_TRIES = 4
NOISE = 1.5  # In bundles.
SPARE_WORDS = 4  # How many more values a shorter schedule may hold alive.


@dataclass(slots=True)
class Schedule:
    items: list[Clause | Transfer]
    bound: int  # On the number of bundles.


@dataclass(slots=True)
class _Try:
    items: list[Clause | Transfer]
    bundles: int
    clauses: int
    peak: int  # Of live values.

    def beats(self, other: _Try, first: _Try) -> bool:
        return self.bundles < other.bundles and self.clauses <= first.clauses and self.peak <= first.peak + SPARE_WORDS


def schedule(blocks: list[Block], chip: Chip, most_live: int, optimize: bool) -> dict[Block, Schedule]:
    """Also settles the channel of every register that the blocks mention."""
    search = _Search(chip, most_live, EFFORT - sum(len(block.ops) for block in blocks) if optimize else 0)
    return {block: search.best(block) if block.ops else Schedule([], 0) for block in blocks}


@dataclass
class _Search:
    chip: Chip
    most_live: int
    effort: int  # That is left.

    def best(self, block: Block) -> Schedule:
        tasks = dependencies(block.ops, self.chip.family)
        bound, tries = lower_bound(tasks, self.chip), min(MOST_TRIES, self.effort // len(tasks))
        if tries <= 0:
            return Schedule(self._try(block, tasks, frugal=True).items, bound)
        unsettled, least = _unsettled(tasks), tight_bound(tasks, self.chip)
        best = first = self._try(block, tasks, frugal=True)
        channels = [reg.chan for reg in unsettled]
        for number in range(tries):
            if best.bundles == least:
                break
            self.effort -= len(tasks)
            for reg in unsettled:
                reg.chan = None
            tasks = dependencies(block.ops, self.chip.family)
            _rank_again(tasks, number)
            if (other := self._try(block, tasks, frugal=False)).beats(best, first):
                best, channels = other, [reg.chan for reg in unsettled]
        for reg, chan in zip(unsettled, channels, strict=True):
            reg.chan = chan
        return Schedule(best.items, bound)

    def _try(self, block: Block, tasks: list[Task], frugal: bool) -> _Try:
        scheduler = Scheduler(block, tasks, self.chip, self.most_live, frugal)
        items = scheduler.run()
        clauses = [item for item in items if isinstance(item, Clause)]
        return _Try(items, sum(len(clause.bundles) for clause in clauses), len(clauses), scheduler.peak)


def _unsettled(tasks: list[Task]) -> list[Reg]:
    return list({reg: None for task in tasks for reg in (*task.reads, *task.writes) if reg.chan is None})


def _rank_again(tasks: list[Task], number: int) -> None:
    """Fetches that share a clause are all as urgent as the most urgent. After the first of these tries, near ties are
    broken at random, but alike for every compilation."""
    urgencies: dict[float, int] = defaultdict(int)
    for task in tasks:
        if task.shape is None and task.writes:
            urgencies[task.level] = max(urgencies[task.level], task.urgency)
    noise = Random(number).random
    leads: dict[Task, int] = {}  # The bundles from each task to the fetch that it feeds.
    for task in reversed(tasks):
        urgency: float = task.urgency
        if task.feeds < inf:
            onward = [leads[other] for other in task.later if other.feeds == task.feeds]
            leads[task] = max(onward, default=0) + (task.shape is not None)
            urgency = max(urgency, urgencies[task.feeds] + leads[task]) + FETCH_LEAD
        task.rank = (-urgency - (NOISE * noise() if number else 0), task.order)
