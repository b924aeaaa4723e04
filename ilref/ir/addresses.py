"""What is known of an index before the launch: its low bits, and the sum that it is."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.nodes import Node, Operand, instructions
from ilref.ir.sums import Sum, sum_of

_WHOLE = 1 << 32
_MOST_TERMS = 12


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


def exactly(number: int) -> Residue:
    return Residue(_WHOLE, number % _WHOLE)


def signed(number: int) -> int:
    return (number + _WHOLE // 2) % _WHOLE - _WHOLE // 2


class Addresses:
    def __init__(self, body: list[Node]) -> None:
        self._residues: dict[Operand, Residue] = {}
        self._sums: dict[Operand, Sum] = {}
        for node in instructions(body):
            if node.op.is_arithmetic and len(node.args) == 2:
                self._learn(node.op.name, node.results[0], *node.args)

    def residue(self, index: Operand) -> Residue:
        total = self.sum(index)
        found = exactly(total.constant)
        for value, factor in total.terms.items():
            found = found.plus(self._residues.get(value, Residue(1, 0)).times(exactly(factor)))
        return found

    def sum(self, index: Operand) -> Sum:
        return self._sums.get(index) or sum_of(index)

    def _learn(self, name: str, result: Operand, a: Operand, b: Operand) -> None:
        if name == "or" and isinstance(b, int) and b < (known := self.residue(a)).modulus and not b & known.rest:
            name = "add"
        if name in ("add", "sub"):
            total = self.sum(a).plus(self.sum(b), 1 if name == "add" else -1)
            if len(total.terms) <= _MOST_TERMS:
                self._sums[result] = total
        elif name in ("mul", "shl") and isinstance(b, int):
            self._sums[result] = self.sum(a).times(b if name == "mul" else 1 << b % 32)
        elif name == "mul":
            self._residues[result] = self.residue(a).times(self.residue(b))
        elif name == "and" and isinstance(b, int) and b:
            self._residues[result] = Residue(b & -b, 0)
