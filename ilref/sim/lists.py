"""Turns a list of numbers into the words that a kernel expects, lane by lane."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain

import numpy as np

from ilref.errors import error
from ilref.ir.memory import Memory
from ilref.ir.moves import Words
from ilref.ir.uses import Use, Uses, union
from ilref.sim import widths
from ilref.sim.bindings import Array, converted, numbers_of
from ilref.sim.company import EITHER, corrections

TYPED = ~Use.BITS
# No double that anyone means is below 1e-231, so a smaller high word is a number in its own right.
_LEAST_HIGH_WORD = 1 << 28
_STATE_THEM = "give each its type, as in [np.float32(2), np.int32(3)], or as text raw:[2.0,3]"


class Listed:
    """A list's numbers, and how each was written."""

    def __init__(self, name: str, value: object) -> None:
        self.name, self.numbers = name, numbers_of(name, value)
        self._items = [value]
        for _ in range(self.numbers.ndim):
            self._items = list(chain.from_iterable(item for item in self._items if isinstance(item, Iterable)))
        self._types = set(map(type, self._items))
        self.has_point = self._written_as(float, np.floating)
        # NumPy's 64-bit types are its defaults, and so say no more than Python's do.
        self.is_stated = self._written_as(np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32)

    def _written_as(self, *kinds: type) -> Array:
        found = {each for each in self._types if issubclass(each, kinds)}
        if found in (self._types, set()):
            return np.full(self.numbers.shape, bool(found))
        return np.array([type(item) in found for item in self._items]).reshape(self.numbers.shape)

    def whole_numbers(self) -> Array:
        """NumPy makes floats of a list that needs both a sign and 64 bits."""
        if self.numbers.dtype.kind != "f":
            return self.numbers
        return np.array([each % (1 << 64) for each in np.array(self._items, object)], np.uint64).reshape(
            self.numbers.shape
        )


def as_words(listed: Listed, uses: Uses, memory: Memory, components: int, is_image: bool) -> Array:
    """`components` are the numbers in one texel or for one work-item, and 0 for a plain buffer."""
    name, numbers, has_point = listed.name, listed.numbers, listed.has_point
    if (sized := _in_other_width(listed, uses, memory, components)) is not None:
        return sized
    lanes, in_doubt = (
        np.resize(each, numbers.shape) for each in _lanes(uses, memory, components, numbers.size, is_image)
    )
    as_double, as_float = (lanes & use.value != 0 for use in (Use.DOUBLE, Use.FLOAT))
    as_integer = (lanes & (Use.INTEGER | Use.LONG).value != 0) & ~as_float
    halves = numbers[as_double]
    are_halves = not has_point[as_double].any() and _may_be_halves(halves)
    every = [*uses.reads(memory).values(), *uses.writes(memory).values()]
    if union(every) & Use.DOUBLE and all(use & Use.DOUBLE or not use & TYPED for use in every):
        if has_point.any() or not (listed.is_stated.any() or (are_halves and (halves.any() or components > 2))):
            return numbers.astype(np.float64)
    elif not are_halves:
        hint = "bind the words themselves as uint32; a constant buffer or a structure also takes a NumPy record"
        raise error(
            "bad-binding", f"{name} is a list, but the kernel reads doubles and 32-bit numbers from it", 0, hint
        )
    if (has_point & (lanes == Use.LONG.value)).any():
        hint = "write whole numbers; for the bits of floats, bind an array, or as text raw:[2.0,3]"
        raise error("bad-binding", f"{name} has a number with a point where the kernel takes 64-bit integers", 0, hint)
    is_open = ~has_point & ~listed.is_stated
    if (doubtful := numbers[in_doubt & is_open & (numbers != 0)]).size:
        why = "computed indexes hide whether it is taken as a float or an integer"
        raise error("bad-binding", f"{doubtful[0]:.10g} in {name} could be either, as {why}", 0, _STATE_THEM)
    floats = has_point | (is_open & ~as_double & (as_float | (~as_integer & bool(has_point.any()))))
    words = np.empty(numbers.shape, np.uint32)
    words[floats] = converted(name, numbers[floats], "float32").view(np.uint32)
    words[~floats] = converted(name, numbers[~floats], "uint32")
    looks_float = floats.any() and (has_point.any() or not as_integer.any())
    # An image's type decides whether the 1 that stands in for a missing w is a float.
    if is_image and components in (2, 3) and (of_w := uses.used_as(Words(memory, 3, 4)) & TYPED):
        looks_float = bool(of_w & Use.FLOAT)
    return words.view(np.float32 if looks_float else np.int32)


def _in_other_width(listed: Listed, uses: Uses, memory: Memory, components: int) -> Array | None:
    """The list as bytes, shorts or 64-bit integers, if that is what it holds."""
    name, numbers = listed.name, listed.numbers
    if listed.has_point.any():
        widths.require_no_whole_floats(name, numbers, uses, memory)
    if listed.has_point.any() or listed.is_stated.any() or not numbers.size:
        return None
    every = [*uses.reads(memory).values(), *uses.writes(memory).values()]
    if any(use & Use.LONG for use in every) and not any(use & Use.DOUBLE or is_narrow(use) for use in every):
        is_long = widths.are_longs(name, numbers, uses, memory, components)
        return listed.whole_numbers().astype(np.int64) if is_long else None
    widths.require_room_for_longs(name, numbers, uses, memory)
    size = widths.narrow_size(name, numbers, uses, memory)
    return None if size == 4 else converted(name, numbers, f"{'i' if numbers.min() < 0 else 'u'}{size}")


def is_narrow(use: Use) -> bool:
    return bool(use & TYPED and not use & Use.WIDE)


def _may_be_halves(numbers: Array) -> bool:
    """Whole numbers may spell out each double's two words."""
    low, high = np.pad(numbers, (0, len(numbers) % 2)).reshape(-1, 2).T
    is_word = (numbers >= -(1 << 31)) & (numbers < 1 << 32)
    return bool(is_word.all() and ((abs(high) >= _LEAST_HIGH_WORD) | ((low == 0) & (high == 0))).all())


def _lanes(uses: Uses, memory: Memory, components: int, size: int, is_image: bool) -> tuple[Array, Array]:
    """For each number, the bits of how it is read or, failing that, written; and whether its readers disagree."""
    length = components or size
    known = corrections(uses)
    loads = [(words, use if use & Use.WIDE else known.get(words, use)) for words, use in uses.loads(memory)]

    def laid_out(found: Iterable[tuple[Words, Use]]) -> Array:
        merged: dict[Words, Use] = {}
        for words, use in found:
            place = Words(memory, 0, 1) if is_image and components == 1 else words  # A fetch repeats one component.
            merged[place] = merged.get(place, use) | use
        return _spread(merged, length)

    read, written = laid_out(loads), laid_out(uses.writes(memory).items())
    only_floats = laid_out((words, use) for words, use in loads if words.period and use & TYPED == Use.FLOAT)
    only_integers = laid_out(
        (words, use) for words, use in loads if words.period and use & Use.INTEGER and not use & Use.FLOAT
    )
    settled = laid_out((words, use) for words, use in loads if not words.period)
    hidden = laid_out((words, use) for words, use in loads if known.get(words) == use == EITHER)
    return np.where(read, read, written), (only_floats != 0) & (only_integers != 0) & (settled == 0) | (hidden != 0)


def slots(uses: Uses, memory: Memory, count: int) -> Array:
    """For each of the first 64-bit numbers in a memory, the bits of how it is read or, failing that, written."""
    read, written = (np.zeros(count, np.uint8) for _ in range(2))
    for table, found in (read, uses.reads(memory)), (written, uses.writes(memory)):
        for (_, first, period), use in found.items():
            step = 1 if period % 2 else period // 2 or count
            table[first // 2 :: step] |= (use & TYPED).value
    return np.where(read, read, written)


def _spread(found: Mapping[Words, Use], length: int) -> Array:
    """What is known of one word outweighs what an index may reach."""
    lanes = np.zeros(length, np.uint8)
    for (_, first, period), use in found.items():
        if period:
            lanes[first::period] |= (use & TYPED).value
    for (_, first, period), use in found.items():
        if not period and use & TYPED:
            lanes[first : first + 1] = (use & TYPED).value
    return lanes
