"""How the reference is divided: which overview lists each kind of record, and under which heading."""

from functools import cache

from ilref.spec import store
from ilref.spec.chips import chips
from ilref.spec.store import Record

OVERVIEW_OF_KIND = {
    "instruction": "reference/instructions",
    "register": "reference/registers",
    "modifier": "reference/registers",
    "isa": "reference/isa",
    "field": "reference/isa",
    "diagnostic": "reference/diagnostics",
    "chip": "reference/chips",
    "host": "reference/host",
    "builtin": "reference/opencl",
}
# Each instruction set, with the chip that stands for it.
FAMILIES = {
    "r600": ("R600", "rv670"),
    "r700": ("R700", "rv770"),
    "evergreen": ("Evergreen", "cypress"),
    "cayman": ("Cayman", "cayman"),
}
# By an instruction's `family`, a register's `class`, an opcode's `field`, a diagnostic's `severity`, or the kind.
TITLES = {
    "declaration": "Declarations",
    "move": "Moves and selects",
    "arithmetic": "Float arithmetic",
    "transcendental": "Roots, powers and angles",
    "compare": "Comparisons",
    "conversion": "Conversions",
    "integer": "Integers",
    "bit": "Bits",
    "int64": "64-bit integers",
    "double": "Doubles",
    "multimedia": "Packed bytes",
    "flow": "Control flow",
    "macro": "Macros",
    "sample": "Inputs and textures",
    "uav": "UAV memory",
    "srv": "Read-only buffers",
    "memory": "Other memory",
    "lds": "Local data share",
    "gds": "Global data share",
    "atomic": "Atomics",
    "sync": "Synchronisation",
    "derivative": "Derivatives",
    "interpolation": "Interpolation",
    "geometry": "Geometry shaders",
    "tessellation": "Tessellation",
    "special": "Special",
    "register/cal": "Registers",
    "modifier": "Modifiers",
    "register/graphics": "Graphics registers",
    "register": "Other registers",
    "field": "Fields of a listing",
    "isa/cf": "Control flow",
    "isa/cf_alu": "ALU clauses",
    "isa/cf_export": "Exports and memory writes",
    "isa/alu_op2": "ALU, up to two sources",
    "isa/alu_op3": "ALU, three sources",
    "isa/tex": "Texture fetches",
    "isa/vtx": "Vertex fetches",
    "isa/mem": "Memory reads",
    "isa/rat": "Random access targets",
    "isa/lds": "Local data share",
    "isa/gds": "Global data share",
    "diagnostic/error": "Errors",
    "diagnostic/warning": "Warnings",
    "chip": "Chips",
    "host/setup": "Starting, and errors",
    "host/device": "Devices",
    "host/resource": "Resources",
    "host/format": "Formats",
    "host/context": "Contexts, copies and events",
    "host/compiler": "The compiler and images",
    "host/launch": "Modules and launches",
    "host/extension": "Extensions",
    "host/brook": "Words from Brook+ and OpenCL",
    "builtin/work": "Work-items and groups",
    "builtin/math": "Math",
    "builtin/geometry": "Common and geometric",
    "builtin/test": "Tests and choices",
    "builtin/integer": "Integers",
    "builtin/data": "Types, memory and images",
}


def group_of(record: Record) -> str:
    if record["kind"] == "instruction":
        return record["family"]
    detail = record.get("field") or record.get("severity") or record.get("class") or record.get("family")
    key = f"{record['kind']}/{detail}"
    return key if key in TITLES else record["kind"]


def title_of(group: str) -> str:
    return TITLES.get(group, group.capitalize())


def anchor_of(group: str) -> str:
    return "group-" + group.replace("/", "-")


@cache
def groups(overview: str) -> dict[str, list[Record]]:
    """The records that one overview lists, by group."""
    found: dict[str, list[Record]] = {group: [] for group in TITLES}
    for kind in (kind for kind, page in OVERVIEW_OF_KIND.items() if page == overview):
        records = store.records(kind)
        for name in chips() if kind == "chip" else sorted(records, key=str.lower):
            found.setdefault(group_of(records[name]), []).append(records[name])
    return {group: records for group, records in found.items() if records}


def chips_with(record: Record) -> list[str]:
    """The names of the chips that have it. A GCN chip has none of these ISA opcodes."""
    has_isa = record["kind"] in ("isa", "field")
    return [name for name, chip in chips().items() if chip.has(record) and not (has_isa and chip.family == "gcn")]


def evidence_kinds(record: Record) -> list[str]:
    return list(dict.fromkeys(evidence["kind"] for evidence in record.get("evidence", ())))
