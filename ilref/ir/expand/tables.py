"""Reads one word of a constant table with one load.

A constant buffer is indexed by rows of four words, so compilers load row `i >> 2` and choose a lane by `i & 3`.
That is four gathers where one would do.
"""

from ilref.ir import ops
from ilref.ir.bits import ALL_ONES
from ilref.ir.expand.known_bits import ones
from ilref.ir.nodes import Operand
from ilref.ir.rewrite import Rewriter


def word_of_table(into: Rewriter, test: Operand, a: Operand, b: Operand) -> Operand | None:
    """What a select is, if it completes such a choice."""
    lane = _lane(into, test, a)
    if lane is None or (choices := ones(into, lane) + 1) not in (2, 4):
        return None
    words = [_chosen(into, a if _holds(into, test, lane, k) else b, lane, k) for k in range(choices)]
    load = into.definitions.get(words[0])
    if not (load and load.op is ops.LOAD and set(words) <= set(load.results)):
        return None
    access, step, shift = load.access, 4 // choices, choices.bit_length() - 1
    first, *_ = components = [access.components[load.results.index(word)] for word in words]
    if not access.memory.is_read_only or (access.stride, access.size) != (16, 4):
        return None
    if first >= step or components != list(range(first, 4, step)):
        return None
    if (index := _index(into, load.args[0], lane, shift)) is None:
        return None
    # In a table of pairs, the select for the other word finds this load again.
    return into.emit(ops.LOAD, (index,), access._replace(stride=4 * step, components=tuple(range(step))))[first]


def _lane(into: Rewriter, test: Operand, a: Operand) -> Operand | None:
    """The choice is made by comparing that, or else by its two bits in turn."""
    value, _ = _tested(into, test) or (None, 0)
    match into.made(value or 0, "and"):
        case whole, 2 if into.made(a, "select"):
            return into.compute("and", whole, 3)
    return value


def _holds(into: Rewriter, test: Operand, lane: Operand, k: int) -> bool | None:
    """Whether a condition is true when `lane` is k, if that decides it."""
    value, wanted = _tested(into, test) or (0, 0)
    match into.made(value, "and"), into.made(lane, "and"):
        case (whole, 1 | 2 as bit), (same, 3) if whole is same and isinstance(bit, int):
            return k & bit == wanted
    return k == wanted if value is lane else None


def _tested(into: Rewriter, test: Operand) -> tuple[Operand, int] | None:
    """The value and the constant that a condition says are equal."""
    match into.made(test, "eq"):
        case value, int(k):
            match into.made(value, "add"):
                case x, int(added):
                    return x, k - added & ALL_ONES
            return value, k
    return None


def _chosen(into: Rewriter, value: Operand, lane: Operand, k: int) -> Operand:
    """What a value is when `lane` is k. It takes up to three selects to choose among four."""
    for _ in range(3):
        select = into.made(value, "select")
        if not select or (holds := _holds(into, select[0], lane, k)) is None:
            break
        value = select[1] if holds else select[2]
    return value


def _index(into: Rewriter, row: Operand, lane: Operand, shift: int) -> Operand | None:
    """It must not wrap, or a row that is out of range would come into it."""
    match into.made(row, "lshr", "ashr"):
        case whole, count if count == shift and into.compute("and", whole, (1 << shift) - 1) is lane:
            return whole
    if ones(into, row) << shift > ALL_ONES:
        return None
    return into.compute("add", into.compute("shl", row, shift), lane)
