"""Turns a call in OpenCL's terms into bindings and a grid."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from functools import lru_cache
from numbers import Integral
from typing import NamedTuple

import numpy as np

from ilref.errors import error
from ilref.ir.interface import Image, Interface
from ilref.ir.memory import LDS, Kind, Memory
from ilref.sim.addresses import address
from ilref.sim.bindings import Array, LdsBytes, as_array, is_untyped
from ilref.sim.grid import Size, items_of, size_of
from ilref.sim.launch import Launcher
from ilref.sim.meaning import Meaning
from ilref.sim.opencl import structures, values
from ilref.sim.opencl.comments import MOST_ARGUMENT_BYTES, Argument, Description
from ilref.sim.opencl.pointers import ARGUMENTS, Separation, spacing
from ilref.sim.opencl.values import bad
from ilref.sim.textures import bind_image
from ilref.sim.values import Stated

_MOST_BYTES = 1 << 31  # With its address, which is below this too, a buffer must fit 32 bits.
# The bytes of `_launch_table` that neither the global size nor the number of groups decides.
SHAPED = tuple((Memory(Kind.CONSTANTS), span) for span in (slice(16, 32), slice(48, 256)))


class OpenclKernel(NamedTuple):
    description: Description
    interface: Interface  # The IL's, as machine code declares nothing.
    separation: Separation
    launcher: Launcher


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


def _as_bytes(name: str, array: Array, unit: int = 1) -> Array:
    """An array of records as bytes, and any array padded to whole units, which copies it."""
    if array.dtype.kind == "V":
        if not array.flags.c_contiguous or array.dtype.hasobject:
            raise bad(name, "is an array of records, so it must be contiguous and hold only numbers")
        array = array.reshape(-1).view(np.uint8)
    if array.nbytes % unit:
        return np.pad(array.astype(array.dtype.newbyteorder("=")).ravel().view(np.uint8), (0, -array.nbytes % unit))
    return array


def _seen_as(data: Array, like: Array) -> Array:
    return data.view(like.dtype) if data.shape == like.shape else data.reshape(-1).view(like.dtype).reshape(like.shape)


def _identity(value: object) -> Hashable:
    """Equal for two values that are one buffer: the same list, or arrays of the same bytes."""
    if not isinstance(value, np.ndarray):
        return id(value) if isinstance(value, list | bytearray) else object()
    return address(value), value.nbytes if value.flags.c_contiguous else (value.shape, value.strides, value.itemsize)


def require_arguments(kernel: OpenclKernel, given: Mapping[str, object]) -> None:
    names = [argument.name for argument in kernel.description.arguments]
    if unknown := sorted(given.keys() - names - kernel.interface.names):
        raise error(
            "bad-binding", f"the kernel has no argument {unknown[0]}", 0, f"it has {', '.join(names) or 'none'}"
        )


class OpenclCall:
    """`bindings` is meant to be run in place: its writable arrays are copies, unless the caller asked otherwise."""

    def __init__(
        self, kernel: OpenclKernel, sizes: tuple[object, object], given: Mapping[str, object], meaning: Meaning
    ) -> None:
        self._kernel, self._description, self._meaning = kernel, kernel.description, meaning
        self._table = np.zeros(MOST_ARGUMENT_BYTES, np.uint8)
        self._lds_used, self._locals = kernel.description.local_bytes, 0
        self._buffers: dict[Hashable, tuple[Array, int]] = {}  # With its address, each array however often it is given.
        self.results: dict[str, Array] = {}
        self.padded: dict[str, tuple[Array, Array]] = {}  # The bytes of a `__constant` argument, and their copy.
        arguments, requirements = kernel.description.arguments, kernel.launcher.requirements
        # Tables of constants, such as `cb2`, are not arguments, and are bound by their own names.
        others = given.keys() - {argument.name for argument in arguments}
        self._bindings: dict[str, object] = {
            f"s{number}": values.sampler_settings(f"s{number}", bits)
            for number, bits in self._description.samplers.items()
        }
        written = {k for k, memory in enumerate(kernel.description.memories) if memory in requirements.written}
        self._identities = [_identity(given[each.name]) for each in arguments]
        self._written = {self._identities[k] for k in written if arguments[k].kind == "buffer"}
        self._copied = self._written | {self._identities[k] for k, each in enumerate(arguments) if each.writable}
        for position, argument in enumerate(arguments):
            self._bind(position, argument, given[argument.name])
        self._bindings |= {"cb0": self._sized(*sizes), "cb1": self._table} | meaning.of(
            {name: given[name] for name in others}
        )
        allowed = requirements.names | {memory.name for memory in requirements.sizes if memory.scope == "group"}
        if self._lds_used:
            own = kernel.description.local_bytes if kernel.separation.locals_too else self._lds_used
            self._bindings[LDS.name] = LdsBytes(min(own, kernel.interface.sizes.get("lds", 0)))
        self.bindings = {name: value for name, value in self._bindings.items() if name in allowed}
        pairs = zip(arguments, kernel.description.memories, strict=True)
        self.unused = {each.name for each, memory in pairs if memory.name not in allowed}

    def _bind(self, position: int, argument: Argument, value: object) -> None:
        memory, word = self._description.memories[position], None
        match argument.kind:
            case "value":
                meant = value if argument.type else self._structure(argument, value)
                self._put(argument, values.value_bytes(argument, meant))
            case "sampler":
                self._bindings[f"s{argument.number}"], word = values.sampler(argument.name, value)
            case "image":
                self._bindings[memory.name] = self._image(argument, memory.name, value)
            case "local":
                word = self._local(argument, memory.name, value)
            case _ if value is None:
                self._bindings[memory.name], word = np.zeros(0, np.uint32), self._description.null
            case "constants":
                # Its pointer is 1 only so that it is not null.
                self._bindings[memory.name], word = self._constants(argument, value), 1
            case _:
                self._bindings[memory.name], word = self._buffer(position, argument, value)
        if word is not None:
            self._put(argument, word.to_bytes(4, "little"))

    def _constants(self, argument: Argument, value: object) -> Array:
        """A constant buffer is read a row at a time."""
        array = self._result(argument, self._meant(argument, value, False), False)
        rows = _as_bytes(argument.name, array, 16)
        if rows.nbytes > array.nbytes and array.flags.c_contiguous and array.dtype.isnative:
            self.padded[argument.name] = array.reshape(-1).view(np.uint8), rows[: array.nbytes]
        return rows

    def _structure(self, argument: Argument, value: object) -> object:
        """One that is passed by value."""
        layout, start = self._description.layouts.get(argument.name), argument.offset or 0
        if layout and isinstance(value, list | tuple):
            return structures.from_list(argument.name, value, layout)
        words = range(start // 4, (start + argument.length + 3) // 4)
        self._meaning.require_structure(argument.name, value, ARGUMENTS, words)
        if layout and isinstance(value, np.ndarray | np.generic) and not isinstance(value, Stated):
            structures.require_fit(argument.name, np.asarray(value), layout)
        return value

    def _put(self, argument: Argument, data: bytes) -> None:
        if argument.offset is not None:
            self._table.data[argument.offset : argument.offset + len(data)] = data

    def _result(self, argument: Argument, array: Array, written: bool) -> Array:
        in_place = self._meaning.in_place
        array = self.results[argument.name] = array.copy() if written and not in_place else array.view()
        array.flags.writeable &= written
        return array

    def _meant(self, argument: Argument, value: object, written: bool) -> Array:
        if argument.type:
            array = self._meaning.declared(argument.name, value, argument.type, written)
            if argument.name in self._description.triples and array.ndim > 1 and array.shape[-1] == 3:
                cure = "add a fourth column, as np.pad(array, [(0, 0), (0, 1)]) does"
                raise bad(argument.name, "points to vectors of three, and each takes the room of four", cure)
            return array
        memory = Memory(Kind.UAV if argument.kind == "buffer" else Kind.CONSTANTS, argument.number)
        if not (layout := self._description.layouts.get(argument.name)) or isinstance(value, Stated):
            return self._meaning.undeclared(argument.name, value, memory, written)
        if layout.only_type:
            array = self._meaning.declared(argument.name, value, layout.only_type, written)
        elif is_untyped(value):
            array = structures.from_list(argument.name, value, layout)
        else:
            array = np.asarray(value) if isinstance(value, np.ndarray | np.void) else as_array(argument.name, value)
        structures.require_fit(argument.name, array, layout)
        return array

    def _buffer(self, position: int, argument: Argument, value: object) -> tuple[Array, int]:
        is_array, key = isinstance(value, np.ndarray), self._identities[position]
        written, copied = key in self._written, key in self._copied
        array = self._meant(argument, value, written)
        if (
            written
            and self._meaning.in_place
            and not (array.flags.writeable and (is_array or isinstance(value, bytearray)))
        ):
            raise bad(argument.name, "is written by the kernel, so with in_place=True it must be a writable array")
        apart = spacing(self._description, "buffer")
        most = apart - apart // 8 if position in self._kernel.separation.told_by_address else _MOST_BYTES
        if array.nbytes > most:
            raise error(
                "too-large", f"the argument {argument.name} has {array.nbytes:,} bytes, and the limit is {most:,}"
            )
        if array is not value and not (is_array and np.may_share_memory(array, np.asarray(value))):
            key = key, array.dtype  # What is converted in two ways is two buffers.
        if key in self._buffers:
            first = self._buffers[key][0]
            is_alike = (first.dtype, first.shape) == (array.dtype, array.shape)
            self.results[argument.name] = first if is_alike else _seen_as(first, array)
        else:
            self._buffers[key] = self._result(argument, array, copied), apart * (len(self._buffers) + 1)
        return _as_bytes(argument.name, self._buffers[key][0]), self._buffers[key][1]

    def _local(self, argument: Argument, binding: str, size: object) -> int:
        start = -(-self._lds_used // argument.length) * argument.length
        if (
            not isinstance(size, Integral)
            or not 0 < int(size) <= self._kernel.interface.sizes.get("lds", 32768) - start
        ):
            raise bad(argument.name, "is `__local`, so it takes a size in bytes that fits the group's LDS")
        self._lds_used, self._locals, self._bindings[binding] = start + int(size), self._locals + 1, LdsBytes(int(size))
        return self._locals * spacing(self._description, "local") if self._kernel.separation.locals_too else start

    def _image(self, argument: Argument, binding: str, value: object) -> dict[str, object]:
        declared = self._kernel.interface.images.get(binding, Image(argument.type))
        settings = dict(value) if isinstance(value, Mapping) else {"data": value}
        # What it is read as tells a list or a 64-bit array what to be.
        wide = {"sint": "int32", "uint": "uint32"}.get(declared.format, "float32")
        data = self._meaning.declared(argument.name, settings.get("data", ()), wide, argument.writable)
        settings["data"] = self._result(argument, as_array(argument.name, data), argument.writable)
        if declared.format == "unorm" and data.dtype in (np.int8, np.int16):
            settings.setdefault("format", "snorm")
        self._put(argument, values.image_bytes(bind_image(binding, declared, settings)))
        return settings

    def _sized(self, global_size: object, local_size: object) -> Array:
        whole, fallback = size_of("global_size", global_size, 3), self._kernel.interface.group_size
        local = local_size if local_size is not None else fallback or math.gcd(whole[0], 64)
        self.group_size = size_of("local_size", local, 3)
        self.groups, table = _launch_table(whole, self.group_size, len(items_of(global_size)))
        return table
