"""Chooses how each load, store and atomic is made. Every one is checked against its memory's size.

Only the quick way of the busiest accesses is written in place. The rest are calls of functions, one for each kind.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.bits import ALL_ONES
from ilref.ir.memory import GLOBAL, LDS, SCRATCH
from ilref.ir.nodes import Instruction, Loop, Node, Operand
from ilref.llvm.writer import V, i64
from ilref.sim.native import ramps, runs, uniform
from ilref.sim.native.addresses import Ramp, address_and_data, guesses_in
from ilref.sim.native.anywhere import anywhere
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.host import Cpu
from ilref.sim.native.layout import OWN, Layout
from ilref.sim.native.runs import Runs, by_any_step, in_runs
from ilref.sim.native.sites import LINE, PAGE, PLACE_BITS, Kind, Site, Together, together_elsewhere
from ilref.sim.native.steps import Steps
from ilref.sim.native.values import Parts, Values

_ONE_OF_EACH_SCOPE = {memory.scope: memory for memory in (SCRATCH, LDS, GLOBAL)}
_NEXT_TILES = 256  # Bytes to prefetch by, where a group has several rows.
_MOST_IN_PLACE = 48  # In units of what a plain vector takes to compile.


def _depths(block: list[Node], depth: int) -> dict[Instruction, int]:
    """How many loops each access is in."""
    found: dict[Instruction, int] = {}
    for node in block:
        if not isinstance(node, Instruction):
            for inner in node.blocks():
                found |= _depths(inner, depth + isinstance(node, Loop))
        elif isinstance(node.attrs, Access):
            found[node] = depth
    return found


class Memories:
    """Where a method takes `masks`, None says that every lane is active."""

    def __init__(
        self, values: Values, analysis: Divergence, layout: Layout, steps: Steps, cpu: Cpu, certain: set[Instruction]
    ) -> None:
        """`certain` has the accesses that are known to be in range."""
        self.out, self._values, self._layout, self._cpu, self.certain = values.out, values, layout, cpu, certain
        self.held = i64(0)  # `Own.HELD`, for the current wavefront.
        program, self._varying, self._steps = analysis.program, analysis.varying, steps
        self._guesses, self._from_data = guesses_in(program), analysis.from_data
        self._used = {arg for node in program.nodes() for arg in node.args}
        self._group = steps.shape.group * analysis.rows_vary
        self._prefetched: set[Hashable] = set()
        depths = _depths(program.body, 0)
        self._in_place = {node for node in depths if node in certain and node.access.size == 4}
        self._in_place |= self._busiest([pair for pair in depths.items() if pair[0] not in self._in_place])

    def _busiest(self, depths: list[tuple[Instruction, int]]) -> set[Instruction]:
        """The deepest in loops come first. Of many outside all loops, a few are not worth it."""
        chosen, room = set(), _MOST_IN_PLACE
        for node, _ in sorted(depths, key=lambda pair: -pair[1]):
            if (room := room - self._weight(node)) >= 0:
                chosen.add(node)
        return chosen if room >= -_MOST_IN_PLACE else chosen.intersection(node for node, depth in depths if depth)

    def _ramp(self, node: Instruction) -> Ramp | None:
        """For the whole wavefront, or else for each of its rows."""
        address, _ = address_and_data(node)
        ramp = self._steps.ramps[address.ramp]
        if address.own:
            if not address.even:
                return None
            ramp = Ramp(ramp[: address.even.bit_length() - 1])
        return ramp if ramps.suits(node.op, node.access, ramp) else None

    def _step(self, node: Instruction) -> int | None:
        """From lane to lane, if the access is to be made in runs that are found."""
        probed = address_and_data(node)[0].probed
        step = self._guesses.get(probed[0], _next_element(node.access)) if probed and not self._sharers(node) else None
        if self._is_measured(node) and node.access.memory.scope == "item":
            return None
        return step if step is not None and runs.suits(node.op, node.access, step, len(probed) - 1) else None

    def _is_measured(self, node: Instruction) -> bool:
        probed = address_and_data(node)[0].probed
        return bool(probed) and probed[0] not in self._guesses

    def _weight(self, node: Instruction) -> int:
        ramp, step, parts = self._ramp(node), self._step(node), self._values.parts
        if self._is_uniform(node):
            return 1
        if ramp is not None:
            step, length = ramp.runs(self.out.lanes)
            step = step if length > 1 or not any(ramp) else None
        if step is None or step * node.access.stride > 16 or self._is_measured(node):
            is_regular = ramp is not None or step is not None
            return parts * self.out.lanes // (4 if node.op is ops.LOAD else 2) // (1 + is_regular)
        tests = parts if ramp is None else parts * self.out.lanes >> len(ramp)
        return tests + parts * (len(node.access.components) > 1)

    def read_early(self, node: Instruction) -> None:
        self._keep(node, uniform.early(self._site(node, 0, None), self._uniform_index(node)))

    def note_stray(self, node: Instruction, masks: Parts | None) -> None:
        """For a load that was read early."""
        if node not in self.certain:
            uniform.note_stray(self._sites(node, masks), self._uniform_index(node))

    def access(self, node: Instruction, masks: Parts | None) -> None:
        sites = self._sites(node, masks)
        if self._is_uniform(node):
            index = [self._uniform_index(node)]
            self._keep(node, self._written(node, sites, uniform.checked, index, uniform.checked))
            return
        if (ramp := self._ramp(node)) is not None:
            self._keep(node, self._along(node, sites, ramp))
        elif self._is_measured(node) and (step := self._step(node)):
            self._keep(node, self._measured(node, sites, step))
        else:
            parts = (self._one_vector(node, part, site) for part, site in enumerate(sites))
            self._keep(node, [word for words in parts for word in words])

    def _written(self, node: Instruction, sites: list[Site], key: Hashable, index: list[V], body: Together) -> list[V]:
        return body(sites, index) if node in self._in_place else together_elsewhere(sites, key, index, body)

    def can_look_ahead(self, node: Instruction) -> bool:
        return node not in self.certain and (self._is_uniform(node) or self._ramp(node) is not None)

    def steps_inside(self, node: Instruction, step: V, wanted: V) -> V:
        """For how many iterations, up to `wanted`, the access will be in range."""
        sites = self._sites(node, None, has_data=False)
        if (ramp := self._ramp(node)) is None or self._is_uniform(node):
            return sites[0].steps_inside(self._uniform_index(node), sites[0].extent, step, wanted)
        for row, start in self._rows(node, sites, ramp):
            wanted = ramps.steps_inside(row, start, ramp, step, wanted)
        return wanted

    @contextmanager
    def knowing(self, inside: Iterable[Instruction]) -> Iterator[None]:
        outer = self.certain, self._in_place
        self.certain, self._in_place = self.certain.union(inside), self._in_place.union(inside)
        yield
        self.certain, self._in_place = outer

    @contextmanager
    def seldom(self) -> Iterator[None]:
        outer, self._in_place = self._in_place, self._in_place & self.certain
        yield
        self._in_place = outer

    def _is_uniform(self, node: Instruction) -> bool:
        return node.op is ops.LOAD and node.results[0] not in self._varying

    def _keep(self, node: Instruction, words: list[V]) -> None:
        """They come vector by vector."""
        each = 1 + (bool(words) and node.results[0] in self._values.doubles)
        for position, result in enumerate(node.results if words else ()):
            self._values[result] = words[position // each :: len(node.results) // each]

    def _along(self, node: Instruction, sites: list[Site], ramp: Ramp) -> list[V]:
        total = self._steps.common(address_and_data(node)[0])
        line = node.access.memory, frozenset(total.terms.items()), (total.constant + 32) * node.access.stride // LINE

        is_prefetched = line in self._prefetched
        self._prefetched.add(line)

        def body(inner: list[Site], start: list[V]) -> list[V]:
            is_repeat = is_prefetched and node in self._in_place
            return ramps.along_ramp(inner, start[0], ramp, 0 if is_repeat else self._ahead_for(node))

        rows = self._rows(node, sites, ramp)
        return [word for row, start in rows for word in self._written(node, row, ramp, [start], body)]

    def _rows(self, node: Instruction, sites: list[Site], ramp: Ramp) -> Iterator[tuple[list[Site], V]]:
        """The sites that each run of the ramp covers, and the index of its first lane."""
        out, (address, _), count = self.out, address_and_data(node), (1 << len(ramp)) // self.out.lanes
        (common,), firsts = self._values.of(address.common), self._steps.ramps[address.ramp].numbers()[:: out.lanes]
        for part in range(0, len(sites), count):
            start = out.op("add", common, firsts[part] & ALL_ONES)
            yield sites[part : part + count], out.op("add", start, self._first_lane(address.own, part))

    def _measured(self, node: Instruction, sites: list[Site], step: int) -> list[V]:
        out, values, (address, _) = self.out, self._values, address_and_data(node)
        (common,), count, results = values.of(address.common), self._steps.shape.in_a_row // out.lanes, []
        own, found, starts = (values.each(value) for value in (address.own, *address.probed))
        body = partial(_as_measured, step=step, ahead=self._ahead_for(node))
        for part in range(0, len(sites), count):
            row = sites[part : part + count]
            index = [common, found[part], starts[part], *map(out.spread, own[part : part + count])]
            results += self._written(node, row, step, index, body)
        return results

    def _ahead_for(self, node: Instruction) -> int:
        return 0 if node.access.memory.scope != "launch" else _NEXT_TILES if self._steps.shape.row else PAGE

    def _first_lane(self, value: Operand, part: int) -> V:
        word = partial(self.out.lane, self._values.each(value)[part], 0)
        return self.out.once((value, part), word) if value and self._values.is_invariant(value) else word()

    def _sites(self, node: Instruction, masks: Parts | None, has_data: bool = True) -> list[Site]:
        return [self._site(node, part, masks[part] if masks else None, has_data) for part in range(self._values.parts)]

    def _site(self, node: Instruction, part: int, mask: V | None, has_data: bool = True) -> Site:
        out, access = self.out, node.access
        units, left_over = divmod(access.offset, access.size)
        shape = access._replace(memory=_ONE_OF_EACH_SCOPE[access.memory.scope], offset=left_over)
        doubles = node.op is ops.LOAD and node.results[0] in self._values.doubles
        uniform_words = access.size == 4 and self._is_uniform(node)
        floats = uniform_words and self._values.floats.issuperset(node.results)
        has_results = not self._used.isdisjoint(node.results)
        launch = self._cpu, self._sharers(node), self._steps.shape.turn
        kind = Kind(node.op, shape, mask is not None, has_results, doubles, floats, *launch)
        memory, offset = i64(self._layout.memories[access.memory]), i64(units * access.size)
        place = i64(self._layout.strays[node] << PLACE_BITS | part * out.lanes)
        address, words = address_and_data(node)
        data = [self._values.each(word if has_data else 0)[part] for word in words]
        known = node in self.certain, self._steps.multiple(address) * access.stride % access.size == 0
        return Site(out, kind, OWN, memory, offset, place, mask or out.everybody, data, self.held, *known)

    def _sharers(self, node: Instruction) -> int:
        return self._group if node.access.memory.scope == "group" else 0

    def _uniform_index(self, node: Instruction) -> V:
        address, _ = address_and_data(node)
        return self.out.op("add", *self._values.of(address.common), *self._values.of(address.own))

    def _one_vector(self, node: Instruction, part: int, site: Site) -> list[V]:
        out, values, (address, _), in_place = self.out, self._values, address_and_data(node), node in self._in_place
        (common,), near = values.of(address.common), address.own not in self._from_data
        own = out.spread(values.each(address.own)[part])
        own = out.op("add", own, values.each(address.ramp)[part]) if address.ramp else own
        if (step := self._step(node)) is None:
            scattered = partial(anywhere, site, out.op("add", own, common), near, in_place)
            return site.if_active(scattered) if values.parts > 1 else scattered()
        starts = [out.op("add", common, values.each(start)[part]) for start in address.probed[1:]]
        index = [common, own, (values[address.probed[0]] * values.parts)[part], *starts]
        return site.written((_as_guessed, step, near), index, partial(_as_guessed, step=step, near=near), in_place)


def _next_element(access: Access) -> int:
    """The step by which each lane's element would follow the last."""
    return max(1, (access.size << access.components[-1].bit_length()) // access.stride)


def _as_guessed(site: Site, index: list[V], step: int, near: bool) -> list[V]:
    common, own, astray, *starts = index
    return in_runs(site, Runs(step, starts, astray), lambda: anywhere(site, site.out.op("add", own, common), near))


def _as_measured(sites: list[Site], index: list[V], step: int, ahead: int) -> list[V]:
    (common, found, first, *own), out = index, sites[0].out
    start, ramp = (
        out.op("add", common, first),
        Ramp(step << k for k in range((len(sites) * out.lanes).bit_length() - 1)),
    )

    def scattered(inner: list[Site], given: list[V]) -> list[V]:
        each = (
            partial(anywhere, site, site.out.op("add", x, given[0]), True)
            for site, x in zip(inner, given[1:], strict=True)
        )
        return [word for site, way in zip(inner, each, strict=True) for word in site.if_active(way)]

    return sites[0].either(
        out.op("icmp ne", found, step),
        lambda: by_any_step(
            sites, start, found, lambda: together_elsewhere(sites, anywhere, [common, *own], scattered)
        ),
        lambda: ramps.along_ramp(sites, start, ramp, ahead),
        rare=False,
    )
