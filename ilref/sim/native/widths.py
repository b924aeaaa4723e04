"""Chooses how many work-items make a wavefront, from rough costs in cycles of a recent x86 core."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.counted import counted
from ilref.ir.memory import Kind
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, instructions, walk
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.host import Cpu
from ilref.sim.native.patterns import from_data
from ilref.sim.native.repeats import Routine
from ilref.sim.native.tiles import row_length

_ISSUED = 4  # Operations that a core can start in a cycle.
_LATENCIES = {"mul": 5, "umulh": 8, "smulh": 8, "udiv": 25, "urem": 30, "fdiv": 11, "fsqrt": 14, "ddiv": 14, "load": 8}
_AFFINE = {"add", "sub", "mul", "shl", "or", "column", "get", "set", "and", "lshr", "udiv", "urem"}
_GATHERED = 2  # Cycles for each lane.
_GATHER_WAIT, _MISPREDICTED = 30, 20  # Cycles.
_IDLE_LANES = 1.5  # What they add to a loop that work-items leave apart.
_TRIPS = 32  # Of a loop, for want of knowing.
_TURN = 10  # Scalar operations for each wavefront or iteration.
_IN_FLIGHT = 120  # Operations past which a core cannot begin the next turn while this one waits.
_WIDER_IDLE = 0.1  # What twice the lanes add to a loop that they leave apart.
_SPARSE_TURNS = 6  # Wavefronts that are mostly idle, in each step of a loop with a barrier and a branch.
_WORTH_COMPILING = 2500  # Operations that take as long to compile as a run is taken to last.
_WIDEST_WITH_LOADS, _SHORT_ROW = 64, 16  # Lanes.
_MOST_IN_PLACE = 24  # Accesses, about. The rest are calls, which serve all vectors at once.
_MOST_ROWS_WALKED = 32  # In two or more memories together. At a pitch of a page, more would thrash the cache.
_FEW = 24  # Operations.


def _steps(node: Instruction) -> Iterator[Instruction]:
    """What is rare costs nothing, and is compiled for one vector at any width."""
    if isinstance(node.op, Routine):
        return iter([]) if node.op.is_rare else node.op.body.instructions()
    return iter([node])


def _latency(node: Instruction) -> int:
    if isinstance(node.op, Routine):
        return 0 if node.op.is_rare else _through(node.op)
    if node.op in (ops.GET, ops.SET) or node.op.name == "part":
        return 0
    return _LATENCIES.get(node.op.name, 4 if node.op.result_type in ("f32", "f64") else 2)


@lru_cache(maxsize=64)
def _through(routine: Routine) -> int:
    return _longest_path(list(routine.body.instructions()))


def _longest_path(nodes: list[Instruction]) -> int:
    ready: dict[Operand, int] = {}
    for node in nodes:
        start = max([ready.get(arg, 0) for arg in node.args], default=0)
        ready.update(dict.fromkeys(node.results, start + _latency(node)))
    return max(ready.values(), default=0)


def outside_loops(block: list[Node]) -> Iterator[Node]:
    for node in block:
        yield node
        if isinstance(node, If):
            yield from outside_loops(node.then + node.otherwise)


class _Costs:
    """Of single instructions, in turns of one of the operations that can start in a cycle."""

    def __init__(self, analysis: Divergence, cpu: Cpu) -> None:
        self.analysis, self.cpu, self._patterns = analysis, cpu, analysis.patterns
        self._of_operation: dict[ops.Operation, int] = {}

    def is_vector(self, node: Instruction) -> bool:
        """Sums that follow the lanes become scalar indexes."""
        made = (node.variable,) if node.op is ops.SET else node.results
        if node.op.name in _AFFINE and self._patterns.get(made[0]):
            return False
        return node.op in ops.WRITES or not self.analysis.varying.isdisjoint(made)

    def scatters(self, node: Instruction) -> bool:
        pattern = self._patterns.get(node.args[0])
        return node.args[0] in self.analysis.varying and not (pattern and 0 <= pattern.step * node.access.stride <= 16)

    def of_vector(self, node: Instruction) -> int:
        if not isinstance(access := node.attrs, Access):
            if node.op not in self._of_operation:
                self._of_operation[node.op] = sum(map(self._of_step, _steps(node)))
            return self._of_operation[node.op] + (node in self.analysis.masked)
        if self.scatters(node):
            return 3 * self.cpu.lanes + 2 * len(access.components)
        return 1 if len(access.components) == 1 else 3 * len(access.components)

    @staticmethod
    def _of_step(node: Instruction) -> int:
        latency = _latency(node)
        return (12 if latency > 10 else min(latency, 1)) * (1 + (node.op.result_type == "f64"))


class _Region:
    """The program or a loop's body, without the loops inside it."""

    def __init__(self, loop: Loop | None, depth: int, costs: _Costs) -> None:
        analysis, self._cpu = costs.analysis, costs.cpu
        nodes = list(outside_loops(loop.body if loop else analysis.program.body))
        self.loops = [node for node in nodes if isinstance(node, Loop)]
        self.all = [node for node in nodes if isinstance(node, Instruction)]
        self._vectors = [node for node in self.all if costs.is_vector(node)]
        self.depth, self.divergent = depth, loop in analysis.divergent
        branches = sum(isinstance(node, If) and node.condition in analysis.varying for node in nodes)
        self._is_sparse = bool(loop and branches) and any(node.op is ops.BARRIER for node in self.all)
        self.vector_cost = sum(map(costs.of_vector, self._vectors)) + 2 * branches + 1
        scalars = {*self.all}.difference(self._vectors)
        self._scalar_cost = _TURN + sum(node.op.is_arithmetic for node in scalars)
        self._scalar_cost += 3 * sum(isinstance(node.attrs, Access) for node in self.all)
        accesses = sum(isinstance(node.attrs, Access) for node in self._vectors)
        self.size = sum(node.op.name != "part" for node in self._vectors) - accesses + 4 * min(accesses, _MOST_IN_PLACE)
        self.size += 4 * branches + 8 * len(self.loops)
        live = analysis.live_at_head(loop) if loop else frozenset[Variable]()
        self.carried = live & {node.attrs for node in self._vectors if node.op is ops.SET}
        self._path, self._live = _longest_path(self._vectors), self._most_live() + len(self.carried)
        stored = {node.access.memory for node in self.all if node.op is ops.STORE} if loop else set()
        calls = sum(_latency(node) for node in self._vectors if isinstance(node.op, Routine))  # They overlap little.
        self._wait = max(self.chain({*self.carried, *stored}), calls // 2)
        self._decides = branches > 1 or any(
            node.op.name == "select" and node.args[0] in analysis.from_data for node in self._vectors
        )
        self._is_counted = bool(loop and self.divergent and counted(loop, analysis.makers))  # Asked of no other.
        if self.divergent and any(isinstance(node.attrs, Access) and costs.scatters(node) for node in self._vectors):
            # Who is left is hard to foresee, and unless a count decides it, the next loads wait for that.
            tests = sum(isinstance(node, If) and node.condition in analysis.from_data for node in nodes)
            only_reads = not any(node.op in ops.WRITES and _is_far(node) for node in self.all)
            unforeseen = _MISPREDICTED + self._path + _GATHER_WAIT * max(0, tests - 1) * only_reads
            self._wait = max(self._wait, _GATHER_WAIT + (0 if self._is_counted else unforeseen))

    def _most_live(self) -> int:
        last = {arg: position for position, node in enumerate(self._vectors) for arg in node.args}
        changes = Counter[int]()
        for position, node in enumerate(self._vectors):
            for result in node.results if node.op is not ops.GET else ():
                changes[position] += (size := 1 + (node.op.result_type == "f64"))
                changes[last.get(result, position)] -= size
        return max(accumulate(changes[position] for position in sorted(changes)), default=0)

    def chain(self, cells: set[object]) -> int:
        """The longest way from reading one of these variables or memories to writing one."""
        longest, ready = 0, dict[Operand, int]()
        for node in self._vectors:
            is_cell = (node.access.memory if isinstance(node.attrs, Access) else node.attrs) in cells
            starts = [ready[arg] for arg in node.args if arg in ready]
            if is_cell and node.op in (ops.SET, ops.STORE):
                longest = max([longest, *starts])
            elif is_cell or starts:
                ready.update(dict.fromkeys(node.results, max(starts, default=0) + _latency(node)))
        return longest

    def cycles(self, parts: int, group: int) -> float:
        """For each vector of the launch."""
        cpu = self._cpu
        spilled = max(0, 1 - cpu.registers / max(1, parts * self._live))
        operations = self._scalar_cost + parts * (self.vector_cost + spilled * len(self._vectors))
        wait = self._wait + _LATENCIES["load"] * (parts * (len(self.carried) + 1) >= cpu.registers)
        turn = max(operations / _ISSUED, wait, self._path * min(1, operations / parts / _IN_FLIGHT))
        turns = 1 / parts + (_SPARSE_TURNS * cpu.lanes / group if self._is_sparse and group else 0)
        return float(_TRIPS**self.depth * turn * turns * (1 + _WIDER_IDLE * self.divergent) ** parts.bit_length())

    def is_quicker_alone(self, analysis: Divergence) -> bool:
        """One work-item at a time needs no gathers, and waits for nobody. Lanes that loop alike may use strips."""
        if self.divergent and (self._decides or not self._is_counted):
            return False
        body = analysis.program.with_blocks([[*self.all]])
        scattered = analysis.from_data if self.divergent else from_data(body, analysis.varying)
        gathers = sum(node.op is ops.LOAD and node.args[0] in scattered for node in self.all)
        alone = sum(4 if isinstance(node.attrs, Access) else min(_latency(node), 1) for node in self.all)
        together = (gathers * _GATHERED + alone / _ISSUED / self._cpu.lanes) * _IDLE_LANES**self.divergent
        if alone / _ISSUED >= together or any(node.op in ops.WRITES for node in self.all):
            return False
        return all(self.chain({variable}) < together for variable in self.carried)


def _partings(analysis: Divergence) -> Iterator[int]:
    """The columns at which a group's work-items part, to loop in different ways."""
    body = analysis.program.body
    columns = {node.results[0] for node in instructions(body, ops.COLUMN)}
    bounds: dict[Operand, list[int]] = {}
    for test in instructions(body, *map(ops.operation, ("ult", "slt", "ule", "sle"))):
        if not columns.isdisjoint(test.args):
            bounds[test.results[0]] = [bound for bound in test.args if isinstance(bound, int) and bound]
    for node in walk(body):
        if isinstance(node, If) and node.condition in bounds and any(isinstance(x, Loop) for x in walk([node])):
            yield from bounds[node.condition]


def _is_far(node: Instruction) -> bool:
    return node.access.memory.scope == "launch" and node.access.memory.kind is not Kind.RESOURCE


def can_run_alone(analysis: Divergence) -> bool:
    """Atomics and shuffles are only written for vectors."""
    return not analysis.rows_vary and not any(analysis.program.instructions(ops.ATOMIC, ops.SHUFFLE))


class Choice(NamedTuple):
    analysis: Divergence
    width: int  # 1, or else whole vectors.
    price: float
    scatters: bool  # Some access needs an instruction for each lane.


def choose_width(analysis: Divergence, cpu: Cpu, group: int) -> Choice:
    """`group` is the number of work-items that a wavefront cannot go beyond, or 0."""
    program, costs = analysis.program, _Costs(analysis, cpu)
    regions = [_Region(None, 0, costs)]
    for region in regions:
        regions += [_Region(loop, region.depth + 1, costs) for loop in region.loops]
    innermost = [region for region in regions[1:] if not region.loops]
    may_run_alone = innermost and can_run_alone(analysis) and not any(instructions(program.body, ops.BARRIER))
    if may_run_alone and all(region.is_quicker_alone(analysis) for region in innermost):
        return Choice(analysis, 1, 0, False)
    most = 1 << ((group - 1) // cpu.lanes).bit_length() if group else 8
    accesses = (node for region in innermost for node in region.all if isinstance(node.attrs, Access))
    strided = (node for node in accesses if costs.scatters(node) and node.args[0] not in analysis.from_data)
    if walked := {node.access.memory for node in strided if _is_far(node)}:
        most = min(most, _MOST_ROWS_WALKED // max(2, len(walked)) // cpu.lanes)
    if any(region.divergent for region in innermost):  # One work-item may loop far longer than the rest.
        most = min(most, 4)
    if any(node.op is ops.LOAD for region in innermost or regions for node in region.all if costs.is_vector(node)):
        most = min(most, _WIDEST_WITH_LOADS // cpu.lanes)
    routines = {node.op: node for node in program.instructions() if isinstance(node.op, Routine)}
    size = sum(region.size for region in regions) + sum(1 for node in routines.values() for _ in _steps(node))
    if (row := row_length(program)) and not (innermost and row == row & -row):
        # Within one row, y is uniform. A second is worth it only where rows are short.
        rows = 2 if row == row & -row and row <= _SHORT_ROW and (size > _FEW or row == cpu.lanes) else 1
        most = min(most, rows * (row & -row) // cpu.lanes)
    most = min([most, *((bound & -bound) // cpu.lanes for bound in _partings(analysis) if bound % cpu.lanes == 0)])

    def price(parts: int) -> float:
        compiling = parts * (size + _FEW) / _WORTH_COMPILING
        return sum(region.cycles(parts, group) for region in regions) * (1 + compiling + 2 * compiling**2)

    least, best = min((price(parts), parts) for parts in (1, 2, 4, 8) if parts <= max(most, 1))
    return Choice(
        analysis, cpu.lanes * best, least, any(map(costs.scatters, instructions(program.body, *ops.ACCESSES)))
    )
