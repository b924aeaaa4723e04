"""A job that is on a device, and can be launched there any number of times."""

from __future__ import annotations

from collections.abc import Collection
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyopencl as cl

from ilref.errors import error
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction
from ilref.sim.device import report
from ilref.sim.device.buffers import Buffers
from ilref.sim.device.plan import Plan
from ilref.sim.device.words import LAUNCH_WORDS, divisor, word_at
from ilref.sim.devices import Device
from ilref.sim.job import Job, Stray

# The operations that one compute unit may be given at a time, if every loop were endless: some seconds' worth.
_GPU_SLICE, _CPU_SLICE = 1 << 40, 1 << 31
_GPU_FILL = 2048  # The work-items that keep a compute unit busy.
_MOST_SPILLED_BYTES = 1 << 28
_FIRST, _END = LAUNCH_WORDS.index("first_item"), LAUNCH_WORDS.index("end_item")
_SETTING_ARGUMENTS = Lock()  # Jobs on several threads may share a kernel.


class Built(NamedTuple):
    plan: Plan
    kernel: cl.Kernel
    noted: list[Instruction]
    overwritten: set[Memory]  # Outputs of which every element is written, so that their old contents need not travel.


class Resident:
    def __init__(self, device: Device, built: Built, job: Job) -> None:
        self._device, self._built, self._job, self._plan = device, built, job, built.plan
        self.seconds = 0.0  # What the device spent in the kernel, at the last launch.
        self._slice, self._words = self._slice_length(), np.zeros(built.plan.words.count, np.uint32)
        self._table = report.blank(len(built.noted))
        self._stale: set[Memory] = set()  # The device has newer contents than the host.
        with device.wording_errors():
            self._buffers = Buffers(device, job, self._plan.buffers, self._plan.homes)
            self._report = device.buffer(self._table.nbytes)
            cl.enqueue_copy(device.queue, self._report, self._table)
            self._arguments = [self._report, *(self._buffers[memory] for memory in self._plan.buffers)]
            if spilled := self._plan.spilled_bytes * self._rounded(min(self._slice, job.rows * job.columns)):
                device.require(buffers=[spilled])
                self._arguments.append(device.buffer(spilled))
        self._describe_launch()

    def _rounded(self, items: int) -> int:
        return -(-items // self._plan.group) * self._plan.group

    def _slice_length(self) -> int:
        """A launch goes a slice at a time, so that a stop or Ctrl-C ends it soon."""
        plan, job, units = self._plan, self._job, self._device.handle.max_compute_units
        if job.serial:
            return job.columns
        work, fill = (_GPU_SLICE, _GPU_FILL) if self._device.is_gpu else (_CPU_SLICE, plan.group)
        items = units * max(fill, work // (1 + plan.longest_loop * job.max_iterations))
        return self._rounded(
            min(items, 1 << 31, _MOST_SPILLED_BYTES // plan.spilled_bytes if plan.spilled_bytes else items)
        )

    def _describe_launch(self) -> None:
        job, plan = self._job, self._plan
        self._words[: len(LAUNCH_WORDS)] = job.max_iterations, 0, 0, job.columns, *divisor(job.columns)
        for memory in plan.buffers:
            longs = [job.buffers[memory].nbytes, self._buffers.starts[memory]][: 2 if memory in plan.homes else 1]
            self._words[plan.size_words[memory] :][: 2 * len(longs)] = np.array(longs, np.uint64).view(np.uint32)
        for node in self._built.noted:
            if self._buffers.starts.get(memory := node.access.memory, 0) % node.access.size:
                message = f"{memory} shares bytes with another buffer and is not aligned, which a device cannot follow"
                raise error("device", message, node.line, "bind separate arrays, or use another engine")

    def upload(self, memories: Collection[Memory]) -> None:
        for (memory, word), place in self._plan.words.constants.items():
            if memory in memories:
                self._words[place] = word_at(self._job, memory, word)
        for constant, place in self._plan.words.divisors.items():
            self._words[place : place + 3] = divisor(int(self._words[constant]))
        with self._device.wording_errors():
            for memory in self._plan.buffers:
                if memory in memories and memory not in self._built.overwritten:
                    self._buffers.upload(memory)
        self._stale.difference_update(memories)

    def download(self, memories: Collection[Memory]) -> None:
        with self._device.wording_errors():
            for memory in self._stale.intersection(memories):
                self._buffers.download(memory)
                self._stale.remove(memory)

    def _enqueue(self, first: int, end: int) -> cl.Event:
        kernel, self._words[_FIRST], self._words[_END] = self._built.kernel, first, end
        with _SETTING_ARGUMENTS:
            kernel.set_arg(0, self._words)
            for position, argument in enumerate(self._arguments, 1):
                kernel.set_arg(position, argument)
            sizes = (self._rounded(end - first),), (self._plan.group,)
            return cl.enqueue_nd_range_kernel(self._device.queue, kernel, *sizes)

    def launch(self) -> list[Stray]:
        job, queue, items = self._job, self._device.queue, self._job.rows * self._job.columns
        self._stale |= self._plan.stored.intersection(self._plan.buffers) - self._built.overwritten
        self.seconds, strays = 0.0, []
        with self._device.wording_errors():
            if self._table[0] != report.NOBODY:
                self._table.fill(report.NOBODY)
                cl.enqueue_copy(queue, self._report, self._table)
            for first in range(0, items, self._slice):
                end = min(items, first + self._slice)
                ran = self._enqueue(first, end)
                cl.enqueue_copy(queue, self._table[:1], self._report)
                self.seconds += (ran.profile.end - ran.profile.start) * 1e-9
                if self._table[0] != report.NOBODY:
                    cl.enqueue_copy(queue, self._table, self._report)
                    strays = report.strays_in(self._table, self._built.noted, job.columns)
                job.progress(end / items)
        self._stale |= self._built.overwritten
        return strays
