"""Finds the memories through which a kernel could tell that a wavefront was run a few lanes at a time.

On the chip, all of a wavefront finishes one instruction before any of it starts the next, and kernels rely on that.
"""

from __future__ import annotations

from collections import defaultdict

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import EXPORTS, Memory
from ilref.ir.nodes import Instruction, Loop, Operand, Program, instructions, walk
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.layout import Layout
from ilref.sim.native.ramps import Ramps


def order_shows_in(program: Program, overlapping: bool) -> frozenset[Memory]:
    """For a compute kernel. With `overlapping`, two buffers share bytes, so nothing can be known of any."""
    accesses: dict[Memory, list[Instruction]] = defaultdict(list)
    analysis = Divergence(program, rows_vary=False)
    ramps = Ramps(analysis.program, program.interface.wavefront, analysis.varying)
    program = ramps.run()
    for node in instructions(program.body, *ops.ACCESSES):
        accesses[node.access.memory].append(node)
    looped = {inner for node in walk(program.body) if isinstance(node, Loop) for inner in instructions(node.body)}
    tallies, found = Layout(program).tallies, set()
    for memory, nodes in accesses.items():
        if memory.scope == "item" or memory.kind in EXPORTS or all(node.op is ops.LOAD for node in nodes):
            continue
        once = len(nodes) == 1 and nodes[0] not in looped
        if overlapping or not (once or memory in tallies or _each_has_its_own(nodes, ramps, looped)):
            found.add(memory)
    return frozenset(found)


def _each_has_its_own(nodes: list[Instruction], ramps: Ramps, looped: set[Instruction]) -> bool:
    """Whether all the accesses of each lane stay in one window, which the next lane's follows."""
    layouts, starts, ends = set(), [], []
    for node in nodes:
        base, added = _without_constants(node.args[0], ramps)
        if node not in ramps.steps or ramps.definitions.get(base) in looped:
            return False
        access: Access = node.access
        first = added * access.stride + access.offset
        layouts.add((base, access.stride, ramps.steps[node]))
        starts.append(first + access.components[0] * access.size)
        ends.append(first + (access.components[-1] + 1) * access.size)
    (_, stride, step), *others = layouts
    # An address is rounded down to its size, so a window must be whole units.
    whole_units = all(step * stride % node.access.size == 0 for node in nodes)
    same_rounding = (
        len({(start % node.access.size, node.access.size) for start, node in zip(starts, nodes, strict=True)}) == 1
    )
    return not others and whole_units and same_rounding and step < 1 << 24 and max(ends) - min(starts) <= step * stride


def _without_constants(index: Operand, ramps: Ramps) -> tuple[Operand, int]:
    added = 0
    while (made := ramps.definitions.get(index)) and made.op.name == "add" and isinstance(made.args[1], int):
        index, added = made.args[0], added + made.args[1]
    return index, added
