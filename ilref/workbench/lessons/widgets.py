"""The tutorials' widgets. All of them go on working in the built manual, where there is no Python kernel."""

import itertools
import json
from collections.abc import Callable, Sequence

import anywidget
import traitlets

from ilref.errors import Error
from ilref.workbench.bench import Bench
from ilref.workbench.figures import corners, sampler
from ilref.workbench.figures.exercises import EXERCISES
from ilref.workbench.figures.markup import Html, asset, findings, join, tag
from ilref.workbench.widget import Workbench


class Explorer(anywidget.AnyWidget):
    """`frames` has a drawing for every combination of the controls' values; the last control varies fastest."""

    _esm = asset("explorer.js")
    _css = asset("lessons.css")

    controls = traitlets.List(traitlets.Dict()).tag(sync=True)
    frames = traitlets.List(traitlets.Unicode()).tag(sync=True)

    def __repr__(self) -> str:
        return "<a figure with controls>"


def explore(function: Callable[..., Html], **choices: Sequence[object]) -> Explorer:
    """A control for each keyword, above what `function` draws for the chosen values. Numbers get a slider.

    Every combination is drawn now, and the controls only pick among the drawings, so they need no kernel.
    """

    def frame(values: Sequence[object]) -> Html:
        try:
            return join(function(**dict(zip(choices, values, strict=True))))
        except Error as fault:
            return findings(fault.diagnostics)

    controls = [
        {"label": name.replace("_", " "), "texts": list(map(str, values)), "slides": isinstance(values[0], int | float)}
        for name, values in choices.items()
    ]
    return Explorer(controls=controls, frames=list(map(frame, itertools.product(*choices.values()))))


class Figure(anywidget.AnyWidget):
    """A live figure, drawn again whenever `settings` changes. `menus` and `presets` offer ways to change it."""

    _esm = asset("figure.js")
    _css = asset("lessons.css")

    figure = traitlets.Unicode().tag(sync=True)
    settings = traitlets.Dict().tag(sync=True)
    menus = traitlets.Dict().tag(sync=True)
    presets = traitlets.Dict().tag(sync=True)
    footer = traitlets.Unicode().tag(sync=True)
    reply = traitlets.Dict().tag(sync=True)

    @traitlets.observe("settings")
    def _draw(self, _change: object) -> None:
        request = {"action": "lesson", "figure": self.figure, "settings": self.settings}
        # With the settings in it, each reply differs from the last and so always reaches the browser.
        self.reply = json.loads(Bench().respond(json.dumps(request))) | {"settings": self.settings}

    def __repr__(self) -> str:
        return f"<the {self.figure} figure>"


def drag_sampler() -> Figure:
    return Figure(figure="sampler", settings=sampler.START, menus=sampler.MENUS)


def drag_corners() -> Figure:
    return Figure(figure="corners", settings=corners.START, presets=corners.PRESETS)


def solution(exercise: str) -> str:
    is_c = any("global_size" in case.launch for case in EXERCISES[exercise].cases)
    return asset(f"solutions/{exercise}.{'cl' if is_c else 'il'}")


def check(answer: Workbench, exercise: str) -> Figure:
    """Says whether the kernel in a workbench solves the exercise, and keeps up with the reader's edits."""
    footer = tag("details", tag("summary", "Show a solution"), tag("pre", solution(exercise)))
    figure = Figure(figure="verdict", settings={"exercise": exercise, "source": answer.source}, footer=footer)

    def follow(workbench: Workbench) -> None:
        def judge(_change: object = None) -> None:
            figure.settings = figure.settings | {"source": workbench.source}

        workbench.observe(judge, "source")
        workbench.observe(lambda change: follow(change.new), "successor")
        judge()

    follow(answer)
    return figure
