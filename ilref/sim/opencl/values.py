"""The bytes that AMD's runtime puts in `cb1` for a value, a sampler or an image."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np

from ilref.errors import Error, error
from ilref.sim.opencl.comments import Argument
from ilref.sim.textures import BoundImage, bind_sampler

# The bits of a `sampler_t`. The runtime takes CLK_ADDRESS_NONE as CLK_ADDRESS_CLAMP.
_NORMALISED, _NEAREST, _LINEAR, _ADDRESS = 0x1, 0x10, 0x20, 0xE
_WRAPS = {0: "clamp_to_border", 2: "repeat", 4: "clamp_to_edge", 6: "clamp_to_border", 8: "mirrored_repeat"}
# The host's CL_ constants, for an image's number of channels, and for their format and size.
_ORDERS = {1: 0x10B0, 2: 0x10B2, 3: 0x10B4, 4: 0x10B5}
_CHANNEL_TYPES = {("snorm", 1): 0x10D0, ("snorm", 2): 0x10D1, ("unorm", 1): 0x10D2, ("unorm", 2): 0x10D3}
_CHANNEL_TYPES |= {("sint", 1 << k): 0x10D7 + k for k in range(3)} | {("uint", 1 << k): 0x10DA + k for k in range(3)}
_CHANNEL_TYPES |= {("float", 2): 0x10DD, ("float", 4): 0x10DE}
_FITS_ANY_FLOAT = 65504.0


def bad(name: str, complaint: str, suggestion: str = "") -> Error:
    return error("bad-binding", f"the argument {name} {complaint}", suggestion=suggestion)


def value_bytes(argument: Argument, value: object) -> bytes:
    name, count = argument.name, argument.length
    if not argument.type:
        if not isinstance(value, bytes | bytearray | np.ndarray | np.generic):
            raise bad(name, f"is a structure of {count} bytes", "give its bytes, or a NumPy array or record of them")
        if len(data := bytes(value) if isinstance(value, bytes | bytearray) else value.tobytes()) > count:
            raise bad(name, f"is a structure of {count} bytes, not {len(data)}")
        return data
    dtype = np.dtype(argument.type)
    if type(value) is float and count == 1 and dtype.kind == "f" and abs(value) < _FITS_ANY_FLOAT:
        return bytes(dtype.type(value).tobytes())
    numbers = [value] if type(value) is int else np.ravel(np.array(value, object)).tolist()
    wanted = Real if dtype.kind == "f" else (int, Integral)
    # A vector of three is as long as one of four.
    if len(numbers) not in (count, count + (count == 3)) or not all(isinstance(n, wanted) for n in numbers):
        raise bad(name, f"must be {count} of {dtype}, not {value!r:.60}")
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array(numbers, dtype).tobytes()
    span = 1 << 8 * dtype.itemsize
    if not all(-span // 2 <= int(n) < span for n in numbers):
        raise bad(name, f"does not fit {dtype}")
    parts = [(int(n) % span).to_bytes(dtype.itemsize, "little") for n in numbers]
    # Each four elements start a row, even of chars or shorts.
    return b"".join(b"".join(parts[k : k + 4]).ljust(16, b"\0") for k in range(0, len(parts), 4))


def sampler_settings(name: str, bits: int) -> dict[str, object]:
    if bits & ~0x3F or bits & _ADDRESS not in _WRAPS:
        raise bad(name, f"is a sampler, and {bits:#x} is none", 'give a dict such as {"filter": "linear"}')
    return {"filter": "linear" if bits & _LINEAR else "nearest", "wrap": _WRAPS[bits & _ADDRESS]}


def sampler(name: str, value: object) -> tuple[object, int]:
    """What is bound, and the bits that the kernel reads, from either."""
    if isinstance(value, Integral):
        return sampler_settings(name, int(value)), int(value)
    settings = (
        {key: item for key, item in value.items() if key != "normalized"} if isinstance(value, Mapping) else value
    )
    facts = bind_sampler(name, settings)
    address = {wrap: bits for bits, wrap in _WRAPS.items()}.get(facts.wrap[0], 0)
    repeats = facts.wrap[0].endswith("repeat")  # OpenCL allows that only with normalised coordinates.
    normalised = value.get("normalized", repeats) if isinstance(value, Mapping) else False
    return settings, _NORMALISED * bool(normalised) | address | (_LINEAR if facts.mag == "linear" else _NEAREST)


def image_bytes(image: BoundImage) -> bytes:
    """Two rows: its sizes and channel type, then their reciprocals and its channel order."""
    facts, sizes = image.facts, image.shape[:3]
    first = np.array([*sizes, _CHANNEL_TYPES.get((facts.format, facts.size), 0)], np.uint32)
    return first.tobytes() + (1 / sizes).astype(np.float32).tobytes() + _ORDERS[facts.components].to_bytes(4, "little")
