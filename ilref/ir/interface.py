"""What a host must know to launch a program, and that its instructions do not say."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from ilref.ir.memory import Memory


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
    most_groups: int | None = field(default=None, compare=False)  # In a launch, where compiled code counts on a limit.
    # Bytes in each memory that the launch provides itself: lds, gds, sr, p, scratch, x0, x1, ...
    sizes: dict[str, int] = field(default_factory=dict)
    images: dict[str, Image] = field(default_factory=dict)
    # Everything that may be bound, used or not: i0, s0, cb0, g, uav1, o0, v1, ...
    names: set[str] = field(default_factory=set)
    immediate_constants: tuple[int, ...] = ()  # The words of `icb`.
    v0_is_position: bool = False  # If so, corners bound to v0 replace the position.
    flat: set[str] = field(default_factory=set)  # The inputs that have their upper left corner's value everywhere.
    titles: dict[Memory, str] = field(default_factory=dict)  # What the user calls a memory, if that is not its name.
    noperspective: set[str] = field(default_factory=set)  # Those that are blended evenly across the screen.
    position_output: str = ""  # Which of a vertex kernel's outputs is its position.
    # In lifted code, the arrays that lie in scratch memory, where the hardware clamps an index.
    clamped: set[Memory] = field(default_factory=set, compare=False)

    def weight_lanes(self, name: str) -> tuple[int, ...]:
        """The lanes of the input "weights" that blend the corners of an input."""
        return () if name in self.flat else (2, 3) if name in self.noperspective else (0, 1)

    def title(self, memory: Memory) -> str:
        return self.titles.get(memory, memory.name)


class GroupShape(NamedTuple):
    group_dimensions: int  # 1 or 3.
    grid_dimensions: int
    size: tuple[int, int, int]


class Output(NamedTuple):
    """How an output's elements are stored. The routines that narrow a texture's components read it as `texture`."""

    components: int = 4
    size: int = 4  # Bytes in a component.
    format: str = "uint"
    pitch_word: int | None = None  # Its place after `PITCH_ROW`, if its rows are longer than the domain's.


class Known(NamedTuple):
    """Constants that only a group's shape decides."""

    memory: Memory
    start: int
    data: bytes


class Specialisation(NamedTuple):
    """All that the primitive tier takes from a launch. A group's size is here, but no other causes a recompilation."""

    groups: GroupShape | None = None  # None for a domain of pixels.
    images: tuple[tuple[str, Hashable], ...] = ()  # Images and samplers, by name.
    components: tuple[tuple[str, int], ...] = ()  # Words for each work-item in outputs and preloaded registers.
    planes: tuple[str, ...] = ()  # The inputs that have corners.
    has_origin: bool = False  # The domain does not start at (0, 0).
    outputs: tuple[tuple[str, Output], ...] = ()  # Those that are not plain words, one work-item's after another's.
    shared_registers: tuple[int, int] | None = None  # If they are bound: the SIMDs, and the bytes for each work-item.
    known: tuple[Known, ...] = ()
