import os
import sys
from pathlib import Path

import numpy as np
import pytest

from ilref.cli import terminal
from tests.containers.test_containers import GSH, OPENCL
from tests.sim.test_opencl import opencl_kernel

INPUT = ("domain=2,1", "i0=f32:[[2, 3]]")
SQUARES = [[[4, 5, 6, 7], [9, 10, 11, 12]]]
READERS = ("check", "explain", "fmt", "compile", "run", "asm", "disasm")


def test_check_names_the_file_and_the_line(ilref):
    assert ilref("check", "square.il") == (0, b"", "")
    Path("bad.il").write_text("il_ps_2_0\nmull r0, r1, r2\nend\n")
    finished = ilref("check", "square.il", "bad.il")
    assert finished.status == 1
    assert finished.err.startswith("bad.il:2:1: error:")
    assert ilref("check", "bad.il", "--json").json["diagnostics"][0]["file"] == "bad.il"


def test_a_warning_fails_only_when_strict(ilref):
    unended = Path("square.il").read_bytes().replace(b"end\n", b"")
    assert [ilref("check", "-", *option, stdin=unended).status for option in ([], ["--strict"])] == [0, 1]


def test_fmt_goes_to_tokens_and_back(ilref):
    text = ilref("fmt", "square.il").data
    assert ilref("fmt", "-", "--check", stdin=text).status == 0
    assert ilref("fmt", "-", "--check", stdin=text.upper()).status == 1
    assert ilref("fmt", "square.il", "--tokens", "-o", "square.iltok").status == 0
    assert "mul r1, r0, r0" in ilref("fmt", "square.iltok").out


def test_the_optimiser_can_be_turned_off_or_watched(ilref):
    assert "MULADD" in ilref("compile", "square.il").out
    assert "MULADD" not in ilref("compile", "square.il", "-O0").out
    assert "MULADD" not in ilref("compile", "square.il", "--skip", "dead,muladd").out
    stages = {row["pass"]: row["ir"] for row in ilref("compile", "square.il", "--passes", "--json").json}
    assert "MULADD" not in stages["lower"]
    assert "MULADD" in stages["muladd"]
    assert "the passes are" in ilref("compile", "square.il", "--skip", "nothing").err


@pytest.mark.parametrize("target", ["rv770", "cypress"])
def test_compile_asm_and_disasm_agree(ilref, target):
    code = ilref("compile", "square.il", "-t", target, "--binary").data
    listing = ilref("disasm", "-", "-t", target, stdin=code).data
    assert b"SAMPLE" in listing
    assert ilref("asm", "-", "-t", target, stdin=listing).data == code


@pytest.mark.parametrize("level", ["il", "isa"])
def test_run_takes_inline_values(ilref, level):
    assert ilref("run", "square.il", "--level", level, *INPUT, "--json").json["results"] == {"o0": SQUARES}


def test_run_takes_a_listing(ilref):
    listing = ilref("compile", "square.il").data
    assert ilref("run", "-", *INPUT, "--json", stdin=listing).json["results"] == {"o0": SQUARES}


def test_the_command_line_wins_over_comments(ilref):
    source = b"\xef\xbb\xbf; run: domain=2,1 i0=f32:[[7, 7]] \r\n; caf\xe9\r\n" + Path("square.il").read_bytes()
    assert ilref("run", "-", INPUT[1], "--json", stdin=source).json["results"] == {"o0": SQUARES}


def test_run_prints_a_view_of_some_lanes(ilref):
    out = ilref("run", "square.il", *INPUT, "--show", "o0.x", "--as", "hex").out
    assert out.split()[-2:] == ["0x40800000", "0x41100000"]


def test_run_reads_and_saves_npy(ilref):
    np.save("in.npy", np.array([[2, 3]], np.float32))
    assert ilref("run", "square.il", "domain=2,1", "i0=in.npy", "--save", "o0=out.npy") == (0, b"", "")
    assert np.load("out.npy").tolist() == SQUARES


@pytest.mark.parametrize(
    "words",
    [
        "",
        "i0=f32:[[1,",
        "i0=missing.npy",
        "i0=text.npy",
        "i0=cut.npy",
        "i0=objects.npy",
        "i0=[[1]] --show o7",
        "self=1",
    ],
)
def test_a_bad_binding_exits_with_1(ilref, words):
    Path("text.npy").write_text("1, 2")
    np.save("objects.npy", np.array([None]))
    np.save("cut.npy", np.zeros(1000))
    os.truncate("cut.npy", 200)
    finished = ilref("run", "square.il", "domain=1,1", *words.split())
    assert finished.status == 1
    assert finished.err


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize("name", ["missing.il", ".", "empty.il", "noise.bin"])
def test_an_unusable_file_exits_with_1(ilref, command, name):
    Path("empty.il").touch()
    Path("noise.bin").write_bytes(np.random.default_rng(1).bytes(999))
    assert ilref(command, name).status == 1 or (command, name) == ("fmt", "empty.il")


def test_an_input_is_never_overwritten(ilref):
    before = Path("square.il").read_bytes()
    os.link("square.il", "same.il")
    np.save("in.npy", np.ones((1, 1), np.float32))
    for words in (
        "fmt square.il -o same.il",
        "compile square.il -o ./square.il",
        "run square.il domain=1,1 i0=in.npy --save o0=square.il",
        "run square.il domain=1,1 i0=in.npy --save o0=in.npy",
    ):
        assert "is an input" in ilref(*words.split(), "--force").err
    assert Path("square.il").read_bytes() == before
    assert np.load("in.npy").shape == (1, 1)


def test_another_file_is_overwritten_only_by_force(ilref):
    Path("notes.txt").write_text("mine")
    assert ilref("compile", "square.il", "-o", "notes.txt").status == 1
    assert Path("notes.txt").read_text() == "mine"
    assert ilref("compile", "square.il", "-o", "notes.txt", "--force").status == 0
    assert "END_OF_PROGRAM" in Path("notes.txt").read_text()


def test_disasm_lists_each_shader_of_a_gsh_file(ilref):
    Path("two.gsh").write_bytes(GSH)
    programs = ilref("disasm", "two.gsh", "--json").json
    assert [(program["target"], program["text"][:4]) for program in programs] == [("latte", ";VS;"), ("latte", ";PS;")]
    assert ilref("disasm", "two.gsh", "--program", programs[1]["name"]).out.count("END_OF_PROGRAM") == 1
    assert "holds no IL" in ilref("disasm", "two.gsh", "--il").err


def test_disasm_shows_the_isa_or_the_il_of_an_opencl_binary(ilref):
    assert "END_OF_PROGRAM" in ilref("disasm", "-", stdin=OPENCL).out
    assert "\nil_" in ilref("disasm", "-", "--il", stdin=OPENCL).out


@pytest.mark.parametrize(
    ("command", "name", "right"),
    [
        ("compile", "square.isa", "asm"),
        ("fmt", "two.gsh", "disasm"),
        ("asm", "square.il", "compile"),
        ("disasm", "square.il", "compile"),
    ],
)
def test_the_wrong_kind_of_file_names_the_right_command(ilref, command, name, right):
    ilref("compile", "square.il", "-o", "square.isa")
    Path("two.gsh").write_bytes(GSH)
    finished = ilref(command, name)
    assert (finished.status, finished.err.count("error:")) == (1, 1)
    assert f"`ilref {right}`" in finished.err


def test_long_advice_is_wrapped_on_a_terminal_only(ilref, monkeypatch):
    def longest():
        return max(map(len, ilref("check", "-", stdin=b"il_ps_2_0\ngoto x\nend").err.splitlines()))

    assert longest() > terminal.WIDEST
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert longest() <= terminal.WIDEST


def test_check_takes_a_listing(ilref):
    listing = ilref("compile", "square.il").data
    assert ilref("check", "-", stdin=listing) == (0, b"", "")
    assert "[unknown-opcode]" in ilref("check", "-", stdin=listing.replace(b"SAMPLE", b"SIMPLE")).err


def test_asm_knows_a_wii_u_shader(ilref):
    shader = b'; $MODE = "UniformRegister"\n00 EXP_DONE: PIX0, R0\nEND_OF_PROGRAM'
    assert ilref("asm", "-", "--json", stdin=shader).json["target"] == "latte"


def test_run_launches_an_opencl_kernel_by_its_arguments(ilref):
    source = "\n".join(opencl_kernel(11).source_lines).encode()
    words = ["global_size=4", "local_size=2", "x=f32:[1,2,3,4]", "y=f32:zeros(4)", "tile=8"]
    finished = ilref("run", "-", *words, 'arguments={"level":3}', "--json", stdin=source)
    assert finished.json["results"] == {"y": [12, 9, 6, 3]}


def test_a_comment_chooses_what_is_shown_unless_the_command_line_does(ilref):
    source = b"; show: o0.x=hex\r\n" + Path("square.il").read_bytes()
    assert ilref("run", "-", *INPUT, stdin=source).out.split()[-2:] == ["0x40800000", "0x41100000"]
    assert ilref("run", "-", *INPUT, "--show", "o0.y", stdin=source).out.split()[-2:] == ["5", "10"]
    assert ilref("run", "-", *INPUT, "--show", "o0=octal", stdin=source).status == 1


def test_small_integers_are_not_printed_as_denormals(ilref):
    source = b"il_ps_2_0\ndcl_output_generic o0\ndcl_literal l0, 1, 2, -3, 0\nmov o0, l0\nend"
    assert ilref("run", "-", "domain=1,1", stdin=source).out.split()[-4:] == ["1", "2", "-3", "0"]
