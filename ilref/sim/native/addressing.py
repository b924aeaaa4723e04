"""Where an access lands, and whether that is inside its memory."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir.attributes import Access
from ilref.llvm.writer import VECTOR_WIDTH, V, Writer, i32, i64

_PAGE = 4096


class Target(NamedTuple):
    """One access to one memory of `size` bytes, in the function that `out` writes."""

    out: Writer
    access: Access
    base: V
    size: V

    @property
    def element(self) -> str:
        return f"i{8 * self.access.size}"

    @property
    def private(self) -> bool:
        """Then word k of all sixteen work-items is kept together, so that a common index is one plain vector."""
        return self.access.memory.scope == "item"

    def of_vector(self, number: V) -> Target:
        """The copy of a private memory that belongs to one of the thread's vectors."""
        out = self.out
        return self._replace(base=out.offset(self.base, out.op("mul", out.op("mul", self.size, VECTOR_WIDTH), number)))

    def limit(self, component: int) -> V:
        """The first index at which a component is outside the memory."""
        out, (_, stride, offset, _, size, _) = self.out, self.access
        room = out.math("usub.sat", out.op("and", self.size, -size), i64(offset + component * size))
        count = out.op("udiv", out.op("add", room, stride - 1), stride)
        return out.cast("trunc", out.math("umin", count, i64(0xFFFFFFFF)), "i32")

    def address(self, index: V, component: int = 0) -> V:
        out, (_, stride, offset, _, size, _) = self.out, self.access
        byte = out.op("mul", out.cast("zext", index, "i64"), stride)
        if offset := offset + component * size:
            byte = out.op("add", byte, offset)
        if stride % size or offset % size:
            byte = out.op("and", byte, -size)
        if self.private:
            byte = out.op("or", out.op("mul", out.op("and", byte, -4), VECTOR_WIDTH), out.op("and", byte, 3))
        return out.offset(self.base, byte)

    def prefetch_after(self, address: V, length: int) -> None:
        """The CPU's own prefetcher stops at the end of each page. A prefetch cannot fault."""
        for line in range(_PAGE, _PAGE + length, 64) if self.access.memory.scope == "launch" else ():
            self.out.call("prefetch.p0", None, self.out.offset(address, line), i32(0), i32(3), i32(1))
