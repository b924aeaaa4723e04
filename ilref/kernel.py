"""The whole pipeline: read, lower, optimise, select and schedule, encode, and run, each when first needed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ilref.errors import Diagnostic, Error, error
from ilref.il import reader
from ilref.ir.doubts import doubts, without_markers
from ilref.ir.lower import lower
from ilref.ir.nodes import Program
from ilref.ir.passes import PASSES, optimise
from ilref.ir.printing import changes, program_text
from ilref.spec.chips import Chip, chip

if TYPE_CHECKING:
    from ilref.il.syntax import Module
    from ilref.isa.model import Code
    from ilref.sim.debug.debugger import Debugger
    from ilref.sim.launch import Launcher, Options, Result
    from ilref.sim.opencl import OpenclCall
    from ilref.vliw.backend import Compiled
    from ilref.vliw.stats import Stats

_ONLY_FOR_RUN = ("engine", "threads", "in_place", "sanitize")


class Kernel:
    """A compiled or assembled program. Make one with `compile`, `assemble` or `load`."""

    chip: Chip
    source_lines: list[str]
    warnings: list[Diagnostic]
    code: Code
    ir: Program

    def __init__(self, chip: Chip, source_lines: list[str]) -> None:
        self.chip, self.source_lines = chip, source_lines
        self.defaults: dict[str, Any] = {}  # Bindings that came with the program, for a launch that gives none.
        self._launchers: dict[tuple[str, str], Launcher] = {}

    @property
    def target(self) -> str:
        return self.chip.name

    @cached_property
    def isa(self) -> str:
        from ilref.isa.listing import listing

        return listing(self.code)

    @cached_property
    def binary(self) -> bytes:
        from ilref.isa.encode import encode

        return encode(self.code)

    @cached_property
    def stats(self) -> Stats:
        from ilref.vliw.stats import stats

        return stats(self.code)

    @cached_property
    def lifted(self) -> Program:
        """What the machine code does, recovered from its bytes."""
        from ilref.isa.lift import lift_binary

        return lift_binary(self.code)

    def launcher(self, level: str, purpose: str = "run") -> Launcher:
        """`purpose` is "run", "sanitize" or "debug"."""
        if level not in ("il", "isa"):
            raise error("bad-launch", f'level must be "il" or "isa", not {level!r}')
        if (level, purpose) not in self._launchers:
            if purpose == "debug":
                from ilref.sim.debug.recording import SteppedLauncher as Kind
            elif purpose == "sanitize":
                from ilref.sim.debug.sanitizer import SanitizingLauncher as Kind  # type: ignore[assignment]
            else:
                from ilref.sim.launch import Launcher as Kind  # type: ignore[assignment]
            self._launchers[level, purpose] = Kind(self._program(level, purpose), self.chip)
        return self._launchers[level, purpose]

    def _program(self, level: str, purpose: str) -> Program:
        from ilref.isa.lift import lift_binary

        return lift_binary(self.code, stepped=True) if purpose == "debug" else self.lifted

    def run(
        self,
        domain: Any = None,
        *,
        groups: Any = None,
        group_size: Any = None,
        level: str = "il",
        engine: str | None = None,
        in_place: bool = False,
        max_iterations: int = 1 << 18,
        threads: int | None = None,
        sanitize: bool = False,
        global_size: Any = None,
        local_size: Any = None,
        arguments: Mapping[str, Any] | None = None,
        **bindings: Any,
    ) -> Result:
        """Runs every work-item, and returns the outputs and buffers by name.

        With `global_size`, the bindings are the arguments of a kernel from AMD's OpenCL compiler. `arguments` holds any
        whose names clash with these options. `sanitize` adds slower checks, such as that for races, to the warnings.
        """
        from ilref.sim.launch import Options, Result

        with _quoting(self.source_lines):
            launcher = self.launcher(level, "sanitize" if sanitize else "run")
            options = Options(domain, groups, group_size, in_place, max_iterations, threads)
            given = {**bindings, **(arguments or {})}
            given, options, call = self._as_launched(launcher, given, options, (global_size, local_size))
            result = launcher.run(given, options, engine)
            if call:
                result = Result(call.finish(), result.warnings, result.engine)
        result.warnings = self.warnings + _quote(result.warnings, self.source_lines)
        return result

    def debug(
        self,
        domain: Any = None,
        *,
        groups: Any = None,
        group_size: Any = None,
        level: str = "il",
        wavefront: int | None = None,
        work_item: Any = None,
        max_steps: int = 50_000,
        max_iterations: int = 1 << 18,
        global_size: Any = None,
        local_size: Any = None,
        arguments: Mapping[str, Any] | None = None,
        **bindings: Any,
    ) -> Debugger:
        """Records one wavefront, the first unless one is named, and gives a debugger at its first step.

        Takes every argument of `run`, but always uses the NumPy engine and changes nothing that is bound.
        """
        from ilref.sim.debug.debugger import Debugger, Text
        from ilref.sim.debug.places import listing_spans
        from ilref.sim.launch import Options

        with _quoting(self.source_lines):
            launcher = self.launcher(level, "debug")
            options = Options(domain, groups, group_size, max_iterations=max_iterations)
            given = {name: x for name, x in bindings.items() if name not in _ONLY_FOR_RUN} | dict(arguments or {})
            given, options, _ = self._as_launched(launcher, given, options, (global_size, local_size))
            if level == "il" and isinstance(self, CompiledKernel):
                text = Text(self.source_lines, {})
            else:
                text = Text(self.isa.splitlines(), listing_spans(self.code))
            debugger = Debugger(launcher, given, options, text, wavefront, work_item, max_steps)
        debugger.warnings = self.warnings + _quote(debugger.warnings, self.source_lines)
        return debugger

    def _as_launched(
        self, launcher: Launcher, bindings: dict[str, Any], options: Options, opencl_sizes: tuple[Any, Any]
    ) -> tuple[dict[str, Any], Options, OpenclCall | None]:
        """Adds the defaults, and turns a call in OpenCL's terms into bindings and options."""
        names = launcher.needs.names
        bindings = {name: value for name, value in self.defaults.items() if name in names} | bindings
        if all(size is None for size in opencl_sizes):
            return bindings, options, None
        from ilref.sim.opencl import OpenclCall

        il = self._il
        call = OpenclCall(il.source_lines, il.ir.interface, opencl_sizes, bindings, options.in_place)
        bindings = {name: value for name, value in call.bindings.items() if name in names or name == "lds"}
        return bindings, options._replace(groups=call.groups, group_size=call.group_size, in_place=True), call

    @cached_property
    def _il(self) -> Kernel:
        """The kernel whose comments and declarations describe the OpenCL arguments."""
        return self


class CompiledKernel(Kernel):
    def __init__(self, module: Module, passes: Collection[str]) -> None:
        super().__init__(module.chip, module.lines)
        self.module, self.passes = module, passes
        with _quoting(module.lines):
            self._marked = lower(module)

    @cached_property
    def warnings(self) -> list[Diagnostic]:  # type: ignore[override]
        found = self.module.warnings + _quote(doubts(self._marked), self.source_lines)
        return sorted(found, key=lambda warning: warning.line)

    @cached_property
    def lowered(self) -> Program:
        """Each instruction as it was written."""
        return without_markers(self._marked, self.chip)

    @cached_property
    def ir(self) -> Program:  # type: ignore[override]
        return optimise(self.lowered, self.chip, self.passes)

    @cached_property
    def compiled(self) -> Compiled:
        from ilref.vliw.backend import compile_program

        if self.chip.family == "gcn":
            message = f"{self.target} is a GCN chip, and ilref has no GCN back end"
            raise error("no-back-end", message, suggestion='the kernel can still be checked, and run with level="il"')
        return compile_program(self.ir, self.chip, bool(self.passes))

    @property
    def code(self) -> Code:  # type: ignore[override]
        return self.compiled.code

    def _program(self, level: str, purpose: str) -> Program:
        if level == "isa":
            return super()._program(level, purpose)
        if purpose == "debug":
            return without_markers(lower(self.module, stepped=True), self.chip)
        return self.lowered if purpose == "sanitize" else self.ir

    def stages(self) -> list[tuple[str, str, str]]:
        """The name, a note and the IR's text: as lowered, and then with each pass added to those before it."""
        rows, before = [("lower", "each instruction as it was written", program_text(self.lowered))], self.lowered
        for count, name in enumerate(names := [name for name in PASSES if name in self.passes], 1):
            after = optimise(self.lowered, self.chip, names[:count])
            rows.append((name, changes(before, after), program_text(after)))
            before = after
        return rows


class AssembledKernel(Kernel):
    """Both levels run the machine code. Any `il_tokens` only describe its OpenCL arguments."""

    def __init__(self, code: Code, listing: str = "", il_tokens: bytes = b"") -> None:
        super().__init__(code.chip, listing.splitlines())
        self.code, self.warnings = code, code.warnings
        self._il_tokens = il_tokens

    @cached_property
    def _il(self) -> Kernel:
        return compile(self._il_tokens, optimize=False) if self._il_tokens else self

    @property
    def ir(self) -> Program:  # type: ignore[override]
        return self.lifted


def _quote(diagnostics: list[Diagnostic], lines: list[str]) -> list[Diagnostic]:
    for diagnostic in diagnostics:
        if not diagnostic.text and 0 < diagnostic.line <= len(lines):
            diagnostic.text = lines[diagnostic.line - 1]
    return diagnostics


@contextmanager
def _quoting(lines: list[str]) -> Iterator[None]:
    try:
        yield
    except Error as fault:
        _quote(fault.diagnostics, lines)
        raise


def compile(
    source: str | bytes, target: str | None = None, optimize: bool = True, skip: Collection[str] = ()
) -> CompiledKernel:
    """Compiles IL text or tokens. `skip` names passes to leave out."""
    skip = [skip] if isinstance(skip, str) else skip
    if unknown := [name for name in skip if name not in PASSES]:
        raise error(
            "unknown-pass", f"there is no pass {unknown[0]!r}", suggestion=f"the passes are {', '.join(PASSES)}"
        )
    return CompiledKernel(reader.read(source, target), [name for name in PASSES if optimize and name not in skip])


def check(source: str | bytes, target: str | None = None) -> list[Diagnostic]:
    """Every error and warning in IL text or tokens."""
    try:
        module = reader.read(source, target)
    except Error as fault:
        return fault.diagnostics
    if module.stage not in ("ps", "cs"):
        return module.warnings
    try:
        return CompiledKernel(module, ()).warnings
    except Error as fault:
        # What ilref merely does not run is still sound IL.
        return module.warnings + [found for found in fault.diagnostics if found.code != "not-supported"]


def assemble(listing: str, target: str = "cypress", strict: bool = False) -> AssembledKernel:
    """Encodes a listing exactly as written. A broken hardware rule is a warning, or with `strict` an error."""
    from ilref.isa import assembler

    return AssembledKernel(assembler.assemble(listing, chip(target), strict), listing)


def disassemble(machine_code: bytes, target: str = "cypress") -> str:
    from ilref.isa.decode import decode

    return AssembledKernel(decode(machine_code, chip(target))).isa


def form_of(data: str | bytes) -> str:
    """What `load` takes the data for: "il" (text or tokens), "listing", "container" or "binary"."""
    from ilref.isa.assembler import is_listing
    from ilref.isa.containers import is_container

    if not isinstance(data, str):
        if is_container(data):
            return "container"
        if reader.is_tokens(data):
            # The version word has major 2 and a stage, which no first instruction of a program resembles.
            return "il" if data[5:6] in (b"\1", b"\2") and data[6:7] <= b"\5" and data[7:8] <= b"\3" else "binary"
    return "listing" if is_listing(_text(data)) else "il"


def _text(data: str | bytes) -> str:
    return data if isinstance(data, str) else data.decode("utf-8-sig", "replace")


def load(
    data: str | bytes,
    target: str | None = None,
    optimize: bool = True,
    skip: Collection[str] = (),
    name: str | None = None,
) -> Kernel:
    """A kernel from IL, a listing, machine code, or a `.gsh` or ELF file: its program `name`, or else its first."""
    from ilref.isa import decode, footer

    if name is not None and form_of(data) != "container":
        raise error("bad-container", f"there is no program {name!r}: only a .gsh or ELF file has named programs")
    match form_of(data), data:
        case "listing", _:
            return assemble(_text(data), target or footer.target_of(_text(data)) or "cypress")
        case "binary", bytes(code):
            return AssembledKernel(decode.decode(code, chip(target or "cypress")))
        case "container", bytes(packed):
            return _unpacked(packed, name, target, optimize, skip)
    return compile(data, target, optimize, skip)


def _unpacked(data: bytes, name: str | None, target: str | None, optimize: bool, skip: Collection[str]) -> Kernel:
    from ilref.isa.containers import open_binary

    programs = open_binary(data)
    program = next((program for program in programs if name in (None, program.name)), None)
    if program is None:
        names = ", ".join(dict.fromkeys(program.name for program in programs))
        raise error("bad-container", f"the file has no program {name!r}", suggestion=f"it has {names}")
    kernel: Kernel
    if program.il_tokens and (not program.machine_code or chip(program.target).family == "gcn"):
        kernel = compile(program.il_tokens, target, optimize, skip)
    else:
        kernel = AssembledKernel(program.code(target), il_tokens=program.il_tokens)
    kernel.defaults = dict(program.tables)
    return kernel
