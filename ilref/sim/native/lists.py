"""The list of a crowded group's columns, in the thread's room."""

from __future__ import annotations

from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V, Writer, i32
from ilref.sim.native.layout import LIST_AT, OWN, Own


def listed(out: Writer, own: V, position: V) -> V:
    """The address of a place on it."""
    stage = out.get(Slot(out.offset(own, 8 * Own.STAGE), V("ptr", "")))
    return out.offset(out.offset(stage, LIST_AT), out.op("mul", out.cast("zext", position, "i64"), 4))


class ColumnList:
    def __init__(self, out: VectorWriter) -> None:
        self._out, self.count = out, out.slot(i32(0))

    def add(self, columns: list[V], masks: list[V]) -> None:
        out = self._out
        for part, mask in zip(columns, masks, strict=True):
            name, count = f"experimental.vector.compress.{part.suffix}", out.get(self.count)
            closed_up = out.call(name, part, part, out.truth(mask), part._replace(name="undef"))
            out.set(Slot(listed(out, OWN, count), part), closed_up)
            out.set(self.count, out.op("add", count, out.math("ctpop", out.cast("zext", out.bits(mask), "i32"))))

    def read(self, position: V, width: int) -> list[V]:
        out = self._out
        first = listed(out, OWN, position)
        return [out.get(Slot(out.offset(first, 4 * lane), out.words)) for lane in range(0, width, out.lanes)]
