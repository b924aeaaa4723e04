"""Rewrites a primitive-tier program, step by step, into one that any OpenCL device runs safely and exactly."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.builder import Builder
from ilref.ir.memory import SHAPES, Kind, Memory
from ilref.ir.nodes import Instruction, Loop, Node, Program, instructions, rebuilt, walk
from ilref.sim.device import extras
from ilref.sim.device.batches import with_checks
from ilref.sim.device.iterations import with_limit
from ilref.sim.device.masks import meets, with_masks
from ilref.sim.device.ordering import with_turns, with_waits
from ilref.sim.native.lockstep import order_shows_in

# The host passes these words by value, then the constants, then the size and start of each buffer.
LAUNCH_WORDS = ("most_iterations", "first_item", "end_item", "columns", "reciprocal", "shift")
_CONSTANT_KINDS = {Kind.CONSTANTS, Kind.IMMEDIATE, Kind.LOOP_CONSTANTS, Kind.INTERPOLANT, *SHAPES}
_MOST_CONSTANTS = 96  # A device need take no more than 1,024 bytes of arguments.
_FREE_GROUP = 256
_MOST_PRIVATE_BYTES = 2048


class Variant(NamedTuple):
    """All that the generated code takes from a launch."""

    columns: int  # In a row that is a group; else 0.
    sizes: tuple[tuple[Memory, int], ...]
    homes: tuple[tuple[Memory, Memory], ...]  # Each memory that shares bytes, and the first of those that do.
    short: frozenset[Memory]  # Those that end before a constant that is read.
    is_wide: bool  # The buffers have 2 GiB or more.


def constant_end(node: Instruction) -> int | None:
    """The byte after the last, if this loads whole words of constants from a fixed place."""
    if node.op is ops.LOAD and isinstance(index := node.args[0], int):
        memory, stride, offset, components, size, _ = node.access
        if memory.kind in _CONSTANT_KINDS and size == 4:
            return ((index * stride + offset) // 4 + components[-1] + 1) * 4
    return None


class Plan:
    def __init__(self, program: Program, variant: Variant, largest_group: int) -> None:
        self.variant, self.homes = variant, dict(variant.homes)
        self.sizes = {memory: -(-size // 4) * 4 for memory, size in variant.sizes}
        self.stored = {node.access.memory for node in instructions(program.body, *ops.WRITES)}
        self.written = self.stored | self.homes.keys()
        self.constants: dict[tuple[Memory, int], int] = {}  # From a memory and a word of it, to the host's word.
        in_step = order_shows_in(program, bool(self.homes)) if variant.columns else frozenset()
        body = with_waits(with_turns(rebuilt(program.body, self._by_value)), in_step, self.homes)
        loops = [sum(1 for _ in walk(node.body)) for node in walk(body) if isinstance(node, Loop)]
        self.longest_loop = max(loops, default=0)
        if loops:
            body = with_limit(body, LAUNCH_WORDS.index("most_iterations"))
        used = dict.fromkeys(node.access.memory for node in instructions(body) if isinstance(node.attrs, Access))
        self.buffers = [memory for memory in used if memory.scope == "launch"]
        self.shared = [memory for memory in used if memory.scope == "group"]
        self.private = [memory for memory in used if memory.scope == "item"]
        private_bytes = sum(self.room(memory) for memory in self.private)
        # Large arrays would overflow a device's stack, so each work-item gets so many bytes of a buffer.
        self.spilled_bytes = private_bytes if private_bytes > _MOST_PRIVATE_BYTES else 0
        # Work-items that have nothing to do with each other go in groups of the size that suits a device.
        self.keeps_groups = bool(variant.columns and (self.shared or meets(body)))
        self.group = variant.columns if self.keeps_groups else min(_FREE_GROUP, largest_group)
        if not self.keeps_groups:
            body = _if_launched(body)
        self.meets = meets(body)
        self.body = with_checks(with_masks(body, self.written) if self.meets else body)

    def room(self, memory: Memory) -> int:
        """The bytes that are set aside for a memory of a group or work-item."""
        return max(16, -(-self.sizes[memory] // 16) * 16)

    def size_word(self, memory: Memory) -> int:
        """A buffer's size is two of the host's words. If it shares bytes, two more say where it starts."""
        earlier = self.buffers[: self.buffers.index(memory)]
        return len(LAUNCH_WORDS) + len(self.constants) + sum(4 if other in self.homes else 2 for other in earlier)

    @property
    def words(self) -> int:
        return len(LAUNCH_WORDS) + len(self.constants) + sum(4 if x in self.homes else 2 for x in self.buffers)

    def _by_value(self, node: Instruction) -> list[Instruction]:
        end = constant_end(node)
        if end is None or len(self.constants) >= _MOST_CONSTANTS:
            return [node]
        memory, components = node.access.memory, node.access.components
        if memory in self.variant.short or memory in self.written:
            return [node]
        words = [(memory, end // 4 - 1 - components[-1] + k) for k in components]
        places = [self.constants.setdefault(word, len(LAUNCH_WORDS) + len(self.constants)) for word in words]
        return [
            Instruction(extras.WORD, (k,), (x,), None, node.line) for k, x in zip(places, node.results, strict=True)
        ]


def _if_launched(body: list[Node]) -> list[Node]:
    into = Builder()
    into.branch(*into.emit(extras.LAUNCHED)).then += body
    return into.out
