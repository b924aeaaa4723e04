"""Recognises a kernel that is little more than a search with a private stack, as in backtracking.

Its work-items are soon at different depths, and end far apart, so that vectors gain nothing on it.
"""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.counted import increments
from ilref.ir.nodes import If, Loop, Node, instructions, walk
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.widths import can_run_alone, outside_loops

_FEWEST_ON_STACK = 3  # Accesses.
_MOST_FLOATS = 4  # Operations. A walk through boxes or triangles has more, and is quicker in vectors.


def is_search(analysis: Divergence) -> bool:
    body = analysis.program.body
    loops = (node for node in outside_loops(body) if isinstance(node, Loop) and node in analysis.divergent)
    searching = sum(_size([loop]) for loop in loops if _backtracks(loop, analysis))
    return bool(searching) and 2 * searching > _size(body) and can_run_alone(analysis)


def _size(block: list[Node]) -> int:
    return sum(1 for _ in walk(block))


def _backtracks(loop: Loop, analysis: Divergence) -> bool:
    own = {*outside_loops(loop.body)}
    accesses = [node for node in instructions(loop.body, *ops.ACCESSES) if node in own]
    stacked = [node for node in accesses if node.access.memory.scope == "item" and node.args[0] in analysis.varying]
    gathers = sum(node.access.memory.scope != "item" and node.args[0] in analysis.from_data for node in accesses)
    if len(stacked) < max(_FEWEST_ON_STACK, 2 * gathers) or all(node.op is ops.LOAD for node in stacked):
        return False
    floats = sum(not {"f32", "f64"}.isdisjoint(node.op.arg_types) for node in instructions(loop.body))
    branches = sum(isinstance(node, If) for node in own)
    return floats <= _MOST_FLOATS and branches > 2 and not increments(loop.body)
