"""Ends a loop one work-item at a time, once the few that are left have wasted enough vectors.

Rows of a graph or a sparse matrix differ so much in length that most of a wavefront's iterations may be for one.
"""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.counted import counted
from ilref.ir.nodes import If, Instruction, Loop, Node, instructions, walk
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import V, i32
from ilref.sim.native.addresses import Address, address_and_data, has_scalar_form
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.repeats import Routine
from ilref.sim.native.values import Parts

_LONGEST = 80  # Nodes, since the loop is compiled twice.
TO_BEGIN = 40  # Cycles for each work-item that goes on alone, most of them for a branch that is mispredicted.
PATIENCE = 10  # Iterations, so that short rows stay together to their ends.
_WAITING = 6  # Cycles for a load that the next iteration is likely to depend on.


class Costs(NamedTuple):
    """Of an iteration, in cycles."""

    together: int
    alone: int
    is_ordered: bool  # It writes, so only the very last work-item may go ahead.


def costs_of(loop: Loop, analysis: Divergence, width: int) -> Costs | None:
    """Nothing, unless it is a short loop that lanes leave apart, with an access that takes a step for each lane."""
    if loop not in analysis.divergent:
        return None
    nodes = list(walk(loop.body))
    if len(nodes) > _LONGEST or not all(map(_is_short, nodes)):
        return None
    accesses = [(node, address_and_data(node)[0]) for node in instructions(loop.body, *ops.ACCESSES)]
    scattered = sum(address.own in analysis.varying and not _has_pattern(node, address) for node, address in accesses)
    steps = sum(node.op.is_arithmetic for node in instructions(loop.body))
    branches = sum(isinstance(node, If) and not _exits(node) for node in nodes)
    is_ordered = any(node.op in ops.WRITES and node.access.memory.scope != "item" for node, _ in accesses)
    alone = (4 + steps + 2 * len(accesses)) // 5 + 4 * branches
    alone += 0 if counted(loop, analysis.makers) else _WAITING
    return Costs(width * (9 * scattered + steps // 5) // 4, alone, is_ordered) if scattered else None


def _has_pattern(node: Instruction, address: Address) -> bool:
    """In such a loop, lanes seldom stay at one place in their private arrays, as in a stack."""
    return bool(address.even or (address.probed and node.access.memory.scope != "item"))


def _exits(node: Node) -> bool:
    return any(instructions([node], ops.BREAK))


def _is_short(node: Node) -> bool:
    is_call = isinstance(node, Instruction) and isinstance(node.op, Routine)
    return has_scalar_form(node) and not (is_call or isinstance(node, Loop))


class Losers:
    """Those who are left after one iteration."""

    def __init__(self, out: VectorWriter) -> None:
        self._out, self._has_begun = out, out.slot_holding(V("i1", "false"))

    def are_due(self, _: Parts) -> V:
        has_begun = self._out.get(self._has_begun)
        self._out.set(self._has_begun, 1)
        return has_begun


class Stragglers:
    def __init__(self, out: VectorWriter, costs: Costs) -> None:
        """It is made just before the loop."""
        self._out, self._costs, self._wasted = out, costs, out.slot_holding(i32(0))

    def are_due(self, masks: Parts) -> V:
        """At the head of the loop. It waits until what has been wasted would have paid for the change."""
        out, (together, alone, is_ordered) = self._out, self._costs
        count = reduce(
            lambda a, b: out.op("add", a, b), (out.math("ctpop", out.cast("zext", out.bits(x), "i32")) for x in masks)
        )
        wasted = out.op("sub", out.op("add", out.get(self._wasted), together), out.op("mul", count, alone))
        out.set(self._wasted, wasted := out.math("smin", out.math("smax", wasted, i32(0)), i32(1 << 20)))
        is_due = out.op("icmp sgt", wasted, out.op("add", out.op("mul", count, TO_BEGIN), PATIENCE * together))
        return out.op("and", is_due, out.op("icmp eq", count, 1)) if is_ordered else is_due
