"""Keeps the order that a wavefront's lockstep gives to its accesses, which OpenCL does not promise.

The group waits between any two accesses whose order could show, and takes turns at an atomic update whose order could.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

from ilref.ir import ops
from ilref.ir.bits import ALL_ONES
from ilref.ir.memory import SHARED_REGISTERS, Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, instructions, rebuilt, walk
from ilref.sim.device import extras
from ilref.sim.device.overlap import Overlap
from ilref.sim.native.layout import MERGEABLE

_MOST_PENDING, _MOST_ASKED = 256, 64  # Beyond these a wait is cheaper than asking about every pair.
_UNBOUNDED = {"inc": "add", "dec": "sub"}  # What they do if they wrap at all ones.
Pending = list[Instruction]  # The accesses that some work-item may not have made yet.


def with_turns(body: list[Node]) -> list[Node]:
    used = {arg for node in walk(body) for arg in node.args}

    def each(node: Instruction) -> list[Instruction]:
        if node.op is not ops.ATOMIC or node.access.memory.scope == "item":
            return [node]
        if node.args[1] == ALL_ONES and (update := _UNBOUNDED.get(node.access.update)):
            node = replace(node, args=(node.args[0], 1, 0), attrs=node.access._replace(update=update))
        commutes = node.access.update in MERGEABLE or all(isinstance(arg, int) for arg in node.args[1:])
        if commutes and node.results[0] not in used:
            return [node]
        return [replace(node, op=extras.IN_TURN, args=(*node.args, 1))]

    return rebuilt(body, each)


def with_waits(
    body: list[Node], in_step: Collection[Memory], homes: Mapping[Memory, Memory], overlap: Overlap
) -> list[Node]:
    """Memories that share bytes have the same home."""
    return _Waits(in_step, homes, overlap).block(body, [])[0]


class _Waits:
    def __init__(self, in_step: Collection[Memory], homes: Mapping[Memory, Memory], overlap: Overlap) -> None:
        self._homes, self._overlap = homes, overlap
        self._in_step = {homes.get(memory, memory) for memory in in_step}
        self._firsts: dict[Hashable, Instruction] = {}

    def _home(self, node: Instruction) -> Memory:
        return self._homes.get(node.access.memory, node.access.memory)

    def _accesses(self, block: list[Node]) -> Pending:
        """One stands for all that are alike."""
        found = (node for node in instructions(block, *ops.ACCESSES) if self._home(node) in self._in_step)
        return list(dict.fromkeys(self._firsts.setdefault(self._overlap.identity(node), node) for node in found))

    def _could_clash(self, a: Instruction, b: Instruction) -> bool:
        commute = a.op is b.op is ops.LOAD or (a.access.update == b.access.update and a.access.update in MERGEABLE)
        return not commute and self._home(a) == self._home(b)

    def _clash(self, a: Instruction, b: Instruction) -> bool:
        # Whole wavefronts take turns at the shared registers.
        if a.access.memory == SHARED_REGISTERS:
            return True
        return a.access.memory != b.access.memory or not self._overlap.is_ruled_out(a, b)

    def _must_wait(self, earlier: Pending, later: Pending) -> bool:
        if len(earlier) > _MOST_PENDING:
            return bool(later)
        for b in later:
            rivals = [a for a in earlier if self._could_clash(a, b)]
            if len(rivals) > _MOST_ASKED or any(self._clash(a, b) for a in rivals):
                return True
        return False

    def block(self, block: list[Node], pending: Pending) -> tuple[list[Node], Pending]:
        out: list[Node] = []
        for node in block:
            if isinstance(node, Instruction) and node.op in (ops.BARRIER, extras.IN_TURN):
                pending = []
            # One wait before a branch or loop is cheaper than any inside it.
            elif (
                pending
                and not any(instructions([node], ops.BARRIER))
                and self._must_wait(pending, self._accesses([node]))
            ):
                out.append(Instruction(extras.WAIT, line=node.line))
                pending = []
            if isinstance(node, If):
                # The chip runs one arm and then the other, but a group may also skip the first.
                then, after_then = self.block(node.then, pending)
                otherwise, after = self.block(node.otherwise, _joined(pending, after_then))
                node, pending = node.with_blocks([then, otherwise]), _joined(after_then, after)
            elif isinstance(node, Loop):
                body, _ = self.block(node.body, _joined(pending, self._coming_round(node)))
                node, pending = node.with_blocks([body]), _joined(pending, self._accesses(node.body))
            else:
                pending = _joined(pending, self._accesses([node]))
            out.append(node)
        return out, pending

    def _coming_round(self, loop: Loop) -> Pending:
        """What one iteration may leave to the next."""
        barriers = [k for k, node in enumerate(loop.body) if isinstance(node, Instruction) and node.op is ops.BARRIER]
        is_reached = barriers and not any(instructions(loop.body, ops.CONTINUE))
        return self._accesses(loop.body[barriers[-1] :] if is_reached else loop.body)


def _joined(a: Pending, b: Pending) -> Pending:
    return list(dict.fromkeys(a + b)) if b else a
