import pytest

from ilref.manual.explain import explain_il, explain_listing


@pytest.mark.parametrize(
    ("bundle", "effect"),
    [
        ("x: ADD*2 R1.x, R0.x, -|R0.y|", "R1.x = (R0.x + -|R0.y|) * 2"),
        ("x: ADD/2 R1.x, R0.x, 0.1f CLAMP", "R1.x = saturate((R0.x + 0.1) / 2)"),
        ("x: ADD R1.x, R0.x, -(0x40200000, 2.5f).x", "R1.x = R0.x + -2.5"),
        ("x: ADD_INT ____, R0.x, 0xFFFFFFF9", "PV0.x = R0.x + -7"),
        ("x: MOV R1.x, 7 PRED_SEL_ONE", "if predicate: R1.x = 7"),
        ("x: MOV R1.x, 7.0f (!p)", "if not predicate: R1.x = 7.0"),
        ("x: PRED_SETGT ____, R0.x, R0.y UPDATE_PRED", "PV0.x, predicate = predicate_outputs(R0.x > R0.y)"),
        ("x: ADD_64 R1.x, R0.y, 0x3FD00000  y: ADD_64 R1.y, R0.x, 0", "(R1.x, R1.y) = (R0.x, R0.y) + 0.25"),
    ],
)
def test_a_formula_shows_all_that_the_operation_does(bundle, effect):
    assert explain_listing(f"00 ALU:\r\n0 {bundle}")[1].effect == effect


@pytest.mark.parametrize(
    ("reader", "shown"),
    [
        ("x: ADD R2.x, R1.y, R1.y", "1.625"),
        ("x: ADD_INT R2.x, R1.y, R1.y", "0x3fd00000"),
        ("x: ADD_64 R2.x, R1.y, R1.y\ny: ADD_64 R2.y, R1.x, R1.x", "0x3fd00000"),
    ],
)
def test_a_moved_constant_is_shown_as_it_is_used(reader, shown):
    listing = f"00 ALU:\n0 y: MOV R1.y, 0x3FD00000\n1 {reader}\n01 EXP_DONE: PIX0, R2\nEND_OF_PROGRAM"
    assert explain_listing(listing)[1].effect == f"R1.y = {shown}"


def test_a_number_is_explained_in_its_dialect():
    listing = "00 ALU:\n0 x: ADD_INT R1.x, R0.x, 1"
    assert explain_listing(listing, dialect="amd")[1].effect == "R1.x = R0.x + 1"
    assert explain_listing(listing, dialect="homebrew")[1].effect == "R1.x = R0.x + 0x3f800000"


@pytest.mark.parametrize(
    ("lines", "operand", "value"),
    [
        ("dmul r0.zw, r1.zw, l0.xy", "l0.xy", "Here the double 0.25."),
        ("mov r1, l0.xyxy\nmov r2.zw, r1.xxxy\ndadd r0.xy, r2.zw, r2.zw", "l0.xyxy", "Here the double 0.25,"),
        ("mov r1, l0.xyxy\ncall 1\nendmain\nfunc 1\ndadd r0.xy, r1.xy, r1.xy\nret\nendfunc", "l0.xyxy", "double 0.25"),
        ("mov r1.x, l0.y\niadd r0.x, r1.x, r1.x", "l0.y", "Here 0x3fd00000."),
        ("add r0.x, r0.x, l0.y", "l0.y", "Here 1.625."),
        ("iadd r0.x, r0.x, l0.y", "l0.y", "Here 0x3fd00000."),
        ("add r0.x, r0.x, l0.z", "l0.z", "Here 1e-45."),
    ],
)
def test_an_il_literal_is_shown_as_the_type_that_is_read(lines, operand, value):
    explained = explain_il(f"il_ps_2_0\ndcl_literal l0, 0, 0x3fd00000, 1, 0\n{lines}\nend")
    assert value in dict(explained[2].details)[operand]


def test_an_il_formula_shows_its_scale_and_clamp():
    assert explain_il("il_ps_2_0\nadd_d2_sat r0, r1, r2\nend")[1].effect == "r0 = saturate((ADD(r1, r2)) / 2)"
