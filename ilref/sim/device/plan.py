"""Rewrites a primitive-tier program, step by step, into one that any OpenCL device runs safely and exactly."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ilref.ir.attributes import Access
from ilref.ir.builder import Builder
from ilref.ir.memory import SHARED_REGISTERS, Memory
from ilref.ir.nodes import Instruction, Loop, Node, Program, instructions, memories_written, rebuilt, walk
from ilref.sim.device import extras
from ilref.sim.device.arithmetic import with_float_arguments
from ilref.sim.device.batches import with_checks, with_early_loads
from ilref.sim.device.columns import with_safe_accesses
from ilref.sim.device.iterations import with_limit
from ilref.sim.device.masks import meets, with_fences, with_masks
from ilref.sim.device.ordering import with_turns, with_waits
from ilref.sim.device.overlap import Overlap
from ilref.sim.device.uniformity import Uniformity
from ilref.sim.device.unrolling import folded, unrolled
from ilref.sim.device.words import LAUNCH_WORDS, Words
from ilref.sim.devices import Device
from ilref.sim.native.lockstep import order_shows_in
from ilref.sim.native.totals import with_totals
from ilref.sim.native.webs import in_webs

FREE_GROUP, _SMALL_GROUP = 256, 32
_MOST_PRIVATE_BYTES = 2048


class Variant(NamedTuple):
    """All that the generated code takes from a launch."""

    columns: int  # In a row that is a group; else 0.
    sizes: tuple[tuple[Memory, int], ...]
    homes: tuple[tuple[Memory, Memory], ...]  # Each memory that shares bytes, and the first of those that do.
    short: frozenset[Memory]  # Those that end before a constant that is read.
    is_wide: bool  # The buffers have 2 GiB or more.
    may_total: bool  # What a loop adds up in memory may be kept in a variable.
    may_unroll: bool
    is_small: bool  # In groups of the usual size, it would leave some of a GPU idle.


class Plan:
    def __init__(self, program: Program, variant: Variant, device: Device) -> None:
        self.variant, self.homes = variant, dict(variant.homes)
        self.sizes = {memory: -(-size // 4) * 4 for memory, size in variant.sizes}
        self.stored = memories_written(program.body)
        self.written = self.stored | self.homes.keys()
        self.words = Words(variant.short | self.written)
        program = _specialised(program, variant)
        in_step = variant.columns and order_shows_in(program, bool(self.homes)) | self.stored & {SHARED_REGISTERS}
        program = unrolled(program) if variant.may_unroll else program
        body = with_turns(rebuilt(program.body, self.words.rewritten))
        if in_step:
            body = with_waits(body, in_step, self.homes, Overlap(body, variant.columns, program.interface.wavefront))
        loops = [sum(1 for _ in walk(node.body)) for node in walk(body) if isinstance(node, Loop)]
        self.longest_loop = max(loops, default=0)
        body = with_limit(body, LAUNCH_WORDS.index("most_iterations"), self.written)
        body = with_float_arguments(folded(program.with_blocks([body])), device.has_ptx).body
        own_sizes = {memory: size for memory, size in self.sizes.items() if memory.scope != "launch"}
        body = with_early_loads(with_safe_accesses(body, variant.columns, own_sizes), self.written, self.homes)
        used = dict.fromkeys(node.access.memory for node in instructions(body) if isinstance(node.attrs, Access))
        self.buffers = [memory for memory in used if memory.scope == "launch"]
        # A buffer's size takes two words. If it shares bytes, two more say where it starts.
        self.size_words = {memory: self.words.take(4 if memory in self.homes else 2) for memory in self.buffers}
        self.shared = [memory for memory in used if memory.scope == "group"]
        self.private = [memory for memory in used if memory.scope == "item"]
        private_bytes = sum(self.room(memory) for memory in self.private)
        # Large arrays would overflow a device's stack, so each work-item gets so many bytes of a buffer.
        self.spilled_bytes = private_bytes if private_bytes > _MOST_PRIVATE_BYTES else 0
        # Work-items that have nothing to do with each other go in groups of the size that suits a device.
        self.keeps_groups = bool(variant.columns and (self.shared or meets(body)))
        free_group = min(_SMALL_GROUP if variant.is_small else FREE_GROUP, device.handle.max_work_group_size)
        self.group = variant.columns if self.keeps_groups else free_group
        if not self.keeps_groups:
            body = _if_launched(body)
        parting = Uniformity(body, self.written).parting if meets(body) else set()
        self.is_masked = meets([*parting])
        body = with_masks(body, parting) if self.is_masked else body
        # PoCL loses track of which branches and variables differ between work-items that meet, unless it is shown.
        self.is_fenced = device.is_pocl and meets(body)
        self.body = with_checks(with_fences(body) if self.is_fenced else body)

    def room(self, memory: Memory) -> int:
        """The bytes that are set aside for a memory of a group or work-item."""
        return max(16, -(-self.sizes[memory] // 16) * 16)


def _specialised(program: Program, variant: Variant) -> Program:
    program = with_totals(in_webs(program), rows_vary=False) if variant.may_total else program
    body = rebuilt(program.body, _with_own_access)
    return folded(program.with_blocks([body]))


def _with_own_access(node: Instruction) -> list[Node]:
    """That tells the copies that are later made of it from every other access."""
    return [replace(node, attrs=Access(*node.attrs)) if isinstance(node.attrs, Access) else node]


def _if_launched(body: list[Node]) -> list[Node]:
    into = Builder()
    into.branch(*into.emit(extras.LAUNCHED)).then += body
    return into.out
