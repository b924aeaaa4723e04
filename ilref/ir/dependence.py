"""Follows what depends on what, through values and variables and, where that is asked for, memories."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.memory import Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Operands, Program, escapes, instructions

Holder = Operand | Variable | Memory
_Flow = tuple[Sequence[Holder], Sequence[Holder]]  # What an instruction reads, and what it writes.


class Links:
    """Made once, for many questions."""

    def __init__(self, flows: Iterable[_Flow]) -> None:
        self._next: dict[Holder, list[Holder]] = defaultdict(list)
        for sources, targets in flows:
            for source in sources:
                self._next[source] += targets

    def __call__(self, starts: Iterable[Holder]) -> set[Holder]:
        """Those, and all that they lead to."""
        pending, found = list(starts), set[Holder]()
        while pending:
            if not isinstance(holder := pending.pop(), int) and holder not in found:
                found.add(holder)
                pending += self._next.get(holder, ())
        return found


def forwards(block: list[Node], through_memory: bool = False) -> Links:
    return Links(_flow(node, through_memory) for node in instructions(block))


def backwards(block: list[Node]) -> Links:
    return Links(_flow(node, False)[::-1] for node in instructions(block))


def depending_on(program: Program, sources: Iterable[Holder]) -> set[Holder]:
    starts = list(sources)
    return forwards(program.body)(starts) if starts else set()


def deciding(loop: Loop, through_memory: bool) -> set[Holder]:
    """All in a loop that can bear on when it ends, also by way of its branches."""
    flows = ((*_flow(node, through_memory), tests) for node, tests in _guarded(loop.body, ()))
    return Links((written, (*read, *tests)) for read, written, tests in flows)(_exit_tests(loop.body))


def _flow(node: Instruction, through_memory: bool) -> _Flow:
    if isinstance(node.attrs, Variable):
        return (node.args, (node.attrs,)) if node.op is ops.SET else ((node.attrs,), node.results)
    if not (through_memory and isinstance(node.attrs, Access)):
        return node.args, node.results
    memory = [node.attrs.memory]
    return [*node.args, *memory * (node.op is not ops.STORE)], [*node.results, *memory * (node.op is not ops.LOAD)]


def _exit_tests(block: list[Node]) -> Iterator[Operand]:
    for node in block:
        if isinstance(node, If) and escapes([node], *ops.JUMPS):
            yield from (node.condition, *_exit_tests(node.then + node.otherwise))


def _guarded(block: list[Node], tests: Operands) -> Iterator[tuple[Instruction, Operands]]:
    """Each instruction, with the conditions in the block that decide whether it runs."""
    for node in block:
        if isinstance(node, Instruction):
            yield node, tests
        else:
            own = _exit_tests(node.body) if isinstance(node, Loop) else node.args
            yield from _guarded([inner for each in node.blocks() for inner in each], (*tests, *own))
