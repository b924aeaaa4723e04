"""Warns where a result depends on something that the author may not have meant."""

from collections.abc import Callable, Hashable

from ilref.errors import Diagnostic
from ilref.ir import ops
from ilref.ir.attributes import LANES, Assumption, Variable
from ilref.ir.moves import Moves, moved_arguments, reached
from ilref.ir.nodes import Instruction, Loop, Node, Operand, Operands, Program, instructions
from ilref.ir.rewrite import Rewriter

_DROP_THE_HALF = ("FLOOR", "TRUNC", "FLT_TO_INT", "FLT_TO_UINT", "FLT_TO_INT_FLOOR")
_AROUND_A_FIELD = {0xFFFFFF00, 0xFFFF00FF, 0xFF00FFFF, 0x00FFFFFF, 0xFFFF0000, 0x0000FFFF}


def without_markers(program: Program) -> Program:
    if not any(program.instructions(ops.ASSUMED)):
        return program
    return Rewriter(program, [lambda _, node: node.args if node.op is ops.ASSUMED else None]).run()


def warnings_of(needed: Program) -> list[Diagnostic]:
    """Takes a program with no calls and no dead work, and an `assumed` marker on each value that no source settles."""
    found: dict[tuple[str, int], Diagnostic] = {}
    markers = [
        node
        for node in instructions(needed.body, ops.ASSUMED)
        if node.having(Assumption).reason in ("swizzle", "centered")
    ]
    if centered := {node for node in markers if node.having(Assumption).reason == "centered"}:
        shows = _reaching(needed, _with_their_fractions)
        markers = [node for node in markers if node not in centered or node.results[0] in shows]
    for node in markers:
        warning = _about(node.having(Assumption), node.line)
        # One declaration is behind every `_centered` read.
        found.setdefault((warning.code, node.line if warning.code == "short-swizzle" else 0), warning)
    reads = _unwritten_reads(needed.body, set())
    used = _reaching(needed, _taken_whole) if reads else set()
    for node in (read for read in reads if read.results[0] in used):
        message = f"{node.variable.name} is read, but nothing has written it; it is 0 here and anything on the hardware"
        warning = Diagnostic("warning", "unwritten-temporary", message, node.line)
        found.setdefault((warning.code, node.line), warning)
    return sorted(found.values(), key=lambda warning: warning.line)


def _with_their_fractions(node: Instruction) -> Operands:
    """A rounding down gives the same for n and n + 0.5."""
    return () if node.op.name in _DROP_THE_HALF else node.args


def _taken_whole(node: Instruction) -> Operands:
    """To put a byte or a short in a word reads that word, which need not have been written."""
    if node.op.name == "AND_INT" and not _AROUND_A_FIELD.isdisjoint(node.args):
        return ()
    return node.args[:2] if node.op.name == "BFI_INT" else node.args


def _reaching(program: Program, counted: Callable[[Instruction], Operands]) -> set[Hashable]:
    """The values that get, through any moves, to an argument that counts."""
    taken: list[Operand] = []
    for node in program.nodes():
        if not isinstance(node, Instruction) or node.modifiers.negate:
            taken += node.args
        elif node.op is not ops.SET:
            taken += counted(node)[: len(node.args) - len(moved_arguments(node))]
    return reached(taken, Moves(program).backward)


def _about(assumption: Assumption, line: int) -> Diagnostic:
    reason, column, lane, selector = assumption
    if reason == "centered":
        message = (
            "the result depends on `_centered`, on which the sources disagree: ilref follows AMD's guide and gives "
            "0, 1, 2, but the one listing from AMD's compiler would give 0.5, 1.5, 2.5"
        )
        hint = "leave `_centered` out, and take `flr` of the position"
        return Diagnostic("warning", "centered-position", message, line, column, "", hint)
    message = f"the swizzle has no selector for lane {LANES[lane]}, which the result needs; ilref reads {selector}"
    return Diagnostic("warning", "short-swizzle", message, line, column, "", "write all four selectors")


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
