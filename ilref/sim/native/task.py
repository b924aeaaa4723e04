"""A launch laid out for a compiled kernel: how many threads take part, and what each may claim."""

from __future__ import annotations

import math
from time import perf_counter

import numpy as np

from ilref.sim.effort import Effort
from ilref.sim.job import Job, Stray
from ilref.sim.native import dispatcher
from ilref.sim.native.dispatcher import SEAT_WORDS, TASK_WORDS, Seat
from ilref.sim.native.function import Function
from ilref.sim.native.host import Compiled
from ilref.sim.native.layout import Shared
from ilref.sim.native.threads import MOST_THREADS, address_of, cores, dispatch
from ilref.sim.native.trials import trials
from ilref.sim.native.words import Words
from ilref.sim.native.workers import Workers, tallied

# In operations on one work-item: less is not worth another thread, and more must not be left deaf to Ctrl-C.
WORTH_A_THREAD, _LONGEST_CALL = 1 << 21, 1 << 31
_TALLIED_BYTE = 8  # Clearing and merging it, in the same unit.
_STOP_SEEN_WITHIN = 1024  # Iterations.
_MOST_CLAIMS = 256  # For the caller. They take about as long as waking a stand-in.
_SPIN = 200_000  # Nanoseconds: longer than Python takes between two launches, and too short to show as load.
_CALLERS_SPIN = 40_000  # About what it costs to be woken.
_NEXT_UNIT = TASK_WORDS + Shared.NEXT_UNIT


def _threads(function: Function, effort: Effort, job: Job, units: int, each: int) -> int:
    """A loop may be of any length, and waking threads in vain costs little, so it gets all that it could use."""
    worthwhile = units * each * effort.at_most(job.max_iterations) // WORTH_A_THREAD
    if job.serial or worthwhile < 2:
        return 1
    # Tallies cost more with each thread, as the work gets less.
    if tallies := sum(job.buffers[memory].nbytes for memory in tallied(function, job)):
        worthwhile = min(worthwhile, math.isqrt(worthwhile * WORTH_A_THREAD // (_TALLIED_BYTE * tallies)))
    return max(1, min(job.threads or cores(), units, worthwhile, MOST_THREADS))


class Task:
    """It can be run again, for any job of the same shape, unless a run has raised an exception."""

    def __init__(self, function: Function, call: Compiled, effort: Effort, job: Job) -> None:
        units = self._units = function.units(job.rows, job.columns)
        each = max(function.width, -(-job.rows * job.columns // units))  # The work-items of a unit.
        threads = self.threads = _threads(function, effort, job, units, each)
        self.function = function
        self.workers, self._call = Workers(function, job, threads), call
        self._memory = Words(TASK_WORDS + threads * SEAT_WORDS)
        self.address, self._words = self._memory.address, self._memory.words
        self._seats = self._memory.rows(threads, TASK_WORDS)
        shared = [Shared.ROWS, Shared.COLUMNS, Shared.UNITS, Shared.BATCH, Shared.MAX_ITERATIONS]
        self._seats[:, shared] = job.rows, job.columns, units, units, job.max_iterations
        # Python sees Ctrl-C only between calls, and the dispatcher can go back to it only between claims.
        deaf_for = _LONGEST_CALL // (each * effort.at_most(job.max_iterations))
        self._is_one_call = threads == 1 and units <= deaf_for
        self.needs_stand_in = units > deaf_for * threads * _MOST_CLAIMS
        if self.needs_stand_in:
            deaf_for = _LONGEST_CALL // (each * effort.at_most(min(job.max_iterations, _STOP_SEEN_WITHIN)))
        if not self._is_one_call:
            # Loops differ in length, so no claim may hold much of the launch.
            self._largest_claim = max(1, min(deaf_for, units // (threads * (32 if effort.iteration else 8))))
            self._share_out(threads)
        self._trials = trials(threads) if threads > 1 and function.writes_anywhere else None
        self._next_threads = next(self._trials) if self._trials else threads

    def _share_out(self, threads: int) -> None:
        self.threads, seats, numbers = threads, self._seats[:threads], np.arange(threads + 1)
        bounds = numbers * self._units // threads
        seats[:, Seat.BEGIN], seats[:, Seat.END] = bounds[:-1], bounds[1:]
        seats[:, Seat.OWN] = self.workers.address + self.workers.stride * numbers[:-1]
        spare_cores = cores() - threads  # To spin without one would keep another thread from its work.
        for word, value in (
            (dispatcher.Task.KERNEL, address_of(self._call.run)),
            (dispatcher.Task.SEATS, threads),
            (dispatcher.Task.LARGEST_CLAIM, self._largest_claim),
            (dispatcher.Task.FIRST_HELPER, not self.needs_stand_in),
            (dispatcher.Task.SPIN, _SPIN * (spare_cores >= 0)),
            (dispatcher.Task.CALLERS_SPIN, _CALLERS_SPIN * (spare_cores >= self.needs_stand_in)),
        ):
            self._words[word] = value

    def run(self, job: Job) -> list[Stray]:
        if self._is_one_call:
            self._words[_NEXT_UNIT] = 0
            self._call.run(self.address + 8 * TASK_WORDS, self.workers.address)
        elif self._trials:
            if self._next_threads != self.threads:
                self._share_out(self._next_threads)
                self.workers.set_contended(self.threads > 1)
            start = perf_counter()
            dispatch(self, job)
            self._next_threads = self._trials.send(perf_counter() - start)
        else:
            dispatch(self, job)
        return self.workers.outcome(job)

    def fraction_claimed(self) -> float:
        seats = self._seats[: self.threads]
        claimed = np.minimum(seats[:, Seat.NEXT], seats[:, Seat.END]) - seats[:, Seat.BEGIN]
        return int(claimed.sum()) / self._units

    def halt(self) -> None:
        self._seats[:, Shared.STOP] = 1
