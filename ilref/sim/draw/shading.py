"""Turns a pixel shader into a kernel that shades a list of fragments, and works out their inputs as it goes.

A fragment is a pixel and a triangle. The triangle picks a row from the table of geometry, and one from a table for each
semantic. A shader that takes derivatives gets a 2 x 2 quad for each fragment, all in the fragment's triangle.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ilref.containers.gx2.header import PixelInput
from ilref.ir import ops
from ilref.ir.attributes import Access, Input, Modifiers
from ilref.ir.bits import ONE
from ilref.ir.builder import Builder
from ilref.ir.memory import Kind, Memory
from ilref.ir.nodes import Instruction, Node, Operand, Program, rebuilt
from ilref.ir.passes.inline import inline
from ilref.isa.model import Code
from ilref.sim.draw.clipping import Clipped, Integers
from ilref.sim.draw.linking import Shader, pixel_input
from ilref.sim.draw.raster import SUBPIXELS, Screen
from ilref.sim.runnable import Runnable

# These numbers are beyond any that a shader can use.
PIXELS, TRIANGLES = Memory(Kind.PRELOADED, 200), Memory(Kind.PRELOADED, 201)
GEOMETRY, SURVIVED = Memory(Kind.RESOURCE, 200), Memory(Kind.PARAMETER, 200)
_INTERPOLATIONS = ("perspective", "linear", "flat")
# The words of a row of geometry: its first corner, the gradients of two weights, and for each corner 1/w and depth.
_ORIGIN, _GRADIENTS, _RECIPROCALS, _DEPTHS, _FACE, _ROW_WORDS = 0, 2, 6, 9, 12, 13
_HALF = 0x3F000000


def table_of(source: PixelInput) -> Memory:
    return Memory(Kind.RESOURCE, 256 * (1 + _INTERPOLATIONS.index(source.interpolation)) + source.semantic % 256)


def source_of(table: Memory) -> PixelInput | None:
    kind, semantic = divmod(table.number, 256)
    return PixelInput("varying", semantic, _INTERPOLATIONS[kind - 1]) if table.kind is Kind.RESOURCE and kind else None


def geometry_table(screen: Screen) -> np.ndarray:
    table = np.empty((_ROW_WORDS, len(screen.area)), np.float32)
    with np.errstate(all="ignore"):
        table[_ORIGIN:_GRADIENTS] = screen.x[0] / SUBPIXELS, screen.y[0] / SUBPIXELS
        table[_GRADIENTS:_RECIPROCALS] = screen.gradients().reshape(4, -1)
        table[_RECIPROCALS:_DEPTHS] = 1 / screen.w
    table[_DEPTHS:_FACE] = screen.z[0], *(screen.z[1:] - screen.z[0])
    table[_FACE] = np.where(screen.is_front, 1, -1)
    return np.ascontiguousarray(table.T)


def varying_table(values: np.ndarray, triangles: Integers, clipped: Clipped, w: np.ndarray, how: str) -> np.ndarray:
    """For each triangle, an output at its first corner and the differences at the others. `w` is each vertex's."""
    corners: np.ndarray = values.take(triangles.take(clipped.sources, axis=0), axis=0)
    if how == "flat":
        corners[:, 1:] = 0
        return corners
    weights = clipped.weights
    with np.errstate(all="ignore"):
        if how == "linear":
            weights = weights * w[triangles[clipped.sources[clipped.cut]]][:, None, :]
            weights /= weights.sum(axis=2, keepdims=True)
        corners[clipped.cut] = weights @ corners[clipped.cut]
        rows = corners.reshape(-1, 12)
        rows[:, 4:] -= np.tile(rows[:, :4], 2)
    return corners


class FragmentKernel(Runnable):
    def __init__(self, shader: Shader, reciprocal_w: bool) -> None:
        super().__init__(shader.kernel.chip, shader.kernel.source_lines)
        self.shader, self.reciprocal_w, self.warnings = shader, reciprocal_w, []

    def _stepped_lines(self, level: str) -> tuple[list[str], Code | None]:
        return self.shader.kernel._stepped_lines(level)

    def _program(self, level: str, purpose: str) -> Program:
        program = inline(self.shader.kernel._program(level, purpose))
        inputs = _Inputs(self.shader, self.reciprocal_w)
        body = rebuilt(program.body, inputs.replaced)
        if any(node.op is ops.DISCARD for node in program.instructions()):
            body.append(Instruction(ops.EXPORT, (ONE,) * 4, (), SURVIVED))
        own = {PIXELS.name, TRIANGLES.name, GEOMETRY.name}
        names = {name for name in program.interface.names if not name.startswith(("v", "R"))}
        interface = replace(program.interface, names=names | own, v0_is_position=False)
        return Program(interface, inputs.out + body)


class _Inputs(Builder):
    """Writes the start of the program. Whatever goes unused there is removed with the other dead code."""

    def __init__(self, shader: Shader, reciprocal_w: bool) -> None:
        super().__init__()
        self.shader = shader
        self._made: dict[tuple[PixelInput, int], Operand] = {}
        self.triangle = self.compute("input", attrs=Input(TRIANGLES.name, 0))
        pixel = self.compute("input", attrs=Input(PIXELS.name, 0))
        self.pixel = self.compute("AND_INT", pixel, 0xFFFF), self.compute("LSHR_INT", pixel, 16)
        x, y = (self.compute("ADD", self.compute("INT_TO_FLT", whole), _HALF) for whole in self.pixel)
        across, down = self._minus(x, self._geometry(_ORIGIN)), self._minus(y, self._geometry(_ORIGIN + 1))
        linear = [
            self._blend(0, across, self._geometry(at), down, self._geometry(at + 1))
            for at in (_GRADIENTS, _GRADIENTS + 2)
        ]
        rest = self._minus(self._minus(ONE, linear[0]), linear[1])
        shares = [
            self.compute("MUL_IEEE", share, self._geometry(_RECIPROCALS + n)) for n, share in enumerate([rest, *linear])
        ]
        reciprocal = self.compute("ADD", self.compute("ADD", shares[0], shares[1]), shares[2])
        w = self.compute("RECIP_IEEE", reciprocal)
        depth = self._blend(
            self._geometry(_DEPTHS), linear[0], self._geometry(_DEPTHS + 1), linear[1], self._geometry(_DEPTHS + 2)
        )
        self.position = x, y, depth, reciprocal if reciprocal_w else w
        self.weights = (*(self.compute("MUL_IEEE", share, w) for share in shares[1:]), *linear)

    def _minus(self, a: Operand, b: Operand) -> Operand:
        return self.compute("ADD", a, b, attrs=Modifiers(negate=0b10))

    def _blend(self, base: Operand, i: Operand, first: Operand, j: Operand, second: Operand) -> Operand:
        return self.compute("MULADD_IEEE", j, second, self.compute("MULADD_IEEE", i, first, base))

    def _geometry(self, word: int) -> Operand:
        return self.emit(ops.LOAD, (self.triangle,), Access(GEOMETRY, 4 * _ROW_WORDS, 4 * word))[0]

    def _corner(self, source: PixelInput, row: int, lane: int) -> Operand:
        return self.emit(ops.LOAD, (self.triangle,), Access(table_of(source), 48, 16 * row + 4 * lane))[0]

    def replaced(self, node: Instruction) -> list[Node]:
        """An input becomes a copy of its value, and so does the corner that an interpolation opcode reads."""
        if isinstance(wanted := node.attrs, Input) and wanted.name != "timer":
            source = pixel_input(self.shader, wanted.name)
            value = self._value(source, wanted.lane) if source else 0
        elif node.op is ops.LOAD and node.access.memory.kind is Kind.INTERPOLANT:
            source, row = pixel_input(self.shader, node.access.memory.name), node.args[0]
            assert source and isinstance(row, int)
            value = self._corner(source, row, node.access.components[0])
        else:
            return [node]
        return [Instruction(ops.operation("MOV"), (value,), node.results, None, node.line)]

    def _value(self, source: PixelInput, lane: int) -> Operand:
        if (source, lane) not in self._made:
            self._made[source, lane] = self._new_value(source, lane)
        return self._made[source, lane]

    def _new_value(self, source: PixelInput, lane: int) -> Operand:
        if source.kind.startswith("face"):
            face = self._geometry(_FACE) if lane == source.lane else 0
            return self.compute("CNDGT", face, 1, 0) if source.kind == "face_bits" else face
        if source.kind != "varying":
            return {"position": self.position, "weights": self.weights, "pixel": (*self.pixel, 0, 0)}[source.kind][lane]
        if source.interpolation == "flat":
            return self._corner(source, 0, lane)
        i, j = self.weights[2:] if source.interpolation == "linear" else self.weights[:2]
        first, across, down = (self._corner(source, row, lane) for row in range(3))
        return self._blend(first, i, across, j, down)
