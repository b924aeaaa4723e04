"""Loads, stores and atomics for one vector of work-items. Every one is checked against its memory's size."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ilref.ir.interface import scope
from ilref.ir.nodes import Access, Instruction
from ilref.sim.native.layout import Layout
from ilref.sim.native.writer import IOTA, LANES, Slot, V, Writer, i32, i64

_LANE_NUMBERS = V("i32", IOTA, LANES)
_WORDS = V("i32", "zeroinitializer", LANES)


def table_slot(out: Writer, table: str, position: int, element: str = "i64") -> Slot:
    return Slot(out.offset(V("ptr", f"%{table}"), 8 * position), V(element, ""))


class Memories:
    def __init__(self, out: Writer, layout: Layout, wide: bool) -> None:
        self.out, self.layout = out, layout
        self.wide = wide  # Some memory is too large for 32-bit byte offsets, which gather twice as fast.
        with out.at_entry():
            self.base, self.bytes, self.contended = (
                {name: out.get(table_slot(out, "own", at + k, element)) for name, at in layout.memories.items()}
                for k, element in enumerate(("ptr", "i64", "i64"))
            )
        self._limits: dict[tuple[str, int, int, int], V] = {}

    def limit(self, access: Access, component: int) -> V:
        """The first index at which a component is out of range."""
        key = access.memory, access.stride, access.offset + component * access.size, access.size
        if key not in self._limits:
            out = self.out
            with out.at_entry():
                whole = out.op("and", self.bytes[access.memory], -access.size)
                room = out.math("usub.sat", whole, i64(key[2]))
                count = out.op("udiv", out.op("add", room, access.stride - 1), access.stride)
                self._limits[key] = out.cast("trunc", out.math("umin", count, i64(0xFFFFFFFF)), "i32")
        return self._limits[key]


class VectorAccess:
    """`first_item` numbers lane 0 in the launch, and `vector` numbers this vector among those the thread holds."""

    def __init__(self, memories: Memories, node: Instruction, index: V, mask: V, first_item: V, vector: V) -> None:
        self.memories, self.out, self.node, self.access = memories, memories.out, node, node.attrs
        self.index, self.mask, self.first_item = index, mask, first_item
        self.private = scope(self.access.memory) == "item"
        self.base = memories.base[self.access.memory]
        if self.private:
            self.index = index if self.access.size == 4 else self.out.splat(index)
            # Word k of all sixteen work-items is kept together, so a common index is one plain vector.
            copy = self.out.op("mul", memories.bytes[self.access.memory], LANES)
            self.base = self.out.offset(self.base, self.out.op("mul", copy, vector))
        self.element = f"i{8 * self.access.size}"
        self.end = memories.limit(self.access, self.access.components[-1])

    def load(self, regular: bool) -> list[V]:
        out, components = self.out, self.access.components
        shape = _WORDS if self.private or self.index.lanes else i32(0)
        results, done = [out.slot(shape) for _ in components], out.fresh()

        def deliver(words: list[V]) -> None:
            for slot, word in zip(results, words, strict=True):
                out.set(slot, out.cast("zext", word, "i32"))
            out.jump(done)

        def read(index: V, k: int) -> V:
            return out.get(Slot(self._address(index, k, by_lane=False), V(self.element, "", LANES * self.private)))

        if not self.index.lanes:
            with out.only_if(out.op("icmp uge", self.index, self.end), rare=True):
                self._note_stray(self.mask)
                for slot, k in zip(results, components, strict=True):
                    out.set(slot, 0)
                    with out.only_if(self._allowed(k)):
                        out.set(slot, out.cast("zext", read(self.index, k), "i32"))
                out.jump(done)
            deliver([read(self.index, k) for k in components])
        else:
            if regular and not self.private:
                self._if_consecutive(lambda start, span: deliver(self._load_run(start, span)))
                first = out.lane(self.index, i32(0))
                with out.only_if(out.op("and", self._follows(first, 0), out.op("icmp ult", first, self.end))):
                    deliver([read(first, k) for k in components])
            deliver([self._gather(k, allowed) for k, allowed in zip(components, self._checked(), strict=True)])
        out.fall_into(done)
        return [out.get(slot) for slot in results]

    def store(self, values: list[V], regular: bool) -> None:
        out, done = self.out, self.out.fresh()
        data = [out.cast("trunc", out.splat(value), self.element) for value in values]
        if self.private and not self.index.lanes:
            self._note_stray(out.op("and", self.mask, out.op("icmp uge", self.index, self.end)))
            for k, words in zip(self.access.components, data, strict=True):
                with out.only_if(self._allowed(k)):
                    place = Slot(self._address(self.index, k, by_lane=False), words)
                    out.set(place, out.select(self.mask, words, out.get(place)))
            return
        if regular and self.index.lanes and not self.private:
            self._if_consecutive(partial(self._store_run, data, done))
        self.index = out.splat(self.index)
        for k, words, allowed in zip(self.access.components, data, self._checked(), strict=True):
            out.call(
                f"masked.scatter.{words.suffix}.v{LANES}p0", None, words, self._address(self.index, k), i32(1), allowed
            )
        out.fall_into(done)

    def atomic(self, a: V, b: V) -> V:
        """The work-items take turns, lowest first."""
        out, self.index = self.out, self.out.splat(self.index)
        waiting = out.slot_holding(out.bits(self._checked()[0]))
        rows = [out.slot_holding(out.splat(x)) for x in (self.index, a, b, _WORDS)]
        contended, head, done = (
            out.op("icmp ne", self.memories.contended[self.access.memory], 0),
            out.fresh(),
            out.fresh(),
        )
        out.fall_into(head)
        out.jump_if(out.op("icmp eq", left := out.get(waiting), 0), done)
        out.set(waiting, out.op("and", left, out.op("sub", left, 1)))
        at = out.op("shl", out.first(left), 2)
        *given, found = (Slot(out.offset(row.pointer, at), i32(0)) for row in rows)
        index, a, b = map(out.get, given)
        place = Slot(self._address(index, 0), i32(0))
        if scope(self.access.memory) == "launch":
            with out.only_if(contended):
                out.set(found, self._locked_update(place, a, b))
                out.jump(head)
        out.set(found, old := out.get(place))
        out.set(place, _updated(out, self.access.update, old, a, b))
        out.jump(head)
        out.fall_into(done)
        return out.get(rows[-1])

    def _locked_update(self, place: Slot, a: V, b: V) -> V:
        out, update = self.out, self.access.update
        if update in ("add", "sub", "xchg"):
            return out.value(a, f"atomicrmw {update} {place.pointer}, {a} seq_cst")
        out.fall_into(retry := out.fresh())
        old = out.value(a, f"load atomic i32, {place.pointer} monotonic, align 4")
        new = _updated(out, update, old, a, b)
        outcome = out.value(a, f"cmpxchg {place.pointer}, {old}, {new} seq_cst monotonic", "{i32, i1}")
        out.jump_if(out.value(a, f"extractvalue {outcome}, 1", "i1"), retry, when=False)
        return old

    def _address(self, index: V, component: int, by_lane: bool = True) -> V:
        out, (_, stride, offset, _, size, _) = self.out, self.access
        if self.memories.wide or not index.lanes:
            index = out.cast("zext", index, "i64")
        byte = out.op("mul", index, stride)
        offset += component * size
        if stride % size or offset % size or self.private:
            byte, offset = out.op("and", out.op("add", byte, offset), -size), 0
        if self.private:
            byte = out.op("or", out.op("mul", out.op("and", byte, -4), LANES), out.op("and", byte, 3))
            if by_lane:
                byte = out.op("add", byte, out.cast("zext", out.op("mul", _LANE_NUMBERS, 4), byte.element))
        return out.offset(out.offset(self.base, offset), byte)

    def _allowed(self, component: int) -> V:
        return self.out.op("icmp ult", self.index, self.memories.limit(self.access, component))

    def _checked(self) -> list[V]:
        """For each component, the work-items that are active and in range."""
        allowed = [self.out.op("and", self.mask, self._allowed(k)) for k in self.access.components]
        self._note_stray(self.out.op("xor", self.mask, allowed[-1]))
        return allowed

    def _note_stray(self, strays: V) -> None:
        out, at = self.out, self.memories.layout.strays[self.node]
        with out.only_if(out.any(strays), rare=True):
            lane = out.first(out.bits(strays))
            item, earliest = out.op("add", self.first_item, lane), table_slot(out, "own", at)
            with out.only_if(out.op("icmp ult", item, out.get(earliest))):
                out.set(earliest, item)
                out.set(table_slot(out, "own", at + 1), out.cast("zext", out.lane(self.index, lane), "i64"))

    def _gather(self, component: int, allowed: V) -> V:
        zero = _WORDS._replace(element=self.element)
        address = self._address(self.index, component)
        return self.out.call(f"masked.gather.{zero.suffix}.v{LANES}p0", zero, address, i32(1), allowed, zero)

    def _follows(self, first: V, step: int) -> V:
        """Whether the active work-items' indexes go up from `first` by `step`."""
        out = self.out
        expected = out.op("add", out.op("mul", _LANE_NUMBERS, step), first)
        return out.op("xor", out.any(out.op("and", self.mask, out.op("icmp ne", self.index, expected))), "true")

    def _if_consecutive(self, body: Callable[[V, int], None]) -> None:
        """Runs `body` if the work-items cover one run of memory, `span` units each, and all of it is in range."""
        out, (_, stride, _, components, size, _) = self.out, self.access
        span = max(stride // size, 1 << components[-1].bit_length())
        if span not in (1, 2, 4) or span * size % stride:
            return
        step, first = span * size // stride, out.lane(self.index, i32(0))
        room = out.math("usub.sat", self.memories.limit(self.access, span - 1), i32((LANES - 1) * step))
        with out.only_if(out.op("and", self._follows(first, step), out.op("icmp ult", first, room))):
            body(self._address(first, 0), span)

    def _load_run(self, start: V, span: int) -> list[V]:
        run = self.out.get(Slot(start, V(self.element, "", LANES * span)))
        return [self.out.shuffle(run, None, list(range(k, LANES * span, span))) for k in self.access.components]

    def _store_run(self, data: list[V], done: str, start: V, span: int) -> None:
        out, components = self.out, self.access.components
        rows = [data[components.index(k)] if k in components else data[0] for k in range(span)]
        while len(rows) > 1:
            rows = [out.shuffle(a, b, list(range(2 * a.lanes))) for a, b in zip(rows[::2], rows[1::2], strict=True)]
        run = out.shuffle(rows[0], None, [k * LANES + lane for lane in range(LANES) for k in range(span)])
        if len(components) == span:
            with out.only_if(out.op("icmp eq", out.bits(self.mask), -1)):
                out.set(Slot(start, run), run)
                out.jump(done)
        picks = [lane if k in components else LANES for lane in range(LANES) for k in range(span)]
        mask = out.shuffle(self.mask, self.mask.like("false"), picks)
        out.call(f"masked.store.{run.suffix}.p0", None, run, start, i32(1), mask)
        out.jump(done)


def _updated(out: Writer, update: str, old: V, a: V, b: V) -> V:
    match update:
        case "rsub":
            return out.op("sub", a, old)
        case "min" | "max" | "umin" | "umax":
            return out.math(update if update[0] == "u" else "s" + update, old, a)
        case "xchg":
            return a
        case "cmpxchg":
            return out.select(out.op("icmp eq", old, a), b, old)
        case "inc":
            return out.select(out.op("icmp ult", old, a), out.op("add", old, 1), 0)
        case "dec":
            return out.math("umin", out.op("sub", old, 1), a)
        case "mskor":
            return out.op("or", out.op("and", old, out.op("xor", a, -1)), b)
    return out.op(update, old, a)
