"""The table in which work-items say that they strayed or stopped. `note` in prelude.cl writes it.

It starts as all ones. Word 0 is cleared when anything is noted. Then comes an entry for each kind of stop and for each
access: the lowest work-item that noted it, and 32 words that each end in one bit of that work-item's line or index.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ilref.ir.nodes import Instruction
from ilref.sim.job import Stopped, Stray

STOP_CODES = ("endless-loop", "missed-barrier")
NOBODY, ENTRY_WORDS = 0xFFFFFFFF, 33


def blank(accesses: int) -> np.ndarray:
    return np.full(1 + ENTRY_WORDS * (len(STOP_CODES) + accesses), NOBODY, np.uint32)


def strays_in(table: np.ndarray, accesses: Sequence[Instruction], columns: int) -> list[Stray]:
    """Raises `Stopped` if a work-item did. One that passes the limit may go on to miss a barrier, so that is first."""
    entries, strays = table[1:].reshape(-1, ENTRY_WORDS), []
    for place in np.flatnonzero(entries[:, 0] != NOBODY).tolist():
        item, *bits = entries[place].tolist()
        value = sum((word & 1) << k for k, word in enumerate(bits))
        row, column = divmod(item, columns)
        if place < len(STOP_CODES):
            raise Stopped(STOP_CODES[place], value, row, column)
        strays.append(Stray(accesses[place - len(STOP_CODES)], row, column, value))
    return strays
