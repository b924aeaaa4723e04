"""Runs a loop for one work-item after another, with its iterations as the lanes."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.counted import increments
from ilref.ir.nodes import Instruction, Operand, makers, variables_set
from ilref.llvm.vectors import Spilled
from ilref.llvm.writer import Slot, V, i32
from ilref.sim.native.iterations import leave_if_stopped
from ilref.sim.native.memory import Memories
from ilref.sim.native.rows import Rows, without_index
from ilref.sim.native.values import Parts, Values


class RowVectors:
    def __init__(self, rows: Rows, memories: Memories, values: Values) -> None:
        self._rows, self._memories, self._together, self._out = rows, memories, values, values.out
        self._counters = increments(rows.body)
        varying: set[Operand | Variable] = {*variables_set(rows.body)}
        for node in rows.in_vectors:
            moves = rows.steps[node] if node.op is ops.LOAD else not varying.isdisjoint([*node.args, node.attrs])
            varying.update(node.results if moves else ())
        self._values = values.for_one_lane(varying)

    def run(self, masks: Parts, variables: dict[Variable, list[Slot]]) -> None:
        """The loop's `before` has been written."""
        out, rows, nodes, together = self._out, self._rows, self._rows.in_vectors, self._together
        named = dict.fromkeys(node.variable for node in nodes if node.op is ops.GET)
        taken = [x for node in nodes for x in without_index(node)]
        taken += [rows.passing, *(self._counters[cell].amount for cell in named if cell in self._counters)]
        made = makers([*nodes])
        given = {x: Spilled(out, together[x]) for x in dict.fromkeys(taken) if not (isinstance(x, int) or x in made)}
        cells = {cell: Spilled(out, [*map(out.get, variables[cell])]) for cell in named}
        accesses = (node for node in nodes if node.op in ops.ACCESSES)
        starts = {node: Spilled(out, [self._memories.index(node, k) for k in range(len(masks))]) for node in accesses}

        def turn(number: V) -> None:
            lane = out.resized(number, "i64")
            self._values.update((value, [spilled.read(lane)]) for value, spilled in given.items())
            held = {cell: spilled.read(lane) for cell, spilled in cells.items()}
            self._row(held, {node: spilled.read(lane) for node, spilled in starts.items()})

        out.each_bit(out.bits(out.joined(masks)), turn)

    def _row(self, held: dict[Variable, V], starts: dict[Instruction, V]) -> None:
        out = self._out
        trips = out.op("add", self._values.of(self._rows.passing)[0], int(self._rows.tests_last))

        def iterations(first: V, is_last: bool = False) -> None:
            numbers = out.op("add", out.numbers(range(out.lanes)), first)
            mask = out.mask(out.op("icmp slt", numbers, trips)) if is_last else None
            now = {cell: self._after(cell, start, numbers) for cell, start in held.items()}
            for node in self._rows.in_vectors:
                if node.op in ops.ACCESSES:
                    step = self._rows.steps[node]
                    start = out.op("add", starts[node], out.op("mul", first, step))
                    self._memories.access_along(node, self._values, start, step, mask)
                else:
                    self._instruction(node, now)

        def start_of(vector: V) -> V:
            return out.op("mul", vector, out.lanes)

        leave_if_stopped(out)
        with out.only_if(out.op("icmp ne", trips, 0), usual=True):
            last, done = out.op("udiv", out.op("sub", trips, 1), out.lanes), out.fresh()
            if self._rows.may_repeat:
                with out.only_if(out.op("icmp sge", latest := out.op("sub", trips, out.lanes), 0)):
                    out.repeat(
                        i32(0), out.op("add", last, 1), lambda k: iterations(out.math("umin", start_of(k), latest))
                    )
                    out.jump(done)
            else:
                with out.only_if(out.op("icmp ne", last, 0)):
                    out.repeat(i32(0), last, lambda k: iterations(start_of(k)))
            iterations(start_of(last), is_last=True)
            out.fall_into(done)

    def _after(self, cell: Variable, start: V, trips: V) -> V:
        if not (counter := self._counters.get(cell)):
            return start
        out, (amount,) = self._out, self._values.of(counter.amount)
        return out.op(counter.op, out.spread(out.cast("bitcast", start, "i32")), out.op("mul", trips, amount))

    def _instruction(self, node: Instruction, held: dict[Variable, V]) -> None:
        if node.op is ops.GET:
            self._values[node.results[0]] = [held[node.variable]]
        elif node.op is ops.SET:
            (held[node.variable],) = self._values.of(node.args[0])
        else:
            self._values.compute(node)
