"""Moves work that is the same in every iteration to just before its loop."""

from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, is_cheap, walk


def hoist_invariants(program: Program) -> Program:
    return program.with_blocks([_hoisted(block) for block in program.blocks()])


def _hoisted(block: list[Node]) -> list[Node]:
    out: list[Node] = []
    for node in block:
        if isinstance(node, If):
            node = If(node.condition, _hoisted(node.then), _hoisted(node.otherwise), node.line)
        elif isinstance(node, Loop):
            before, body = _split(_hoisted(node.body))
            out += before
            node = Loop(body, node.line)
        out.append(node)
    return out


def _split(body: list[Node]) -> tuple[list[Node], list[Node]]:
    """Work under a branch stays, since it may never be needed."""
    changed = {node.attrs for node in walk(body) if isinstance(node, Instruction) and node.op in ("set", "call")}
    calls = any(isinstance(cell, int) for cell in changed)
    varying: set[Operand] = set()
    before: list[Node] = []
    rest: list[Node] = []
    for node in body:
        if isinstance(node, Instruction):
            movable = (not calls and node.attrs not in changed) if node.op == "get" else is_cheap(node)
            if movable and varying.isdisjoint(node.args):
                before.append(node)
                continue
            varying.update(node.results)
        rest.append(node)
    return before, rest
