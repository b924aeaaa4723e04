"""One drawing, in order: shade the vertices, clip, rasterise, test depth, and shade the pixels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ilref.errors import Diagnostic, Error, error
from ilref.ir.memory import Kind
from ilref.saving import replacing
from ilref.sim.draw import shading
from ilref.sim.draw.clipping import Integers, clipped
from ilref.sim.draw.frame import NOTHING, Frame
from ilref.sim.draw.linking import Shader, link, position_output
from ilref.sim.draw.raster import Fragments, Places, Screen
from ilref.sim.draw.shading import PIXELS, SURVIVED, TRIANGLES, FragmentKernel
from ilref.sim.launch import Launch, Options, Result
from ilref.sim.named import Bound
from ilref.sim.pictures import png
from ilref.sim.runnable import working_on

if TYPE_CHECKING:
    from ilref.sim.debug.debugger import Debugger

_ROW = 1024  # Fragments in a row of a launch, which is what threads share out.
_LAUNCH = 256 * _ROW
_WORK_ITEM = re.compile(r"work-item \((\d+), (\d+)\)")


class Settings(NamedTuple):
    frame: Frame
    cull: str | None
    engine: str | None
    options: Options


@contextmanager
def in_stage(title: str, shader: Shader) -> Iterator[None]:
    """Says which of the two shaders a line belongs to."""
    try:
        with working_on(shader.kernel):
            yield
    except Error as fault:
        raise Error(*titled(title, fault.diagnostics)) from None


def titled(title: str, found: list[Diagnostic]) -> list[Diagnostic]:
    return [
        Diagnostic(d.severity, d.code, f"{title} shader: {d.message}", d.line, d.column, d.text, d.suggestion)
        for d in found
    ]


class Picture(Result):
    """Each colour output as `(height, width, 4)`, and `depth` if it was tested."""

    def __init__(self, drawing: Drawing) -> None:
        super().__init__(drawing.frame.arrays(), drawing.warnings, drawing.engine_used)
        self._drawing = drawing

    def png(self, name: str = "o0") -> bytes:
        if name not in self._drawing.frame.colours:
            raise error("bad-binding", f"there is no colour {name!r}", suggestion=f"the results are {', '.join(self)}")
        return png(self[name])

    def save(self, path: str | os.PathLike[str], name: str = "o0") -> None:
        data = self.png(name)
        with replacing(path) as file:
            file.write(data)

    def debug(self, x: int, y: int, max_steps: int = 50_000) -> Debugger:
        """Steps through the pixel shader for the triangle that a pixel shows, or else the last that covered it."""
        return self._drawing.debug(x, y, max_steps)

    def _repr_png_(self) -> bytes | None:
        return self.png() if "o0" in self else None


class Drawing:
    def __init__(
        self,
        vertex: Shader,
        kernel: FragmentKernel,
        bound: tuple[Bound, Bound],
        triangles: Integers,
        settings: Settings,
    ) -> None:
        self.kernel, self.pixel, self.settings, self.frame = kernel, kernel.shader, settings, settings.frame
        self.warnings = titled("vertex", vertex.kernel.warnings) + titled("pixel", self.pixel.kernel.warnings)
        self.launcher = kernel.launcher(self.pixel.level)
        outputs = link(vertex, self.pixel)
        with in_stage("vertex", vertex):
            shaded = vertex.kernel.launcher(vertex.level).run(bound[0], settings.options, settings.engine)
        self.engine_used = shaded.engine
        self.warnings += titled("vertex", vertex.kernel.placed(shaded.warnings))
        self._triangles, self._positions = triangles, shaded[position_output(vertex)][0]
        self._varyings = {semantic: shaded[name][0] for semantic, name in outputs.items()}
        with np.errstate(invalid="ignore"):
            self._clipped = clipped(self._positions.astype(np.float64).take(triangles, axis=0))
        self.screen = Screen(self._clipped, self.frame.width, self.frame.height, settings.cull)
        self._bound = bound[1] | {shading.GEOMETRY.name: shading.geometry_table(self.screen)}
        self._add_tables("run")
        self._buffers: dict[str, np.ndarray] = {}

    def _add_tables(self, purpose: str) -> None:
        for table in self.kernel.launcher(self.pixel.level, purpose).requirements.memories:
            if (source := shading.source_of(table)) and table.name not in self._bound:
                values = self._varyings.get(source.semantic, np.zeros_like(self._positions))
                self._bound[table.name] = shading.varying_table(
                    values, self._triangles, self._clipped, self._positions[:, 3], source.interpolation
                )

    def picture(self) -> Picture:
        requirements = self.launcher.requirements
        self._colours = sorted(output.name for output in requirements.exports if output.kind is Kind.OUTPUT)
        self._sets_depth = bool(self.frame.test) and any(output.kind is Kind.DEPTH for output in requirements.exports)
        with in_stage("pixel", self.pixel):
            if requirements.changed:
                raise error(
                    "not-supported", f"a drawing gives only colours, and this writes {min(requirements.changed)}"
                )
            self._quads = self._takes_derivatives()
            if self._sets_depth or SURVIVED in requirements.exports:
                self._shade_then_test()
            else:
                self._test_then_shade()
        for name in self._colours:
            self.frame.colour(name)
        return Picture(self)

    def _takes_derivatives(self) -> bool:
        """That depends on the textures and samplers too. Asking also checks the bindings, though nothing be drawn."""
        one = np.zeros((1, 1), np.uint32)
        bound = self._bound | {PIXELS.name: one, TRIANGLES.name: one} | self._outputs((1, 1))
        return Launch(self.launcher, bound, Options((1, 1), in_place=True)).quads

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
        for start in range(0, len(frame.shown), _LAUNCH):
            shown = frame.shown[start : start + _LAUNCH]
            covered = np.flatnonzero(shown != NOTHING)
            if len(covered):
                pixels = covered.astype(np.int32) + start
                results = self._shade(pixels, shown if len(covered) == len(shown) else shown.take(covered))
                for name in self._colours:
                    if len(covered) == len(shown):
                        frame.colour(name)[start : start + _LAUNCH] = results[name]
                    else:
                        frame.put(name, pixels, results[name])

    def _shade_then_test(self) -> None:
        frame = self.frame
        for fragments in self.screen.fragments():
            all_pixels, all_triangles = self._places(fragments)
            all_depths = self.screen.depths(fragments) if frame.test else all_pixels
            for start in range(0, len(all_pixels), _LAUNCH):
                pixels, triangles, depths = (
                    x[start : start + _LAUNCH] for x in (all_pixels, all_triangles, all_depths)
                )
                results = self._shade(pixels, triangles)
                kept = np.flatnonzero(results[SURVIVED.name][:, 0] if SURVIVED.name in results else pixels >= 0)
                if frame.test:
                    depths = np.fmin(np.fmax(results["depth"][:, 0], 0), 1) if self._sets_depth else depths
                    kept = kept[frame.winners(pixels[kept], depths[kept])]
                frame.shown.put(pixels[kept], triangles[kept])
                for name in self._colours:
                    frame.put(name, pixels[kept], results[name].take(kept, axis=0))

    def _outputs(self, shape: tuple[int, int]) -> dict[str, np.ndarray]:
        """The same memory serves every launch."""
        outputs, size = {}, shape[0] * shape[1]
        for output in self.launcher.requirements.exports:
            lanes = 4 if output.kind is Kind.OUTPUT else 1
            if len(self._buffers.get(output.name, ())) < size:
                self._buffers[output.name] = np.zeros((size, lanes), np.float32)
            outputs[output.name] = self._buffers[output.name][:size].reshape(*shape, lanes)
        if SURVIVED.name in outputs:
            outputs[SURVIVED.name][...] = 0
        return outputs

    def _listed(self, pixels: Places, triangles: Places) -> dict[str, np.ndarray]:
        """As rows of a launch. The last fragment fills what is left over."""
        packed = pixels + pixels // self.frame.width * ((1 << 16) - self.frame.width)  # y in the upper half.
        width = min(len(pixels), _ROW)
        places, numbers = (_in_rows(x, width) for x in (packed, triangles))
        if self._quads:
            places, numbers = (x.repeat(2, axis=0).repeat(2, axis=1) for x in (places & ~0x10001, numbers))
            places[1::2] |= 0x10000
            places[:, 1::2] |= 1
        return {PIXELS.name: places, TRIANGLES.name: numbers}

    def _shade(self, pixels: Places, triangles: Places) -> Mapping[str, np.ndarray]:
        listed = self._listed(pixels, triangles)
        places = listed[PIXELS.name]
        height, width = places.shape
        outputs = self._outputs((height, width))
        options = self.settings.options._replace(domain=(width, height), in_place=True)
        try:
            result = self.launcher.run(self._bound | listed | outputs, options, self.settings.engine)
        except Error as fault:
            raise Error(*_by_pixel(fault.diagnostics, places)) from None
        self.engine_used, known = result.engine, {(found.code, found.line) for found in self.warnings}
        fresh = [found for found in result.warnings if (found.code, found.line) not in known]
        self.warnings += titled("pixel", self.kernel.placed(_by_pixel(fresh, places)))
        own: np.ndarray | slice = slice(len(pixels))
        if self._quads:
            (down, across), (row, column) = (
                np.divmod(np.arange(len(pixels)), width // 2),
                np.divmod(pixels, self.frame.width),
            )
            own = (2 * down + row % 2) * width + 2 * across + column % 2
        return {name: values.reshape(height * width, -1)[own] for name, values in outputs.items()}

    def triangle_at(self, x: int, y: int) -> int | None:
        if not (isinstance(x, int | np.integer) and isinstance(y, int | np.integer)) or not (
            0 <= x < self.frame.width and 0 <= y < self.frame.height
        ):
            raise error("bad-launch", f"there is no pixel ({x!r:.20}, {y!r:.20})")
        if (shown := int(self.frame.shown[y * self.frame.width + x])) != NOTHING:
            return shown
        runs = self.screen.fragments()
        covering = [f.triangles[(f.rows == y) & (f.starts <= x) & (x < f.starts + f.lengths)] for f in runs]
        return next((int(found[-1]) for found in reversed(covering) if len(found)), None)

    def debug(self, x: int, y: int, max_steps: int) -> Debugger:
        if (triangle := self.triangle_at(x, y)) is None:
            raise error("bad-launch", f"no triangle covers pixel ({x}, {y})")
        self._add_tables("debug")
        listed = self._listed(np.int32([y * self.frame.width + x]), np.int32([triangle]))
        names = self.kernel.launcher(self.pixel.level, "debug").requirements.names
        return self.kernel.debug(
            listed[PIXELS.name].shape,
            level=self.pixel.level,
            work_item=(x % 2, y % 2) if self._quads else (0, 0),
            max_steps=max_steps,
            max_iterations=self.settings.options.max_iterations,
            arguments={name: value for name, value in (self._bound | listed).items() if name in names},
        )


def _in_rows(values: Places, width: int) -> Places:
    spare = -len(values) % width
    return (np.pad(values, (0, spare), "edge") if spare else values).reshape(-1, width)


def _by_pixel(found: list[Diagnostic], places: np.ndarray) -> list[Diagnostic]:
    def pixel(match: re.Match[str]) -> str:
        row, column = divmod(int(places[int(match[2]), int(match[1])]), 1 << 16)
        return f"pixel ({column}, {row})"

    for diagnostic in found:
        diagnostic.message = _WORK_ITEM.sub(pixel, diagnostic.message)
    return found
