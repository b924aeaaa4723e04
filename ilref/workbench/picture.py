"""An array as a picture."""

import math

import numpy as np

from ilref.workbench.protocol import Output, to_base64

LARGEST_PICTURE = 256  # Pixels on a side. A larger result is thinned out.
# From the least value to the greatest, for a picture of one lane.
RAMP = np.array([(22, 24, 64), (36, 80, 199), (40, 170, 170), (250, 226, 90)], np.float64)


def picture(array: np.ndarray, launch_width: int, largest: int = LARGEST_PICTURE) -> Output:
    """Lanes x, y and z are red, green and blue. One lane, or lanes that are all alike, take a ramp of colours."""
    grid = _as_grid(array, launch_width)
    step = math.ceil(max(grid.shape[:2]) / largest)
    with np.errstate(all="ignore"):
        values = grid[::step, ::step, :3].astype(np.float64)
        if not values[..., 1:].any() or (values == values[..., :1]).all():
            values = values[..., :1]
        finite = values[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
        if values.shape[-1] > 1 and low >= 0 and high <= 1:
            low, high = 0.0, 1.0
        scaled = np.clip(np.nan_to_num((values - low) / (high - low)), 0, 1)
    pixels = np.zeros((*values.shape[:2], 4), np.uint8)
    if values.shape[-1] == 1:
        stops = np.linspace(0, 1, len(RAMP))
        pixels[..., :3] = np.stack([np.interp(scaled[..., 0], stops, channel) for channel in RAMP.T], axis=-1).round()
        legend = f"dark blue is {low:g} and yellow {high:g}"
    else:
        pixels[..., : values.shape[-1]] = (scaled * 255).round()
        legend = f"x, y and z are red, green and blue, from {low:g} to {high:g}"
    pixels[..., 3] = np.where(np.isnan(values).any(axis=-1), 0, 255)
    data = to_base64(pixels.tobytes())
    return {"width": pixels.shape[1], "height": pixels.shape[0], "pixels": data, "legend": legend}


def _as_grid(array: np.ndarray, launch_width: int) -> np.ndarray:
    """Rows, columns and lanes. A flat buffer is folded at the width of the launch."""
    if array.ndim >= 3:
        return array.reshape(-1, *array.shape[-2:])
    if array.ndim == 2 and array.shape[1] > 4:
        return array[..., None]
    elements = array.reshape(len(array), -1)
    return elements.reshape(-1, launch_width if len(elements) % launch_width == 0 else len(elements), elements.shape[1])
