"""What ilref reports about a user's input. Imports nothing, because a lookup loads it."""

from __future__ import annotations


class Diagnostic:
    """One finding. `code` names its record; `line` and `column` count from 1, and 0 means none.

    `file` is None unless the line is one of C. Then it names an included file, or is empty for the compiled one.
    """

    __slots__ = ("code", "column", "file", "line", "message", "severity", "subject", "suggestion", "text")

    def __init__(
        self,
        severity: str,
        code: str,
        message: str,
        line: int = 0,
        column: int = 0,
        text: str = "",
        suggestion: str = "",
        file: str | None = None,
        subject: str = "",
    ) -> None:
        self.severity = severity
        self.code = code
        self.message = message
        self.line = line
        self.column = column
        self.text = text
        self.suggestion = suggestion
        self.file = file
        self.subject = subject  # What it has in common with others that a line need only have one of.

    def render(self, filename: str = "") -> str:
        """The place and message, then the source line with a caret, then the suggestion."""
        if filename := self.file or filename:
            place = ":".join(str(part) for part in (filename, self.line, self.column) if part) + ": "
        else:
            place = f"line {self.line}: " if self.line else ""
        rows = [f"{place}{self.severity}: {self.message} [{self.code}]"]
        if self.text:
            start = max(0, self.column - 100)
            shown = "".join(c if c.isprintable() else " " for c in self.text[start : start + 160])
            rows.append(f"    {shown.rstrip()}")
            if self.column:
                rows.append(" " * (3 + self.column - start) + "^")
        if self.suggestion:
            rows.append(f"    {self.suggestion}")
        return "\n".join(rows)

    def as_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__slots__ if name != "file" or self.file}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Diagnostic) and self.as_dict() == other.as_dict()

    def __hash__(self) -> int:
        return hash((self.code, self.line, self.message))

    def __str__(self) -> str:
        return self.render()

    def __repr__(self) -> str:
        return f"<{self.severity} {self.code} at line {self.line}: {self.message}>"


class Error(Exception):
    """Every failure that input can cause. `diagnostics` holds at least one finding."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return str(self).splitlines()


def error(code: str, message: str, line: int = 0, suggestion: str = "") -> Error:
    """An `Error` with one finding, ready to raise."""
    return Error(Diagnostic("error", code, message, line, suggestion=suggestion))


def wrong_type(name: str, wanted: str, value: object) -> Error:
    """For an argument of the wrong Python type."""
    hint = "read the file first, with `read_text()` or `read_bytes()`" if hasattr(value, "__fspath__") else ""
    return error("bad-argument", f"{name} must be {wanted}, not {type(value).__name__}", suggestion=hint)
