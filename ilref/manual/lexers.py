"""Pygments lexers for IL and for ISA listings. Entry points make them `amdil` and `r600` everywhere."""

from collections.abc import Iterator
from typing import ClassVar

from pygments.lexer import Lexer
from pygments.token import STANDARD_TYPES

from ilref.workbench.highlight import pieces_of

_TOKEN_OF_STYLE = {style: token for token, style in STANDARD_TYPES.items()}


class _LineLexer(Lexer):  # type: ignore[misc]
    language: ClassVar[str]

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, object, str]]:
        at = 0
        for line in text.removesuffix("\n").split("\n"):
            for piece, style, _ in (*pieces_of(line, self.language), ("\n", "w", None)):
                yield at, _TOKEN_OF_STYLE[style], piece
                at += len(piece)


class ILLexer(_LineLexer):
    name = "AMD IL"
    language = "il"
    aliases: ClassVar = ["amdil", "il"]
    filenames: ClassVar = ["*.il"]


class ISALexer(_LineLexer):
    name = "R600 ISA"
    language = "isa"
    aliases: ClassVar = ["r600", "isa"]
    filenames: ClassVar = ["*.isa"]
