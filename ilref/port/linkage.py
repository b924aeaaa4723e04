"""How a Wii U shader's header joins its registers to the rest of the pipeline, in GLSL's terms."""

from __future__ import annotations

from ilref.containers.gx2.header import Header, PixelInput
from ilref.ir.memory import Kind, Memory, kind_of, memory_named
from ilref.port.parameters import Declarations, Parameter
from ilref.port.terms import Type

VEC4 = Type("f32", 4)
_LOCATIONS = 32  # Drivers have this many. Semantics go up to 255, and the larger ones are matched by name.
_QUALIFIERS = {"perspective": "", "linear": "noperspective ", "flat": "flat "}


def pixel_input(header: Header | None, name: str) -> PixelInput | None:
    if header and header.stage == "ps" and kind_of(name) is Kind.PRELOADED:
        return header.pixel_inputs().get(memory_named(name).number)
    return None


def attribute_location(header: Header, gpr: int) -> int | None:
    return next((location for location, filled in header.attribute_registers().items() if filled == gpr), None)


def varying(declared: Declarations, memory: Memory, source: PixelInput, direction: str) -> str:
    """Declares it as the other stage's port will, and gives its name."""
    key = "semantic", source.semantic
    name = declared.name(key, f"semantic{source.semantic}")
    layout = f"layout(location = {source.semantic}) " * (source.semantic < _LOCATIONS)
    text = f"{layout}{_QUALIFIERS[source.interpolation]}{direction} {declared.type_name(VEC4)} {name}"
    return declared.use(key, Parameter(name, text, "items", "", memory, VEC4, written=direction == "out"))
