"""Cuts a program down to what decides its branches, which shows an endless loop in a fraction of the time."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Program, memories_written, rebuilt
from ilref.ir.passes.dead import remove_dead

_NO_BEARING = (ops.BARRIER, ops.MARK, ops.CHECK, ops.RECALL, ops.REMEMBER)


def skeleton(program: Program) -> Program | None:
    """A program whose loops run just as long, and that changes no buffer; None if the loops depend on such a change."""
    written = memories_written(program.body)
    kept: set[Memory] = set()
    while True:
        cut = remove_dead(_writing_only(program, kept))
        read = {node.access.memory for node in cut.instructions() if node.op is ops.LOAD} & written
        if any(memory.scope == "launch" for memory in read):
            return None
        if read <= kept:
            return cut
        kept |= read


def _writing_only(program: Program, memories: set[Memory]) -> Program:
    def each(node: Instruction) -> list[Instruction]:
        if node.op is ops.ATOMIC and node.access.memory not in memories:
            # As a load it is dead, unless a branch depends on the memory.
            return [Instruction(ops.LOAD, node.args[:1], node.results, node.access._replace(update=""), node.line)]
        dropped = node.op in _NO_BEARING or (node.op is ops.STORE and node.access.memory not in memories)
        return [] if dropped else [node]

    return Program(program.interface, rebuilt(program.body, each))
