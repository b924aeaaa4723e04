"""Gives a work-item's number in the launch, for an error or a warning, where a group is run in another order."""

from __future__ import annotations

from typing import NamedTuple

from ilref.llvm.writer import Slot, V, Writer, i32
from ilref.sim.native.lists import listed
from ilref.sim.native.tiles import Turn


class Numbering(NamedTuple):
    turn: Turn | None = None
    crowded: int = 0  # The size of a group whose work-items stand in for those on its list.

    def original(self, out: Writer, own: V, item: V) -> V:
        if turn := self.turn:
            column = out.op("urem", item, turn.across * turn.down)
            x, y = out.op("udiv", column, turn.down), out.op("urem", column, turn.down)
            meant = out.op("add", out.op("mul", y, turn.across), x)
        elif self.crowded:
            column = out.op("urem", item, self.crowded)
            meant = out.cast("zext", out.get(Slot(listed(out, own, column), i32(0))), "i64")
        else:
            return item
        return out.op("add", out.op("sub", item, column), meant)
