"""Identities of the integer primitives. Each rule gives a simpler value with the same bits, or None."""

from collections.abc import Callable

from ilref.ir.bits import ALL_ONES, SIGN
from ilref.ir.expand.known_bits import ones
from ilref.ir.nodes import Operand
from ilref.ir.rewrite import Rewriter

Rules = dict[str, Callable[..., Operand | None]]  # By the name of the primitive, which each also takes.
_DEEPEST_TERM = 5


def _sum(into: Rewriter, _: str, a: Operand, b: Operand) -> Operand | None:
    if isinstance(b, int):
        match into.made(a, "add"):
            case x, int(first):
                return into.compute("add", x, first + b & ALL_ONES)
    for term, other in ((b, a), (a, b)):
        match into.made(term, "sub"):
            case 0, x:
                return into.compute("sub", other, x)
    return None


def _difference(into: Rewriter, _: str, a: Operand, b: Operand) -> Operand | None:
    if isinstance(b, int):
        return into.compute("add", a, -b & ALL_ONES)
    return _without(into, a, b, _DEEPEST_TERM)


def _without(into: Rewriter, total: Operand, term: Operand, depth: int) -> Operand | None:
    """A sum less one of its terms. That is how an address becomes an offset from its pointer."""
    if total is term:
        return 0
    node = into.definitions.get(total)
    if not (depth and node and node.op.name in ("add", "sub")):
        return None
    a, b = node.args
    if (rest := _without(into, a, term, depth - 1)) is not None:
        return into.compute(node.op.name, rest, b)
    if node.op.name == "add" and (rest := _without(into, b, term, depth - 1)) is not None:
        return into.compute("add", a, rest)
    return None


def _product(into: Rewriter, _: str, a: Operand, b: Operand) -> Operand | None:
    if isinstance(b, int) and b.bit_count() == 1:
        return into.compute("shl", a, b.bit_length() - 1)
    return into.compute("sub", 0, a) if b == ALL_ONES else None


def _division(into: Rewriter, name: str, a: Operand, b: Operand) -> Operand | None:
    if not isinstance(b, int) or b.bit_count() != 1:
        return None
    return into.compute("lshr", a, b.bit_length() - 1) if name == "udiv" else into.compute("and", a, b - 1)


def _masked(into: Rewriter, _: str, a: Operand, b: Operand) -> Operand | None:
    if not isinstance(b, int):
        return None
    if not ones(into, a) & ~b:
        return a
    match into.made(a, "and"):
        case x, int(first):
            return into.compute("and", x, first & b)
    return None


def _joined(into: Rewriter, _: str, a: Operand, b: Operand) -> Operand | None:
    """Compilers write `or` for a sum with no carry, which hides that two addresses are neighbours."""
    return into.compute("add", a, b) if isinstance(b, int) and not ones(into, a) & b else None


def _shift(into: Rewriter, name: str, a: Operand, count: Operand) -> Operand | None:
    if name == "ashr" and ones(into, a) < SIGN:
        return into.compute("lshr", a, count)
    if not isinstance(count, int):
        match into.made(count, "and"):
            case x, int(mask) if mask & 31 == 31:
                return into.compute(name, a, x)
        return None
    if count >= 32:
        return into.compute(name, a, count % 32)
    before = into.definitions.get(a)
    if before is None:
        return None
    match before.op.name, name, before.args:
        case "shl", "shl", (x, int(first)):
            return into.compute("shl", x, first + count) if first + count < 32 else 0
        case "shl", "lshr", (x, first) if first == count:
            return into.compute("and", x, ALL_ONES >> count)
        case "and", "lshr", (x, int(mask)) if mask >> count == ALL_ONES >> count:
            return into.compute("lshr", x, count)
        case "lshr" | "ashr", "shl", (x, first) if first == count:
            return into.compute("and", x, ALL_ONES << count & ALL_ONES)
    return None


def _least(into: Rewriter, _: str, a: Operand, b: Operand) -> Operand | None:
    return a if isinstance(b, int) and ones(into, a) <= b else None


def _size(into: Rewriter, _: str, a: Operand, b: Operand) -> Operand | None:
    """A signed division takes the absolute value, though it is mostly of a work-item's id."""
    return a if into.made(b, "sub") == (0, a) and ones(into, a) < SIGN else None


def _from_unsigned(into: Rewriter, name: str, a: Operand) -> Operand | None:
    """Before AVX-512, x86 converts only signed integers."""
    return into.compute("i" + name[1:], a) if ones(into, a) < SIGN else None


RULES: Rules = {"add": _sum, "sub": _difference, "mul": _product, "and": _masked, "or": _joined, "umin": _least}
RULES |= dict.fromkeys(("udiv", "urem"), _division) | dict.fromkeys(("shl", "lshr", "ashr"), _shift)
RULES |= dict.fromkeys(("u32_to_f32", "u32_to_f64"), _from_unsigned) | {"smax": _size}
