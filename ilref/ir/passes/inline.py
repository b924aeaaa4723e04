"""Replaces each call with a copy of the function."""

from functools import cache

from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Value, require_room, walk


def check_size(program: Program) -> None:
    """Refuses a program that inlining would make too large, before any of that work is done."""

    @cache
    def size(label: int | None) -> int:
        total = 0
        for node in walk(program.body if label is None else program.functions[label]):
            total += 1 + (size(node.attrs) if isinstance(node, Instruction) and node.op == "call" else 0)
            require_room(total, node.line)
        return total

    if program.functions:
        size(None)


def inline(program: Program) -> Program:
    if not program.functions:
        return program
    seen: set[int] = set()

    def copy(block: list[Node], out: list[Node], renamed: dict[Operand, Operand] | None) -> list[Node]:
        """The first use of a function keeps its instructions; later ones rename their values."""
        for node in block:
            if isinstance(node, If):
                condition = renamed.get(node.condition, node.condition) if renamed else node.condition
                out.append(If(condition, copy(node.then, [], renamed), copy(node.otherwise, [], renamed), node.line))
            elif isinstance(node, Loop):
                out.append(Loop(copy(node.body, [], renamed), node.line))
            elif node.op == "call":
                again = node.attrs in seen
                seen.add(node.attrs)
                copy(program.functions[node.attrs], out, {} if again else None)
            elif renamed is None:
                out.append(node)
            else:
                args, results = tuple([renamed.get(a, a) for a in node.args]), tuple([Value() for _ in node.results])
                renamed.update(zip(node.results, results, strict=True))
                out.append(Instruction(node.op, args, results, node.attrs, node.line))
        return out

    return Program(program.interface, copy(program.body, [], None))
