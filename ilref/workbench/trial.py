"""Compiles and runs what a workbench holds, and keeps whatever could be had before something went wrong."""

import re
import string
from functools import lru_cache

import numpy as np

from ilref import loading
from ilref.containers.packed import Packed
from ilref.errors import Diagnostic, Error, error
from ilref.examples import arguments_in
from ilref.ir.memory import kind_of
from ilref.kernel import Kernel
from ilref.sim.grid import Grid, make_grid
from ilref.sim.launch import Result
from ilref.sim.requirements import Requirements
from ilref.sim.samples import Incomplete, opencl_grid, starting_global_size
from ilref.sim.signature import of_bindings
from ilref.sim.values import parse_value
from ilref.workbench.defaults import default_bindings, default_launch, optional_bindings
from ilref.workbench.from_c import chosen_kernel, kernel_names, language_of
from ilref.workbench.opening import array_in
from ilref.workbench.picture import LARGEST_PICTURE, picture
from ilref.workbench.protocol import Output
from ilref.workbench.state import Carried, CChoice, Choice, Setup, field
from ilref.workbench.texts import Arguments, Held, texts_of

# Half-typed loops are often endless, so the workbench gives up sooner than `Kernel.run` does.
MAX_ITERATIONS = 1 << 14
# These have their own controls, or none.
OPTIONS = ("level", "sanitize", "engine", "threads")
_WELL_FORMED = re.compile(r"g|p|gds|in_place|(cb|i|o|s|v|uav|R|counter)\d+")
_RUN_OPTIONS = (*OPTIONS, "domain", "groups", "group_size", "in_place", "self")
_NOTHING, _FIRST = Carried(), CChoice()


@lru_cache(4)
def kernel_of(source: str, choice: Choice, carried: Carried = _NOTHING, c: CChoice = _FIRST) -> Kernel:
    if language_of(source) == "c":
        name, target = chosen_kernel(kernel_names(source, c.options, choice.target), c), choice.target or None
        return loading.load(source, target, choice.optimize, choice.skip, name, options=c.options, read_files=False)
    if carried == _NOTHING:
        return loading.load(source, choice.target or None, choice.optimize, choice.skip, read_files=False)
    program = Packed("", None, il_tokens=carried.il_tokens, tables=carried.tables, source=source)
    return loading.kernel_of(program, choice.target or None, choice.optimize, choice.skip, carried.dialect or None)


class Trial:
    """`fields` has the text of every argument that the kernel takes, and `unused` names those that it does not."""

    def __init__(self, setup: Setup, held: Held, is_run: bool = True) -> None:
        self.kernel: Kernel | None = None
        self.result: Result | None = None
        self.diagnostics: list[Diagnostic] = []
        self.fields, self.unused = dict(setup.arguments), list[str]()
        self.arguments: Arguments = {}
        self.optional: dict[str, str] = {}
        self.scalars: list[str] = []  # The OpenCL arguments that are no arrays.
        self.grid: Grid | None = None
        self._setup, self._held, self.language = setup, held, language_of(setup.source)
        try:
            self.kernel = kernel_of(setup.source, setup.choice, setup.carried, setup.c)
            self.diagnostics += self.kernel.warnings
            in_comments, values = texts_of(arguments_in(setup.source))
            self._held = values | held
            self._gather(self.kernel, in_comments | self.fields)
            self.arguments.setdefault("max_iterations", MAX_ITERATIONS)
            if is_run:
                self.result = self._run(self.kernel)
                self.diagnostics = list(self.result.warnings)
        except Error as fault:
            if isinstance(fault, Incomplete):
                fault.suggest(" ".join(f"{name}={each.text}" for name, each in fault.samples.items()))
            # A broken hardware rule is a warning for the assembler, and then an error for the run.
            places = {(found.code, found.line) for found in fault.diagnostics}
            self.diagnostics = fault.diagnostics + [d for d in self.diagnostics if (d.code, d.line) not in places]
        if any(diagnostic.code == "endless-loop" for diagnostic in self.diagnostics):
            self.fields.setdefault("max_iterations", str(MAX_ITERATIONS))

    @property
    def width(self) -> int:
        """How many work-items the launch has side by side."""
        return self.grid.extent[0] * (self.grid.group_size or (1,))[0] if self.grid else 1

    def picture(self, array: np.ndarray, largest: int = LARGEST_PICTURE) -> Output:
        return picture(array, self.width, largest)

    def _run(self, kernel: Kernel) -> Result:
        return kernel.run(**self.arguments)

    def _gather(self, kernel: Kernel, given: dict[str, str]) -> None:
        if "global_size" in given or (kernel.description and "groups" not in given):
            self._gather_arguments(kernel, given)
            return
        requirements = kernel.launcher("il").requirements
        sizes = ("groups", "group_size") if requirements.interface.stage == "cs" else ("domain",)
        is_strict = self._setup.strictness == "all"
        homes = {symbol.name: symbol.binding for symbol in kernel.symbols}
        taken = {*sizes, *requirements.names, *requirements.carried, *homes, *OPTIONS, "max_iterations"}
        self.unused = [] if is_strict else [name for name in given if name not in taken]
        self.fields = default_launch(requirements, {}) | given  # These stay on show if a value cannot be read.
        self._parse(given)
        launch = default_launch(requirements, self.arguments)
        self.fields = given if is_strict else launch | given
        self.optional = launch | optional_bindings(requirements) | {"max_iterations": str(MAX_ITERATIONS)}
        self._parse(self.fields)
        self.grid = make_grid(requirements.interface, *map(self.arguments.get, ("domain", "groups", "group_size")))
        guessed: dict[str, str] = {}
        if requirements.required or any(not kind_of(name) for name in requirements.names):  # Types are slow to find.
            guessed = default_bindings(of_bindings(kernel.launcher("il"), kernel.uses), self.grid)
        bound = {*kernel.defaults, *map(homes.get, given)}
        guessed = {name: text for name, text in guessed.items() if name not in bound}
        self.optional |= guessed
        if not is_strict:
            self.fields = launch | guessed | given
            self._parse(self.fields)
        if self._setup.strictness == "spelling":
            self._refuse_misspelt(requirements, given)

    def _gather_arguments(self, kernel: Kernel, given: dict[str, str]) -> None:
        """For a kernel from OpenCL C. An argument that is named like an option of `run` keeps its own meaning."""
        self.fields = given
        interface, is_strict = kernel.opencl_kernel("il").interface, self._setup.strictness == "all"
        names = [parameter.name for parameter in kernel.signature]
        self.scalars = [each.name for each in kernel.signature if each.kind in ("value", "local", "sampler")]
        taken = {*names, *interface.names, *OPTIONS, "global_size", "local_size", "max_iterations", "arguments"}
        self.unused = [] if self._setup.strictness != "none" else [name for name in given if name not in taken]
        launch = {"global_size": starting_global_size(interface)}
        self._parse(launch | given)
        self.grid = opencl_grid(self.arguments["global_size"], self.arguments.get("local_size"))
        clashing = self.arguments.get("arguments")
        guessed = default_bindings(kernel.signature, self.grid)
        guessed = {
            name: text for name, text in guessed.items() if not (isinstance(clashing, dict) and name in clashing)
        }
        self.optional = launch | {"local_size": ",".join(map(str, self.grid.group_size or ()))} | guessed
        self.optional["max_iterations"] = str(MAX_ITERATIONS)
        self.fields = launch | given if is_strict else launch | guessed | given
        self._parse(self.fields)
        if isinstance(clashing, dict | None):
            own = {
                name: self.arguments.pop(name)
                for name in names
                if name in _RUN_OPTIONS and name in self.arguments and name not in (clashing or ())
            }
            self.arguments["arguments"] = own | (clashing or {})

    def _refuse_misspelt(self, requirements: Requirements, given: dict[str, str]) -> None:
        """A name may wait for the kernel to use it, but not while a guess stands in for one that it could mean."""
        unbound = requirements.names - given.keys()
        kinds = {name.rstrip(string.digits) for name in unbound}
        for name in self.unused:
            could_be_meant = unbound & requirements.required.keys() or name.rstrip(string.digits) in kinds
            if could_be_meant or not _WELL_FORMED.fullmatch(name):
                names = ", ".join(sorted(requirements.names))
                known = f"it has {names}" if names else "it takes no bindings"
                raise error("bad-binding", f"the kernel has nothing called {name[:40]}", suggestion=known)

    def _parse(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            if name not in self.unused and name not in self.arguments:
                self.arguments[name] = self._value_of(name, text)

    def _value_of(self, name: str, text: str) -> object:
        if (name, text) in self._held:
            return self._held[name, text]
        if text.startswith("<") and text.endswith(">"):
            if name in self._setup.files:
                return array_in(name, field(self._setup.files, name, {}))
            message = f"{name[:40]}: the data of {text[:60]} is not here"
            raise error("bad-binding", message, suggestion="drop its file on the input, or type a value")
        try:
            return parse_value(text)
        except Error as fault:
            fault.diagnostics[0].message = f"{name[:40]}: {fault.diagnostics[0].message}"
            raise
