"""Makes arithmetic terms, undoing on the way what compilers and the chip's few operations did to them."""

from __future__ import annotations

import operator

from ilref.ir.bits import ALL_ONES, ONE
from ilref.port.maker import Maker, signed, without_cast
from ilref.port.terms import F32, I32, U32, Term, Type

_FOLDED = {"add": operator.add, "mul": operator.mul, "and": operator.and_, "or": operator.or_, "xor": operator.xor}
_LOGICAL = {"and": "both", "or": "either", "xor": "ne"}
_WHOLE = ("round", "trunc", "floor", "ceil")
_DEPTH = 6  # How far a rule looks into a term.


def possible_bits(term: Term, depth: int = _DEPTH) -> int:
    """Those that may be set."""
    everything, args = (1 << term.type.bits) - 1, term.args
    if term.value is not None:
        return term.value
    if term.most is not None:
        return (1 << term.most.bit_length()) - 1
    if term.op == "convert" and args[0].type.scalar in ("u8", "u16") and not term.type.is_float:
        return (1 << args[0].type.bits) - 1
    if not depth or term.type != U32 or term.op not in ("and", "or", "xor", "select", "shl", "shr"):
        return everything
    a, b = (possible_bits(arg, depth - 1) for arg in args[-2:])
    if term.op in ("shl", "shr"):
        return everything if args[1].value is None else (a << b if term.op == "shl" else a >> b) & everything
    return a & b if term.op == "and" else a | b


class Terms(Maker):
    def convert(self, term: Term, scalar: str) -> Term:
        kind, source = Type(scalar), term.args[0] if term.args else term
        if not (kind.is_float or term.type.is_float) and kind.bits < term.type.bits == 32:
            term = self._for_bits(self.bits(term, "u32"), (1 << kind.bits) - 1)
            if term.value is not None:
                return self.constant(term.value, kind)
            return (
                term.args[0] if term.op == "convert" and term.args[0].type == kind else self.make("convert", kind, term)
            )
        if not kind.is_float and term.op == "trunc":
            return self.convert(source, scalar)
        if term.op == "convert" and possible_bits(source) < 1 << 24 and source.type.scalar[0] == "u":
            return (
                self.bits(source, scalar)
                if source.type.bits == kind.bits and not kind.is_float
                else self.make("convert", kind, source)
            )
        if term.op == "bits" and term.type == I32 and source.type == U32 and possible_bits(source) < 1 << 31:
            return self.convert(source, scalar)
        return self.make("convert", kind, term)

    def compare(self, op: str, a: Term, b: Term, scalar: str) -> Term:
        """A byte address that became an index is compared as one."""
        for address, limit in ((a, b), (b, a)) if op not in ("eq", "ne") and scalar in ("u32", "i32") else ():
            scaled = address.args[0] if address.op == "add" else address
            if scaled.op == "shl" and (var := scaled.args[0].var) and var.is_index and 0 < (limit.value or 0) < 1 << 31:
                x, y = (self._exactly(self.bits(side, "u32"), 1 << (scaled.args[1].value or 0), 2) for side in (a, b))
                if x and y:
                    return super().compare(op, x, y, scalar)
        return super().compare(op, a, b, scalar)

    def real(self, op: str, kind: Type, *args: Term) -> Term:
        args = tuple(self.bits(arg, kind.scalar) for arg in args)
        a, b = args[0], args[-1]
        if op == "add" and "neg" in (a.op, b.op):
            return self.real("sub", kind, a, b.args[0]) if b.op == "neg" else self.real("sub", kind, b, a.args[0])
        if not self.language.is_exact and (found := self._built_in(op, a, b)):
            return found
        if op == "mul" and kind == F32 and ONE in (a.value, b.value):
            other = b if a.value == ONE else a
            # Times one only flushes a denormal, and arithmetic gives none.
            if other.op in ("add", "sub", "mul", "div", "convert", "sqrt") or not self.language.is_exact:
                return other
        if op in _WHOLE and (a.op in _WHOLE or (a.op == "convert" and not a.args[0].type.is_float)):
            return a
        return self.make(op, kind, *args)

    def _built_in(self, op: str, a: Term, b: Term) -> Term | None:
        """What a shader compiler made of GLSL's functions."""
        if op == "sub" and b.op == "floor" and b.args[0] is a:
            return self.make("fract", a.type, a)
        if op == "max" and any(x.op == "neg" and x.args[0] is y for x, y in ((a, b), (b, a))):
            return self.make("abs", a.type, a.args[0] if a.op == "neg" else a)
        if (
            op == "min"
            and a.op == "max"
            and a.type == F32
            and b.value is not None
            and (a.args[1].value or 0) >> 31 > b.value >> 31
        ):
            return self.make("clamp", a.type, *a.args, b)
        if op == "sqrt" and a.op == "dot" and a.args[0] is a.args[1]:
            return self.make("length", a.type, a.args[0])
        return None

    def integer(self, op: str, a: Term, b: Term, scalar: str = "u32") -> Term:
        """Sums and products are unsigned, because the languages leave signed overflow undefined."""
        kind = Type(scalar)
        if op in ("shl", "shr"):
            return self._shift(op, self.bits(a, scalar), self.bits(b, "u32"))
        a, b = self.bits(a, scalar), self.bits(b, scalar)
        if a.value is not None and op not in ("sub", "div", "rem"):
            a, b = b, a
        if op in _LOGICAL and kind == U32 and (found := self._of_flags(op, a, b)):
            return found
        if op == "sub" and a.value == 0:
            return self.make("neg", kind, b)
        if b.value is not None and (found := self._with_constant(op, a, b.value)):
            return found
        if op == "add" and "neg" in (a.op, b.op):
            return self.make("sub", kind, a, b.args[0]) if b.op == "neg" else self.make("sub", kind, b, a.args[0])
        return self._magnitude(op, a, b) or self.make(op, kind, a, b)

    def _with_constant(self, op: str, a: Term, k: int) -> Term | None:
        if (op, k) in (("add", 0), ("sub", 0), ("or", 0), ("xor", 0), ("mul", 1), ("div", 1)):
            return a
        if op in _FOLDED and a.value is not None:
            return self.constant(_FOLDED[op](a.value, k), a.type)
        if op == "mul" and k == 0:
            return self.constant(0, a.type)
        if op == "mul" and a.type == U32 and k.bit_count() == 1:
            return self._shift_by("shl", a, k.bit_length() - 1)
        if op == "mul" and a.op == "shl" and (count := a.args[1].value):
            return self.integer(op, a.args[0], self.constant(k << count, a.type), a.type.scalar)
        if op == "or" and k < 256 and a.op in ("shl", "add") and not possible_bits(a) & k:
            return self.plus(a, k)
        if op == a.op and op in ("add", "mul") and (inner := a.args[1].value) is not None:
            return self.integer(op, a.args[0], self.constant(_FOLDED[op](inner, k), a.type), a.type.scalar)
        if op == "xor" and k == (1 << a.type.bits) - 1:
            return self.make("invert", a.type, a)
        if op == "min" and a.most is not None and a.most <= k:
            return a
        return self._masked(a, k) if op == "and" and a.type == U32 else None

    def _masked(self, word: Term, mask: int) -> Term:
        if word.op == "and" and (earlier := word.args[1].value) is not None:
            word, mask = word.args[0], mask & earlier
        word = self._for_bits(word, mask)
        possible = possible_bits(word)
        if not possible & ~mask:
            return word
        if mask & possible == 0xFF and (found := self._byte_of_vector(word)):
            return found
        return self.make("and", U32, word, self.constant(mask & possible)) if mask & possible else self.constant(0)

    def _byte_of_vector(self, word: Term) -> Term | None:
        """The low byte, if the word is a `uchar4` that was perhaps shifted."""
        count = word.args[1].value if word.op == "shr" else 0
        whole = word.args[0] if word.op == "shr" else word
        if count is not None and count % 8 == 0 and whole.op == "bits" and whole.args[0].type == Type("u8", 4):
            return self.make("convert", U32, self.lane(whole.args[0], count // 8))
        return None

    def _for_bits(self, word: Term, wanted: int, depth: int = _DEPTH) -> Term:
        """A word that has the same wanted bits, without the work that only changes others."""
        inner, k = without_cast(word), word.args[1].value if len(word.args) == 2 else None
        if not depth:
            return word
        if word.op == "and" and k is not None and not wanted & ~k:
            return self._for_bits(word.args[0], wanted, depth - 1)
        if word.op == "or" and (rest := [arg for arg in word.args if possible_bits(arg) & wanted]) != list(word.args):
            return self._for_bits(rest[0], wanted, depth - 1) if rest else self.constant(0)
        if word.op == "add" and k is not None:
            return self.plus(self._for_bits(word.args[0], (1 << wanted.bit_length()) - 1, depth - 1), k)
        if inner.op == "shr" and inner.type.bits == 32 and (count := inner.args[1].value) and not wanted >> 32 - count:
            source = self._for_bits(shifted := self.bits(inner.args[0], "u32"), wanted << count, depth - 1)
            if source.op == "shl" and (up := source.args[1].value) is not None and up <= count:
                return self._for_bits(self._shift("shr", source.args[0], self.constant(count - up)), wanted, depth - 1)
            return word if source is shifted else self._shift("shr", source, inner.args[1])
        return word

    def bytes_of(self, word: Term) -> Term:
        """As a `uchar4`."""
        if (word := self.bits(word, "u32")).op != "or":
            return self.bits(word, "u8")
        parts = (self.make("shr", U32, word, self.constant(8 * k)) if k else word for k in range(4))
        return self.vector([self.convert(part, "u8") for part in parts])

    def _of_flags(self, op: str, a: Term, b: Term) -> Term | None:
        (first, true), (second, also) = self._as_flag(a), self._as_flag(b)
        if first and second and true == also:
            return self.select(self.logical(_LOGICAL[op], first, second), self.constant(true), self.constant(0))
        for condition, word, other in ((first, true, b), (second if b.value is None else None, also, a)):
            if op == "and" and condition and (word == ALL_ONES or other.value is not None):
                kept = without_cast(other) if other.value is None else self.constant(word & other.value)
                return self.select(condition, kept, self.constant(0))
        return None

    def _as_flag(self, word: Term) -> tuple[Term | None, int]:
        """If the word is either zero or one constant: when it is the constant, and the constant."""
        a, b = (arm.value for arm in word.args[1:]) if word.op == "select" else (word.value, word.value)
        if word.value:
            return self.truth(word), word.value
        return (word.args[0], a) if a and b == 0 else (self.negated(word.args[0]), b) if b and a == 0 else (None, 0)

    def _sign_of(self, word: Term) -> Term | None:
        """When the word is all ones, if it is otherwise zero."""
        shift = without_cast(word)
        if shift.op == "shr" and shift.type == I32 and shift.args[1].value == 31:
            return self.is_negative(shift.args[0])
        condition, true = self._as_flag(word) if word.op == "select" and word.type == U32 else (None, 0)
        return condition if true == ALL_ONES else None

    def is_negative(self, word: Term) -> Term:
        return self.compare("lt", word, self.constant(0), "i32")

    def _magnitude(self, op: str, a: Term, b: Term) -> Term | None:
        """The ways in which compilers spell `abs`, and a conditional negation."""
        for x, other in ((a, b), (b, a)):
            inner = without_cast(other)
            if op == "max" and x.type == I32 and inner.op == "neg" and inner.args[0] is self.bits(x, "u32"):
                return self.make("abs", U32, x)
            if op == "xor" and x.op == "add" and other in x.args and (negative := self._sign_of(other)):
                value = x.args[x.args[0] is other]
                if negative is self.is_negative(value):
                    return self.make("abs", U32, self.bits(value, "i32"))
                return self.select(negative, self.make("neg", U32, value), value)
        return None

    def _shift(self, op: str, a: Term, count: Term) -> Term:
        last = a.type.bits - 1
        if count.value is not None:
            return self._shift_by(op, a, count.value & last) if count.value & last else a
        if count.op == "and" and count.args[1].value == last:
            count = count.args[0]
        return self.make(
            op, a.type, a, count if self.language.masks_shifts else self.integer("and", count, self.constant(last))
        )

    def _shift_by(self, op: str, a: Term, count: int) -> Term:
        if a.value is not None and a.type.scalar[0] == "u":
            return self.constant(a.value << count if op == "shl" else a.value >> count, a.type)
        if op == a.op and (first := a.args[1].value) and first + count < a.type.bits:
            return self._shift_by(op, a.args[0], first + count)
        if a.type == U32:
            a = self._for_bits(a, ALL_ONES >> count if op == "shl" else ALL_ONES << count & ALL_ONES)
            if op == "shr" and a.op == "shl" and a.args[1].value == count:
                return self._masked(a.args[0], ALL_ONES >> count)
        if a.type == I32 and count < 31 and (dividend := self._rounded_towards_zero(without_cast(a), count)):
            return self.make("div", I32, dividend, self.constant(1 << count, I32))
        shifted = self.make(op, a.type, a, self.constant(count))
        return (count == 24 and a.type == U32 and op == "shr" and self._byte_of_vector(shifted)) or shifted

    def _rounded_towards_zero(self, total: Term, count: int) -> Term | None:
        """`x`, if shifting the total right divides it as C does: 2^count - 1 was added if it was negative."""
        for x, bias in (total.args, total.args[::-1]) if total.op == "add" else ():
            if bias.op == "shr" and bias.type == U32 and bias.args[1].value == 32 - count:  # noqa: SIM102
                if self._sign_of(bias.args[0]) is self.is_negative(x) or (count == 1 and bias.args[0] is x):
                    return self.bits(x, "i32")
        return None

    def times(self, term: Term, factor: int) -> Term:
        return self.integer("mul", term, self.constant(factor))

    def plus(self, term: Term, addend: int) -> Term:
        return self.integer("add", term, self.constant(addend))

    def divided(self, term: Term, divisor: int, scalar: str = "u32") -> Term:
        """An address over a power of two. Where the address was multiplied up, that is undone."""
        found = self._exactly(self.bits(term, "u32"), divisor, 24)
        return found or self.integer("shr", term, self.constant(divisor.bit_length() - 1), scalar)

    def _exactly(self, term: Term, divisor: int, depth: int) -> Term | None:
        key = "over", term, divisor
        if divisor == 1 or key in self._made:
            return self._made.get(key, term)
        if term.value is not None:
            return None if term.value % divisor else self.constant(signed(term.value) // divisor)
        if depth and (found := self._undone(term, divisor, depth - 1)):
            self._made[key] = found
            return found
        return None

    def _undone(self, term: Term, divisor: int, depth: int) -> Term | None:
        op, args = term.op, term.args
        if op in ("mul", "shl") and (k := args[1].value) is not None:
            factor = signed(k) if op == "mul" else 1 << k
            common = min(factor & -factor, divisor) or divisor
            rest = self._exactly(args[0], divisor // common, depth)
            return rest and self.times(rest, factor // common)
        if op == "mul":
            for a, b in (args, args[::-1]):
                if part := self._exactly(a, divisor, depth):
                    return self.integer("mul", part, b)
        if op in ("add", "sub", "or", "neg", "select"):
            parts = []
            for arg in args[op == "select" :]:
                if not (part := self._exactly(self.bits(arg, "u32"), divisor, depth)):
                    return None
                parts.append(part)
            if op == "select":
                return self.select(args[0], *parts)
            return self.make("neg", U32, *parts) if op == "neg" else self.integer(op, parts[0], parts[1])
        return None
