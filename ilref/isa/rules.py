"""Checks a program against the rules of the hardware. It shares no code with the scheduler, whose work it checks."""

from collections.abc import Iterator

from ilref.errors import Diagnostic, Error
from ilref.isa import flow, ports
from ilref.isa.model import (
    FIRST_TEMPORARY,
    GPRS,
    INDEX_LOOP,
    INDEX_SHARED,
    INDEX_SHARED_AR,
    KCACHE,
    LANES,
    LITERAL,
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
    Cf,
    Code,
    Source,
)
from ilref.isa.opcodes import (
    CHAINED,
    EARLY_FAMILIES,
    bundle_size,
    literal_slots,
    opcodes,
    operations,
    queued_words,
    units,
)
from ilref.isa.usage import registers_named
from ilref.spec.chips import Chip
from ilref.spec.store import records

MAX_ALU_SLOTS = 128
MAX_FINDINGS = 100
WRONG_LETTER = "unit-letter"  # A fault of the listing alone: no bit of the machine code names the unit.

Fault = tuple[str, str, str]  # The code of the rule, what is wrong, and a legal alternative.
_SHAPES = {
    "pair": ("x and y, or z and w", ({0, 1}, {2, 3})),
    "triple": ("x, y and z", ({0, 1, 2}, {0, 1, 2, 3})),
    "quad": ("x, y, z and w", ({0, 1, 2, 3},)),
}


def check(code: Code, letters: bool = True) -> list[Diagnostic]:
    """A warning for each broken rule, up to MAX_FINDINGS. An unbalanced stack or a jump to nowhere is an `Error`."""
    traced = flow.trace(code)
    findings = traced.findings
    if code.stack_size is not None and code.stack_size < traced.stack_size:
        message = f"STACK_SIZE is {code.stack_size}, too small for the deepest branch or loop"
        findings.append(Diagnostic("warning", "stack-size", message, suggestion=f"make it {traced.stack_size}"))
    for place, line, (rule, message, alternative) in _faults(code):
        if len(findings) >= MAX_FINDINGS:
            break
        if rule == WRONG_LETTER and not letters:
            continue
        findings.append(Diagnostic("warning", rule, f"{place}: {message}", line, suggestion=alternative))
    return findings[:MAX_FINDINGS]


def enforce(findings: list[Diagnostic]) -> None:
    """Refuses the program if there are any findings."""
    if findings:
        raise Error(*(Diagnostic("error", f.code, f.message, f.line, f.column, f.text, f.suggestion) for f in findings))


def kcache_window(code: Code, n: int, kcache_set: int) -> Cf:
    """The instruction whose fields lock a kcache set for clause `n`."""
    extended = n > 0 and code.cf[n - 1].op == "ALU_EXTENDED"
    return code.cf[n - 1] if kcache_set >= 2 and extended else code.cf[n]


def kcache_place(sel: int, family: str) -> tuple[int, int] | None:
    """The kcache set and the row in it that a selector names, if it names one."""
    for kcache_set, first in enumerate(KCACHE[: 2 if family in EARLY_FAMILIES else 4]):
        if first <= sel < first + 32:
            return kcache_set, sel - first
    return None


def _faults(code: Code) -> Iterator[tuple[str, int, Fault]]:
    number = 0
    for n, cf in enumerate(code.cf):
        for fault in _clause_faults(cf, code.chip.family):
            yield flow.place(n, cf), cf.line, fault
        clause = _Clause(code, n)
        for bundle in cf.bundles:
            for alu, fault in clause.bundle_faults(bundle):
                yield f"bundle {number}", alu.line, fault
            number += 1
        if any(clause.queued):
            fault = ("lifetime-rule", "the clause ends with words in an LDS queue", "read each with QA.pop or QB.pop")
            yield flow.place(n, cf), cf.line, fault
        number += len(cf.fetches)


def _clause_faults(cf: Cf, family: str) -> Iterator[Fault]:
    most = 8 if family == "r600" else 16
    if len(cf.fetches) > most:
        yield "clause-rule", f"a clause holds at most {most} fetches", "split it in two"
    if sum(map(bundle_size, cf.bundles)) > MAX_ALU_SLOTS:
        yield "clause-rule", f"a clause holds at most {MAX_ALU_SLOTS} slots", "split it in two"
    for fetch in cf.fetches:
        clauses = _clauses_for(opcodes(family)[fetch.op].field, fetch.op)
        if not cf.op.startswith(clauses):
            yield "clause-rule", f"{fetch.op} cannot be in this kind of clause", f"give it a {clauses[0]} clause"
    for instruction in (cf, *cf.fetches):
        if any(gpr >= FIRST_TEMPORARY for gpr in registers_named(instruction, family)):
            advice = f"use a register below R{FIRST_TEMPORARY}"
            yield "lifetime-rule", f"{instruction.op} names a clause temporary, which only ALU clauses have", advice


def _clauses_for(field: str, op: str) -> tuple[str, ...]:
    if field == "gds" or op == "TF_WRITE":
        return ("GDS",)
    if field == "tex":
        return ("TEX",)
    return ("TEX", "VTX")


class _Clause:
    """What is alive so far in one ALU clause."""

    def __init__(self, code: Code, n: int) -> None:
        self.code = code
        self.n = n
        self.family = code.chip.family
        self.opcodes = opcodes(self.family)
        self.busy_before: list[int] = []
        self.temporaries: set[tuple[int, int]] = set()
        self.has_address = False
        self.queued = [0, 0]

    def bundle_faults(self, bundle: Bundle) -> Iterator[tuple[Alu, Fault]]:
        placed = units(bundle, self.family)
        readers = [
            (u, alu.sources[: self.opcodes[alu.op].source_count]) for u, alu in zip(placed, bundle.ops, strict=True)
        ]
        slot_faults = list(_slot_faults(bundle, placed, self.code.chip))
        yield from slot_faults
        if not slot_faults:
            yield from ((bundle.ops[0], fault) for fault in _port_faults(bundle, readers, self.family))
        loads_address = any(alu.op.startswith("MOVA") for alu in bundle.ops)
        for alu, (_, sources) in zip(bundle.ops, readers, strict=True):
            yield from ((alu, fault) for source in sources for fault in self._source_faults(alu, source, bundle))
            relative = alu.rel or any(source.rel for source in sources)
            by_address = relative and (alu.index_mode < INDEX_LOOP or alu.index_mode == INDEX_SHARED_AR)
            if by_address and (loads_address or not self.has_address):
                advice = "put MOVA_INT in an earlier bundle of this clause, and none in this one"
                yield alu, ("lifetime-rule", "the address register is not ready", advice)
        self.has_address |= loads_address
        self._finish(bundle, placed, {source.sel for _, sources in readers for source in sources})

    def _finish(self, bundle: Bundle, placed: list[int], selectors: set[int]) -> None:
        self.busy_before = placed
        if QUEUE_B_POP in selectors or QUEUE_A_POP in selectors:
            self.queued = [max(0, count - 1) for count in self.queued]  # Either pop takes from both queues.
        for alu in bundle.ops:
            for queue in range(queued_words(alu.op)):
                self.queued[queue] += 1
            if alu.write and alu.gpr >= FIRST_TEMPORARY:
                self.temporaries.add((alu.gpr, alu.chan))

    def _source_faults(self, alu: Alu, source: Source, bundle: Bundle) -> Iterator[Fault]:
        sel, lane = source.sel, LANES[source.chan]
        if sel < GPRS:
            shared = source.rel and alu.index_mode >= INDEX_SHARED
            if sel >= FIRST_TEMPORARY and not shared and (sel, source.chan) not in self.temporaries:
                message = f"T{GPRS - 1 - sel}.{lane} has not been written in this clause"
                yield "lifetime-rule", message, "carry the value between clauses in an ordinary register"
        elif sel in (PV, PS):
            name, unit = (f"PV.{lane}", source.chan) if sel == PV else ("PS", T_UNIT)
            if unit not in self.busy_before:
                why = (
                    f"unit {UNITS[unit]} was idle in the bundle before"
                    if self.busy_before
                    else "the clause begins here"
                )
                yield (
                    "lifetime-rule",
                    f"{name} holds nothing, because {why}",
                    "write the value to a register and read that",
                )
        elif sel in (QUEUE_A, QUEUE_A_POP, QUEUE_B, QUEUE_B_POP):
            if not self.queued[sel in (QUEUE_B, QUEUE_B_POP)]:
                yield "lifetime-rule", "the LDS queue is empty", "put the LDS read in an earlier bundle of this clause"
        elif sel == LITERAL:
            if source.chan >= len(bundle.literals):
                yield (
                    "literal-rule",
                    f"there is no literal in position {lane}",
                    "name the position that the literal has",
                )
        elif place := kcache_place(sel, self.family):
            kcache_set, row = place
            rows = min(2, kcache_window(self.code, self.n, kcache_set)[f"kcache_mode{kcache_set}"]) * 16
            if row >= rows:
                advice = f"lock it, as in KCACHE{kcache_set}(CB0:0-{row | 15})"
                yield "kcache-rule", f"KC{kcache_set}[{row}] is outside what the clause locks", advice
            if source.rel and alu.index_mode != INDEX_LOOP:
                yield "kcache-rule", "the address register cannot index the constant cache", "read it with VFETCH"


def _slot_faults(bundle: Bundle, placed: list[int], chip: Chip) -> Iterator[tuple[Alu, Fault]]:
    table = opcodes(chip.family)
    for position, (alu, unit) in enumerate(zip(bundle.ops, placed, strict=True)):
        name = table[alu.op].listing
        if not chip.has(records("isa")[alu.op]):
            yield alu, ("slot-rule", f"{chip.name} has no unit that runs {name}", "choose a chip with doubles")
        elif unit in placed[:position]:
            advice = f"move {name} to a bundle of its own"
            yield alu, ("slot-rule", f"two operations need unit {UNITS[unit]}", advice)
        elif UNITS[unit] not in (allowed := records("isa")[alu.op].get("units", UNITS)):
            advice = f"put it in {' or '.join(allowed)}"
            yield alu, ("slot-rule", f"{name} cannot run in unit {UNITS[unit]}", advice)
        elif alu.op in CHAINED and unit + CHAINED[alu.op][1] not in set(placed) - {T_UNIT}:
            advice = (
                f"use {CHAINED[alu.op][0]}, or put what it builds on {CHAINED[alu.op][1]} unit(s) further towards w"
            )
            yield alu, ("slot-rule", f"{name} has no result in its bundle to build on", advice)
        elif position and unit < placed[position - 1]:
            message = f"unit {UNITS[unit]} comes after unit {UNITS[placed[position - 1]]}"
            yield alu, ("slot-rule", message, "write the operations in the order x, y, z, w, t")
        elif alu.unit not in (None, unit):
            yield alu, _misplaced(alu, unit, chip.family)
    deciding = []
    for slots in operations(bundle, chip.family):
        first, *others = slots.values()
        opcode = table[first.op]
        if first.op.startswith(("PRED_SET", "KILL")):
            deciding.append(first)
        if opcode.slots not in _SHAPES:
            continue
        wanted, shapes = _SHAPES[opcode.slots]
        copies = opcode.slots == "triple" or first.op.startswith(("MULLO", "MULHI"))
        if set(slots) not in shapes:
            advice = "repeat it in each of them, with ____ where the result is not wanted"
            yield first, ("slot-rule", f"{opcode.listing} needs units {wanted}", advice)
        elif copies and any(a.sources[: opcode.source_count] != first.sources[: opcode.source_count] for a in others):
            yield first, ("slot-rule", f"the copies of {opcode.listing} differ", "give each the same operands")
    if len(deciding) > 1 and any(alu.op.startswith("PRED_SET") for alu in deciding):
        advice = f"move {table[deciding[1].op].listing} to a bundle of its own"
        yield deciding[1], ("slot-rule", "a predicate test cannot share a bundle with another, or with a kill", advice)


def _misplaced(alu: Alu, unit: int, family: str) -> Fault:
    opcode = opcodes(family)[alu.op]
    if opcode.slots == "trans":
        why = "only that unit has it"
    elif unit == T_UNIT:
        why = f"unit {LANES[alu.chan]} is taken"
    elif alu.unit == T_UNIT and opcode.slots != "any":
        why = "it cannot run in t"
    else:
        why = f"its result goes to lane {LANES[alu.chan]}"
    return (
        WRONG_LETTER,
        f"the hardware runs {opcode.listing} in unit {UNITS[unit]}, because {why}",
        f"write it as {UNITS[unit]}:",
    )


def _port_faults(bundle: Bundle, readers: list[ports.Reader], family: str) -> Iterator[Fault]:
    if (len(bundle.literals) + 1) // 2 > literal_slots(bundle):
        yield (
            "literal-rule",
            "the hardware would take an unread literal for an instruction",
            "remove the literal's suffix",
        )
    constants = {(s.sel, s.rel, s.chan) for _, sources in readers for s in sources if ports.uses_constant_port(s)}
    if family == "r600" and len(constants) > 4:
        message = f"{len(constants)} different constants are read, and the constant ports give 4"
        yield "constant-port", message, "move an operation to another bundle"
    elif family != "r600" and len(halves := {(sel, rel, chan // 2) for sel, rel, chan in constants}) > 2:
        message = f"{len(halves)} different halves (xy or zw) of constants are read, and the constant ports give 2"
        yield "constant-port", message, "move an operation to another bundle, or copy a constant to a register first"
    if any(unit == T_UNIT and sum(map(ports.is_constant, sources)) > 2 for unit, sources in readers):
        yield "constant-port", "unit t reads at most two constants", "copy one of them to a register first"
    elif conflict := ports.gpr_conflict(readers, [alu.bank_swizzle for alu in bundle.ops]):
        yield "gpr-port", conflict, _swizzle_advice(bundle, readers)


def _swizzle_advice(bundle: Bundle, readers: list[ports.Reader]) -> str:
    swizzles = ports.working_swizzles(readers)
    if swizzles is None:
        return "no bank swizzles fit: move an operation to another bundle, or a value to another lane"
    changes = [
        f"{ports.swizzles_of(unit)[swizzle]} on {UNITS[unit]}"
        for alu, (unit, _), swizzle in zip(bundle.ops, readers, swizzles, strict=True)
        if swizzle != alu.bank_swizzle
    ]
    return f"use {' and '.join(changes)}"
