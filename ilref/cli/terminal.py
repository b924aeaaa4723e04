"""Text for a terminal or a pipe. A lookup runs through this module, so it avoids `re`, `textwrap` and `shutil`."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import TextIO

    from ilref.errors import Diagnostic

STYLES = {"bold": "1", "dim": "2", "code": "36", "heading": "1;34", "error": "1;31", "warning": "1;33"}
WIDEST, NARROWEST, WIDEST_LABEL = 100, 30, 26
RESET = "\x1b[0m"
_UNPRINTABLE = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], " ")


def paint(text: str, style: str, stream: TextIO | None = None) -> str:
    is_plain = not (stream or sys.stdout).isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if is_plain or not text else f"\x1b[{STYLES[style]}m{text}{RESET}"


def harmless(text: str) -> str:
    """A user's text without the characters that a terminal would obey."""
    return text if text.replace("\n", "").isprintable() else text.translate(_UNPRINTABLE)


def width(stream: TextIO | None = None) -> int:
    try:
        return max(NARROWEST, min(WIDEST, os.get_terminal_size((stream or sys.stdout).fileno()).columns or WIDEST))
    except OSError:
        return WIDEST


def visible_length(text: str) -> int:
    if "\x1b" not in text:
        return len(text)
    return len(text) - sum(code.index("m") + 2 for code in text.split("\x1b")[1:])


def wrapped(text: str, lead: str = "", stream: TextIO | None = None) -> Iterator[str]:
    """One paragraph of Markdown. `lead` starts the first line, and the others are indented as far."""
    indent, limit = visible_length(lead), width(stream)
    line, length = lead, indent
    for word in inline(text).split():
        size = visible_length(word)
        if length > indent and length + size > limit:
            yield line.rstrip()
            line, length = " " * indent, indent
        line, length = f"{line}{word} ", length + size + 1
    yield line.rstrip()


def inline(text: str) -> str:
    """Code is coloured, or keeps its backticks where there is no colour. Bold and links lose their marks."""
    shown, is_bold = [], False
    for at, piece in enumerate(harmless(text).split("`")):
        if at % 2:
            painted = paint(piece, "code")
            shown.append(f"`{piece}`" if painted == piece else painted)
            continue
        for number, run in enumerate(_without_links(piece).split("**")):
            is_bold ^= number > 0
            shown.append(" ".join(paint(word, "bold") for word in run.split(" ")) if is_bold else run)
    return "".join(shown)


def _without_links(text: str) -> str:
    while "](" in text:
        before, _, after = text.partition("](")
        text = "".join(before.rsplit("[", 1)) + after.partition(")")[2]
    return text


def prose(markdown: str, indent: str = "  ") -> Iterator[str]:
    """Paragraphs, lists, tables and code blocks."""
    for at, part in enumerate(f"\n{markdown}".split("\n```")):
        if at % 2:
            yield from [*listing(part.partition("\n")[2], indent + "    "), ""]
            continue
        for block in filter(None, (block.strip("\n") for block in part.split("\n\n"))):
            yield from [*_block(block, indent), ""]


def _block(block: str, indent: str) -> Iterator[str]:
    lines = block.split("\n")
    if block.startswith("|"):
        rows = [line.replace("\\|", "¦").strip("|").split("|") for line in lines if line.strip("|-: ")]
        yield from _prose_table([[cell.strip().replace("¦", "|") for cell in row] for row in rows], indent)
    elif block.startswith("    "):
        yield from listing(block, indent)
    elif block.startswith("#"):
        yield indent + paint(block.lstrip("# "), "bold")
    else:
        items = [["", ""]]
        for line in lines:
            mark, _, rest = line.partition(" ")
            # A sentence may end in a number, so a numbered item counts only in a list that starts at 1.
            is_numbered = mark.endswith(".") and mark[:-1].isdigit() and (mark == "1." or len(items) > 1)
            if mark in ("-", "*") or is_numbered:
                items.append([f"{mark} ", rest])
            else:
                items[-1][1] += f" {line}"
        for mark, text in items:
            yield from wrapped(text, indent + mark) if text else ()


def _prose_table(rows: list[list[str]], indent: str) -> Iterator[str]:
    """As columns if they fit, and otherwise with each row as a list of its cells."""
    widths = [max(visible_length(inline(cell)) for cell in column) + 2 for column in zip(*rows, strict=False)]
    if sum(widths[:-1]) + min(widths[-1], NARROWEST) < width():
        yield from table([[f"**{cell}**" for cell in rows[0]], *rows[1:]], indent, widest=WIDEST)
        return
    for first, *cells in rows[1:]:
        yield from wrapped(first, indent)
        for heading, cell in zip(rows[0][1:], cells, strict=False):
            yield from wrapped(f"{heading}: {cell}", indent + "    ")


def table(rows: Sequence[Sequence[str]], indent: str = "  ", widest: int = WIDEST_LABEL) -> Iterator[str]:
    """Columns of Markdown, of which the last is wrapped. A cell that is too wide gets a line to itself."""
    labels = [[inline(cell) for cell in row[:-1]] for row in rows]
    widths = [
        max((size for size in map(visible_length, column) if size <= widest), default=2) + 2
        for column in zip(*labels, strict=False)
    ]
    for cells, row in zip(labels, rows, strict=True):
        padded = (cell + " " * max(2, size - visible_length(cell)) for cell, size in zip(cells, widths, strict=False))
        lead, margin = indent + "".join(padded), len(indent) + sum(widths)
        if visible_length(lead) > margin:
            yield lead.rstrip()
            lead = " " * margin
        yield from wrapped(row[-1], lead)


def listing(source: str, indent: str = "") -> Iterator[str]:
    """Code, with its mnemonics and comments coloured."""
    for line in harmless(source).rstrip().split("\n"):
        code, mark, comment = line.partition(";")
        mnemonic = next((word for word in code.split() if word[0].isalpha() and word[1:] != ":"), "")
        yield (indent + code.replace(mnemonic, paint(mnemonic, "code"), 1) + paint(mark + comment, "dim")).rstrip()


def print_lines(lines: Iterable[str]) -> None:
    print("\n".join(lines).rstrip("\n"))


def json_text(data: object) -> str:
    import json

    return json.dumps(data, indent=2, allow_nan=False)


def print_json(data: object) -> None:
    print(json_text(data))


def report(diagnostics: Iterable[Diagnostic], filename: str = "", stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    for found in diagnostics:
        label = f"{found.severity}:"
        text = harmless(found.render(filename)).replace(label, paint(label, found.severity, stream), 1)
        if stream.isatty() and found.suggestion and "\n" not in found.suggestion:
            text = "\n".join([text.rpartition("\n")[0], *wrapped(found.suggestion, "    ", stream)])
        print(text, file=stream)
