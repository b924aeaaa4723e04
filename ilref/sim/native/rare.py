"""Finds long arithmetic that is only for huge floats, as in the reduction of an angle. It is seldom run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from ilref.ir import ops
from ilref.ir.nodes import If, Instruction, Node, Operand, Program

_HUGE = {"fle": 0x45000000, "flt": 0x45000000, "dle": 0x40A0 << 48, "dlt": 0x40A0 << 48}  # 2,048.
_SHORTEST = 24


def rare_blocks(program: Program) -> list[list[list[Instruction]]]:
    """Those that are alike come together. Each reads variables, computes, and writes variables."""
    tests: set[Operand] = set()
    found: dict[Hashable, list[list[Instruction]]] = defaultdict(list)
    for node in program.nodes():
        if isinstance(node, Instruction) and node.op.name in _HUGE and _is_for_huge(node):
            tests.add(node.results[0])
        elif isinstance(node, If) and node.condition in tests and (block := _straight(node.then)):
            found[_form(block)].append(block)
    return list(found.values())


def _is_for_huge(test: Instruction) -> bool:
    bound, least = test.args[0], _HUGE[test.op.name]
    return isinstance(bound, int) and least <= bound < 2 * least


def _straight(block: list[Node]) -> list[Instruction]:
    nodes = [
        node
        for node in block
        if isinstance(node, Instruction) and (node.op.is_arithmetic or node.op in (ops.GET, ops.SET))
    ]
    moves = [node.op for node in nodes if not node.op.is_arithmetic]
    reads_first = ops.SET not in moves[: moves.count(ops.GET)]
    return nodes if len(nodes) == len(block) and len(nodes) - len(moves) >= _SHORTEST and reads_first else []


def _form(block: list[Instruction]) -> Hashable:
    numbers: dict[Operand, str] = {}
    return tuple(
        (
            node.op,
            *(x if isinstance(x, int) else numbers.setdefault(x, str(len(numbers))) for x in node.args + node.results),
        )
        for node in block
    )
