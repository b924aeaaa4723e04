"""What a host must know to launch a program, and that its instructions do not say."""

from dataclasses import dataclass, field
from typing import NamedTuple

# IL has constant buffers 0 to 14, which leaves this one for what a driver tells the kernel.
LAUNCH_CONSTANTS = "cb15"
GROUP_SIZE_ROW, GROUP_COUNT_ROW, DOMAIN_ROW = range(3)


class Image(NamedTuple):
    """A declared input resource or typed UAV."""

    type: str  # "1d", "2d", "3d", "1darray", "2darray", "cubemap" or "buffer"; "" takes it from the binding.
    unnorm: bool = False
    format: str = "float"  # The declared `_fmtx`.
    stride: int = 0  # Bytes in an element of a raw or structured buffer whose size is asked for.


@dataclass
class Interface:
    stage: str  # "ps", "cs" or "vs".
    wavefront: int = 64
    group_size: tuple[int, int, int] | None = None
    max_group_size: int | None = None
    # Bytes in each memory that the launch provides itself: lds, gds, sr, p, scratch, x0, x1, ...
    sizes: dict[str, int] = field(default_factory=dict)
    images: dict[str, Image] = field(default_factory=dict)
    # Everything that may be bound, used or not: i0, s0, cb0, g, uav1, o0, v1, ...
    names: set[str] = field(default_factory=set)
    immediate_constants: tuple[int, ...] = ()  # The words of `icb`.
    v0_is_position: bool = False  # If so, corners bound to v0 replace the position.
    flat: set[str] = field(default_factory=set)  # The inputs that have their upper left corner's value everywhere.


def scope(memory: str) -> str:
    """Who shares one copy of a memory: an "item", a "group" or the whole "launch"."""
    if memory == "scratch" or memory.startswith("x"):
        return "item"
    return "group" if memory == "lds" else "launch"
