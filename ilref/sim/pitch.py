"""Arrays whose rows lie further apart than they are long, such as `rows[:, :width]`. They are used where they lie."""

import numpy as np


def pitch_of(array: np.ndarray) -> int | None:
    """The elements from one row to the next of `(h, w)` or `(h, w, n)`. None if it is not such an array."""
    if array.ndim not in (2, 3) or array.flags.c_contiguous or not (array.flags.aligned and array.dtype.isnative):
        return None
    pitch, rest = divmod(array.strides[0], array[0].nbytes // array.shape[1])
    is_addressable = pitch * len(array) < 1 << 31
    return pitch if array[0].flags.c_contiguous and not rest and pitch > array.shape[1] and is_addressable else None


def span(array: np.ndarray) -> np.ndarray:
    """The memory from the first element of such an array to its last, with the gaps between its rows."""
    length = ((len(array) - 1) * array.strides[0] + array[0].nbytes) // array.itemsize
    return np.lib.stride_tricks.as_strided(array, (length,), (array.itemsize,))
