"""Identities of selects. Most turn a comparison that was widened to a word back into the comparison."""

from ilref.ir.bits import ALL_ONES
from ilref.ir.evaluate import evaluate
from ilref.ir.expand.integers import Rules
from ilref.ir.expand.tables import word_of_table
from ilref.ir.nodes import Operand
from ilref.ir.rewrite import Rewriter

_LOGICAL = {"and": "both", "or": "either", "xor": "differ"}


def _widened(into: Rewriter, value: Operand) -> tuple[Operand, int] | None:
    """The condition, and the constant that the value is if that holds. Otherwise it is 0."""
    match into.made(value, "select"):
        case condition, int(word), 0:
            return condition, word
    return None


def _select(into: Rewriter, name: str, test: Operand, a: Operand, b: Operand) -> Operand | None:
    if isinstance(test, int) or a == b:
        return a if test else b
    if opposite := into.made(test, "not"):
        return into.compute(name, *opposite, b, a)
    if (again := into.made(a, name)) and again[0] is test:
        return into.compute(name, test, again[1], b)
    if (again := into.made(b, name)) and again[0] is test:
        return into.compute(name, test, a, again[2])
    if b == 0 and (inner := _widened(into, a)):
        return into.compute(name, into.compute("both", test, inner[0]), inner[1], 0)
    return word_of_table(into, test, a, b)


def _comparison(into: Rewriter, name: str, a: Operand, b: Operand) -> Operand | None:
    if not (isinstance(a, int) or isinstance(b, int)):
        return None
    match into.made(a, "select"), b, into.made(b, "select"), a:
        case (test, int(first), int(second)), int(k), _, _:
            outcomes = evaluate(name, (first, k)), evaluate(name, (second, k))
        case _, _, (test, int(first), int(second)), int(k):
            outcomes = evaluate(name, (k, first)), evaluate(name, (k, second))
        case _:
            return None
    if outcomes[0] == outcomes[1]:
        return outcomes[0]
    return test if outcomes[0] else into.compute("not", test)


def _logical(into: Rewriter, name: str, a: Operand, b: Operand) -> Operand | None:
    first, second = _widened(into, a), _widened(into, b)
    if first and second and (name == "and" or first[1] == second[1]):
        return into.compute("select", into.compute(_LOGICAL[name], first[0], second[0]), first[1] & second[1], 0)
    if name != "and":
        return None
    if first and isinstance(b, int):
        return into.compute("select", first[0], first[1] & b, 0)
    for mask, other in ((first, b), (second, a)):
        if mask and mask[1] == ALL_ONES:
            return into.compute("select", mask[0], other, 0)
    return None


def _shifted(into: Rewriter, name: str, a: Operand, count: Operand) -> Operand | None:
    """AMD's compiler makes a mask of a mask by shifting it left and right."""
    widened = _widened(into, a)
    if widened and isinstance(count, int):
        return into.compute("select", widened[0], evaluate(name, (widened[1], count)), 0)
    return None


def _opposite(into: Rewriter, _: str, test: Operand) -> Operand | None:
    return next(iter(into.made(test, "not")), None)


RULES: Rules = {"select": _select, "dselect": _select, "not": _opposite, "shl": _shifted, "ashr": _shifted}
RULES |= dict.fromkeys(_LOGICAL, _logical) | dict.fromkeys(("eq", "ne", "ult", "ule", "slt", "sle"), _comparison)
