"""Keeps doubles whole. A kernel holds one as two words, and parting or joining vectors of those takes shuffles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.expand.simplify import simplify
from ilref.ir.nodes import Instruction, Node, Operand, Operands, Program, instructions
from ilref.ir.rewrite import Rewriter

_PACK = ops.operation("pack")


class Double(Variable):
    """A variable of 64 bits."""


def with_double_variables(program: Program) -> Program:
    """Joins the variables that are read as the halves of a double, if they are always written together."""
    read = {node.results[0]: node.variable for node in instructions(program.body, ops.GET)}
    packed = (node.args for node in instructions(program.body, _PACK))
    pairs = dict.fromkeys((read[low], read[high]) for low, high in packed if low in read and high in read)
    counts = Counter(half for pair in pairs for half in pair)
    halves = {half: pair for pair in pairs if counts[pair[0]] == counts[pair[1]] == 1 for half in pair}
    if halves:
        _drop_those_written_apart(program.body, halves)
    return _Joining(program, halves).run() if halves else program


def _drop_those_written_apart(block: list[Node], halves: dict[Variable, tuple[Variable, Variable]]) -> None:
    waiting: dict[tuple[Variable, Variable], Variable] = {}  # The pairs of which one half has been written.

    def drop(*pairs: tuple[Variable, Variable]) -> None:
        for pair in pairs:
            del waiting[pair], halves[pair[0]], halves[pair[1]]

    for node in block:
        if not isinstance(node, Instruction):
            drop(*waiting)
            for inner in node.blocks():
                _drop_those_written_apart(inner, halves)
        elif isinstance(node.attrs, Variable) and (pair := halves.get(node.attrs)):
            if pair not in waiting:
                waiting |= {pair: node.attrs} if node.op is ops.SET else {}
            elif node.op is ops.SET and waiting[pair] != node.attrs:
                del waiting[pair]
            else:
                drop(pair)
    drop(*waiting)


class _Joining(Rewriter):
    def __init__(self, program: Program, halves: dict[Variable, tuple[Variable, Variable]]) -> None:
        super().__init__(program, [simplify])
        self._halves = halves
        self._written: dict[Variable, Operand] = {}
        self._read: dict[Variable, Operand] = {}  # Since the last write or block.

    def translate(self, node: Instruction) -> Operands:
        if not isinstance(node.attrs, Variable) or node.attrs not in self._halves:
            return self.add(node)
        low, high = self._halves[node.attrs]
        whole = Double(f"{low.name}, {high.name}")
        if node.op is ops.GET:
            return (self.compute("low" if node.attrs == low else "high", self._value_of(whole)),)
        self._written[node.attrs] = node.args[0]
        if low in self._written and high in self._written:
            self.assign(whole, self.compute("pack", self._written.pop(low), self._written.pop(high)))
            self._read.pop(whole, None)
        return ()

    def _value_of(self, whole: Variable) -> Operand:
        """Both halves must come from one value, to be seen as that value again."""
        if whole not in self._read:
            self._read[whole] = self.get(whole)
        return self._read[whole]

    @contextmanager
    def inside(self, block: list[Node]) -> Iterator[None]:
        self._read.clear()
        with super().inside(block):
            yield
        self._read.clear()


def loads_of_doubles(program: Program) -> set[Operand]:
    """The words of each load that is only used as doubles."""
    packs = Counter(node.args for node in instructions(program.body, _PACK))
    uses = Counter(arg for node in program.nodes() for arg in node.args) if packs else Counter()
    found: set[Operand] = set()
    for node in instructions(program.body, ops.LOAD) if packs else ():
        pairs = list(zip(node.results[::2], node.results[1::2], strict=False))
        if 2 * len(pairs) == len(node.results) and all(uses[a] == uses[b] == packs[a, b] > 0 for a, b in pairs):
            found.update(node.results)
    return found
