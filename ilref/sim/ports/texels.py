"""A port's images have four 32-bit channels. These convert what was bound to that, and back."""

from __future__ import annotations

import numpy as np

from ilref.errors import error
from ilref.sim.textures import Texture

_PLAIN = ("float", "double", "uint", "sint", "unorm", "snorm")


def _channels(facts: Texture, data: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """A view with a row for each element."""
    if facts.format not in _PLAIN or facts.mipmapped:
        what = "several levels" if facts.mipmapped else f"the format {facts.format}"
        raise error("bad-binding", f"{facts.memory} has {what}, which `port.run` cannot give to a port")
    kind = {"float": "f", "sint": "i", "snorm": "i"}.get(facts.format, "u") if facts.size < 4 else "u"
    flat = data.reshape(-1).view(f"{kind}{facts.size}")
    width, height, depth = map(int, shape[:3])
    step = flat.itemsize * facts.components
    pitch = int(shape[-1]) if facts.pitched else width
    strides = pitch * step, step, flat.itemsize
    return np.lib.stride_tricks.as_strided(flat, (height * depth, width, facts.components), strides)


def widened(facts: Texture, data: np.ndarray, shape: np.ndarray, needs_all: bool = True) -> np.ndarray:
    """Without `needs_all`, a single channel stays so."""
    channels = _channels(facts, data, shape)
    if facts.format in ("unorm", "snorm"):
        channels = np.maximum(channels.astype(np.float32) / np.float32(np.iinfo(channels.dtype).max), np.float32(-1))
    elif facts.size < 4:
        channels = channels.astype(f"{channels.dtype.kind}4")
    words = channels.view(np.uint32)
    if facts.components == 4 or (facts.components == 1 and not needs_all):
        return np.ascontiguousarray(words)
    if facts.components == 1:
        return np.repeat(words, 4, axis=2)
    whole = np.zeros((*words.shape[:2], 4), np.uint32)
    whole[..., 3] = 0x3F800000 if facts.format in ("float", "unorm", "snorm") else 1
    whole[..., : facts.components] = words
    return whole


def narrowed(words: np.ndarray, dtype: np.dtype, format_: str) -> np.ndarray:
    """Channels of 32 bits as those of an array."""
    if dtype.itemsize == 4:
        return words
    with np.errstate(all="ignore"):
        if dtype.kind == "f":
            return words.view(np.float32).astype(dtype)
        most, values = np.iinfo(dtype).max, words.view(f"{dtype.kind}4")
        if format_ in ("unorm", "snorm"):
            values = np.nan_to_num(np.rint(words.view(np.float32) * np.float32(most)))
        return np.asarray(np.clip(values, -most if format_ == "snorm" else np.iinfo(dtype).min, most), dtype)


def put_back(facts: Texture, data: np.ndarray, shape: np.ndarray, words: np.ndarray) -> None:
    channels = _channels(facts, data, shape)
    channels[...] = narrowed(words[..., : facts.components], channels.dtype, facts.format)
