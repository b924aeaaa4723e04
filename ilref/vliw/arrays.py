"""Keeps an `x#` array in registers, if every index is constant or if selects can stand in for the computed ones."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from ilref.ir import ops
from ilref.ir.attributes import Access, Mark, Variable
from ilref.ir.memory import Memory, memory_named
from ilref.ir.nodes import Instruction, Operand, Operands, Program
from ilref.ir.passes.constants import fold_constants
from ilref.ir.passes.copies import propagate_copies
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Rewriter
from ilref.isa.model import Watch
from ilref.spec.chips import Chip

WORD = 4

# A computed index costs a select for each word that it may reach. Past these limits, scratch memory is cheaper.
MOST_WORDS = 32  # That they reach, in one array.
MOST_SELECTS = 512  # For all the accesses to one array.
MOST_WORDS_IN_ALL = 96


@dataclass
class Watches:
    """What lets a run of the machine code warn as a run of the IL does."""

    accesses: list[Watch] = field(default_factory=list)  # Each has a `mark` on its index, with its place here.
    words: dict[Variable, Watch] = field(default_factory=dict)  # The first read of each.


def arrays_in_registers(program: Program, chip: Chip, optimize: bool) -> tuple[Program, Watches]:
    """Each word of such an array becomes a variable. As in the IL, a read past the end gives 0 and a write is lost."""
    sizes = program.interface.sizes
    if not any(memory_named(name).scope == "item" for name in sizes):
        return program, Watches()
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
        return program, Watches()
    unpacking = _Unpacking(program, chosen)
    program = unpacking.run()
    if optimize:
        tidying = Rewriter(program, [propagate_copies, partial(fold_constants, chip), reuse_repeats], True)
        tidying.assigned = set(unpacking.watches.words)  # An unwritten word stays a register, for the sanitizer to see.
        program = remove_dead(tidying.run())
    return program, unpacking.watches


def is_inside(watch: Watch, index: int) -> bool:
    access = watch.access
    return index * access.stride + access.offset + WORD * max(access.components) < watch.size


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
        self.watches = Watches()

    def translate(self, node: Instruction) -> Operands:
        if not isinstance(access := node.attrs, Access) or access.memory not in self.arrays:
            return self.add(node)
        index, size = node.args[0], self.sizes[access.memory.name]
        starts = [index * access.stride + access.offset] if isinstance(index, int) else _starts(access, size)
        lanes = [
            [self._word(node, start // WORD + k, size) for start in starts if start + WORD * k < size]
            for k in access.components
        ]
        results = tuple(self._load(index, words) for words in lanes) if node.op is ops.LOAD else ()
        for words, value in zip(lanes, node.args[1:], strict=False):
            self._store(index, words, value)
        watch = Watch(access, node.op is not ops.LOAD, size, node.line)
        if not (isinstance(index, int) and is_inside(watch, index)):
            self.emit(ops.MARK, (index,), Mark("watch", place=(len(self.watches.accesses),)))
            self.watches.accesses.append(watch)
        return results

    def _word(self, node: Instruction, number: int, size: int) -> Variable:
        memory = node.access.memory
        word = Variable(f"{memory}[{number}]")
        if node.op is ops.LOAD and word not in self.watches.words:
            self.watches.words[word] = Watch(Access(memory, WORD, WORD * number), False, size, node.line)
        return word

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
