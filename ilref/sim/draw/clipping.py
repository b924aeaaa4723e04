"""Cuts triangles down to what can be seen. A triangle's corners are rows of x, y, z and w in clip space."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
# The sides lie far outside the picture, since the rasteriser skips what is off it anyway. They only bound its numbers.
GUARD_BAND = 8.0
_PLANES = np.array(
    [(0, 0, 1, 1), (0, 0, -1, 1), *((x, y, 0, GUARD_BAND) for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)))], np.float64
)
_TO_A_BYTE = np.pad(_PLANES, ((0, 2), (0, 0)))


class Clipped(NamedTuple):
    """Triangles in the order of drawing."""

    corners: Floats  # (n, 3, 4)
    sources: Integers  # The triangle that each is a part of.
    cut: Integers  # The places of those that are less than their whole source.
    weights: Floats  # For each of those, (3, 3): its corners as blends of its source's.


def clipped(corners: Floats) -> Clipped:
    """Leaves out a triangle with a corner that is not finite."""
    is_finite = np.isfinite(corners.reshape(-1, 12)).all(axis=1)
    with np.errstate(invalid="ignore"):
        outside = np.packbits(corners.reshape(-1, 4) @ _TO_A_BYTE.T < 0).reshape(-1, 3)
    crossed = outside[:, 0] | outside[:, 1] | outside[:, 2]
    is_seen = is_finite & (outside[:, 0] & outside[:, 1] & outside[:, 2] == 0)
    whole, sources = np.flatnonzero(is_seen & (crossed == 0)), np.flatnonzero(is_seen & (crossed != 0))
    if not len(sources):
        return Clipped(corners.take(whole, axis=0), whole, sources, np.empty((0, 3, 3)))

    parts = np.concatenate([corners[sources], np.broadcast_to(np.eye(3), (len(sources), 3, 3))], axis=2)
    for plane in _PLANES:
        parts, sources = _inside(parts, sources, plane)
    sources = np.concatenate([whole, sources])
    order = np.argsort(sources, kind="stable")
    cut = np.flatnonzero(order >= len(whole))
    every = np.concatenate([corners[whole], parts[..., :4]])
    return Clipped(every[order], sources[order], cut, parts[order[cut] - len(whole), :, 4:])


def _inside(parts: Floats, sources: Integers, plane: Floats) -> tuple[Floats, Integers]:
    """A plane leaves a triangle whole, or one corner of it, or four sides, which make two triangles."""
    is_inside = parts[..., :4] @ plane >= 0
    count = is_inside.sum(axis=1)
    a, b, c = _turned(parts[count == 1], is_inside[count == 1].argmax(axis=1))
    tips = np.stack([a, _crossing(a, b, plane), _crossing(a, c, plane)], axis=1)
    a, b, c = _turned(parts[count == 2], is_inside[count == 2].argmin(axis=1))
    after, before = _crossing(b, a, plane), _crossing(c, a, plane)
    kept = parts[count == 3], tips, np.stack([after, b, c], axis=1), np.stack([after, c, before], axis=1)
    return np.concatenate(kept), np.concatenate([sources[count == n] for n in (3, 1, 2, 2)])


def _turned(parts: Floats, first: NDArray[np.intp]) -> list[Floats]:
    return [parts[np.arange(len(parts)), (first + step) % 3] for step in range(3)]


def _crossing(inner: Floats, outer: Floats, plane: Floats) -> Floats:
    """Always from the inner end, so that two triangles that share an edge get the very same point."""
    near, far = ((end[:, :4] * plane).sum(axis=1, keepdims=True) for end in (inner, outer))
    crossing: Floats = (inner * -far + outer * near) / (near - far)
    return crossing
