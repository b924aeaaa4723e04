"""Finds the pixels that triangles cover. Corners snap to 1/256 of a pixel, and the rest is exact in integers.

A pixel is covered if its centre is inside, or on a top or a left edge. So triangles that share an edge cover each pixel
along it once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ilref.errors import error
from ilref.sim.draw.clipping import GUARD_BAND, Clipped, Floats, Integers

SUBPIXELS = 256
MOST_FRAGMENTS = 1 << 31
_BATCH = 1 << 20  # Spans, or fragments. It bounds the memory.
Places = NDArray[np.int32]


class Fragments(NamedTuple):
    """Runs of pixels along rows, in the order of drawing."""

    triangles: Integers
    rows: Integers
    starts: Integers
    lengths: Integers

    def counting_from(self, firsts: Integers) -> Places:
        """For each fragment, its run's number plus its own place in the run."""
        ends = np.cumsum(self.lengths)
        counted = np.repeat((firsts - ends + self.lengths).astype(np.int32), self.lengths)
        counted += np.arange(len(counted), dtype=np.int32)
        return counted


class Screen:
    """Clipped triangles in pixels, with y downwards. Arrays have a row for each corner."""

    def __init__(self, clipped: Clipped, width: int, height: int, cull: str | None) -> None:
        self.width, self.height = width, height
        x, y, z, self.w = np.ascontiguousarray(clipped.corners.transpose(2, 1, 0))
        # Clipping leaves a w of 0 only at the eye itself, where the triangle is seen edge on.
        is_ahead = (self.w > 0).all(axis=0)
        self.w = np.where(is_ahead, self.w, 1.0)
        self.x, self.y = _snapped(x / self.w, width), _snapped(-y / self.w, height)
        self.z = np.clip(z / self.w, -1, 1) / 2 + 0.5
        self.across, self.down = self.x[1:] - self.x[0], self.y[1:] - self.y[0]
        self.area = self.across[0] * self.down[1] - self.across[1] * self.down[0]  # Twice it, in subpixels.
        self.is_front = self.area < 0  # Counter-clockwise with y upwards.
        self.is_drawn = is_ahead & (self.area != 0) & (True if cull is None else self.is_front == (cull == "back"))

    def gradients(self) -> Floats:
        """(2, 2, n): how the weights of the second and third corner change with a pixel's x and y."""
        scale = SUBPIXELS / np.where(self.is_drawn, self.area, 1)
        return np.array([[self.down[1], -self.across[1]], [-self.down[0], self.across[0]]], np.float64) * scale

    def fragments(self) -> Iterator[Fragments]:
        first, end = (np.clip(_first_centre(edge, 1), 0, self.height) for edge in (self.y.min(0), self.y.max(0)))
        heights = np.where(self.is_drawn, end - first, 0)
        covered = np.minimum(np.abs(self.area) / (2 * SUBPIXELS**2), heights * self.width).sum() + heights.sum()
        if covered > MOST_FRAGMENTS:
            raise error("too-large", f"the triangles cover {covered:,.0f} pixels, and the limit is {MOST_FRAGMENTS:,}")
        order = np.argsort(self.y, axis=0)
        x, y = np.take_along_axis(self.x, order, 0), np.take_along_axis(self.y, order, 0)
        for some in _batches(heights):
            triangles = np.repeat(np.arange(some.start, some.stop), heights[some])
            rows = np.arange(len(triangles)) + np.repeat(end[some] - np.cumsum(heights[some]), heights[some])
            runs = self._runs(triangles, rows, x.take(triangles, axis=1), y.take(triangles, axis=1))
            yield from (Fragments(*(column[part] for column in runs)) for part in _batches(runs.lengths))

    def _runs(self, triangles: Integers, rows: Integers, x: Integers, y: Integers) -> Fragments:
        """The corners are in order from the top. A row crosses the long edge, and one of the two others."""
        centre = rows * SUBPIXELS + SUBPIXELS // 2
        is_upper = centre < y[1]
        short = [np.where(is_upper, values[n], values[n + 1]) for n in (0, 1) for values in (x, y)]
        one, other = (
            np.clip(_first_centre(x0 * (y1 - y0) + (centre - y0) * (x1 - x0), y1 - y0), 0, self.width)
            for x0, y0, x1, y1 in ((x[0], y[0], x[2], y[2]), short)
        )
        kept = np.flatnonzero(one != other)
        return Fragments(triangles[kept], rows[kept], np.minimum(one, other)[kept], np.abs(one - other)[kept])

    def depths(self, fragments: Fragments) -> NDArray[np.float32]:
        triangles, rise = fragments.triangles, self.z[1:] - self.z[0]
        across, down = (self.gradients() * rise[:, None]).sum(axis=0)[:, triangles]
        x, y = fragments.starts + 0.5 - self.x[0, triangles] / SUBPIXELS, fragments.rows + 0.5
        first = self.z[0, triangles] + x * across + (y - self.y[0, triangles] / SUBPIXELS) * down
        depths = np.repeat(across.astype(np.float32), fragments.lengths)
        depths *= fragments.counting_from(np.zeros_like(triangles)).astype(np.float32)
        depths += np.repeat(first.astype(np.float32), fragments.lengths)
        return depths


def _snapped(coordinate: Floats, pixels: int) -> Integers:
    return np.rint((np.clip(coordinate, -GUARD_BAND, GUARD_BAND) + 1) * (pixels * SUBPIXELS / 2)).astype(np.int64)


def _first_centre(numerator: Integers, denominator: Integers | int) -> Integers:
    """The first pixel whose centre is at or after a place, which is a fraction of subpixels."""
    return -((SUBPIXELS // 2 * denominator - numerator) // (SUBPIXELS * denominator))


def _batches(sizes: Integers) -> Iterator[slice]:
    totals, start = np.cumsum(sizes), 0
    while start < len(sizes):
        end = max(start + 1, int(np.searchsorted(totals, totals[start] - sizes[start] + _BATCH, side="right")))
        yield slice(start, end)
        start = end
