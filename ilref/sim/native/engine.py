"""The native engine: LLVM compiles the kernel for this CPU, with work-items as SIMD lanes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ilref.ir import ops
from ilref.ir.memory import LAUNCH_CONSTANTS, Kind
from ilref.ir.nodes import Program, memories_written
from ilref.sim.effort import effort_of
from ilref.sim.job import Job, Stray
from ilref.sim.native.function import Function
from ilref.sim.native.host import Compiled, chosen_cpu, compiled, seconds_to_compile
from ilref.sim.native.layout import Layout
from ilref.sim.native.lockstep import order_shows_in
from ilref.sim.native.plan import Variant, cooperates
from ilref.sim.native.task import Task
from ilref.sim.native.threads import cores
from ilref.sim.native.totals import grains
from ilref.sim.waiting import may_wait, plainly_waits

_MOST_SPARE_TASKS, _MOST_SPARE_BYTES = 4, 1 << 22

FEWEST_PACKED = 1024  # Work-items. A smaller launch is not worth code of its own.
_MOST_FOR_CONSTANTS = 3  # Functions that serve only some launches, before one that serves all.


class _WhileItFits(NamedTuple):
    """For a repeated job, whose constants may be changed in place."""

    engine: NativeEngine
    task: Task

    def run(self, job: Job) -> list[Stray]:
        return self.task.run(job) if self.task.function.fits(job.buffers) else self.engine.run(replace(job, kept=None))


class NativeEngine:
    def __init__(self, program: Program) -> None:
        self.program, self._cooperates, self._effort = program, cooperates(program), effort_of(program)
        self._shuffles = any(node.op is ops.SHUFFLE for node in program.instructions())
        layout = Layout(program)
        self._reach, self._has_tallies = layout.reach, bool(layout.tallies)
        self._memories = [memory for memory in layout.memories if memory.scope == "launch"]
        self._written = memories_written(program.body)
        self._may_wait = may_wait(program)
        self._waits = self._may_wait and plainly_waits(program)
        self._grains = grains(program)
        self._in_step = cache(partial(order_shows_in, program))
        self._functions: dict[Variant, list[Function]] = {}
        self._compiled: dict[Function, Compiled] = {}
        self._spare: dict[Hashable, Task] = {}  # A task is taken out while it runs, so no two threads have it.

    def run(self, job: Job) -> list[Stray]:
        return self.run_if_compiled(job, or_compile=True) or []

    def run_if_compiled(self, job: Job, or_compile: bool = False) -> list[Stray] | None:
        overlap = self._overlaps(job)
        sizes = *job.sizes.values(), *[job.buffers[memory].nbytes for memory in self._memories]
        shape = chosen_cpu(), job.rows, job.columns, job.grouped, job.serial, job.threads, job.max_iterations
        key = shape, sizes, overlap
        if not (task := self._spare.pop(key, None)) or not task.function.fits(job.buffers):
            variant = self._variant(job, overlap)
            function = self._function(variant, job) if or_compile else self._written_for(variant, job)
            if function is None or not (or_compile or function in self._compiled):
                return None
            if function not in self._compiled:
                self._compiled[function] = compiled(function.text, variant.cpu, function.common)
            task = Task(
                function, self._compiled[function], self._effort, replace(job, threads=1) if self._waits else job
            )
        task.workers.bind(job)
        strays = task.run(job)
        if job.kept is not None:
            job.kept.append(_WhileItFits(self, task) if task.function.overlaps.depend_on_constants else task)
        elif task.workers.private_bytes <= _MOST_SPARE_BYTES:
            if len(self._spare) >= _MOST_SPARE_TASKS:
                self._spare.clear()
            self._spare[key] = task
        return strays

    def _written_for(self, variant: Variant, job: Job) -> Function | None:
        return next((each for each in self._functions.get(variant, ()) if each.fits(job.buffers)), None)

    def _function(self, variant: Variant, job: Job) -> Function:
        if not (function := self._written_for(variant, job)):
            written = self._functions.setdefault(variant, [])
            for_all = len(written) >= _MOST_FOR_CONSTANTS or any(each.overlaps.is_asked_too_often for each in written)
            has_tables = all(each.lookups.fit(job.buffers) for each in written)  # One that has grown may grow again.
            function = Function(self.program, variant, None if for_all else job.buffers, has_tables)
            written.append(function)
        return function

    def _variant(self, job: Job, overlap: bool) -> Variant:
        in_groups = job.grouped or self._cooperates
        sizes = {memory: data.nbytes for memory, data in job.buffers.items()} | job.sizes
        short = any(sizes[memory] < end for memory, end in self._reach.items())
        short |= any(sizes[memory] % grain for memory, grain in self._grains.items())
        packed, group, target = self._packs(job, overlap), job.columns * in_groups, chosen_cpu()
        target = target.for_only(group) if group > 1 and not packed else target
        declared = tuple(pair for pair in job.sizes.items() if pair[0].kind is not Kind.LOCAL_ARGUMENT)
        return Variant(target, packed, group, short, overlap, declared)

    def _packs(self, job: Job, overlap: bool) -> bool:
        columns, lanes = job.columns, chosen_cpu().lanes
        loops = job.grouped and self._effort.iteration  # Then it is enough that every thread gets a whole vector.
        fewest = min(FEWEST_PACKED, lanes * (job.threads or cores())) if loops else FEWEST_PACKED
        if columns >= 32 or job.rows * columns <= fewest or (self._shuffles and columns % 4) or job.serial:
            return False
        if not (job.grouped or self._cooperates):
            return True
        if columns % lanes == 0 or self._may_wait:
            return False
        return columns.bit_count() == 1 or not (self._cooperates or self._in_step(overlap))  # Else one may be split.

    def seconds_to_compile(self, job: Job) -> float:
        variant = self._variant(job, self._overlaps(job))
        function = self._function(variant, job)
        return seconds_to_compile(function.text, variant.cpu, function.common)

    def _overlaps(self, job: Job) -> bool:
        """Whether a buffer that is written shares bytes with another, if that can matter."""
        for memory, data in job.buffers.items() if job.grouped or self._cooperates or self._has_tallies else ():
            if memory in self._written:
                for other, its_data in job.buffers.items():
                    if other != memory and other != LAUNCH_CONSTANTS and np.may_share_memory(data, its_data):
                        return True
        return False
