"""Finds the accesses through which a kernel could tell that a wavefront was run a few lanes at a time.

On the chip, all of a wavefront finishes one instruction before any of it starts the next, and kernels rely on that.
"""

from __future__ import annotations

from collections.abc import Container, Mapping, Set
from itertools import product
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import EXPORTS, GLOBAL, Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Program, Switch, instructions, memories_written, walk
from ilref.sim.native.addresses import Shape, address_and_data
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.indexes import with_addresses
from ilref.sim.native.layout import blind_update
from ilref.sim.native.overlaps import Lanes, Overlaps, Question
from ilref.sim.native.places import Places, Terms
from ilref.sim.native.sweeps import Stepping, Sweep, stepping_of, sweep_of
from ilref.sim.native.webs import in_webs

_MOST_UNITS = 256  # In one window, since each is compared with every other.
_LARGEST_GROUP = 1024
_LOOKED_BACK = 64  # Nodes, for the start of a loop's counter.


class _Window(NamedTuple):
    """Accesses whose indexes differ only by what can be worked out before a launch."""

    shared: Terms
    stride: int
    size: int
    units: Mapping[tuple[Terms, bool], frozenset[int]]  # For each own part and whether it writes, the bytes added.
    memory: Memory

    def is_like(self, other: _Window) -> bool:
        return self[:3] == other[:3] and self.memory == other.memory

    def plus(self, other: _Window) -> _Window | None:
        units = {**self.units, **{key: places | self.units.get(key, places) for key, places in other.units.items()}}
        return (
            self._replace(units=units) if self.is_like(other) and sum(map(len, units.values())) <= _MOST_UNITS else None
        )


class Touch(NamedTuple):
    """What some accesses do to one memory."""

    kind: str  # "load", or a write whose order among its like does not matter, if all are that; else nothing.
    window: _Window | None

    def plus(self, other: Touch) -> Touch:
        a, b = self.window, other.window
        return Touch(self.kind if self.kind == other.kind else "", a.plus(b) if a and b else None)


Touches = Mapping[Memory, Touch]


def include(touches: dict[Memory, Touch], more: Touches) -> None:
    for memory, touch in more.items():
        touches[memory] = touches[memory].plus(touch) if memory in touches else touch


class Order:
    """For a program with addresses. With `aliased`, buffers share bytes, so they all count as `GLOBAL`."""

    def __init__(
        self,
        program: Program,
        overlaps: Overlaps,
        aliased: bool,
        solos: Set[Node] = frozenset(),
        retries: Set[Loop] = frozenset(),
    ) -> None:
        """Nobody is met in `solos`. Each of `retries` is like one access."""
        self.overlaps, self._aliased, self._retries = overlaps, aliased, retries
        self._solos = {*solos, *(node for loop in retries for node in walk(loop.body))}
        self._used = {arg for node in program.nodes() for arg in node.args}
        self._written = memories_written(program.body)
        self.touches: dict[Node, Touches] = {}
        self.clashing: set[Node] = set()  # The statements with a clash inside them.
        self.memories: set[Memory] = set()  # Those with a clash anywhere.
        self._together([program.body])

    def clashes(self, earlier: Touches, later: Touches, known: Container[Memory] = ()) -> set[Memory]:
        """Leaves out the `known` ones."""
        both = (memory for memory in later if memory in earlier and memory not in known)
        return {memory for memory in both if self._clash(earlier[memory], later[memory])}

    def _clash(self, earlier: Touch, later: Touch, sweep: Sweep | Stepping | None = None) -> bool:
        a, b = earlier.window, later.window
        if earlier.kind and earlier.kind == later.kind:
            return False
        if not (a and b and a.is_like(b)):
            return True
        for ((ours, we_write), starts), ((theirs, they_write), ends) in product(a.units.items(), b.units.items()):
            if we_write or they_write:
                ours, theirs = self.overlaps.difference(ours, theirs)
                distances = sorted({end - start for start in starts for end in ends})
                if any(self.overlaps.meet(Question(ours, theirs, far, a.stride, a.size, sweep)) for far in distances):
                    return True
        return False

    def _together(self, blocks: list[list[Node]]) -> tuple[dict[Memory, Touch], bool]:
        total: dict[Memory, Touch] = {}
        clashed = False
        for block in blocks:
            for position, node in enumerate(block):
                if not isinstance(node, Instruction):
                    self.touches[node] = self._inside(node, block[max(0, position - _LOOKED_BACK) : position])
                elif isinstance(node.attrs, Access):
                    self.touches[node] = self._access(node)
                touches = self.touches.get(node, {})
                if node not in self._solos:
                    self.memories |= (found := self.clashes(total, touches, self.memories if clashed else ()))
                    clashed |= bool(found) or node in self.clashing
                include(total, touches)
        return total, clashed

    def _inside(self, statement: If | Loop | Switch, before: list[Node]) -> Touches:
        total, clashed = self._together(statement.blocks())
        if isinstance(statement, Loop):
            made, places = {x for node in instructions(statement.body) for x in node.results}, self.overlaps.places
            for memory, touch in total.items():
                terms = touch.window.shared if touch.window else ()
                changing = frozenset(term for term in terms if any(places.values[k] in made for k in term[0]))
                total[memory] = Touch(touch.kind, None) if changing else touch
                is_alone = statement in self._solos or statement in self._retries
                if touch.kind or is_alone or (clashed and memory in self.memories):
                    continue
                moves = sweep_of(statement, before, changing, places), stepping_of(statement, changing, places)
                if all(self._clash(touch, touch, move) for move in moves if move) and self._clash(
                    total[memory], total[memory]
                ):
                    self.memories.add(memory)
                    clashed = True
        if clashed:
            self.clashing.add(statement)
        return total

    def _access(self, node: Instruction) -> Touches:
        memory = node.access.memory
        if memory.scope == "item" or memory.kind in EXPORTS or (memory not in self._written and not self._aliased):
            return {}
        touch = Touch(self._kind(node), self._window(node))
        return {GLOBAL if self._aliased and memory.scope == "launch" else memory: touch}

    def _kind(self, node: Instruction) -> str:
        words = set(address_and_data(node)[1])
        if node.op is ops.STORE and len(words) == 1 and isinstance(word := words.pop(), int) and not self._aliased:
            return f"store {word} in {node.access.size}"
        return "load" if node.op is ops.LOAD else blind_update(node, self._used)

    def _window(self, node: Instruction) -> _Window | None:
        memory, stride, offset, components, size, _ = node.access
        if not (place := self.overlaps.places.of(address_and_data(node)[0])):
            return None
        units = frozenset(place.constant * stride + offset + component * size for component in components)
        return _Window(place.shared, stride, size, {(place.own, node.op is not ops.LOAD): units}, memory)


def order_shows_in(program: Program, overlapping: bool) -> frozenset[Memory]:
    """For a compute kernel. With `overlapping`, two buffers share bytes, so nothing can be known of any."""
    if overlapping:
        written = memories_written(program.body)
        return frozenset(memory for memory in written if memory.scope != "item" and memory.kind not in EXPORTS)
    width = program.interface.wavefront
    analysis, sums = with_addresses(Divergence(in_webs(program), rows_vary=False), Shape(width, width))
    places = Places(analysis, sums, analysis.varying, ())
    return frozenset(Order(analysis.program, Overlaps(places, Lanes(_LARGEST_GROUP, width, True), {}), False).memories)
