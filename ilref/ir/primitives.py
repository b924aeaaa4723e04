"""The arithmetic that an engine must know.

An `f32` argument or result has denormals flushed to zero of the same sign. A result counts as denormal if it is
below FLT_MIN after rounding to 24 bits, as on the GPU and in x86's flush-to-zero mode. Other types are taken as they
are, and a value may be used as any type of its width.
"""

from typing import NamedTuple


class Signature(NamedTuple):
    args: tuple[str, ...]
    result: str


def _same(kind: str, count: int, names: str, result: str = "") -> dict[str, Signature]:
    return dict.fromkeys(names.split(), Signature((kind,) * count, result or kind))


def _floats(kind: str, prefix: str) -> dict[str, Signature]:
    found = {
        **_same(kind, 2, "add sub mul div"),
        **_same(kind, 1, "sqrt floor ceil trunc round"),
        **_same(kind, 3, "fma"),
        **_same(kind, 2, "eq ne lt le", "bool"),
    }
    return {prefix + name: signature for name, signature in found.items()}


_CONVERTIBLE = (("i32", "f32"), ("u32", "f32"), ("i32", "f64"), ("u32", "f64"), ("f32", "f64"))

PRIMITIVES: dict[str, Signature] = {
    **_same("u32", 2, "add sub mul and or xor shl lshr udiv urem umulh umin umax"),
    **_same("i32", 2, "ashr smulh smin smax"),
    **_same("u32", 1, "popcount clz fneg fabs"),
    **_same("u32", 2, "eq ne ult ule", "bool"),
    **_same("i32", 2, "slt sle", "bool"),
    **_same("bool", 2, "both either differ"),
    **_same("bool", 1, "not"),
    **_floats("f32", "f"),
    **_floats("f64", "d"),
    **_same("f64", 1, "dneg dabs"),
    **_same("f64", 1, "low high", "u32"),
    **_same("u32", 2, "pack", "f64"),
    "select": Signature(("bool", "u32", "u32"), "u32"),
    "dselect": Signature(("bool", "f64", "f64"), "f64"),
    **{f"{a}_to_{b}": Signature((a,), b) for pair in _CONVERTIBLE for a, b in (pair, pair[::-1])},
}
