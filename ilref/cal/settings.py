"""The choices that CAL has no call for: which chip the devices are, how kernels run, and what is recorded."""

import re
from dataclasses import dataclass

from ilref.errors import error
from ilref.spec.chips import PREFERRED, Chip, chip

MOST_DEVICES = 16
_LAUNCHES = re.compile(r"first|all|none|\d{1,12}(-\d{1,12})?(,\d{1,12}(-\d{1,12})?)*")


@dataclass
class Settings:
    target: str | None = None
    devices: int = 1
    level: str = "il"
    engine: str | None = None
    sanitize: bool = False
    max_iterations: int = 1 << 24  # Whole programs loop for longer than kernels that are tried by hand.
    quiet: bool = False
    record: str | None = None
    launches: str = "first"
    record_limit: int = 256  # MiB.

    def __post_init__(self) -> None:
        if self.chip.family == "gcn":
            raise error("unknown-target", f"CAL 1.4 has no target for {self.target}", suggestion="try cayman")
        if self.devices not in range(1, MOST_DEVICES + 1):
            raise error("bad-argument", f"devices must be from 1 to {MOST_DEVICES}, not {self.devices!r}")
        if not _LAUNCHES.fullmatch(str(self.launches)):
            advice = "give first, all, none, or numbers and ranges such as 1,5-8"
            raise error("bad-argument", f"cannot tell which launches {self.launches!r} means", suggestion=advice)

    @property
    def chip(self) -> Chip:
        return chip(self.target or PREFERRED[0])

    def records(self, number: int, is_first: bool) -> bool:
        """Whether the program's launch of that number is one to record."""
        if self.launches in ("first", "all", "none"):
            return self.launches == "all" or (self.launches == "first" and is_first)
        spans = (span.split("-") for span in str(self.launches).split(","))
        return any(int(span[0]) <= number <= int(span[-1]) for span in spans)
