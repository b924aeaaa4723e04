"""A job's buffers on a device. Those that share bytes on the host, where one is written, share them there too."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np
import pyopencl as cl

from ilref.ir.memory import Memory
from ilref.sim.addresses import address
from ilref.sim.devices import Device
from ilref.sim.job import Job

_ALIGNMENT = 16


def homes_of(job: Job, used: Iterable[Memory], stored: Collection[Memory]) -> dict[Memory, Memory]:
    """For each memory that must share its bytes with others, the one of them that starts first."""
    runs: list[list[Memory]] = []
    end = 0
    for memory in sorted((x for x in used if job.buffers[x].size), key=lambda x: (address(job.buffers[x]), x)):
        if (start := address(job.buffers[memory])) >= end:
            runs.append([])
        runs[-1].append(memory)
        end = max(end, start + job.buffers[memory].nbytes)
    return {memory: run[0] for run in runs if len(run) > 1 and any(x in stored for x in run) for memory in run}


class Buffers:
    def __init__(self, device: Device, job: Job, used: Collection[Memory], homes: dict[Memory, Memory]) -> None:
        self._queue, self._job = device.queue, job
        self._homes = {memory: homes.get(memory, memory) for memory in used}
        self.starts = dict.fromkeys(used, 0)
        sizes: dict[Memory, int] = {}
        for memory, home in self._homes.items():
            if memory in homes:
                self.starts[memory] = (
                    address(job.buffers[memory]) - address(job.buffers[home]) // _ALIGNMENT * _ALIGNMENT
                )
            sizes[home] = max(sizes.get(home, _ALIGNMENT), self.starts[memory] + job.buffers[memory].nbytes)
        device.require(buffers=list(sizes.values()))
        self._made = {home: device.buffer(size) for home, size in sizes.items()}

    def __getitem__(self, memory: Memory) -> cl.Buffer:
        return self._made[self._homes[memory]]

    def upload(self, memory: Memory) -> None:
        if (array := self._job.buffers[memory]).size:
            cl.enqueue_copy(self._queue, self[memory], array, dst_offset=self.starts[memory])

    def download(self, memory: Memory) -> None:
        """The gaps between the rows of an output are not the kernel's, so they are left as they are."""
        array, rows = self._job.buffers[memory], self._job.without_gaps.get(memory)
        landing = array if rows is None else np.empty_like(array)
        if array.size:
            cl.enqueue_copy(self._queue, landing, self[memory], src_offset=self.starts[memory])
        if rows is not None:
            rows[...] = np.ndarray(rows.shape, rows.dtype, landing.data, 0, rows.strides)
