"""Replaces each call with a copy of the function."""

from ilref.ir import ops
from ilref.ir.nodes import Instruction, Node, Operand, Program, Value, require_room, walk


def check_size(program: Program) -> None:
    """Refuses a program that inlining would make too large, before any of that work is done."""
    if program.functions:
        _size(program.body, program.functions, {})


def _size(block: list[Node], functions: dict[int, list[Node]], sizes: dict[int, int]) -> int:
    total = 0
    for node in walk(block):
        total += 1
        if isinstance(node, Instruction) and node.op is ops.CALL:
            if node.callee not in sizes:
                sizes[node.callee] = _size(functions[node.callee], functions, sizes)
            total += sizes[node.callee]
        require_room(total, node.line)
    return total


def inline(program: Program) -> Program:
    if not program.functions:
        return program
    return Program(program.interface, _Copier(program.functions).copy(program.body, [], None))


class _Copier:
    def __init__(self, functions: dict[int, list[Node]]) -> None:
        self._functions, self._seen = functions, set[int]()

    def copy(self, block: list[Node], out: list[Node], renamed: dict[Operand, Operand] | None) -> list[Node]:
        """The first use of a function keeps its instructions; later ones rename their values."""
        for node in block:
            args = tuple([renamed.get(arg, arg) for arg in node.args]) if renamed else node.args
            if not isinstance(node, Instruction):
                out.append(node.with_blocks([self.copy(inner, [], renamed) for inner in node.blocks()], args))
            elif node.op is ops.CALL:
                again = node.callee in self._seen
                self._seen.add(node.callee)
                self.copy(self._functions[node.callee], out, {} if again else None)
            elif renamed is None:
                out.append(node)
            else:
                results = tuple([Value() for _ in node.results])
                renamed.update(zip(node.results, results, strict=True))
                out.append(Instruction(node.op, args, results, node.attrs, node.line))
        return out
