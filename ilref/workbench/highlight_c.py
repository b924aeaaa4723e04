"""Cuts OpenCL C into pieces to colour. A comment may span lines, so it takes the whole text."""

import re

from ilref.spec.names import resolve_builtin
from ilref.workbench.protocol import Piece

_KEYWORDS = (
    "break|case|const|continue|default|do|else|enum|extern|for|goto|if|inline|restrict|return|sizeof|static|struct"
    "|switch|typedef|union|volatile|while|__attribute__|(?:__)?(?:kernel|global|local|constant|private|read_only"
    "|write_only)"
)
_TYPES = (
    r"(?:u?(?:char|short|int|long)|half|float|double)(?:2|3|4|8|16)?|void|bool|signed|unsigned"
    r"|(?:size|ptrdiff|u?intptr|image[23]d|sampler|event)_t"
)
# Each group is named after its class.
_WORD = re.compile(
    r"(?P<c1>//[^\n]*+|/\*.*?(?:\*/|\Z))|(?P<cp>#[ \t]*+\w++)"
    r"""|(?P<no>"(?>(?:[^"\\\n]|\\[^\n])*)"?|'(?>(?:[^'\\\n]|\\[^\n])*)'?)"""
    rf"|(?P<k>(?:{_KEYWORDS})\b)|(?P<nv>(?:{_TYPES})\b)|(?P<na>[A-Za-z_]\w*+(?=[ \t]*+\())"
    r"|(?P<m>\.?\d(?>(?:[eEpP][-+]|[\w.])*))|\w++|[ \t]++|.",
    re.DOTALL,
)


def c_pieces(lines: list[str]) -> list[list[Piece]]:
    rows: list[list[Piece]] = [[]]
    for word in _WORD.finditer("\n".join(lines)):
        style = word.lastgroup or ""
        for at, text in enumerate(word[0].split("\n")):
            rows += [[]] if at else []
            row = rows[-1]
            if row and not style and not row[-1].style:
                row[-1] = Piece(row[-1].text + text, "")
            elif text:
                row.append(Piece(text, style, resolve_builtin(text) if style == "na" and text.islower() else None))
    return rows
