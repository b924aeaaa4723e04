"""Finds the loops in which a group may be waiting for another to write, as at a lock or in a chained scan."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

from ilref.ir import ops
from ilref.ir.dependence import deciding, depending_on, feeding
from ilref.ir.nodes import If, Instruction, Loop, Node, Program, instructions, memories_written, variables_set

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
    polls = list(islice(_polls(program), _MOST_POLLS))
    own = depending_on(program, [node.results[0] for node in program.instructions(ops.COLUMN)] if polls else ())
    return any(_watches(program.with_blocks([loop.body]), loop, poll, poll.args[0] not in own) for loop, poll in polls)


def _only_looks(node: Instruction, iteration: Program) -> bool:
    """Whether an access may leave its place as it found it, each time. One that puts in a new sum does not."""
    if node.op is not ops.ATOMIC:
        return node.op is ops.LOAD
    if node.access.update in ("add", "sub", "inc", "dec"):
        return node.args[1] == 0
    made = feeding(iteration, node.args[1:])
    return not any(made.intersection(each.results) for each in instructions(iteration.body, *ops.ACCESSES))


def _watches(iteration: Program, loop: Loop, poll: Instruction, is_for_group: bool) -> bool:
    """A place that is not the work-item's own may be watched by one, who tells the others through a memory."""
    body, index = iteration.body, feeding(iteration, [poll.args[0]])
    polled = depending_on(iteration, poll.results, is_for_group)
    tests = polled & {node.results[0] for node in instructions(body) if node.op.result_type == "bool"}
    # One place that a test chooses to move or not is a look back along flags. Two are a search or a merge.
    may_stay = depending_on(iteration, tests) if is_for_group and len(index & variables_set(body)) == 1 else set()

    def advances(node: Instruction) -> bool:
        if node.op in ops.WRITES:
            return node.access.memory == poll.access.memory and not _only_looks(node, iteration)
        return node.op is ops.SET and node.variable in index and node.args[0] not in may_stay

    takes_ticket = any(node.results[0] in index for node in instructions(body, ops.ATOMIC))
    if takes_ticket or advances(poll) or not _idle_ends(body, advances):
        return False
    exits = deciding(loop, through_memory=is_for_group)
    # A variable that is made from itself, such as a counter, may end the loop with no help. Gathered flags do not.
    flags = {node.results[0] for node in instructions(body) if node.op.name in ("or", "and")}
    writes = (node for node in instructions(body, ops.SET) if node.variable in exits and node.variable not in index)
    moving = {x.variable for x in writes if x.args[0] not in flags and x.variable in feeding(iteration, x.args)}
    return not exits.isdisjoint(tests - depending_on(iteration, moving))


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
