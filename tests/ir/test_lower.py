"""Control flow against the same program in Python."""

import itertools

import numpy as np
import pytest

import ilref
from ilref.ir.memory import GLOBAL
from ilref.ir.uses import Use
from tests.kernels import ENGINES, LEVELS, compute, pixel, resource, rows

NUMBERS = "dcl_literal l0, 0, 1, 2, 3\ndcl_literal l1, 10, 100, 1000, 5"
SWITCH_IN_A_LOOP_IN_A_FUNCTION = f"""
il_cs_2_0
dcl_num_thread_per_group 24
{NUMBERS}
mov r0, l0.x
call 1
ieq r1.x, vAbsTidFlat.x, l1.w
ret_logicalnz r1.x
mov g[vAbsTidFlat.x].x, r0.x
endmain
func 1
whileloop
    iadd r0.y, r0.y, l0.y
    ilt r1.x, l0.w, r0.y
    break_logicalnz r1.x
    imul r1.y, r0.y, vAbsTidFlat.x
    umod r1.y, r1.y, l1.x
    switch r1.y
    case 1
        iadd r0.x, r0.x, l0.y
    default
        iadd r0.x, r0.x, l1.x
        iand r1.z, vAbsTidFlat.x, l0.z
        break_logicalnz r1.z
    case 2
    case 3
        iadd r0.x, r0.x, l1.y
        break
    case 4
        continue
    case 6
        whileloop
            ret_dyn
        endloop
    endswitch
    iadd r0.x, r0.x, l1.z
endloop
inegate r0.x, r0.x
ret
endfunc
end
"""


def in_python(item):
    total = 0
    for turn in (1, 2, 3):
        case = turn * item % 10
        if case == 4:
            continue
        if case == 6:
            return total
        total += 100 if case in (2, 3) else (case == 1) + 10 + (0 if item & 2 else 100)
        total += 1000
    return -total


@pytest.mark.parametrize(("engine", "level", "optimize"), list(itertools.product(ENGINES, LEVELS, (True, False))))
def test_switch_fall_through_and_early_returns(engine, level, optimize):
    kernel = ilref.compile(SWITCH_IN_A_LOOP_IN_A_FUNCTION, optimize=optimize)
    result = kernel.run(groups=(1,), g=rows(24), engine=engine, level=level)
    assert result["g"][:, 0].tolist() == [0 if item == 5 else in_python(item) for item in range(24)]


@pytest.mark.parametrize(("engine", "level"), list(itertools.product(ENGINES, LEVELS)))
def test_the_deepest_nesting_that_is_allowed_runs(engine, level):
    body = ["if_logicalnz vAbsTidFlat.x", "whileloop"] * 63 + ["mov g[0], r0.1"] + ["break", "endloop", "endif"] * 63
    result = ilref.compile(compute(2, *body)).run(groups=(1,), g=np.zeros(4, np.float32), engine=engine, level=level)
    assert result["g"].tolist() == [1] * 4


@pytest.mark.parametrize("level", LEVELS)
def test_an_output_is_zero_where_it_was_not_written(level):
    source = pixel("ftoi r0.x, vWinCoord0.x", "if_logicalnz r0.x", "mov o0.y, vWinCoord0.x", "endif")
    assert ilref.compile(source).run(domain=(2, 1), level=level)["o0"].tolist() == [[[0, 0, 0, 0], [0, 1.5, 0, 0]]]


def test_cmov_leaves_a_lane_alone_whatever_the_modifiers():
    source = pixel("dcl_literal l0, 0.0, 1.0, 5.0, 7.0", "mov o0, l0.z", "cmov_sat o0.xy11, l0.xyxy, l0.w")
    assert ilref.compile(source).run(domain=(1, 1))["o0"].ravel().tolist() == [5, 1, 5, 1]


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        (["mov r0, r1", "mov o0, r0.1"], []),
        (["mov r0.x, r1.1", "mov r2, r0", "mov o0, r2.x"], []),
        (["mov r0.x, r1.1", "mov r2, r0", "mov o0, r2.y"], ["unwritten-temporary"]),
        (["mov r0, r1.1", "whileloop", "add r0, r0, r0", "endloop", "mov o0, r0"], []),
        (["whileloop", "break_logicalnz r1.1", "endloop", "mov o0, r0"], ["unwritten-temporary"]),
        (["mov r0, vWinCoord0.xy", "mov o0, r0.xyxy"], []),
        (["mov r0, vWinCoord0.xy", "mov o0, r0"], ["short-swizzle"]),
    ],
)
def test_a_doubtful_lane_is_reported_only_when_a_result_needs_it(body, codes):
    assert [found.code for found in ilref.check(pixel(*body))] == codes


def test_dclpi_declares_the_position_as_dcl_input_does():
    source = "il_ps_2_0\ndclpi_x(*)_y(*)_z(-)_w(-)_centered vWinCoord0\ndcl_output_generic o0\nmov o0, vWinCoord0\nend"
    assert ilref.compile(source).run(domain=(2, 1))["o0"][0, :, :2].tolist() == [[0, 0], [1, 0]]


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (["mmul_matrix(4x4) o0, r0, vWinCoord0"], "wrong-register"),
        (["dcl_literal l0, 1, 2, 3, 4", "mmul_matrix(4x4) o0, r0, l0"], "undeclared"),
        (["dclpi_x(*)_y(*)_z(*)_w(*) l0", "mov o0, l0"], "undeclared"),
    ],
)
def test_a_register_that_is_not_there_is_an_error(lines, code):
    assert [found.code for found in ilref.check(pixel(*lines))] == [code]


def test_the_spellings_of_amds_llvm_back_end():
    lines = resource(2), "sample_id(2)_sampler(0) r0, vWinCoord0.xyxy", "mod_ieee o0, r0.x, r0.y"
    assert ilref.compile(pixel(*lines)).run(domain=(1, 1), i2=np.float32([[[7, 4]]]))["o0"][0, 0, 0] == 3
    semaphore = compute(1, "dcl_semaphore_id(0)", "init_semaphore_id(0)_value(1)", "semaphore_wait_id(0)")
    assert [(found.severity, found.code) for found in ilref.check(semaphore)] == [("warning", "name-only")] * 3


@pytest.mark.parametrize("engine", ENGINES)
def test_a_constant_input_is_not_interpolated_even_from_its_listing(engine):
    inputs = "dcl_input_generic_interp(constant) v1", "dcl_input_generic_interp(linear) v2"
    kernel = ilref.compile(pixel(*inputs, "mov o0.x, v1.x", "mov o0.y, v2.x"))
    for each in kernel, ilref.assemble(kernel.isa):
        result = each.run(domain=(2, 1), engine=engine, v1=(3, 3, 7), v2=(3, 3, 7))
        assert result["o0"][0, :, :2].tolist() == [[3, 4], [3, 6]]


def test_a_switch_keeps_no_test_alive_for_later_cases():
    def registers(count):
        cases = (f"case {3 * k}\nmov g[r0.y].x, r0.z\nbreak" for k in range(count))
        source = compute(1, "mov r0, g[0]", "switch r0.x", "default\nmov g[1], r0\nbreak", *cases, "endswitch")
        return ilref.compile(source).stats.gprs

    assert registers(400) <= registers(40) + 8


LONG = "; only a long kernel is pruned\n" * 2000


def ruled_out(*arm):
    start = [LONG, NUMBERS, "mov r0, l0.y", "mov r1.x, l0.x", "if_logicalnz r1.x"]
    return compute(1, *start, *arm, "else", "iadd r0, r0, l1.x", "endif", "iadd g[0], r0, r2.x")


def test_an_arm_that_a_literal_rules_out_still_names_bindings_and_writes():
    kernel = ilref.compile(ruled_out("mov r0, l0.z", "mov r2, g[1]", "add r0, r0, r2"))
    assert kernel.warnings == []
    assert kernel.run(groups=1, g=np.zeros((2, 4), np.uint32))["g"][0].tolist() == [11] * 4
    assert Use.FLOAT in kernel.uses.of(GLOBAL)


def test_an_arm_that_a_literal_rules_out_is_still_checked():
    with pytest.raises(ilref.Error, match="does not run"):
        ilref.compile(ruled_out("mov r2, r0", "noise_type(perlin1d) r0, r0"))
    assert [found.code for found in ilref.check(ruled_out("mov r2, r5"))] == ["unwritten-temporary"]
    assert len(ilref.compile(ruled_out("mov r2, r5").replace(LONG, "")).warnings) == 1


def test_a_jump_in_an_arm_that_is_always_taken():
    loop = ["whileloop", "iadd r0, r0, l0.y", "if_logicalnz l0.y", "break", "endif", "iadd r0, r0, l1.x", "endloop"]
    kernel = ilref.compile(compute(1, LONG, NUMBERS, "mov r0, l0.x", *loop, "mov g[0], r0"))
    assert kernel.run(groups=1, g=np.zeros((1, 4), np.uint32))["g"].tolist() == [[1] * 4]


def test_a_trace_is_not_reused_for_a_kernel_that_declares_otherwise():
    for stride in (8, 16, 8):
        body = [NUMBERS, f"dcl_struct_uav_id(0) {stride}", "uav_struct_store_id(0) mem.x, l0.yxxx, l1.x"]
        words = ilref.compile(compute(1, *body)).run(groups=1, uav0=np.zeros(8, np.uint32))["uav0"]
        assert words.nonzero()[0].tolist() == [stride // 4]
