"""Where each word goes unchanged: through variables, selects and memory. Every life of a variable is kept apart."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access, Fetch, Input, Variable
from ilref.ir.memory import ENTRY_REGISTERS, Memory, kind_of, memory_named
from ilref.ir.nodes import Assignments, If, Instruction, Loop, Node, Operand, Program, Switch, Value

_Held = dict[Variable, Operand]


class Words(NamedTuple):
    """Word `first` of a memory and, unless `period` is 0, every word that lies a multiple of that away."""

    memory: Memory
    first: int
    period: int = 0

    def overlaps(self, other: Words) -> bool:
        period = math.gcd(self.period, other.period)
        return (self.first - other.first) % period == 0 if period else self.first == other.first


class Stored(NamedTuple):
    """What the kernel writes to some words, as against what it finds there."""

    words: Words


def words_of(access: Access, index: Operand) -> list[Words]:
    """For each component."""
    starts = [access.offset + component * access.size for component in access.components]
    if isinstance(index, int):
        return [Words(access.memory, (index * access.stride + start) // 4) for start in starts]
    period = access.stride // 4 if access.stride and access.stride % 4 == 0 else 1
    return [Words(access.memory, start // 4 % period, period) for start in starts]


def moved_arguments(node: Instruction) -> tuple[Operand, ...]:
    """The arguments of a move or select that may become its result."""
    if node.op is ops.ASSUMED or (node.op.name == "MOV" and not node.modifiers.on_result):
        return node.args
    return node.args[1:] if node.op.name.startswith(("CND", "select")) and len(node.args) == 3 else ()


def reached(starts: Iterable[Hashable], *graphs: Mapping[Hashable, list[Hashable]]) -> set[Hashable]:
    """The starts, constants aside, and all that the graphs lead to from them."""
    pending = [start for start in starts if not isinstance(start, int)]
    found = set(pending)
    while pending:
        node = pending.pop()
        for graph in graphs:
            for other in graph.get(node, ()):
                if other not in found and not isinstance(other, int):
                    found.add(other)
                    pending.append(other)
    return found


class Moves:
    """A graph whose nodes are values, `Words` and `Stored`.

    With `for_certain`, a load takes nothing from a store that only a computed index may make it meet.
    """

    def __init__(self, program: Program, for_certain: bool = False) -> None:
        self.onward: dict[Hashable, list[Hashable]] = defaultdict(list)
        self.backward: dict[Hashable, list[Hashable]] = defaultdict(list)
        self.read: dict[Memory, set[Words]] = defaultdict(set)
        self.written: dict[Memory, set[Words]] = defaultdict(set)
        self.takes_constant: dict[Hashable, set[int]] = defaultdict(set)
        self.has_guesses = False
        self._functions = program.functions
        self._assigned_in = Assignments(program).within
        self._block(program.body, {}, {})
        for node in program.instructions():
            self._instruction(node)
        for memory, written in self.written.items():
            read = self.read.get(memory, set())
            pairs = [(words, words) for words in written & read]
            pairs += [
                *product(written, (x for x in read if x.period)),
                *product((x for x in written if x.period), read),
            ]
            for source, target in pairs:
                is_guess = bool(source.period or target.period)
                if source.overlaps(target) and not (is_guess and for_certain):
                    self.has_guesses |= is_guess
                    self._link(Stored(source), target)

    def _link(self, source: Hashable, target: Hashable) -> None:
        if isinstance(source, int):
            self.takes_constant[target].add(source)
        else:
            self.onward[source].append(target)
            self.backward[target].append(source)

    def _reads(self, places: Iterable[Words], results: Iterable[Value]) -> None:
        for words, result in zip(places, results, strict=False):
            self.read[words.memory].add(words)
            self._link(words, result)

    def _writes(self, places: Iterable[Words], values: Iterable[Operand]) -> None:
        for words, value in zip(places, values, strict=False):
            self.written[words.memory].add(words)
            self._link(value, Stored(words))

    def _instruction(self, node: Instruction) -> None:
        match node.attrs:
            case Access() as access:
                places = words_of(access, node.args[0])
                self._reads(places, node.results)
                if node.op is not ops.LOAD:
                    self._writes(places, node.args[2:] if access.update == "cmpxchg" else node.args[1:])
            case Fetch(image) if image and node.op.has_effect:
                self._writes(_lanes(image), node.args[4:])
            case Fetch(image, mode=channel) if image and not node.op.name.startswith("GET_"):
                gathers = node.op.name.startswith(("GATHER", "FETCH4"))
                self._reads([Words(image, channel % 4, 4)] * 4 if gathers else _lanes(image), node.results)
            case Input(name, lane) if kind_of(name) in ENTRY_REGISTERS:
                self._reads([Words(memory_named(name), lane, 4)], node.results)
            case Memory() as output:
                self._writes(_lanes(output), node.args)
            case _:
                for arg in moved_arguments(node):
                    self._link(arg, node.results[0])

    def _block(self, block: list[Node], held: _Held, jumps: dict[Hashable, _Held]) -> bool:
        """Follows the variables. `jumps` has the values that meet where each jump leads. False if none gets through."""
        for node in block:
            if not isinstance(node, Instruction):
                self._statement(node, held, jumps)
            elif node.op is ops.SET:
                held[node.variable] = node.args[0]
            elif node.op is ops.GET:
                self._link(held.get(node.variable, 0), node.results[0])
            elif node.op is ops.CALL:
                self._block(self._functions[node.callee], held, {})
            elif node.op in ops.JUMPS:
                self._arrive(held, jumps[node.attrs or node.op])
                return False
        return True

    def _arrive(self, held: _Held, meeting: _Held) -> None:
        for variable, joined in meeting.items():
            self._link(held.get(variable, 0), joined)

    def _statement(self, node: If | Loop | Switch, held: _Held, jumps: dict[Hashable, _Held]) -> None:
        changed = self._assigned_in(node.blocks())
        after: _Held = {variable: Value() for variable in changed}
        if isinstance(node, If):
            for arm in node.blocks():
                if self._block(arm, inside := dict(held), jumps):
                    self._arrive(inside, after)
        elif isinstance(node, Loop):
            head: _Held = {variable: Value() for variable in changed}
            self._arrive(held, head)
            if self._block(node.body, inside := held | head, jumps | {ops.BREAK: after, ops.CONTINUE: head}):
                self._arrive(inside, head)
        else:
            self._cases(node, held, after, jumps | {node.label: after})
        held |= after

    def _cases(self, switch: Switch, held: _Held, after: _Held, jumps: dict[Hashable, _Held]) -> None:
        falling: _Held | None = None
        for case in switch.cases:
            inside = dict(held)
            if falling is not None:
                start: _Held = {variable: Value() for variable in after}
                self._arrive(held, start)
                self._arrive(falling, start)
                inside |= start
            falling = inside if self._block(case.body, inside, jumps) else None
        if falling is not None:
            self._arrive(falling, after)
        if all(case.value is not None for case in switch.cases):
            self._arrive(held, after)


def _lanes(memory: Memory) -> Iterator[Words]:
    return (Words(memory, lane, 4) for lane in range(4))
