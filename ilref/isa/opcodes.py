"""What the ISA records say about each opcode, arranged for the tools that read and write machine code."""

from functools import cache
from typing import NamedTuple

from ilref.errors import Error, error
from ilref.isa.model import LDS_DIRECT, LITERAL, T_UNIT, Alu, Bundle
from ilref.spec.chips import Chip
from ilref.spec.store import records

ALU_FIELDS = ("alu_op2", "alu_op3", "lds")
CF_FIELDS = ("cf", "cf_alu", "cf_export")
FETCH_FIELDS = ("tex", "vtx", "mem", "gds")
FETCH_CLAUSES = frozenset({"TEX", "TEX_ACK", "VTX", "VTX_ACK", "VTX_TC", "VTX_TC_ACK", "GDS"})
# These only say that another field holds the opcode.
ESCAPES = frozenset({"LDS_IDX_OP", "MEM", "MEM_GDS"})
EARLY_FAMILIES = ("r600", "r700")


class Opcode(NamedTuple):
    name: str
    field: str
    number: int
    mnemonic: str  # The manuals' name. The record's differs where two opcodes share one.
    listing: str  # The name that AMD's listings use.
    source_count: int
    slots: str
    queued: int  # The words that it leaves in the LDS queues.
    builds_on: int  # If its last source is another slot's result, how many units above that slot is.


@cache
def opcodes(family: str) -> dict[str, Opcode]:
    """The opcodes of a family, by the name of their record."""
    found = {}
    for name, record in records("isa").items():
        if family in record["numbers"]:
            mnemonic: str = record.get("mnemonic", name)
            found[name] = Opcode(
                name,
                record["field"],
                record["numbers"][family],
                mnemonic,
                record.get("listing") or mnemonic,
                record.get("source_count", 0),
                record.get("slots", {}).get(family, ""),
                record.get("queued", 0),
                record["builds_on"]["distance"] if "builds_on" in record else 0,
            )
    return found


@cache
def numbered(family: str) -> dict[tuple[str, int], Opcode]:
    """The opcodes of a family, by their field and its value."""
    return {(opcode.field, opcode.number): opcode for opcode in opcodes(family).values()}


def require_vliw(chip: Chip) -> None:
    if chip.family == "gcn":
        raise gcn_error(f"{chip.name} runs GCN code")


def gcn_error(finding: str) -> Error:
    return error(
        "gcn-code",
        f"{finding}, and ilref knows only the R600 to Cayman instruction sets",
        suggestion="use the kernel's IL instead, or a target such as cypress",
    )


def starts_alu_clause(op: str, family: str) -> bool:
    return opcodes(family)[op].field == "cf_alu" and op != "ALU_EXTENDED"


def may_share_clause(first: str, second: str, family: str) -> bool:
    """R700 keeps memory reads apart from every other kind of fetch (R7 95)."""
    return family != "r700" or first.startswith("RD_") == second.startswith("RD_")


def units(bundle: Bundle, family: str) -> list[int]:
    """The unit that the hardware gives each operation: 0 to 3 for x to w, or T_UNIT."""
    table = opcodes(family)
    found: list[int] = []
    for alu in bundle.ops:
        slots = table[alu.op].slots
        found.append(T_UNIT if slots == "trans" or (slots == "any" and alu.chan in found) else alu.chan)
    return found


def operations(bundle: Bundle, family: str) -> list[dict[int, Alu]]:
    """The slots that work together as one operation, by unit. Most operations are a single slot."""
    table = opcodes(family)
    found: dict[object, dict[int, Alu]] = {}
    for unit, alu in zip(units(bundle, family), bundle.ops, strict=True):
        slots = table[alu.op].slots
        key = (alu.op, unit // 2) if slots == "pair" else alu.op if slots in ("triple", "quad") else alu
        found.setdefault(key, {})[unit] = alu
    return list(found.values())


def literal_slots(bundle: Bundle) -> int:
    """How many 64-bit slots of literals the hardware expects after a bundle."""
    slots = 0
    for alu in bundle.ops:
        for source in alu.sources:
            if source.sel == LITERAL:
                slots = max(slots, source.chan // 2 + 1)
            elif source.sel in LDS_DIRECT:
                slots = max(slots, 1)
    return slots


def bundle_size(bundle: Bundle) -> int:
    """Slots filled, literals included."""
    return len(bundle.ops) + max(literal_slots(bundle), (len(bundle.literals) + 1) // 2)
