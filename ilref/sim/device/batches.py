"""Brings accesses together behind one `check`.

A device's compiler moves no load above a branch, so with a branch for each, a work-item would wait for them one by one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Node, Operand
from ilref.sim.device import extras

_MOST_WORDS = 48  # Each takes a register.


def with_early_loads(block: list[Node], written: Container[Memory]) -> list[Node]:
    """Moves loads from the other memories up, past stores and barriers, to join earlier ones."""
    return _batched(block, lambda out: _EarlyLoads(out, written))


def with_checks(block: list[Node]) -> list[Node]:
    return _batched(block, _Checked)


def _batched(block: list[Node], new_batch: Callable[[list[Node]], _Batch]) -> list[Node]:
    out: list[Node] = []
    batch = new_batch(out)
    for node in block:
        if not (isinstance(node, Instruction) and batch.takes(node)):
            batch.close()
            batch = new_batch(out)
        if isinstance(node, Instruction):
            batch.add(node)
        else:
            out.append(node.with_blocks([_batched(inner, new_batch) for inner in node.blocks()]))
    batch.close()
    return out


class _Batch(ABC):
    """Accesses of one kind. What has an effect or needs their results waits until after them; the rest goes first."""

    def __init__(self, out: list[Node]) -> None:
        self.out = out
        self.accesses: list[Instruction] = []
        self._later: list[Instruction] = []
        self._waiting: set[Operand | Variable] = set()
        self._words = 0

    @abstractmethod
    def wants(self, node: Instruction) -> bool: ...

    def takes(self, node: Instruction) -> bool:
        if not self.accesses or not self.wants(node):
            return True
        return node.op is self.accesses[0].op and self._words < _MOST_WORDS and self._waiting.isdisjoint(node.args)

    def add(self, node: Instruction) -> None:
        variables = [node.variable] if node.op in (ops.GET, ops.SET) else []
        if self.wants(node):
            self.accesses.append(node)
            self._waiting.update(node.results)
            self._words += len(node.access.components)
        elif not self.accesses or (_is_movable(node) and self._waiting.isdisjoint([*node.args, *variables])):
            self.out.append(node)
        else:
            self._later.append(node)
            self._waiting.update(node.results, variables)

    def close(self) -> None:
        self.out += self.accesses + self._later


class _EarlyLoads(_Batch):
    def __init__(self, out: list[Node], written: Container[Memory]) -> None:
        super().__init__(out)
        self._written = written

    def wants(self, node: Instruction) -> bool:
        return node.op is ops.LOAD and node.access.memory not in self._written


class _Checked(_Batch):
    def wants(self, node: Instruction) -> bool:
        return node.op in ops.ACCESSES

    def takes(self, node: Instruction) -> bool:
        return super().takes(node) and (self.wants(node) or _is_movable(node))

    def close(self) -> None:
        if self.accesses:
            self.out.append(Instruction(extras.CHECK, (len(self.accesses),), line=self.accesses[0].line))
        super().close()


def _is_movable(node: Instruction) -> bool:
    return node.op in (ops.GET, ops.SET) or (node.op.effect is ops.Effect.NONE and node.op is not ops.SHUFFLE)
