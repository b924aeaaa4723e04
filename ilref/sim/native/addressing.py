"""Where an access lands, and whether that is inside its memory."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.interface import scope
from ilref.ir.nodes import Access
from ilref.sim.native.writer import IOTA, LANES, Slot, V, Writer, i32, i64

LANE_NUMBERS = V("i32", IOTA, LANES)


def limit(out: Writer, access: Access, component: int, size: V) -> V:
    """The first index at which a component is outside a memory of `size` bytes."""
    room = out.math("usub.sat", out.op("and", size, -access.size), i64(access.offset + component * access.size))
    count = out.op("udiv", out.op("add", room, access.stride - 1), access.stride)
    return out.cast("trunc", out.math("umin", count, i64(0xFFFFFFFF)), "i32")


class Target(NamedTuple):
    """One access to one memory, in the function that `out` writes."""

    out: Writer
    access: Access
    base: V
    size: V
    wide: bool  # Some memory is too large for 32-bit byte offsets, which gather twice as fast.

    @property
    def element(self) -> str:
        return f"i{8 * self.access.size}"

    @property
    def private(self) -> bool:
        """Then word k of all sixteen work-items is kept together, so that a common index is one plain vector."""
        return scope(self.access.memory) == "item"

    def byte(self, index: V, component: int = 0) -> V:
        out, (_, stride, offset, _, size, _) = self.out, self.access
        byte = out.op("mul", out.cast("zext", index, "i64") if self.wide or not index.lanes else index, stride)
        if offset := offset + component * size:
            byte = out.op("add", byte, offset)
        if stride % size or offset % size:
            byte = out.op("and", byte, -size)
        if self.private:
            byte = out.op("or", out.op("mul", out.op("and", byte, -4), LANES), out.op("and", byte, 3))
            if index.lanes:
                byte = out.op("add", byte, out.cast("zext", out.op("mul", LANE_NUMBERS, 4), byte.element))
        return byte

    def address(self, index: V, component: int = 0) -> V:
        return self.out.offset(self.base, self.byte(index, component))

    def place(self, index: V, lane_offset: V, component: int = 0) -> Slot:
        """What one work-item's index names."""
        address = self.address(index, component)
        return Slot(self.out.offset(address, lane_offset) if self.private else address, V(self.element, ""))

    def allowed(self, index: V, mask: V, component: int) -> V:
        inside = self.out.op("icmp ult", index, limit(self.out, self.access, component, self.size))
        return self.out.op("and", mask, inside)

    def note_strays(self, index: V, strays: V, first_item: V, record: V) -> None:
        """`record` points to the lowest work-item that has strayed, and then its index."""
        out = self.out
        with out.only_if(out.any(strays), rare=True):
            lane = out.first(out.bits(strays))
            item, earliest = out.op("add", first_item, lane), Slot(record, i64(0))
            with out.only_if(out.op("icmp ult", item, out.get(earliest))):
                out.set(earliest, item)
                out.set(Slot(out.offset(record, 8), item), out.cast("zext", out.lane(index, lane), "i64"))

    def gather(self, index: V, allowed: V, component: int) -> V:
        zero, address = V(self.element, "zeroinitializer", LANES), self.address(index, component)
        words = self.out.call(f"masked.gather.{zero.suffix}.v{LANES}p0", zero, address, i32(1), allowed, zero)
        return self.out.cast("zext", words, "i32")

    def scatter(self, index: V, allowed: V, component: int, words: V) -> None:
        """A loop, because the CPU's own scatter is slow however few lanes are active."""
        out = self.out

        def turn(given: list[V], at: V) -> None:
            place = self.place(given[0], at, component)
            out.set(place, out.cast("trunc", given[1], self.element))

        out.each_lane(allowed, [index, words], turn)
