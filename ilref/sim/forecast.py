"""Tells from its first trips how long a loop will last on NumPy, if all that ends it is a count."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from ilref.ir import ops
from ilref.ir.attributes import Mark
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, makers

_COMPARISONS = ("eq", "ne", "ult", "ule", "slt", "sle")
_TRIPS_SEEN = 6


def with_counts_marked(program: Program) -> Program:
    """Where a loop's one way out is to compare two integers, a `mark` with those comes before it."""
    return program.with_blocks([_marked(program.body, makers(program.body))])


def _marked(block: list[Node], made: dict[Operand, Instruction]) -> list[Node]:
    out = [x if isinstance(x, Instruction) else x.with_blocks([_marked(b, made) for b in x.blocks()]) for x in block]
    for loop in (node for node in out if isinstance(node, Loop)):
        if way_out := _only_way_out(loop):
            test = made.get(way_out.condition)
            test = made.get(test.args[0]) if test and test.op.name == "not" else test
            if test and test.op.name in _COMPARISONS:
                loop.body.insert(loop.body.index(way_out), Instruction(ops.MARK, test.args, (), Mark("count")))
    return out


def _only_way_out(loop: Loop) -> If | None:
    match list(_breaking(loop.body)):
        case [If() as branch] if not any(isinstance(x, If) for arm in branch.blocks() for x in _breaking(arm)):
            return branch
    return None


def _breaking(block: list[Node]) -> Iterator[Node]:
    for node in block:
        if isinstance(node, Instruction):
            if node.op is ops.BREAK:
                yield node
        elif isinstance(node, If) and any(_breaking(node.then + node.otherwise)):
            yield node


class Count:
    """Follows one work-item through one visit to a loop."""

    def __init__(self) -> None:
        self._gaps: list[int] = []
        self._times: list[float] = []

    @property
    def is_done(self) -> bool:
        return len(self._gaps) == _TRIPS_SEEN

    def seconds_left(self, a: int, b: int, now: float) -> float:
        """Takes what a trip compares. Gives 0 until it has seen enough, and unless the two close in by equal steps."""
        self._gaps.append((a - b + 2**31) % 2**32 - 2**31)
        self._times.append(now)
        steps = {before - after for before, after in pairwise(self._gaps)} if self.is_done else ()
        if len(steps) != 1 or not (step := min(steps)):
            return 0.0
        # The quickest trip, for another program may have held up the others.
        return max(0, self._gaps[-1] // step) * min(after - before for before, after in pairwise(self._times))
