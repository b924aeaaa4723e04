"""One access by one vector of work-items: where it lands, and how it is handed to a function that others share."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.llvm.arithmetic import compute
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V, i32, i64
from ilref.sim.native.host import Cpu
from ilref.sim.native.layout import Own
from ilref.sim.native.numbering import Numbering

# Of a site's `place`, for its first lane's number in the wavefront. The rest say where strays are noted.
PLACE_BITS = 8
LINE, PAGE = 64, 4096
Body = Callable[["Site", list[V]], list[V]]  # Writes an access from some form of its index, and gives its results.
Together = Callable[[list["Site"], list[V]], list[V]]  # The same for neighbouring vectors, with results one by one.


class Kind(NamedTuple):
    """All that the code of an access depends on."""

    op: ops.Operation
    access: Access  # Of its memory only the scope matters, and of its offset what is less than a unit.
    masked: bool
    has_results: bool
    doubles: bool  # A load that gives each two words as one.
    floats: bool  # A uniform load of words that gives floats.
    cpu: Cpu
    sharers: int = 0  # If a vector holds several groups and the memory is theirs, the lanes that have each copy.
    numbering: Numbering = Numbering()


class Site(NamedTuple):
    out: VectorWriter
    kind: Kind
    own: V  # The thread's table.
    memory: V  # Where that describes the memory.
    offset: V  # Whole units, in bytes.
    place: V
    mask: V
    data: list[V]
    held: V | None = None  # `Own.HELD`, if it is at hand.
    certain: bool = False  # It is known to be in range.
    aligned: bool = False  # Its index is known to need no rounding.
    known_size: int | None = None  # Of the memory.
    active: V | None = None  # A bit for each lane of the wavefront, if that is at hand.

    @property
    def access(self) -> Access:
        return self.kind.access

    @property
    def private(self) -> bool:
        """Then word k of all the lanes of a vector is kept together, so that a common index is one plain vector."""
        return self.access.memory.scope == "item" and self.out.lanes > 1

    @property
    def unit(self) -> V:
        return V(f"i{8 * self.access.size}", "")

    @property
    def extent(self) -> int:
        """The bytes from the start of the element to the end of the last component."""
        return (self.access.components[-1] + 1) * self.access.size

    def written(self, key: Hashable, index: list[V], body: Body, in_place: bool) -> list[V]:
        return body(self, index) if in_place else self.elsewhere(key, index, body)

    def elsewhere(self, key: Hashable, index: list[V], body: Body, is_common: bool = False) -> list[V]:
        """Has `body` written once, as a function, for all sites of this kind and key; if `is_common`, in any kernel."""
        return together_elsewhere([self], key, index, lambda sites, given: body(sites[0], given), is_common)

    def own_word(self, position: V | int) -> Slot:
        out = self.out
        return Slot(
            out.offset(self.own, 8 * position if isinstance(position, int) else out.op("shl", position, 3)),
            V("i64", ""),
        )

    def _described(self, word: int, element: str) -> V:
        out = self.out

        def read() -> V:
            pointer = self.own_word(out.op("add", self.memory, word)).pointer
            return out.value(V(element, ""), f"load {element}, {pointer}, !invariant.load !2")

        return out.once((self.memory, word), read)

    @property
    def size(self) -> V:
        return self._described(1, "i64") if self.known_size is None else i64(self.known_size)

    @property
    def contended(self) -> V:
        return self.out.op("icmp ne", self._described(2, "i64"), 0)

    @property
    def first_lane(self) -> V:
        return self.out.op("and", self.place, (1 << PLACE_BITS) - 1)

    def bits_of(self, masks: list[V]) -> V:
        """For this vector's mask and those that follow it."""
        out, count = self.out, len(masks) * self.out.lanes
        if not self.active:
            return out.bits(out.joined(masks))
        return out.cast("trunc", out.op("lshr", self.active, int(self.place.name) % (1 << PLACE_BITS)), f"i{count}")

    def not_all(self, masks: list[V]) -> V:
        return self.out.op("icmp ne", self.bits_of(masks), -1) if self.active else self.out.not_all(*masks)

    def base(self) -> V:
        out, base = self.out, self._described(0, "ptr")
        if self.kind.sharers:
            return out.offset(base, self.to_copy_of(self.first_lane))
        if self.access.memory.scope != "item":
            return base
        return out.offset(
            base,
            out.op("mul", self.size, out.op("add", self.held or out.get(self.own_word(Own.HELD)), self.first_lane)),
        )

    def to_copy_of(self, lane: V) -> V:
        """The bytes from one group's memory to that of the group so many lanes on."""
        out = self.out
        return out.op("mul", out.op("udiv", lane, self.kind.sharers), out.cast("trunc", self.size, lane.element))

    def byte(self, index: V) -> V:
        """For a scalar, in 64 bits. For a vector, in 32 and without the site's `offset`."""
        out, (_, stride, left_over, _, size, _) = self.out, self.access
        byte = out.op("mul", index if index.lanes else out.cast("zext", index, "i64"), stride)
        if left_over:
            byte = out.op("add", byte, left_over)
        if (stride % size and not self.aligned) or left_over:
            byte = out.op("and", byte, -size)
        return byte if index.lanes else out.op("add", byte, self.offset)

    def holds(self, byte: V) -> V:
        """Whether one unit there is inside the memory."""
        if self.certain:
            return V("i1", "true")
        return self.out.op("icmp ule", self.out.op("add", byte, self.access.size), self.size)

    def last_place(self, length: int) -> V:
        """The last byte from which that many are in the memory, and an index can count them. It may be negative."""
        out, most = self.out, self.access.stride << 32

        def last() -> V:
            return out.op("sub", out.math("umin", self.size, self.size.like(min(most, 1 << 62))), length)

        return out.once((self.memory, most, length), last)

    def beyond(self, byte: V, length: int) -> V:
        return self.out.op("icmp sgt", byte, self.last_place(length))

    def steps_inside(self, index: V, length: int, step: V, wanted: V) -> V:
        """How many accesses of that length stay inside as the index goes up or down by the step, up to `wanted`."""
        out, stride = self.out, self.access.stride
        room = out.op("sub", self.last_place(length + (self.access.size - 1) * (not self.aligned)), self.byte(index))
        falls, distance = out.op("icmp slt", step, 0), out.cast("zext", out.math("abs", step, V("i1", "false")), "i64")
        ahead = out.select(falls, out.cast("zext", index, "i64"), out.op("udiv", room, stride))
        outside = out.op("icmp slt", room, 0)

        def fewer() -> list[V]:
            most = out.op("add", out.op("udiv", ahead, out.math("umax", distance, i64(1))), 1)
            return [out.select(outside, i64(0), out.math("umin", most, wanted))]

        too_far = out.op("icmp ugt", out.op("mul", out.op("sub", wanted, 1), distance), ahead)
        return self.either(out.op("or", outside, too_far), fewer, lambda: [wanted])[0]

    def prefetch(self, address: V, length: int, ahead: int) -> None:
        """The CPU's own prefetcher stops at the end of each page. A prefetch cannot fault."""
        for line in range(ahead, ahead + length, LINE):
            self.out.call("prefetch.p0", None, self.out.offset(address, line), i32(0), i32(3), i32(1))

    def interleaved(self, byte: V, lane: V) -> V:
        """The place of a private byte, among those of its vector."""
        out = self.out
        word = out.op("add", out.op("mul", out.op("lshr", byte, 2), out.lanes), lane)
        return out.op("or", out.op("shl", word, 2), out.op("and", byte, 3))

    def finished(self, results: list[V]) -> list[V]:
        """Doubles are joined before the ways meet, so that LLVM sees that they were never apart."""
        if not self.kind.doubles or results[0].element != "i32":
            return results
        return [compute(self.out, "pack", results[k : k + 2], True) for k in range(0, len(results), 2)]

    def if_active(self, way: Callable[[], list[V]]) -> list[V]:
        """Skips it for a vector that is all idle."""
        out, kind = self.out, self.kind
        if not kind.masked:
            return way()
        shape = out.words._replace(element="double") if kind.doubles else out.words
        count = len(self.access.components) // (1 + kind.doubles) if kind.has_results else 0
        slots = [out.slot_holding(shape) for _ in range(count)]
        with out.only_if(out.any(self.mask)):
            out.set_each(slots, way())
        return [out.get(slot) for slot in slots]

    def either(
        self, wrong: V, careful: Callable[[], list[V]], quick: Callable[[], list[V]], rare: bool = True
    ) -> list[V]:
        out = self.out
        with out.only_if(wrong, rare=rare):
            slots = [out.slot_holding(result) for result in self.finished(careful())]
            out.jump(done := out.fresh())
        out.set_each(slots, self.finished(quick()))
        out.fall_into(done)
        return [out.get(slot) for slot in slots]


def together_elsewhere(
    sites: list[Site],
    key: Hashable,
    index: list[V],
    body: Together,
    is_common: bool = False,
) -> list[V]:
    """As `Site.elsewhere`, for the sites of neighbouring vectors."""
    first, kind = sites[0], sites[0].kind
    common = [first.own, first.memory, first.offset, first.place, *index]
    each = [[*site.data, *[site.mask] * kind.masked] for site in sites]

    def inside(out: VectorWriter, given: list[V]) -> list[V]:
        (own, memory, offset, place, *its_index), rest, inner = given[: len(common)], given[len(common) :], []
        for number in range(len(sites)):
            data = rest[number * len(each[0]) :][: len(each[0])]
            mask, its_place = data.pop() if kind.masked else out.everybody, out.op("add", place, number * out.lanes)
            inner.append(Site(out, kind, own, memory, offset, its_place, mask, data))
        return body(inner, its_index)

    return first.out.through((key, kind), [*common, *(word for words in each for word in words)], inside, is_common)
