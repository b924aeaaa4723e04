"""List scheduling of one block into ALU clauses and transfers.

The longest chain goes first. When too many values are alive, the order of the source takes over.
"""

from __future__ import annotations

from bisect import bisect
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from math import inf
from operator import attrgetter
from typing import NamedTuple

from ilref.spec.chips import Chip
from ilref.vliw.bundle import Draft
from ilref.vliw.constants import Line, demand_of, demand_of_constants
from ilref.vliw.graph import Task, task_for, width
from ilref.vliw.machine import CHANNELS, POP, Block, Constant, Operand, Reg, Role, Transfer, move
from ilref.vliw.pressure import Pressure, peak_in_order

CLAUSE_SLOTS = 128
BUNDLE_SLOTS = 7  # Five operations and four literals.
# How far past the oldest waiting operation the scheduler looks, and how many it tries in vain for one bundle. Together
# they bound the work for each bundle.
WINDOW = 400
ATTEMPTS = 20
# Live values allowed above what the source order needs, and how far ahead work may still start past that.
HEADROOM = 16
CROWDED_WINDOW = 12
FETCH_BATCH = 8
NEAR = 64  # How many operations ahead count, when choosing channels or constants to copy.
# A chain goes first once it is this share of the bundles that the remaining work needs. Others keep their order.
URGENT = 0.7
BUSY_SLOTS = 24
FEW_LIVE = 12  # With no more values alive than this, every chain is urgent.
EXCLUSIVE = (Role.LDS, Role.LDS_READ, Role.PREDICATE, Role.COMPARE, Role.KILL)

BARRIER, LAST_IN_CLAUSE = Role.BARRIER, (Role.KILL, Role.BARRIER)  # An enum is slow to look in.
BY_RANK, BY_ORDER = attrgetter("rank"), attrgetter("order")


@dataclass(slots=True, eq=False)
class Clause:
    bundles: list[Draft] = field(default_factory=list)
    lines: frozenset[Line] = frozenset()
    slots: int = 0


class Manner(NamedTuple):
    frugal: bool = True  # Gives up some freedom to hold fewer values alive, and to leave short listings plain.
    patience: float = inf  # It waits for a fetch that could share a clause, if that is fewer bundles off than this.


class Scheduler:
    def __init__(self, block: Block, tasks: list[Task], chip: Chip, most_live: int, manner: Manner) -> None:
        self.tasks, self.family, self.width = tasks, chip.family, width(chip)
        self.frugal, self.patience = manner
        self.pressure = Pressure(block, tasks)
        self.peak = len(self.pressure.live)
        self.limit = min(most_live, peak_in_order(block, tasks) + HEADROOM)
        self.slots_left = sum([task.slots for task in tasks])
        self.oldest = self.horizon = self.turn = 0
        self.ready: list[Task] = []
        self.transfers: list[Task] = []
        self.pop: Task | None = None
        self.items: list[Clause | Transfer] = []
        self.clause: Clause | None = None
        self.forwarded: dict[Reg, int] = {}
        for task in tasks:
            task.waiting += task.role is not POP  # For the window to reach it.

    def run(self) -> list[Clause | Transfer]:
        while self._advance():
            if (self._transfers_are_due() and self._transfer()) or self._bundle():
                continue
            moved = self._transfer()
            assert moved, "the oldest operation is always ready"
        return self.items

    def _advance(self) -> bool:
        tasks = self.tasks
        while self.oldest < len(tasks) and tasks[self.oldest].done:
            self.oldest += 1
        for task in tasks[self.horizon : self.oldest + WINDOW]:
            if task.role is not POP:
                self._release(task)
        self.horizon = self.oldest + WINDOW
        return self.oldest < len(tasks)

    def _release(self, task: Task) -> None:
        task.waiting -= 1
        if task.waiting:
            return
        for reg in task.reads:
            if reg.chan is None:  # Written by a function that has not been scheduled yet.
                self.pressure.settle(reg)
        if task.shape is None:
            self.transfers.append(task)
        elif task.role is POP:
            self.pop = task
        elif len(task.reads) <= 3 or not self._spread_sources(task):
            self.ready.append(task)

    def _spread_sources(self, task: Task) -> bool:
        """Copies a source of a wide operation to another channel, if its ports could not serve it even alone."""
        if Draft(self.family, frozenset(), {}, list(CHANNELS)).add(task):
            return False
        counts = Counter(reg.chan for reg in task.reads)
        crowded = max(task.reads, key=lambda reg: counts[reg.chan])
        spare = Reg(chan=min(CHANNELS, key=counts.__getitem__))
        task.reads.remove(crowded)
        self._read_instead(task, crowded, spare)
        copy = task_for(move(spare, crowded, task.op.line), task.order, self.family)
        copy.precede(task)
        copy.height, copy.feeds, copy.rank = task.height + 1, task.feeds, task.rank
        self.slots_left += 1
        self.ready.append(copy)
        return True

    def _read_instead(self, task: Task, source: Operand, copy: Reg) -> None:
        """The block's own operation stays as it is, for another try."""
        task.op = replace(task.op, sources=[copy if each == source else each for each in task.op.sources])
        task.reads.append(copy)
        task.demand = demand_of(task.op.sources, self.family)
        self.pressure.uses[copy] += 1

    def _complete(self, task: Task) -> None:
        task.done = True
        self.pressure.update(task)
        for other in task.later:
            self._release(other)

    def _room(self) -> int:
        return self.limit - len(self.pressure.live)

    def _is_affordable(self, task: Task) -> bool:
        if task.order < self.oldest + CROWDED_WINDOW:
            return True
        return self.pressure.growth(task) <= max(0, self._room())

    def _transfers_are_due(self) -> bool:
        """Whether to leave the ALU clause now. Waiting lets more fetches share a clause."""
        if not self.transfers or self.pop:
            return False
        if not self.ready:
            return True
        fetches = [task for task in self.transfers if task.writes]
        if self._room() <= 0 and len(fetches) < len(self.transfers):
            return True
        if 0 < len(fetches) < FETCH_BATCH:
            level = min(task.level for task in fetches)
            leads = [task.lead for task in self.ready if task.feeds <= level]
            if leads and min(leads) < self.patience:
                return False
        height = max(task.height for task in self.transfers)
        if height and len(self.ready) < self.width:
            return True
        has_room = self._room() >= min(4 * FETCH_BATCH, sum(len(task.writes) for task in fetches)) // 2
        return has_room and height >= max(task.height for task in self.ready)

    def _transfer(self) -> bool:
        """Issues every ready transfer that there is room for, and those that they make ready."""
        count = len(self.items)
        while batch := sorted(self.transfers, key=lambda task: (bool(task.op.results), task.order)):
            self.transfers, before = [], len(self.items)
            for task in batch:
                if not self._is_affordable(task):
                    self.transfers.append(task)
                    continue
                assert isinstance(task.op, Transfer)
                self.items.append(task.op)
                self._place_results(task)
                self._complete(task)
                for other in task.not_earlier:
                    self._release(other)
            if len(self.items) == before:
                break
        if len(self.items) > count:
            self.peak = max(self.peak, len(self.pressure.live))
            self._end_clause()
        return len(self.items) > count

    def _place_results(self, task: Task) -> None:
        """A whole vector keeps its order. Where there is much to do it may start at another channel, so that words
        which meet in an operation come through different ports."""
        is_whole = len(task.writes) == len(CHANNELS)
        turn = self._best_turn(task) if is_whole and (self.slots_left >= BUSY_SLOTS or not self.frugal) else 0
        for lane, reg in enumerate(task.writes):
            chan = (lane + turn) % len(CHANNELS)
            if is_whole and chan in reg.channels():
                reg.chan = chan
            else:
                self.pressure.settle(reg)

    def _best_turn(self, fetch: Task) -> int:
        clashes = [0] * len(CHANNELS)
        lanes = {reg: lane for lane, reg in enumerate(fetch.writes)}
        for reader in fetch.later[:NEAR]:
            for lane in [lanes[reg] for reg in reader.reads if reg in lanes]:
                for other in reader.reads:
                    if other.chan is not None and other not in lanes:
                        clashes[(other.chan - lane) % len(CHANNELS)] += 1
        turn = min(CHANNELS[self.turn :] + CHANNELS[: self.turn], key=clashes.__getitem__)
        self.turn = (turn + 1) % len(CHANNELS)
        return turn

    def _end_clause(self) -> None:
        self.clause, self.forwarded = None, {}

    def _candidates(self) -> list[Task]:
        """The ready ALU operations that are worth doing now, best first."""
        ready = self.ready
        if self._room() <= 0:
            ready.sort(key=BY_ORDER)
            return [task for task in ready if self._is_affordable(task)]
        ready.sort(key=BY_RANK)
        if not self.frugal:
            return ready[:]
        urgent = URGENT * self.slots_left / self.width
        if ready and -ready[-1].rank[0] < urgent and len(self.pressure.live) > FEW_LIVE:
            count = bisect(ready, (-urgent, inf), key=BY_RANK)
            ready[count:] = sorted(ready[count:], key=BY_ORDER)
        # Where one chain outlasts all the other work, starting that early would only hold registers for longer.
        early = (ready[0].height if ready else 0) - self.slots_left // self.width - 2
        if early <= 1:
            return ready[:]
        return [task for task in ready if task.height >= early or self.pressure.growth(task) <= 0]

    def _bundle(self) -> bool:
        candidates, pop, self.pop = self._candidates(), self.pop, None
        if not candidates and not pop:
            return False
        if self.clause and not pop and self.clause.slots + BUNDLE_SLOTS > CLAUSE_SLOTS:
            self._end_clause()
        draft = self._draft()
        if not pop and not draft.can_lock(candidates[0]):
            self._end_clause()
            draft = self._draft()
        if pop:
            fitted = self._place(draft, pop, candidates)
            assert fitted, "a pop has an open layout"
        self._fill(draft, candidates)
        if not draft.tasks:  # Only an LDS read was ready, and the clause has no room for its pop.
            assert self.clause, "every operation fits an empty bundle"
            self._end_clause()
            return True
        if draft.lacked_constant_port:
            self._copy_constants(draft)
        self._commit(draft)
        return True

    def _draft(self) -> Draft:
        lines = self.clause.lines if self.clause else frozenset()
        return Draft(self.family, lines, self.forwarded, self.pressure.emptiest())

    def _fill(self, draft: Draft, candidates: list[Task]) -> None:
        if not draft.tasks and candidates[0].role is BARRIER:
            self._place(draft, candidates[0], [])
            return
        # Nothing else can do a transcendental's work, so the best of them has first call on the t unit.
        only_t = next((task for task in candidates if task.shape and not task.shape.vector), None)
        if only_t and only_t is not candidates[0]:
            candidates.remove(only_t)
            candidates.insert(1, only_t)
        failures = 0
        for task in candidates:
            if not draft.free or failures == ATTEMPTS:
                break
            if self._is_possible(draft, task):
                failures += not self._place(draft, task, candidates)

    def _copy_constants(self, draft: Draft) -> None:
        """Has idle units copy constants that are passing the ports anyway, so that their next readers need no port."""
        readers: dict[Constant, list[Task]] = defaultdict(list)
        passing = draft.demand.ports
        for task in self.tasks[self.oldest : self.oldest + NEAR] if draft.free else ():
            if (
                not task.done
                and not passing.isdisjoint(task.demand.ports)
                and task.slots == 1
                and task not in draft.tasks
            ):
                for source in dict.fromkeys(task.op.sources):
                    if type(source) is Constant and demand_of_constants(self.family, source).ports <= passing:
                        readers[source].append(task)
        for constant in sorted(readers, key=lambda constant: -len(readers[constant]))[: max(0, self._room())]:
            first, held = readers[constant][0], Reg()
            if draft.free and draft.add(task_for(move(held, constant, first.op.line), first.order, self.family)):
                self.slots_left += 1
                for task in readers[constant]:
                    self._read_instead(task, constant, held)

    def _is_possible(self, draft: Draft, task: Task) -> bool:
        """The quick reasons against an operation, which do not count as an attempt."""
        assert task.shape
        if not task.shape.vector:
            return draft.units[-1] is None
        if task.role in EXCLUSIVE:
            if task.role is Role.LDS_READ and not self._can_queue(draft, task):
                return False
            return not any(other.role in EXCLUSIVE for other in draft.tasks)
        return task.role is not BARRIER and (not task.shape.layouts or task.slots <= draft.free)

    def _can_queue(self, draft: Draft, read: Task) -> bool:
        if self.clause and self.clause.slots + 2 * BUNDLE_SLOTS > CLAUSE_SLOTS:
            return False
        # No manual says whether a pop of queue A alone would also take a word that this bundle puts on queue B.
        words = len(read.later[0].writes)
        return all(len(task.writes) >= words for task in draft.tasks if task.role is Role.POP)

    def _place(self, draft: Draft, task: Task, candidates: list[Task]) -> bool:
        if not draft.add(task):
            return False
        for other in task.not_earlier:
            known = len(self.ready)
            self._release(other)
            candidates += self.ready[known:]
        return True

    def _commit(self, draft: Draft) -> None:
        if self.clause is None:
            self.clause = Clause()
            self.items.append(self.clause)
        used = len(draft.units) - draft.units.count(None)
        self.clause.bundles.append(draft)
        self.clause.lines = draft.demand.lines
        self.clause.slots += used + (len(draft.demand.literals) + 1) // 2
        self.slots_left -= used
        self.forwarded = draft.finish()
        self.clause.slots += draft.needs_filler
        for task in draft.tasks:
            self._complete(task)
            if task.role in LAST_IN_CLAUSE:
                self._end_clause()
        self.ready = [task for task in self.ready if not task.done]
        self.peak = max(self.peak, len(self.pressure.live))
