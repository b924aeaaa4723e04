"""The few functions that the library cannot write in C."""

from __future__ import annotations

from ilref.opencl import tree
from ilref.opencl.emit.arithmetic import split
from ilref.opencl.emit.builder import constants
from ilref.opencl.emit.code import Memory, Shape, Value, Words, new_cells
from ilref.opencl.emit.objects import Objects
from ilref.opencl.emit.resources import ARGUMENT_SAMPLER
from ilref.opencl.tokens import Fault
from ilref.opencl.types import GLOBAL, LOCAL


def intrinsic(out: Objects, node: tree.Intrinsic, values: list[Value]) -> Words:
    sources = [value.words for value in values]
    match node.name:
        case "__register":
            return out.fixed(node.text)
        case "__is_constant":
            return [int(bool(constants(sources[0])))]
        case "__inverse":
            low, high = constants(sources[0]) or (0, 0)
            return divmod(((1 << 64) - 1) // (high << 32 | low or 1), 1 << 32)[::-1]
        case "__atomic":
            memory = Memory(node.arguments[0].type.space, values[0].origin, sources[0][0], 4)
            if memory.space not in (GLOBAL, LOCAL):
                raise Fault(out.at, "c-address-space", "an atomic function needs __global or __local memory")
            return out.access(node.text, memory, 4, 1, [words[0] for words in sources[1:]])
        case "__sampler_bits":
            bits = _handle(out, sources[0], "sampler") - ARGUMENT_SAMPLER
            slots = out.resources.sampler_slots
            return out.fixed(f"cb1[{slots[bits]}]") if 0 <= bits < len(slots) else [*sources[0]] * 4
        case "__image":
            return _image(out, node.text.split(), sources)
    if not sources:
        out.emit(node.text, Shape.FIXED, [])
        return ()
    if node.text.startswith(("dp", "sad4", "f_2_u4")):  # These make one result from all four lanes.
        return [*out.elements(node.text, 1, *([words] for words in sources))] * node.type.width
    if node.type.scalar.size == 8:
        return out.elements(node.text, 2, *(split(words, node.type.width) for words in sources))
    return out.lanes(node.text, *sources)


def _handle(out: Objects, words: Words, what: str) -> int:
    if not isinstance(words[0], int):
        raise Fault(out.at, "c-restriction", f"which {what} this uses must be known when the kernel is compiled")
    return words[0]


def _image(out: Objects, words: list[str], sources: list[Words]) -> Words:
    image = out.resources.images[_handle(out, sources[0], "image")]
    if words[0] == "facts":
        return out.fixed(f"cb1[{image.slot + int(words[1])}]")
    if image.parameter.writable_image != (words[0] == "write"):
        access = "write_only" if image.parameter.writable_image else "read_only"
        raise Fault(out.at, "c-type", f"the image `{image.parameter.name}` is {access}")
    image.format = words[1]
    if words[0] == "write":
        return out.emit(f"uav_store_id({image.number}) {{0}}, {{1}}", Shape.FIXED, [], *sources[1:]).results
    sampler = out.resources.sampler(_handle(out, sources[1], "sampler"), out.at)
    text = f"sample_resource({image.number})_sampler({sampler})_coordtype({words[2]}) {{d}}, {{0}}"
    return out.emit(text, Shape.FIXED, new_cells(4), sources[2]).results
