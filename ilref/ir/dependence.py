"""Follows what depends on what, through values and variables and, where that is asked for, memories."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.memory import Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Operands, Program, escapes

Holder = Operand | Variable | Memory
_Flow = tuple[Sequence[Holder], Sequence[Holder]]  # What an instruction reads, and what it writes.


def depending_on(program: Program, sources: Iterable[Holder], through_memory: bool = False) -> set[Holder]:
    return _reached((_flow(node, through_memory) for node in program.instructions()), sources)


def feeding(program: Program, ends: Iterable[Operand]) -> set[Holder]:
    """The values and variables that those depend on."""
    return _reached((_flow(node, False)[::-1] for node in program.instructions()), ends)


def deciding(loop: Loop, through_memory: bool) -> set[Holder]:
    """All in a loop that can bear on when it ends, also by way of its branches."""
    flows = ((*_flow(node, through_memory), tests) for node, tests in _guarded(loop.body, ()))
    return _reached(((written, (*read, *tests)) for read, written, tests in flows), _exit_tests(loop.body))


def _flow(node: Instruction, through_memory: bool) -> _Flow:
    if isinstance(node.attrs, Variable):
        return (node.args, (node.attrs,)) if node.op is ops.SET else ((node.attrs,), node.results)
    if not (through_memory and isinstance(node.attrs, Access)):
        return node.args, node.results
    memory = [node.attrs.memory]
    return [*node.args, *memory * (node.op is not ops.STORE)], [*node.results, *memory * (node.op is not ops.LOAD)]


def _reached(flows: Iterable[_Flow], starts: Iterable[Holder]) -> set[Holder]:
    following: dict[Holder, list[Holder]] = defaultdict(list)
    pending, found = list(starts), set[Holder]()
    for sources, targets in flows if pending else ():
        for source in sources:
            following[source] += targets
    while pending:
        if not isinstance(holder := pending.pop(), int):
            found.add(holder)
            pending += following.pop(holder, ())
    return found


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
