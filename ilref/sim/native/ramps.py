"""Finds the values that are a uniform base plus a constant step for each lane, and computes only their bases.

Such an index needs no vector arithmetic, and one scalar test shows that all its lanes are in range.
"""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.nodes import Instruction, Operand, Operands, Program
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Rewriter


class Ramp(NamedTuple):
    base: Operand
    step: int


def row_length(program: Program) -> int:
    """The work-items in one row of a group, if the kernel asks which row it is in; else 0."""
    columns = {node.results[0] for node in program.instructions() if node.op is ops.COLUMN}
    divisors = [node.args[1] for node in program.instructions() if node.op.name == "udiv" and node.args[0] in columns]
    return next((divisor for divisor in divisors if isinstance(divisor, int)), 0)


def _reuse_arithmetic(into: Rewriter, node: Instruction) -> Operands | None:
    """Makes equal bases one value. Two loads that look alike may have different steps."""
    return None if isinstance(node.attrs, Access) else reuse_repeats(into, node)


class Ramps(Rewriter):
    """An access in `steps` has its ramp's base in place of its index."""

    def __init__(self, program: Program, width: int, varying: set[Operand | Variable]) -> None:
        super().__init__(program, [_reuse_arithmetic])
        self.width, self.varying = width, set(varying)
        self.steps: dict[Instruction, int] = {}
        self._ramps: dict[Operand, Ramp] = {}
        self._aligned: set[Operand] = set()  # Multiples of the wavefront's width.

    def translate(self, node: Instruction) -> Operands:
        if isinstance(node.attrs, Access) and (ramp := self._ramps.get(node.args[0])):
            node = Instruction(node.op, (ramp.base, *node.args[1:]), node.results, node.access, node.line)
            self.steps[node] = ramp.step
        elif ramp := self._as_ramp(node):
            if not ramp.step:
                return (ramp.base,)
            self._ramps[node.results[0]] = ramp
        elif node.op.is_arithmetic and self.varying.isdisjoint(node.args):
            self.varying.discard(node.results[0])
        return self.add(node)

    def _uniform(self, op: str, *args: Operand) -> Operand:
        result = self.compute(op, *args)
        aligned = [arg % self.width == 0 if isinstance(arg, int) else arg in self._aligned for arg in args]
        if {"add": all, "sub": all, "mul": any}.get(op, lambda _: False)(aligned):
            self._aligned.add(result)
        return result

    def _as_ramp(self, node: Instruction) -> Ramp | None:
        op, args = node.op.name, node.args
        if op == "column":
            self._aligned.add(first := self.compute("first_column"))
            return Ramp(first, 1)
        if len(args) != 2 or not node.results or any(arg in self.varying and arg not in self._ramps for arg in args):
            return None
        a, b = (self._ramps.get(arg, Ramp(arg, 0)) for arg in args)
        constant = args[1] if isinstance(args[1], int) else None
        if op == "shl" and constant is not None:
            op, constant = "mul", 1 << constant % 32
        if op in ("add", "sub"):
            return Ramp(
                self._uniform(op, a.base, b.base), (a.step + b.step if op == "add" else a.step - b.step) & ALL_ONES
            )
        if op == "mul" and (constant is not None or a.step == b.step == 0):
            return Ramp(
                self._uniform(op, a.base, b.base if constant is None else constant), a.step * (constant or 0) & ALL_ONES
            )
        if constant is None or a.step != 1 or a.base not in self._aligned:
            return None
        # A whole wavefront lies between two multiples of such a divisor.
        divisor = {"lshr": 1 << constant % 32, "and": (constant + 1) * (constant & constant + 1 == 0)}.get(op, constant)
        if op not in ("udiv", "lshr", "urem", "and") or not divisor or divisor % self.width:
            return None
        base = self._uniform(op, a.base, constant)
        if op in ("udiv", "lshr"):
            return Ramp(base, 0)
        self._aligned.add(base)
        return Ramp(base, 1)
