"""The drawing that the draggable figures share: an array laid on the plane of its coordinates."""

from typing import NamedTuple

import numpy as np

from ilref.errors import error
from ilref.workbench.figures.markup import Html, tag
from ilref.workbench.state import Json

RULER = 26  # Pixels for the numbers along the top and the left.


class Plane(NamedTuple):
    """An array of `width` by `height` elements, `margin` more on each side, and `scale` pixels to an element."""

    width: int
    height: int
    margin: int
    scale: int

    @property
    def cells(self) -> list[tuple[int, int]]:
        """Every element in view, margin included, row by row."""
        return [(x, y) for y in self._range(self.height) for x in self._range(self.width)]

    def _range(self, size: int, extra: int = 0) -> range:
        return range(-self.margin, size + self.margin + extra)

    def point(self, settings: Json, name: str) -> tuple[float, float]:
        """The setting `name` as two coordinates, kept in view."""
        match settings.get(name):
            case [int() | float() as x, int() | float() as y]:
                ends = self.width + self.margin, self.height + self.margin
                x, y = np.clip(np.nan_to_num([x, y]), -self.margin, ends).tolist()
                return x, y
        raise error("bad-request", f"`{name}` must be two numbers")

    def box(self, selector: str, x: float, y: float, size: tuple[int, int] = (1, 1), **attributes: object) -> Html:
        width, height = (self.scale * side for side in size)
        return tag(selector, x=self.scale * x, y=self.scale * y, width=width, height=height, **attributes)

    def label(self, selector: str, text: str, x: float, y: float) -> Html:
        return tag(selector, text, x=round(self.scale * x, 1), y=round(self.scale * y, 1))

    def dot(self, selector: str, x: float, y: float, radius: float) -> Html:
        return tag(selector, cx=round(self.scale * x, 1), cy=round(self.scale * y, 1), r=radius)

    def handle(self, name: str, x: float, y: float, text: str = "") -> Html:
        """What `figure.js` lets a reader drag, or move with the arrow keys."""
        return tag(
            "g.handle",
            tag("circle", r=12 if text else 8),
            tag("text", text),
            transform=f"translate({self.scale * x},{self.scale * y})",
            data_handle=name,
            tabindex=0,
            role="button",
            aria_label=f"{name} at {x:g}, {y:g}; the arrow keys move it",
        )

    def drawing(self, *parts: object, step: float = 1) -> Html:
        """Adds the rulers. A handle moves by `step` elements at a time."""
        edge = -self.margin - 0.7 * RULER / self.scale
        rulers = [self.label("text.soft", str(x), x, edge) for x in self._range(self.width, 1)]
        rulers += [self.label("text.soft", str(y), edge, y) for y in self._range(self.height, 1)]
        start = -self.margin * self.scale - RULER
        width, height = ((size + 2 * self.margin) * self.scale + RULER + 20 for size in (self.width, self.height))
        view = f"{start} {start} {width} {height}"
        return tag("svg", rulers, parts, viewBox=view, width=width, data_scale=self.scale, data_step=step)
