"""Finds, in a counted loop, the accesses by which each work-item goes along a row of its own, unit by unit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.addresses import signed
from ilref.ir.nodes import Instruction, instructions
from ilref.sim.native.addresses import address_and_data
from ilref.sim.native.overlaps import Below, Straddling
from ilref.sim.native.plan import Plan
from ilref.sim.native.sprints import Sprint
from ilref.sim.native.ways import Ways

_LONGEST_STEP, _NEAR, _WIDEST_SPAN = 8, 16, 32  # Bytes, bytes and units.
_FEWEST_MOVED = 14  # Units, for each lane. With fewer, a strip costs more than it saves.
_PITCH_OF_DOUBLES = 1024  # Bytes. They gain only where rows would push each other out of the cache.


class Walk(NamedTuple):
    """Places are in units, from the element of `first` in the same iteration."""

    first: Instruction
    places: dict[Instruction, list[int]]  # Of each access's components.
    step: int
    stored: int | None  # The place from which each iteration stores `step` units.

    @property
    def span(self) -> int:
        return max(places[-1] for places in self.places.values()) + 1

    @property
    def is_read(self) -> bool:
        return any(node.op is ops.LOAD for node in self.places)


def walks_in(sprint: Sprint, plan: Plan, ways: Ways) -> Iterator[Walk]:
    """A memory that the loop writes has a walk only if all of the loop's accesses to it are in that one."""
    accesses = list(instructions(sprint.body, *ops.ACCESSES))
    written = {node.access.memory for node in accesses if node.op is not ops.LOAD}
    if (written and not plan.is_apart) or plan.shape.width == 1 or any(instructions(sprint.body, ops.BARRIER)):
        return
    rows: dict[Hashable, list[Instruction]] = defaultdict(list)
    for node, step in sprint.steps.items():
        if isinstance(step, int) and _can_walk(node, step, plan, ways):
            address, _ = address_and_data(node)
            rows[node.access[:3], node.access.size, step, address[1:], plan.steps.common(address).base].append(node)
    for nodes in rows.values():
        (memory, stride, _, _, size, _), step = nodes[0].access, sprint.steps[nodes[0]]
        assert isinstance(step, int)
        is_alone = memory not in written or len(nodes) == sum(node.access.memory == memory for node in accesses)
        walk = _as_walk(nodes, step * stride // size, plan) if is_alone else None
        if walk and (not plan.row or _is_worth_it(walk, sprint, plan)):
            yield walk


def _can_walk(node: Instruction, step: int, plan: Plan, ways: Ways) -> bool:
    (memory, stride, offset, _, size, _), (address, _), way = node.access, address_and_data(node), ways[node]
    if node.op is ops.ATOMIC or memory.scope in plan.analysis.own_scopes or way.is_uniform:
        return False
    if (offset | plan.steps.multiple(address) * stride | step * stride) % size:
        return False
    if address.even or not address.own:
        apart, length = plan.steps.ramps[address.ramp].runs(plan.shape.width)
        is_strided = apart * stride > _NEAR and length >= plan.shape.lanes
        rises = length == plan.shape.width and not address.own
    else:
        first = way.ramp[: plan.shape.lanes] if way.ramp else ()
        hoped = (max(first) - min(first)) // len(first) if first else way.guessed
        is_strided = hoped is None or hoped * stride > _NEAR
        rises = bool(address.probed) and plan.shape.in_a_row == plan.shape.width
    return is_strided and (rises or node.op is ops.LOAD) and 0 < step * stride <= min(_LONGEST_STEP, 4 * size)


def _is_worth_it(walk: Walk, sprint: Sprint, plan: Plan) -> bool:
    """Unless the launch's constants show that the rows, or the loop, are short."""
    places, (_, stride, _, _, size, _) = plan.overlaps.places, walk.first.access
    trips = -(-_FEWEST_MOVED // sum(map(len, walk.places.values())))
    if places.is_constant(sprint.bound) and plan.overlaps.meet(Below(places.multiplied(sprint.bound, (), 1), trips)):
        return False
    place = places.of(address_and_data(walk.first)[0])
    pitch = _PITCH_OF_DOUBLES if walk.step * size > 4 else trips * walk.step * size
    return not (place and plan.overlaps.meet(Straddling(place.own, stride, pitch)))


def _as_walk(nodes: list[Instruction], step: int, plan: Plan) -> Walk | None:
    constants = {node: plan.steps.common(address_and_data(node)[0]).constant for node in nodes}
    ahead = {node: signed(constant - constants[nodes[0]]) for node, constant in constants.items()}
    first = min(nodes, key=ahead.__getitem__)
    starts = {node: (ahead[node] - ahead[first]) * node.access.stride // node.access.size for node in nodes}
    places = {node: [start + k for k in node.access.components] for node, start in starts.items()}
    stored = sorted({place for node in nodes if node.op is ops.STORE for place in places[node]})
    # A unit that was only loaded may be another group's to store, so it must not be put back.
    if stored and stored != [*range(stored[0], stored[0] + step)]:
        return None
    walk = Walk(first, places, step, stored[0] if stored else None)
    return walk if walk.span <= _WIDEST_SPAN else None
