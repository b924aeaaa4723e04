"""Finds the loops that make one atomic update out of `cmpxchg`, as for a sum of floats.

In lockstep, all who want one word expect the same of it, so each round is won by the first of them that is left. That
can take as many rounds as there are work-items, and gives just what they would get by taking turns.
"""

from __future__ import annotations

from collections.abc import Iterator

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, escapes, instructions, makers, variables_set, walk
from ilref.sim.native.addresses import address_and_data, has_scalar_form
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.repeats import Routine

_DEEPEST, _SHORT = 6, 12  # Operations that make the new word.


def retries_in(block: list[Node], analysis: Divergence, is_apart: bool) -> Iterator[Loop]:
    """`is_apart` says that no two memories share bytes."""
    for position, node in enumerate(block):
        if (
            isinstance(node, Loop)
            and (swap := _only_swap(node))
            and _Retry(node, swap, analysis).holds(block[:position], is_apart)
        ):
            yield node
        elif not isinstance(node, Instruction):
            for inner in node.blocks():
                yield from retries_in(inner, analysis, is_apart)


def is_better_in_turn(retry: Loop) -> bool:
    """From the first try on. Vectors only gain on long arithmetic, or on words that lie side by side."""
    address, _ = address_and_data(next(instructions(retry.body, ops.ATOMIC)))
    steps = [node for node in instructions(retry.body) if node.op.is_arithmetic]
    return (
        bool(address.own or not address.ramp)
        and len(steps) <= _SHORT
        and not any(isinstance(x.op, Routine) for x in steps)
    )


def _only_swap(loop: Loop) -> Instruction | None:
    writes = list(instructions(loop.body, *ops.WRITES))
    return writes[0] if [write.access.update for write in writes] == ["cmpxchg"] and writes[0] in loop.body else None


class _Retry:
    def __init__(self, loop: Loop, swap: Instruction, analysis: Divergence) -> None:
        self._loop, self._swap, self._analysis = loop, swap, analysis
        address, (self._expected, _) = address_and_data(swap)
        self._index = address[:3]
        self._exit = next((node for node in loop.body if isinstance(node, If) and escapes([node], *ops.JUMPS)), None)

    def holds(self, before: list[Node], is_apart: bool) -> bool:
        body = self._loop.body
        if not all(has_scalar_form(node) and not isinstance(node, Loop) for node in walk(body)):
            return False
        if (failing := self._on_failure()) is None or not makers(body).keys().isdisjoint(self._index):
            return False
        if not all(self._is_harmless(load, failing, is_apart) for load in instructions(body, ops.LOAD)):
            return False
        carried, read = variables_set(body) & self._analysis.live_at_head(self._loop), self._made(self._expected)
        if not read or read not in failing:
            return False
        if read.op is not ops.GET:
            return self._is_look(self._expected) and not carried
        if not (expected := self._held(read.variable, before, failing)) or not self._are_fresh(*expected):
            return False
        return all((pair := self._held(cell, before, failing)) and self._follow(*pair, expected) for cell in carried)

    def _is_harmless(self, load: Instruction, failing: list[Node], is_apart: bool) -> bool:
        """Whether what the last try reads, and what any try warns of, is the same however many tries there are."""
        body = self._loop.body
        is_first = load in body[: body.index(self._swap)]
        if self._is_look(load.results[0]):
            return is_first or (self._exit is not None and load in failing[failing.index(self._exit) :])
        is_steady = makers(body).keys().isdisjoint(address_and_data(load)[0][:3])
        return is_first and is_steady and is_apart and load.access.memory != self._swap.access.memory

    def _made(self, value: Operand) -> Instruction | None:
        return self._analysis.makers.get(value)

    def _is_look(self, value: Operand) -> bool:
        """At the same word."""
        load = self._made(value)
        if not load or load.op is not ops.LOAD:
            return False
        return load.access == self._swap.access._replace(update="") and address_and_data(load)[0][:3] == self._index

    def _on_failure(self) -> list[Node] | None:
        """What every iteration but the last does, if the loop ends just when the swap succeeds."""
        body = self._loop.body
        jumps = [*instructions(body, *ops.JUMPS)]
        if not self._exit or [jump.op for jump in jumps] != [ops.BREAK]:
            return None
        test, (leaving, staying) = self._made(self._exit.condition), self._exit.blocks()
        if not test or test.op.name not in ("eq", "ne") or {*test.args} != {self._expected, *self._swap.results}:
            return None
        leaving, staying = (leaving, staying) if test.op.name == "eq" else (staying, leaving)
        return [*body, *staying] if jumps[0] in leaving else None

    def _held(self, cell: Variable, before: list[Node], failing: list[Node]) -> tuple[Operand, Operand] | None:
        """At the start, and after each failure."""
        writes = [write for write in instructions(self._loop.body, ops.SET) if write.variable == cell]
        start = next((node for node in reversed(before) if cell in variables_set([node])), None)
        is_plain = len(writes) == 1 and writes[0] in failing
        return (start.args[0], writes[0].args[0]) if is_plain and isinstance(start, Instruction) else None

    def _are_fresh(self, first: Operand, again: Operand) -> bool:
        """Whether all who want one word start alike, and then expect what is there."""
        return (isinstance(first, int) or self._is_look(first)) and (
            again in self._swap.results or self._is_look(again)
        )

    def _follow(self, first: Operand, again: Operand, expected: tuple[Operand, Operand], depth: int = 0) -> bool:
        """Whether both are made in one way from what is expected, so that it cannot show which try succeeded."""
        if (first, again) == expected or first == again:
            return True
        a, b = self._made(first), self._made(again)
        if not (a and b and a.op is b.op and a.op.is_arithmetic and depth < _DEEPEST):
            return False
        return all(self._follow(*pair, expected, depth + 1) for pair in zip(a.args, b.args, strict=True))
