"""Shows how far a long run has got, on a terminal or in a notebook."""

from __future__ import annotations

import sys
from time import monotonic

_QUIET_SECONDS = 2.0


class Progress:
    def __init__(self) -> None:
        self._start, self._due, self._shown = 0.0, 0.0, False
        self.__enter__()

    def report(self, fraction: float) -> None:
        if (now := monotonic()) > self._due:
            self._due = now + 0.25
            if sys.stderr.isatty() or "ipykernel" in sys.modules:
                self._shown = True
                print(
                    f"\rrunning: {fraction:4.0%} after {now - self._start:.0f} s", end="", file=sys.stderr, flush=True
                )

    def __enter__(self) -> Progress:
        self._start = monotonic()
        self._due, self._shown = self._start + _QUIET_SECONDS, False
        return self

    def __exit__(self, *_: object) -> None:
        if self._shown:
            print("\r" + " " * 32 + "\r", end="", file=sys.stderr, flush=True)
