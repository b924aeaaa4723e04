"""Follows what depends on what, through values and variables."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Operands, Program, escapes


def depending_on(program: Program, sources: Iterable[Operand | Variable]) -> set[Operand | Variable]:
    found = set(sources)
    for _ in range(2 * bool(found)):
        for node in program.instructions():
            if not found.isdisjoint((node.variable,) if node.op is ops.GET else node.args):
                found.update((node.variable,) if node.op is ops.SET else node.results)
    return found


def feeding(program: Program, ends: Iterable[Operand]) -> set[Operand | Variable]:
    """The values and variables that those depend on."""
    found: set[Operand | Variable] = set(ends)
    for node in [*program.instructions()][::-1] * 2:
        if not found.isdisjoint((node.variable,) if node.op is ops.SET else node.results):
            found.update((node.variable,) if node.op is ops.GET else node.args)
    return {each for each in found if not isinstance(each, int)}


def deciding(loop: Loop) -> set[object]:
    """All in a loop that can bear on when it ends, also by way of memories and of branches."""
    found: set[object] = {*_exit_tests(loop.body)}
    guarded, size = list(_guarded(loop.body, ()))[::-1], 0
    while size != (size := len(found)):
        for node, tests in guarded:
            place = node.access.memory if isinstance(node.attrs, Access) else node.attrs
            is_write = node.op is ops.SET or node.op in ops.WRITES
            if not found.isdisjoint(node.results) or (is_write and place in found):
                found.update(node.args, tests, [place])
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
