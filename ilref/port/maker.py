"""Makes casts, tests, choices and vectors. Each is simplified, keeping every bit, and made once in a scope."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from ilref.ir.bits import ALL_ONES, ONE
from ilref.port.languages import Language
from ilref.port.terms import BOOL, F32, U32, Place, Statement, Term, Type, Var

SIGN = 0x80000000
_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "min", "max"}
_OPPOSITE = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "le": "ge", "ge": "le"}


def signed(value: int, bits: int = 32) -> int:
    return value - (value >> bits - 1 << bits)


def _has_opposite(test: Term) -> bool:
    return test.op in ("eq", "ne") or (test.op in _OPPOSITE and not test.args[0].type.is_float)


def opposite(condition: Term) -> Term:
    if condition.op == "not":
        return condition.args[0]
    if condition.value is not None:
        return Term("constant", BOOL, (), 1 - condition.value)
    if _has_opposite(condition):
        return Term(_OPPOSITE[condition.op], condition.type, condition.args, None, condition.place, condition.line)
    if condition.op in ("both", "either") and all(_has_opposite(x) for x in condition.args):
        flipped_args = tuple(map(opposite, condition.args))
        return Term("both" if condition.op == "either" else "either", BOOL, flipped_args, None, condition.place)
    return Term("not", condition.type, (condition,), None, condition.place, condition.line)


class Maker:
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
        if op in _COMMUTATIVE and (other := self._made.get((op, kind, args[::-1], extra))) and other.line != self.line:
            return other  # Within one line, the two are lanes of a vector.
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
            lanes = [self.constant(term.value >> kind.bits * k, kind.lane) for k in range(kind.width)]
            return self.vector(lanes)
        if term.op == "bits":
            return self.bits(args[0], scalar)
        if term.op == "select" and kind.width == 1 and all(_casts_freely(arm, scalar) for arm in args[1:]):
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
            return self.make("convert", kind, low)
        if not kind.is_float and (extended := without_cast(high)).op == "shr" and extended.args[1].value == 31:  # noqa: SIM102
            if extended.args[0] is self.bits(low, "i32"):
                return self.make("convert", kind, extended.args[0])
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
        if condition.op in ("both", "either") and all(map(_has_opposite, condition.args)):
            return self.logical("both" if condition.op == "either" else "either", *map(self.negated, condition.args))
        found = opposite(condition)
        if found.value is not None:
            return self.constant(found.value, BOOL)
        return found if condition.op == "not" else self.make(found.op, BOOL, *found.args)

    def compare(self, op: str, a: Term, b: Term, scalar: str) -> Term:
        if a.value is not None and b.value is None:
            op, a, b = MIRRORED[op], b, a
        if b.value == 1 and op in ("ge", "lt") and scalar in ("u32", "i32"):
            op, b = "gt" if op == "ge" else "le", self.constant(0)
        if op in ("eq", "ne") and scalar in ("u32", "i32"):
            a, b = without_cast(a), without_cast(b)
            if a.value is not None and b.value is not None:
                return self.constant((a.value == b.value) == (op == "eq"), BOOL)
            scalar = "i32" if all(x.type.scalar == "i32" for x in (a, b) if x.value is None) else "u32"
        if a.op == "select" and b.value is not None and op in ("eq", "ne") and (scalar != "f32" or not b.value):
            values = [arm.value for arm in a.args[1:] if scalar != "f32" or arm.value in (0, ONE)]
            matches = [value == b.value for value in values if value is not None]
            if matches in ([True, False], [False, True]) and a.type.bits == 32:
                return a.args[0] if matches[0] == (op == "eq") else self.negated(a.args[0])
        return self.make(op, BOOL, self.bits(a, scalar), self.bits(b, scalar))

    def logical(self, op: str, a: Term, b: Term) -> Term:
        if a.value is not None:
            a, b = b, a
        if b.value is None:
            return a if a is b and op != "ne" else self.make(op, BOOL, a, b)
        if op == "ne":
            return self.negated(a) if b.value else a
        return a if bool(b.value) == (op == "both") else b

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if condition.value is not None or a is b:
            return b if condition.value == 0 else a
        if condition.op == "not" or (condition.op == "eq" and condition.args[1].value == 0):
            condition, a, b = self.negated(condition), b, a
        if joined := self._joined_flags(condition, a, b):
            return joined
        if condition.op in ("lt", "le", "gt", "ge") and not (x := condition.args[0]).type.is_float:
            sides, arms = [_plain(side) for side in condition.args], [_plain(a), _plain(b)]
            if sides in (arms, arms[::-1]) and x.type.bits == a.type.bits:
                is_least = (sides == arms) == (condition.op in ("lt", "le"))
                return self.bits(self.make("min" if is_least else "max", x.type, *condition.args), a.type.scalar)
        kinds = {without_cast(arm).type for arm in (a, b) if arm.value is None}
        kind = kinds.pop() if len(kinds) == 1 else a.type if a.type == b.type else F32 if F32 in kinds else U32
        chosen = self.make("select", kind, condition, self.bits(a, kind.scalar), self.bits(b, kind.scalar))
        return chosen if kind.bits == 32 else self.bits(chosen, a.type.scalar)

    def _joined_flags(self, condition: Term, a: Term, b: Term) -> Term | None:
        """A choice between a constant and another choice of that constant is one choice, by `&&` or `||`."""
        for test, fixed, inner in ((condition, a, b), (None, b, a)):
            is_choice = inner.op == "select" and inner.type.bits == 32
            arms = [arm.value for arm in inner.args[1:] if is_choice and arm.value is not None]
            if fixed.value is not None and fixed.value in arms and len(arms) == 2:
                same = arms.index(fixed.value)
                if test:
                    again = self.negated(inner.args[0]) if same else inner.args[0]
                    return self.select(
                        self.logical("either", condition, again), inner.args[1 + same], inner.args[2 - same]
                    )
                other = inner.args[0] if same else self.negated(inner.args[0])
                return self.select(self.logical("both", condition, other), inner.args[2 - same], inner.args[1 + same])
        return None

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


def _plain(term: Term) -> Term | int:
    return without_cast(term) if term.value is None else term.value
