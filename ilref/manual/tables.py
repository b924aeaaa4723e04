"""Arrays as rows of text, for the examples in the manual and the results in a terminal."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilref.workbench.formats import number_text

WIDEST_ROW, WRAPPED_ROW = 8, 4


@dataclass
class Table:
    name: str
    shape: str
    rows: list[tuple[str, list[str]]]  # Each row's index, and its cells.


def table(name: str, array: NDArray[Any], most_rows: int, is_hex: bool = False, like: str = "") -> Table:
    """`like` is the array as an example wrote it. Each number is then shown in the style of its counterpart there."""
    kind, _, body = like.rpartition(":")
    written = re.findall(r"[^\s,\[\]]+", body)
    flat = array.reshape(-1)

    def cell(at: int) -> str:
        model = written[at].lower() if len(written) == array.size else ""
        if is_hex or kind == "hex" or "0x" in model:
            return number_text(flat[at], is_hex=True)
        if kind == "raw":
            return str(flat[at].view(np.int32 if model.lstrip("-").isdigit() else np.float32))
        return number_text(flat[at])

    shape = array.shape[:-1] if array.ndim > 2 and array.shape[-1] == 1 else array.shape
    is_grid = len(shape) > 1 and shape[-1] <= WIDEST_ROW
    width = shape[-1] if is_grid else WRAPPED_ROW if array.size > 6 else array.size
    starts = range(0, array.size, max(width, 1))
    rows = []
    for start in starts[:most_rows]:
        index = np.unravel_index(start, shape or (1,))
        label = ",".join(map(str, index[:-1] if is_grid else index)) if len(starts) > 1 else ""
        rows.append((label, [cell(at) for at in range(start, min(start + width, array.size))]))
    if len(starts) > most_rows:
        rows.append(("…", []))
    dtype = kind or f"{array.dtype.kind}{8 * array.itemsize}"
    return Table(name, f"{dtype}{list(array.shape)}", rows)
