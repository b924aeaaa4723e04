"""Ends a loop one work-item at a time, once the few that are left have wasted enough vectors.

Rows of a graph or a sparse matrix differ so much in length that most of a wavefront's iterations may be for one.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.counted import counted
from ilref.ir.nodes import If, Instruction, Loop, Node, Operands, instructions, makers, variables_set, walk
from ilref.llvm.vectors import Spilled
from ilref.llvm.writer import Slot, V, i32
from ilref.sim.native.addresses import MEASURE, PROBE, Echo, address_and_data
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.iterations import Iterations
from ilref.sim.native.memory import Memories
from ilref.sim.native.values import Parts, Values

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
    nodes = list(walk(loop.body))
    if loop not in analysis.divergent or len(nodes) > _LONGEST or not all(map(_can_run_alone, nodes)):
        return None
    accesses = [(node, address_and_data(node)[0]) for node in instructions(loop.body, *ops.ACCESSES)]
    scattered = sum(address.own in analysis.varying and not (address.even or address.probed) for _, address in accesses)
    steps = sum(node.op.is_arithmetic for node in instructions(loop.body))
    branches = sum(isinstance(node, If) and not _exits(node) for node in nodes)
    is_ordered = any(node.op in ops.WRITES and node.access.memory.scope != "item" for node, _ in accesses)
    alone = (4 + steps + 2 * len(accesses)) // 5 + 4 * branches
    alone += 0 if counted(loop, analysis.makers) else _WAITING
    return Costs(width * (9 * scattered + steps // 5) // 4, alone, is_ordered) if scattered else None


def _exits(node: Node) -> bool:
    return any(instructions([node], ops.BREAK))


def _can_run_alone(node: Node) -> bool:
    if not isinstance(node, Instruction):
        return isinstance(node, If)
    is_plain = node.op.name in ops.PRIMITIVES or node.op in (ops.GET, ops.SET, PROBE, MEASURE)
    return is_plain or node.op in ops.JUMPS or node.op in ops.ACCESSES or isinstance(node.op, Echo)


def _wanted(node: Node) -> Operands:
    """Without what only tells how lanes are spread."""
    if isinstance(node, Instruction) and node.op in ops.ACCESSES:
        address, data = address_and_data(node)
        return (*address[:3], *data)
    return () if isinstance(node, Instruction) and node.op in (PROBE, MEASURE) else node.args


class Stragglers:
    def __init__(self, loop: Loop, costs: Costs, memories: Memories, values: Values, iterations: Iterations) -> None:
        """It is made just before the loop."""
        self._loop, self._costs, self._memories, self._iterations = loop, costs, memories, iterations
        self._out, self._together, self._values = values.out, values, values.for_one_lane()
        self._wasted = self._out.slot_holding(i32(0))
        self._variables: dict[Variable, Slot] = {}
        self._labels: dict[ops.Operation, str] = {}
        # A choice by one of these is slow to make, but easy to foresee in a long row, as of a greatest so far.
        self._on_floats = {node.results[0] for node in instructions(loop.body) if "f32" in node.op.arg_types}
        self._lane: V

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

    def finish(self, masks: Parts, variables: Mapping[Variable, list[Slot]], first_item: V) -> None:
        out, body = self._out, self._loop.body
        inside = makers(body)
        given = dict.fromkeys(
            x for node in walk(body) for x in _wanted(node) if not (isinstance(x, int) or x in inside)
        )
        values = {value: Spilled(out, self._together[value]) for value in given}
        named = dict.fromkeys(node.variable for node in instructions(body, ops.GET, ops.SET))
        cells = {cell: Spilled(out, [*map(out.get, variables[cell])]) for cell in named}
        changed = [cell for cell in named if cell in variables_set(body) and variables[cell][0].shape.lanes]

        def turn(lane: V) -> None:
            self._lane = lane
            self._values.update((value, [spilled.read(lane)]) for value, spilled in values.items())
            self._variables = {cell: out.slot_holding(spilled.read(lane)) for cell, spilled in cells.items()}
            with self._iterations.alone(lane, len(masks)) as count:
                self._labels = {ops.CONTINUE: out.fresh(), ops.BREAK: out.fresh()}
                out.fall_into(self._labels[ops.CONTINUE])
                count(first_item)
                self._block(body)
                out.jump(self._labels[ops.CONTINUE])
                out.fall_into(self._labels[ops.BREAK])
            for cell in changed:
                out.set(cells[cell].place(lane), out.get(self._variables[cell]))

        out.each_bit(out.bits(out.joined(masks)), lambda lane: turn(out.resized(lane, "i64")))
        for cell in changed:
            out.set_each(variables[cell], cells[cell].parts())

    def _block(self, block: list[Node]) -> None:
        out = self._out
        for node in block:
            if isinstance(node, If):
                with out.only_if(self._values.of(node.condition, "bool")[0]):
                    self._block(node.then)
                    out.jump(done := out.fresh())
                self._block(node.otherwise)
                out.fall_into(done)
            elif isinstance(node, Instruction):
                self._instruction(node)

    def _instruction(self, node: Instruction) -> None:
        out, values = self._out, self._values
        if node.op.is_arithmetic:
            values.compute(node)
            if node.op.name == "select" and node.args[0] in self._on_floats:
                out.may_branch()
        elif node.op in ops.JUMPS:
            out.jump(self._labels[node.op])
        elif node.op is ops.GET:
            values[node.results[0]] = [out.get(self._variables[node.variable])]
        elif node.op is ops.SET:
            slot = self._variables[node.variable]
            (word,) = values.of(node.args[0], "f64" if slot.shape.element == "double" else "u32")
            out.set(slot, out.cast("bitcast", word, slot.shape.element))
        elif isinstance(node.op, Echo):
            with out.only_if(self._memories.has_strayed(), rare=True), out.only_if(values.of(node.args[0], "bool")[0]):
                self._memories.echo_alone(node, values, self._lane)
        elif node.op in ops.ACCESSES:
            self._memories.access_alone(node, values, self._lane)
