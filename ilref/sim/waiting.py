"""Finds the loops in which a group may be waiting for another to write, as at a lock or in a chained scan."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from ilref.ir import ops
from ilref.ir.dependence import deciding, depending_on, feeding
from ilref.ir.nodes import If, Instruction, Loop, Node, Program, instructions, memories_written, walk

_MOST_POLLS = 64  # That are looked at, since each takes a walk through its loop.


def _polls(program: Program) -> Iterator[tuple[Loop, Instruction]]:
    """The reads, in a loop, of a buffer that the kernel writes."""
    written = memories_written(program.body)
    for loop in (node for node in program.nodes() if isinstance(node, Loop)):
        for node in instructions(loop.body, ops.LOAD, ops.ATOMIC):
            if node.access.memory.scope == "launch" and node.access.memory in written:
                yield loop, node


def may_wait(program: Program) -> bool:
    """If so, two groups must not share a wavefront."""
    return any(_polls(program))


def plainly_waits(program: Program) -> bool:
    """Whether a loop may read one place again and again, until what it finds there lets it go.

    Then the groups must go one after another, or one could give up before the group it waits for had begun.
    """
    return any(
        _watches(program.with_blocks([loop.body]), poll) and not deciding(loop).isdisjoint(poll.results)
        for loop, poll in islice(_polls(program), _MOST_POLLS)
    )


def _only_looks(node: Instruction, iteration: Program) -> bool:
    """Whether an access may leave its place as it found it, each time. One that swaps in a new sum does not."""
    if node.op is not ops.ATOMIC:
        return node.op is ops.LOAD
    if node.access.update in ("xchg", "cmpxchg"):
        made = feeding(iteration, node.args[1:])
        return not any(made.intersection(each.results) for each in instructions(iteration.body, *ops.ACCESSES))
    return node.args[1] == 0 or node.access.update not in ("add", "sub", "inc", "dec")


def _watches(iteration: Program, poll: Instruction) -> bool:
    body, index = iteration.body, feeding(iteration, [poll.args[0]])

    def advances(node: Instruction) -> bool:
        if node.op in ops.WRITES:
            return node.access.memory == poll.access.memory and not _only_looks(node, iteration)
        return node.op is ops.SET and node.variable in index

    takes_ticket = any(node.results[0] in index for node in instructions(body, ops.ATOMIC))
    if takes_ticket or advances(poll) or not _idle_ends(body, advances):
        return False
    branches = [node for node in walk(body) if isinstance(node, If)]
    exits = feeding(iteration, [node.condition for node in branches if any(instructions([node], *ops.JUMPS))])
    # A variable that is made from itself, such as a counter, may end the loop with no help.
    writes = (node for node in instructions(body, ops.SET) if node.variable in exits and node.variable not in index)
    moving = {write.variable for write in writes if write.variable in feeding(iteration, write.args)}
    found = depending_on(iteration, poll.results) - depending_on(iteration, moving)
    tests = {node.results[0] for node in instructions(body) if node.op.result_type == "bool"} & found
    setting = (node for node in branches if any(write.variable in exits for write in instructions([node], ops.SET)))
    return not tests.isdisjoint(exits | {node.condition for node in setting})


def _idle_ends(block: list[Node], advances: Callable[[Instruction], bool]) -> set[str]:
    """How the block can end, by "continue" or at its "end", with no instruction that advances."""
    ends: set[str] = set()
    for node in block:
        if isinstance(node, If):
            ends |= (inner := _idle_ends(node.then, advances) | _idle_ends(node.otherwise, advances)) - {"end"}
            if "end" not in inner:
                return ends
        elif isinstance(node, Instruction) and (node.op in ops.JUMPS or advances(node)):
            return ends | {"continue"} if node.op is ops.CONTINUE else ends
    return ends | {"end"}
