"""Moves work that is the same in every iteration to just before its loop."""

from ilref.ir import ops
from ilref.ir.nodes import Instruction, Loop, Node, Operand, Program, instructions, is_cheap


def hoist_invariants(program: Program) -> Program:
    return program.with_blocks([_hoisted(block) for block in program.blocks()])


def _hoisted(block: list[Node]) -> list[Node]:
    out: list[Node] = []
    for node in block:
        if isinstance(node, Loop):
            before, body = _split(_hoisted(node.body))
            out += before
            node = Loop(body, node.line)
        elif not isinstance(node, Instruction):
            node = node.with_blocks([_hoisted(inner) for inner in node.blocks()])
        out.append(node)
    return out


def _split(body: list[Node]) -> tuple[list[Node], list[Node]]:
    """Work under a branch stays, since it may never be needed."""
    writes = list(instructions(body, ops.SET, ops.CALL))
    changed, calls = {node.attrs for node in writes}, any(node.op is ops.CALL for node in writes)
    varying: set[Operand] = set()
    before: list[Node] = []
    rest: list[Node] = []
    for node in body:
        if isinstance(node, Instruction):
            movable = (not calls and node.attrs not in changed) if node.op is ops.GET else is_cheap(node)
            if movable and varying.isdisjoint(node.args):
                before.append(node)
                continue
            varying.update(node.results)
        rest.append(node)
    return before, rest
