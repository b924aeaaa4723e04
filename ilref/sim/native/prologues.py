"""Works out, before a loop, which of its accesses the first iteration will reach, and the indexes that never change."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.builder import Builder
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, escapes, instructions, makers, variables_set
from ilref.sim.native.addresses import ALWAYS


def with_loops(block: list[Node], rewritten: Callable[[Loop, list[Node]], list[Node]]) -> list[Node]:
    """The innermost go first. `rewritten` is given a loop as it was, and its body as it now is."""
    made: list[Node] = []
    for node in block:
        if isinstance(node, Instruction):
            made.append(node)
        elif isinstance(node, Loop):
            made += rewritten(node, with_loops(node.body, rewritten))
        else:
            made.append(node.with_blocks([with_loops(inner, rewritten) for inner in node.blocks()]))
    return made


def only_if(into: Builder, reached: Operand) -> AbstractContextManager[None]:
    """Neighbours share a branch, so that their accesses can be merged."""
    if reached == ALWAYS:
        return into.inside(into.out)
    last = into.out[-1] if into.out else None
    return into.inside((last if isinstance(last, If) and last.condition is reached else into.branch(reached)).then)


def read_as(words: list[Variable], load: Instruction) -> list[Node]:
    """Instructions that give the load's results from those variables."""
    return [Instruction(ops.GET, (), (result,), word) for word, result in zip(words, load.results, strict=True)]


def _leaves(arm: list[Node]) -> bool:
    return bool(arm) and isinstance(arm[-1], Instruction) and arm[-1].op is ops.BREAK


def flattened(body: list[Node]) -> list[Node]:
    """Where one arm of a branch leaves the loop, the other is moved out to follow it."""
    made: list[Node] = []
    for node in body:
        if isinstance(node, If) and _leaves(node.then) != _leaves(node.otherwise):
            made.append(node.with_blocks([arm if _leaves(arm) else [] for arm in node.blocks()]))
            made += flattened(node.otherwise if _leaves(node.then) else node.then)
        else:
            made.append(node)
    return made


class Prologue(Builder):
    """For a body that is `flattened`. What it writes and nobody uses is left for `Liveness` to remove."""

    def __init__(self, body: list[Node]) -> None:
        super().__init__()
        self._body = body
        self._inside = set(makers(body))
        self._changed = variables_set(body)
        self._held: dict[Variable, Operand | None] = {}
        self._first: dict[Operand, Operand] = {}
        self._steady: set[Operand] = set()
        self.conditions: list[Operand] = []  # Those of the exits that have been passed.

    def steady(self, value: Operand) -> Operand | None:
        """What it is in every iteration."""
        return self._in_first(value) if value in self._steady or value not in self._inside else None

    def make_now(self, load: Instruction, index: Operand) -> None:
        """For one that the first iteration is sure to reach. What follows from it can then be worked out too."""
        self.add(replace(load, args=(index,)))
        self._inside.difference_update(load.results)

    def loaded_if(self, reached: Operand, load: Instruction, index: Operand, name: str) -> list[Variable]:
        """Variables with the load's words, or 0."""
        words, self.line = [Variable(f"{name}.{k}") for k in load.access.components], load.line
        self.out[:0] = [Instruction(ops.SET, (0,), (), word) for word in words]
        with only_if(self, reached):
            for word, value in zip(words, self.emit(ops.LOAD, (index,), load.attrs), strict=True):
                self.assign(word, value)
        return words

    def accesses(self) -> Iterator[tuple[Instruction, Operand]]:
        """Those outside any branch, each with the condition under which the first iteration gets there."""
        reached: Operand = ALWAYS
        for node in self._body:
            if isinstance(node, Instruction) and isinstance(node.attrs, Access):
                yield node, reached
            elif not escapes([node], *ops.JUMPS):
                self._follow(node)
            elif isinstance(node, If) and not all(node.blocks()) and (test := self._in_first(node.condition)):
                if not _leaves(node.then + node.otherwise):
                    return
                stays = self.compute("not", test) if node.then else test
                reached = stays if reached == ALWAYS else self.compute("both", reached, stays)
                self.conditions.append(node.condition)
            else:
                return

    def _in_first(self, value: Operand) -> Operand | None:
        return self._first.get(value) if value in self._inside else value

    def _follow(self, node: Node) -> None:
        args = [first for arg in node.args if (first := self._in_first(arg)) is not None]
        if not isinstance(node, Instruction):
            self._held.update(dict.fromkeys(write.variable for write in instructions([node], ops.SET)))
        elif node.op is ops.SET:
            self._held[node.variable] = args[0] if args else None
        elif node.op is ops.GET:
            if (
                first := self._held[node.variable] if node.variable in self._held else self.get(node.variable)
            ) is not None:
                self._first[node.results[0]] = first
            self._steady.update(() if node.variable in self._changed else node.results)
        elif node.op.is_arithmetic and len(args) == len(node.args):
            self._first[node.results[0]] = self.emit(node.op, args, node.attrs)[0]
            self._steady.update(node.results if all(self.steady(arg) is not None for arg in node.args) else ())
