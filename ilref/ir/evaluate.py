"""Computes the primitives with NumPy, on scalars or arrays, for constant folding and the NumPy engine alike.

The functions expect `f32` arguments that are already flushed, and NumPy's floating-point warnings to be off.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from ilref.ir.ops import PRIMITIVES

Array = Any  # An array, or a NumPy scalar where all work-items agree.
u32, i32, u64, f32, f64 = np.uint32, np.int32, np.uint64, np.float32, np.float64
DTYPES: dict[str, type[np.generic]] = {"u32": u32, "i32": i32, "f32": f32, "f64": f64, "bool": np.bool_}
_FLT_MIN = 2.0**-126
_MAGNITUDE, _SIGN = u32(0x7FFFFFFF), u32(0x80000000)
_ONE = np.array(1, u32)


def constant(bits: int, kind: str) -> Array:
    if kind == "bool":
        return np.bool_(bits)
    return (u64(bits) if kind == "f64" else u32(bits)).view(DTYPES[kind])


def _least(x: Array) -> float:
    """As `x.min()`, NaN included, for a quarter of the cost of the call."""
    least: float = x.item(x.argmin())
    return least


def _has_tiny(x: Array) -> bool:
    """Whether any magnitude is above zero and at most FLT_MIN. Few are, so testing is cheaper than flushing."""
    if not x.ndim:
        return 0 < abs(float(x)) <= _FLT_MIN
    magnitudes = abs(x)
    if _least(magnitudes) > _FLT_MIN:
        return False
    words = magnitudes.view(u32)
    words -= _ONE  # Takes zeros out of the way.
    return bool(_least(words) < 0x00800000)


def _zeroed(x: Array, where: Array) -> Array:
    return np.where(where, x.view(u32) & _SIGN, x.view(u32))[()].view(f32)


def flush(x: Array) -> Array:
    return _zeroed(x, abs(x) < _FLT_MIN) if _has_tiny(x) else x


def _narrowed(wide: Array) -> Array:
    """Rounds doubles to floats. Scaling up first gives a tiny result its full 24 bits before it is judged."""
    return _zeroed(wide.astype(f32), abs((wide * 2.0**32).astype(f32)) < f32(2.0**-94))


def _rounded(function: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    def compute(a: Array, b: Array) -> Array:
        result = function(a, b)
        return _narrowed(function(a.astype(f64), b.astype(f64))) if _has_tiny(result) else result

    return compute


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _sum_to_odd(a: Array, b: Array) -> Array:
    """The sum of doubles with the last bit set if it is inexact, so that rounding it again is harmless."""
    total, lost = _two_sum(a, b)
    adjust: Array = (abs(lost) > 0) & (total.view(u64) & u64(1) == 0)
    odd: Array = np.where(adjust, np.nextafter(total, np.copysign(np.inf, lost)), total)
    return odd[()]


def _float_fma(a: Array, b: Array, c: Array) -> Array:
    return _narrowed(_sum_to_odd(a.astype(f64) * b.astype(f64), c.astype(f64)))


def _halves(x: Array) -> tuple[Array, Array]:
    scaled = x * (2.0**27 + 1)
    upper = scaled - (scaled - x)
    return upper, x - upper


def _exact_fma(a: float, b: float, c: float) -> float:
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def _double_fma(a: Array, b: Array, c: Array) -> Array:
    """Boldo and Melquiond's emulation, with rational arithmetic where its parts would leave the range of doubles."""
    a, b, c = np.broadcast_arrays(a, b, c)
    product = a * b
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    product_lost = ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2
    total, total_lost = _two_sum(product, c)
    fused = total + _sum_to_odd(total_lost, product_lost)
    factors = np.isfinite(a) & np.isfinite(b)
    ordinary = factors & np.isfinite(c) & (a != 0) & (b != 0)
    result: Array = np.where(ordinary, fused, np.where(factors & np.isinf(c), c, product + c))
    extreme = ordinary & ~(np.isfinite(fused) & (abs(product) > 2.0**-900))
    if extreme.any():
        result[extreme] = list(map(_exact_fma, a[extreme], b[extreme], c[extreme]))
    return result[()]


def _to_integer(kind: type[np.int32 | np.uint32]) -> Callable[[Array], Array]:
    low, high = float(np.iinfo(kind).min), float(np.iinfo(kind).max)

    def convert(x: Array) -> Array:
        # Casts out of range differ between CPUs and WebAssembly, so none may happen.
        if _least(x) >= low and x.item(x.argmax()) < 2.0**31 - 128:
            return x.astype(i32).view(kind)
        return np.where(x == x, np.clip(x.astype(f64), low, high), 0.0)[()].astype(kind)

    return convert


def select(condition: Array, a: Array, b: Array) -> Array:
    if not condition.ndim:
        return a if condition else b
    if not (chosen := np.count_nonzero(condition)) or chosen == condition.size:
        return a if chosen else b
    # np.where branches on each element, and so stalls on a mixed condition.
    return (a ^ b) * condition ^ b


def _divided(function: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda a, b: select(b == 0, u32(0xFFFFFFFF), function(a, b))


FUNCTIONS: dict[str, Callable[..., Array]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "eq", "ne")},
    **dict.fromkeys(("and", "both"), operator.and_),
    **dict.fromkeys(("or", "either"), operator.or_),
    **dict.fromkeys(("feq", "deq"), operator.eq),
    **dict.fromkeys(("fne", "dne", "differ"), operator.ne),
    **dict.fromkeys(("ult", "slt", "flt", "dlt"), operator.lt),
    **dict.fromkeys(("ule", "sle", "fle", "dle"), operator.le),
    **dict.fromkeys(("umin", "smin"), np.minimum),
    **dict.fromkeys(("umax", "smax"), np.maximum),
    "not": operator.invert,
    "shl": lambda a, b: a << (b & 31),
    **dict.fromkeys(("lshr", "ashr"), lambda a, b: a >> (b & 31)),
    "udiv": _divided(operator.floordiv),
    "urem": _divided(lambda a, b: a - a // b * b),
    "umulh": lambda a, b: (a.astype(u64) * b.astype(u64) >> u64(32)).astype(u32),
    "smulh": lambda a, b: (a.astype(np.int64) * b.astype(np.int64) >> 32).astype(i32),
    "popcount": lambda a: np.bitwise_count(a).astype(u32),
    "clz": lambda a: (32 - np.frexp(a.astype(f64))[1]).astype(u32),
    "fneg": lambda a: a ^ _SIGN,
    "fabs": lambda a: a & _MAGNITUDE,
    "fadd": lambda a, b: flush(a + b),
    "fsub": lambda a, b: flush(a - b),
    "fmul": _rounded(operator.mul),
    "fdiv": _rounded(operator.truediv),
    "ffma": _float_fma,
    **{"dadd": operator.add, "dsub": operator.sub, "dmul": operator.mul, "ddiv": operator.truediv},
    **{"dfma": _double_fma, "dneg": operator.neg, "dabs": abs, "dcopysign": np.copysign},
    **{p + name: getattr(np, name) for p in "fd" for name in ("sqrt", "floor", "ceil", "trunc")},
    **dict.fromkeys(("fround", "dround"), np.rint),
    "pack": lambda low, high: (high.astype(u64) << u64(32) | low).view(f64),
    "low": lambda a: a.view(u64).astype(u32),
    "high": lambda a: (a.view(u64) >> u64(32)).astype(u32),
    "select": select,
    "dselect": lambda condition, a, b: select(condition, a.view(u64), b.view(u64)).view(f64),
    **dict.fromkeys(("i32_to_f32", "u32_to_f32"), lambda a: a.astype(f32)),
    **dict.fromkeys(("i32_to_f64", "u32_to_f64", "f32_to_f64"), lambda a: a.astype(f64)),
    **dict.fromkeys(("f32_to_i32", "f64_to_i32"), _to_integer(i32)),
    **dict.fromkeys(("f32_to_u32", "f64_to_u32"), _to_integer(u32)),
    "f64_to_f32": _narrowed,
}


@lru_cache(maxsize=1 << 16)
def evaluate(name: str, args: tuple[int, ...]) -> int:
    """One primitive on constants, as bits."""
    kinds, result_kind = PRIMITIVES[name].arg_types, PRIMITIVES[name].result_type
    with np.errstate(all="ignore"):
        values = [constant(bits, kind) for bits, kind in zip(args, kinds, strict=True)]
        result = FUNCTIONS[name](*(flush(v) if kind == "f32" else v for v, kind in zip(values, kinds, strict=True)))
    return int(result if result_kind == "bool" else result.view(u64 if result_kind == "f64" else u32))
