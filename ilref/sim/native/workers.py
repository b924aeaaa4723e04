"""The table and the memory that each thread works in, and what is read back. Each is a row of one array."""

from __future__ import annotations

import numpy as np

from ilref.ir.memory import Memory
from ilref.sim.addresses import address
from ilref.sim.job import Job, Stopped, Stray
from ilref.sim.native.function import Function
from ilref.sim.native.layout import NOBODY, ROOM_BYTES, STOP_CODES, Own
from ilref.sim.native.private import ROW, bytes_held, with_stride
from ilref.sim.native.words import APART, Words, aligned

_LARGEST_TALLY = 1 << 20  # Bytes; a larger memory is updated in place, with locked instructions.
_MERGES: dict[str, tuple[np.ufunc, type[np.integer], int]] = {
    **{"add": (np.add, np.uint32, 0), "or": (np.bitwise_or, np.uint32, 0), "xor": (np.bitwise_xor, np.uint32, 0)},
    **{"and": (np.bitwise_and, np.int32, -1), "umax": (np.maximum, np.uint32, 0)},
    **{"umin": (np.minimum, np.uint32, 2**32 - 1), "min": (np.minimum, np.int32, 2**31 - 1)},
    "max": (np.maximum, np.int32, -(2**31)),
}


def tallied(function: Function, job: Job) -> list[Memory]:
    """The memories of which each of several threads would update a copy."""
    apart = () if function.variant.aliased else function.layout.tallies
    return [memory for memory in apart if memory not in job.sizes and job.buffers[memory].nbytes <= _LARGEST_TALLY]


class Workers:
    """They serve any job whose memories have the same sizes, once it is bound."""

    def __init__(self, function: Function, job: Job, threads: int) -> None:
        layout = self._layout = function.layout
        self._narrowed = function.narrowed
        words = [0] * layout.first_stray + [NOBODY, 0] * len(layout.noted)
        words += [0] * (-len(words) % (APART // 8))
        # For each word that points into a thread's own memory, the offset there.
        private = {int(Own.STAGE): 0, int(Own.FRAMES): ROOM_BYTES}
        each = private[Own.FRAMES] + aligned(function.frame_bytes)
        copied = tallied(function, job) if threads > 1 else []
        self._bound: list[tuple[Memory, int]] = []
        for memory, at in layout.memories.items():
            if memory in job.sizes:
                size = words[at + 1] = bytes_held(job.sizes[memory], memory in self._narrowed)
                private[at], each = (
                    each,
                    each + aligned(size * (function.held if memory.scope == "item" else function.groups_held)),
                )
            elif memory in copied:
                size = words[at + 1] = job.buffers[memory].nbytes
                private[at], each = each, each + aligned(size)
            else:
                words[at + 1 : at + 3] = job.buffers[memory].nbytes, threads > 1
                self._bound.append((memory, at))
        self._memory = Words(threads * len(words))
        self._tables = self._memory.rows(threads)
        self._tables[:] = words
        self._places = np.array([at for _, at in self._bound], np.intp)
        self._addresses: list[int] | None = None
        self._untouched = b""
        self.address, self.stride, self.private_bytes = self._memory.address, 8 * len(words), threads * each
        self._private = np.empty(self.private_bytes + APART, np.uint8)
        self._tallies: dict[Memory, np.ndarray] = {}
        start = address(self._private)
        rows = self._private[aligned(start) - start :][: self.private_bytes].reshape(threads, each)
        self._tables[:, list(private)] = np.add.outer(aligned(start) + each * np.arange(threads), [*private.values()])
        for memory in copied:
            at, (_, dtype, neutral) = layout.memories[memory], _MERGES[layout.tallies[memory]]
            self._tallies[memory] = rows[:, private[at] :].view(dtype)[:, : words[at + 1] // 4]
            self._tallies[memory].fill(neutral)

    def bind(self, job: Job) -> None:
        buffers = job.buffers
        addresses = [address(buffers[memory]) for memory, _ in self._bound]
        if addresses != self._addresses:
            self._tables[:, self._places] = self._addresses = addresses
            self._untouched = bytes(self._memory.bytes)

    def set_contended(self, contended: bool) -> None:
        """Whether several threads will use the bound memories at once."""
        self._tables[:, self._places + 2] = contended
        self._untouched = bytes(self._memory.bytes)

    def outcome(self, job: Job) -> list[Stray]:
        """Unless it raises `Stopped`, they are then ready for another launch."""
        for memory, tallies in self._tallies.items():
            merge, dtype, neutral = _MERGES[self._layout.tallies[memory]]
            total = job.buffers[memory].reshape(-1).view(np.uint8)[: 4 * tallies.shape[1]].view(dtype)
            merge(total, merge.reduce(tallies, 0, dtype), out=total)
            tallies.fill(neutral)
        if self._memory.bytes == self._untouched:
            return []
        stops = self._tables[:, [Own.STOP_ITEM, Own.STOP_CODE, Own.STOP_LINE]]
        if stopped := stops[stops[:, 1] != 0].tolist():
            item, code, line = min(stopped)
            raise Stopped(STOP_CODES[code], line, *divmod(item, job.columns))
        records = self._tables[:, self._layout.first_stray :][:, : 2 * len(self._layout.noted)]
        items, indexes = records[:, ::2], records[:, 1::2]
        lowest = items.argmin(0), np.arange(items.shape[1])
        found = zip(self._layout.noted, items[lowest].tolist(), indexes[lowest].tolist(), strict=True)
        self._memory.bytes[:] = self._untouched
        return [
            Stray(with_stride(each, self._narrowed, ROW), item // job.columns, item % job.columns, at)
            for node, item, at in found
            if item != NOBODY
            for each in self._layout.warned_of(node)
        ]
