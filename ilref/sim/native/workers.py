"""The memory that each thread works in, and what is read back from it."""

from __future__ import annotations

import array
import ctypes

import numpy as np

from ilref.sim.job import Job, Stopped, Stray
from ilref.sim.native.function import Function
from ilref.sim.native.host import Compiled
from ilref.sim.native.layout import NOBODY, STOP_CODES, Own

_LARGEST_TALLY = 1 << 20  # Bytes; a larger memory is updated in place, with locked instructions.
_MERGES: dict[str, tuple[np.ufunc, type[np.integer], int]] = {
    **{"add": (np.add, np.uint32, 0), "or": (np.bitwise_or, np.uint32, 0), "xor": (np.bitwise_xor, np.uint32, 0)},
    **{"and": (np.bitwise_and, np.int32, -1), "umax": (np.maximum, np.uint32, 0)},
    **{"umin": (np.minimum, np.uint32, 2**32 - 1), "min": (np.minimum, np.int32, 2**31 - 1)},
    "max": (np.maximum, np.int32, -(2**31)),
}


def _address(data: np.ndarray) -> int:
    """Through ctypes is three times as quick, but only for a buffer that can be written."""
    writable = data.flags.writeable and data.size
    return ctypes.addressof(ctypes.c_char.from_buffer(data.data)) if writable else int(data.ctypes.data)


def _aligned(size: int) -> int:
    return -(-size // 64) * 64


class Plan:
    """What the tables of all threads have in common."""

    def __init__(self, function: Function, job: Job, threads: int) -> None:
        layout = self.layout = function.layout
        self.job = job
        self.words = [0] * layout.first_stray + [NOBODY, 0] * len(layout.accesses)
        self.own = {int(Own.FRAMES): 0}  # For each word that points into a thread's own memory, the offset there.
        self.own_bytes = _aligned(function.frame_bytes)
        self.tallied = []
        for memory, at in layout.memories.items():
            if memory in job.sizes:
                size = self.words[at + 1] = -(-job.sizes[memory] // 4) * 4
                copies = _aligned(job.columns) if function.frame_bytes else function.width
                self.own[at] = self.own_bytes
                self.own_bytes += _aligned(size * (copies if memory.scope == "item" else 1))
            else:
                data = job.buffers[memory]
                tallied = (
                    threads > 1
                    and memory in layout.tallies
                    and memory not in function.variant.in_step
                    and data.nbytes <= _LARGEST_TALLY
                )
                self.tallied += [memory] * tallied
                self.words[at : at + 3] = _address(data), data.nbytes, threads > 1 and not tallied


class Worker:
    """One thread's table, and the memory that only it uses."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.table, self.tallies = array.array("q", plan.words), {}
        if plan.own_bytes:
            self.held = np.empty(plan.own_bytes + 64, np.uint8)
            start = _aligned(_address(self.held))
            for at, offset in plan.own.items():
                self.table[at] = start + offset
        for memory in plan.tallied:
            at, (_, dtype, neutral) = plan.layout.memories[memory], _MERGES[plan.layout.tallies[memory]]
            self.tallies[memory] = np.full(self.table[at + 1] // 4 + 32, neutral, dtype)[16:-16]
            self.table[at] = _address(self.tallies[memory])

    def run(self, call: Compiled, shared: ctypes.Array[ctypes.c_int64]) -> None:
        """A method, so that the thread keeps every memory alive even if its launch is interrupted."""
        call.run(shared, self.table.buffer_info()[0])


def outcome(plan: Plan, workers: list[Worker]) -> list[Stray]:
    layout, job, strays, stops = plan.layout, plan.job, [], []
    for worker in workers:
        table = worker.table
        if table[Own.STOP_CODE]:
            stops.append((table[Own.STOP_ITEM], STOP_CODES[table[Own.STOP_CODE]], table[Own.STOP_LINE]))
        for memory, tally in worker.tallies.items():
            total = job.buffers[memory].reshape(-1).view(np.uint8)[: tally.nbytes].view(tally.dtype)
            _MERGES[layout.tallies[memory]][0](total, tally, out=total)
        for node, at in layout.strays.items():
            if table[at] != NOBODY:
                strays.append(Stray(node, *divmod(table[at], job.columns), table[at + 1]))
    if stops:
        item, code, line = min(stops)
        raise Stopped(code, line, *divmod(item, job.columns))
    return strays
