"""The way for lanes that go wherever they like: one test of them all, and then an instruction or two for each."""

from __future__ import annotations

from functools import cache, partial

from ilref.ir import ops
from ilref.llvm.atomics import updated
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V, i32, i64
from ilref.sim.native import pieces
from ilref.sim.native.lane_by_lane import lane_by_lane
from ilref.sim.native.sites import Site


def anywhere(site: Site, index: V, near: bool = False, in_place: bool = False) -> list[V]:
    """`near` says that the lanes may well be close together."""
    is_word = pieces.covering(site.access).length == 4 == site.access.size
    near &= site.kind.op is ops.LOAD and site.out.mask_registers and is_word and not (site.private or site.kind.sharers)
    return site.written((anywhere, near), [index, index_limit(site)], partial(_tested, near=near), in_place)


def looked_up(site: Site, index: V, table: V, length: int, in_place: bool) -> list[V]:
    """A load of one unit, from a copy of the whole memory."""
    return site.written(
        (looked_up, length), [index, index_limit(site), table], partial(_in_table, length=length), in_place
    )


def _in_table(site: Site, given: list[V], length: int) -> list[V]:
    out, (index, limit, table), (_, _, _, (component,), size, _) = site.out, given, site.access

    def quick() -> list[V]:
        byte = out.op("add", site.byte(index), out.op("add", out.cast("trunc", site.offset, "i32"), component * size))
        word = pieces.permuted(out, table, length, out.op("lshr", byte, 2))
        if size == 4:
            return [word]
        return [out.op("and", out.op("lshr", word, out.op("shl", out.op("and", byte, 3), 3)), (1 << 8 * size) - 1)]

    wrong = _outside(out, out.select(site.mask, index, 0) if site.kind.masked else index, limit)
    return site.either(wrong, partial(lane_by_lane, site, index), quick)


def _reach(site: Site) -> V:
    """Bytes are counted in 32 bits, with room for a sign, and for the other lanes' words in a private memory."""
    out, most = site.out, ((1 << 31) - 1) // (site.out.lanes if site.private else 1)
    return out.math("smin", out.op("sub", site.size, site.offset), i64(most))


def index_limit(site: Site) -> V:
    """The first index that is too near the end."""
    out, access = site.out, site.access
    covered = site.kind.op is ops.LOAD and not site.private
    end = pieces.covering(access).end if covered else site.extent

    def count() -> V:
        room = out.op("sub", _reach(site), end + access.offset - access.stride)
        whole = out.op("udiv", out.math("smax", room, i64(0)), access.stride)
        return out.cast("trunc", whole, "i32")

    return out.once((site.memory, site.offset, access, end), count)


def _outside(out: VectorWriter, index: V, limit: V) -> V:
    if out.mask_registers:
        return out.any(out.op("icmp uge", index, limit))
    # An index is inside if it has no sign, and less the limit has one. There is no unsigned comparison.
    return out.not_all(out.op("and", out.op("xor", index, -1), out.op("sub", index, limit)))


def _tested(site: Site, given: list[V], near: bool) -> list[V]:
    out, op, (index, limit) = site.out, site.kind.op, given
    careful, wrong, lanes = partial(lane_by_lane, site, index), [], out.numbers(range(out.lanes))
    if op is ops.ATOMIC:
        wrong += [site.contended] if site.access.memory.scope == "launch" else []
        wrong += [out.not_all(site.mask)] if site.kind.masked else []
    elif site.kind.masked and op is ops.LOAD and not near:
        index = out.select(site.mask, index, 0)
    elif site.kind.masked:
        # An idle lane does again what the last active one does, which changes nothing.
        last = out.last(site.mask)
        wrong.append(out.op("xor", out.any(site.mask), -1))
        index, *data = (out.select(site.mask, x, out.lane(x, last)) if x.lanes else x for x in (index, *site.data))
        site = site._replace(data=data)
        lanes = out.select(site.mask, lanes, last)
    wrong.append(_outside(out, index, limit))
    move = _from_window if near else _atomic if op is ops.ATOMIC else _store if op is ops.STORE else _load

    def quick() -> list[V]:
        places = site.byte(index)
        if site.private:
            return _private(site, places, lanes)
        return move(site, out.op("add", places, site.to_copy_of(lanes)) if site.kind.sharers else places)

    return site.either(out.any(*wrong), careful, quick)


def _addresses(site: Site, base: V, places: V) -> list[V]:
    out = site.out
    return [out.offset(base, out.cast("zext", place, "i64")) for place in pieces.scalars(out, places)]


def _start(site: Site, byte: int = 0) -> V:
    return site.out.offset(site.out.offset(site.base(), site.offset), byte)


def _gathered(site: Site, piece: pieces.Piece, base: V, places: V) -> list[V]:
    out = site.out
    if piece.length != 4 or not site.kind.cpu.gathers_quickly:
        return pieces.load_each(out, piece, _addresses(site, base, places))
    pointers = out.value(places, f"getelementptr i8, {base}, {places}", "ptr")
    name = f"masked.gather.{out.words.suffix}.{pointers.suffix}"
    return [out.call(name, out.words, pointers, i32(1), places.like("true", "i1"), out.words)]


def _load(site: Site, places: V) -> list[V]:
    piece = pieces.covering(site.access)
    return pieces.components(site.out, site.access, piece, _gathered(site, piece, _start(site, piece.start), places))


def _from_window(site: Site, places: V) -> list[V]:
    """Lanes that all fall in a few vectors are picked out of them, which is several times as fast as a gather."""
    out, first_byte = site.out, pieces.covering(site.access).start
    window = 16 * out.lanes
    last = out.cast("trunc", out.op("and", out.op("sub", _reach(site), window + first_byte), -4), "i32")
    start = out.math("smin", out.across("umin", [places]), last)
    picks, result, done = out.op("lshr", out.op("sub", places, start), 2), out.slot(out.words), out.fresh()
    astray = out.op("or", out.any(out.op("icmp sgt", picks, window // 4 - 1)), out.op("icmp slt", last, 0))
    with out.only_if(astray):
        out.set(result, _load(site, places)[0])
        out.jump(done)
    first = out.offset(_start(site, first_byte), out.cast("zext", start, "i64"))
    out.set(result, pieces.permuted(out, first, window, picks))
    out.fall_into(done)
    return [out.get(result)]


def _store(site: Site, places: V) -> list[V]:
    pieces.store_each(site.out, site.access, _addresses(site, _start(site), places), site.data)
    return []


def _atomic(site: Site, places: V) -> list[V]:
    out, found = site.out, []
    operands = [pieces.scalars(out, x) if x.lanes else [x] * out.lanes for x in site.data]
    for address, a, b in zip(
        _addresses(site, _start(site, 4 * site.access.components[0]), places), *operands, strict=True
    ):
        found.append(old := out.get(place := Slot(address, a)))
        out.set(place, updated(out, site.access.update, old, a, b))
    return [out.vector(found)] if site.kind.has_results else []


def _private(site: Site, places: V, lanes: V) -> list[V]:
    """Components that are whole words lie a vector apart, so that one set of places serves them all."""
    out, access, results = site.out, site.access, []
    alone, first = access._replace(components=(0,)), out.op("add", places, out.cast("trunc", site.offset, "i32"))
    at = cache(lambda byte: site.interleaved(out.op("add", first, byte), lanes))
    for position, component in enumerate(access.components):
        words, byte = divmod(component * access.size, 4)
        base, own = out.offset(site.base(), 4 * words * out.lanes), at(byte)
        if site.data:
            pieces.store_each(out, alone, _addresses(site, base, own), [site.data[position]])
        else:
            results.append(out.cast("zext", _gathered(site, pieces.Piece(0, access.size), base, own)[0], "i32"))
    return results
