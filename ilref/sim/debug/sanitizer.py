"""Runs a launch with every check on: unwritten values, misaligned access, races and missed barriers."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from ilref.errors import Diagnostic, error
from ilref.ir.attributes import Access, Check, Shadow, Sieve
from ilref.ir.evaluate import Array, u32
from ilref.ir.expand.primitives import Expanded, tidied, to_primitives
from ilref.ir.interface import Specialisation
from ilref.ir.memory import LDS, SHARED_REGISTERS, Memory
from ilref.ir.nodes import Instruction, Program
from ilref.sim.arrays import ArrayEngine
from ilref.sim.arrays.batch import Batch
from ilref.sim.debug.races import Race, Races, Touches
from ilref.sim.debug.shadows import UNREAD, Origins, Shadowing, with_unwritten_registers
from ilref.sim.debug.sieves import sifted
from ilref.sim.job import Job, Stopped, Stray
from ilref.sim.launch import Launch, Launcher, Result
from ilref.spec.chips import Chip

MOST_CELLS = 1 << 25
_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}


class SanitizingLauncher(Launcher):
    def __init__(self, program: Program, chip: Chip, lockstep: bool = True) -> None:
        super().__init__(program, chip)
        self._wavefront = program.interface.wavefront if lockstep else 1
        self._origins: dict[Specialisation, Origins] = {}

    def expanded(self, bound: Specialisation) -> Expanded:
        program, quads = to_primitives(with_unwritten_registers(self.program, bound), self.chip, bound)
        shadowed = Shadowing(program, self.requirements.largest_sizes)
        self._origins[bound] = shadowed.origins
        return Expanded(tidied(shadowed.program), quads)

    def execute(self, launch: Launch) -> Result:
        """Only the NumPy engine has the checks, so the launch's `engine` has no say."""
        findings = _Findings(launch, self._origins[launch.specialisation], self.requirements.written, self._wavefront)
        try:
            with launch.progress:
                strays = ArrayEngine(launch.engines.program).run(launch.job, partial(_CheckedBatch, findings))
        except Stopped as stop:
            fault = launch.failure(stop)
            fault.diagnostics += findings.warnings.values()
            raise fault from None
        result = launch.result("numpy", strays)
        result.warnings = sorted([*result.warnings, *findings.warnings.values()], key=lambda warning: warning.line)
        return result


class _Findings:
    """What outlasts a batch: the warnings, and who has touched the memories of the whole launch."""

    def __init__(self, launch: Launch, origins: Origins, written: set[Memory], wavefront: int) -> None:
        self.launch, self.origins, self.wavefront, job = launch, origins, wavefront, launch.job
        self.warnings: dict[Hashable, Diagnostic] = {}
        self.grains: dict[Memory, int] = {}  # The bytes in a cell: the smallest access that the memory gets.
        for node in launch.engines.program.instructions():
            if isinstance(access := node.attrs, Access):
                self.grains[access.memory] = min(access.size, self.grains.get(access.memory, 4))
        self.races: dict[Memory, Races] = {}
        # Wavefronts are meant to take turns at `sr`, in no fixed order.
        for memory in sorted(written & self.grains.keys() - job.sizes.keys() - {SHARED_REGISTERS}):
            size, most = job.buffers[memory].nbytes, MOST_CELLS * self.grains[memory]
            if size > most:
                message = (
                    f"{launch.title(memory)} has {size:,} bytes, and the sanitizer follows writes to at most {most:,}"
                )
                raise error("too-large", message, suggestion="look for the fault in a smaller launch")
            self.races[memory] = self.new_races(size // self.grains[memory])

    def new_races(self, cells: int) -> Races:
        """Nothing orders one pixel after another, so each counts as a group."""
        job = self.launch.job
        return Races(cells, job.columns if job.grouped else 1, self.wavefront)

    def name(self, item: int) -> str:
        return self.launch.grid.describe(*divmod(int(item), self.launch.job.columns), self.launch.quads)

    def warn(self, code: str, line: int, key: Hashable, message: str, suggestion: str = "") -> None:
        self.warnings.setdefault((code, key), Diagnostic("warning", code, message, line, suggestion=suggestion))

    def unwritten(self, shadow: int, item: int, use: str, line: int) -> None:
        (place, read_at), byte = self.origins.find(shadow)
        name = self.launch.title(place) if isinstance(place, Memory) else place.name
        what = f"byte {byte:,} of {name}" if isinstance(place, Memory) else name
        code = "unwritten-lds" if isinstance(place, Memory) and place.scope == "group" else "unwritten-value"
        message = f"{what} is read before it is written, and {use} on line {line} depends on it, for {self.name(item)}"
        self.warn(code, read_at, (name.split(".")[0], read_at), message)

    def race(self, node: Instruction, item: int, byte: int, other: Race) -> None:
        memory, job = node.access.memory, self.launch.job
        if not job.grouped or item // job.columns != other.item // job.columns:
            hint = f"nothing orders {'groups' if job.grouped else 'pixels'}: give each its own place, or use an atomic"
        elif (node.op.name, node.line) == (other.op, other.line):
            hint = "let only one work-item write there, or use an atomic"
        else:
            hint = "put a barrier, such as `fence_threads_lds_memory`, between the two"
        what = "to which" if other.op == node.op.name else "which"
        deed = "writes a different value" if other.op == node.op.name else _VERBS[other.op]
        message = (
            f"{self.name(item)} {_VERBS[node.op.name]} byte {byte:,} of {self.launch.title(memory)}, "
            f"{what} {self.name(other.item)} {deed} on line {other.line}, in no fixed order"
        )
        self.warn("data-race", node.line, (memory, frozenset({(node.op.name, node.line), other[1:3]})), message, hint)


class _Reach(NamedTuple):
    """An element for each component that an active work-item touches in range."""

    slots: Array  # Component after component, the work-item's place in the batch.
    places: Array  # In units of the access's size, counting every group's or work-item's copy.
    bytes: Array  # In the work-item's own copy.


class _CheckedBatch(Batch):
    def __init__(self, findings: _Findings, job: Job, rows: range, columns: range, strays: dict[int, Stray]) -> None:
        super().__init__(job, rows, columns, strays)
        self._findings, self._races = findings, dict(findings.races)
        self._items = self.flat(self.row.astype(np.int64) * job.columns + self.column)
        self._epochs = np.zeros(len(rows), np.int32)
        # A cell holds the complement of its shadow, so that fresh memory counts as unwritten.
        self._shadows = {name: np.zeros(len(self.view(name, findings.grains[name])[0]), u32) for name in self._kept()}
        if LDS in job.buffers and LDS in self._shadows:  # An earlier launch wrote it.
            self._shadows[LDS].fill(0xFFFFFFFF)
        self._races |= {x: findings.new_races(len(cells)) for x, cells in self._shadows.items() if x.scope == "group"}

    def _kept(self) -> list[Memory]:
        return [name for name in self._findings.grains if name.scope != "launch"]

    def _joined(self, *values: Array) -> Array:
        return np.concatenate([self.flat(value) for value in values])

    def _reach(self, access: Access, index: Array) -> _Reach:
        memory, stride, offset, components, size, _ = access
        _, length, starts = self.view(memory, size)
        first = (index.astype(np.int64) * stride + offset) // size
        own = self._joined(*(first + k for k in components))
        slots = np.flatnonzero(self._joined(*[self.mask] * len(components)) & (own < length))
        own = own[slots]
        return _Reach(slots, own if starts is None else own + self.flat(starts)[slots % len(self._items)], own * size)

    def _cells(self, access: Access, reach: _Reach) -> Array:
        """A row for each element of `reach`."""
        count = access.size // self._findings.grains[access.memory]
        return reach.places[:, None] * count + np.arange(count)

    def remember(self, node: Instruction, index: Array, *shadows: Array) -> None:
        access = node.having(Shadow).access
        reach = self._reach(access, index)
        self._shadows[access.memory][self._cells(access, reach)] = ~self._joined(*shadows)[reach.slots, None]

    def recall(self, node: Instruction, index: Array) -> list[Array]:
        access, first_origin = node.having(Shadow)
        reach = self._reach(access, index)
        found = ~self._shadows[access.memory][self._cells(access, reach)].min(axis=1)
        shadows = np.zeros((len(access.components), *self.shape), u32)
        shadows.reshape(-1)[reach.slots] = np.where(found == UNREAD, first_origin + reach.bytes, found)
        return list(shadows) if found.any() else [u32(0)] * len(shadows)

    def sift(self, node: Instruction, *words: Array) -> list[Array]:
        return [sifted(node.having(Sieve).operation, *words)]

    def check(self, node: Instruction, shadow: Array) -> None:
        if shadow.any() and (shadows := self.flat(shadow * self.mask)).any():
            first = np.flatnonzero(shadows)[0]
            self._findings.unwritten(int(shadows[first]), self._items[first], node.having(Check).use, node.line)

    def barrier(self, node: Instruction) -> None:
        self._epochs += np.broadcast_to(self.mask, self.shape).any(axis=1)
        try:
            super().barrier(node)
        except Stopped as stop:
            self._findings.warn(
                stop.code, node.line, node.line, self._findings.launch.failure(stop).diagnostics[0].message
            )

    def load(self, node: Instruction, index: Array) -> list[Array]:
        self._watch(node, index)
        return super().load(node, index)

    def atomic(self, node: Instruction, index: Array, a: Array, b: Array) -> list[Array]:
        self._watch(node, index)
        return super().atomic(node, index, a, b)

    def store(self, node: Instruction, index: Array, *values: Array) -> list[Array]:
        watched = self._watch(node, index, *values)
        super().store(node, index, *values)
        if watched:
            reach, words = watched
            units = self.view(node.access.memory, node.access.size)[0]
            # Of the work-items that write one place at once, those that did not get their way have lost a race.
            for loser in np.flatnonzero(units[reach.places] != words)[:1]:
                place = reach.places[loser]
                winner = np.flatnonzero((reach.places == place) & (words == units[place]))[0]
                items = self._items[reach.slots[[loser, winner]] % len(self._items)]
                self._findings.race(node, items[0], reach.bytes[loser], Race(0, node.op.name, node.line, items[1]))
        return []

    def _watch(self, node: Instruction, index: Array, *values: Array) -> tuple[_Reach, Array] | None:
        """Checks an access before it happens. For a memory that can have races, gives its reach and what it writes."""
        access = node.access
        self._check_alignment(node, index)
        if (races := self._races.get(access.memory)) is None:
            return None
        reach, units = self._reach(access, index), self.view(access.memory, access.size)[0]
        words = self._joined(*values)[reach.slots].astype(units.dtype) if values else units[reach.places]
        cells = self._cells(access, reach)
        element = np.arange(len(cells)).repeat(cells.shape[1])
        slots = reach.slots[element] % len(self._items)
        touches = Touches(cells.reshape(-1), self._items[slots], self._epochs[slots // self.shape[1]])
        for race in races.against_earlier(node.op.name, touches, (words != units[reach.places])[element]):
            self._findings.race(node, touches.items[race.which], reach.bytes[element[race.which]], race)
        races.note(node.op.name, node.line, touches)
        return reach, words

    def _check_alignment(self, node: Instruction, index: Array) -> None:
        memory, stride, offset, _, size, _ = node.access
        if stride % size or offset % size:
            addresses = self.flat(index.astype(np.int64) * stride + offset)
            for slot in np.flatnonzero(self.flat(self.mask) & (addresses % size != 0))[:1]:
                byte, title = int(addresses[slot]), self._findings.launch.title(memory)
                message = (
                    f"{self._findings.name(self._items[slot])} {_VERBS[node.op.name]} byte {byte:,} of {title}, "
                    f"which is not a multiple of {size}; byte {byte - byte % size:,} is used"
                )
                self._findings.warn("misaligned", node.line, (memory, node.line), message)
