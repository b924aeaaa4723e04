"""The arithmetic primitives in LLVM IR, on scalars or vectors alike."""

from __future__ import annotations

from ilref.ir.bits import ALL_ONES, SIGN, double_bits
from ilref.llvm.writer import SCALARS, V, Writer

_BINARY = {
    **{name: name for name in ("add", "sub", "mul", "and", "or", "xor")},
    **{"both": "and", "either": "or", "differ": "xor"},
    **{name: f"icmp {name}" for name in ("eq", "ne", "ult", "ule", "slt", "sle")},
    **{p + name: "f" + name for p in "fd" for name in ("add", "sub", "mul", "div")},
    **{p + k: f"fcmp {v}" for p in "fd" for k, v in {"eq": "oeq", "ne": "une", "lt": "olt", "le": "ole"}.items()},
}
_INTRINSICS = {
    **{name: name for name in ("umin", "umax", "smin", "smax")},
    **{p + name: name for p in "fd" for name in ("sqrt", "floor", "ceil", "trunc", "fma")},
    **{"fround": "rint", "dround": "rint", "dabs": "fabs", "dcopysign": "copysign", "popcount": "ctpop"},
}
_CASTS = {"i32": "sitofp", "u32": "uitofp", "f32": "fpext", "f64": "fptrunc"}
# The arguments that scale the result, for those that can underflow.
SCALING = {"fadd": (), "fsub": (), "fmul": (0,), "fdiv": (0,), "ffma": (0, 2), "f64_to_f32": (0,)}


def _real(number: float) -> str:
    return f"0x{double_bits(number):016X}"


def constant(bits: int, kind: str) -> V:
    """A float's is flushed."""
    if kind == "f64":
        return V("double", f"0x{bits:016X}")
    if kind == "f32":
        return V("float", f"bitcast (i32 {bits if bits & 0x7F800000 else bits & SIGN} to float)")
    return V(SCALARS[kind], str(bits))


def flushed(out: Writer, x: V, tiny: V | None = None) -> V:
    word = out.cast("bitcast", x, "i32")
    tiny = tiny or out.op("icmp eq", out.op("and", word, 0x7F800000), 0)
    return out.cast("bitcast", out.select(tiny, out.op("and", word, SIGN), word), "float")


def compute(out: Writer, name: str, args: list[V], cpu_flushes: bool) -> V:
    """`f32` arguments are already flushed, or will be by the CPU."""
    result = _unflushed(out, name, args)
    if cpu_flushes or name not in SCALING:
        return result
    if not SCALING[name]:
        return flushed(out, result)
    # Four times the result has all its 24 bits, which is how a result just below FLT_MIN must be judged.
    larger = _unflushed(out, name, [out.op("fmul", x, "4.0") if k in SCALING[name] else x for k, x in enumerate(args)])
    return flushed(out, result, out.op("fcmp olt", out.math("fabs", larger), _real(2.0**-124)))


def _unflushed(out: Writer, name: str, args: list[V]) -> V:
    a, b = args[0], args[-1]
    if name in _BINARY:
        return out.op(_BINARY[name], a, b)
    if name in _INTRINSICS:
        return out.math(_INTRINSICS[name], *args)
    match name:
        case "shl" | "lshr" | "ashr":
            return out.op(name, a, out.op("and", b, 31))
        case "select" | "dselect":
            return out.select(*args)
        case "not" | "fneg":
            return out.op("xor", a, -1 if name == "not" else SIGN)
        case "fabs":
            return out.op("and", a, SIGN - 1)
        case "dneg":
            return out.value(a, f"fneg {a}")
        case "clz":
            return out.math("ctlz", a, V("i1", "false"))
        case "umulh" | "smulh":
            wide = [out.cast("zext" if name == "umulh" else "sext", x, "i64") for x in args]
            return out.cast("trunc", out.op("lshr", out.op("mul", *wide), 32), "i32")
        case "udiv" | "urem":
            return _divided(out, name, a, b)
        case "pack" if a.lanes:
            return out.recast(
                out.shuffle(a, b, [k // 2 + k % 2 * a.lanes for k in range(2 * a.lanes)]), "double", a.lanes
            )
        case "low" | "high" if a.lanes:
            return out.shuffle(out.recast(a, "i32", 2 * a.lanes), None, range(name == "high", 2 * a.lanes, 2))
        case "pack":
            high = out.op("shl", out.cast("zext", b, "i64"), 32)
            return out.cast("bitcast", out.op("or", high, out.cast("zext", a, "i64")), "double")
        case "low" | "high":
            return out.cast("trunc", out.op("lshr", out.cast("bitcast", a, "i64"), 32 * (name == "high")), "i32")
    source, _, result = name.partition("_to_")
    if result in ("i32", "u32"):
        return _saturated(out, a, result == "i32")
    return out.cast(_CASTS[source], a, SCALARS[result])


def _divided(out: Writer, name: str, a: V, b: V) -> V:
    divisor = out.math("umax", b, b.like(1)) if b.name[0] == "%" or b == b.like(0) else b
    if a.lanes and divisor is not b:
        # There is no vector division of integers, and doubles hold these exactly.
        exact = out.op("fdiv", out.cast("uitofp", a, "double"), out.cast("uitofp", divisor, "double"))
        quotient = out.cast("fptoui", exact, "i32")
    else:
        quotient = out.op("udiv", a, divisor)
    result = quotient if name == "udiv" else out.op("sub", a, out.op("mul", quotient, b))
    return out.select(out.op("icmp ne", b, 0), result, ALL_ONES)


def _saturated(out: Writer, x: V, signed: bool) -> V:
    """LLVM's own saturating conversion is done one lane at a time."""
    low, high = (-(2.0**31), 2.0**31) if signed else (0.0, 2.0**32)
    above, below = out.op("fcmp oge", x, _real(high)), out.op("fcmp olt", x, _real(high))
    inside = out.select(below, out.select(out.op("fcmp ogt", x, _real(low)), x, _real(low)), "0.0")
    whole = out.cast("fptosi" if signed else "fptoui", inside, "i32")
    return out.select(above, whole.like(int(high) - 1), whole)
