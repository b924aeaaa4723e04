"""Merges accesses to neighbouring units, such as the fields of a structure, so that each lane moves them at once."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.nodes import Instruction, Node, Operand
from ilref.sim.native.addresses import MERGED, address_and_data, own_arguments
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.overlaps import Overlaps, Straddling
from ilref.sim.native.steps import Steps

_MOST_COMPONENTS = 4


def merge_neighbours(
    analysis: Divergence, steps: Steps, overlaps: Overlaps | None
) -> dict[Instruction, list[Instruction]]:
    """Changes the program's blocks, and gives what each new access stands for. No two memories may share bytes.

    There are no `overlaps` where a wavefront holds several groups.
    """
    merged: dict[Instruction, list[Instruction]] = {}
    pending = [analysis.program.body]
    while pending:
        block = pending.pop()
        replaced: dict[Node, Instruction | None] = {}
        for group in _groups(block, analysis.varying, steps):
            if group[0].op is ops.STORE and _may_straddle(group, steps, overlaps):
                continue
            merged[whole := _as_one(group)] = group
            replaced.update(dict.fromkeys(group))
            replaced[group[0 if whole.op is ops.LOAD else -1]] = whole
        block[:] = [kept for node in block if (kept := replaced.get(node, node))]
        pending += [inner for node in block if not isinstance(node, Instruction) for inner in node.blocks()]
    return merged


def _groups(block: list[Node], varying: set[Operand | Variable], steps: Steps) -> list[list[Instruction]]:
    """Loads move up to the first and stores down to the last, past nothing that could tell."""
    groups: list[list[Instruction]] = []
    growing: list[list[Instruction]] = []
    for node in block:
        if not isinstance(node, Instruction) or node.op is ops.BARRIER or node.op in ops.JUMPS:
            growing = []
        elif isinstance(node.attrs, Access):
            joined = next((group for group in growing if _follows(node, group, steps)), None)
            growing = [
                group
                for group in growing[-8:]
                if group is joined or group[0].access.memory != node.access.memory or group[0].op is node.op is ops.LOAD
            ]
            if joined:
                joined.append(node)
            elif _is_plain(node) and (_is_one_load(node, varying) or not varying.isdisjoint(own_arguments(node))):
                groups.append(group := [node])
                growing.append(group)
    return [group for group in groups if len(group) > 1]


def _is_plain(node: Instruction) -> bool:
    is_whole = len(node.access.components) == 1 or (node.access.components, node.access.size) == ((0, 1), 4)
    return node.op is not ops.ATOMIC and is_whole and node.access.memory.scope != "item"


def _bytes(node: Instruction) -> int:
    return node.access.size * len(node.access.components)


def _is_one_load(node: Instruction, varying: set[Operand | Variable]) -> bool:
    """One for all lanes, which has to be tested."""
    is_fixed = node.access.memory.is_read_only or isinstance(node.args[0], int)
    return node.op is ops.LOAD and not is_fixed and node.results[0] not in varying


def _follows(node: Instruction, group: list[Instruction], steps: Steps) -> bool:
    first, stride, size = group[0], node.access.stride, _bytes(node)
    is_full = len(group) * len(first.access.components) == _MOST_COMPONENTS
    if is_full or (node.op, node.access) != (first.op, first.access) or size % stride:
        return False
    (ours, _), (theirs, _) = address_and_data(node), address_and_data(first)
    distance = steps.common(ours).minus(steps.common(theirs))
    if ours[1:] != theirs[1:] or distance.terms or distance.constant * stride != len(group) * size:
        return False
    # Where lanes overlap, plain vectors are better.
    step = steps.likely(ours)
    return not step or (len(group) + 1) * size <= step * stride < 1 << 24


def _may_straddle(stores: list[Instruction], steps: Steps, overlaps: Overlaps | None) -> bool:
    """If one work-item's element overlapped part of another's, the order of the stores would show."""
    (address, _), (_, stride, _, _, size, _) = address_and_data(stores[0]), stores[0].access
    if not overlaps:
        return not steps.in_wavefront(address)
    place = overlaps.places.of(address)
    # An address is rounded down to its size, which may bring two nearer.
    slack = size - 1 if steps.multiple(address) * stride % size else 0
    return not place or overlaps.meet(Straddling(place.own, stride, sum(map(_bytes, stores)) + slack))


def _as_one(group: list[Instruction]) -> Instruction:
    first = group[0]
    components, data = first.access.components, tuple(word for node in group for word in address_and_data(node)[1])
    offset, together = first.access.offset + components[0] * first.access.size, len(group) * len(components)
    access = first.access._replace(offset=offset, components=tuple(range(together)), update=MERGED[len(components) - 1])
    results = tuple(result for node in group for result in node.results)
    return Instruction(first.op, address_and_data(first)[0].arguments(data), results, access, first.line)
