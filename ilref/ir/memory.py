"""The memories that a program can reach. A memory's `name` is what a host binds it by."""

from __future__ import annotations

import re
from enum import StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple

Scope = Literal["item", "group", "launch"]


class Kind(StrEnum):
    """Each value is the pattern of a name."""

    GLOBAL = "g"
    UAV = "uav{}"
    CONSTANTS = "cb{}"
    IMMEDIATE = "icb"
    RESOURCE = "i{}"
    COUNTER = "counter{}"  # Of an append buffer.
    LDS = "lds"
    GDS = "gds"
    SHARED_REGISTERS = "sr"
    PERSISTENT = "p"
    ARRAY = "x{}"
    PRIVATE_UAV = "x_uav{}"
    SCRATCH = "scratch"
    FORWARDING = "forwarding"  # One word. Lifted code stores past it where a chip would read a stale register.
    LOOP_CONSTANTS = "loop"  # A row for each of i0, i1, ...: the count, the first aL, and its step.
    # An OpenCL kernel's pointers to global and to local memory, by position, once each has been given its own.
    ARGUMENT = "argument{}"
    LOCAL_ARGUMENT = "local{}"
    # A kernel sees the rest as registers, or not at all. They become memories in the primitive tier.
    RESOURCE_SHAPE = "i{}.shape"
    UAV_SHAPE = "uav{}.shape"
    INTERPOLANT = "v{}"
    PRELOADED = "R{}"
    OUTPUT = "o{}"
    POSITION = "pos{}"
    PARAMETER = "param{}"
    DEPTH = "depth"


EXPORTS = frozenset({Kind.OUTPUT, Kind.POSITION, Kind.PARAMETER, Kind.DEPTH})
ENTRY_REGISTERS = frozenset({Kind.INTERPOLANT, Kind.PRELOADED})
SHAPES = frozenset({Kind.RESOURCE_SHAPE, Kind.UAV_SHAPE})
_READ_ONLY = {Kind.CONSTANTS, Kind.IMMEDIATE, Kind.RESOURCE, Kind.LOOP_CONSTANTS, *SHAPES, *ENTRY_REGISTERS}
_SCOPES: dict[Kind, Scope] = {Kind.ARRAY: "item", Kind.PRIVATE_UAV: "item", Kind.SCRATCH: "item"}
_SCOPES |= {Kind.FORWARDING: "item", Kind.LDS: "group", Kind.LOCAL_ARGUMENT: "group"}


class Memory(NamedTuple):
    kind: Kind
    number: int = 0

    @property
    def name(self) -> str:
        return _name_of(self)

    @property
    def scope(self) -> Scope:
        """Who shares one copy."""
        return _SCOPES.get(self.kind, "launch")

    @property
    def is_read_only(self) -> bool:
        return self.kind in _READ_ONLY

    def __repr__(self) -> str:
        return self.name


@lru_cache(maxsize=1024)
def _name_of(memory: Memory) -> str:
    return str(memory.kind).format(memory.number)


GLOBAL, LDS, GDS, IMMEDIATE = Memory(Kind.GLOBAL), Memory(Kind.LDS), Memory(Kind.GDS), Memory(Kind.IMMEDIATE)
SHARED_REGISTERS, PERSISTENT, SCRATCH = Memory(Kind.SHARED_REGISTERS), Memory(Kind.PERSISTENT), Memory(Kind.SCRATCH)
# IL has constant buffers 0 to 14, which leaves this one for what a driver tells the kernel.
LAUNCH_CONSTANTS = Memory(Kind.CONSTANTS, 15)
# The domain's row has its width, its height, 1, and the number of its first pixel if rows were that wide.
# Outputs that have a pitch each have a word for it, from the last of these rows on.
GROUP_SIZE_ROW, GROUP_COUNT_ROW, DOMAIN_ROW, ORIGIN_ROW, PITCH_ROW = range(5)
# Past the end of any memory that is addressed by byte, with room above for an offset in a structure.
BEYOND_BYTES = (1 << 32) - (1 << 16)


@lru_cache(maxsize=1024)
def memory_named(name: str) -> Memory:
    """For a name that comes as text, from a host or a listing. Raises `ValueError` if it is no memory's."""
    digits = re.search("0|[1-9][0-9]{0,8}", name)
    return Memory(Kind(name.replace(digits[0], "{}", 1)), int(digits[0])) if digits else Memory(Kind(name))


def kind_of(name: str) -> Kind | None:
    """None for a binding that is no memory, such as a sampler."""
    try:
        return memory_named(name).kind
    except ValueError:
        return None
