"""How many constants a bundle and a clause can read."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ilref.isa.model import INLINE, ZERO
from ilref.vliw.machine import CHANNELS, Constant, Operand, Reg

LITERALS = 4
LINE_ROWS = 16
WINDOWS = 2
# The selectors below ZERO came with doubles, and only from Evergreen.
INLINE_SELECTORS = {bits: selector for selector, bits in INLINE.items() if selector >= ZERO}

Line = tuple[int, int]  # A bank, and sixteen rows of it.
Port = tuple[int, int, int]  # A bank, a row, and the part of it that one port reads.


class Demand(NamedTuple):
    """What some operands take from a bundle."""

    literals: frozenset[int] = frozenset()
    ports: frozenset[Port] = frozenset()
    lines: frozenset[Line] = frozenset()

    def fits(self, family: str) -> bool:
        if len(self.literals) > LITERALS or len(self.ports) > port_count(family):
            return False
        return lockable(self.lines)


NO_DEMAND = Demand()


@lru_cache(maxsize=1 << 12)
def joined(first: Demand, second: Demand, family: str) -> tuple[Demand, bool]:
    """Both together, and whether that fits."""
    both = Demand(first.literals | second.literals, first.ports | second.ports, first.lines | second.lines)
    return both, both.fits(family)


def port_count(family: str) -> int:
    return 4 if family == "r600" else 2


def demand_of(operands: list[Operand], family: str) -> Demand:
    return demand_of_constants(family, *[operand for operand in operands if type(operand) is not Reg])


@lru_cache(maxsize=1 << 12)
def demand_of_constants(family: str, *constants: Operand) -> Demand:
    literals = [bits for bits in constants if isinstance(bits, int) and bits not in INLINE_SELECTORS]
    cached = [constant for constant in constants if isinstance(constant, Constant)]
    if not literals and not cached:
        return NO_DEMAND
    words_per_port = len(CHANNELS) // port_count(family)
    return Demand(
        frozenset(literals),
        frozenset((bank, row, chan // words_per_port) for bank, row, chan in cached),
        frozenset((bank, row // LINE_ROWS) for bank, row, _ in cached),
    )


def windows(lines: Iterable[Line]) -> list[list[Line]]:
    """The fewest runs of one or two lines that hold all of them."""
    found: list[list[Line]] = []
    for bank, line in sorted(lines):
        if found and found[-1] == [(bank, line - 1)]:
            found[-1].append((bank, line))
        else:
            found.append([(bank, line)])
    return found


def lockable(lines: frozenset[Line]) -> bool:
    return len(lines) <= WINDOWS or len(windows(lines)) <= WINDOWS
