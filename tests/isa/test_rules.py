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
