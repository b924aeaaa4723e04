"""Lifts the control-flow instructions that move registers out: exports, memory writes and RAT operations."""

from collections.abc import Hashable

from ilref.ir import ops
from ilref.ir.attributes import LANES, Fetch, Variable
from ilref.ir.memory import GLOBAL, LAUNCH_CONSTANTS, LDS, PERSISTENT, SCRATCH, Kind, Memory
from ilref.ir.nodes import Operand
from ilref.isa.conventions import comparand_lane
from ilref.isa.forms import POSITION_BASE
from ilref.isa.lift.registers import KILLED, Registers
from ilref.isa.lift.wired import run_wired
from ilref.isa.model import SEL_1, Cf, Fielded
from ilref.isa.opcodes import numbered
from ilref.spec.store import records

# The old word of the work-item's last returning atomic, and the slot of the return buffer where it lies.
RETURNED, RETURN_SLOT = Variable("returned"), Variable("return_slot")
_DEPTH_BASE = 61
_DUMMIES = (Memory(Kind.OUTPUT), Memory(Kind.POSITION), Memory(Kind.PARAMETER))


def transfer(builder: Registers, cf: Cf) -> None:
    if cf.op in ("EXPORT", "EXPORT_DONE"):
        _export(builder, cf)
        return
    skips_killed = cf["valid_pixel_mode"] and builder.kills
    outside = builder.out
    if skips_killed:
        builder.save()
        builder.go_to(builder.branch(builder.get(KILLED)).otherwise)
    if cf.op in ("MEM_RAT", "MEM_RAT_CACHELESS"):
        _rat(builder, cf)
    else:
        _memory(builder, cf)
    if skips_killed:
        builder.go_to(outside)


def statics_of(builder: Registers, instruction: Fielded, step: int) -> dict[str, Hashable]:
    """What any memory operation may name. Registers are left out, so that instructions share their tracing."""
    interface = builder.code.interface
    memories = {"g": GLOBAL, "scratch": SCRATCH, "reduction": PERSISTENT, "lds": LDS, "launch": LAUNCH_CONSTANTS}
    return {
        **{name: value for name, value in instruction.fields.items() if not name.endswith("_gpr")},
        **{name: builder.memory(memory) for name, memory in memories.items()},
        "group_size": interface and interface.group_size,
        "step": step,
    }


def exported(output: Memory) -> list[Variable]:
    """Where an export waits, since the IR has them all at the end."""
    return [Variable(f"{output}.{lane}") for lane in LANES]


def _export(builder: Registers, cf: Cf) -> None:
    interface = builder.code.interface
    for step in range(cf["burst_count"] + 1):
        base = cf["array_base"] + step
        pixel = Memory(Kind.DEPTH) if base == _DEPTH_BASE else Memory(Kind.OUTPUT, base)
        output = (pixel, Memory(Kind.POSITION, base - POSITION_BASE), Memory(Kind.PARAMETER, base))[cf["type"]]
        output = builder.memory(output)
        is_idle = min(cf.swizzle("sel")) > SEL_1
        if interface and output in _DUMMIES and (is_idle or output.name not in interface.names):
            continue
        builder.exports.add(output)
        for variable, selector in zip(exported(output), cf.swizzle("sel"), strict=True):
            if selector <= SEL_1:
                builder.assign(variable, builder.selected(cf["rw_gpr"] + step, selector, cf["rw_rel"]))


def _index(builder: Registers, cf: Cf, lane: int) -> Operand:
    return builder.read(cf["index_gpr"], lane) if cf["type"] & 1 else 0


def _run(builder: Registers, cf: Cf, op: str, step: int, **more: Hashable) -> dict[int, Operand]:
    mask = tuple(lane for lane in range(4) if cf["comp_mask"] >> lane & 1)
    vectors = {
        "index": lambda lane: _index(builder, cf, lane),
        "data": lambda lane: builder.selected(cf["rw_gpr"] + step, lane, cf["rw_rel"]),
    }
    statics = statics_of(builder, cf, step) | {"mask": mask, "indexed": cf["type"] & 1} | more
    return run_wired(builder, op, vectors, statics, mask).get("result", {})


def _memory(builder: Registers, cf: Cf) -> None:
    reads = builder.family == "r600" and bool(cf["type"] & 2)
    steps = [_run(builder, cf, cf.op, step, reads=reads) for step in range(cf["burst_count"] + 1)]
    for step, values in enumerate(steps):
        for lane, value in values.items():
            builder.write(cf["rw_gpr"] + step, lane, value, builder.relative_index(cf["rw_rel"]))


def _rat(builder: Registers, cf: Cf) -> None:
    if cf["burst_count"] or cf["rat_index_mode"]:
        raise builder.unsupported(f"{cf.op} with a burst or an index register")
    if cf["elem_size"]:  # EG 416 scales the index by it, but no compiler sets it, so nothing confirms that.
        raise builder.unsupported(f"{cf.op} with ELEM_SIZE")
    op, memory = numbered(builder.family)["rat", cf["rat_inst"]].name, builder.memory(Memory(Kind.UAV, cf["rat_id"]))
    if "results" in records("isa")[op]:
        coordinates = [_index(builder, cf, lane) for lane in range(4)]
        data = [builder.selected(cf["rw_gpr"], lane, cf["rw_rel"]) for lane in range(4)]
        builder.emit(ops.operation(op), (*coordinates, *data), Fetch(memory))
    elif returned := _run(builder, cf, op, 0, rat=memory, comparand=comparand_lane(builder.family)):
        builder.assign(RETURNED, returned[0])
        builder.assign(RETURN_SLOT, builder.selected(cf["rw_gpr"], 1, cf["rw_rel"]))
