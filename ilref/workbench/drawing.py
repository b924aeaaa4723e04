"""A workbench's vertex or pixel shader, drawn with its partner from the same file, or a vertex shader alone."""

import numpy as np

from ilref.drawing import draw, shader_of
from ilref.errors import Error, error
from ilref.kernel import Kernel
from ilref.sim.debug.debugger import Debugger
from ilref.sim.draw import arguments
from ilref.sim.draw.pipeline import Picture
from ilref.sim.draw.stand_ins import stand_ins
from ilref.sim.grid import Grid, size_of
from ilref.sim.launch import Result
from ilref.sim.pictures import colour_bytes
from ilref.workbench.protocol import Output, to_base64
from ilref.workbench.stages import stage_in, takes_vertices
from ilref.workbench.state import Setup, State, field
from ilref.workbench.stepping import CStepper, Stepper
from ilref.workbench.texts import Arguments, Held, texts_of
from ilref.workbench.trial import MAX_ITERATIONS, OPTIONS, Trial

LARGEST_SIDE = 1024
SETTINGS = {
    "size": "256,256",
    "indices": "0,1,2",
    "vertices": "6",
    "depth_test": "true",
    "cull": "back",
    "clear": "0,0,0,1",
    "reciprocal_w": "true",
    "as_written": "true",
    "max_iterations": str(MAX_ITERATIONS),
}


def trial_of(setup: Setup, held: Held, is_run: bool = True) -> Trial:
    if setup.others and (stage := stage_in(setup.source)):
        for other in setup.others:
            if stage_in(other.source) not in ("", stage):
                return PairTrial(setup, held, is_run, ShaderTrial(other, held, is_run=False))
    has_domain = "domain" in setup.arguments or "domain=" in setup.source
    return (ShaderTrial if takes_vertices(setup.source, has_domain) else Trial)(setup, held, is_run)


class ShaderTrial(Trial):
    """`bindings` are the shader's own, with a stand-in for each that the reader has not given."""

    def __init__(self, setup: Setup, held: Held, is_run: bool) -> None:
        self.bindings: Arguments = {}
        self.settings: Arguments = {}
        super().__init__(setup, held, is_run)

    def _offered(self) -> dict[str, str]:
        return {name: SETTINGS[name] for name in ("vertices", "max_iterations")}

    def _gather(self, kernel: Kernel, given: dict[str, str]) -> None:
        self.fields, is_vertex = given, kernel.stage == "vs"
        shader = shader_of(kernel.as_written(), "il") if kernel.warnings else shader_of(kernel, "il")
        names = arguments.names_of(shader, is_vertex)
        self.unused = [name for name in given if name not in {*names, *self._offered(), *OPTIONS}]
        homes = {symbol.name: symbol.binding for symbol in kernel.symbols}
        guessed = {name: x for name, x in stand_ins(shader, is_vertex).items() if homes.get(name) not in given}
        # A picture that is dropped goes to the first input.
        texts, values = texts_of(dict(sorted(guessed.items(), key=lambda item: not isinstance(item[1], dict))))
        self._held = values | self._held
        self.optional, self.fields = self._offered() | texts, texts | given
        self._parse(self.fields)
        self.bindings = {name: value for name, value in self.arguments.items() if name in names}
        self.settings = {name: value for name, value in self.arguments.items() if name not in names}
        if is_vertex:  # What runs or steps through it alone.
            bound = arguments.launch_bindings(shader, self.bindings, is_vertex)
            if self.settings.get("vertices") is None and not shader.attributes():
                self.settings["vertices"], self.fields["vertices"] = int(SETTINGS["vertices"]), SETTINGS["vertices"]
            count = arguments.vertex_count(bound, self.settings.get("vertices"), None)
            options = {name: x for name, x in self.settings.items() if name in (*OPTIONS, "max_iterations")}
            self.grid, self.arguments = Grid((count, 1, 1), None), bound | options | {"domain": count}


class PairTrial(ShaderTrial):
    def __init__(self, setup: Setup, held: Held, is_run: bool, partner: ShaderTrial) -> None:
        self._partner, self.size = partner, (1, 1)
        super().__init__(setup, held, is_run)
        # The editor has only this shader's lines.
        other = "pixel shader" if stage_in(setup.source) == "vs" else "vertex shader"
        for found in self.diagnostics:
            if found.message.startswith(other) and found.line:
                found.message, found.line, found.column = f"{found.message}, at its line {found.line}", 0, 0

    def _offered(self) -> dict[str, str]:
        return SETTINGS

    def _run(self, kernel: Kernel) -> Result:
        partner, is_vertex = self._partner, kernel.stage == "vs"
        if partner.kernel is None or any(found.severity == "error" for found in partner.diagnostics):
            first = partner.diagnostics[0]
            message = first.message.removeprefix("vertex shader: ").removeprefix("pixel shader: ")
            raise error(first.code, f"{'pixel' if is_vertex else 'vertex'} shader: {message}", first.line)
        given = {"max_iterations": MAX_ITERATIONS} | partner.settings | self.settings
        settings: Arguments = {name: value for name, value in given.items() if name in (*SETTINGS, "level", "engine")}
        self.size = size_of("size", settings.setdefault("size", (256, 256)), 2)[:2]
        if max(self.size) > LARGEST_SIDE:
            message = f"the workbench draws up to {LARGEST_SIDE:,} pixels on a side"
            raise error("too-large", message, suggestion="use `ilref draw`")
        vertex, pixel = (self, partner) if is_vertex else (partner, self)
        picture = draw(kernel, partner.kernel, vertex=vertex.bindings, pixel=pixel.bindings, **settings)
        picture.warnings += picture.blankness()
        return picture

    def picture(self, array: np.ndarray, largest: int = LARGEST_SIDE) -> Output:
        """Colours as they are, with their alpha."""
        if array.ndim < 3 or array.dtype != np.float32:
            return super().picture(array, largest)
        width, height = self.size
        pixels, legend = to_base64(colour_bytes(array).tobytes()), "Click a pixel to step through its shader."
        shader = (self._partner if stage_in(self._setup.source) == "vs" else self)._setup.place
        return {"width": width, "height": height, "pixels": pixels, "legend": legend, "shader": shader}


def stepper_of(trial: Trial) -> Stepper:
    if trial.kernel and trial.kernel.stage != "vs" and isinstance(trial, PairTrial):
        if isinstance(trial.result, Picture):
            return _PixelStepper(trial.kernel, trial.result, Grid((*trial.size, 1), None))
    elif trial.kernel and trial.grid:
        by_c_line = trial.language == "c" and trial.arguments.get("level", "il") == "il"
        return (CStepper if by_c_line else Stepper)(trial.kernel, trial.grid, trial.arguments)
    raise Error(*trial.diagnostics)


class _PixelStepper(Stepper):
    """Steps through the pixel that was clicked, or at first the one in the middle."""

    def __init__(self, kernel: Kernel, picture: Picture, grid: Grid) -> None:
        super().__init__(kernel, grid, {})
        self._picture, self._pixel = picture, -1

    def _debugger(self, state: State) -> Debugger:
        width, height, _ = self._grid.extent
        pixel = field(state.debug, "pixel", -1)
        pixel = pixel if 0 <= pixel < width * height else height // 2 * width + width // 2
        if self._recording is None or pixel != self._pixel:
            self._recording, self._pixel = self._picture.debug(pixel % width, pixel // width), pixel
        return self._recording
