"""Whole numbers as sums of multiples of values, modulo 2³². In this form terms cancel, and can be regrouped."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ilref.ir.bits import ALL_ONES
from ilref.ir.nodes import Operand, Value


class Sum(NamedTuple):
    terms: Mapping[Value, int]
    constant: int = 0

    @staticmethod
    def of(operand: Operand) -> Sum:
        return Sum({}, operand) if isinstance(operand, int) else Sum({operand: 1})

    def plus(self, other: Sum) -> Sum:
        terms = dict(self.terms)
        for value, factor in other.terms.items():
            terms[value] = terms.get(value, 0) + factor & ALL_ONES
            if not terms[value]:
                del terms[value]
        return Sum(terms, self.constant + other.constant & ALL_ONES)

    def times(self, by: int) -> Sum:
        terms = {value: product for value, factor in self.terms.items() if (product := factor * by & ALL_ONES)}
        return Sum(terms, self.constant * by & ALL_ONES)

    def only(self, wanted: Callable[[Value], bool]) -> Sum:
        """Those terms, with no constant."""
        return Sum({value: factor for value, factor in self.terms.items() if wanted(value)})
