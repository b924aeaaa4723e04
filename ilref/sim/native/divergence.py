"""Finds which values differ between the active work-items of a wavefront, and which writes need a mask."""

from __future__ import annotations

from copy import copy

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.dependence import Holder
from ilref.ir.lazy import lazy
from ilref.ir.liveness import NONE, Cells, Liveness
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, instructions, makers
from ilref.sim.native.addresses import LISTED, RAMP
from ilref.sim.native.patterns import Pattern, from_data, patterns


class Divergence:
    """A write needs a mask only if an idle work-item will want the old value; only then need the variable vary."""

    def __init__(self, program: Program, rows_vary: bool, alone: bool = False) -> None:
        """`alone` says that a wavefront is one work-item."""
        self._liveness, self.rows_vary = Liveness(program), rows_vary
        self.program = self._liveness.program
        # Of memories that differ between lanes.
        self.own_scopes = () if alone else ("item", "group") if rows_vary else ("item",)
        self.varying: set[Operand | Variable] = set()
        self.masked: set[Instruction] = set()
        self.divergent: set[Loop] = set()  # Work-items may `break` or `continue` apart.
        self.partial: set[Loop] = set()  # Some work-items of the wavefront may be idle in it.
        self._continuing: set[Loop] = set()
        self._varying_cells: set[Variable] = set()  # Only these lead backwards.
        self._settle()

    def across_wavefronts(self) -> set[Operand | Variable]:
        """What varies if a whole group is taken as one wavefront."""
        group = copy(self)
        group.masked, group.divergent, group.partial, group._continuing = set(), set(), set(), set()
        group._varying_cells, group.own_scopes = set(), self.own_scopes or ("item",)
        group.varying = {node.results[0] for node in instructions(self.program.body, ops.FIRST_COLUMN)}
        group._settle()
        return group.varying

    @lazy
    def makers(self) -> dict[Operand, Instruction]:
        return makers(self.program.body)

    @lazy
    def patterns(self) -> dict[Operand | Variable, Pattern | None]:
        return patterns(self.program, self.varying)

    @lazy
    def from_data(self) -> set[Holder]:
        return from_data(self.program, self.varying)

    def _settle(self) -> None:
        before = None
        while before != (before := (len(self._varying_cells), len(self.divergent), len(self._continuing))):
            self._block(self.program.body, NONE, None, split=False, partial=False)

    def live_at_head(self, loop: Loop) -> Cells:
        return self._liveness.around[loop][1]

    def live_after(self, loop: Loop) -> Cells:
        return self._liveness.around[loop][0]

    def _block(self, block: list[Node], wanted: Cells, loop: Loop | None, split: bool, partial: bool) -> None:
        """`wanted` has the variables that idle work-items will read. `split` is under a varying `if` of this loop."""
        for node in block:
            if isinstance(node, If):
                after, at_otherwise = self._liveness.around[node] if node.condition in self.varying else (NONE, NONE)
                varies = node.condition in self.varying
                self._block(node.then, wanted | at_otherwise, loop, split or varies, partial or varies)
                self._block(node.otherwise, wanted | after, loop, split or varies, partial or varies)
            elif isinstance(node, Loop):
                after, at_head = self._liveness.around[node]
                parked = (after if node in self.divergent else NONE) | (at_head if node in self._continuing else NONE)
                if partial or node in self.divergent:
                    self.partial.add(node)
                self._block(node.body, wanted | parked, node, False, node in self.partial)
            elif isinstance(node, Instruction) and node.op in ops.JUMPS:
                if split and loop:
                    self.divergent.add(loop)
                    self._continuing |= {loop} if node.op is ops.CONTINUE else set()
            elif isinstance(node, Instruction):
                self._instruction(node, wanted)

    def _instruction(self, node: Instruction, wanted: Cells) -> None:
        op, varying = node.op, self.varying
        if op is ops.SET:
            if node.attrs in wanted:
                self.masked.add(node)
            if node.args[0] in varying or node in self.masked:
                varying.add(node.variable)
                self._varying_cells.add(node.variable)
        elif not varying.isdisjoint(node.args) or (not op.is_arithmetic and self._is_own(node)):
            varying.update(node.results)

    def _is_own(self, node: Instruction) -> bool:
        if node.op is ops.LOAD:
            return node.access.memory.scope in self.own_scopes
        if node.op is ops.GET:
            return node.attrs in self.varying
        return node.op in (ops.COLUMN, LISTED, RAMP, ops.ATOMIC) or (node.op is ops.ROW and self.rows_vary)
