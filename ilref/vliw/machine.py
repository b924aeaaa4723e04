"""Machine operations on virtual registers: what the stages of the back end hand to one another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Generic, NamedTuple, TypeVar

from ilref.ir.attributes import NO_MODIFIERS, Modifiers
from ilref.isa.model import Source, Watch

CHANNELS = (0, 1, 2, 3)
# The `memory` of an operation that no memory access may pass.
ALL_MEMORY = "*"


@dataclass(slots=True, eq=False)
class Group:
    """Registers that share one GPR, each in a channel of its own."""

    members: list[Reg] = field(default_factory=list)
    gpr: int | None = None  # Set from the start where the launch fills the GPR.


@dataclass(slots=True, eq=False)
class Reg:
    """A 32-bit virtual register. The scheduler settles its channel, and the allocator its GPR."""

    variable: bool = False  # May be written more than once.
    chan: int | None = None
    group: Group | None = None
    gpr: int | None = None

    def channels(self) -> Sequence[int]:
        """Where it can still go."""
        if self.chan is not None:
            return (self.chan,)
        if self.group is None:
            return CHANNELS
        taken = [member.chan for member in self.group.members]
        return [chan for chan in CHANNELS if chan not in taken]


class Constant(NamedTuple):
    """A word of a constant buffer, read through the constant cache."""

    bank: int
    row: int
    chan: int


# An int is a literal's bits, a Source is a selector that needs no allocation, and None is an unused lane.
Operand = Reg | Constant | Source | int | None


class Role(Enum):
    """What an operation asks of its bundle and clause."""

    PLAIN = auto()
    COPY = auto()  # A move to or from a variable, which coalescing may remove.
    IN_T = auto()  # It means something else in any other unit.
    LDS = auto()
    LDS_READ = auto()  # Leaves its results in the queues, for the POP that follows it.
    POP = auto()
    PREDICATE = auto()
    COMPARE = auto()  # A PRED_SET that is wanted only for its result.
    KILL = auto()
    BARRIER = auto()
    TRANSFER = auto()


# For busy loops, since an enum is slow to look in.
PLAIN, COPY, POP, PREDICATE = Role.PLAIN, Role.COPY, Role.POP, Role.PREDICATE


@dataclass(slots=True, eq=False)
class Op:
    sources: list[Operand]
    results: list[Reg | None]
    line: int
    memory: str = ""  # Accesses to one memory keep their order, unless both only read.
    writes: bool = False
    role: Role = field(default=Role.PLAIN, kw_only=True)
    watches: tuple[Watch, ...] = field(default=(), kw_only=True)


@dataclass(slots=True, eq=False)
class Compute(Op):
    """An ALU operation, in one slot or several."""

    name: str = "MOV"
    modifiers: Modifiers = NO_MODIFIERS
    lds_offset: int = 0
    shared: int | None = None  # The shared register that it writes.


class Vector(NamedTuple):
    """Neighbouring operands of a transfer that must lie in one GPR, and the fields that say where."""

    gpr_field: str
    selector: str = ""  # The swizzle fields' prefix. Without one, operand k must be in channel k.
    size: int = 4
    step: int = 0


FETCHED = Vector("dst_gpr", "dst_sel")


class Step(NamedTuple):
    name: str
    fields: dict[str, int]


@dataclass(slots=True, eq=False)
class Transfer(Op):
    """A fetch, a memory write or an export: instructions that stay together, outside any ALU clause."""

    steps: tuple[Step, ...] = ()
    inputs: tuple[Vector, ...] = ()
    output: Vector | None = None
    role: Role = field(default=Role.TRANSFER, kw_only=True)

    def vectors(self) -> Iterator[tuple[Vector, slice]]:
        """Each input vector, with its part of `sources`."""
        start = 0
        for vector in self.inputs:
            yield vector, slice(start, start + vector.size)
            start += vector.size


class Exit(Enum):
    """The control flow that follows a block."""

    IF = auto()
    ELSE = auto()
    END_IF = auto()
    LOOP = auto()
    END_LOOP = auto()
    BREAK = auto()
    CONTINUE = auto()
    BREAK_UNLESS = auto()
    CONTINUE_UNLESS = auto()
    CALL = auto()
    RETURN = auto()
    END = auto()


@dataclass(slots=True, eq=False)
class Block:
    """Straight-line code. A conditional exit tests the predicate that the last operation sets."""

    ops: list[Op] = field(default_factory=list)
    exit: Exit = Exit.END
    line: int = 0
    successors: list[Block] = field(default_factory=list)
    callee: Function | None = None
    depth: int = 0  # Of enclosing loops.
    outermost: bool = True  # Inside no branch or loop.
    live_in: set[Reg] = field(default_factory=set)
    live_out: set[Reg] = field(default_factory=set)


@dataclass(slots=True, eq=False)
class Function:
    blocks: list[Block] = field(default_factory=list)


def all_blocks(functions: list[Function]) -> list[Block]:
    return [block for function in functions for block in function.blocks]


def registers(operands: Sequence[Operand]) -> list[Reg]:
    return [operand for operand in operands if type(operand) is Reg]


def move(target: Reg, source: Operand, line: int, role: Role = Role.PLAIN) -> Compute:
    return Compute([source], [target], line, role=role)


def rename(operands: list[Operand] | list[Reg | None], names: dict[Reg, Reg]) -> None:
    if names.keys().isdisjoint(operands):
        return
    for place, operand in enumerate(operands):
        if isinstance(operand, Reg) and operand in names:
            operands[place] = names[operand]


Item = TypeVar("Item")


class PerBlock(Generic[Item]):
    """Keeps what was worked out from each block's operations, until the block gets another list of them."""

    def __init__(self, work_out: Callable[[list[Op]], Item]) -> None:
        self._work_out = work_out
        self._known: dict[Block, tuple[list[Op], Item]] = {}

    def of(self, block: Block) -> Item:
        if block not in self._known or self._known[block][0] is not block.ops:
            self._known[block] = block.ops, self._work_out(block.ops)
        return self._known[block][1]

    def take(self, block: Block) -> Item:
        """For a caller that will change it."""
        self.of(block)
        return self._known.pop(block)[1]


def by_lane(lanes: Sequence[int], items: Sequence[Item]) -> list[Item | None]:
    """Four entries, with each item at its lane."""
    placed = dict(zip(lanes, items, strict=True))
    return [placed.get(lane) for lane in CHANNELS]


def lane_mask(operands: Sequence[Operand]) -> int:
    return sum(1 << lane for lane, operand in enumerate(operands) if operand is not None)
