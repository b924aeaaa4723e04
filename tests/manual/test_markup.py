import html
import re
from types import SimpleNamespace

import numpy as np
import pytest
from pygments.token import Keyword

from ilref.manual.lexers import ILLexer, ISALexer
from ilref.manual.markup import Page, lines_of
from ilref.manual.showcase import lines_naming, showcase
from ilref.workbench.table import excerpt

PAGE = Page("../")
SCRIPT = "<script>alert(1)</script>"


def links(markup):
    return re.findall(r'href="\.\./reference/(\S+)\.html"', markup)


def test_each_part_of_an_il_line_links_to_its_entry():
    assert links(PAGE.listing("mul_ieee r0.x___, cb0[1]_abs, r1.y ; not add", "il")) == [
        *("instruction/mul", "modifier/ieee", "register/r", "modifier/mask"),
        *("register/cb", "modifier/abs", "register/r", "modifier/swizzle"),
    ]


def test_a_compound_isa_word_links_to_both_its_opcodes():
    found = links(PAGE.listing("03 MEM_RAT_CACHELESS_STORE_RAW: RAT(1)[R1], R0", "isa"))
    assert found[:2] == ["isa/MEM_RAT_CACHELESS", "isa/RAT_STORE_RAW"]


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("0  SAMPLE T0, R0.xy00, t0, s0", ["T", "R", "RESOURCE_ID", "RESOURCE_ID"]),
        ("0  VFETCH R2, R2.x, fc153", ["R", "R", "FC"]),
        ("02 ENDLOOP i0", ["CF_CONST"]),
        ("t: MOV R2.x, QA.pop (!p)", ["R", "QA", "QA", "UPDATE_PRED"]),
    ],
)
def test_lower_case_fields_of_a_listing_link_too(line, fields):
    assert links(PAGE.listing(line, "isa"))[1:] == [f"field/{name}" for name in fields]


def test_prose_tells_the_loop_index_and_options_from_registers():
    assert links(PAGE.prose("`aL`, `-O0`")) == ["field/AL"]


def test_dclass_uses_its_registers_and_a_declaration_does_not():
    example = SimpleNamespace(source="dcl_literal l0, 1, 1, 1, 1\ndclass r0.x, r1.xy, l0.x", language="il")
    assert lines_naming("register/l#", example) == {2}


def test_prose_links_names_but_not_lanes_numbers_or_bindings():
    assert links(PAGE.prose("`mad`, `MULADD`, `x`, `dst`, `offset`, `2`, `i0`, `a * b`")) == [
        "instruction/mad",
        "isa/MULADD",
    ]


@pytest.mark.parametrize("language", ["il", "isa", "syntax", "python", "no-such-language"])
def test_a_listing_keeps_its_text_as_text(language):
    text = f'mov r0, "{SCRIPT}" ; &amp;\n\n\t01 ALU: {SCRIPT}\n'
    markup = PAGE.listing(text, language)
    assert "<script" not in markup
    assert html.unescape(re.sub("<[^>]*>", "", markup)) == text


def test_an_example_tells_the_workbench_how_to_read_its_results():
    assert 'data-format="uint"' in PAGE.render("example", example=showcase("instruction/udiv").examples[0])


def test_prose_cannot_hold_html():
    assert "<script" not in PAGE.prose(f"{SCRIPT} `{SCRIPT}`")


@pytest.mark.parametrize(
    ("lexer", "text", "mnemonics"),
    [
        (ILLexer, "il_ps_2_0\n  dcl_output_generic o0 ; mov\n", ["il_ps_2_0", "dcl_output"]),
        (ISALexer, "00 ALU: ADDR(32)\n  0  x: MUL_e R0.x, R0.x, PV0.y\n", ["ALU", "MUL_e"]),
    ],
)
def test_lexers_find_the_mnemonics_and_lose_nothing(lexer, text, mnemonics):
    tokens = list(lexer().get_tokens(text))
    assert [value for token, value in tokens if token is Keyword] == mnemonics
    assert "".join(value for _, value in tokens) == text


def test_an_entry_shows_what_each_family_makes_of_it():
    found = showcase("instruction/ubit_extract").translations
    assert found["r700"] == "These chips do not have it."
    assert "isa/BFE_UINT" in found["evergreen"].opcodes
    assert found["cayman"].example.target == "cayman"


@pytest.mark.parametrize("name", ["whileloop", "sample_resource", "uav_read_add", "lds_load", "ddiv", "x#"])
def test_every_word_of_a_compiled_listing_has_an_entry(name):
    translations = showcase(f"{'register' if '#' in name else 'instruction'}/{name}").translations.values()
    listings = [found.example.compiled.text for found in translations if not isinstance(found, str)]
    assert listings
    pieces = [piece for text in listings for line in lines_of(text, "isa") for piece in line]
    assert not {text for text, style, entry in pieces if style in ("k", "nv", "na") and not entry}


def test_a_result_is_shown_in_the_style_of_its_expectation():
    words = np.array([0x3F000000, 0xFFFFFFFF, 255], np.uint32)
    assert excerpt("g", words, 9, like="raw:[1.0, 1, 0x1]").rows == [("", ["0.5", "-1", "0x000000FF"])]


def test_a_long_table_is_cut():
    rows = excerpt("g", np.arange(40, dtype=np.float32), 2).rows
    assert rows == [("0", ["0", "1", "2", "3"]), ("4", ["4", "5", "6", "7"]), ("…", [])]
