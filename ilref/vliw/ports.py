"""Finds bank swizzles: each channel can read one GPR in each of a bundle's three cycles."""

from collections.abc import Hashable, Sequence
from functools import cache

VECTOR_CYCLES = ((0, 1, 2), (0, 2, 1), (1, 2, 0), (1, 0, 2), (2, 0, 1), (2, 1, 0))
T_CYCLES = ((2, 1, 0), (1, 2, 2), (2, 1, 2), (2, 2, 1))
CYCLES = 3
T_CONSTANTS = 2

# The `port` of a source that needs none.
FORWARDED, CONSTANT = -1, -2

# What a source reads: a channel and the element, or one of the two above.
Read = tuple[int, Hashable]
# Whether the slot is t, its sources, and the swizzle that it must have if there is one.
Slot = tuple[bool, Sequence[Read], int | None]


def bank_swizzles(slots: Sequence[Slot]) -> list[int] | None:
    """A swizzle for each slot, zeros first, or None if the reads do not fit."""
    ports = [port for port, _ in {read for _, reads, _ in slots for read in reads}]
    if len(ports) > CYCLES and any(ports.count(chan) > CYCLES for chan in range(4)):
        return None
    chosen = [0] * len(slots)
    options = [
        _options(is_t, only, not is_t and len(reads) > 1 and reads[0] == reads[1], *[port for port, _ in reads])
        for is_t, reads, only in slots
    ]
    table: list[Hashable] = [None] * (4 * CYCLES)

    def assign(number: int) -> bool:
        if number == len(slots):
            return True
        reads = slots[number][1]
        for swizzle, cells in options[number]:
            claimed = []
            for source, cell in cells:
                element = reads[source][1]
                if table[cell] is None:
                    table[cell] = element
                    claimed.append(cell)
                elif table[cell] != element:
                    break
            else:
                chosen[number] = swizzle
                if assign(number + 1):
                    return True
            for cell in claimed:
                table[cell] = None
        return False

    return chosen if all(options) and assign(0) else None


@cache
def _options(
    is_t: bool, only: int | None, repeats: bool, *ports: int
) -> tuple[tuple[int, tuple[tuple[int, int], ...]], ...]:
    """Each swizzle that differs from those before it, with the cell of the port table that each source takes."""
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
