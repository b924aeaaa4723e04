"""Reads an array's bits as one type or another, and writes its numbers."""

import numpy as np

from ilref.sim import values

# Each way to show a result, with the name of its type in a binding.
_TYPE_NAMES = {"float": "f32", "int": "i32", "uint": "u32", "hex": "hex", "double": "f64"}
TYPES = {format: values.TYPES[name] for format, name in _TYPE_NAMES.items()}


def number_text(value: np.generic, is_hex: bool = False) -> str:
    """The shortest text that gives the same number back."""
    if is_hex:
        return f"0x{int(value.view(f'u{value.itemsize}')):0{2 * value.itemsize}X}"
    return str(value).removesuffix(".0")


def format_of(expected: str) -> str:
    """How to read a result that an example expects to be, say, `u32:[1, 2]`."""
    kind = expected.partition(":")[0]
    if kind in ("hex", "raw", "i64", "u64") or "0x" in expected:
        return "hex"
    return next((format for format, name in _TYPE_NAMES.items() if name == kind), "auto")


def type_name(array: np.ndarray) -> str:
    return "records" if array.dtype.kind == "V" else f"{array.dtype.kind}{8 * array.itemsize}"


def describe(array: np.ndarray) -> str:
    return f"{type_name(array)} {'×'.join(map(str, array.shape))}"


def viewed(array: np.ndarray, format: str) -> np.ndarray:
    """The same bits as another type. A last few bytes that make no whole element are left out."""
    array = np.atleast_1d(np.ascontiguousarray(array))
    dtype = np.dtype(TYPES[format]) if format in TYPES else _likely_type(array)
    if array.shape[-1] * array.itemsize % dtype.itemsize:
        data = array.reshape(-1).view(np.uint8)
        return data[: data.size - data.size % dtype.itemsize].view(dtype) if data.size >= dtype.itemsize else array
    return array.view(dtype)


def _likely_type(array: np.ndarray) -> np.dtype:
    """Outputs are floats unless bound, but small integers read as floats are denormals, which no kernel computes."""
    if array.dtype != np.float32:
        return array.dtype
    words = array.reshape(-1)[: 1 << 16].view(np.int32)
    is_small = (words > -(1 << 22)) & (words < 1 << 23)
    return np.dtype(np.int32 if is_small.all() and words.any() else np.float32)
