"""Whole numbers as sums of multiples of terms, modulo 2³². In this form terms cancel, and can be regrouped."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from typing import Generic, NamedTuple, TypeVar

from ilref.ir.bits import ALL_ONES
from ilref.ir.nodes import Operand, Value

Term = TypeVar("Term", bound=Hashable)


class Linear(NamedTuple, Generic[Term]):
    terms: Mapping[Term, int]  # Each with its factor.
    constant: int = 0

    def plus(self, other: Linear[Term], times: int = 1) -> Linear[Term]:
        terms = dict(self.terms)
        for term, factor in other.terms.items():
            terms[term] = terms.get(term, 0) + factor * times & ALL_ONES
            if not terms[term]:
                del terms[term]
        return Linear(terms, self.constant + other.constant * times & ALL_ONES)

    def minus(self, other: Linear[Term]) -> Linear[Term]:
        return self.plus(other, -1)

    def times(self, by: int) -> Linear[Term]:
        terms = {term: product for term, factor in self.terms.items() if (product := factor * by & ALL_ONES)}
        return Linear(terms, self.constant * by & ALL_ONES)

    def only(self, wanted: Callable[[Term], bool]) -> Linear[Term]:
        """Those terms, with no constant."""
        return Linear({term: factor for term, factor in self.terms.items() if wanted(term)})

    @property
    def base(self) -> frozenset[tuple[Term, int]]:
        """The same for two sums that are a constant apart."""
        return frozenset(self.terms.items())


Sum = Linear[Value]


def sum_of(operand: Operand) -> Sum:
    return Linear({}, operand) if isinstance(operand, int) else Linear({operand: 1})
