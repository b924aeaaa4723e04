"""The one function behind every workbench. The server, the browser's Pyodide and the Jupyter widget all call it."""

import json
import re
from collections.abc import Callable, Iterator

from ilref.errors import Diagnostic, Error, error
from ilref.ir.passes import PASSES
from ilref.kernel import Kernel
from ilref.sim.launch import Result
from ilref.spec.chips import chips
from ilref.workbench import from_c, panels, vocabulary
from ilref.workbench.defaults import SIZES
from ilref.workbench.drawing import SETTINGS, stepper_of, trial_of
from ilref.workbench.formats import describe, viewed
from ilref.workbench.highlight import colours_of
from ilref.workbench.highlight_c import c_pieces
from ilref.workbench.limits import REQUEST_BYTES, refusal
from ilref.workbench.opening import opened
from ilref.workbench.protocol import Colours, Field, Menus, Output, Panel, Reply, packed, records_in
from ilref.workbench.saving import saved
from ilref.workbench.state import FORMATS, LEVELS, SHOWS, VIEWS, Json, Setup, State, field, one_of, read_state
from ilref.workbench.stepping import Stepper
from ilref.workbench.table import table
from ilref.workbench.texts import Held
from ilref.workbench.trial import OPTIONS, Trial, kernel_of
from ilref.workbench.upgrade import upgraded

MOST_DIAGNOSTICS = 50
MOST_COLOURED_LINES, LONGEST_COLOURED_LINE = 8000, 1000
_TARGETS = {name: f"{name} · {chip.board}" for name, chip in chips().items()}
_MENUS = Menus(targets=_TARGETS, passes=PASSES, views=VIEWS, shows=SHOWS, formats=FORMATS, levels=LEVELS)
# A listing is assembled as it is written, and only its machine code can run.
_LISTING_VIEWS = {view: label for view, label in VIEWS.items() if view not in ("ir", "compare")}
_LISTING_MENUS = _MENUS | Menus(passes={}, levels={}, views=_LISTING_VIEWS)
_SAMPLE = """il_ps_2_0
dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_output_generic o0
sample_resource(0)_sampler(0) r0, vWinCoord0.xy
mad o0, r0, r0, r0
end
"""
_C_SAMPLE = "__kernel void k(__global float *p) { p[get_global_id(0)] *= 2; }"


class Bench:
    """Remembers the last trial, so that a change of view does not run the kernel again."""

    def __init__(self) -> None:
        self.trial: Trial | None = None
        self._setup: Setup | None = None
        self._stepper: Stepper | None = None
        self.held: Held = {}  # Only a notebook has any.

    def respond(self, request: str) -> str:
        """Takes and gives JSON, and never raises. A request that fails as a whole gets only `diagnostics`."""
        try:
            data = _parsed(request)
            actions: dict[str, Callable[[Json], object]] = {
                "build": self._build,
                "result": lambda request: self._reply(*self._try(request), has_view=False),
                "view": _view,
                "colour": _colour,
                "outline": self._outline,
                "step": self._step,
                "save": lambda request: saved(request, *self._try(request)),
                "upgrade": lambda request: upgraded(_state_in(request).setup),
                "port": self._port,
                "complete": _complete,
                "open": opened,
                "lesson": _lesson,
            }
            reply = actions[one_of(data, "action", tuple(actions))](data)
            return json.dumps(reply, separators=(",", ":"), check_circular=False)
        except Error as fault:
            return refusal(fault)
        except (MemoryError, RecursionError):
            return refusal(error("stopped", "the kernel or its inputs need more memory than the workbench allows"))
        except Exception as fault:  # The reader keeps what they typed, even if ilref is at fault.
            return refusal(error("internal-error", f"ilref failed with {type(fault).__name__}: {fault}"))

    def warm_up(self) -> None:
        """Imports and fills what the first real request would otherwise wait for."""
        from ilref.workbench.figures import live

        for view in VIEWS:
            self.respond(json.dumps({"state": {"source": _SAMPLE, "view": view}}))
        self.respond(json.dumps({"state": {"source": _C_SAMPLE}}))
        live.warm_up()

    def _try(self, request: Json) -> tuple[State, Trial]:
        state = _state_in(request)
        if self.trial is None or state.setup != self._setup:
            self.trial = self._stepper = None  # Frees their memory first.
            self.trial, self._setup = trial_of(state.setup, self.held), state.setup
        return state, self.trial

    def _step(self, request: Json) -> Reply:
        """The Debug view alone, for a state in which nothing else has changed."""
        return {"view": "debug", "panel": self._debug(*self._try(request), is_whole=False)}

    def _port(self, request: Json) -> Reply:
        from ilref.workbench.ported import ported

        return ported(Trial(_state_in(request).setup, self.held, is_run=False))

    def _debug(self, state: State, trial: Trial, is_whole: bool) -> Panel:
        self._stepper = self._stepper or stepper_of(trial)
        return self._stepper.panel(state, is_whole)

    def _build(self, request: Json) -> Reply:
        return self._reply(*self._try(request))

    def _outline(self, request: Json) -> Reply:
        """All that can be had without a run, for a state whose run was stopped."""
        state = _state_in(request)
        view = "isa" if state.view == "debug" else state.view
        return self._reply(state._replace(view=view), trial_of(state.setup, self.held, is_run=False))

    def _reply(self, state: State, trial: Trial, has_view: bool = True) -> Reply:
        language = from_c.language_of(state.setup.source)
        menus, state = _menus(language), _with_offered_view(state, language)
        inputs = [(name, text) for name, text in trial.fields.items() if name not in OPTIONS]
        reply: Reply = {
            "language": language,
            "title": from_c.title_of(state.setup.source),
            "colours": _colours(state.setup.source, language),
            "fields": [Field(name, text, name in trial.unused, _is_array(name, trial)) for name, text in inputs],
            "optional": {name: text for name, text in trial.optional.items() if name not in trial.fields},
            "level": trial.fields.get("level", "il"),
            "sanitize": trial.fields.get("sanitize", "").lower() == "true",
            "menus": menus,
        }
        diagnostics = list(trial.diagnostics)
        if trial.kernel is not None:
            reply |= {"target": trial.kernel.target, "view": state.view, "gcn": trial.kernel.chip.family == "gcn"}
            if has_view:
                reply |= self._beside(trial.kernel, state, trial, diagnostics)
        if language == "c":
            reply |= _about_c(state.setup, trial.kernel, reply.get("panel", {}), diagnostics)
        if trial.result is not None:
            reply["results"] = list(_outputs(trial.result, state, trial))
        reply["diagnostics"] = [from_c.in_editor(x, language, trial.kernel) for x in diagnostics[:MOST_DIAGNOSTICS]]
        named = {*_record_ids(reply), *(f"diagnostic/{diagnostic.code}" for diagnostic in diagnostics)}
        reply["help"] = vocabulary.help_for(sorted(named))
        return reply

    def _beside(self, kernel: Kernel, state: State, trial: Trial, diagnostics: list[Diagnostic]) -> Reply:
        """The chosen view. A kernel that runs may still have no ISA, as a pixel shader on a GCN chip."""
        reply: Reply = {}
        try:
            if state.view == "debug":
                reply["panel"] = self._debug(state, trial, is_whole=True)
            else:
                reply["panel"] = panels.OF_VIEW[state.view](kernel, state)
            reply["cost"] = panels.cost(kernel)
        except Error as fault:
            reply.setdefault("panel", {"message": fault.diagnostics[0].message})
            diagnostics += [d for d in fault.diagnostics if d.code != "no-back-end" and d not in diagnostics]
        return reply


def _menus(language: str) -> Menus:
    return _LISTING_MENUS if language == "isa" else _MENUS


def _with_offered_view(state: State, language: str) -> State:
    return state if state.view in _menus(language)["views"] else state._replace(view="isa")


def _view(request: Json) -> Reply:
    """The view alone, while another bench runs the kernel and reports its faults. `top` is the first row in sight."""
    state = _state_in(request)
    setup, language = state.setup, from_c.language_of(state.setup.source)
    state = _with_offered_view(state, language)
    try:
        kernel = kernel_of(setup.source, setup.choice, setup.carried, setup.c)
        if state.view in ("isa", "debug"):
            panel = panels.isa(kernel, state, field(request, "top", 0))
        else:
            panel = panels.OF_VIEW[state.view](kernel, state)
        reply: Reply = {"language": language, "panel": panel, "cost": panels.cost(kernel)}
    except Error:
        return {"language": language}
    if language == "c":
        from_c.point_at_c(panel.get("rows", ()), kernel)
    return reply | {"help": vocabulary.help_for(sorted(_record_ids(reply)))}


def _colour(request: Json) -> Reply:
    """For rows of a listing that came without their colours."""
    lines: list[object] = field(request, "lines", [])
    colours = [colours_of(str(line)[:LONGEST_COLOURED_LINE], "isa") for line in lines[:MOST_COLOURED_LINES]]
    return {"colours": colours, "help": vocabulary.help_for(sorted(records_in(colours)))}


def _colours(source: str, language: str) -> list[Colours]:
    lines = [line[:LONGEST_COLOURED_LINE] for line in re.split(r"\r\n?|\n", source)[:MOST_COLOURED_LINES]]
    return list(map(packed, c_pieces(lines))) if language == "c" else [colours_of(line, language) for line in lines]


def _about_c(setup: Setup, kernel: Kernel | None, panel: Panel, diagnostics: list[Diagnostic]) -> Reply:
    names = from_c.offered_kernels(setup)
    diagnostics += from_c.stand_in_warnings(names, setup.c)
    reply: Reply = {"kernels": names, "kernel": from_c.chosen_kernel(names, setup.c)} if names else {}
    if kernel is not None:
        reply["il"] = from_c.il_rows(kernel)
        from_c.point_at_c(panel.get("rows", ()), kernel)
    return reply


def _parsed(request: str) -> Json:
    if len(request) > REQUEST_BYTES:
        raise error("too-large", f"the kernel and its inputs are longer than {REQUEST_BYTES:,} characters")
    try:
        data = json.loads(request)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise error("bad-request", "a request must be a JSON object")
    return data


def _state_in(request: Json) -> State:
    return read_state(field(request, "state", {}))


def _is_array(name: str, trial: Trial) -> bool:
    return name not in (*SIZES, *SETTINGS, *trial.scalars) and not re.fullmatch(r"[sv]\d+", name)


def _outputs(result: Result, state: State, trial: Trial) -> Iterator[Output]:
    """What the kernel wrote; a buffer that it only read comes back read-only."""
    for name, array in result.items():
        if array.flags.writeable and array.size:
            values = viewed(array, state.format)
            body = trial.picture(values) if state.show == "picture" else table(values, state.format, state.page)
            yield {**body, "name": name, "shape": describe(values)}


def _record_ids(reply: Reply) -> set[str]:
    """The records that the colours anywhere in a reply name."""
    panel = reply.get("panel", {})
    rows = [*reply.get("il", ()), *(row for side in (panel, *panel.get("sides", ())) for row in side.get("rows", ()))]
    rows += [cell for row in rows for cell in row.get("cells", ()) if cell]
    return records_in([*reply.get("colours", ()), *(row["colours"] for row in rows if "colours" in row)])


def _complete(request: Json) -> Reply:
    return vocabulary.completions(field(request, "before", ""), one_of(request, "language", ("il", "isa", "c")))


def _lesson(request: Json) -> Json:
    from ilref.workbench.figures.live import draw

    return draw(request)
