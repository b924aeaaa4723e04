"""Works out, for each work-item of a group, the whole numbers that follow from its column alone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ilref.ir import ops
from ilref.ir.addresses import Addresses
from ilref.ir.bits import ALL_ONES
from ilref.ir.evaluate import DTYPES, FUNCTIONS, Array, constant
from ilref.ir.memory import Memory
from ilref.ir.nodes import If, Instruction, Node, Operand, rebuilt
from ilref.sim.device.extras import SafeAccess


class Columns:
    def __init__(self, body: list[Node], count: int) -> None:
        """With a `count` of 0, the columns are not known."""
        self.numbers = np.arange(count or 1, dtype=np.uint32)
        self.tables: dict[Operand, Array] = {}
        self.active: dict[Instruction, Array] = {}  # For each access, the columns that may make it.
        self._are_known, self._addresses = count > 0, Addresses(body)
        with np.errstate(all="ignore"):
            self._block(body, np.ones(len(self.numbers), bool))

    def _block(self, block: list[Node], active: Array) -> None:
        for node in block:
            if isinstance(node, Instruction):
                self._instruction(node, active)
            elif isinstance(node, If) and node.condition in self.tables:
                self._block(node.then, active & self.tables[node.condition])
                self._block(node.otherwise, active & ~self.tables[node.condition])
            else:
                for inner in node.blocks():
                    self._block(inner, active)

    def _instruction(self, node: Instruction, active: Array) -> None:
        op, values = node.op, [arg for arg in node.args if not isinstance(arg, int)]
        is_whole = op.is_arithmetic and op.is_on_whole_numbers
        if op in ops.ACCESSES:
            self.active[node] = active
        elif op is ops.COLUMN and self._are_known:
            self.tables[node.results[0]] = self.numbers
        elif is_whole and values and all(value in self.tables for value in values):
            found = FUNCTIONS[op.name](*map(self._typed, node.args, op.arg_types))
            self.tables[node.results[0]] = found if op.result_type == "bool" else found.view(np.uint32)
        elif op.name == "and" and isinstance(mask := node.args[1], int):
            self._masked(node.results[0], node.args[0], mask)

    def _masked(self, result: Operand, whole: Operand, mask: int) -> None:
        """A group's start often adds only to the bits that a mask clears."""
        terms, added = self._addresses.sum(whole)
        kept = [(value, factor) for value, factor in terms.items() if factor % (1 << mask.bit_length())]
        if all(value in self.tables for value, _ in kept):
            parts = (self.tables[value] * np.uint32(factor & ALL_ONES) for value, factor in kept)
            self.tables[result] = sum(parts, np.full_like(self.numbers, added & ALL_ONES)) & np.uint32(mask)

    def _typed(self, value: Operand, kind: str) -> Array:
        return constant(value, kind) if isinstance(value, int) else self.tables[value].view(DTYPES[kind])

    def is_safe(self, node: Instruction, size: int) -> bool:
        """In a memory of that size."""
        index, access = node.args[0], node.access
        if not isinstance(index, int) and index not in self.tables:
            return False
        starts = np.broadcast_to(self._typed(index, "u32"), self.numbers.shape)[self.active[node]].astype(np.uint64)
        starts *= np.uint64(access.stride)
        reach = (access.components[-1] + 1) * access.size
        unit = reach if reach & reach - 1 == 0 == access.offset % reach else access.size
        return bool(((starts + np.uint64(access.offset + reach) <= size) & (starts % np.uint64(unit) == 0)).all())


def with_safe_accesses(body: list[Node], count: int, sizes: dict[Memory, int]) -> list[Node]:
    """`sizes` has the memories whose size the code depends on."""
    columns = Columns(body, count)

    def each(node: Instruction) -> list[Node]:
        if node.op in ops.ACCESSES and node.access.memory in sizes and columns.is_safe(node, sizes[node.access.memory]):
            return [replace(node, attrs=SafeAccess(*node.access))]
        return [node]

    return rebuilt(body, each)
