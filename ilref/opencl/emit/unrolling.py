"""Says which loops to write out unasked: short ones, without which a private array can stay in registers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ilref.opencl import tree
from ilref.opencl.emit.code import Access, Area
from ilref.opencl.types import PRIVATE

_MOST_TRIPS, _LARGEST_ARRAY = 32, 256  # The second in bytes.
_LONGEST, _MOST_ADDED = 600, 3000  # Instructions: in one nest of loops, and to a whole kernel.


def _private(code: Sequence[object]) -> Iterator[Access]:
    return (each for each in code if isinstance(each, Access) and each.memory.space == PRIVATE)


def _suits_registers(access: Access) -> bool:
    """Whole words at a fixed place in a small array."""
    _, area, address, _, offset = access.memory
    if not isinstance(address, int) or not isinstance(area, Area):
        return False
    return access.size >= 4 and area.holds(address + offset, access.size) and area.size <= _LARGEST_ARRAY


class Unrolling:
    """A loop is emitted as one first. A try at writing it out then takes in those inside it that might gain too."""

    def __init__(self) -> None:
        self._indexing: set[tree.Loop] = set()
        self._room = _MOST_ADDED
        self.limit: int | None = None  # Of the length of the code, during a try.

    def trips_to_try(self, loop: tree.Loop, rolled: Sequence[object]) -> int:
        if all(isinstance(each.memory.address, int) for each in _private(rolled)):
            return 0
        self._indexing.add(loop)
        return min(_MOST_TRIPS, self.longest // len(rolled))

    def trips_within_try(self, loop: tree.Loop) -> int:
        return _MOST_TRIPS * (loop in self._indexing)

    @property
    def longest(self) -> int:
        return min(_LONGEST, self._room)

    def accepts(self, rolled: Sequence[object], unrolled: Sequence[object]) -> bool:
        is_good = len(unrolled) <= self.longest and all(map(_suits_registers, _private(unrolled)))
        self._room -= is_good * max(0, len(unrolled) - len(rolled))
        return is_good
