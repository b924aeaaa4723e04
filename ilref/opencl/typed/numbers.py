"""Reads literals, and does arithmetic on constants as the types say."""

from __future__ import annotations

import math
import operator
import re
import struct
from collections.abc import Callable
from functools import lru_cache

from ilref.opencl.tokens import Fault, Token
from ilref.opencl.tree import Constant, Number
from ilref.opencl.types import DOUBLE, FLOAT, INT, LONG, UINT, ULONG, Type

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,30})(u?l{0,2}|l{1,2}u)")
_FLOAT = re.compile(
    r"((?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+|0x(?=\.?[0-9a-f])[0-9a-f]*+\.?[0-9a-f]*+p[+-]?\d+)([fl]?)"
)
_CHARACTER = re.compile(r'\\x([0-9a-fA-F]{1,8})|\\([0-7]{1,3})|\\(.)|" "|(.)', re.DOTALL)
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ARITHMETIC: dict[str, Callable[[Number, Number], Number]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "==": operator.eq, "!=": operator.ne},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
}
_BITWISE: dict[str, Callable[[int, int], int]] = {"&": operator.and_, "|": operator.or_, "^": operator.xor}


def literal(text: str, at: Token, unsuffixed: Type, least: int = 4) -> Constant:
    """`unsuffixed` is the type of `1.0`, and `least` the size of the smallest integer type."""
    found = _literal(text, unsuffixed, least)
    if isinstance(found, str):
        raise Fault(at, "c-syntax", f"{text:.40} {found}")
    return Constant(found[0], at, found[1:])


@lru_cache(maxsize=1024)
def _literal(text: str, unsuffixed: Type, least: int) -> tuple[Type, Number] | str:
    """Its type and value, or what is wrong with it."""
    if text[0] == "'":
        data = characters(text)
        return LONG if least > 4 else INT, int.from_bytes(data[-4:], signed=len(data) in (1, 4))
    if found := _INTEGER.fullmatch(lowered := text.lower()):
        digits, suffix = found.groups()
        value = int(digits, 8) if digits[0] == "0" and digits.isdigit() else int(digits, 0)
        for kind in (INT, UINT, LONG, ULONG):
            allowed = "u" not in suffix if kind.signed else "u" in suffix or digits[0] == "0" or kind is ULONG
            if allowed and kind.size >= (8 if "l" in suffix else least) and fitted(value, kind) == value:
                return kind, value
        return "does not fit in 64 bits"
    if found := _FLOAT.fullmatch(lowered):
        kind = {"f": FLOAT, "l": DOUBLE}.get(found[2], unsuffixed)
        try:
            return kind, fitted(float.fromhex(found[1]) if "x" in lowered else float(found[1]), kind)
        except OverflowError:
            return kind, math.inf
    return "is not a number"


def characters(quoted: str) -> bytes:
    data = bytearray()
    for hexadecimal, octal, escaped, plain in _CHARACTER.findall(quoted[1:-1]):
        if hexadecimal or octal:
            data.append((int(hexadecimal, 16) if hexadecimal else int(octal, 8)) & 0xFF)
        else:
            data += (_ESCAPES.get(escaped, escaped) + plain).encode(errors="replace")
    return bytes(data)


def fitted(value: Number, kind: Type) -> Number:
    """Converts to a scalar type."""
    if kind.kind == "bool":
        return int(value != 0)
    if kind.kind == "float":
        return float(value) if kind is DOUBLE else _single(value)
    half = 1 << 8 * kind.size - 1
    low = -half if kind.signed else 0
    if isinstance(value, float):
        return 0 if math.isnan(value) else int(min(max(value, low), low + 2 * half - 1))
    return (value - low) % (2 * half) + low


def _single(value: Number) -> float:
    if isinstance(value, int) and (spare := abs(value).bit_length() - 53) > 0:
        # Rounding to a double first must not make a tie of what is not one.
        value = (value >> spare | bool(value % (1 << spare))) << spare
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def calculated(symbol: str, a: Number, b: Number, kind: Type) -> Number | None:
    """None for a division of integers by zero. A comparison gives 0 or 1."""
    if symbol in _ARITHMETIC:
        result = _ARITHMETIC[symbol](a, b)
        return int(result) if isinstance(result, bool) else fitted(result, kind)
    if isinstance(a, float) or isinstance(b, float):
        return fitted(a / b if b else a * math.copysign(math.inf, b), kind)
    if symbol in _BITWISE:
        return _BITWISE[symbol](a, b)
    if symbol in ("<<", ">>"):
        count = b % (8 * kind.size)
        return fitted(a << count if symbol == "<<" else a >> count, kind)
    if not b:
        return None
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return fitted(quotient if symbol == "/" else a - quotient * b, kind)


def encoded(values: tuple[Number, ...], kind: Type) -> bytes:
    """As memory holds them."""
    if kind.kind == "float":
        return struct.pack(f"<{len(values)}{'d' if kind is DOUBLE else 'f'}", *values)
    return b"".join((int(value) % (1 << 8 * kind.size)).to_bytes(kind.size, "little") for value in values)


def decoded(data: bytes, kind: Type) -> tuple[Number, ...]:
    letter = "fd"[kind is DOUBLE] if kind.is_float else {1: "b", 2: "h", 4: "i", 8: "q"}[kind.size]
    return struct.unpack(f"<{len(data) // kind.size}{letter if kind.signed else letter.upper()}", data)
