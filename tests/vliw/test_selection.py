import numpy as np
import pytest

import ilref
from tests.vliw.helpers import COMPUTE, FAMILIES, PIXEL, compiled, opcodes, written

ITEMS = np.arange(8, dtype=np.uint32)
COUNTING = """
dcl_literal l0, 0, 1, 0, 0
ftou r0, vWinCoord0.x
mov r1, l0.x
whileloop
    uge r2.x, r1.x, r0.x
    break_logicalnz r2.x
    iadd r1, r1, l0.y
endloop
mov g[r0.x], r1
"""


@pytest.mark.parametrize("target", FAMILIES)
def test_the_forum_kernel_needs_no_more_than_amd_used(target):
    source = "il_ps_2_0\ndcl_input_position_interp(linear_noperspective)_centered vWinCoord0.xy__\n"
    kernel = compiled(source + "mov g[0], vWinCoord0.xy", target)
    assert kernel.stats.alu_bundles <= 2 and kernel.stats.gprs <= 2
    assert [op for op in opcodes(kernel) if "EXPORT" in op] == ["MEM_EXPORT", "EXPORT_DONE"]
    assert "END_OF_PROGRAM" in kernel.isa


@pytest.mark.parametrize("target", FAMILIES)
def test_a_comparison_becomes_the_test_that_leaves_the_loop(target):
    kernel = compiled(PIXEL + COUNTING, target)
    assert not [op for op in opcodes(kernel) if op.startswith("SET")]
    assert ("LOOP_BREAK" if target == "cayman" else "ALU_BREAK") in opcodes(kernel)
    assert written(kernel)[:, 0].tolist() == ITEMS.tolist()


def test_a_float_test_is_not_reversed_because_nan_fails_both_ways():
    body = "dcl_cb cb0[1]\nwhileloop\nbreakc_relop(lt) cb0[0].x, cb0[0].y\nmov g[0], cb0[0].z\nbreak\nendloop"
    assert written(compiled(COMPUTE + body), cb0=np.float32([np.nan, 1, 2, 0]))[0, 0] == 0x40000000


def test_without_optimising_dead_results_moves_and_calls_stay():
    source = PIXEL + "mul r0, vWinCoord0, vWinCoord0\nmov r1, r0\ncall 1\nendmain\nfunc 1\nflr r2.x, r1.x\nret\nendfunc"
    plain = opcodes(compiled(source, optimize=False))
    assert [plain.count(op) for op in ("MUL", "MOV", "FLOOR", "CALL", "RETURN")] == [4, 4, 1, 1, 1]
    assert compiled(source).stats.alu_ops == 0


def test_calls_deeper_than_the_hardware_allows_are_inlined():
    functions = "".join(f"func {n}\niadd r0, r0, l0\ncall {n + 1}\nret\nendfunc\n" for n in range(1, 41))
    main = "dcl_literal l0, 1, 2, 3, 4\nmov r0, l0\ncall 1\nmov g[0], r0\nendmain\n"
    kernel = compiled(f"{COMPUTE}{main}{functions}func 41\nret\nendfunc", optimize=False)
    assert written(kernel)[0].tolist() == [41, 82, 123, 164]


def test_every_operation_knows_its_line():
    kernel = compiled(PIXEL + "flr r0.x, vWinCoord0.x\nfrc r1.x, r0.x\nmov g[0].x, r1.x")
    lines = {instruction.op: instruction.line for instruction in kernel.code.instructions()}
    assert (lines["FLOOR"], lines["FRACT"], lines["MEM_EXPORT"]) == (3, 4, 5)


@pytest.mark.parametrize("target", FAMILIES)
def test_a_huge_index_does_not_wrap_round_to_the_start(target):
    kernel = compiled(PIXEL + "dcl_cb cb0[1]\nmov r0, cb0[0]\nmov g[r0.x], r0", target)
    assert not written(kernel, cb0=np.uint32([0x40000001, 5, 5, 5])).any()
    assert written(kernel, cb0=np.uint32([1, 5, 5, 5]))[1].tolist() == [1, 5, 5, 5]


def test_an_index_of_known_range_is_not_clamped():
    assert "MIN_UINT" not in opcodes(compiled(COMPUTE + "mov r0, vTidInGrp.x\nmov g[r0.x], r0"))


@pytest.mark.parametrize("first", (3, 0x3FFFFFFE, 0xFFFFFFFF))
def test_a_byte_address_wraps_as_the_program_wrote_it(first):
    body = """dcl_cb cb0[1]\ndcl_raw_uav_id(0)\ndcl_literal l0, 2, 0, 0, 0
        iadd r0.x, vTidInGrp.x, cb0[0].x\nishl r0.x, r0.x, l0.x\niadd r0.x, r0.x, cb0[0].y
        uav_raw_load_id(0) r1.x, r0.x\nmov r2, vTidInGrp.x\nmov g[r2.x].x, r1.x"""
    result = written(compiled(COMPUTE + body), cb0=np.uint32([first, 8, 0, 0]), uav0=np.arange(16, dtype=np.uint32))
    assert result[:, 0].tolist() == [((item + first) * 4 + 8) % 2**32 // 4 for item in range(8)]


@pytest.mark.parametrize(("right", "joined"), ((25, True), (24, False)))
def test_two_shifts_that_make_a_rotation_take_one_slot(right, joined):
    body = f"""dcl_cb cb0[1]\ndcl_literal l0, 7, {right}, 0, 0
        ishl r0.x, cb0[0].x, l0.x\nushr r0.y, cb0[0].x, l0.y\nior g[0].x, r0.x, r0.y"""
    kernel = compiled(COMPUTE + body)
    assert ("BIT_ALIGN_INT" in opcodes(kernel)) == joined
    assert written(kernel, cb0=np.uint32([0xDEADBEEF] * 4))[0, 0] == (0xDEADBEEF << 7 | 0xDEADBEEF >> right) % 2**32


def test_neighbouring_lds_reads_are_paired_but_not_across_a_write():
    head = (
        COMPUTE
        + "dcl_lds_id(0) 64\ndcl_literal l0, 0, 4, 0, 0\nlds_store_id(0) l0.x, l0.y\nlds_load_id(0) r0.x, l0.x\n"
    )
    tail = "lds_load_id(0) r0.y, l0.y\nmov g[0].xy, r0"
    assert "LDS_READ2_RET" in opcodes(compiled(head + tail))
    kernel = compiled(head + "lds_store_id(0) l0.x, l0.x\n" + tail)
    assert "LDS_READ2_RET" not in opcodes(kernel) and written(kernel)[0, 0] == 4


def test_a_read_waits_only_for_writes_that_can_come_before_it():
    head = COMPUTE + "mov r0, vTidInGrp.x\n"
    assert "WAIT_ACK" in opcodes(compiled(head + "mov g[r0.x], r0\nmov g[r0.x+8], g[r0.x+16]"))
    assert "WAIT_ACK" not in opcodes(compiled(head + "mov g[r0.x+8], g[r0.x+16]"))


@pytest.mark.parametrize(
    ("body", "target"),
    (
        ("dcl_raw_srv_id(200)\nsrv_raw_load_id(200) g[0], vTidInGrp.x", "cypress"),
        ("dcl_raw_uav_id(0)\nuav_raw_load_id(0) g[0], vTidInGrp.x", "rv770"),
    ),
)
def test_a_memory_that_the_chip_cannot_name_is_refused_with_its_line(body, target):
    with pytest.raises(ilref.Error) as raised:
        compiled(COMPUTE + body, target)
    assert [(found.code, found.line) for found in raised.value.diagnostics] == [("no-machine-code", 4)]


def test_r700_writes_its_lds_at_an_offset_that_folds_to_a_constant():
    body = """dcl_struct_lds_id(0) 16, 8\ndcl_literal l0, 8, 0, 0, 0\nmov r0, vTidInGrpFlat.x\nmov r0.y, l0.x
        lds_store_id(0) r0.xyyy, r0.x\nfence_threads_lds\nlds_load_id(0) r1.x, r0.xyyy\nmov g[r0.x].x, r1.x"""
    assert written(compiled(COMPUTE + body, "rv770"))[:, 0].tolist() == ITEMS.tolist()


SIGNED = np.int32([0, 1, -1, 5, -(2**31), 2**31 - 1, -7, 2])
SIGN_TESTS = {
    "iand r2, r1, l0.y": SIGNED < 0,
    "ilt r2, r1, l0.x": SIGNED < 0,
    "ilt r2, l0.x, r1": SIGNED > 0,
    "ige r2, r1, l0.x": SIGNED >= 0,
    "ige r2, l0.x, r1": SIGNED <= 0,
}


@pytest.mark.parametrize("target", FAMILIES[1:])
@pytest.mark.parametrize("test", SIGN_TESTS)
def test_a_select_on_a_sign_needs_no_comparison(target, test):
    body = f"""dcl_cb cb0[8]\ndcl_literal l0, 0, 0x80000000, 7, 9\nmov r0, vTidInGrp.x\nmov r1, cb0[r0.x].x\n{test}
        cmov_logical g[r0.x].x, r2.x, l0.z, l0.w"""
    kernel = compiled(COMPUTE + body, target)
    assert not [op for op in opcodes(kernel) if op.startswith(("SET", "AND", "CNDE"))]
    assert (
        written(kernel, cb0=np.repeat(SIGNED, 4).reshape(8, 4))[:, 0].tolist()
        == np.where(SIGN_TESTS[test], 7, 9).tolist()
    )


@pytest.mark.parametrize("target", FAMILIES[2:])
@pytest.mark.parametrize(("rounding", "scale", "truncations"), (("flr", 1, 0), ("flr_x2", 2, 0), ("flr_d2", 0.5, 1)))
def test_a_whole_number_is_not_truncated_again(target, rounding, scale, truncations):
    values = np.float32([0, -0.5, 2.5, 3.5, -2.5, 7.9, -7.1, 1e6 + 0.5])
    body = f"dcl_cb cb0[8]\nmov r0, vTidInGrp.x\n{rounding} r1.x, cb0[r0.x].x\nftoi g[r0.x].x, r1.x"
    kernel = compiled(COMPUTE + body, target)
    assert opcodes(kernel).count("TRUNC") == truncations * (target == "cayman")  # Evergreen has the t unit for that.
    result = written(kernel, cb0=np.repeat(values, 4).reshape(8, 4))[:, 0].view(np.int32)
    assert result.tolist() == np.trunc(np.floor(values) * scale).tolist()


@pytest.mark.parametrize(("lanes", "bundles", "fillers"), (("x___", 2, 1), ("xy__", 3, 0)))
def test_evergreen_converts_in_the_t_unit_which_truncates(lanes, bundles, fillers):
    source = f"il_ps_2_0\ndcl_cb cb0[1]\ndcl_output o0\nftoi r0, cb0[0]_neg(xyzw)\nitof o0.{lanes}, r0"
    kernel = compiled(source)
    assert (kernel.stats.alu_bundles, opcodes(kernel).count("NOP")) == (bundles, fillers)
    for machine_code in (kernel, ilref.assemble(kernel.isa)):
        result = machine_code.run(level="isa", domain=(1, 1), cb0=np.float32([2.75, -3.5, 0, 0]))["o0"]
        assert result.ravel()[:2].tolist() == [-2, 3 * ("y" in lanes)]
