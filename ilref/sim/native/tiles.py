"""Groups of several rows. Where a kernel's memory runs down their columns, the lanes are made to run that way too."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.builder import Builder
from ilref.ir.nodes import Instruction, Node, Operand, Program, instructions, rebuilt

_FEWEST_ROWS = 4


class Turn(NamedTuple):
    """A group is taken column by column. Its sides are powers of two."""

    across: int
    down: int


def row_length(program: Program) -> int:
    """The work-items in one row of a group, if the kernel asks which row it is in; else 0."""
    columns = {node.results[0] for node in instructions(program.body, ops.COLUMN)}
    for node in instructions(program.body, ops.operation("udiv"), ops.operation("lshr")):
        if node.args[0] in columns and isinstance(by := node.args[1], int):
            return by if node.op.name == "udiv" else 1 << by % 32
    return 0


def possible_turn(program: Program, group: int) -> Turn | None:
    """Atomics and shuffles would show the order of the lanes."""
    across = row_length(program)
    if not across.bit_count() == group.bit_count() == 1 or group < _FEWEST_ROWS * across:
        return None
    return None if any(instructions(program.body, ops.ATOMIC, ops.SHUFFLE)) else Turn(across, group // across)


def turned(program: Program, turn: Turn) -> Program:
    """What a kernel picks out of its column is written from x and y, for their steps to be seen."""
    start, bits = Builder(), turn.across.bit_length() - 1
    number = start.compute("column")
    x, y = start.compute("lshr", number, turn.down.bit_length() - 1), start.compute("and", number, turn.down - 1)
    columns: set[Operand] = {node.results[0] for node in instructions(program.body, ops.COLUMN)}

    def rewritten(node: Instruction) -> list[Node]:
        by, new = node.args[1] if len(node.args) == 2 and node.args[0] in columns else None, Builder()
        if node.op is ops.COLUMN:
            parts = new.compute("shl", y, bits), x
        elif node.op.name == "and" and isinstance(by, int):
            high = new.compute("shl", new.compute("and", y, by >> bits), bits) if by >> bits else 0
            parts = high, new.compute("and", x, by) if by % turn.across else 0
        elif node.op.name == "lshr" and isinstance(by, int) and by % 32 >= bits:
            parts = new.compute("lshr", y, by % 32 - bits) if by % 32 > bits else y, 0
        else:
            return [node]
        return [*new.out, Instruction(ops.operation("add"), parts, node.results, None, node.line)]

    return program.with_blocks([start.out + rebuilt(program.body, rewritten)])
