"""The tutorials' widgets. All of them go on working in the built manual, where there is no Python kernel."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import anywidget
import ipywidgets
import traitlets

from ilref.errors import Error
from ilref.workbench.bench import Bench
from ilref.workbench.lessons import corners, sampler
from ilref.workbench.lessons.markup import Html, asset, findings, join, tag
from ilref.workbench.widget import Workbench


def explore(function: Callable[..., Html], **choices: Sequence[Any]) -> Any:
    """A control for each keyword, above what `function` draws for the chosen values. Numbers get a slider.

    Every combination is drawn now, and the controls only pick among the drawings, so they need no kernel.
    """
    controls = {name: _control(name.replace("_", " "), options) for name, options in choices.items()}

    def frames(chosen: Mapping[str, Any]) -> Any:
        if len(chosen) == len(choices):
            try:
                return ipywidgets.HTML(join(function(**chosen)))
            except Error as fault:
                return ipywidgets.HTML(findings(fault.diagnostics))
        name = list(choices)[len(chosen)]
        stack = ipywidgets.Stack([frames({**chosen, name: option}) for option in choices[name]], selected_index=0)
        ipywidgets.jsdlink((controls[name], "index"), (stack, "selected_index"))
        return stack

    styles = ipywidgets.HTML(f"<style>{asset('lessons.css')}</style>", layout={"display": "none"})
    row = ipywidgets.HBox(list(controls.values())).add_class("controls")
    return ipywidgets.VBox([styles, row, frames({})]).add_class("lesson").add_class("framed")


def _control(label: str, options: Sequence[Any]) -> Any:
    kind = ipywidgets.SelectionSlider if isinstance(options[0], int | float) else ipywidgets.Dropdown
    return kind(options=list(options), description=label, style={"description_width": "initial"})


class Figure(anywidget.AnyWidget):
    """One of `figures`, drawn again whenever `settings` changes. `menus` and `presets` offer ways to change it."""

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
    return asset(f"solutions/{exercise}.il")


def check(answer: Workbench, exercise: str) -> Figure:
    """Says whether the kernel in a workbench solves the exercise, and keeps up with the reader's edits."""
    footer = tag("details", tag("summary", "Show a solution"), tag("pre", solution(exercise)))
    figure = Figure(figure="verdict", settings={"exercise": exercise, "source": answer.source}, footer=footer)
    answer.observe(lambda change: figure.set_trait("settings", figure.settings | {"source": change.new}), "source")
    return figure
