"""Regroups an integer sum, such as an address, so that its longest chain is short. Every step wraps at 32 bits."""

from __future__ import annotations

from dataclasses import dataclass, field

from ilref.vliw.builder import Builder
from ilref.vliw.machine import Operand, Reg
from ilref.vliw.ranges import LARGEST, is_narrow_product

MOST_TERMS = 4
SEARCH_DEPTH = 6
# Regrouping can cost a slot or two. That pays for a block's first addresses, which all else waits for.
MOST_IN_BLOCK = 8


@dataclass
class _Sum:
    terms: dict[Operand, int] = field(default_factory=dict)  # Each with its factor.
    constant: int = 0


def shallower(out: Builder, value: Operand) -> Operand:
    """The same bits, from fewer steps in a row if there is a way."""
    if out.depth(value) < 2 or out.regrouped >= MOST_IN_BLOCK:
        return value
    found = _Sum()
    _collect(out, found, value, 1, SEARCH_DEPTH)
    if len(found.terms) > MOST_TERMS:
        return value
    regrouped = _added_up(out, found)
    if out.depth(regrouped) >= out.depth(value):
        return value
    out.regrouped += 1
    return regrouped


def cost(out: Builder, value: Operand) -> tuple[int, int]:
    """For choosing between two ways to a value: the steps in a row, and then the last few operations."""

    def count(value: Operand, depth: int) -> int:
        if not (depth and isinstance(value, Reg) and out.is_computed(value)):
            return 0
        return 1 + sum(count(source, depth - 1) for source in out.definitions[value].sources)

    return out.depth(value), count(value, MOST_TERMS)


def _collect(out: Builder, found: _Sum, value: Operand, factor: int, depth: int) -> None:
    if isinstance(value, int):
        found.constant = (found.constant + value * factor) & LARGEST
    elif depth and (parts := _parts(out, value)):
        out.bypass(value)
        out.offer(value)
        for part, times in parts:
            _collect(out, found, part, factor * times & LARGEST, depth - 1)
    else:
        found.terms[value] = (found.terms.get(value, 0) + factor) & LARGEST


def _parts(out: Builder, value: Operand) -> list[tuple[Operand, int]]:
    """The operands and factors that add up to a value, or nothing."""
    if terms := out.operands(value, "ADD_INT"):
        return [(term, 1) for term in terms]
    if shifted := out.with_constant(value, "LSHL_INT"):
        return [(shifted[0], 1 << shifted[1] % 32)]
    match out.operands(value, "MULADD_UINT24") or out.operands(value, "MUL_UINT24"):
        case [inner, int(factor), *addend] if is_narrow_product(out, inner, factor):
            return [(inner, factor), *((term, 1) for term in addend)]
    return []


def _added_up(out: Builder, found: _Sum) -> Operand:
    """Joins whatever is ready first. A narrow product takes one addend along at no cost."""
    products: list[tuple[Operand, int]] = []
    addends: list[Operand] = []
    for term, factor in found.terms.items():
        if factor > 1 and is_narrow_product(out, term, factor):
            products.append((term, factor))
        elif factor:
            addends.append(times(out, term, factor))
    addends += [found.constant] if found.constant else []
    # The smallest factor goes with the first addend, so addresses that differ by a constant share that step.
    for term, factor in sorted(products, key=lambda product: (out.depth(product[0]), product[1])):
        addends.sort(key=out.depth)
        while len(addends) > 1 and out.depth(addends[1]) < out.depth(term):
            _join_earliest(out, addends)
        addends.append(
            out.derive("MULADD_UINT24", term, factor, addends.pop(0)) if addends else times(out, term, factor)
        )
    addends.sort(key=out.depth)
    while len(addends) > 1:
        _join_earliest(out, addends)
    return addends[0] if addends else 0


def _join_earliest(out: Builder, addends: list[Operand]) -> None:
    addends[:2] = [out.derive("ADD_INT", *addends[:2])]
    addends.sort(key=out.depth)


def plus(out: Builder, value: Operand, addend: int) -> Operand:
    if isinstance(value, int):
        return (value + addend) & LARGEST
    return out.derive("ADD_INT", value, addend & LARGEST) if addend else value


def times(out: Builder, value: Operand, factor: int) -> Operand:
    if factor == 1:
        return value
    if factor.bit_count() == 1:
        return out.derive("LSHL_INT", value, factor.bit_length() - 1)
    return out.derive("MUL_UINT24" if is_narrow_product(out, value, factor) else "MULLO_UINT", value, factor)
