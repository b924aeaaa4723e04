"""Reuses the result of an earlier instruction that computed the same thing."""

from ilref.ir.nodes import Instruction, is_pure
from ilref.ir.rewrite import Results, Rewriter


def reuse_repeats(into: Rewriter, node: Instruction) -> Results | None:
    if not is_pure(node):
        return None
    key = node.op, node.args, node.attrs
    earlier: Results | None = into.known.get(key)
    if earlier is None:
        into.learn(key, node.results)
    return earlier
