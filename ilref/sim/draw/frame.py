"""The buffers that are drawn into, and the depth test that decides which fragment each pixel shows."""

from __future__ import annotations

import numpy as np

from ilref.errors import error
from ilref.sim.draw.raster import Places

DEPTH_TESTS = ("less", "less_equal", "greater", "greater_equal")
NOTHING = -1
_COLOUR = np.dtype((np.void, 16))


class Frame:
    """Everything is flat, with a pixel's place counted along the rows."""

    def __init__(self, width: int, height: int, depth_test: bool | str, clear: np.ndarray) -> None:
        self.width, self.height, self.clear = width, height, clear
        self.test = "less" if depth_test is True else str(depth_test or "")
        if self.test and self.test not in DEPTH_TESTS:
            raise error(
                "bad-launch",
                f"depth_test cannot be {depth_test!r:.40}",
                suggestion=f"try True, {', '.join(DEPTH_TESTS)}",
            )
        self.shown = np.full(width * height, NOTHING, np.int32)  # The triangle at each pixel.
        self.colours: dict[str, np.ndarray] = {}
        self.depth = np.full(width * height * bool(self.test), self.test.startswith("less"), np.float32)

    def winners(self, pixels: Places, depths: np.ndarray) -> np.ndarray:
        """Updates the depth buffer, and gives the fragments that pass. Of several for a pixel, the last one counts."""
        is_less, is_strict = self.test.startswith("less"), not self.test.endswith("equal")
        before = self.depth.take(pixels)
        (np.minimum if is_less else np.maximum).at(self.depth, pixels, depths)
        passes = depths == self.depth.take(pixels)
        return np.flatnonzero(passes & (depths != before))[::-1] if is_strict else np.flatnonzero(passes)

    def add_colour(self, name: str) -> None:
        self.colours[name] = np.zeros((len(self.shown), 4), np.float32)
        if self.clear.any():
            self.colours[name].view(_COLOUR)[:] = self.clear.view(_COLOUR)

    def put(self, name: str, pixels: Places | slice, values: np.ndarray) -> None:
        if isinstance(pixels, slice):
            self.colours[name][pixels] = values
        else:
            self.colours[name].view(_COLOUR).put(pixels, values.view(_COLOUR))

    def arrays(self) -> dict[str, np.ndarray]:
        shaped = {name: values.reshape(self.height, self.width, 4) for name, values in sorted(self.colours.items())}
        return shaped | ({"depth": self.depth.reshape(self.height, self.width)} if self.test else {})
