"""What must come before what in a block, and how long that makes it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from math import ceil, inf

from ilref.spec.chips import Chip
from ilref.vliw.constants import NO_DEMAND, Demand, demand_of
from ilref.vliw.machine import ALL_MEMORY, Compute, Op, Reg, Role, registers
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
    shape: Shape | None = None  # None for a transfer.
    demand: Demand = NO_DEMAND
    later: list[Task] = field(default_factory=list)  # Must be in a later bundle.
    not_earlier: list[Task] = field(default_factory=list)  # May share its bundle.
    waiting: int = 0
    height: int = 0  # Bundles from its start to the end of the block, at least.
    level: int = 0  # Fetches that lead to it one after another, itself included.
    feeds: float = inf  # The lowest level of a fetch that waits for it.
    rank: tuple[int, int] = (0, 0)  # The lowest goes first.
    done: bool = False

    @property
    def slots(self) -> int:
        if self.shape is None:
            return 0
        return len(self.shape.layouts[0].units) if self.shape.layouts else 1

    def precede(self, other: Task, may_share: bool = False) -> None:
        if other is not self:
            (self.not_earlier if may_share else self.later).append(other)
            other.waiting += 1
            other.level = max(other.level, self.level)


def task_for(op: Op, order: int, family: str) -> Task:
    task = Task(op, order, list(dict.fromkeys(registers(op.sources))), registers(op.results), op.role)
    if isinstance(op, Compute):
        task.shape = shape_of(op, family)
        if len(task.reads) < len(op.sources):
            task.demand = demand_of(op.sources, family)
    return task


def dependencies(ops: list[Op], family: str) -> list[Task]:
    tasks: list[Task] = []
    # Registers and memories alike.
    writer: dict[Reg | str, Task] = {}
    readers: dict[Reg | str, list[Task]] = defaultdict(list)
    for order, op in enumerate(ops):
        task = first = task_for(op, order, family)
        if task.role is Role.POP:
            # It must follow its read at once, so the read does the waiting.
            first = tasks[-1]
            first.precede(task)
        reads: list[Reg | str] = [*task.reads]
        writes: list[Reg | str] = [*task.writes]
        if op.memory:
            (writes if op.writes else reads).append(op.memory)
            if op.memory != ALL_MEMORY:
                reads.append(ALL_MEMORY)
        for place in reads:
            if place in writer:
                writer[place].precede(task)
            readers[place].append(task)
        for place in writes:
            if place in writer:
                writer[place].precede(first)
            for reader in readers.pop(place, ()):
                reader.precede(first, may_share=isinstance(place, Reg))
            writer[place] = task
        if task.role is Role.PREDICATE:
            for other in tasks:
                if not other.later and not other.not_earlier:
                    other.precede(task, may_share=True)
        task.level += task.shape is None and bool(op.results)
        tasks.append(task)
    _measure(tasks)
    return tasks


def _measure(tasks: list[Task]) -> None:
    """Ranks each task by its distance from the end, were the t unit the only thing that could be busy."""
    places: dict[Task, int] = {}
    t_taken: dict[int, int] = {}  # Leads from a bundle whose t unit is in use to one further from the end.
    for task in reversed(tasks):
        height = place = length = int(task.shape is not None)
        for other in task.later:
            height, place = max(height, other.height + length), max(place, places[other] + length)
            task.feeds = min(task.feeds, other.level if other.shape is None and other.writes else other.feeds)
        for other in task.not_earlier:
            gap = length if other.shape is None else 0
            height, place = max(height, other.height + gap), max(place, places[other] + gap)
        if task.shape and not task.shape.vector:
            place = _first_free(t_taken, place)
            t_taken[place] = place + 1
        task.height, places[task] = height, place
        task.rank = (-place - FETCH_LEAD * (task.feeds < inf), task.order)


def _first_free(taken: dict[int, int], start: int) -> int:
    found = start
    while found in taken:
        found = taken[found]
    while start != found:
        taken[start], start = found, taken[start]
    return found


def width(chip: Chip) -> int:
    return 4 if chip.family == "cayman" else 5


def lower_bound(tasks: list[Task], chip: Chip) -> int:
    """No schedule has fewer bundles than the longest chain, or than the busiest units need."""
    shapes = [(task.shape, task.slots) for task in tasks if task.shape]
    return max(
        max((task.height for task in tasks), default=0),
        ceil(sum(slots for _, slots in shapes) / width(chip)),
        ceil(sum(slots for shape, slots in shapes if not shape.trans) / 4),
        sum(not shape.vector for shape, _ in shapes),
    )
