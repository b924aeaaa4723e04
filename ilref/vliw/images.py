"""Selects texture operations and exports."""

from ilref.ir.attributes import Fetch
from ilref.ir.interface import Interface
from ilref.ir.memory import Kind, Memory
from ilref.isa.model import LANES, SEL_MASK, swizzle_fields
from ilref.vliw.builder import Builder
from ilref.vliw.machine import FETCHED, Operand, Reg, Step, Transfer, Vector
from ilref.vliw.memory import Memories

# Each kind of output: its export type, and the `array_base` of number 0.
EXPORTS = {Kind.OUTPUT: (0, 0), Kind.DEPTH: (0, 61), Kind.POSITION: (1, 60), Kind.PARAMETER: (2, 0)}
PIXEL_OUTPUTS = 8
OFFSET_BITS = 0x1F
# The instructions that pass on the vectors after the coordinates, by how many there are.
SETTERS = ((), ("SET_TEXTURE_OFFSETS",), ("SET_GRADIENTS_H", "SET_GRADIENTS_V"))


def texture(
    out: Builder, name: str, fetch: Fetch, args: list[Operand], results: list[Reg | None], memories: Memories
) -> None:
    if name == "RAT_STORE_TYPED" and fetch.image:
        memories.rat(name, fetch.image, args[:4], args[4:])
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


def export(out: Builder, output: Memory, values: list[Operand]) -> None:
    kind, base = EXPORTS[output.kind]
    step = Step("EXPORT", {"type": kind, "array_base": base + output.number})
    out.append(Transfer(values, [], out.line, "export", True, (step,), (Vector("rw_gpr", "sel"),)))


def dummy_export(out: Builder, interface: Interface) -> None:
    """The hardware waits for a pixel export, so a kernel without one sends zeros where nothing is listening."""
    outputs = (Memory(Kind.OUTPUT, number) for number in range(PIXEL_OUTPUTS))
    unused = (output for output in outputs if output.name not in interface.names)
    out.line = 0
    export(out, next(unused, Memory(Kind.DEPTH)), [0, 0, 0, 0])
