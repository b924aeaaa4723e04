"""Replaces each call with a copy of the function."""

from functools import cache

from ilref.ir import ops
from ilref.ir.nodes import Instruction, Node, Operand, Program, Value, require_room, walk


def check_size(program: Program) -> None:
    """Refuses a program that inlining would make too large, before any of that work is done."""

    @cache
    def size(label: int | None) -> int:
        total = 0
        for node in walk(program.body if label is None else program.functions[label]):
            total += 1 + (size(node.callee) if isinstance(node, Instruction) and node.op is ops.CALL else 0)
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
            args = tuple([renamed.get(arg, arg) for arg in node.args]) if renamed else node.args
            if not isinstance(node, Instruction):
                out.append(node.with_blocks([copy(inner, [], renamed) for inner in node.blocks()], args))
            elif node.op is ops.CALL:
                again = node.callee in seen
                seen.add(node.callee)
                copy(program.functions[node.callee], out, {} if again else None)
            elif renamed is None:
                out.append(node)
            else:
                results = tuple([Value() for _ in node.results])
                renamed.update(zip(node.results, results, strict=True))
                out.append(Instruction(node.op, args, results, node.attrs, node.line))
        return out

    return Program(program.interface, copy(program.body, [], None))
