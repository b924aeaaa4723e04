"""One program as a file holds it, and what the readers of all formats share."""

from typing import NamedTuple

from ilref.containers.gx2.header import Header
from ilref.errors import Diagnostic, Error, error
from ilref.ir.memory import Memory
from ilref.isa.decode import decode
from ilref.isa.fitting import decode_unnamed
from ilref.isa.model import Code
from ilref.isa.opcodes import gcn_error
from ilref.spec.chips import chip


class Origin(NamedTuple):
    """A line of the C source that a program was found in."""

    file: str  # Empty unless it was included.
    line: int
    text: str

    def placed(self, found: Diagnostic) -> Diagnostic:
        return Diagnostic(
            found.severity, found.code, found.message, self.line, 0, self.text, found.suggestion, self.file
        )


class Packed(NamedTuple):
    """A program has machine code, IL tokens or both, or else it is the text in `source`."""

    name: str  # Empty where the file is the program.
    target: str | None  # The chip that the file names, if it does.
    machine_code: bytes = b""
    il_tokens: bytes = b""
    stage: str | None = None
    tables: tuple[tuple[str, bytes], ...] = ()  # Constant buffers that come with the program, by name.
    source: str = ""  # IL text or a listing.
    header: Header | None = None  # A Wii U shader's.
    buffers: tuple[tuple[int, tuple[Memory, int]], ...] = ()  # As `Code.buffers`.
    origins: tuple[Origin, ...] = ()  # Of each line of `source`, if that was a string in C.
    faults: tuple[Diagnostic, ...] = ()  # Why `source` cannot be compiled as it is.

    @property
    def is_gcn(self) -> bool:
        return self.target is not None and chip(self.target).family == "gcn"

    def code(self, target: str | None = None) -> Code:
        """The decoded machine code, for the file's own chip unless another is named."""
        if self.is_gcn and self.name:
            raise gcn_error(f"{self.name} was compiled to GCN code")
        named = target or self.target
        code = decode(self.machine_code, chip(named)) if named else decode_unnamed(self.machine_code)
        code.stage, code.buffers = self.stage, dict(self.buffers)
        return code


def damaged(offset: int, message: str) -> Error:
    return error("bad-container", f"at offset {offset:#x}, {message}")


def part(data: bytes, offset: int, size: int, what: str, base: int = 0) -> bytes:
    if offset + size > len(data):
        raise damaged(base + offset, f"{what} of {size} bytes runs past the end")
    return data[offset : offset + size]
