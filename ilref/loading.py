"""Makes a kernel from whatever a file holds."""

from collections.abc import Collection

from ilref.errors import error, wrong_type
from ilref.il import reader
from ilref.isa import decode, footer
from ilref.isa.assembler import is_listing
from ilref.isa.containers import is_container, is_il, open_binary
from ilref.kernel import AssembledKernel, Kernel, assemble, compile
from ilref.spec.chips import chip


def form_of(data: str | bytes) -> str:
    """What `load` takes the data for: "il" (text or tokens), "listing", "container" or "binary"."""
    if not isinstance(data, str):
        if is_container(data):
            return "container"
        if reader.is_tokens(data):
            return "il" if is_il(data) else "binary"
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
    if not isinstance(data, str | bytes | bytearray | memoryview):
        raise wrong_type("what is loaded", "text or bytes", data)
    data = data if isinstance(data, str) else bytes(data)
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
