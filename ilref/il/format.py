"""Canonical text, and tokens, from either form. Both keep comments and leave macros as they are."""

from ilref.il.encode import encode
from ilref.il.printer import script_lines
from ilref.il.reader import outline, parse_source


def format_source(source: str | bytes) -> str:
    """Canonical text. Each line must be readable, but the whole need not be a valid kernel."""
    script, report = parse_source(source)
    report.raise_errors()
    lines = script_lines(script)
    kept = [line for line, previous in zip(lines, ["", *lines], strict=False) if line or previous]
    return "\n".join(kept).rstrip() + "\n"


def to_tokens(source: str | bytes) -> bytes:
    """The token stream. It needs a version line and operands of the right kinds, but no declarations."""
    script, report = parse_source(source)
    outline(script, report)
    report.raise_errors()
    data = encode(script, report)
    report.raise_errors()
    return data
