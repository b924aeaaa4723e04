"""Which words in backticks become links, and what the search shows and puts first."""

import re

import pytest

import ilref
from ilref.manual.markup import Page
from ilref.spec import names
from ilref.spec.prose import sections


def links(markdown, subject=""):
    return re.findall(r'href="reference/(\S+)\.html"', Page("", subject).prose(markdown))


@pytest.mark.parametrize(
    ("markdown", "subject", "wanted"),
    [
        ("the product `p`", "isa/FMA", []),
        ("`p[3]`, `g`, `r0`, `o0.x`", "", ["register/p", "register/g", "register/r", "register/o"]),
        ("`|R1.x|`, `R1.x`, `T0`", "field/NEG", ["field/R", "field/R", "field/T"]),
        ("`LOD(1.5)`, `DST(R0.z)`", "", ["field/UNUSED"]),
        ("`BREAK` or `(KILL)`", "", []),
        ("`for`, `while`, `load` and `unknown`", "", []),
        ("OpenCL's `min`, a C `switch`, C's\n`break`, but `max`", "", ["instruction/max"]),
        (
            "`Tmr`, `IL_OP_EMIT`, `RCP_e`, `ENDLOOP`",
            "",
            ["register/Tmr", "instruction/emit", "isa/RECIP_IEEE", "isa/LOOP_END"],
        ),
    ],
)
def test_a_link_is_right_or_absent(markdown, subject, wanted):
    assert links(markdown, subject) == wanted


def test_no_word_in_capitals_leads_to_an_il_entry():
    shouted = [record["name"].upper() for record in names.entry_records() if record["name"].isalnum()]
    found = {link.partition("/")[0] for name in shouted for link in links(f"`{name}` `|{name}.x|`")}
    assert found == {"isa", "field"}


def test_a_summary_has_no_markup_of_a_role():
    by_url = {section["url"]: section["summary"] for section in sections()}
    assert "index as g[], to read" in by_url["guide/glossary.html#global-buffer"]
    assert not [text for text in by_url.values() if re.search(r"\{il\}|`|\S <[\w#]+>", text)]


@pytest.mark.parametrize("query", ["wavefront", "warp", "Warps", "what is a wavefront?"])
def test_a_definition_comes_first(query):
    assert ilref.search(query)[0].url == "guide/glossary.html#wavefront"


@pytest.mark.parametrize(
    ("line", "name"),
    [
        (r'"mul r0, r1, r2\n"', "mul"),
        (r'    "\tiadd r0.x, r0.x, l0.y ; next\n" \ ', "iadd"),
        (r'"end\n";', "end"),
        (r'const char *kernel = "il_ps_2_0\n"', "il_ps"),
        (r'source += "dcl_output_generic o0\n";', "dcl_output"),
        (r'out << "sample_resource(" << n << ")_sampler(0) r0, v0\n";', "sample_resource"),
        (r'fprintf(f, "mad r%d, r1, r2, r3\n", n);', "mad"),
        (r"endloop\n\ ", "endloop"),
        ('mov r0, r1 ; was = "add"', "mov"),
    ],
)
def test_a_line_pasted_from_c_finds_its_il_entry(line, name):
    assert ilref.search(line)[0] == ilref.lookup(line) == ilref.lookup(name)
