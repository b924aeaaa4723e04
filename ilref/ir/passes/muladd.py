"""Joins a product and the sum that uses it. MULADD rounds after each, so the bits stay the same."""

from ilref.ir.nodes import Instruction, Operands
from ilref.ir.ops import operation
from ilref.ir.rewrite import Rewriter

_JOINED = {"MUL": "MULADD", "MUL_IEEE": "MULADD_IEEE"}
_FIRST_FACTOR, _ADDEND = 0b001, 0b100


def form_muladd(into: Rewriter, node: Instruction) -> Operands | None:
    # MULADD has no room for an absolute value or a scale.
    if node.op.name != "ADD" or node.modifiers.absolute or node.modifiers.scale != 1:
        return None
    for side, other_side in ((0, 1), (1, 0)):
        product = into.sole_use_of(node.args[side])
        if not product or product.op.name not in _JOINED or product.modifiers.absolute or product.modifiers.on_result:
            continue
        negate = product.modifiers.negate
        if node.modifiers.negate >> side & 1:
            # Plain MUL gives +0 for a zero factor of either sign, so a negation cannot move onto the factor.
            if product.op.name == "MUL":
                continue
            negate ^= _FIRST_FACTOR
        if node.modifiers.negate >> other_side & 1:
            negate |= _ADDEND
        args, modifiers = (*product.args, node.args[other_side]), node.modifiers._replace(negate=negate).if_any()
        return into.add(Instruction(operation(_JOINED[product.op.name]), args, node.results, modifiers, node.line))
    return None
