"""Compiles and runs what a workbench holds, and keeps whatever could be had before something went wrong."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ilref.errors import Diagnostic, Error
from ilref.examples import arguments_in
from ilref.ir.interface import Interface
from ilref.kernel import Kernel
from ilref.loading import load
from ilref.sim.grid import Grid, make_grid
from ilref.sim.launch import Result
from ilref.sim.values import parse_value
from ilref.workbench.defaults import default_bindings, default_launch, optional_bindings
from ilref.workbench.state import Choice
from ilref.workbench.texts import Held, texts_of

Arguments = dict[str, Any]  # The keywords of `Kernel.run`.
# Half-typed loops are often endless, so the workbench gives up sooner than `Kernel.run` does.
MAX_ITERATIONS = 1 << 14
# These have their own controls, or none.
OPTIONS = ("level", "sanitize", "engine", "threads")


@lru_cache(4)
def kernel_of(source: str, choice: Choice) -> Kernel:
    return load(source, choice.target or None, choice.optimize, choice.skip)


class Trial:
    """`fields` has the text of every argument that the kernel takes, and `unused` names those that it does not."""

    def __init__(self, source: str, choice: Choice, texts: Mapping[str, str], held: Held) -> None:
        self.kernel: Kernel | None = None
        self.result: Result | None = None
        self.diagnostics: list[Diagnostic] = []
        self.fields, self.unused = dict(texts), list[str]()
        self.arguments: Arguments = {}
        self.optional: dict[str, str] = {}
        self.grid: Grid | None = None
        self._held = held
        try:
            self.kernel = kernel_of(source, choice)
            self.diagnostics += self.kernel.warnings
            in_comments, values = texts_of(arguments_in(source))
            self._held = values | held
            self._gather(self.kernel, in_comments | self.fields)
            self.arguments.setdefault("max_iterations", MAX_ITERATIONS)
            self.result = self.kernel.run(**self.arguments)
            self.diagnostics = list(self.result.warnings)
        except Error as fault:
            # A broken hardware rule is a warning for the assembler, and then an error for the run.
            places = {(found.code, found.line) for found in fault.diagnostics}
            self.diagnostics = fault.diagnostics + [d for d in self.diagnostics if (d.code, d.line) not in places]
        if any(diagnostic.code == "endless-loop" for diagnostic in self.diagnostics):
            self.fields.setdefault("max_iterations", str(MAX_ITERATIONS))

    def _gather(self, kernel: Kernel, given: dict[str, str]) -> None:
        if "global_size" in given:
            # The names are then those of an OpenCL kernel's arguments, which only `Kernel.run` knows.
            self.fields = given
            self._parse()
            self.grid = make_grid(Interface("cs", group_size=(1, 1, 1)), None, self.arguments["global_size"], None)
            return
        requirements = kernel.launcher("il").requirements
        launch = default_launch(requirements)
        taken = {
            *launch,
            *requirements.names,
            *OPTIONS,
            "max_iterations",
            *(["group_size"] if "groups" in launch else []),
        }
        self.unused = [name for name in given if name not in taken]
        self.fields = launch | given
        self._parse()
        self.grid = make_grid(requirements.interface, *map(self.arguments.get, ("domain", "groups", "group_size")))
        self.fields = launch | default_bindings(kernel.ir, requirements, self.grid) | given
        self.optional = optional_bindings(requirements) | {"max_iterations": str(MAX_ITERATIONS)}
        self._parse()

    def _parse(self) -> None:
        for name, text in self.fields.items():
            if name not in self.unused and name not in self.arguments:
                self.arguments[name] = self._value_of(name, text)

    def _value_of(self, name: str, text: str) -> object:
        if (name, text) in self._held:
            return self._held[name, text]
        try:
            return parse_value(text)
        except Error as fault:
            fault.diagnostics[0].message = f"{name[:40]}: {fault.diagnostics[0].message}"
            raise
