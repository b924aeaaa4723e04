"""The short cuts for plain statements give what the general readers give."""

from pathlib import Path

import ilref
from ilref.il import decode, text
from ilref.il.format import format_source, to_tokens

CANONICAL = Path(__file__).with_name("canonical.il").read_text(encoding="utf-8")
ODD_LINES = [
    "\tMAD_ieee  R1.x_z_ ,r2.y,  L3 ,r4.wzyx ",
    "iadd r1.xy__, r2.xy, r3",
    "dadd r1.x, r2, r3",
    "dadd r1.x, r4, r5",
    "mov l0, r1",
    "mov _sat r0, r1",
    "add r0, r1",
    "mov r0, l9",
]


def without_short_cuts(monkeypatch):
    monkeypatch.setattr(text, "_plain", lambda code: None)
    monkeypatch.setattr(decode, "_short_head", lambda opcode: ("", ()))


def test_findings_and_their_columns_are_the_same(monkeypatch):
    source = "\n".join(["il_cs_2_0", *ODD_LINES, "end"])
    found = ilref.check(source)
    assert [each.code for each in found].count("odd-mask") == 2
    without_short_cuts(monkeypatch)
    assert ilref.check(source) == found


def test_tokens_give_the_same_text(monkeypatch):
    tokens = to_tokens(CANONICAL)
    printed = format_source(tokens)
    without_short_cuts(monkeypatch)
    assert format_source(tokens) == printed
