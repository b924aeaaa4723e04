"""Selects texture operations and exports."""

from ilref.ir.attributes import LANES, Fetch
from ilref.ir.memory import Kind, Memory
from ilref.isa.model import SEL_MASK, swizzle_fields
from ilref.vliw.builder import Builder
from ilref.vliw.machine import FETCHED, Operand, Reg, Step, Transfer, Vector, move, registers
from ilref.vliw.memory import FETCH_INDEX, Memories, fetch_fields
from ilref.vliw.sums import plus

# Each kind of output: its export type, and the `array_base` of number 0.
EXPORTS = {Kind.OUTPUT: (0, 0), Kind.DEPTH: (0, 61), Kind.POSITION: (1, 60), Kind.PARAMETER: (2, 0)}
BUFFER_OPCODES = {"LD": "VFETCH", "GET_TEXTURE_RESINFO": "GET_BUFFER_RESINFO"}
OFFSET_BITS = 0x1F
# The instructions that pass on the vectors after the coordinates, by how many there are.
SETTERS = ((), ("SET_TEXTURE_OFFSETS",), ("SET_GRADIENTS_H", "SET_GRADIENTS_V"))


def texture(
    out: Builder, name: str, fetch: Fetch, args: list[Operand], results: list[Reg | None], memories: Memories
) -> None:
    if name == "RAT_STORE_TYPED" and fetch.image:
        memories.rat(name, fetch.image, args[:4], args[4:])
        return
    declared = memories.images.get(str(fetch.image))
    if declared and declared.type == "buffer" and fetch.image:
        _buffer_fetch(out, name, fetch.image, plus(out, args[0], fetch.offset[0] // 2), results, memories)
        return
    fields = {"resource_id": memories.buffer(fetch.image) if fetch.image else 0, "sampler_id": fetch.sampler}
    fields |= swizzle_fields("coord_type", [int(normalized) for normalized in fetch.normalized])
    fields |= {f"offset_{lane}": offset & OFFSET_BITS for lane, offset in zip(LANES, fetch.offset, strict=False)}
    extras = [args[start : start + 3] for start in range(4, len(args), 3)]
    setters = SETTERS[len(extras)]
    args = [*args[:4], *(word for extra in extras for word in (*extra, 0))]
    steps = [Step(setter, fields | swizzle_fields("dst_sel", [SEL_MASK] * 4)) for setter in setters]
    steps.append(Step(name, fields | ({"inst_mod": fetch.mode} if fetch.mode else {})))
    last = len(setters)
    inputs = tuple(Vector("src_gpr", "src_sel", step=step) for step in (last, *range(last)))
    memory = memories.ordered(fetch.image)
    out.append(Transfer(args, results, out.line, memory, False, tuple(steps), inputs, FETCHED._replace(step=last)))


def _buffer_fetch(
    out: Builder, name: str, buffer: Memory, index: Operand, results: list[Reg | None], memories: Memories
) -> None:
    """A buffer has no texture's description, so only the vertex opcodes can reach it."""
    opcode = BUFFER_OPCODES.get(name)
    if opcode is None or not out.has(opcode):
        raise out.unsupported(f"{name} on a buffer")
    if opcode != "VFETCH":
        # It gives the width alone. The height, the depth and the levels are 1.
        for reg in registers(results[1:]):
            out.append(move(reg, 1, out.line))
        results = [results[0], None, None, None]
    steps = (Step(opcode, fetch_fields(memories.buffer(buffer), 0, 16)),)
    out.append(Transfer([index], results, out.line, memories.ordered(buffer), False, steps, (FETCH_INDEX,), FETCHED))


def export(out: Builder, output: Memory, values: list[Operand]) -> None:
    kind, base = EXPORTS[output.kind]
    step = Step("EXPORT", {"type": kind, "array_base": base + output.number})
    out.append(Transfer(values, [], out.line, "export", True, (step,), (Vector("rw_gpr", "sel"),)))


def dummy_export(out: Builder) -> None:
    """The hardware waits for a pixel export, so a kernel without one sends one that writes no lane."""
    out.line = 0
    export(out, Memory(Kind.OUTPUT), [None] * 4)
