"""Tidies primitives where the operations of neighbouring instructions meet. The engines do none of this themselves."""

from ilref.ir import ops
from ilref.ir.evaluate import evaluate
from ilref.ir.expand import doubles, floats, integers, selects
from ilref.ir.expand.known_bits import ones_of_result
from ilref.ir.nodes import Instruction, Operands, all_constant
from ilref.ir.rewrite import Rewriter

_RULES = {
    name: [rules[name] for rules in (selects.RULES, integers.RULES, floats.RULES, doubles.RULES) if name in rules]
    for name in selects.RULES | integers.RULES | floats.RULES | doubles.RULES
}


def simplify(into: Rewriter, node: Instruction) -> Operands | None:
    op, args = node.op, node.args
    if not op.is_arithmetic:
        if op is ops.LOAD and node.access.size < 4:
            into.ones |= dict.fromkeys(node.results, (1 << 8 * node.access.size) - 1)
        return doubles.stored_whole(into, node) if op is ops.STORE and len(args) > 2 else None
    if isinstance(args[0], int):
        if constants := all_constant(args):
            return (evaluate(op.name, constants),)
        if op.commutative:
            return into.emit(op, args[::-1])
    if isinstance(args[-1], int):
        if args[-1] == op.neutral:
            return args[:1]
        if args[-1] == op.absorbing:
            return args[1:]
    for rule in _RULES.get(op.name, ()):
        if (simpler := rule(into, op.name, *args)) is not None:
            return (simpler,)
    if (ones := ones_of_result(into, node)) is not None:
        if not ones:
            return (0,)
        into.ones[node.results[0]] = ones
    if floats.gives_flushed(into, node):
        into.flushed.add(node.results[0])
    return None
