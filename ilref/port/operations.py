"""Writes machine operations and primitives as terms.

An operation means what its record says, in primitives. A short one is written in place, and a long one becomes a
helper that is named after it. Only where a language has its own way to say the same does a rule here take over.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import reduce

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import NO_MODIFIERS
from ilref.ir.bits import ONE, double_bits, float_bits
from ilref.ir.language.in_primitives import expansion
from ilref.ir.nodes import Instruction, Operand
from ilref.ir.template import Template
from ilref.port.algebra import Terms
from ilref.port.languages import Language
from ilref.port.maker import SIGN, without_cast
from ilref.port.terms import BOOL, F32, F64, ROUGH, U32, Function, Statement, Term, Type, Var
from ilref.spec.chips import Chip
from ilref.spec.store import records

LAST_BITS, ZERO_SIGN, DENORMALS = "last bits", "sign of a zero", "denormals"
_MOST_IN_PLACE = 4  # Primitives, besides those that only take doubles apart and put them together.
_IN_PLACE = ("BFE_UINT", "BFI_INT", "MULADD_UINT24", "BFM_INT")
_INTEGER = {"add": "add", "sub": "sub", "mul": "mul", "and": "and", "or": "or", "xor": "xor", "shl": "shl"}
_INTEGER |= {"lshr": "shr", "ashr": "shr", "umulh": "mulh", "smulh": "mulh"}
_INTEGER |= {sign + name: name for sign in "us" for name in ("min", "max")}
_LIBRARY = {"EXP_IEEE": "exp2", "LOG_IEEE": "log2", "RECIPSQRT_IEEE": "rsqrt"}
_EXTREMES = {"MAX_DX10": "max", "MIN_DX10": "min", "MAX_64": "max", "MIN_64": "min"}
_RELATIONS = {"E": "eq", "NE": "ne", "GT": "gt", "GE": "ge"}
_HELPER_NAMES = {"MAX": "max_legacy", "MIN": "min_legacy", "SIN": "sin_turns", "COS": "cos_turns"}
Build = Callable[..., Term]  # From a `Terms`, and a term for each parameter.


def number(terms: Terms, value: float, kind: Type = F32) -> Term:
    return terms.constant(float_bits(value) if kind == F32 else double_bits(value), kind)


def halves(terms: Terms, value: Term) -> list[Term]:
    """The words of a value."""
    return [terms.half(value, 0), terms.half(value, 1)] if value.type.bits == 64 else [value]


def _is_ordinary(term: Term) -> bool:
    """A float constant that is finite, and neither zero nor denormal."""
    return term.value is not None and 0x00800000 <= term.value & ~SIGN < 0x7F800000


def _never_minus_zero(term: Term) -> bool:
    return term.op == "abs" or (term.op == "convert" and not term.args[0].type.is_float)


def _unscaled(terms: Terms, quotient: Term, scale: Term) -> Term | None:
    """AMD's OpenCL compiler writes `a / b` as `a / (b * s) * s`, where `s` is 2^-32 for a huge `b` and otherwise 1."""
    if scale.op != "select" or {arm.value for arm in scale.args[1:]} != {ONE, ONE - (32 << 23)}:
        return None
    a, inner = quotient.args if quotient.op == "mul" else (None, quotient)
    if inner.op != "div" or (a and inner.args[0].value != ONE) or inner.args[1].op != "mul":
        return None
    factors = inner.args[1].args
    if scale not in factors:
        return None
    return terms.make("div", F32, a or inner.args[0], factors[factors[0] is scale], extra=ROUGH)


class Operations:
    """With `exact`, no rule is used that may change a bit. Otherwise `inexact` lists the lines where one was."""

    def __init__(self, language: Language, chip: Chip, exact: bool) -> None:
        self.language, self.chip, self.exact = language, chip, exact
        self.inexact: dict[tuple[str, str], set[int]] = defaultdict(set)  # By what may differ, and the function.
        self._helpers: dict[Hashable, Function] = {}

    def note(self, terms: Terms, what: str, name: str) -> None:
        self.inexact[what, name].add(terms.line)

    def helper(self, terms: Terms, name: str, comment: str, build: Build, *args: Term, names: str = "") -> Term:
        """A call. The helper is made the first time that it is wanted for these types."""
        key = name, tuple(arg.type for arg in args)
        if key not in self._helpers:
            letters = names.split() or list("abcdefghijkl")
            parameters = [Var(letter, arg.type) for letter, arg in zip(letters, args, strict=False)]
            inner = Terms(self.language, [])
            result = build(inner, *map(inner.read, parameters))
            inner.block.append(Statement("jump", (result,), text="return {0}"))
            self._helpers[key] = Function(name, parameters, result.type, inner.block, comment)
        function = self._helpers[key]
        return terms.make("call", function.result or U32, *args, extra=function)

    def library(self, terms: Terms, name: str, *args: Term) -> Term:
        self.note(terms, LAST_BITS, name)
        return terms.make(name, args[0].type.lane, *args)

    def primitive(self, terms: Terms, op: ops.Operation, args: Sequence[Term]) -> Term:
        name, kind, scalar = op.name, Type(op.result_type), op.arg_types[-1]
        a, b = args[0], args[-1]
        if name in ("select", "dselect"):
            return terms.select(a, *args[1:])
        if scalar == "bool":
            return terms.negated(a) if name == "not" else terms.logical("ne" if name == "differ" else name, a, b)
        if name in _INTEGER:
            return terms.integer(_INTEGER[name], a, b, scalar)
        if kind == BOOL:
            if name[-2] == "l":  # Records turn `>` round, and most tests are written that way.
                return (
                    terms.compare("g" + name[-1], b, a, scalar)
                    if a.value is not None
                    else self._less(terms, name, a, b, scalar)
                )
            return terms.compare(name[-2:], a, b, scalar)
        if name in ("udiv", "urem"):
            return self.quotient(terms, name[1:], terms.bits(a, "u32"), terms.bits(b, "u32"))
        if name in ("fneg", "fabs"):
            return terms.integer(
                *(("xor", a, terms.constant(SIGN)) if name == "fneg" else ("and", a, terms.constant(SIGN - 1)))
            )
        if name in ("low", "high"):
            return terms.half(a, name == "high")
        if name == "pack":
            return terms.pack(a, b, "f64")
        if "_to_" in name:
            return terms.convert(terms.bits(a, scalar), kind.scalar)
        return terms.real(name[1:], kind, *args) if kind.is_float else terms.make(name, U32, terms.bits(a, "u32"))

    @staticmethod
    def _less(terms: Terms, name: str, a: Term, b: Term, scalar: str) -> Term:
        return terms.compare("ge", b, a, scalar) if name.endswith("le") else terms.compare("lt", a, b, scalar)

    def quotient(self, terms: Terms, op: str, a: Term, b: Term) -> Term:
        """`op` is "div" or "rem", of unsigned integers."""
        if b.value:
            return terms.make(op, a.type, a, b)

        def guarded(t: Terms, n: Term, d: Term) -> Term:
            zero, ones = t.constant(0, n.type), t.constant(-1, n.type)
            return t.select(t.make("ne", BOOL, d, zero), t.make(op, n.type, n, d), ones)

        name = ("udiv" if op == "div" else "umod") + "64" * (a.type.bits == 64)
        return self.helper(terms, name, "Dividing by zero gives all ones.", guarded, a, b, names="n d")

    def machine(self, terms: Terms, node: Instruction, args: list[Term]) -> list[Term]:
        """A term for each word of the result."""
        modifiers = node.modifiers
        for k in range(len(args) if modifiers.on_arguments else 0):
            for bits, name in ((modifiers.absolute, "fabs"), (modifiers.negate, "fneg")):
                if bits >> k & 1:
                    args[k] = self.primitive(terms, ops.PRIMITIVES[name], [args[k]])
        if node.op.name == "MOV":
            results = args
        else:
            sources = self._sources(terms, node.op, args)
            natural = self._natural(terms, node.op.name, sources)
            results = [natural] if natural else self._from_record(terms, node.op, args, sources)
            results[0] = self._signed_quotient(terms, without_cast(results[0])) or results[0]
        if modifiers.on_result:
            first = results[0] if results[0].type == F64 else terms.bits(results[0], "f32")
            if modifiers.scale != 1:
                first = terms.real("mul", first.type, first, number(terms, modifiers.scale, first.type))
            results = [self._saturated(terms, first) if modifiers.clamp else first, *results[1:]]
        return [word for result in results for word in halves(terms, result)]

    def _signed_quotient(self, terms: Terms, term: Term) -> Term | None:
        """IL has no signed division, so compilers divide the magnitudes and put the sign back."""
        if term.op != "select" or term.args[1].op != "neg" or term.args[1].args[0] is not (whole := term.args[2]):
            return None
        is_division = whole.op == "div" or (isinstance(whole.extra, Function) and whole.extra.name == "udiv")
        if not is_division or whole.args[0].op != "abs":
            return None
        n, d = whole.args[0].args[0], whole.args[1].args[0] if whole.args[1].op == "abs" else whole.args[1]

        def signs_differ(t: Terms, n: Term, d: Term) -> list[Term]:
            by_bits = [
                t.truth(t.integer("and", t.integer("xor", *pair), t.constant(SIGN))) for pair in ((n, d), (d, n))
            ]
            signs = t.is_negative(n), t.is_negative(d) if d.value is None else t.constant(0, BOOL)
            return [t.logical("ne", *signs), t.logical("ne", *signs[::-1]), *by_bits]

        def guarded(t: Terms, n: Term, d: Term) -> Term:
            size = self.quotient(t, "div", t.make("abs", U32, n), t.make("abs", U32, d))
            return t.bits(t.select(signs_differ(t, n, d)[0], t.make("neg", U32, size), size), "i32")

        if term.args[0] not in signs_differ(terms, n, d) or (
            whole.args[1].op != "abs" and not 0 < (d.value or 0) < SIGN
        ):
            return None
        if d.value:
            return terms.make("div", n.type, n, terms.bits(d, "i32"))
        return self.helper(
            terms, "idiv", "Signed division, which is defined for every divisor.", guarded, n, d, names="n d"
        )

    @staticmethod
    def _sources(terms: Terms, op: ops.Operation, args: list[Term]) -> list[Term]:
        """The arguments as their types, with doubles whole."""
        return [
            terms.pack(args[k], args[k + 1], "f64") if kind == "f64.low" else terms.bits(args[k], kind)
            for k, kind in enumerate(op.arg_types)
            if kind != "f64.high"
        ]

    def _saturated(self, terms: Terms, x: Term) -> Term:
        def clamped(t: Terms, x: Term) -> Term:
            zero, one = number(t, 0, x.type), number(t, 1, x.type)
            return t.select(t.make("gt", BOOL, x, zero), t.select(t.make("lt", BOOL, x, one), x, one), zero)

        if self.exact:
            return self.helper(terms, "saturated", "Between 0 and 1. NaN gives 0.", clamped, x, names="x")
        self.note(terms, ZERO_SIGN, "clamp")
        return terms.make("saturate", x.type, x)

    def _natural(self, terms: Terms, name: str, args: list[Term]) -> Term | None:
        if name in ("MUL", "MULADD"):
            product = self._product(terms, args[0], args[1], is_added=_is_ordinary(args[-1]) and name == "MULADD")
            return terms.real("add", F32, product, args[2]) if args[2:] else product
        if name in ("DOT4", "DOT4_IEEE"):
            return self._dot(terms, args, is_legacy=name == "DOT4")
        if name == "BFE_INT" and (start := args[1].value) is not None and (count := args[2].value):
            start, count = start % 32, count % 32
            if count and start + count <= 32:
                return terms.integer(
                    "shr",
                    terms.integer("shl", args[0], terms.constant(32 - start - count)),
                    terms.constant(32 - count),
                    "i32",
                )
        if name == "BFE_UINT" and (count := args[2].value) is not None:
            return terms.integer("and", terms.integer("shr", args[0], args[1]), terms.constant((1 << count % 32) - 1))
        if name == "BIT_ALIGN_INT" and args[0] is args[1] and args[2].value and "rotate" in self.language.spellings:
            return terms.make("rotate", U32, args[0], terms.constant(-args[2].value % 32))
        return None if self.exact else self._near(terms, name, args)

    def _near(self, terms: Terms, name: str, args: list[Term]) -> Term | None:
        if name == "MUL_IEEE" and (quotient := _unscaled(terms, *args) or _unscaled(terms, *args[::-1])):
            self.note(terms, LAST_BITS, "division")
            return quotient
        if name in _LIBRARY:
            return self.library(terms, _LIBRARY[name], *args)
        if name in ("SIN", "COS") and self.chip.family != "r600":
            return self._of_turns(terms, name.lower(), args[0])
        if name in _EXTREMES or (name in ("MAX", "MIN") and not self.language.is_exact):
            if not any(arg.type == F32 and _is_ordinary(arg) for arg in args):
                self.note(terms, ZERO_SIGN, f"f{name[:3].lower()}")
            return terms.real(name[:3].lower(), args[0].type, *sorted(args, key=lambda arg: arg.value is not None))
        if name.startswith("SET") and name.endswith("_64"):
            return terms.mask(self.double_test(terms, _RELATIONS[name[3:-3]], *args))
        return None

    def _of_turns(self, terms: Terms, name: str, turns: Term) -> Term:
        def plain(t: Terms, x: Term) -> Term:
            return t.make(name, F32, t.real("mul", F32, x, number(t, math.tau)))

        def limited(t: Terms, x: Term) -> Term:
            return plain(t, t.select(t.make("gt", BOOL, t.make("abs", F32, x), number(t, 256)), number(t, 0), x))

        self.note(terms, LAST_BITS, name)
        if not self.language.is_exact:
            return plain(terms, turns)
        return self.helper(terms, f"{name}_turns", "An angle beyond 256 turns counts as 0.", limited, turns, names="x")

    def double_test(self, terms: Terms, relation: str, a: Term, b: Term) -> Term:
        if not any(x.value is not None and x.value << 1 >> 53 & 0x7FF for x in (a, b)):
            self.note(terms, DENORMALS, "comparing doubles")
        return terms.compare("lt", b, a, "f64") if relation == "gt" else terms.compare(relation, a, b, "f64")

    def _product(self, terms: Terms, a: Term, b: Term, is_added: bool = False) -> Term:
        """AMD's product is +0 if either factor is zero. With an ordinary factor, only that sign sets it apart."""
        for factor, other in ((a, b), (b, a)):
            keeps_sign = _never_minus_zero(other) and not (factor.value or 0) & SIGN
            if a is b or (_is_ordinary(factor) and (is_added or keeps_sign or not self.language.is_exact)):
                return terms.real("mul", F32, a, b)

        def product(t: Terms, a: Term, b: Term) -> Term:
            zero = number(t, 0)
            either = t.logical("either", t.make("eq", BOOL, a, zero), t.make("eq", BOOL, b, zero))
            return t.select(either, zero, t.real("mul", F32, a, b))

        return self.helper(terms, "mul", "Zero times anything, even infinity or NaN, is zero.", product, a, b)

    def _dot(self, terms: Terms, args: list[Term], is_legacy: bool) -> Term:
        pairs = list(zip(args[:4], args[4:], strict=True))
        # Unused lanes are padded with a product of -0, which adds nothing. AMD's own product makes it +0.
        while len(pairs) > 2 and {x.value for x in pairs[-1]} in ({SIGN, 0}, *[{0}] * (is_legacy or not self.exact)):
            pairs.pop()
        a, b = (terms.vector(side) for side in zip(*pairs, strict=True))
        if "dot" in self.language.spellings and not self.exact and (not is_legacy or a is b):
            return self.library(terms, "dot", a, b)

        def total(t: Terms, a: Term, b: Term) -> Term:
            lanes = [(t.lane(a, k), t.lane(b, k)) for k in range(a.type.width)]
            products = [self._product(t, *pair) if is_legacy else t.real("mul", F32, *pair) for pair in lanes]
            products += [number(t, 0)] * (is_legacy and len(lanes) < 4 and self.language.is_exact)
            return reduce(lambda x, y: t.real("add", F32, x, y), products)

        return self.helper(terms, f"dp{len(pairs)}{'' if is_legacy else '_ieee'}", "", total, a, b)

    def _from_record(self, terms: Terms, op: ops.Operation, words: list[Term], sources: list[Term]) -> list[Term]:
        record = records("isa")[op.name]
        if "operation" not in record:
            raise error("not-supported", f"ilref does not run {op}. {record.get('why_not_run', '')}".strip())
        template = expansion(op, NO_MODIFIERS, self.chip)
        if any(not step.op.is_arithmetic for step in template.steps):
            raise error("not-portable", f"{op} depends on the other work-items of its wavefront")
        size = sum(step.op.name not in ("pack", "low", "high") for step in template.steps)
        if size <= _MOST_IN_PLACE or op.name in _IN_PLACE:
            return self._applied(terms, op, template, words)
        results, names = [], list(record["results"])
        for k, result in enumerate(names):

            def build(t: Terms, *parameters: Term, k: int = k) -> Term:
                return self._applied(t, op, template, [word for x in parameters for word in halves(t, x)])[k]

            name = _HELPER_NAMES.get(op.name, op.name.lower()) + f"_{result}" * (len(names) > 1)
            if "x" in record["results"][result]:
                for lane in range(4):
                    part = lambda t, *parameters, lane=lane: build(t, *parameters, k=lane)  # noqa: E731
                    results.append(self.helper(terms, f"{name}_{'xyzw'[lane]}", f"Of {op}.", part, *sources))
            else:
                results.append(self.helper(terms, name, f"{op}: {record['summary']}", build, *sources))
        return results

    def _applied(self, terms: Terms, op: ops.Operation, template: Template[int], words: list[Term]) -> list[Term]:
        """A term for each result, with doubles whole."""
        known: dict[Operand, Term] = {value: words[position] for value, position in template.parameters}

        def term_of(operand: Operand, kind: str) -> Term:
            return terms.constant(operand, Type(kind)) if isinstance(operand, int) else known[operand]

        for step in template.steps:
            known[step.results[0]] = self.primitive(terms, step.op, list(map(term_of, step.args, step.op.arg_types)))
        results = [term_of(result, "u32") for result in template.results]
        kinds = op.results or ()
        return [
            terms.pack(results[k], results[k + 1], "f64") if kind == "f64.low" else results[k]
            for k, kind in enumerate(kinds)
            if kind != "f64.high"
        ]
