import sys

import jsonschema
import numpy as np
import pytest

from ilref.cli import terminal
from ilref.cli.catalogue import command_names
from ilref.cli.entry_text import entry_data, entry_lines
from ilref.sim.values import parse_value
from ilref.spec import names, store
from ilref.spec.entries import Entry
from ilref.spec.prose import DATA


def test_lookup_shows_the_whole_entry_plainly_in_a_pipe(ilref):
    status, data, _ = ilref("lookup", "Mul_IEEE", "r0,", "r1,", "r2")
    assert status == 0
    for part in (b"Syntax", b"Meaning", b"Pitfalls", b"Example", b"Related", b"mul[_ieee] dst"):
        assert part in data
    assert b"\x1b" not in data


def test_every_entry_can_be_printed():
    for entry in map(Entry, names.entry_records()):
        assert next(iter(list(entry_lines(entry)))).startswith(entry.name)
        assert entry.name in terminal.json_text(entry_data(entry))


def test_a_terminal_gets_colour_unless_it_is_refused(ilref, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in ilref("lookup", "mul").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in ilref("lookup", "mul").out


def test_prose_is_wrapped_to_the_width(monkeypatch):
    monkeypatch.setattr(terminal, "width", lambda _stream=None: 30)
    lines = list(terminal.prose("A **bold** [link](x.md) and `a[0]` among other words.\n\n- one\n  two\n- three"))
    assert lines == ["  A bold link and `a[0]` among", "  other words.", "", "  - one two", "  - three", ""]


def test_a_miss_exits_with_1_and_offers_names(ilref):
    finished = ilref("lookup", "whielloop", "--json")
    assert finished.status == 1
    assert "`whileloop`" in finished.err
    assert finished.json["diagnostics"][0]["code"] == "unknown-entry"


def test_an_example_can_be_piped_into_run(ilref):
    results = ilref("run", "-", "--json", stdin=ilref("lookup", "mul", "--example").data).json["results"]
    assert results["o1"] == [[[6, -0.5, "nan", "inf"]]]
    assert ilref("lookup", "mul", "-n", "99").status == 1


@pytest.mark.parametrize("name", ["udiv", "dadd", "POP_JUMP", "select"])
def test_a_piped_example_prints_its_results_in_their_own_type(ilref, name):
    expect = ilref("lookup", name, "--json").json["examples"][0]["expect"]
    results = ilref("run", "-", "--json", stdin=ilref("lookup", name, "--example").data).json["results"]
    assert list(results) == list(expect)
    for key, value in expect.items():
        np.testing.assert_array_equal(np.ravel(results[key]).astype(float), parse_value(value).ravel())


@pytest.mark.parametrize(("word", "advice"), [("lookpu", "mean `lookup`"), ("mul", "ilref lookup mul"), ("zq", "help")])
def test_an_unknown_command_gets_advice(ilref, word, advice):
    finished = ilref(word)
    assert finished.status == 2
    assert advice in finished.err


def test_help_is_a_command_too(ilref):
    assert ilref("help", "run") == ilref("run", "--help")


def test_search(ilref):
    assert ilref("search", "lerp").out.startswith("lrp")
    assert [row["url"] for row in ilref("search", "lerp", "--json", "-n", "1").json] == [
        "reference/instruction/lrp.html"
    ]
    assert ilref("search", "qqqqqqqq").status == 1


def test_the_exported_spec_follows_its_own_schema(ilref):
    document = ilref("spec").json
    assert document["format_version"] == 1
    assert [record["id"] for record in document["records"]] == store.ids()
    validator = jsonschema.validators.validator_for(document["schema"])(document["schema"])
    for record in document["records"][::25]:
        validator.validate(record)


def test_explain_shows_a_diagnostic_failing_and_cured(ilref):
    out = ilref("explain", "goto").out
    assert "fails with goto" in out
    assert out.count("\nExample") >= 2


def test_explain_speaks_of_a_lines_own_operands(ilref):
    source = b"il_ps_2_0\ndcl_literal l0, 0.5, 2.5, 0, 0\nmull r0\nadd r0.x_z_, l0.y, l0.wzyx_neg(xy)\nend\n"
    finished = ilref("explain", "-", "--json", stdin=source)
    assert finished.status == 1
    wrong, add = finished.json[2:4]
    assert wrong["diagnostics"][0]["code"] == "unknown-mnemonic"
    assert add["effect"] == "r0.x_z_ = ADD(l0.y, l0.wzyx_neg(xy))"
    details = dict(add["details"])
    assert "Only x and z are written" in details["r0.x_z_"]
    assert "Here 2.5." in details["l0.y"]
    assert "Here 0.0, 0.0, 2.5, 0.5. Negated in x and y." in details["l0.wzyx_neg(xy)"]


def test_explain_reads_a_listing(ilref):
    listing = b"00 ALU: ADDR(32) CNT(1)\n  0  x: ADD R0.x, R1.y, (0x40000000, 2.0f).x\nEND_OF_PROGRAM\n"
    assert "R0.x = R1.y + 2.0" in ilref("explain", "-", stdin=listing).out


def test_a_files_text_cannot_drive_the_terminal(ilref):
    for command in ("explain", "check"):
        finished = ilref(command, "-", stdin=b"il_ps_2_0\nmov\x1b[2J r0 ; \x1b]0;title\x07\n")
        assert finished.status == 1
        assert "\x1b" not in finished.out + finished.err


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ilref lookup vwinc", "vWinCoord\n"),
        ("ilref explain s", ""),
        ("ilref explain got", "goto\n"),
        ("ilref lo", "lookup\n"),
        ("ilref lookup whilel", "whileloop\n"),
        ("ilref run k.il --level ", "il\nisa\n"),
    ],
)
def test_completion(ilref, line, expected):
    assert ilref("completion", "bash", f"--line={line}").out == expected


@pytest.mark.parametrize("name", command_names())
def test_every_command_has_help_and_a_section_in_the_book(ilref, name):
    assert f"usage: ilref {name}" in ilref(name, "--help").out
    assert f"\n## {name}\n" in (DATA / "book" / "tools" / "commands.md").read_text()


@pytest.mark.parametrize("words", ["frobnicate", "lookup", "run square.il i0", "serve --port 99999", "search x -n 0"])
def test_a_mistake_in_usage_exits_with_2(ilref, words):
    assert ilref(*words.split()).status == 2
