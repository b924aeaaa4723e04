"""Cuts lines of IL and of listings into pieces to colour, each with the record that explains it."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from ilref.il.spans import spans
from ilref.spec import names, store
from ilref.workbench.protocol import Colours, Piece, packed

_STYLE_OF_SPAN = {
    **dict.fromkeys(("version", "mnemonic"), "k"),
    **dict.fromkeys(("suffix", "modifier"), "na"),
    **dict.fromkeys(("mask", "swizzle"), "nl"),
    "register": "nv",
    "number": "m",
    "comment": "c1",
}
_ISA_HEAD = re.compile(r"(\s*\d+\b)?(\s*[xyzwt]:)?(\s*)([A-Z]\w*+(?![(]|.*=))?")
_HEAD_STYLES = ("cp", "nl", "", "k")
_ISA_CHUNK = re.compile(r";.*|[^\s;]+\s*|\s+")
# Each group is named after its class.
_ISA_OPERAND = re.compile(
    r"(?P<c1>;.*)|(?P<no>(?<=\w\()(?![RT]\d)[A-Z]\w*(?=[:)]))|(?P<nl>\.[xyzw01_]{1,4}\b)"
    r"|(?P<nv>(?:[RTCtsi]\d+|fc\d+|SR\d+|P[VS]\d*|KC\d|[RC](?=\[)|____|(?<=[(!])p)\b)"
    r"|(?P<na>[A-Z]\w*|(?<=\.)pop\b)"
    r"|(?P<m>0[xX][0-9a-fA-F]+|\d+\.?\d*(?:[eE][-+]?\d+)?f?)|[a-z_]\w*|\s+|."
)
_GCN_WORD = re.compile(
    r"(?P<c1>;.*)|(?P<k>(?<=^ {4})\w+)|(?P<nv>[sv](?:\d+|\[\d+:\d+\])|(?:vcc|exec|scc|m0)\w*)|(?P<cp>\.LBB\w+)"
    r"|(?P<m>0x[0-9a-f]+|\d+\.?\d*)|\w+|\s+|."
)

# These differ from other names only in case, as `t0` does from `T0`, or are written nowhere but in a listing.
_LOWER_CASE_FIELDS = {
    **dict.fromkeys("ts", "field/RESOURCE_ID"),
    "i": "field/CF_CONST",
    "p": "field/UPDATE_PRED",
    "pop": "field/QA",
}


@lru_cache(1 << 15)
def pieces_of(line: str, language: str) -> list[Piece]:
    """The language is `il`, `isa` or `gcn`. The pieces' texts add up to the line."""
    return _joined({"il": _il, "isa": _isa, "gcn": _gcn}[language](line))


@lru_cache(1 << 15)
def colours_of(line: str, language: str) -> Colours:
    """One edit may change every line of a listing, but it brings few new words."""
    if language != "isa":
        return packed(pieces_of(line, language))
    head, chunks = _isa_parts(line)
    return "".join([*map(_head_colours, head, _HEAD_STYLES), *map(_chunk_colours, chunks)])


@lru_cache(1 << 13)
def _head_colours(word: str, style: str) -> Colours:
    return packed(_joined(_isa_word(word, style)))


@lru_cache(1 << 13)
def _chunk_colours(chunk: str) -> Colours:
    return packed(_joined(_isa_chunk(chunk)))


def _joined(cut: Iterable[Piece]) -> list[Piece]:
    pieces: list[Piece] = []
    for text, style, found in cut:
        if pieces and not style and not pieces[-1].style:
            pieces[-1] = Piece(pieces[-1].text + text, "")
        elif text:
            pieces.append(Piece(text, style, found if found in _ids() else None))
    return pieces


def _il(line: str) -> Iterator[Piece]:
    at = 0
    for span in spans(line):
        if span.kind in _STYLE_OF_SPAN and span.start >= at:
            yield Piece(line[at : span.start], "")
            yield Piece(line[span.start : span.end], _STYLE_OF_SPAN[span.kind], span.record_id)
            at = span.end
    yield Piece(line[at:], "")


def _isa(line: str) -> Iterator[Piece]:
    head, chunks = _isa_parts(line)
    for pieces in (*map(_isa_word, head, _HEAD_STYLES), *map(_isa_chunk, chunks)):
        yield from pieces


def _isa_parts(line: str) -> tuple[tuple[str, ...], list[str]]:
    """The words up to the opcode, and the rest in chunks whose colours do not depend on one another."""
    head = _ISA_HEAD.match(line)
    assert head is not None
    return head.groups(""), _ISA_CHUNK.findall(line, head.end())


def _isa_chunk(chunk: str) -> list[Piece]:
    return [piece for word in _ISA_OPERAND.finditer(chunk) for piece in _isa_word(word[0], word.lastgroup or "")]


def _gcn(line: str) -> Iterator[Piece]:
    return (Piece(word[0], word.lastgroup or "") for word in _GCN_WORD.finditer(line))


@lru_cache(1 << 12)
def _isa_word(word: str, style: str) -> list[Piece]:
    if style not in ("k", "nv", "na") or not 0 < len(word) <= names.LONGEST_LINE:
        return [Piece(word, style)]
    if field := _LOWER_CASE_FIELDS.get(word.rstrip(names.DIGITS)):
        return [Piece(word, style, field)]
    whole, parts = names.resolve_word(word, "isa"), names.split_word(word, "isa")
    if any(found for _, found in parts[1:]):
        return [Piece(part, style, found or whole) for part, found in parts]
    return [Piece(word, style, whole)]


@cache
def _ids() -> set[str]:
    return set(store.ids())
