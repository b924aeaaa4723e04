"""Pygments lexers for IL and for ISA listings. Entry points make them `amdil` and `r600` everywhere."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pygments.lexer import Lexer, RegexLexer, default
from pygments.token import Comment, Keyword, Name, Number, Punctuation, Text, Whitespace

from ilref.il.spans import spans

_TOKEN_OF_SPAN = {
    **dict.fromkeys(("version", "mnemonic"), Keyword),
    **dict.fromkeys(("suffix", "modifier"), Name.Attribute),
    **dict.fromkeys(("mask", "swizzle"), Name.Label),
    "register": Name.Variable,
    "number": Number,
    "comment": Comment.Single,
}


def il_tokens(line: str) -> Iterator[tuple[str, Any, str]]:
    """Cuts a line up as the reader does. Each piece comes with its Pygments token and its record's id, if any."""
    at = 0
    for span in spans(line):
        if span.kind in _TOKEN_OF_SPAN and span.start >= at:
            yield line[at : span.start], Text, ""
            yield line[span.start : span.end], _TOKEN_OF_SPAN[span.kind], span.record_id
            at = span.end
    yield line[at:], Text, ""


class ILLexer(Lexer):  # type: ignore[misc]
    name = "AMD IL"
    aliases: ClassVar = ["amdil", "il"]
    filenames: ClassVar = ["*.il"]

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        at = 0
        for line in text.removesuffix("\n").split("\n"):
            for piece, token, _ in (*il_tokens(line), ("\n", Whitespace, "")):
                if piece:
                    yield at, token, piece
                    at += len(piece)


class ISALexer(RegexLexer):  # type: ignore[misc]
    name = "R600 ISA"
    aliases: ClassVar = ["r600", "isa"]
    filenames: ClassVar = ["*.isa"]
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"\s+", Whitespace),
            (r"\d+\b", Comment.Preproc),
            (r"[xyzwt]:", Name.Label),
            (r"[A-Z]\w*+(?![(]|.*=)", Keyword, "operands"),
            default("operands"),
        ],
        "operands": [
            (r"\n", Whitespace, "#pop"),
            (r"[^\S\n]+", Whitespace),
            (r";.*", Comment.Single),
            (r"\.[xyzw01_]{1,4}\b", Name.Label),
            (r"(?<=\w\()(?![RT]\d)[A-Z]\w*(?=[:)])", Name.Constant),
            (r"(?:____|[RTC]\d+|SR\d+|P[VS]\d*|KC\d|[RC](?=\[))\b", Name.Variable),
            (r"[A-Z]\w*", Name.Attribute),
            (r"[a-z_]\w*", Text),
            (r"0[xX][0-9a-fA-F]+|\d+\.?\d*(?:[eE][-+]?\d+)?f?", Number),
            (r".", Punctuation),
        ],
    }
