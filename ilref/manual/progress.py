"""Says how far a build has got: one line that counts on a terminal, and a line for each step elsewhere."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def report(step: str, done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"{step}: {done} of {total}\x1b[K", end="\n" if done == total else "\r", file=sys.stderr, flush=True)
    elif done in (1, total) or done % 250 == 0:
        print(f"{step}: {done} of {total}", file=sys.stderr, flush=True)


def counted(step: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    for done, item in enumerate(items, 1):
        report(step, done, total)
        yield item
