"""Turns an index and an `Access` into the address that an instruction takes, without letting it wrap."""

from collections.abc import Callable
from math import gcd

from ilref.ir.attributes import NO_MODIFIERS
from ilref.vliw.builder import Builder
from ilref.vliw.machine import Constant, Operand, Reg

LARGEST = 0xFFFFFFFF
# Where an address stops. It is 128 KiB short of the end of the largest memory, to leave room for an offset field.
FAR = (1 << 32) - (1 << 15)
SEARCH_DEPTH = 8
NARROW = 1 << 24  # What the 24-bit multiplier takes.

# The largest result of an opcode, given the largest operands. A figure past LARGEST means that it can wrap.
CEILINGS: dict[str, Callable[..., int]] = {
    "MOV": lambda a: a,
    "AND_INT": min,
    "MIN_UINT": min,
    "MAX_UINT": max,
    "ADD_INT": lambda a, b: a + b,
    "OR_INT": lambda a, b: (1 << max(a, b).bit_length()) - 1,
    "XOR_INT": lambda a, b: (1 << max(a, b).bit_length()) - 1,
    "LSHL_INT": lambda a, b: a << min(b, 31),
    "MULLO_INT": lambda a, b: a * b,
    "MULLO_UINT": lambda a, b: a * b,
    "MUL_UINT24": lambda a, b: a * b,
    "MULADD_UINT24": lambda a, b, c: a * b + c,
    "CNDE_INT": lambda _, b, c: max(b, c),
    "BFE_UINT": lambda _a, _b, width: (1 << min(width, 31)) - 1,
}


def ceiling(out: Builder, value: Operand, depth: int = SEARCH_DEPTH) -> int:
    """No smaller than any unsigned value that the operand can have."""
    if isinstance(value, int):
        return value
    if not isinstance(value, Reg):
        return LARGEST
    if value not in out.ceilings:
        op = out.definitions.get(value)
        if op is None or op.modifiers != NO_MODIFIERS or not depth:
            return LARGEST
        found = LARGEST
        if op.name in CEILINGS:
            found = CEILINGS[op.name](*(ceiling(out, source, depth - 1) for source in op.sources))
        elif op.name == "LSHR_INT":
            shift = op.sources[1]
            found = ceiling(out, op.sources[0], depth - 1) >> (shift % 32 if isinstance(shift, int) else 0)
        out.ceilings[value] = min(found, LARGEST)
    return out.ceilings[value]


def address(out: Builder, index: Operand, stride: int, offset: int, unit: int, reach: int = 0) -> Operand:
    """`(index * stride + offset) // unit`, or something far out of range. Adding `reach` units cannot wrap it."""
    if isinstance(index, int):
        return min((index * stride + offset) // unit, FAR)
    index, stride, offset = _unfolded(out, index, stride, offset)
    return _scaled(out, index, stride, offset, unit, reach)


def _unfolded(out: Builder, index: Operand, stride: int, offset: int) -> tuple[Operand, int, int]:
    """Moves the constant sums and products that made an index into the stride and offset, where they cannot wrap."""
    while linear := _linear(out, index):
        inner, factor, addend = linear
        if (max(1, ceiling(out, inner)) * factor + addend) * stride + offset >= FAR:
            break
        out.bypass(index)
        index, stride, offset = inner, stride * factor, offset + addend * stride
    return index, stride, offset


def _linear(out: Builder, value: Operand) -> tuple[Operand, int, int] | None:
    """A value as another times a constant, plus a constant."""
    if found := out.with_constant(value, "ADD_INT"):
        return found[0], 1, found[1]
    if found := out.with_constant(value, "LSHL_INT"):
        return found[0], 1 << (found[1] % 32), 0
    match out.operands(value, "MULADD_UINT24"):
        case [inner, int(factor), int(addend)] if factor and max(ceiling(out, inner), factor) < NARROW:
            return inner, factor, addend
    return None


def _scaled(out: Builder, index: Operand, stride: int, offset: int, unit: int, reach: int = 0) -> Operand:
    common = gcd(stride, unit)
    factor, addend, divisor = stride // common, offset // common, unit // common
    late = addend // divisor
    early = addend - late * divisor
    largest = ceiling(out, index) * factor + early
    if max(largest, largest // divisor + late + reach) > LARGEST:
        room = max(0, FAR - addend - reach * divisor)
        index = out.derive("MIN_UINT", index, room // factor)
    scaled = plus(out, _times(out, index, factor), early)
    return plus(out, _shifted_down(out, scaled, divisor.bit_length() - 1), late)


def _shifted_down(out: Builder, value: Operand, bits: int) -> Operand:
    """`value >> bits`. A byte address is often `(i << bits) + base`, and then i need not go up only to come down."""
    if not bits:
        return value
    terms = out.operands(value, "ADD_INT") or [value, 0]
    for product, base in (terms, terms[::-1]):
        shifted = out.with_constant(product, "LSHL_INT")
        if shifted and shifted[1] == bits and isinstance(base, int | Constant):
            out.bypass(value)
            out.bypass(product)
            out.bypass(shifted[0])
            element, step = out.with_constant(shifted[0], "ADD_INT") or (shifted[0], 0)
            if isinstance(base, int):
                total = plus(out, element, (base >> bits) + step)
            else:
                total = out.derive("ADD_INT", element, plus(out, out.derive("LSHR_INT", base, bits), step))
            return out.derive("AND_INT", total, LARGEST >> bits)
    return out.derive("LSHR_INT", value, bits)


def split_address(out: Builder, index: Operand, stride: int, offset: int, unit: int, room: int) -> tuple[Operand, int]:
    """The same address as a register's part and a part below `room`, for a field. The register's is 0 if it can be."""
    if isinstance(index, int):
        whole = min((index * stride + offset) // unit, FAR)
        return (0, whole) if whole < room else (whole, 0)
    index, stride, offset = _unfolded(out, index, stride, offset)
    fixed = offset // unit if offset // unit < room else 0
    return _scaled(out, index, stride, offset - fixed * unit, unit), fixed


def plus(out: Builder, value: Operand, addend: int) -> Operand:
    if isinstance(value, int):
        return (value + addend) & LARGEST
    return out.derive("ADD_INT", value, addend & LARGEST) if addend else value


def _times(out: Builder, value: Operand, factor: int) -> Operand:
    if factor == 1:
        return value
    if factor.bit_count() == 1:
        return out.derive("LSHL_INT", value, factor.bit_length() - 1)
    return out.derive("MULLO_UINT", value, factor)
