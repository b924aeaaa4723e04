"""Turns an index and an `Access` into the address that an instruction takes, without letting it wrap."""

from math import gcd

from ilref.isa.conventions import NARROW
from ilref.vliw.builder import Builder
from ilref.vliw.machine import Constant, Operand
from ilref.vliw.ranges import LARGEST, ceiling
from ilref.vliw.sums import cost, plus, shallower, times

# Where an address stops. It is 128 KiB short of the end of the largest memory, to leave room for an offset field.
FAR = (1 << 32) - (1 << 15)
NEAR = 1 << 12  # Bytes that an offset field surely holds.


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
        largest = max(1, ceiling(out, inner)) * factor + addend
        is_small_step = factor == 1 and largest <= LARGEST and addend * stride + offset < NEAR
        if largest * stride + offset >= FAR and not is_small_step:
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
    scaled, bits = plus(out, times(out, index, factor), early), divisor.bit_length() - 1
    place = _shifted_down(out, scaled, bits)
    if (regrouped := shallower(out, scaled)) is not scaled:
        place = min(place, _shifted_down(out, regrouped, bits), key=lambda way: cost(out, way))
    return plus(out, place, late)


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
