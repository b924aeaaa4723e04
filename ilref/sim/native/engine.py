"""The native engine: LLVM compiles the kernel for this CPU, with work-items as SIMD lanes."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache, partial

import numpy as np

from ilref.ir import ops
from ilref.ir.memory import LAUNCH_CONSTANTS
from ilref.ir.nodes import Program, instructions
from ilref.sim.effort import effort_of
from ilref.sim.job import Job, Stray
from ilref.sim.native.function import Function, Variant, cooperates
from ilref.sim.native.host import Compiled, chosen_cpu, compiled, description
from ilref.sim.native.layout import Layout
from ilref.sim.native.lockstep import order_shows_in
from ilref.sim.native.objects import expected_seconds, is_kept
from ilref.sim.native.task import Task

_MOST_SPARE_TASKS, _MOST_SPARE_BYTES = 4, 1 << 22


class NativeEngine:
    def __init__(self, program: Program) -> None:
        self.program, self._cooperates, self._effort = program, cooperates(program), effort_of(program)
        self._shuffles = any(node.op is ops.SHUFFLE for node in program.instructions())
        layout = Layout(program)
        self._reach, self._has_tallies = layout.reach, bool(layout.tallies)
        self._memories = [memory for memory in layout.memories if memory.scope == "launch"]
        self._written = {node.access.memory for node in instructions(program.body, *ops.WRITES)}
        self._in_step = cache(partial(order_shows_in, program))
        self._function = cache(partial(Function, program))
        self._compiled: dict[Variant, Compiled] = {}
        self._spare: dict[Hashable, Task] = {}  # A task is taken out while it runs, so no two threads have it.

    def run(self, job: Job) -> list[Stray]:
        return self.run_if_compiled(job, or_compile=True) or []

    def run_if_compiled(self, job: Job, or_compile: bool = False) -> list[Stray] | None:
        overlap = self._overlaps(job)
        sizes = *job.sizes.values(), *[job.buffers[memory].nbytes for memory in self._memories]
        shape = chosen_cpu(), job.rows, job.columns, job.grouped, job.serial, job.threads, job.max_iterations
        key = shape, sizes, overlap
        if not (task := self._spare.pop(key, None)):
            variant = self._variant(job, overlap)
            if variant not in self._compiled:
                if not or_compile:
                    return None
                self._compiled[variant] = compiled(self._function(variant).text, variant.cpu)
            task = Task(self._function(variant), self._compiled[variant], self._effort, job)
        task.workers.bind(job)
        strays = task.run(job)
        if job.kept is not None:
            job.kept.append(task)
        elif task.workers.private_bytes <= _MOST_SPARE_BYTES:
            if len(self._spare) >= _MOST_SPARE_TASKS:
                self._spare.clear()
            self._spare[key] = task
        return strays

    def _variant(self, job: Job, overlap: bool) -> Variant:
        in_groups = job.grouped or self._cooperates
        packed = job.columns < 32 and job.rows * job.columns > 4096 and not self._cooperates
        packed = packed and not (self._shuffles and job.columns % 4) and not (in_groups and self._in_step(overlap))
        sizes = {memory: data.nbytes for memory, data in job.buffers.items()} | job.sizes
        short = any(sizes[memory] < end for memory, end in self._reach.items())
        return Variant(chosen_cpu(), packed, job.columns * in_groups, short, overlap)

    def seconds_to_compile(self, job: Job) -> float:
        variant = self._variant(job, self._overlaps(job))
        text = self._function(variant).text
        return 0.0 if is_kept(description(text, variant.cpu)) else expected_seconds(text)

    def _overlaps(self, job: Job) -> bool:
        """Whether a buffer that is written shares bytes with another, if that can matter."""
        for memory, data in job.buffers.items() if job.grouped or self._cooperates or self._has_tallies else ():
            if memory in self._written:
                for other, its_data in job.buffers.items():
                    if other != memory and other != LAUNCH_CONSTANTS and np.may_share_memory(data, its_data):
                        return True
        return False
