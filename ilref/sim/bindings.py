"""Checks what the caller bound against what the program uses, and lays it out as memories."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache, partial

import numpy as np

from ilref.errors import Error, error
from ilref.ir.interface import GroupShape, Image, Known, Output, Specialisation
from ilref.ir.memory import (
    EXPORTS,
    GROUP_SIZE_ROW,
    IMMEDIATE,
    LAUNCH_CONSTANTS,
    LDS,
    SHARED_REGISTERS,
    Kind,
    Memory,
    kind_of,
    memory_named,
)
from ilref.sim import outputs
from ilref.sim.grid import Grid
from ilref.sim.limits import MOST_ADDRESSED_BYTES, MOST_BUFFER_BYTES, MOST_OUTPUT_BYTES, MOST_PRIVATE_BYTES
from ilref.sim.pitch import pitch_of, span
from ilref.sim.requirements import DEFAULT_PLANE, Requirements
from ilref.sim.textures import Texture, bind_image, bind_sampler

Array = np.ndarray
# The type and shape of the array that an image was last bound to, and what was made of them.
SeenImages = dict[Memory, tuple[np.dtype, tuple[int, ...], Texture, Array]]
_BYTES = (bytes, bytearray, memoryview)
_MOST_AXES = 64  # As in NumPy. A list may hold itself.
_GROUP_SIZE_BYTES = slice(16 * GROUP_SIZE_ROW, 16 * GROUP_SIZE_ROW + 16)
_ALIASED = (Kind.GLOBAL, Kind.UAV, Kind.CONSTANTS, Kind.PERSISTENT)
_RETURNED = (Kind.GLOBAL, Kind.UAV, Kind.COUNTER, Kind.PERSISTENT, Kind.GDS)


def _bad(name: str, complaint: str) -> Error:
    return error("bad-binding", f"{name} {complaint}")


class LdsBytes(int):
    """Bound to a memory of each group, it is that memory's size, as OpenCL's runtime sets it."""


def is_untyped(value: object) -> bool:
    """A list that holds only NumPy's numbers or arrays, all of one type, has that type."""
    if type(value) is np.ndarray:
        return False
    seen: set[object] = set()
    pending = [iter((value,))]
    while pending and len(pending) <= _MOST_AXES:
        for item in pending[-1]:
            if isinstance(item, list | tuple | range):
                pending.append(iter(item))
                break
            seen.add(getattr(item, "dtype", None))
            if type(item) in (int, float) or len(seen) > 1:
                return True
        else:
            pending.pop()
    return False


def numbers_of(name: str, value: object) -> Array:
    if isinstance(value, _BYTES):
        return np.frombuffer(value if memoryview(value).c_contiguous else bytes(value), np.uint8)
    if type(value) is not np.ndarray and isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise _bad(name, "has masked elements, which a kernel cannot see; give them a value with `filled`")
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        raise _bad(name, "must be an array, with rows of one length") from None
    if array.dtype.kind not in "iuf" or array.itemsize > 8:
        raise _bad(name, f"must be an array of integers or floats, not {type(value).__name__} of {array.dtype}")
    if array.nbytes > MOST_BUFFER_BYTES:
        raise _bad(name, f"has {array.nbytes:,} bytes, and the limit is {MOST_BUFFER_BYTES:,}")
    return array


def converted(name: str, numbers: Array, dtype: str) -> Array:
    """By value. A negative number may stand for an unsigned one's bits, and the other way round, as in IL."""
    with np.errstate(all="ignore"):
        result = numbers.astype(dtype)
        if result.dtype.kind == "f":
            fits = np.isinf(result) == np.isinf(numbers)
        else:
            span = 1 << 8 * result.itemsize
            fits = (numbers >= -span // 2) & (numbers <= span - 1) & (numbers == np.trunc(numbers))
            result = numbers.astype(np.int64).astype(dtype) if numbers.dtype.kind == "f" else result
    if not fits.all():
        message = f"{name} has a number that does not fit {8 * result.itemsize} bits: {numbers[~fits].flat[0]}"
        raise error("bad-binding", message, suggestion="bind a NumPy array of the type that you mean")
    return result


def as_array(name: str, value: object) -> Array:
    """Where the kernel implies no type, a list with any float in it is all floats, and otherwise integers."""
    array = numbers_of(name, value)
    return converted(name, array, "float32" if array.dtype.kind == "f" else "int32") if is_untyped(value) else array


def require_apart(name: str, array: Array, others: Mapping[str, Array]) -> None:
    """For a written array that is worked on in a copy: putting that back would undo writes made by another name."""
    for other_name, other in others.items():
        if other_name != name and np.shares_memory(array, other):
            raise _bad(name, f"overlaps {other_name}, and both are written; bind separate arrays, or drop in_place")


def is_alias(name: str, value: object) -> bool:
    """A buffer that is bound to another's name is the same memory."""
    return isinstance(value, str) and kind_of(name) in _ALIASED and kind_of(value) in _ALIASED


@lru_cache(maxsize=64)
def _launch_constants(grid: Grid, *pitches: int) -> Array:
    extent, size, (left, top) = grid
    first = (top * extent[0] + left) & 0xFFFFFFFF
    return np.array((*(size or (1, 1, 1)), 0, *extent, 0, *extent, first, left, top, 0, 0, *pitches), np.uint32)


def _is_usable(array: Array) -> bool:
    return array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


class Bindings:
    def __init__(
        self, requirements: Requirements, grid: Grid, given: Mapping[str, object], in_place: bool, seen: SeenImages
    ) -> None:
        """`seen` is kept between launches, as checking an image costs more than a tiny launch."""
        self._requirements, self._grid, self._in_place, self._seen = requirements, grid, in_place, seen
        self.sizes = requirements.sizes
        if sized := {name: size for name, size in given.items() if isinstance(size, LdsBytes)}:
            self.sizes = {memory: sized.get(memory.name, size) for memory, size in requirements.sizes.items()}
            given = {name: value for name, value in given.items() if name not in sized}
        require_known(requirements, given)
        if lacking := [name for name in requirements.required if name not in given]:
            raise error("missing-binding", f"the launch lacks {', '.join(lacking)}", requirements.required[lacking[0]])
        if requirements.private_bytes > (most := MOST_PRIVATE_BYTES // max(128, math.prod(grid.group_size or ()))):
            message = f"each work-item has {requirements.private_bytes:,} bytes of arrays, and the limit is {most:,}"
            raise error("too-large", message)
        immediate = np.array(requirements.interface.immediate_constants, np.uint32)
        self.buffers = {IMMEDIATE: immediate}
        self.results: dict[str, Array] = {}
        self.provided: list[Array] = []  # What a launch expects to find zeroed.
        self._copied_back: dict[str, Array] = {}
        self._padded: dict[tuple[int, int], Array] = {}  # By address and length, so that two names share one.
        self._cut_back: list[tuple[Array, Array]] = []
        self._outputs: dict[str, Output] = {}
        self._pitches: list[int] = []
        self.without_gaps: dict[Memory, Array] = {}
        self._images: dict[str, Hashable] = {
            name: bind_sampler(name, given.get(name)) for name in requirements.samplers
        }
        self._components: dict[str, int] = {}
        self._planes: list[str] = []
        self._unused: list[Array] = []
        self._shared_registers: tuple[int, int] | None = None
        aliases = {name: value for name, value in given.items() if is_alias(name, value)}
        sharing = {name: value for name, value in given.items() if isinstance(value, Mapping) and "shares" in value}
        for name, value in given.items():
            if kind_of(name) and name not in aliases and name not in sharing:
                self._bind(memory_named(name), value)
        for name in self._copied_back:
            written = {other: array for other, array in self.results.items() if array.flags.writeable}
            require_apart(name, self.results[name], written)
        for name, other in aliases.items():
            self._bind_alias(memory_named(name), str(other), given.keys() - aliases.keys())
        for name, settings in sharing.items():
            self._bind(memory_named(name), self._in_shared_memory(name, settings))
        self._provide_the_rest()
        self.buffers[LAUNCH_CONSTANTS] = _launch_constants(grid, *self._pitches)

    @property
    def held(self) -> list[Array]:
        """Every array that the launch works on as it lies."""
        return [*self.buffers.values(), *self._unused]

    def changed(self, memory: Memory) -> Array:
        """What the kernel can change of a memory. The gaps between rows may be another thread's."""
        return self.without_gaps.get(memory, self.buffers[memory])

    def specialisation(self, shaped: Iterable[tuple[Memory, slice]] = ()) -> Specialisation:
        """`shaped` has the bytes of the caller's constants that only a group's shape decides."""
        size, extent = self._grid.group_size, self._grid.extent
        groups = size and GroupShape(1 if size[1:] == (1, 1) else 3, 1 if extent[1:] == (1, 1) else 3, size)
        images, components = tuple(sorted(self._images.items())), tuple(sorted(self._components.items()))
        planes, outputs = tuple(sorted(self._planes)), tuple(sorted(self._outputs.items()))
        spans = [(LAUNCH_CONSTANTS, _GROUP_SIZE_BYTES), *shaped] if size else []
        known = tuple([Known(x, at.start, self.buffers[x].tobytes()[at]) for x, at in spans if x in self.buffers])
        return Specialisation(
            groups, images, components, planes, any(self._grid.origin), outputs, self._shared_registers, known
        )

    def finish(self) -> dict[str, Array]:
        for data, padded in self._cut_back:
            data[...] = padded[: len(data)]
        for name, working in self._copied_back.items():
            self.results[name][...] = working
        return self.results

    def _bind(self, memory: Memory, value: object) -> None:
        requirements = self._requirements
        is_image = memory.name in requirements.interface.images
        is_attribute = memory.kind is Kind.INTERPOLANT and requirements.interface.stage == "vs"
        if memory.kind in EXPORTS:
            self._bind_output(memory, *outputs.split(memory.name, value))
        elif memory.name in requirements.carried:
            self._bind_carried(memory, value)
        elif memory.kind is Kind.PRELOADED or is_attribute:
            self._bind_preloaded(memory, value)
        elif memory.kind is Kind.INTERPOLANT:
            self.buffers[memory] = self._plane(memory.name, value)
            self._planes.append(memory.name)
        elif memory in requirements.images or (is_image and memory in requirements.memories):
            self._bind_image(memory, value)
        elif is_image and isinstance(value, Mapping):
            self._unused += [part for part in (value.get("data"),) if isinstance(part, np.ndarray)]
        else:
            array = self.buffers[memory] = self._in_whole_words(memory, self._laid_out(memory, value))
            if array.nbytes > MOST_ADDRESSED_BYTES and memory in requirements.addressed_by_byte:
                reach = f"the kernel's 32-bit byte addresses reach {MOST_ADDRESSED_BYTES:,}"
                raise error("too-large", f"{memory} has {array.nbytes:,} bytes, and {reach}")

    def _bind_alias(self, memory: Memory, other: str, bound: set[str]) -> None:
        requirements = self._requirements
        same = memory_named(other)
        if other not in bound or {memory, same} & requirements.images.keys() or same not in self.buffers:
            raise _bad(memory.name, f"can share with {other} only if both are buffers and that is bound to an array")
        if memory in requirements.written and same not in requirements.written:
            raise _bad(memory.name, f"is written and {other} is not, so bind the array to {memory} and name that")
        self.buffers[memory] = self.buffers[same]
        if memory.kind in _RETURNED and other in self.results:
            self.results[memory.name] = self.results[other]

    def _in_shared_memory(self, name: str, settings: Mapping[str, object]) -> dict[str, object]:
        """An image that lies in what the kernel writes, row for row. Its `data` gives only a type and a shape."""
        other, like = str(settings["shares"]), as_array(name, settings.get("data", ()))
        written = self._copied_back.get(other, self.results.get(other))
        if written is None or like.ndim < 2 or not like.size or memory_named(name) in self._requirements.written:
            raise _bad(name, f"can share with {other} only if it is an input with rows, and that is bound and written")
        if (written.dtype, written.shape) != (like.dtype, like.shape):
            if (
                not written.flags.c_contiguous
                or written.nbytes % (len(like) * like.itemsize)
                or written.nbytes < like.nbytes
            ):
                raise _bad(name, f"has {len(like)} rows, and {other} does not divide into as many that can hold them")
            written = written.reshape(-1).view(like.dtype).reshape(len(like), -1)[:, : like[0].size].reshape(like.shape)
        return {key: value for key, value in settings.items() if key != "shares"} | {"data": written}

    def _bind_carried(self, memory: Memory, value: object) -> None:
        """It may be larger than this kernel needs, as the next may need more."""
        requirements, array = self._requirements, as_array(memory.name, value)
        if memory not in requirements.memories:
            self._unused.append(array)
            return
        if memory == LDS:
            groups, words = math.prod(self._grid.extent), -(-self.sizes[LDS] // 4)
            fits = array.ndim == 2 and len(array) >= groups and array.shape[1] >= words
            shape = f"at least ({groups}, {words})"
        else:
            items = requirements.interface.wavefront
            registers = requirements.provided[memory] // items // 16
            fits = array.ndim == 4 and array.shape[1::2] == (items, 4) and array.shape[2] >= registers
            shape = f"(SIMDs, {items}, at least {registers}, 4)"
        if not (fits and array.size and array.itemsize == 4):
            raise _bad(memory.name, f"must be 32-bit words in the shape {shape}; it is {array.dtype} {array.shape}")
        self.buffers[memory] = self._laid_out(memory, array)
        if memory == SHARED_REGISTERS:
            self._shared_registers = len(array), 16 * array.shape[2]

    def _laid_out(self, memory: Memory, value: object, may_have_pitch: bool = False) -> Array:
        """The array that the engine uses. It is the caller's own unless that would be unsafe or unasked for."""
        name, written = memory.name, memory.kind in EXPORTS or memory in self._requirements.written
        array = as_array(name, value)
        usable = _is_usable(array) or (may_have_pitch and pitch_of(array) is not None)
        if written and self._in_place and not (isinstance(value, np.ndarray | bytearray) and array.flags.writeable):
            raise _bad(name, "is written by the kernel, so with in_place=True it must be a writable array")
        working = array
        if not usable or (written and not self._in_place):
            working = np.array(array, array.dtype.newbyteorder("="), order="C")
        if not written:
            if memory.kind in _RETURNED:
                self.results[name] = array.view()
                self.results[name].flags.writeable = False
        elif self._in_place:
            self.results[name] = array
            self._copied_back |= {} if usable else {name: working}
        else:
            self.results[name] = working
        return working

    def _in_whole_words(self, memory: Memory, array: Array) -> Array:
        """Machine code reaches a byte through its word, so a last partial word is filled out in a copy."""
        if not array.nbytes % 4 or memory not in self._requirements.touched_by_word:
            return array
        data = array.reshape(-1).view(np.uint8)
        padded = self._padded.setdefault((data.ctypes.data, len(data)), np.pad(data, (0, -len(data) % 4)))
        if memory in self._requirements.written:
            self._cut_back.append((data, padded))
        return padded

    def _bind_image(self, memory: Memory, value: object) -> None:
        name, seen = memory.name, self._seen.get(memory)
        declared = self._requirements.interface.images.get(name, Image(""))
        convert = partial(as_array, name)
        if memory.kind is Kind.UAV:
            convert = partial(self._laid_out, memory, may_have_pitch=declared.type == "2d")
        if isinstance(value, Mapping):
            arrays: dict[str, object] = {"data": convert(value["data"])} if "data" in value else {}
            if isinstance(value.get("levels"), list | tuple):
                arrays["levels"] = [as_array(name, level) for level in value["levels"]]
            texture, data, shape = bind_image(name, declared, {**value, **arrays})
        elif _is_usable(data := convert(value)) and seen and seen[:2] == (data.dtype, data.shape):
            texture, shape = seen[2:]
        else:
            layout = data.dtype, data.shape
            texture, data, shape = bind_image(name, declared, data)
            self._seen |= {} if texture.pitched else {memory: (*layout, texture, shape)}
        self._images[name], self.buffers[memory], self.buffers[texture.shape] = texture, data, shape

    def _bind_output(self, memory: Memory, value: object, wanted_format: object) -> None:
        array = as_array(memory.name, value)
        stored = outputs.stored_as(memory.name, array, wanted_format, self._grid)
        self._place_output(memory, self._laid_out(memory, value if self._in_place else array, True), stored)

    def _place_output(self, memory: Memory, array: Array, stored: Output) -> None:
        """The engine gets the part that the domain covers."""
        (left, top), (bottom, right) = self._grid.origin, self._grid.output_shape
        covered = array[top:bottom, left:right]
        if not covered.flags.c_contiguous:
            if (pitch := pitch_of(covered)) is None:
                raise error("too-large", f"the domain spans more than {1 << 31:,} elements of {memory.name}")
            self.without_gaps[memory] = covered
            stored, covered = stored._replace(pitch_word=len(self._pitches)), span(covered)
            self._pitches.append(pitch)
        self.buffers[memory], self._components[memory.name] = covered, stored.components
        if stored != Output(stored.components):
            self._outputs[memory.name] = stored

    def _bind_preloaded(self, memory: Memory, value: object) -> None:
        shape, array = self._grid.layout(quads=False), as_array(memory.name, value)
        if array.ndim <= 1 and array.size <= 4:
            array = np.broadcast_to(array, (*shape, array.size))
        elif array.shape[:2] != shape and array.shape[:1] == (math.prod(shape),):
            array = array.reshape(*shape, -1)
        words = math.prod(array.shape[2:]) * array.itemsize // 4
        if array.shape[:2] != shape or array.ndim > 3 or array.itemsize < 4 or not 1 <= words <= 4:
            wanted = f"{shape}, or that with up to four 32-bit or two 64-bit components"
            raise _bad(memory.name, f"must have the shape {wanted}; it is {array.dtype} {array.shape}")
        self.buffers[memory] = self._laid_out(memory, array)
        self._components[memory.name] = words

    @np.errstate(all="ignore")
    def _plane(self, name: str, value: object) -> Array:
        """The value at the domain's origin, and its steps across and down."""
        corners = as_array(name, value).astype(np.float64)
        if corners.ndim not in (1, 2) or len(corners) != 3 or not 3 <= corners.size <= 12:
            raise _bad(name, "must be three corners of up to four floats: (upper_left, lower_left, lower_right)")
        upper_left, lower_left, lower_right = np.pad(corners.reshape(3, -1), ((0, 0), (0, 4 - corners.size // 3)))
        if name in self._requirements.interface.flat:
            return np.pad(np.array([upper_left], np.float32), ((0, 2), (0, 0)))
        width, height, _ = self._grid.extent
        return np.array(
            [upper_left, (lower_right - lower_left) / width, (lower_left - upper_left) / height], np.float32
        )

    def _provide_the_rest(self) -> None:
        unbound = sorted(self._requirements.exports - self.buffers.keys(), key=str)
        if unbound and (total := 16 * math.prod(self._grid.output_shape) * len(unbound)) > MOST_OUTPUT_BYTES:
            raise error("bad-launch", f"the outputs need {total:,} bytes, and the limit is {MOST_OUTPUT_BYTES:,}")
        for output in unbound:
            self.results[output.name] = np.zeros((*self._grid.output_shape, 4), np.float32)
            self._place_output(output, self.results[output.name], Output())
        if DEFAULT_PLANE in self._requirements.memories:
            self.buffers.setdefault(DEFAULT_PLANE, np.eye(3, 4, -1, np.float32))
        for memory, size in self._requirements.provided.items():
            if memory not in self.buffers:
                self.buffers[memory] = np.zeros(size // 4, np.uint32)
                self.provided.append(self.buffers[memory])
                if memory != SHARED_REGISTERS:
                    self.results[memory.name] = self.buffers[memory]


def require_known(requirements: Requirements, given: Mapping[str, object]) -> None:
    for name in given:
        if name not in requirements.names and name not in requirements.carried:
            known = f"it has {', '.join(sorted(requirements.names))}" if requirements.names else "it takes no bindings"
            raise error("bad-binding", f"the kernel has nothing called {name}", suggestion=known)
