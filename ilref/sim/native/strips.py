"""Runs a loop's walks on strips: the next units of every lane's row, turned so that each is a vector of words.

Turning four at once takes a quarter of the work, and a row's cache line is done with before another evicts it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ilref.ir.attributes import Access
from ilref.ir.memory import GLOBAL
from ilref.ir.nodes import Instruction
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V, i32, i64
from ilref.sim.native import pieces
from ilref.sim.native.sites import LINE, Site
from ilref.sim.native.walks import Walk

TRIPS = 32  # For each strip.
_ROWS_AT_ONCE = 8  # At a pitch of a page they are all in one set of the cache, which may have no more ways.


def strip_bytes(walk: Walk, width: int) -> int:
    """It starts with the index of each lane's row, and one more."""
    return LINE + 4 * width * (1 + (TRIPS - 1) * walk.step + walk.span)


class Strip:
    def __init__(self, walk: Walk, site: Site, indexes: list[V], masks: list[V] | None, room: V) -> None:
        """`site` and `indexes` are those of the walk's first access, in the coming iteration."""
        out = self._out = site.out
        self._walk, self._site, self._masks, self._width = walk, site, masks, len(indexes) * out.lanes
        self._indexes = [out.select(*pair, 0) for pair in zip(masks, indexes, strict=True)] if masks else indexes
        self._rows, self._words = room, out.offset(room, LINE + 4 * self._width)
        out.set_each(self._vectors(room, 0), self._indexes)

    def _vectors(self, first: V, word: int) -> list[Slot]:
        out, start = self._out, word * self._width
        return [Slot(out.offset(first, 4 * (start + lane)), out.words) for lane in range(0, self._width, out.lanes)]

    def _length(self, trips: V) -> V:
        """In units."""
        walk, out = self._walk, self._out
        return out.op("add", out.op("mul", out.op("sub", trips, 1), walk.step), walk.span)

    def steps_inside(self, wanted: V) -> V:
        """For how many iterations it can serve. That is none if lanes that store could meet, or are idle."""
        out, walk, (_, stride, _, _, size, _) = self._out, self._walk, self._site.access
        highest = out.across("umax", self._indexes)
        trips = self._site.steps_inside(highest, size * walk.span, i32(size * walk.step // stride), wanted)
        if walk.stored is None:
            return trips
        out.set(Slot(out.offset(self._rows, 4 * self._width), i32(0)), -1)
        length = out.op("mul", self._length(out.math("umin", trips, i64(TRIPS))), size)
        needed = out.cast("trunc", out.op("udiv", out.op("add", length, stride - 1), stride), "i32")
        following = map(out.get, self._vectors(out.offset(self._rows, 4), 0))
        gaps = (out.math("usub.sat", *pair) for pair in zip(following, self._indexes, strict=True))
        wrong = [out.any(*(out.op("icmp ult", gap, needed) for gap in gaps))]
        wrong += [out.not_all(*self._masks)] if self._masks else []
        return out.select(out.any(*wrong), i64(0), trips)

    def fetch(self, done: V, trips: V) -> None:
        if self._walk.is_read:
            self._move(done, 0, self._length(trips), stores=False)

    def put_back(self, done: V, trips: V) -> None:
        if self._walk.stored is not None:
            self._move(done, self._walk.stored, self._out.op("mul", trips, self._walk.step), stores=True)

    def _move(self, done: V, first: int, count: V, stores: bool) -> None:
        out, site, (_, stride, _, _, size, _) = self._out, self._site, self._site.access
        byte = out.op("add", out.op("mul", done, size * self._walk.step), out.op("add", site.offset, size * first))
        given = [out.offset(site.base(), byte), self._rows, out.offset(self._words, 4 * first * self._width), count]
        body = partial(_turned, stride=stride, size=size, width=self._width, stores=stores)
        key = _turned, stride, size, self._width, stores
        out.through(key, given, body, is_common=True, lanes=min(out.lanes, _ROWS_AT_ONCE))

    def slots(self, trip: V) -> dict[Instruction, list[list[Slot]]]:
        """For each access, component and vector."""
        first = self._out.offset(self._words, self._out.op("mul", trip, 4 * self._walk.step * self._width))
        return {node: [self._vectors(first, at) for at in places] for node, places in self._walk.places.items()}


def in_strips(
    out: VectorWriter, strips: list[Strip], trips: V, body: Callable[[dict[Instruction, list[list[Slot]]]], None]
) -> None:
    """Writes a loop of that many iterations, whose body is given the places that stand for its accesses'."""

    def iteration(trip: V) -> None:
        body({node: slots for strip in strips for node, slots in strip.slots(trip).items()})

    def some(number: V) -> None:
        count = out.math("umin", out.op("sub", trips, done := out.op("mul", number, TRIPS)), i64(TRIPS))
        for strip in strips:
            strip.fetch(done, count)
        out.repeat(i64(0), count, iteration)
        for strip in strips:
            strip.put_back(done, count)

    if strips:
        out.repeat(i64(0), out.op("udiv", out.op("add", trips, TRIPS - 1), TRIPS), some)
    else:
        out.repeat(i64(0), trips, iteration)


def _turned(out: VectorWriter, given: list[V], stride: int, size: int, width: int, stores: bool) -> list[V]:
    base, indexes, words, count = given

    def some_lanes(number: V) -> None:
        start = out.op("mul", number, 4 * out.lanes)
        own = (out.get(Slot(out.offset(out.offset(indexes, start), 4 * k), i32(0))) for k in range(out.lanes))
        rows = [out.offset(base, out.op("mul", out.cast("zext", index, "i64"), stride)) for index in own]

        def move(length: int, word: V) -> None:
            first = out.offset(words, out.op("add", start, out.op("mul", word, 4 * width)))
            slots = [Slot(out.offset(first, 4 * width * k), out.words) for k in range(length)]
            access, byte = Access(GLOBAL, size, 0, (*range(length),), size), out.op("mul", word, size)
            addresses, piece = [out.offset(row, byte) for row in rows], pieces.covering(access)
            if stores:
                pieces.store_each(out, access, addresses, [*map(out.get, slots)])
            else:
                out.set_each(slots, pieces.components(out, access, piece, pieces.load_each(out, piece, addresses)))

        with out.only_if(out.op("icmp ugt", fours := out.op("lshr", count, 2), 0)):
            out.repeat(i64(0), fours, lambda four: move(4, out.op("mul", four, 4)))
        with out.only_if(out.op("icmp ult", rest := out.op("and", count, -4), count)):
            out.repeat(rest, count, partial(move, 1))

    out.repeat(i64(0), i64(width // out.lanes), some_lanes)
    return []
