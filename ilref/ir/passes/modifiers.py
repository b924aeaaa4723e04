"""Folds negation, absolute value, scale and clamp into the operations beside them, where they are free."""

from ilref.ir.nodes import Instruction, Operands
from ilref.ir.ops import Operation
from ilref.ir.rewrite import Rewriter
from ilref.spec.store import records


def _has_three_sources(op: Operation) -> bool:
    """These encodings have no room for an absolute value or a scale."""
    return bool(records("isa")[op.name]["field"] == "alu_op3")


def fold_modifiers(into: Rewriter, node: Instruction) -> Operands | None:
    if not node.op.is_alu:
        return None
    return _into_user(into, node) or (_into_producer(into, node) if node.op.name == "MOV" else None)


def _into_user(into: Rewriter, node: Instruction) -> Operands | None:
    for k, arg in enumerate(node.args):
        move = into.definitions.get(arg)
        if not (move and move.attrs and move.op.name == "MOV") or move.modifiers.on_result:
            continue
        own, moved, bit = node.modifiers, move.modifiers, 1 << k
        if not node.op.signed_arguments & bit or (moved.absolute and _has_three_sources(node.op)):
            continue
        if moved.negate and not own.absolute & bit:
            own = own._replace(negate=own.negate ^ bit)
        if moved.absolute:
            own = own._replace(absolute=own.absolute | bit)
        args = (*node.args[:k], move.args[0], *node.args[k + 1 :])
        return into.add(Instruction(node.op, args, node.results, own.if_any(), node.line))
    return None


def _into_producer(into: Rewriter, move: Instruction) -> Operands | None:
    own = move.modifiers
    producer = into.sole_use_of(move.args[0]) if own.on_result and not own.on_arguments else None
    if not producer or not producer.op.is_alu or producer.op.results != ("f32",):
        return None
    inner = producer.modifiers
    if own.scale != 1 and (inner.on_result or _has_three_sources(producer.op)):
        return None
    merged = inner._replace(scale=inner.scale * own.scale, clamp=inner.clamp or own.clamp)
    return into.add(Instruction(producer.op, producer.args, move.results, merged, producer.line))
