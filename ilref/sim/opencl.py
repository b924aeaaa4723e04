"""Binds the arguments of a kernel from AMD's OpenCL compiler by name, from its `;ARGSTART` comments."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ilref.errors import Error, error
from ilref.ir.interface import Interface
from ilref.sim.bindings import Array, LdsBytes, as_array, require_apart
from ilref.sim.grid import size_of
from ilref.sim.textures import bind_image

_TYPES = {"float": "f4", "double": "f8", **{f"{s}{bits}": f"{s}{bits // 8}" for s in "iu" for bits in (8, 16, 32, 64)}}
_WRAPS = {0: "clamp_to_edge", 2: "repeat", 4: "clamp_to_edge", 6: "clamp_to_border", 8: "mirrored_repeat"}
_LINEAR = 0x20
_BUFFER_ALIGNMENT, _CONSTANT_BYTES = 256, 1 << 16


@lru_cache(maxsize=16)
def _metadata(source: str) -> list[list[str]]:
    """The fields of each comment in the first kernel's block."""
    block = re.search(r";ARGSTART:__OpenCL_.*?;ARGEND", source, re.DOTALL | re.IGNORECASE)
    if not block:
        hint = "launch it with groups=, and bind cb0, cb1 and its UAVs yourself"
        raise error(
            "bad-launch", "global_size needs the `;ARGSTART` comments of AMD's OpenCL compiler", suggestion=hint
        )
    rows = [line.strip().lstrip(";").split(":") for line in block[0].splitlines()]
    return [[row[0].lower(), *row[1:]] for row in rows]


@lru_cache(maxsize=16)
def _arenas(source: str) -> frozenset[str]:
    """The arena UAVs that are accessed. A pointer's comment says 8 whichever segment of the arena it uses."""
    accesses = re.findall(r"^[ \t]*+uav_(?=\S*arena)\w*?_id\((\d{1,9})\)", source, re.IGNORECASE | re.MULTILINE)
    return frozenset(f"uav{int(number)}" for number in accesses)


def _bad(name: str, complaint: str) -> Error:
    return error("bad-binding", f"the argument {name} {complaint}")


def _identity(array: Array) -> tuple[object, ...]:
    return array.ctypes.data, array.shape, array.strides, array.dtype


class OpenclCall:
    """`bindings` is meant to be run in place: its writable arrays are copies, unless the caller asked otherwise."""

    def __init__(
        self, lines: list[str], interface: Interface, sizes: tuple[Any, Any], given: Mapping[str, Any], in_place: bool
    ) -> None:
        self._interface, self._given, self._in_place = interface, given, in_place
        self._table = np.zeros(_CONSTANT_BYTES, np.uint8)
        self._pointers: list[tuple[str, str, int, bool]] = []  # Name, UAV, place in cb1, and whether it is written.
        self._lds_used = 0
        self._used: set[str] = set()
        self._packed: list[tuple[Array, Array]] = []
        self.results: dict[str, Array] = {}
        bindings: dict[str, Any] = {}
        source = "\n".join(lines)
        for row in _metadata(source):
            try:
                bindings |= self._read(row)
            except (ValueError, IndexError, KeyError):
                raise error("bad-launch", f"cannot read the kernel's comment `;{':'.join(row):.80}`") from None
        bindings |= self._buffers(_arenas(source)) | {"cb0": self._launch_table(*sizes), "cb1": self._table}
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

    def _put(self, offset: int | str, data: Array) -> None:
        self._table[int(offset) : int(offset) + data.nbytes] = np.frombuffer(data.tobytes(), np.uint8)

    def _read(self, row: list[str]) -> dict[str, Any]:
        match row:
            case ["memory", "hwlocal", size]:
                self._lds_used = int(size)
            case ["value", name, kind, count, _, offset, *_]:
                self._put(offset, self._value(name, kind, int(count)))
            case ["pointer", name, _, _, _, offset, "hl", *_]:
                self._put(offset, np.array(self._local(name), np.uint32))
            case ["pointer", name, _, _, _, _, "hc", number, *_]:
                return {f"cb{number}": self._array(name, written=False)}
            case ["pointer", name, _, _, _, offset, _, number, _, *access]:
                self._pointers.append((name, f"uav{number}", int(offset), access[:1] != ["RO"]))
            case ["image", name, _, access, number, _, offset]:
                return self._image(name, f"{'i' if access == 'RO' else 'uav'}{number}", int(offset))
            case ["sampler", name, number, in_kernel, bits]:
                if in_kernel == "0":
                    return {f"s{number}": self._argument(name)}
                mode = "linear" if int(bits) & _LINEAR else "nearest"
                return {f"s{number}": {"filter": mode, "wrap": _WRAPS[int(bits) & 0xE]}}
        return {}

    def _value(self, name: str, kind: str, count: int) -> Array:
        value = self._argument(name)
        if kind not in _TYPES:
            data = np.frombuffer(value if isinstance(value, bytes) else np.asarray(value).tobytes(), np.uint8)
            if len(data) > count:
                raise _bad(name, f"is a {kind} of {count} bytes, not {len(data)}")
            return data
        dtype, numbers = np.dtype(_TYPES[kind]), np.ravel(np.array(value, object)).tolist()
        whole = dtype.kind != "f"
        if len(numbers) != count or not all(hasattr(n, "__index__" if whole else "__float__") for n in numbers):
            raise _bad(name, f"must be {count} of {kind}, not {value!r:.60}")
        if not whole:
            return np.array(numbers, dtype)
        span = 1 << 8 * dtype.itemsize
        if not all(-span // 2 <= n < span for n in map(int, numbers)):
            raise _bad(name, f"does not fit {kind}")
        data = np.array([int(n) % span for n in numbers], f"u{dtype.itemsize}").view(dtype)
        return data.astype(f"{dtype.kind}4") if data.nbytes < 4 and count == 1 else data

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

    def _image(self, name: str, binding: str, offset: int) -> dict[str, Any]:
        given = self._argument(name)
        settings = dict(given) if isinstance(given, Mapping) else {"data": given}
        settings["data"] = self._array(name, binding.startswith("uav"), settings.get("data", ()))
        if binding in self._interface.images:
            extent = bind_image(name, self._interface.images[binding], settings).shape[:3]
            self._put(offset, extent)
            self._put(offset + 16, (1 / extent).astype(np.float32))
        return {binding: settings}

    def _buffers(self, arenas: frozenset[str]) -> dict[str, Array]:
        arrays = [self._array(name, written) for name, _, _, written in self._pointers]
        uavs = [uav for _, uav, _, _ in self._pointers]
        if len(set(uavs)) == len(uavs) and arenas <= set(uavs):
            return dict(zip(uavs, arrays, strict=True))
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
            self._put(offset, np.array(start, np.uint32))
            self._packed += [(array, stored)] * written
        return {name: heap for name in self._interface.names - self._interface.images.keys() if name.startswith("uav")}

    def _launch_table(self, global_size: Any, local_size: Any) -> Array:
        whole, declared = size_of("global_size", global_size, 3), self._interface.group_size
        local = (
            size_of("local_size", local_size, 3)
            if local_size is not None
            else declared or (math.gcd(whole[0], 64), 1, 1)
        )
        if any(a % b for a, b in zip(whole, local, strict=True)):
            raise error("bad-launch", f"global_size {whole} is not a whole number of groups of {local}")
        self.group_size, self.groups = local, tuple(a // b for a, b in zip(whole, local, strict=True))
        table = np.zeros((16, 4), np.uint32)
        table[:3, :3] = np.array([whole, local, self.groups], object) & 0xFFFFFFFF
        table[0, 3], table[10, :3] = np.size(global_size), 1
        table[5] = np.array([0, 0.5, 1, 2], np.float32).view(np.uint32)
        return table
