"""Finds bank swizzles: each channel can read one GPR in each of a bundle's three cycles."""

from collections.abc import Hashable, Sequence
from functools import cache
from operator import itemgetter

VECTOR_CYCLES = ((0, 1, 2), (0, 2, 1), (1, 2, 0), (1, 0, 2), (2, 0, 1), (2, 1, 0))
T_CYCLES = ((2, 1, 0), (1, 2, 2), (2, 1, 2), (2, 2, 1))
CYCLES = 3
T_CONSTANTS = 2

# The `port` of a source that needs none.
FORWARDED, CONSTANT = -1, -2

# What a source reads: a channel and the element, or one of the two above.
Read = tuple[int, Hashable]
# Each swizzle that a slot may have, with the cell of the port table that each of its sources then takes.
Options = tuple[tuple[int, tuple[tuple[int, int], ...]], ...]
Slot = tuple[Options, Sequence[Read]]
_PORT = itemgetter(0)


class Ports:
    """The reads of a bundle so far: the register that each channel gives in each cycle, and each slot's swizzle."""

    __slots__ = ("slots", "swizzles", "table")

    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self.swizzles: list[int] = []
        self.table: list[Hashable] = [None] * (4 * CYCLES)

    def extend(self, slots: Sequence[Slot]) -> bool:
        """Adds slots if their reads fit, changing the swizzles of the others only if it must."""
        known = len(self.slots)
        self.slots += slots
        self.swizzles += [0] * len(slots)
        if self._assign(known):
            return True
        every = self.slots[:]
        del self.slots[known:], self.swizzles[known:]
        return bool(known) and self.replace(every)

    def replace(self, slots: list[Slot]) -> bool:
        """Starts afresh with these slots, if their reads fit."""
        ports = [port for port, _ in {read for _, reads in slots for read in reads}]
        if max(map(ports.count, range(4))) > CYCLES:
            return False
        fresh = Ports()
        if not fresh.extend(slots):
            return False
        self.slots, self.swizzles, self.table = fresh.slots, fresh.swizzles, fresh.table
        return True

    def _assign(self, number: int) -> bool:
        options, reads = self.slots[number]
        table = self.table
        for swizzle, cells in options:
            claimed = []
            for source, cell in cells:
                element = reads[source][1]
                if table[cell] is None:
                    table[cell] = element
                    claimed.append(cell)
                elif table[cell] != element:
                    break
            else:
                self.swizzles[number] = swizzle
                if number + 1 == len(self.slots) or self._assign(number + 1):
                    return True
            for cell in claimed:
                table[cell] = None
        return False


def slot(is_t: bool, reads: Sequence[Read], only: int | None = None) -> Slot:
    """`only` is the swizzle that it must have, if there is one."""
    repeats = not is_t and len(reads) > 1 and reads[0] == reads[1]
    return _options(is_t, only, repeats, *map(_PORT, reads)), reads


@cache
def _options(is_t: bool, only: int | None, repeats: bool, *ports: int) -> Options:
    """Leaves out each swizzle that reads as one before it does."""
    constants = ports.count(CONSTANT) if is_t else 0
    if constants > T_CONSTANTS:
        return ()
    found: dict[tuple[tuple[int, int], ...], int] = {}
    for swizzle, cycles in enumerate(T_CYCLES if is_t else VECTOR_CYCLES):
        if only not in (None, swizzle):
            continue
        # The t unit spends its first cycles on its constants.
        if all(cycles[source] >= constants for source, port in enumerate(ports) if port != CONSTANT):
            reading = [source for source, port in enumerate(ports) if port >= 0 and not (repeats and source == 1)]
            found.setdefault(tuple((source, 4 * cycles[source] + ports[source]) for source in reading), swizzle)
    return tuple((swizzle, cells) for cells, swizzle in found.items())
