"""Maps the pieces of one line of IL to the records that explain them, for highlighters and `ilref explain`."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ilref.il import grammar
from ilref.il.grammar import CLIENTS, Suffix
from ilref.il.lexer import COMMENT, Comments
from ilref.il.mnemonics import find_form, scan_suffixes
from ilref.il.operands import SOURCE_PART
from ilref.il.report import Fault
from ilref.il.text import VERSION, split_head
from ilref.spec.store import records

_PIECE = re.compile(
    r"(?P<number>(?<![\w\]])[+-]?\.?[0-9](?>(?:[eE][+-]|[\w.])*))|(?P<register>[A-Za-z]++)[0-9]*+|(?P<index>[\[\]])"
    r"|(?P<lanes>[._](?>(?:[\w.]|\([^()]*+\))*))|(?P<mark>[,)])",
    re.A,
)


class Span(NamedTuple):
    """Characters `start` up to `end`. `record_id` is empty where no record applies."""

    start: int
    end: int
    kind: str  # version, mnemonic, suffix, register, index, mask, swizzle, modifier, number, comment or error.
    record_id: str = ""


def spans(line: str) -> list[Span]:
    """The spans in order, with only spaces and punctuation between them. Any text is accepted."""
    ((code, _),) = Comments().split([line])
    found = sorted([*_code(code), *(Span(*comment.span(), "comment") for comment in COMMENT.finditer(line))])
    # A comment in the middle of a piece ends its span.
    starts = [span.start for span in found[1:]] + [len(line)]
    return [span._replace(end=min(span.end, start)) for span, start in zip(found, starts, strict=False)]


def record_id_of(suffix: Suffix) -> str:
    """The modifier record that explains a suffix, or nothing where only its instruction's record does."""
    return _modifier_ids().get(suffix.modifier.lower(), "")


@cache
def _modifier_ids() -> dict[str, str]:
    found = records("modifier").values()
    return {name.lower(): record["id"] for record in found for name in (record["name"], *record.get("aliases", ()))}


def _code(code: str) -> Iterator[Span]:
    head, start, end = split_head(code)
    if not head:
        return
    if VERSION.fullmatch(head) or head in CLIENTS:
        yield Span(start, end, "version", records("instruction")["il_ps"]["id"])
        return
    # A few letters outside ASCII change their length with their case.
    known = find_form(head) if head.isascii() else None
    if known is None:
        yield Span(start, end, "error")
        yield from _operands(code, end, 0, ",")
        return
    form, at = known
    yield Span(start, start + at, "mnemonic", form.record["id"])
    try:
        for suffix, _, first, last in scan_suffixes(form, head, at):
            gap = len(head[first:last]) - len(head[first:last].lstrip(" \t|,"))
            yield Span(start + first + gap, start + last, "suffix", record_id_of(suffix) or form.record["id"])
            at = last
    except Fault:
        yield Span(start + at, end, "error")
    yield from _operands(code, end, *((1, ")") if form.mnemonic == "mcall" else (len(form.dsts), ",")))


def _operands(code: str, at: int, destinations: int, closer: str) -> Iterator[Span]:
    """The operands are destinations until `closer` has been seen `destinations` times."""
    in_index = False
    for piece in _PIECE.finditer(code, at):
        start, end = piece.span()
        if piece["number"]:
            yield Span(start, end, "number")
        elif piece["register"]:
            name = grammar.register_names().get(piece["register"].lower())
            yield Span(start, end, "register", f"register/{name}") if name else Span(start, end, "error")
        elif piece["index"]:
            in_index = piece[0] == "["
            yield Span(start, end, "index", "modifier/indexing")
        elif piece["mark"]:
            destinations -= piece[0] == closer
        elif destinations > 0 and not in_index:
            yield Span(start, end, "mask", "modifier/mask")
        else:
            yield from map(_source_part, SOURCE_PART.finditer(code, start, end))


def _source_part(part: re.Match[str]) -> Span:
    if part[1] is not None:
        return Span(*part.span(), "swizzle", "modifier/swizzle")
    record_id = _modifier_ids().get(f"_{part[2]}".lower(), "")
    return Span(*part.span(), "modifier" if record_id else "error", record_id)
