"""Schedules a program's blocks, and spends a fixed effort on other orders for those that miss their bound."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from ilref.spec.chips import Chip
from ilref.vliw import ranks
from ilref.vliw.bounds import lower_bound, tight_bound
from ilref.vliw.conversions import converting_in_t
from ilref.vliw.graph import Graphs, Task
from ilref.vliw.machine import Block, Op, Reg, Transfer
from ilref.vliw.schedule import Clause, Manner, Scheduler

# Operations that may be scheduled in all, first tries included. So a long program gets no second tries and no delay.
EFFORT = 1400
FAILURE_COST = 4  # How many more times a try counts if it gains nothing.
SPARE_WORDS = 4  # How many more values a shorter schedule may hold alive.
CLAUSE_COST = 1.25  # In bundles. So another trip to memory and back must save three.
Ranking = Callable[[list[Task]], None]
Tries = tuple[tuple[Ranking | None, Manner], ...]
# Each later try: how it ranks the operations, and its manner.
TRIES: Tries = (
    (ranks.staggered, Manner(frugal=False)),
    (ranks.by_clause, Manner(frugal=False)),
    (ranks.by_chain, Manner(frugal=False, patience=2)),
    (ranks.by_chain, Manner(frugal=False, patience=0)),
    (ranks.shaken, Manner(frugal=False, patience=3)),
)


@dataclass(slots=True)
class Schedule:
    items: list[Clause | Transfer]
    bound: int  # On the number of bundles.


@dataclass(slots=True)
class _Try:
    ops: list[Op]
    items: list[Clause | Transfer]
    channels: list[int | None]  # Of the registers that had none before.
    bound: int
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
        """Also tries other operations for the block, and leaves it with those that won."""
        tasks, may_retry = self.graphs.of(block), self.effort >= len(block.ops)
        unsettled = _unsettled(tasks) if may_retry else []
        converted = converting_in_t(block, tasks, self.chip.family) if may_retry else None
        self.effort += len(block.ops)  # The first try is paid for.
        best = first = self._try(block, unsettled, None, Manner())
        if may_retry and first.bundles > first.bound:
            best = self._improved(block, unsettled, TRIES, best, first)
        if converted:
            block.ops = converted
            best = self._improved(block, unsettled, ((None, Manner()), *TRIES), best, first)
        block.ops = best.ops
        for reg, chan in zip(unsettled, best.channels, strict=True):
            reg.chan = chan
        return Schedule(best.items, best.bound)

    def _improved(self, block: Block, unsettled: list[Reg], tries: Tries, best: _Try, first: _Try) -> _Try:
        least = tight_bound(self.graphs.of(block), self.chip) if self.effort >= len(block.ops) else 0
        for rank, manner in tries:
            if best.bundles <= least or self.effort < len(block.ops):
                break
            if rank is not ranks.by_chain or first.clauses > 1:
                other = self._try(block, unsettled, rank, manner)
                if other.beats(best, first):
                    best = other
                else:
                    self.effort -= FAILURE_COST * len(block.ops)
        return best

    def _try(self, block: Block, unsettled: list[Reg], rank: Ranking | None, manner: Manner) -> _Try:
        self.effort -= len(block.ops)
        for reg in unsettled:
            reg.chan = None
        tasks = self.graphs.take(block)
        bound = lower_bound(tasks, self.chip)
        if rank:
            rank(tasks)
        scheduler = Scheduler(block, tasks, self.chip, self.most_live, manner)
        items = scheduler.run()
        clauses = [item for item in items if isinstance(item, Clause)]
        runs_of_transfers = sum(not is_clause for is_clause, _ in groupby(isinstance(item, Clause) for item in items))
        bundles = sum(len(clause.bundles) for clause in clauses)
        channels = [reg.chan for reg in unsettled]
        return _Try(block.ops, items, channels, bound, bundles, len(clauses) + runs_of_transfers, scheduler.peak)


def _unsettled(tasks: list[Task]) -> list[Reg]:
    return list({reg: None for task in tasks for reg in (*task.reads, *task.writes) if reg.chan is None})
