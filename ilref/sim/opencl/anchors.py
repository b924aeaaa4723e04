"""Carries beside each computed address the pointer that it started from, so that no offset can change whose it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.moves import Moves, moved_arguments, reached
from ilref.ir.nodes import Instruction, Node, Operand, Program, instructions, rebuilt

# Where each takes a pointer that it only adds an offset to.
_OFFSETS = {"ADD_INT": (0, 1), "SUB_INT": (0,), "MULADD_UINT24": (2,), "OR_INT": (0, 1)}
_RESCALES = ("LSHR_INT", "ASHR_INT", "LSHL_INT", "AND_INT")


class Anchors:
    """A value with no better anchor is its own: one that is loaded from memory, or made from two pointers."""

    def __init__(
        self, program: Program, moves: Moves, from_pointer: Container[Hashable], addresses: Iterable[Operand]
    ) -> None:
        self._from_pointer, self._anchors = from_pointer, dict[Operand, Operand]()
        steps = defaultdict[Hashable, list[Hashable]](list)
        for node in instructions(program.body):
            if (pointer := self._only_pointer(node)) is not None:
                steps[node.results[0]].append(node.args[pointer])
        self._needed = {x for x in reached(addresses, moves.backward, steps) if x in from_pointer}
        self._cells = {node.variable for node in instructions(program.body, ops.GET) if node.results[0] in self._needed}
        self.body = rebuilt(program.body, self._with_anchor) if self._needed else program.body

    def of(self, value: Operand) -> Operand:
        return self._anchors.get(value, value)

    def _only_pointer(self, node: Instruction) -> int | None:
        """The position of the one argument that comes from a pointer, if the result is still that pointer's."""
        name, pointers = node.op.name, [k for k, arg in enumerate(node.args) if arg in self._from_pointer]
        if len(pointers) != 1:
            return None
        is_rescaled = name in _RESCALES and isinstance(node.args[1 - pointers[0]], int)
        return pointers[0] if is_rescaled or pointers[0] in _OFFSETS.get(name, ()) else None

    def _with_anchor(self, node: Instruction) -> list[Node]:
        into = Builder()
        into.line = node.line
        if node.op is ops.SET and node.variable in self._cells:
            into.assign(_twin(node.variable), self.of(node.args[0]))
        elif node.results and node.results[0] in self._needed:
            self._anchors[node.results[0]] = self._anchor(node, into)
        return [node, *into.out]

    def _anchor(self, node: Instruction, into: Builder) -> Operand:
        if node.op is ops.GET:
            return into.get(_twin(node.variable))
        pointer, moved = self._only_pointer(node), moved_arguments(node)
        if pointer is not None and node.op.name in _OFFSETS:
            return self.of(node.args[pointer])
        tested = len(node.args) - len(moved) if moved else 0
        args = (*node.args[:tested], *map(self.of, node.args[tested:]))
        if (moved or pointer is not None) and args != node.args:
            return into.emit(node.op, args, node.attrs)[0]
        return node.results[0]


def _twin(variable: Variable) -> Variable:
    return Variable(f"anchor_of_{variable.name}")
