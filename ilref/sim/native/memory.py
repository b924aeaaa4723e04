"""Writes each load, store and atomic in the way that was chosen for it. Every one is checked against its memory's size.

Only the quick way of the busiest accesses is written in place. The rest are calls of functions, one for each kind.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from itertools import accumulate

from ilref.ir.bits import ALL_ONES
from ilref.ir.memory import GLOBAL, LDS, SCRATCH
from ilref.ir.nodes import Instruction, Operand, Operands
from ilref.ir.ops import LOAD
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V, i32, i64
from ilref.sim.native import ramps, runs, uniform
from ilref.sim.native.addresses import Address, Echo, Ramp, address_and_data
from ilref.sim.native.anywhere import anywhere, looked_up
from ilref.sim.native.lane_by_lane import lane_by_lane, one_lane
from ilref.sim.native.layout import OWN, STAGE_BYTES, STRIP_BYTES, Own, own_word
from ilref.sim.native.lookups import Lookups
from ilref.sim.native.numbering import Numbering
from ilref.sim.native.plan import Plan
from ilref.sim.native.sites import LINE, PAGE, PLACE_BITS, Kind, Site, Together, together_elsewhere
from ilref.sim.native.sprints import Sprint
from ilref.sim.native.strips import Strip, strip_bytes
from ilref.sim.native.values import Parts, Values
from ilref.sim.native.walks import Walk, walks_in
from ilref.sim.native.ways import Way, Ways

_ONE_OF_EACH_SCOPE = {memory.scope: memory for memory in (SCRATCH, LDS, GLOBAL)}
_NEXT_TILES = 256  # Bytes to prefetch by, where a group has several rows.


def _keep(values: Values, node: Instruction, words: list[V]) -> None:
    """They come vector by vector."""
    each = 1 + (bool(words) and node.results[0] in values.doubles)
    for position, result in enumerate(node.results if words else ()):
        values[result] = words[position // each :: len(node.results) // each]


class Masks(list[V]):
    def __init__(self, out: VectorWriter, parts: Parts) -> None:
        """Several are packed here, once, since that is slow to compile at the edge of each access."""
        super().__init__(parts)
        self.bits = out.bits(out.joined(parts)) if len(parts) > 1 else None


class Memories:
    """Where a method takes `masks`, None says that every lane is active."""

    def __init__(self, values: Values, plan: Plan, lookups: Lookups) -> None:
        self._lookups = lookups
        self.out, self._values, self._plan, self._ways = values.out, values, plan, Ways(plan)
        self.certain, self._in_place = plan.certain, self._ways.in_place
        self.held = i64(0)  # `Own.HELD`, for the current wavefront.
        self._used = {arg for node in plan.analysis.program.nodes() for arg in node.args}
        self._on_strips: dict[Instruction, list[list[Slot]]] = {}
        self._prefetched: set[Hashable] = set()

    def access(self, node: Instruction, masks: Masks | None) -> None:
        if node in self._on_strips:
            self._on_strip(node)
            return
        sites, way = self._sites(node, masks), self._ways[node]
        if masks and node in self._in_place:
            sites = [site._replace(active=masks.bits) for site in sites]
        if way.is_uniform:
            words = self._written(node, sites, uniform.checked, [self._uniform_index(node)], uniform.checked)
        elif way.ramp is not None:
            words = self._along(node, sites, way.ramp)
        elif way.measured is not None:
            words = self._measured(node, sites, way.measured)
        else:
            words = [word for part, site in enumerate(sites) for word in self._one_vector(node, part, site)]
        _keep(self._values, node, words)

    def _on_strip(self, node: Instruction) -> None:
        slots, sites = self._on_strips[node], self._sites(node, None)
        for part, site in enumerate(sites):
            is_cut = node.access.size < 4  # A later load must not see the rest of the word.
            data = [self.out.op("and", x, (1 << 8 * node.access.size) - 1) if is_cut else x for x in site.data]
            self.out.set_each([each[part] for each in slots], data)
        if node.op is LOAD:
            loaded = (site.finished([self.out.get(each[part]) for each in slots]) for part, site in enumerate(sites))
            _keep(self._values, node, [word for words in loaded for word in words])

    def walks(self, sprint: Sprint) -> list[Walk]:
        """Those whose strips there is room for."""
        walks = list(walks_in(sprint, self._plan, self._ways))
        ends = accumulate(strip_bytes(walk, self._plan.shape.width) for walk in walks)
        return [walk for walk, end in zip(walks, ends, strict=True) if end <= STRIP_BYTES]

    def strips(self, walks: list[Walk], masks: Parts | None) -> Iterator[Strip]:
        out, start = self.out, STAGE_BYTES
        for walk in walks:
            site, indexes = self.site(walk.first), [self.index(walk.first, part) for part in range(self._values.parts)]
            yield Strip(walk, site, indexes, masks, out.offset(out.get(own_word(out, Own.STAGE, "ptr")), start))
            start += strip_bytes(walk, self._plan.shape.width)

    def site(self, node: Instruction) -> Site:
        """For the first vector, with every lane active and no data."""
        return self._sites(node, None, has_data=False)[0]

    def index(self, node: Instruction, part: int) -> V:
        address, _ = address_and_data(node)
        return self.out.op("add", self._own(address, part), *self._values.of(address.common))

    def writes_anywhere(self) -> bool:
        """Whether threads may well write to the same cache lines."""
        writes = ((node, way) for node, way in self._ways.items() if node.op is not LOAD)
        return any(node.access.memory.scope == "launch" and way == Way() for node, way in writes)

    def has_strayed(self) -> V:
        """If not, no echo has anything to note."""
        return self.out.op("icmp ne", self.out.get(own_word(self.out, Own.STRAYED)), 0)

    def echo(self, node: Instruction, masks: Parts) -> None:
        for site, *terms in zip(self._echoing(node, masks), *map(self._values.each, node.args[1:]), strict=True):
            lane_by_lane(site, self.out.op("add", *map(self.out.spread, terms)))

    def _echoing(self, node: Instruction, masks: Parts | None) -> list[Site]:
        assert isinstance(node.op, Echo)
        sites = self._sites(node.op.original, masks)
        looking = sites[0].kind._replace(op=LOAD, numbering=self._numbering(node))
        return [site._replace(kind=looking, data=[]) for site in sites]

    def echo_alone(self, node: Instruction, values: Values, lane: V) -> None:
        self._alone(self._echoing(node, None)[0], node.args[1:], [], values, lane)

    def access_alone(self, node: Instruction, values: Values, lane: V) -> None:
        """For one lane of the wavefront, whose scalars are in `values`."""
        (address, words), site = address_and_data(node), self.site(node)
        found = self._alone(site, address[:3], [values.of(word)[0] for word in words], values, lane)
        _keep(values, node, site.finished(found) if found else [])

    def access_along(self, node: Instruction, values: Values, start: V, step: int, mask: V | None) -> None:
        """For a vector of one work-item's iterations. Those under `mask` are in range, or else all and the next."""
        site, data = self.site(node), [values.of(word)[0] for word in address_and_data(node)[1]]
        site = site._replace(data=data, certain=not (step and mask))
        site = site._replace(kind=site.kind._replace(masked=True), mask=mask) if mask else site
        ramp = Ramp.even(step, self.out.lanes)
        _keep(values, node, ramps.along_ramp([site], start, ramp, 0) if step else uniform.checked([site], [start]))

    def _alone(self, site: Site, terms: Operands, data: list[V], values: Values, lane: V) -> list[V]:
        out = self.out
        if site.private:  # Each vector has a part of its own.
            site = site._replace(place=out.op("add", site.place, out.op("and", lane, -out.lanes)))
            lane = out.op("and", lane, out.lanes - 1)
        index = reduce(partial(out.op, "add"), (values.of(term)[0] for term in terms))
        results = [out.slot_holding(i32(0)) for _ in site.access.components if site.kind.has_results]
        one_lane(site, lane, index, data, results)
        return [*map(out.get, results)]

    def _numbering(self, node: Instruction) -> Numbering:
        return Numbering() if node in self._plan.before_crowding else self._plan.numbering

    def read_early(self, node: Instruction) -> None:
        _keep(self._values, node, uniform.early(self._sites(node, None)[0], self._uniform_index(node)))

    def note_stray(self, node: Instruction, masks: Parts | None) -> None:
        """For a load that was read early."""
        if node not in self.certain:
            uniform.note_stray(self._sites(node, masks), self._uniform_index(node))

    def can_look_ahead(self, node: Instruction) -> bool:
        return node not in self.certain and (self._ways[node].is_uniform or self._ways[node].ramp is not None)

    def steps_inside(self, node: Instruction, step: V, wanted: V) -> V:
        """For how many iterations, up to `wanted`, the access will be in range."""
        sites, ramp = self._sites(node, None, has_data=False), self._ways[node].ramp
        if ramp is None:
            return sites[0].steps_inside(self._uniform_index(node), sites[0].extent, step, wanted)
        for row, start in self._rows(node, sites, ramp):
            wanted = ramps.steps_inside(row, start, ramp, step, wanted)
        return wanted

    @contextmanager
    def knowing(
        self, inside: Collection[Instruction], on_strips: dict[Instruction, list[list[Slot]]]
    ) -> Iterator[None]:
        """Around code in which these accesses are in range, and those have other places to stand for theirs."""
        outer, self._on_strips = (self.certain, self._in_place), on_strips
        self.certain, self._in_place = self.certain.union(inside), self._in_place.union(inside)
        yield
        (self.certain, self._in_place), self._on_strips = outer, {}

    @contextmanager
    def seldom(self) -> Iterator[None]:
        """Around code that had better be short than quick."""
        outer, self._in_place = self._in_place, self._in_place & self.certain
        yield
        self._in_place = outer

    def _written(self, node: Instruction, sites: list[Site], key: Hashable, index: list[V], body: Together) -> list[V]:
        return body(sites, index) if node in self._in_place else together_elsewhere(sites, key, index, body)

    def _sites(self, node: Instruction, masks: Parts | None, has_data: bool = True) -> list[Site]:
        out, access, values, plan = self.out, node.access, self._values, self._plan
        (address, words), (units, left_over) = address_and_data(node), divmod(access.offset, access.size)
        is_uniform = bool(node.results) and self._ways[node].is_uniform
        kind = Kind(
            node.op,
            access._replace(memory=_ONE_OF_EACH_SCOPE[access.memory.scope], offset=left_over),
            masked=masks is not None,
            has_results=not self._used.isdisjoint(node.results),
            doubles=not values.doubles.isdisjoint(node.results[:1]),
            floats=access.size == 4 and is_uniform and values.floats.issuperset(node.results),
            cpu=plan.cpu,
            sharers=plan.shape.group if access.memory.scope == "group" and plan.analysis.rows_vary else 0,
            numbering=self._numbering(node),
        )
        memory, offset = i64(plan.layout.memories[access.memory]), i64(units * access.size)
        is_aligned = plan.steps.multiple(address) * access.stride % access.size == 0
        known = node in self.certain, is_aligned, plan.sizes.get(access.memory)
        data, sites = [values.each(word if has_data else 0) for word in words], []
        for part, mask in enumerate(masks or [out.everybody] * values.parts):
            place = i64(plan.layout.strays[node] << PLACE_BITS | part * out.lanes)
            sites.append(Site(out, kind, OWN, memory, offset, place, mask, [x[part] for x in data], self.held, *known))
        return sites

    def _uniform_index(self, node: Instruction) -> V:
        address, _ = address_and_data(node)
        return self.out.op("add", *self._values.of(address.common), *self._values.of(address.own))

    def _ahead_for(self, node: Instruction) -> int:
        return 0 if node.access.memory.scope != "launch" else _NEXT_TILES if self._plan.shape.row else PAGE

    def _along(self, node: Instruction, sites: list[Site], ramp: Ramp) -> list[V]:
        total = self._plan.steps.common(address_and_data(node)[0])
        line = (total.constant * node.access.stride + LINE // 2) // LINE  # Neighbours to either side count as one.
        place = node.access.memory, total.base, line
        ahead = 0 if place in self._prefetched and node in self._in_place else self._ahead_for(node)
        self._prefetched.add(place)

        def body(inner: list[Site], start: list[V]) -> list[V]:
            return ramps.along_ramp(inner, start[0], ramp, ahead)

        rows = self._rows(node, sites, ramp)
        return [word for row, start in rows for word in self._written(node, row, ramp, [start], body)]

    def _rows(self, node: Instruction, sites: list[Site], ramp: Ramp) -> Iterator[tuple[list[Site], V]]:
        """The sites that each run of the ramp covers, and the index of its first lane."""
        out, (address, _), count = self.out, address_and_data(node), len(ramp) // self.out.lanes
        (common,), numbers = self._values.of(address.common), self._plan.steps.ramps[address.ramp]
        for part in range(0, len(sites), count):
            start = out.op("add", common, numbers[part * out.lanes] & ALL_ONES)
            yield sites[part : part + count], out.op("add", start, self._first_lane(address.own, part))

    def _first_lane(self, value: Operand, part: int) -> V:
        word = partial(self.out.lane, self._values.each(value)[part], 0)
        return self.out.once((value, part), word) if value and self._values.is_invariant(value) else word()

    def _measured(self, node: Instruction, sites: list[Site], step: int) -> list[V]:
        out, values, (address, _) = self.out, self._values, address_and_data(node)
        (common,), count, results = values.of(address.common), self._plan.shape.in_a_row // out.lanes, []
        own, found, starts = (values.each(value) for value in (address.own, *address.probed))
        body = partial(runs.as_measured, step=step, ahead=self._ahead_for(node))
        for part in range(0, len(sites), count):
            index = [common, found[part], starts[part], *map(out.spread, own[part : part + count])]
            results += self._written(node, sites[part : part + count], (runs.as_measured, step), index, body)
        return results

    def _own(self, address: Address, part: int) -> V:
        own = self.out.spread(self._values.each(address.own)[part])
        return self.out.op("add", own, self._values.each(address.ramp)[part]) if address.ramp else own

    def _one_vector(self, node: Instruction, part: int, site: Site) -> list[V]:
        out, values, (address, _), in_place = self.out, self._values, address_and_data(node), node in self._in_place
        (common,), near = values.of(address.common), address.own not in self._plan.analysis.from_data
        own = self._own(address, part)
        if (step := self._ways[node].guessed) is None:
            index = out.op("add", own, common)
            if table := self._lookups.table(node, site):
                return looked_up(site, index, *table, in_place)
            scattered = partial(anywhere, site, index, near, in_place)
            return site.if_active(scattered) if values.parts > 1 else scattered()
        starts = [out.op("add", common, values.each(start)[part]) for start in address.probed[1:]]
        given = [common, own, (values[address.probed[0]] * values.parts)[part], *starts]
        body = partial(runs.as_guessed, step=step, near=near)
        return site.written((runs.as_guessed, step, near), given, body, in_place)
