"""Sampling as OpenGL's specification defines it, one point at a time in doubles. It shares nothing with ilref."""

import itertools
import math

import numpy as np


def mirror(i):
    return i if i >= 0 else -1 - i


def wrap(i, size, mode, linear):
    """The element for number i, or None for the border."""
    if mode == "repeat":
        return i % size
    if mode == "mirrored_repeat":
        return size - 1 - mirror(i % (2 * size) - size)
    if mode.startswith("mirror"):
        i = mirror(i)
    if mode.endswith("border") or (mode.endswith("clamp") and linear):
        return i if 0 <= i < size else None
    return min(max(i, 0), size - 1)


def taps(u, size, mode, linear):
    """Pairs of an element and its weight, along one axis."""
    if not linear:
        return [(wrap(math.floor(u), size, mode, linear), 1.0)]
    if mode.endswith("clamp"):
        u = min(abs(u) if mode.startswith("mirror") else max(u, 0), size)
    first, weight = divmod(u - 0.5, 1)
    return [(wrap(int(first), size, mode, linear), 1 - weight), (wrap(int(first) + 1, size, mode, linear), weight)]


def sample(data, point, modes=("clamp_to_edge",) * 3, linear=False, border=0.0):
    """`point` is x first and counts elements; the last axis of `data` holds the components."""
    sizes = data.shape[-2::-1]
    total = np.zeros(data.shape[-1])
    for corner in itertools.product(*(taps(float(point[k]), size, modes[k], linear) for k, size in enumerate(sizes))):
        place, weights = zip(*corner, strict=True)
        total += math.prod(weights) * np.asarray(border if None in place else data[place[::-1]], float)
    return total


def sample_levels(levels, point, detail, min_linear=False, mag_linear=False, mip_linear=False):
    """`point` is normalised."""

    def at(level, linear):
        data = levels[level]
        return sample(data, [u * size for u, size in zip(point, data.shape[-2::-1], strict=False)], linear=linear)

    if detail <= 0:
        return at(0, mag_linear)
    detail = min(detail, len(levels) - 1)
    if not mip_linear:
        return at(math.floor(detail + 0.5), min_linear)
    weight = detail % 1
    return (1 - weight) * at(math.floor(detail), min_linear) + weight * at(math.ceil(detail), min_linear)


def cube_face(direction):
    """The face, and the normalised place on it."""
    x, y, z = map(float, direction[:3])
    axis = int(np.argmax(np.abs([x, y, z])))
    face = 2 * axis + int(direction[axis] < 0)
    s, t = [(-z, -y), (z, -y), (x, z), (x, -z), (x, -y), (-x, -y)][face]
    return face, (np.array([s, t]) / abs(float(direction[axis])) + 1) / 2
