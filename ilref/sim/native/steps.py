"""What is certain of how an index goes from one work-item to the next."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import reduce
from operator import or_

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import Operand, Program, instructions
from ilref.ir.sums import Sum, sum_of
from ilref.sim.native.addresses import Address, Shape, ramps_in


class Steps:
    def __init__(
        self, program: Program, sums: Mapping[Operand, Sum], apart: Collection[Operand | Variable], shape: Shape
    ) -> None:
        """`apart` has the values that differ between wavefronts which must keep in step with one another."""
        self._sums, self._apart, self._width = sums, apart, shape.width
        self.ramps = ramps_in(program, shape.width)
        self._firsts = {node.results[0] for node in instructions(program.body, ops.FIRST_COLUMN)}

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

    def in_group(self, address: Address) -> int | None:
        step = self.in_wavefront(address)
        if self._apart and step is not None:
            differing = self.common(address).only(self._apart.__contains__).terms
            step = step if self._width > 1 else sum(differing.values())
            if not self._firsts.issuperset(differing) or sum(differing.values()) != step:
                return None
        return step
