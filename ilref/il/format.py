"""Canonical text, and tokens, from either form. Both keep comments and leave macros as they are."""

from ilref.il.encode import encode
from ilref.il.printer import script_lines
from ilref.il.reader import outline, parse_source


def format_source(source: str | bytes, keep_bytes: bool = False) -> str:
    """Canonical text. Each line must be readable, but the whole need not be a valid kernel.

    With `keep_bytes`, `ilref.text.encoded` gives back the very bytes of a comment that is not UTF-8.
    """
    script, report = parse_source(source, keep_bytes)
    report.raise_errors()
    lines = script_lines(script)
    kept = [line for line, previous in zip(lines, ["", *lines], strict=False) if line or previous]
    return "\n".join(kept).rstrip() + "\n"


def to_tokens(source: str | bytes) -> bytes:
    """The token stream. It needs a version line and operands of the right kinds, but no declarations."""
    script, report = parse_source(source, keep_bytes=True)
    outline(script, report)
    report.raise_errors()
    data = encode(script, report)
    report.raise_errors()
    return data
