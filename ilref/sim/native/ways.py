"""Chooses the way in which each access is made, and which are written in place rather than as calls."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.nodes import Instruction, Loop, Node
from ilref.sim.native import ramps, runs
from ilref.sim.native.addresses import Address, Ramp, address_and_data, element_bytes
from ilref.sim.native.plan import Plan

_MOST_IN_PLACE = 48  # In units of what a plain vector takes to compile.


class Way(NamedTuple):
    """The first of these that is set. If none is, the lanes may go anywhere."""

    is_uniform: bool = False
    ramp: Ramp | None = None  # For the whole wavefront, or else for each of its rows.
    measured: int | None = None  # The step from lane to lane that is hoped for, where any will do.
    guessed: int | None = None  # The same, where no other will.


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


class Ways(dict[Instruction, Way]):
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        depths = _depths(plan.analysis.program.body, 0)
        super().__init__({node: self._chosen(node, address_and_data(node)[0]) for node in depths})
        self.in_place = {node for node in depths if node in plan.certain and node.access.size == 4}
        self.in_place |= self._busiest([pair for pair in depths.items() if pair[0] not in self.in_place])

    def _chosen(self, node: Instruction, address: Address) -> Way:
        op, access, plan = node.op, node.access, self._plan
        if op is ops.LOAD and node.results[0] not in plan.analysis.varying:
            return Way(is_uniform=True)
        if address.even or not address.own:
            whole = plan.steps.ramps[address.ramp]
            ramp = Ramp(whole[: address.even]) if address.own else whole
            return Way(ramp=ramp) if ramps.suits(op, access, ramp) else Way()
        if op is ops.LOAD and (fixed := plan.overlaps.ramp_of(address.own)) and ramps.suits(op, access, fixed):
            return Way(ramp=fixed)
        if not address.probed or (access.memory.scope == "group" and plan.analysis.rows_vary):
            return Way()
        guess = plan.steps.guesses.get(address.probed[0])
        step = max(1, element_bytes(access) // access.stride) if guess is None else guess
        if not runs.suits(op, access, step, len(address.probed) - 1):
            return Way()
        return Way(measured=step) if guess is None else Way(guessed=step)

    def _busiest(self, depths: list[tuple[Instruction, int]]) -> set[Instruction]:
        """The deepest in loops come first. Of many outside all loops, a few are not worth it."""
        chosen, room = set(), _MOST_IN_PLACE
        for node, _ in sorted(depths, key=lambda pair: -pair[1]):
            if (room := room - self._weight(node)) >= 0:
                chosen.add(node)
        return chosen if room >= -_MOST_IN_PLACE else chosen.intersection(node for node, depth in depths if depth)

    def _weight(self, node: Instruction) -> int:
        way, (width, lanes, *_) = self[node], self._plan.shape
        step, parts = way.guessed, width // lanes
        if way.is_uniform:
            return 1
        if way.ramp is not None:
            apart, length = way.ramp.runs(lanes)
            step = apart if length > 1 or not any(way.ramp) else None
        if step is None or step * node.access.stride > 16:
            return width // (4 if node.op is ops.LOAD else 2) // (1 if way == Way() else 2)
        tests = parts if way.ramp is None else width // len(way.ramp)
        return tests + parts * (len(node.access.components) > 1)
