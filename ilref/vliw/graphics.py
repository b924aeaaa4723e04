"""What shaders that draw need of the back end: inputs, interpolation, and a vertex's exports."""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Input
from ilref.ir.interface import Interface
from ilref.ir.memory import Kind, Memory, kind_of, memory_named
from ilref.ir.nodes import Instruction
from ilref.isa import conventions
from ilref.isa.model import PARAMETERS, Source
from ilref.isa.opcodes import EARLY_FAMILIES
from ilref.vliw import images
from ilref.vliw.builder import Builder
from ilref.vliw.machine import Block, Compute, Operand, Reg

MOST_VARYINGS = 32
POSITION, FIRST_PARAMETER = Memory(Kind.POSITION), Memory(Kind.PARAMETER)


class Graphics:
    def __init__(self, out: Builder, interface: Interface, instructions: list[Instruction]) -> None:
        self.out, self.interface = out, interface
        read = {node.having(Input).name for node in instructions if node.op is ops.INPUT}
        self._varyings = sorted(memory_named(name).number for name in read if kind_of(name) is Kind.INTERPOLANT)
        self._interpolates = self.interface.stage == "ps" and out.chip.family not in EARLY_FAMILIES
        self._pairs: dict[tuple[Block, str, int], Compute] = {}
        self._exported: set[Memory] = set()
        self.aliases: dict[Memory, Memory] = {}  # The kernel's own name for each export of a vertex.

    def entry_registers(self) -> dict[tuple[int, int], Input]:
        """The weights come before all else. Attributes follow the vertex's number, in their own order."""
        if self._interpolates and self._varyings:
            return {(0, lane): Input("weights", lane) for lane in range(2)}
        entry = conventions.entry_registers(self.interface.stage)
        if self.interface.stage == "vs":
            entry |= {(gpr, 0): Input(f"v{number}", 0) for gpr, number in enumerate(self._varyings, 1)}
        return entry

    def is_interpolated(self, wanted: Input) -> bool:
        return self._interpolates and kind_of(wanted.name) is Kind.INTERPOLANT

    def interpolated(self, wanted: Input, weights: list[Operand]) -> Reg:
        """One operation gives two neighbouring lanes."""
        number = memory_named(wanted.name).number
        if number >= MOST_VARYINGS:
            raise self.out.unsupported(f"{wanted.name}: it interpolates v0 to v{MOST_VARYINGS - 1}")
        result = Reg(chan=wanted.lane)
        if not weights:
            self.out.compute("INTERP_LOAD_P0", [Source(PARAMETERS + number, wanted.lane)], [result])
            return result
        half, place = divmod(wanted.lane, 2)
        key = self.out.block, wanted.name, half
        if key not in self._pairs:
            sources = [*weights, Source(PARAMETERS + number)]
            self._pairs[key] = self.out.compute(("INTERP_XY", "INTERP_ZW")[half], sources, [None, None])
        results = self._pairs[key].results
        result = results[place] = results[place] or result
        return result

    def export(self, output: Memory, values: list[Operand]) -> None:
        if self.interface.stage == "vs" and output.kind is Kind.OUTPUT:
            count = sum(alias.kind is Kind.PARAMETER for alias in self.aliases)
            if count == MOST_VARYINGS and output.name != self.interface.position_output:
                raise self.out.unsupported(f"more than {MOST_VARYINGS} outputs beside the position")
            hardware = POSITION if output.name == self.interface.position_output else Memory(Kind.PARAMETER, count)
            self.aliases[hardware], output = output, hardware
        self._exported.add(output)
        images.export(self.out, output, values)

    def finish(self) -> None:
        """The hardware waits for a pixel, or for a position and a parameter, so a kernel with none sends a dummy."""
        if self.interface.stage == "ps" and not self._exported:
            images.dummy_export(self.out)
        for output in (POSITION, FIRST_PARAMETER) if self.interface.stage == "vs" else ():
            if output not in self._exported:
                self.out.line = 0
                images.export(self.out, output, [0, 0, 0, 0])


def weights_of(wanted: Input, interface: Interface) -> list[Input]:
    return [Input("weights", lane) for lane in interface.weight_lanes(wanted.name)]
