"""Tidies primitives where the operations of neighbouring instructions meet."""

from typing import Any

from ilref.ir.bits import ALL_ONES
from ilref.ir.evaluate import evaluate
from ilref.ir.nodes import Instruction
from ilref.ir.primitives import PRIMITIVES
from ilref.ir.rewrite import Results, Rewriter

_NEUTRAL = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "lshr": 0, "ashr": 0, "mul": 1, "udiv": 1}
_NEUTRAL |= {"and": ALL_ONES, "both": 1, "either": 0}
_ABSORBING = {"mul": 0, "and": 0, "both": 0, "either": 1}
_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "both", "either", "eq", "ne"}
_LOGICAL = {"and": "both", "or": "either", "xor": "differ"}


def simplify(into: Rewriter, node: Instruction) -> Results | None:
    op, args = node.op, node.args
    if op not in PRIMITIVES:
        return None
    constants: Any = [type(arg) is int for arg in args]
    if all(constants):
        return (evaluate(op, args),)
    if op in ("select", "dselect") and (constants[0] or args[1] == args[2]):
        return (args[1] if args[0] else args[2],)
    if constants[0] and op in _COMMUTATIVE:
        return into.emit(op, args[::-1])
    if constants[-1]:
        if _NEUTRAL.get(op) == args[-1]:
            return (args[0],)
        if _ABSORBING.get(op) == args[-1]:
            return (args[1],)
    first, last = into.definitions.get(args[0]), into.definitions.get(args[-1])
    if first is None:
        return None
    if (op, first.op) in (("low", "pack"), ("high", "pack"), ("not", "not")):
        return (first.args[op == "high"],)
    if last and (op, first.op, last.op) == ("pack", "low", "high") and first.args == last.args:
        return first.args
    # A comparison that was widened to a word, and is tested again, is the comparison.
    if first.op == "select" and first.args[2] == 0 and isinstance(first.args[1], int):
        if op in ("eq", "ne") and args[1] == 0:
            return first.args[:1] if op == "ne" else into.emit("not", first.args[:1])
        if op in _LOGICAL and last and last.op == "select" and last.args[1:] == first.args[1:]:
            return into.emit("select", (*into.emit(_LOGICAL[op], (first.args[0], last.args[0])), *first.args[1:]))
        if op == "and" and first.args[1] == ALL_ONES:
            return into.emit("select", (first.args[0], args[1], 0))
    if (op, first.op) == ("select", "not"):
        return into.emit(op, (first.args[0], args[2], args[1]))
    return None
