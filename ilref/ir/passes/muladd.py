"""Joins a product and the sum that uses it. MULADD rounds after each, so the bits stay the same."""

from ilref.ir.nodes import Instruction, Modifiers
from ilref.ir.rewrite import Results, Rewriter

_JOINED = {"MUL": "MULADD", "MUL_IEEE": "MULADD_IEEE"}


def form_muladd(into: Rewriter, node: Instruction) -> Results | None:
    if node.op != "ADD":
        return None
    outer = node.attrs or Modifiers()
    for k in (0, 1):
        product = into.sole_use_of(node.args[k])
        if not product or product.op not in _JOINED:
            continue
        inner = product.attrs or Modifiers()
        negated = outer.negate >> k & 1
        # Plain MUL gives +0 for a zero factor of either sign, so a negation cannot move onto the factor.
        if outer.absolute or outer.scale != 1 or inner[1:] != Modifiers()[1:] or (negated and product.op == "MUL"):
            continue
        joined = outer._replace(negate=inner.negate ^ negated | (outer.negate >> 1 - k & 1) << 2)
        args = (*product.args, node.args[1 - k])
        attrs = None if joined == Modifiers() else joined
        return into.add(Instruction(_JOINED[product.op], args, node.results, attrs, node.line))
    return None
