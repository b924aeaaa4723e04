"""Schedules a program's blocks, and spends a fixed effort on other orders for those that miss their bound."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from ilref.spec.chips import Chip
from ilref.vliw import ranks
from ilref.vliw.bounds import lower_bound, tight_bound
from ilref.vliw.graph import Graphs, Task
from ilref.vliw.machine import Block, Reg, Transfer
from ilref.vliw.schedule import Clause, Manner, Scheduler

# Operations that may be scheduled in all, first tries included. So a long program gets no second tries and no delay.
EFFORT = 1400
SPARE_WORDS = 4  # How many more values a shorter schedule may hold alive.
CLAUSE_COST = 1.25  # In bundles. So another trip to memory and back must save three.
# Each later try: how it ranks the operations, if not as the first does, and its manner.
TRIES: tuple[tuple[Callable[[list[Task]], None] | None, Manner], ...] = (
    (ranks.staggered, Manner(frugal=False)),
    (ranks.by_clause, Manner(frugal=False)),
    (None, Manner(frugal=False, patience=0)),
    (ranks.shaken, Manner(frugal=False, patience=3)),
)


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
        bound, may_retry = lower_bound(tasks, self.chip), self.effort >= len(tasks)
        unsettled = _unsettled(tasks) if may_retry else []
        best = first = self._try(block, tasks, Manner())
        if best.bundles == bound or not may_retry:
            return Schedule(best.items, bound)
        channels, least = [reg.chan for reg in unsettled], tight_bound(self.graphs.of(block), self.chip)
        for rank, manner in TRIES:
            if best.bundles == least or self.effort < len(tasks):
                break
            if not manner.patience and first.clauses == 1:
                continue
            self.effort -= len(tasks)
            tasks = self.graphs.take(block)
            for reg in unsettled:
                reg.chan = None
            if rank:
                rank(tasks)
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
