"""Chains of operations that the hardware can do in fewer steps, with the same bits."""

from collections.abc import Callable

from ilref.vliw.builder import Builder
from ilref.vliw.machine import Operand, Reg
from ilref.vliw.ranges import grid_step, is_narrow_product

Form = tuple[str, list[Operand]]
WHOLE = {"FLOOR", "CEIL", "TRUNC", "RNDNE", "INT_TO_FLT", "UINT_TO_FLT"}


def shorter_form(out: Builder, name: str, args: list[Operand]) -> Form | None:
    """Another opcode and operands with the same result. The operations that it skips go, if nothing else needs them."""
    if name == "CNDE_INT":
        return _select_by_sign(out, *args)
    for idiom in IDIOMS[name]:
        for left, right in (args, args[::-1]):
            if form := idiom(out, left, right):
                out.bypass(left)
                out.bypass(right)
                return form
    return None


def whole_already(out: Builder, value: Operand) -> bool:
    """Whether TRUNC would leave a value as it is."""
    op = out.definitions.get(value) if out.optimize and isinstance(value, Reg) else None
    return op is not None and op.name in WHOLE and op.modifiers.scale >= 1


def _select_by_sign(out: Builder, test: Operand, when_zero: Operand, otherwise: Operand) -> Form | None:
    """A CNDE_INT whose test only asks how a number compares with 0, as the select that asks that itself."""
    match out.operands(test, "AND_INT"), out.operands(test, "SETGT_INT"), out.operands(test, "SETGE_INT"):
        case ([value, 0x80000000], _, _) | (_, [0, value], _):
            form = "CNDGE_INT", [value, when_zero, otherwise]
        case _, [value, 0], _:
            form = "CNDGT_INT", [value, otherwise, when_zero]
        case _, _, [value, 0]:
            form = "CNDGE_INT", [value, otherwise, when_zero]
        case _, _, [0, value]:
            form = "CNDGT_INT", [value, when_zero, otherwise]
        case _:
            return None
    out.bypass(test)
    return form


def _funnel_shift(out: Builder, left: Operand, right: Operand) -> Form | None:
    """`a << k | b >> (32 - k)`, which is a rotation when a is b."""
    low = out.with_constant(right, "LSHR_INT")
    high = low and out.with_constant(left, "LSHL_INT")
    if high and low and high[1] % 32 + low[1] % 32 == 32 and out.has("BIT_ALIGN_INT"):
        return "BIT_ALIGN_INT", [high[0], low[0], low[1]]
    return None


def _bit_field(out: Builder, value: Operand, mask: Operand) -> Form | None:
    """`a >> k & (2 ** n - 1)`."""
    shifted = out.with_constant(value, "LSHR_INT")
    if not shifted or not isinstance(mask, int):
        return None
    is_low_bits = mask + 1 == 1 << mask.bit_length()
    if is_low_bits and mask.bit_length() < 32 and out.has("BFE_UINT"):
        return "BFE_UINT", [shifted[0], shifted[1] % 32, mask.bit_length()]
    return None


def _narrow_product(out: Builder, left: Operand, right: Operand) -> Form | None:
    """The full multiplier is in the t unit alone, and takes a whole bundle on Cayman."""
    is_narrow = grid_step(out, left, right) is not None or is_narrow_product(out, left, right)
    return ("MUL_UINT24", [left, right]) if is_narrow else None


def _multiply_add(out: Builder, product: Operand, addend: Operand) -> Form | None:
    """`a * b + c`, where the 24-bit multiplier gives the right product."""
    factors = out.operands(product, "MUL_UINT24")
    if (shifted := out.with_constant(product, "LSHL_INT")) and is_narrow_product(out, shifted[0], 1 << shifted[1] % 32):
        factors = [shifted[0], 1 << shifted[1] % 32]
    return ("MULADD_UINT24", [*factors, addend]) if factors else None


def _early_sum(out: Builder, inner: Operand, addend: Operand) -> Form | None:
    """`(a + b) + c` as `a + (b + c)`, where only a has to be waited for."""
    terms = out.operands(inner, "ADD_INT")
    if not terms or inner not in out.used_once or out.is_computed(addend):
        return None
    late, early = sorted(terms, key=out.is_computed, reverse=True)
    if not out.is_computed(late) or out.is_computed(early):
        return None
    return "ADD_INT", [late, out.derive("ADD_INT", early, addend)]


IDIOMS: dict[str, tuple[Callable[[Builder, Operand, Operand], Form | None], ...]] = {
    "CNDE_INT": (),
    "MULLO_INT": (_narrow_product,),
    "MULLO_UINT": (_narrow_product,),
    "AND_INT": (_bit_field,),
    "OR_INT": (_funnel_shift,),
    "XOR_INT": (_funnel_shift,),
    "ADD_INT": (_funnel_shift, _multiply_add, _early_sum),
}
