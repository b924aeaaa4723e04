"""Operators and conversions on words. A `char` or `short` fills a word, and is always kept widened."""

from __future__ import annotations

from ilref.opencl.emit import halves
from ilref.opencl.emit.builder import NEGATED, Builder, constants
from ilref.opencl.emit.code import Word, Words
from ilref.opencl.emit.halves import paired
from ilref.opencl.tree import Number
from ilref.opencl.typed.numbers import encoded, fitted
from ilref.opencl.types import BOOL, DOUBLE, FLOAT, VOID, Type

_RELATIONS = {"==": "eq", "!=": "ne", "<": "lt", ">=": "ge"}
_MIRRORED = {">": "<", "<=": ">="}
_BITWISE = {"&": "iand", "|": "ior", "^": "ixor"}
_FLOAT = {"+": "add", "-": "sub", "*": "mul_ieee"}
_DOUBLE = {"+": "dadd", "-": "dadd", "*": "dmul", "/": "ddiv"}
_INTEGER = {"+": "iadd", "*": "imul", "/": "udiv", "%": "umod", "<<": "ishl"}


def word_count(kind: Type) -> int:
    return -(-kind.size // 4) if kind.is_aggregate else kind.width * -(-kind.scalar.size // 4)


def split(words: Words, count: int) -> list[Words]:
    """Into so many elements."""
    step = len(words) // count
    return [words[k : k + step] for k in range(0, len(words), step)]


def words_of(values: tuple[Number, ...], kind: Type) -> Words:
    if kind.size <= 4 and not kind.is_float:
        return [int(value) & 0xFFFFFFFF for value in values]
    data = encoded(values, kind)
    return [int.from_bytes(data[k : k + 4], "little") for k in range(0, len(data), 4)]


class Arithmetic(Builder):
    def widened(self, words: Words, kind: Type) -> Words:
        return words if kind.size >= 4 or kind is BOOL else self.extracted(words, [0], 8 * kind.size, kind.signed)

    def converted(self, words: Words, have: Type, to: Type) -> Words:
        if to is VOID:
            return ()
        if have.width != to.width:
            return [*words] * to.width
        count, have, to = to.width, have.scalar, to.scalar
        if have is to:
            return words
        if DOUBLE in (have, to):
            return self.elements("f2d" if to is DOUBLE else "d2f", to.size // 4, split(words, count))
        if to is FLOAT and (known := constants(words)):
            return words_of(tuple(fitted(fitted(word, have), to) for word in known), to)
        if to is FLOAT:
            return self.lanes("itof" if have.signed else "utof", words)
        if have is FLOAT:
            return self.widened(self.lanes("ftoi" if to.signed or to.size < 4 else "ftou", words), to)
        if to.size == 8:
            return (
                words
                if have.size == 8
                else paired(words, self.lanes("ishr", words, [31]) if have.signed else [0] * count)
            )
        unchanged = have.size < to.size and (to.signed or not have.signed)
        return words if unchanged else self.widened(words[::2] if have.size == 8 else words, to)

    def unary(self, symbol: str, words: Words, kind: Type) -> Words:
        scalar = kind.scalar
        if symbol == "~":
            inverted = self.lanes("inot", words)
            return inverted if scalar.signed else self.widened(inverted, scalar)
        if scalar is FLOAT:
            return self.lanes("mov", words, last=NEGATED)
        if scalar is DOUBLE:
            return paired(words[::2], self.lanes("ixor", words[1::2], [1 << 31]))
        if scalar.size == 8 and self._by_halves("i64negate", words):
            return halves.negated(self, words)
        if scalar.size == 8:
            return self.elements("i64negate", 2, split(words, kind.width))
        return self.widened(self.lanes("inegate", words), scalar)

    def compared(self, symbol: str, a: Words, b: Words, kind: Type) -> Words:
        """A mask for each element."""
        if symbol in _MIRRORED:
            symbol, a, b = _MIRRORED[symbol], b, a
        # An area starts at address 0, and loops such as `for (; p >= first; p--)` step below that.
        signed = kind.signed or kind.kind == "pointer"
        sign = "" if kind.is_float else "i" if signed or symbol in ("==", "!=") else "u"
        if kind.scalar.size < 8:
            return self.lanes(sign + _RELATIONS[symbol], a, b)
        if sign and self._by_halves("i64eq", a, b):
            return halves.compared(self, _RELATIONS[symbol], a, b, sign)
        return self.elements(
            (f"{sign}64" if sign else "d") + _RELATIONS[symbol], 1, split(a, kind.width), split(b, kind.width)
        )

    def binary(self, symbol: str, a: Words, b: Words, kind: Type) -> Words:
        scalar = kind.scalar
        if symbol in _BITWISE:
            return self.lanes(_BITWISE[symbol], a, b)
        if scalar is FLOAT:
            return self.lanes(_FLOAT[symbol], a, b)
        if scalar is DOUBLE:
            return self.elements(
                _DOUBLE[symbol], 2, split(a, kind.width), split(b, kind.width), last="_neg(yw)" * (symbol == "-")
            )
        if scalar.size == 8:
            return self._long(symbol, a, b, kind)
        if symbol in ("<<", ">>") and scalar.size < 4:
            b = self.lanes("iand", b, [8 * scalar.size - 1])
        if symbol == ">>":
            return self.lanes("ishr" if scalar.signed else "ushr", a, b)
        return self.widened(self.difference(a, b) if symbol == "-" else self.lanes(_INTEGER[symbol], a, b), scalar)

    def _by_halves(self, mnemonic: str, *sources: Words) -> bool:
        """Constants go that way on any chip, since only operations on words are folded."""
        return not self.has(mnemonic) or all(map(constants, sources))

    def _long(self, symbol: str, a: Words, b: Words, kind: Type) -> Words:
        if symbol == "*":
            high = self.lanes("umul_high", a[::2], b[::2])
            for x, y in ((a[::2], b[1::2]), (a[1::2], b[::2])):
                high = self.lanes("iadd", high, self.lanes("imul", x, y))
            return paired(self.lanes("imul", a[::2], b[::2]), high)
        if symbol == "<<" and set(b) == {32}:
            return paired([0] * kind.width, a[::2])
        if symbol == ">>" and set(b) == {32}:
            return paired(a[1::2], self.lanes("ishr", a[1::2], [31]) if kind.signed else [0] * kind.width)
        mnemonic = {"<<": "i64shl", ">>": "i64shr" if kind.signed else "u64shr"}.get(symbol, "i64add")
        b = self.unary("-", b, kind) if symbol == "-" else b
        if self._by_halves(mnemonic, a, b):
            return (
                halves.added(self, a, b) if symbol in "+-" else halves.shifted(self, mnemonic.replace("64", ""), a, b)
            )
        return self.elements(mnemonic, 2, split(a, kind.width), split(b, kind.width))

    def packed(self, words: Words, kind: Type) -> Words:
        """As memory holds them. Bits past the end are unspecified."""
        size = 4 if kind.is_aggregate else kind.scalar.size
        if size >= 4:
            return words
        out: list[Word] = []
        for k, word in enumerate(words):
            if start := 8 * (k * size % 4):
                out[-1] = self.inserted(out[-1], word, start, 8 * size)
            else:
                out.append(word)
        return out

    def unpacked(self, words: Words, kind: Type) -> Words:
        size, count = 4 if kind.is_aggregate else kind.scalar.size, word_count(kind)
        words = [*words, *[0] * (-(-kind.size // 4) - len(words))]
        if size >= 4:
            return words[:count]
        holders, starts = [words[k * size // 4] for k in range(count)], [8 * (k * size % 4) for k in range(count)]
        return self.extracted(holders, starts, 8 * size, kind.signed)
