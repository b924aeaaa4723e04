"""The types of OpenCL C, and their layout. Equal types are the same object."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

WIDTHS = (2, 3, 4, 8, 16)
PRIVATE, GLOBAL, LOCAL, CONSTANT = SPACES = "__private", "__global", "__local", "__constant"
ANY_SPACE = "any"  # Of a pointer in the library that names none.
# Address 0 is the first element of a buffer, so the null pointer cannot be 0.
NULL = 0xFFFFFFFF


class Qualified(NamedTuple):
    type: Type
    space: str = ""
    const: bool = False
    align: int = 1  # What the attribute of a typedef asks for, beyond the type's own.


class Field(NamedTuple):
    name: str  # Empty for an anonymous structure or union.
    type: Type
    offset: int
    const: bool


@dataclass(eq=False, slots=True, repr=False)
class Type:
    kind: str  # void, bool, integer, float, half, vector, pointer, array, struct, union, image, sampler or event.
    name: str
    size: int = 0
    align: int = 1
    signed: bool = False
    inner: Type | None = None
    count: int = 1  # Of a vector or array. An array of unknown length has 0.
    space: str = ""  # Of what a pointer points at, like `const`.
    const: bool = False
    fields: list[Field] | None = None  # None until a structure or union is complete.
    _derived: dict[tuple[str, int | str, bool], Type] = field(default_factory=dict)
    # These follow from the others, and are asked for all the time.
    scalar: Type = field(init=False)
    width: int = field(init=False)
    is_integer: bool = field(init=False)
    is_float: bool = field(init=False)
    is_number: bool = field(init=False)

    def __post_init__(self) -> None:
        self.scalar, self.width = (self.element, self.count) if self.kind == "vector" else (self, 1)
        self.is_integer, self.is_float = self.scalar.kind in ("integer", "bool"), self.scalar.kind == "float"
        self.is_number = self.is_integer or self.is_float

    def __repr__(self) -> str:
        return self.name

    @property
    def element(self) -> Type:
        """What an array or vector holds, or a pointer points at."""
        assert self.inner
        return self.inner

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("array", "struct", "union")

    @property
    def is_complete(self) -> bool:
        return self.size > 0 or self.fields is not None

    def vector(self, width: int) -> Type:
        if width == 1:
            return self
        if (key := ("vector", width, False)) not in self._derived:
            size = self.size * (4 if width == 3 else width)
            self._derived[key] = Type("vector", f"{self.name}{width}", size, size, self.signed, self, width)
        return self._derived[key]

    def pointer(self, space: str, const: bool = False) -> Type:
        if (key := ("pointer", space, const)) not in self._derived:
            words = [space] * (space in SPACES[1:]) + ["const"] * const + [self.name[-200:], "*"]
            self._derived[key] = Type("pointer", " ".join(words), 4, 4, inner=self, space=space, const=const)
        return self._derived[key]

    def array(self, count: int) -> Type:
        if (key := ("array", count, False)) not in self._derived:
            base, bracket, rest = self.name[:200].partition("[")
            name = f"{base}[{count or ''}]{bracket}{rest}"
            self._derived[key] = Type("array", name, self.size * count, self.align, inner=self, count=count)
        return self._derived[key]

    def as_integer(self, signed: bool) -> Type:
        """The integer type of the same width, with elements of the same size."""
        return _INTEGERS[self.scalar.size, signed].vector(self.width)


def round_up(size: int, align: int) -> int:
    return -(-size // align) * align


_INTEGERS = {
    (size, signed): Type("integer", name if signed else f"u{name}", size, size, signed)
    for name, size in (("char", 1), ("short", 2), ("int", 4), ("long", 8))
    for signed in (True, False)
}
CHAR, UCHAR, SHORT, USHORT, INT, UINT, LONG, ULONG = _INTEGERS.values()
VOID, BOOL, HALF = Type("void", "void"), Type("bool", "bool", 1, 1), Type("half", "half", 2, 2)
FLOAT, DOUBLE = Type("float", "float", 4, 4, True), Type("float", "double", 8, 8, True)
SAMPLER, EVENT = Type("sampler", "sampler_t", 4, 4), Type("event", "event_t", 4, 4)
IMAGES = [Type("image", f"image{count}d_t", 4, 4, count=count) for count in (2, 3)]
NUMBERS = (INT, UINT, LONG, ULONG, CHAR, UCHAR, SHORT, USHORT, FLOAT, DOUBLE)

VECTORS = {each.vector(width).name: each.vector(width) for each in (*NUMBERS, HALF) for width in WIDTHS}
NAMED = {each.name: each for each in (*NUMBERS, VOID, BOOL, HALF, SAMPLER, EVENT, *IMAGES)} | VECTORS
NAMED |= {"size_t": UINT, "uintptr_t": UINT, "ptrdiff_t": INT, "intptr_t": INT, "cl_mem_fence_flags": UINT}
