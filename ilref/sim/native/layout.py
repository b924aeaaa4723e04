"""The two tables of 64-bit words through which Python and the generated function talk."""

from collections.abc import Container, Mapping
from dataclasses import replace
from enum import IntEnum

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Operand, Program, is_pure
from ilref.llvm.writer import Slot, V, Writer
from ilref.sim.native.addresses import BLENDED, Echo, own_arguments

STOP_CODES = ("", "endless-loop", "missed-barrier")
NOBODY = (1 << 63) - 1  # The work-item of an access that has not strayed.
# A thread's room to work in has the stage, the strips, and a crowded group's list with a vector to spare.
STAGE_BYTES, STRIP_BYTES, MOST_LISTED = 1 << 14, 1 << 15, 1024
LIST_AT = STAGE_BYTES + STRIP_BYTES
ROOM_BYTES = LIST_AT + 4 * MOST_LISTED + 512
MERGEABLE = ("add", "sub", "or", "xor", "and", "min", "max", "umin", "umax")


class Shared(IntEnum):
    """One table for all threads."""

    ROWS = 0
    COLUMNS = 1
    UNITS = 2  # A unit of work is a few wavefronts or, if their order matters, a group.
    BATCH = 3  # The units that a thread takes at a time.
    MAX_ITERATIONS = 4
    STOP = 5
    NEXT_UNIT = 16  # On a cache line of its own.


class Own(IntEnum):
    """The start of each thread's table. Then come three words for each memory, and two for each access."""

    FRAMES = 0
    STAGE = 1
    STOP_CODE = 2
    STOP_LINE = 3
    STOP_ITEM = 4
    # The rest are the function's own, and are 0 again when it returns.
    ITEM = 5  # The number of the current wavefront's first work-item in the launch,
    HELD = 6  # and among those whose private memory the thread holds.
    STRAYED = 7  # Whether any access has, in this row or group.


OWN = V("ptr", "%own")


def own_word(out: Writer, position: int, element: str = "i64") -> Slot:
    return Slot(out.offset(OWN, 8 * position), V(element, ""))


def shared_word(out: Writer, position: int) -> Slot:
    return Slot(out.offset(V("ptr", "%shared"), 8 * position), V("i64", ""))


def blind_update(node: Instruction, used: Container[Operand]) -> str:
    """The kind of an atomic whose order among its like cannot show; else nothing."""
    update = node.access.update.replace("sub", "add")
    return update if node.op is ops.ATOMIC and node.results[0] not in used and update in MERGEABLE else ""


class Layout:
    def __init__(self, program: Program, merged: Mapping[Instruction, list[Instruction]] = {}) -> None:
        """`merged` has the accesses that stand for several, each of which has its own strays."""
        found = (node for node in program.instructions() if isinstance(node.attrs, Access))
        self.accesses = [each for node in found for each in merged.get(node, [node])]
        echoes = (node.op for node in program.instructions() if isinstance(node.op, Echo))
        self._lines = {echo.original: echo.lines for echo in echoes}
        self.noted = [*self.accesses, *self._lines]
        memories = dict.fromkeys(node.access.memory for node in self.noted)
        # Its address, its bytes, and whether other threads use the same copy.
        self.memories = {memory: len(Own) + 3 * k for k, memory in enumerate(memories)}
        self.first_stray = len(Own) + 3 * len(memories)
        # The first work-item that strayed, and its index.
        self.strays: dict[Instruction, int] = {node: self.first_stray + 2 * k for k, node in enumerate(self.noted)}
        self.strays |= {node: self.strays[each[0]] for node, each in merged.items()}
        self.words = self.first_stray + 2 * len(self.noted)
        # Accesses to a fixed place in constants or in a group's or work-item's memory, and the bytes that they reach.
        self.fixed: dict[Instruction, int] = {}
        self.reach: dict[Memory, int] = {}
        for node in self.accesses:
            may_be_fixed = is_pure(node) or (node.op is not ops.ATOMIC and node.access.memory.scope != "launch")
            if may_be_fixed and isinstance(index := node.args[0], int) and not any(own_arguments(node)):
                memory, stride, offset, components, size, _ = node.access
                end = self.fixed[node] = index * stride + offset + (components[-1] + 1) * size
                self.reach[memory] = max(end, self.reach.get(memory, 0))
        used = {arg for node in program.nodes() for arg in node.args}
        updates: dict[Memory, set[str]] = {}
        for node in self.accesses:
            updates.setdefault(node.access.memory, set()).add(blind_update(node, used))
        # Memories that take one kind of update and are never read: each thread can tally a copy of its own.
        self.tallies = {
            memory: kinds.pop() for memory, kinds in updates.items() if len(kinds) == 1 and kinds <= {*MERGEABLE}
        }

    def warned_of(self, node: Instruction) -> list[Instruction]:
        """The kernel's accesses that have strayed if this one has."""
        lines = () if node.access.update == BLENDED else self._lines.get(node, [node.line])
        return [replace(node, line=line) for line in lines]
