"""Numbers as the words that hold them."""

import math
import struct

ALL_ONES = 0xFFFFFFFF
SIGN = 0x80000000
ONE = 0x3F800000


def float_bits(number: float) -> int:
    try:
        return int.from_bytes(struct.pack("<f", number), "little")
    except OverflowError:
        return float_bits(math.copysign(math.inf, number))


def double_bits(number: float) -> int:
    return int.from_bytes(struct.pack("<d", number), "little")


def word_bits(number: float) -> int:
    """As in `dcl_literal`, the kind of number decides: 1 is the integer and 1.0 the float."""
    return float_bits(number) if isinstance(number, float) else int(number) & ALL_ONES
