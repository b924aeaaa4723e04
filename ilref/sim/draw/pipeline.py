"""One drawing, in order: shade the vertices, clip, rasterise, test depth, and shade the pixels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ilref.errors import Diagnostic, Error, error
from ilref.ir.memory import Kind
from ilref.saving import replacing
from ilref.sim.draw import shading
from ilref.sim.draw.clipping import Integers, clipped
from ilref.sim.draw.frame import NOTHING, Frame
from ilref.sim.draw.launches import LONGEST_LIST, Launches
from ilref.sim.draw.linking import Shader, link, position_output
from ilref.sim.draw.raster import Fragments, Places, Screen
from ilref.sim.draw.shading import SURVIVED, FragmentKernel
from ilref.sim.launch import Options, Result
from ilref.sim.named import Bound
from ilref.sim.pictures import png
from ilref.sim.runnable import working_on

if TYPE_CHECKING:
    from ilref.sim.debug.debugger import Debugger


class Settings(NamedTuple):
    frame: Frame
    cull: str | None
    engine: str | None
    options: Options  # Of the vertices' launch.


@contextmanager
def in_stage(title: str, shader: Shader) -> Iterator[None]:
    """Says which of the two shaders an error's line belongs to."""
    try:
        with working_on(shader.kernel):
            yield
    except Error as fault:
        raise Error(*_titled(title, shader, fault.diagnostics)) from None


def _titled(title: str, shader: Shader, found: list[Diagnostic]) -> list[Diagnostic]:
    return [
        Diagnostic(d.severity, d.code, f"{title} shader: {d.message}", d.line, d.column, d.text, d.suggestion)
        for d in shader.kernel.placed(found)
    ]


class Picture(Result):
    """Each colour output as `(height, width, 4)`, and `depth` if it was tested."""

    def __init__(self, drawing: Drawing, warnings: list[Diagnostic], engine: str) -> None:
        super().__init__(drawing.frame.arrays(), warnings, engine)
        self._drawing = drawing

    def png(self, name: str = "o0") -> bytes:
        if not isinstance(name, str) or name not in self:
            raise error(
                "bad-binding", f"there is no result {name!r:.40}", suggestion=f"the results are {', '.join(self)}"
            )
        return png(self[name])

    def save(self, path: str | Path, name: str = "o0") -> None:
        data = self.png(name)
        with replacing(path) as file:
            file.write(data)

    def debug(self, x: int, y: int, max_steps: int = 50_000) -> Debugger:
        """Steps through the pixel shader for the triangle that a pixel shows, or else the last that covered it."""
        return self._drawing.debug(x, y, max_steps)

    def blankness(self) -> list[Diagnostic]:
        """A warning, for interfaces that show the picture, if there is nothing to see in it."""
        drawing = self._drawing
        if (drawing.frame.shown == NOTHING).all():
            corners = " ".join(f"({x:g}, {y:g}, {z:g}, {w:g})" for x, y, z, w in drawing.positions[:3])
            message, advice = "no pixel was drawn", f"the first vertices are at {corners}, as (x, y, z, w)"
            if any(len(fragments.rows) for fragments in drawing.screen.fragments()):
                advice = "each was discarded, or failed the depth test"
        elif "o0" in self and not (self["o0"][..., 3] > 0).any():
            message, advice = "every pixel of o0 is transparent", "its w is the picture's alpha"
        else:
            return []
        return [Diagnostic("warning", "blank-picture", message, suggestion=advice)]

    def _repr_png_(self) -> bytes | None:
        return self.png() if "o0" in self else None


class Drawing:
    """Making one does all but the pixels."""

    def __init__(
        self,
        vertex: Shader,
        kernel: FragmentKernel,
        bound: tuple[Bound, Bound],
        triangles: Integers,
        settings: Settings,
    ) -> None:
        self.kernel, self.pixel, self.frame = kernel, kernel.shader, settings.frame
        with in_stage("vertex", vertex):
            position = position_output(vertex)
            self._shaded = vertex.kernel.launcher(vertex.level).run(bound[0], settings.options, settings.engine)
        self._vertex_warnings = _titled("vertex", vertex, vertex.kernel.warnings + self._shaded.warnings)
        self._triangles, self.positions = triangles, self._shaded[position][0]
        with np.errstate(invalid="ignore"):
            self._clipped = clipped(self.positions.astype(np.float64).take(triangles, axis=0))
        self.screen = Screen(self._clipped, self.frame.width, self.frame.height, settings.cull)
        with in_stage("pixel", self.pixel):
            self._outputs = link(vertex, self.pixel)
            given = bound[1] | {shading.GEOMETRY.name: shading.geometry_table(self.screen)} | self._tables("run")
            self.launches = Launches(kernel, given, self.frame.width, settings.options, settings.engine)
        exports = self.launches.launcher.requirements.exports
        self._colours = sorted(output.name for output in exports if output.kind is Kind.OUTPUT)
        self._sets_depth = bool(self.frame.test) and any(output.kind is Kind.DEPTH for output in exports)
        self._discards = SURVIVED in exports

    def _tables(self, purpose: str) -> Bound:
        tables: Bound = {}
        for table in self.kernel.launcher(self.pixel.level, purpose).requirements.memories:
            if source := shading.source_of(table):
                output, w = self._outputs.get(source.semantic), self.positions[:, 3]
                values = self._shaded[output][0] if output else np.zeros_like(self.positions)
                tables[table.name] = shading.varying_table(
                    values, self._triangles, self._clipped, w, source.interpolation
                )
        return tables

    def picture(self) -> Picture:
        for name in self._colours:
            self.frame.add_colour(name)
        with in_stage("pixel", self.pixel):
            if self._sets_depth or self._discards:
                self._shade_then_test()
            else:
                self._test_then_shade()
        warnings = _titled("pixel", self.pixel, [*self.pixel.kernel.warnings, *self.launches.warnings.values()])
        return Picture(self, self._vertex_warnings + warnings, self.launches.engine_used or self._shaded.engine)

    def _places(self, fragments: Fragments) -> tuple[Places, Places]:
        pixels = fragments.counting_from(fragments.rows * self.frame.width + fragments.starts)
        return pixels, np.repeat(fragments.triangles.astype(np.int32), fragments.lengths)

    def _test_then_shade(self) -> None:
        """With no blending, only the last fragment that passes can be seen, so each pixel is shaded once."""
        frame = self.frame
        for fragments in self.screen.fragments():
            pixels, triangles = self._places(fragments)
            kept = frame.winners(pixels, self.screen.depths(fragments)) if frame.test else slice(None)
            frame.shown.put(pixels[kept], triangles[kept])
        for start in range(0, len(frame.shown), LONGEST_LIST):
            shown = frame.shown[start : start + LONGEST_LIST]
            covered = np.flatnonzero(shown != NOTHING)
            if len(covered):
                pixels, is_full = covered.astype(np.int32) + start, len(covered) == len(shown)
                results = self.launches.shade(pixels, shown if is_full else shown.take(covered))
                for name in self._colours:
                    frame.put(name, slice(start, start + len(shown)) if is_full else pixels, results[name])

    def _shade_then_test(self) -> None:
        for fragments in self.screen.fragments():
            (pixels, triangles), depths = self._places(fragments), self.screen.depths(fragments)
            for start in range(0, len(pixels), LONGEST_LIST):
                some = slice(start, start + LONGEST_LIST)
                self._shade_and_test(pixels[some], triangles[some], depths[some])

    def _shade_and_test(self, pixels: Places, triangles: Places, depths: np.ndarray) -> None:
        frame, results = self.frame, self.launches.shade(pixels, triangles)
        kept = np.flatnonzero(results[SURVIVED.name]) if self._discards else np.arange(len(pixels))
        if self._sets_depth:
            depths = np.fmin(np.fmax(results["depth"][:, 0], 0), 1)
        if frame.test:
            kept = kept[frame.winners(pixels[kept], depths[kept])]
        frame.shown.put(pixels[kept], triangles[kept])
        for name in self._colours:
            frame.put(name, pixels[kept], results[name].take(kept, axis=0))

    def debug(self, x: int, y: int, max_steps: int) -> Debugger:
        sides = (x, self.frame.width), (y, self.frame.height)
        if not all(isinstance(at, int | np.integer) and 0 <= at < side for at, side in sides):
            raise error("bad-launch", f"there is no pixel ({x!r:.20}, {y!r:.20})")
        x, y = int(x), int(y)
        triangle = self.frame.shown[y * self.frame.width + x]
        for runs in self.screen.fragments() if triangle == NOTHING else ():
            covering = runs.triangles[(runs.rows == y) & (runs.starts <= x) & (x < runs.starts + runs.lengths)]
            triangle = covering[-1] if len(covering) else triangle
        if triangle == NOTHING:
            raise error("bad-launch", f"no triangle covers pixel ({x}, {y})")
        self.launches.bound |= self._tables("debug")
        return self.launches.debug(x, y, int(triangle), max_steps)
