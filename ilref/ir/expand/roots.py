"""Recognises the long way in which OpenCL C's library rounds the root of a double, which a CPU does in one step.

It writes that way out again. If every step is a repeat of one that is there, the result is the very same value.
"""

from __future__ import annotations

from collections.abc import Sequence

from ilref.ir import ops
from ilref.ir.attributes import Attributes, Form
from ilref.ir.bits import double_bits
from ilref.ir.expand.doubles import LEAST_NORMAL
from ilref.ir.language.in_machine import whole_instruction
from ilref.ir.nodes import Instruction, Operand, Operands, Value
from ilref.ir.rewrite import Rewriter
from ilref.spec.chips import Chip

_UP, _DOWN = double_bits(2.0**100), double_bits(2.0**-100)


def as_root(into: Rewriter, chip: Chip, product: Operands) -> Operands:
    """Takes and gives the words of a double."""
    (whole,), compute = into.made(product[0], "low") or (0,), into.compute
    nearest, scale = into.made(whole, "dmul") or (0, 0)
    is_small, *factors = into.made(scale, "dselect") or (0,)
    x, _ = into.made(is_small, "dlt") or (0, 0)
    if factors != [_DOWN, _UP] or not isinstance(x, Value):
        return product
    scaled = compute("dmul", x, compute("dselect", is_small, double_bits(2.0**200), double_bits(2.0**-200)))
    if is_small is not compute("dlt", x, double_bits(1.0)) or nearest is not _nearest(into, chip, scaled):
        return product
    return compute("low", root := compute("dsqrt", x)), compute("high", root)


def _nearest(into: Rewriter, chip: Chip, x: Operand) -> Operand:
    compute, root = into.compute, _rough(into, chip, x)
    above = compute("dadd", root, compute("dmul", root, double_bits(2.0**-53 + 2.0**-105)))
    below = compute("dmul", root, double_bits(1 - 2.0**-53))
    too_low, too_high = (compute("dfma", compute("dneg", root), neighbour, x) for neighbour in (above, below))
    unless_low = compute("dselect", compute("dlt", too_high, LEAST_NORMAL), below, root)
    return compute("dselect", compute("dle", LEAST_NORMAL, too_low), above, unless_low)


def _rough(into: Rewriter, chip: Chip, x: Operand) -> Operand:
    def emit(op: ops.Operation, args: Sequence[Operand], attrs: Attributes | None) -> Operands:
        return into.translate(Instruction(op, tuple(args), tuple(Value() for _ in op.results or ()), attrs, into.line))

    template = whole_instruction(ops.operation("il.dsqrt"), Form("xy__", 1), chip).template
    return into.compute("pack", *template.run(emit, [into.compute("low", x), into.compute("high", x)]))
