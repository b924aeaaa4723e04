"""Moves one piece of memory for each lane to or from vectors of words."""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

from ilref.ir.attributes import Access
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V


class Piece(NamedTuple):
    """Bytes of an element that one instruction can move. In vectors it is `units`: words, or else one smaller one."""

    start: int
    length: int  # 1, 2, 4, 8 or 16.

    @property
    def end(self) -> int:
        return self.start + self.length

    @property
    def unit_bytes(self) -> int:
        return min(self.length, 4)

    @property
    def unit(self) -> str:
        return f"i{8 * self.unit_bytes}"

    @property
    def units(self) -> int:
        return self.length // self.unit_bytes


def covering(access: Access) -> Piece:
    """It may reach beyond the last component."""
    first, last = access.components[0], access.components[-1]
    return Piece(first * access.size, access.size << (last - first).bit_length())


def exactly(access: Access) -> list[Piece]:
    pieces = []
    for _, run in groupby(enumerate(access.components), lambda pair: pair[1] - pair[0]):
        neighbours = [component for _, component in run]
        while neighbours:
            count = 1 << len(neighbours).bit_length() - 1
            pieces.append(Piece(neighbours[0] * access.size, count * access.size))
            del neighbours[:count]
    return pieces


def components(out: VectorWriter, access: Access, piece: Piece, units: list[V]) -> list[V]:
    found = []
    for component in access.components:
        unit, byte = divmod(component * access.size - piece.start, 4)
        word = out.cast("zext", units[unit], "i32")
        word = out.op("lshr", word, 8 * byte) if byte else word
        found.append(out.op("and", word, (1 << 8 * access.size) - 1) if byte + access.size < piece.unit_bytes else word)
    return found


def units_of(out: VectorWriter, access: Access, piece: Piece, data: list[V]) -> list[V]:
    """The units of a piece of `exactly`, as words of which only the low bytes may count."""
    units: list[V] = []
    for component, word in zip(access.components, data, strict=True):
        if piece.start <= component * access.size < piece.end:
            if shift := (component * access.size - piece.start) % 4 * 8:
                units[-1] = out.op("or", out.op("and", units[-1], (1 << shift) - 1), out.op("shl", word, shift))
            else:
                units.append(word)
    return units


def _transposed(out: VectorWriter, rows: list[V]) -> list[V]:
    """Each 4 x 4 square of words that lies across four vectors, by the shuffles that every CPU has."""

    def mixed(a: V, b: V, picks: tuple[int, ...]) -> V:
        return out.shuffle(a, b, [at + k % 4 + k // 4 * out.lanes for at in range(0, out.lanes, 4) for k in picks])

    low, high = ([mixed(a, b, picks) for a, b in (rows[:2], rows[2:])] for picks in ((0, 4, 1, 5), (2, 6, 3, 7)))
    return [mixed(a, b, picks) for a, b in (low, high) for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]


def scalars(out: VectorWriter, words: V) -> list[V]:
    """Two at a time, which halves the moves between the kinds of register."""
    pairs = out.recast(words, "i64", out.lanes // 2)
    both = (out.lane(pairs, k) for k in range(pairs.lanes))
    return [out.cast("trunc", out.op("lshr", pair, shift), "i32") for pair in both for shift in (0, 32)]


def load_each(out: VectorWriter, piece: Piece, addresses: list[V]) -> list[V]:
    if piece.units == 4:
        fours = [out.get(Slot(address, V("i32", "", 4))) for address in addresses]
        return _transposed(out, [out.joined(fours[k::4]) for k in range(4)])
    whole = out.vector([out.get(Slot(address, V(f"i{8 * piece.length}", ""))) for address in addresses])
    if piece.units == 1:
        return [whole]
    words = out.recast(whole, "i32", 2 * out.lanes)
    return [out.shuffle(words, None, range(k, words.lanes, 2)) for k in range(2)]


def permuted_bytes(lanes: int) -> int:
    """That one instruction can pick from."""
    return 128 if lanes == 16 else 32


def permuted(out: VectorWriter, first: V, length: int, picks: V) -> V:
    """The words with these numbers, among that many bytes. For AVX2 and AVX-512."""
    rows = [out.get(Slot(out.offset(first, at), out.words)) for at in range(0, length, 4 * out.lanes)]
    if out.lanes == 16:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        found = [out.call("x86.avx512.vpermi2var.d.512", out.words, a, picks, b) for a, b in pairs]
    else:
        found = [out.call("x86.avx2.permd", out.words, row, picks) for row in rows]
    bit = (permuted_bytes(out.lanes) // 4).bit_length() - 1
    while len(found) > 1:
        is_later, odd = out.op("shl", picks, 31 - bit), found[len(found) & -2 :]
        found = [out.select(is_later, b, a) for a, b in zip(found[::2], found[1::2], strict=False)] + odd
        bit += 1
    return found[0]


def for_each_lane(out: VectorWriter, piece: Piece, units: list[V]) -> list[V]:
    """What each lane stores."""
    if not units[0].lanes:
        if len(units) == 2 and (doubles := _doubles(out, units)):
            return doubles * out.lanes
        return [out.cast("trunc", units[0], piece.unit) if piece.units == 1 else out.vector(units)] * out.lanes
    if piece.units == 4:
        rows = _transposed(out, units)
        return [out.shuffle(rows[lane % 4], None, range(lane & -4, (lane & -4) + 4)) for lane in range(out.lanes)]
    if piece.units == 2:
        whole = out.recast(interleaved(out, units), "i64", out.lanes)
        return [out.lane(whole, lane) for lane in range(out.lanes)]
    whole = out.recast(units[0], piece.unit, out.lanes * 4 // piece.length)
    return [out.lane(whole, lane * 4 // piece.length) for lane in range(out.lanes)]


def _doubles(out: VectorWriter, units: list[V]) -> list[V] | None:
    """Those that the units are the halves of, if they are. LLVM would part them and join them again."""
    lows = [out.halves.get(unit, (unit, "")) for unit in units[::2]]
    expected = [(whole, half) for whole, _ in lows for half in ("low", "high")]
    return [whole for whole, _ in lows] if [out.halves.get(unit) for unit in units] == expected else None


def interleaved(out: VectorWriter, units: list[V]) -> V:
    if doubles := _doubles(out, units):
        return out.recast(interleaved(out, doubles), "i32", len(units) * out.lanes)
    picks = [k * out.lanes + lane for lane in range(out.lanes) for k in range(len(units))]
    return units[0] if len(units) == 1 else out.shuffle(out.joined(units), None, picks)


def store_each(out: VectorWriter, access: Access, addresses: list[V], data: list[V]) -> None:
    """The lowest lane goes first. An address is that of the element."""
    data = [out.spread(word) for word in data] if any(word.lanes for word in data) else data
    pieces = {piece: for_each_lane(out, piece, units_of(out, access, piece, data)) for piece in exactly(access)}
    for lane, address in enumerate(addresses):
        for piece, values in pieces.items():
            out.set(Slot(out.offset(address, piece.start), values[lane]), values[lane])
