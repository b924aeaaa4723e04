"""The half of a kernel that runs and debugs it. NumPy is imported only when that happens."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sized
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from ilref.errors import Diagnostic, Error, error, wrong_type
from ilref.ir.interpreter_limits import deep_recursion
from ilref.ir.nodes import Program
from ilref.ir.symbols import Symbol
from ilref.opencl.linemap import LineMap
from ilref.sim.limits import MAX_ITERATIONS
from ilref.spec.chips import Chip

if TYPE_CHECKING:
    from ilref.isa.model import Code
    from ilref.sim.debug.debugger import Debugger
    from ilref.sim.launch import Launcher, Options, Result
    from ilref.sim.opencl import OpenclCall, Signature
    from ilref.sim.prepared import Prepared

_ONLY_FOR_RUN = ("engine", "threads", "in_place", "sanitize")


@contextmanager
def working_on(kernel: Runnable | None) -> Iterator[None]:
    """Makes room to recurse, adds to an `Error` the text of its line, and makes one of running out of memory."""
    try:
        with deep_recursion:
            yield
    except MemoryError as fault:
        raise error("too-large", "there is not enough memory for this kernel or launch", 0, str(fault)) from None
    except Error as fault:
        if kernel:
            kernel.placed(fault.diagnostics)
        raise


def _flag(name: str, value: object) -> bool:
    if isinstance(value, Sized):  # An array has no one truth, and the text "no" would be true.
        raise wrong_type(name, "True or False", value)
    return bool(value)


def _joined(bindings: dict[str, object], arguments: Mapping[str, object] | None) -> dict[str, object]:
    if not isinstance(arguments, Mapping | None):
        raise wrong_type("arguments", "a dict of values by name", arguments)
    return bindings | {str(name): value for name, value in (arguments or {}).items()}


def _launcher_class(purpose: str) -> type[Launcher]:
    if purpose == "debug":
        from ilref.sim.debug.recording import SteppedLauncher

        return SteppedLauncher
    if purpose == "sanitize":
        from ilref.sim.debug.sanitizer import SanitizingLauncher

        return SanitizingLauncher
    from ilref.sim.launch import Launcher

    return Launcher


class Runnable(ABC):
    warnings: list[Diagnostic]
    ir: Program

    def __init__(self, chip: Chip, source_lines: list[str]) -> None:
        self.chip, self.source_lines = chip, source_lines
        self.defaults: dict[str, object] = {}  # Bindings that came with the program, for a launch that gives none.
        self.symbols: list[Symbol] = []
        self._launchers: dict[tuple[str, str], Launcher] = {}

    def __getstate__(self) -> dict[str, object]:
        """Generated code cannot be pickled, so a copy makes its own."""
        return {**vars(self), "_launchers": {}}

    @cached_property
    def line_map(self) -> LineMap:
        """The line of C behind each line of IL, and where its variables are. Empty unless the IL came from C."""
        return LineMap(self.source_lines)

    def placed(self, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
        """Gives each finding the text of its line, which is one of C if the kernel came from C."""
        for diagnostic in diagnostics:
            self.line_map.point(diagnostic)
            if not diagnostic.text and diagnostic.file is None and 0 < diagnostic.line <= len(self.source_lines):
                diagnostic.text = self.source_lines[diagnostic.line - 1]
        return diagnostics

    @abstractmethod
    def _program(self, level: str, purpose: str) -> Program:
        """What a launcher starts from."""

    @abstractmethod
    def _stepped_lines(self, level: str) -> tuple[list[str], Code | None]:
        """The text that the debugger steps through, with its code if that is a listing."""

    def launcher(self, level: str, purpose: str = "run") -> Launcher:
        """`purpose` is "run", "sanitize" or "debug"."""
        if str(level) not in ("il", "isa"):
            raise error("bad-launch", f'level must be "il" or "isa", not {level!r}')
        if (level, purpose) not in self._launchers:
            with working_on(self):
                self._launchers[level, purpose] = _launcher_class(purpose)(self._program(level, purpose), self.chip)
        return self._launchers[level, purpose]

    def run(
        self,
        /,
        domain: object = None,
        *,
        groups: object = None,
        group_size: object = None,
        level: str = "il",
        engine: str | None = None,
        in_place: bool = False,
        max_iterations: int = MAX_ITERATIONS,
        threads: int | None = None,
        sanitize: bool = False,
        global_size: object = None,
        local_size: object = None,
        arguments: Mapping[str, object] | None = None,
        **bindings: object,
    ) -> Result:
        """Runs every work-item, and returns the outputs and buffers by name.

        With `global_size`, the bindings are the arguments of a kernel from AMD's OpenCL compiler. `arguments` holds any
        whose names clash with these options. `sanitize` adds slower checks, such as that for races, to the warnings.
        """
        from ilref.sim.launch import Options, Result

        with working_on(self):
            launcher = self.launcher(level, "sanitize" if _flag("sanitize", sanitize) else "run")
            options = Options(domain, groups, group_size, _flag("in_place", in_place), max_iterations, threads)
            given = _joined(bindings, arguments)
            given, options, call = self._as_launched(launcher, given, options, (global_size, local_size))
            result = launcher.run(given, options, engine)
            if call:
                result = Result(call.finish(), result.warnings, result.engine)
        result.warnings = self.warnings + self.placed(result.warnings)
        return result

    def prepare(
        self,
        /,
        domain: object = None,
        *,
        groups: object = None,
        group_size: object = None,
        level: str = "il",
        engine: str | None = None,
        in_place: bool = True,
        max_iterations: int = MAX_ITERATIONS,
        threads: int | None = None,
        sanitize: bool = False,
        global_size: object = None,
        local_size: object = None,
        arguments: Mapping[str, object] | None = None,
        **bindings: object,
    ) -> Prepared:
        """Takes the arguments of `run`, and checks them once. Each call of what it gives is a launch, in place."""
        from ilref.sim.launch import Options, Result
        from ilref.sim.prepared import Prepared, require_shared

        if not _flag("in_place", in_place):
            raise error("bad-launch", "a prepared launch always works in place", suggestion="use `run` for copies")
        with working_on(self):
            launcher = self.launcher(level, "sanitize" if _flag("sanitize", sanitize) else "run")
            options = Options(domain, groups, group_size, True, max_iterations, threads)
            asked = _joined(bindings, arguments)
            given, options, call = self._as_launched(launcher, asked, options, (global_size, local_size))
            launch = launcher.launch(given, options, engine)
            launch.job.kept = {}
            require_shared(launch, {name: asked[name] for name in call.results if name in asked} if call else asked)

        def execute() -> Result:
            with working_on(self):
                result = launcher.execute(launch, engine)
            if call:
                result = Result(call.finish(), result.warnings, result.engine)
            result.warnings = self.warnings + self.placed(result.warnings)
            return result

        return Prepared(launch, execute)

    def debug(
        self,
        /,
        domain: object = None,
        *,
        groups: object = None,
        group_size: object = None,
        level: str = "il",
        wavefront: int | None = None,
        work_item: object = None,
        max_steps: int = 50_000,
        max_iterations: int = MAX_ITERATIONS,
        global_size: object = None,
        local_size: object = None,
        arguments: Mapping[str, object] | None = None,
        **bindings: object,
    ) -> Debugger:
        """Records one wavefront, the first unless one is named, and gives a debugger at its first step.

        Takes every argument of `run`, but always uses the NumPy engine and changes nothing that is bound.
        """
        from ilref.sim.debug.debugger import Debugger, Text
        from ilref.sim.debug.places import listing_spans
        from ilref.sim.launch import Options

        with working_on(self):
            launcher = self.launcher(level, "debug")
            options = Options(domain, groups, group_size, max_iterations=max_iterations)
            given = _joined({name: x for name, x in bindings.items() if name not in _ONLY_FOR_RUN}, arguments)
            given, options, _ = self._as_launched(launcher, given, options, (global_size, local_size))
            lines, code = self._stepped_lines(level)
            text = Text(lines, listing_spans(code) if code else {}, self.line_map)
            debugger = Debugger(launcher, given, options, text, wavefront, work_item, max_steps)
        debugger.warnings = self.warnings + self.placed(debugger.warnings)
        return debugger

    def _as_launched(
        self, launcher: Launcher, bindings: dict[str, object], options: Options, opencl_sizes: tuple[object, object]
    ) -> tuple[dict[str, object], Options, OpenclCall | None]:
        """Adds the defaults, and turns a call in OpenCL's terms into bindings and options."""
        names = launcher.requirements.names
        if self.symbols or launcher.requirements.interface.stage == "vs":
            from ilref.sim.named import by_binding, with_vertices

            bindings = by_binding(self.symbols, launcher, bindings, self.defaults)
            options = with_vertices(options, launcher, bindings)
        bindings = {name: value for name, value in self.defaults.items() if name in names} | bindings
        if all(size is None for size in opencl_sizes):
            return bindings, options, None
        from ilref.sim.opencl import OpenclCall

        call = OpenclCall(self._signature, opencl_sizes, bindings, options.in_place)
        bindings = {name: value for name, value in call.bindings.items() if name in names or name == "lds"}
        return bindings, options._replace(groups=call.groups, group_size=call.group_size, in_place=True), call

    @cached_property
    def _signature(self) -> Signature:
        from ilref.sim.opencl import read_signature

        return read_signature(self._il.source_lines, self._il.ir.interface)

    @cached_property
    def _il(self) -> Runnable:
        """The kernel whose comments and declarations describe the OpenCL arguments."""
        return self
