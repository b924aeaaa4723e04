"""The arrays of `ilref run`: read from a word on the command line, then printed or saved."""

import math
import os
from collections.abc import Iterator, Mapping
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilref.cli import terminal
from ilref.errors import error
from ilref.manual.tables import table
from ilref.sim.values import parse_value
from ilref.workbench.results import number_text

Array = NDArray[Any]
VIEWS = {"float": np.float32, "int": np.int32, "uint": np.uint32, "hex": np.uint32, "double": np.float64}
MOST_ROWS = 64


def read(word: str) -> Any:
    if not (word.lower().endswith(".npy") or (os.path.isfile(word) and "." in word)):
        return parse_value(word)
    try:
        # Mapped, so that a header which claims more than the file holds is refused and not allocated.
        return np.asarray(np.lib.format.open_memmap(word, mode="r"))
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as fault:
        raise error("bad-binding", f"{word} is not a .npy file of numbers: {fault}") from None


def save(path: str, array: Array) -> None:
    with open(path, "wb") as file:
        np.save(file, array)


def chosen(result: Mapping[str, Array], name: str, view: str | None) -> Array:
    """A result such as `g` or `o0.xy`, with its bits read as `view` says."""
    buffer, _, lanes = name.partition(".")
    if buffer not in result or lanes.strip("xyzw"):
        raise error("bad-binding", f"there is no result {name!r}", suggestion=f"the results are {', '.join(result)}")
    array = np.ascontiguousarray(result[buffer])
    try:
        if lanes:
            array = array.view(array.dtype if array.itemsize == 4 else np.uint32)
            rows = array if array.shape[-1] == 4 else array.reshape(-1, 4)
            array = rows.take(["xyzw".index(lane) for lane in lanes], axis=-1)
        if view and array.shape[-1] * array.itemsize % np.dtype(VIEWS[view]).itemsize:
            array = array.reshape(-1)
        return array.view(VIEWS[view]) if view else array
    except ValueError:
        raise error(
            "bad-binding", f"{name} does not divide into {view or 'lanes'}: it has {array.nbytes} bytes"
        ) from None


def lines(name: str, array: Array, view: str | None, is_whole: bool) -> Iterator[str]:
    shown = table(name, array, array.size if is_whole else MOST_ROWS, is_hex=view == "hex")
    yield f"{terminal.paint(name, 'bold')}  {terminal.paint(shown.shape, 'dim')}"
    label_width = max((len(label) for label, _ in shown.rows), default=0)
    cell_width = max((len(cell) for _, cells in shown.rows for cell in cells), default=0)
    for label, cells in shown.rows:
        index = terminal.paint(f"  [{label}]".ljust(label_width + 4), "dim") if label else ""
        yield index + "".join(cell.rjust(cell_width + 2) for cell in cells) if cells else "  … --all prints the rest"


def data(array: Array, view: str | None) -> Any:
    """Nested lists. JSON has no hex, NaN or infinity, so those are strings."""
    if array.ndim > 1:
        return [data(row, view) for row in array]
    if view != "hex" and array.dtype.kind != "f":
        return array.tolist()
    texts = [number_text(value, view == "hex") for value in array]
    return [text if view == "hex" or not math.isfinite(float(text)) else float(text) for text in texts]
