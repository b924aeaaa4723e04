"""Turns a branch with little but arithmetic in it into selects, which no CPU can mispredict."""

from __future__ import annotations

from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.counted import copied
from ilref.ir.nodes import If, Instruction, Node, Operand, Program, instructions
from ilref.sim.native.addresses import ALWAYS, Echo

MOST_OPERATIONS = 12
_SLOW = {"udiv", "urem", "fdiv", "fsqrt"}


def with_selects(program: Program) -> Program:
    """A kernel with doubles is left alone, since their halves would be chosen apart."""
    if not any(isinstance(node, If) and _is_short(node) for node in program.nodes()):
        return program
    has_doubles = any("f64" in node.op.arg_types for node in program.instructions())
    return program if has_doubles else program.with_blocks([_converted(program.body)])


def _is_short(branch: If) -> bool:
    nodes = branch.then + branch.otherwise
    work = [node for node in nodes if not (isinstance(node, Instruction) and _is_free(node))]
    return len(work) <= MOST_OPERATIONS and all(isinstance(node, Instruction) and _is_quick(node) for node in work)


def _is_free(node: Instruction) -> bool:
    return node.op is ops.GET or isinstance(node.op, Echo)


def _is_quick(node: Instruction) -> bool:
    return node.op is ops.SET or (node.op.is_arithmetic and node.op.name not in _SLOW)


def _converted(block: list[Node]) -> list[Node]:
    out: list[Node] = []
    for node in block:
        if not isinstance(node, Instruction):
            node = node.with_blocks([_converted(inner) for inner in node.blocks()])
        out += _as_selects(node) if isinstance(node, If) and _is_short(node) else [node]
    return out


def _as_selects(branch: If) -> list[Node]:
    new = Builder()
    new.line = branch.line
    cells = dict.fromkeys(node.variable for node in instructions([branch], ops.SET))
    before: dict[Variable, Operand] = {cell: new.get(cell) for cell in cells}
    then, otherwise = dict(before), dict(before)
    for arm, held, taken in (
        (branch.then, then, branch.condition),
        (branch.otherwise, otherwise, new.compute("not", branch.condition)),
    ):
        for node in instructions(copied(arm, {}, held)):
            if isinstance(node.op, Echo):
                condition, *index = node.args
                both = taken if condition == ALWAYS else new.compute("both", taken, condition)
                new.add(replace(node, args=(both, *index)))
            elif node.op is not ops.SET:
                new.add(node)
    for cell in cells:
        new.assign(cell, new.compute("select", branch.condition, then[cell], otherwise[cell]))
    return new.out
