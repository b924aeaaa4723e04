"""What is certain of how an index goes from one work-item to the next."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import or_

from ilref.ir.nodes import Operand, Program
from ilref.ir.sums import Sum, sum_of
from ilref.sim.native.addresses import Address, Shape, guesses_in, ramps_in


class Steps:
    def __init__(self, program: Program, sums: Mapping[Operand, Sum], shape: Shape) -> None:
        self._sums, self._width = sums, shape.width
        self.ramps, self.guesses = ramps_in(program, shape.width), guesses_in(program)

    def common(self, address: Address) -> Sum:
        return self._sums.get(address.common) or sum_of(address.common)

    def multiple(self, address: Address) -> int:
        """A power of two that divides every lane's index."""
        totals = [self._sums.get(part) or sum_of(part) for part in (address.common, address.own, address.ramp)]
        bits = reduce(or_, [factor for total in totals for factor in (total.constant, *total.terms.values())], 1 << 32)
        return bits & -bits

    def in_wavefront(self, address: Address) -> int | None:
        step, length = self.ramps[address.ramp].runs(self._width)
        return step if length == self._width and not address.own else None

    def likely(self, address: Address) -> int | None:
        """The step between neighbouring lanes, if it is known or guessed."""
        if address.even or not address.own:
            step, length = self.ramps[address.ramp].runs(4)
            return step if length > 1 else None
        return self.guesses.get(address.probed[0]) if address.probed else None
