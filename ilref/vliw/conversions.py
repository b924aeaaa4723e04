"""Evergreen's t unit truncates as it converts a float to an integer, which saves the TRUNC that the others need."""

from __future__ import annotations

from dataclasses import replace

from ilref.ir.attributes import NO_MODIFIERS
from ilref.vliw.graph import Task
from ilref.vliw.machine import PLAIN, Block, Compute, Op, Role

MOST_IN_BLOCK = 2


def converting_in_t(block: Block, tasks: list[Task], family: str) -> list[Op] | None:
    """The block's operations with its most urgent conversions moved there, one for each length of chain."""
    if family != "evergreen":
        return None
    pairs = [(task, task.later[0]) for task in tasks if _only_serves_conversion(task, block)]
    by_height = {truncation.height: (truncation, conversion) for truncation, conversion in reversed(pairs)}
    if not by_height:
        return None
    ops: list[Op | None] = list(block.ops)
    for height in sorted(by_height)[-MOST_IN_BLOCK:]:
        truncation, conversion = by_height[height]
        assert isinstance(truncation.op, Compute)
        ops[truncation.order] = replace(truncation.op, name="FLT_TO_INT", results=conversion.op.results, role=Role.IN_T)
        ops[conversion.order] = None
    return [op for op in ops if op]


def _only_serves_conversion(task: Task, block: Block) -> bool:
    op = task.op
    if not (isinstance(op, Compute) and op.name == "TRUNC" and len(task.later) == 1) or op.modifiers.on_result:
        return False
    reader = task.later[0]
    if not (isinstance(reader.op, Compute) and reader.op.name == "FLT_TO_INT" and reader.op.modifiers == NO_MODIFIERS):
        return False
    # A variable may be written again, so its write cannot move.
    is_fixed = any(reg.variable for reg in (*task.writes, *reader.writes)) or task.writes[0] in block.live_out
    return reader.role is PLAIN and not is_fixed
