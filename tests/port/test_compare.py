import json

import numpy as np
import pytest

import ilref
from ilref.cli import main
from ilref.comparing.report import distances
from tests.kernels import compute, pixel, resource

SCALE = pixel(resource(0), "dcl_cb cb0[1]", "sample_resource(0)_sampler(0) r0, vWinCoord0.xy", "mul o0, r0, cb0[0].x")
BY_HAND = """__kernel void scale(__global const float4 *in, __constant float *factor, __global float4 *out, int width) {
    int i = get_global_id(1) * width + get_global_id(0);
    out[i] = in[i] == 0 ? 0.0f : in[i] * *factor;
}""".replace(
    "__global const float4 *in, __constant float *factor", "__constant float *factor, __global const float4 *in"
)
SHIFT = (
    "__kernel void f(__global int *to, __global const int *from) { int i = get_global_id(0); to[63 - i] = from[i]%s; }"
)


def test_ulps_are_steps_between_neighbouring_numbers():
    one, tiny = np.float32(1), np.finfo(np.float32).smallest_subnormal
    a = np.float32([one, 0.0, tiny, np.nan, np.nan, np.inf])
    b = np.float32([np.nextafter(one, 0), -0.0, -tiny, -np.nan, 1, np.finfo(np.float32).max])
    assert distances(a, b).tolist() == [1, 1, 2, 0, np.inf, 1]
    assert distances(np.int32([-1, -(2**31)]), np.int32([1, 2**31 - 1])).tolist() == [2, 2**32 - 1]


def test_il_agrees_with_its_listing_its_port_and_a_port_by_hand():
    kernel = ilref.compile(SCALE)
    for other in (kernel.isa, kernel.port(), BY_HAND):
        found = ilref.compare(kernel, other, trials=4, cb0=np.float32([3, 0, 0, 0]))
        assert (bool(found), found.inputs) == (True, 4 * 512)
        assert repr(found).startswith("No difference on 2,048 inputs")


def test_edge_values_find_what_plain_ones_miss():
    careless = SCALE.replace("mul o0", "mul_ieee o0")
    assert ilref.compare(SCALE, careless, trials=1)
    found = ilref.compare(SCALE, careless, cb0=np.float32([np.inf, 0, 0, 0]))
    y, x, lane = found.worst.index
    assert (bool(found), found.worst.first, np.isnan(found.worst.second)) == (False, 0, True)
    assert found.worst.work_item == f"work-item ({x}, {y})"
    assert abs(found.worst.launch["arguments"]["i0"][y, x, lane]) < 1e-38
    assert "cb0[0].x = inf" in found.worst.reads
    assert ilref.compile(SCALE).run(**found.worst.launch)["o0"][y, x, lane] == 0


def test_the_report_names_the_work_item_that_wrote_a_buffer_and_maps_it():
    launch = {"global_size": 64, "arguments": {"from": np.arange(64, dtype=np.int32) * 3, "to": np.zeros(64, np.int32)}}
    found = ilref.compare(SHIFT % "", SHIFT % " + 2 * (i == 5)", ulps=9, **launch)
    assert (bool(found), found.differing, found.trials) == (False, 1, 1)
    assert (found.worst.index, found.worst.work_item) == ((58,), "work-item 5 of group 0")
    assert found.worst.reads == ["from at byte 20 = 15"]
    assert "    " + "." * 58 + "+" + "." * 5 in found.lines()


def test_a_difference_that_may_come_from_a_race_says_so():
    racing = "__kernel void f(__global int *to) { *to = get_global_id(0)%s; }"
    assert "has a race" in repr(ilref.compare(racing % "", racing % " + 64"))


ROW = "__kernel void f(__global const float *in, __global float *out, int n, float s) { int i = get_global_id(0); %s }"
TILE = "__local float t[64]; t[i %% 64] = in[i]; %s out[i] = t[63 - i %% 64];"
BARRIER = TILE % "barrier(CLK_LOCAL_MEM_FENCE);"


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("out[i] = in[i] > 0 ? in[i] : 0;", "if (in[i] > 0) out[i] = in[i];", "differ"),
        ("out[i] = in[i] * in[i];", "out[i] += in[i] * in[i];", "differ"),
        ("out[i] = n / 2;", "out[i] = n >> 1;", "differ"),
        ("out[i] = s < 1 ? 2 : 3;", "out[i] = s >= 1 ? 3 : 2;", "differ"),
        ("out[get_global_id(1) * get_global_size(0) + i] = 1;", "out[get_global_id(1) * 16 + i] = 1;", "differ"),
        ("out[i] = i ? in[i - 1] : 0;", "out[i] = in[i - 1];", "before the start of in"),
        (BARRIER, TILE % "", "in no fixed order"),
        ("out[i] = in[i] * in[i];", "float sum; sum += in[i] * in[i]; out[i] = sum;", "before it is written"),
        ("if (n == 1000) out[i] = 1;", "if (n == 1000) out[i] = 2;", "nothing was checked"),
    ],
)
def test_a_wrong_port_does_not_pass(right, wrong, said):
    found = ilref.compare(ROW % right, ROW % wrong)
    assert not found and said in repr(found)
    assert bool(ilref.compare(ROW % right, ROW % right)) == (said != "nothing was checked")


def test_a_port_must_write_the_zeros_of_an_output():
    assert not ilref.compare(SCALE, BY_HAND.replace("out[i] = in[i] == 0 ? 0.0f :", "out[i] = in[i] == 0 ? out[i] :"))


def test_the_order_of_the_kernels_is_kept_in_the_report():
    found = ilref.compare(BY_HAND.replace("0.0f :", "7.0f :"), SCALE, i0=np.zeros((16, 32, 4), np.float32))
    assert (found.worst.first, found.worst.second) == (7, 0)


def test_a_kernel_that_does_not_end_is_reported():
    ends, loops = compute(1, "mov g[0], r0.1"), compute(1, "whileloop", "mov g[0], r0.1", "endloop")
    assert "only one kernel finishes" in repr(ilref.compare(ends, loops, max_iterations=50, groups=1))
    with pytest.raises(ilref.Error, match="had not ended"):
        ilref.compare(loops, ends, max_iterations=50, groups=1)


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (BY_HAND.replace("int width", "int width, int more"), {}, "argument more"),
        (compute(1, "mov g[0], r0.1"), {}, "."),
        (SCALE, {"trials": 0}, "trials must be"),
        (SCALE, {"ulps": "few"}, "ulps must be"),
        (SCALE, {"i9": [1]}, "i9"),
        (3, {}, "."),
    ],
)
def test_a_mistake_is_an_error(second, options, message):
    with pytest.raises(ilref.Error, match=message):
        ilref.compare(SCALE, second, **options)


def test_the_commands_port_and_compare(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.il").write_text(SCALE)
    assert main(["port", "old.il", "-o", "new.cl"]) == main(["port", "old.il", "-o", "new.cu"]) == 0
    assert "__global__" in (tmp_path / "new.cu").read_text()
    assert main(["port", "old.il", "-o", "new.cl"]) == 1, "it does not overwrite"
    assert main(["compare", "old.il", "new.cl", "domain=8,2", "--trials", "2"]) == 0
    assert "No difference on 32 inputs" in capsys.readouterr().out
    (tmp_path / "new.cl").write_text(BY_HAND.replace("* *factor", "* *factor * 1.0000001f"))
    assert main(["compare", "old.il", "new.cl", "--trials", "1", "--ulps", "2"]) == 0
    capsys.readouterr()
    assert main(["compare", "old.il", "new.cl", "--trials", "1", "--json", "--picture", "where.png"]) == 1
    assert json.loads(capsys.readouterr().out)["worst"]["ulps"] in (1, 2)
    assert (tmp_path / "where.png").read_bytes().startswith(b"\x89PNG")
