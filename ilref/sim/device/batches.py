"""Brings accesses together behind one `check`.

A device's compiler moves no load above a branch, so with a branch for each, a work-item would wait for them one by one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Container, Hashable

from ilref.ir import ops
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Node
from ilref.sim.device import extras

_MOST_WORDS = 48  # Each takes a register.
_MOST_PASSED = 400  # Operations that a load moves up past. Each batch looks at them again.


def with_early_loads(block: list[Node], written: Container[Memory], aliased: Container[Memory]) -> list[Node]:
    """Moves loads from buffers up to join earlier ones, past all that cannot change what they give."""
    return _batched(block, lambda out: _EarlyLoads(out, written, aliased))


def with_checks(block: list[Node]) -> list[Node]:
    return _batched(block, _Checked)


def _batched(block: list[Node], new_batch: Callable[[list[Node]], _Batch]) -> list[Node]:
    out: list[Node] = []
    nodes = deque(block)
    while nodes:
        batch = new_batch(out)
        while nodes and isinstance(node := nodes[0], Instruction) and batch.takes(node):
            batch.add(node)
            nodes.popleft()
        nodes.extendleft(reversed(batch.close()))
        if nodes and not isinstance(node := nodes[0], Instruction):
            out.append(node.with_blocks([_batched(inner, new_batch) for inner in node.blocks()]))
            nodes.popleft()
    return out


class _Batch(ABC):
    """Accesses of one kind. What has an effect or needs their results waits until after them; the rest goes first."""

    def __init__(self, out: list[Node]) -> None:
        self.out = out
        self.accesses: list[Instruction] = []
        self.later: list[Instruction] = []
        self.waiting: set[Hashable] = set()
        self.words = 0

    @abstractmethod
    def wants(self, node: Instruction) -> bool: ...

    @abstractmethod
    def takes(self, node: Instruction) -> bool: ...

    def add(self, node: Instruction) -> None:
        variables = [node.variable] if node.op in (ops.GET, ops.SET) else []
        if self.wants(node):
            self.accesses.append(node)
            self.waiting.update(node.results)
            self.words += len(node.access.components)
        elif not self.accesses or (_is_movable(node) and self.waiting.isdisjoint([*node.args, *variables])):
            self.out.append(node)
        else:
            self.put_off(node)
            self.waiting.update(node.results, variables)

    def put_off(self, node: Instruction) -> None:
        self.later.append(node)

    def close(self) -> list[Instruction]:
        """Gives back what has to wait."""
        self.out += self.accesses
        return self.later


class _EarlyLoads(_Batch):
    def __init__(self, out: list[Node], written: Container[Memory], aliased: Container[Memory]) -> None:
        super().__init__(out)
        self._written, self._aliased = written, aliased
        self._passed: set[Hashable] = set()  # The memories that are stored to meanwhile, and the loads put off.
        self._has_met = False  # Another work-item may have written anything.

    def wants(self, node: Instruction) -> bool:
        if node.op is not ops.LOAD or (memory := node.access.memory).scope != "launch" or memory in self._aliased:
            return False
        # The copies of one load stay in order, since a warning tells of the first that strays.
        if (self._has_met and memory in self._written) or self._passed & {memory, id(node.access)}:
            return False
        return self.waiting.isdisjoint(node.args)

    def takes(self, node: Instruction) -> bool:
        return self.words < _MOST_WORDS and len(self.later) < _MOST_PASSED

    def put_off(self, node: Instruction) -> None:
        super().put_off(node)
        if node.op in (ops.LOAD, ops.STORE):
            self._passed.add(id(node.access) if node.op is ops.LOAD else node.access.memory)
        elif not _is_movable(node):
            self._has_met = True


class _Checked(_Batch):
    def wants(self, node: Instruction) -> bool:
        return node.op in ops.ACCESSES

    def takes(self, node: Instruction) -> bool:
        if not self.accesses or not self.wants(node):
            return not self.accesses or _is_movable(node)
        return node.op is self.accesses[0].op and self.words < _MOST_WORDS and self.waiting.isdisjoint(node.args)

    def close(self) -> list[Instruction]:
        if self.accesses:
            self.out.append(Instruction(extras.CHECK, (len(self.accesses),), line=self.accesses[0].line))
        return super().close()


def _is_movable(node: Instruction) -> bool:
    return node.op in (ops.GET, ops.SET) or (node.op.effect is ops.Effect.NONE and node.op is not ops.SHUFFLE)
