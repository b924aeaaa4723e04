"""Says whether a list's whole numbers are 32-bit words, where the kernel takes bytes, shorts or 64-bit integers."""

from __future__ import annotations

import numpy as np

from ilref.errors import Error, error
from ilref.ir.memory import Memory
from ilref.ir.uses import Use, Uses, union
from ilref.sim.bindings import Array

_NAMES = {1: "bytes", 2: "shorts", 8: "64-bit integers"}


def _ambiguous(name: str, size: int, why: str) -> Error:
    message = f"the numbers in {name} could be {_NAMES[size]} or 32-bit words, as {why}"
    bits = 8 * size
    return error(
        "bad-binding", message, 0, f"state it: np.int{bits}([...]) or np.int32([...]), or as text i{bits}: or i32:"
    )


def _fit(numbers: Array, size: int) -> bool:
    return bool(((numbers >= -(1 << 8 * size - 1)) & (numbers < 1 << 8 * size)).all())


def narrow_size(name: str, numbers: Array, uses: Uses, memory: Memory) -> int:
    """The bytes in each: 1, 2 or 4. Numbers that are too large for the kernel's accesses are words that pack them."""
    loaded, every = uses.load_sizes.get(memory, set()), uses.sizes(memory)
    size = max(loaded or every, default=4)
    if size == 4 or not numbers.any() or not _fit(numbers, size):
        return 4
    if len(every) > 1 and numbers.ravel()[1:].any():
        raise _ambiguous(name, size, "the kernel reaches it in pieces of several sizes")
    return size if len(every) == 1 else 4


def require_no_whole_floats(name: str, numbers: Array, uses: Uses, memory: Memory) -> None:
    """Where only bytes or shorts are loaded, `[1.0, 2.0]` is hardly meant as the bytes of those floats."""
    size = max(uses.load_sizes.get(memory, ()), default=4)
    if size < 4 and numbers.any() and (numbers == np.trunc(numbers)).all():
        message = f"{name} has numbers with a point where the kernel takes {_NAMES[size]}"
        raise error(
            "bad-binding", message, 0, "write whole numbers; for the bits of floats, bind an array or f32:[...]"
        )


def are_longs(name: str, numbers: Array, uses: Uses, memory: Memory, components: int) -> bool:
    """For a memory in which the kernel has 64-bit integers and no other type."""
    read, written = ([x for x, use in found.items() if use] for found in (uses.reads(memory), uses.writes(memory)))
    places = read or written
    has_rows = numbers.ndim > 1 and not components and all(x.period in (0, 4) for x in places)
    if not _fit(numbers, 4):
        return True
    if components > 2 or (has_rows and numbers.shape[-1] == 4):
        return False
    if components:
        return components <= max(x.first | 1 for x in places)
    flat, taken = numbers.ravel().astype(np.int64), [x.first for x in places if not x.period]
    if len(flat) % 2 or len(flat) <= max(taken, default=0):
        return True
    low, high = flat.astype(np.int32).reshape(-1, 2).T
    is_spelt_out = bool(((high == 0) | (high == low >> 31)).all())
    if has_rows and numbers.shape[-1] == 2 and not is_spelt_out:
        return True
    if len(taken) < len(places) or len(flat) % 4:
        if not is_spelt_out:
            raise _ambiguous(name, 8, "neither its shape nor its length shows which")
        if len(taken) < len(places):
            return False
    is_all_read = not np.delete(flat, [word // 2 for word in taken]).any()
    if is_all_read and (flat.view(np.int32)[taken] != flat.astype(np.int32)[taken]).any():
        raise _ambiguous(name, 8, "the kernel would read them all either way")
    return False


def require_room_for_longs(name: str, numbers: Array, uses: Uses, memory: Memory) -> None:
    """Beside other types, a list is words. One that is too short for that gave a 64-bit integer as one number."""
    fixed = {x.first: use for x, use in uses.reads(memory).items() if not x.period}
    if union(fixed.values()) & Use.LONG and numbers.size <= max(fixed):
        message = f"{name} has too few words: the kernel reads 32-bit numbers from it, and 64-bit ones that take two"
        raise error("bad-binding", message, 0, "write the low word and then the high one, or bind a NumPy record")
