"""Where an array lies in memory."""

import ctypes

import numpy as np


def address(data: np.ndarray) -> int:
    """Through ctypes is three times as quick, but only for a buffer that can be written."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(data))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return int(data.ctypes.data)
