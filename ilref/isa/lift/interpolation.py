"""Lifts the opcodes that blend a pixel's inputs. ParamN is the memory vN: a value, and its two differences."""

from collections.abc import Callable
from functools import partial

from ilref.ir.attributes import LANES, Access, Modifiers
from ilref.ir.memory import Kind, Memory
from ilref.ir.nodes import Operand
from ilref.isa.lift.registers import Registers
from ilref.isa.lift.wired import run_wired
from ilref.isa.model import OMOD_SCALES, PARAMETERS, Alu, Source
from ilref.isa.opcodes import opcodes
from ilref.isa.rules.slots import KEPT_LANES

_ROWS = ("p0", "p10", "p20")


def interpolate(
    builder: Registers, slots: dict[int, Alu], read: Callable[[Alu, Source], Operand]
) -> dict[int, Operand]:
    """The result of each unit. An operation sees the first source of each of its slots, and the parameter's rows."""
    units = sorted(slots)
    first = slots[units[0]]
    parameter = first.sources[opcodes(builder.code.chip.family)[first.op].source_count - 1]

    def weight(position: int) -> Operand:
        alu = slots[units[position]]
        return _modified(builder, alu.sources[0], read(alu, alu.sources[0]))

    rows = {name: partial(_corner, builder, parameter, row) for row, name in enumerate(_ROWS)}
    results = run_wired(builder, first.op, {"source": weight, **rows}, {"lane": parameter.chan})["result"]
    kept = [LANES.index(lane) for lane in KEPT_LANES[first.op]] if first.op in KEPT_LANES else units
    return {unit: _finished(builder, slots[unit], value) for unit, value in zip(kept, results.values(), strict=True)}


def _corner(builder: Registers, source: Source, row: int, lane: int) -> Operand:
    if source.sel < PARAMETERS or source.rel:
        raise builder.unsupported("an interpolation of anything but a plain parameter, such as Param0")
    access = Access(Memory(Kind.INTERPOLANT, source.sel - PARAMETERS), 16, 0, (lane,))
    return _modified(builder, source, builder.load(row, access)[0])


def _modified(builder: Registers, source: Source, value: Operand) -> Operand:
    modifiers = Modifiers(int(source.neg), int(source.abs)).if_any()
    return builder.compute("MOV", value, attrs=modifiers) if modifiers else value


def _finished(builder: Registers, alu: Alu, value: Operand) -> Operand:
    modifiers = Modifiers(scale=OMOD_SCALES[alu.omod], clamp=bool(alu.clamp)).if_any()
    return builder.compute("MOV", value, attrs=modifiers) if modifiers else value
