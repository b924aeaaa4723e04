"""The work-items that run together, and their accesses to memory."""

from __future__ import annotations

import numpy as np

from ilref.ir.evaluate import Array, u32
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, is_pure
from ilref.sim.arrays.atomics import update_in_order
from ilref.sim.job import Job, Stopped, Stray
from ilref.sim.limits import MAX_ITERATIONS

# A mask is one of these very objects, or an array in which some work-items are active.
ALL, NONE = np.True_, np.False_
_UNITS = {1: np.uint8, 2: np.uint16, 4: np.uint32}


class Batch:
    def __init__(self, job: Job, rows: range, columns: range, strays: dict[int, Stray]) -> None:
        self.job, self.strays = job, strays
        self.shape = len(rows), len(columns)
        self.origin = rows.start, columns.start
        self.row = np.arange(rows.start, rows.stop, dtype=u32)[:, None] if len(rows) > 1 else u32(rows.start)
        self.column = np.arange(columns.start, columns.stop, dtype=u32)[None]
        self.mask: Array = ALL
        self.continued: Array = NONE
        self._local: dict[Memory, np.ndarray] = {}
        self._views: dict[tuple[Memory, int], tuple[Array, int, Array]] = {}
        self._constants: dict[Instruction, list[Array]] = {}  # Loads that a loop would repeat to no purpose.
        # Each work-item's iterations, brought up to date only when the mask changes.
        self._iterations: Array = np.int64(0)
        self._counted_mask: Array = ALL
        self._uncounted = self._most = self.trips = 0
        self.loops: list[tuple[int, int]] = []  # The line of each open loop, and `trips` when it began.
        self.unwritten_since: object = None  # The loop that is watching, until a write changes some memory.

    def _first(self, where: Array) -> tuple[int, int]:
        row, column = np.unravel_index(np.broadcast_to(where, self.shape).argmax(), self.shape)
        return self.origin[0] + int(row), self.origin[1] + int(column)

    def count_iteration(self, mask: Array) -> None:
        self._most += 1
        self.trips += 1
        if not self.trips % 64:
            self.job.progress(self.origin[0] / self.job.rows)
        if mask is not self._counted_mask or self._most > self.job.max_iterations:
            self._count_under(mask)
        self._uncounted += 1
        if self._most > self.job.max_iterations:
            totals = self._iterations + mask
            self._most = int(totals.max())
            if self._most > self.job.max_iterations:
                raise Stopped("endless-loop", self._culprit(), *self._first(totals == self._most))

    def skip_iterations(self, mask: Array) -> None:
        """Counts iterations that need not be run, up to the limit."""
        self._count_under(mask)
        skipped = min(MAX_ITERATIONS, self.job.max_iterations - self._most)
        self._most += skipped
        self._uncounted += skipped
        self.trips += skipped

    def _count_under(self, mask: Array) -> None:
        self._iterations = self._iterations + self._counted_mask * np.int32(self._uncounted)
        self._counted_mask, self._uncounted = mask, 0

    def _culprit(self) -> int:
        """The innermost open loop that has used over half of the iterations, or else the outermost."""
        greedy = [line for line, start in self.loops if self.trips - start > self.job.max_iterations // 2]
        return greedy[-1] if greedy else self.loops[0][0]

    def barrier(self, node: Instruction) -> None:
        """Groups run in lockstep, so there is nothing to wait for."""
        if self.mask is not ALL:
            mask = np.broadcast_to(self.mask, self.shape)
            if (missing := mask.any(axis=1, keepdims=True) & ~mask).any():
                raise Stopped("missed-barrier", node.line, *self._first(missing))

    def shuffle(self, value: Array, flip: int) -> Array:
        if not value.ndim or value.shape[1] == 1:
            return value
        return value.take(np.arange(self.shape[1]) ^ flip, axis=1, mode="clip")

    def view(self, memory: Memory, size: int) -> tuple[Array, int, Array]:
        """The memory in units of `size` bytes, the units in one copy of it, and where each work-item's copy starts."""
        if (memory, size) not in self._views:
            if memory in self.job.sizes:
                copies = (self.shape[0], self.shape[1] if memory.scope == "item" else 1)
                padded = -(-self.job.sizes[memory] // 4) * 4
                if memory not in self._local:
                    self._local[memory] = np.zeros(copies[0] * copies[1] * padded, np.uint8)
                    if memory in self.job.buffers:
                        self._local[memory][...] = self._carried(memory).reshape(-1)
                starts = np.arange(copies[0] * copies[1], dtype=np.intp).reshape(copies) * (padded // size)
                self._views[memory, size] = self._local[memory].view(_UNITS[size]), padded // size, starts
            else:
                raw = self.job.buffers[memory].reshape(-1).view(np.uint8)
                self._views[memory, size] = raw[: len(raw) // size * size].view(_UNITS[size]), len(raw) // size, None
        return self._views[memory, size]

    def _carried(self, memory: Memory) -> Array:
        """These groups' bytes of a memory that outlasts the launch."""
        rows = self.job.buffers[memory].view(np.uint8)[self.origin[0] : self.origin[0] + self.shape[0]]
        return rows[:, : -(-self.job.sizes[memory] // 4) * 4]

    def carry_back(self) -> None:
        for memory in self._local.keys() & self.job.buffers.keys():
            if not np.array_equal(now := self._local[memory].reshape(self.shape[0], -1), self._carried(memory)):
                self._carried(memory)[...] = now

    def _locate(self, node: Instruction, index: Array) -> tuple[Array, Array, list[Array] | None]:
        """The memory, the place of component 0, and unless all are in range, who may touch each component."""
        _, stride, offset, components, size, _ = access = node.access
        units, length, starts = self.view(access.memory, size)
        top = index.item(index.argmax()) if index.ndim else int(index)
        safe = (top * stride + offset) // size + components[-1] < length
        wide = index.astype(np.intp if safe else np.int64)
        if stride % size == 0 == offset % size:
            place = wide * (stride // size) + offset // size if offset else wide * (stride // size)
        else:
            place = (wide * stride + offset) // size
        allowed = None
        if not safe:
            allowed = [self.mask & (place + k < length) for k in components]
            if (stray := self.mask & ~allowed[-1]).any():
                self._note(node, index, *self._first(stray))
            place = np.minimum(place, length).astype(np.intp)
        return units, place if starts is None else place + starts, allowed

    def _note(self, node: Instruction, index: Array, row: int, column: int) -> None:
        if id(node) not in self.strays or (row, column) < self.strays[id(node)][1:3]:
            at = np.broadcast_to(index, self.shape)[row - self.origin[0], column - self.origin[1]]
            self.strays[id(node)] = Stray(node, row, column, int(at))

    def load(self, node: Instruction, index: Array) -> list[Array]:
        if node in self._constants:
            return self._constants[node]
        units, place, allowed = self._locate(node, index)
        components = node.access.components
        if allowed is None:
            words = [units[k:].take(place, mode="wrap") if place.ndim else units[place + k] for k in components]
        elif len(units):
            words = [units.take(place + k, mode="clip") * ok for k, ok in zip(components, allowed, strict=True)]
        else:
            return [u32(0)] * len(components)
        words = words if node.access.size == 4 else [word.astype(u32) for word in words]
        if allowed is None and isinstance(node.args[0], int) and is_pure(node):
            self._constants[node] = words
        return words

    def peek(self, node: Instruction, index: Array) -> Array:
        """Everything that a write could change."""
        units, place, _ = self._locate(node, index)
        return units.take(np.add.outer(place, node.access.components), mode="clip") if len(units) else units

    def flat(self, value: Array) -> Array:
        """An element for each work-item, in launch order."""
        return (value if value.shape == self.shape else np.full(self.shape, value)).ravel()

    def _picked(self, where: Array, *values: Array) -> list[Array]:
        """The values of the chosen work-items, in launch order."""
        if where is ALL:
            return [self.flat(x) for x in values]
        (chosen,) = self.flat(where).nonzero()
        return [self.flat(x).take(chosen) for x in values]

    def store(self, node: Instruction, index: Array, *values: Array) -> list[Array]:
        units, place, allowed = self._locate(node, index)
        components = node.access.components
        places, *data = self._picked(self.mask, place, *values)
        step = int(places[1] - places[0]) if len(places) > 256 else 0
        if allowed is None and len(components) == 1 and not step:
            units[components[0] :][places] = data[0]
        elif allowed is None and step > components[-1] - components[0] and (np.diff(places) == step).all():
            for k, words in zip(components, data, strict=True):
                units[places[0] + k : places[-1] + k + 1 : step] = words
        else:
            # Where lanes overlap, each writes all of its words before the next starts.
            spread, words = np.add.outer(places, components), np.stack(data, axis=1)
            inside = np.stack(self._picked(self.mask, *allowed), axis=1) if allowed else ...
            units[spread[inside]] = words[inside]
        return []

    def atomic(self, node: Instruction, index: Array, a: Array, b: Array) -> list[Array]:
        units, place, allowed = self._locate(node, index)
        acting = allowed[0] if allowed else self.mask
        old = np.zeros(self.shape, u32)
        old[np.broadcast_to(acting, self.shape)] = update_in_order(
            units, node.access.update, *self._picked(acting, place, a, b)
        )
        return [old]
