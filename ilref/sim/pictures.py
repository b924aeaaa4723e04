"""Picture files, as textures and as results. Pillow is imported only when there is one."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ilref.errors import error

MOST_TEXELS = 8192 * 8192  # The largest texture of an R700.


@contextmanager
def _using_pillow(what: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except ImportError:
        raise error(
            "bad-binding", "picture files need Pillow, which is missing here", suggestion="use an array"
        ) from None
    except Exception as fault:  # On a damaged file, Pillow raises much besides its own errors.
        raise error("bad-binding", f"{what}: {getattr(fault, 'strerror', None) or str(fault)[:200]}") from None


def read_picture(path: str | os.PathLike[str]) -> np.ndarray:
    """`(height, width, 4)` bytes of red, green, blue and alpha, with the top row first."""
    with _using_pillow(f"{os.fspath(path)[:200]} cannot be read as a picture"):
        from PIL import Image

        with Image.open(path) as image:
            if image.width * image.height > MOST_TEXELS:
                raise ValueError(f"it has more than {MOST_TEXELS:,} pixels")
            if image.mode.startswith("I;16"):  # Pillow would cut 16-bit grey off at 255.
                return np.asarray(Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGBA"))
            return np.asarray(image.convert("RGBA"))


def colour_bytes(colours: np.ndarray) -> np.ndarray:
    """As a colour buffer of 8 bits stores floats: NaN is 0, and the rest is clamped and rounded."""
    scaled: np.ndarray = np.fmin(np.fmax(colours, 0), 1) * 255 + 0.5
    return scaled.astype(np.uint8)


def png(colours: np.ndarray) -> bytes:
    with _using_pillow("the picture cannot be written"):
        from PIL import Image

        Image.fromarray(colour_bytes(colours)).save(file := io.BytesIO(), "PNG", compress_level=3)
        return file.getvalue()
