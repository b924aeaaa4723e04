"""Tidies primitives where the operations of neighbouring instructions meet."""

from ilref.ir.bits import ALL_ONES
from ilref.ir.evaluate import evaluate
from ilref.ir.nodes import Instruction, Operands
from ilref.ir.rewrite import Rewriter

_LOGICAL = {"and": "both", "or": "either", "xor": "differ"}


def simplify(into: Rewriter, node: Instruction) -> Operands | None:
    op, args = node.op, node.args
    if not op.is_arithmetic:
        return None
    constants = tuple([arg for arg in args if isinstance(arg, int)])
    if len(constants) == len(args):
        return (evaluate(op.name, constants),)
    if op.name in ("select", "dselect") and (isinstance(args[0], int) or args[1] == args[2]):
        return (args[1] if args[0] else args[2],)
    if op.commutative and isinstance(args[0], int):
        return into.emit(op, args[::-1])
    if args[-1] == op.neutral:
        return args[:1]
    if args[-1] == op.absorbing:
        return args[1:]
    first = into.definitions.get(args[0])
    return _after(into, node, first, into.definitions.get(args[-1])) if first else None


def _after(into: Rewriter, node: Instruction, first: Instruction, last: Instruction | None) -> Operands | None:
    """`first` and `last` made the first and the last argument."""
    name, args = node.op.name, node.args
    match name, first.op.name:
        case ("low", "pack") | ("not", "not"):
            return first.args[:1]
        case "high", "pack":
            return first.args[1:]
        case "pack", "low" if last and last.op.name == "high" and first.args == last.args:
            return first.args
        case "select", "not":
            return into.emit(node.op, (first.args[0], args[2], args[1]))
        # A comparison that was widened to a word, and is tested again, is the comparison.
        case _, "select" if first.args[2] == 0 and isinstance(first.args[1], int):
            comparison, widened = first.args[0], first.args[1:]
            if name in ("eq", "ne") and args[1] == 0:
                return (comparison if name == "ne" else into.compute("not", comparison),)
            if name in _LOGICAL and last and last.op is first.op and last.args[1:] == widened:
                return into.emit(first.op, (into.compute(_LOGICAL[name], comparison, last.args[0]), *widened))
            if name == "and" and widened[0] == ALL_ONES:
                return into.emit(first.op, (comparison, args[1], 0))
    return None
