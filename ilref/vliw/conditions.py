"""Folds the comparison that makes a condition into the PRED_SET or KILL that tests it."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.nodes import Instruction, Modifiers, Operand, Value
from ilref.vliw.machine import NO_MODIFIERS

# Each comparison, as the end of the names of the PRED_SET and KILL opcodes that make the same one.
RELATIONS = {
    f"SET{relation}{written}": relation + kind
    for relation in ("E", "NE", "GT", "GE")
    for written, kind in (("", ""), ("_DX10", ""), ("_INT", "_INT"), ("_UINT", "_UINT"))
}
# A float's "greater" has no opposite, because neither order holds for NaN.
OPPOSITES = {"E": "NE", "NE": "E", "E_INT": "NE_INT", "NE_INT": "E_INT"}
SWAPPED_OPPOSITES = {"GT_INT": "GE_INT", "GE_INT": "GT_INT", "GT_UINT": "GE_UINT", "GE_UINT": "GT_UINT"}


class Test(NamedTuple):
    relation: str
    args: tuple[Operand, ...]
    modifiers: Modifiers = NO_MODIFIERS
    absorbed: tuple[Instruction, ...] = ()  # The comparisons that it stands in for.

    def opposite(self) -> Test | None:
        if self.relation in OPPOSITES:
            return self._replace(relation=OPPOSITES[self.relation])
        if self.relation in SWAPPED_OPPOSITES and self.modifiers == NO_MODIFIERS:
            return self._replace(relation=SWAPPED_OPPOSITES[self.relation], args=self.args[::-1])
        return None


def test_for(condition: Operand, definitions: dict[Value, Instruction]) -> Test:
    """The test of whether a condition has a bit set that absorbs the most comparisons."""
    test = Test("NE_INT", (condition, 0))
    while inner := _look_through(test, definitions):
        test = inner
    return test


def _look_through(outer: Test, definitions: dict[Value, Instruction]) -> Test | None:
    if outer.relation not in ("E_INT", "NE_INT") or 0 not in outer.args or outer.modifiers != NO_MODIFIERS:
        return None
    tested = outer.args[outer.args[0] == 0]
    source = definitions.get(tested) if isinstance(tested, Value) else None
    if source is None or source.op not in RELATIONS:
        return None
    modifiers = source.attrs or NO_MODIFIERS
    if modifiers.clamp or modifiers.scale != 1:
        return None
    inner = Test(RELATIONS[source.op], source.args, modifiers, (*outer.absorbed, source))
    return inner if outer.relation == "NE_INT" else inner.opposite()
