"""The names that a shader's author gave to its attributes, uniforms, blocks and samplers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ilref.errors import Diagnostic, Error

_TYPE = re.compile(r"(bool|int|uint|float|double)|([biud]?)vec([234])|(d?)mat([234])(?:x([234]))?")
_SCALARS = {"": "float", "b": "bool", "i": "int", "u": "uint", "d": "double"}
_DECLARATION = re.compile(
    r"\s*+;\s*+(attribute|uniform)\s++(\w++)\s++([^\W\d]\w*+)(?:\[(\d{1,4})\])?\s*+=\s*+"
    r"(v|r|i|t|c|cb)(\d{1,3})(?:\[(\d{1,4})\])?(?:\.([xyzw]))?\s*+(?:;.*)?",
    re.IGNORECASE,
)
SAMPLER_TYPES = ("sampler1D", "sampler2D", "sampler3D", "samplerCube")


class Shape(NamedTuple):
    scalar: str
    columns: int  # Each starts a row of a constant buffer.
    lanes: int


def plain_type(glsl_type: str) -> str:
    return re.sub(r"mat(\d)x\1", r"mat\1", glsl_type)


def shape_of(glsl_type: str) -> Shape | None:
    match = _TYPE.fullmatch(glsl_type)
    if not match:
        return None
    if match[1]:
        return Shape(match[1], 1, 1)
    if match[3]:
        return Shape(_SCALARS[match[2]], 1, int(match[3]))
    return Shape(_SCALARS[match[4]], int(match[5]), int(match[6] or match[5]))


class Symbol(NamedTuple):
    name: str
    kind: str  # "attribute", "uniform", "block" or "sampler".
    type: str  # As GLSL spells it. A block has none.
    binding: str  # What a run would otherwise bind: R1 or v0, cb2, i0.
    offset: int = 0  # A uniform's first word in its buffer.
    elements: int = 1

    @property
    def shape(self) -> Shape:
        return shape_of(self.type) or Shape("float", 1, 4)

    @property
    def rows(self) -> int:
        return self.elements * self.shape.columns

    def holds(self, word: int) -> bool:
        """Whether a word of its buffer is one of a uniform's."""
        row, lane = divmod(word - self.offset, 4)
        return 0 <= row < self.rows and lane < self.shape.lanes


def constant_name(symbols: Sequence[Symbol], buffer: str, row: int, lane: int) -> str:
    """Such as `mvp[2].x`, or "" where nothing names that word."""
    for symbol in symbols:
        if symbol.kind == "uniform" and symbol.binding == buffer and symbol.holds(4 * row + lane):
            own_row, own_lane = divmod(4 * row + lane - symbol.offset, 4)
            element, column = divmod(own_row, symbol.shape.columns)
            parts = [(f"[{element}]", symbol.elements), (f"[{column}]", symbol.shape.columns)]
            parts.append((f".{'xyzw'[own_lane]}", symbol.shape.lanes))
            return symbol.name + "".join(text for text, count in parts if count > 1)
    block = name_of(symbols, buffer)
    return block and f"{block}[{row}].{'xyzw'[lane]}"


def name_of(symbols: Sequence[Symbol], binding: str) -> str:
    """The name of a whole attribute, block or sampler, or ""."""
    named = (s.name for s in symbols if s.binding == binding and s.kind != "uniform" and s.name != binding)
    return next(named, "")


def declared_symbols(lines: Sequence[str]) -> list[Symbol]:
    """From comments such as `; uniform mat4 mvp = cb0[0]` and `; attribute vec2 corner = v0`."""
    found: dict[str, Symbol] = {}
    for number, line in enumerate(lines, 1):
        if "=" in line and (match := _DECLARATION.fullmatch(line)):
            try:
                symbol = _symbol(match)
                if found.setdefault(symbol.name, symbol) is not symbol:
                    raise ValueError(f"{symbol.name} is named twice")
            except ValueError as fault:
                raise Error(Diagnostic("error", "bad-header", str(fault), number, 0, line)) from None
    return list(found.values())


def declaration(symbol: Symbol) -> str:
    """The comment that `declared_symbols` reads as this symbol."""
    row, lane = divmod(symbol.offset, 4)
    place = f"[{row}]" + f".{'xyzw'[lane]}" * bool(lane) if symbol.kind == "uniform" else ""
    keyword = "attribute" if symbol.kind == "attribute" else "uniform"
    length = f"[{symbol.elements}]" if symbol.elements > 1 else ""
    return f"; {keyword} {symbol.type} {symbol.name}{length} = {symbol.binding}{place}"


def _symbol(match: re.Match[str]) -> Symbol:
    keyword, spelt, name, elements, space, number, row, lane = match.groups()
    space, number = space.lower(), int(number)
    glsl_type = {known.lower(): known for known in SAMPLER_TYPES}.get(spelt.lower(), plain_type(spelt.lower()))
    if glsl_type not in SAMPLER_TYPES and not shape_of(glsl_type):
        raise ValueError(f"{spelt} is not a type such as float, ivec2, mat4 or sampler2D")
    if keyword.lower() == "attribute":
        if space not in ("v", "r") or glsl_type in SAMPLER_TYPES:
            raise ValueError("an attribute is a vector in an input, as in `attribute vec2 corner = v0`")
        return Symbol(name, "attribute", glsl_type, f"v{number}" if space == "v" else f"R{number}")
    if (glsl_type in SAMPLER_TYPES) != (space in ("i", "t")) or space in ("v", "r"):
        raise ValueError("a sampler stands for a resource such as i0, and any other uniform for a row such as cb0[4]")
    if glsl_type in SAMPLER_TYPES:
        return Symbol(name, "sampler", glsl_type, f"i{number}")
    buffer, first = (0, number) if space == "c" else (number, int(row or 0))
    offset = 4 * first + "xyzw".index((lane or "x").lower())
    return Symbol(name, "uniform", glsl_type, f"cb{buffer}", offset, max(1, int(elements or 1)))
