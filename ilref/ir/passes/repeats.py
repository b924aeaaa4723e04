"""Reuses the result of an earlier instruction that computed the same thing."""

from ilref.ir.nodes import Instruction, Operands, is_pure
from ilref.ir.rewrite import Rewriter


def reuse_repeats(into: Rewriter, node: Instruction) -> Operands | None:
    op = node.op
    if not (op.is_alu or op.is_arithmetic or is_pure(node)):
        return None
    key = op, node.args, node.attrs
    earlier = into.known.get(key)
    if earlier is None:
        into.learn(key, node.results)
    return earlier
