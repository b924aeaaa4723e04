"""Finds the branches and loops in which the work-items of a group may part ways.

A device hangs if they part at a barrier, so nothing is assumed: even a word that all load from one place may differ,
if anything writes to that memory.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.memory import Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, instructions
from ilref.sim.device import extras

_OWN = (ops.COLUMN, ops.ATOMIC, extras.IN_TURN, extras.LAUNCHED)


def jumps_out(node: Node) -> bool:
    """Whether it has a `break` or `continue` of the loop around it."""
    if isinstance(node, Instruction):
        return node.op in ops.JUMPS
    return isinstance(node, If) and any(map(jumps_out, node.then + node.otherwise))


@dataclass
class _Ends:
    """The variables that may differ at the head of a loop, and after it."""

    head: set[Variable] = field(default_factory=set)
    after: set[Variable] = field(default_factory=set)


class Uniformity:
    """`parting` has the outermost such nodes. Whatever is inside them may part too."""

    def __init__(self, body: list[Node], written: Collection[Memory]) -> None:
        self.parting: set[Node] = set()
        self._written = written
        self._varying: set[Operand] = set()
        self._ends: dict[Node, _Ends] = {}
        self._block(body, set(), None)

    def _block(self, block: list[Node], varying: set[Variable], loop: Loop | None) -> set[Variable]:
        """From the variables that may differ before it, which it changes, to those that may after."""
        for node in block:
            if isinstance(node, Instruction):
                self._instruction(node, varying, loop)
            elif isinstance(node, Loop):
                varying = self._loop(node, varying)
            elif node.args[0] in self._varying:
                self.parting |= {node, loop} if loop and jumps_out(node) else {node}
                varying |= _assigned(node)
            else:
                then, otherwise = (self._block(arm, set(varying), loop) for arm in node.blocks())
                varying = then | otherwise
        return varying

    def _loop(self, loop: Loop, varying: set[Variable]) -> set[Variable]:
        ends, before = self._ends.setdefault(loop, _Ends()), None
        ends.head |= varying
        while loop not in self.parting and before != (before := len(ends.head)):
            ends.head |= self._block(loop.body, set(ends.head), loop)
        return varying | _assigned(loop) if loop in self.parting else set(ends.after)

    def _instruction(self, node: Instruction, varying: set[Variable], loop: Loop | None) -> None:
        differs = not self._varying.isdisjoint(node.args)
        if node.op is ops.SET:
            (varying.add if differs else varying.discard)(node.variable)
        elif node.op in ops.JUMPS and loop:
            (self._ends[loop].after if node.op is ops.BREAK else self._ends[loop].head).update(varying)
        elif node.op is ops.GET:
            differs = node.variable in varying
        elif node.op is ops.LOAD:
            differs |= node.access.memory in self._written
        if differs or node.op in _OWN:
            self._varying.update(node.results)


def _assigned(node: Node) -> set[Variable]:
    return {inner.variable for inner in instructions([node], ops.SET)}
