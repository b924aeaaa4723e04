"""Static counts of a machine program, compiled or assembled. Each instruction counts once, however often it runs."""

from collections import Counter
from dataclasses import dataclass

from ilref.isa.footer import lds_size
from ilref.isa.model import FIRST_TEMPORARY, UNITS, Cf, Code
from ilref.isa.opcodes import opcodes, units
from ilref.isa.usage import gprs_used, stack_needed
from ilref.vliw.memory import ACKNOWLEDGED, ROW


@dataclass(frozen=True)
class Stats:
    alu_bundles: int
    alu_ops: int  # Occupied slots, so a DOT4 counts as four.
    unit_ops: dict[str, int]  # The same, for each of x, y, z, w and t.
    packing: float  # The share of the slots that are occupied.
    gprs: int
    temporaries: int  # How many of T0 to T3 are written.
    fetches: int
    writes: int  # Exports and writes to memory.
    alu_clauses: int
    fetch_clauses: int
    cf_instructions: int
    stack: int  # STACK_SIZE.
    scratch: int  # Rows of 16 bytes, for each work-item.
    lds: int  # Bytes for each group, where the program says.

    @property
    def clauses(self) -> int:
        return self.alu_clauses + self.fetch_clauses


def stats(code: Code) -> Stats:
    family, bundles = code.chip.family, list(code.bundles())
    names = UNITS[:4] if family == "cayman" else UNITS
    occupied = Counter(unit for bundle in bundles for unit in units(bundle, family))
    transfers = [cf for cf in code.cf if opcodes(family)[cf.op].field == "cf_export"]
    reads = sum(_is_read(cf, family) for cf in transfers)
    stores = sum(fetch.op == "LOCAL_DS_WRITE" for fetch in code.fetches())
    sizes = code.interface.sizes if code.interface else {}
    scratch_ends = [cf["array_base"] + cf["array_size"] + 1 for cf in transfers if cf.op == "MEM_SCRATCH"]
    return Stats(
        alu_bundles=len(bundles),
        alu_ops=occupied.total(),
        unit_ops={name: occupied[unit] for unit, name in enumerate(names)},
        packing=occupied.total() / (len(names) * len(bundles)) if bundles else 0.0,
        gprs=gprs_used(code) if code.gprs is None else code.gprs,
        temporaries=len({op.gpr for b in bundles for op in b.ops if op.write and op.gpr >= FIRST_TEMPORARY}),
        fetches=sum(len(cf.fetches) for cf in code.cf) + reads - stores,
        writes=sum(cf["burst_count"] + 1 for cf in transfers if not _is_read(cf, family)) + stores,
        alu_clauses=sum(bool(cf.bundles) for cf in code.cf),
        fetch_clauses=sum(bool(cf.fetches) for cf in code.cf),
        cf_instructions=len(code.cf),
        stack=stack_needed(code) if code.stack_size is None else code.stack_size,
        scratch=sizes["scratch"] // ROW if "scratch" in sizes else max(scratch_ends, default=0),
        lds=lds_size(code),
    )


def _is_read(cf: Cf, family: str) -> bool:
    """R600 reads memory with the instruction that writes it."""
    return family == "r600" and cf.op.startswith("MEM_") and bool(cf["type"] & ACKNOWLEDGED)
