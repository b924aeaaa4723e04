"""Folds the comparison that makes a condition into the PRED_SET or KILL that tests it."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.attributes import NO_MODIFIERS, Modifiers
from ilref.ir.comparisons import OPPOSITES
from ilref.ir.nodes import Instruction, Operand, Value

# Each comparison, as the end of the names of the PRED_SET and KILL opcodes that make the same one.
RELATIONS = {
    f"SET{relation}{written}": relation + kind
    for relation in ("E", "NE", "GT", "GE")
    for written, kind in (("", ""), ("_DX10", ""), ("_INT", "_INT"), ("_UINT", "_UINT"))
}


class Test(NamedTuple):
    relation: str
    args: tuple[Operand, ...]
    modifiers: Modifiers = NO_MODIFIERS
    absorbed: tuple[Instruction, ...] = ()  # The comparisons that it stands in for.

    def opposite(self) -> Test | None:
        opposite = OPPOSITES.get(self.relation)
        if opposite is None or (opposite.swapped and self.modifiers != NO_MODIFIERS):
            return None
        return self._replace(relation=opposite.relation, args=self.args[::-1] if opposite.swapped else self.args)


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
    if source is None or source.op.name not in RELATIONS or source.modifiers.on_result:
        return None
    inner = Test(RELATIONS[source.op.name], source.args, source.modifiers, (*outer.absorbed, source))
    return inner if outer.relation == "NE_INT" else inner.opposite()
