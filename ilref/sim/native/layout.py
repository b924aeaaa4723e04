"""The two tables of 64-bit words through which Python and the generated function talk."""

from enum import IntEnum

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Program, is_pure

STOP_CODES = ("", "endless-loop", "missed-barrier")
NOBODY = (1 << 63) - 1  # The work-item of an access that has not strayed.
MERGEABLE = ("add", "sub", "or", "xor", "and", "min", "max", "umin", "umax")


class Shared(IntEnum):
    """One table for all threads."""

    ROWS = 0
    COLUMNS = 1
    UNITS = 2  # A unit of work is a wavefront or, if wavefronts cooperate, a group.
    BATCH = 3  # The units that a thread takes at a time.
    MAX_ITERATIONS = 4
    STOP = 5
    NEXT_UNIT = 16  # On a cache line of its own.


class Own(IntEnum):
    """The start of each thread's table. Then come three words for each memory, and two for each access."""

    FRAMES = 0
    STOP_CODE = 1
    STOP_LINE = 2
    STOP_ITEM = 3


class Layout:
    def __init__(self, program: Program) -> None:
        self.accesses = [node for node in program.instructions() if isinstance(node.attrs, Access)]
        memories = dict.fromkeys(node.access.memory for node in self.accesses)
        # Its address, its bytes, and whether other threads use the same copy.
        self.memories = {memory: len(Own) + 3 * k for k, memory in enumerate(memories)}
        self.first_stray = len(Own) + 3 * len(memories)
        # The first work-item that strayed, and its index.
        self.strays: dict[Instruction, int] = {node: self.first_stray + 2 * k for k, node in enumerate(self.accesses)}
        self.words = self.first_stray + 2 * len(self.accesses)
        # Loads from a fixed place in a memory that nothing writes, and the bytes that they reach in each.
        self.fixed: set[Instruction] = set()
        self.reach: dict[Memory, int] = {}
        for node in self.accesses:
            if is_pure(node) and isinstance(index := node.args[0], int):
                memory, stride, offset, components, size, _ = node.access
                self.fixed.add(node)
                end = index * stride + offset + (components[-1] + 1) * size
                self.reach[memory] = max(end, self.reach.get(memory, 0))
        used = {arg for node in program.instructions() for arg in node.args}
        updates: dict[Memory, set[str]] = {}
        for node in self.accesses:
            blind = node.op is ops.ATOMIC and node.results[0] not in used
            updates.setdefault(node.access.memory, set()).add(node.access.update.replace("sub", "add") if blind else "")
        # Memories that take one kind of update and are never read: each thread can tally a copy of its own.
        self.tallies = {
            memory: kinds.pop() for memory, kinds in updates.items() if len(kinds) == 1 and kinds <= {*MERGEABLE}
        }
