"""Follows unwritten bytes through masks and shifts, which is how a word's bytes and shorts are put in and taken out.

A shadow's top four bits say which bytes are unwritten. The rest number the read that they came from.
"""

from __future__ import annotations

from ilref.ir.evaluate import DTYPES, FUNCTIONS, Array, select, u32

ORIGIN_BITS = 28
ALL_BYTES = 15 << ORIGIN_BITS
SIFTED = "and", "or", "xor", "add", "shl", "lshr", "ashr"
_BY_SEVENS = u32(0x00204081)  # Moves four bits from side by side to a byte apart, or back.
_LOW_BITS, _TOP_BITS = u32(0x01010101), u32(0x80808080)


def _bits(shadow: Array) -> Array:
    return ((shadow >> ORIGIN_BITS) * _BY_SEVENS & _LOW_BITS) * u32(255)


def _bytes(bits: Array) -> Array:
    return (((bits & ~_TOP_BITS) + ~_TOP_BITS | bits) & _TOP_BITS) * _BY_SEVENS & u32(ALL_BYTES)


def sifted(operation: str, a: Array, b: Array, of_a: Array, of_b: Array) -> Array:
    """The shadow of the result."""
    if not (of_a.any() or of_b.any()):
        return u32(0)
    in_a, in_b, carried = _bits(of_a), _bits(of_b), u32(0)
    if operation == "and":
        in_a, in_b = in_a & (b | in_b), in_b & (a | in_a)
    elif operation == "or":
        in_a, in_b = in_a & (~b | in_b), in_b & (~a | in_a)
    elif operation == "add":  # A carry is in doubt where the least and the greatest sum differ.
        carried = (a & ~in_a) + (b & ~in_b) ^ (a | in_a) + (b | in_b)
    elif operation != "xor":
        kind = DTYPES["i32" if operation == "ashr" else "u32"]
        in_a, in_b = FUNCTIONS[operation](in_a.view(kind), b.view(kind)).view(u32), (in_b & u32(31) != 0) * ~u32(0)
    unwritten = _bytes(in_a | in_b | carried)
    origin = select(in_a != 0, of_a, of_b) & ~u32(ALL_BYTES)
    return (unwritten | origin) * (unwritten != 0)
