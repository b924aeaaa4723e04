"""Loads, stores and atomics for several vectors of work-items. Every one is checked against its memory's size.

One test decides for all the vectors between a quick way, written in place, and a call that takes the lanes in turn.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import GLOBAL, LDS, SCRATCH
from ilref.ir.nodes import Instruction
from ilref.llvm.writer import VECTOR_WIDTH, WORDS, Slot, V, Writer, i32, i64
from ilref.sim.native import gathers, lane_by_lane, runs
from ilref.sim.native.addressing import Target
from ilref.sim.native.host import Cpu
from ilref.sim.native.layout import Layout
from ilref.sim.native.runs import Index, Runs

Rows = list[list[V]]  # For each vector, a value for each component.
Quick = tuple[V, Callable[[], Rows]]  # Whether a quick way cannot be taken, and what writes it.
_ONE_OF_EACH_SCOPE = {memory.scope: memory for memory in (SCRATCH, LDS, GLOBAL)}


class Lanes(NamedTuple):
    masks: list[V]
    first_item: V  # The number of the first lane in the launch.
    first_vector: V  # The number of the first vector among those that the thread holds.


def table_slot(out: Writer, table: str, position: int, element: str = "i64") -> Slot:
    return Slot(out.offset(V("ptr", f"%{table}"), 8 * position), V(element, ""))


class Memories:
    def __init__(self, out: Writer, layout: Layout, cpu: Cpu) -> None:
        self.out, self.layout, self.cpu = out, layout, cpu
        units = max((2 * runs.span_of(node.access) for node in layout.accesses), default=0)
        with out.at_entry():
            self.base, self.bytes, self.contended = (
                {memory: out.get(table_slot(out, "own", at + k, element)) for memory, at in layout.memories.items()}
                for k, element in enumerate(("ptr", "i64", "i64"))
            )
            self._staging = out.value(V("ptr", ""), f"alloca i8, i32 {(4 + units) * lane_by_lane.ROW}, align 64")
            self._staged = out.offset(self._staging, lane_by_lane.ROW)
        self._limits: dict[tuple[Access, int], V] = {}
        self._functions: dict[tuple[ops.Operation, Access, int, int], str] = {}

    def target(self, access: Access, vector: V | None = None) -> Target:
        target = Target(self.out, access, self.base[access.memory], self.bytes[access.memory])
        return target.of_vector(vector) if target.private and vector else target

    def _limit(self, access: Access, component: int) -> V:
        key = access._replace(components=()), component
        if key not in self._limits:
            with self.out.at_entry():
                self._limits[key] = self.target(access).limit(component)
        return self._limits[key]

    def _outside(self, access: Access, index: V) -> V:
        return self.out.op("icmp uge", index, self._limit(access, access.components[-1]))

    def read(self, target: Target, index: V) -> list[V]:
        """For one index that is known to be in range."""
        shape = V(target.element, "", VECTOR_WIDTH * target.private)
        words = (self.out.get(Slot(target.address(index, k), shape)) for k in target.access.components)
        return [self.out.cast("zext", word, "i32") for word in words]

    def load_uniform(self, node: Instruction, index: V, lanes: Lanes) -> list[V]:
        out, target = self.out, self.target(node.access)
        address = out.slot_holding(target.address(index))
        with out.only_if(self._outside(node.access, index), rare=True):
            first = out.op("add", lanes.first_item, out.first(out.bits(out.joined(lanes.masks))))
            out.set(Slot(self._staging, index), index)
            self._call(node, runs.span_of(node.access), lanes._replace(first_item=first), i64(1))
            out.set(address, self._staged)
        alone = node.access._replace(stride=node.access.size, offset=0)
        return self.read(target._replace(access=alone, base=out.get(address)), i32(0))

    def access(self, node: Instruction, index: Index, data: Rows, lanes: Lanes) -> Rows:
        access, private = node.access, self.target(node.access).private
        plan = runs.runs_for(access, index.pattern, storing=node.op is ops.STORE)
        if node.op is ops.ATOMIC:
            return self._atomic(node, index, data, lanes)
        if private and not index.exact and not index.parts[0].lanes and access.size == 4:
            quick = self._private(access, index.parts[0], data, lanes)
        elif plan.lanes > 1 and not private:
            if plan.step:
                return self._consecutive(node, plan, index, data, lanes)
            quick = self._shared(access, plan, index, lanes)
        elif node.op is ops.LOAD and len(access.components) == 1 and not private and self.cpu.gathers:
            quick = self._gathered(access, index, lanes)
        else:
            return self._scattered(node, index, data, lanes, usual=True)
        out, (wrong, quick_way) = self.out, quick
        slots = [[out.slot(WORDS) for _ in node.results] for _ in lanes.masks]
        with out.only_if(wrong, rare=True):
            out.set_each([*chain(*slots)], [*chain(*self._scattered(node, index, data, lanes))])
            out.jump(done := out.fresh())
        out.set_each([*chain(*slots)], [*chain(*quick_way())])
        out.fall_into(done)
        return [[out.get(slot) for slot in row] for row in slots]

    def _consecutive(self, node: Instruction, plan: Runs, index: Index, data: Rows, lanes: Lanes) -> Rows:
        """The staging area is laid out like the runs, so the same vector code serves if the index is not so."""
        out, target, parts = self.out, self.target(node.access), len(lanes.masks)
        addresses, wrong = runs.starts(target, plan, index, lanes.masks, self._limit(node.access, plan.span - 1))
        staged = runs.in_order(target, plan, self._staged, parts)
        addresses = [out.select(wrong, *pair) for pair in zip(staged, addresses, strict=False)]
        addresses = runs.in_order(target, plan, addresses[0], parts) if index.exact else addresses
        for address in addresses if plan.lanes == VECTOR_WIDTH else ():
            target.prefetch_after(address, plan.length * node.access.size)
        for part, values, mask in zip(runs.by_part(addresses, plan), data, lanes.masks, strict=True):
            if values:
                with out.only_if(out.any(mask)):
                    runs.store(target, plan, part, values, mask)
        with out.only_if(wrong, rare=True):
            self._lane_by_lane(node, plan.span, index, lanes)
        return [runs.load(target, plan, part) if node.results else [] for part in runs.by_part(addresses, plan)]

    def _shared(self, access: Access, plan: Runs, index: Index, lanes: Lanes) -> Quick:
        """The lanes of each run load from one place."""
        target = self.target(access)
        addresses, wrong = runs.starts(target, plan, index, lanes.masks, self._limit(access, plan.span - 1))
        return wrong, lambda: [runs.load(target, plan, part) for part in runs.by_part(addresses, plan)]

    def _gathered(self, access: Access, index: Index, lanes: Lanes) -> Quick:
        out, target, masks = self.out, self.target(access), lanes.masks
        with out.at_entry():
            end = gathers.within_reach(target).limit(access.components[0])
        indexes = [index.vector(out, part) for part in range(len(masks))]
        outside = (out.op("and", mask, out.op("icmp uge", x, end)) for mask, x in zip(masks, indexes, strict=True))
        far = index.exact and index.pattern and index.pattern.step * access.stride > VECTOR_WIDTH
        near = self.cpu.vectors == "avx512" and index.from_ids and not far
        return out.any(*outside), lambda: [[words] for words in gathers.load(target, indexes, masks, near)]

    def _private(self, access: Access, index: V, data: Rows, lanes: Lanes) -> Quick:
        """Every work-item has the same index into its own array."""
        out = self.out

        def one_vector(part: int) -> list[V]:
            target = self.target(access, out.op("add", lanes.first_vector, part))
            old = self.read(target, index)
            for k, new, before in zip(access.components, data[part], old, strict=False):
                out.set(Slot(target.address(index, k), WORDS), out.select(lanes.masks[part], out.splat(new), before))
            return old

        return self._outside(access, index), lambda: [one_vector(part) for part in range(len(data))]

    def _scattered(self, node: Instruction, index: Index, data: Rows, lanes: Lanes, usual: bool = False) -> Rows:
        target, plan = self.target(node.access), Runs(VECTOR_WIDTH, 1, runs.span_of(node.access))
        addresses = runs.in_order(target, plan, self._staged, len(lanes.masks))
        for address, values in zip(addresses, data, strict=True):
            if values:
                runs.store(target, plan, [address], values, None)
        self._lane_by_lane(node, plan.span, index, lanes, usual)
        return [runs.load(target, plan, [address]) if node.results else [] for address in addresses]

    def _atomic(self, node: Instruction, index: Index, data: Rows, lanes: Lanes) -> Rows:
        out = self.out
        for part, values in enumerate(data):
            for row, value in enumerate(values, 1):
                out.set(self._staged_words(row, part), value)
        self._lane_by_lane(node, 1, index, lanes)
        return [[out.get(self._staged_words(1, part))] for part in range(len(data))]

    def _staged_words(self, row: int, part: int) -> Slot:
        return Slot(self.out.offset(self._staging, row * lane_by_lane.ROW + 4 * VECTOR_WIDTH * part), WORDS)

    def _lane_by_lane(self, node: Instruction, span: int, index: Index, lanes: Lanes, usual: bool = False) -> None:
        out = self.out
        for part in range(len(lanes.masks)):
            out.set(self._staged_words(0, part), index.vector(out, part))
        self._call(node, span, lanes, out.cast("zext", out.bits(out.joined(lanes.masks)), "i64"), usual)

    def _call(self, node: Instruction, span: int, lanes: Lanes, bits: V, usual: bool = False) -> None:
        out, target = self.out, self.target(node.access, lanes.first_vector)
        like = _ONE_OF_EACH_SCOPE[node.access.memory.scope]  # Only the scope matters.
        key = node.op, node.access._replace(memory=like), span, len(lanes.masks) * usual
        if key not in self._functions:
            self._functions[key] = f"@lane_by_lane{len(self._functions)}"
            out.functions.append(lane_by_lane.function(self._functions[key], *key, out.declarations))
        record, contended = table_slot(out, "own", self.layout.strays[node]).pointer, self.contended[node.access.memory]
        args = target.base, target.size, contended, record, lanes.first_item, bits, self._staging
        out.lines.append(f"call fastcc void {self._functions[key]}({', '.join(map(str, args))})")
