"""A launch that is bound once and then repeated."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from ilref.errors import error
from ilref.ir.memory import Kind, Memory, kind_of
from ilref.sim.launch import Launch, Result
from ilref.sim.request import Request


class Prepared:
    """Each call runs the kernel on the arrays as they are then, and writes into them.

    On a device it works on the device's copies, which were uploaded when it was prepared.
    """

    def __init__(self, request: Request, launch: Launch, execute: Callable[[], Result], on_device: bool) -> None:
        self._job, self._fresh, self._execute = launch.job, launch.bound.provided, execute
        asked, call = request.asked, request.call
        self._padded = call.padded if call else {}
        arrays = {name: asked[name] for name in call.results if name not in call.unused} if call else asked
        _require_shared([*launch.bound.held, *(given for given, _ in self._padded.values())], arrays)
        self._named = asked | (call.results if call else launch.bound.results)
        self._named |= {name: copy for name, (_, copy) in self._padded.items()}
        self._job.kept = []
        if on_device:
            self._job.resident = launch.engines.place(launch.job)

    def __call__(self) -> Result:
        for array in self._fresh:
            array.fill(0)
        if not self._job.resident:
            if self._padded:
                self._refresh()
            return self._execute()
        if self._fresh:
            self._job.resident.upload(self._sharing(self._fresh))
        return _OnDevice(self._execute(), self.download)

    @property
    def seconds(self) -> float | None:
        """How long a device spent in the kernel at the last launch, by its own clock."""
        return self._job.resident.seconds if self._job.resident else None

    def upload(self, *names: str) -> None:
        """Copies these arrays, or all, to the device. On the other engines there is nothing to do."""
        memories = self._memories(names)
        if self._job.resident:
            self._refresh()
            self._job.resident.upload(memories)

    def download(self, *names: str) -> None:
        """Copies what the kernel wrote to these arrays, or to all, back into them."""
        memories = self._memories(names)
        if self._job.resident:
            self._job.resident.download(memories)

    def _refresh(self) -> None:
        for given, copy in self._padded.values():
            copy[:] = given

    def _memories(self, names: Sequence[str]) -> Collection[Memory]:
        if not names:
            return self._job.buffers
        for name in names:
            if str(name) not in self._named:
                known = f"it has {', '.join(self._named) or 'no arrays'}"
                raise error("bad-binding", f"the launch has nothing called {name!s:.60}", suggestion=known)
        parts = [part for name in names for part in _parts(self._named[str(name)])]
        return self._sharing([_viewed(part) for part in parts if isinstance(part, np.ndarray | bytearray)])

    def _sharing(self, arrays: list[np.ndarray]) -> list[Memory]:
        buffers = self._job.buffers.items()
        return [memory for memory, buffer in buffers if any(np.may_share_memory(buffer, array) for array in arrays)]


class _OnDevice(Result):
    """An array is downloaded when it is asked for, so that it is never out of date."""

    def __init__(self, result: Result, download: Callable[[str], None]) -> None:
        super().__init__(dict(result), result.warnings, result.engine)
        self._download = download

    def __getitem__(self, name: str) -> np.ndarray:
        array = super().__getitem__(name)
        self._download(name)
        return array


def _parts(value: object) -> list[object]:
    return [value.get("data"), *value.get("levels", ())] if isinstance(value, Mapping) else [value]


def _viewed(part: object) -> np.ndarray:
    return np.asarray(memoryview(part) if isinstance(part, bytearray) else part)


def _require_shared(held: list[np.ndarray], given: Mapping[str, object]) -> None:
    """A later change to an array that was copied or converted would go unseen, so none may be."""
    for name, value in given.items():
        for part in _parts(value):
            can_change = isinstance(part, list | bytearray) or (isinstance(part, np.ndarray) and part.ndim > 0)
            if can_change and kind_of(name) is not Kind.INTERPOLANT and not _is_shared(held, part):
                advice = "bind a NumPy array of the type that the kernel uses, with each row contiguous"
                raise error(
                    "bad-binding", f"{name} would have to be copied or converted, which prepare refuses", 0, advice
                )


def _is_shared(held: list[np.ndarray], part: object) -> bool:
    if isinstance(part, list):
        return False
    array = _viewed(part)
    return not array.size or any(np.may_share_memory(array, used) for used in held)
