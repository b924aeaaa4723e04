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
    tested = _tested(into, test)
    if tested is None or (choices := ones(into, lane := tested[0]) + 1) not in (2, 4):
        return None
    words = [_chosen(into, a if k == tested[1] else b, lane, k) for k in range(choices)]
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
        if not (select and (tested := _tested(into, select[0])) and tested[0] is lane):
            break
        value = select[1] if tested[1] == k else select[2]
    return value


def _index(into: Rewriter, row: Operand, lane: Operand, shift: int) -> Operand | None:
    """It must not wrap, or a row that is out of range would come into it."""
    match into.made(row, "lshr", "ashr"):
        case whole, count if count == shift and into.compute("and", whole, (1 << shift) - 1) is lane:
            return whole
    if ones(into, row) << shift > ALL_ONES:
        return None
    return into.compute("add", into.compute("shl", row, shift), lane)
