"""Listings for the parts of the machine that the compiler does not use, or uses in one way only."""

import numpy as np
import pytest

import ilref

COLUMNS = np.arange(6, dtype=np.int32)


def run(text, target="cypress", **bindings):
    """Work-item n starts with the integer n in R1.x, and its R2 comes back."""
    kernel = ilref.assemble(text if "EXP" in text else f"{text}\nEXP_DONE: PIX0, R2", target, strict=True)
    return kernel.run(domain=(len(COLUMNS), 1), R1=COLUMNS[None], **bindings)["o0"][0].view(np.int32)


def above(n, flags="UPDATE_EXEC_MASK"):
    return f"0 x: PREDGT_INT ____, R1.x, {n} {flags}"


def add(n):
    return f"0 x: ADD_INT R2.x, R2.x, {n}"


def test_nested_branches_with_merged_pops():
    text = f"""00 ALU_PUSH_BEFORE: {above(1)}
        01 JUMP ADDR(3)
        02 ALU: {add(1)}
        03 ELSE POP_CNT(1) ADDR(7)
        04 ALU_PUSH_BEFORE: {above(0)}
        05 JUMP POP_CNT(2) ADDR(7)
        06 ALU_POP2_AFTER: {add(10)}
        07 ALU: {add(100)}"""
    assert run(text)[:, 0].tolist() == [100, 110, 101, 101, 101, 101]


def test_else_after_two_tests_and_else_twice():
    text = f"""ALU_PUSH_BEFORE: {above(1)}
        ALU: {above(3)}
        ALU_ELSE_AFTER: {add(1)}
        ALU_ELSE_AFTER: {add(10)}
        ALU_POP_AFTER: {add(100)}"""
    assert run(text)[:, 0].tolist() == [10, 10, 10, 10, 101, 101]


@pytest.mark.parametrize(
    ("target", "stay", "skip"),
    [
        ("rv770", "ALU_BREAK: {} UPDATE_EXEC_MASK", "ALU_CONTINUE: {} UPDATE_EXEC_MASK"),
        ("cypress", "ALU: {} UPDATE_EXEC_MASK", "ALU_CONTINUE: {} UPDATE_PRED"),
        ("cayman", "ALU: {} UPDATE_EXEC_MASK(BREAK)", "ALU: {} UPDATE_EXEC_MASK(CONTINUE)"),
    ],
)
def test_a_loop_that_sums_the_odd_numbers_below_n(target, stay, skip):
    text = f"""00 LOOP_DX10 i0 FAIL_JUMP_ADDR(5)
        01 {stay.format(above(0, ""))}
        02 {skip.format("0 x: ADD_INT R1.x, R1.x, -1  1 x: AND_INT ____, PV.x, 1  2 x: PREDNE_INT ____, PV.x, 0")}
        03 ALU: {add("R1.x")}
        04 ENDLOOP i0 PASS_JUMP_ADDR(1)"""
    assert run(text, target)[:, 0].tolist() == [sum(range(1, n, 2)) for n in COLUMNS]


def test_counted_loops_nest_and_index_the_constant_file():
    text = f"""00 LOOP_START i0 FAIL_JUMP_ADDR(6)
        01 LOOP_START i1 FAIL_JUMP_ADDR(4)
        02 ALU: {add(1000)}
        03 ENDLOOP i1 PASS_JUMP_ADDR(2)
        04 ALU: {add("C1[AL].y")}
        05 ENDLOOP i0 PASS_JUMP_ADDR(1)"""
    constants = np.arange(32, dtype=np.int32).reshape(8, 4)
    result = run(text, "rv770", cb0=constants, loop=[[2, 1, 3, 0], [3, 0, 1, 0]])
    assert result[0, 0] == 6000 + constants[2, 1] + constants[5, 1]


def test_a_subroutine_runs_for_the_active_work_items():
    text = f"""00 CALL ADDR(5)
        01 ALU_PUSH_BEFORE: {above(3)}
        02 CALL ADDR(5)
        03 POP POP_CNT(1)
        04 EXP_DONE: PIX0, R2
        END_OF_PROGRAM
        05 ALU: {add("R1.x")}
        06 RETURN"""
    assert run(text)[:, 0].tolist() == [0, 1, 2, 3, 8, 10]


def test_relative_registers_stay_within_the_kernels_own():
    text = """ALU: 0 x: MOVA_INT ____, R1.x  y: MOV R0.y, 70  t: MOV R3.y, 30
        1 z: MOV R2[A0.x].z, 9
        2 x: NOP
        3 x: MOV R2.x, R2[A0.x].y  y: MOV R2.y, R3.z
        EXP_DONE: PIX0, R2
        SQ_PGM_RESOURCES:NUM_GPRS = 4"""
    assert run(text)[:3, :3].tolist() == [[0, 0, 9], [30, 9, 0], [70, 0, 0]]


def test_a_skipped_operation_leaves_its_register_and_its_pv():
    text = f"ALU: {above(2, 'UPDATE_PRED')} y: MOV ____, 5  1 y: MOV R2.y, 6 (p)  2 x: MOV R2.x, PV.y"
    assert run(text)[2:4, :2].tolist() == [[5, 0], [6, 6]]


def test_the_t_unit_wins_a_shared_destination():
    assert run("ALU: 0 x: MOV R2.x, 1  t: MOV R2.x, 2")[0, 0] == 2


def test_only_the_t_unit_truncates_on_evergreen():
    assert run("ALU: 0 x: F_TO_I R2.x, 2.75f  t: F_TO_I R3.x, 2.75f  1 y: MOV R2.y, PS")[0, :2].tolist() == [3, 2]


def test_doubles_enter_high_word_first_and_leave_low_word_first():
    text = """ALU: 0 x: MUL_64 R2.x, R3.y, -R3.w  y: MUL_64 R2.y, R3.y, -R3.w
                     z: MUL_64 ____, R3.y, -R3.w  w: MUL_64 ____, R3.x, R3.z
                   1 z: ADD_64 R2.z, R3.y, PV.y  w: ADD_64 R2.w, R3.x, PV.x"""
    assert run(text, R3=np.array([0.1, 3.7]))[0].view(np.float64).tolist() == [0.1 * -3.7, 0.1 + 0.1 * -3.7]


def test_windows_of_an_extended_clause():
    text = "ALU_EXTENDED: KCACHE3(CB4:32-63)\nALU: KCACHE0(CB0:0-15) 0 x: SUB_INT R2.x, KC3[17].z, KC0[1].x"
    rows = np.arange(256, dtype=np.int32).reshape(64, 4)
    assert run(text, cb4=rows, cb0=rows)[0, 0] == rows[49, 2] - rows[1, 0]


def test_a_kill_cancels_the_exports():
    assert run("ALU: 0 x: MOV R2.x, 7  1 x: KILLGT_INT ____, R1.x, 3")[:, 0].tolist() == [7, 7, 7, 7, 0, 0]


def test_an_indexed_scratch_access_is_clamped():
    text = """ALU: 0 x: MOV R3.x, 11  t: MOV R4.x, 22
        MEM_SCRATCH_WRITE_ACK: VEC_PTR[4], R3, ELEM_SIZE(3) BRSTCNT(1) MARK
        WAIT_ACK
        TEX: RD_SCRATCH R2, VEC_PTR[4+R1.x], ARRAY_SIZE(1) ELEM_SIZE(3) UNCACHED"""
    assert run(text)[:3, 0].tolist() == [11, 22, 22]


def test_lds_pairs_and_signed_bytes():
    text = """ALU: 0 x: LDS_WRITE_REL ____, 0, 0x80FF, 5 OFFSET(2)
        1 x: LDS_READ2_RET QAB, 8, 0
        2 x: MOV R2.x, QA.pop  y: MOV R2.y, QB.pop
        3 x: LDS_BYTE_READ_RET QA, 1
        4 x: LDS_CMP_XCHG_RET QA, 8, 5, 6  z: MOV R2.z, QA.pop
        5 w: MOV R2.w, QA.pop
        MEM_RAT_CACHELESS_STORE_RAW: RAT(0)[R0], R2"""
    result = ilref.assemble(text, strict=True).run(groups=(1,), group_size=(1,), uav0=np.zeros(4, np.int32))
    assert result["uav0"].tolist() == [5, 0x80FF, -128, 5]


def test_a_wii_u_vertex_shader_takes_attributes_and_uniforms():
    text = """; $MODE = "UniformRegister"
        00 CALL_FS NO_BARRIER
        01 ALU: 0 x: MULADD R1.x, R1.x, C0.x, C1.x  y: MULADD R1.y, R1.x, C0.y, C1.y
        02 EXP_DONE: POS0, R1.xy
        03 EXP_DONE: PARAM0, R2 NO_BARRIER"""
    colour = np.arange(8, dtype=np.float32).reshape(1, 2, 4)
    result = ilref.assemble(text, "rv770").run(
        domain=(2, 1), R1=np.float32([[1, 2]]), R2=colour, cb0=np.float32([[2, 3, 0, 0], [10, 20, 0, 0]])
    )
    assert result["pos0"].tolist() == [[[12, 23, 0, 1], [14, 26, 0, 1]]]
    assert (result["param0"] == colour).all()


def test_a_run_names_the_listing_line_of_a_fault():
    with pytest.raises(ilref.Error) as raised:
        run("NOP\nNOP\nEMIT")
    assert (raised.value.diagnostics[0].code, raised.value.diagnostics[0].line) == ("not-supported", 3)


@pytest.mark.parametrize("op", ["WRITE_REL", "WRITE2", "XCHG_REL_RET", "XCHG2_RET", "READ_REL_RET"])
def test_a_gds_operation_with_no_offset_for_its_second_address_is_refused(op):
    operands = "R2.xy__, R1.xyz" if op.endswith("_RET") else "____, R1.xyz"
    with pytest.raises(ilref.Error, match=f"does not run GDS_{op}") as raised:
        run(f"GDS:\n0 GDS_{op} {operands}")
    assert (raised.value.diagnostics[0].code, raised.value.diagnostics[0].line) == ("not-supported", 2)


@pytest.mark.parametrize(
    ("target", "text", "field"),
    [
        ("cypress", "MEM_RAT_CACHELESS_STORE_RAW: RAT(1)[R1], R0, VPM", "ELEM_SIZE(3)"),
        ("cypress", "GDS: 0 GDS_ADD_RET R2.x___, R1.0x0", "BCAST_FIRST_REQ"),
        ("cypress", "TEX: 0 LD R2, R1.x000, t0, s0", "INST_MOD(1)"),
        ("cypress", "TEX: 0 VFETCH R2, R1.x, fc128", "CONST_BUF_NO_STRIDE"),
        ("rv770", "TEX: 0 SAMPLE R2, R0.xy00, t0, s0", "BC_FRAC_MODE"),
    ],
)
def test_a_field_that_changes_the_result_is_not_passed_over(target, text, field):
    with pytest.raises(ilref.Error, match=f"does not run .* with {field.split('(')[0]}"):
        run(f"{text} {field}", target)


@pytest.mark.parametrize(
    ("mode", "fractions"), [(0, [-1, -1 / 127, 0, 1]), (1, [-1, -1 / 255, 1 / 255, 1])], ids=["two -1s", "no zero"]
)
def test_the_two_scales_of_signed_fractions(mode, fractions):
    text = f"TEX: 0 VFETCH R2, R1.x, fc0 FORMAT(8_8_8_8) NUM_FORMAT(NORM) FORMAT_COMP(SIGNED) SRF_MODE({mode})"
    result = run(text, i0=np.int8([-128, -1, 0, 127] * len(COLUMNS)))
    assert result[0].view(np.float32) == pytest.approx(fractions)


def test_cayman_has_a_cacheless_typed_store():
    source = """il_cs_2_0
        dcl_num_thread_per_group 2
        dcl_uav_id(0)_type(2d)_fmtx(uint)
        uav_store_id(0) vAbsTid.x000, vAbsTid.x
        end"""
    listing = ilref.compile(source, "cayman").isa.replace("MEM_RAT_", "MEM_RAT_CACHELESS_")
    assert "MEM_RAT_CACHELESS_STORE_TYPED" in listing
    result = ilref.assemble(listing, "cayman", strict=True).run(groups=(1,), uav0=np.uint32([[9, 9, 9]]))
    assert result["uav0"].ravel().tolist() == [0, 1, 9]


def test_subroutines_that_double_at_each_level_are_refused():
    levels = "".join(f"CALL ADDR({at})\nCALL ADDR({at})\nRETURN\n" for at in range(5, 95, 3))
    kernel = ilref.assemble(f"CALL ADDR(2)\nEXP_DONE: PIX0, R2\nEND_OF_PROGRAM\n{levels}ALU: {add(1)}\nRETURN")
    with pytest.raises(ilref.Error, match="too-large"):
        kernel.run(domain=(1, 1))


@pytest.mark.parametrize(("op", "word"), [("SETE_64", -1), ("SETGT_64", 0), ("PRED_SETE_64", 0), ("PRED_SETGT_64", -1)])
def test_a_test_of_doubles_answers_in_both_slots(op, word):
    """Evergreen manual, pages 287, 301, 334 and 343."""
    text = f"ALU: 0 x: {op} R2.x, 1.0f, 1.0f\n y: {op} R2.y, 0, 0"
    assert run(text)[0, :2].tolist() == [word, word]


@pytest.mark.parametrize(
    ("scale", "clamp", "expected"), [("", "CLAMP", [0, 1, 0, 3]), ("*2", "", [-4, 3, -16, 3])], ids=["clamp", "scale"]
)
def test_output_modifiers_of_cube_reach_all_but_the_face(scale, clamp, expected):
    """Evergreen manual, page 185. With no modifier, the direction (1.5, -4, 2) gives (-2, 1.5, -8, 3)."""
    lanes = zip("xyzw", "zzxy", "yxzz", strict=True)
    slots = "\n".join(f"{unit}: CUBE{scale} R2.{unit}, R3.{a}, R3.{b} {clamp}" for unit, a, b in lanes)
    direction = np.tile(np.float32([1.5, -4, 2, 0]), (1, len(COLUMNS), 1))
    assert run(f"ALU: 0 {slots}", R3=direction)[0].view(np.float32).tolist() == expected


def test_a_half_float_source_takes_a_sign_and_bars():
    """Evergreen manual, page 200. 0xC000 is the half float -2."""
    text = """ALU: 0 x: MOV R3.x, 0xC000
        1 x: FLT16_TO_FLT32 R2.x, -R3.x
          y: FLT16_TO_FLT32 R2.y, |R3.x|
          z: FLT16_TO_FLT32*2 R2.z, -|R3.x|"""
    assert run(text)[0, :3].view(np.float32).tolist() == [2, 2, -4]
