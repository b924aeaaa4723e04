"""Collects the findings about one source."""

from collections.abc import Iterable
from difflib import get_close_matches

from ilref.errors import Diagnostic, Error
from ilref.il import limits
from ilref.il.syntax import Statement


class Fault(Exception):
    """A mistake in a piece of a line, `offset` characters into the piece. Whoever knows the line reports it."""

    def __init__(self, code: str, message: str, suggestion: str = "", offset: int = 0) -> None:
        self.code = code
        self.message = message
        self.suggestion = suggestion
        self.offset = offset


class Report:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        # Sets in order of discovery: each expansion of a macro finds the same things again.
        self._errors: dict[Diagnostic, None] = {}
        self._warnings: dict[Diagnostic, None] = {}
        self.count = 0  # Of all that it was told, repeats too.

    def error_at(self, line: int, column: int, code: str, message: str, suggestion: str = "") -> None:
        self.count += 1
        self._errors[self._finding("error", code, message, line, column, suggestion)] = None
        if len(self._errors) >= limits.FINDINGS:
            last = self._finding("error", "too-large", f"stopped after {limits.FINDINGS:,} errors", 0, 0, "")
            raise Error(*self.findings(), last)

    def warning_at(self, line: int, column: int, code: str, message: str, suggestion: str = "") -> None:
        self.count += 1
        if len(self._warnings) < limits.FINDINGS:
            self._warnings[self._finding("warning", code, message, line, column, suggestion)] = None

    def error(self, where: Statement, code: str, message: str, suggestion: str = "", column: int = 0) -> None:
        self.error_at(where.line, column or where.column, code, message, suggestion)

    def warning(self, where: Statement, code: str, message: str, suggestion: str = "", column: int = 0) -> None:
        self.warning_at(where.line, column or where.column, code, message, suggestion)

    def findings(self) -> list[Diagnostic]:
        return sorted([*self._errors, *self._warnings], key=lambda found: (found.line, found.column))

    def raise_errors(self) -> None:
        """Raises every finding, if there is an error among them."""
        if self._errors:
            raise Error(*self.findings())

    def _finding(self, severity: str, code: str, message: str, line: int, column: int, suggestion: str) -> Diagnostic:
        return Diagnostic(severity, code, message, line, column, self.lines[line - 1] if line else "", suggestion)


def quoted(text: str) -> str:
    """A user's text, short and printable enough for a message."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:60].replace("\t", " "))
    return f"`{shown}...`" if len(text) > 60 else f"`{shown}`"


def closest(word: str, known: Iterable[str]) -> str:
    """The known name that `word` most resembles, in any letter case, or nothing."""
    by_case = {name.lower(): name for name in known}
    return next((by_case[near] for near in get_close_matches(word[:60].lower(), by_case, n=1)), "")


def did_you_mean(word: str, known: Iterable[str]) -> str:
    near = closest(word, known)
    return f"did you mean `{near}`?" if near else ""


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"
