"""A run's arrays as tables of text and as pictures."""

import base64
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilref.sim.grid import Grid
from ilref.sim.launch import Result
from ilref.workbench.state import State

Array = NDArray[Any]
TYPES = {"float": np.float32, "int": np.int32, "uint": np.uint32, "hex": np.uint32, "double": np.float64}
PAGE_ROWS = 64
LARGEST_PICTURE = 256  # Pixels on a side. A larger result is thinned out.
# From the least value to the greatest, for a picture of one lane.
RAMP = np.array([(22, 24, 64), (36, 80, 199), (40, 170, 170), (250, 226, 90)], np.float64)


def number_text(value: Any, is_hex: bool = False) -> str:
    """The shortest text that gives the same number back."""
    if is_hex:
        return f"0x{int(value.view(f'u{value.itemsize}')):0{2 * value.itemsize}X}"
    return str(value).removesuffix(".0")


def format_of(expected: str) -> str:
    """How to read a result that an example expects to be, say, `u32:[1, 2]`."""
    kind = expected.partition(":")[0]
    if kind in ("hex", "raw", "i64", "u64") or "0x" in expected:
        return "hex"
    return {"f32": "float", "f64": "double", "i32": "int", "u32": "uint"}.get(kind, "auto")


def results(result: Result, state: State, grid: Grid) -> list[dict[str, Any]]:
    """What the kernel wrote; a buffer that it only read comes back read-only."""
    width = grid.extent[0] * (grid.group_size or (1,))[0]
    shown = []
    for name, array in result.items():
        if array.flags.writeable and array.size:
            values = viewed(array, state.format)
            body = _picture(values, width) if state.show == "picture" else table(values, state.format, state.page)
            shown.append({"name": name, "shape": describe(values)} | body)
    return shown


def describe(array: Array) -> str:
    return f"{array.dtype.kind}{8 * array.itemsize} {'×'.join(map(str, array.shape))}"


def viewed(array: Array, format: str) -> Array:
    """The same bits as another type. A last few bytes that make no whole element are left out."""
    array = np.atleast_1d(np.ascontiguousarray(array))
    dtype = np.dtype(TYPES[format] if format in TYPES else _likely_type(array))
    if array.shape[-1] * array.itemsize % dtype.itemsize:
        data = array.reshape(-1).view(np.uint8)
        return data[: data.size - data.size % dtype.itemsize].view(dtype) if data.size >= dtype.itemsize else array
    return array.view(dtype)


def _likely_type(array: Array) -> Any:
    """Outputs are floats unless bound, but small integers read as floats are denormals, which no kernel computes."""
    if array.dtype != np.float32:
        return array.dtype
    words = array.reshape(-1)[: 1 << 16].view(np.int32)
    is_small = (words > -(1 << 22)) & (words < 1 << 23)
    return np.int32 if is_small.all() and words.any() else np.float32


def table(array: Array, format: str, page: int) -> dict[str, Any]:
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


def _picture(array: Array, launch_width: int) -> dict[str, Any]:
    """Lanes x, y and z are red, green and blue. One lane, or lanes that are all alike, take a ramp of colours."""
    grid = _as_grid(array, launch_width)
    step = math.ceil(max(grid.shape[:2]) / LARGEST_PICTURE)
    with np.errstate(all="ignore"):
        values = grid[::step, ::step, :3].astype(np.float64)
        if not values[..., 1:].any() or (values == values[..., :1]).all():
            values = values[..., :1]
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
        if values.shape[-1] > 1 and low >= 0 and high <= 1:
            low, high = 0.0, 1.0
        scaled = np.clip(np.nan_to_num((values - low) / (high - low)), 0, 1)
    pixels = np.zeros((*values.shape[:2], 4), np.uint8)
    if values.shape[-1] == 1:
        stops = np.linspace(0, 1, len(RAMP))
        pixels[..., :3] = np.stack([np.interp(scaled[..., 0], stops, channel) for channel in RAMP.T], axis=-1).round()
        legend = f"dark blue is {low:g} and yellow {high:g}"
    else:
        pixels[..., : values.shape[-1]] = (scaled * 255).round()
        legend = f"x, y and z are red, green and blue, from {low:g} to {high:g}"
    pixels[..., 3] = np.where(np.isnan(values).any(axis=-1), 0, 255)
    data = base64.b64encode(pixels.tobytes()).decode()
    return {"width": pixels.shape[1], "height": pixels.shape[0], "pixels": data, "legend": legend}


def _as_grid(array: Array, launch_width: int) -> Array:
    """Rows, columns and lanes. A flat buffer is folded at the width of the launch."""
    if array.ndim >= 3:
        return array.reshape(-1, *array.shape[-2:])
    if array.ndim == 2 and array.shape[1] > 4:
        return array[..., None]
    elements = array.reshape(len(array), -1)
    return elements.reshape(-1, launch_width if len(elements) % launch_width == 0 else len(elements), elements.shape[1])
