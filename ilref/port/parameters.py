"""What a port takes from its host, and what it declares before its body."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ilref.containers.gx2.header import Header
from ilref.ir.memory import Kind, Memory
from ilref.ir.symbols import Symbol, name_of
from ilref.port.languages import GLSL, Language
from ilref.port.names import Names
from ilref.port.terms import U32, Type

_FIRST_VERTEX_BINDING = 16


class Argument(NamedTuple):
    """One of a kernel from OpenCL C."""

    name: str
    kind: str  # "buffer", "constants", "local", "value", "image" or "sampler".
    type: Type | None  # A structure has none.
    offset: int | None  # In `cb1`.
    bytes: int  # Of a value.
    memory: Memory | None
    address: int = 0  # What stands for a pointer where the kernel looks at it.


@dataclass(frozen=True)
class Context:
    """What is known of a kernel besides its program."""

    name: str = "ported"
    symbols: Sequence[Symbol] = ()
    header: Header | None = None  # A Wii U shader's.
    arguments: Sequence[Argument] | None = None
    samplers: Mapping[int, str] = field(default_factory=dict)  # Those that OpenCL C stated, each with its flags.
    local_bytes: int | None = None  # Of its own `__local` variables.
    tables: Mapping[Memory, Sequence[int]] = field(default_factory=dict)  # Constants that came with it, as words.
    bound: frozenset[str] = frozenset()  # Inputs that the host gives, though they have a meaning if it does not.
    channels: Mapping[str, int] = field(default_factory=dict)  # Of the outputs that have only one or two.
    image_types: Mapping[str, str] = field(default_factory=dict)  # Machine code does not say.


class Parameter(NamedTuple):
    name: str
    declaration: str
    # "buffer", "local", "value", "items" (an element for each work-item), "texels" (an image as an array), "image",
    # "size" (of an image or the domain), or "sampler".
    role: str
    about: str
    memory: Memory | None = None
    type: Type = U32  # Of an element, or the result of a read.
    written: bool = False
    # A value's offset and bytes in `cb1`; a sampler's number and whether it scales; an image's channels.
    place: tuple[int, ...] = ()


class Declarations:
    def __init__(self, language: Language, context: Context) -> None:
        self.language, self.context, self.names = language, context, Names(language)
        self.parameters: dict[Hashable, Parameter] = {}
        self.outside: list[str] = []  # At file scope.
        self.inside: list[str] = []  # At the start of the kernel.
        self.notes: dict[str, None] = {}
        self.used: dict[str, str] = {}  # By the function that is being written.
        self.comparing: set[int] = set()  # The samplers whose comparison the port does itself.
        self.is_flat = False  # Its groups are launched in one dimension.
        self.scalars: set[str] = set()
        self._names: dict[Hashable, str] = {}
        self._slots: dict[str, int] = {}
        # The two shaders of a GLSL program share their bindings and the names of their blocks.
        self._keeps_apart = language is GLSL and context.header is not None and context.header.stage == "vs"

    def type_name(self, kind: Type) -> str:
        self.scalars.add(kind.scalar)
        return self.language.type_name(kind)

    def name(self, key: Hashable, wish: str) -> str:
        if key not in self._names:
            self._names[key] = self.names.new(wish)
        return self._names[key]

    def memory_name(self, memory: Memory) -> str:
        declared = next((x.name for x in self.context.arguments or () if x.memory == memory), "")
        name = declared or name_of(self.context.symbols, memory.name) or memory.name
        return self.name(memory, f"vertex_{name}" if self._keeps_apart and memory.kind is Kind.CONSTANTS else name)

    def slot(self, space: str) -> int:
        """The next free binding or location of GLSL."""
        self._slots[space] = self._slots.get(space, _FIRST_VERTEX_BINDING * self._keeps_apart - 1) + 1
        return self._slots[space]

    def use(self, key: Hashable, parameter: Parameter | None = None) -> str:
        """The name of a parameter, which is added if it is new."""
        found = self.parameters.setdefault(key, parameter) if parameter else self.parameters[key]
        if self.language is not GLSL:
            self.used[found.name] = found.declaration
        return found.name

    def value(self, key: Hashable, wish: str, kind: Type, about: Parameter) -> str:
        """`about` has all but its name and declaration."""
        name = self.name(key, wish)
        declaration = f"{'uniform ' * (self.language is GLSL)}{self.type_name(kind)} {name}"
        return self.use(key, about._replace(name=name, declaration=declaration, type=kind))

    def pointer(self, memory: Memory, kind: Type, space: str, about: Parameter, length: int = 0) -> str:
        """`space` is "global", "local" or "constant"."""
        if memory not in self.parameters:
            name, element = self.memory_name(memory), self.type_name(kind)
            if self.language is not GLSL:
                qualifiers = self.language.words[space] + "const " * (space == "global" and not about.written)
                declaration = f"{qualifiers}{element} *{name}"
            elif space == "constant" and kind.bytes == 16:
                block = f"{self.names.new(name + '_block')} {{ {element} {name}[{length}]; }}"
                declaration = f"layout(std140, binding = {self.slot('uniform')}) uniform {block}"
            else:
                block = f"{'readonly ' * (not about.written)}buffer {self.names.new(name + '_block')}"
                declaration = f"layout(std430, binding = {self.slot('buffer')}) {block} {{ {element} {name}[]; }}"
            self.parameters[memory] = about._replace(name=name, declaration=declaration, memory=memory, type=kind)
        return self.use(memory)
