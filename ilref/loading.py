"""Opens any file: `programs` finds what it holds, and `kernel_of` and `text_of` turn one of those into something."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ilref.containers import foreign, listings, mesa
from ilref.containers.elf import is_il
from ilref.containers.packed import Packed
from ilref.containers.unpack import has_programs_in_arrays, is_container, open_binary, programs_in_arrays
from ilref.embedded import finding
from ilref.errors import Diagnostic, Error, error, wrong_type
from ilref.il import reader
from ilref.ir.interpreter_limits import uncollected
from ilref.isa import assembler, rules
from ilref.isa.assembler import is_listing
from ilref.kernel import AssembledKernel, Kernel, compile
from ilref.opencl.linemap import CLine, LineMap
from ilref.opencl.recognise import is_opencl, is_part_of_opencl
from ilref.text import decoded

_OPENCL = "opencl"  # The `stage` of a program whose source is OpenCL C.
_IL_VERSION = re.compile(r"(?:^|\r)[ \t\ufeff]*+il_[a-z]s(?![a-z])", re.IGNORECASE | re.MULTILINE)
_IL_TARGET = re.compile(r"^; \.target (\w++)[ \t\r]*+$", re.MULTILINE)  # As a recorded launch has it.


class Build(NamedTuple):
    """How C is preprocessed. By default `#include` reads nothing, for the text may be a stranger's."""

    options: Sequence[str] | str = ()
    read_files: bool = False
    filename: str = ""
    only: str | None = None  # The one kernel that is wanted, so that functions which it does not use can be skipped.


_NO_OPTIONS = Build()


def form_of(data: str | bytes) -> str:
    """What `load` takes the data for: "il" (text or tokens), "opencl", "listing", "container", "binary", "foreign",
    or "host", which is a program or its source with IL inside.
    """
    if not isinstance(data, str):
        if finding.is_executable(data):
            return "host"
        if is_container(data):
            return "container"
        if foreign.foreign_file(data):
            return "foreign"
        if reader.is_tokens(data):
            return "il" if is_il(data) else "binary"
    text = decoded(data)
    if finding.is_host_source(text):
        return "host"
    if "il_" in text.lower() and _IL_VERSION.search(text):
        return "il"
    if is_opencl(text):
        return "opencl"
    if mesa.is_dump(text) or has_programs_in_arrays(text):
        return "container"
    if foreign.foreign_text(text):
        return "foreign"
    return "listing" if is_listing(text) else "opencl" if is_part_of_opencl(text) else "il"


def programs(data: str | bytes, build: Build = _NO_OPTIONS, target: str | None = None) -> list[Packed]:
    """Every program in a file. There is at least one."""
    if not isinstance(data, str | bytes | bytearray | memoryview):
        raise wrong_type("what is loaded", "text or bytes", data)
    data = data if isinstance(data, str) else bytes(data)
    match form_of(data), data:
        case "container", bytes(packed) if is_container(packed):
            return open_binary(packed)
        case "container", _:
            return list(mesa.programs(decoded(data))) or programs_in_arrays(decoded(data))
        case "foreign", _ if refusal := foreign.refusal(data):
            raise refusal
        case "binary", bytes(code):
            return [Packed("", None, code)]
        case "il", bytes(tokens) if reader.is_tokens(tokens):
            return [Packed("", None, il_tokens=tokens)]
        case "opencl", _:
            from ilref.opencl.compiler import kernel_names

            text = decoded(data)
            names = kernel_names(text, build.options, target, read_files=build.read_files, only=build.only)
            return [Packed(name, None, stage=_OPENCL, source=text) for name in names]
        case "host", _:
            return finding.programs(data, build.options, build.read_files)
        case "listing", _:
            return listings.programs(decoded(data))
    return [Packed("", None, source=decoded(data))]


def named(found: Sequence[Packed], name: str | None) -> list[Packed]:
    """Those that have this name, or with `None` all of them."""
    if chosen := [program for program in found if name in (None, program.name)]:
        return chosen
    advice = f"it has {_names(found)}" if found[0].name else "it is a single program, with no name"
    raise error("bad-container", f"the file has no program {name!r}", suggestion=advice)


def _names(found: Sequence[Packed]) -> str:
    return ", ".join(dict.fromkeys(program.name for program in found))


def kernel_of(
    program: Packed,
    target: str | None = None,
    optimize: bool = True,
    skip: Collection[str] = (),
    dialect: str | None = None,
    build: Build = _NO_OPTIONS,
) -> Kernel:
    """For the program's own chip unless another is named, and with its tables bound."""
    kernel: Kernel
    if program.origins or program.faults:
        kernel = _from_host(program, target, optimize, skip)
    elif program.stage == _OPENCL:
        kernel = compile(text_of(program, target, True, build), target, optimize, skip)
    elif program.machine_code and not (program.is_gcn and program.il_tokens):
        kernel = AssembledKernel(program.code(target), il_tokens=program.il_tokens, header=program.header)
        kernel.warnings = [*kernel.warnings, *rules.check(kernel.code)]
    elif is_listing(program.source):
        code = assembler.assemble(program.source, target or program.target, dialect=dialect)
        kernel = AssembledKernel(code, program.source, program.il_tokens)
    else:
        stated = _IL_TARGET.search(program.source)
        kernel = compile(program.source or program.il_tokens, target or (stated and stated[1]), optimize, skip)
    kernel.defaults |= dict(program.tables)
    return kernel


def _from_host(program: Packed, target: str | None, optimize: bool, skip: Collection[str]) -> Kernel:
    """Its findings name the lines of the C that it was a string in."""
    if program.faults:
        raise Error(*program.faults)
    places = LineMap([])
    places.lines = {number: CLine(*origin) for number, origin in enumerate(program.origins, 1)}
    try:
        kernel = compile(program.source, target, optimize, skip)
    except Error as fault:
        for diagnostic in fault.diagnostics:
            places.point(diagnostic)
        raise
    kernel.line_map = places
    return kernel


def text_of(program: Packed, target: str | None = None, il: bool = False, build: Build = _NO_OPTIONS) -> str:
    """What a person reads or edits: the source or a listing, or with `il` the IL that lies beside machine code."""
    from ilref.il.format import format_source

    if program.stage == _OPENCL and il:
        from ilref.opencl.compiler import from_opencl

        (options, read_files, filename, only), source, name = build, program.source, program.name
        return from_opencl(
            source, name, options, target, read_files=read_files, filename=filename, check_unused=not only
        )
    if program.stage == _OPENCL:
        return program.source
    if program.il_tokens and (il or not program.machine_code):
        return format_source(program.il_tokens)
    if il and (program.machine_code or is_listing(program.source)):
        raise error("bad-container", f"{program.name or 'this program'} holds no IL")
    if program.source:
        return program.source.lstrip("\n") if program.name else program.source
    try:
        return AssembledKernel(program.code(target), header=program.header).isa
    except Error as failure:
        if program.il_tokens:
            failure.diagnostics[0].suggestion = "the file also holds its IL, which `ilref disasm --il` prints"
        raise


@uncollected
def load(
    data: str | bytes,
    target: str | None = None,
    optimize: bool = True,
    skip: Collection[str] = (),
    name: str | None = None,
    dialect: str | None = None,
    *,
    options: Sequence[str] | str = (),
    read_files: bool = True,
    filename: str = "",
) -> Kernel:
    """A kernel from any file that ilref reads: its program `name`, or else its first, with a warning of the rest.

    The last three are for C, as in `from_opencl`.
    """
    build = Build(options, read_files, filename, name)
    found = programs(data, build, target)
    program = named(found, name)[0]
    kernel = kernel_of(program, target, optimize, skip, dialect, build)
    if name is None and (others := _names([other for other in found if other.name != program.name])):
        message = f"this is {program.name}; the file also has {others}"
        advice = "choose with --program, or in Python with `name=`"
        kernel.warnings = [Diagnostic("warning", "other-programs", message, suggestion=advice), *kernel.warnings]
    return kernel
