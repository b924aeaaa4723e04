"""The kinds of record. A new kind is a row here, and a class in `shapes.py` if it has keys of its own."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeGuard

    from ilref.spec.shapes import Builtin, Host, Instruction, Opcode, Record, Register, Section


class Kind:
    def __init__(
        self, folder: str, title: str, language: str, prior: float = 1, shape: str = "Record", required: str = ""
    ) -> None:
        self.folder = folder  # Under `records/`.
        self.title = title
        self.language = (
            language  # The table of names that finds it, `il`, `isa` or `opencl`; with none it has no entry.
        )
        self.prior = prior  # Its weight in a search. A reader who does not say otherwise wants IL.
        self.shape = shape  # Its class in `shapes.py`.
        self.required = required.split()  # Keys that it must have, though other kinds need not.


# Where two records answer to one name, the earlier kind wins.
KINDS = {
    "instruction": Kind("instructions", "IL instruction", "il", 1, "Instruction", "family class status evidence"),
    "register": Kind("registers", "IL register", "il", 1, "Register", "enum token class status evidence"),
    "modifier": Kind("modifiers", "IL modifier", "il"),
    "isa": Kind("isa", "ISA opcode", "isa", 0.78, "Opcode", "status evidence"),
    "field": Kind("fields", "ISA listing field", "isa", 0.85),
    "routine": Kind("routines", "Routine", "", required="operation"),
    "diagnostic": Kind("diagnostics", "Diagnostic", "il", 0.68, "Finding"),
    "chip": Kind("chips", "Chip", "il", 0.8, "ChipRecord"),
    "host": Kind("host", "CAL host", "il", 0.7, "Host", "family evidence"),
    "builtin": Kind("builtins", "OpenCL C built-in", "opencl", 0.38, "Builtin", "family evidence examples"),
}


def is_instruction(record: Record) -> TypeGuard[Instruction]:
    return record["kind"] == "instruction"


def is_opcode(record: Record) -> TypeGuard[Opcode]:
    return record["kind"] == "isa"


def is_host(record: Record) -> TypeGuard[Host]:
    return record["kind"] == "host"


def is_builtin(record: Record) -> TypeGuard[Builtin]:
    return record["kind"] == "builtin"


def has_rules(record: Record) -> TypeGuard[Instruction | Register]:
    return "rules" in record


def is_section(record: Record) -> TypeGuard[Section]:
    return "id" not in record
