"""Reads a variable's value from where it was computed, which makes most moves dead."""

from ilref.ir import ops
from ilref.ir.nodes import Instruction, Operands
from ilref.ir.rewrite import Rewriter


def propagate_copies(into: Rewriter, node: Instruction) -> Operands | None:
    if node.op is ops.GET:
        if known := into.known.get(node.attrs):
            return known
        if into.assigned is not None and node.attrs not in into.assigned:
            return (0,)
        into.learn(node.attrs, node.results)
    elif node.op is ops.SET:
        if into.known.get(node.attrs) == node.args:
            return ()
        into.learn(node.attrs, node.args)
        if into.assigned is not None:
            into.assigned.add(node.variable)
    elif node.attrs is None and node.op.name == "MOV":
        return node.args
    return None
