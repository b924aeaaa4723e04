"""What a comparison found, as data, text and a picture."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np

_SHADES = ((0, "."), (1, "1"), (4, "+"), (1024, "*"), (math.inf, "#"))
_MOST_COLUMNS, _MOST_ROWS = 64, 24
_COLOURS = np.array([(0.93, 0.93, 0.93, 1), (1, 0.85, 0.3, 1), (1, 0.6, 0.1, 1), (0.9, 0.2, 0.1, 1), (0.35, 0, 0.2, 1)])


def distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """In units of the last place. Any NaN equals any other, and zeros of opposite sign are 1 apart."""
    unsigned = np.dtype(f"u{a.itemsize}")
    x, y, top = a.view(unsigned), b.view(unsigned), unsigned.type(1 << 8 * a.itemsize - 1)
    if a.dtype.kind == "f":
        x, y = (np.where(bits & top, top - (bits ^ top), bits | top) for bits in (x, y))
    elif a.dtype.kind == "i":
        x, y = x ^ top, y ^ top
    apart = np.maximum((np.maximum(x, y) - np.minimum(x, y)).astype(np.float64), a.view(unsigned) != b.view(unsigned))
    if a.dtype.kind == "f":
        apart = np.where(np.isnan(a) | np.isnan(b), np.where(np.isnan(a) & np.isnan(b), 0, np.inf), apart)
    return np.asarray(apart)


@dataclass
class Difference:
    name: str  # Of the result, as the first kernel calls it.
    index: tuple[int, ...]
    first: np.generic
    second: np.generic
    ulps: float  # For integers, the plain difference.
    trial: int
    strays: bool  # The first kernel went out of range on these inputs.
    work_item: str = ""
    reads: list[str] = field(default_factory=list)  # What that work-item read, in the first kernel.
    launch: dict[str, object] = field(default_factory=dict)  # With it, the first kernel's `run` repeats the trial.


@dataclass
class Comparison:
    """True if the kernels agree. `maps` has, for each result that differs, the most ULPs at each of its numbers."""

    allowed: float
    trials: int = 0
    inputs: int = 0  # Work-items, over all trials.
    numbers: int = 0
    differing: int = 0
    worst: Difference | None = None
    maps: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failure: str = ""  # Why they do not count as equal, whatever the numbers say.

    @property
    def ulps(self) -> float:
        return self.worst.ulps if self.worst else 0.0

    def __bool__(self) -> bool:
        is_float = not self.worst or self.worst.first.dtype.kind == "f"
        return not self.failure and is_float and self.ulps <= self.allowed

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> list[str]:
        counted = (
            f"{self.inputs:,} inputs ({self.trials} trial{'s' * (self.trials != 1)}, {self.numbers:,} numbers compared)"
        )
        if not (worst := self.worst):
            return [self.failure or f"No difference on {counted}.", *self.notes]
        if worst.first.dtype.kind != "f":
            size = f"{worst.ulps:,.0f}"
        else:
            size = (
                "a NaN against a number"
                if worst.ulps == math.inf
                else f"{worst.ulps:,.0f} ULP{'s' * (worst.ulps != 1)}"
            )
        rows = [
            f"{self.differing:,} number{'s differ' if self.differing != 1 else ' differs'} on {counted}.",
            f"The worst difference is {size}{', which is allowed' * bool(self)}: "
            f"{worst.name}[{', '.join(map(str, worst.index))}] in trial {worst.trial + 1}"
            + f", from {worst.work_item}"
            * bool(worst.work_item),
            f"    first   {_with_bits(worst.first)}",
            f"    second  {_with_bits(worst.second)}",
            *(["Its inputs:", *(f"    {read}" for read in worst.reads)] if worst.reads else []),
            f"Where {worst.name} differs ( . same   1 by one   + up to 4   * up to 1,024   # more ):",
            *(
                "    " + "".join(_SHADES[k][1] for k in row)
                for row in _shades(self.maps[worst.name], _MOST_ROWS, _MOST_COLUMNS)
            ),
        ]
        return [*rows, *filter(None, [self.failure]), *self.notes]

    def picture(self) -> np.ndarray:
        """Colours, from grey to dark red, for the result with the worst difference."""
        found = self.maps[self.worst.name] if self.worst else np.zeros((1, 1))
        return _COLOURS.take(_shades(found, 2048, 2048), axis=0)


def _with_bits(number: np.generic) -> str:
    return f"{number!s:<24} 0x{int.from_bytes(number.tobytes(), 'little'):0{2 * number.itemsize}X}"


def _shades(found: np.ndarray, most_rows: int, most_columns: int) -> np.ndarray:
    """An image keeps its shape. A buffer is cut after its last difference, and folded into rows."""
    if found.ndim < 3:
        elements = found.reshape(len(found), -1).max(axis=1)
        elements = elements[: np.flatnonzero(elements)[-1] + 1 if elements.any() else 1]
        width = max(_MOST_COLUMNS, 1 << len(elements).bit_length() // 2)
        found = np.pad(elements, (0, -len(elements) % width)).reshape(-1, width)
    else:
        found = found.max(axis=-1).reshape(-1, found.shape[-2])
    for axis, most in enumerate((most_rows, most_columns)):
        found = np.maximum.reduceat(found, np.arange(0, found.shape[axis], -(-found.shape[axis] // most)), axis)
    return np.searchsorted([limit for limit, _ in _SHADES], found)
