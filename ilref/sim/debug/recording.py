"""Runs one wavefront and keeps what each step changed, so that any step can be looked up afterwards."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ilref.ir import ops
from ilref.ir.attributes import LANES, Access, Mark
from ilref.ir.evaluate import Array, u32
from ilref.ir.expand.primitives import Expanded, to_primitives
from ilref.ir.interface import Specialisation
from ilref.ir.memory import ENTRY_REGISTERS, EXPORTS, LAUNCH_CONSTANTS, LDS, SHAPES, Memory
from ilref.ir.nodes import Instruction, Program, rebuilt
from ilref.ir.passes.inline import inline
from ilref.sim.arrays.batch import Batch
from ilref.sim.debug.wavefronts import Wavefront
from ilref.sim.job import Job, Stray
from ilref.sim.launch import Launcher
from ilref.spec.chips import Chip

MOST_BYTES = 1 << 28
_ARRAY_BYTES = 400  # What one value of a wavefront costs to keep.
_PAGE_BYTES = 1024  # Versions of LDS share the pages that they have in common.
Version = TypeVar("Version")


class Full(Exception):
    """The recording has reached one of its limits."""


class StackEntry(NamedTuple):
    kind: str
    line: int
    place: Hashable
    mask: Array


class Touch(NamedTuple):
    op: ops.Operation
    access: Access
    mask: Array
    at: Array  # The index.
    values: list[Array]


@dataclass(slots=True)
class Step:
    line: int
    place: Hashable
    mask: Array
    stack: tuple[StackEntry, ...]
    touches: list[Touch] = field(default_factory=list)


class History(Generic[Version]):
    """The versions of one thing, by the step that made each."""

    def __init__(self, first: Version) -> None:
        self.steps, self._versions = [-2], [first]

    def after(self, step: int) -> Version:
        return self._versions[bisect_right(self.steps, step) - 1]

    def note(self, step: int, version: Version) -> None:
        if self.steps[-1] == step:
            self._versions[-1] = version
        else:
            self.steps.append(step)
            self._versions.append(version)


LaneHistory = History[tuple[Array, Array]]  # The bits in a register's lane, and who has written them.


class SteppedLauncher(Launcher):
    def __init__(self, program: Program, chip: Chip) -> None:
        super().__init__(_with_depths(inline(program)), chip)

    def expanded(self, bound: Specialisation) -> Expanded:
        """Every read must be shown, though it is a repeat or its result is known."""
        return to_primitives(self.program, self.chip, bound._replace(known=()), reuse=False)


def _with_depths(program: Program) -> Program:
    """Gives each mark the depth of the mask stack, since a `break` skips the pops between it and its loop's end."""
    depth = 0

    def stamped(node: Instruction) -> list[Instruction]:
        nonlocal depth
        if node.op is not ops.MARK:
            return [node]
        mark = node.having(Mark)._replace(depth=depth)
        depth += (mark.kind == "push") - (mark.kind == "pop")
        return [] if mark.kind == "pop" else [replace(node, attrs=mark)]

    return Program(program.interface, rebuilt(program.body, stamped))


class Recording(Batch):
    """Its arrays have an element for each work-item of the wavefront, or are scalars where all agree."""

    def __init__(self, job: Job, wavefront: Wavefront, strays: dict[int, Stray], max_steps: int) -> None:
        super().__init__(job, wavefront.rows, wavefront.columns, strays)
        rows, columns = (np.array(list(wavefront.places.values())) - self.origin).T
        height, width = self.shape
        self._picks = {(1, 1): rows * 0, (height, 1): rows, (1, width): columns, self.shape: rows * width + columns}
        self._nobody = np.zeros(len(rows), bool)
        self._seen_mask: Array = None
        self._active: Array = None
        self._stack: tuple[StackEntry, ...] = ()
        self._entering = False
        self._steps_left, self._bytes = max_steps, 0
        self.steps: list[Step] = []
        self.registers: dict[str, LaneHistory] = {}
        self.lds = History(self._lds_pages()) if LDS in job.sizes else None

    def _own(self, value: Array) -> Array:
        return value.take(self._picks[value.shape]) if value.ndim else value

    def _own_mask(self) -> Array:
        """None when only other wavefronts of the group are active."""
        if self.mask is not self._seen_mask:
            active = self._own(self.mask) | self._nobody
            self._seen_mask, self._active = self.mask, active if active.any() else None
        return self._active

    def mark(self, node: Instruction, *values: Array) -> None:
        kind, name, place, depth = node.having(Mark)
        active = self._own_mask()
        if kind == "write":
            if active is not None:
                self._write(name, self._own(values[0]), active)
            return
        if kind == "push":
            self._stack = (*self._stack[:depth], StackEntry(name, node.line, place, active))
        elif kind == "step" or not self._entering:
            if not self._steps_left or self._bytes > MOST_BYTES:
                raise Full(f"it would need more than {MOST_BYTES >> 20} MiB" if self._steps_left else "")
            self._steps_left -= 1
            self._bytes += _ARRAY_BYTES
            if active is not None:
                self.steps.append(Step(node.line, place, active, self._stack[:depth]))
        self._entering = kind == "push"

    def _write(self, name: str, value: Array, active: Array) -> None:
        if name not in self.registers:
            self.registers[name] = History((np.zeros(len(active), u32), self._nobody))
        history, step = self.registers[name], len(self.steps) - 1
        old, written = history.after(step)
        history.note(step, (np.where(active, value, old), written if written is active else written | active))
        self._bytes += 2 * _ARRAY_BYTES

    def load(self, node: Instruction, index: Array) -> list[Array]:
        values = super().load(node, index)
        self._touched(node, index, values)
        return values

    def store(self, node: Instruction, index: Array, *values: Array) -> list[Array]:
        super().store(node, index, *values)
        self._touched(node, index, list(values))
        return []

    def atomic(self, node: Instruction, index: Array, a: Array, b: Array) -> list[Array]:
        old = super().atomic(node, index, a, b)
        self._touched(node, index, old)
        return old

    def _touched(self, node: Instruction, index: Array, values: list[Array]) -> None:
        memory, active = node.access.memory, self._own_mask()
        if self.lds and memory == LDS and node.op is not ops.LOAD:
            self._note_lds(self.lds)
        if active is not None and self.steps and not _is_plumbing(memory):
            touch = Touch(node.op, node.access, active, self._own(index), [self._own(value) for value in values])
            self.steps[-1].touches.append(touch)
            self._bytes += _ARRAY_BYTES * (1 + len(values))
            if node.op is ops.STORE and memory.scope == "item":
                self._write_array(touch)

    def _write_array(self, touch: Touch) -> None:
        """An indexed array is shown among the registers."""
        memory, stride, offset, components, *_ = touch.access
        rows = (touch.at.astype(np.int64) * stride + offset) // 16 + self._nobody
        for row in np.unique(rows[touch.mask & (rows < self.job.sizes[memory] // 16)]):
            for lane, value in zip(components, touch.values, strict=True):
                self._write(f"{memory}[{row}].{LANES[lane]}", value, touch.mask & (rows == row))

    def lds_word(self, step: int, number: int) -> int | None:
        page, start = divmod(4 * number, _PAGE_BYTES)
        pages = self.lds.after(step) if self.lds else []
        return int.from_bytes(pages[page][start : start + 4], "little") if page < len(pages) else None

    def _lds_pages(self) -> list[bytes]:
        whole = self.view(LDS, 1)[0].tobytes()
        return [whole[start : start + _PAGE_BYTES] for start in range(0, len(whole), _PAGE_BYTES)]

    def _note_lds(self, history: History[list[bytes]]) -> None:
        step = len(self.steps) - 1
        pairs = list(zip(history.after(step), self._lds_pages(), strict=True))
        history.note(step, [old if old == new else new for old, new in pairs])
        self._bytes += sum(8 if old == new else _PAGE_BYTES for old, new in pairs)


def _is_plumbing(memory: Memory) -> bool:
    """Whether the kernel sees this memory as registers, or does not see it at all."""
    return memory == LAUNCH_CONSTANTS or memory.kind in SHAPES | ENTRY_REGISTERS | EXPORTS
