"""An array as rows of text: a page of them for the workbench, or the first few for the manual and the terminal."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ilref.workbench.formats import number_text, type_name
from ilref.workbench.protocol import Output

PAGE_ROWS = 64
WIDEST_ROW, WRAPPED_ROW = 8, 4

Row = tuple[str, list[str]]  # Its index, and its cells.


class _Layout:
    """A row is the last axis if that is short, and otherwise four elements."""

    def __init__(self, array: np.ndarray) -> None:
        self.size = array.size
        self.shape = array.shape[:-1] if array.ndim > 2 and array.shape[-1] == 1 else array.shape or (1,)
        self.is_grid = len(self.shape) > 1 and self.shape[-1] <= WIDEST_ROW
        self.width = self.shape[-1] if self.is_grid else WRAPPED_ROW if self.size > 6 else self.size
        self.starts = range(0, self.size, max(self.width, 1))

    def row(self, start: int, cell: Callable[[int], str]) -> Row:
        index = np.unravel_index(start, self.shape)
        label = ",".join(map(str, index[:-1] if self.is_grid else index))
        return label, [cell(at) for at in range(start, min(start + self.width, self.size))]


def table(array: np.ndarray, format: str, page: int) -> Output:
    layout, flat = _Layout(array), array.reshape(-1)
    pages = range(0, len(layout.starts), PAGE_ROWS)
    first = min(page, len(pages) - 1) * PAGE_ROWS
    starts = layout.starts[first : first + PAGE_ROWS]
    rows = [layout.row(start, lambda at: number_text(flat[at], format == "hex")) for start in starts]
    numbered = [f"{'' if layout.is_grid else '+'}{n}" for n in range(layout.width)]
    heads = list("xyzw") if layout.is_grid and layout.width == 4 else numbered
    return {"heads": heads, "rows": [[label, *cells] for label, cells in rows], "pages": len(pages)}


@dataclass
class Excerpt:
    name: str
    shape: str
    rows: list[Row]


def excerpt(name: str, array: np.ndarray, most_rows: int, is_hex: bool = False, like: str = "") -> Excerpt:
    """`like` is the array as an example wrote it. Each number is then shown in the style of its counterpart there."""
    kind, _, body = like.rpartition(":")
    written = re.findall(r"[^\s,\[\]]+", body)
    layout, flat = _Layout(array), array.reshape(-1)

    def cell(at: int) -> str:
        model = written[at].lower() if len(written) == array.size else ""
        if is_hex or kind == "hex" or "0x" in model:
            return number_text(flat[at], is_hex=True)
        if kind == "raw":
            return str(flat[at].view(np.int32 if model.lstrip("-").isdigit() else np.float32))
        return number_text(flat[at])

    rows = [layout.row(start, cell) for start in layout.starts[:most_rows]]
    if len(layout.starts) == 1:
        rows = [("", cells) for _, cells in rows]
    elif len(layout.starts) > most_rows:
        rows.append(("…", []))
    return Excerpt(name, f"{kind or type_name(array)}{list(array.shape)}", rows)
