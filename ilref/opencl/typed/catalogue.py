"""Finds the definitions in `library/` by their layout, so that only those in use are ever parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from ilref.ir.lazy import lazy
from ilref.opencl import types
from ilref.opencl.macros import Macro, Macros
from ilref.opencl.parse import Parsed, Parser
from ilref.opencl.preprocess import LIBRARY, definitions
from ilref.opencl.tokens import Report, Source
from ilref.opencl.types import Type

# A directive, or a definition: a line that starts in the first column, with those that are indented or close it.
_PIECE = re.compile(r"^#(?:.*\\\n)*.*|^\w.*(?:\n++[ }{].*)*", re.MULTILINE)
_NAME = re.compile(r"(\w+) *[(\[=]")
_FAMILIES = {"integers": types.NUMBERS[:8], "floats": types.NUMBERS[8:]}
_FAMILIES |= {"signed": types.NUMBERS[:8:2], "unsigned": types.NUMBERS[1:8:2]}
TYPE_VARIABLES = (
    *("gentype", "sgentype", "igentype", "ugentype", "sigentype"),
    *("resulttype", "sresulttype", "iresulttype", "uresulttype"),
    *(f"{each.name}n" for each in (*types.NUMBERS, types.HALF)),
)


@dataclass(eq=False)
class _File:
    name: str
    directives: str = ""

    @lazy
    def macros(self) -> dict[str, Macro]:
        return _shared_macros() | definitions(self.name, self.directives)


@dataclass(eq=False)
class Template:
    """A function or table, still as text."""

    name: str
    file: _File
    text: str
    line: int
    mode: str  # "gentype", "lanewise" or "scalar", from the pragma above it.
    elements: tuple[Type, ...]

    @property
    def public(self) -> bool:
        return not self.text.startswith("static")

    @lazy
    def head(self) -> Parsed:
        """A function with an empty body. Most are only wanted for their signatures."""
        return self._parse(self.text.partition("{")[0] + "{}")

    @lazy
    def parsed(self) -> Parsed:
        return self._parse(self.text.replace("#pragma unroll", '_Pragma("unroll")'))

    def _parse(self, text: str) -> Parsed:
        report, lines = Report(), Source(self.file.name, text, self.line).logical_lines()
        tokens = Macros(self.file.macros, report).expand([token for line in lines for token in line])
        vectors = (*types.VECTORS, *TYPE_VARIABLES)
        parsed = Parser(tokens, (*types.NAMED, *TYPE_VARIABLES), vectors, report).file()
        report.raise_any()
        return parsed


@cache
def _shared_macros() -> dict[str, Macro]:
    return definitions(
        "<built-in>", "".join((LIBRARY / name).read_text("utf-8") for name in ("predefined.h", "library.h"))
    )


def _read(name: str, text: str) -> Iterator[tuple[str, Template]]:
    file, mode, elements = _File(f"<library>/{name}"), "scalar", (types.INT,)
    line, position = 1, 0
    for piece in _PIECE.finditer(text):
        line, position = line + text.count("\n", position, piece.start()), piece.start()
        if piece[0].startswith("#pragma"):
            mode, *words = piece[0].split()[1:]
            listed = [kind for word in words for kind in _FAMILIES.get(word) or [types.NAMED[word]]]
            elements = tuple(listed) or (types.INT,)  # type: ignore[assignment]
        elif piece[0].startswith("#"):
            file.directives += piece[0] + "\n"
        elif found := _NAME.search(piece[0]):
            yield found[1], Template(found[1], file, piece[0], line, mode, elements)


@cache
def templates() -> dict[str, list[Template]]:
    """The overloads of each name."""
    found: dict[str, list[Template]] = {}
    for path in sorted(LIBRARY.glob("*.cl")):
        for name, template in _read(path.name, path.read_text("utf-8")):
            found.setdefault(name, []).append(template)
    return found


def public_names() -> list[str]:
    return [name for name, overloads in templates().items() if overloads[0].public]
