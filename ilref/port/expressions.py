"""Writes a tree of terms as an expression, with the brackets that it needs and those that a reader wants."""

from __future__ import annotations

import re
import struct
from abc import ABC, abstractmethod
from functools import cache

from ilref.ir.attributes import LANES
from ilref.port.languages import Language
from ilref.port.maker import signed
from ilref.port.terms import BOOL, U32, Function, Term, Type, Var

ANY, CHOICE, UNARY, PRIMARY = 0, 1, 12, 13
OPERATORS = {
    **{"either": ("||", 2), "both": ("&&", 3), "or": ("|", 4), "xor": ("^", 5), "and": ("&", 6)},
    **{"eq": ("==", 7), "ne": ("!=", 7), "lt": ("<", 8), "le": ("<=", 8), "gt": (">", 8), "ge": (">=", 8)},
    **{"shl": ("<<", 9), "shr": (">>", 9), "add": ("+", 10), "sub": ("-", 10)},
    **{"mul": ("*", 11), "div": ("/", 11), "rem": ("%", 11)},
}
_PREFIXES = {"neg": "-", "invert": "~", "not": "!"}
_BITWISE = {"or", "xor", "and", "shl", "shr"}
Text = tuple[str, int]  # With how tightly it binds.


@cache
def _binding(template: str) -> tuple[int, dict[int, int]]:
    """How tightly a template binds, and how tightly each of its arguments must."""
    needs: dict[int, int] = {}
    for match in re.finditer(r"\{(\d+)\}", template):
        before, after = template[: match.start()], template[match.end() :]
        is_apart = (not before or before.endswith(("(", "[", ", ", "return "))) and after[:1] in ("", ")", "]", ",")
        need = ANY if is_apart else PRIMARY if after[:1] in (".", "[") or before.endswith("-") else UNARY
        needs[int(match[1])] = max(need, needs.get(int(match[1]), ANY))
    outside = template
    while outside != (shorter := re.sub(r"\([^()]*\)|\[[^\[\]]*\]|<\w+>", "@", outside)):
        outside = shorter
    return CHOICE if " " in outside else UNARY if re.match(r"@[^.@]|@@$|[-&*!]", outside) else PRIMARY, needs


def _shortest(bits: int, kind: Type) -> str:
    """The fewest digits that read back as the same finite number."""
    code = "<f" if kind.bits == 32 else "<d"
    data = bits.to_bytes(kind.bytes, "little")
    (value,) = struct.unpack(code, data)
    for digits in range(1, 9) if kind.bits == 32 else ():
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded) < 3.4028235677e38 and struct.pack(code, rounded) == data:
            return repr(rounded)
    return repr(float(f"{value:.9g}") if kind.bits == 32 else value)


def _as_product(term: Term) -> Term:
    """In a sum, a short shift is most likely a size, and a product needs no brackets."""
    count = term.args[1].value if term.op == "shl" else None
    return (
        Term("mul", term.type, (term.args[0], Term("constant", term.type, (), 1 << count)))
        if count and count <= 8
        else term
    )


def is_integer_cast(term: Term) -> bool:
    return term.op == "bits" and term.type.width == 1 and not (term.type.is_float or term.args[0].type.is_float)


class Expressions(ABC):
    def __init__(self, language: Language) -> None:
        self.language = language
        self.scalars: set[str] = set()  # Every type that the text needs.
        self.computed: set[str] = set()  # The floating types that it does more with than move them.

    @abstractmethod
    def variable(self, var: Var) -> str: ...

    @abstractmethod
    def function(self, function: Function) -> str:
        """Its name. It is defined before whatever is being written."""

    @abstractmethod
    def lanewise(self, term: Term, kinds: list[Type]) -> str:
        """The name of a function that does to each lane of such arguments what the term does."""

    def type_name(self, kind: Type) -> str:
        self.scalars.add(kind.scalar)
        return self.language.type_name(kind)

    def write(self, term: Term, need: int = ANY) -> str:
        text, binds = self._text(term)
        return text if binds >= need else f"({text})"

    def assigned(self, term: Term) -> str:
        """Where the type is given by what receives it."""
        if self.language.converts_integers and term.type.width == 1:
            if is_integer_cast(term) or (term.op == "convert" and term.args[0].type.scalar in ("u8", "u16")):
                return self.assigned(term.args[0])
            if term.op == "convert" and term.type.scalar in ("u8", "u16") and term.args[0].type == U32:
                return self.write(term.args[0])
            if term.value is not None and term.type.scalar in ("u32", "u16", "u8"):
                return self._literal(term, bare=True)[0]
        return self.write(_as_product(term) if term.type.width == 1 else term)

    def filled(self, template: str, args: tuple[Term, ...], kind: Type | None = None) -> str:
        needs = _binding(template)[1]
        texts = [
            self.assigned(arg) if f"[{{{k}}}]" in template and needs[k] == ANY else self.write(arg, needs.get(k, ANY))
            for k, arg in enumerate(args)
        ]
        return template.format(*texts, T=self.type_name(kind) if kind and "{T}" in template else "")

    def _text(self, term: Term) -> Text:
        op, args = term.op, term.args
        self.scalars.add(term.type.scalar)
        if op == "constant":
            return self._literal(term)
        if term.var:
            return (text := self.variable(term.var)), UNARY if text[0] == "*" else PRIMARY
        if op == "name":
            return str(term.extra), _binding(str(term.extra))[0]
        if op == "swizzle":
            return f"{self.write(args[0], PRIMARY)}.{''.join(LANES[k] for k in term.lanes)}", PRIMARY
        if op in ("vector", "splat"):
            return self._vector(term)
        if op not in ("bits", "select", "text", "call", "low", "high", "pack", "join"):
            self.computed |= {x.type.scalar for x in (term, *args) if x.type.is_float}
        if op == "output":
            return self.language.words["output argument"].format(self.write(args[0])), UNARY
        if isinstance(term.extra, Function):
            return self._call(term, term.extra), PRIMARY
        if template := (str(term.extra) if op == "text" else self.language.spelling(op, args[0].type, term.type)):  # noqa: SIM102
            if op != "select" or args[0].type.width > 1:
                return self.filled(template, args, term.type), _binding(template)[0]
        if op == "select":
            return self._choice(term), CHOICE
        if term.type.width > 1 and self.language.vector_operations:
            written = Term(self.sides(term)[0], term.type) if len(args) == 2 else term
            self.lanewise(written, [arg.type for arg in self.operands(term)])
        if op in _PREFIXES:
            operand = self.write(args[0], UNARY)
            return _PREFIXES[op] + (f"({operand})" if operand[0] == "-" else operand), UNARY
        return self._infix(term)

    def _choice(self, term: Term) -> str:
        test, a, b = term.args
        if test.op == "ne" and test.args[1].value == 0 and test.args[0].type == U32 and self.language.converts_integers:
            test = test.args[0]
        needs = CHOICE + 1 if test.op not in _BITWISE else UNARY
        return f"{self.write(test, needs)} ? {self.write(a, CHOICE + 1)} : {self.write(b, CHOICE)}"

    def _call(self, term: Term, function: Function) -> str:
        is_spread = function.result is not None and term.type.width > function.result.width
        args = list(term.args)
        if is_spread and self.language.overloads and any(arg.op != "splat" for arg in args):
            args = [arg.args[0] if arg.op == "splat" else arg for arg in args]
        name = self.lanewise(term, [arg.type for arg in args]) if is_spread else self.function(function)
        return f"{name}({', '.join([*map(self.write, args), *function.passed])})"

    def _vector(self, term: Term) -> Text:
        if term.op == "splat" and not self.language.swizzles:
            if term.args[0].args:
                return f"{self.lanewise(term, [term.args[0].type])}({self.write(term.args[0])})", PRIMARY
            parts = [self.assigned(term.args[0])] * term.type.width
        else:
            parts = [self.assigned(arg) if arg.value is not None else self.write(arg) for arg in term.args]
        template = self.language.spellings["vector"]
        if term.type.scalar == "bool" and self.language.vectors["bool"] == "int":  # True is -1 there, and not 1.
            return f"({template.format(', '.join(parts), T=self.type_name(term.type))} != 0)", PRIMARY
        return template.format(", ".join(parts), T=self.type_name(term.type)), UNARY if template[0] == "(" else PRIMARY

    @staticmethod
    def operands(term: Term) -> list[Term]:
        """Beside a vector, a scalar stands for all lanes."""
        operands = list(term.args)
        for k in reversed(range(len(operands))):
            is_needed = k == 0 and (term.op in ("shl", "shr") or operands[-1].type.width == 1 or len(operands) == 1)
            if operands[k].op == "splat" and operands[k].type.scalar != "bool" and not is_needed:
                operands[k] = operands[k].args[0]
        return operands

    def sides(self, term: Term) -> tuple[str, Term, Term]:
        """The operation and operands, with `x + -1` as `x - 1`."""
        op, (a, b) = term.op, self.operands(term)
        if op in ("add", "sub") and term.type.width == 1:
            a, b = _as_product(a), _as_product(b)
        if op == "add" and b.value is not None and b.value >> b.type.bits - 1:
            sign = 1 << b.type.bits - 1
            if b.type.is_float or signed(b.value, b.type.bits) > -(1 << 24):
                return "sub", a, Term("constant", b.type, (), b.value ^ sign if b.type.is_float else 2 * sign - b.value)
        return op, a, b

    def _infix(self, term: Term) -> Text:
        op, a, b = self.sides(term)
        symbol, binds = OPERATORS[op]
        if op in ("eq", "ne") and a.type == BOOL and "swizzle" in (a.op, b.op):  # A lane's true may be -1.
            a, b = Term("not", BOOL, (a,)), Term("not", BOOL, (b,))
        is_shift = op in ("shl", "shr")
        # An int beside a uint is converted without a cast, and a literal beside a uint needs no suffix.
        uncast = [is_integer_cast(x) and x.type == U32 and term.type.width == 1 for x in (a, b)]
        uncast = [uncast[0] and not is_shift and not uncast[1], uncast[1]]
        texts = []
        for k, (operand, other) in enumerate(((a, b), (b, a))):
            need = binds + (k and op not in ("both", "either"))
            inner = operand.args[0] if uncast[k] else operand
            is_mixed = inner.op != op and inner.op in OPERATORS
            if is_mixed and (op in _BITWISE or inner.op in _BITWISE or (op, inner.op) == ("either", "both")):
                need = UNARY if op not in ("both", "either") or inner.op == "both" else need
            is_typed = other.value is None and not uncast[1 - k] and self.language.converts_integers
            if operand.value is not None and ((is_shift and k) or (is_typed and not is_shift)):
                texts.append(self._literal(operand, bare=True, as_mask=op in ("and", "or", "xor"))[0])
            else:
                texts.append(self.write(inner, UNARY if op in ("eq", "ne") and inner.type.scalar == "bool" else need))
        return f"{texts[0]} {symbol} {texts[1]}", binds

    def _literal(self, term: Term, bare: bool = False, as_mask: bool = False) -> Text:
        kind, bits, language = term.type, term.value or 0, self.language
        suffix = language.suffixes.get(kind.scalar, "")
        self.scalars.add(kind.scalar)
        if kind.scalar == "bool":
            return "true" if bits else "false", PRIMARY
        if kind.is_float:
            return self._float(bits, kind, suffix)
        if kind.scalar[0] == "i":
            value = signed(bits, kind.bits)
            if value == -(1 << kind.bits - 1):
                return f"({value + 1}{suffix} - 1)", PRIMARY
            return f"{value}{suffix}", UNARY if value < 0 else PRIMARY
        is_round = bits > 0xFFFF and (bits % 1000 != 0 or bits >> 31 != 0)
        digits = f"0x{bits:X}" if is_round or (as_mask and bits > 9) else str(bits)
        return digits + ("" if bare and kind.bits <= 32 and bits < 1 << 31 else suffix), PRIMARY

    def _float(self, bits: int, kind: Type, suffix: str) -> Text:
        fraction_bits = 23 if kind.bits == 32 else 52
        magnitude, sign = bits & (1 << kind.bits - 1) - 1, "-" * (bits >> kind.bits - 1)
        infinity = (1 << kind.bits - 1) - (1 << fraction_bits)
        if magnitude == infinity and kind.bits == 32 and "infinity" in self.language.words:
            return sign + self.language.words["infinity"], UNARY
        # A denormal is likely an integer, and a compiler may flush it.
        if magnitude >= infinity or 0 < magnitude < 1 << fraction_bits:
            word = Term("constant", Type(f"u{kind.bits}"), (), bits)
            return self._text(Term("bits", kind, (word,)))
        return _shortest(bits, kind) + suffix, UNARY if sign else PRIMARY
