"""What is certain of how an index goes from one work-item to the next."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import Operand, Program, instructions
from ilref.sim.native.addresses import Address, steps_in
from ilref.sim.native.sums import Sum


class Steps:
    def __init__(
        self, program: Program, sums: Mapping[Operand, Sum], apart: Collection[Operand | Variable], width: int
    ) -> None:
        """`apart` has the values that differ between wavefronts which must keep in step with one another."""
        self._sums, self._apart, self._width = sums, apart, width
        self._ramps = steps_in(program)
        self._firsts = {node.results[0] for node in instructions(program.body, ops.FIRST_COLUMN)}

    def common(self, address: Address) -> Sum:
        return self._sums.get(address.common) or Sum.of(address.common)

    def in_wavefront(self, address: Address) -> int | None:
        return self._ramps.get(address.own)

    def in_group(self, address: Address) -> int | None:
        step = self.in_wavefront(address)
        if self._apart and step is not None:
            differing = self.common(address).only(self._apart.__contains__).terms
            step = step if self._width > 1 else sum(differing.values())
            if not self._firsts.issuperset(differing) or sum(differing.values()) != step:
                return None
        return step
