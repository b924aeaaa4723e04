# ruff: noqa: E501
import re

import pytest

import ilref
from ilref.isa.usage import stack_needed

FOUR_ROWS = "0 x: ADD R0.x, C0.x, C1.x  y: ADD R0.y, C2.y, C3.y"
TEST = "x: PREDGT ____, R0.x, 0 UPDATE_EXEC_MASK"


def program(bundles):
    return f"00 ALU: KCACHE0(CB0:0-15)\n{bundles}\n01 EXP_DONE: PIX0, R0"


BROKEN = [
    ("cayman", "0 x: MOV R0.x, 0  t: MOV R1.x, 0", "slot-rule"),
    ("cypress", "0 y: MOV R0.y, 0  x: MOV R0.x, 0", "slot-rule"),
    ("cypress", "0 x: DOT4 R0.x, R0.x, R0.x  y: DOT4 ____, R0.y, R0.y", "slot-rule"),
    ("cypress", "0 y: ADD_64 R0.y, 0, 0  z: ADD_64 R0.z, 0, 0", "slot-rule"),
    ("juniper", "0 x: ADD_64 R0.x, 0, 0  y: ADD_64 R0.y, 0, 0", "slot-rule"),
    ("cayman", "0 x: SIN R0.x, 0  y: SIN ____, 0  z: SIN ____, 0.5", "slot-rule"),
    ("cypress", "0 x: PREDE ____, 0, 0  y: PREDGT ____, 0, 0", "slot-rule"),
    ("cypress", "0 w: DOT R0.w, 0, 0", "slot-rule"),
    ("cypress", "0 x: MULADD R0.x, R1.x, R2.x, R3.x  y: MOV R0.y, R4.x", "gpr-port"),
    ("cypress", "0 x: NOP  t: MULADD R0.x, 0.5, 1.0f, R1.x", "gpr-port"),
    ("cypress", "0 x: NOP  t: MULADD R0.x, 0.5, 1.0f, 2.0f", "constant-port"),
    ("rv770", FOUR_ROWS, "constant-port"),
    ("rv670", FOUR_ROWS + "  z: MOV R0.z, C0.y", "constant-port"),
    ("cypress", "0 x: MOV R0.x, KC1[0].x", "kcache-rule"),
    ("cypress", "0 x: MOV R0.x, PV.x", "lifetime-rule"),
    ("cypress", "0 x: NOP  1 x: MOV R0.x, PS", "lifetime-rule"),
    ("cypress", "0 x: MOV T0.x, 0  y: MOV R0.y, T0.x", "lifetime-rule"),
    ("cypress", "0 x: MOVA_INT ____, 1  y: MOV R0.y, R0[A0.x].y", "lifetime-rule"),
    ("cypress", "0 x: MOV R0.x, QA.pop", "lifetime-rule"),
    ("cypress", "0 x: LDS_READ_RET QA, 0", "lifetime-rule"),
]


@pytest.mark.parametrize(("target", "bundles", "rule"), BROKEN)
def test_a_broken_rule_is_encoded_with_a_warning_and_never_run(target, bundles, rule):
    kernel = ilref.assemble(program(bundles), target)
    assert {(warning.severity, warning.code) for warning in kernel.warnings} == {("warning", rule)}
    warning = kernel.warnings[0]
    assert warning.line and warning.suggestion and re.match(r"bundle \d|00 ALU", warning.message)
    assert len(kernel.binary) > 8 * 32
    for refusal in (lambda: kernel.run(domain=(1, 1)), lambda: ilref.assemble(program(bundles), target, strict=True)):
        with pytest.raises(ilref.Error, match=rule):
            refusal()


@pytest.mark.parametrize(
    ("target", "bundles"),
    [
        ("rv670", FOUR_ROWS),
        ("rv770", "0 x: ADD R0.x, C0.x, C1.z  y: ADD R0.y, C0.y, C1.w"),
        ("cypress", "0 x: MUL R0.x, R1.x, R1.x  y: ADD R0.y, R1.x, R2.x"),
        ("cypress", "0 x: NOP  t: MULADD R0.x, R1.x, 0.5, 1.0f"),
        ("cayman", "0 x: SIN ____, R0.x  y: SIN ____, R0.x  z: SIN R0.z, R0.x  w: MOV R0.w, 0"),
    ],
)
def test_the_edge_of_each_rule_is_legal(target, bundles):
    assert ilref.assemble(program(bundles), target).warnings == []


def test_a_wrong_unit_letter_changes_nothing():
    text = program("0 {}: MOV R0.z, 0.5  {}: MOV R0.w, 1.0f  1 x: MOV R0.x, PV0.w")
    kernel = ilref.assemble(text.format("x", "y"))
    assert [warning.code for warning in kernel.warnings] == ["unit-letter"] * 2
    assert kernel.binary == ilref.assemble(text.format("z", "w")).binary
    assert kernel.run(domain=(1, 1))["o0"][0, 0].tolist() == [1, 0.5, 0.5, 1]


def test_a_wrong_unit_letter_does_not_make_its_result_appear_there():
    with pytest.raises(ilref.Error, match="lifetime-rule"):
        ilref.assemble(program("0 x: MOV R0.z, 0.5  1 x: MOV R0.x, PV0.x")).run(domain=(1, 1))


def test_the_suggested_bank_swizzles_work():
    slots = {"x": "MULADD R0.x, R1.x, R2.x, R3.y", "y": "ADD R0.y, R3.x, R1.x", "t": "RCP_e R0.z, R2.x"}
    (warning,) = ilref.assemble(program("0 " + " ".join(f"{u}: {op}" for u, op in slots.items()))).warnings
    assert "R1.x and R3.x" in warning.message
    advice = {unit: swizzle for swizzle, unit in re.findall(r"(\w+_\d+) on (\w)", warning.suggestion)}
    mended = " ".join(f"{unit}: {op} {advice.get(unit, '')}" for unit, op in slots.items())
    assert ilref.assemble(program(f"0 {mended}")).warnings == []


@pytest.mark.parametrize(
    "flow",
    [
        "JUMP ADDR(3)\nALU_POP_AFTER: 1 x: NOP\nNOP",
        "JUMP POP_CNT(1) ADDR(4)\nALU_POP_AFTER: 1 x: NOP\nALU: 2 x: NOP\nNOP",
        "JUMP POP_CNT(1) ADDR(4)\nELSE POP_CNT(1) ADDR(4)\nALU_POP_AFTER: 1 x: NOP\nNOP",
        "JUMP ADDR(0)\nPOP POP_CNT(1)",
        "LOOP_DX10 FAIL_JUMP_ADDR(3)\nENDLOOP PASS_JUMP_ADDR(1)\nPOP POP_CNT(1)",
    ],
)
def test_a_jump_that_would_change_the_result_is_found(flow):
    assert [w.code for w in ilref.assemble(f"ALU_PUSH_BEFORE: 0 {TEST}\n{flow}").warnings] == ["bad-jump"]


@pytest.mark.parametrize(("target", "size"), [("rv770", 3), ("cypress", 3), ("cayman", 4), ("cedar", 5)])
def test_the_stack_for_two_loops_and_two_pushes(target, size):
    text = """PUSH
        LOOP_DX10 FAIL_JUMP_ADDR(7)  PUSH
        LOOP_DX10 FAIL_JUMP_ADDR(5)  ENDLOOP PASS_JUMP_ADDR(4)
        POP POP_CNT(1)  ENDLOOP PASS_JUMP_ADDR(2)
        POP POP_CNT(1)"""
    assert stack_needed(ilref.assemble(text, target, strict=True).code) == size


DOT = "x: DOT4 ____, 0, 0{}  y: DOT4 R0.y, 0, 0  z: DOT4 ____, 0, 0  w: DOT4 ____, 0, 0"
INTERP = "ALU: 0 x: INTERP_XY R1.x, R0.y, Param0.x {0} y: INTERP_XY R1.y, R0.x, Param0.x {0} "
INTERP += "z: INTERP_XY {1}, R0.y, Param0.x {0} w: INTERP_XY ____, R0.x, Param0.x {0}"
INDEXED = "ALU: USES_WATERFALL 0 x: MOVA_INT ____, 1  1 "
ATOMIC = "ALU: 0 y: MOV R2.y, R0.x MEM_RAT_ADD_RTN{}: RAT(0)[R1], R2 {} TEX: 0 VFETCH R3.x___, R2.y, fc165"
IN_LOOPS = "LOOP_DX10 FAIL_JUMP_ADDR(6) LOOP_DX10 FAIL_JUMP_ADDR(5) ALU_PUSH_BEFORE: 0 x: NOP POP POP_CNT(1) "
IN_LOOPS += "ENDLOOP PASS_JUMP_ADDR(2) ENDLOOP PASS_JUMP_ADDR(1) NOP"
# A chip, a listing with a gap, what breaks a rule there and what mends it, the rule, and whether it is still run.
RULES = [
    ("cypress", "ALU: 0 x: MOVA_INT ____, 0 {} y: MOVA_INT ____, 1", "", "1", "slot-rule", False),
    ("cypress", "ALU: 0 x: SET_CF_IDX0 {} y: SET_CF_IDX1", "", "1", "slot-rule", False),
    ("cypress", "ALU: 0 x: MUL_PREV R0.x, 0.5  z: {} R0.z, 0.5, 0.5", "ADD", "MUL", "slot-rule", False),
    ("cypress", "ALU: 0 x: MBCNT_32LO_ACCUM_PREV_INT R0.x, -1  y: {} ____, -1", "MOV", "MBCNT_32HI_INT", "slot-rule", False),
    ("cypress", "ALU: 0 x: LDS_READ_RET QA, 0  1 x: NOP  {} R0.y, QA.pop", "t: RCP_e", "y: MOV", "slot-rule", False),
    ("cypress", "ALU: 0 x: {} R0.x, Param0.x", "MOV", "INTERP_LOAD_P0", "slot-rule", False),
    ("cypress", INTERP.format("VEC_210", "{}"), "R1.z", "____", "slot-rule", False),
    ("cypress", INTERP.format("{0}", "____"), "VEC_120", "VEC_210", "gpr-port", False),
    ("rv770", INDEXED + "x: MOV R0.x, C0[A0.x].x  y: MOV R0.y, C0[A0.{}].y", "y", "x", "slot-rule", False),
    ("cypress", "ALU: 0 x: {} ____, 0, 0 UPDATE_PRED", "SETE", "PREDE", "modifier-rule", False),
    ("cypress", "ALU: 0 " + DOT, " CLAMP", "", "modifier-rule", False),
    ("cypress", "ALU: 0 x: {} R0.x, R0.x, -R0.y", "ADD_INT", "ADD", "modifier-rule", False),
    ("cypress", "ALU: 0 x: {}*2 R0.x, R0.x, R0.y", "SETE_DX10", "SETE", "modifier-rule", False),
    ("cypress", "ALU: 0 x: ADD_PREV R0.x, 0.5  z: MUL{} R0.z, 0.5, 0.5", "*2", "", "modifier-rule", False),
    ("cypress", "ALU: 0 x: {} ____, 0  1 x: MOV R0.x, PV.x", "MOVA_INT", "MOV", "lifetime-rule", False),
    ("cypress", "ALU: 0 x: {}  1 x: MOV R0.x, PV.x", "NOP", "MOV ____, 0", "lifetime-rule", False),
    ("cypress", "ALU: 0 x: MOVA_INT {}, 0", "R0.x", "____", "lifetime-rule", False),
    ("rv770", INDEXED + "x: MOV {}[A0.x].x, 0", "T0", "R0", "lifetime-rule", False),
    ("rv770", INDEXED + "x: MOV R1[A0.x].x, 0 {} 3 x: MOV R0.x, R2.x", "", "2 x: NOP", "lifetime-rule", False),
    ("rv770", INDEXED + "x: MOV R2.x, 0 {} 3 x: MOV R0.x, R1[A0.x].x", "", "2 x: NOP", "lifetime-rule", False),
    ("cypress", "ALU: 0 x: LDS_READ2_RET QAB, 0, 4  1 x: MOV ____, {}  y: MOV ____, QB.pop", "QA", "QA.pop", "lifetime-rule", True),
    ("rv770", "ALU: 0 x: MOV R1.x, 0  EXP_DONE: PIX0, R1.{} NO_BARRIER", "x001", "y001", "lifetime-rule", True),
    ("rv770", "TEX: 0 LD R1, R0, t0, s0  ALU: {} 1 x: MOV R0.x, R1.y", "NO_BARRIER", "", "lifetime-rule", True),
    ("cypress", "TEX: 0 LD R1.xy__, R0, t0, s0  1 LD R2, R1.{}, t0, s0", "y000", "z000", "clause-rule", False),
    ("cypress", "TEX: ADDR({}) 0 LD R1, R0, t0, s0", "17", "18", "clause-rule", False),
    ("cypress", "TEX: 0 SET_TEXTURE_OFFSETS ____, R0, t0, s0 {} 1 GATHER4_O R1, R0, t0, s0", "TEX:", "", "clause-rule", False),
    ("cypress", "ALU: 0 x: KILLGT ____, 0, 0 {} 1 x: NOP", "", "ALU:", "clause-rule", True),
    ("rv670", "ALU: {} 0 x: MOVA_INT ____, 0", "", "USES_WATERFALL", "clause-rule", True),
    ("cypress", "ALU_EXTENDED {} NOP", "", "ALU: 0 x: NOP", "clause-rule", False),
    ("rv630", INDEXED + "x: MOV R1[A0.x].x, 0 {} 3 y: MOV R0.y, 0", "", "2 x: NOP", "chip-erratum", False),
    ("redwood", "PUSH PUSH PUSH {} 0 x: NOP POP POP_CNT(4)", "ALU_PUSH_BEFORE:", "PUSH ALU:", "chip-erratum", False),
    ("cayman", IN_LOOPS.replace("ALU_PUSH_BEFORE: 0 x: NOP", "{}"), "ALU_PUSH_BEFORE: 0 x: NOP", "PUSH", "chip-erratum", True),
    ("cypress", "EXP_DONE: PIX7, R0 {}", "BRSTCNT(1)", "", "export-rule", False),
    ("cypress", "EXP_DONE: POS0, R0  {}: PARAM0, R0", "EXP", "EXP_DONE", "export-rule", True),
    ("cypress", "{}: PIX0, R0  EXP_DONE: PIX1, R0", "EXP_DONE", "EXP", "export-rule", True),
    ("cypress", ";{};\nEXP_DONE: PIX0, R0", "CS", "PS", "stage-rule", False),
    ("cypress", "CALL_FS  EXP_DONE: {}, R0", "PIX0", "POS0", "stage-rule", False),
    ("cypress", "KILL  EXP_DONE: {}, R0", "POS0", "PIX0", "stage-rule", False),
    ("cypress", "CALL {} ADDR(1) END_OF_PROGRAM RETURN", "POP_CNT(1)", "", "bad-jump", False),
    ("cypress", "CALL ADDR(1) END_OF_PROGRAM {}", "NOP", "RETURN", "bad-jump", False),
    ("cypress", "EXP_DONE: PIX0, R0 {}", "RETURN", "", "bad-jump", False),
    ("cypress", "MEM_RAT{}_STORE_RAW: RAT(0)[R1].xy__, R0", "", "_CACHELESS", "memory-rule", False),
    ("cayman", "MEM_RAT{}_STORE_DWORD: RAT(0)[R1].xy__, R0", "", "_CACHELESS", "memory-rule", False),
    ("rv770", "VTX: 0 VFETCH R2, R0.x, fc0 {} 1 RD_SCATTER R1, DWORD_PTR[0] MEGA_FETCH", "", "VTX:", "clause-rule", True),
    ("cypress", "MEM_RAT{}_ADD: RAT(0)[R1], R0", "_CACHELESS", "", "memory-rule", False),
    ("cypress", "MEM_RAT{}_STORE_TYPED: RAT(0)[R1], R0", "_CACHELESS", "", "memory-rule", False),
    ("cypress", "MEM_RAT_STORE_RAW_FDENORM: RAT(0)[R1]{}, R0", "", ".x___", "memory-rule", False),
    ("cypress", "MEM_RAT: RAT(0)[R1], R0 RAT_INST({})", "33", "7", "memory-rule", False),
    ("cypress", "MEM_EXPORT_COMBINED: DWORD_PTR[0], R0 {}", "BRSTCNT(1)", "", "memory-rule", False),
    ("cypress", ATOMIC.format("_ACK", "MARK {}"), "", "WAIT_ACK", "memory-rule", False),
    ("cypress", ATOMIC.format("{}", "MARK WAIT_ACK"), "", "_ACK", "memory-rule", False),
    ("cypress", "MEM_SCRATCH_WRITE: VEC_PTR[0], R0 {}", "", "ELEM_SIZE(3)", "memory-rule", True),
    ("cypress", "MEM_GLOBAL_WRITE: DWORD_PTR[0], R0 TEX: 0 RD_SCATTER R1, DWORD_PTR[0] {}", "", "UNCACHED", "memory-rule", True),
    ("rv770", "VTX: 0 RD_SCATTER R1, DWORD_PTR[0] {}", "", "MEGA_FETCH", "memory-rule", True),
]  # fmt: skip


@pytest.mark.parametrize(("target", "text", "broken", "mended", "rule", "runs"), RULES)
def test_each_rule_and_its_cure(target, text, broken, mended, rule, runs):
    assert ilref.assemble(text.format(mended), target, dialect="amd").warnings == []
    kernel = ilref.assemble(text.format(broken), target, dialect="amd")
    assert {warning.code for warning in kernel.warnings} == {rule}
    if runs:
        assert kernel.lifted.body is not None
    else:
        with pytest.raises(ilref.Error, match=rule):
            kernel.run(domain=(1, 1))


@pytest.mark.parametrize(
    ("target", "text", "rule"),
    [
        ("rv670", "TEX:" + " 0 LD R1, R0, t0, s0" * 9, "clause-rule"),
        ("cypress", "EXP_DONE: PIX0, R127", "lifetime-rule"),
        ("cypress", "TEX: 0 LD R1, R0, t0, s18", "memory-rule"),
        ("cypress", "TEX: 0 VFETCH R1, R0.x, fc165", "memory-rule"),
        ("cypress", "TEX: 0 VFETCH R1, R0.x, fc0\n; .image i0 2d float", "memory-rule"),
        ("cypress", "VTX: 0 GET_BUFFER_RESINFO R1, R0.x, fc0", "clause-rule"),
        ("cypress", "ALU: 0 x: MOV R0.x, LDS_DIRECT_A VEC_210", "gpr-port"),
        ("cypress", "ALU: 0 x: MOV R0.x, 0 LITERALS(1)", "literal-rule"),
        ("cypress", "ALU: 0 x: MOVA_INT ____, 0  y: SET_CF_IDX0", "slot-rule"),
        ("cypress", "ALU: 0 y: LDS_WRITE ____, 0, 0", "slot-rule"),
        ("cypress", "ALU: 0 x: KILLGT ____, 0, 0  EXP_DONE: POS0, R0", "stage-rule"),
        ("cypress", "ALU: KCACHE0(CB0:0-15) 0 x: MOVA_INT ____, 0  1 x: MOV R0.x, KC0[0][A0.x].x", "kcache-rule"),
        ("cypress", "PUSH POP POP_CNT(1)\nSQ_PGM_RESOURCES:STACK_SIZE = 0", "stack-size"),
    ],
)
def test_rules_with_no_near_cure(target, text, rule):
    with pytest.raises(ilref.Error, match=rule):
        ilref.assemble(text, target).run(domain=(1, 1))


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize(
    "pair", ["MOV R1[A0.x].x, 2.0f  2 x: MOV R0.x, R3.x", "MOV R3.x, 2.0f  2 x: MOV R0.x, R1[A0.x].x"]
)
def test_a_stale_read_at_a_computed_index_fails_in_the_run(pair, engine):
    kernel = ilref.assemble(program(f"0 x: MOVA_INT ____, KC0[0].x  1 x: {pair}") + "\nEND_OF_PROGRAM")
    launch = {"domain": 1, "R2": [5.0], "R3": [5.0], "engine": engine}
    assert kernel.run(cb0=[1], **launch)["o0"][0, 0, 0] == 5
    with pytest.raises(ilref.Error, match=r"(?s)\(0, 0\) reads a register.*stale"):
        kernel.run(cb0=[2], **launch)
    assert "forwarding" not in kernel.port("opencl").source


def test_a_constant_index_that_keeps_them_apart_is_legal():
    bundles = "0 x: MOVA_INT ____, 1  1 x: MOV R1[A0.x].x, 0  2 x: MOV R0.x, R1.x"
    assert not ilref.assemble(program(bundles) + "\nEND_OF_PROGRAM").warnings
