"""Lifts the control-flow instructions that move registers out: exports, memory writes and RAT operations."""

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Access, Fetch, Variable
from ilref.ir.memory import GLOBAL, PERSISTENT, SCRATCH, Kind, Memory
from ilref.ir.nodes import Operand
from ilref.isa.conventions import RAT_UPDATES, comparand_lane
from ilref.isa.forms import POSITION_BASE
from ilref.isa.lift.registers import Registers
from ilref.isa.model import LANES, SEL_1, Cf, Fielded
from ilref.isa.opcodes import numbered

RETURNED = Variable("returned")  # The work-item's place in the buffer where RAT atomics leave the old word.
_DEPTH_BASE = 61
_MEMORIES = {"MEM_EXPORT": GLOBAL, "RD_SCATTER": GLOBAL, "MEM_REDUCTION": PERSISTENT, "RD_REDUC": PERSISTENT}
_MEMORIES |= {"MEM_SCRATCH": SCRATCH, "RD_SCRATCH": SCRATCH}
_RAT_UPDATES = {name: update for update, name in RAT_UPDATES.items()}
_STORE_SIZES = {"STORE_RAW": 4, "STORE_DWORD": 4, "STORE_SHORT": 2, "STORE_BYTE": 1}


class Place(NamedTuple):
    at: Operand
    access: Access


def transfer(builder: Registers, cf: Cf) -> None:
    if cf.op in ("EXPORT", "EXPORT_DONE"):
        _export(builder, cf)
    elif cf.op in _MEMORIES:
        _memory(builder, cf)
    elif cf.op in ("MEM_RAT", "MEM_RAT_CACHELESS"):
        _rat(builder, cf)
    else:
        raise builder.unsupported(cf.op)


def exported(output: Memory) -> list[Variable]:
    """Where an export waits, since the IR has them all at the end."""
    return [Variable(f"{output}.{lane}") for lane in LANES]


def memory_place(builder: Registers, instruction: Fielded, index: Operand | None, step: int) -> Place:
    """Where one step of a burst reads or writes the global buffer, scratch or the reduction buffer."""
    memory = _MEMORIES[instruction.op]
    if memory == GLOBAL:
        offset = instruction["array_base"] + step * (instruction["elem_size"] + 1)
        return Place(index or 0, Access(builder.memory(memory), 4, 4 * offset))
    if index is not None and memory == SCRATCH:
        index = builder.compute("MIN_UINT", index, instruction["array_size"])
    return Place(index or 0, Access(builder.memory(memory), 16, 16 * (instruction["array_base"] + step)))


def _export(builder: Registers, cf: Cf) -> None:
    interface = builder.code.interface
    for step in range(cf["burst_count"] + 1):
        base = cf["array_base"] + step
        if cf["type"] > 2 or (cf["type"] == 1 and base < POSITION_BASE):
            raise builder.unsupported(f"an export with TYPE({cf['type']}) and ARRAY_BASE({base})")
        pixel = Memory(Kind.DEPTH) if base == _DEPTH_BASE else Memory(Kind.OUTPUT, base)
        output = (pixel, Memory(Kind.POSITION, base - POSITION_BASE), Memory(Kind.PARAMETER, base))[cf["type"]]
        if interface and output == Memory(Kind.OUTPUT, 0) and output.name not in interface.names:
            continue
        builder.exports.add(output)
        for variable, selector in zip(exported(output), cf.swizzle("sel"), strict=True):
            if selector <= SEL_1:
                builder.assign(variable, builder.selected(cf["rw_gpr"] + step, selector, cf["rw_rel"]))


def _masked_lanes(cf: Cf) -> tuple[int, ...]:
    return tuple(lane for lane in range(4) if cf["comp_mask"] >> lane & 1)


def _index(builder: Registers, cf: Cf, lane: int = 0) -> Operand | None:
    return builder.read(cf["index_gpr"], lane) if cf["type"] & 1 else None


def _data(builder: Registers, cf: Cf, lanes: tuple[int, ...], step: int = 0) -> list[Operand]:
    return [builder.selected(cf["rw_gpr"] + step, lane, cf["rw_rel"]) for lane in lanes]


def _memory(builder: Registers, cf: Cf) -> None:
    lanes, base = _masked_lanes(cf), _index(builder, cf)
    for step in range(cf["burst_count"] + 1) if lanes else ():
        index, access = memory_place(builder, cf, base, step)
        access = access._replace(components=lanes)
        if builder.family == "r600" and cf["type"] & 2:
            for lane, value in zip(lanes, builder.load(index, access), strict=True):
                builder.write(cf["rw_gpr"] + step, lane, value, builder.relative_index(cf["rw_rel"]))
        else:
            builder.emit(ops.STORE, (index, *_data(builder, cf, lanes, step)), access)


def _rat(builder: Registers, cf: Cf) -> None:
    opcode = numbered(builder.family).get(("rat", cf["rat_inst"]))
    if opcode is None or cf["burst_count"] or cf["rat_index_mode"]:
        raise builder.unsupported(f"{cf.op} with a burst, an index register or an unknown RAT_INST")
    name, memory = opcode.mnemonic.removesuffix("_RTN"), builder.memory(Memory(Kind.UAV, cf["rat_id"]))
    index = _index(builder, cf) or 0
    if name == "STORE_TYPED":
        coordinates = [_index(builder, cf, lane) or 0 for lane in range(4)]
        builder.emit(ops.operation(opcode.name), (*coordinates, *_data(builder, cf, (0, 1, 2, 3))), Fetch(memory))
    elif name in _STORE_SIZES:
        if lanes := _masked_lanes(cf):
            size = _STORE_SIZES[name]
            builder.emit(ops.STORE, (index, *_data(builder, cf, lanes)), Access(memory, size, 0, lanes, size))
    elif name in _RAT_UPDATES:
        update = _RAT_UPDATES[name]
        lanes = (comparand_lane(builder.family), 0) if update in ("cmpxchg", "mskor") else (0,)
        a, b = (*_data(builder, cf, lanes), 0)[:2]
        (old,) = builder.emit(ops.ATOMIC, (index, a, b), Access(memory, 4, update=update))
        if opcode.name.endswith("_RTN"):
            builder.assign(RETURNED, old)
    elif opcode.name == "RAT_NOP_RTN":
        builder.assign(RETURNED, *builder.load(index, Access(memory, 4)))
    elif opcode.name != "RAT_NOP":
        raise builder.unsupported(opcode.name)
