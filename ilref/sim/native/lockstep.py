"""Finds the accesses through which a kernel could tell that a wavefront was run a few lanes at a time.

On the chip, all of a wavefront finishes one instruction before any of it starts the next, and kernels rely on that.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import EXPORTS, GLOBAL, Memory
from ilref.ir.nodes import Instruction, Loop, Node, Program, Value, instructions
from ilref.sim.native.addresses import address_and_data
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.indexes import with_addresses
from ilref.sim.native.layout import blind_update
from ilref.sim.native.steps import Steps
from ilref.sim.native.webs import in_webs


class _Window(NamedTuple):
    """A lane's accesses lie from `start` to `end`, counted from a place that is `apart` bytes on for the next lane."""

    terms: frozenset[tuple[Value, int]]
    layout: Hashable
    apart: int
    start: int
    end: int


class Touch(NamedTuple):
    """What some accesses do to one memory."""

    kind: str  # "load", or an update whose order does not matter, if all are that; else nothing.
    window: _Window | None

    def plus(self, other: Touch) -> Touch:
        a, b = self.window, other.window
        both = a._replace(start=min(a.start, b.start), end=max(a.end, b.end)) if a and b and a[:3] == b[:3] else None
        return Touch(self.kind if self.kind == other.kind else "", both)

    def clashes(self, other: Touch) -> bool:
        (kind, window), a, b = self.plus(other), self.window, other.window
        if window and a and b and not window.apart and (a.end <= b.start or b.end <= a.start):
            return False
        return not kind and not (window and window.end - window.start <= window.apart)


Touches = Mapping[Memory, Touch]


def clashes(a: Touches, b: Touches) -> set[Memory]:
    return {memory for memory, touch in b.items() if memory in a and a[memory].clashes(touch)}


def include(touches: dict[Memory, Touch], more: Touches) -> None:
    for memory, touch in more.items():
        touches[memory] = touches[memory].plus(touch) if memory in touches else touch


class Order:
    """For a program with addresses. With `aliased`, buffers share bytes, so they all count as `GLOBAL`."""

    def __init__(self, program: Program, steps: Steps, aliased: bool) -> None:
        self._steps, self._aliased = steps, aliased
        self._used = {arg for node in program.nodes() for arg in node.args}
        self.touches: dict[Node, Touches] = {}
        self.clashing: set[Node] = set()  # The statements with a clash inside them.
        self.memories: set[Memory] = set()  # Those with a clash anywhere.
        self._together(program.body)

    def _together(self, nodes: Iterable[Node]) -> tuple[dict[Memory, Touch], bool]:
        total: dict[Memory, Touch] = {}
        clashed = False
        for node in nodes:
            if isinstance(node, Instruction) and not isinstance(node.attrs, Access):
                continue
            touches = self.touches[node] = self._access(node) if isinstance(node, Instruction) else self._inside(node)
            self.memories |= (found := clashes(total, touches))
            clashed |= bool(found) or node in self.clashing
            include(total, touches)
        return total, clashed

    def _inside(self, statement: Node) -> Touches:
        assert not isinstance(statement, Instruction)
        total, clashed = self._together(node for block in statement.blocks() for node in block)
        if isinstance(statement, Loop):
            changing = {result for node in instructions(statement.body) for result in node.results}
            for memory, (kind, window) in total.items():
                if window and any(value in changing for value, _ in window.terms):
                    total[memory] = Touch(kind, None)
            self.memories |= (found := clashes(total, total))
            clashed |= bool(found)
        if clashed:
            self.clashing.add(statement)
        return total

    def _access(self, node: Instruction) -> Touches:
        memory = node.access.memory
        if memory.scope == "item" or memory.kind in EXPORTS or (memory.is_read_only and not self._aliased):
            return {}
        kind = "load" if node.op is ops.LOAD else blind_update(node, self._used)
        if self._aliased and memory.scope == "launch":
            return {GLOBAL: Touch(kind, self._window(node))}
        return {memory: Touch(kind, self._window(node))}

    def _window(self, node: Instruction) -> _Window | None:
        memory, stride, offset, components, size, _ = node.access
        address, _ = address_and_data(node)
        step, common = self._steps.in_group(address), self._steps.common(address)
        # An address is rounded down to its size, so a window must be whole units.
        if step is None or step >= 1 << 24 or step * stride % size:
            return None
        first = common.constant * stride + offset
        layout = memory, stride, size, first % size
        start, end = first + components[0] * size, first + (components[-1] + 1) * size
        return _Window(frozenset(common.terms.items()), layout, step * stride, start, end)


def order_shows_in(program: Program, overlapping: bool) -> frozenset[Memory]:
    """For a compute kernel. With `overlapping`, two buffers share bytes, so nothing can be known of any."""
    if overlapping:
        written = (node.access.memory for node in instructions(program.body, *ops.WRITES))
        return frozenset(memory for memory in written if memory.scope != "item" and memory.kind not in EXPORTS)
    width = program.interface.wavefront
    analysis, sums = with_addresses(Divergence(in_webs(program), rows_vary=False), width, width)
    return frozenset(Order(analysis.program, Steps(analysis.program, sums, (), width), aliased=False).memories)
