"""The threads that help with launches. They run only the dispatcher, so Python does not know of them."""

from __future__ import annotations

import ctypes
import math
import os
import sys
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Protocol

from ilref.errors import error
from ilref.sim.job import Job
from ilref.sim.native import dispatcher, host
from ilref.sim.native.dispatcher import BELL_WORDS, CREW_WORDS, Bell, Crew
from ilref.sim.native.words import Words

MOST_THREADS = 256
CGROUP = Path("/sys/fs/cgroup")
_PHASE = int(Crew.PHASE)

# Not `ctypes.pythonapi`'s own functions, whose types others may set.
_new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
_take_lock = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(("PyThread_acquire_lock", ctypes.pythonapi))
_new_thread = ctypes.PYFUNCTYPE(ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p)(
    ("PyThread_start_new_thread", ctypes.pythonapi)
)
_never_free = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))


@cache
def _quota() -> int:
    """The cores' worth of time that a container is given, by version 2 or 1 of Linux's control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # With no limit, one has "max" and the other -1.
            given, period = (int(word) for name in names for word in (CGROUP / name).read_text().split())
            if given > 0:
                return math.ceil(given / period)
    return MOST_THREADS


def cores() -> int:
    return min(host.cores(), _quota())


@cache
def _dispatcher() -> host.Compiled:
    return host.compiled(dispatcher.text(), host.cpu())


def _give_way() -> object:
    if sys.platform == "win32":
        return ctypes.windll.kernel32.SwitchToThread
    return ctypes.CDLL(None).sched_yield


def address_of(function: object) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


class Dispatched(Protocol):
    address: int  # Of its `dispatcher.Task`.
    threads: int
    needs_stand_in: bool

    def fraction_claimed(self) -> float: ...

    def halt(self) -> None: ...


class Helpers:
    """One launch at a time has them. They sleep between launches, and last as long as the process."""

    def __init__(self, most: int) -> None:
        self._code, self._most = _dispatcher(), most
        self._serve = self._code.owner.get_function_address("serve")
        self._memory = Words(CREW_WORDS + BELL_WORDS * (1 + most))
        self._words, self._hired_for = self._memory.words, 1
        self._threads: dict[int, int] = {}  # By seat.
        self._held: dict[str, object] = {}
        functions = "PyThread_acquire_lock_timed", "PyThread_release_lock", dispatcher.CLOCK
        for word, name in zip((Crew.ACQUIRE, Crew.RELEASE, Crew.CLOCK), functions, strict=True):
            self._words[word] = address_of(ctypes.pythonapi[name])
        self._words[Crew.YIELD], self._words[Crew.HELPERS_END] = address_of(_give_way()), 1
        self._new_bell(-1)
        _never_free(self)  # Not even while Python exits.

    def _new_bell(self, seat: int) -> int:
        at, lock = CREW_WORDS + BELL_WORDS * (1 + seat), _new_lock()
        _take_lock(lock, 0)
        for word, value in ((Bell.LOCK, lock), (Bell.CREW, self._memory.address), (Bell.SEAT, seat)):
            self._words[at + word] = value
        return self._memory.address + 8 * at

    def _started(self, seat: int) -> bool:
        """One step starts the thread and notes it, so that no interrupt leads to two threads in a seat."""
        if seat not in self._threads:
            self._threads.update(zip([seat], map(_new_thread, [self._serve], [self._new_bell(seat)]), strict=True))
        if self._threads[seat] == -1:
            del self._threads[seat]
        return seat in self._threads

    def _hire(self, seats: int, stand_in: bool) -> None:
        """Where the system gives no more threads, those that there are take the others' parts."""
        if stand_in and not self._started(0):
            raise error("too-large", "the system would not start a thread for this launch")
        for seat in range(self._words[Crew.HELPERS_END], min(seats, self._most)):
            if not self._started(seat):
                break
            self._words[Crew.HELPERS_END] = seat + 1
        self._hired_for = max(seats, self._hired_for)

    def ran(self, task: Dispatched, job: Job) -> bool:
        """False if another launch has them. An interrupt may come after any call, and must leave them free."""
        call, crew, words = self._code.run, self._memory.address, self._words
        held, launch = self._held, (task, job)  # Its memory is kept for good, if even a halt is interrupted.
        try:
            if held.setdefault("by", launch) is not launch:
                return False
            if task.threads > self._hired_for or task.needs_stand_in:
                self._hire(task.threads, task.needs_stand_in)
            call(crew, task.address)
            while words[_PHASE]:
                job.progress(task.fraction_claimed())
                call(crew, task.address)
            return True
        finally:
            if "by" in held and held["by"] is launch:
                while words[_PHASE]:
                    task.halt()
                    call(crew, task.address)
                del held["by"]


_all: list[Helpers] = []


def dispatch(task: Dispatched, job: Job) -> None:
    """Launches at the same time have different helpers. They share the cores, so each further set is smaller."""
    for number in count():
        if number == len(_all):
            _all.append(Helpers(max(1, cores() // (number + 1)) if number else MOST_THREADS))
        if _all[number].ran(task, job):
            return


# A forked child has none of its parent's threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_all.clear)
