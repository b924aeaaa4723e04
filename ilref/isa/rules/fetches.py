"""The rules of a clause as a whole: its length, its place, and which fetches it may hold in which order."""

from collections.abc import Iterator

from ilref.ir.attributes import LANES
from ilref.isa.model import FIRST_TEMPORARY, Cf, FetchOp, Fielded
from ilref.isa.opcodes import bundle_size, may_share_clause, opcodes
from ilref.isa.rules.fault import Fault, or_recompile
from ilref.isa.usage import lanes_read, lanes_written, registers_named
from ilref.spec.chips import Chip
from ilref.spec.store import records

MAX_ALU_SLOTS = 128
# What a texture opcode takes from earlier fetches, by the name of the source in its record.
_SETTERS = {
    "horizontal": ("SET_GRADIENTS_H", "KEEP_GRADIENTS"),
    "vertical": ("SET_GRADIENTS_V", "KEEP_GRADIENTS"),
    "offsets": ("SET_TEXTURE_OFFSETS",),
}


def clause_faults(cf: Cf, chip: Chip) -> Iterator[tuple[Fielded, Fault]]:
    family = chip.family
    most = 8 if family == "r600" else 16
    if len(cf.fetches) > most:
        yield cf, Fault("clause-rule", f"a clause holds at most {most} fetches", "split it in two")
    if sum(map(bundle_size, cf.bundles)) > MAX_ALU_SLOTS:
        yield cf, Fault("clause-rule", f"a clause holds at most {MAX_ALU_SLOTS} slots", "split it in two")
    if cf.fetches and cf["addr"] % 2:
        yield cf, Fault("clause-rule", "a fetch clause starts at an even address", "leave out its ADDR")  # EG 401
    for instruction in (cf, *cf.fetches):
        if any(gpr >= FIRST_TEMPORARY for gpr in registers_named(instruction, family)):
            message = f"{instruction.op} names a clause temporary, which only ALU clauses have"
            yield instruction, Fault("lifetime-rule", message, f"use a register below R{FIRST_TEMPORARY}")
    fetched: set[tuple[int, int]] = set()
    for count, fetch in enumerate(cf.fetches):
        yield from ((fetch, fault) for fault in _fetch_faults(fetch, cf.op, cf.fetches[:count][-most:], family))
        # Mesa and LLVM both start a new clause here. Only the LDS of R700 works through a clause in order (R7 97).
        if not fetch.op.startswith("LOCAL_DS"):
            for gpr, lane in sorted(lanes_read(fetch, family) & fetched)[:1]:
                message = f"{fetch.op} reads R{gpr}.{LANES[lane]}, which a fetch of the same clause writes"
                yield fetch, Fault("clause-rule", message, "start a new clause here")
        fetched |= lanes_written(fetch, family)


def _fetch_faults(fetch: FetchOp, clause: str, earlier: list[FetchOp], family: str) -> Iterator[Fault]:
    field = opcodes(family)[fetch.op].field
    if field == "gds" or fetch.op == "TF_WRITE":
        allowed: tuple[str, ...] = ("GDS",)
    else:
        needs_texture_cache = field == "tex" or fetch.op.startswith(("LOCAL_DS", "GET_BUFFER"))  # R7 97, EG 362
        allowed = ("TEX",) if needs_texture_cache else ("TEX", "VTX")  # R7 349
    if not clause.startswith(allowed):
        advice = f"give it a {allowed[0]} clause"
        advice = or_recompile(advice) if fetch.op.startswith("LOCAL_DS") else advice
        yield Fault("clause-rule", f"{fetch.op} cannot be in this kind of clause", advice)
    if earlier and not may_share_clause(earlier[-1].op, fetch.op, family):
        message = f"R700 cannot have {fetch.op} and {earlier[-1].op} in one clause"
        yield Fault("clause-rule", message, "start a new clause here", runs=True)
    for name in records("isa")[fetch.op].get("sources", ()) if field == "tex" else ():
        if name in _SETTERS and not any(other.op in _SETTERS[name] for other in earlier):
            setter = _SETTERS[name][0]  # Mesa
            yield Fault("clause-rule", f"{fetch.op} has no {setter} before it in its clause", f"put {setter} there")
