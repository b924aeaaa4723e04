"""Makes terms. Each is simplified as it is made, by rules that keep every bit, and made only once in a scope."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from ilref.ir.bits import ALL_ONES
from ilref.port.languages import Language
from ilref.port.terms import BOOL, F32, U32, Place, Statement, Term, Type, Var

SIGN = 0x80000000
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}
_LOGICAL = {"and": "both", "or": "either", "xor": "ne"}


def signed(value: int, bits: int = 32) -> int:
    return value - (value >> bits - 1 << bits)


def opposite(condition: Term) -> Term:
    if condition.op == "not":
        return condition.args[0]
    if condition.value is not None:
        return Term("constant", BOOL, (), 1 - condition.value)
    if condition.op in ("eq", "ne") or (condition.op in _OPPOSITE and not condition.args[0].type.is_float):
        return Term(_OPPOSITE[condition.op], condition.type, condition.args, None, condition.place, condition.line)
    return Term("not", condition.type, (condition,), None, condition.place, condition.line)


class Terms:
    def __init__(self, language: Language, block: list[Statement]) -> None:
        self.language, self.block, self.line = language, block, 0
        self._made: dict[Hashable, Term] = {}
        self._constants: dict[tuple[int, Type], Term] = {}

    @contextmanager
    def inside(self, block: list[Statement]) -> Iterator[None]:
        outer, self.block, before = self.block, block, len(self._made)
        yield
        self.block = outer
        while len(self._made) > before:
            self._made.popitem()

    def fresh(self, op: str, kind: Type, args: Sequence[Term] = (), extra: Hashable = None) -> Term:
        return Term(op, kind, tuple(args), extra, Place(self.block, len(self.block)), self.line)

    def make(self, op: str, kind: Type, *args: Term, extra: Hashable = None) -> Term:
        key = op, kind, args, extra
        if key not in self._made:
            self._made[key] = self.fresh(op, kind, args, extra)
        return self._made[key]

    def equate(self, term: Term, better: Term) -> None:
        """From now on, whoever makes `term` gets `better`."""
        for args in (term.args, term.args[::-1]):
            self._made[term.op, term.type, args, term.extra] = better

    def constant(self, bits: int, kind: Type = U32) -> Term:
        key = bits & (1 << kind.bits) - 1, kind
        if key not in self._constants:
            self._constants[key] = Term("constant", kind, (), key[0])
        return self._constants[key]

    def name(self, text: str, kind: Type) -> Term:
        return self.make("name", kind, extra=text)

    def text(self, template: str, kind: Type, *args: Term) -> Term:
        """An expression that depends on its arguments alone."""
        return self.make("text", kind, *args, extra=template)

    def reading(self, template: str, kind: Type, args: Sequence[Term], memory: Hashable) -> Term:
        """One that must be worked out before any later statement that writes to `memory`."""
        term = self.fresh("text", kind, args, template)
        term.reads = memory
        return term

    def read(self, var: Var) -> Term:
        term = self.fresh("var", var.type, (), var)
        term.reads = var
        return term

    def bits(self, term: Term, scalar: str) -> Term:
        """The same bits as another type."""
        if term.type.scalar == scalar:
            return term
        if term.type == BOOL:
            return self.bits(self.select(term, self.constant(1), self.constant(0)), scalar)
        kind, args = Type(scalar, term.type.bytes // Type(scalar).bytes), term.args
        if term.value is not None:
            return self.constant(term.value, kind)
        if term.op == "bits":
            return self.bits(args[0], scalar)
        if term.op == "select" and all(_casts_freely(arm, scalar) for arm in args[1:]):
            return self.select(args[0], self.bits(args[1], scalar), self.bits(args[2], scalar))
        if kind == F32 and (changed := self._sign_change(term)):
            return self.make(changed, F32, self.bits(args[0], scalar))
        if kind.width > 1 and not self.language.has_for_vectors("bits"):
            return self.vector([self.bits(self.lane(term, k), scalar) for k in range(kind.width)])
        return self.make("bits", kind, term)

    @staticmethod
    def _sign_change(word: Term) -> str | None:
        mask = word.args[1].value if word.op in ("xor", "and") else None
        return "neg" if (word.op, mask) == ("xor", SIGN) else "abs" if (word.op, mask) == ("and", SIGN - 1) else None

    def convert(self, term: Term, scalar: str) -> Term:
        if not Type(scalar).is_float and term.op == "trunc":
            term = term.args[0]
        return self.make("convert", Type(scalar, term.type.width), term)

    def half(self, term: Term, which: int) -> Term:
        """The low or high word of a 64-bit number."""
        if term.value is not None:
            return self.constant(term.value >> 32 * which)
        if term.op == "convert" and term.args[0].type == U32 and not term.type.is_float:
            return self.constant(0) if which else term.args[0]
        if term.op == "pack":
            return term.args[which]
        if term.op == "join":
            return self.lane(term.args[0], which)
        return self.make(("low", "high")[which], U32, term.args[0] if term.op == "bits" else term)

    def pack(self, low: Term, high: Term, scalar: str) -> Term:
        key = "packed", low, high, scalar
        if key not in self._made:
            self._made[key] = self._packed(self.bits(low, "u32"), self.bits(high, "u32"), Type(scalar))
        return self._made[key]

    def _packed(self, low: Term, high: Term, kind: Type) -> Term:
        if low.value is not None and high.value is not None:
            return self.constant(high.value << 32 | low.value, kind)
        if (low.op, high.op) == ("low", "high") and low.args == high.args:
            return self.bits(low.args[0], kind.scalar)
        if kind.is_float and (changed := self._sign_change(high)):
            return self.make(changed, kind, self.pack(low, high.args[0], kind.scalar))
        if choice := next((word for word in (high, low) if word.op == "select"), None):
            arms = [word.args[1:] if word.args[:1] == choice.args[:1] else (word, word) for word in (low, high)]
            if all(word.op != "select" or word.args[0] is choice.args[0] for word in (low, high)):
                return self.select(choice.args[0], *(self.pack(a, b, kind.scalar) for a, b in zip(*arms, strict=True)))
        if not kind.is_float and high.value == 0:
            return self.convert(low, kind.scalar)
        if not kind.is_float and (extended := without_cast(high)).op == "shr" and extended.args[1].value == 31:  # noqa: SIM102
            if extended.args[0] is self.bits(low, "i32"):
                return self.convert(extended.args[0], kind.scalar)
        if not self.language.swizzles:
            return self.make("pack", kind, low, high)
        a, b = without_cast(low), without_cast(high)
        is_pair = a.op == b.op == "swizzle" and a.args == b.args and a.lanes + b.lanes in ((0, 1), (2, 3))
        if is_pair and self.language.regroups and a.args[0].type.width == 4:
            return self.lane(self.bits(a.args[0], kind.scalar), a.lanes[0] // 2)
        return self.make("join", kind, self.vector([low, high]))

    def truth(self, word: Term) -> Term:
        """Whether any bit is set."""
        return word if word.type == BOOL else self.compare("ne", word, self.constant(0), "u32")

    def mask(self, condition: Term) -> Term:
        return self.select(condition, self.constant(ALL_ONES), self.constant(0))

    def negated(self, condition: Term) -> Term:
        found = opposite(condition)
        if found.value is not None:
            return self.constant(found.value, BOOL)
        return found if condition.op == "not" else self.make(found.op, BOOL, *found.args)

    def compare(self, op: str, a: Term, b: Term, scalar: str) -> Term:
        if a.value is not None and b.value is None:
            op, a, b = _MIRRORED[op], b, a
        if op in ("eq", "ne") and scalar in ("u32", "i32"):
            a, b = without_cast(a), without_cast(b)
            if a.value is not None and b.value is not None:
                return self.constant((a.value == b.value) == (op == "eq"), BOOL)
            scalar = "i32" if all(x.type.scalar == "i32" for x in (a, b) if x.value is None) else "u32"
        if a.op == "select" and b.value is not None and op in ("eq", "ne") and (scalar != "f32" or not b.value):
            ignored = SIGN if scalar == "f32" else 0
            matches = [
                arm.value & ~ignored == b.value for arm in a.args[1:] if arm.value in (0, 1, 0x3F800000, ALL_ONES)
            ]
            if matches in ([True, False], [False, True]) and a.type.bits == 32:
                return a.args[0] if matches[0] == (op == "eq") else self.negated(a.args[0])
        return self.make(op, BOOL, self.bits(a, scalar), self.bits(b, scalar))

    def logical(self, op: str, a: Term, b: Term) -> Term:
        if a.value is not None:
            a, b = b, a
        if b.value is None:
            return self.make(op, BOOL, a, b)
        if op == "ne":
            return self.negated(a) if b.value else a
        return a if bool(b.value) == (op == "both") else b

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if condition.value is not None or a is b:
            return b if condition.value == 0 else a
        if condition.op == "not" or (condition.op == "eq" and condition.args[1].value == 0):
            condition, a, b = self.negated(condition), b, a
        kinds = {without_cast(arm).type for arm in (a, b) if arm.value is None}
        kind = kinds.pop() if len(kinds) == 1 else a.type if a.type == b.type else F32 if F32 in kinds else U32
        chosen = self.make("select", kind, condition, self.bits(a, kind.scalar), self.bits(b, kind.scalar))
        return chosen if kind.bits == 32 else self.bits(chosen, a.type.scalar)

    def integer(self, op: str, a: Term, b: Term, scalar: str = "u32") -> Term:
        """Sums and products are unsigned, because the languages leave signed overflow undefined."""
        kind = Type(scalar)
        if op in ("shl", "shr"):
            return self._shift(op, self.bits(a, scalar), self.bits(b, "u32"))
        a, b = self.bits(a, scalar), self.bits(b, scalar)
        if a.value is not None and op not in ("sub", "div", "rem"):
            a, b = b, a
        if op in _LOGICAL and kind == U32 and (found := self._of_masks(op, a, b)):
            return found
        if op == "sub" and a.value == 0:
            return self.make("neg", kind, b)
        if op == "add" and b.op == "neg":
            return self.make("sub", kind, a, b.args[0])
        if b.value is not None and (found := self._with_constant(op, a, b.value)):
            return found
        return self.make(op, kind, a, b)

    def _with_constant(self, op: str, a: Term, k: int) -> Term | None:
        if (op, k) in (("add", 0), ("sub", 0), ("or", 0), ("xor", 0), ("mul", 1), ("div", 1)):
            return a
        if op in ("add", "mul") and a.value is not None:
            return self.constant(a.value + k if op == "add" else a.value * k, a.type)
        if op == a.op == "add" and (inner := a.args[1].value) is not None:
            return self.integer(op, a.args[0], self.constant(inner + k, a.type), a.type.scalar)
        if op == "xor" and k == (1 << a.type.bits) - 1:
            return self.make("invert", a.type, a)
        if a.most is not None and a.most <= k and (op == "min" or (op == "and" and k & (k + 1) == 0)):
            return a
        return None

    def _of_masks(self, op: str, a: Term, b: Term) -> Term | None:
        first, second = self._condition_of(a), self._condition_of(b)
        if first and second:
            return self.mask(self.logical(_LOGICAL[op], first, second))
        if op == "and" and (condition := first or (second if b.value is None else None)):
            return self.select(condition, without_cast(b if first else a), self.constant(0))
        return None

    def _condition_of(self, word: Term) -> Term | None:
        """If the word is all ones or zero."""
        arms = tuple(arm.value for arm in word.args[1:]) if word.op == "select" else ()
        if arms == (0, ALL_ONES):
            return self.negated(word.args[0])
        return word.args[0] if arms == (ALL_ONES, 0) else self.constant(1, BOOL) if word.value == ALL_ONES else None

    def _shift(self, op: str, a: Term, count: Term) -> Term:
        last = a.type.bits - 1
        if count.value is not None:
            count = self.constant(count.value & last)
            if count.value == 0:
                return a
            low_bits = (1 << (count.value or 0)) - 1
            if op == "shr" and a.op == "and" and (a.args[1].value or 0) | low_bits == (1 << a.type.bits) - 1:
                a = a.args[0]
        else:
            if count.op == "and" and count.args[1].value == last:
                count = count.args[0]
            if not self.language.masks_shifts:
                count = self.integer("and", count, self.constant(last))
        return self.make(op, a.type, a, count)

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
        if op in ("add", "sub", "neg", "select"):
            parts = []
            for arg in args[op == "select" :]:
                if not (part := self._exactly(self.bits(arg, "u32"), divisor, depth)):
                    return None
                parts.append(part)
            if op == "select":
                return self.select(args[0], *parts)
            return self.make("neg", U32, *parts) if op == "neg" else self.integer(op, parts[0], parts[1])
        if (
            op == "or"
            and (a := self._exactly(args[0], divisor, depth))
            and (b := self._exactly(args[1], divisor, depth))
        ):
            return self.integer("or", a, b)
        return None

    def real(self, op: str, kind: Type, *args: Term) -> Term:
        args = tuple(self.bits(arg, kind.scalar) for arg in args)
        if op == "add" and args[1].op == "neg":
            return self.make("sub", kind, args[0], args[1].args[0])
        if op == "add" and args[0].op == "neg":
            return self.make("sub", kind, args[1], args[0].args[0])
        if op in ("round", "trunc") and args[0].op in ("round", "trunc", "floor", "ceil"):
            return args[0]
        return self.make(op, kind, *args)

    def lane(self, term: Term, lane: int) -> Term:
        return self.swizzle(term, (lane,))

    def swizzle(self, term: Term, lanes: tuple[int, ...]) -> Term:
        if lanes == tuple(range(term.type.width)):
            return term
        if term.op == "swizzle":
            return self.swizzle(term.args[0], tuple(term.lanes[k] for k in lanes))
        if term.op in ("vector", "splat") and all(arg.type.width == 1 for arg in term.args):
            return self.vector([term.args[k % len(term.args)] for k in lanes])
        return self.make("swizzle", Type(term.type.scalar, len(lanes)), term, extra=lanes)

    def vector(self, lanes: Sequence[Term]) -> Term:
        """From scalars of one type."""
        first, kind = lanes[0], Type(lanes[0].type.scalar, len(lanes))
        if len(lanes) == 1:
            return first
        if all(x is first or (x.value is not None and x.value == first.value) for x in lanes):
            return self.make("splat", kind, first)
        if all(x.op == "swizzle" and x.args == first.args for x in lanes):
            picked = tuple(x.lanes[0] for x in lanes)
            if self.language.swizzles or picked == tuple(range(first.args[0].type.width)):
                return self.swizzle(first.args[0], picked)
        words = [without_cast(x) for x in lanes]
        if self.language.regroups and [x.op for x in words] == ["low", "high"] * (len(lanes) // 2):
            numbers = [x.args[0] for x in words]
            if numbers[::2] == numbers[1::2] and len({x.type for x in numbers}) == 1:
                return self.make("bits", kind, self.vector(numbers[::2]))
        return self.make("vector", kind, *lanes)


def without_cast(term: Term) -> Term:
    return term.args[0] if term.op == "bits" and term.args[0].type.width == term.type.width else term


def _casts_freely(term: Term, scalar: str) -> bool:
    if term.op == "select":
        return all(arm.value is not None for arm in term.args[1:])
    return term.value is not None or (term.op == "bits" and term.args[0].type.scalar == scalar)
