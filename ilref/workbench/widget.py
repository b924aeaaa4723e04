"""The workbench as a Jupyter widget."""

import json
import shlex
from collections.abc import Collection, Mapping, Sequence

import anywidget
import traitlets

from ilref.errors import Diagnostic, Error, error
from ilref.kernel import Kernel
from ilref.sim.launch import Result
from ilref.workbench import assets
from ilref.workbench.bench import Bench
from ilref.workbench.cells import running_cell
from ilref.workbench.limits import refusal
from ilref.workbench.state import VERSION, Json, field
from ilref.workbench.texts import texts_of

_SETTINGS = ("source", "target", "optimize", "skip", "view", "show", "name", "options")


class Workbench(anywidget.AnyWidget):
    """An editor for a kernel, beside its ISA and above its result. Keyword arguments are those of `Kernel.run`.

    Set `source`, `target`, `optimize`, `skip`, `arguments`, `view` or `show`, and `kernel`, `isa`, `result` and
    `diagnostics` follow at once. All of them can be observed, and all follow the reader's edits too. For OpenCL C,
    `name` chooses a kernel and `options` are as for `from_opencl`.
    """

    _esm = assets.script("workbench-widget.js")
    # The state and its reply, for each view of this widget and for a built book.
    _snapshot = traitlets.Dict().tag(sync=True)

    _cell = traitlets.Dict().tag(sync=True)

    source = traitlets.Unicode()
    target = traitlets.Unicode(None, allow_none=True)
    optimize = traitlets.Bool(True)
    skip = traitlets.List(traitlets.Unicode())
    arguments = traitlets.Any()
    view = traitlets.Unicode("isa")
    show = traitlets.Unicode("table")
    name = traitlets.Unicode()
    options = traitlets.Unicode()

    kernel = traitlets.Instance(Kernel, allow_none=True, read_only=True)
    isa = traitlets.Unicode(read_only=True)
    result = traitlets.Instance(Result, allow_none=True, read_only=True)
    diagnostics = traitlets.List(traitlets.Instance(Diagnostic), read_only=True)
    # The workbench that took this one's name when its `%%il` cell ran again.
    successor = traitlets.Instance(anywidget.AnyWidget, allow_none=True)

    _strictness = "none"

    def __init__(
        self,
        source: str = "",
        target: str | None = None,
        optimize: bool = True,
        skip: Collection[str] = (),
        view: str = "isa",
        show: str = "table",
        name: str = "",
        options: Sequence[str] | str = "",
        **arguments: object,
    ) -> None:
        super().__init__(source=source, target=target, optimize=optimize, skip=list(skip), view=view, show=show)
        self.name, self.options = name, options if isinstance(options, str) else shlex.join(options)
        # That is how to give an argument of the kernel that is called `source`, say.
        if isinstance(clashing := arguments.get("arguments"), dict) and clashing.keys() <= set(_SETTINGS):
            arguments = {key: value for key, value in arguments.items() if key != "arguments"} | clashing
        self._bench, self._state = Bench(), dict[str, object](version=VERSION, strictness=self._strictness)
        self.observe(self._on_change, [*_SETTINGS, "arguments"])
        self.on_msg(self._on_message)
        self._bind(arguments)
        cell, edits = running_cell(source)
        self._cell = {**cell, "original": self._state} if cell else {}
        if edits:
            self._restore(edits)

    def bind(self, **arguments: object) -> None:
        """Changes some of `arguments`, and runs the kernel again."""
        self._bind({**self.arguments, **arguments})

    def __repr__(self) -> str:
        return "\n".join([self.isa.partition("\n\n")[0], *map(str, self.diagnostics)]).strip()

    def _on_change(self, change: Json) -> None:
        """A change that came from the reader has been built already."""
        if change["name"] == "arguments":
            if self.arguments is not self._bound:
                self._bind(self.arguments)
        elif self._settings() != _settings_in(self._state):
            self._build()

    def _settings(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in _SETTINGS}

    def _bind(self, arguments: Json) -> None:
        texts, self._bench.held = texts_of(arguments)
        self._bench.trial = None  # An array may have changed while its text has not.
        self._state, self._bound = self._state | {"arguments": texts}, arguments
        self._build()

    def _build(self) -> None:
        self._state = self._state | self._settings()
        self._publish(self._bench.respond(json.dumps({"action": "build", "state": self._state})), author="")

    def _on_message(self, _widget: object, message: Mapping[str, str], _buffers: object) -> None:
        """A message with no request asks for the workbench's code."""
        reply = self._respond(message["request"]) if "request" in message else assets.script("workbench-bundle.js")
        self.send({"id": message["id"], "reply": reply})
        if "request" in message and (request := json.loads(message["request"]))["action"] == "build":
            self._accept(request["state"], reply, message["author"])

    def _restore(self, edits: Json) -> None:
        """Among the edits, an argument that the reader cleared is `None`."""
        texts = field(self._state, "arguments", dict[str, str]()) | field(edits, "arguments", dict[str, str]())
        state = {**self._state, **edits, "arguments": {name: text for name, text in texts.items() if text}}
        self._accept(state, self._bench.respond(json.dumps({"action": "build", "state": state})), author="")

    def _accept(self, state: dict[str, object], reply: str, author: str) -> None:
        """Takes on a state that the reader made."""
        texts: dict[str, str] = field(state, "arguments", {})
        self._state, self._bound = state, {name: self._value_of(name, text) for name, text in texts.items()}
        self._publish(reply, author)

    def _respond(self, request: str) -> str:
        try:
            return self._bench.respond(request)
        except KeyboardInterrupt:  # The view asks nothing more until it has had its answer.
            return refusal(error("stopped", "the kernel was interrupted"))

    def _value_of(self, name: str, text: str) -> object:
        trial = self._bench.trial
        return self._bench.held.get((name, text), trial.arguments.get(name, text) if trial else text)

    def _publish(self, reply: str, author: str) -> None:
        """Observers hear only when every trait is up to date."""
        self._snapshot = {"state": self._state, "reply": reply, "author": author}
        shown = json.loads(reply)
        trial = self._bench.trial if "colours" in shown else None
        kernel, result = (trial.kernel, trial.result) if trial else (None, None)
        diagnostics = [Diagnostic(**found) for found in shown["diagnostics"]]
        traits = {"arguments": self._bound, "kernel": kernel, "isa": _isa_of(kernel), "diagnostics": diagnostics}
        with self.hold_trait_notifications():
            for name, value in (_settings_in(self._state) | traits | {"result": result}).items():
                self.set_trait(name, value)


class CellWorkbench(Workbench):
    """That of a `%%il` cell, where a misspelt name would otherwise run on a guessed input."""

    _strictness = "spelling"


def _settings_in(state: Json) -> dict[str, object]:
    texts = {name: state.get(name, "") for name in ("name", "options")}
    return {name: state.get(name) for name in _SETTINGS} | texts | {"target": state.get("target") or None}


def _isa_of(kernel: Kernel | None) -> str:
    try:
        return kernel.isa if kernel else ""
    except Error:
        return ""
