"""Reads an array's bits as one type or another, and writes its numbers."""

import numpy as np

TYPES = {"float": np.float32, "int": np.int32, "uint": np.uint32, "hex": np.uint32, "double": np.float64}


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
    return {"f32": "float", "f64": "double", "i32": "int", "u32": "uint"}.get(kind, "auto")


def describe(array: np.ndarray) -> str:
    return f"{array.dtype.kind}{8 * array.itemsize} {'×'.join(map(str, array.shape))}"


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
