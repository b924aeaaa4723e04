"""The native engine: LLVM compiles the kernel for this CPU, with work-items as SIMD lanes."""

from __future__ import annotations

import ctypes
from array import array as Words
from concurrent.futures import wait
from typing import Any

import numpy as np

from ilref.ir.interface import scope
from ilref.ir.nodes import Loop, Program, walk
from ilref.sim.job import Job, Stopped, Stray
from ilref.sim.native.function import Function, Variant, cooperates
from ilref.sim.native.host import chosen_cpu, compiled, cores
from ilref.sim.native.layout import NOBODY, STOP_CODES, Layout, Own, Shared
from ilref.sim.native.threads import pool

_LARGEST_TALLY = 1 << 20  # Bytes; a larger memory is updated in place, with locked instructions.
# In operations on one work-item: less is not worth waking a thread, and more must not be left deaf to Ctrl-C.
_WORTH_A_THREAD, _LONGEST_CALL = 1 << 22, 1 << 31
_LARGEST_BATCH = 1 << 26
_MERGES: dict[str, tuple[Any, Any, int]] = {
    **{"add": (np.add, np.uint32, 0), "or": (np.bitwise_or, np.uint32, 0), "xor": (np.bitwise_xor, np.uint32, 0)},
    **{"and": (np.bitwise_and, np.int32, -1), "umax": (np.maximum, np.uint32, 0)},
    **{"umin": (np.minimum, np.uint32, 2**32 - 1), "min": (np.minimum, np.int32, 2**31 - 1)},
    "max": (np.maximum, np.int32, -(2**31)),
}


def _address(array: Any) -> int:
    """Through ctypes is three times as quick, but only for a buffer that can be written."""
    writable = array.flags.writeable and array.size
    return ctypes.addressof(ctypes.c_char.from_buffer(array)) if writable else int(array.ctypes.data)


def _lines(size: int) -> int:
    return -(-size // 64) * 64


class Engine:
    def __init__(self, program: Program) -> None:
        self.program, self._cooperates = program, cooperates(program)
        nodes = list(walk(program.body))
        self._operations, self._loops = len(nodes), any(isinstance(node, Loop) for node in nodes)
        self._shuffles = any(node.op == "shuffle" for node in program.instructions())
        self._reach = Layout(program).reach
        self._variants: dict[Variant, tuple[Function, Any]] = {}

    def run(self, job: Job) -> list[Stray]:
        items = job.rows * job.columns
        packed = job.columns < 32 and items > 4096 and not self._cooperates and not (self._shuffles and job.columns % 4)
        short = any(job.buffers[name].nbytes < end for name, end in self._reach.items())
        variant = Variant(chosen_cpu(), packed, job.columns * (job.grouped or self._cooperates), short)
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
        plan = _Plan(function, job, threads)
        workers = [_Worker(plan) for _ in range(threads)]
        if most_work < _LONGEST_CALL:
            others = [pool(threads).submit(call, shared, worker.address) for worker in workers[1:]]
            try:
                call(shared, workers[0].address)
            finally:
                for other in others:
                    other.result()
        else:
            self._supervise([pool(threads).submit(call, shared, worker.address) for worker in workers], shared, job)
        return _outcome(function, job, workers)

    @staticmethod
    def _supervise(running: list[Any], shared: Any, job: Job) -> None:
        """Python sees Ctrl-C only between calls, so this thread waits while the others work."""
        try:
            while wait(running, timeout=0.1).not_done:
                job.progress(min(1.0, shared[Shared.NEXT_UNIT] / shared[Shared.UNITS]))
        finally:
            shared[Shared.STOP] = 1
            wait(running)


class _Plan:
    """What the tables of all threads have in common."""

    def __init__(self, function: Function, job: Job, threads: int) -> None:
        layout = self.layout = function.layout
        self.words = [0] * layout.first_stray + [NOBODY, 0] * len(layout.accesses)
        self.own, self.own_bytes = {int(Own.FRAMES): 0}, _lines(function.frame_bytes)  # Offsets, by word of the table.
        self.tallied = []
        for name, at in layout.memories.items():
            if name in job.sizes:
                size = self.words[at + 1] = -(-job.sizes[name] // 4) * 4
                copies = _lines(job.columns) if function.frame_bytes else function.width
                self.own[at] = self.own_bytes
                self.own_bytes += _lines(size * (copies if scope(name) == "item" else 1))
            else:
                array = job.buffers[name]
                tallied = threads > 1 and name in layout.tallies and array.nbytes <= _LARGEST_TALLY
                self.tallied += [name] * tallied
                self.words[at : at + 3] = _address(array), array.nbytes, threads > 1 and not tallied


class _Worker:
    """One thread's table, and the memory that only it uses."""

    def __init__(self, plan: _Plan) -> None:
        self.table, self.tallies = Words("q", plan.words), {}
        if plan.own_bytes:
            self.held = np.empty(plan.own_bytes + 64, np.uint8)
            start = _lines(_address(self.held))
            for at, offset in plan.own.items():
                self.table[at] = start + offset
        for name in plan.tallied:
            at, (_, dtype, neutral) = plan.layout.memories[name], _MERGES[plan.layout.tallies[name]]
            self.tallies[name] = np.full(self.table[at + 1] // 4 + 32, neutral, dtype)[16:-16]
            self.table[at] = _address(self.tallies[name])
        self.address = self.table.buffer_info()[0]


def _outcome(function: Function, job: Job, workers: list[_Worker]) -> list[Stray]:
    layout, strays, stops = function.layout, [], []
    for worker in workers:
        table = worker.table
        if table[Own.STOP_CODE]:
            stops.append((table[Own.STOP_ITEM], STOP_CODES[table[Own.STOP_CODE]], table[Own.STOP_LINE]))
        for name, tally in worker.tallies.items():
            total = job.buffers[name].reshape(-1).view(np.uint8)[: tally.nbytes].view(tally.dtype)
            _MERGES[layout.tallies[name]][0](total, tally, out=total)
        for node, at in layout.strays.items():
            if table[at] != NOBODY:
                strays.append(Stray(node, *divmod(table[at], job.columns), table[at + 1]))
    if stops:
        item, code, line = min(stops)
        raise Stopped(code, line, *divmod(item, job.columns))
    return strays
