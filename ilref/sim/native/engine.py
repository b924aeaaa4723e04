"""The native engine: LLVM compiles the kernel for this CPU, with work-items as SIMD lanes."""

from __future__ import annotations

import ctypes
from concurrent.futures import Future, wait
from functools import cache, partial
from time import perf_counter

import numpy as np

from ilref.ir import ops
from ilref.ir.memory import LAUNCH_CONSTANTS, Memory
from ilref.ir.nodes import Loop, Program, instructions, walk
from ilref.sim.job import Job, Stray
from ilref.sim.native.function import Function, Variant, cooperates
from ilref.sim.native.host import Compiled, chosen_cpu, compiled, cores
from ilref.sim.native.layout import Layout, Shared
from ilref.sim.native.lockstep import order_shows_in
from ilref.sim.native.repeat import BRIEF, Repeat
from ilref.sim.native.threads import pool
from ilref.sim.native.workers import Plan, Worker, outcome

# In operations on one work-item: less is not worth waking a thread, and more must not be left deaf to Ctrl-C.
_WORTH_A_THREAD, _LONGEST_CALL = 1 << 22, 1 << 31
_LARGEST_BATCH = 1 << 26


def _overlap(job: Job, written: set[Memory]) -> bool:
    """Whether a buffer that is written shares bytes with another."""
    pairs = ((a, b) for a in written & job.buffers.keys() for b in job.buffers if a != b and b != LAUNCH_CONSTANTS)
    return any(np.may_share_memory(job.buffers[a], job.buffers[b]) for a, b in pairs)


class NativeEngine:
    def __init__(self, program: Program) -> None:
        self.program, self._cooperates = program, cooperates(program)
        nodes = list(walk(program.body))
        self._operations, self._loops = len(nodes), any(isinstance(node, Loop) for node in nodes)
        self._shuffles = any(node.op is ops.SHUFFLE for node in program.instructions())
        self._reach = Layout(program).reach
        self._written = {node.access.memory for node in instructions(program.body, *ops.WRITES)}
        self._in_step = cache(partial(order_shows_in, program))
        self._variants: dict[Variant, tuple[Function, Compiled]] = {}

    def run(self, job: Job) -> list[Stray]:
        if job.kept and "native" in job.kept:
            return job.kept["native"]()
        items = job.rows * job.columns
        in_step = self._in_step(_overlap(job, self._written)) if job.grouped or self._cooperates else frozenset()
        splits = self._cooperates or in_step or (self._shuffles and job.columns % 4)
        packed = job.columns < 32 and items > 4096 and not splits
        short = any(job.buffers[memory].nbytes < end for memory, end in self._reach.items())
        variant = Variant(chosen_cpu(), packed, job.columns * (job.grouped or self._cooperates), short, in_step)
        if variant not in self._variants:
            function = Function(self.program, variant)
            self._variants[variant] = function, compiled(function.text, variant.cpu)
        function, call = self._variants[variant]
        units = function.units(job.rows, job.columns)
        work = items * self._operations
        most_work = max(items, units * function.width) * self._operations * (job.max_iterations if self._loops else 1)
        threads = 1 if job.serial or most_work < _WORTH_A_THREAD else min(job.threads or cores(), units, 256)
        if work < _WORTH_A_THREAD and most_work < _LONGEST_CALL:
            threads = 1
        # Large batches keep threads off each other's cache lines; small ones even out loops of different lengths.
        batch = max(1, min(units // ((16 if self._loops else 2) * threads), _LARGEST_BATCH * units // (work + 1)))
        shared = (ctypes.c_int64 * (Shared.NEXT_UNIT + 1))(job.rows, job.columns, units, batch, job.max_iterations)
        start, plan = perf_counter(), Plan(function, job, threads)
        workers = [Worker(plan) for _ in range(threads)]
        if most_work < _LONGEST_CALL:
            others = [pool(threads).submit(worker.run, call, shared) for worker in workers[1:]]
            try:
                workers[0].run(call, shared)
            finally:
                for other in others:
                    other.result()
        else:
            self._supervise([pool(threads).submit(worker.run, call, shared) for worker in workers], shared, job)
        strays = outcome(plan, workers)
        if job.kept is not None and work < _WORTH_A_THREAD and perf_counter() - start < BRIEF:
            job.kept["native"] = Repeat(Plan(function, job, 1), call, shared).run
        return strays

    @staticmethod
    def _supervise(running: list[Future[None]], shared: ctypes.Array[ctypes.c_int64], job: Job) -> None:
        """Python sees Ctrl-C only between calls, so this thread waits while the others work."""
        try:
            while wait(running, timeout=0.1).not_done:
                job.progress(min(1.0, shared[Shared.NEXT_UNIT] / shared[Shared.UNITS]))
        finally:
            shared[Shared.STOP] = 1
            wait(running)
