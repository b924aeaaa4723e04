"""What a machine-tier program asks of a launch."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Access, Fetch, Input
from ilref.ir.memory import (
    ENTRY_REGISTERS,
    IMMEDIATE,
    LAUNCH_CONSTANTS,
    LDS,
    SHARED_REGISTERS,
    Kind,
    Memory,
    kind_of,
    memory_named,
)
from ilref.ir.nodes import Program

_BYTES_IF_UNDECLARED = {
    "lds": 32768,
    "gds": 32768,
    "sr": 16 * 128,
    "p": 16 * 4096,
    "scratch": 16 * 4096,
    "forwarding": 4,
}
DEFAULT_PLANE = Memory(Kind.INTERPOLANT, 0)  # Unbound, it is a pixel's position.
_ZEROED_UNLESS_BOUND = (Kind.GDS, Kind.SHARED_REGISTERS, Kind.PERSISTENT, Kind.COUNTER)


class Requirements:
    def __init__(self, program: Program) -> None:
        self.interface = program.interface
        # Each with the first line that touches it.
        self.memories: dict[Memory, int] = {}
        self.images: dict[Memory, int] = {}
        self.inputs: dict[Memory, int] = {}
        self.samplers: set[str] = set()
        self.written: set[Memory] = set()
        self.addressed_by_byte: set[Memory] = set()
        self.touched_by_word: set[Memory] = set()
        self.exports = {memory_named(name) for name in self.interface.names if kind_of(name) is Kind.OUTPUT}
        self._scan(program)
        sizes = _BYTES_IF_UNDECLARED | self.interface.sizes
        sizes["sr"] *= self.interface.wavefront
        # The bytes in one copy of each memory of a group or a work-item.
        self.sizes = {memory: sizes.get(memory.name, 0) for memory in self.memories if memory.scope != "launch"}
        # A launch sizes each `__local` argument, within the LDS.
        self.largest_sizes = {x: sizes["lds"] if x.kind is Kind.LOCAL_ARGUMENT else n for x, n in self.sizes.items()}
        self.private_bytes = sum(size for memory, size in self.sizes.items() if memory.scope == "item")
        self.provided = {x: sizes.get(x.name, 4) for x in self.memories if x.kind in _ZEROED_UNLESS_BOUND}
        used = self.memories | self.images | self.inputs
        hidden = {*self.sizes, LAUNCH_CONSTANTS, IMMEDIATE, SHARED_REGISTERS}
        optional = {*hidden, *self.provided, *([] if self.interface.stage == "vs" else [DEFAULT_PLANE])}
        # What may be bound, and what must be.
        self.names = self.interface.names | self.samplers | {memory.name for memory in (*used, *self.exports)}
        self.names -= {memory.name for memory in hidden}
        # These too, to carry them from one launch to the next.
        self.carried = {LDS.name, SHARED_REGISTERS.name} if self.interface.stage == "cs" else set()
        self.required = {x.name: line for x, line in used.items() if x not in optional and x.kind is not Kind.PRELOADED}
        # What a run leaves different, and a second run would start from. Outputs are only overwritten.
        self.changed = self.written - self.sizes.keys()

    def _scan(self, program: Program) -> None:
        for node in program.instructions():
            match node.attrs:
                case Access(memory, stride, size=size):
                    if size == 4:
                        self.touched_by_word.add(memory)
                    if stride == 1:
                        self.addressed_by_byte.add(memory)
                    self.memories.setdefault(memory, node.line)
                    if node.op is not ops.LOAD:
                        self.written.add(memory)
                case Fetch(image, sampler):
                    self.samplers.add(f"s{sampler}")
                    if image:
                        self.images.setdefault(image, node.line)
                    if image and node.op.has_effect:
                        self.written.add(image)
                case Input(name) if kind_of(name) in ENTRY_REGISTERS:
                    self.inputs.setdefault(memory_named(name), node.line)
                case Memory() as output:
                    self.exports.add(output)
