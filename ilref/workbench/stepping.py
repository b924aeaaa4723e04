"""The Debug view: one wavefront's recording, shown a step at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ilref.workbench import results
from ilref.workbench.panels import MOST_LINES, Panel, row
from ilref.workbench.state import State, field, one_of
from ilref.workbench.trial import Trial

LDS_WORDS = 4 * results.PAGE_ROWS


class Stepper:
    """Records again only when the chosen work-item is in another wavefront."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self._recording: Any = None

    def panel(self, state: State, is_whole: bool) -> Panel:
        """Unless it `is_whole`, it leaves out what is the same at every step of a recording."""
        before, debugger = self._recording, self._debugger(field(state.debug, "item", 0))
        assert self.trial.kernel is not None
        is_in_editor = list(debugger.lines) == self.trial.kernel.source_lines
        debugger.view = "hex" if state.format == "double" else state.format  # A register is shown a lane at a time.
        debugger.go(field(state.debug, "step", 0))
        _move(debugger, state.debug, "lines" if is_in_editor else "isaLines")
        panel: Panel = debugger.state()
        panel |= {
            "inEditor": is_in_editor,
            "items": list(debugger.work_items),
            "lds": _lds(panel["lds"], debugger.view),
        }
        panel["wavefront"] = f"Wavefront {debugger.wavefront} of {debugger.wavefronts:,}"
        if is_whole or debugger is not before:
            rows = [] if is_in_editor else [row(text, 0) for text in _code(debugger.lines)]
            panel |= {"counts": debugger.counts(), "stopped": debugger.stopped, "rows": rows}
        return panel

    def _debugger(self, item: int) -> Any:
        assert self.trial.kernel is not None and self.trial.grid is not None
        item = max(0, min(item, self.trial.grid.work_items - 1))
        if self._recording is None or item not in self._recording.work_items:
            self._recording = self.trial.kernel.debug(**self.trial.arguments, work_item=item)
        self._recording.work_item = item
        return self._recording


def _move(debugger: Any, settings: Mapping[str, Any], breakpoints: str) -> None:
    debugger.breakpoints = {line for line in field(settings, breakpoints, []) if type(line) is int}
    if move := one_of(settings, "move", ("", "run", "run_back")):
        getattr(debugger, move)()


def _code(lines: list[str]) -> list[str]:
    """A listing without its footer."""
    return lines[: min(MOST_LINES, [*lines, ""].index(""))]


def _lds(lds: Mapping[str, Any] | None, view: str) -> Panel | None:
    """The page of LDS that this step changed, or else the first."""
    if not lds or not lds["bits"]:
        return None
    words = np.array([word or 0 for word in lds["bits"]], np.uint32)
    page = min(lds["changed"], default=0) // LDS_WORDS
    changed = [index - page * LDS_WORDS for index in lds["changed"]]
    return results.table(results.viewed(words.view(np.float32), view), view, page) | {"changed": changed}
