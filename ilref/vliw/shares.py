"""Selects accesses to the data shares: the LDS in both its forms, the GDS, and the append counters that live there."""

from ilref.ir.attributes import Access
from ilref.ir.memory import GDS, LDS, Kind, Memory
from ilref.isa.conventions import SHARE_UPDATES
from ilref.isa.model import QUEUE_A_POP, QUEUE_B_POP, Source
from ilref.spec.store import records
from ilref.vliw.addresses import address
from ilref.vliw.builder import Builder
from ilref.vliw.machine import (
    ALL_MEMORY,
    FETCHED,
    Compute,
    Op,
    Operand,
    Reg,
    Role,
    Step,
    Transfer,
    Vector,
    by_lane,
    lane_mask,
    registers,
)
from ilref.vliw.sums import plus

READS = {4: "READ_RET", 2: "USHORT_READ_RET", 1: "UBYTE_READ_RET"}
WRITES = {4: "WRITE", 2: "SHORT_WRITE", 1: "BYTE_WRITE"}
COUNTERS = 16
OWNER_OFFSETS = 1 << 6
PAIRING_REACH = 24


def is_share(memory: Memory) -> bool:
    return memory.kind in (Kind.LDS, Kind.GDS, Kind.COUNTER)


def load(out: Builder, access: Access, args: list[Operand], results: list[Reg | None]) -> None:
    if out.chip.family == "r700":
        _read_owner(out, access, args, results)
        return
    base = _base(out, access, args[0])
    wanted = [(component, result) for component, result in zip(access.components, results, strict=True) if result]
    together = 2 if access.memory == LDS and access.size == 4 else 1
    for start in range(0, len(wanted), together):
        batch = wanted[start : start + together]
        places = [plus(out, base, component * access.size) for component, _ in batch]
        regs = [result for _, result in batch]
        if len(batch) < together and out.optimize and (earlier := _withdraw_read(out.block.ops, places[0])):
            places, regs = earlier[0] + places, earlier[1] + regs
        _operate(out, access.memory, "READ2_RET" if len(regs) == 2 else READS[access.size], places, regs, False)


def _withdraw_read(ops: list[Op], next_address: Operand) -> tuple[list[Operand], list[Reg]] | None:
    """Takes back a recent read of one word that nothing has needed yet, to be paired with the next."""
    used = {next_address}
    for place in range(len(ops) - 1, max(0, len(ops) - PAIRING_REACH), -1):
        op, before = ops[place], ops[place - 1]
        if isinstance(before, Compute) and before.name == "LDS_READ_RET" and used.isdisjoint(op.results):
            del ops[place - 1 : place + 1]
            return before.sources, registers(op.results)
        if op.memory in ("lds", ALL_MEMORY) and op.writes:
            break
        used.update(op.sources)
    return None


def store(out: Builder, access: Access, args: list[Operand]) -> None:
    if out.chip.family == "r700":
        _write_own(out, access, args)
        return
    base = _base(out, access, args[0])
    items = sorted(zip(access.components, args[1:], strict=True), key=lambda item: item[0])
    together = 2 if access.memory == LDS and access.size == 4 else 1
    for start in range(0, len(items), together):
        components, values = zip(*items[start : start + together], strict=True)
        operands = [plus(out, base, components[0] * access.size), *values]
        name = "WRITE_REL" if len(values) == 2 else WRITES[access.size]
        _operate(out, access.memory, name, operands, [], True, components[-1] - components[0])


def atomic(out: Builder, access: Access, args: list[Operand], result: Reg | None) -> None:
    name = SHARE_UPDATES[access.update]
    operands = [_base(out, access, args[0]), *args[1 : 3 if access.update in ("cmpxchg", "mskor") else 2]]
    if result or f"LDS_{name}" not in records("isa"):
        _operate(out, access.memory, f"{name}_RET", operands, [result or Reg()], True)
    else:
        _operate(out, access.memory, name, operands, [], True)


def _base(out: Builder, access: Access, index: Operand) -> Operand:
    return address(out, index, access.stride, access.offset, 1, max(access.components) * access.size)


def _operate(
    out: Builder, memory: Memory, name: str, operands: list[Operand], results: list[Reg], writes: bool, offset: int = 0
) -> None:
    name = f"LDS_{name}" if memory == LDS else f"GDS_{name}"
    if not out.has(name):
        raise out.unsupported(name)
    if memory == LDS:
        op = out.compute(name, operands, [], role=Role.LDS_READ if results else Role.LDS)
        op.memory, op.writes, op.lds_offset = memory.name, writes, offset
        if results:
            queues: list[Operand] = [Source(queue) for queue in (QUEUE_A_POP, QUEUE_B_POP)[: len(results)]]
            out.append(Compute(queues, list(results), out.line, role=Role.POP))
        return
    fields = {} if memory == GDS else {"alloc_consume": 1, "uav_id": memory.number}
    if fields.get("uav_id", 0) >= COUNTERS:
        raise out.unsupported(f"{memory}: it numbers append buffers to {COUNTERS - 1}")
    sources, lanes = [*operands, 0, 0][:3], by_lane(range(len(results)), results)
    inputs = (Vector("src_gpr", "src_sel", 3),)
    out.append(Transfer(sources, lanes, out.line, memory.name, writes, (Step(name, fields),), inputs, FETCHED))


def _read_owner(out: Builder, access: Access, args: list[Operand], results: list[Reg | None]) -> None:
    word, fixed = address(out, args[1] if len(args) > 1 else 0, 1, access.offset, 4), 0
    if isinstance(word, int) and word < OWNER_OFFSETS:
        word, fixed = 0, word
    lanes = by_lane(access.components, results)
    fields = {"rd_offset": fixed, "write_mask": lane_mask(lanes), "mux_cntl": int(access.update == "transpose")}
    step = Step("LOCAL_DS_READ", fields | {"waterfall": 1})
    inputs = (Vector("src_gpr", "src_sel", 2),)
    out.append(Transfer([args[0], word], lanes, out.line, "lds", False, (step,), inputs, Vector("dst_gpr")))


def _write_own(out: Builder, access: Access, args: list[Operand]) -> None:
    count = len(access.components)
    offset = args[1 + count] if len(args) > 1 + count else 0
    if not isinstance(offset, int):
        raise out.unsupported("an LDS write at a computed offset")
    fields = {"dst_index": (access.offset + offset) // 4, "dst_stride": access.stride // 4}
    step = Step("LOCAL_DS_WRITE", fields | {"simd_wave_rel": int(access.update != "absolute")})
    values = by_lane(access.components, args[1 : 1 + count])
    out.append(Transfer(values, [], out.line, "lds", True, (step,), (Vector("src_gpr", "src_sel"),)))
