"""Chooses how many vectors make a wavefront."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.nodes import Instruction, Loop, Node, Operand, instructions, walk
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.host import Cpu

_ISSUED = 4  # Vector operations that a core can start in a cycle.
_LATENCIES = {"mul": 5, "umulh": 8, "smulh": 8, "udiv": 25, "urem": 30, "fdiv": 11, "fsqrt": 14, "ddiv": 14, "load": 20}
_MOST_OPERATIONS = 600  # In all the copies together, since LLVM's time grows with them.


def _latency(node: Instruction) -> int:
    if node.op in (ops.GET, ops.SET):
        return 0
    return _LATENCIES.get(node.op.name, 4 if node.op.result_type in ("f32", "f64") else 2)


def _cost(node: Instruction) -> int:
    """In turns of one of those that can start in a cycle."""
    if isinstance(node.attrs, Access):
        return 4 * len(node.access.components)
    return 0 if node.op in (ops.GET, ops.SET) else 12 if _latency(node) > 10 else 1


def _wanted_by(loop: Loop, analysis: Divergence, cpu: Cpu) -> int:
    """More vectors hide the latency of the chain from one iteration to the next, until they do not fit in registers."""
    varying = [node for node in instructions(loop.body) if not analysis.varying.isdisjoint((*node.results, node.attrs))]
    carried = analysis.live_at_head(loop) & {node.attrs for node in varying if node.op is ops.SET}
    ready: dict[Operand, int] = {}
    chain = 0
    for node in varying:
        starts = [ready[arg] for arg in node.args if arg in ready] + [0] * (
            node.op is ops.GET and node.attrs in carried
        )
        if starts:
            ready.update(dict.fromkeys(node.results, max(starts) + _latency(node)))
            chain = max(chain, *starts) if node.op is ops.SET else chain
    divergent = loop in analysis.divergent
    busy = -(-chain * _ISSUED // (sum(map(_cost, varying)) + 2 * divergent + 1))
    # Scalar work is done once for all the vectors.
    uniform = sum(node.op.is_arithmetic for node in instructions(loop.body)) - sum(
        node.op.is_arithmetic for node in varying
    )
    busy = max(busy, 2 * uniform // (sum(map(_cost, varying)) + 1))
    fitting = cpu.registers // (len(carried) + (divergent and cpu.vectors != "avx512") + 1)
    # Eight masks would not fit in the mask registers, and more lanes wait longer for the slowest.
    return min(1 << max(busy - 1, 0).bit_length(), fitting, 4 if loop in analysis.partial else 8)


def _is_innermost(node: Node) -> bool:
    inner = list(walk(node.body)) if isinstance(node, Loop) else []
    return (
        bool(inner)
        and not any(isinstance(other, Loop) for other in inner)
        and not any(instructions(inner, ops.BARRIER))
    )


def _row_length(analysis: Divergence) -> int:
    """The work-items in one row of a group, if the kernel asks which row it is in; else 0."""
    body = analysis.program.body
    columns = {node.results[0] for node in instructions(body, ops.COLUMN)}
    for node in instructions(body, ops.operation("udiv"), ops.operation("lshr")):
        if node.args[0] in columns and isinstance(by := node.args[1], int):
            return by if node.op.name == "udiv" else 1 << by % 32
    return 0


def parts_for(analysis: Divergence, cpu: Cpu, group: int) -> int:
    """`group` is the number of work-items that a wavefront cannot go beyond, or 0."""
    program = analysis.program
    size = sum(_cost(node) for node in program.instructions() if not analysis.varying.isdisjoint(node.args))
    loops = [node for node in walk(program.body) if isinstance(node, Loop) and _is_innermost(node)]
    most = max((_wanted_by(loop, analysis, cpu) for loop in loops), default=2 if size < 60 else 1)
    most = min(most, _MOST_OPERATIONS // (size + 1))
    if group:
        most = min(most, 1 << ((group - 1) // cpu.lanes).bit_length())
    if row := _row_length(analysis):
        most = min(most, (row & -row) // cpu.lanes)  # Within one row, y is uniform.
    return 1 << max(most, 1).bit_length() - 1
