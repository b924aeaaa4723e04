"""Picks out what a `switch` runs when its value is a constant, as where options choose among a file's variants."""

from __future__ import annotations

from ilref.opencl import tree
from ilref.opencl.emit.builder import ONES


def chosen_arm(node: tree.Switch, word: int) -> tuple[list[tree.Statement], tree.Block]:
    """The statements that are jumped over, and those that follow them up to a plain `break`."""
    statements = node.body.statements
    starts = {
        None if each.value is None else each.value & ONES: k
        for k, each in enumerate(statements)
        if isinstance(each, tree.Case)
    }
    start = starts.get(word, starts.get(None, len(statements)))
    return statements[:start], _until_break(tree.Block(node.at, statements[start:]))[0]


def _until_break(block: tree.Block) -> tuple[tree.Block, bool]:
    """And whether it has one."""
    kept = tree.Block(block.at, [])
    for each in block.statements:
        each, ends = _until_break(each) if isinstance(each, tree.Block) else (each, isinstance(each, tree.Break))
        if not isinstance(each, tree.Case | tree.Break):
            kept.statements.append(each)
        if ends:
            return kept, True
    return kept, False


def breaks(node: tree.Statement | None) -> bool:
    """Whether it has a `break` that is not for a loop or `switch` of its own."""
    if isinstance(node, tree.Block):
        return any(map(breaks, node.statements))
    return breaks(node.then) or breaks(node.otherwise) if isinstance(node, tree.If) else isinstance(node, tree.Break)
