"""IL before its registers have numbers. A value is a sequence of words, so a swizzle or a reinterpretation is free."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from ilref.opencl.tokens import Token


class Register:
    """A temporary's lanes are written once each. A fixed register, such as `vAbsTid`, is never written."""

    __slots__ = ("kept", "mutable", "name")

    def __init__(self, mutable: bool = False, kept: bool = False, name: str = "") -> None:
        self.mutable, self.name = mutable, name
        self.kept = kept  # Holds a user's variable, for the debugger to read.


class Cell:
    __slots__ = ("lane", "register", "shifted")

    def __init__(self, register: Register, lane: int) -> None:
        self.register, self.lane = register, lane
        self.shifted: tuple[Word, int] | None = None  # Is that word, shifted left so far.


Word = int | Cell
Words = Sequence[Word]


def new_cells(count: int, mutable: bool = False, kept: bool = False) -> list[Cell]:
    if count == 1:
        return [Cell(Register(mutable, kept), 0)]
    cells = []
    for k in range(count):
        if not k % 4:
            register = Register(mutable, kept)
        cells.append(Cell(register, k % 4))
    return cells


def is_fixed(word: Word) -> bool:
    return isinstance(word, Cell) and bool(word.register.name)


def fits_one_operand(words: Words) -> bool:
    register = None if isinstance(words[0], int) else words[0].register
    for word in words:  # noqa: SIM110  (a generator takes twice as long)
        if (None if isinstance(word, int) else word.register) is not register:
            return False
    return True


class Shape(Enum):
    """Which lanes an instruction could write instead."""

    LANES = auto()  # Any: each source has a word for each result.
    SCALAR = auto()  # Any one.
    PAIR = auto()  # xy or zw.
    FIXED = auto()  # Only these.
    CONTROL = auto()
    NOTE = auto()


@dataclass(eq=False, slots=True)
class Instruction:
    text: str  # With {d} for the destination, and {0}, {1}... for the sources. Empty once it is deleted.
    shape: Shape
    results: list[Cell]
    sources: list[Words]
    at: Token
    without_result: str = ""  # What an atomic becomes when nothing reads its result.


COPY = "mov {d}, {0}"


class Origin:
    """Where a pointer may have come from. IL names the memory in each access, so it must come down to one `Area`."""

    def __init__(self, *sources: Origin | None) -> None:
        self.users: list[Origin] = []
        self.areas: list[Area] = []
        self.add(*sources)

    def add(self, *sources: Origin | None) -> None:
        for source in filter(None, sources):
            source.users.append(self)


class Area(Origin):
    """A buffer, a table of constants, or private memory."""

    def __init__(self, name: str = "", size: int = 0, kept: bool = False) -> None:
        super().__init__()
        self.name, self.size, self.kept = name, size, kept
        self.used = self.written = self.narrow = self.indexed = False
        self.whole_elements = True  # Every index that is not a constant steps by 16 bytes.
        self.cells: list[Cell] = []

    def holds(self, start: int, size: int) -> bool:
        return 0 <= start <= self.size - size

    def spread(self) -> None:
        pending: list[Origin] = [self]
        while pending:
            origin = pending.pop()
            if not origin.areas or origin.areas[-1] is not self:
                origin.areas.append(self)
                pending += origin.users


@dataclass(eq=False, slots=True)
class Value:
    """An element takes a word, or two if it has 64 bits. Structures and arrays are packed, as memory holds them."""

    words: Words
    origin: Origin | None = None


class Memory(NamedTuple):
    space: str
    origin: Origin | None
    address: Word
    align: int  # Of `address`.
    offset: int = 0

    def at(self, offset: int) -> Memory:
        return self._replace(offset=self.offset + offset)

    @property
    def alignment(self) -> int:
        return min(self.align, self.offset & -self.offset or 16)


@dataclass(eq=False, slots=True)
class Access:
    """Becomes instructions once all origins are known. It has 1 or 2 bytes, or up to four words."""

    operation: str  # "load", "store", or an atomic such as "add".
    memory: Memory
    size: int
    at: Token
    results: list[Cell] = field(default_factory=list)
    data: Words = ()


@dataclass(eq=False, slots=True)
class Whereabouts:
    """Becomes the comment on a variable in private memory, once it is known whether registers can hold that."""

    head: str
    area: Area
    offset: int
    at: Token
