"""What is known of an index before the launch: its low bits, and the constant that was last added to it."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.nodes import Instruction, Node, Operand, instructions

_WHOLE = 1 << 32


class Residue(NamedTuple):
    """A number that is `rest` more than a multiple of `modulus`, a power of two."""

    modulus: int
    rest: int

    def plus(self, other: Residue) -> Residue:
        modulus = min(self.modulus, other.modulus)
        return Residue(modulus, (self.rest + other.rest) % modulus)

    def times(self, other: Residue) -> Residue:
        terms = self.modulus * other.rest, other.modulus * self.rest, self.modulus * other.modulus, _WHOLE
        modulus = min(term & -term for term in terms if term)
        return Residue(modulus, self.rest * other.rest % modulus)


def _exactly(number: int) -> Residue:
    return Residue(_WHOLE, number % _WHOLE)


class Addresses:
    def __init__(self, body: list[Node]) -> None:
        self._residues: dict[Operand, Residue] = {}
        self._sums: dict[Operand, tuple[Operand, int]] = {}
        for node in instructions(body):
            if node.op.is_arithmetic and len(node.args) == 2:
                self._learn(node.op.name, node.results[0], *node.args)

    def residue(self, index: Operand) -> Residue:
        return _exactly(index) if isinstance(index, int) else self._residues.get(index, Residue(1, 0))

    def as_sum(self, index: Operand) -> tuple[Operand, int]:
        """A base, and a signed constant."""
        base, added = (0, index) if isinstance(index, int) else self._sums.get(index, (index, 0))
        return base, (added + _WHOLE // 2) % _WHOLE - _WHOLE // 2

    def _learn(self, name: str, result: Operand, a: Operand, b: Operand) -> None:
        first, second = self.residue(a), self.residue(b)
        if name == "or" and isinstance(b, int) and b < first.modulus and not b & first.rest:
            name = "add"
        if name == "add":
            self._residues[result] = first.plus(second)
            if isinstance(b, int):
                base, added = self.as_sum(a)
                self._sums[result] = base, added + b
        elif name == "mul":
            self._residues[result] = first.times(second)
        elif name == "shl" and isinstance(b, int):
            self._residues[result] = first.times(_exactly(1 << b % 32))
        elif name == "and" and isinstance(b, int) and b:
            self._residues[result] = Residue(b & -b, 0)

    def are_apart(self, a: Instruction, b: Instruction) -> bool:
        """Whether two accesses to one memory touch different bytes, whichever work-items make them."""
        starts = [
            self.residue(x.args[0]).times(_exactly(x.access.stride)).plus(_exactly(x.access.offset)) for x in (a, b)
        ]
        modulus = min(start.modulus for start in starts)

        def touched(node: Instruction, start: Residue) -> set[int]:
            size = node.access.size
            return {
                ((start.rest // size + k) * size + n) % modulus for k in node.access.components for n in range(size)
            }

        return modulus >= 4 and touched(a, starts[0]).isdisjoint(touched(b, starts[1]))
