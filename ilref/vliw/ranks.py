"""Other orders in which to offer a block's operations than the longest chain first."""

from __future__ import annotations

from collections import defaultdict
from math import inf
from random import Random

from ilref.isa.model import UNITS
from ilref.vliw.graph import FETCH_LEAD, Task

NOISE = 1.5  # Bundles by which a rank may be changed at random.
STAGGER = 0.35  # The share of the block's length by which its last result lags behind its first.


def by_chain(tasks: list[Task]) -> None:
    """Leaves the ranks, and works out how far off each fetch is, for a scheduler that will not wait long."""
    for task in reversed(tasks):
        if task.feeds < inf:
            onward = [other.lead for other in task.later if other.feeds == task.feeds]
            task.lead = max(onward, default=0) + (task.shape is not None)


def by_clause(tasks: list[Task], noise: float = 0) -> None:
    """Fetches that share a clause are all as urgent as the most urgent. The noise is the same in every compilation."""
    by_chain(tasks)
    urgencies: dict[float, int] = defaultdict(int)
    for task in tasks:
        if task.shape is None and task.writes:
            urgencies[task.level] = max(urgencies[task.level], task.urgency)
    random = Random(1).random
    for task in reversed(tasks):
        urgency: float = task.urgency
        if task.feeds < inf:
            urgency = max(urgency, urgencies[task.feeds] + task.lead) + FETCH_LEAD
        task.rank = (-urgency - noise * random(), task.order)


def shaken(tasks: list[Task]) -> None:
    by_clause(tasks, NOISE)


def staggered(tasks: list[Task]) -> None:
    """Lanes that do the same work all want the same unit at once. So each result runs a little ahead of the next."""
    lag = STAGGER * max(sum(task.slots for task in tasks) / len(UNITS), *(task.urgency for task in tasks)) / len(tasks)
    for place, task in enumerate(_result_by_result(tasks)):
        task.rank = (lag * place - task.height - FETCH_LEAD * (task.feeds < inf), task.order)


def _result_by_result(tasks: list[Task]) -> list[Task]:
    """Depth first: each task follows all that it waits for."""
    earlier: list[list[Task]] = [[] for _ in tasks]
    for task in tasks:
        for other in task.later:
            earlier[other.order].append(task)
    found: dict[Task, None] = {}
    pending = [task for task in reversed(tasks) if not task.later]
    while pending:
        if before := earlier[pending[-1].order]:
            pending += reversed(before)
            before.clear()
        else:
            found[pending.pop()] = None
    return list(found)
