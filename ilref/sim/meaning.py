"""Gives a list, or an array of NumPy's default 64-bit types, the meaning that the kernel has for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from ilref.errors import Error, error
from ilref.ir.interface import Image
from ilref.ir.memory import EXPORTS, Kind, Memory, kind_of, memory_named
from ilref.ir.uses import MOVED, Use, Uses, union
from ilref.sim.bindings import Array, as_array, converted, is_alias, is_untyped, numbers_of
from ilref.sim.lists import TYPED, Listed, as_words, is_narrow, slots
from ilref.sim.outputs import split
from ilref.sim.requirements import Requirements
from ilref.sim.textures import bind_image
from ilref.sim.values import Stated

_OTHER_BITS = "to bind other bits, make a NumPy array and use `view`"
_WORDS = {np.dtype(name) for name in ("f4", "i4", "u4")}
_NARROWER = _WORDS | {np.dtype(name) for name in ("f2", "i2", "u2", "i1", "u1")}
_SAMPLE = 4096
_NARROW = {"f": "float32", "i": "int32", "u": "uint32"}


def _refused(name: str, array: Array, why: str, narrow: str = "") -> Error:
    cures = f"`astype(np.{narrow or _NARROW[array.dtype.kind]})` keeps its values, and `view(np.uint32)` its bits"
    return error("bad-binding", f"{name} is an array of {array.dtype}, but {why}", suggestion=cures)


def _is_records(value: object) -> bool:
    return isinstance(value, np.ndarray | np.void) and value.dtype.kind == "V" and not value.dtype.hasobject


def _is_all_wide(dtype: np.dtype) -> bool:
    if dtype.names:
        return all(_is_all_wide(dtype[field].base) for field in dtype.names)
    return dtype.kind in "iuf" and dtype.itemsize == 8


def _says_float(settings: Mapping[str, object]) -> bool:
    return str(settings.get("format")).lower() == "float"


def _is_wide(name: str, value: object) -> bool:
    data = value.get("data") if isinstance(value, Mapping) else value
    if isinstance(data, np.ndarray | np.generic):
        return data.dtype.kind in "iuf" and data.itemsize == 8
    return data is not None and not is_untyped(data) and as_array(name, data).itemsize == 8


class Meaning:
    """`uses` is only called if some value needs it. `layout` gives the rows and columns of the launch."""

    def __init__(
        self,
        requirements: Requirements,
        uses: Callable[[], Uses],
        in_place: bool,
        layout: Callable[[], tuple[int, int]],
    ) -> None:
        self._requirements, self._uses, self.in_place, self._layout = requirements, uses, in_place, layout
        self._given: Mapping[str, object] = {}

    def of(self, given: Mapping[str, object]) -> dict[str, object]:
        self._given, meant = given, dict(given)
        for name, value in given.items():
            kind = kind_of(name)
            is_plane = kind is Kind.INTERPOLANT and self._requirements.interface.stage != "vs"
            is_settled = type(value) is np.ndarray and value.dtype in (_WORDS if kind in EXPORTS else _NARROWER)
            is_settled |= is_alias(name, value)
            if kind and not is_plane and not is_settled and name in self._requirements.names:
                meant[name] = self._bound(memory_named(name), value)
        return meant

    def declared(self, name: str, value: object, dtype: str, written: bool) -> Array:
        """For an OpenCL argument, whose source says what its elements are."""
        if _is_records(value):
            return np.asarray(value)
        if is_untyped(value):
            listed = Listed(name, value)
            if np.dtype(dtype).kind == "f":
                return converted(name, listed.numbers, dtype)
            if listed.has_point.any():
                raise error("bad-binding", f"{name} holds {dtype}, so it takes no number with a point", 0, _OTHER_BITS)
            return converted(name, listed.whole_numbers(), dtype)
        array = as_array(name, value)
        if array.dtype == np.float32 and dtype == "float64" and not isinstance(value, Stated):
            raise _refused(name, array, "the kernel takes doubles", dtype)
        if array.itemsize < 8 or isinstance(value, Stated):
            return array
        if np.dtype(dtype).itemsize == 8:
            (_require_doubles if dtype == "float64" else _require_longs)(name, array, written)
            return array
        if written:
            raise _refused(name, array, f"the kernel writes {dtype} to it", dtype)
        with suppress(Error):
            narrow = converted(name, array, dtype)
            if narrow.dtype.kind == "f" or (narrow == array).all():
                return narrow
        raise _refused(name, array, f"the kernel reads {dtype}, which its values do not fit", dtype)

    def undeclared(self, name: str, value: object, memory: Memory, written: bool) -> Array:
        """For a pointer to a structure or to `void`. The IL reaches it as `memory`, and only that shows its types."""
        if is_untyped(value):
            return self._as_written(memory, as_words(Listed(name, value), self._uses(), memory, 0, False))
        array = np.asarray(value) if _is_records(value) else as_array(name, value)
        if isinstance(value, Stated) or not _is_all_wide(array.dtype):
            return array
        use = self._uses().of(memory)
        if use & TYPED == Use.FLOAT and not written and not array.dtype.names:
            return converted(name, array, "float32")
        _require_wide_use(name, array, use)
        return array

    def require_structure(self, name: str, value: object, memory: Memory, words: range) -> None:
        """For one that is passed by value, in these words of a memory."""
        if isinstance(value, np.ndarray | np.generic) and not isinstance(value, Stated) and _is_all_wide(value.dtype):
            reads = self._uses().reads(memory)
            _require_wide_use(name, np.asarray(value), union(reads[each] for each in reads if each.first in words))

    def _bound(self, memory: Memory, value: object) -> object:
        if not isinstance(value, Mapping):
            return self._with_format(memory, self._array(memory, value, {}), {})
        meant = dict(value)
        if "data" in value:
            meant["data"] = self._array(memory, value["data"], value)
        if isinstance(value.get("levels"), list | tuple):
            meant["levels"] = [self._array(memory, level, value) for level in value["levels"]]
        return self._with_format(memory, meant, value)

    def _with_format(self, memory: Memory, value: object, settings: Mapping[str, object]) -> object:
        """Bytes and shorts in an output are a picture's, unless the kernel writes integers."""
        if memory.kind in EXPORTS and "format" not in settings:
            data, _ = split(memory.name, value)
            if isinstance(data, np.ndarray) and data.dtype.kind in "iu" and data.itemsize < 4:
                made = self._uses().of(memory)
                if made & (Use.INTEGER | Use.BITS) and not made & Use.FLOAT:
                    return {"data": data, "format": "uint" if data.dtype.kind == "u" else "sint"}
        return value

    def _array(self, memory: Memory, value: object, settings: Mapping[str, object]) -> object:
        written = memory in self._requirements.written or memory.kind in EXPORTS
        if _is_records(value) and memory.kind is Kind.CONSTANTS:
            return self.undeclared(memory.name, value, memory, False).ravel().view(np.uint8)
        if is_untyped(value):
            # In place, a list cannot be written, and the launch says so.
            return value if written and self.in_place else self._list(memory, value, settings)
        if _says_float(settings) and not written and not isinstance(value, Stated) and _is_wide(memory.name, value):
            return converted(memory.name, as_array(memory.name, value), "float32")
        if isinstance(value, Stated) or "format" in settings or not _is_wide(memory.name, value):
            return value
        name, array, uses = memory.name, as_array(memory.name, value), self._uses()
        use, partners = uses.of(memory), {other for other in uses.partners(memory) if other.scope == "launch"}
        if use & Use.WIDE:
            is_mixed = any(map(is_narrow, uses.reads(memory).values()))
            if memory.kind is Kind.CONSTANTS and is_mixed and array.shape[1:] == (4,):
                why = f"{name} has rows of four 64-bit numbers, but the kernel also reads 32-bit ones from it"
                raise error("bad-binding", why, 0, "a NumPy record keeps the values, and `view(np.uint32)` the bits")
            self._require_slots(memory, array, settings)
            return array
        if not (written or uses.reads(memory)):
            return value
        wide_partners = [other for other in partners if _is_wide(other.name, self._given.get(other.name))]
        shifts_itself = written and bool(uses.reads(memory)) and not partners
        if use == MOVED and (wide_partners or shifts_itself):
            return value
        if (size := max(uses.sizes(memory), default=4)) < 4:
            raise _refused(name, array, f"the kernel takes {8 * size}-bit integers from it", f"uint{8 * size}")
        if written:
            raise _refused(name, array, "the kernel writes 32-bit words to it")
        if use & TYPED == Use.FLOAT and not wide_partners:
            return converted(name, array, "float32")
        if use & Use.INTEGER:
            raise _refused(name, array, "the kernel reads 32-bit integers from it", "int32")
        raise _refused(name, array, "the kernel moves its words 32 bits at a time, and none to a 64-bit binding")

    def _require_slots(self, memory: Memory, array: Array, settings: Mapping[str, object]) -> None:
        """Each number of a 64-bit array must be of the kind that the kernel takes from its place."""
        name, uses = memory.name, self._uses()
        reads, writes = uses.reads(memory), uses.writes(memory)
        kinds = {use & Use.WIDE or use & TYPED for use in (*reads.values(), *writes.values())} - {MOVED}
        if kinds in ({Use.DOUBLE}, {Use.LONG}):
            (_require_doubles if Use.DOUBLE in kinds else _require_longs)(name, array, bool(writes))
            return
        # Past the last fixed place the pattern only repeats, and the start of a large array shows its kind.
        start = array.flat[: max(x.first for x in (*reads, *writes)) + _SAMPLE]
        row = max(1, min(self._components(memory, array, settings) or array.size, start.size))
        numbers, taken = start[: start.size // row * row].reshape(-1, row), slots(uses, memory, row)
        wide = taken & Use.WIDE.value
        _require_doubles(name, numbers[:, wide == Use.DOUBLE.value], not reads)
        _require_longs(name, numbers[:, wide == Use.LONG.value], not reads)
        # A 64-bit integer's low word is the same number, if it is small.
        misread = TYPED if array.dtype.kind == "f" else Use.FLOAT
        if reads and numbers[:, (wide == 0) & (taken & misread.value != 0)].any():
            why = f"{name} is an array of {array.dtype}, but the kernel also reads 32-bit numbers from it"
            raise error("bad-binding", why, 0, "a NumPy record keeps the values, and `view(np.uint32)` the bits")

    def _list(self, memory: Memory, value: object, settings: Mapping[str, object]) -> Array:
        listed = Listed(memory.name, value)
        if _says_float(settings):
            return converted(memory.name, listed.numbers, "float32")
        components = self._components(memory, listed.numbers, settings)
        words = as_words(listed, self._uses(), memory, components, memory in self._requirements.images)
        return self._as_written(memory, words)

    def _as_written(self, memory: Memory, words: Array) -> Array:
        """A list has no type to come back with, so it takes that of what the kernel writes to it."""
        uses = self._uses()
        if words.itemsize != 4 or not (writes := uses.writes(memory)):
            return words
        made = union(writes.values()) & TYPED
        if not made and not words.any():
            made = union(self._holds(other) for other in uses.partners(memory) if other.name in self._given)
        if made == Use.FLOAT:
            return words.view(np.float32)
        return words.view(np.int32) if made and made in Use.INTEGER else words

    def _holds(self, memory: Memory) -> Use:
        value = self._given[memory.name]
        data = value.get("data", ()) if isinstance(value, Mapping) else value
        has_floats = _is_records(data) or numbers_of(memory.name, data).dtype.kind == "f"
        return self._uses().of(memory) & TYPED or (Use.FLOAT if has_floats else Use.SIGNED)

    def _components(self, memory: Memory, numbers: Array, settings: Mapping[str, object]) -> int:
        """The numbers in one texel, or for one work-item; 0 for a plain buffer."""
        declared = self._requirements.interface.images.get(memory.name, Image(""))
        if memory in self._requirements.images and not declared.stride and numbers.size:
            stand_in = {key: settings[key] for key in settings.keys() & {"type"}}
            stand_in["data"] = np.empty(numbers.shape, np.int32)
            return bind_image(memory.name, declared, stand_in).facts.components
        if memory.kind in EXPORTS:
            return math.prod(numbers.shape[2:])
        if memory.kind in (Kind.PRELOADED, Kind.INTERPOLANT) and numbers.ndim:
            one_each = numbers.shape == self._layout() if numbers.ndim == 2 and memory.kind is Kind.PRELOADED else False
            is_column = numbers.ndim == 1 and (numbers.size > 4 or self._requirements.interface.stage == "vs")
            return 1 if one_each or is_column else numbers.shape[-1]
        return 0


def _swapped(name: str, array: Array, why: str, dtype: str) -> Error:
    cures = f"`astype(np.{dtype})` keeps its values, and `view(np.{dtype})` its bits"
    return error("bad-binding", f"{name} is an array of {array.dtype}, but the kernel {why}", 0, cures)


def _require_doubles(name: str, array: Array, is_result: bool) -> None:
    """Small integers are not the bits of any double that was meant, but `uint64` asks for bits."""
    if array.dtype.kind != "i" or not array.size:
        return
    if is_result and not array.any():
        raise _swapped(name, array, "writes doubles", "float64")
    if array.any() and array.min() > -(1 << 52) and array.max() < 1 << 52:
        raise _swapped(name, array, "reads doubles", "float64")


def _require_longs(name: str, array: Array, is_result: bool) -> None:
    """Doubles with fractions may be there for their bits, as in a radix sort. Whole ones were meant as integers."""
    if array.dtype.kind == "f" and array.size and (is_result or array.any()) and (array == np.trunc(array)).all():
        raise _swapped(name, array, f"{'writes' if is_result else 'reads'} 64-bit integers", "int64")


def _require_wide_use(name: str, array: Array, use: Use) -> None:
    if is_narrow(use):
        why = f"{name} has only 64-bit numbers, but the kernel takes 32-bit ones from it"
        cures = "`astype` with the structure's own types, such as 'f4,i4', keeps its values, and `view` its bits"
        raise error("bad-binding", why, suggestion=cures)
