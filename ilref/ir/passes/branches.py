"""Turns a short `if` into selects: both arms run, and no clause or mask stack entry is needed."""

from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Value, Variable, is_cheap

# A branch costs a clause switch or two, which is worth about this many ALU operations.
MOST_OPERATIONS = 16


def convert_branches(program: Program) -> Program:
    return program.with_blocks([_converted(block) for block in program.blocks()])


def _converted(block: list[Node]) -> list[Node]:
    out: list[Node] = []
    for node in block:
        if isinstance(node, If):
            branch = If(node.condition, _converted(node.then), _converted(node.otherwise), node.line)
            out += _as_selects(branch) or [branch]
        else:
            out.append(Loop(_converted(node.body), node.line) if isinstance(node, Loop) else node)
    return out


def _as_selects(branch: If) -> list[Node] | None:
    out: list[Node] = []
    assigned: list[dict[Variable, Operand]] = []
    cost = 0
    for arm in (branch.otherwise, branch.then):
        values: dict[Variable, Operand] = {}
        for node in arm:
            if not isinstance(node, Instruction):
                return None
            if node.op == "set":
                values[node.attrs] = node.args[0]
            elif node.op == "get":
                current = values.get(node.attrs)
                out.append(node if current is None else Instruction("MOV", (current,), node.results, None, node.line))
            elif is_cheap(node):
                out.append(node)
                cost += node.op.isupper()
            else:
                return None
        assigned.append(values)
    cells = list(assigned[0] | assigned[1])
    if cost + len(cells) > MOST_OPERATIONS:
        return None
    for cell in cells:
        before, chosen = Value(), Value()
        choices = (arm_values.get(cell, before) for arm_values in assigned)
        out += [
            Instruction("get", (), (before,), cell, branch.line),
            Instruction("CNDE_INT", (branch.condition, *choices), (chosen,), None, branch.line),
            Instruction("set", (chosen,), (), cell, branch.line),
        ]
    return out
