"""Schedules a program's blocks, and spends a fixed effort on other orders for those that miss their bound."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from math import inf
from random import Random

from ilref.spec.chips import Chip
from ilref.vliw.bounds import lower_bound, tight_bound
from ilref.vliw.graph import FETCH_LEAD, Graphs, Task
from ilref.vliw.machine import Block, Reg, Transfer
from ilref.vliw.schedule import Clause, Manner, Scheduler

# Operations that may be scheduled in all, first tries included. So a long program gets no second tries and no delay.
EFFORT = 800
NOISE = 1.5  # Bundles by which a rank may be changed at random.
SPARE_WORDS = 4  # How many more values a shorter schedule may hold alive.
CLAUSE_COST = 1.25  # In bundles. So another trip to memory and back must save three.
# Each later try, and its noise.
TRIES = ((Manner(False), 0.0), (Manner(False, patience=0), 0.0), (Manner(False, patience=3), NOISE))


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
        saved = other.bundles - self.bundles
        return saved > CLAUSE_COST * max(0, self.clauses - other.clauses) and self.peak <= first.peak + SPARE_WORDS


def schedule(blocks: list[Block], graphs: Graphs, chip: Chip, most_live: int, optimize: bool) -> dict[Block, Schedule]:
    """Also settles the channel of every register that the blocks mention."""
    search = _Search(graphs, chip, most_live, EFFORT - sum(len(block.ops) for block in blocks) if optimize else 0)
    return {block: search.best(block) if block.ops else Schedule([], 0) for block in blocks}


@dataclass
class _Search:
    graphs: Graphs
    chip: Chip
    most_live: int
    effort: int  # That is left.

    def best(self, block: Block) -> Schedule:
        tasks = self.graphs.take(block)
        bound, tries = lower_bound(tasks, self.chip), TRIES[: max(0, self.effort // len(tasks))]
        unsettled = _unsettled(tasks) if tries else []
        best = first = self._try(block, tasks, Manner())
        channels, least = [reg.chan for reg in unsettled], bound
        for number, (manner, noise) in enumerate(tries):
            if best.bundles == least:
                break
            if not manner.patience and best.clauses == 1:
                continue
            tasks = self.graphs.take(block)
            if not number and best.bundles == (least := tight_bound(tasks, self.chip)):
                break
            self.effort -= len(tasks)
            for reg in unsettled:
                reg.chan = None
            if manner.patience:
                _rank_again(tasks, noise)
            if (other := self._try(block, tasks, manner)).beats(best, first):
                best, channels = other, [reg.chan for reg in unsettled]
        for reg, chan in zip(unsettled, channels, strict=True):
            reg.chan = chan
        return Schedule(best.items, bound)

    def _try(self, block: Block, tasks: list[Task], manner: Manner) -> _Try:
        scheduler = Scheduler(block, tasks, self.chip, self.most_live, manner)
        items = scheduler.run()
        clauses = [item for item in items if isinstance(item, Clause)]
        runs_of_transfers = sum(not is_clause for is_clause, _ in groupby(isinstance(item, Clause) for item in items))
        bundles = sum(len(clause.bundles) for clause in clauses)
        return _Try(items, bundles, len(clauses) + runs_of_transfers, scheduler.peak)


def _unsettled(tasks: list[Task]) -> list[Reg]:
    return list({reg: None for task in tasks for reg in (*task.reads, *task.writes) if reg.chan is None})


def _rank_again(tasks: list[Task], noise: float) -> None:
    """Fetches that share a clause are all as urgent as the most urgent. The noise is the same in every compilation."""
    urgencies: dict[float, int] = defaultdict(int)
    for task in tasks:
        if task.shape is None and task.writes:
            urgencies[task.level] = max(urgencies[task.level], task.urgency)
    random = Random(1).random
    for task in reversed(tasks):
        urgency: float = task.urgency
        if task.feeds < inf:
            onward = [other.lead for other in task.later if other.feeds == task.feeds]
            task.lead = max(onward, default=0) + (task.shape is not None)
            urgency = max(urgency, urgencies[task.feeds] + task.lead) + FETCH_LEAD
        task.rank = (-urgency - noise * random(), task.order)
