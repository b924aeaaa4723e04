"""Moves the elements of one vector of work-items, in runs of lanes a fixed step apart, with no test of their range."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ilref.llvm.writer import Slot, V, i32
from ilref.sim.native import pieces
from ilref.sim.native.sites import Site


class Moves:
    def __init__(self, site: Site, step: int, length: int) -> None:
        """Each run has `length` lanes. `site` stands for all that will be moved."""
        self._site, self.length, self.piece = site, length, pieces.covering(site.access)
        self._apart = step * site.access.stride
        self._span = self._units_apart() if length > 1 else 0
        end = site.extent if site.data or site.private else self.piece.end
        # The bytes that are touched, from the start of a run's first element.
        self.reach = (length - 1) * self._apart + (max(end, self.piece.start + self._apart) if self._span else end)
        masks_words = site.kind.cpu.permutes and self.piece.unit_bytes == 4
        self.can_mask = self._span > 0 and (site.out.mask_registers or masks_words)

    def _units_apart(self) -> int:
        """From one lane to the next, if whole vectors of them are worth moving; else 0."""
        site, piece, masks = self._site, self.piece, self._site.out.mask_registers
        span, left_over = divmod(self._apart, piece.unit_bytes)
        if left_over or span not in (1, 2, 4) or span < piece.units or site.private or (piece.units == 4 and not masks):
            return 0
        if site.data and (pieces.exactly(site.access) != [piece] or (span > piece.units and not masks)):
            return 0
        return span

    def make(self, site: Site, addresses: list[V], masked: bool = False) -> list[V]:
        """An address is that of a run's first element."""
        out, access, piece = site.out, site.access, self.piece
        if self._span and site.data:
            self._store_dense(site, addresses, masked)
            return []
        if not site.data and (self._span or (not self._apart and self.length > 1)):
            return pieces.components(out, access, piece, self._load_dense(addresses))
        start = 0 if site.data else piece.start
        each = [out.offset(first, start + lane * self._apart) for first in addresses for lane in range(self.length)]
        if site.data:
            pieces.store_each(out, access, each, site.data)
            return []
        return pieces.components(out, access, piece, pieces.load_each(out, piece, each))

    def picked(self, first: V, places: Sequence[int]) -> list[V] | None:
        """For a load with no runs, whose lanes start at these bytes. They may all lie within two vectors."""
        site, piece, out = self._site, self.piece, self._site.out
        if self.length > 1 or out.lanes == 1 or site.data or site.kind.sharers or piece.units > 2:
            return None
        lowest = min(places)
        starts, rests = zip(*(divmod(place - lowest, piece.unit_bytes) for place in places), strict=True)
        span = max(starts) + piece.units
        if any(rests) or span > 2 * out.lanes:
            return None
        # The two overlap, so as not to go beyond what has been tested.
        shape = V(piece.unit, "", min(out.lanes, 1 << span.bit_length() - 1))
        bytes_ = (lowest + piece.start + unit * piece.unit_bytes for unit in (0, span - shape.lanes))
        low, high = (out.get(Slot(out.offset(first, byte), shape)) for byte in bytes_)
        picks = [unit if unit < shape.lanes else unit + 2 * shape.lanes - span for unit in range(span)]
        units = [out.shuffle(low, high, [picks[start + k] for start in starts]) for k in range(piece.units)]
        return pieces.components(out, site.access, piece, units)

    def under(self, masks: list[V], masked: Callable[[], list[V]], whole: Callable[[], list[V]]) -> list[V]:
        """AVX2's masked store is slow on AMD's CPUs before Zen 4, so it is kept for where it is needed."""
        site = self._site
        return masked() if site.out.mask_registers else site.either(site.not_all(masks), masked, whole)

    def _load_dense(self, addresses: list[V]) -> list[V]:
        """With a span of 0, the lanes of a run all load one piece."""
        out, piece, span = self._site.out, self.piece, self._span
        shape = V(piece.unit, "", span * self.length or piece.units)
        whole = out.joined([out.get(Slot(out.offset(address, piece.start), shape)) for address in addresses])
        if span == 1:
            return [whole]
        places = [lane * span if span else lane // self.length * piece.units for lane in range(out.lanes)]
        return [out.shuffle(whole, None, [at + k for at in places]) for k in range(piece.units)]

    def _store_dense(self, site: Site, addresses: list[V], masked: bool) -> None:
        out, piece, span = site.out, self.piece, self._span
        units = pieces.units_of(out, site.access, piece, [out.spread(word) for word in site.data])
        units = [out.cast("trunc", unit, piece.unit) for unit in units]
        whole, count = pieces.interleaved(out, (units * span)[:span]), span * self.length
        for number, address in enumerate(addresses):
            part, place = range(number * count, (number + 1) * count), out.offset(address, piece.start)
            values = out.shuffle(whole, None, part) if len(addresses) > 1 else whole
            if masked or span > piece.units:
                lanes = [k // span if k % span < piece.units else out.lanes for k in part]
                wanted = out.truth(out.shuffle(site.mask if masked else out.everybody, out.nobody, lanes))
                out.call(f"masked.store.{values.suffix}.p0", None, values, place, i32(1), wanted)
            else:
                out.set(Slot(place, values), values)

    def private(self, site: Site, byte: V) -> list[V]:
        """Every work-item has the same index into its own array."""
        out = site.out
        first = out.offset(site.base(), out.op("mul", byte, out.lanes))
        slots = [Slot(out.offset(first, 4 * out.lanes * component), out.words) for component in site.access.components]
        for slot, word in zip(slots, site.data, strict=False):
            out.set(slot, out.select(site.mask, out.spread(word), out.kept(slot)) if site.kind.masked else word)
        return [] if site.data else [out.get(slot) for slot in slots]
