"""What a port tells its compiler so as to run fast, and that its results stay the same."""

import numpy as np
import pytest

import ilref
from tests.kernels import compute

ID, ROUNDED = "vAbsTidFlat.x", "-cl-fp32-correctly-rounded-divide-sqrt"
LOADS = "uav_raw_load_id(0) r3.x, r0.x", "uav_raw_load_id(1) r4.x, r0.x"
# How AMD's OpenCL compiler writes r0.x / r0.y.
SCALED_DIVISION = (
    "lt r1.x, l0.x, r0.y_abs",
    "cmov_logical r1.x, r1.x, l0.y, l0.z",
    "mul_ieee r1.y, r0.y, r1.x",
    "div_zeroop(infinity) r1.y, r0.x, r1.y",
    "mul_ieee r2.x, r1.x, r1.y",
)


def summing(*body):
    """It adds up r3.x * r4.x, for as many words as cb0 has bytes."""
    start = "dcl_raw_uav_id(0)", "dcl_raw_uav_id(1)", "dcl_cb cb0[1]", "dcl_literal l0, 0, 4, 1.0, 0"
    start += "mov r0.x, l0.x", "mov r2.x, l0.x", "mov r4.x, l0.z"
    loop = "whileloop", "uge r1.x, r0.x, cb0[0].x", "break_logicalnz r1.x", *body
    end = "mad_ieee r2.x, r3.x, r4.x, r2.x", "iadd r0.x, r0.x, l0.y", "endloop", f"mov g[{ID}], r2.x"
    return ilref.compile(compute(64, *start, *loop, *end))


def on_floats(*body):
    start = "dcl_literal l0, 0x6F800000, 0x2F800000, 1.0, 0", f"mov r0, g[{ID}]", "mov r2, r0"
    return ilref.compile(compute(64, *start, *body, f"mov g[{ID}], r2"))


@pytest.mark.parametrize("count", [0, 3, 8, 21])
def test_a_loop_with_several_loads_is_unrolled_and_adds_in_order(count):
    port = summing(*LOADS).port("opencl")
    assert "    #pragma unroll 8\n    for (" in port.source
    a, b = np.random.default_rng(0).standard_normal((2, 32), np.float32)
    found = port.run(groups=1, uav0=a, uav1=b, cb0=np.uint32([4 * count, 0, 0, 0]), g=np.ones((64, 4), np.float32))
    assert (found["g"] == sum(a[:count] * b[:count], np.float32(0))).all()


def test_other_loops_are_left_to_the_compiler():
    assert "unroll" not in summing(LOADS[0]).port("opencl").source
    assert "unroll" not in summing(*LOADS, "fence_threads_memory").port("opencl").source
    assert "unroll" not in summing(*LOADS, *["mad_ieee r3.x, r3.x, r3.x, r4.x"] * 150).port("opencl").source
    assert "unroll" not in summing(*LOADS).port("glsl").source


def test_an_unrolled_port_can_be_compared():
    kernel = summing(*LOADS)
    assert ilref.compare(kernel, kernel.port("opencl"), cb0=np.uint32([84, 0, 0, 0]), trials=1)


def test_a_division_that_may_differ_anyway_need_not_round_correctly():
    kernel = on_floats(*SCALED_DIVISION)
    assert "May differ in last bits: division" in kernel.port("opencl").source
    assert kernel.port("opencl").options == ("-cl-denorms-are-zero",)
    assert ROUNDED in kernel.port("opencl", exact=True).options


@pytest.mark.parametrize(
    "line", ["sqrt_vec r2.z, r0.z", "div_zeroop(infinity) r2.zw, r0.z, r0", "div r2.z, r0.z, r0.w"]
)
def test_any_exact_division_or_root_keeps_correct_rounding(line):
    assert ROUNDED in on_floats(*SCALED_DIVISION, line).port("opencl").options
