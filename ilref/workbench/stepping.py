"""The Debug view: one wavefront's recording, shown a step at a time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import ne

import numpy as np

from ilref.kernel import Kernel
from ilref.sim.debug.debugger import Debugger
from ilref.sim.grid import Grid
from ilref.workbench.formats import viewed
from ilref.workbench.from_c import MOST_LINES, c_line, language_of
from ilref.workbench.panels import row
from ilref.workbench.protocol import Output, Panel
from ilref.workbench.state import Json, State, field, one_of
from ilref.workbench.table import PAGE_ROWS, table
from ilref.workbench.texts import Arguments

LDS_WORDS = 4 * PAGE_ROWS


class Stepper:
    """Records again only when the chosen work-item is in another wavefront."""

    def __init__(self, kernel: Kernel, grid: Grid, arguments: Arguments) -> None:
        self._kernel, self._grid, self._arguments = kernel, grid, arguments
        self._recording: Debugger | None = None

    def panel(self, state: State, is_whole: bool) -> Panel:
        """Unless it `is_whole`, it leaves out what is the same at every step of a recording."""
        before, debugger = self._recording, self._debugger(state)
        is_in_editor = list(debugger.lines) == self._kernel.source_lines
        debugger.view = "hex" if state.format == "double" else state.format  # A register is shown a lane at a time.
        breakpoints: list[object] = field(state.debug, "lines" if is_in_editor else "isaLines", [])
        debugger.breakpoints = {line for line in breakpoints if type(line) is int}
        debugger.go(field(state.debug, "step", 0))
        if move := one_of(state.debug, "move", ("", "run", "run_back")):
            getattr(debugger, move)()
        now = debugger.state()
        panel: Panel = {"now": {**now, "lds": _lds(now["lds"], debugger.view)}}
        if language_of(state.setup.source) == "c":
            line = now["source_line"]
            panel["now"] = {**panel["now"], "source_line": c_line(self._kernel, line), "il_lines": [line]}
        if is_whole or debugger is not before:
            panel["rows"] = [] if is_in_editor else [row(text, 0) for text in _code(debugger.lines)]
            panel |= _recording(debugger, is_in_editor, debugger.counts())
        return panel

    def _debugger(self, state: State) -> Debugger:
        item = max(0, min(field(state.debug, "item", 0), self._grid.work_items - 1))
        if self._recording is None or item not in self._recording.work_items:
            self._recording = self._kernel.debug(**self._arguments, work_item=item)
        self._recording.work_item = item
        return self._recording


class CStepper(Stepper):
    """A step is all that one line of C does before another line runs."""

    def panel(self, state: State, is_whole: bool) -> Panel:
        before, debugger = self._recording, self._debugger(state)
        debugger.view = "hex" if state.format == "double" else state.format
        if not (stretches := debugger.stretches):
            return {"message": "The kernel does nothing, so there is no line to step through."}
        at = _moved([place.line for _, place in stretches], state.debug)
        steps, place = stretches[at]
        earlier = debugger.go(steps.start - 1).state()["registers"] if steps.start else []
        old = {register["name"]: register["bits"] for register in earlier}
        now = debugger.go(steps[-1]).state() | debugger.over(steps)
        for register in now["registers"]:
            register["changed"] = list(map(ne, register["bits"], old.get(register["name"], [None] * 4)))
        now |= dict.fromkeys(("line", "last_line", "source_line"), place.line) | {"step": at, "steps": len(stretches)}
        now["stack"] = [{**entry, "line": c_line(self._kernel, entry["line"])} for entry in now["stack"]]
        panel: Panel = {"now": {**now, "lds": _lds(now["lds"], debugger.view)}}
        if is_whole or debugger is not before:
            panel |= {"rows": [], **_recording(debugger, True, self._counts(debugger))}
        return panel

    def _counts(self, debugger: Debugger) -> Json:
        counts, steps, active = debugger.counts(), Counter[int](), Counter[int]()
        for each in counts["lines"]:
            steps[c_line(self._kernel, each["line"])] += each["steps"]
            active[c_line(self._kernel, each["line"])] += each["active"]
        runs, size = Counter(place.line for _, place in debugger.stretches), len(debugger.work_items)
        lines = [{"line": n, "steps": runs[n], "idle": 1 - active[n] / (steps[n] * size)} for n in steps if n]
        return {**counts, "lines": lines}


def _moved(lines: list[int], debug: Json) -> int:
    """Where the reader's move ends. `lines` has the line of each step."""
    at, last = max(0, min(field(debug, "step", 0), len(lines) - 1)), len(lines) - 1
    breakpoints = {line for line in field(debug, "lines", list[object]()) if type(line) is int}
    moves = {"": (range(0), at), "run": (range(at + 1, last), last), "run_back": (range(at - 1, 0, -1), 0)}
    order, end = moves[one_of(debug, "move", tuple(moves))]
    return next((step for step in order if lines[step] in breakpoints), end)


def _recording(debugger: Debugger, is_in_editor: bool, counts: Json) -> Panel:
    items = list(debugger.work_items)
    return {
        "note": f"Wavefront {debugger.wavefront} of {debugger.wavefronts:,}",
        "recording": {"inEditor": is_in_editor, "items": items, "counts": counts, "stopped": debugger.stopped},
    }


def _code(lines: list[str]) -> list[str]:
    """A listing without its footer."""
    return lines[: min(MOST_LINES, [*lines, ""].index(""))]


def _lds(lds: Mapping[str, Sequence[int]] | None, view: str) -> Output | None:
    """The page of LDS that this step changed, or else the first."""
    if not lds or not lds["bits"]:
        return None
    words = np.array([word or 0 for word in lds["bits"]], np.uint32)
    page = min(lds["changed"], default=0) // LDS_WORDS
    changed = [index - page * LDS_WORDS for index in lds["changed"]]
    return {**table(viewed(words.view(np.float32), view), view, page), "changed": changed}
