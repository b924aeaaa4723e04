"""From machine code to the IR that the engines run. Registers become variables named like `R1.x`."""

from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Input
from ilref.ir.interface import Interface
from ilref.ir.nodes import Node, Program
from ilref.ir.ops import Tier
from ilref.ir.passes.inline import check_size
from ilref.ir.verify import verified
from ilref.isa import flow, rules
from ilref.isa.conventions import NARROW, entry_registers
from ilref.isa.decode import decode
from ilref.isa.encode import encode
from ilref.isa.lift.control import Control
from ilref.isa.lift.registers import REGISTERS, Registers
from ilref.isa.lift.transfer import exported
from ilref.isa.model import FIRST_TEMPORARY, Code
from ilref.isa.usage import gprs_used, stage_of

_PORT_RULES = ("gpr-port", "constant-port")


def lift_binary(code: Code, stepped: bool = False) -> Program:
    """Lifts what the bytes of `code` say. `code` itself gives only lines, watches and what a launch must know.

    Refuses code that breaks a rule of the hardware, since nobody can say what that would do.
    """
    broken = [each for each in rules.check(code, only_fatal=True) if not (code.as_written and each.code in _PORT_RULES)]
    if broken and all(each.code in _PORT_RULES for each in broken):
        broken[-1].suggestion += "; or, to run it all the same, use --as-written or `kernel.as_written()`"
    rules.enforce(broken)
    decoded = decode(encode(code), code.chip)
    for fresh, original in zip(decoded.instructions(), code.instructions(), strict=False):
        fresh.line, fresh.watches = original.line, original.watches
    return _lift(replace(code, cf=decoded.cf), stepped)


def _lift(code: Code, stepped: bool) -> Program:
    builder = Registers(code, stepped)
    control = Control(builder)
    routines = flow.trace(code).routines
    functions = {start: control.routine(span) for start, span in routines.items() if start}
    body = control.routine(routines[0])
    for output in sorted(builder.exports, key=str):
        builder.emit(ops.EXPORT, [builder.get(variable) for variable in exported(output)], output)
    interface = code.interface or _inferred_interface(code)
    most_groups = interface.most_groups or _most_groups(builder)
    sizes = interface.sizes | builder.watched
    interface = replace(interface, sizes=sizes, most_groups=most_groups, clamped=builder.clamped)
    program = Program(interface, _entry(builder) + body, functions)
    check_size(program)
    return verified(program, Tier.MACHINE, "lifting")


def _entry(builder: Registers) -> list[Node]:
    """Fills the registers that may be read before they are written."""
    code, prologue = builder.code, Registers(builder.code, builder.stepped)
    entry = code.entry
    if entry is None and code.interface:
        entry = entry_registers(code.interface.stage)
    for gpr, lanes in enumerate(REGISTERS[:FIRST_TEMPORARY]):
        for lane, variable in enumerate(lanes):
            source = Input(f"R{gpr}", lane) if entry is None else entry.get((gpr, lane))
            if source and variable in builder.fetched:
                prologue.assign(variable, prologue.compute("input", attrs=source))
    prologue.save()
    return prologue.out


def _most_groups(builder: Registers) -> int | None:
    """Bare machine code cannot state a limit, so a group's id is taken to reach any 24-bit multiplier in it."""
    code = builder.code
    entry = entry_registers("cs") if code.entry is None else code.entry
    ids = [REGISTERS[gpr][lane] for (gpr, lane), source in entry.items() if source.name == "group_id"]
    if builder.fetched.isdisjoint(ids):
        return None
    return NARROW if any(each.op in ("MUL_UINT24", "MULADD_UINT24") for each in code.instructions()) else None


def _inferred_interface(code: Code) -> Interface:
    """The launch finds the rest in the instructions. Like a host, it may also fill registers that nothing reads."""
    registers = {f"R{gpr}" for gpr in range(code.gprs or gprs_used(code))}
    return Interface(stage_of(code), code.chip.wavefront, names=registers)
