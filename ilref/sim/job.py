"""What an engine is: what a launch hands to it, and what it gets back."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction


@dataclass(slots=True)
class Job:
    rows: int
    columns: int
    buffers: dict[Memory, np.ndarray]  # Each memory of the whole launch, C-contiguous.
    sizes: dict[Memory, int]  # The bytes in one copy of each memory of a group or work-item.
    max_iterations: int
    grouped: bool  # A row is a group, and cannot be split.
    serial: bool  # Rows must run one after another.
    threads: int | None
    progress: Callable[[float], None]
    # For a job that is repeated: what the native engine has laid out for it, and no thread is now running.
    kept: list[Engine] | None = None
    device: object = None  # As `devices.choose` takes it.
    without_gaps: dict[Memory, np.ndarray] = field(default_factory=dict)  # The rows of outputs that have a pitch.
    resident: Placed | None = None  # For a job that is repeated on a device.


class Stray(NamedTuple):
    """The first work-item for which an access was out of range."""

    node: Instruction
    row: int
    column: int
    at: int  # Its index.


class Engine(Protocol):
    """Made from a primitive-tier program, and kept from one launch to the next."""

    def run(self, job: Job) -> list[Stray]:
        """Changes the job's buffers in place. May raise `Stopped`."""


class Placed(Protocol):
    """A job whose buffers are on a device. They travel only when that is asked for."""

    seconds: float  # What the device spent in the kernel, at the last launch.

    def launch(self) -> list[Stray]: ...

    def upload(self, memories: Collection[Memory]) -> None: ...

    def download(self, memories: Collection[Memory]) -> None: ...


class Stopped(Exception):
    """A work-item passed `max_iterations` ("endless-loop") or missed a barrier ("missed-barrier")."""

    def __init__(self, code: str, line: int, row: int, column: int) -> None:
        self.code, self.line, self.row, self.column = code, line, row, column
