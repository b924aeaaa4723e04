"""How large an unsigned value can be, which decides whether it can wrap and whether it fits the 24-bit multiplier."""

from collections.abc import Callable

from ilref.ir.attributes import NO_MODIFIERS
from ilref.ir.memory import GROUP_COUNT_ROW, GROUP_SIZE_ROW, LAUNCH_CONSTANTS
from ilref.isa.conventions import NARROW
from ilref.vliw.builder import Builder
from ilref.vliw.machine import Constant, Operand, Reg

LARGEST = 0xFFFFFFFF
LARGEST_GROUP = 1024
SEARCH_DEPTH = 8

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
    "CNDGE_INT": lambda _, b, c: max(b, c),
    "CNDGT_INT": lambda _, b, c: max(b, c),
    "BFE_UINT": lambda _a, _b, width: (1 << min(width, 31)) - 1,
}


def ceiling(out: Builder, value: Operand, depth: int = SEARCH_DEPTH) -> int:
    """No smaller than any unsigned value that the operand can have."""
    if isinstance(value, int):
        return value
    if isinstance(value, Constant) and value[:2] == (LAUNCH_CONSTANTS.number, GROUP_SIZE_ROW) and value.chan < 3:
        return LARGEST_GROUP
    if not isinstance(value, Reg):
        return LARGEST
    if value not in out.ceilings:
        op = out.definitions.get(value)
        if op is None or op.modifiers != NO_MODIFIERS or not depth:
            return LARGEST
        found = LARGEST
        if _flat_axis(out, value) is not None:
            found = NARROW - 1
        elif op.name in CEILINGS:
            found = min(found, CEILINGS[op.name](*(ceiling(out, source, depth - 1) for source in op.sources)))
        if op.name in ("LSHL_INT", "LSHR_INT"):
            shift = op.sources[1] % 32 if isinstance(op.sources[1], int) else 0
            is_left = op.name == "LSHL_INT"
            found = found >> shift << shift if is_left else ceiling(out, op.sources[0], depth - 1) >> shift
        out.ceilings[value] = found
    return out.ceilings[value]


def grid_step(out: Builder, rows: Operand, length: Operand) -> int | None:
    """The next axis, if this product is a step towards a group's flat id: `(z * height + y) * width + x`.

    A launch has at most NARROW groups. So both factors fit 24 bits, unless the length is all of them and `rows` is 0.
    """
    if isinstance(length, Constant) and length[:2] == (LAUNCH_CONSTANTS.number, GROUP_COUNT_ROW) and length.chan < 2:
        return length.chan if _flat_axis(out, rows) == length.chan + 1 else None
    return None


def _flat_axis(out: Builder, value: Operand) -> int | None:
    """The last axis that a value takes in, if it numbers the grid's planes, rows or groups."""
    if not isinstance(value, Reg):
        return None
    if value is out.group_ids.get(2):
        return 2
    op = out.definitions.get(value)
    if op and op.name == "MULADD_UINT24" and (axis := grid_step(out, *op.sources[:2])) is not None:
        return axis if op.sources[2] is out.group_ids.get(axis) else None
    return None


def is_narrow_product(out: Builder, left: Operand, right: Operand) -> bool:
    """Whether the 24-bit multiplier gives the true low word. A multiple of 256 pushes the other's top byte out."""
    for value, factor in ((left, right), (right, left)):
        if isinstance(factor, int) and factor < NARROW and factor % 256 == 0 and not isinstance(value, int):
            return out.has("MULADD_UINT24")
    return max(ceiling(out, left), ceiling(out, right)) < NARROW and out.has("MULADD_UINT24")
