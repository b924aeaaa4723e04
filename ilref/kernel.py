"""The whole pipeline: read, lower, optimise, select and schedule, encode, and run, each when first needed."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import TYPE_CHECKING, TypeVar

from ilref.errors import Diagnostic, Error, error, wrong_type
from ilref.il import reader
from ilref.il.lower import RUNNING_STAGES, lower, lower_pruned
from ilref.il.lower.flow import ShortLowering, SteppedLowering
from ilref.il.lower.warnings import warnings_of, without_markers
from ilref.ir.expand.whole import is_plain_division, to_machine
from ilref.ir.interpreter_limits import uncollected
from ilref.ir.lazy import lazy
from ilref.ir.nodes import Program
from ilref.ir.passes import JOINING, PASSES, REDUCING, optimise
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.inline import inline
from ilref.ir.symbols import declaration, declared_symbols
from ilref.ir.text import changes, program_text
from ilref.ir.uses import Uses
from ilref.opencl.recognise import is_opencl
from ilref.sim.runnable import Runnable, working_on

if TYPE_CHECKING:
    from ilref.containers.gx2.header import Header
    from ilref.il.syntax import Module
    from ilref.isa.model import Code
    from ilref.isa.walk import Clause
    from ilref.llvm.gcn import GcnListing
    from ilref.sim.ports.port import Port
    from ilref.vliw.backend import Compiled
    from ilref.vliw.stats import Stats

_K = TypeVar("_K", bound="Kernel")
_T = TypeVar("_T")
_HEAD_START = frozenset({"inline", "copies", "constants", "dead"})  # The passes whose work lowering may begin.
_PRUNED_PAST = 2000  # Lines. A shorter kernel may be someone's own, who wants the warnings of an arm that is off.


@contextmanager
def _compiling(kernel: Runnable | None = None) -> Iterator[None]:
    with uncollected, working_on(kernel):
        yield


def _stage(make: Callable[[_K], _T]) -> lazy[_K, _T]:
    """A result of the pipeline, made when it is first needed."""

    @wraps(make)
    def made(kernel: _K) -> _T:
        with _compiling(kernel):
            return make(kernel)

    return lazy(made)


class Kernel(Runnable):
    """A compiled or assembled program. Make one with `compile`, `assemble` or `load`."""

    code: Code
    header: Header | None = None  # A Wii U shader's, if its source or its container gave one.

    @property
    def target(self) -> str:
        return self.chip.name

    @property
    def stage(self) -> str:
        """One of "vs", "ps" and "cs"."""
        from ilref.isa.usage import stage_of

        return stage_of(self.code)

    @lazy
    def isa(self) -> str:
        from ilref.isa.listing import listing

        return listing(self.code)

    @lazy
    def binary(self) -> bytes:
        from ilref.isa.encode import encode

        return encode(self.code)

    @lazy
    def stats(self) -> Stats:
        from ilref.vliw.stats import stats

        return stats(self.code)

    def as_written(self) -> Kernel:
        """The same program, which runs even if its bundles ask too much of the read ports."""
        return self

    def with_fetch_shader(self, fetch: Kernel, strides: Sequence[int]) -> Kernel:
        """A vertex shader that reads `stream0`, `stream1`, ... through `fetch`. Each has a stride, in bytes."""
        from ilref.isa.fetch_shaders import attribute_registers, joined, stream_symbols
        from ilref.isa.listing import listing

        if not isinstance(fetch, Kernel):
            raise wrong_type("a fetch shader", "a Kernel from `assemble` or `load`", fetch)
        registers = self.header.attribute_registers() if self.header else attribute_registers(self.code)
        kernel = assemble(listing(joined(self.code, fetch.code, registers, strides)))
        kernel.symbols = [symbol for symbol in self.symbols if symbol.kind != "attribute"] + stream_symbols(kernel.code)
        return kernel.as_written() if self.code.as_written else kernel

    def port(self, language: str = "opencl", exact: bool = False, channels: Mapping[str, int] | None = None) -> Port:
        """The kernel as source code in "opencl", "cuda" or "glsl". With `exact`, no library function stands in.

        `channels` names the outputs that have only one or two, as in `{"o0": 1}`.
        """
        from ilref.sim.ports.port import Port

        with _compiling(self):
            return Port(self, self._to_port(), language, exact, channels, self.header)

    def walk(self) -> list[Clause]:
        """The machine code as plain data: clauses, their bundles and fetches, and resolved operands."""
        from ilref.isa.walk import walk

        return walk(self.code, self.symbols)

    @_stage
    def lifted(self) -> Program:
        """What the machine code does, recovered from its bytes."""
        from ilref.isa.lift import lift_binary

        return lift_binary(self.code)

    @_stage
    def uses(self) -> Uses:
        """How the kernel uses each word. It is the same at both levels, and whatever the passes."""
        return Uses(remove_dead(self._as_written()))

    def _as_written(self) -> Program:
        return self.lifted

    def _to_port(self) -> Program:
        from ilref.isa.lift.alu import without_watches

        return without_watches(self.lifted)

    def _stepped_lines(self, level: str) -> tuple[list[str], Code | None]:
        return self.isa.splitlines(), self.code

    def _program(self, level: str, purpose: str) -> Program:
        from ilref.isa.lift import lift_binary

        return lift_binary(self.code, stepped=True) if purpose == "debug" else self.lifted


class CompiledKernel(Kernel):
    def __init__(self, module: Module, passes: Collection[str]) -> None:
        super().__init__(module.chip, module.lines)
        self.module, self.passes = module, passes
        self.symbols = declared_symbols(module.lines)
        with _compiling(self):
            if len(module.lines) > _PRUNED_PAST and _HEAD_START.issubset(passes):
                self._short_whole, self._is_pruned = lower_pruned(module)
            else:
                self._short_whole, self._is_pruned = lower(module, ShortLowering), False
            self._short = to_machine(self._short_whole, self.chip)

    @property
    def stage(self) -> str:
        return self.module.stage

    @_stage
    def warnings(self) -> list[Diagnostic]:
        found = warnings_of(self._needed)
        if found and self._is_pruned:  # A write in an arm that is ruled out still counts.
            found = warnings_of(remove_dead(inline(to_machine(self._as_written(), self.chip))))
        return sorted(self.placed(self.module.warnings + found), key=lambda warning: warning.line)

    @_stage
    def _needed(self) -> Program:
        return remove_dead(inline(self._short))

    @_stage
    def _marked_whole(self) -> Program:
        return lower(self.module)

    @_stage
    def whole(self) -> Program:
        """Each instruction as it was written, with `switch` and early returns."""
        return without_markers(self._marked_whole)

    @_stage
    def lowered(self) -> Program:
        """The same in machine operations."""
        return without_markers(to_machine(self._marked_whole, self.chip))

    @_stage
    def ir(self) -> Program:
        return optimise(self._reduced, self.chip, self.passes, steps=JOINING)

    @_stage
    def _reduced(self) -> Program:
        return optimise(self._start_for(self.passes), self.chip, self.passes, steps=REDUCING)

    @_stage
    def _to_run(self) -> Program:
        """The engines would only take joined operations apart again, and they can divide doubles."""
        if not (_HEAD_START.issubset(self.passes) and any(map(is_plain_division, self._short_whole.instructions()))):
            return self._reduced
        needed = remove_dead(inline(to_machine(self._short_whole, self.chip, has_divider=True)))
        return optimise(without_markers(needed), self.chip, self.passes, steps=REDUCING)

    def _start_for(self, passes: Collection[str]) -> Program:
        return without_markers(self._needed) if _HEAD_START.issubset(passes) else self.lowered

    @_stage
    def compiled(self) -> Compiled:
        from ilref.vliw.backend import compile_program

        if self.chip.family == "gcn":
            message = f"{self.target} is a GCN chip, whose code ilref lists but does not encode, analyze or run"
            raise error(
                "no-back-end", message, suggestion='`ilref compile` and `.isa` give the listing; run with level="il"'
            )
        compiled = compile_program(self.ir, self.chip, bool(self.passes))
        compiled.code.symbols, compiled.code.heading = self.symbols, [declaration(each) for each in self.symbols]
        return compiled

    @_stage
    def gcn(self) -> GcnListing:
        """For a GCN chip: LLVM's listing, with its line of IL for each row, and its register counts."""
        from ilref.sim.gcn import gcn_listing

        return gcn_listing(self.lowered, self.chip)

    @lazy
    def isa(self) -> str:
        return self.gcn.text if self.chip.family == "gcn" else super().isa

    @property
    def code(self) -> Code:  # type: ignore[override]
        return self.compiled.code

    def _as_written(self) -> Program:
        """With its markers, which say what `dmov` moves."""
        return lower(self.module, ShortLowering) if self._is_pruned else self._short_whole

    def _to_port(self) -> Program:
        return self.whole

    def _stepped_lines(self, level: str) -> tuple[list[str], Code | None]:
        return (self.source_lines, None) if level == "il" else super()._stepped_lines(level)

    def _program(self, level: str, purpose: str) -> Program:
        if level == "isa":
            return super()._program(level, purpose)
        if purpose == "debug":
            return without_markers(to_machine(lower(self.module, SteppedLowering), self.chip))
        return self.lowered if purpose == "sanitize" else self._to_run

    @_compiling()
    def stages(self) -> list[tuple[str, str, str]]:
        """The name, a note and the IR's text: as lowered, and then with each pass added to those before it."""
        rows, before = [("lower", "each instruction as it was written", program_text(self.lowered))], self.lowered
        for count, name in enumerate(names := [name for name in PASSES if name in self.passes], 1):
            after = optimise(self._start_for(names[:count]), self.chip, names[:count])
            rows.append((name, changes(before, after), program_text(after)))
            before = after
        return rows


class AssembledKernel(Kernel):
    """Both levels run the machine code. Any `il_tokens` only describe its OpenCL arguments."""

    def __init__(self, code: Code, listing: str = "", il_tokens: bytes = b"", header: Header | None = None) -> None:
        from ilref.containers.gx2.describe import describe
        from ilref.isa.scanner import plain_lines

        super().__init__(code.chip, listing.splitlines())
        self.header = describe(code, plain_lines(listing), header)
        self.code, self.symbols, self.warnings = code, code.symbols, self.placed(code.warnings)
        if self.header:
            self.defaults |= self.header.constants()
        self._il_tokens = il_tokens

    def as_written(self) -> Kernel:
        twin = copy(self)
        vars(twin).pop("lifted", None)
        twin.code = replace(self.code, as_written=True)
        return twin

    @lazy
    def _described_by(self) -> Runnable:
        return compile(self._il_tokens)

    @property
    def _il(self) -> Runnable:
        return self._described_by if self._il_tokens else self

    @property
    def ir(self) -> Program:  # type: ignore[override]
        return self.lifted


@_compiling()
def compile(
    source: str | bytes, target: str | None = None, optimize: bool = True, skip: Collection[str] = ()
) -> CompiledKernel:
    """Compiles IL text or tokens. `skip` names passes to leave out."""
    skip = [skip] if isinstance(skip, str) else () if skip is None else skip
    if not isinstance(skip, Collection):
        raise wrong_type("skip", "a list of the names of passes", skip)
    if unknown := [name for name in skip if str(name) not in PASSES]:
        raise error(
            "unknown-pass", f"there is no pass {unknown[0]!r}", suggestion=f"the passes are {', '.join(PASSES)}"
        )
    try:
        module = reader.read(source, target)
    except Error:
        if not isinstance(source, str) or "il_cs" in source or not is_opencl(source):
            raise
        advice = "`ilref.load` compiles it, and `ilref.from_opencl` gives its IL"
        raise error("wrong-input", "this is OpenCL C, and `compile` takes IL", suggestion=advice) from None
    return CompiledKernel(module, [name for name in PASSES if optimize and name not in skip])


@_compiling()
def check(source: str | bytes, target: str | None = None) -> list[Diagnostic]:
    """Every error and warning in IL text or tokens."""
    try:
        module = reader.checked(source, target)
    except Error as fault:
        return fault.diagnostics
    if module.stage not in RUNNING_STAGES:
        return module.warnings
    try:
        return CompiledKernel(module, ()).warnings
    except Error as fault:
        # What ilref merely does not run is still sound IL.
        return module.warnings + [found for found in fault.diagnostics if found.code != "not-supported"]


@_compiling()
def assemble(
    listing: str, target: str | None = None, strict: bool = False, dialect: str | None = None
) -> AssembledKernel:
    """Encodes a listing exactly as written. A broken hardware rule is a warning, or with `strict` an error.

    The listing's own chip and dialect ("amd", "decaf" or "homebrew") are used unless others are given.
    """
    from ilref.isa import assembler, rules

    kernel = AssembledKernel(assembler.assemble(listing, target, strict, dialect), listing)
    rules.enforce(kernel.warnings if strict else [])
    return kernel


def disassemble(machine_code: bytes, target: str | None = None) -> str:
    """The listing of bare machine code, which is taken to be for Cypress unless a target is named."""
    from ilref.containers.packed import Packed

    return AssembledKernel(Packed("", target, machine_code).code()).isa
