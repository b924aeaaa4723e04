"""Finds what only one work-item of a group can run, as under `if (get_local_id(0) == 0)`.

It meets nobody there, so it needs no passes, and its loops need no vectors.
"""

from __future__ import annotations

from collections.abc import Iterator

from ilref.ir import ops
from ilref.ir.nodes import If, Loop, Node, Operand, instructions, walk
from ilref.sim.native.overlaps import Alike, Overlaps
from ilref.sim.native.places import Places, Terms

_DEEPEST = 6  # Logical operations in one condition.


def solos_in(block: list[Node], overlaps: Overlaps, fixed: tuple[Terms, ...] = ()) -> Iterator[Node]:
    """`fixed` has what follows from the column, and is the same for all who get here."""
    for node in block:
        if isinstance(node, Loop):
            yield from solos_in(node.body, overlaps, fixed)
        elif isinstance(node, If):
            for holds, arm, other in (True, node.then, node.otherwise), (False, node.otherwise, node.then):
                more = tuple(_fixed_by(node.condition, holds, overlaps.places))
                is_only_arm = more and not any(instructions(other, *ops.ACCESSES))
                is_solo = is_only_arm and not overlaps.meet(Alike(fixed + more))
                yield from walk(arm) if is_solo else solos_in(arm, overlaps, fixed + more)


def _fixed_by(condition: Operand, holds: bool, places: Places, depth: int = 0) -> Iterator[Terms]:
    test = places.makers.get(condition)
    if not test or depth > _DEEPEST:
        return
    if test.op.name == "not":
        yield from _fixed_by(test.args[0], not holds, places, depth + 1)
    elif test.op.name == ("both" if holds else "either"):
        for arg in test.args:
            yield from _fixed_by(arg, holds, places, depth + 1)
    elif test.op.name == ("eq" if holds else "ne") and (own := places.between(*test.args)):
        yield own
