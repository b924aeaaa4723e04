"""Turns a short `if` into selects: both arms run, and no clause or mask stack entry is needed."""

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.nodes import If, Instruction, Node, Operand, Program, is_cheap

# A branch costs a clause switch or two, which is worth about this many ALU operations.
MOST_OPERATIONS = 16


def convert_branches(program: Program) -> Program:
    return program.with_blocks([_converted(block) for block in program.blocks()])


def _converted(block: list[Node]) -> list[Node]:
    out: list[Node] = []
    for node in block:
        if not isinstance(node, Instruction):
            node = node.with_blocks([_converted(inner) for inner in node.blocks()])
        out += (isinstance(node, If) and _as_selects(node)) or [node]
    return out


def _as_selects(branch: If) -> list[Node] | None:
    into, cost = Builder(), 0
    assigned: list[dict[Variable, Operand]] = []
    for arm in (branch.otherwise, branch.then):
        values: dict[Variable, Operand] = {}
        for node in arm:
            if not isinstance(node, Instruction):
                return None
            if node.op is ops.SET:
                values[node.variable] = node.args[0]
            elif node.op is ops.GET and node.attrs in values:
                into.add(Instruction(ops.operation("MOV"), (values[node.variable],), node.results, None, node.line))
            elif node.op is ops.GET or is_cheap(node):
                into.add(node)
                cost += node.op.is_alu
            else:
                return None
        assigned.append(values)
    cells = list(assigned[0] | assigned[1])
    if cost + len(cells) > MOST_OPERATIONS:
        return None
    into.line = branch.line
    for cell in cells:
        before = into.get(cell)
        into.assign(cell, into.compute("CNDE_INT", branch.condition, *(arm.get(cell, before) for arm in assigned)))
    return into.out
