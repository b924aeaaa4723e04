"""Chooses how many work-items make a wavefront, from rough costs in cycles of a recent x86 core."""

from __future__ import annotations

from collections.abc import Container

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.nodes import Instruction, Loop, Node, Operand, instructions, walk
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.host import Cpu
from ilref.sim.native.patterns import from_data

_ISSUED = 4  # Operations that a core can start in a cycle.
_LATENCIES = {"mul": 5, "umulh": 8, "smulh": 8, "udiv": 25, "urem": 30, "fdiv": 11, "fsqrt": 14, "ddiv": 14, "load": 20}
_GATHERED = 2  # Cycles for each lane.
_IDLE_LANES = 1.5  # What they add to a loop that work-items leave apart.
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


class _InnerLoop:
    def __init__(self, loop: Loop, analysis: Divergence) -> None:
        self._all, self._divergent = list(instructions(loop.body)), loop in analysis.divergent
        self._partial = loop in analysis.partial
        varying = [node for node in self._all if not analysis.varying.isdisjoint((*node.results, node.attrs))]
        self._carried = analysis.live_at_head(loop) & {node.attrs for node in varying if node.op is ops.SET}
        self._vector_cost = sum(map(_cost, varying)) + 2 * self._divergent + 1
        self._scalar_cost = sum(node.op.is_arithmetic for node in {*self._all}.difference(varying))
        self._varying = varying

    def _chain(self, variables: Container[object]) -> int:
        """The longest way from reading one of these variables to writing one."""
        longest, ready = 0, dict[Operand, int]()
        for node in self._varying:
            if node.op is ops.GET and node.attrs in variables:
                ready[node.results[0]] = 0
            elif starts := [ready[arg] for arg in node.args if arg in ready]:
                ready.update(dict.fromkeys(node.results, max(starts) + _latency(node)))
                longest = max(longest, *starts) if node.attrs in variables else longest
        return longest

    def parts(self, cpu: Cpu) -> int:
        """More vectors hide the chain's latency and share the scalar work, until they do not fit in registers."""
        busy = max(
            -(-self._chain(self._carried) * _ISSUED // self._vector_cost), 2 * self._scalar_cost // self._vector_cost
        )
        fitting = cpu.registers // (len(self._carried) + (self._divergent and cpu.vectors != "avx512") + 1)
        # Eight masks would not fit in the mask registers, and more lanes wait longer for the slowest.
        return min(1 << max(busy - 1, 0).bit_length(), fitting, 4 if self._partial else 8)

    def is_quicker_alone(self, scattered: Container[object], cpu: Cpu) -> bool:
        """One work-item at a time needs no gathers, and waits for nobody."""
        gathers = sum(node.op is ops.LOAD and node.args[0] in scattered for node in self._all)
        together = (gathers * _GATHERED + self._vector_cost / _ISSUED / cpu.lanes) * _IDLE_LANES**self._divergent
        if sum(map(_cost, self._all)) / _ISSUED >= together or any(node.op in ops.WRITES for node in self._all):
            return False
        return all(self._chain({variable}) < together for variable in self._carried)


def _is_innermost(node: Node) -> bool:
    inner = list(walk(node.body)) if isinstance(node, Loop) else []
    return bool(inner) and not any(isinstance(x, Loop) for x in inner) and not any(instructions(inner, ops.BARRIER))


def _row_length(analysis: Divergence) -> int:
    """The work-items in one row of a group, if the kernel asks which row it is in; else 0."""
    body = analysis.program.body
    columns = {node.results[0] for node in instructions(body, ops.COLUMN)}
    for node in instructions(body, ops.operation("udiv"), ops.operation("lshr")):
        if node.args[0] in columns and isinstance(by := node.args[1], int):
            return by if node.op.name == "udiv" else 1 << by % 32
    return 0


def can_run_alone(analysis: Divergence) -> bool:
    """Atomics, private memory and shuffles are only written for vectors."""
    return not analysis.rows_vary and not any(
        node.op in (ops.ATOMIC, ops.SHUFFLE) or (isinstance(node.attrs, Access) and node.access.memory.scope == "item")
        for node in analysis.program.instructions()
    )


def width_for(analysis: Divergence, cpu: Cpu, group: int) -> int:
    """1, or else whole vectors. `group` is the number of work-items that a wavefront cannot go beyond, or 0."""
    program = analysis.program
    loops = [
        _InnerLoop(node, analysis) for node in walk(program.body) if isinstance(node, Loop) and _is_innermost(node)
    ]
    if loops and can_run_alone(analysis) and not any(instructions(program.body, ops.BARRIER)):
        scattered = from_data(program, analysis.varying)
        if all(loop.is_quicker_alone(scattered, cpu) for loop in loops):
            return 1
    size = sum(_cost(node) for node in program.instructions() if not analysis.varying.isdisjoint(node.args))
    most = max((loop.parts(cpu) for loop in loops), default=2 if size < 60 else 1)
    most = min(most, _MOST_OPERATIONS // (size + 1))
    if group:
        most = min(most, 1 << ((group - 1) // cpu.lanes).bit_length())
    if row := _row_length(analysis):
        most = min(most, (row & -row) // cpu.lanes)  # Within one row, y is uniform.
    return cpu.lanes << max(most, 1).bit_length() - 1
