"""Warns where a result depends on something that the author may not have meant."""

from ilref.errors import Diagnostic
from ilref.ir.language import LANES
from ilref.ir.nodes import If, Instruction, Loop, Node, Program, Variable, walk
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.inline import inline
from ilref.ir.rewrite import Rewriter
from ilref.spec.chips import Chip


def without_markers(program: Program, chip: Chip) -> Program:
    if not any(node.op == "padding" for node in program.instructions()):
        return program
    return Rewriter(program, chip, [lambda _, node: node.args if node.op == "padding" else None]).run()


def doubts(program: Program) -> list[Diagnostic]:
    """Takes a program as lowered, with a `padding` marker on each lane that a short swizzle left out."""
    needed = remove_dead(inline(program))
    found: dict[tuple[str, int], Diagnostic] = {}
    for node in needed.instructions():
        if node.op == "padding":
            column, lane, selector = node.attrs
            message = (
                f"the swizzle has no selector for lane {LANES[lane]}, which the result needs; ilref reads {selector}"
            )
            warning = Diagnostic("warning", "short-swizzle", message, node.line, column, "", "write all four selectors")
            found.setdefault((warning.code, node.line), warning)
    for node in _unwritten_reads(needed.body, set()):
        message = f"{node.attrs.name} is read, but nothing has written it; it is 0 here and anything on the hardware"
        found.setdefault(
            ("unwritten-temporary", node.line), Diagnostic("warning", "unwritten-temporary", message, node.line)
        )
    return sorted(found.values(), key=lambda warning: warning.line)


def _unwritten_reads(block: list[Node], written: set[Variable]) -> list[Instruction]:
    """The reads that no write can come before."""
    reads = []
    for node in block:
        if isinstance(node, If):
            reads += _unwritten_reads(node.then, written) + _unwritten_reads(node.otherwise, written)
        elif isinstance(node, Loop):
            written.update(x.attrs for x in walk(node.body) if isinstance(x, Instruction) and x.op == "set")
            reads += _unwritten_reads(node.body, written)
        elif node.op == "set":
            written.add(node.attrs)
        elif node.op == "get" and node.attrs not in written:
            reads.append(node)
    return reads
