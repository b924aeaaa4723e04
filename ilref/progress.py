"""Shows how far a long job has got, on a terminal or in a notebook. A short one shows nothing."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")
_QUIET_SECONDS, _REDRAW_SECONDS, _LOG_SECONDS = 2.0, 0.25, 15.0


class Progress:
    """One line that is drawn over and over. Where that cannot be done, a job that `is_logged` adds lines."""

    def __init__(self, title: str = "running", is_logged: bool = False) -> None:
        self._title, self._is_logged = title, is_logged
        self._restart()

    def _restart(self) -> None:
        self._start = monotonic()
        self._due, self._drawn = self._start + _QUIET_SECONDS, ""

    def report(self, fraction: float) -> None:
        if (now := monotonic()) <= self._due:
            return
        line = f"{self._title}: {fraction:4.0%} after {now - self._start:.0f} s"
        # The manual's build imports ipykernel too, so only its stream shows that this is a notebook.
        if sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel"):
            self._draw(line)
            self._due, self._drawn = now + _REDRAW_SECONDS, line
        else:
            if self._is_logged:
                print(line, file=sys.stderr, flush=True)
            self._due = now + _LOG_SECONDS

    def clear(self) -> None:
        if self._drawn:
            self._draw("")

    def _draw(self, line: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{' ' * len(self._drawn)}\r{line}", end="", file=sys.stderr, flush=True)
            return
        # A notebook would keep whatever was printed, as a red block. A display can be emptied again.
        from IPython.display import display

        bundle, name = {"text/plain": line}, f"progress-{self._start}"
        display(bundle, raw=True, display_id=name, update=bool(self._drawn))  # type: ignore[no-untyped-call]

    def __enter__(self) -> Progress:
        self._restart()  # A prepared launch uses one again and again.
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()


def counted(title: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    with Progress(title, is_logged=True) as progress:
        for done, item in enumerate(items):
            progress.report(done / total)
            yield item
