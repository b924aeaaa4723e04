"""Word numbers and values are those of GX2VertexShader and GX2PixelShader in wut's gx2/shaders.h."""

import random
import struct

import pytest

import ilref
from ilref.containers import gsh, listings
from ilref.containers.gsh.blocks import read_layout
from ilref.loading import kernel_of, programs, text_of
from ilref.shaders import packed_shaders
from tests.containers.shaders import PIXEL, VERTEX, blocks, headless, relocated, table

NO_BLOCK = 0xFFFFFFFF


def pair(vertex=VERTEX, pixel=PIXEL, **options):
    return ilref.to_gsh(ilref.assemble(vertex, "wiiu"), ilref.assemble(pixel, "wiiu"), **options)


def printed(data):
    texts = [(program.name, text_of(program)) for program in programs(data)]
    return "\n".join([listings.joined(texts), *gsh.unusual_layout(data)])


def rebuilt(text):
    named = [(program.name, kernel_of(program)) for program in programs(text)]
    return packed_shaders(named, layout=read_layout(text.splitlines(), 1 << 20))[0]


def test_a_partial_header_takes_latte_assemblers_defaults():
    data = pair()
    assert data[:32] == struct.pack(">4s7I", b"Gfx2", 32, 7, 1, 2, 0, 0, 0)
    assert [kind for kind, _, _ in blocks(data)] == [3, 5, 6, 7, 1]
    vertex, pixel = relocated(data, 3)[0], relocated(data, 6)[0]
    assert vertex[:6] == [0x103, 0, 0, 1, 0xFFFFFF07, 0xFFFFFFFF]
    assert vertex[14:20] == [0, 0xFFFFFFFC, 2, 0, 5, 0xFF]
    assert vertex[49:55] == [0, 14, 16, 272, 0, 0]
    assert table(data, 3, 57, 5) == [("shift", 9, 1, 4, NO_BLOCK)]
    assert table(data, 3, 65, 4) == [("corner", 11, 0, 0), ("shade", 10, 0, 5)]
    assert pixel[:6] == [1, 2, 0x14000001, 0, 1, 0x107]
    assert pixel[37:42] == [15, 1, 0x10, 0, 272]


def test_with_no_header_one_is_worked_out():
    pixel = """; uniform sampler2D wall = t3
    00 TEX: 0 SAMPLE R2, R0.xy0x, t3, s3
    01 ALU: KCACHE0(CB2:16-31) 1 x: KILLGT ____, R2.x, KC0[1].x
    02 EXP: PIX0, R2
    03 EXP_DONE: PIX1, R1"""
    vertex = "00 CALL_FS\n01 EXP_DONE: POS0, R1\n02 EXP: PARAM0, R3\n03 EXP_DONE: PARAM1, R2"
    data = pair(vertex, pixel)
    vertex, pixel = relocated(data, 3)[0], relocated(data, 6)[0]
    assert vertex[:5] == [0x104, 0, 1 << 1, 1, 0xFFFF0100]
    assert table(data, 3, 65, 4) == [("R1", 11, 0, 0), ("R2", 11, 0, 1), ("R3", 11, 0, 2)]
    assert pixel[:7] == [3, 2 << 1, 0x14000002, 0, 2, 0x100, 0x101]
    assert pixel[37:40] == [0xFF, 3, 0x50]
    assert vertex[54] == pixel[43] == 1  # Both are in the mode UniformBlock.
    assert table(data, 6, 44, 3) == [("cb2", 2, 16 * 18)]
    assert table(data, 6, 52, 3) == [("wall", 1, 3)]
    assert not [warning for program in programs(data) for warning in kernel_of(program).warnings]


@pytest.mark.parametrize(("other_arm", "inputs"), [("", 2), ("ELSE POP_CNT(1) ADDR(6)", 1)])
def test_a_register_is_an_input_unless_every_path_writes_it(other_arm, inputs):
    pixel = f"""00 ALU_PUSH_BEFORE: 0 x: PRED_SETGT ____, R0.x, 0.0f UPDATE_EXEC_MASK UPDATE_PRED
    01 JUMP ADDR(3)
    02 ALU: 1 x: MOV R1.x, 1.0f
    03 {other_arm or "NOP"}
    04 ALU: 2 x: MOV R1.x, 0.5
    05 POP(1) ADDR(6)
    06 EXP_DONE: PIX0, R1.xxxx"""
    assert relocated(ilref.to_gsh(ilref.assemble(pixel, "latte")), 6)[0][4] == inputs


def test_aligned_programs_start_on_512_bytes_even_after_an_edit():
    data = pair(align=True)
    edited = rebuilt(printed(data).replace('"shift"', '"a much longer name"'))
    for file in data, edited:
        assert [offset % 512 for kind, offset, _ in blocks(file) if kind in (5, 7)] == [0, 0]
    assert table(edited, 3, 57, 5)[0][0] == "a much longer name"


def test_any_header_goes_through_a_listing_unchanged():
    rng, whole = random.Random(3), pair()
    (_, vertex, _), _, (_, pixel, _), *_ = blocks(whole)
    assert "; .gsh" not in printed(whole)
    for _ in range(25):
        data = bytearray(whole)
        for start, count in (vertex, 52), (pixel, 41), (vertex + 4 * 78, 4):
            for word in rng.sample(range(count), 4):
                struct.pack_into(">I", data, start + 4 * word, rng.getrandbits(rng.choice([1, 8, 32])))
        assert rebuilt(printed(bytes(data))) == data


def test_blocks_that_ilref_does_not_read_are_carried_through():
    texture = struct.pack(">4s7I", b"BLK{", 32, 1, 0, 12, 5, 9, 0) + b"abc\0\0"
    whole = pair()
    data = whole[:-32] + texture + whole[-32:]
    assert rebuilt(printed(data)) == data
    assert texture in rebuilt(printed(data).replace("MUL ", "ADD "))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('; $MODE = "UniformRegisters"', "UniformRegister`"),
        ('; $ATRIB_VARS[0].name = "a"', "ATTRIB_VARS"),
        ('; $ATTRIB_VARS[0].type = "vec5"', "TYPE cannot be"),
        ('; $ATTRIB_VARS[0].location = "left"', "is a number"),
        ('; $ATTRIB_VARS.name = "a"', "needs an index"),
        ("; $SPI_VS_OUT_ID[10].SEMANTIC_0 = 1", "out of range"),
        ("; $SPI_VS_OUT_ID[0].SEMANTIC_0 = 256", "does not fit"),
        ("; $NUM_SPI_PS_INPUT_CNTL = 1", "a pixel shader has it"),
        ('; $ATTRIB_VARS[0].name = "open', "cannot be read"),
    ],
)
def test_a_wrong_header_line_is_named(line, complaint):
    with pytest.raises(ilref.Error, match=complaint) as raised:
        ilref.assemble(f"\n{line}\n{VERTEX}")
    assert (raised.value.diagnostics[0].code, raised.value.diagnostics[0].line) == ("bad-header", 2)


@pytest.mark.parametrize(
    ("source", "old", "new", "advice"),
    [
        (VERTEX, "EXP_DONE: PARAM0", "EXP: PARAM0, R2\nEXP_DONE: PARAM1", "VS_EXPORT_COUNT = 1"),
        (VERTEX, "UniformRegister", "UniformBlock", 'MODE = "UniformRegister"'),
        (VERTEX, "PARAM0, R2", "PARAM0, R4", "reads R4"),
        (PIXEL, "x: MUL R0.x", "x: KILLGT ____", "KILL_ENABLE = true"),
        (PIXEL, "PIX0, R0", "PIX0, R0 BURSTCNT(1)", "EXPORT_MODE = 4"),
        (PIXEL, "00 ALU", "; $SQ_PGM_RESOURCES_PS.NUM_GPRS = 0\n00 ALU", "NUM_GPRS = 1"),
    ],
)
def test_a_header_that_contradicts_the_code_warns(source, old, new, advice):
    assert not ilref.assemble(source).warnings
    assert advice in str([str(w) for w in ilref.assemble(source.replace(old, new)).warnings if "header" in w.code])


def test_the_word_that_clears_semantics_may_be_spelt_as_a_field():
    assert pair(f"; $SQ_VTX_SEMANTIC_CLEAR.CLEAR = 0xFFFFFFFC\n{VERTEX}") == pair()


def test_a_uniform_of_an_early_assembler_keeps_its_name():
    kernel = ilref.assemble(f"; $UNIFORM_VARS[0].block = 0\n{VERTEX}")
    assert not kernel.warnings
    assert kernel.run(corner=[[1, 2]], shade=[[0]], shift=[10, 20])["pos0"].tolist() == [[[11, 22, 0, 1]]]


def test_a_parameter_with_every_lane_masked_needs_no_semantic():
    source = VERTEX.replace("; $NUM_SPI_VS_OUT_ID = 1", "")
    assert "does not reach PARAM0" in str(ilref.assemble(source).warnings[0])
    assert not ilref.assemble(source.replace("PARAM0, R2", "PARAM0, R2.____")).warnings


def test_colour_exports_count_the_outputs_of_the_mask():
    """As Cemu and decaf take them: under this mask PIX1 is render target 2, and PIX2 is nowhere."""
    header = "; $CB_SHADER_MASK = 0xf0f\n; $CB_SHADER_CONTROL = 5\n; $SQ_PGM_EXPORTS_PS.EXPORT_MODE = 4\n"
    source = header + PIXEL.replace("EXP_DONE: PIX0, R0", "EXP: PIX0, R0\nEXP_DONE: PIX1, R0")
    assert not ilref.assemble(source).warnings
    assert "needs 3 outputs in the mask" in str(ilref.assemble(source.replace("PIX1", "PIX2")).warnings[0])
    gap = "il_ps_2_0\ndcl_output_generic o0\ndcl_output_generic o2\nmov o0, r0.1\nmov o2, r0.0\nend"
    with pytest.raises(ilref.Error, match="colour 2 but not colour 1"):
        ilref.to_gsh(ilref.compile(gap))


def test_a_pair_must_agree_on_its_semantics():
    with pytest.raises(ilref.Error, match=r"reads semantic 0 in R0, but the vertex shader exports only 7"):
        pair(pixel=headless(PIXEL))


def test_a_file_as_windows_saves_it_gives_the_same_bytes():
    assert pair("\ufeff" + VERTEX.replace("\n", "  \r\n").replace("; $", ";\t$").replace("name", "NAME")) == pair()


def test_a_listing_shows_names():
    lines = ilref.load(pair(), name="vertex0").isa.splitlines()
    assert next(line for line in lines if "y: ADD" in line).endswith("; corner.y, shift.y")
    assert not next(line for line in lines if "POS0" in line).count(";")


def test_damage_gives_a_listing_or_an_error():
    rng, whole, opened = random.Random(8), pair(), 0
    for _ in range(250):
        data = bytearray(whole[: rng.choice([len(whole)] * 5 + [rng.randrange(4, len(whole))])])
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.choice([0, 1, 0x7F, 0xFF, rng.randrange(256)])
        try:
            opened += bool(printed(bytes(data)))
        except ilref.Error as fault:
            assert fault.diagnostics[0].message
    assert 20 < opened < 230


def test_a_run_takes_its_constants_and_loop_counts_from_the_header():
    kernel = ilref.load("""; $INITIAL_VALUES[0].value[0] = 0x40000000
; $INITIAL_VALUES[0].offset = 0
; $LOOP_VARS[0].offset = 1
; $LOOP_VARS[0].value = 0x01000003
00 LOOP_START_NO_AL i1 FAIL_JUMP_ADDR(3)
01 ALU: ADDR(32) CNT(1)
   0 x: ADD R0.x, R0.x, C0.x
02 ENDLOOP i1 PASS_JUMP_ADDR(1)
03 EXP_DONE: PIX0, R0
END_OF_PROGRAM""")
    assert kernel.run(domain=(1, 1), R0=[1.0, 0, 0, 0])["o0"][0, 0, 0] == 7
