"""Cuts a program down to what decides its branches, which shows an endless loop in a fraction of the time."""

from __future__ import annotations

from ilref.ir.interface import scope
from ilref.ir.nodes import Instruction, Program
from ilref.ir.passes.dead import remove_dead
from ilref.sim.expand import rebuilt

_WRITES = ("store", "atomic")


def skeleton(program: Program) -> Program | None:
    """A program whose loops run just as long, and that changes no buffer; None if the loops depend on such a change."""
    written = {node.attrs.memory for node in program.instructions() if node.op in _WRITES}
    kept: set[str] = set()
    while True:
        cut = remove_dead(_writing_only(program, kept))
        read = {node.attrs.memory for node in cut.instructions() if node.op == "load"} & written
        if any(scope(memory) == "launch" for memory in read):
            return None
        if read <= kept:
            return cut
        kept |= read


def _writing_only(program: Program, memories: set[str]) -> Program:
    def each(node: Instruction) -> list[Instruction]:
        if node.op == "atomic" and node.attrs.memory not in memories:
            # As a load it is dead, unless a branch depends on the memory.
            return [Instruction("load", node.args[:1], node.results, node.attrs, node.line)]
        dropped = node.op in ("barrier", "mark") or (node.op == "store" and node.attrs.memory not in memories)
        return [] if dropped else [node]

    return Program(program.interface, rebuilt(program.body, each))
