"""Keeps an `x#` array in registers, if every index is constant or if selects can stand in for the computed ones."""

from __future__ import annotations

from collections import defaultdict

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.memory import Memory, memory_named
from ilref.ir.nodes import Instruction, Operand, Operands, Program
from ilref.ir.passes import optimise
from ilref.ir.rewrite import Rewriter
from ilref.spec.chips import Chip

WORD = 4

# A computed index costs a select for each word that it may reach. Past these limits, scratch memory is cheaper.
MOST_WORDS = 32  # That they reach, in one array.
MOST_SELECTS = 512  # For all the accesses to one array.
MOST_WORDS_IN_ALL = 96


def arrays_in_registers(program: Program, chip: Chip, optimize: bool) -> Program:
    """Each word of such an array becomes a variable. As in the IL, a read past the end gives 0 and a write is lost."""
    sizes = program.interface.sizes
    if not any(memory_named(name).scope == "item" for name in sizes):
        return program
    accesses: dict[Memory, list[Instruction]] = defaultdict(list)
    for node in program.instructions():
        if isinstance(node.attrs, Access) and node.attrs.memory.scope == "item":
            accesses[node.attrs.memory].append(node)
    chosen, room = set(), MOST_WORDS_IN_ALL if optimize else 0
    for memory, nodes in accesses.items():
        words = _selected_words(nodes, sizes[memory.name])
        if words is not None and words <= min(room, MOST_WORDS):
            chosen.add(memory)
            room -= words
    if not chosen:
        return program
    program = _Unpacking(program, chosen).run()
    return optimise(program, chip, ("copies", "constants", "repeats", "dead")) if optimize else program


def _selected_words(nodes: list[Instruction], size: int) -> int | None:
    """How many words computed indices can reach, or None if they would take too many selects."""
    computed = [node.access for node in nodes if not isinstance(node.args[0], int)]
    if sum(len(_starts(access, size)) * len(access.components) for access in computed) > MOST_SELECTS:
        return None
    return len({start // WORD + k for access in computed for start in _starts(access, size) for k in access.components})


def _starts(access: Access, size: int) -> range:
    """The byte that each index leads to, as far as the array goes."""
    return range(access.offset, size, access.stride)


class _Unpacking(Rewriter):
    def __init__(self, program: Program, arrays: set[Memory]) -> None:
        super().__init__(program, ())
        self.arrays, self.sizes = arrays, program.interface.sizes

    def translate(self, node: Instruction) -> Operands:
        if not isinstance(access := node.attrs, Access) or access.memory not in self.arrays:
            return self.add(node)
        index, size = node.args[0], self.sizes[access.memory.name]
        starts = [index * access.stride + access.offset] if isinstance(index, int) else _starts(access, size)
        lanes = [
            [Variable(f"{access.memory}[{start // WORD + k}]") for start in starts if start + WORD * k < size]
            for k in access.components
        ]
        if node.op is ops.LOAD:
            return tuple(self._load(index, words) for words in lanes)
        for words, value in zip(lanes, node.args[1:], strict=False):
            self._store(index, words, value)
        return ()

    def _store(self, index: Operand, words: list[Variable], value: Operand) -> None:
        for row, word in enumerate(words):
            if isinstance(index, int):
                self.assign(word, value)
            else:
                self.assign(word, self.compute("CNDE_INT", self.compute("XOR_INT", index, row), value, self.get(word)))

    def _load(self, index: Operand, words: list[Variable]) -> Operand:
        """Each bit of the index halves the choice."""
        choices = [self.get(word) for word in words] or [0]
        if isinstance(index, int):
            return choices[0]
        for bit in range((len(choices) - 1).bit_length()):
            odd = self.compute("AND_INT", index, 1 << bit)
            choices = [self._pick(odd, choices[k : k + 2]) for k in range(0, len(choices), 2)]
        return self.compute("CNDE_INT", self.compute("SETGT_UINT", len(words), index), 0, choices[0])

    def _pick(self, odd: Operand, pair: list[Operand]) -> Operand:
        return self.compute("CNDE_INT", odd, *pair) if len(pair) == 2 else pair[0]
