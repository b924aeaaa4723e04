"""Solves liveness on any graph of straight runs: the IR's, the back end's, or a listing's."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import Protocol, Self, TypeVar

Live = TypeVar("Live")  # Anything that `|` joins: a set, or an integer's bits. It is never changed in place.


class Run(Protocol[Live]):
    live_in: Live
    live_out: Live

    @property
    def successors(self) -> Sequence[Self]: ...


def solve(runs: Sequence[Run[Live]], before: Callable[[int, Live], Live], nothing: Live, at_exit: Live) -> Live:
    """Fills `live_in` and `live_out` of runs in program order, and gives what is live at the start.

    `before` takes a run's position and what is live after it. Only a loop whose head has changed is gone over again.
    """
    loop_ends: dict[Run[Live], int] = {}
    seen: set[Run[Live]] = set()
    for position, run in enumerate(runs):
        run.live_in = nothing
        seen.add(run)
        loop_ends.update((head, position) for head in run.successors if head in seen)
    position = len(runs) - 1
    while position >= 0:
        run = runs[position]
        run.live_out = reduce(or_, [after.live_in for after in run.successors] or [at_exit])
        earlier, run.live_in = run.live_in, before(position, run.live_out)
        position = loop_ends[run] if run in loop_ends and run.live_in != earlier else position - 1
    return runs[0].live_in
