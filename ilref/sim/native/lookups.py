"""Loads from a memory so small that picking lanes out of all of it is quicker than a load for each."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.memory import IMMEDIATE, Memory
from ilref.ir.nodes import Instruction, memories_written
from ilref.llvm.writer import V, i64
from ilref.sim.native.overlaps import Buffers
from ilref.sim.native.pieces import permuted_bytes
from ilref.sim.native.plan import Plan
from ilref.sim.native.sites import Site

_MOST_BYTES = {8: 128, 16: 1024}  # By the lanes in a vector. AVX2's permute is slow on AMD's CPUs before Zen 4.
_SMALLER = 16  # Times, than the largest buffer. If not, it may well be data that the next launch has more of.


class Lookups:
    def __init__(self, plan: Plan, buffers: Buffers) -> None:
        """`buffers` are those of the first launch."""
        written, each = memories_written(plan.analysis.program.body), permuted_bytes(plan.shape.lanes)
        most = min(
            _MOST_BYTES.get(plan.shape.lanes, 0), max((data.nbytes for data in buffers.values()), default=0) // _SMALLER
        )
        steady = (memory for memory in buffers if memory not in written and (plan.is_apart or memory == IMMEDIATE))
        self._room = {x: -(-buffers[x].nbytes // each) * each for x in steady if 0 < buffers[x].nbytes <= most}
        self._used: dict[Memory, int] = {}

    def table(self, node: Instruction, site: Site) -> tuple[V, int] | None:
        """A copy with room to read whole vectors, and its bytes."""
        memory, out = node.access.memory, site.out
        if node.op is not ops.LOAD or memory not in self._room or len(node.access.components) > 1:
            return None
        room = self._used[memory] = self._room[memory]

        def copied() -> V:
            copy, size = out.slot(out.words._replace(lanes=room // 4)).pointer, out.math("umin", site.size, i64(room))
            out.call("memcpy.p0.p0.i64", None, copy, site.base(), size, V("i1", "false"))
            return copy

        return out.once((self, memory), copied), room

    def fit(self, buffers: Buffers) -> bool:
        return all(buffers[memory].nbytes <= room for memory, room in self._used.items())
