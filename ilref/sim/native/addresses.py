"""The form in which an access holds its index, once what all lanes share has been taken apart from the rest."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.nodes import Instruction, Operand, Operands, Program, instructions

# Each lane's number in the wavefront, times the argument.
RAMP = ops.Operation("ramp", ops.Tier.PRIMITIVE, None, None)
# Takes a value, a step and the length of a run. For each vector, it gives whether the value fails to go up by that step
# within each run of lanes, and then the first value of each run.
PROBE = ops.Operation("probe", ops.Tier.PRIMITIVE, None, None)
# For each vector, it gives the step by which a value goes up from lane to lane, or all ones if none; and the first.
MEASURE = ops.Operation("measure", ops.Tier.PRIMITIVE, None, None)
# The `update` of an access whose components were accesses of their own, with indexes that could wrap round.
MERGED = "merged"


class Address(NamedTuple):
    """The index is `common + own`. `probed` has the results of any probe or measure of `own`."""

    common: Operand
    own: Operand = 0
    probed: Operands = ()

    def arguments(self, data: Operands) -> Operands:
        return (self.common, *data, self.own, *self.probed)


def steps_in(program: Program) -> dict[Operand, int]:
    """The step of each ramp, and of each probe by its first result. The constant 0 is a ramp too."""
    steps = {node.results[0]: node.args[node.op is PROBE] for node in instructions(program.body, RAMP, PROBE)}
    return {0: 0, **{value: step for value, step in steps.items() if isinstance(step, int)}}


def _data_end(node: Instruction) -> int:
    return 1 + (len(node.access.components) if node.op is ops.STORE else 2 if node.op is ops.ATOMIC else 0)


def own_arguments(node: Instruction) -> Operands:
    """There are none in an access that has a plain index."""
    return node.args[_data_end(node) :]


def address_and_data(node: Instruction) -> tuple[Address, Operands]:
    own, *probed = own_arguments(node)
    return Address(node.args[0], own, tuple(probed)), node.args[1 : _data_end(node)]
