"""The words that the host passes to a kernel by value, which spares it loads and long divisions."""

from __future__ import annotations

from collections.abc import Container

import numpy as np

from ilref.ir import ops
from ilref.ir.builder import Builder
from ilref.ir.memory import SHAPES, Kind, Memory
from ilref.ir.nodes import Instruction, Node, Operand
from ilref.sim.device import extras
from ilref.sim.job import Job

# These come first. The last three are the `divisor` of the columns.
LAUNCH_WORDS = ("most_iterations", "first_item", "end_item", "columns", "multiplier", "first_shift", "second_shift")
_CONSTANT_KINDS = {Kind.CONSTANTS, Kind.IMMEDIATE, Kind.LOOP_CONSTANTS, Kind.INTERPOLANT, *SHAPES}
_MOST_WORDS = 104  # A device need take no more than 1,024 bytes of arguments.


def divisor(number: int) -> tuple[int, int, int]:
    """Granlund and Montgomery's multiplier and shifts, which divide any word by the number."""
    bits = max(number - 1, 0).bit_length()
    return ((1 << bits) - number << 32) // number + 1 if number else 0, min(bits, 1), max(bits - 1, 0)


def constant_end(node: Instruction) -> int | None:
    """The byte after the last, if this loads whole words of constants from a fixed place."""
    if node.op is ops.LOAD and isinstance(index := node.args[0], int):
        memory, stride, offset, components, size, _ = node.access
        if memory.kind in _CONSTANT_KINDS and size == 4:
            return ((index * stride + offset) // 4 + components[-1] + 1) * 4
    return None


def word_at(job: Job, memory: Memory, word: int) -> int:
    return int(np.frombuffer(job.buffers[memory].data, np.uint32, 1, 4 * word)[0])


def _words_of(node: Instruction, end: int) -> list[tuple[Memory, int]]:
    components = node.access.components
    return [(node.access.memory, end // 4 - 1 - components[-1] + component) for component in components]


class Words:
    def __init__(self, unfit: Container[Memory]) -> None:
        self.count, self._unfit = len(LAUNCH_WORDS), unfit
        self.constants: dict[tuple[Memory, int], int] = {}  # From a memory and a word of it, to its place here.
        self.divisors: dict[int, int] = {}  # From a constant's place, to that of its `divisor`.
        self._places: dict[Operand, int] = {}

    def take(self, count: int) -> int:
        self.count += count
        return self.count - count

    def rewritten(self, node: Instruction) -> list[Node]:
        if self.count < _MOST_WORDS:
            if (end := constant_end(node)) and node.access.memory not in self._unfit:
                return self._constant(node, end)
            if node.op.name in ("udiv", "urem") and node.args[1] in self._places:
                return self._division(node)
        return [node]

    def _constant(self, node: Instruction, end: int) -> list[Node]:
        for word, result in zip(_words_of(node, end), node.results, strict=True):
            if word not in self.constants:
                self.constants[word] = self.take(1)
            self._places[result] = self.constants[word]
        return [Instruction(extras.WORD, (self._places[x],), (x,), None, node.line) for x in node.results]

    def _division(self, node: Instruction) -> list[Node]:
        into, (number, by) = Builder(), node.args
        if (place := self._places[by]) not in self.divisors:
            self.divisors[place] = self.take(3)
        multiplier, first, second = (into.emit(extras.WORD, (self.divisors[place] + k,))[0] for k in range(3))
        high = into.compute("umulh", number, multiplier)
        rest = into.compute("lshr", into.compute("sub", number, high), first)
        found = into.compute("lshr", into.compute("add", high, rest), second)
        if node.op.name == "urem":
            found = into.compute("sub", number, into.compute("mul", found, by))
        into.add(Instruction(ops.operation("select"), (into.compute("ne", by, 0), found, 0xFFFFFFFF), node.results))
        return into.out
