"""Checks what the caller bound against what the program uses, and lays it out as memories."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ilref.errors import Error, error
from ilref.ir.interface import LAUNCH_CONSTANTS, Image, scope
from ilref.ir.nodes import Access, Fetch, Program
from ilref.sim.expand import Facts
from ilref.sim.grid import Grid
from ilref.sim.textures import bind_image, bind_sampler

Array = NDArray[Any]
MOST_OUTPUT_BYTES = 8 << 30
MOST_PRIVATE_BYTES = 1 << 30  # For the work-items that run together.
MOST_BUFFER_BYTES = 1 << 34  # As far as a 32-bit index of words reaches.
_BYTES_IF_UNDECLARED = {"lds": 32768, "gds": 32768, "sr": 16 * 128, "p": 16 * 4096, "scratch": 16 * 4096}
_RETURNED = ("g", "uav", "counter", "p")
_EXPORTS = ("o", "pos", "param", "depth")


def _bad(name: str, complaint: str) -> Error:
    return error("bad-binding", f"{name} {complaint}")


class LdsBytes(int):
    """Bound to `lds`, it gives each group less than the kernel declares, as OpenCL's runtime does."""


class Needs:
    """What a machine-tier program touches, each with the first line that does."""

    def __init__(self, program: Program) -> None:
        self.interface = program.interface
        self.memories: dict[str, int] = {}
        self.images: dict[str, int] = {}
        self.inputs: dict[str, int] = {}
        self.samplers: set[str] = set()
        self.written: set[str] = set()
        self.exports = {name for name in self.interface.names if name.startswith("o")}
        for node in program.instructions():
            if isinstance(node.attrs, Access):
                self.memories.setdefault(node.attrs.memory, node.line)
                self.written |= set() if node.op == "load" else {node.attrs.memory}
            elif isinstance(node.attrs, Fetch):
                self.samplers.add(f"s{node.attrs.sampler}")
                if node.attrs.image:
                    self.images.setdefault(node.attrs.image, node.line)
                self.written |= set() if node.results else {node.attrs.image}
            elif node.op == "input" and node.attrs.name[0] in "vR":
                self.inputs.setdefault(node.attrs.name, node.line)
            elif node.op == "export":
                self.exports.add(node.attrs)
        sizes = _BYTES_IF_UNDECLARED | self.interface.sizes
        self.sizes = {name: sizes.get(name, 0) for name in self.memories if scope(name) != "launch"}
        self.private_bytes = sum(size for name, size in self.sizes.items() if scope(name) == "item")
        sizes["sr"] *= self.interface.wavefront
        # The launch provides these, zeroed, unless they are bound.
        self.provided = {name: sizes.get(name, 4) for name in self.memories if re.match("gds|sr|p$|counter", name)}
        used = {*self.memories, *self.images, *self.inputs, *self.samplers, *self.exports}
        self.names = (self.interface.names | used) - {*self.sizes, LAUNCH_CONSTANTS, "icb", "sr"}
        optional = {*self.sizes, *self.provided, LAUNCH_CONSTANTS, "icb", "v0"}
        lines = self.memories | self.images | self.inputs
        self.required = {name: line for name, line in lines.items() if name not in optional and name[0] != "R"}
        # What a run leaves different, and a second run would start from. Outputs are only overwritten.
        self.changed = self.written - self.sizes.keys()
        # Each image's last type and shape, and what was made of them; checking one costs more than a tiny launch.
        self.last_images: dict[str, tuple[Any, ...]] = {}
        self.immediate = np.array(self.interface.immediate_constants, np.uint32)


def as_array(name: str, value: Any) -> Array:
    """Python's floats become 32-bit floats and its ints 32-bit integers, as in `dcl_literal`."""
    if isinstance(value, bytes | bytearray | memoryview):
        return np.frombuffer(value if memoryview(value).c_contiguous else bytes(value), np.uint8)
    if type(value) is not np.ndarray and isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise _bad(name, "has masked elements, which a kernel cannot see; give them a value with `filled`")
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise _bad(name, "must be an array, with rows of one length") from None
    if array.dtype.kind not in "iuf" or array.itemsize > 8:
        raise _bad(name, f"must be an array of integers or floats, not {type(value).__name__} of {array.dtype}")
    if array.itemsize == 8 and _has_python_number(value):
        is_float = array.dtype.kind == "f"
        with np.errstate(over="ignore"):
            narrow = array.astype(np.float32 if is_float else np.int32)
        if (np.isinf(narrow) != np.isinf(array) if is_float else (array < -(2**31)) | (array >= 2**32)).any():
            wide = "float64" if is_float else "int64"
            raise _bad(name, f"has a number that does not fit 32 bits; bind a NumPy array of {wide}")
        return narrow
    if array.nbytes > MOST_BUFFER_BYTES:
        raise _bad(name, f"has {array.nbytes:,} bytes, and the limit is {MOST_BUFFER_BYTES:,}")
    return array


def _has_python_number(value: object) -> bool:
    if isinstance(value, list | tuple | range):
        return any(map(_has_python_number, value))
    return type(value) in (int, float)


def require_apart(name: str, array: Array, others: Mapping[str, Array]) -> None:
    """For a written array that is worked on in a copy: putting that back would undo writes made by another name."""
    for other_name, other in others.items():
        if other_name != name and np.shares_memory(array, other):
            raise _bad(name, f"overlaps {other_name}, and both are written; bind separate arrays, or drop in_place")


def _is_usable(array: Array) -> bool:
    return array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


class Bindings:
    def __init__(self, needs: Needs, grid: Grid, given: Mapping[str, Any], in_place: bool) -> None:
        self._needs, self._grid, self._in_place = needs, grid, in_place
        self.sizes = needs.sizes
        if isinstance(given.get("lds"), LdsBytes):
            self.sizes = {name: given[name] if name == "lds" else size for name, size in needs.sizes.items()}
            given = {name: value for name, value in given.items() if name != "lds"}
        _check_names(needs, given)
        if needs.private_bytes > (most := MOST_PRIVATE_BYTES // max(128, math.prod(grid.group_size or ()))):
            message = f"each work-item has {needs.private_bytes:,} bytes of arrays, and the limit is {most:,}"
            raise error("too-large", message)
        launch = np.array((*(grid.group_size or (1, 1, 1)), 0, *grid.extent, 0, *grid.extent, 0), np.uint32)
        self.buffers: dict[str, Array] = {LAUNCH_CONSTANTS: launch, "icb": needs.immediate}
        self.results: dict[str, Array] = {}
        self._copied_back: dict[str, Array] = {}
        self._images: dict[str, Hashable] = {name: bind_sampler(name, given.get(name)) for name in needs.samplers}
        self._components: dict[str, int] = {}
        planes = []
        for name, value in given.items():
            if name.startswith(_EXPORTS) or name[0] == "R":
                self._bind_per_item(name, value)
            elif name[0] == "v":
                self.buffers[name] = self._plane(name, value)
                planes.append(name)
            elif name in needs.images or (name in needs.interface.images and name in needs.memories):
                self._bind_image(name, value)
            elif name[0] != "s" and not (name in needs.interface.images and isinstance(value, Mapping)):
                self.buffers[name] = self._laid_out(name, value)
        for name in self._copied_back:
            written = {other: array for other, array in self.results.items() if array.flags.writeable}
            require_apart(name, self.results[name], written)
        self._provide_the_rest()
        size = grid.group_size
        shape = size and (*(1 if extent[1:] == (1, 1) else 3 for extent in (size, grid.extent)), size)
        found = (tuple(sorted(table.items())) for table in (self._images, self._components))
        self.facts = Facts(shape, *found, tuple(sorted(planes)))  # type: ignore[arg-type, call-arg]

    def finish(self) -> dict[str, Array]:
        for name, working in self._copied_back.items():
            self.results[name][...] = working
        return self.results

    def _laid_out(self, name: str, value: Any, written: bool = False) -> Array:
        """The array that the engine uses. It is the caller's own unless that would be unsafe or unasked for."""
        array, written = as_array(name, value), written or name in self._needs.written
        usable = _is_usable(array)
        if written and self._in_place and not (isinstance(value, np.ndarray | bytearray) and array.flags.writeable):
            raise _bad(name, "is written by the kernel, so with in_place=True it must be a writable array")
        working = array
        if not usable or (written and not self._in_place):
            working = np.array(array, array.dtype.newbyteorder("="), order="C")
        if not written:
            if name.startswith(_RETURNED):
                self.results[name] = array.view()
                self.results[name].flags.writeable = False
        elif self._in_place:
            self.results[name] = array
            self._copied_back |= {} if usable else {name: working}
        else:
            self.results[name] = working
        return working

    def _bind_image(self, name: str, value: Any) -> None:
        convert = partial(self._laid_out if name.startswith("uav") else as_array, name)
        declared, seen = self._needs.interface.images.get(name, Image("")), self._needs.last_images
        if isinstance(value, Mapping):
            arrays: dict[str, Any] = {"data": convert(value["data"])} if "data" in value else {}
            if isinstance(value.get("levels"), list | tuple):
                arrays["levels"] = [as_array(name, level) for level in value["levels"]]
            facts, data, shape = bind_image(name, declared, {**value, **arrays})
        elif _is_usable(data := convert(value)) and seen.get(name, ())[:2] == (data.dtype, data.shape):
            facts, shape = seen[name][2:]
        else:
            layout = data.dtype, data.shape
            facts, data, shape = bind_image(name, declared, data)
            seen[name] = (*layout, facts, shape)
        self._images[name], self.buffers[name], self.buffers[f"{name}.shape"] = facts, data, shape

    def _item_shape(self) -> tuple[int, ...]:
        (width, height, _), size = self._grid
        return (math.prod(self._grid.extent), math.prod(size)) if size else (height, width)

    def _bind_per_item(self, name: str, value: Any) -> None:
        shape, array = self._item_shape(), as_array(name, value)
        if name[0] == "R" and array.ndim <= 1 and array.size <= 4:
            array = value = np.broadcast_to(array, (*shape, array.size))
        elif name[0] == "R" and array.shape[:2] != shape and array.shape[:1] == (math.prod(shape),):
            array = value = array.reshape(*shape, -1)
        words = math.prod(array.shape[2:]) * array.itemsize // 4
        if array.shape[:2] != shape or array.ndim > 3 or array.itemsize < 4 or not 1 <= words <= 4:
            wanted = f"{shape}, or that with up to four 32-bit or two 64-bit components"
            raise _bad(name, f"must have the shape {wanted}; it is {array.dtype} {array.shape}")
        self.buffers[name] = self._laid_out(name, value if self._in_place else array, written=name[0] != "R")
        self._components[name] = words

    @np.errstate(all="ignore")
    def _plane(self, name: str, value: Any) -> Array:
        """The value at the domain's origin, and its steps across and down."""
        corners = as_array(name, value).astype(np.float64)
        if corners.ndim not in (1, 2) or len(corners) != 3 or not 3 <= corners.size <= 12:
            raise _bad(name, "must be three corners of up to four floats: (upper_left, lower_left, lower_right)")
        upper_left, lower_left, lower_right = np.pad(corners.reshape(3, -1), ((0, 0), (0, 4 - corners.size // 3)))
        if name in self._needs.interface.flat:
            return np.pad(np.array([upper_left], np.float32), ((0, 2), (0, 0)))
        width, height, _ = self._grid.extent
        return np.array(
            [upper_left, (lower_right - lower_left) / width, (lower_left - upper_left) / height], np.float32
        )

    def _provide_the_rest(self) -> None:
        unbound = sorted(self._needs.exports - self.buffers.keys())
        if (total := 16 * self._grid.work_items * len(unbound)) > MOST_OUTPUT_BYTES:
            raise error("bad-launch", f"the outputs need {total:,} bytes, and the limit is {MOST_OUTPUT_BYTES:,}")
        for name in unbound:
            self.buffers[name] = self.results[name] = np.zeros((*self._item_shape(), 4), np.float32)
            self._components[name] = 4
        for name, size in self._needs.provided.items():
            if name not in self.buffers:
                self.buffers[name] = np.zeros(size // 4, np.uint32)
                if name != "sr":
                    self.results[name] = self.buffers[name]


def _check_names(needs: Needs, given: Mapping[str, Any]) -> None:
    for name in given:
        if name not in needs.names:
            known = f"it has {', '.join(sorted(needs.names))}" if needs.names else "it takes no bindings"
            raise error("bad-binding", f"the kernel has nothing called {name}", suggestion=known)
    for name, line in needs.required.items():
        if name not in given:
            what = "(upper_left, lower_left, lower_right)" if name[0] == "v" else "an array"
            raise error(
                "missing-binding", f"the kernel uses {name}, which is not bound", line, f"bind {name} to {what}"
            )
