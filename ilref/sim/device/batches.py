"""Brings accesses together behind one `check`.

A device's compiler moves no load above a branch, so with a branch for each, a work-item would wait for them one by one.
"""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import Instruction, Node, Operand, is_pure
from ilref.sim.device import extras

_MOST_WORDS = 48  # Each takes a register.


def with_checks(block: list[Node]) -> list[Node]:
    out: list[Node] = []
    batch = _Batch(out)
    for node in block:
        if not (isinstance(node, Instruction) and batch.takes(node)):
            batch.close()
            batch = _Batch(out)
        if isinstance(node, Instruction):
            batch.add(node)
        else:
            out.append(node.with_blocks([with_checks(inner) for inner in node.blocks()]))
    batch.close()
    return out


class _Batch:
    """Accesses of one kind. What needs their results waits until after them, and the rest goes first."""

    def __init__(self, out: list[Node]) -> None:
        self._out = out
        self._accesses: list[Instruction] = []
        self._later: list[Instruction] = []
        self._waiting: set[Operand | Variable] = set()
        self._words = 0

    def takes(self, node: Instruction) -> bool:
        if not self._accesses:
            return True
        if node.op not in ops.ACCESSES:
            return node.op in (ops.GET, ops.SET) or is_pure(node)
        return node.op is self._accesses[0].op and self._words < _MOST_WORDS and self._waiting.isdisjoint(node.args)

    def add(self, node: Instruction) -> None:
        variables = [node.variable] if node.op in (ops.GET, ops.SET) else []
        if node.op in ops.ACCESSES:
            self._accesses.append(node)
            self._waiting.update(node.results)
            self._words += len(node.access.components)
        elif self._waiting.isdisjoint([*node.args, *variables]):
            self._out.append(node)
        else:
            self._later.append(node)
            self._waiting.update(node.results, variables)

    def close(self) -> None:
        if self._accesses:
            self._out.append(Instruction(extras.CHECK, (len(self._accesses),), line=self._accesses[0].line))
        self._out += self._accesses + self._later
