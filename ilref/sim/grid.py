"""The shape of a launch: a domain of pixels, or a grid of groups."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

from ilref.errors import error
from ilref.ir.interface import Interface
from ilref.sim.limits import FARTHEST_ORIGIN, LARGEST_GROUP, MOST_PIXELS, MOST_WORK_ITEMS

Size = tuple[int, int, int]


class Grid(NamedTuple):
    """`group_size` is None for a domain, whose width and height are the start of `extent`."""

    extent: Size
    group_size: Size | None
    origin: tuple[int, int] = (0, 0)  # Of a domain.

    @property
    def output_shape(self) -> tuple[int, int]:
        """The rows and columns of the smallest output that has an element for each work-item."""
        rows, columns = self.layout(quads=False)
        return rows + self.origin[1], columns + self.origin[0]

    @property
    def work_items(self) -> int:
        return math.prod(self.extent) * math.prod(self.group_size or ())

    def layout(self, quads: bool) -> tuple[int, int]:
        """The rows and columns that an engine sees."""
        width, height, _ = self.extent
        if self.group_size:
            return math.prod(self.extent), math.prod(self.group_size)
        return ((height + 1) // 2, (width + 1) // 2 * 4) if quads else (height, width)

    def describe(self, row: int, column: int, quads: bool) -> str:
        if self.group_size:
            return f"work-item {column} of group {row}"
        x, y = (column // 4 * 2 + column % 2, row * 2 + column // 2 % 2) if quads else (column, row)
        return f"work-item ({x + self.origin[0]}, {y + self.origin[1]})"


def items_of(value: object) -> list[Any]:
    """The items of a sequence, or else the one value."""
    return list(value) if isinstance(value, Iterable) and hasattr(value, "__len__") else [value]


def size_of(name: str, value: object, most: int) -> Size:
    if type(value) is int and value > 0:
        return value, 1, 1
    try:
        numbers = [operator.index(n) for n in items_of(value)]
    except TypeError:
        numbers = []
    if not 0 < len(numbers) <= most or min(numbers) < 1:
        raise error("bad-launch", f"{name} must be one to {most} whole numbers above 0, not {value!r:.60}")
    x, y, z = (*numbers, 1, 1)[:3]
    return x, y, z


def is_plain(size: object) -> bool:
    """Whether it can be a key for what was made of it. 4.0 is equal to 4, but is no size."""
    return size is None or type(size) is int or (type(size) is tuple and set(map(type, size)) == {int})


def make_grid(interface: Interface, domain: object, groups: object, group_size: object) -> Grid:
    if interface.stage != "cs":
        if groups is not None or group_size is not None:
            raise error("bad-launch", "a pixel kernel has no groups; it needs domain=(width, height)")
        if domain is None:
            raise error("bad-launch", "a pixel kernel needs domain=(width, height)")
        grid, limit = _domain(domain), MOST_PIXELS
    else:
        if domain is not None:
            raise error("bad-launch", "a compute kernel has no domain; it needs groups=(x, y, z)")
        if groups is None:
            raise error("bad-launch", "a compute kernel needs groups=(x, y, z)")
        grid, limit = Grid(size_of("groups", groups, 3), _group_size(interface, group_size)), MOST_WORK_ITEMS
        if (count := math.prod(grid.extent)) > (interface.most_groups or count):
            message = f"the launch has {count:,} groups, and this machine code numbers {interface.most_groups:,}"
            raise error("bad-launch", message, suggestion='use larger groups, level="il" or optimize=False')
    if grid.work_items > limit:
        raise error("bad-launch", f"the launch has {grid.work_items:,} work-items, and the limit is {limit:,}")
    return grid


def _domain(given: object) -> Grid:
    if len(numbers := items_of(given)) != 4:
        return Grid(size_of("domain", given, 2), None)
    extent = size_of("the domain's width and height", tuple(numbers[2:]), 2)
    if not all(isinstance(n, Integral) and 0 <= int(n) <= FARTHEST_ORIGIN for n in numbers[:2]):
        raise error("bad-launch", f"the domain's x and y must be whole numbers from 0 to {FARTHEST_ORIGIN:,}")
    return Grid(extent, None, (int(numbers[0]), int(numbers[1])))


def _group_size(interface: Interface, given: object) -> Size:
    size = interface.group_size if given is None else size_of("group_size", given, 3)
    if size is None:
        raise error("bad-launch", "the kernel has no `dcl_num_thread_per_group`, so the launch needs group_size=")
    if interface.group_size and size != tuple(interface.group_size):
        raise error("bad-launch", f"group_size is {size}, but the kernel declares {interface.group_size}")
    if not 0 < math.prod(size) <= (limit := min(interface.max_group_size or LARGEST_GROUP, LARGEST_GROUP)):
        raise error("bad-launch", f"a group of {math.prod(size)} work-items is not within this kernel's 1 to {limit}")
    return size
