"""Finds what all the wavefronts of a row or a group have in common, and where they must wait for one another."""

from __future__ import annotations

from collections.abc import Container

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, escapes, instructions, variables_set, walk
from ilref.sim.native.addresses import LISTED_COUNT, MEASURE, PROBE, RAMP
from ilref.sim.native.divergence import Divergence

_CHEAP = {"add", "sub", "mul", "shl", "lshr", "and", "or", "udiv", "urem", "eq", "ne", "ult", "ule", "slt", "sle"}
_MOST_RECOMPUTED, _VECTOR_COST = 12, 3


def reads_constants(node: Instruction) -> bool:
    return node.op is ops.LOAD and node.access.memory.is_read_only


class Sharing:
    def __init__(
        self, analysis: Divergence, clashing: Container[Node], differing: set[Operand | Variable], several: bool
    ) -> None:
        """With `several` wavefronts, `clashing` has the statements in which their order shows, and `differing` what
        varies among them.
        """
        body = analysis.program.body
        self._analysis = analysis
        # Barriers, and the statements in which every wavefront must get to some point before any goes on.
        self.meeting = {
            node for node in walk(body) if several and (node in clashing or any(instructions([node], ops.BARRIER)))
        }
        self.together: set[Node] = set()  # Statements that all who enter take the same way.
        self.skipped_by_some = False  # One of those is a loop under a branch that work-items take apart.
        self.shared: set[Operand | Variable] = set()  # Worked out once for all wavefronts.
        self.common: set[Instruction] = set()  # The instructions that make or keep those.
        variables = variables_set(body) - analysis.varying - differing
        while True:
            self._follow(variables)
            self.together, kept = set(), set[Instruction]()
            self._find_together(body, kept, apart=False)
            elsewhere = {node.variable for node in instructions(body, ops.SET) if node not in kept}
            if variables.isdisjoint(elsewhere):
                break
            variables -= elsewhere
        self.common |= {node for node in kept if node.variable in variables}
        # What follows cheaply from a work-item's place is worked out where it is wanted, and never kept.
        self.recomputed: dict[Operand, Instruction] = {}
        self._find_recomputed()

    def is_shared(self, operand: Operand) -> bool:
        return isinstance(operand, int) or operand in self.shared

    def is_one_for_all(self, operand: Operand) -> bool:
        """Wavefronts may also share a vector, such as their lanes' numbers."""
        return self.is_shared(operand) and operand not in self._analysis.varying

    def _follow(self, variables: set[Variable]) -> None:
        self.shared, self.common = {*variables}, set()
        for node in self._analysis.program.instructions():
            if node.op is ops.GET:
                shared = node.variable in variables
            elif node.op is ops.ROW:
                shared = not self._analysis.rows_vary
            else:
                uniform = reads_constants(node) and node.results[0] not in self._analysis.varying
                is_pure = node.op.is_arithmetic or node.op in (RAMP, PROBE, MEASURE, LISTED_COUNT) or uniform
                shared = is_pure and all(map(self.is_shared, node.args))
            if shared:
                self.shared.update(node.results)
                self.common.add(node)

    def _find_together(self, block: list[Node], kept: set[Instruction], apart: bool) -> None:
        for node in block:
            if isinstance(node, Instruction):
                if node.op is ops.SET and self.is_shared(node.args[0]):
                    kept.add(node)
            elif self._is_together(node):
                self.together.add(node)
                self.skipped_by_some |= apart and isinstance(node, Loop)
                for inner in node.blocks():
                    self._find_together(inner, kept, apart)
            elif isinstance(node, If) and node in self.meeting and not escapes([node], *ops.JUMPS):
                for inner in node.blocks():
                    self._find_together(inner, kept, apart=True)

    def _is_together(self, node: Node) -> bool:
        if isinstance(node, If):
            return self.is_one_for_all(node.condition) and (node in self.meeting or escapes([node], *ops.JUMPS))
        return isinstance(node, Loop) and node in self.meeting and self._jumps_together(node.body)

    def _jumps_together(self, block: list[Node]) -> bool:
        jumping = (node for node in block if isinstance(node, If) and escapes([node], *ops.JUMPS))
        return all(
            self.is_one_for_all(node.condition) and all(map(self._jumps_together, node.blocks())) for node in jumping
        )

    def _find_recomputed(self) -> None:
        costs: dict[Operand, int] = {}
        for node in self._analysis.program.instructions():
            if node in self.common or not (node.op.name in _CHEAP or node.op in (ops.COLUMN, ops.FIRST_COLUMN)):
                continue
            if node.op.name in ("udiv", "urem") and not isinstance(node.args[1], int):
                continue
            cost = _VECTOR_COST if node.results[0] in self._analysis.varying else 1
            cost += sum(costs.get(arg, _MOST_RECOMPUTED) for arg in node.args if not self.is_shared(arg))
            if cost <= _MOST_RECOMPUTED:
                costs[node.results[0]], self.recomputed[node.results[0]] = cost, node
