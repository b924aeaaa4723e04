"""Makes up inputs from a kernel's signature. The first trial has ordinary numbers, and later ones edge values too."""

from __future__ import annotations

import numpy as np

from ilref.ir.memory import Kind, kind_of, memory_named
from ilref.ir.uses import Use, Uses
from ilref.sim.grid import Grid
from ilref.sim.samples import sample
from ilref.sim.signature import Parameter
from ilref.sim.values import parse_value

_ROOM = 16  # A buffer is this many times as long as one element for each work-item needs.
_EDGE_SHARE = 0.25
_COUNTS = (1, 2, 3, 4, 8, 16)


def _edges(dtype: np.dtype) -> np.ndarray:
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        return np.array([0, 1, 2, 31, 32, limits.max // 2 + 1, limits.max, limits.min, max(limits.min, -1)], dtype)
    floats = np.finfo(dtype)
    sizes = np.array([0, 0.5, 1, floats.smallest_subnormal, floats.tiny, floats.eps, floats.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def leftovers(dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    """What a result holds beforehand. Zeros would hide a store that is left out, and `+=` for `=`."""
    return np.full(shape, 77.7 if dtype.kind == "f" else 77, dtype)


class Inputs:
    def __init__(self, grid: Grid, seed: int, trial: int) -> None:
        self.grid, self.trial, self.rng = grid, trial, np.random.default_rng([seed, trial])

    def value(self, parameter: Parameter, uses: Uses | None) -> object:
        """`uses` gives the types of a constant buffer's words."""
        start = parse_value(sample(parameter, self.grid).text)
        if parameter.kind in ("sampler", "local"):
            return start
        if parameter.kind == "interpolant":
            return self.rng.uniform(0, max(self.grid.extent), (3, 4)).astype(np.float32)
        dtype, shape = np.dtype(parameter.type), np.shape(start) if isinstance(start, np.ndarray) else ()
        if parameter.shape[:1] == (None,) and parameter.kind in ("buffer", "constants"):
            shape = (
                min(_ROOM * shape[0], 4096) if len(shape) > 1 and parameter.kind == "constants" else _ROOM * shape[0],
                *shape[1:],
            )
        if parameter.kind == "counter":
            return np.zeros(shape, dtype)
        if parameter.written and not parameter.read:
            return leftovers(dtype, shape)
        if parameter.kind == "value" and (dtype != np.uint8 or not shape):
            return self._argument(dtype, shape)[()]
        if parameter.kind == "constants" and uses and kind_of(parameter.name) in (Kind.CONSTANTS, Kind.LOOP_CONSTANTS):
            return self._constants(parameter, self._settings(dtype, shape), uses)
        return self._data(dtype, shape)

    def _data(self, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        rng = self.rng
        if dtype.kind == "f":
            spread = 10.0 ** rng.uniform(-3, 3, shape) if self.trial % 4 > 1 else 1
            data = (rng.uniform(-1 if self.trial else 0.1, 1, shape) * spread).astype(dtype)
        elif self.trial % 4 > 1:
            data = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        else:  # These are safe as indexes.
            data = rng.integers(0, min(self.grid.work_items, 100), shape, dtype)
        if self.trial % 2:
            data = np.where(rng.random(shape) < _EDGE_SHARE, rng.choice(_edges(dtype), shape), data)
        return data

    def _argument(self, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        """Three trials in eight have awkward numbers. Floats and integers take turns, so that sizes stay usable."""
        turn, is_float = self.trial % 8, dtype.kind == "f"
        if is_float and turn in (5, 7):
            awkward = [np.nan] if turn == 7 else [0.0, -0.0, np.inf, -np.inf]
        elif not is_float and turn in (5, 6):
            awkward = [5, 7, self._width - 1] if turn == 5 else [-3 if dtype.kind == "i" else 0]
        else:
            return self._settings(dtype, shape)
        return np.asarray(self.rng.choice(awkward, shape)).astype(dtype)

    @property
    def _width(self) -> int:
        return self.grid.extent[0] * (self.grid.group_size or (1,))[0]

    def _settings(self, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        """They are often sizes and counts, so they are small, or the size of the launch."""
        if dtype.kind == "f" and self.trial % 2:
            return np.asarray(self.rng.uniform(-2, 4, shape), dtype)
        choices = (self._width,) if self.trial % 4 == 0 else (*_COUNTS, self._width)
        return np.asarray(self.rng.choice(choices, shape)).astype(dtype)

    def _constants(self, parameter: Parameter, table: np.ndarray, uses: Uses) -> np.ndarray:
        """Where a buffer holds several types, each word gets its own."""
        if table.dtype == np.uint32:
            words = table.reshape(-1)
            for place, use in uses.reads(memory_named(parameter.name)).items():
                chosen = words[place.first :: place.period or len(words)]
                if Use.DOUBLE in use:
                    bits = self._settings(np.dtype(np.float64), chosen.shape).view(np.uint64)
                    chosen[:] = bits >> 32 if place.first % 2 else bits & 0xFFFFFFFF
                elif Use.FLOAT in use:
                    chosen[:] = self._settings(np.dtype(np.float32), chosen.shape).view(np.uint32)
        return table
