"""Warns where a result depends on something that the author may not have meant."""

from ilref.errors import Diagnostic
from ilref.ir import ops
from ilref.ir.attributes import LANES, Padding, Variable
from ilref.ir.nodes import Instruction, Loop, Node, Program, instructions
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.inline import inline
from ilref.ir.rewrite import Rewriter


def without_markers(program: Program) -> Program:
    if not any(node.op is ops.PADDING for node in program.instructions()):
        return program
    return Rewriter(program, [lambda _, node: node.args if node.op is ops.PADDING else None]).run()


def warnings_of(program: Program) -> list[Diagnostic]:
    """Takes a program as lowered, with a `padding` marker on each lane that a short swizzle left out."""
    needed = remove_dead(inline(program))
    found: dict[tuple[str, int], Diagnostic] = {}
    for node in instructions(needed.body, ops.PADDING):
        column, lane, selector = node.having(Padding)
        message = f"the swizzle has no selector for lane {LANES[lane]}, which the result needs; ilref reads {selector}"
        warning = Diagnostic("warning", "short-swizzle", message, node.line, column, "", "write all four selectors")
        found.setdefault((warning.code, node.line), warning)
    for node in _unwritten_reads(needed.body, set()):
        message = f"{node.variable.name} is read, but nothing has written it; it is 0 here and anything on the hardware"
        warning = Diagnostic("warning", "unwritten-temporary", message, node.line)
        found.setdefault((warning.code, node.line), warning)
    return sorted(found.values(), key=lambda warning: warning.line)


def _unwritten_reads(block: list[Node], written: set[Variable]) -> list[Instruction]:
    """The reads that no write can come before."""
    reads = []
    for node in block:
        if isinstance(node, Loop):
            written.update(write.variable for write in instructions(node.body, ops.SET))
        if not isinstance(node, Instruction):
            reads += [read for inner in node.blocks() for read in _unwritten_reads(inner, written)]
        elif node.op is ops.SET:
            written.add(node.variable)
        elif node.op is ops.GET and node.attrs not in written:
            reads.append(node)
        if isinstance(node, Loop) and not _breaks(node.body):
            break  # Nothing after it runs, and the writes that it would read have been removed as dead.
    return reads


def _breaks(block: list[Node]) -> bool:
    """Whether anything leaves the loop that has this body."""
    for node in block:
        if isinstance(node, Instruction):
            if node.op in (ops.BREAK, ops.LEAVE):
                return True
        elif not isinstance(node, Loop) and any(map(_breaks, node.blocks())):
            return True
    return False
