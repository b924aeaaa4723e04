"""Judges what a benchmark's kernel left in its arrays."""

import numpy as np


def agree(before, ours, theirs, unordered=()):
    """Each is a list of arguments. A kernel that was run on `before` gave the other two."""
    versions = enumerate(zip(before, ours, theirs, strict=True))
    return all(_close(*(np.sort(each) if k in unordered else each)) for k, each in versions if np.ndim(each[0]))


def _fields(array):
    return [array[name] for name in array.dtype.names] if array.dtype.names else [array]


def _close(before, ours, theirs):
    """A peer fuses multiplies and adds, which moves a few points on a fractal's edge, and a few colours by one."""
    if before.dtype.names:
        return all(map(_close, _fields(before), _fields(ours), _fields(theirs)))
    written = (ours != before) | (theirs != before)
    ours, theirs = ours[written], theirs[written]
    if ours.dtype.kind == "f" and ours.size:
        # The median, for beside a few huge values a mean would let all others pass.
        return np.allclose(ours, theirs, rtol=1e-4, atol=1e-4 * np.median(np.abs(theirs)))
    return (ours != theirs).sum() <= ours.size // 100


def ordinary(arguments):
    """Whether no float is infinite, NaN or denormal. A side's speed on those says little of its speed."""
    arrays = (field for each in arguments if np.ndim(each) for field in _fields(each))
    sizes = (np.abs(each) for each in arrays if each.dtype.kind == "f")
    return all(np.isfinite(size).all() and not size[size < np.finfo(size.dtype).tiny].any() for size in sizes)
