"""Folds negation, absolute value, scale and clamp into the operations beside them, where they are free."""

from ilref.ir.machine import float_arguments
from ilref.ir.nodes import Instruction, Modifiers
from ilref.ir.passes.constants import is_alu
from ilref.ir.rewrite import Results, Rewriter
from ilref.spec.store import records

_NONE = Modifiers()


def _has_three_sources(op: str) -> bool:
    """These encodings have no room for an absolute value or a scale."""
    return bool(records("isa")[op]["field"] == "alu_op3")


def fold_modifiers(into: Rewriter, node: Instruction) -> Results | None:
    if not is_alu(node):
        return None
    own = node.attrs or _NONE
    for k, arg in enumerate(node.args):
        move = into.definitions.get(arg)
        if not (move and move.op == "MOV" and move.attrs and move.attrs[2:] == _NONE[2:]):
            continue
        if float_arguments(node.op) >> k & 1 and not (move.attrs.absolute and _has_three_sources(node.op)):
            if not own.absolute >> k & 1:
                own = own._replace(negate=own.negate ^ move.attrs.negate << k)
            own = own._replace(absolute=own.absolute | move.attrs.absolute << k)
            args = (*node.args[:k], move.args[0], *node.args[k + 1 :])
            return into.add(Instruction(node.op, args, node.results, None if own == _NONE else own, node.line))
    if node.op == "MOV" and own[:2] == _NONE[:2] and own != _NONE:
        producer = into.sole_use_of(node.args[0])
        if producer and is_alu(producer) and list(records("isa")[producer.op]["results"].values()) == ["f32"]:
            inner = producer.attrs or _NONE
            if own.scale == 1 or (inner[2:] == _NONE[2:] and not _has_three_sources(producer.op)):
                merged = inner._replace(scale=inner.scale * own.scale, clamp=inner.clamp or own.clamp)
                return into.add(Instruction(producer.op, producer.args, node.results, merged, producer.line))
    return None
