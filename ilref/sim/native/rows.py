"""Finds the counted loops in which each work-item writes along a row of its own, and could do so by itself.

Whether the rows are apart is only known in the run. The lanes of a vector may then be one work-item's iterations.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.addresses import signed
from ilref.ir.counted import counted, increments
from ilref.ir.nodes import (
    If,
    Instruction,
    Loop,
    Node,
    Operand,
    Operands,
    instructions,
    makers,
    memories_written,
    variables_set,
    walk,
)
from ilref.sim.native.addresses import address_and_data, has_scalar_form
from ilref.sim.native.plan import Plan
from ilref.sim.native.sprints import Slopes

_LONGEST = 100  # Nodes, since the loop is compiled twice.
_LONGEST_STEP = 16  # Bytes, along a row.
# In quarters of a cycle: for each lane of an access, and for a wavefront's part in an iteration's passes;
_STRIDED, _SCATTERED, _PASSES = 3, 7, 40
# for a work-item's turn, its last branch, and a last vector that cannot be masked; and from a store to its load.
_TO_BEGIN, _MISPREDICTED, _UNMASKED, _FORWARDED = 40, 60, 80, 36


class Costs(NamedTuple):
    """In quarters of a cycle."""

    together: int  # An iteration of a wavefront.
    alone: int  # An iteration of a work-item,
    to_begin: int  # and its turn.


class Rows(NamedTuple):
    loop: Loop
    body: list[Node]  # Without its test.
    before: list[Node]  # Gives the values below, and each access's first index.
    passing: Operand  # How many iterations pass the loop's test,
    ends: Operand  # if this holds.
    tests_last: bool  # Then accesses are made once more than that.
    steps: dict[Instruction, int]  # What each iteration adds to the index of these accesses.
    spans: list[list[Instruction]]  # The accesses to what the loop writes, by what their lanes add to the index.
    in_vectors: Sequence[Instruction] = ()  # If iterations can be lanes, what to do for them,
    unrelated: Sequence[tuple[Instruction, Instruction]] = ()  # so long as these never meet in one work-item.
    may_repeat: bool = False  # Then a row's last vector can overlap the one before, and needs no mask.
    costs: Costs | None = None  # Nothing, if it always pays.


def rows_of(loop: Loop, plan: Plan) -> Rows | None:
    analysis, nodes = plan.analysis, list(walk(loop.body))
    written = {memory for memory in memories_written(loop.body) if memory.scope != "item"}
    if not (written and plan.is_apart and plan.shape.width > 1) or len(nodes) > _LONGEST:
        return None
    found = counted(loop, analysis.makers) if all(map(_can_run_alone, nodes)) else None
    kept = variables_set(loop.body) & analysis.live_after(loop)
    if not found or not kept <= analysis.varying:
        return None
    slopes, accesses = Slopes(found.body, analysis.varying), list(instructions(loop.body, *ops.ACCESSES))
    known = slopes.steps(instructions(found.body)).items()
    steps = {node: signed(step) for node, step in known if isinstance(step, int) and _is_short(node, step, plan)}
    is_solo = loop in plan.solos or plan.shape.group == 1 == plan.row
    shared = [node for node in accesses if node.access.memory in written]
    if not steps.keys() >= {*shared} or not any(steps[node] and (is_solo or _is_own(node)) for node in shared):
        return None
    passing, ends = found.exactly(slopes)
    slopes.note_what_varies()
    early = _before_test(loop)
    spans = [] if is_solo else _spans(shared)
    rows = Rows(loop, found.body, slopes.out, passing, ends, bool(early), steps, spans)
    pairs = list(_pairs(shared, steps, plan))
    if not kept and early in ([], accesses) and _can_be_lanes(rows) and not any(near for _, near in pairs):
        rows = rows._replace(in_vectors=_for_stores(found.body), unrelated=[pair for pair, _ in pairs])
        loads = (node for node in accesses if node.op is ops.LOAD)
        rows = rows._replace(may_repeat=all(x not in shared and (not steps[x] or _fills(x, steps[x])) for x in loads))
    elif is_solo or not (loop in analysis.divergent or plan.row % plan.shape.lanes):
        return None  # Scalars gain only where many lanes would be idle.
    return rows if is_solo else rows._replace(costs=_costs(rows, plan, bool(pairs)))


def _can_run_alone(node: Node) -> bool:
    return has_scalar_form(node) and not (isinstance(node, Instruction) and node.op is ops.ATOMIC)


def _is_short(node: Instruction, step: int, plan: Plan) -> bool:
    memory, stride, _, _, size, _ = node.access
    is_one_copy = memory.scope not in plan.analysis.own_scopes
    return is_one_copy and abs(signed(step)) * stride <= _LONGEST_STEP and step * stride % size == 0


def _is_own(node: Instruction) -> bool:
    address, _ = address_and_data(node)
    return bool(address.own or address.ramp)


def _before_test(loop: Loop) -> list[Instruction]:
    position = next(k for k, node in enumerate(loop.body) if any(instructions([node], ops.BREAK)))
    return list(instructions(loop.body[:position], *ops.ACCESSES))


def _spans(accesses: list[Instruction]) -> list[list[Instruction]]:
    spans: dict[Hashable, list[Instruction]] = defaultdict(list)
    for node in accesses:
        spans[node.access[:2], address_and_data(node)[0][1:3]].append(node)
    return list(spans.values())


def _pairs(
    accesses: list[Instruction], steps: dict[Instruction, int], plan: Plan
) -> Iterator[tuple[tuple[Instruction, Instruction], bool]]:
    """Those by which an iteration might depend on another, and whether they are a fixed distance apart."""
    for a, b in combinations(accesses, 2):
        if a.access.memory == b.access.memory and ops.STORE in (a.op, b.op):
            (first, _), (second, _) = address_and_data(a), address_and_data(b)
            ours, theirs = plan.steps.common(first), plan.steps.common(second)
            is_near = (first[1:3], ours.base, steps[a]) == (second[1:3], theirs.base, steps[b])
            if not (is_near and ours == theirs and a.access == b.access):
                yield (a, b), is_near


def _can_be_lanes(rows: Rows) -> bool:
    """Nothing may pass from one iteration to the next but counters, and each store must fill its row."""
    body = rows.loop.body
    made = makers(body)
    counters = {cell for cell, each in increments(rows.body).items() if each.amount not in made}
    if any(isinstance(node, If) for node in rows.body) or variables_set(body) != counters:
        return False
    steps = ((node, rows.steps.get(node, -1)) for node in instructions(body, *ops.ACCESSES))
    return all(step >= 0 if node.op is ops.LOAD else _fills(node, step) for node, step in steps)


def _fills(node: Instruction, step: int) -> bool:
    """Whether its elements lie end to end."""
    _, stride, _, components, size, _ = node.access
    return step * stride == size * len(components) and components[-1] < len(components)


def without_index(node: Instruction) -> Operands:
    return address_and_data(node)[1] if node.op in ops.ACCESSES else node.args


def _for_stores(body: list[Node]) -> list[Instruction]:
    """Without what only indexes, the test or echoes need. A counter is set too, if it is read again."""
    wanted, kept = set[object](), []
    for node in reversed(list(instructions(body))):
        if node.op is ops.STORE or (node.op is ops.SET and node.attrs in wanted) or not wanted.isdisjoint(node.results):
            kept.append(node)
            wanted.update(without_index(node))
            wanted.update([node.attrs] if node.op is ops.GET else ())
    return kept[::-1]


def _costs(rows: Rows, plan: Plan, is_chain: bool) -> Costs:
    (width, lanes, *_), loop = plan.shape, rows.loop
    accesses = list(instructions(loop.body, *ops.ACCESSES))
    steps = sum(node.op.is_arithmetic for node in instructions(loop.body))
    together = width * sum(_for_a_lane(node, rows, plan) for node in accesses if _is_own(node)) + steps * width // lanes
    together += _PASSES * (loop in plan.sharing.meeting)
    to_begin = _TO_BEGIN + _MISPREDICTED * (loop in plan.analysis.divergent)
    if not rows.in_vectors:
        return Costs(together, max(steps + 3 * len(accesses), _FORWARDED * is_chain), to_begin)
    each = 4 * len(accesses) + 2 * len(rows.in_vectors)
    stores = [node.access for node in accesses if node.op is ops.STORE]
    unmasked = sum(not plan.cpu.masks(access.size * len(access.components)) for access in stores)
    return Costs(together, -(-each // lanes), to_begin + each + _UNMASKED * unmasked)


def _for_a_lane(node: Instruction, rows: Rows, plan: Plan) -> int:
    is_regular = address_and_data(node)[0].own not in plan.analysis.from_data
    is_whole = node.op is ops.LOAD or (rows.loop not in plan.analysis.divergent and not plan.row % plan.shape.lanes)
    return _STRIDED if is_regular and is_whole else _SCATTERED
