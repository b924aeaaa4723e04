"""The Debug view: one wavefront's recording, shown a step at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from ilref.kernel import Kernel
from ilref.sim.debug.debugger import Debugger
from ilref.sim.grid import Grid
from ilref.workbench.formats import viewed
from ilref.workbench.panels import MOST_LINES, row
from ilref.workbench.protocol import Output, Panel
from ilref.workbench.state import State, field, one_of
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
        if is_whole or debugger is not before:
            panel["rows"] = [] if is_in_editor else [row(text, 0) for text in _code(debugger.lines)]
            panel["note"] = f"Wavefront {debugger.wavefront} of {debugger.wavefronts:,}"
            panel["recording"] = {
                "inEditor": is_in_editor,
                "items": list(debugger.work_items),
                "counts": debugger.counts(),
                "stopped": debugger.stopped,
            }
        return panel

    def _debugger(self, state: State) -> Debugger:
        item = max(0, min(field(state.debug, "item", 0), self._grid.work_items - 1))
        if self._recording is None or item not in self._recording.work_items:
            self._recording = self._kernel.debug(**self._arguments, work_item=item)
        self._recording.work_item = item
        return self._recording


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
