"""Identities of the floating-point primitives. They keep every bit, apart from the sign of a NaN."""

from ilref.ir.bits import ONE, SIGN
from ilref.ir.expand.integers import Rules
from ilref.ir.nodes import Instruction, Operand
from ilref.ir.rewrite import Rewriter

_EXPONENT, _LARGEST_WHOLE = 0x7F800000, 0x4F800000  # The second is 2³².


def _is_flushed(into: Rewriter, value: Operand) -> bool:
    return bool(value & _EXPONENT or not value & ~SIGN) if isinstance(value, int) else value in into.flushed


def _is_flush(into: Rewriter, test: Operand, a: Operand, b: Operand) -> bool:
    """Whether a select is `b` with any denormal made zero."""
    return into.made(test, "feq") == (b, 0) and into.made(a, "and") == (b, SIGN)


def _is_flushed_tie(into: Rewriter, test: Operand, value: Operand) -> bool:
    """Equal floats that are no denormals differ at most in the sign of zero, so a blend of their bits is one too."""
    equal = into.made(test, "feq")
    return bool(equal) and into.made(value, "and", "or") == equal and all(_is_flushed(into, x) for x in equal)


def gives_flushed(into: Rewriter, node: Instruction) -> bool:
    if node.op.name == "select":
        test, a, b = node.args
        is_safe = _is_flushed(into, a) or _is_flushed_tie(into, test, a)
        return (is_safe and _is_flushed(into, b)) or _is_flush(into, *node.args)
    return node.args[0] in into.flushed if node.op.name in ("fneg", "fabs") else node.op.result_type == "f32"


def _select(into: Rewriter, _: str, test: Operand, a: Operand, b: Operand) -> Operand | None:
    match into.made(test, "feq"):
        case _ if b in into.flushed and _is_flush(into, test, a, b):
            return b
        # A minimum or maximum takes care over the sign of a tie, which with a constant is already right.
        case x, int(k) if _is_bound(into, b, x, k):
            is_same = k & _EXPONENT and into.made(a, "and", "or") == (x, k)
            return b if a == k or is_same else None
    return None


def _is_bound(into: Rewriter, value: Operand, x: Operand, k: int) -> bool:
    """Whether a value is `x` if that is to one side of `k`, and otherwise `k`."""
    chosen = into.made(value, "select")
    return chosen[1:] == (x, k) and into.made(chosen[0], "flt") in ((x, k), (k, x))


def _sum(into: Rewriter, name: str, a: Operand, b: Operand) -> Operand | None:
    if negated := into.made(b, "fneg"):
        return into.compute("fsub" if name == "fadd" else "fadd", a, *negated)
    if name == "fadd" and (negated := into.made(a, "fneg")):
        return into.compute("fsub", b, *negated)
    return None


def _product(into: Rewriter, name: str, a: Operand, b: Operand) -> Operand | None:
    if b == ONE and a in into.flushed:
        return a
    if isinstance(b, int) and (negated := into.made(a, "fneg")):
        return into.compute(name, *negated, b ^ SIGN)
    return None


def _sign(into: Rewriter, name: str, a: Operand) -> Operand | None:
    if name == "fneg":
        return next(iter(into.made(a, "fneg")), None)
    inner = into.made(a, "fneg", "fabs")
    return into.compute(name, *inner) if inner else None


def _was_whole(into: Rewriter, value: Operand) -> bool:
    (signed,) = into.made(value, "fabs") or (value,)
    return bool(into.made(signed, "i32_to_f32", "u32_to_f32"))


def _order(into: Rewriter, name: str, a: Operand, b: Operand) -> Operand | None:
    if isinstance(a, int) and _LARGEST_WHOLE < a <= _EXPONENT and _was_whole(into, b):
        return 0  # As where a division tests for a huge divisor.
    if isinstance(a, int) and (negated := into.made(b, "fneg")):
        return into.compute(name, *negated, a ^ SIGN)
    if isinstance(b, int) and (negated := into.made(a, "fneg")):
        return into.compute(name, b ^ SIGN, *negated)
    return None


def _to_integer(into: Rewriter, name: str, a: Operand) -> Operand | None:
    """The conversion truncates anyway."""
    untruncated = into.made(a, "ftrunc")
    return into.compute(name, *untruncated) if untruncated else None


RULES: Rules = {"select": _select, "fadd": _sum, "fsub": _sum, "fmul": _product, "fneg": _sign, "fabs": _sign}
RULES |= {"flt": _order, "fle": _order, "f32_to_i32": _to_integer, "f32_to_u32": _to_integer}
