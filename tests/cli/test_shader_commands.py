import json
from pathlib import Path

import pytest

from tests.containers.shaders import PIXEL, VERTEX, blocks, headless


@pytest.fixture
def sources(ilref):
    Path("a.vsh").write_text(VERTEX)
    Path("b.psh").write_text(PIXEL)


def test_a_pair_goes_to_a_gsh_file_and_back(ilref, sources):
    assert ilref("asm", "b.psh", "a.vsh", "-o", "pair.gsh").err == ""
    assert [kind for kind, _, _ in blocks(Path("pair.gsh").read_bytes())] == [3, 5, 6, 7, 1]
    ilref("disasm", "pair.gsh", "-o", "pair.txt")
    ilref("asm", "pair.txt", "-o", "again.gsh")
    assert Path("again.gsh").read_bytes() == Path("pair.gsh").read_bytes()
    assert "choose one with --program" in ilref("asm", "pair.txt", "-o", "bare.bin").err


def test_a_c_array_holds_the_gsh_file(ilref, sources):
    data = ilref("asm", "a.vsh", "b.psh").data
    ilref("asm", "a.vsh", "b.psh", "-o", "tint.h")
    text = Path("tint.h").read_text()
    assert text.startswith("unsigned char tint_gsh[] = {\n  0x47, 0x66, 0x78, 0x32,")
    assert text.endswith(f"tint_gsh_len = {len(data)};\n")


@pytest.mark.parametrize("options", [["-t", "cypress"], ["--format", "code"], ["--json"], []])
def test_a_gsh_name_never_gets_anything_else(ilref, options):
    Path("k.isa").write_text("00 EXP_DONE: PIX0, R0" if options else "00 ALU: 0 x: MOV R0.x, R1.x")
    assert ilref("asm", "k.isa", "-o", "k.gsh", *options).status
    assert not Path("k.gsh").exists()


def test_a_fault_names_its_own_file(ilref, sources):
    Path("b.psh").write_text(PIXEL.replace("semantic", "semantics"))
    assert ilref("asm", "a.vsh", "b.psh", "-o", "pair.gsh").err.startswith("b.psh:2: error")


def test_unmatched_semantics_warn(ilref, sources):
    Path("b.psh").write_text(headless(PIXEL))
    assert "warning: the pixel shader reads semantic 0" in ilref("asm", "a.vsh", "b.psh", "-o", "pair.gsh").err


@pytest.mark.parametrize("command", ["analyze", "check", "explain", "disasm"])
def test_each_command_takes_a_program(ilref, sources, command):
    ilref("asm", "a.vsh", "b.psh", "-o", "pair.gsh")
    assert ilref(command, "pair.gsh", "--program", "pixel0").status == 0
    assert "it has vertex0, pixel0" in ilref(command, "pair.gsh", "--program", "pixel1").err


def test_a_walk_is_json(ilref, sources):
    (program,) = json.loads(ilref("disasm", "a.vsh", "--walk").data)
    source = program["clauses"][1]["bundles"][0][1]["sources"][1]
    assert (program["stage"], source["buffer"], source["row"], source["name"]) == ("vs", "cb0", 1, "shift.y")
