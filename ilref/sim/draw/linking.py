"""Says where each of a pixel shader's inputs comes from. Outputs meet inputs by a number, the semantic."""

from __future__ import annotations

from typing import NamedTuple

from ilref.containers.gx2.header import Header, PixelInput
from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import Input
from ilref.ir.memory import Kind, kind_of, memory_named
from ilref.isa.opcodes import EARLY_FAMILIES
from ilref.sim.runnable import Runnable


class Shader(NamedTuple):
    """`never_written` has register numbers, for a listing that does not say what its registers hold."""

    kernel: Runnable
    level: str
    header: Header | None = None
    never_written: frozenset[int] | None = None

    def entry_registers(self) -> dict[str, int]:
        """Those that something must fill, each with the first line that reads it.

        Code often exports lanes that it never wrote, so a register that it writes counts only if its x is read.
        """
        launcher = self.kernel.launcher(self.level)
        read = launcher.requirements.inputs | launcher.requirements.memories
        found = {memory.name: line for memory, line in read.items() if memory.kind is Kind.INTERPOLANT}
        if self.never_written is not None:
            inputs = (node.having(Input) for node in launcher.program.instructions() if node.op is ops.INPUT)
            certain = {name for name, lane in inputs if lane == 0 or self.header}
            certain |= {f"R{gpr}" for gpr in self.never_written}
            found |= {x.name: line for x, line in read.items() if x.kind is Kind.PRELOADED and x.name in certain}
        return found

    def attributes(self) -> dict[str, int]:
        """Those of a vertex shader that a fetch shader would fill. R0 has the vertex's number."""
        filled = {f"R{gpr}" for gpr in self.header.attribute_registers().values()} if self.header else None
        read = self.entry_registers().items()
        return {name: line for name, line in sorted(read) if name != "R0" and (filled is None or name in filled)}


def pixel_input(shader: Shader, name: str) -> PixelInput | None:
    """What the rasteriser supplies under the name of an input. None for what it does not, which is then 0."""
    kind, interface = kind_of(name), shader.kernel.launcher(shader.level).program.interface
    if kind is Kind.INTERPOLANT:
        smooth = "linear" if name in interface.noperspective else "perspective"
        return PixelInput("varying", memory_named(name).number, "flat" if name in interface.flat else smooth)
    if kind is not Kind.PRELOADED:
        return PixelInput(name) if name in ("position", "face", "weights") else None
    gpr = memory_named(name).number
    if shader.header:
        return shader.header.pixel_inputs().get(gpr)
    if shader.kernel.chip.family in EARLY_FAMILIES:
        return PixelInput("varying", gpr)
    return None if gpr else PixelInput("weights")


def position_output(shader: Shader) -> str:
    launcher = shader.kernel.launcher(shader.level)
    name = launcher.program.interface.position_output or "pos0"
    if not any(node.op is ops.EXPORT and str(node.attrs) == name for node in launcher.program.instructions()):
        advice = "write an output that `dcl_output_position` declares, or in a listing export to POS0"
        raise error("unlinked-pair", "it gives no position", suggestion=advice)
    return name


def vertex_outputs(shader: Shader) -> dict[int, str]:
    """The name of the result that carries each semantic."""
    program = shader.kernel.launcher(shader.level).program
    exports = [memory_named(str(node.attrs)) for node in program.instructions() if node.op is ops.EXPORT]
    numbered = {x.number: x.name for x in exports if x.kind is not Kind.POSITION and x.name != position_output(shader)}
    if shader.header:
        return {semantic: numbered[n] for n, semantic in shader.header.output_semantics().items() if n in numbered}
    return numbered


def link(vertex: Shader, pixel: Shader) -> dict[int, str]:
    """The vertex shader's outputs by semantic, once it is sure that they are all that the pixel shader needs."""
    offered = vertex_outputs(vertex)
    for name, line in pixel.entry_registers().items():
        source = pixel_input(pixel, name)
        if source and source.kind == "varying" and source.semantic not in offered:
            has = ", ".join(f"{semantic} in {output}" for semantic, output in sorted(offered.items()))
            message = f"it reads semantic {source.semantic} in {name}, which the vertex shader lacks"
            raise error("unlinked-pair", message, line, f"it has {has}" if has else "it has only a position")
    return offered
