"""Runs a loop in scalars, for one work-item after another."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from contextlib import AbstractContextManager

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import If, Instruction, Loop, Node, Operands, instructions, makers, variables_set, walk
from ilref.llvm.vectors import Spilled
from ilref.llvm.writer import Slot, V
from ilref.sim.native.addresses import MEASURE, PROBE, Echo, address_and_data
from ilref.sim.native.iterations import Iterations
from ilref.sim.native.memory import Memories
from ilref.sim.native.values import Parts, Values

Counting = Callable[[V], AbstractContextManager[Callable[[], None]]]  # For a lane, gives what counts a trip.


def _wanted(node: Node) -> Operands:
    """Without what only tells how lanes are spread."""
    if isinstance(node, Instruction) and node.op in ops.ACCESSES:
        address, data = address_and_data(node)
        return (*address[:3], *data)
    return () if isinstance(node, Instruction) and node.op in (PROBE, MEASURE) else node.args


class Alone:
    def __init__(self, loop: Loop, memories: Memories, values: Values, iterations: Iterations) -> None:
        self._loop, self._memories, self._iterations = loop, memories, iterations
        self._out, self._together, self._values = values.out, values, values.for_one_lane()
        self._variables: dict[Variable, Slot] = {}
        self._labels: dict[ops.Operation, str] = {}
        # A choice by one of these is slow to make, but easy to foresee in a long row, as of a greatest so far.
        self._on_floats = {node.results[0] for node in instructions(loop.body) if "f32" in node.op.arg_types}
        self._lane: V
        self._count: Callable[[], None]

    def finish(
        self, masks: Parts, variables: Mapping[Variable, list[Slot]], wanted: Container[Variable], counting: Counting
    ) -> None:
        """`wanted` has the variables that are read afterwards."""
        out, body = self._out, self._loop.body
        inside = makers(body)
        given = dict.fromkeys(
            x for node in walk(body) for x in _wanted(node) if not (isinstance(x, int) or x in inside)
        )
        values = {value: Spilled(out, self._together[value]) for value in given}
        named = dict.fromkeys(node.variable for node in instructions(body, ops.GET, ops.SET))
        cells = {cell: Spilled(out, [*map(out.get, variables[cell])]) for cell in named}
        written = variables_set(body)
        changed = [cell for cell in named if cell in written and cell in wanted]

        def turn(lane: V) -> None:
            self._lane = lane
            self._values.update((value, [spilled.read(lane)]) for value, spilled in values.items())
            self._variables = {cell: out.slot_holding(spilled.read(lane)) for cell, spilled in cells.items()}
            with counting(lane) as self._count:
                self._repeat(body)
            for cell in changed:
                first = variables[cell][0]
                out.set(cells[cell].place(lane) if first.shape.lanes else first, out.get(self._variables[cell]))

        out.each_bit(out.bits(out.joined(masks)), lambda lane: turn(out.resized(lane, "i64")))
        for cell in changed:
            if variables[cell][0].shape.lanes:
                out.set_each(variables[cell], cells[cell].parts())

    def _repeat(self, body: list[Node]) -> None:
        out, outer = self._out, self._labels
        self._labels = {ops.CONTINUE: out.fresh(), ops.BREAK: out.fresh()}
        out.fall_into(self._labels[ops.CONTINUE])
        self._count()
        self._block(body)
        out.jump(self._labels[ops.CONTINUE])
        out.fall_into(self._labels[ops.BREAK])
        self._labels = outer

    def _block(self, block: list[Node]) -> None:
        out = self._out
        for node in block:
            if isinstance(node, If):
                with out.only_if(self._values.of(node.condition, "bool")[0]):
                    self._block(node.then)
                    out.jump(done := out.fresh())
                self._block(node.otherwise)
                out.fall_into(done)
            elif isinstance(node, Loop):
                with self._iterations.inside(node, self._iterations.trips()):
                    self._repeat(node.body)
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
