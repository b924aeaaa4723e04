"""Reads a variable's value from where it was computed, which makes most moves dead."""

from ilref.ir.nodes import Instruction
from ilref.ir.rewrite import Results, Rewriter


def propagate_copies(into: Rewriter, node: Instruction) -> Results | None:
    if node.op == "get":
        if (value := into.known.get(node.attrs)) is not None:
            return (value,)
        if into.assigned is not None and node.attrs not in into.assigned:
            return (0,)
        into.learn(node.attrs, node.results[0])
    elif node.op == "set":
        if into.known.get(node.attrs) == node.args[0]:
            return ()
        into.learn(node.attrs, node.args[0])
        if into.assigned is not None:
            into.assigned.add(node.attrs)
    elif node.op == "MOV" and node.attrs is None:
        return node.args
    return None
