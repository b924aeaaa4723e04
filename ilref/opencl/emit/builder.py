"""Appends instructions, folding what is constant and gathering each source into one register."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import cast

from ilref.opencl import limits
from ilref.opencl.emit.code import (
    COPY,
    Access,
    Cell,
    Instruction,
    Register,
    Shape,
    Whereabouts,
    Word,
    Words,
    fits_one_operand,
    new_cells,
)
from ilref.opencl.tokens import Token, TooLarge
from ilref.spec.chips import Chip
from ilref.spec.store import records

ONES = 0xFFFFFFFF
NEGATED = "_neg(xyzw)"


def signed(word: int) -> int:
    return word - (word >> 31 << 32)


_FOLDS: dict[str, Callable[..., int]] = {
    **{"iadd": operator.add, "imul": operator.mul, "iand": operator.and_, "ior": operator.or_, "ixor": operator.xor},
    "inot": lambda a: ~a,
    "inegate": lambda a: -a,
    "ffb_hi": lambda a: 32 - a.bit_length() if a else ONES,
    "umin": min,
    "umax": max,
    "ishl": lambda a, b: a << (b & 31),
    "ushr": lambda a, b: a >> (b & 31),
    "ishr": lambda a, b: signed(a) >> (b & 31),
    "ieq": lambda a, b: -(a == b),
    "ine": lambda a, b: -(a != b),
    "ult": lambda a, b: -(a < b),
    "uge": lambda a, b: -(a >= b),
    "ilt": lambda a, b: -(signed(a) < signed(b)),
    "ige": lambda a, b: -(signed(a) >= signed(b)),
    "imin": lambda a, b: min(a, b, key=signed),
    "imax": lambda a, b: max(a, b, key=signed),
    "udiv": lambda a, b: a // b if b else ONES,
    "umod": lambda a, b: a % b if b else ONES,
    "umul_high": lambda a, b: a * b >> 32,
}
_NEUTRAL = {"iadd": 0, "ior": 0, "ixor": 0, "ishl": 0, "ushr": 0, "ishr": 0, "imul": 1, "iand": ONES, "udiv": 1}
_COMMUTATIVE = ("iadd", "imul", "iand", "ior", "ixor")


def constants(words: Words) -> list[int] | None:
    return None if Cell in map(type, words) else cast("list[int]", [*words])


def _uniform(words: Words) -> int | None:
    first = words[0]
    return first if isinstance(first, int) and words.count(first) == len(words) else None


class Builder:
    def __init__(self, chip: Chip, at: Token) -> None:
        self.chip, self.at = chip, at
        self.code: list[Instruction | Access | Whereabouts] = []
        self._fixed: dict[str, list[Cell]] = {}
        self._steps = 0

    def has(self, mnemonic: str) -> bool:
        return self.chip.has(records("instruction")[mnemonic])

    def spend(self, steps: int = 1) -> None:
        self._steps += steps
        if self._steps > limits.STEPS:
            raise TooLarge(self.at, f"with its calls written out, the kernel takes more than {limits.STEPS:,} steps")

    def fixed(self, name: str) -> list[Cell]:
        if name not in self._fixed:
            register = Register(name=name)
            self._fixed[name] = [Cell(register, lane) for lane in range(4)]
        return self._fixed[name]

    def emit(self, text: str, shape: Shape, results: list[Cell], *sources: Words) -> Instruction:
        return self._append(text, shape, results, sources)

    def _append(self, text: str, shape: Shape, results: list[Cell], sources: Sequence[Words]) -> Instruction:
        self.spend()
        gathered = []
        for words in sources:
            gathered.append(words if len(words) == 1 or fits_one_operand(words) else self.copied(words))
        self.code.append(instruction := Instruction(text, shape, results, gathered, self.at))
        return instruction

    def control(self, text: str, *sources: Words) -> Instruction:
        return self.emit(text, Shape.CONTROL, [], *sources)

    @contextmanager
    def when(self, condition: Word) -> Iterator[None]:
        self.control("if_logicalnz {0}", [condition])
        yield
        self.control("endif")

    def copied(self, words: Words) -> list[Cell]:
        self.assign(cells := new_cells(len(words)), words)
        return cells

    def assign(self, cells: list[Cell], words: Words) -> None:
        """One `mov` for each pair of registers."""
        if 0 < len(cells) == len(words) and fits_one_operand(cells) and fits_one_operand(words):
            self.spend()
            self.code.append(Instruction(COPY, Shape.LANES, [*cells], [[*words]], self.at))
            return
        moves: dict[tuple[Register, Register | None], tuple[list[Cell], list[Word]]] = {}
        for cell, word in zip(cells, words, strict=True):
            targets, sources = moves.setdefault(
                (cell.register, None if isinstance(word, int) else word.register), ([], [])
            )
            targets.append(cell)
            sources.append(word)
        self.spend(len(moves))
        self.code += [
            Instruction(COPY, Shape.LANES, targets, [sources], self.at) for targets, sources in moves.values()
        ]

    def lanes(self, mnemonic: str, *sources: Words, last: str = "") -> Words:
        """Works on each lane. A source of one word serves them all, and `last` modifies the last source."""
        count = max(map(len, sources))
        if count > 1:
            sources = tuple([each if len(each) == count else [each[0]] * count for each in sources])
        if not last and (simple := self._simplified(mnemonic, sources)) is not None:
            return simple
        text, results = _text(mnemonic, len(sources)) + last, new_cells(count)
        if 0 < count <= 4:
            self._append(text, Shape.LANES, results, sources)
        else:
            for k in range(0, count, 4):
                self._append(text, Shape.LANES, results[k : k + 4], [each[k : k + 4] for each in sources])
        if mnemonic == "ishl" and isinstance(distance := sources[1][0], int):
            results[0].shifted = sources[0][0], distance & 31
        return results

    def word(self, mnemonic: str, *sources: Word) -> Word:
        return self.lanes(mnemonic, *[[each] for each in sources])[0]

    def elements(self, mnemonic: str, words: int, *sources: list[Words], last: str = "") -> Words:
        """For 64-bit numbers: one instruction for each element, which gives so many words."""
        results: list[Word] = []
        for operands in zip(*sources, strict=True):
            shape = Shape.PAIR if words == 2 else Shape.SCALAR
            results += self.emit(_text(mnemonic, len(sources)) + last, shape, new_cells(words), *operands).results
        return results

    def _simplified(self, mnemonic: str, sources: tuple[Words, ...]) -> Words | None:
        if mnemonic == "cmov_logical" and constants(sources[0]):
            return [chosen if condition else otherwise for condition, chosen, otherwise in zip(*sources, strict=True)]
        if mnemonic not in _FOLDS or not (isinstance(sources[0][0], int) or isinstance(sources[-1][0], int)):
            return None
        if all(map(constants, sources)):
            return [_FOLDS[mnemonic](*lane) & ONES for lane in zip(*sources, strict=True)]
        a, b = sources[0], sources[-1]
        if mnemonic in _COMMUTATIVE and _uniform(a) is not None:
            a, b = b, a
        if (number := _uniform(b)) is None:
            return None
        if number == _NEUTRAL.get(mnemonic):
            return a
        if number == 0:
            return b if mnemonic in ("imul", "iand") else None
        if mnemonic in ("imul", "udiv", "umod") and number & number - 1 == 0:
            if mnemonic == "umod":
                return self.lanes("iand", a, [number - 1])
            return self.lanes("ishl" if mnemonic == "imul" else "ushr", a, [number.bit_length() - 1])
        if mnemonic == "umod":
            return self.difference(a, self.lanes("imul", self._divided(a, number), b))
        return self._divided(a, number) if mnemonic == "udiv" else None

    def _divided(self, words: Words, divisor: int) -> Words:
        """By multiplying, as in Granlund and Montgomery's "Division by invariant integers" (1994)."""
        bits = divisor.bit_length()
        factor = -(-(1 << 31 + bits) // divisor)
        if factor * divisor - (1 << 31 + bits) <= 1 << bits - 1:
            return self.lanes("ushr", self.lanes("umul_high", words, [factor]), [bits - 1])
        high = self.lanes("umul_high", words, [(1 << 32 + bits) // divisor + 1 & ONES])
        half = self.lanes("ushr", self.difference(words, high), [1])
        return self.lanes("ushr", self.lanes("iadd", half, high), [bits - 1])

    def difference(self, a: Words, b: Words) -> Words:
        if constants(b):
            return self.lanes("iadd", a, self.lanes("inegate", b))
        return self.lanes("inegate", b) if _uniform(a) == 0 else self.lanes("iadd", a, b, last=NEGATED)

    def extracted(self, words: Words, starts: Words, bits: int, is_signed: bool) -> Words:
        """A field of each word, widened."""
        if not is_signed and _uniform(starts) == 0:
            return self.lanes("iand", words, [(1 << bits) - 1])
        if self.has("ubit_extract") and not (constants(words) and constants(starts)):
            return self.lanes("ibit_extract" if is_signed else "ubit_extract", [bits], starts, words)
        raised = self.lanes("ishl", words, self.difference([32 - bits], starts))
        return self.lanes("ishr" if is_signed else "ushr", raised, [32 - bits])

    def inserted(self, word: Word, field: Word, start: Word, bits: int) -> Word:
        if self.has("ubit_insert") and not (isinstance(field, int) and isinstance(start, int)):
            return self.word("ubit_insert", bits, start, field, word)
        mask = self.word("ishl", (1 << bits) - 1, start)
        kept = self.word("iand", word, self.word("inot", mask))
        return self.word("ior", kept, self.word("iand", self.word("ishl", field, start), mask))

    def picked(self, choices: list[Words], index: Word) -> Words:
        """No operand takes a lane's number from a register, so each bit of the index halves the choices."""
        bit = 1
        while len(choices) > 1:
            odd = [self.word("iand", index, bit)]
            pairs = [choices[k : k + 2] for k in range(0, len(choices), 2)]
            choices, bit = [self.lanes("cmov_logical", odd, pair[-1], pair[0]) for pair in pairs], bit * 2
        return choices[0]


@cache
def _text(mnemonic: str, sources: int) -> str:
    return mnemonic + " {d}, {0}, {1}, {2}, {3}"[: 4 + 5 * sources]
