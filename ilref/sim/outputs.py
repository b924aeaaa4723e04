"""Checks the array that is bound to an output, and says how a kernel's four words are stored in it."""

import math
from collections.abc import Mapping

import numpy as np

from ilref.errors import error
from ilref.ir.interface import Output
from ilref.sim.grid import Grid
from ilref.sim.textures import FORMATS, PACKED, choice, settings

# What an array means when it does not say. Narrow integers are most often the pixels of a picture.
_USUAL = {"uint8": "unorm", "uint16": "unorm", "int8": "snorm", "int16": "snorm", "float16": "float"}


def split(name: str, value: object) -> tuple[object, object]:
    """The array and the format of what is bound: an array, or a dict of `data` and `format`."""
    if not isinstance(value, Mapping):
        return value, None
    given = settings(name, value, ("data", "format"))
    if "data" not in given:
        raise error("bad-binding", f"{name} needs `data`, an array")
    return given["data"], given.get("format")


def stored_as(name: str, array: np.ndarray, wanted: object, grid: Grid) -> Output:
    """A pixel kernel's output may be larger than its domain."""
    least, size = grid.output_shape, min(array.itemsize, 4)
    components = math.prod(array.shape[2:]) * array.itemsize // size
    fits = array.ndim in (2, 3) and all(have >= need for have, need in zip(array.shape, least, strict=False))
    if not fits or (grid.group_size and array.shape[:2] != least) or not 1 <= components <= 4:
        shape = f"the shape {least}" if grid.group_size else f"at least the shape {least}"
        complaint = f"must have {shape}, or that with up to four components; it is {array.dtype} {array.shape}"
        raise error(
            "bad-binding", f"{name} {complaint}", suggestion="a 64-bit number fills two components" * (components > 4)
        )
    choices = tuple(each for each in FORMATS[array.dtype.name] if each != "srgb")
    chosen = _USUAL.get(array.dtype.name, "uint")
    if wanted is not None:
        chosen = choice(f"{name}, an array of {array.dtype},", "format", wanted, choices)
    if chosen in PACKED and components > 1:
        raise error("bad-binding", f"{name} has the format {chosen}, so each element must be one number")
    return Output(components, size, chosen if size < 4 or chosen in PACKED else "uint")
