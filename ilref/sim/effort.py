"""How much a primitive-tier program asks of each work-item, as far as that shows without running it."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.attributes import Access
from ilref.ir.nodes import Instruction, Loop, Node, Program, walk

_ACCESS = 16  # What a read or write may cost, in operations.


class Effort(NamedTuple):
    once: int  # For going through the whole program once, in operations.
    iteration: int  # For the dearest iteration of any loop, or 0 if there is none.

    def at_most(self, iterations: int) -> int:
        return self.once + iterations * self.iteration


def effort_of(program: Program) -> Effort:
    loops = [_outside_loops(node.body) for node in walk(program.body) if isinstance(node, Loop)]
    return Effort(_outside_loops(program.body) + sum(loops), max(loops, default=0))


def _outside_loops(block: list[Node]) -> int:
    total, pending = 1, [block]
    while pending:
        for node in pending.pop():
            if isinstance(node, Instruction):
                total += _ACCESS if isinstance(node.attrs, Access) else 1
            elif not isinstance(node, Loop):
                pending += node.blocks()
    return total
