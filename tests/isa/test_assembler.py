import struct

import pytest

import ilref
from ilref.isa.alu_text import selector_names
from ilref.isa.assembler import is_listing
from ilref.isa.attributes import attributes
from ilref.isa.dialects import target_of
from ilref.isa.opcodes import CF_FIELDS, ESCAPES, FETCH_FIELDS, opcodes
from ilref.spec.names import resolve_word
from ilref.spec.store import records

SHADER = """; tint, déjà vu
00 TEX: VALID_PIX
      0  SAMPLE R1, R1.xy0x, t0, s0 UNNORM(XY) XOFFSET(-1.5)
01 ALU: KCACHE0(CB1:16-47)
      1  x: MUL_e*2  R0.x, -|R1.x|, KC0[17].y
         t: RCP_e    ____, (0x40200000, 2.5f).x
      2  w: MULADD   R0.w, PS1, 0.5, PV1.x CLAMP
02 EXP_DONE: PIX0, R0.xy01
END_OF_PROGRAM
"""
SCALE = "00 ALU: {}\n0 x: MUL R0.x, R0.x, 1.0f\n  y: MUL R0.y, R0.y, 1.0f\n01 EXP_DONE: PIX0, R0\n"


def failure(text, target="cypress", **options):
    with pytest.raises(ilref.Error) as raised:
        ilref.assemble(text, target, **options)
    return raised.value.diagnostics[0]


@pytest.mark.parametrize(
    "change",
    [
        str.lower,
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"),
        lambda text: text.replace("\n", "\r").replace(" ", "\t"),
        lambda text: " ".join(text.split("\n", 1)[1].split()),
        lambda text: text.replace("MUL_e", "MUL_IEEE").replace("RCP_e", "RECIP_IEEE").replace("UNNORM", "DENORM"),
        lambda text: text.replace("(0x40200000, 2.5f).x", "2.5").replace("PV1", "PV").replace("END_OF_PROGRAM", ""),
        lambda text: f"ShaderType = IL_SHADER_PIXEL\n{text}CodeLen = 400;Bytes\nInput Semantic Mappings\n",
    ],
)
def test_spelling_does_not_change_the_bytes(change):
    kernel = ilref.assemble(change(SHADER), "rv770")
    assert (kernel.binary, kernel.warnings) == (ilref.assemble(SHADER, "rv770").binary, [])
    assert is_listing(change(SHADER))


def test_il_is_not_taken_for_a_listing():
    assert not is_listing("il_ps_2_0\n; 00 ALU:\ndcl_literal l0,\n1 x\nend")
    assert not is_listing("mov r0, r1")


def test_the_dialects_are_told_apart_by_a_header_comment():
    def clause(text):
        kernel = ilref.assemble(text, "rv770")
        assert not kernel.warnings
        data = kernel.binary[8 * 32 :]
        return struct.unpack(f"<{len(data) // 4}I", data)

    amd = clause(SCALE.format(""))
    assert (len(amd), amd[0] >> 13 & 511) == (4, 249)
    assert clause(SCALE.format("CNT(2)")) == amd
    community = clause('; $MODE = "UniformRegister"\n' + SCALE.format(""))
    assert (community[0] >> 13 & 511, community[2] >> 23 & 3, community[4:]) == (253, 1, (0x3F800000,) * 2)


def test_a_wii_u_header_implies_its_chip():
    assert target_of('\ufeff; $MODE = "UniformRegister"\r\n00 CALL_FS') == "latte"
    assert target_of(SHADER) is None


def test_equal_literals_share_a_word_and_integers_keep_their_sign():
    kernel = ilref.assemble("00 ALU: 0 x: ADD_INT R0.x, -7, 7  y: ADD_INT R0.y, 7, -1  z: ADD R0.z, -1.0f, 0x3F000000")
    assert struct.unpack("<2i", kernel.binary[8 * 35 :]) == (-7, 7)


def test_an_edited_listing_runs_as_edited():
    source = "il_ps_2_0\ndcl_input_position_interp(linear_noperspective) vWinCoord0.xy__\ndcl_output_generic o0\n"
    text = ilref.compile(source + "add o0, vWinCoord0.xyxy, vWinCoord0.yyyy\nend", "cypress").isa
    head, export, tail = text.partition("01 EXP_DONE")
    register = tail.split(",")[1].split()[0].split(".")[0]
    moves = "".join(
        f"{k + 8} {lane}: MOV R9.{lane}, 3.0f\n20 {lane}: MOV {register}.{lane}, R9.{lane}\n"
        for k, lane in enumerate("xyzw")
    )
    kernel = ilref.assemble(head + moves + export + tail, target_of(text))
    assert kernel.run(domain=(1, 1))["o0"].tolist() == [[[3.0] * 4]]
    assert {warning.code for warning in kernel.warnings} == {"stale-listing"}


def test_clauses_that_outgrow_their_addresses_are_laid_out_again():
    text = "00 ALU: ADDR(32) 0 x: MOV R0.x, 2.0f\n01 ALU: ADDR(33) 1 y: ADD R0.y, R0.x, 1.0f\n02 EXP_DONE: PIX0, R0"
    kernel = ilref.assemble(text)
    assert [warning.code for warning in kernel.warnings] == ["stale-listing"]
    assert kernel.run(domain=(1, 1))["o0"][0, 0, :2].tolist() == [2, 3]


def test_a_compiled_listing_carries_its_interface():
    source = """il_cs_2_0
        dcl_num_thread_per_group 4, 2
        dcl_raw_uav_id(0)
        dcl_cb icb[1], 1, 2, 3, 4
        dcl_lds_id(1) 64
        lds_store_id(1) vTidInGrpFlat.x, icb[vTidInGrp.y].x
        uav_raw_store_id(0) mem.x, vTidInGrp.x, vThreadGrpId.x
        end"""
    compiled = ilref.compile(source, "cypress")
    again = ilref.assemble(compiled.isa, "cypress")
    assert again.code.interface == compiled.code.interface
    assert (again.isa, again.binary) == (compiled.isa, compiled.binary)


@pytest.mark.parametrize(
    ("text", "code", "line", "hint"),
    [
        ("", "bad-listing", 0, "no instructions"),
        ("00 ALU:\n0 x: MULAD R0.x, R0.x, R0.x, R0.x", "unknown-opcode", 2, "`MULADD`"),
        ("00 ALU:\n0 x: MULADD_64 R0.x, R0.x, R0.x, R0.x", "unknown-opcode", 2, "rv770 has it"),
        ("00 ALU:\n0 MOV R0.x, R0.y", "unknown-opcode", 2, "x: MOV"),
        ("00 ALU:\n0 x: MOV R200.x, R0.y", "bad-listing", 2, "R200"),
        ("00 ALU:\n0 x: MOV R0.x, C3.y", "bad-listing", 2, "C3"),
        ("00 ALU:\n0 x: MOV R0.x, 1e99", "field-range", 2, "32 bits"),
        ("00 ALU:\n0 x: CNDE ____, 0, 0, 0", "bad-listing", 2, "R123"),
        ("00 ALU: KCACHE0(CB0:3-18)\n0 x: NOP", "bad-listing", 1, "CB0:16-31"),
        ("00 NOP\n01 ALU:\n02 NOP", "clause-rule", 2, "CNT(0)"),
        ("00 ALU:" + "\n0 x: NOP" * 129, "clause-rule", 1, "128"),
        ("00 NOP\n01 POP POP_CTN(1)", "bad-listing", 2, "`POP_CNT`"),
        ("00 NOP\n01 SAMPLE R0, R0, t0, s0", "bad-listing", 2, "TEX"),
        ("00 TEX:\n0 SAMPLE R0, R0, t0, s99", "field-range", 2, "SAMPLER_ID"),
        ("00 NOP\n01 JUMP ADDR(7)", "bad-jump", 2, "outside"),
        ("00 NOP\n01 POP POP_CNT(1)", "unbalanced-stack", 2, "no PUSH"),
        ("00 NOP\n01 LOOP_DX10 i0 FAIL_JUMP_ADDR(2)\n02 NOP", "unbalanced-stack", 2, "ENDLOOP"),
        ("00 CALL ADDR(1)\nEND_OF_PROGRAM\n01 CALL ADDR(1)\n02 RETURN", "unbalanced-stack", 3, "calls"),
        ("00 NOP\n; .group 0", "bad-listing", 2, "setting"),
        ("00 ALU: ADDR(4194303) 0 x: NOP 1 x: NOP", "too-large", 1, "MiB"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, code, line, hint):
    found = failure(text)
    assert (found.code, found.line) == (code, line)
    assert hint in found.message + found.suggestion


@pytest.mark.parametrize("family", ["r600", "r700", "evergreen", "cayman"])
def test_every_word_that_a_listing_can_show_is_explained(family):
    shown = {name.partition("[")[0].partition(".")[0] for name in selector_names(family).values()}
    for op, opcode in opcodes(family).items():
        if opcode.field in CF_FIELDS + FETCH_FIELDS and op not in ESCAPES:
            shown |= attributes(op, family).keys()
    prose = " ".join(record["description"] for record in records("field").values())
    assert [name for name in sorted(shown) if not resolve_word(name, "isa") and f"`{name}" not in prose] == []


def test_the_footer_gives_the_size_of_lds_in_dwords():
    listing = "ALU: 0 x: LDS_WRITE ____, 8, R0.x\nEND_OF_PROGRAM\nSQ_LDS_ALLOC:SIZE = "
    kernel = ilref.assemble(listing + "0x00000030")
    assert kernel.stats.lds == 192 and "SQ_LDS_ALLOC:SIZE = 0x30" in kernel.isa
    with pytest.raises(ilref.Error, match=r"line 3: .* cannot be read"):
        ilref.assemble(listing + "-1")
    compiled = ilref.compile("il_cs_2_0\ndcl_num_thread_per_group 1\ndcl_lds_id(0) 64\nlds_store_id(0) r0.x, r0.x\nend")
    assert "SQ_LDS_ALLOC:SIZE = 0x10" in compiled.isa
