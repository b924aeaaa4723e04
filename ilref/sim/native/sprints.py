"""Finds, in a short counted loop, the indexes that move by the same amount in every iteration.

Then it can be known how many iterations will neither end the loop nor leave a memory, and those need no tests.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.builder import Builder
from ilref.ir.counted import counted, increments
from ilref.ir.evaluate import evaluate
from ilref.ir.nodes import Instruction, Loop, Node, Operand, instructions, makers, variables_set, walk
from ilref.sim.native.addresses import own_arguments
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.patterns import Pattern

# Nodes. In a longer loop the tests cost little, and it would take long to compile twice, unless it has walks.
_SHORT, _LONGEST = 36, 120


class Sprint(NamedTuple):
    before: list[Node]  # Gives the values below, and each access's index in the coming iteration.
    trips: Operand  # That will surely pass the loop's test, for each lane.
    steps: dict[Instruction, Operand]  # What each iteration adds to the index of these accesses.
    body: list[Node]  # Without that test.
    bound: Operand | Variable  # Of its counter.
    is_cheap: bool  # It is worth compiling even with no walk.


def sprint_of(loop: Loop, analysis: Divergence) -> Sprint | None:
    """It adds to what the analysis knows to vary."""
    length, varying = sum(1 for _ in walk(loop.body)), analysis.varying
    found = counted(loop, analysis.makers) if length <= _LONGEST else None
    # How many iterations there are is likely to differ much between lanes, if their data tells.
    if not found or any(
        end in analysis.from_data and analysis.patterns.get(end) != Pattern(0) for end in (found.counter, found.bound)
    ):
        return None
    slopes = Slopes(found.body, varying)
    known = slopes.steps(node for node in found.body if isinstance(node, Instruction))
    trips = found.certain(slopes)
    slopes.note_what_varies()
    return (
        Sprint(slopes.out, trips, known, found.body, found.bound, length <= _SHORT and trips not in varying)
        if known
        else None
    )


class Slopes(Builder):
    """Writes the whole numbers that are followed, and what an iteration adds to each."""

    def __init__(self, body: list[Node], varying: set[Operand | Variable]) -> None:
        super().__init__()
        self._varying, self._slopes = varying, dict[Operand, Operand]()
        self._within = set(makers(body))
        self._changed = variables_set(body)
        fixed = {cell: each for cell, each in increments(body).items() if each.amount not in self._within}
        # To the counters that this iteration has not yet changed.
        self._added = {
            cell: each.amount if each.op == "add" else self._folded("sub", 0, each.amount)
            for cell, each in fixed.items()
        }

    def steps(self, nodes: Iterable[Instruction]) -> dict[Instruction, Operand]:
        """Follows these of the body, in order. It gives what is added to each access's index, where that is known."""
        steps = {}
        for node in nodes:
            self._follow(node)
            if isinstance(node.attrs, Access) and self._within.isdisjoint(own_arguments(node)):
                steps[node] = self._of(node.args[0])
        return {node: step for node, step in steps.items() if step is not None}

    def note_what_varies(self) -> None:
        """Of all that has been written."""
        varying = self._varying
        for node in instructions(self.out):
            varying.update(node.results if node.attrs in varying or not varying.isdisjoint(node.args) else ())

    def _of(self, value: Operand) -> Operand | None:
        return self._slopes.get(value) if value in self._within else 0

    def _follow(self, node: Instruction) -> None:
        if node.op is ops.SET:
            self._added.pop(node.variable, None)
        elif node.results and node.results[0] not in self._varying and (slope := self._slope(node)) is not None:
            self.add(node)
            self._slopes[node.results[0]] = slope

    def _slope(self, node: Instruction) -> Operand | None:
        if node.op is ops.GET:
            return self._added.get(node.variable) if node.variable in self._changed else 0
        if node.op.name not in ("add", "sub", "mul"):
            return None
        a, b = map(self._of, node.args)
        if a is None or b is None:
            return None
        if node.op.name != "mul":
            return self._folded(node.op.name, a, b)
        return None if a and b else self._folded("mul", a, node.args[1]) if a else self._folded("mul", node.args[0], b)

    def _folded(self, name: str, a: Operand, b: Operand) -> Operand:
        if isinstance(a, int) and isinstance(b, int):
            return evaluate(name, (a, b))
        return 0 if name == "mul" and not (a and b) else self.compute(name, a, b)
