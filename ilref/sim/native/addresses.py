"""The form in which an access holds its index, once what all lanes share has been taken apart from the rest."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.addresses import signed
from ilref.ir.attributes import Access
from ilref.ir.nodes import Instruction, Node, Operand, Operands, Program, instructions
from ilref.sim.native.tiles import Turn

# For each lane, the sum of the arguments that the bits of its number in the wavefront pick.
RAMP = ops.Operation("ramp", ops.Tier.PRIMITIVE, None, None)
# Takes a value, a step and the length of a run. For each vector, it gives whether the value fails to go up by that step
# within each run of lanes, and then the first value of each run.
PROBE = ops.Operation("probe", ops.Tier.PRIMITIVE, None, None)
# Takes a value and the length of a run. For each run, it gives the step by which the value goes up from lane to lane,
# or all ones if none; and the first.
MEASURE = ops.Operation("measure", ops.Tier.PRIMITIVE, None, None)
# For a crowded group: adds the active lanes' columns to its list; gives those on the list; and how many there are.
ENLIST = ops.Operation("enlist", ops.Tier.PRIMITIVE, effect=ops.Effect.WRITES)
LISTED = ops.Operation("listed", ops.Tier.PRIMITIVE, results=("u32",))
LISTED_COUNT = ops.Operation("listed_count", ops.Tier.PRIMITIVE, results=("u32",))
# The `update` of an access whose components, or pairs of them, were accesses with indexes that could wrap round.
MERGED = "merged", "merged pairs"
BLENDED = "blended"  # That of a store that stands for one in each arm of a branch, whose echoes are warned of.
ALWAYS = 1  # As a condition.


class Echo(ops.Operation):
    """Stands for like accesses that another has taken over, so that they can still be warned of.

    It takes the condition under which they were made, and two terms of their index.
    """

    def __init__(self, node: Instruction) -> None:
        super().__init__("echo", ops.Tier.PRIMITIVE, ("bool", "u32", "u32"), effect=ops.Effect.WRITES)
        self.original = replace(node, args=Address(0).arguments((0,) * len(node.args[1:])), results=())
        self.lines = {node.line}  # Of all that it stands for.


class Shape(NamedTuple):
    width: int  # The work-items of a wavefront,
    lanes: int  # of a vector,
    group: int = 0  # and of a group, if that is known. Where rows vary, it is a power of two.
    row: int = 0  # The work-items in a row of a group, if it has several.
    turn: Turn | None = None

    @property
    def in_a_row(self) -> int:
        """The lanes, in whole vectors, that are taken to be in one row."""
        return max(self.lanes, min(self.width, self.row & -self.row or self.width))


class Address(NamedTuple):
    """The index is `common + own + ramp`. `probed` has the results of any probe or measure of `own`."""

    common: Operand
    own: Operand = 0
    ramp: Operand = 0  # A `RAMP`.
    even: int = 0  # `own` is known to be the same within each run of this many lanes.
    probed: Operands = ()

    def arguments(self, data: Operands) -> Operands:
        return (self.common, *data, self.own, self.ramp, self.even, *self.probed)


class Ramp(tuple[int, ...]):
    """What each lane adds to the first one's index."""

    @staticmethod
    def of(args: Operands) -> Ramp:
        """From the arguments of a `RAMP`."""
        numbers = [0]
        for factor in (signed(arg) for arg in args if isinstance(arg, int)):
            numbers += [number + factor for number in numbers]
        return Ramp(numbers)

    @staticmethod
    def even(step: int, lanes: int) -> Ramp:
        return Ramp(step * lane for lane in range(lanes))

    def runs(self, longest: int) -> tuple[int, int]:
        """A step that is not negative, and the number of lanes in each run that goes up by it."""
        return _runs(self, min(longest, len(self)))


@lru_cache(maxsize=1024)
def _runs(ramp: Ramp, longest: int) -> tuple[int, int]:
    breaks = (lane & -lane for lane in range(2, len(ramp)) if ramp[lane] - ramp[lane - 1] != ramp[1])
    length = min([1 << longest.bit_length() - 1, *breaks])
    return (ramp[1], length) if length > 2 and ramp[1] >= 0 else (0, 1)


def ramps_in(program: Program, width: int) -> dict[Operand, Ramp]:
    """The constant 0 is a ramp too."""
    found: dict[Operand, Ramp] = {node.results[0]: Ramp.of(node.args) for node in instructions(program.body, RAMP)}
    return found | {0: Ramp.even(0, width)}


def guesses_in(program: Program) -> dict[Operand, int]:
    """The step of each probe, by its first result."""
    return {
        node.results[0]: step for node in instructions(program.body, PROBE) if isinstance(step := node.args[1], int)
    }


def element_bytes(access: Access) -> int:
    """The power of two that holds its components."""
    return access.size << access.components[-1].bit_length()


def _data_end(node: Instruction) -> int:
    return 1 + (len(node.access.components) if node.op is ops.STORE else 2 if node.op is ops.ATOMIC else 0)


def own_arguments(node: Instruction) -> Operands:
    """There are none in an access that has a plain index."""
    return node.args[_data_end(node) :]


def address_and_data(node: Instruction) -> tuple[Address, Operands]:
    own, ramp, even, *probed = own_arguments(node)
    assert isinstance(even, int)
    return Address(node.args[0], own, ramp, even, tuple(probed)), node.args[1 : _data_end(node)]


def has_scalar_form(node: Node) -> bool:
    if not isinstance(node, Instruction):
        return True
    is_plain = node.op.is_arithmetic or node.op in (ops.GET, ops.SET, PROBE, MEASURE)
    return is_plain or node.op in ops.JUMPS or node.op in ops.ACCESSES or isinstance(node.op, Echo)
