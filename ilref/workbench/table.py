"""An array as a table of text, a page at a time."""

import math

import numpy as np

from ilref.workbench.formats import number_text
from ilref.workbench.protocol import Output

PAGE_ROWS = 64


def table(array: np.ndarray, format: str, page: int) -> Output:
    """One page of rows. A row is the last axis if that is short, and otherwise four elements."""
    is_grid = array.ndim > 1 and 1 < array.shape[-1] <= 8
    width = array.shape[-1] if is_grid else min(4, array.size)
    flat, count = array.reshape(-1), math.ceil(array.size / width)
    pages = math.ceil(count / PAGE_ROWS)
    first = min(page, pages - 1) * PAGE_ROWS
    rows = []
    for start in range(first * width, min(first + PAGE_ROWS, count) * width, width):
        index = np.unravel_index(start, array.shape)
        cells = [number_text(value, format == "hex") for value in flat[start : start + width]]
        rows.append([",".join(map(str, index[:-1] if is_grid else index)), *cells])
    heads = list("xyzw") if is_grid and width == 4 else [f"{'' if is_grid else '+'}{n}" for n in range(width)]
    return {"heads": heads, "rows": rows, "pages": pages}
