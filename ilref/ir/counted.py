"""Recognises a loop that only a counter ends, and writes out its iterations without the test."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.addresses import Addresses, signed
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Value, instructions, makers, variables_set, walk

_COMPARISONS = ("eq", "ne", "ult", "ule", "slt", "sle")
_ROUNDS = ((40, 8), (160, 4), (400, 2))  # Up to so many operations, so many iterations go together.


class Counted(NamedTuple):
    body: list[Node]  # Without its test.
    together: int
    test: str
    leaves_if: bool
    counter: Variable
    ahead: int  # What is added to the counter before it is tested.
    step: int
    bound: Operand | Variable
    is_second: bool  # The counter is the test's second argument.

    def certain(self, into: Builder) -> Operand:
        """Written before the loop: a number of iterations that will surely pass the test."""
        return self._certain(into, *self._ends(into))

    def exactly(self, into: Builder) -> tuple[Operand, Operand]:
        """How many will pass, and whether that is so. It is not if the counter would miss its bound and wrap round."""
        start, bound = self._ends(into)

        def passes(trips: Operand) -> Operand:
            moved = into.compute("add", start, into.compute("mul", trips, self.step % (1 << 32)))
            return self._if_passed(into, moved, bound, 1)

        certain = self._certain(into, start, bound)
        if abs(self.step) == 1 and self.leaves_if == (self.test in ("eq", "ule", "sle")):  # It stops at its bound.
            return certain, 1
        trips = into.compute("add", certain, passes(certain))
        return trips, into.compute("both", into.compute("eq", passes(trips), 0), into.compute("ule", certain, trips))

    def _ends(self, into: Builder) -> tuple[Operand, Operand]:
        start = into.compute("add", into.get(self.counter), self.ahead % (1 << 32))
        return start, into.get(self.bound) if isinstance(self.bound, Variable) else self.bound

    def _certain(self, into: Builder, start: Operand, bound: Operand) -> Operand:
        distance = into.compute("sub", *((bound, start) if self.step > 0 else (start, bound)))
        return self._if_passed(into, start, bound, into.compute("udiv", distance, abs(self.step)))

    def _if_passed(self, into: Builder, count: Operand, bound: Operand, value: Operand) -> Operand:
        """Or else 0."""
        holds = into.compute(self.test, *((bound, count) if self.is_second else (count, bound)))
        return into.compute("select", holds, *((0, value) if self.leaves_if else (value, 0)))


class Increment(NamedTuple):
    write: Instruction
    op: str  # "add" or "sub".
    amount: Operand


def increments(body: list[Node]) -> dict[Variable, Increment]:
    """The variables that an iteration sets once, outside any branch, to what they held and some amount."""
    writes = Counter(write.variable for write in instructions(body, ops.SET))
    outermost = [node for node in body if isinstance(node, Instruction)]
    made: dict[Operand, Instruction] = {result: node for node in outermost for result in node.results}
    found = {}
    for write in outermost:
        total = made.get(write.args[0]) if write.op is ops.SET and writes[write.variable] == 1 else None
        if total and total.op.name in ("add", "sub"):
            for old, amount in (total.args, total.args[::-1])[: 1 + total.op.commutative]:
                if old in made and made[old].attrs == write.variable:
                    found[write.variable] = Increment(write, total.op.name, amount)
    return found


def counted(loop: Loop, definitions: Mapping[Operand, Instruction]) -> Counted | None:
    nodes = list(walk(loop.body))
    together = next((count for size, count in _ROUNDS if len(nodes) <= size), 0)
    exits = [node for node in loop.body if isinstance(node, If) and any(instructions([node], *ops.JUMPS))]
    if (
        not together
        or not exits
        or any(isinstance(node, Loop) for node in nodes)
        or len([*instructions(loop.body, *ops.JUMPS)]) != 1
    ):
        return None
    branch = exits[0]
    arms = [any(isinstance(node, Instruction) and node.op is ops.BREAK for node in arm) for arm in branch.blocks()]
    test, leaves_if = definitions.get(branch.condition), arms[0]
    if test and test.op.name == "not":
        test, leaves_if = definitions.get(test.args[0]), not leaves_if
    if not any(arms) or not test or test.op.name not in _COMPARISONS:
        return None
    staying = branch.otherwise if arms[0] else branch.then
    body = [kept for node in loop.body for kept in (staying if node is branch else [node])]
    counters = _Counters(loop)
    for is_second in (False, True):
        counter, bound = counters.of(test.args[is_second]), counters.fixed(test.args[not is_second])
        if counter and bound is not None:
            variable, ahead, step = counter
            # It must move towards the bound, and `eq` and `ne` must be waiting to reach it.
            rises = is_second == leaves_if
            if leaves_if == (test.op.name == "eq") if test.op.name in ("eq", "ne") else rises == (step > 0):
                return Counted(body, together, test.op.name, leaves_if, variable, ahead, step, bound, is_second)
    return None


class _Counters:
    def __init__(self, loop: Loop) -> None:
        self._addresses = Addresses(loop.body)
        self._made = makers(loop.body)
        self._changed = variables_set(loop.body)
        self._increments = increments(loop.body)
        self._at_head: dict[Operand, Variable] = {}  # What was read before the iteration set it.
        written: set[Variable] = set()
        for node in loop.body:
            if isinstance(node, Instruction) and node.op is ops.SET:
                written.add(node.variable)
            elif isinstance(node, Instruction) and node.op is ops.GET and node.variable not in written:
                self._at_head[node.results[0]] = node.variable

    def of(self, value: Operand) -> tuple[Variable, int, int] | None:
        """The counter that it follows, how far ahead of that it is, and the counter's step."""
        terms, ahead = self._addresses.sum(value)
        bases = [base for base, factor in terms.items() if factor == 1 and len(terms) == 1]
        variable = self._at_head.get(bases[0]) if bases else None
        if variable and (found := self._increments.get(variable)) and isinstance(found.amount, int) and found.amount:
            return variable, signed(ahead), signed(found.amount if found.op == "add" else -found.amount)
        return None

    def fixed(self, value: Operand) -> Operand | Variable | None:
        node = self._made.get(value)
        if not node:
            return value
        return node.variable if node.op is ops.GET and node.variable not in self._changed else None


def repeated(body: list[Node], times: int) -> list[Node]:
    """What one copy sets, the next uses directly, so that their accesses are seen to be neighbours."""
    held: dict[Variable, Operand] = {}
    return [node for _ in range(times) for node in copied(body, {}, held)]


def copied(block: list[Node], names: dict[Operand, Operand], held: dict[Variable, Operand]) -> list[Node]:
    """With new values, which it adds to `names`. `held` has what variables are known to hold."""
    out: list[Node] = []
    for node in block:
        args = tuple(names.get(arg, arg) for arg in node.args)
        if not isinstance(node, Instruction):
            known = {} if isinstance(node, Loop) else held
            out.append(node.with_blocks([copied(inner, names, dict(known)) for inner in node.blocks()], args))
            for inner in instructions([node], ops.SET):
                held.pop(inner.variable, None)
        elif node.op is ops.GET and node.variable in held:
            names[node.results[0]] = held[node.variable]
        else:
            results = tuple(Value() for _ in node.results)
            names.update(zip(node.results, results, strict=True))
            out.append(replace(node, args=args, results=results))
            if node.op in (ops.GET, ops.SET):
                held[node.variable] = (*args, *results)[0]
    return out
