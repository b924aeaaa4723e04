"""Finds where statements that share a line divide, as they do when a C string lacks a `\\n`."""

import re
from collections.abc import Callable
from functools import cache

from ilref.il import grammar, limits

_LONGEST_STATEMENT = 400

Cuts = tuple[int, ...]  # Where each statement starts, and where the last one ends.


class Splitter:
    """One source has a limited number of attempts, so that text which is not IL is still refused quickly."""

    def __init__(self, is_statement: Callable[[str], bool]) -> None:
        self.is_statement = is_statement
        self.attempts = limits.SPLIT_ATTEMPTS

    def splits(self, code: str) -> list[Cuts]:
        """The ways to cut a faulty line into sound statements: none, the only one, or two of several."""
        code = code.rstrip()
        if self.attempts <= 0 or len(code) > limits.JOINED_LENGTH:
            return []
        reached: dict[int, list[Cuts]] = {0: [(0,)]}
        while reached and self.attempts > 0:
            start = min(reached)
            ways = reached.pop(start)
            if start == len(code):
                return ways
            for end in _possible_ends(code, start):
                self.attempts -= 1
                if self.is_statement(code[start:end]):
                    reached[end] = [*reached.get(end, ()), *((*way, end) for way in ways)][:2]
        return []


def _possible_ends(code: str, start: int) -> list[int]:
    ends = [found.start() for found in _opening().finditer(code, start + 1, start + _LONGEST_STATEMENT)]
    return [*ends, len(code)] if start and len(code) <= start + _LONGEST_STATEMENT else ends


@cache
def _opening() -> re.Pattern[str]:
    """Matches, without taking anything, where a mnemonic or a version line starts."""
    return re.compile(f"(?=il_|{'|'.join(grammar.mnemonics())})", re.IGNORECASE)
