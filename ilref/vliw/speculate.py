"""Starts a block's longest chain in the idle slots before the branch that leads to it."""

from collections import Counter

from ilref.spec.chips import Chip
from ilref.vliw.bounds import lower_bound
from ilref.vliw.graph import Graphs, Task, dependencies, width
from ilref.vliw.machine import Block, Reg, Role, registers

# Each step up costs a fresh look at the block above, so both are kept small.
MOST_STEPS = 4
LARGEST_HOST = 200
# Ports and channels keep a few slots from ever being used.
USABLE = 0.8


def speculate(blocks: list[Block], graphs: Graphs, chip: Chip) -> bool:
    """Needs liveness. Returns whether anything moved, which leaves that stale."""
    before = [block.ops for block in blocks]
    entries = Counter(blocks[:1])
    for block in blocks:
        if entries[block]:
            entries.update(block.successors)
    for host in blocks:
        if len(host.successors) == 2 and len(host.ops) <= LARGEST_HOST:
            for guest, other in (host.successors, host.successors[::-1]):
                if entries[guest] == 1 and guest.depth == host.depth and guest.ops:
                    _lift(host, guest, other.live_in | set(registers(host.ops[-1].sources)), graphs, chip)
    return before != [block.ops for block in blocks]


def _lift(host: Block, guest: Block, precious: set[Reg], graphs: Graphs, chip: Chip) -> None:
    """Moves the guest's first steps up, while that shortens it and the host gets no longer."""
    tasks = graphs.of(guest)
    bound, room = lower_bound(tasks, chip), None
    for _ in range(MOST_STEPS):
        step = [task for task in tasks if task.height == bound]
        tasks = [task for task in tasks if task.height != bound]
        if not step or not all(_is_harmless(task, precious) for task in step) or lower_bound(tasks, chip) >= bound:
            return
        room = room or lower_bound(graphs.of(host), chip)
        ops = [*host.ops[:-1], *(task.op for task in step), host.ops[-1]]
        joined = dependencies(ops, chip.family)
        if lower_bound(joined, chip) > room or sum(task.slots for task in joined) > USABLE * width(chip) * room:
            return
        host.ops, guest.ops, bound = ops, [task.op for task in tasks], bound - 1
        guest.live_in = guest.live_in.union(*(task.writes for task in step))


def _is_harmless(task: Task, precious: set[Reg]) -> bool:
    """Whether work-items that go the other way can run it too."""
    return (
        task.role in (Role.PLAIN, Role.COPY)
        and not (task.op.memory or task.op.watches)
        and precious.isdisjoint(task.writes)
    )
