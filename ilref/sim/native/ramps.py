"""The quickest way: the lanes' indexes are fixed distances apart, so that one scalar test covers the wavefront."""

from __future__ import annotations

from contextlib import nullcontext
from functools import partial
from itertools import pairwise
from math import gcd

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.bits import ALL_ONES
from ilref.llvm.writer import V, i64
from ilref.sim.native import pieces, staging
from ilref.sim.native.addresses import Ramp
from ilref.sim.native.anywhere import anywhere
from ilref.sim.native.lane_by_lane import lane_by_lane
from ilref.sim.native.layout import STAGE_BYTES
from ilref.sim.native.moves import Moves
from ilref.sim.native.sites import Site


def suits(op: ops.Operation, access: Access, ramp: Ramp) -> bool:
    if access.memory.scope == "item" and len(ramp) > 1:
        return not any(ramp) and access.size == 4
    is_near = (max(ramp) - min(ramp)) * access.stride < 1 << 30
    return op is not ops.ATOMIC and is_near and gcd(*ramp) * access.stride % access.size == 0


def along_ramp(sites: list[Site], common: V, ramp: Ramp, ahead: int) -> list[V]:
    """There is a site for each vector, and the results come vector by vector. `ahead` is how far to prefetch."""
    access = _RampAccess(sites, common, ramp, ahead)
    return access.store() if sites[0].data else access.load()


def steps_inside(sites: list[Site], common: V, ramp: Ramp, step: V, wanted: V) -> V:
    access = _RampAccess(sites, common, ramp, 0)
    return sites[0].steps_inside(access.start, access.bytes, step, wanted)


class _RampAccess:
    def __init__(self, sites: list[Site], common: V, ramp: Ramp, ahead: int) -> None:
        site = self._site = sites[0]
        out = self._out = site.out
        self._sites, self._ahead = sites, ahead
        lowest = min(ramp)
        self._indexes = [index - lowest for index in ramp]
        self.start = out.op("add", common, lowest & ALL_ONES) if lowest else common
        step, length = ramp.runs(site.kind.sharers or out.lanes)
        self._moves = Moves(site, step, length if step > 0 or not site.data else 1)
        self._places = [index * site.access.stride for index in self._indexes[:: self._moves.length]]
        self.bytes = max(self._places) + self._moves.reach
        self._byte = site.byte(self.start)
        self._masks = [each.mask for each in sites] if site.kind.masked else None

    def _is_outside(self) -> V:
        return V("i1", "false") if self._site.certain else self._site.beyond(self._byte, self.bytes)

    def _can_stage(self, repeats: bool) -> bool:
        """Elements that overlap in part could be in range for one lane, and not for another."""
        site, places = self._site, sorted({*self._indexes} if repeats else self._indexes)
        gap = min((b - a for a, b in pairwise(places)), default=1 << 32) * site.access.stride
        is_one_copy = not (site.private or site.kind.sharers)
        return is_one_copy and self.bytes <= STAGE_BYTES and gap >= site.extent - self._moves.piece.start

    def _moved(self, byte: V, masked: bool = False) -> list[V]:
        out, count = self._out, len(self._places) // len(self._sites)
        if self._site.private:
            return [word for site in self._sites for word in site.finished(self._moves.private(site, byte))]
        first, results = out.offset(self._site.base(), byte), []
        made: dict[tuple[int, ...], list[V]] = {}  # Vectors in different rows often load the same.
        for number, site in enumerate(self._sites):
            runs = range(number * count, (number + 1) * count)
            places = tuple(self._places[run] for run in runs)
            if site.data or site.kind.sharers or places not in made:
                picked = self._moves.picked(first, places)
                made[places] = site.finished(
                    picked or self._moves.make(site, [self._address(first, run) for run in runs], masked)
                )
            results += made[places]
        return results

    def _address(self, first: V, run: int) -> V:
        out, site, address = self._out, self._site, self._out.offset(first, self._places[run])
        return out.offset(address, site.to_copy_of(i64(run * self._moves.length))) if site.kind.sharers else address

    def _prefetch(self) -> None:
        site = self._site
        if self._ahead and 32 <= self.bytes <= 16 * len(self._indexes):
            site.prefetch(self._out.offset(site.base(), self._byte), self.bytes, self._ahead)

    def _one_by_one(self, often: bool = False) -> list[V]:
        out, results = self._out, []
        for number, site in enumerate(self._sites):
            index = out.op("add", out.numbers(self._indexes[number * out.lanes :][: out.lanes]), self.start)
            if often:
                with out.only_if(out.any(site.mask)):
                    anywhere(site, index)
            else:
                results += site.finished(lane_by_lane(site, index))
        return results

    def load(self) -> list[V]:
        site = self._site
        self._prefetch()
        if site.certain:
            return self._moved(self._byte)
        if not self._can_stage(repeats=True):
            return site.either(self._is_outside(), self._one_by_one, partial(self._moved, self._byte))
        staged = partial(staging.copy, site, self.start, self._indexes, self._masks)
        return self._moved(site.either(self._is_outside(), staged, lambda: [self._byte])[0])

    def _store_staged(self, outside: V | None = None) -> list[V]:
        """Without `outside`, it is."""
        site, masks = self._site, self._masks
        self._moved(staging.stage(site))
        checked = partial(staging.copy, site, self.start, self._indexes, masks)
        if outside and masks:
            return site.either(outside, checked, partial(staging.send, site, self._byte, self._indexes, masks))
        return checked()

    def _store_last(self) -> list[V]:
        """All lanes have one place, which keeps the word of the last that is active."""
        out, site = self._out, self._site
        last = out.last(*self._masks) if self._masks else len(self._indexes) - 1
        by_component = zip(*(each.data for each in self._sites), strict=True)
        data = [out.lane(out.joined(list(words)), last) if words[0].lanes else words[0] for words in by_component]
        with out.only_if(out.any(*self._masks)) if self._masks else nullcontext():
            pieces.store_each(out, site.access, [out.offset(site.base(), self._byte)], data)
        return []

    def store(self) -> list[V]:
        out, site, wrong = self._out, self._site, self._is_outside()
        self._prefetch()
        stages = self._can_stage(repeats=False)
        careful, whole = self._store_staged if stages else self._one_by_one, partial(self._moved, self._byte)
        if not (any(self._indexes) or site.private or site.kind.sharers):
            return site.either(wrong, careful, self._store_last)
        if not self._masks or site.private:
            return site.either(wrong, careful, whole)
        if self._moves.can_mask:
            masked = partial(self._moved, self._byte, masked=True)
            return site.either(wrong, careful, partial(self._moves.under, self._masks, masked, whole))
        partly = partial(self._store_staged, wrong) if stages else partial(self._one_by_one, often=True)
        return site.either(out.any(wrong, site.not_all(self._masks)), partly, whole)
