"""Gives a list, or an array of NumPy's default 64-bit types, the meaning that the kernel has for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from ilref.errors import Error, error
from ilref.ir.interface import Image
from ilref.ir.memory import EXPORTS, Kind, Memory, kind_of, memory_named
from ilref.ir.moves import Words
from ilref.ir.uses import MOVED, Use, Uses, union
from ilref.sim.bindings import Array, as_array, converted, is_untyped, numbers_of
from ilref.sim.outputs import split
from ilref.sim.requirements import Requirements
from ilref.sim.textures import bind_image
from ilref.sim.values import Stated

_TYPED = ~Use.BITS
_OTHER_BITS = "to bind other bits, make a NumPy array and use `view`"
_NARROW = {"f": "float32", "i": "int32", "u": "uint32"}


def _refused(name: str, array: Array, why: str, narrow: str = "") -> Error:
    cures = f"`astype(np.{narrow or _NARROW[array.dtype.kind]})` keeps its values, and `view(np.uint32)` its bits"
    return error("bad-binding", f"{name} is an array of {array.dtype}, but {why}", suggestion=cures)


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
            is_settled = type(value) is np.ndarray and value.itemsize in ((4,) if kind in EXPORTS else (1, 2, 4))
            if kind and not is_plane and not is_settled and name in self._requirements.names:
                meant[name] = self._bound(memory_named(name), value)
        return meant

    def declared(self, name: str, value: object, dtype: str, written: bool) -> Array:
        """For an OpenCL argument, whose source says what its elements are. A structure has no `dtype`."""
        if isinstance(value, np.ndarray) and value.dtype.kind == "V":
            return value
        if is_untyped(value):
            if not dtype:
                return as_array(name, value)
            numbers = numbers_of(name, value)
            if numbers.dtype.kind == "f" and np.dtype(dtype).kind != "f":
                raise error("bad-binding", f"{name} holds {dtype}, so it takes no number with a point", 0, _OTHER_BITS)
            return converted(name, numbers, dtype)
        array = as_array(name, value)
        if array.itemsize < 8 or isinstance(value, Stated) or not dtype:
            return array
        if np.dtype(dtype).itemsize == 8:
            return _kept(name, array, dtype == "float64")
        if written:
            raise _refused(name, array, f"the kernel writes {dtype} to it", dtype)
        try:
            return converted(name, array, dtype)
        except Error:
            raise _refused(name, array, f"the kernel reads {dtype}, which its values do not fit", dtype) from None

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
        if is_untyped(value):
            # In place, a list cannot be written, and the launch says so.
            return value if written and self.in_place else self._list(memory, value, settings)
        if isinstance(value, Stated) or "format" in settings or not _is_wide(memory.name, value):
            return value
        name, array, uses = memory.name, as_array(memory.name, value), self._uses()
        use, partners = uses.of(memory), {other for other in uses.partners(memory) if other.scope == "launch"}
        if use & Use.WIDE:
            return _kept(name, array, not use & Use.LONG)
        if not (written or uses.reads(memory)):
            return value
        wide_partners = [other for other in partners if _is_wide(other.name, self._given.get(other.name))]
        shifts_itself = written and bool(uses.reads(memory)) and not partners
        if use == MOVED and (wide_partners or shifts_itself):
            return value
        if written:
            raise _refused(name, array, "the kernel writes 32-bit words to it")
        if use & _TYPED == Use.FLOAT and not wide_partners:
            return converted(name, array, "float32")
        if use & Use.INTEGER:
            raise _refused(name, array, "the kernel reads 32-bit integers from it", "int32")
        raise _refused(name, array, "the kernel moves its words 32 bits at a time, and none to a 64-bit binding")

    def _list(self, memory: Memory, value: object, settings: Mapping[str, object]) -> Array:
        name, numbers = memory.name, numbers_of(memory.name, value)
        lanes = self._lanes(memory, numbers, settings)
        as_double, as_float = (lanes & use.value != 0 for use in (Use.DOUBLE, Use.FLOAT))
        as_integer = (lanes & (Use.INTEGER | Use.LONG).value != 0) & ~as_float
        has_point = np.full(numbers.shape, numbers.dtype.kind == "f")
        if has_point.any() and (as_integer | as_double).any():
            has_point = np.vectorize(lambda n: isinstance(n, float | np.floating), [bool])(np.array(value, object))
        if as_double.any():
            if has_point.any() and self._is_all_doubles(memory):
                return numbers.astype(np.float64)
            _require_halves(name, numbers[as_double], has_point[as_double])
        floats = has_point | (~as_double & (as_float | (~as_integer & bool(has_point.any()))))
        words = np.empty(numbers.shape, np.uint32)
        words[floats] = converted(name, numbers[floats], "float32").view(np.uint32)
        words[~floats] = converted(name, numbers[~floats], "uint32")
        return words.view(np.float32 if floats.any() and (has_point.any() or not as_integer.any()) else np.int32)

    def _is_all_doubles(self, memory: Memory) -> bool:
        uses = self._uses()
        every = [*uses.reads(memory).values(), *uses.writes(memory).values()]
        return all(use & Use.DOUBLE or not use & _TYPED for use in every)

    def _lanes(self, memory: Memory, numbers: Array, settings: Mapping[str, object]) -> Array:
        """For each number, the bits of its `Use`: how it is read or, failing that, how it is written."""
        uses, components = self._uses(), self._components(memory, numbers, settings)
        is_repeated = components == 1 and memory in self._requirements.images
        lanes = np.zeros(components or numbers.size, np.uint8)
        for found in (uses.writes(memory), uses.reads(memory)):
            if is_repeated:  # A fetch gives its one component in every lane.
                found = {Words(memory, 0): union(found.values())}
            anywhere = np.zeros_like(lanes)
            for (_, first, period), use in found.items():
                anywhere[first :: period or 1] |= (use & _TYPED).value if period else 0
            for (_, first, period), use in found.items():
                if not period and use & _TYPED:
                    anywhere[first : first + 1] = (use & _TYPED).value
            lanes = np.where(anywhere, anywhere, lanes)
        return np.tile(lanes, numbers.size // max(1, len(lanes))).reshape(numbers.shape)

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


def _kept(name: str, array: Array, as_doubles: bool) -> Array:
    """Small integers are not the bits of any double that was meant."""
    if as_doubles and array.dtype.kind == "i" and array.any() and abs(array).max() < 1 << 32:
        hint = "`astype(np.float64)` keeps its values, and `view(np.float64)` its bits"
        raise error("bad-binding", f"{name} is an array of {array.dtype}, but the kernel reads doubles", 0, hint)
    return array


def _require_halves(name: str, numbers: Array, has_point: Array) -> None:
    """Whole numbers may spell out a double's two words, but then its high word is not small."""
    low, high = numbers[: len(numbers) // 2 * 2].reshape(-1, 2).T
    if has_point.any() or ((abs(high) < 1 << 20) & ((low != 0) | (high != 0))).any():
        hint = "bind an array of float64 (f64:[...] as text), or the words themselves as uint32"
        raise error("bad-binding", f"{name} is a list of 32-bit numbers, but the kernel reads doubles from it", 0, hint)
