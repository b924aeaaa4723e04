"""Numbers of bundles that no schedule of a block's operations can go below."""

from __future__ import annotations

from collections import Counter, defaultdict
from heapq import heappop, heappush
from math import ceil

from ilref.spec.chips import Chip
from ilref.vliw.constants import Port, port_count
from ilref.vliw.graph import Task, width
from ilref.vliw.machine import CHANNELS

Job = tuple[int, int]  # The bundles that must come before a piece of work, and those from its own to the end.


def lower_bound(tasks: list[Task], chip: Chip) -> int:
    """The longest chain, or what the busiest units need."""
    chain = slots = vector_slots = only_t = 0
    for task in tasks:
        if task.height > chain:
            chain = task.height
        if shape := task.shape:
            slots += task.slots
            vector_slots += 0 if shape.trans else task.slots
            only_t += not shape.vector
    return max(chain, ceil(slots / width(chip)), ceil(vector_slots / len(CHANNELS)), only_t)


def tight_bound(tasks: list[Task], chip: Chip) -> int:
    """Also counts the chains before and after the work of a busy unit, and the constant ports."""
    return max(_shortest(jobs, at_once) for jobs, at_once in queues(tasks, chip).values())


def queues(tasks: list[Task], chip: Chip) -> dict[str, tuple[list[Job], int]]:
    """For each resource, its work and how much of that fits in a bundle."""
    heads: Counter[Task] = Counter()
    slots: list[Job] = []
    vector_slots: list[Job] = []
    only_t: list[Job] = []
    needed: dict[Port, int] = defaultdict(int)
    for task in tasks:
        head, shape = heads.get(task, 0), task.shape
        for other in task.later:
            heads[other] = max(heads.get(other, 0), head + (shape is not None))
        for other in task.not_earlier:
            heads[other] = max(heads.get(other, 0), head + (shape is not None and other.shape is None))
        if shape:
            jobs = [(head, task.height)] * task.slots
            slots += jobs
            if not shape.trans:
                vector_slots += jobs
            if not shape.vector:
                only_t += jobs
            for port in task.demand.ports:
                needed[port] = max(needed[port], task.height)
    # A constant may be copied to a register, so it need pass its port only once, and may do so at the very start.
    constants = [(0, height) for height in needed.values()]
    return {
        "slots": (slots, width(chip)),
        "vector slots": (vector_slots, len(CHANNELS)),
        "t operations": (only_t, 1),
        "reads of a constant port": (constants, port_count(chip.family)),
    }


def _shortest(jobs: list[Job], at_once: int) -> int:
    """The best that one resource could do were it the only limit. Serving the longest tail first achieves it."""
    jobs.sort(reverse=True)
    tails: list[int] = []
    now = end = 0
    while jobs or tails:
        if not tails:
            now = max(now, jobs[-1][0])
        while jobs and jobs[-1][0] <= now:
            heappush(tails, -jobs.pop()[1])
        end = max(end, now - tails[0])
        for _ in range(min(at_once, len(tails))):
            heappop(tails)
        now += 1
    return end
