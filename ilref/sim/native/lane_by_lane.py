"""The way that suits any access, in range or not: a loop in which the active work-items take turns."""

from __future__ import annotations

from collections.abc import Callable

from ilref.ir import ops
from ilref.llvm.atomics import exchanged, retried_update, updated
from ilref.llvm.vectors import Spilled
from ilref.llvm.writer import Slot, V
from ilref.sim.native.addresses import MERGED
from ilref.sim.native.layout import Own
from ilref.sim.native.sites import PLACE_BITS, Site


def lane_by_lane(site: Site, index: V) -> list[V]:
    """Lanes that are idle or out of range get 0."""
    out = site.out
    general = site._replace(kind=site.kind._replace(masked=True), data=[out.spread(word) for word in site.data])
    return general.elsewhere(lane_by_lane, [out.spread(index)], _loop, is_common=site.kind.op is not ops.ATOMIC)


def _loop(site: Site, index: list[V]) -> list[V]:
    out = site.out
    indexes, data = Spilled(out, index), [Spilled(out, [words]) for words in site.data]
    results = [Spilled(out, [out.words]) for _ in site.access.components] if site.kind.has_results else []

    def turn(lane: V) -> None:
        one_lane(site, lane, indexes.read(lane), [x.read(lane) for x in data], [x.place(lane) for x in results])

    out.each_bit(out.cast("zext", out.bits(site.mask), "i64"), turn)
    return [result.word_by_word() if site.kind.op is ops.ATOMIC else result.parts()[0] for result in results]


def one_lane(site: Site, lane: V, index: V, data: list[V], results: list[Slot]) -> None:
    """What is out of range is left as it was in `results`, of which there may be none."""
    out, op = site.out, site.kind.op

    def move(place: Slot, position: int) -> None:
        if op is ops.STORE:
            out.set(place, out.cast("trunc", data[position], site.unit.element))
            return
        found = out.get(place) if op is ops.LOAD else _update(site, place, *data)
        if results:
            out.set(results[position], out.cast("zext", found, "i32"))

    each_unit(site, lane, index, move)


def each_unit(site: Site, lane: V, index: V, move: Callable[[Slot, int], None], notes: bool = True) -> None:
    """Has `move` written for each component of one lane that is in range. It is given the place and the position."""
    out, (_, stride, _, components, size, update) = site.out, site.access
    each = MERGED.index(update) + 1 if update in MERGED else len(components)  # Of one of the kernel's accesses.
    for position, component in enumerate(components):
        record, within = divmod(position, each)
        skipped = component - within if update in MERGED else 0
        its_index = out.op("add", index, skipped * size // stride) if skipped else index
        byte = out.op("add", site.byte(its_index), (component - skipped) * size)
        with out.only_if(site.holds(byte), usual=True):
            place = site.interleaved(byte, lane) if site.private else byte
            place = out.op("add", place, site.to_copy_of(lane)) if site.kind.sharers else place
            move(Slot(out.offset(site.base(), place), site.unit), position)
            out.jump(done := out.fresh())
        if notes and within == each - 1:
            _note_stray(site, record, lane, its_index)
        out.fall_into(done)


def _update(site: Site, place: Slot, a: V, b: V) -> V:
    """Locked instructions are used only if other threads share the memory."""
    out, update, found, done = site.out, site.access.update, site.out.slot(a), site.out.fresh()
    if site.access.memory.scope == "launch":
        with out.only_if(site.contended):
            if update in ("add", "sub", "xchg"):
                out.set(found, out.value(a, f"atomicrmw {update} {place.pointer}, {a} seq_cst"))
            elif update == "cmpxchg":
                out.set(found, exchanged(out, place.pointer, a, b, "seq_cst")[0])
            else:
                out.set(found, retried_update(out, update, place.pointer, a, b, "seq_cst"))
            out.jump(done)
    out.set(found, old := out.get(place))
    out.set(place, updated(out, update, old, a, b))
    out.fall_into(done)
    return out.get(found)


def _note_stray(site: Site, number: int, lane: V, index: V) -> None:
    """The record has the lowest work-item that has strayed, and then its index."""
    out = site.out
    record = out.op("add", out.op("lshr", site.place, PLACE_BITS), 2 * number)
    item = out.op("add", out.op("add", out.get(site.own_word(Own.ITEM)), site.first_lane), lane)
    item = site.kind.numbering.original(out, site.own, item)
    out.set(site.own_word(Own.STRAYED), 1)
    with out.only_if(out.op("icmp ult", item, out.get(site.own_word(record)))):
        out.set(site.own_word(record), item)
        out.set(site.own_word(out.op("add", record, 1)), out.cast("zext", index, "i64"))
