"""Finds the loops in which a group may be waiting for another to write, as at a lock or in a chained scan."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.dependence import Holder, backwards, deciding, depending_on, forwards
from ilref.ir.nodes import If, Instruction, Loop, Node, Program, instructions, memories_written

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
    iterations = {loop: _Iteration(loop) for loop in {loop for loop, _ in polls}}
    return any(iterations[loop].watches(poll, poll.args[0] not in own) for loop, poll in polls)


class _Iteration:
    def __init__(self, loop: Loop) -> None:
        self._loop, self._nodes, self._feeding = loop, list(instructions(loop.body)), backwards(loop.body)
        self._forwards, self._deciding = cache(partial(forwards, loop.body)), cache(partial(deciding, loop))
        self._writes = [node for node in self._nodes if node.op is ops.SET]
        self._tests = {node.results[0] for node in self._nodes if node.op.result_type == "bool"}
        self._tickets = {node.results[0] for node in self._nodes if node.op is ops.ATOMIC}
        self._found = {result for node in self._nodes if node.op in ops.ACCESSES for result in node.results}

    def watches(self, poll: Instruction, is_for_group: bool) -> bool:
        """A place that is not the work-item's own may be watched by one, who tells the others through a memory."""
        index = self._feeding([poll.args[0]])
        tests = cache(lambda: self._forwards(is_for_group)(poll.results) & self._tests)
        # One place that a test chooses to move or not is a look back along flags. Two are a search or a merge.
        looks_back = is_for_group and len(index & {write.variable for write in self._writes}) == 1
        may_stay = self._forwards(False)(tests()) if looks_back else set()

        def advances(node: Instruction) -> bool:
            if node.op in ops.WRITES:
                return node.access.memory == poll.access.memory and not self._only_looks(node)
            return node.op is ops.SET and node.variable in index and node.args[0] not in may_stay

        if index & self._tickets or advances(poll) or not _idle_ends(self._loop.body, advances):
            return False
        deciding_tests = tests() & (exits := self._deciding(is_for_group))
        return bool(deciding_tests and deciding_tests - self._forwards(False)(self._moving(exits - index)))

    def _only_looks(self, node: Instruction) -> bool:
        """Whether a write may leave its place as it found it, each time. One that puts in a new sum does not."""
        if node.op is ops.STORE:
            return False
        if node.access.update in ("add", "sub", "inc", "dec"):
            return node.args[1] == 0
        return self._found.isdisjoint(self._feeding(node.args[1:]))

    def _moving(self, among: set[Holder]) -> set[Variable]:
        """A variable that is made from itself, such as a counter, may end the loop with no help. Or-ed flags do not."""
        flags = {node.results[0] for node in self._nodes if node.op.name in ("or", "and")}
        writes = (write for write in self._writes if write.variable in among and write.args[0] not in flags)
        return {write.variable for write in writes if write.variable in self._feeding(write.args)}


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
