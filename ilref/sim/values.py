"""Bindings and options as short text, for the command line, examples and the workbench."""

from __future__ import annotations

import ast
import base64
import json
import math
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from ilref.errors import error
from ilref.ir.bits import word_bits

TYPES: dict[str, type[np.number]] = {
    **{"f32": np.float32, "f64": np.float64, "f16": np.float16, "i32": np.int32, "u32": np.uint32},
    **{"i64": np.int64, "u64": np.uint64, "i16": np.int16, "u16": np.uint16, "i8": np.int8, "u8": np.uint8},
    **{"hex": np.uint32, "raw": np.uint32},
    # As a NumPy array of that type would be, these are converted if the kernel reads 32-bit floats.
    **{"float64": np.float64, "int64": np.int64, "uint64": np.uint64},
}
_STATED = ("f64", "i64", "u64")
MOST_ELEMENTS = 1 << 27
_NAMES = {"inf": math.inf, "nan": math.nan, "true": True, "false": False}
_MAKERS = {"zeros": np.zeros, "ones": np.ones, "arange": np.arange}


class Stated(np.ndarray):
    """A 64-bit array whose type was written out, as in `f64:[1]`, so that a kernel gets its bits whatever it does."""

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def parse_value(text: str, folder: Path | None = None) -> Any:
    """`f32:[[1, 2]]` and `u32:zeros(4, 4)` are arrays; `[1, 2]` is a list, and `4,1` a tuple.

    `f32:file(name)` reads a `.npy` file, but only in a `folder` that the caller names.
    """
    kind, colon, rest = text.strip().partition(":")
    if not (colon and kind.lower() in TYPES):
        kind, rest = "", text.strip()
    if kind.lower() == "hex" and "(" not in rest:
        rest = re.sub(r"\b(?!0[xX])\w+", r"0x\g<0>", rest)
    try:
        node = ast.parse(rest.strip(), mode="eval").body
        if kind or isinstance(node, ast.Call):
            array = _array(kind.lower() or "f32", node, folder)
            return array.view(Stated) if kind.lower() in _STATED else array
        if isinstance(node, ast.List):
            _numbers(node)
        return parse_values(_literal(node), folder) if isinstance(node, ast.Dict) else _literal(node)
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError, zlib.error) as fault:
        reason = fault.msg if isinstance(fault, SyntaxError) else fault
        hint = f"write a type and a list, as in f32:[[1, 2]], or u32:zeros(4, 4); the types are {', '.join(TYPES)}"
        raise error("bad-binding", f"cannot read the value {text[:60]!r}: {reason}", suggestion=hint) from None


def parse_values(value: Any, folder: Path | None = None) -> Any:
    """Turns each typed string inside plain data into its array."""
    if isinstance(value, Mapping):
        return {key: parse_values(item, folder) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(parse_values(item, folder) for item in value)
    return parse_value(value, folder) if isinstance(value, str) and value.partition(":")[0] in TYPES else value


def type_name(array: np.ndarray) -> str:
    return next(name for name, dtype in TYPES.items() if dtype == array.dtype)


def packed_value(array: np.ndarray) -> str:
    """Text that `parse_value` reads back bit for bit, and that is short if the array is regular."""
    data = base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()
    return f"{type_name(array)}:packed({','.join(map(str, array.shape))},'{data}')"


def read_npy(path: str | Path) -> np.ndarray:
    try:
        # Mapped, so that a header which claims more than the file holds is refused and not allocated.
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as fault:
        raise error("bad-binding", f"{path} is not a .npy file of numbers: {fault}") from None


def format_value(value: Any) -> str:
    """Text that `parse_value` reads back."""
    if isinstance(value, np.ndarray):
        return f"{type_name(value)}:{value.astype(str).tolist()}".replace("'", "").replace(" ", "")
    if isinstance(value, Mapping):
        return json.dumps(value, default=format_value, separators=(",", ":"))
    if isinstance(value, list) and value and isinstance(value[0], list):
        return str(value).replace(" ", "")
    if isinstance(value, list | tuple):
        return ",".join(map(str, value)).replace(" ", "") + "," * (len(value) == 1)
    return str(value).replace(" ", "")


def _literal(node: ast.expr) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return _NAMES.get(name.lower(), name)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return -_literal(operand) if isinstance(sign, ast.USub) else +_literal(operand)
        case ast.List(items):
            return [_literal(item) for item in items]
        case ast.Tuple(items):
            return tuple(map(_literal, items))
        case ast.Dict(keys, values):
            return {_literal(key): _literal(value) for key, value in zip(keys, values, strict=True) if key}
    raise ValueError("it is not made of plain numbers")


def _from_file(name: str, dtype: np.dtype, folder: Path | None) -> np.ndarray:
    if folder is None:
        raise ValueError("it is in a file, which only `ilref run` and `ilref.cal.recorded` read")
    if Path(name).name != name or not name.endswith(".npy") or not (folder / name).is_file():
        raise ValueError(f"there is no such .npy file in {folder}")
    if (array := read_npy(folder / name)).dtype != dtype:
        raise ValueError(f"the file holds {array.dtype}")
    return array


def _numbers(node: ast.expr) -> np.ndarray:
    numbers = np.array(_literal(node), object, ndmin=1)
    if not all(isinstance(n, int | float) for n in numbers.flat):
        raise ValueError("it must be numbers, in rows of one length")
    return numbers


def _array(kind: str, node: ast.expr, folder: Path | None) -> Any:
    dtype = np.dtype(TYPES[kind])
    if isinstance(node, ast.Call):
        match ast.unparse(node.func), [_literal(arg) for arg in node.args]:
            case "file", [str(name)]:
                return _from_file(name, dtype, folder)
            case "packed", [*sizes, str(data)] if all(type(n) is int and n > 0 for n in sizes):
                most = min(math.prod(sizes), MOST_ELEMENTS) * dtype.itemsize
                unpacked = zlib.decompressobj().decompress(base64.b64decode(data), most)
                return np.frombuffer(bytearray(unpacked), dtype).reshape(sizes)
        shape = [_literal(arg) for arg in node.args]
        if (maker := _MAKERS.get(ast.unparse(node.func))) is None or not all(type(n) is int for n in shape):
            raise ValueError(f"the functions are {', '.join(_MAKERS)}, of whole numbers")
        if math.prod(shape) > MOST_ELEMENTS:
            raise ValueError(f"it has more than {MOST_ELEMENTS:,} elements; use a .npy file")
        return maker(math.prod(shape), dtype=dtype).reshape(shape)  # type: ignore[operator]
    numbers = _numbers(node)
    flat = numbers.ravel().tolist()
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return numbers.astype(np.float64).astype(dtype)
    span = 1 << 8 * dtype.itemsize
    for number in flat:
        if (isinstance(number, float) and kind != "raw") or (
            isinstance(number, int) and not -span // 2 <= number < span
        ):
            raise ValueError(f"{number} does not fit {kind}")
    bits = [word_bits(n) if kind == "raw" else n % span for n in flat]
    return np.array(bits, f"u{dtype.itemsize}").view(dtype).reshape(numbers.shape)
