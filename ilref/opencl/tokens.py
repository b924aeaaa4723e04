"""Cuts a file into the preprocessor's tokens, each of which knows its place, and reports faults there."""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass, field

from ilref.errors import Diagnostic, Error
from ilref.opencl import limits

_BLANKS = r"[ \t\f\v\0\xa0\x1a]*+"
_SPACE = rf"{_BLANKS}(?>(?:(?://[^\n]*+|/\*[^*]*+\*++(?>(?:[^*/][^*]*+\*++)*)/){_BLANKS})*)"
_KINDS = {
    "string": r'(?:L|u8)?"(?>(?:[^"\\\n]|\\[^\n])*)"',
    "character": r"L?'(?>(?:[^'\\\n]|\\[^\n])+)'",
    "name": r"[^\W\d]\w*+",
    "number": r"\.?[0-9](?>(?:[eEpP][+-]|[\w.])*)",
    "unclosed": r"/\*.*",
    "mark": r"\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||##|[-+*/%&|^<>=!]=|[-+*/%&|^<>=!~?:;,.()\[\]{}#]",
    "stray": r"[\"'][^\n]*+|.",
}
_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()), re.DOTALL)
# The commonest tokens are tried first.
_SPACE_AND_TOKEN = re.compile(rf"({_SPACE})([\n(),;\[\]]|{'|'.join(_KINDS.values())})", re.DOTALL)


class Source:
    """A file. The one that is compiled has the name "", so that the caller can supply its own."""

    def __init__(self, name: str, text: str, first_line: int = 1) -> None:
        self.name, self.first_line = name, first_line
        self.lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        self.starts: list[int] = []  # Where each line begins, once those that end in a backslash are joined.
        pieces, length = [], 0
        for line in self.lines:
            self.starts.append(length)
            trimmed = line.rstrip(" \t")
            pieces.append(trimmed[:-1] if trimmed.endswith("\\") else line + "\n")
            length += len(pieces[-1])
        self.text = "".join(pieces) + "\n"

    def logical_lines(self) -> list[list[Token]]:
        lines: list[list[Token]] = []
        line: list[Token] = []
        pieces, offset, kinds = _SPACE_AND_TOKEN.split(self.text, limits.TOKENS + 1), 0, dict[str, str]()
        for space, text in zip(pieces[1::3], pieces[2::3], strict=True):
            offset += len(space)
            if text != "\n":
                kind = kinds.get(text) or kinds.setdefault(text, _kind(text))
                line.append(Token(kind, text, self, offset, space != "" or not line))
            elif line:
                lines.append(line)
                line = []
            offset += len(text)
        if line and line[-1].kind == "unclosed":
            raise Fault(line[-1], "c-syntax", "this comment is never closed")
        if offset < len(self.text):
            raise TooLarge(Token("", "", self, offset), f"the file has more than {limits.TOKENS:,} tokens")
        return lines


@dataclass(slots=True, eq=False)
class Token:
    """Doubles as a place. One that a macro made stands where the macro was used."""

    kind: str  # One of `_KINDS`.
    text: str
    source: Source
    offset: int
    spaced: bool = False
    spelled: Token | None = None  # Its place in the macro's definition.
    finished: bool = False  # Names a macro from inside that macro, and so never expands.
    # The parser fills these in, with which this serves pycparser as a token too.
    type: str = field(init=False, repr=False)
    value: str = field(init=False, repr=False)

    @property
    def row(self) -> int:
        return bisect_right(self.source.starts, self.offset) - 1

    @property
    def line(self) -> int:
        return self.row + self.source.first_line

    @property
    def line_text(self) -> str:
        return self.source.lines[self.row]

    @property
    def is_literal(self) -> bool:
        return self.kind in ("string", "character")

    @property
    def is_wide(self) -> bool:
        """Whether it is a literal with a prefix, as `L"a"` is."""
        return self.is_literal and self.text[0] not in "\"'"

    def used_at(self, use: Token) -> Token:
        """This token of a macro's definition, where the macro is used."""
        return Token(self.kind, self.text, use.source, use.offset, self.spaced, self)

    def replaced(self, kind: str, text: str) -> Token:
        return Token(kind, text, self.source, self.offset, self.spaced, self.spelled)


def _kind(text: str) -> str:
    found = _KIND.fullmatch(text)
    return (found and found.lastgroup) or ""


def kind_of(text: str) -> str | None:
    """None unless the text is exactly one token."""
    return None if (kind := _kind(text)) in ("", "unclosed") else kind


class Fault(Exception):
    """Ends the work on one statement or declaration. Without a message, it follows from an earlier fault."""

    def __init__(self, at: Token, code: str, message: str = "", suggestion: str = "") -> None:
        self.at, self.code, self.message, self.suggestion = at, code, message, suggestion

    def diagnostic(self) -> Diagnostic:
        at, suggestion = self.at, self.suggestion
        if at.spelled and not suggestion and not at.spelled.source.name.startswith("<"):
            place = f"{at.spelled.source.name}:" if at.spelled.source.name else "line "
            suggestion = f"this comes from the macro at {place}{at.spelled.line}: {at.spelled.line_text.strip():.120}"
        column = at.offset - at.source.starts[at.row] + 1
        message = self.message if len(self.message) < 400 else self.message[:400] + "..."
        return Diagnostic("error", self.code, message, at.line, column, at.line_text, suggestion, at.source.name)


class TooLarge(Error):
    """Ends the whole compilation."""

    def __init__(self, at: Token, message: str) -> None:
        super().__init__(Fault(at, "too-large", message).diagnostic())


class Report:
    """Gathers the faults of all stages, so that a file's errors come in one go."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int, str], Diagnostic] = {}

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, fault: Fault) -> None:
        if fault.message:
            found = fault.diagnostic()
            self._found.setdefault((found.file or "", found.line, found.column, found.message), found)
        if len(self._found) >= limits.FINDINGS:
            self.raise_any()

    def raise_any(self) -> None:
        if self._found:
            raise Error(*(self._found[key] for key in sorted(self._found))) from None
