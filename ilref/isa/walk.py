"""A program as plain data for other people's tools, with forwarded values and constant-cache rows resolved."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ilref.ir.attributes import LANES
from ilref.ir.symbols import Symbol, constant_name, name_of
from ilref.isa.alu_text import selector_names
from ilref.isa.conventions import buffer_memory
from ilref.isa.encode import placed_fields
from ilref.isa.forms import POSITION_BASE
from ilref.isa.kcache import kcache_place, kcache_window
from ilref.isa.model import (
    CONSTANT_FILE,
    GPRS,
    INLINE,
    LITERAL,
    OMOD_SCALES,
    PS,
    PV,
    T_UNIT,
    UNITS,
    Alu,
    Bundle,
    Cf,
    Code,
    FetchOp,
    Fielded,
    Source,
)
from ilref.isa.opcodes import EARLY_FAMILIES, opcodes, units
from ilref.isa.words import layout_of

DEPTH_BASE = 61  # The ARRAY_BASE of a pixel's depth.
_INDEXES = ("AR.x", "AR.y", "AR.z", "AR.w", "AL", "shared", "shared+AR.x", "unknown")
_SELECTORS = "xyzw01?_"


@dataclass(frozen=True)
class Operand:
    kind: str  # "register", "constant", "literal", "forwarded" or "special".
    lanes: str = ""  # One lane, or a whole register's swizzle.
    register: int | None = None  # For a forwarded value, where its operation also wrote it.
    buffer: str | None = None
    row: int | None = None
    cached: bool = False  # A constant comes through the constant cache, or else from the constant file.
    bits: int | None = None
    bundle: int | None = None  # With `unit`, the operation that made a forwarded value.
    unit: str | None = None
    index: str | None = None  # What is added to the register or row when it runs.
    negate: bool = False
    absolute: bool = False
    name: str = ""

    def __str__(self) -> str:
        if self.kind == "register":
            text = f"R{self.register}{f'[{self.index}]' if self.index else ''}.{self.lanes}"
        elif self.kind == "constant":
            text = f"{self.buffer}[{f'{self.index}+' if self.index else ''}{self.row}].{self.lanes}"
        elif self.bits is not None:
            is_small = not 0x007FFFFF < self.bits < 0xFF800000  # Far likelier an integer than a denormal or a NaN.
            text = f"{struct.unpack('<i' if is_small else '<f', struct.pack('<I', self.bits))[0]:.9g}"
        else:
            text = self.name if self.kind == "special" else f"#{self.bundle}.{self.unit}"
        return "-" * self.negate + (f"|{text}|" if self.absolute else text)


@dataclass
class Instruction:
    """An ALU operation or a fetch. `fields` has the rest of a fetch's word."""

    opcode: str
    number: int  # That of its bundle or fetch in the listing.
    line: int
    destination: Operand | None
    sources: list[Operand]
    unit: str | None = None
    scale: float = 1.0
    clamp: bool = False
    predicate: bool | None = None  # It runs only where the predicate has this value.
    updates: list[str] = field(default_factory=list)  # "predicate" and "exec_mask".
    resource: str | None = None
    sampler: str | None = None
    name: str = ""  # The resource's.
    fields: dict[str, int] = field(default_factory=dict)


@dataclass
class Clause:
    """A control-flow instruction, with the bundles or fetches that it starts."""

    opcode: str
    number: int
    line: int
    fields: dict[str, int]
    bundles: list[list[Instruction]] = field(default_factory=list)
    fetches: list[Instruction] = field(default_factory=list)
    sources: list[Operand] = field(default_factory=list)  # What an export or a memory write sends, then any index.
    exports: list[str] = field(default_factory=list)  # Where each source of an export goes.

    @property
    def instructions(self) -> list[Instruction]:
        return [*(operation for bundle in self.bundles for operation in bundle), *self.fetches]


def walk(code: Code, symbols: Sequence[Symbol] = ()) -> list[Clause]:
    walker = _Walker(code, symbols)
    return [walker.clause(n, fields) for n, fields in enumerate(placed_fields(code))]


def operands_of(clauses: Iterable[Clause]) -> Iterator[Operand]:
    for clause in clauses:
        yield from clause.sources
        for instruction in clause.instructions:
            yield from filter(None, (instruction.destination, *instruction.sources))


def export_name(kind: int, base: int) -> str:
    """As a run names the result."""
    return ("depth" if base == DEPTH_BASE else f"o{base}", f"pos{base - POSITION_BASE}", f"param{base}", "")[kind]


def name_notes(code: Code, symbols: Sequence[Symbol]) -> dict[Cf | Alu | FetchOp, str]:
    """For each instruction that reads something with a name, those names."""
    walked: list[Clause | Instruction] = []
    for clause in walk(code, symbols):
        walked += [clause, *clause.instructions]
    notes = {}
    for instruction, each in zip(code.instructions(), walked, strict=True):
        names = [source.name for source in each.sources if source.kind != "special"]
        names += [each.name] if isinstance(each, Instruction) else []
        notes[instruction] = ", ".join(name for name in dict.fromkeys(names) if name and name.isprintable())
    return notes


class _Walker:
    def __init__(self, code: Code, symbols: Sequence[Symbol]) -> None:
        self.code, self.family, self.symbols = code, code.chip.family, symbols
        self.count = 0
        # The lanes that still hold their attribute, going down the listing.
        self.attributes = {
            (int(symbol.binding[1:]), lane): symbol.name
            for symbol in symbols
            if symbol.kind == "attribute" and symbol.binding.startswith("R") and symbol.name != symbol.binding
            for lane in LANES
        }

    def clause(self, n: int, placed: dict[str, int]) -> Clause:
        cf = self.code.cf[n]
        clause = Clause(self._mnemonic(cf), n, cf.line, self._fields(cf) | placed)
        for bundle in cf.bundles:
            clause.bundles.append(self._bundle(n, bundle, clause.bundles[-1] if clause.bundles else []))
            self.count += 1
        for fetch in cf.fetches:
            clause.fetches.append(self._fetch(fetch))
            self.count += 1
        if "rw_gpr" in clause.fields:
            self._transfer(cf, clause)
        return clause

    def _mnemonic(self, instruction: Alu | Fielded) -> str:
        return opcodes(self.family)[instruction.op].mnemonic

    def _fields(self, instruction: Fielded) -> dict[str, int]:
        hidden = ("reserved", "padding", "cf_inst", "fetch_inst")
        names = layout_of(instruction.op, self.family).widths
        return {name: int(instruction[name]) for name in names if not name.startswith(hidden)}

    def _register(self, gpr: int, lanes: str, index: str | None) -> Operand:
        names = {self.attributes.get((gpr, lane), "") for lane in lanes if lane in LANES}
        name = names.pop() if len(names) == 1 and not index else ""
        return Operand(
            "register", lanes, gpr, index=index, name=name and (f"{name}.{lanes}" if len(lanes) == 1 else name)
        )

    def _written(self, destination: Operand | None, lanes: Iterable[str]) -> None:
        if destination and destination.register is not None:
            for lane in lanes:
                self.attributes.pop((destination.register, lane), None)

    def _transfer(self, cf: Cf, clause: Clause) -> None:
        is_export = cf.op.startswith("EXPORT")
        masked = "".join(lane if cf["comp_mask"] >> n & 1 else "_" for n, lane in enumerate(LANES))
        for step in range(cf["burst_count"] + 1):
            lanes = _swizzle(cf, "sel") if is_export else masked
            clause.sources.append(self._register(cf["rw_gpr"] + step, lanes, "AL" if cf["rw_rel"] else None))
            clause.exports += [export_name(cf["type"], cf["array_base"] + step)] * is_export
        if not is_export and cf["type"] & 1:
            clause.sources.append(self._register(cf["index_gpr"], "x", None))

    def _bundle(self, n: int, bundle: Bundle, previous: list[Instruction]) -> list[Instruction]:
        operations = []
        for alu, unit in zip(bundle.ops, units(bundle, self.family), strict=True):
            opcode, index = opcodes(self.family)[alu.op], _INDEXES[alu.index_mode]
            sources = [
                replace(self._source(n, s, index if s.rel else None, bundle, previous), negate=s.neg, absolute=s.abs)
                for s in alu.sources[: opcode.source_count]
            ]
            destination = Operand("register", LANES[alu.chan], alu.gpr, index=index if alu.rel else None)
            written = destination if alu.write and opcode.field != "lds" else None
            operation = Instruction(opcode.mnemonic, self.count, alu.line, written, sources, UNITS[unit])
            operation.scale, operation.clamp = OMOD_SCALES[alu.omod], bool(alu.clamp)
            operation.predicate = alu.pred_sel == 3 if alu.pred_sel >= 2 else None
            operation.updates = ["predicate"] * alu.update_pred + ["exec_mask"] * alu.update_exec_mask
            operations.append(operation)
        for alu, operation in zip(bundle.ops, operations, strict=True):
            self._written(operation.destination, LANES[alu.chan])
        return operations

    def _source(self, n: int, source: Source, index: str | None, bundle: Bundle, before: list[Instruction]) -> Operand:
        sel, lane = source.sel, LANES[source.chan]
        if sel < GPRS:
            return self._register(sel, lane, index)
        if sel == LITERAL or sel in INLINE:
            return Operand("literal", bits=bundle.literals[source.chan] if sel == LITERAL else INLINE[sel])
        if sel in (PV, PS):
            unit = UNITS[source.chan if sel == PV else T_UNIT]
            kept = next((operation.destination for operation in before if operation.unit == unit), None)
            lane, register = (kept.lanes, kept.register) if kept and not kept.index else ("", None)
            return Operand("forwarded", lane, register, bundle=self.count - 1, unit=unit)
        if place := kcache_place(sel, self.family):
            kcache_set, row = place
            lock = kcache_window(self.code, n, kcache_set)
            buffer, row = f"cb{lock[f'kcache_bank{kcache_set}']}", row + 16 * lock[f"kcache_addr{kcache_set}"]
            index = index or ("AL" if lock[f"kcache_mode{kcache_set}"] == 3 else None)
        elif sel >= CONSTANT_FILE and self.family in EARLY_FAMILIES:
            buffer, row = "cb0", sel - CONSTANT_FILE
        else:
            return Operand("special", lane, name=selector_names(self.family)[sel])
        name = constant_name(self.symbols, buffer, row, source.chan)
        return Operand("constant", lane, buffer=buffer, row=row, cached=bool(place), index=index, name=name)

    def _fetch(self, fetch: FetchOp) -> Instruction:
        fields = self._fields(fetch)
        read = "".join(_SELECTORS[fields[key]] for lane in LANES if (key := f"src_sel_{lane}") in fields)
        source = self._register(fetch["src_gpr"], read, "AL" if fetch["src_rel"] else None)
        walked = Instruction(self._mnemonic(fetch), self.count, fetch.line, None, [source], fields=fields)
        if "dst_gpr" in fields and fetch.op != "VTX_SEMANTIC":
            lanes = _swizzle(fetch, "dst_sel")
            walked.destination = Operand("register", lanes, fetch["dst_gpr"], index="AL" if fetch["dst_rel"] else None)
            self._written(walked.destination, (lane for lane, got in zip(LANES, lanes, strict=True) if got != "_"))
        number = fields.get("resource_id", fields.get("buffer_id"))
        if number is not None and not fetch.op.startswith(("SET_", "GET_GRADIENTS")):
            walked.resource = memory.name if (memory := buffer_memory(number)) else None
            walked.sampler = f"s{fields['sampler_id']}" if "sampler_id" in fields else None
            walked.name = name_of(self.symbols, walked.resource or "")
        return walked


def _swizzle(instruction: Fielded, prefix: str) -> str:
    return "".join(_SELECTORS[selector] for selector in instruction.swizzle(prefix))
