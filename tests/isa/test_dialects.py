import json

import numpy as np
import pytest

import ilref
from ilref.cli import main
from ilref.isa.dialects import WII_U_TARGET, dialect_of, dialect_of_file

INCREMENT = "00 ALU: ADDR(32) CNT({})\n0 x: ADD_INT R1.x, R2.x, 1\n01 EXP_DONE: PIX0, R1.x000\nEND_OF_PROGRAM\n"
DOUBLE = "00 ALU:\n0 x: MUL R0.x, R0.x, 2\n01 EXP_DONE: PIX0, R0\n"
DECAF = """00 ALU: ADDR(32) CNT(2)
  0   x: MUL             R0.x, R0.x, (0x40000000, 2)

01 EXP_DONE: PIX0, R0.xyzw

END_OF_PROGRAM
"""


def first_word(kernel, **bindings):
    return kernel.run(domain=(1, 1), **bindings)["o0"].view("u4")[0, 0, 0]


def test_a_stale_count_never_turns_an_integer_into_a_float():
    with pytest.raises(ilref.Error, match=r"line 2: .*\[listing-dialect\](.|\n)*--dialect"):
        ilref.assemble(INCREMENT.format(2), "rv770")
    for kernel in (
        ilref.assemble(INCREMENT.format(2), "rv770", dialect="amd"),
        ilref.assemble("; .dialect AMD\n" + INCREMENT.format(2), "rv770"),
        ilref.assemble(INCREMENT.format(3), "rv770"),
    ):
        assert [warning.code for warning in kernel.warnings] == ["stale-listing"]
        assert first_word(kernel, R2=np.uint32([41, 0, 0, 0])) == 42


def test_a_stale_count_that_changes_no_value_keeps_amds_bytes():
    text = INCREMENT.replace(", 1\n", ", 1.0f\n")
    assert ilref.assemble(text.format(2), "rv770").binary == ilref.assemble(text.format(1), "rv770").binary


def test_an_integer_in_float_arithmetic_needs_a_dialect():
    with pytest.raises(ilref.Error, match="listing-dialect"):
        ilref.assemble(DOUBLE, "rv770")
    with pytest.raises(ilref.Error, match="no dialect 'wii'"):
        ilref.assemble(DOUBLE, dialect="wii")
    assert first_word(ilref.load(DOUBLE, dialect="homebrew")) == 0x3F800000


def test_a_source_with_no_lane_needs_a_dialect_where_that_matters():
    assert not ilref.assemble("ALU: 0 x: MOV R0.x, R1", "rv770").warnings
    with pytest.raises(ilref.Error, match="names no lane"):
        ilref.assemble("ALU: 0 y: MOV R0.y, R1", "rv770")


def test_a_files_name_or_the_option_chooses_in_the_commands(tmp_path, capsys):
    for name, options in (("a.PSH", []), ("a.isa", ["--dialect", "homebrew"])):
        (tmp_path / name).write_text(DOUBLE)
        assert main(["asm", str(tmp_path / name), "--json", *options]) == 0
        assert bytes.fromhex(json.loads(capsys.readouterr().out)["binary"])[-8:-4] == np.float32(2).tobytes()
        assert main(["check", str(tmp_path / name), "--strict", *options]) == 0


def test_ilrefs_own_listing_keeps_its_dialect_and_its_chip():
    compiled = ilref.compile("il_ps_2_0\ndcl_cb cb0[1]\ndcl_output_generic o0\nmul o0, cb0[0], cb0[0]\nend", "rv670")
    text = '; $MODE = "UniformRegister"\n' + compiled.isa
    assert (dialect_of(text), dialect_of_file("a.psh", text)) == ("amd", None)
    again = ilref.assemble(text)
    assert (again.target, again.binary) == ("rv670", compiled.binary)


@pytest.mark.parametrize(
    ("literal", "agrees"),
    [
        ("0x40200000, 2.5f", True),
        ("0x3EAAAAAB, 0.333333", True),
        ("0x3EAAAAAB, 0.33333334", True),
        ("0x00000003, 4e-45", True),
        ("0x00000003, 0.0f", True),
        ("0xFFFFFFFD, -3", True),
        ("0x80000000, -0", True),
        ("0xFFFFFFFF, -1.#QNANf", True),
        ("0x7F800000, inff", True),
        ("0x40200000, 3.5f", False),
        ("0x40200000, -2.5f", False),
        ("0x3EAAAAAB, 0.3", False),
        ("0x3F800000, 1.000001", False),
        ("0x00000003, 4", False),
        ("0x40200000, 1e99", False),
        ("0x40200000, 3,5", False),
    ],
)
def test_a_literals_decimal_must_match_its_hex(literal, agrees):
    text = f"ALU: 0 x: MOV R0.x, ({literal}).x"
    if agrees:
        assert not ilref.assemble(text).warnings
    else:
        with pytest.raises(ilref.Error, match=literal.split(",")[0]):
            ilref.assemble(text)


def test_check_holds_machine_code_to_the_rules(tmp_path, capsys):
    (tmp_path / "a.bin").write_bytes(ilref.assemble("ALU: 0 x: MULADD R1.x, C0.x, C1.x, C2.x", "rv770").binary)
    assert main(["check", "--strict", "-t", "rv770", str(tmp_path / "a.bin")]) == 1
    assert "constant-port" in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("VTX: 0 FETCH R2.xyzw, R1.x, b130 MEGA(16)", "VTX: 0 VFETCH R2, R1.x, fc130 MEGA(16)"),
        (
            "TEX 0 FETCH R2.xyzw, R1.x, b3 INSTANCE_DATA FORMAT( 35 SCALED SIGNED 1)",
            "TEX: 0 VFETCH R2, R1.x, fc3 FETCH_TYPE(1) FORMAT(35) NUM_FORMAT(2) FORMAT_COMP(1) SRF_MODE",
        ),
        ("VTX: 0 SEMANTIC SEM[5].xy01, R0.x, b160 FMT_FROM_FETCH_CONSTANT", "VTX: 0 VSEMANTIC R5.xy01, R0.x, fc160"),
        ("MEM_RING: WRITE(32), R2.xyzw ARRAY_SIZE(0)", "MEM_RING_WRITE: DWORD_PTR[8], R2"),
        ("MEM_SCRATCH: WRITE(32 + R1), R2.x_z_", "MEM_SCRATCH_WRITE_IND: VEC_PTR[2+R1.x].x_z_, R2"),
        ("ALU 0 x: ADD R1.x, R0.x, R0.y CLAMP OMOD_D2", "ALU: 0 x: ADD/2 R1.x, R0.x, R0.y CLAMP"),
        ("ALU KCACHE1(cb3, 16 to 31) 0 x: MOV R1.x, KCACHE1[5].y", "ALU: KCACHE1(CB3:16-31) 0 x: MOV R1.x, KC1[5].y"),
        ("ALU KCACHE0(CB1:AL+0-AL+31) 0 x: MOV R1.x, 1.0_M", "ALU: KCACHE0(CB1:0-31+AL) 0 x: MOV R1.x, ONE_DBL_M"),
        ("EXP_DONE PIXEL1, R1.xyzw", "EXP_DONE: PIX1, R1"),
        ("TEX 0 SAMPLE R0.xyzw, R0.xyzw, t0, s0 OFFSETX(-3)", "TEX: 0 SAMPLE R0, R0, t0, s0 XOFFSET(-1.5)"),
        ("NOP UNK_FORMAT", "NOP"),
    ],
)
def test_decafs_spellings(theirs, ours):
    assert ilref.assemble(theirs, "rv770").binary == ilref.assemble(ours, "rv770").binary


def test_decaf_shows_a_loops_constant_only_at_its_end():
    text = """00 LOOP_START_NO_AL FAIL_JUMP_ADDR(3)
        01 ALU: 0 x: ADD R1.x, R1.x, 1.0f
        02 LOOP_END CF_CONST(2) PASS_JUMP_ADDR(1)
        03 EXP_DONE: PIX0, R1.xyzw"""
    loop = np.int32([[1, 0, 1, 0], [3, 0, 1, 0], [5, 0, 1, 0]])
    assert ilref.assemble(text, "rv770").run(domain=(1, 1), loop=loop)["o0"][0, 0, 0] == 5


@pytest.mark.parametrize(
    "log",
    [
        "{}",
        "GX2PixelShader:\n  size: 256\n  mode: UniformBlock\n\nDisassembly:\n{}\n",
        "[12:00:01.5 info] a = b\r\n[12:00:02.5 debug] {}[12:00:03.5 info] shader compiled\n",
    ],
)
def test_decafs_listing_is_found_unaided(log):
    kernel = ilref.load(log.format(DECAF))
    assert (kernel.target, kernel.warnings, first_word(kernel)) == (WII_U_TARGET, [], 0x3F800000)


def test_a_second_listing_in_a_log_is_not_dropped_silently():
    (warning,) = ilref.assemble(f"Vertex:\n{DECAF}Pixel:\n{DECAF}").warnings
    assert (warning.code, warning.line) == ("listing-dialect", 9)


def test_a_mistyped_line_does_not_pass_for_a_log():
    with pytest.raises(ilref.Error, match="line 4"):
        ilref.assemble(DECAF.replace("01 EXP_DONE", "O1 EXP_DONE"))


@pytest.mark.parametrize("target", ["rv770", "cypress"])
@pytest.mark.parametrize("number", ["3", "-12"])
def test_a_float_that_was_edited_to_a_whole_number_is_refused(target, number):
    source = (
        "il_ps_2_0\ndcl_cb cb0[1]\ndcl_output_generic o0\ndcl_literal l0, 2.5, 0, 0, 0\nmul o0, cb0[0].x, l0.x\nend"
    )
    listing = ilref.compile(source, target).isa
    with pytest.raises(ilref.Error, match=f"write {number}.0"):
        ilref.assemble(listing.replace("(0x40200000, 2.5f).x", number))
    edited = ilref.assemble(listing.replace("(0x40200000, 2.5f).x", f"{number}.0"))
    assert edited.run(domain=1, cb0=[2, 0, 0, 0])["o0"][0, 0, 0] == 2 * int(number)
