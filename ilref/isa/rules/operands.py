"""The rules across the bundles of an ALU clause: what an operand may read, and for how long."""

from collections.abc import Iterator

from ilref.ir.attributes import LANES
from ilref.isa.kcache import kcache_place, kcache_window
from ilref.isa.model import (
    FIRST_TEMPORARY,
    GPRS,
    INDEX_LOOP,
    INDEX_SHARED,
    INDEX_SHARED_AR,
    INLINE,
    LDS_DIRECT,
    LITERAL,
    PARAMETERS,
    PS,
    PV,
    QUEUE_A,
    QUEUE_A_POP,
    QUEUE_B,
    QUEUE_B_POP,
    T_UNIT,
    UNITS,
    Alu,
    Bundle,
    Code,
    Source,
)
from ilref.isa.opcodes import EARLY_FAMILIES, opcodes, units
from ilref.isa.rules.fault import Fault, or_recompile
from ilref.isa.rules.slots import REDUCTIONS, operation_faults, port_faults, unit_faults

_PEEKS, _POPS = {QUEUE_A, QUEUE_B}, {QUEUE_A_POP, QUEUE_B_POP}
_USE_A_REGISTER = "write the value to a register and read that"


def _by_address(alu: Alu) -> bool:
    return alu.index_mode < INDEX_LOOP or alu.index_mode == INDEX_SHARED_AR


def is_never_forwarded(writer: Alu, reader: Alu, source: Source) -> bool:
    """The hardware forwards a fresh value only if both sides, or neither, go through the address register (EG 90)."""
    sides = (writer.rel, writer.index_mode), (source.rel, reader.index_mode)
    if source.sel >= FIRST_TEMPORARY or writer.gpr >= FIRST_TEMPORARY or source.chan != writer.chan:
        return False
    if any(rel and mode >= INDEX_SHARED for rel, mode in sides):
        return False
    return writer.write and sum(bool(rel) and mode < INDEX_LOOP for rel, mode in sides) == 1


def _constant_address(alu: Alu, bundle: Bundle) -> int | None:
    source = alu.sources[0]
    bits = dict(enumerate(bundle.literals)).get(source.chan) if source.sel == LITERAL else INLINE.get(source.sel)
    if bits is None or not alu.op.endswith("_INT") or alu.pred_sel > 1:
        return None
    return bits - (bits >> 31 << 32)


class ClauseRules:
    """What is alive so far in one ALU clause."""

    def __init__(self, code: Code, n: int, stage: str | None) -> None:
        self.code, self.n, self.stage = code, n, stage
        self.family = code.chip.family
        self.opcodes = opcodes(self.family)
        self.before: dict[int, Alu] = {}  # The bundle before, by unit.
        self.temporaries: set[tuple[int, int]] = set()
        self.has_address = False
        self.address: dict[int, int | None] = {}  # Each lane, where a constant was loaded.
        self.queued = [0, 0]

    def bundle_faults(self, bundle: Bundle) -> Iterator[tuple[Alu, Fault]]:
        placed = units(bundle, self.family)
        readers = [(unit, self._sources(alu)) for unit, alu in zip(placed, bundle.ops, strict=True)]
        selectors = {source.sel for _, sources in readers for source in sources}
        misplaced = list(unit_faults(bundle, placed, self.code.chip))
        yield from misplaced
        yield from operation_faults(bundle, placed, self.family)
        if all(fault.runs for _, fault in misplaced):
            yield from ((bundle.ops[0], fault) for fault in port_faults(bundle, readers, self.family))
        yield from ((bundle.ops[0], fault) for fault in self._sequence_faults(bundle, selectors))
        yield from self._address_faults(bundle)
        for alu, (unit, sources) in zip(bundle.ops, readers, strict=True):
            yield from ((alu, fault) for fault in self._stage_faults(alu))
            for source in sources:
                yield from ((alu, fault) for fault in self._source_faults(alu, unit, source, bundle))
        self._finish(bundle, placed, selectors)

    def end_faults(self) -> Iterator[Fault]:
        if any(self.queued):
            yield Fault(
                "lifetime-rule", "the clause ends with words in an LDS queue", "read each with QA.pop or QB.pop"
            )
        if self.has_address and self.family == "r600" and not self.code.cf[self.n]["uses_waterfall"]:
            yield Fault(
                "clause-rule", "the clause loads the address register", "add USES_WATERFALL", runs=True
            )  # R6 55

    def _sources(self, alu: Alu) -> tuple[Source, ...]:
        return alu.sources[: self.opcodes[alu.op].source_count]

    def _finish(self, bundle: Bundle, placed: list[int], selectors: set[int]) -> None:
        self.before = dict(zip(placed, bundle.ops, strict=True))
        if selectors & _POPS:
            self.queued = [max(0, count - 1) for count in self.queued]  # Either pop takes from both queues.
        for unit, alu in self.before.items():
            if alu.op.startswith("MOVA"):
                self.has_address = True
                self.address[unit % T_UNIT if self.family in EARLY_FAMILIES else 0] = _constant_address(alu, bundle)
            for queue in range(self.opcodes[alu.op].queued):
                self.queued[queue] += 1
            if alu.write and alu.gpr >= FIRST_TEMPORARY:
                self.temporaries.add((alu.gpr, alu.chan))

    def _sequence_faults(self, bundle: Bundle, selectors: set[int]) -> Iterator[Fault]:
        if selectors & _PEEKS and selectors & _POPS:
            message = "only some of the bundle's reads of the LDS queues pop"  # EG 109
            yield Fault("lifetime-rule", message, "pop with all of them or with none", runs=True)
        earlier = self.before.values()
        if any(alu.op.startswith("KILL") for alu in earlier) and not bundle.ops[0].op.startswith("KILL"):
            message = "the clause goes on after a kill, and does not see it"  # EG 84
            yield Fault("clause-rule", message, "start a new ALU clause here", runs=True)
        needs_pause = "relative_write" in self.code.chip.quirks and any(alu.rel and alu.write for alu in earlier)
        if needs_pause and any(alu.op != "NOP" for alu in bundle.ops):
            message = f"{self.code.chip.name} needs an idle bundle after a write to a relative register"  # Mesa
            yield Fault("chip-erratum", message, "put a bundle of NOPs before this one")

    def _stage_faults(self, alu: Alu) -> Iterator[Fault]:
        if alu.op.startswith("KILL") and self.stage not in ("ps", None):
            yield Fault("stage-rule", "only a pixel shader can kill", "use a branch")  # EG 84

    def _address_faults(self, bundle: Bundle) -> Iterator[tuple[Alu, Fault]]:
        """EG 68, 69 and 86."""
        loads = [alu for alu in bundle.ops if alu.op.startswith("MOVA")]
        lanes = set()
        for alu in bundle.ops:
            indexed = [source.sel for source in self._sources(alu) if source.rel] + [alu.gpr] * alu.rel
            if not indexed:
                continue
            if alu.index_mode < INDEX_SHARED and any(FIRST_TEMPORARY <= sel < GPRS for sel in indexed):
                yield alu, Fault("lifetime-rule", "a clause temporary cannot be indexed", "use ordinary registers")
            if not _by_address(alu):
                continue
            if loads or not self.has_address:
                advice = "put MOVA_INT in an earlier bundle of this clause, and none in this one"
                yield alu, Fault("lifetime-rule", "the address register is not ready", advice)
            lanes.add(alu.index_mode % INDEX_SHARED_AR)
            if len(lanes) > 1:
                advice = "move an operation to another bundle"
                yield alu, Fault("slot-rule", "a bundle uses one lane of the address register", advice)
        for alu in loads:
            if alu.write and self.family != "cayman":
                message = f"what {alu.op} writes to a register is undefined"
                yield alu, Fault("lifetime-rule", message, "write ____ as its destination")

    def _source_faults(self, alu: Alu, unit: int, source: Source, bundle: Bundle) -> Iterator[Fault]:
        sel = source.sel
        if sel < GPRS:
            yield from self._register_faults(alu, source)
        elif sel in (PV, PS):
            yield from self._forwarding_faults(source)
        elif sel == LITERAL:
            if source.chan >= len(bundle.literals):
                message = f"there is no literal in position {LANES[source.chan]}"
                yield Fault("literal-rule", message, "name the position that the literal has")
        elif sel in _PEEKS or sel in _POPS or sel in LDS_DIRECT:
            yield from self._share_faults(alu, unit, sel)
        elif place := kcache_place(sel, self.family):
            yield from self._kcache_faults(alu, source, *place)
        elif sel >= PARAMETERS and self.family not in EARLY_FAMILIES and not alu.op.startswith("INTERP"):
            yield Fault("slot-rule", "only interpolation reads a parameter", "use INTERP_LOAD_P0")  # EG 107

    def _register_faults(self, alu: Alu, source: Source) -> Iterator[Fault]:
        if source.rel and alu.index_mode >= INDEX_SHARED:
            return
        lane = LANES[source.chan]
        if source.sel >= FIRST_TEMPORARY and (source.sel, source.chan) not in self.temporaries:
            message = f"T{GPRS - 1 - source.sel}.{lane} has not been written in this clause"
            yield Fault("lifetime-rule", message, "carry the value between clauses in an ordinary register")
        for writer in (writer for writer in self.before.values() if is_never_forwarded(writer, alu, source)):
            written, read = self._number(writer.gpr, writer.rel, writer), self._number(source.sel, source.rel, alu)
            advice = "put another bundle between the two"
            if written is not None and written == read:
                message = f"the bundle before wrote R{read}.{lane} with another index, so this reads it stale"
                yield Fault("lifetime-rule", message, advice)
            elif None in (written, read) and writer.gpr == source.sel:  # The run checks these, whatever their bases.
                message = f"the bundle before wrote R{source.sel}.{lane} with another index, so this may read it stale"
                yield Fault("lifetime-rule", message, advice, runs=True)

    def _number(self, base: int, is_relative: bool, alu: Alu) -> int | None:
        """The register that an operand reaches, if that is known before the run."""
        index = self.address.get(alu.index_mode) if is_relative else 0
        return None if index is None else base + index

    def _forwarding_faults(self, source: Source) -> Iterator[Fault]:
        name, unit = (f"PV.{LANES[source.chan]}", source.chan) if source.sel == PV else ("PS", T_UNIT)
        maker = self.before.get(unit)
        if maker is None:
            why = f"unit {UNITS[unit]} was idle in the bundle before" if self.before else "the clause begins here"
            yield Fault("lifetime-rule", f"{name} holds nothing, because {why}", _USE_A_REGISTER)
        elif maker.op == "NOP" or maker.op.startswith("MOVA") or self.opcodes[maker.op].field == "lds":
            yield Fault("lifetime-rule", f"{name} holds nothing after {maker.op}", _USE_A_REGISTER)  # EG 89
        elif maker.op in REDUCTIONS and maker.op != "CUBE" and unit:
            message = f"{name} holds nothing, because {maker.op} forwards its result only in x"  # EG 85
            yield Fault("lifetime-rule", message, or_recompile("read PV.x"))

    def _share_faults(self, alu: Alu, unit: int, sel: int) -> Iterator[Fault]:
        if unit == T_UNIT:
            yield Fault("slot-rule", "unit t cannot read from the LDS", "use x, y, z or w")  # EG 106, LLVM
        if sel in LDS_DIRECT:
            if alu.bank_swizzle:
                yield Fault("gpr-port", "a direct LDS read needs its sources in order", "use VEC_012")  # EG 106
        elif not self.queued[sel in (QUEUE_B, QUEUE_B_POP)]:
            yield Fault(
                "lifetime-rule", "the LDS queue is empty", "put the LDS read in an earlier bundle of this clause"
            )

    def _kcache_faults(self, alu: Alu, source: Source, kcache_set: int, row: int) -> Iterator[Fault]:
        rows = min(2, kcache_window(self.code, self.n, kcache_set)[f"kcache_mode{kcache_set}"]) * 16
        if row >= rows:
            advice = f"lock it, as in KCACHE{kcache_set}(CB0:0-{row | 15})"
            yield Fault("kcache-rule", f"KC{kcache_set}[{row}] is outside what the clause locks", advice)
        if source.rel and alu.index_mode != INDEX_LOOP:
            yield Fault("kcache-rule", "the address register cannot index the constant cache", "read it with VFETCH")
