"""The chips that a kernel can target, and what each of them has."""

from dataclasses import dataclass
from functools import cache

from ilref.errors import error
from ilref.spec.kinds import is_opcode
from ilref.spec.shapes import Record, from_table
from ilref.spec.store import records

# The values of a record's `since` and `until`, oldest first. No target is as old as the first.
GENERATIONS = ("r520", "r600", "rv670", "r700", "evergreen", "cayman", "si")
# The first generation that runs each kind of kernel.
STAGE_SINCE = {"ps": "r600", "vs": "r600", "gs": "r600", "cs": "r700", "hs": "evergreen", "ds": "evergreen"}
# The default target is the first of these that has everything that the kernel needs.
PREFERRED = ("cypress", "rv770", "rv670", "cayman", "tahiti")


@dataclass(frozen=True)
class Chip:
    name: str
    board: str
    family: str  # The instruction set: r600, r700, evergreen, cayman or gcn.
    generation: str
    simds: int
    lanes: int
    wavefront: int
    mhz: int
    gigabytes_per_second: float
    fetch_units: int
    export_units: int
    gprs: int
    lds_kib: int
    doubles: bool
    quirks: tuple[str, ...] = ()

    def __hash__(self) -> int:
        return hash(self.name)  # It is in the key of every cached trace.

    def has(self, record: Record) -> bool:
        """Whether the chip has an IL instruction, register or modifier, or an ISA opcode."""
        if record.get("needs_doubles") and not self.doubles:
            return False
        if is_opcode(record):
            # There is no GCN back end; IL for those chips runs on the operations of all the others.
            return self.family == "gcn" or self.family in record["numbers"]
        return self.is_within(record.get("since", "r600"), record.get("until", "si"))

    def is_within(self, since: str, until: str = "si") -> bool:
        return GENERATIONS.index(since) <= GENERATIONS.index(self.generation) <= GENERATIONS.index(until)


@cache
def chips() -> dict[str, Chip]:
    """Every chip by name, oldest first."""
    found = [from_table(Chip, record) for record in records("chip").values()]
    return {c.name: c for c in sorted(found, key=lambda c: (GENERATIONS.index(c.generation), c.simds * c.lanes))}


def chip(name: str) -> Chip:
    spelt = str(name).lower()
    aliased = (key for key, record in records("chip").items() if spelt in record.get("aliases", ()))
    found = chips().get(spelt) or chips().get(next(aliased, ""))
    if found is None:
        raise error("unknown-target", f"there is no target {name!r}", suggestion=f"choose from {', '.join(chips())}")
    return found
