"""The objects behind CAL's handles. No number is given out twice, so a stale handle is always caught."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from ilref.cal.calls import failure

if TYPE_CHECKING:
    from ilref.cal.formats import Format
    from ilref.cal.programs import Program
    from ilref.sim.prepared import Prepared

Kind = TypeVar("Kind", bound="Handled")
_numbers = count(1)
_live: dict[int, Handled] = {}


@dataclass(eq=False)
class Handled:
    handle: int = field(init=False)

    def __post_init__(self) -> None:
        self.handle = next(_numbers)
        _live[self.handle] = self


@dataclass(eq=False)
class Device(Handled):
    ordinal: int
    bytes_used: dict[str, int]  # In each pool of memory.
    atomic_counters: NDArray[np.uint32]
    # These outlast a launch, as on a card. Each is made when a kernel first needs it.
    gds: NDArray[np.uint32] | None = None
    shared_registers: dict[int, NDArray[np.uint32]] = field(default_factory=dict)  # By the size of a wavefront.


@dataclass(eq=False)
class Resource(Handled):
    device: Device
    pool: str | None  # None where the memory is the caller's.
    format: Format
    width: int
    rows: NDArray[np.generic]  # (height, pitch, lanes), padding included.
    is_mapped: bool = False
    users: int = 0  # Its memory handles.


@dataclass(eq=False)
class Context(Handled):
    device: Device
    events: int = 0
    busy_seconds: float = 0.0
    owned: dict[int, Owned] = field(default_factory=dict)


@dataclass(eq=False)
class Owned(Handled):
    """What goes with its context."""

    context: Context

    def __post_init__(self) -> None:
        super().__post_init__()
        self.context.owned[self.handle] = self


@dataclass(eq=False)
class Memory(Owned):
    resource: Resource
    modules: set[Module] = field(default_factory=set)  # Those that it has been bound in.


@dataclass(eq=False)
class Module(Owned):
    program: Program
    parts: dict[str, Name | Function] = field(default_factory=dict)
    bound: dict[str, Memory] = field(default_factory=dict)
    samplers: dict[str, dict[int, tuple[float, ...]]] = field(default_factory=dict)
    # Launches that are ready to repeat, by their shape and by what was bound.
    prepared: dict[tuple[object, tuple[tuple[str, Memory], ...]], Prepared] = field(default_factory=dict)


@dataclass(eq=False)
class Name(Owned):
    module: Module
    binding: str


@dataclass(eq=False)
class Function(Owned):
    module: Module


@dataclass(eq=False)
class Counter(Owned):
    kind: int
    began: tuple[float, float] | None = None  # The time, and how long the context had been busy.
    value: float | None = None


@dataclass(eq=False)
class Object(Handled):
    program: Program


@dataclass(eq=False)
class Image(Handled):
    programs: list[Program]


def find(kind: type[Kind], handle: int) -> Kind:
    found = _live.get(handle)
    if isinstance(found, kind):
        return found
    what = "was never given out, or has been freed" if found is None else f"is that of a {type(found).__name__.lower()}"
    raise failure("BAD_HANDLE", f"the {kind.__name__.lower()} handle {handle!r} {what}")


def find_in(context: Context, kind: type[Kind], handle: int) -> Kind:
    found = find(kind, handle)
    if handle not in context.owned:
        raise failure("BAD_HANDLE", f"the {kind.__name__.lower()} handle {handle} belongs to another context")
    return found


def every(kind: type[Kind]) -> list[Kind]:
    return [found for found in _live.values() if isinstance(found, kind)]


def release(gone: Handled) -> None:
    del _live[gone.handle]
    if isinstance(gone, Owned):
        del gone.context.owned[gone.handle]
