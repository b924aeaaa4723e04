"""Near the edge of a memory, an access works on a copy of its elements, in which what is out of range is 0.

So its quick code serves there too, and only a scalar differs.
"""

from __future__ import annotations

from functools import partial

from ilref.ir import ops
from ilref.ir.memory import GLOBAL
from ilref.llvm.writer import Slot, V, i32
from ilref.sim.native import pieces
from ilref.sim.native.lane_by_lane import each_unit
from ilref.sim.native.layout import Own
from ilref.sim.native.sites import Site


def stage(site: Site) -> V:
    """The place of the copy, in bytes from the start of the site's memory."""
    out = site.out
    return out.op("sub", out.get(site.own_word(Own.STAGE)), out.cast("ptrtoint", site.base(), "i64"))


def copy(site: Site, start: V, indexes: list[int], masks: list[V] | None, notes: bool = True) -> list[V]:
    """From the stage for a store; to it for a load, which gives `stage`. A lane's index is `start` plus its own."""
    given = [start, site.out.table(indexes), _active(site, len(indexes), masks)]
    return _plain(site).elsewhere((_loop, notes), given, partial(_loop, notes=notes), is_common=True)


def send(site: Site, byte: V, indexes: list[int], masks: list[V]) -> list[V]:
    """Stores the active lanes' elements from the stage, for a CPU that cannot mask them. They are in range."""
    given = [byte, site.out.table(indexes), _active(site, len(indexes), masks)]
    return _plain(site).elsewhere(_send, given, _send)


def _plain(site: Site) -> Site:
    """No more than the copy depends on, so that more accesses share its code."""
    access = site.access if site.access.memory.scope == "item" else site.access._replace(memory=GLOBAL)
    kind = site.kind._replace(access=access, masked=False, has_results=False, doubles=False, floats=False)
    return site._replace(kind=kind, data=[])


def _active(site: Site, count: int, masks: list[V] | None) -> V:
    out, everybody = site.out, V(f"i{max(count, 64)}", str((1 << count) - 1))
    return out.cast("zext", site.bits_of(masks), everybody.element) if masks else everybody


def _own(site: Site, table: V, lane: V) -> tuple[V, V]:
    """What a lane adds to the index, and to the address."""
    out = site.out
    own = out.get(Slot(out.offset(table, out.op("shl", out.cast("trunc", lane, "i64"), 2)), i32(0)))
    return own, out.op("mul", out.cast("zext", own, "i64"), site.access.stride)


def _send(site: Site, given: list[V]) -> list[V]:
    out, (byte, table, active) = site.out, given
    source, target = (out.offset(site.base(), first) for first in (stage(site), byte))

    def turn(lane: V) -> None:
        _, element = _own(site, table, lane)
        for piece in pieces.exactly(site.access):
            at, shape = out.op("add", element, piece.start), V(piece.unit, "", piece.units * (piece.units > 1))
            out.set(Slot(out.offset(target, at), shape), out.get(Slot(out.offset(source, at), shape)))

    out.each_bit(active, turn)
    return []


def _loop(site: Site, given: list[V], notes: bool) -> list[V]:
    out, (start, table, active), (_, _, _, components, size, _) = site.out, given, site.access
    first = out.offset(site.base(), staged := stage(site))

    def turn(number: V) -> None:
        lane, (own, element) = out.cast("trunc", number, "i64"), _own(site, table, number)
        copies = [Slot(out.offset(first, out.op("add", element, k * size)), site.unit) for k in components]

        def move(place: Slot, position: int) -> None:
            if site.kind.op is ops.LOAD:
                out.set(copies[position], out.get(place))
            else:
                out.set(place, out.get(copies[position]))

        for slot in copies if site.kind.op is ops.LOAD else ():
            out.set(slot, 0)
        each_unit(site, lane, out.op("add", start, own), move, notes)

    out.each_bit(active, turn)
    return [staged] if site.kind.op is ops.LOAD else []
