"""Writes scheduled and allocated blocks as ALU clauses, fetch clauses and exports."""

from __future__ import annotations

from functools import cache

from ilref.ir.attributes import NO_MODIFIERS
from ilref.isa import model
from ilref.isa.conventions import DISCARD_T, DISCARD_VECTOR
from ilref.isa.model import Alu, Bundle, Cf, FetchOp, Source, swizzle_fields
from ilref.isa.opcodes import may_share_clause
from ilref.spec.store import records
from ilref.vliw.bundle import Draft
from ilref.vliw.constants import INLINE_SELECTORS, LINE_ROWS, Line, windows
from ilref.vliw.graph import Task
from ilref.vliw.machine import PREDICATE, Compute, Constant, Operand, Reg, Role, Transfer, Vector, registers
from ilref.vliw.memory import ACKNOWLEDGED
from ilref.vliw.schedule import Clause
from ilref.vliw.vectors import SELECTED_CONSTANTS

_FORWARDED = (*(Source(model.PV, unit) for unit in range(model.T_UNIT)), Source(model.PS))
_plain_source = cache(Source)  # There are few, and finding one is quicker than making it.


def alu_clause(clause: Clause) -> Cf:
    cf = Cf("ALU", line=clause.bundles[0].tasks[0].op.line)
    selectors: dict[Line, int] = {}
    for number, window in enumerate(windows(clause.lines)):
        bank, line = window[0]
        cf.fields |= {f"kcache_bank{number}": bank, f"kcache_mode{number}": len(window), f"kcache_addr{number}": line}
        selectors |= {held: model.KCACHE[number] + LINE_ROWS * place for place, held in enumerate(window)}
    for draft in clause.bundles:
        literals: list[int] = []
        ops = []
        for unit, task, part, swizzle in draft.seats():
            ops.append(alu := _slot(draft, unit, task, part, selectors, literals))
            alu.bank_swizzle = swizzle
        if draft.needs_filler:
            filler = Alu("NOP", chan=ops[-1].chan, write=False, line=ops[-1].line)
            ops[:-1] = sorted([*ops[:-1], filler], key=lambda alu: alu.chan)
        cf.bundles.append(Bundle(ops, tuple(literals)))
    return cf


def _slot(draft: Draft, unit: int, task: Task, number: int, selectors: dict[Line, int], literals: list[int]) -> Alu:
    op = task.op
    assert isinstance(op, Compute) and task.shape
    part = task.shape.parts[number]
    sources: list[Source] = []
    for place in part.sources:
        operand = op.sources[place]
        if type(operand) is not Reg:
            sources.append(_source(operand, selectors, literals))
        elif operand in draft.forwarded:
            sources.append(_FORWARDED[draft.forwarded[operand]])
        else:
            sources.append(_plain_source(operand.gpr, operand.chan))
    alu = Alu(op.name, (), 0, draft.channels[unit], False, op.line)
    alu.lds_offset, alu.watches = op.lds_offset, op.watches
    if part.result is None and (builds_on := records("isa")[op.name].get("builds_on")):
        alu.op = builds_on["opcodes"][0]
    if (modifiers := op.modifiers) is not NO_MODIFIERS:
        for at, place in enumerate(part.sources):
            if (modifiers.negate | modifiers.absolute) >> place & 1:
                sources[at] = _signed(sources[at], modifiers.negate >> place & 1, modifiers.absolute >> place & 1)
        alu.clamp, alu.omod = modifiers.clamp, model.OMOD_SCALES.index(modifiers.scale)
    alu.sources = tuple(sources)
    result = None if part.result is None else op.results[part.result]
    if op.shared is not None:
        alu.gpr, alu.write, alu.rel = op.shared, True, True
    elif result and result.gpr is not None and result.chan == alu.chan:
        alu.gpr, alu.write = result.gpr, True
    elif _always_writes(op.name):
        alu.gpr, alu.write = DISCARD_T if unit == model.T_UNIT else DISCARD_VECTOR, True
    elif unit == model.T_UNIT and op.role is not Role.IN_T and (draft.units[0] or not task.shape.vector):
        alu.chan = 0  # As AMD has it, where that cannot send the operation to unit x.
    if op.memory and (alu.rel or any(source.rel for source in sources)):
        alu.index_mode = model.INDEX_SHARED
    alu.update_exec_mask = alu.update_pred = op.role is PREDICATE
    return alu


@cache
def _signed(source: Source, negate: int, absolute: int) -> Source:
    return source._replace(neg=bool(negate), abs=bool(absolute))


@cache
def _always_writes(name: str) -> bool:
    return bool(records("isa")[name]["field"] == "alu_op3")


def _source(operand: Operand, selectors: dict[Line, int], literals: list[int]) -> Source:
    """Of what is in no register."""
    if isinstance(operand, Constant):
        line, row = divmod(operand.row, LINE_ROWS)
        return _plain_source(selectors[operand.bank, line] + row, operand.chan)
    if isinstance(operand, Source):
        return operand
    assert isinstance(operand, int)
    if operand in INLINE_SELECTORS:
        return _plain_source(INLINE_SELECTORS[operand])
    if operand not in literals:
        literals.append(operand)
    return _plain_source(model.LITERAL, literals.index(operand))


def _place(reg: Reg) -> tuple[int, int]:
    assert reg.gpr is not None and reg.chan is not None
    return reg.gpr, reg.chan


class TransferWriter:
    """Appends transfers to the control-flow list, sharing fetch clauses and waiting for writes where it must."""

    def __init__(self, cf: list[Cf], family: str) -> None:
        self.cf, self.family = cf, family
        self.clause: Cf | None = None
        self.fetched: set[tuple[int, int]] = set()  # What the open clause writes.
        self.unacknowledged = False

    def start_block(self, may_have_written: bool) -> None:
        self.clause, self.unacknowledged = None, may_have_written

    def append(self, op: Transfer) -> None:
        fields = [dict(step.fields) for step in op.steps]
        for vector, span in op.vectors():
            fields[vector.step] |= _input_fields(vector, op.sources[span])
        if op.output:
            fields[op.output.step] |= _output_fields(op.output, op.results)
        if not op.steps:  # A fence.
            self._wait(op.line)
        fetches = []
        for step, filled in zip(op.steps, fields, strict=True):
            if _clause_opcode(step.name, self.family):
                fetches.append(FetchOp(step.name, filled, op.line, watches=op.watches))
            else:
                self.cf.append(Cf(step.name, filled, op.line, watches=op.watches))
                self.unacknowledged |= is_acknowledged(step.name, filled, self.family)
        if fetches:
            self._fetch(op, fetches)

    def _wait(self, line: int) -> None:
        if self.unacknowledged:
            self.cf.append(Cf("WAIT_ACK", line=line))
            self.unacknowledged = False

    def _fetch(self, op: Transfer, fetches: list[FetchOp]) -> None:
        opcode = _clause_opcode(fetches[0].op, self.family)
        if op.memory and op.memory != "lds" and opcode != "GDS":
            self._wait(op.line)
        clause = self.clause
        if (
            clause is None
            or clause is not self.cf[-1]
            or clause.op != opcode
            or not may_share_clause(clause.fetches[0].op, fetches[0].op, self.family)
            or len(clause.fetches) + len(fetches) > (8 if self.family == "r600" else 16)
            or any(_place(reg) in self.fetched for reg in registers(op.sources))
        ):
            clause = self.clause = Cf(opcode, line=op.line)
            self.cf.append(clause)
            self.fetched = set()
        clause.fetches += fetches
        self.fetched.update(map(_place, registers(op.results)))


def is_acknowledged(name: str, fields: dict[str, int], family: str) -> bool:
    return name.startswith("MEM_") and family != "r600" and bool(fields["type"] & ACKNOWLEDGED)


@cache
def _clause_opcode(name: str, family: str) -> str:
    """The control-flow instruction that runs a fetch; nothing, for an instruction that is not one."""
    kind = records("isa")[name]["field"]
    if kind in ("vtx", "mem"):
        if name.startswith("LOCAL_DS"):
            return "TEX"
        return "VTX" if family in ("r600", "r700") else "TEX"
    return {"tex": "TEX", "gds": "GDS"}.get(kind, "")


def _gpr_field(vector: Vector, regs: list[Reg]) -> dict[str, int]:
    return {vector.gpr_field: _place(regs[0])[0] if regs else 0}


def _input_fields(vector: Vector, operands: list[Operand]) -> dict[str, int]:
    fields = _gpr_field(vector, registers(operands))
    if vector.selector:
        selectors = [
            _place(operand)[1] if isinstance(operand, Reg) else SELECTED_CONSTANTS.get(operand, model.SEL_MASK)
            for operand in operands
        ]
        fields |= swizzle_fields(vector.selector, selectors)
    return fields


def _output_fields(vector: Vector, results: list[Reg | None]) -> dict[str, int]:
    fields = _gpr_field(vector, registers(results))
    if vector.selector:
        lanes = {reg.chan: lane for lane, reg in enumerate(results) if reg}
        fields |= swizzle_fields(vector.selector, [lanes.get(chan, model.SEL_MASK) for chan in range(4)])
    return fields
