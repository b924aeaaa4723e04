"""Shows, where it can, that no two work-items of a wavefront touch the same byte with two given accesses."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from ilref.ir import ops
from ilref.ir.addresses import Addresses, Residue, exactly, signed
from ilref.ir.evaluate import Array
from ilref.ir.nodes import Instruction, Node, Operand, instructions
from ilref.sim.device import extras
from ilref.sim.device.columns import Columns

Terms = frozenset[tuple[Operand, int]]


class _Reach(NamedTuple):
    """An index as its part that follows from the column, its part that the group shares, and bytes on from those."""

    own: Terms
    shared: Terms
    first: int
    last: int
    active: bytes  # For each column, whether it may make the access.


class Overlap:
    def __init__(self, body: list[Node], columns: int, wavefront: int) -> None:
        self._addresses = Addresses(body)
        known = Columns(body, columns)
        self._columns, self._tables, self._active = known.numbers, known.tables, known.active
        self._shared: set[Operand] = set()  # The same for the whole group, from its start to its end.
        self._most: dict[Operand, int] = {}
        together = self._columns[:, None] // wavefront == self._columns // wavefront
        self._pairs = np.nonzero(together & ~np.eye(columns, dtype=bool))
        self._distances, self._pairs_of = cache(self._distances_between), lru_cache(64)(self._pairs_that_make)
        self._reach, self._start = cache(self._reach_of), cache(self._start_of)
        for node in instructions(body):
            self._learn(node)

    def _learn(self, node: Instruction) -> None:
        op, values = node.op, [arg for arg in node.args if not isinstance(arg, int)]
        if op in (ops.ROW, extras.WORD) or (op.is_arithmetic and self._shared.issuperset(values)):
            self._shared.update(node.results)
        elif op.name in ("and", "umin", "lshr") and isinstance(number := node.args[1], int):
            self._most[node.results[0]] = 0xFFFFFFFF >> number % 32 if op.name == "lshr" else number

    def identity(self, node: Instruction) -> Hashable:
        """Equal for two accesses that get the same answers."""
        return node.op, node.args[0], node.access, self._active[node].tobytes()

    def is_ruled_out(self, a: Instruction, b: Instruction) -> bool:
        """For accesses to one memory."""
        is_alone = not len(self._pairs_of(self._active[a].tobytes(), self._active[b].tobytes())[0])
        return is_alone or self._keep_to_their_own(a, b) or self._differ_in_low_bits(a, b)

    def _start_of(self, node: Instruction) -> Residue:
        index = self._addresses.residue(node.args[0])
        return index.times(exactly(node.access.stride)).plus(exactly(node.access.offset))

    def _differ_in_low_bits(self, a: Instruction, b: Instruction) -> bool:
        modulus = min(self._start(node).modulus for node in (a, b))

        def touched(node: Instruction) -> set[int]:
            size = node.access.size
            unit = self._start(node).rest // size
            return {((unit + k) * size + n) % modulus for k in node.access.components for n in range(size)}

        return modulus >= 4 and touched(a).isdisjoint(touched(b))

    def _keep_to_their_own(self, a: Instruction, b: Instruction) -> bool:
        first, second, stride = self._reach(a), self._reach(b), a.access.stride
        if not first or not second or first.shared != second.shared or not 0 < stride == b.access.stride < 1 << 16:
            return False
        if max(abs(first.first), abs(first.last), abs(second.first), abs(second.last)) >> 28:
            return False  # The sums might wrap round to meet.
        ahead = self._distances(first.own, second.own, first.active, second.active) * stride
        return not ((ahead + first.first <= second.last) & (ahead + first.last >= second.first)).any()

    def _reach_of(self, node: Instruction) -> _Reach | None:
        _, stride, offset, components, size, _ = node.access
        total, start = self._addresses.sum(node.args[0]), self._start(node)
        own, shared = (total.only(values.__contains__).base for values in (self._tables, self._shared))
        rest = [(value, signed(factor)) for value, factor in total.base - own - shared]
        if any(value not in self._most or factor < 0 for value, factor in rest):
            return None
        spread = sum(self._most[value] * factor for value, factor in rest) * stride
        rounded = (start.rest % size,) * 2 if start.modulus >= size else (size - 1, 0)
        byte = signed(total.constant) * stride + offset
        last = byte + spread - rounded[1] + (components[-1] + 1) * size - 1
        return _Reach(own, shared, byte - rounded[0] + components[0] * size, last, self._active[node].tobytes())

    def _distances_between(self, a: Terms, b: Terms, makes_a: bytes, makes_b: bytes) -> Array:
        """By how much one work-item's first sum may be ahead of another's second."""
        zeros = np.zeros_like(self._columns)
        first, second = (sum((self._tables[x] * np.uint32(k % (1 << 32)) for x, k in each), zeros) for each in (a, b))
        ours, theirs = self._pairs_of(makes_a, makes_b)
        return np.unique((first[ours] - second[theirs]).view(np.int32)).astype(np.int64)

    def _pairs_that_make(self, makes_a: bytes, makes_b: bytes) -> tuple[Array, Array]:
        """The columns of every two work-items of one wavefront, of which each may make one of two accesses."""
        ours, theirs = self._pairs
        both = np.frombuffer(makes_a, bool)[ours] & np.frombuffer(makes_b, bool)[theirs]
        return ours[both], theirs[both]
