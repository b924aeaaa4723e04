"""Makes a load before its loop, if every iteration would load the same."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.counted import counted
from ilref.ir.lazy import lazy
from ilref.ir.memory import Memory
from ilref.ir.nodes import (
    Instruction,
    Loop,
    Node,
    Operand,
    Program,
    instructions,
    makers,
    memories_written,
    variables_set,
)
from ilref.sim.native.addresses import ALWAYS
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.prologues import Prologue, flattened, read_as, with_loops


def with_loads_hoisted(program: Program, rows_vary: bool) -> Program:
    """No two memories may share bytes."""
    hoister = _Hoister(program, rows_vary)
    body = with_loops(program.body, hoister.loop)
    return program.with_blocks([body]) if hoister.count else program


def _has_steady_index(body: list[Node]) -> bool:
    """A quick look, which spares most loops the rest."""
    moving: set[Operand | Variable] = {*variables_set(body)}
    for node in instructions(body):
        if node.op is ops.LOAD and node.args[0] not in moving and not node.access.memory.is_read_only:
            return True
        if node.attrs in moving or not moving.isdisjoint(node.args):
            moving.update(node.results)
    return False


class _Hoister:
    def __init__(self, program: Program, rows_vary: bool) -> None:
        self._program, self._rows_vary, self.count = program, rows_vary, 0

    @lazy
    def _analysis(self) -> Divergence:
        return Divergence(self._program, self._rows_vary)

    def _changing(self, loop: Loop) -> set[Memory]:
        """Unless a count ends it, a loop may be waiting for another group to write."""
        has_count = counted(loop, makers(loop.body))
        return memories_written(loop.body if has_count else self._program.body)

    def loop(self, loop: Loop, body: list[Node]) -> list[Node]:
        if not _has_steady_index(body):
            return [loop.with_blocks([body])]
        prologue, changing = Prologue(flat := flattened(body)), self._changing(loop)
        moved: dict[Instruction, tuple[Operand, Operand]] = {}  # When each is made, and its index.
        for node, reached in prologue.accesses():
            memory, index = node.access.memory, prologue.steady(node.args[0])
            if node.op is not ops.LOAD or index is None or memory.is_read_only or memory in changing:
                continue
            if reached == ALWAYS:
                prologue.make_now(node, index)
            if reached == ALWAYS or self._stays_as_it_is(node, prologue.conditions):
                moved[node] = reached, index
        reads: list[Node] = []
        for node, (reached, index) in moved.items():
            self.count += 1
            if reached != ALWAYS:
                reads += read_as(prologue.loaded_if(reached, node, index, f"steady{self.count}"), node)
        kept = [node for node in flat if node not in moved]
        return [*prologue.out, *reads, loop.with_blocks([kept])] if moved else [loop.with_blocks([body])]

    def _stays_as_it_is(self, load: Instruction, conditions: list[Operand]) -> bool:
        """What is the same for all would no longer be, under a branch that some skip."""
        varying = self._analysis.varying
        return not varying.isdisjoint(load.results) or varying.isdisjoint(conditions)
