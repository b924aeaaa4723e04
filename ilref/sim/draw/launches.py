"""Shades lists of fragments, by laying each out as the domain of a launch."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

import numpy as np

from ilref.errors import Diagnostic, Error, error
from ilref.ir.memory import Kind
from ilref.sim.draw.raster import Places
from ilref.sim.draw.shading import PIXELS, SURVIVED, TRIANGLES, FragmentKernel
from ilref.sim.launch import Options
from ilref.sim.named import Bound

if TYPE_CHECKING:
    from ilref.sim.debug.debugger import Debugger

_ROW = 1024  # Fragments in a row of a launch, which is what threads share out.
LONGEST_LIST = 256 * _ROW  # Its outputs still fit the cache.
_Y = 1 << 16  # A pixel is one word, with y in the upper half.
_WORK_ITEM = re.compile(r"work-item \((\d+), (\d+)\)")


class Launches:
    def __init__(self, kernel: FragmentKernel, bound: Bound, width: int, options: Options, engine: str | None) -> None:
        self.kernel, self.bound, self.width, self.engine = kernel, bound, width, engine
        self.options, self.launcher = options._replace(in_place=True), kernel.launcher(kernel.shader.level)
        self.warnings: dict[tuple[str, int], Diagnostic] = {}
        self.engine_used: str | None = None
        self._buffers: dict[str, np.ndarray] = {}
        if written := self.launcher.requirements.changed:
            raise error("not-supported", f"a drawing gives only colours and depth, and this writes {min(written)}")
        # Whether derivatives are taken depends on the textures too. Asking also checks the bindings.
        one = np.zeros((1, 1), np.int32)
        given = bound | {PIXELS.name: one, TRIANGLES.name: one} | self._outputs(1, 1)
        self._quads = self.launcher.launch(given, self.options._replace(domain=(1, 1)), engine).quads

    def shade(self, pixels: Places, triangles: Places) -> dict[str, np.ndarray]:
        """Each output, with a row for each fragment. The next call overwrites them."""
        listed = self._listed(pixels, triangles)
        places = listed[PIXELS.name]
        height, width = places.shape
        outputs, options = self._outputs(height, width), self.options._replace(domain=(width, height))
        try:
            result = self.launcher.run(self.bound | listed | outputs, options, self.engine)
        except Error as fault:
            raise Error(*_by_pixel(fault.diagnostics, places)) from None
        self.engine_used = result.engine
        self.warnings = {
            (found.code, found.line): found for found in _by_pixel(result.warnings, places)
        } | self.warnings
        own: np.ndarray | slice = slice(len(pixels))
        if self._quads:
            row, column = np.divmod(np.arange(len(pixels)), width // 2)
            y, x = np.divmod(pixels, self.width)
            own = (2 * row + y % 2) * width + 2 * column + x % 2
        return {name: values.reshape(height * width, -1)[own] for name, values in outputs.items()}

    def debug(self, x: int, y: int, triangle: int, max_steps: int) -> Debugger:
        level = self.kernel.shader.level
        given = self.bound | self._listed(np.array([y * self.width + x], np.int32), np.array([triangle], np.int32))
        names = self.kernel.launcher(level, "debug").requirements.names
        return self.kernel.debug(
            (x & ~1, y & ~1, 2, 2) if self._quads else (x, y, 1, 1),
            level=level,
            work_item=(x, y),
            max_steps=max_steps,
            max_iterations=self.options.max_iterations,
            arguments={name: value for name, value in given.items() if name in names},
        )

    def _outputs(self, height: int, width: int) -> dict[str, np.ndarray]:
        outputs, size = {}, height * width
        for output in self.launcher.requirements.exports:
            lanes = 4 if output.kind is Kind.OUTPUT else 1
            if len(self._buffers.get(output.name, ())) < size:
                self._buffers[output.name] = np.zeros((size, lanes), np.float32)
            outputs[output.name] = self._buffers[output.name][:size].reshape(height, width, lanes)
        if SURVIVED.name in outputs:
            outputs[SURVIVED.name][...] = 0
        return outputs

    def _listed(self, pixels: Places, triangles: Places) -> dict[str, np.ndarray]:
        places, numbers = _in_rows(pixels + pixels // self.width * (_Y - self.width)), _in_rows(triangles)
        if self._quads:
            places, numbers = (each.repeat(2, axis=0).repeat(2, axis=1) for each in (places & ~(_Y | 1), numbers))
            places[1::2] |= _Y
            places[:, 1::2] |= 1
        return {PIXELS.name: places, TRIANGLES.name: numbers}


def _in_rows(values: np.ndarray) -> np.ndarray:
    """The last fragment fills what is left over."""
    width = min(len(values), _ROW)
    spare = -len(values) % width
    return (np.pad(values, (0, spare), "edge") if spare else values).reshape(-1, width)


def _by_pixel(found: list[Diagnostic], places: np.ndarray) -> list[Diagnostic]:
    def pixel(match: re.Match[str]) -> str:
        y, x = divmod(int(places[int(match[2]), int(match[1])]), _Y)
        return f"pixel ({x}, {y})"

    for diagnostic in found:
        diagnostic.message = _WORK_ITEM.sub(pixel, diagnostic.message)
    return found
