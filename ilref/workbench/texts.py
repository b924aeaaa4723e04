"""Arguments that exist as Python values, as the lines of text that a workbench shows for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ilref.sim.values import Stated, format_value
from ilref.workbench.formats import describe

Arguments = dict[str, Any]  # The keywords of `Kernel.run`.
# The value that stands behind each name and text. It is used for as long as the reader leaves that text alone.
Held = dict[tuple[str, str], object]
# A larger array is only described, so it cannot be edited, or run in a built book.
MOST_ELEMENTS = 1 << 16
LONGEST_PLAIN = 8


def texts_of(arguments: Mapping[str, object]) -> tuple[dict[str, str], Held]:
    texts = {name: _text(value) for name, value in arguments.items()}
    return texts, {(name, texts[name]): value for name, value in arguments.items() if not isinstance(value, str)}


def _text(value: object) -> str:
    """Text that reads back as the value, or else a description of it."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes | bytearray):
        value = np.frombuffer(value, np.uint8)
    if isinstance(value, np.ndarray):
        text = _array_text(value)
        # `f64:` would state the type, and an edit would then change how the array is bound.
        is_unstated = value.itemsize == 8 and not isinstance(value, Stated) and not text.startswith("<")
        return f"{value.dtype}:{text.partition(':')[2]}" if is_unstated else text
    try:
        if isinstance(value, list | tuple) and any(isinstance(item, np.ndarray) for item in value):
            value = np.asarray(value).tolist()
        return format_value(value)
    except (TypeError, ValueError, StopIteration):
        return f"<{type(value).__name__}, held in Python>"


def _array_text(array: np.ndarray) -> str:
    if array.dtype.kind in "iuf" and array.dtype.isnative and array.itemsize <= 8:
        if array.size > LONGEST_PLAIN and (maker := _maker(array.reshape(-1))):
            return f"{describe(array).split()[0]}:{maker}({','.join(map(str, array.shape))})"
        if array.size <= MOST_ELEMENTS:
            return format_value(array)
    return f"<{describe(array)}, held in Python>"


def _maker(flat: np.ndarray) -> str:
    """The function of `ilref.sim.values` that makes these very bits, if there is one."""
    for name in ("zeros", "ones", "arange"):
        starts = (getattr(np, name)(size, dtype=flat.dtype) for size in (LONGEST_PLAIN, flat.size))
        if all(start.tobytes() == flat[: start.size].tobytes() for start in starts):
            return name
    return ""
