"""Chooses how each load, store and atomic is made. Every one is checked against its memory's size.

Only the quick way of the busiest accesses is written in place. The rest are calls of functions, one for each kind.
"""

from __future__ import annotations

from collections.abc import Container
from functools import partial

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.bits import ALL_ONES
from ilref.ir.memory import GLOBAL, LDS, SCRATCH
from ilref.ir.nodes import Instruction, Loop, Node
from ilref.llvm.writer import V, i64
from ilref.sim.native import uniform
from ilref.sim.native.addresses import address_and_data, steps_in
from ilref.sim.native.anywhere import anywhere
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.host import Cpu
from ilref.sim.native.lane_by_lane import lane_by_lane
from ilref.sim.native.layout import OWN, Layout
from ilref.sim.native.patterns import from_data
from ilref.sim.native.runs import Runs, by_any_step, in_runs, suits
from ilref.sim.native.sites import PLACE_BITS, Kind, Site
from ilref.sim.native.values import Parts, Values

_ONE_OF_EACH_SCOPE = {memory.scope: memory for memory in (SCRATCH, LDS, GLOBAL)}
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
        self, values: Values, analysis: Divergence, layout: Layout, cpu: Cpu, certain: Container[Instruction]
    ) -> None:
        """`certain` has the accesses that are known to be in range."""
        self.out, self._values, self._layout, self._cpu, self.certain = values.out, values, layout, cpu, certain
        self.held = i64(0)  # `Own.HELD`, for the current wavefront.
        program, self._varying = analysis.program, analysis.varying
        self._steps, self._from_data = steps_in(program), from_data(program, analysis.varying)
        self._used = {arg for node in program.nodes() for arg in node.args}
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

    def _step(self, node: Instruction) -> int | None:
        """From lane to lane, if the access is to be made in runs."""
        address, _ = address_and_data(node)
        step = (
            _next_element(node.access)
            if self._is_measured(node)
            else self._steps.get((*address.probed, address.own)[0])
        )
        return step if step is not None and suits(node.op, node.access, step, max(len(address.probed) - 1, 1)) else None

    def _is_measured(self, node: Instruction) -> bool:
        probed = address_and_data(node)[0].probed
        return bool(probed) and probed[0] not in self._steps

    def _weight(self, node: Instruction) -> int:
        step, parts = self._step(node), self._values.parts
        if node.op is ops.LOAD and node.results[0] not in self._varying:
            return 1
        if step is None or step * node.access.stride > 16 or self._is_measured(node):
            return parts * self.out.lanes // (4 if node.op is ops.LOAD else 2)
        return parts * (1 + (len(node.access.components) > 1))

    def read_early(self, node: Instruction) -> None:
        self._keep(node, [uniform.early(*self._uniform(node, None))])

    def note_stray(self, node: Instruction, masks: Parts | None) -> None:
        """For a load that was read early."""
        if node not in self.certain:
            uniform.note_stray(*self._uniform(node, masks))

    def access(self, node: Instruction, masks: Parts | None) -> None:
        if node.op is ops.LOAD and node.results[0] not in self._varying:
            site, index = self._uniform(node, masks)
            self._keep(node, [site.written(uniform.checked, [index], uniform.checked, node in self._in_place)])
        else:
            self._keep(node, [self._if_active(node, part, masks) for part in range(self._values.parts)])

    def _keep(self, node: Instruction, by_part: list[list[V]]) -> None:
        for position, result in enumerate(node.results if by_part[0] else ()):
            self._values[result] = [found[position // (1 + (result in self._values.doubles))] for found in by_part]

    def _site(self, node: Instruction, part: int, mask: V | None) -> Site:
        out, access = self.out, node.access
        units, left_over = divmod(access.offset, access.size)
        shape = access._replace(memory=_ONE_OF_EACH_SCOPE[access.memory.scope], offset=left_over)
        doubles = node.op is ops.LOAD and node.results[0] in self._values.doubles
        uniform_words = node.op is ops.LOAD and access.size == 4 and node.results[0] not in self._varying
        floats = uniform_words and self._values.floats.issuperset(node.results)
        kind = Kind(
            node.op, shape, mask is not None, not self._used.isdisjoint(node.results), doubles, floats, self._cpu
        )
        memory, offset = i64(self._layout.memories[access.memory]), i64(units * access.size)
        place = i64(self._layout.strays[node] << PLACE_BITS | part * out.lanes)
        data = [self._values.each(word)[part] for word in address_and_data(node)[1]]
        return Site(out, kind, OWN, memory, offset, place, mask or out.everybody, data, self.held, node in self.certain)

    def _uniform(self, node: Instruction, masks: Parts | None) -> tuple[Site, V]:
        """With its index. The first active work-item stands for all."""
        out, (address, _), site = self.out, address_and_data(node), self._site(node, 0, None)
        index = out.op("add", *self._values.of(address.common), *self._values.of(address.own))
        return site._replace(place=out.op("add", site.place, out.first(*masks))) if masks else site, index

    def _if_active(self, node: Instruction, part: int, masks: Parts | None) -> list[V]:
        out, site = self.out, self._site(node, part, masks[part] if masks else None)
        # Whole vectors are harmless when no lane is active.
        if not masks or len(masks) == 1 or self._step(node):
            return self._one_vector(node, part, site)
        shape = out.words._replace(element="double") if site.kind.doubles else out.words
        slots = [out.slot_holding(shape) for _ in node.results[:: 1 + site.kind.doubles] if site.kind.has_results]
        with out.only_if(out.any(site.mask)):
            out.set_each(slots, self._one_vector(node, part, site))
        return [out.get(slot) for slot in slots]

    def _one_vector(self, node: Instruction, part: int, site: Site) -> list[V]:
        out, values, (address, _), in_place = self.out, self._values, address_and_data(node), node in self._in_place
        (common,), near = values.of(address.common), address.own not in self._from_data
        if (step := self._step(node)) is not None:
            if not address.probed:
                start = out.op("add", common, step * part * out.lanes & ALL_ONES)
                return site.written((_in_a_ramp, step), [start], partial(_in_a_ramp, step=step), in_place)
            starts = [out.op("add", common, values.each(start)[part]) for start in address.probed[1:]]
            found, own = values[address.probed[0]] * values.parts, out.spread(values.each(address.own)[part])
            way = _as_measured if self._is_measured(node) else _as_guessed
            index = [common, own, found[part], *starts]
            return site.written((way, step, near), index, partial(way, step=step, near=near), in_place)
        return anywhere(site, out.op("add", out.spread(values.each(address.own)[part]), common), near, in_place)


def _next_element(access: Access) -> int:
    """The step by which each lane's element would follow the last."""
    return max(1, (access.size << access.components[-1].bit_length()) // access.stride)


def _in_a_ramp(site: Site, start: list[V], step: int) -> list[V]:
    def fallback(often: bool) -> list[V]:
        index = site.out.op("add", site.out.numbers(lane * step for lane in range(site.out.lanes)), start[0])
        return anywhere(site, index) if often else lane_by_lane(site, index)

    return in_runs(site, Runs(step, start), fallback)


def _as_guessed(site: Site, index: list[V], step: int, near: bool) -> list[V]:
    common, own, astray, *starts = index
    return in_runs(site, Runs(step, starts, astray), lambda _: anywhere(site, site.out.op("add", own, common), near))


def _as_measured(site: Site, index: list[V], step: int, near: bool) -> list[V]:
    common, own, found, start = index

    def fallback(_: bool = True) -> list[V]:
        return anywhere(site, site.out.op("add", own, common), near)

    return site.either(
        site.out.op("icmp ne", found, step),
        lambda: by_any_step(site, start, found, fallback),
        lambda: in_runs(site, Runs(step, [start]), fallback),
        rare=False,
    )
