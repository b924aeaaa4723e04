"""The IL instructions that take AMD's chips many operations, and that the languages say in one."""

from __future__ import annotations

from ilref.ir.attributes import Form
from ilref.ir.language.in_machine import suffix_values, whole_instruction
from ilref.ir.nodes import Instruction, Operand
from ilref.port.algebra import Terms
from ilref.port.maker import SIGN
from ilref.port.operations import LAST_BITS, Operations, halves, number
from ilref.port.terms import BOOL, F32, F64, Term, Type
from ilref.spec.store import records

_LONG = {"add": "add", "sub": "sub", "mul": "mul", "min": "min", "max": "max", "shl": "shl", "shr": "shr"}
_LONG_TESTS = ("eq", "ne", "lt", "ge")
_CONVERSIONS = {"dtoi": ("f64", "i32"), "dtou": ("f64", "u32"), "itod": ("i32", "f64"), "utod": ("u32", "f64")}
_ANGLES = ("sin", "cos", "tan", "asin", "acos", "atan")
_EXACT = {
    *("udiv", "umod", "i64negate", *_CONVERSIONS),
    *(sign + "64" + name for sign in "iu" for name in (*_LONG, *_LONG_TESTS, "div", "mod")),
}
_NEAR = {
    *_ANGLES,
    "sin_vec",
    "cos_vec",
    "sincos",
    "exn",
    "div",
    "ddiv",
    "drcp",
    "dsqrt",
    "drsq",
    "deq",
    "dne",
    "dlt",
    "dge",
}
_LANEWISE = ("mod", "sgn", "class", "pireduce")  # No language has these, and each is long enough to deserve a name.
_HUGE = 0x7E000000
_LARGEST = {F32: 3.4028234663852886e38, F64: 1.7976931348623157e308}


def is_spelt(node: Instruction, exact: bool) -> bool:
    name = node.op.name.removeprefix("il.")
    return name in _EXACT or name in _LANEWISE or (name in _NEAR and not exact)


class Whole:
    """One such instruction, with terms for its arguments."""

    def __init__(self, operations: Operations, terms: Terms, node: Instruction, args: list[Term]) -> None:
        self.operations, self.terms, self.op = operations, terms, node.op
        self.name, self.form = node.op.name.removeprefix("il."), node.having(Form)
        constants = {key: terms.constant(bits) for key, bits in self.form.constants}
        self.words = dict(zip(self.form.arguments, args, strict=True)) | constants

    def results(self) -> list[Term]:
        found = [(self._result(lane), lane) for lane in self.form.lanes]
        return [halves(self.terms, term)[lane % 2 if term.type.bits == 64 else 0] for term, lane in found]

    def _source(self, source: int, scalar: str, lane: int = 0) -> Term:
        low, high = (self.words.get((source, 0, lane + k), self.terms.constant(0)) for k in (0, 1))
        return self.terms.pack(low, high, scalar) if scalar.endswith("64") else self.terms.bits(low, scalar)

    def _result(self, lane: int) -> Term:
        name, terms, operations = self.name, self.terms, self.operations
        if name in ("udiv", "umod"):
            a, b = (self._source(k, "u32", lane) for k in (0, 1))
            return operations.quotient(terms, "div" if name == "udiv" else "rem", a, b)
        if name in _LANEWISE:
            return self._helped(lane)
        if name[1:3] == "64":
            return self._long(name[3:], name[0] + "64")
        if name in _CONVERSIONS:
            return self._converted(*_CONVERSIONS[name])
        if name == "div":
            return self._quotient(self._source(0, "f32", lane), self._source(1, "f32", lane))
        if name[0] == "d":
            return self._double(name[1:], self._source(0, "f64"), self._source(1, "f64"))
        function = {"sincos": ("cos", "sin")[lane % 2], "exn": "exp"}.get(name, name.removesuffix("_vec"))
        return operations.library(terms, function, self._source(0, "f32", lane if name.endswith("_vec") else 3))

    def _converted(self, source: str, result: str) -> Term:
        def guarded(t: Terms, x: Term) -> Term:
            return t.select(t.make("eq", BOOL, x, x), t.convert(x, result), t.constant(0, Type(result)))

        x = self._source(0, source)
        if source != "f64":
            return self.terms.convert(x, result)
        return self.operations.helper(
            self.terms, self.name, "NaN gives 0, which not every GPU does.", guarded, x, names="x"
        )

    def _helped(self, lane: int) -> Term:
        operations = self.operations
        whole = whole_instruction(self.op, Form("x___", self.form.operands, self.form.suffixes), operations.chip)

        def build(t: Terms, *parameters: Term) -> Term:
            known: dict[Operand, Term] = {value: parameters[k] for value, k in whole.template.parameters}
            for step in whole.template.steps:
                args = [t.constant(x) if isinstance(x, int) else known[x] for x in step.args]
                known.update(zip(step.results, operations.machine(t, step, args), strict=True))
            return known[whole.template.results[0]]

        scalar = "u32" if self.name == "class" else "f32"
        args = [self._source(source, scalar, lane) for source, _, _ in whole.form.arguments]
        summary = records("instruction")[self.name]["summary"]
        return operations.helper(self.terms, f"il_{self.name}", f"{self.name}: {summary}", build, *args)

    def _long(self, name: str, scalar: str) -> Term:
        terms, a, b = self.terms, self._source(0, "u64"), self._source(1, "u64")
        if name in _LONG_TESTS:
            return terms.mask(terms.compare(name, a, b, "u64" if name in ("eq", "ne") else scalar))
        if name == "negate":
            return terms.make("neg", a.type, a)
        if name in ("shl", "shr"):
            b = self._source(1, "u32")
        if name in _LONG:
            return terms.integer(name, a, b, scalar if name in ("min", "max", "shr") else "u64")
        op = "div" if name == "div" else "rem"
        if scalar == "u64":
            return self.operations.quotient(terms, op, a, b)

        def guarded(t: Terms, n: Term, d: Term) -> Term:
            zero, minus_one = t.constant(0, n.type), t.constant(-1, n.type)
            negated = t.bits(t.integer("sub", zero, n, "u64"), scalar) if op == "div" else zero
            safe = t.select(t.make("ne", BOOL, d, minus_one), t.make(op, n.type, n, d), negated)
            return t.select(t.make("ne", BOOL, d, zero), safe, minus_one)

        comment = "Dividing by zero gives -1, and overflow wraps."
        return self.operations.helper(
            terms, f"i{name}64", comment, guarded, terms.bits(a, scalar), terms.bits(b, scalar), names="n d"
        )

    def _double(self, name: str, a: Term, b: Term) -> Term:
        terms, operations = self.terms, self.operations
        if name in ("eq", "ne", "ge", "lt"):
            return terms.mask(operations.double_test(terms, name, a, b))
        if name in ("div", "rcp"):
            return self._quotient(a, b) if name == "div" else self._quotient(number(terms, 1, F64), a)
        return operations.library(terms, "sqrt" if name == "sqrt" else "rsqrt", a)

    def _plain_quotient(self, terms: Terms, a: Term, b: Term) -> Term:
        """AMD's float quotient is a product with a reciprocal, which is 0 for a huge divisor. GLSL's may be too."""
        is_modest = b.value is not None and b.value & ~SIGN < _HUGE
        if a.type == F32 and terms.language.is_exact and not is_modest:
            return terms.real("mul", F32, a, terms.real("div", F32, number(terms, 1), b))
        if terms is self.terms:
            self.operations.note(terms, LAST_BITS, "division")
        return terms.real("div", a.type, a, b)

    def _quotient(self, a: Term, b: Term) -> Term:
        terms, kind = self.terms, a.type
        rule = suffix_values(self.name, dict(self.form.suffixes))["zeroop"]
        is_nonzero = b.value is not None and b.value << 1 >> (24 if kind == F32 else 53) & (
            0xFF if kind == F32 else 0x7FF
        )
        if is_nonzero or rule not in (("zero",) if self.name == "ddiv" else ("zero", "fltmax")):
            return self._plain_quotient(terms, a, b)
        if kind == F64:
            self.operations.note(terms, LAST_BITS, "division")
        limit = _LARGEST[kind] if rule == "fltmax" else 0.0

        def guarded(t: Terms, n: Term, d: Term) -> Term:
            zero, given = number(t, 0, kind), number(t, limit, kind)
            if kind == F32:
                given = t.select(t.make("lt", BOOL, n, zero), number(t, -limit, kind), given)
            return t.select(t.make("ne", BOOL, d, zero), self._plain_quotient(t, n, d), given)

        comment = f"Dividing by zero gives {'the largest finite number' if limit else 'zero'}."
        return self.operations.helper(terms, f"{'d' * (kind == F64)}div_{rule}", comment, guarded, a, b, names="n d")
