"""Finds the loops in which a group may be waiting for another to write, as at a lock or in a chained scan."""

from __future__ import annotations

from collections.abc import Iterator

from ilref.ir import ops
from ilref.ir.nodes import If, Instruction, Loop, Program, instructions, walk
from ilref.sim.native.patterns import depending_on


def _polls(program: Program) -> Iterator[tuple[Loop, Instruction]]:
    """The reads, in a loop, of a buffer that the kernel writes."""
    written = {node.access.memory for node in instructions(program.body, *ops.WRITES)}
    for loop in (node for node in program.nodes() if isinstance(node, Loop)):
        for node in instructions(loop.body, ops.LOAD, ops.ATOMIC):
            if node.access.memory.scope == "launch" and node.access.memory in written:
                yield loop, node


def may_wait(program: Program) -> bool:
    """If so, two groups must not share a wavefront."""
    return any(_polls(program))


def plainly_waits(program: Program) -> bool:
    """Whether a loop watches one place, with no count to end it. Then the groups must go in order, on one thread.

    Otherwise one could run out of iterations before another thread had even begun the group that it waits for.
    """
    watching = [(loop, node) for loop, node in _polls(program) if node.access.update != "cmpxchg"]
    for loop in dict.fromkeys(loop for loop, _ in watching):
        body, changed = program.with_blocks([loop.body]), {node.variable for node in instructions(loop.body, ops.SET)}
        moving = depending_on(body, changed)
        if any(node.args[0] not in moving for its_loop, node in watching if its_loop is loop) and not _counts(body):
            return True
    return False


def _counts(iteration: Program) -> bool:
    """Whether a way out depends on a variable that every iteration makes from itself."""
    exits = {
        node.condition for node in walk(iteration.body) if isinstance(node, If) and any(instructions([node], ops.BREAK))
    }
    for write in (node for node in iteration.body if isinstance(node, Instruction) and node.op is ops.SET):
        following = depending_on(iteration, {write.variable})
        if write.args[0] in following and not exits.isdisjoint(following):
            return True
    return False
