"""Gives a kernel's memories numbers that the chip has. A memory keeps its own wherever it can."""

from collections.abc import Iterable

from ilref.ir.interface import Interface
from ilref.ir.memory import GLOBAL, IMMEDIATE, LAUNCH_CONSTANTS, PERSISTENT, Kind, Memory, kind_of, memory_named
from ilref.isa.conventions import CONSTANT_BUFFERS, RATS
from ilref.vliw.builder import Builder

_INPUTS = [Memory(Kind.RESOURCE, number) for number in reversed(range(CONSTANT_BUFFERS))]
_CONSTANTS = [Memory(Kind.CONSTANTS, number) for number in reversed(range(LAUNCH_CONSTANTS.number))]


class Numbering:
    def __init__(self, out: Builder, interface: Interface, read: set[Memory], written: set[Memory]) -> None:
        self.out, self.stage, self.used = out, interface.stage, read | written
        self.has_rats = out.has("MEM_RAT")
        self.aliases: dict[Memory, Memory] = {}  # As `Code.memories`.
        self._moved: dict[Memory, Memory | None] = {}  # None where there is no room.
        # RATs share their numbers with the colour targets, and lie above them.
        colours = [memory_named(name).number for name in interface.names if kind_of(name) is Kind.OUTPUT]
        first = 1 + max(colours, default=-1) if self.stage == "ps" else 0
        self.rats = [Memory(Kind.UAV, number) for number in range(first, RATS) if self.stage != "vs"]
        if self.has_rats:
            self._move_uavs(written)
        if IMMEDIATE in read:
            self._move(IMMEDIATE, (slot for slot in _CONSTANTS + _INPUTS if slot not in self.used))

    def of(self, memory: Memory) -> Memory:
        """The name by which the hardware knows a memory."""
        if memory.kind is Kind.UAV and not self.has_rats:
            if GLOBAL in self.used or self.aliases.get(GLOBAL) not in (None, memory):
                raise self.out.unsupported(f"{memory} beside another UAV or g: it has one such memory")
            self.aliases[GLOBAL] = memory
            return GLOBAL
        if (moved := self._moved.get(memory, memory)) is None:
            raise self.out.unsupported(f"{memory}: its outputs leave room to write {len(self.rats)} UAVs")
        return moved

    def _move_uavs(self, written: set[Memory]) -> None:
        """Writing takes a RAT, and so does persistent memory. A UAV that is only read can be an input instead."""
        uavs = sorted(memory for memory in self.used if memory.kind is Kind.UAV)
        needing = [uav for uav in uavs if uav in written] + [PERSISTENT] * (PERSISTENT in self.used)
        free = sorted((rat for rat in self.rats if rat not in written), key=self.used.__contains__)
        for memory in needing:
            if memory not in self.rats:
                self._move(memory, free)
        for uav in uavs:
            if uav not in written and (uav.number >= RATS or uav in self.aliases or self.stage == "vs"):
                self._move(uav, (slot for slot in _INPUTS if slot not in self.used))

    def _move(self, memory: Memory, choices: Iterable[Memory]) -> None:
        self._moved[memory] = slot = next((slot for slot in choices if slot not in self.aliases), None)
        if slot:
            self.aliases[slot] = memory
