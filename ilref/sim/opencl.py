"""Binds the arguments of a kernel from AMD's OpenCL compiler by name, from its `;ARGSTART` comments."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ilref.errors import Error, error
from ilref.ir.interface import Image, Interface
from ilref.sim.bindings import Array, LdsBytes, as_array, require_apart
from ilref.sim.grid import Size, size_of
from ilref.sim.textures import bind_image

_BYTES = {"float": 4, "double": 8, **{f"{sign}{bits}": bits // 8 for sign in "iu" for bits in (8, 16, 32, 64)}}
_WRAPS = {0: "clamp_to_edge", 2: "repeat", 4: "clamp_to_edge", 6: "clamp_to_border", 8: "mirrored_repeat"}
_NORMALISED, _LINEAR = 0x1, 0x20
_NULL = 0xFFFFFFFF
# The host's CL_ constants, for an image's number of channels, and for their format and size.
_ORDERS = {1: 0x10B0, 2: 0x10B2, 3: 0x10B4, 4: 0x10B5}
_CHANNEL_TYPES = {("snorm", 1): 0x10D0, ("snorm", 2): 0x10D1, ("unorm", 1): 0x10D2, ("unorm", 2): 0x10D3}
_CHANNEL_TYPES |= {("sint", 1 << k): 0x10D7 + k for k in range(3)} | {("uint", 1 << k): 0x10DA + k for k in range(3)}
_CHANNEL_TYPES |= {("float", 2): 0x10DD, ("float", 4): 0x10DE}
_ROW_KINDS = ("memory", "value", "pointer", "image", "sampler")
_BUFFER_ALIGNMENT, _CONSTANT_BYTES = 256, 1 << 16


class Signature(NamedTuple):
    """What a kernel says about its arguments."""

    rows: list[list[str]]  # The fields of each comment that names one, in the first kernel's block.
    arenas: frozenset[str]  # The arena UAVs that are accessed. A pointer's comment says 8 whichever it uses.
    interface: Interface


def read_signature(lines: list[str], interface: Interface) -> Signature:
    source = "\n".join(lines)
    block = re.search(r";ARGSTART:__OpenCL_.*?;ARGEND", source, re.DOTALL | re.IGNORECASE)
    if not block:
        hint = "launch it with groups=, and bind cb0, cb1 and its UAVs yourself"
        raise error(
            "bad-launch", "global_size needs the `;ARGSTART` comments of AMD's OpenCL compiler", suggestion=hint
        )
    fields = (line.strip().lstrip(";").split(":") for line in block[0].splitlines())
    rows = [[kind.lower(), *rest] for kind, *rest in fields if kind.lower() in _ROW_KINDS]
    accesses = re.findall(r"^[ \t]*+uav_(?=\S*arena)\w*?_id\((\d{1,9})\)", source, re.IGNORECASE | re.MULTILINE)
    return Signature(rows, frozenset(f"uav{int(number)}" for number in accesses), interface)


@lru_cache(maxsize=64)
def _launch_table(whole: Size, local: Size, dimensions: int) -> tuple[Size, Array]:
    """The number of groups, and what the runtime puts in `cb0`."""
    if any(a % b for a, b in zip(whole, local, strict=True)):
        raise error("bad-launch", f"global_size {whole} is not a whole number of groups of {local}")
    x, y, z = (a // b for a, b in zip(whole, local, strict=True))
    table = np.zeros((16, 4), np.uint32)
    table[:3, :3] = np.array([whole, local, (x, y, z)], object) & 0xFFFFFFFF
    table[0, 3], table[10, :3] = dimensions, 1
    table[5] = np.array([0, 0.5, 1, 2], np.float32).view(np.uint32)
    return (x, y, z), table


def _bad(name: str, complaint: str) -> Error:
    return error("bad-binding", f"the argument {name} {complaint}")


def _whole_elements(array: Array) -> Array:
    """A constant buffer is read 16 bytes at a time."""
    if array.nbytes % 16 == 0:
        return array
    return np.pad(array.astype(array.dtype.newbyteorder("=")).ravel().view(np.uint8), (0, -array.nbytes % 16))


def _identity(array: Array) -> tuple[object, ...]:
    return array.ctypes.data, array.shape, array.strides, array.dtype


class OpenclCall:
    """`bindings` is meant to be run in place: its writable arrays are copies, unless the caller asked otherwise."""

    def __init__(self, signature: Signature, sizes: tuple[Any, Any], given: Mapping[str, Any], in_place: bool) -> None:
        rows, arenas, interface = signature
        self._interface, self._given, self._in_place = interface, given, in_place
        self._table = np.zeros(_CONSTANT_BYTES, np.uint8)
        self._pointers: list[tuple[str, str, int, bool]] = []  # Name, UAV, place in cb1, and whether it is written.
        self._null_uavs: set[str] = set()
        self._lds_used = 0
        self._used: set[str] = set()
        self._packed: list[tuple[Array, Array]] = []
        self.results: dict[str, Array] = {}
        bindings: dict[str, Any] = {}
        for row in rows:
            try:
                bindings |= self._read(row)
            except (ValueError, IndexError, KeyError):
                raise error("bad-launch", f"cannot read the kernel's comment `;{':'.join(row):.80}`") from None
        bindings |= self._buffers(arenas) | {"cb0": self._sized(*sizes), "cb1": self._table}
        # Tables of constants, such as `cb2`, are not arguments, and are bound by their own names.
        bindings |= {name: given[name] for name in (given.keys() - self._used) & interface.names}
        if unknown := sorted(given.keys() - self._used - interface.names):
            raise error(
                "bad-binding", f"the kernel has no argument {unknown[0]}", 0, f"it has {', '.join(sorted(self._used))}"
            )
        self.bindings = {name: value for name, value in bindings.items() if name in interface.names}
        if self._lds_used:
            self.bindings["lds"] = LdsBytes(min(self._lds_used, interface.sizes.get("lds", 0)))

    def finish(self) -> dict[str, Array]:
        for array, stored in self._packed:
            array[...] = stored
        return self.results

    def _argument(self, name: str) -> Any:
        if name not in self._given:
            raise error("missing-binding", f"the argument {name} is not given")
        self._used.add(name)
        return self._given[name]

    def _put(self, offset: int | str, data: bytes) -> None:
        self._table.data[int(offset) : int(offset) + len(data)] = data

    def _read(self, row: list[str]) -> dict[str, Any]:
        match row:
            case ["memory", "hwlocal", size]:
                self._lds_used = int(size)
            case ["value", name, kind, count, _, offset, *_]:
                self._put(offset, self._value(name, kind, int(count)))
            case ["pointer", name, _, _, _, offset, "hl", *_]:
                self._put(offset, self._local(name).to_bytes(4, "little"))
            case ["pointer", name, _, _, _, _, "hc", number, *_]:
                return {f"cb{number}": _whole_elements(self._array(name, written=False))}
            case ["pointer", name, _, _, _, offset, *_] if self._argument(name) is None:
                self._put(offset, _NULL.to_bytes(4, "little"))
                self._null_uavs.add(f"uav{row[7]}")
            case ["pointer", name, _, _, _, offset, _, number, _, *access]:
                self._pointers.append((name, f"uav{number}", int(offset), access[:1] != ["RO"]))
            case ["image", name, shape, access, number, _, offset]:
                return self._image(name, f"{'i' if access == 'RO' else 'uav'}{number}", shape.lower(), int(offset))
            case ["sampler", name, number, "0", _, *offset]:
                return {f"s{number}": self._sampler(name, offset)}
            case ["sampler", _, number, _, bits]:
                mode = "linear" if int(bits) & _LINEAR else "nearest"
                return {f"s{number}": {"filter": mode, "wrap": _WRAPS[int(bits) & 0xE]}}
        return {}

    def _sampler(self, name: str, offsets: list[str]) -> object:
        """ilref's own compiler gives a place in `cb1`, where the kernel reads whether coordinates are normalised."""
        given = self._argument(name)
        if not offsets or not isinstance(given, Mapping):
            return given
        self._put(offsets[0], bytes([_NORMALISED * bool(given.get("normalized"))]))
        return {key: value for key, value in given.items() if key != "normalized"}

    def _value(self, name: str, kind: str, count: int) -> bytes:
        value = self._argument(name)
        if kind not in _BYTES:
            data = value if isinstance(value, bytes) else np.asarray(value).tobytes()
            if len(data) > count:
                raise _bad(name, f"is a {kind} of {count} bytes, not {len(data)}")
            return data
        numbers = [value] if isinstance(value, int | float | np.number) else np.ravel(np.array(value, object)).tolist()
        size, whole = _BYTES[kind], kind[0] in "iu"
        if len(numbers) != count or not all(hasattr(n, "__index__" if whole else "__float__") for n in numbers):
            raise _bad(name, f"must be {count} of {kind}, not {value!r:.60}")
        if not whole:
            return np.array(numbers, f"f{size}").tobytes()
        span = 1 << 8 * size
        if not all(-span // 2 <= n < span for n in map(int, numbers)):
            raise _bad(name, f"does not fit {kind}")
        data = b"".join((int(n) % span).to_bytes(size, "little") for n in numbers)
        # A lone narrow integer is widened to a word.
        return data.ljust(4, b"\xff" if kind[0] == "i" and data[-1] > 127 else b"\0") if count == 1 else data

    def _local(self, name: str) -> int:
        size, start = self._argument(name), -(-self._lds_used // 16) * 16
        if not isinstance(size, int | np.integer) or not 0 < size <= self._interface.sizes.get("lds", 32768) - start:
            raise _bad(name, "is `__local`, so it takes a size in bytes that fits the group's LDS")
        self._lds_used = start + int(size)
        return start

    def _array(self, name: str, written: bool, value: Any = None) -> Array:
        array = as_array(name, self._argument(name) if value is None else value)
        if written and self._in_place and not array.flags.writeable:
            raise _bad(name, "is written by the kernel, so with in_place=True it must be a writable array")
        self.results[name] = array = array.copy() if written and not self._in_place else array.view()
        if not written:
            array.flags.writeable = False
        return array

    def _image(self, name: str, binding: str, shape: str, offset: int) -> dict[str, Any]:
        given = self._argument(name)
        settings = dict(given) if isinstance(given, Mapping) else {"data": given}
        settings["data"] = self._array(name, binding.startswith("uav"), settings.get("data", ()))
        declared = self._interface.images.get(binding, Image(shape))
        if declared.format == "unorm" and settings["data"].dtype in (np.int8, np.int16):
            settings.setdefault("format", "snorm")
        facts, _, sizes = bind_image(name, declared, settings)
        self._put(
            offset, np.array([*sizes[:3], _CHANNEL_TYPES.get((facts.format, facts.size), 0)], np.uint32).tobytes()
        )
        self._put(
            offset + 16, (1 / sizes[:3]).astype(np.float32).tobytes() + _ORDERS[facts.components].to_bytes(4, "little")
        )
        return {binding: settings}

    def _buffers(self, arenas: frozenset[str]) -> dict[str, Array]:
        arrays = [self._array(name, written) for name, _, _, written in self._pointers]
        uavs = [uav for _, uav, _, _ in self._pointers]
        if len(set(uavs)) == len(uavs) and arenas <= {*uavs, *self._null_uavs}:
            return {uav: np.zeros(1, np.uint32) for uav in self._null_uavs} | dict(zip(uavs, arrays, strict=True))
        # Before Tahiti, buffers are pieces of one heap that every UAV sees.
        # An array that is passed twice is there once.
        pieces = {_identity(array): array for array in arrays}
        ends = np.cumsum([0, *(-(-a.nbytes // _BUFFER_ALIGNMENT) * _BUFFER_ALIGNMENT for a in pieces.values())])
        heap, starts = np.zeros(ends[-1], np.uint8), dict(zip(pieces, ends, strict=False))
        changed = {name: self.results[name] for name, _, _, written in self._pointers if written}
        for (name, _, offset, written), array in zip(self._pointers, arrays, strict=True):
            start = starts[_identity(array)]
            if written:
                require_apart(name, array, {k: a for k, a in changed.items() if _identity(a) != _identity(array)})
            stored = heap[start : start + array.nbytes].view(array.dtype.newbyteorder("=")).reshape(array.shape)
            stored[...] = array
            self._put(offset, np.uint32(start).tobytes())
            self._packed += [(array, stored)] * written
        return {name: heap for name in self._interface.names - self._interface.images.keys() if name.startswith("uav")}

    def _sized(self, global_size: Any, local_size: Any) -> Array:
        whole, fallback = size_of("global_size", global_size, 3), self._interface.group_size
        local = local_size if local_size is not None else fallback or math.gcd(whole[0], 64)
        self.group_size = size_of("local_size", local, 3)
        dimensions = len(global_size) if hasattr(global_size, "__len__") else 1
        self.groups, table = _launch_table(whole, self.group_size, dimensions)
        return table
