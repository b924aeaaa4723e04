"""Recognises a branch that only the first few work-items of a group can take, such as each step of a reduction."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.nodes import If, Operand, instructions
from ilref.sim.native.sharing import Sharing

_LARGEST_FACTOR = 1024  # By which no column can overflow.


class Few(NamedTuple):
    """Nobody takes the branch whose column, times `factor`, is above `bound`."""

    bound: Operand
    signed: bool
    factor: int


def first_few(node: If, sharing: Sharing) -> Few | None:
    test = sharing.recomputed.get(node.condition)
    if not test or (node.then and node.otherwise) or any(instructions([node], ops.BARRIER)):
        return None
    name = test.op.name
    if name in ("ult", "ule", "slt", "sle"):
        column, bound = test.args if node.then else test.args[::-1]
    elif name == ("eq" if node.then else "ne"):
        column, bound = test.args
    else:
        return None
    made, factor = sharing.recomputed.get(column), 1
    by = made.args[1] if made and made.op.name in ("shl", "mul") else None
    if made and isinstance(by, int):
        factor = by if made.op.name == "mul" else 1 << by % 32
        made = sharing.recomputed.get(made.args[0])
    if made and made.op is ops.COLUMN and 0 < factor <= _LARGEST_FACTOR and sharing.is_one_for_all(bound):
        return Few(bound, name[0] == "s", factor)
    return None
