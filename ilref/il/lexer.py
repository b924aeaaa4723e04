"""Cuts text into lines, comments and comma-separated pieces, and reads numbers."""

import re
import struct
from collections.abc import Iterable, Iterator

from ilref.errors import error
from ilref.il import limits
from ilref.il.report import Fault, quoted

WORD = 0xFFFFFFFF

COMMENT = re.compile(r";(.*)|/\*(.*?)(?:(\*/)|$)", re.S)
_INTEGER = re.compile(r"[+-]?(?:(0[xX])[0-9a-fA-F]{1,40}|[0-9]{1,40})")
_FLOAT = re.compile(r"([+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)[fF]?")


def split_lines(text: str) -> list[str]:
    # Not `splitlines`, which also breaks at characters that a comment may hold. A C string may bring its NUL.
    text = text.removeprefix("\ufeff").rstrip("\0").replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
    if text.count("\n") >= limits.LINES:
        raise error("too-large", f"the source has more than {limits.LINES:,} lines")
    return text.split("\n")


class Comments:
    """Takes the comments out of successive lines. `opened` is the line of a `/*` that is still open, or 0."""

    def __init__(self) -> None:
        self.opened = 0

    def split(self, lines: Iterable[str]) -> Iterator[tuple[str, str | None]]:
        """Each line's code, with its columns unchanged, and its comment."""
        for number, line in enumerate(lines, 1):
            if self.opened or "/*" in line:
                yield self._split_block(line, number)
            else:
                code, mark, comment = line.partition(";")
                yield code, comment if mark else None

    def _split_block(self, line: str, number: int) -> tuple[str, str | None]:
        comments = []
        reopening = "/*" if self.opened else ""
        start = self.opened or number
        self.opened = 0

        def blank(found: re.Match[str]) -> str:
            line_comment, block_comment, closer = found.groups()
            comments.append(block_comment if line_comment is None else line_comment)
            if line_comment is None and not closer:
                self.opened = number if found.start() else start
            return " " * len(found[0])

        return COMMENT.sub(blank, reopening + line)[len(reopening) :], " ".join(comments)


def pieces(text: str, column: int) -> list[tuple[str, int]]:
    """What stands between the commas of `text`, which starts at `column`, each piece with its own column."""
    found = []
    if text and not text.isspace():
        for piece in text.split(","):
            found.append((piece.strip(), column + len(piece) - len(piece.lstrip())))
            column += len(piece) + 1
    return found


def integer(text: str) -> int | None:
    found = _INTEGER.fullmatch(text)
    return int(text, 16 if found[1] else 10) if found else None


def real(text: str) -> float | None:
    found = _FLOAT.fullmatch(text)
    return float(found[1]) if found else None


def word(text: str, kind: str) -> int:
    """The 32 bits of a number of type uint, int, float, or word, which is whatever its spelling says."""
    whole, fraction = integer(text), real(text)
    if whole is not None and (kind != "float" or fraction is None):
        if not (0 if kind == "uint" else -(2**31)) <= whole <= WORD:
            sort = "unsigned bits" if kind == "uint" else "bits"
            raise Fault("bad-value", f"{quoted(text)} does not fit in 32 {sort}")
        return whole & WORD
    if kind in ("uint", "int"):
        raise Fault("bad-number", f"expected a whole number, not {quoted(text)}")
    if fraction is None:
        raise Fault("bad-number", f"{quoted(text)} is not a number", "write `7`, `7.0` or `0x40E00000`")
    if abs(fraction) >= 2.0**128 - 2.0**103:  # From here on it would round to infinity.
        raise Fault("bad-value", f"{quoted(text)} is too large for a float", "infinity is `0x7F800000`")
    return int.from_bytes(struct.pack("<f", fraction), "little")
