"""The half of a kernel that runs and debugs it. NumPy is imported only when that happens."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Sized
from typing import TYPE_CHECKING

from ilref.errors import Diagnostic, Error, error, wrong_type
from ilref.ir.interpreter_limits import deep_recursion, uncollected
from ilref.ir.lazy import lazy
from ilref.ir.nodes import Program
from ilref.ir.passes.inline import inline
from ilref.ir.symbols import Symbol
from ilref.opencl.linemap import LineMap
from ilref.sim.limits import MAX_ITERATIONS
from ilref.spec.chips import Chip

if TYPE_CHECKING:
    from ilref.ir.uses import Uses
    from ilref.isa.model import Code
    from ilref.sim.debug.debugger import Debugger
    from ilref.sim.launch import Launcher, Options, Result
    from ilref.sim.opencl.call import OpenclKernel
    from ilref.sim.opencl.comments import Description
    from ilref.sim.prepared import Prepared
    from ilref.sim.request import Request
    from ilref.sim.signature import Sharing, Signature

_ONLY_FOR_RUN = ("engine", "device", "threads", "in_place", "sanitize")


class working_on:  # A generator would cost a tenth of a tiny launch.
    """Makes room to recurse, adds to an `Error` the text of its line, and makes one of running out of memory."""

    def __init__(self, kernel: Runnable | None) -> None:
        self._kernel = kernel

    def __enter__(self) -> None:
        deep_recursion.__enter__()

    def __exit__(self, _: object, fault: BaseException | None, __: object) -> None:
        deep_recursion.__exit__()
        if isinstance(fault, MemoryError):
            raise error("too-large", "there is not enough memory for this kernel or launch", 0, str(fault)) from None
        if self._kernel and isinstance(fault, Error):
            self._kernel.placed(fault.diagnostics)


def flag(name: str, value: object) -> bool:
    if type(value) is not bool and isinstance(
        value, Sized
    ):  # An array has no one truth, and the text "no" would be true.
        raise wrong_type(name, "True or False", value)
    return bool(value)


def _checked(level: str) -> str:
    if str(level) not in ("il", "isa"):
        raise error("bad-launch", f'level must be "il" or "isa", not {level!r}')
    return level


def _purpose(sanitize: object) -> str:
    return "sanitize" if flag("sanitize", sanitize) else "run"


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
    uses: Uses

    def __init__(self, chip: Chip, source_lines: list[str]) -> None:
        self.chip, self.source_lines = chip, source_lines
        self.defaults: dict[str, object] = {}  # Bindings that came with the program, for a launch that gives none.
        self.symbols: list[Symbol] = []
        self._launchers: dict[tuple[str, str], Launcher] = {}
        self._opencl_kernels: dict[tuple[str, str], OpenclKernel] = {}

    def __getstate__(self) -> dict[str, object]:
        """Generated code cannot be pickled, so a copy makes its own."""
        return {**vars(self), "_launchers": {}, "_opencl_kernels": {}}

    @lazy
    def line_map(self) -> LineMap:
        """The line of C behind each line of IL, and where its variables are. Empty unless the IL came from C."""
        return LineMap(self.source_lines)

    def placed(self, diagnostics: list[Diagnostic]) -> list[Diagnostic]:
        """Gives each finding the text of its line, which is one of C if the kernel came from C.

        One line of C may have been written out many times, so its repeats are left out.
        """
        kept: dict[object, Diagnostic] = {}
        for diagnostic in diagnostics:
            self.line_map.point(diagnostic)
            if not diagnostic.text and diagnostic.file is None and 0 < diagnostic.line <= len(self.source_lines):
                diagnostic.text = self.source_lines[diagnostic.line - 1]
            key = diagnostic.file, diagnostic.line, diagnostic.code, diagnostic.subject or diagnostic.message
            kept.setdefault(id(diagnostic) if diagnostic.file is None else key, diagnostic)
        return list(kept.values())

    @abstractmethod
    def _program(self, level: str, purpose: str) -> Program:
        """What a launcher starts from."""

    @abstractmethod
    def _stepped_lines(self, level: str) -> tuple[list[str], Code | None]:
        """The text that the debugger steps through, with its code if that is a listing."""

    def launcher(self, level: str, purpose: str = "run") -> Launcher:
        """`purpose` is "run", "sanitize" or "debug"."""
        if (_checked(level), purpose) not in self._launchers:
            with uncollected, working_on(self):
                self._launchers[level, purpose] = _launcher_class(purpose)(self._program(level, purpose), self.chip)
        return self._launchers[level, purpose]

    def opencl_kernel(self, level: str, purpose: str = "run") -> OpenclKernel:
        """The launcher for a call in OpenCL's terms, in which each pointer has a memory of its own."""
        if self.description is None:
            message = "global_size needs the `;ARGSTART` comments of a kernel from OpenCL C"
            raise error(
                "bad-launch", message, suggestion="launch it with groups=, and bind cb0, cb1 and its UAVs yourself"
            )
        if (_checked(level), purpose) not in self._opencl_kernels:
            from ilref.sim.opencl.call import OpenclKernel
            from ilref.sim.opencl.pointers import Separation

            with uncollected, working_on(self):
                separation = Separation(inline(self._program(level, purpose)), self.description, purpose != "debug")
                launcher = _launcher_class(purpose)(separation.program, self.chip)
            kernel = OpenclKernel(self.description, self._il._program("il", "run").interface, separation, launcher)
            self._opencl_kernels[level, purpose] = kernel
        return self._opencl_kernels[level, purpose]

    @lazy
    def signature(self) -> Signature:
        """Each OpenCL argument in order or, for any other kernel, each binding."""
        from ilref.sim.signature import of_arguments, under_names

        if self.description:
            return of_arguments(self.opencl_kernel("il"))
        return under_names(self.bindings, self.symbols)

    @lazy
    def bindings(self) -> Signature:
        """Each binding under its name in CAL, whatever the kernel's comments call it."""
        from ilref.sim.signature import of_bindings

        return of_bindings(self.launcher("il"), self.uses)

    @lazy
    def sharing(self) -> Sharing:
        from ilref.sim.signature import sharing_of

        return sharing_of(self.launcher("il"))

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
        device: object = None,
        sanitize: bool = False,
        global_size: object = None,
        local_size: object = None,
        arguments: Mapping[str, object] | Sequence[object] | None = None,
        **bindings: object,
    ) -> Result:
        """Runs every work-item, and returns the outputs and buffers by name.

        With `global_size`, the bindings are the arguments of a kernel from OpenCL C. `arguments` gives them in
        order, or by name if that clashes with an option. `sanitize` adds slower checks to the warnings.
        """
        from ilref.sim.launch import Options

        with working_on(self):
            options = Options(domain, groups, group_size, flag("in_place", in_place), max_iterations, threads, device)
            request = self.request(level, _purpose(sanitize), options, (global_size, local_size), bindings, arguments)
            return self._reported(request.execute(request.launch(engine)))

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
        device: object = None,
        sanitize: bool = False,
        global_size: object = None,
        local_size: object = None,
        arguments: Mapping[str, object] | Sequence[object] | None = None,
        **bindings: object,
    ) -> Prepared:
        """Takes the arguments of `run`, and checks them once. Each call of what it gives is a launch, in place."""
        from ilref.sim.launch import Options
        from ilref.sim.prepared import Prepared

        if not flag("in_place", in_place):
            raise error("bad-launch", "a prepared launch always works in place", suggestion="use `run` for copies")
        with working_on(self):
            options = Options(domain, groups, group_size, True, max_iterations, threads, device)
            request = self.request(level, _purpose(sanitize), options, (global_size, local_size), bindings, arguments)
            launch = request.launch(engine)

            def execute() -> Result:
                with working_on(self):
                    return self._reported(request.execute(launch))

            return Prepared(request, launch, execute, on_device=engine == "opencl" and not sanitize)

    def _reported(self, result: Result) -> Result:
        result.warnings = self.warnings + self.placed(result.warnings)
        return result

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
        arguments: Mapping[str, object] | Sequence[object] | None = None,
        **bindings: object,
    ) -> Debugger:
        """Records one wavefront, the first unless one is named, and gives a debugger at its first step.

        Takes every argument of `run`, but always uses the NumPy engine and changes nothing that is bound.
        """
        from ilref.sim.debug.debugger import Debugger, Text
        from ilref.sim.debug.places import listing_spans
        from ilref.sim.launch import Options

        with working_on(self):
            options = Options(domain, groups, group_size, max_iterations=max_iterations)
            bindings = {name: value for name, value in bindings.items() if name not in _ONLY_FOR_RUN}
            launcher, given, options, _, _ = self.request(
                level, "debug", options, (global_size, local_size), bindings, arguments
            )
            lines, code = self._stepped_lines(level)
            text = Text(lines, listing_spans(code) if code else {}, self.line_map)
            debugger = Debugger(launcher, given, options, text, wavefront, work_item, max_steps)
        debugger.warnings = self.warnings + self.placed(debugger.warnings)
        return debugger

    def request(
        self,
        level: str,
        purpose: str,
        options: Options,
        sizes: tuple[object, object],
        named: dict[str, object],
        arguments: object,
    ) -> Request:
        """`sizes` are OpenCL's: the global and the local."""
        import ilref.sim.request as request

        is_bare = not (options.groups is None and options.group_size is None and options.domain is None)
        if sizes[0] is not None or sizes[1] is not None or (not is_bare and self.description):
            return request.opencl(self.opencl_kernel(level, purpose), self, options, sizes, named, arguments)
        return request.plain(self.launcher(level, purpose), self, options, request.joined(named, arguments))

    @lazy
    def description(self) -> Description | None:
        """What the `;ARGSTART` comments say, if it has any."""
        from ilref.sim.opencl.comments import described

        return described(self._il.source_lines)

    @property
    def _il(self) -> Runnable:
        """The kernel whose comments and declarations describe the OpenCL arguments. To keep it would make a cycle."""
        return self
