"""Writes an index as what a whole group shares, plus what follows from a work-item's column and the constants.

Both are polynomials, modulo 2³². The second can be worked out for every work-item before a launch.
"""

from __future__ import annotations

from collections.abc import Container, Mapping
from enum import IntEnum
from typing import NamedTuple, TypeGuard

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.lazy import lazy
from ilref.ir.nodes import Instruction, Node, Operand, Value
from ilref.ir.sums import Linear, Sum
from ilref.sim.native.addresses import RAMP, Address
from ilref.sim.native.divergence import Divergence

Product = tuple[int, ...]  # Of values, by their numbers.
_Polynomial = Linear[Product]
Terms = frozenset[tuple[Product, int]]
_MOST_TERMS, _DEEPEST = 24, 24


class Source(IntEnum):
    CONSTANTS = 0
    COLUMN = 1  # And constants.
    GROUP = 2  # Anything that is the same for the whole group.
    ANYTHING = 3


class _Known(NamedTuple):
    """Of a value that can be worked out before a launch."""

    source: Source
    steps: int = 0
    reads: bool = False  # It depends on constants that the launch gives.


class Place(NamedTuple):
    shared: Terms
    own: Terms
    constant: int


class Places:
    def __init__(
        self,
        analysis: Divergence,
        sums: Mapping[Operand, Sum],
        differing: Container[Operand | Variable],
        constants: Container[Node],
    ) -> None:
        """`constants` has the loads whose results can be read before a launch."""
        self._analysis, self._sums, self._differing, self._constants = analysis, sums, differing, constants
        self.values: list[Operand] = []
        self._polynomials: dict[Operand, _Polynomial] = {}

    @property
    def makers(self) -> dict[Operand, Instruction]:
        return self._analysis.makers

    @lazy
    def _known(self) -> dict[Operand, _Known]:
        known: dict[Operand, _Known] = {}
        for result, node in self.makers.items():
            if node.op in (ops.COLUMN, ops.FIRST_COLUMN, RAMP) and result in self._differing:
                known[result] = _Known(Source.COLUMN)
            elif node in self._constants:
                known[result] = _Known(Source.CONSTANTS, reads=True)
            elif node.op.is_arithmetic and all(isinstance(arg, int) or arg in known for arg in node.args):
                given = [known.get(arg, _Known(Source.CONSTANTS)) for arg in node.args]
                source, steps, reads = (max(column) for column in zip(*given, strict=True))
                if steps < _DEEPEST and node.op.is_on_whole_numbers:
                    known[result] = _Known(source, steps + 1, reads)
        return known

    def is_constant(self, value: object) -> TypeGuard[Operand]:
        return isinstance(value, int) or (isinstance(value, Value) and self._source(value) is Source.CONSTANTS)

    def follows_column(self, value: Operand) -> bool:
        """And nothing else, in idle lanes too."""
        return self._source(value) is Source.COLUMN and not self._known[value].reads

    def read_constants(self, terms: Terms) -> bool:
        """For the own part of a place."""
        return any(self._known[self.values[number]].reads for product, _ in terms for number in product)

    def sources(self, product: Product) -> set[Source]:
        return {self._source(self.values[number]) for number in product}

    def _source(self, value: Operand) -> Source:
        if value in self._known:
            return self._known[value].source
        return Source.ANYTHING if value in self._differing else Source.GROUP

    def of(self, address: Address) -> Place | None:
        common, rest, ramp = map(self._polynomial, (address.common, address.own, address.ramp))
        return self._parted(common.plus(rest).plus(ramp))

    def between(self, a: Operand, b: Operand) -> Terms:
        """The part of a difference that follows from the column, if the whole group shares the rest."""
        place = self._parted(self._polynomial(a).plus(self._polynomial(b), -1))
        return frozenset(term for term in place.own if Source.COLUMN in self.sources(term[0])) if place else frozenset()

    def _parted(self, total: _Polynomial) -> Place | None:
        shared: list[tuple[Product, int]] = []
        own: list[tuple[Product, int]] = []
        for term in total.terms.items():
            sources = self.sources(term[0])
            if Source.ANYTHING in sources or {Source.COLUMN, Source.GROUP} <= sources:
                return None
            (shared if Source.GROUP in sources else own).append(term)
        return Place(frozenset(shared), frozenset(own), total.constant)

    def multiplied(self, value: Operand, by: Product, factor: int) -> Terms:
        total = _product(self._polynomial(value), Linear({by: factor}) if by else Linear({}, factor))
        return total.base | {((), total.constant)}

    def _polynomial(self, value: Operand, depth: int = 0) -> _Polynomial:
        if isinstance(value, int):
            return Linear({}, value)
        if value not in self._polynomials:
            found = self._expanded(value, depth + 1) if depth < _DEEPEST else None
            if found is None or len(found.terms) > _MOST_TERMS:
                found = Linear({(len(self.values),): 1})
                self.values.append(value)
            self._polynomials[value] = found
        return self._polynomials[value]

    def _expanded(self, value: Operand, depth: int) -> _Polynomial | None:
        node, total = self.makers[value], self._sums.get(value)
        if node.op.name in ("add", "sub", "mul"):
            a, b = (self._polynomial(arg, depth) for arg in node.args)
            return _product(a, b) if node.op.name == "mul" else a.plus(b, -1 if node.op.name == "sub" else 1)
        if total is None or value in total.terms or not all(term in self.makers for term in total.terms):
            return None
        found: _Polynomial = Linear({}, total.constant)
        for term, factor in total.terms.items():
            found = found.plus(self._polynomial(term, depth), factor)
        return found


def _product(a: _Polynomial, b: _Polynomial) -> _Polynomial:
    total = b.times(a.constant)
    for ours, factor in a.terms.items():
        terms = {tuple(sorted(ours + theirs)): its for theirs, its in b.terms.items()}
        total = total.plus(Linear(terms | {ours: b.constant}), factor)
    return total
