"""Brings a program to the form that is ported: no copies or dead work, and only the jumps that C has."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ilref.ir import ops
from ilref.ir.attributes import Attributes, Form, Input, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.expand.whole import Expansion, Flags
from ilref.ir.language.in_machine import whole_instruction
from ilref.ir.language.in_primitives import expansion
from ilref.ir.memory import LDS
from ilref.ir.nodes import If, Instruction, Node, Operand, Operands, Program, Switch, instructions
from ilref.ir.passes.constants import fold_constants
from ilref.ir.passes.copies import propagate_copies
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Rewriter, Rule
from ilref.port.instructions import is_spelt
from ilref.spec.chips import Chip

_MOST_AFTER_RETURN = 48  # Nodes that are written again at each early return.


def simplified(program: Program, chip: Chip, exact: bool, rules: Sequence[Rule] = ()) -> Program:
    """`program` has no calls."""
    expand = partial(_expanded, chip, exact)
    all_rules: list[Rule] = [*rules, propagate_copies, expand, partial(fold_constants, chip), reuse_repeats]
    return remove_dead(Rewriter(program, all_rules, fold_branches=True).run())


def _expanded(chip: Chip, exact: bool, into: Rewriter, node: Instruction) -> Operands | None:
    if node.op.name == "SETE_INT" and node.args[0] is node.args[1]:  # As when an atomic's result is fetched back.
        return (ALL_ONES,)
    if node.op.name.startswith("MBCNT"):
        return tuple(
            expansion(node.op, node.modifiers, chip).apply(partial(_in_wavefront, into), node.args.__getitem__)
        )
    if not isinstance(node.attrs, Form) or (is_spelt(node, exact) and not all(isinstance(x, int) for x in node.args)):
        return None
    return tuple(whole_instruction(node.op, node.attrs, chip).template.apply(into.emit, node.args.__getitem__))


def _in_wavefront(into: Rewriter, op: ops.Operation, args: Operands, attrs: Attributes | None) -> Operands:
    """Emits a primitive. A work-item's column is its number in its group, or a pixel's x."""
    if op is not ops.COLUMN:
        return into.emit(op, args, attrs)
    if into.program.interface.stage != "cs":
        return (into.compute("FLT_TO_UINT", into.compute("input", attrs=Input("position", 0))),)
    number: Operand = 0
    for lane in (2, 1, 0):
        size, place = (into.compute("input", attrs=Input(name, lane)) for name in ("group_size", "local_id"))
        number = into.compute("ADD_INT", into.compute("MULLO_UINT", number, size), place)
    return (number,)


def with_plain_jumps(program: Program, chip: Chip) -> Program:
    """A `switch` stays if `break` can leave it, and an early return if little follows. The rest become flags."""
    if not any(isinstance(node, Switch) for node in program.nodes()):
        return program
    body, returns = program.body, set[Variable]()
    last = next((k for k in reversed(range(len(body))) if not isinstance(body[k], Instruction)), None)
    # A work-item that has returned could not reach a barrier that is added later.
    shares = any(node.access.memory == LDS for node in instructions(body, ops.STORE))
    if last is not None and len(body) - last <= _MOST_AFTER_RETURN and not shares:  # noqa: SIM102
        if isinstance(ending := body[last], Switch) and not ending.args:
            returns.add(ending.label)
    expansion = _Flagged(chip, returns)
    expansion.block(body, [])
    return Program(program.interface, expansion.out)


def _only_breaks(block: list[Node], allowed: set[Variable], own: Variable | None) -> bool:
    for node in block:
        if isinstance(node, Instruction):
            if (node.op is ops.LEAVE and node.variable not in (*allowed, own)) or (node.op is ops.BREAK and own):
                return False
            continue
        inner = node.label if isinstance(node, Switch) else own if isinstance(node, If) else None
        also = allowed | {node.label} if isinstance(node, Switch) else allowed
        if not all(_only_breaks(each, also, inner) for each in node.blocks()):
            return False
    return True


class _Flagged(Expansion):
    def __init__(self, chip: Chip, returns: set[Variable]) -> None:
        super().__init__(chip)
        self.returns, self.kept = returns, set(returns)

    def node(self, node: Node) -> Flags:
        if isinstance(node, Instruction) and (node.op is not ops.LEAVE or node.variable in self.kept):
            self.out.append(node)
            return []
        if isinstance(node, Switch) and self._stays(node):
            self.kept.add(node.label)
            self.out.append(kept := node.with_blocks([[] for _ in node.cases]))
            for old, new in zip(node.blocks(), kept.blocks(), strict=True):
                with self.inside(new):
                    self.block(old, [])
            if node.label not in self.returns:
                self.kept.remove(node.label)
            return []
        return super().node(node)

    def _stays(self, switch: Switch) -> bool:
        if not switch.args:
            return switch.label in self.returns
        return all(_only_breaks(block, self.returns, switch.label) for block in switch.blocks())
