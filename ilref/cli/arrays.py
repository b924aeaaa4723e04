"""The arrays of `ilref run`: read from a word on the command line, then printed or saved."""

import math
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from ilref.cli import files, terminal
from ilref.errors import error
from ilref.examples import picked
from ilref.sim.values import parse_value, read_npy
from ilref.workbench.formats import TYPES, format_of, number_text, viewed
from ilref.workbench.table import excerpt

_SHOW_COMMENT = re.compile(r"^[ \t]*+(?:;|//)[ \t]*+show:(.*)", re.MULTILINE | re.IGNORECASE)
_PADDED = re.compile(r"(.+\.npy)\[ *: *, *: *(\d{1,9}) *\]", re.IGNORECASE)  # Rows with a pitch: `a.npy[:, :100]`.
MOST_ROWS = 64


def read(word: str) -> object:
    if (padded := _PADDED.fullmatch(word)) and (rows := read_npy(padded[1])).ndim > 1:
        return rows[:, : int(padded[2])]
    if not (word.lower().endswith(".npy") or (os.path.isfile(word) and "." in word)):
        return parse_value(word, Path())
    return read_npy(word)


def check_saves(arguments: Namespace) -> None:
    """Refuses a `--save` that would lose a result or a file."""
    paths = [path for _, path in arguments.save]
    if files.STANDARD in paths and (arguments.show or arguments.json or sys.stdout.isatty()):
        arguments.parser.error("`--save NAME=-` writes binary: send it to a pipe, with no --show or --json")
    inputs = [arguments.file, *filter(os.path.isfile, (value.partition("[:")[0] for _, value in arguments.bindings))]
    places = set()
    for path in paths:
        place = path if path == files.STANDARD else os.path.realpath(path)
        if place.casefold() in places:  # Some disks ignore case.
            raise error("would-overwrite", f"two results would be saved to {path}", suggestion="give each its own file")
        places.add(place.casefold())
        files.refuse_overwrite(path, inputs, arguments.force)
        os.stat(os.path.dirname(path) or os.curdir)  # A missing folder is better found before a long run.


def save(arrays: Mapping[str, np.ndarray]) -> None:
    """Writes each array to its path. No file is replaced until all have been written."""
    with ExitStack() as drafts:
        for path, array in arrays.items():
            file = drafts.enter_context(files.opened(path))
            # Given a real file, NumPy cannot write to a pipe, and does not say why a write failed.
            np.save(SimpleNamespace(write=file.write), array)
            file.flush()


def show_comment(expect: Mapping[str, str], mark: str = ";") -> str:
    """The line that makes `ilref run` print the results that an example is about, in their types."""
    words = [f"{name}={format_of(value)}".removesuffix("=auto") for name, value in expect.items()]
    return f"{mark} show: {' '.join(words)}\n" if words else ""


def shown_in(source: str) -> list[str]:
    return [word for line in _SHOW_COMMENT.findall(source) for word in line.split()]


def views_of(words: Iterable[str], view: str | None) -> dict[str, str | None]:
    """A view for each `NAME` or `NAME=VIEW`. The `view` that is given for all of them wins."""
    views = {name: view or own.lower() or None for name, _, own in (word.partition("=") for word in words)}
    for name, own in views.items():
        if own and own not in TYPES:
            raise error("bad-binding", f"{name} cannot be shown as {own!r}", suggestion=f"try {', '.join(TYPES)}")
    return views


def chosen(result: Mapping[str, np.ndarray], name: str, view: str | None) -> np.ndarray:
    """A result such as `g` or `o0.xy`, with its bits read as `view` says."""
    return picked(result, name, TYPES[view] if view else None)


def lines(name: str, array: np.ndarray, view: str | None, is_whole: bool) -> Iterator[str]:
    array = array if view else viewed(array, "auto")
    shown = excerpt(name, array, array.size if is_whole else MOST_ROWS, is_hex=view == "hex")
    yield f"{terminal.paint(name, 'bold')}  {terminal.paint(shown.shape, 'dim')}"
    label_width = max((len(label) for label, _ in shown.rows), default=0)
    cell_width = max((len(cell) for _, cells in shown.rows for cell in cells), default=0)
    for label, cells in shown.rows:
        index = terminal.paint(f"  [{label}]".ljust(label_width + 4), "dim") if label else ""
        yield index + "".join(cell.rjust(cell_width + 2) for cell in cells) if cells else "  … --all prints the rest"


def data(array: np.ndarray, view: str | None) -> list[object]:
    """Nested lists. JSON has no hex, NaN or infinity, so those are strings."""
    if array.ndim > 1:
        return [data(row, view) for row in array]
    if view != "hex" and array.dtype.kind != "f":
        return list(array.tolist())
    texts = [number_text(value, view == "hex") for value in array]
    return [text if view == "hex" or not math.isfinite(float(text)) else float(text) for text in texts]
