"""Finds the words that are best kept as floats, since moving a scalar between the two kinds of register is slow."""

from __future__ import annotations

from itertools import zip_longest

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import Operand, Program


def kept_as_floats(program: Program) -> set[Operand | Variable]:
    """The values that only float arithmetic takes, and the variables that it writes. Their bits are the same."""
    floats: set[Operand | Variable] = set()
    others: set[Operand] = set()
    made: set[Operand] = set()
    for node in program.instructions():
        for arg, kind in zip_longest(node.args, node.op.arg_types):
            (floats if kind == "f32" else others).add(arg)
        if node.op.result_type == "f32":
            made.update(node.results)
        elif node.op is ops.SET and node.args[0] in made:
            floats.add(node.variable)
    return floats - others
