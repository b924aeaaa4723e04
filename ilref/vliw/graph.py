"""What must come before what in a block, and how long that makes it."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from ilref.spec.chips import Chip
from ilref.vliw.constants import NO_DEMAND, Demand, demand_of_constants
from ilref.vliw.machine import ALL_MEMORY, POP, PREDICATE, Compute, Op, Operand, PerBlock, Reg, Role
from ilref.vliw.shapes import Shape, shape_of

# Work that leads to a fetch goes this many bundles early, so that fetches become ready together.
FETCH_LEAD = 4


@dataclass(slots=True, eq=False)
class Task:
    op: Op
    order: int
    reads: list[Reg]
    writes: list[Reg]
    role: Role
    later: list[Task]  # Must be in a later bundle.
    not_earlier: list[Task]  # May share its bundle.
    shape: Shape | None = None  # None for a transfer.
    slots: int = 0
    demand: Demand = NO_DEMAND
    waiting: int = 0
    height: int = 0  # Bundles from its start to the end of the block, at least.
    urgency: int = 0  # The same, allowing for the queue at the t unit.
    level: int = 0  # Fetches that lead to it one after another, itself included.
    feeds: float = inf  # The lowest level of a fetch that waits for it.
    lead: int = 0  # The bundles from it to that fetch. Only later tries work it out.
    rank: tuple[float, int] = (0, 0)  # The lowest goes first.
    done: bool = False

    def precede(self, other: Task, may_share: bool = False) -> None:
        if other is not self:
            (self.not_earlier if may_share else self.later).append(other)
            other.waiting += 1
            if self.level > other.level:
                other.level = self.level


Graphs = PerBlock[list[Task]]


def task_for(op: Op, order: int, family: str) -> Task:
    reads: list[Reg] = []
    constants: tuple[Operand, ...] = ()
    for source in op.sources:
        if type(source) is not Reg:
            constants += (source,)
        elif source not in reads:
            reads.append(source)
    results = op.results
    writes = [first] if len(results) == 1 and (first := results[0]) else [reg for reg in results if reg]
    if type(op) is not Compute:
        return Task(op, order, reads, writes, op.role, [], [])
    shape = shape_of(op, family)
    slots = len(shape.layouts[0].units) if shape.layouts else 1
    demand = demand_of_constants(family, *constants) if constants else NO_DEMAND
    return Task(op, order, reads, writes, op.role, [], [], shape, slots, demand)


def dependencies(ops: list[Op], family: str) -> list[Task]:
    tasks: list[Task] = []
    # Registers and memories alike.
    writer: dict[Reg | str, Task] = {}
    readers: dict[Reg | str, list[Task]] = {}
    for order, op in enumerate(ops):
        task = first = task_for(op, order, family)
        if task.role is POP:
            # It must follow its read at once, so the read does the waiting.
            first = tasks[-1]
            first.precede(task)
        reads, writes = _with_memory(task) if op.memory else (task.reads, task.writes)
        for place in reads:
            if place in writer:
                writer[place].precede(task)
            if place in readers:
                readers[place].append(task)
            else:
                readers[place] = [task]
        for place in writes:
            if place in writer:
                writer[place].precede(first)
            if place in readers:
                for reader in readers.pop(place):
                    reader.precede(first, may_share=isinstance(place, Reg))
            writer[place] = task
        if task.role is PREDICATE:
            for other in tasks:
                if not other.later and not other.not_earlier:
                    other.precede(task, may_share=True)
        if task.shape is None and op.results:
            task.level += 1
        tasks.append(task)
    _measure(tasks)
    return tasks


def _with_memory(task: Task) -> tuple[list[Reg | str], list[Reg | str]]:
    reads: list[Reg | str] = [*task.reads]
    writes: list[Reg | str] = [*task.writes]
    (writes if task.op.writes else reads).append(task.op.memory)
    if task.op.memory != ALL_MEMORY:
        reads.append(ALL_MEMORY)
    return reads, writes


def _measure(tasks: list[Task]) -> None:
    """Ranks each task by its distance from the end, were the t unit the only thing that could be busy."""
    t_taken: dict[int, int] = {}  # Leads from a bundle whose t unit is in use to one further from the end.
    for task in reversed(tasks):
        height = urgency = 0
        feeds = inf
        for other in task.later:  # Comparisons, because this loop is too busy for calls of `max`.
            if other.height > height:
                height = other.height
            if other.urgency > urgency:
                urgency = other.urgency
            level = other.level if other.shape is None and other.writes else other.feeds
            if level < feeds:
                feeds = level
        if shape := task.shape:
            height, urgency = height + 1, urgency + 1
        for other in task.not_earlier:
            gap = shape is not None and other.shape is None
            height, urgency = max(height, other.height + gap), max(urgency, other.urgency + gap)
        if shape and not shape.vector:
            urgency = _first_free(t_taken, urgency)
            t_taken[urgency] = urgency + 1
        task.height, task.urgency, task.feeds = height, urgency, feeds
        task.rank = (-urgency - FETCH_LEAD * (feeds < inf), task.order)


def _first_free(taken: dict[int, int], start: int) -> int:
    found = start
    while found in taken:
        found = taken[found]
    while start != found:
        taken[start], start = found, taken[start]
    return found


def graphs_for(family: str) -> Graphs:
    return PerBlock(lambda ops: dependencies(ops, family))


def width(chip: Chip) -> int:
    return 4 if chip.family == "cayman" else 5
