"""Lifts the opcodes that blend a pixel's inputs. ParamN is the memory vN: a value, and its two differences."""

from collections.abc import Callable

from ilref.ir.attributes import Access, Modifiers
from ilref.ir.memory import Kind, Memory
from ilref.ir.nodes import Operand
from ilref.isa.lift.registers import Registers
from ilref.isa.model import OMOD_SCALES, PARAMETERS, Alu, Source

_ROWS = {"INTERP_LOAD_P0": 0, "INTERP_LOAD_P10": 1, "INTERP_LOAD_P20": 2}
_LANES = {"INTERP_XY": (0, 1), "INTERP_ZW": (2, 3), "INTERP_X": (0,), "INTERP_Z": (2,)}


def interpolate(
    builder: Registers, slots: dict[int, Alu], read: Callable[[Alu, Source], Operand]
) -> dict[int, Operand]:
    """The result of each unit. Two neighbouring units make a lane: the upper reads i, and the lower j."""
    unit, first = next(iter(slots.items()))
    if first.op in _ROWS:
        source = first.sources[0]
        return {unit: _finished(builder, first, _corner(builder, source, _ROWS[first.op], source.chan))}
    results = {}
    for lane, lower in zip(_LANES[first.op], sorted(slots)[::2], strict=False):
        value = _corner(builder, first.sources[1], 0, lane)
        for row, alu in (1, slots[lower + 1]), (2, slots[lower]):
            weight = _modified(builder, alu.sources[0], read(alu, alu.sources[0]))
            value = builder.compute("MULADD_IEEE", weight, _corner(builder, first.sources[1], row, lane), value)
        results[lane] = _finished(builder, slots[lane], value)
    return results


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
