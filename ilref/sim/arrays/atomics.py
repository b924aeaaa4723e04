"""Applies many atomic updates as if one work-item followed another, without a Python loop over them."""

from collections.abc import Callable

import numpy as np

from ilref.ir.evaluate import Array, i32, u32

_UPDATES: dict[str, Callable[[Array, Array, Array], Array]] = {
    "add": lambda old, a, b: old + a,
    "rsub": lambda old, a, b: a - old,
    "min": lambda old, a, b: np.minimum(old.view(i32), a.view(i32)).view(u32),
    "max": lambda old, a, b: np.maximum(old.view(i32), a.view(i32)).view(u32),
    "umin": lambda old, a, b: np.minimum(old, a),
    "umax": lambda old, a, b: np.maximum(old, a),
    "and": lambda old, a, b: old & a,
    "or": lambda old, a, b: old | a,
    "xor": lambda old, a, b: old ^ a,
    "xchg": lambda old, a, b: a,
    "cmpxchg": lambda old, a, b: np.where(old == a, b, old),
    "inc": lambda old, a, b: np.where(old >= a, u32(0), old + u32(1)),
    "dec": lambda old, a, b: np.where((old == 0) | (old > a), a, old - u32(1)),
    "mskor": lambda old, a, b: old & ~a | b,
}
_ASSOCIATIVE = {"add", "min", "max", "umin", "umax", "and", "or", "xor", "xchg"}


def update_in_order(memory: Array, update: str, places: Array, a: Array, b: Array) -> Array:
    """Gives what each work-item found there."""
    if not len(places):
        return a
    update, a = ("add", -a) if update == "sub" else (update, a)
    combine, order = _UPDATES[update], np.argsort(places, kind="stable")
    places, a, b = places[order], a[order], b[order]
    first = np.concatenate(([True], places[1:] != places[:-1]))
    count = np.arange(len(places))
    turn = count - np.maximum.accumulate(count * first)
    old = memory[places]
    if update in _ASSOCIATIVE:
        # A scan within each run of equal places, doubling its reach at every step.
        new: Array = np.where(first, combine(old, a, b), a)
        for reach in (1 << k for k in range(int(turn.max()).bit_length())):
            new[reach:] = np.where(turn[reach:] >= reach, combine(new[:-reach], new[reach:], None), new[reach:])
        old[1:] = np.where(first[1:], old[1:], new[:-1])
        memory[places] = new
    else:
        for acting in np.split(np.argsort(turn, kind="stable"), np.cumsum(np.bincount(turn))[:-1]):
            old[acting] = memory[places[acting]]
            memory[places[acting]] = combine(old[acting], a[acting], b[acting])
    found = np.empty_like(old)
    found[order] = old
    return found
