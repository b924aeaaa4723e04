"""Which work-items form a wavefront, and where an engine keeps them."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

from ilref.errors import error
from ilref.sim.grid import Grid


class Wavefront(NamedTuple):
    rows: range
    columns: range
    places: dict[int, tuple[int, int]]  # The row and column of each work-item, by its number in the launch.


def whole_number(name: str, value: Any, count: int | None = None, first: int = 0) -> int:
    if not hasattr(value, "__index__") or hasattr(value, "__len__") or (count and not 0 <= value - first < count):
        span = f" from {first:,} to {first + count - 1:,}" if count else ""
        raise error("bad-launch", f"{name} must be a whole number{span}, not {value!r:.60}")
    return operator.index(value)


class Wavefronts:
    """A compute wavefront is a run of work-items in one group. A pixel wavefront is a tile of the domain."""

    def __init__(self, grid: Grid, size: int, quads: bool) -> None:
        self._grouped, self._quads = grid.group_size is not None, quads
        self._height, self._width = grid.layout(quads=False)
        self._origin = grid.origin
        self._tile_height = 1 if self._grouped else 8 if size >= 64 else 4
        self._tile_width = size // self._tile_height
        self._across = -(-self._width // self._tile_width)
        self.count = self._across * -(-self._height // self._tile_height)

    def number(self, work_item: Any) -> int:
        """Takes a number in the launch, a pixel (x, y), or a pair (group, number in the group)."""
        if not (isinstance(work_item, tuple | list) and len(work_item) == 2):
            return whole_number("work_item", work_item, self._height * self._width)
        row, column = work_item if self._grouped else work_item[::-1]
        names = ("the group", "the number in the group") if self._grouped else ("y", "x")
        left, top = self._origin
        down = whole_number(names[0], row, self._height, top) - top
        return down * self._width + whole_number(names[1], column, self._width, left) - left

    def holding(self, number: int) -> int:
        row, column = divmod(number, self._width)
        return row // self._tile_height * self._across + column // self._tile_width

    def layout(self, wavefront: int, whole_group: bool) -> Wavefront:
        down, across = divmod(wavefront, self._across)
        ys = range(self._height)[down * self._tile_height :][: self._tile_height]
        xs = range(self._width)[across * self._tile_width :][: self._tile_width]
        if self._quads:
            places = {y * self._width + x: (y // 2, x // 2 * 4 + y % 2 * 2 + x % 2) for y in ys for x in xs}
            return Wavefront(range(ys[0] // 2, ys[-1] // 2 + 1), range(2 * xs[0], xs[-1] // 2 * 4 + 4), places)
        places = {y * self._width + x: (y, x) for y in ys for x in xs}
        return Wavefront(ys, range(self._width) if whole_group and self._grouped else xs, places)
