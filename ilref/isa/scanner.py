"""A cursor over the text of a listing, in which case, spacing and line breaks mean nothing."""

import re

from ilref.errors import Diagnostic, Error

NUMBER = r"(?:0x[0-9a-f]{1,8}|\d{1,10})(?![0-9a-f])"
_COMMENT = re.compile(r";.*")
_SPACE = re.compile(r"\s*")
_WORD = re.compile(r"[^\s,]{1,40}|,")


def pattern(source: str) -> re.Pattern[str]:
    """Compiles a pattern in which a space stands for any spacing, or none."""
    return re.compile(source.replace(" ", r"\s*+"), re.IGNORECASE | re.ASCII)


def number(text: str) -> int:
    return int(text, 16 if text[:2].lower() == "0x" else 10)


def plain_lines(text: str) -> list[str]:
    return re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))


def without_comment(line: str) -> str:
    return _COMMENT.sub("", line)


class Scanner:
    def __init__(self, lines: list[str], shown: list[str]) -> None:
        """`lines` hold only instructions, and `shown` are the same lines as the user wrote them."""
        self.text = "\n".join(lines)
        self.shown = shown
        self.line = 1
        self.position = 0
        self._move(0)

    def at_end(self) -> bool:
        return self.position == len(self.text)

    def peek(self, wanted: re.Pattern[str]) -> re.Match[str] | None:
        return wanted.match(self.text, self.position)

    def take(self, wanted: re.Pattern[str]) -> re.Match[str] | None:
        match = wanted.match(self.text, self.position)
        if match:
            self._move(match.end())
        return match

    def expect(self, wanted: re.Pattern[str], description: str) -> re.Match[str]:
        if match := self.take(wanted):
            return match
        word = self.peek(_WORD)
        raise self.fault(
            "bad-listing", f"expected {description}, not {repr(word[0]) if word else 'the end'}", self.position
        )

    def fault(self, code: str, message: str, position: int, suggestion: str = "") -> Error:
        line = self.text.count("\n", 0, position) + 1
        column = position - self.text.rfind("\n", 0, position)
        return Error(Diagnostic("error", code, message, line, column, self.shown[line - 1], suggestion))

    def _move(self, end: int) -> None:
        space = _SPACE.match(self.text, end)
        end = space.end() if space else end
        self.line += self.text.count("\n", self.position, end)
        self.position = end
