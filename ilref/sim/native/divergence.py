"""Finds which values differ between the active work-items of a wavefront, and which writes need a mask."""

from __future__ import annotations

from collections.abc import Mapping

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.liveness import NONE, Cells, Liveness
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program


class Divergence:
    """A write needs a mask only if an idle work-item will want the old value; only then need the variable vary."""

    def __init__(self, program: Program, rows_vary: bool, steps: Mapping[Instruction, int] | None = None) -> None:
        self.steps = steps or {}  # Of the accesses whose index is the base of a ramp.
        self._liveness, self._rows_vary = Liveness(program), rows_vary
        self.program, self.read_first = self._liveness.program, self._liveness.at_entry
        self.varying: set[Operand | Variable] = set()
        self.masked: set[Instruction] = set()
        self.divergent: set[Loop] = set()  # Work-items may `break` or `continue` apart.
        self.partial: set[Loop] = set()  # Some work-items of the wavefront may be idle in it.
        self._continuing: set[Loop] = set()
        before = None
        while before != (before := (len(self.varying), len(self.divergent), len(self._continuing))):
            self._block(self.program.body, NONE, None, split=False, partial=False)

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
        sources = (node.variable,) if node.op is ops.GET else node.args
        targets = (node.variable,) if node.op is ops.SET else node.results
        if node.op is ops.SET and node.attrs in wanted:
            self.masked.add(node)
        private = node.op is ops.LOAD and node.access.memory.scope == "item"
        own = node.op in (ops.COLUMN, ops.ATOMIC) or (node.op is ops.ROW and self._rows_vary) or node in self.masked
        if own or private or node in self.steps or not self.varying.isdisjoint(sources):
            self.varying.update(targets)
