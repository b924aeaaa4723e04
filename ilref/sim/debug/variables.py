"""Reads the variables of OpenCL C out of a recording's registers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ilref.opencl.linemap import CVariable
from ilref.opencl.types import NAMED, UINT

LaneBits = Callable[
    [str], int | None
]  # Of a lane such as "r0.x" or "x0[2].y", or a word such as "lds[3]"; None if it is unwritten.
_MOST_SHOWN = 16


def value_of(variable: CVariable, bits: LaneBits, most: int) -> object:
    """A number, or nested lists of them. What is unwritten is None, and a pointer is its offset in bytes.

    Of an array with more than `most` numbers, only so many come, in one flat list.
    """
    kind = NAMED.get(variable.type.partition("[")[0], UINT)
    letter = "f" if kind.is_float else "i" if kind.signed else "u"
    dtype, shape = np.dtype(f"<{letter}{kind.scalar.size or 4}"), [kind.width] * (kind.width > 1)
    if "*" not in variable.type:
        shape[:0] = map(int, re.findall(r"\[(\d{1,9})\]", variable.type))
    in_memory = variable.offset is not None
    stored = [*shape[:-1], 4] if in_memory and kind.width == 3 else shape
    count = int(np.prod(stored, dtype=object))
    if count > most:
        stored = shape = [count := most]
    step = dtype.itemsize if in_memory else max(dtype.itemsize, 4)
    starts = (variable.offset or 0) + step * np.arange(count)
    first, last = (variable.offset or 0) // 4, ((variable.offset or 0) + step * count + 3) // 4
    words = [bits(lane) for lane in _lanes(variable.operands, range(first, last))]
    data = np.array([word or 0 for word in words], "<u4").tobytes()
    values: NDArray[np.object_] = np.empty(count, object)
    for k, start in enumerate(starts - 4 * first):
        values[k] = None if words[start // 4] is None else np.frombuffer(data, dtype, 1, start)[0].item()
    return (values.reshape(stored)[..., : shape[-1]] if shape else values.reshape(())).tolist()


def _lanes(operands: tuple[str, ...], words: range) -> Iterator[str]:
    array, _, only_x = operands[0].partition(".")
    listed = [
        f"{name}.{letter}" for name, _, letters in (each.partition(".") for each in operands) for letter in letters
    ]
    for k in words:
        if array == "lds":
            yield f"lds[{k}]"
        elif array.startswith("x"):
            yield f"{array}[{k}].x" if only_x else f"{array}[{k // 4}].{'xyzw'[k % 4]}"
        else:
            yield listed[k] if k < len(listed) else ""


def text_of(value: object, variable: CVariable) -> str:
    if isinstance(value, list):
        shown = [text_of(each, variable) for each in value[:_MOST_SHOWN]] + ["..."] * (len(value) > _MOST_SHOWN)
        return f"({', '.join(shown)})"
    if isinstance(value, float) and variable.type.startswith("float"):
        return str(np.float32(value))
    return "-" if value is None else f"byte {value}" if "*" in variable.type else str(value)
