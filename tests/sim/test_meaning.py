import json
import re
import subprocess
import sys

import numpy as np
import pytest

import ilref
from ilref.sim.values import parse_value
from tests.kernels import LEVELS, compute, pixel, resource

CB = "dcl_cb cb0[4]"
FETCH = resource(0), "sample_resource(0)_sampler(0) r0, vWinCoord0"
SQUARES = [1, 4, 9, 16]


def constants(*lines, cb0, **more):
    return ilref.compile(pixel(CB, *lines)).run(domain=1, cb0=cb0, **more)["o0"].ravel()


def bits(*numbers):
    return [(np.float32 if isinstance(n, float) else np.int32)(n).view(np.uint32) for n in numbers]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("make", [list, tuple, np.float64, np.int64, np.uint64, lambda x: list(np.float64(x))])
def test_numbers_that_are_read_as_floats_are_floats(make, level):
    assert constants("mul o0, cb0[0], cb0[0]", cb0=make([1, 2, 3, 4]), level=level).tolist() == SQUARES
    result = ilref.compile(pixel(*FETCH, "mul o0, r0, r0")).run(domain=4, i0=[make([1, 2, 3, 4])], level=level)
    assert result["o0"][0, :, 0].tolist() == SQUARES


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([1, 2, 3, 4], (1.0, 2, 3, 4)),
        ([1.5, 2, 3, 4], (1.5, 2, 3.0, 4.0)),
        ([1, 2.5, 3, 4], (1.0, 2.5, 3.0, 4.0)),
        ([1 << 40, -2, 0xFFFFFFFF, 0], (2.0**40, -2, -1, 0)),
    ],
)
def test_each_lane_of_a_list_follows_its_own_use(given, expected):
    lines = "max o0.x, cb0[0].x, cb0[0].x", "imax o0.y, cb0[0].y, cb0[0].y", "iand o0.z, cb0[0].z, cb0[0].z"
    assert constants(*lines, "mov o0.w, cb0[0].w", cb0=given).view(np.uint32).tolist() == bits(*expected)


def test_rows_lanes_and_components_are_told_apart():
    lines = "mov r0.x, cb0[0].x", "add o0.x, cb0[r0.x].x, cb0[r0.x].x", "iadd o0.y, cb0[r0.x].y, cb0[r0.x].y"
    assert constants(*lines, cb0=[[1, 0, 0, 0], [3, 4, 0, 0]]).view(np.uint32)[:2].tolist() == bits(6.0, 8)
    kernel = ilref.compile(pixel(*FETCH, "add o0.x, r0.x, r0.x", "iadd o0.y, r0.y, r0.y"))
    assert kernel.run(domain=2, i0=[[[1, 2], [3, 4]]])["o0"].view(np.uint32)[0, 1, :2].tolist() == bits(6.0, 8)


def test_a_list_that_is_written_comes_back_as_what_was_written():
    for line, dtype in ("mul g[0], g[0], g[0]", np.float32), ("imul g[0], g[0], g[0]", np.int32):
        result = ilref.compile(compute(1, line)).run(groups=1, g=[1, 2, 3, 4])["g"]
        assert (result.tolist(), result.dtype) == (SQUARES, dtype)
    assert ilref.compile(compute(2, "utof g[vAbsTid.x].x, vAbsTid.x")).run(groups=1, g=[[0] * 4] * 2)["g"][1, 0] == 1


def test_the_passes_do_not_change_what_a_list_means():
    source = pixel(CB, "add r5, cb0[0], cb0[0]", "mov o0, cb0[0]")
    for optimize in (False, True):
        assert ilref.compile(source, optimize=optimize).run(domain=1, cb0=[1, 2, 3, 4])["o0"].view("i4")[0, 0, 0] == 1


def test_a_listing_and_its_preloaded_registers_follow_the_same_rule():
    bundle = "0 x: MUL R1.x, R1.x, KC0[0].y\ny: ADD_INT R1.y, R1.y, R1.y"
    kernel = ilref.assemble(f"00 ALU: KCACHE0(CB0:0-15)\n{bundle}\n01 EXP_DONE: PIX0, R1\nEND_OF_PROGRAM")
    assert kernel.run(domain=1, R1=[3, 4], cb0=[0, 2, 0, 0])["o0"].view(np.uint32)[0, 0, :2].tolist() == bits(6.0, 8)


DOUBLED = "dadd o0.xy, cb0[0].xy, cb0[0].zw"


@pytest.mark.parametrize(
    "given", [np.float64([1.5, 2]), [1.5, 2], np.float64([1.5, 2]).view(np.uint64), [0, 0x3FF80000, 0, 0x40000000]]
)
def test_doubles_keep_their_bits(given):
    assert constants(DOUBLED, cb0=given, o0=np.zeros((1, 1), np.float64)).tolist() == [3.5]


def test_long_integers_and_what_is_only_moved_keep_their_bits():
    assert constants("i64add o0.xy, cb0[0].xy, cb0[0].zw", cb0=np.int64([1 << 40, 5])).view("i8")[0] == (1 << 40) + 5
    assert constants("mov o0, cb0[0]", cb0=np.float64([1, 2]), o0=np.zeros((1, 1, 2))).tolist() == [1, 2]
    assert ilref.compile(compute(1, "mov g[1], g[0]")).run(groups=1, g=np.arange(4.0))["g"].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("given", [np.int64([10, 3]), [10, 3]], ids=["array", "list"])
def test_long_integers_that_are_only_read_negated(given):
    assert constants("i64add o0.xy, cb0[0].xy_neg(xyzw), cb0[0].zw_neg(xyzw)", cb0=given).view("i8")[0] == -13


def test_a_texel_of_two_words_is_one_long_integer():
    kernel = ilref.compile(pixel(*FETCH, "i64add o0.xy, r0.xy, r0.xy"))
    assert kernel.run(domain=1, i0=[[[5, 1]]])["o0"].view(np.int64).ravel()[0] == 2 * (5 + (1 << 32))


def test_unsigned_long_integers_are_the_bits_of_doubles():
    assert constants("dadd o0.xy, cb0[0].xy, cb0[0].zw", cb0=np.uint64([1, 2])).view(np.uint64)[0] == 3


@pytest.mark.parametrize(("add", "right", "wrong"), [("i64add", np.int64, np.float64), ("dadd", np.float64, np.int64)])
def test_a_blank_sum_of_the_wrong_kind_is_refused(add, right, wrong):
    kernel = ilref.compile(compute(1, CB, f"{add} g[0].xy, g[0].xy, cb0[0].xy"))
    assert kernel.run(groups=1, cb0=right([3, 0]), g=np.zeros(2, right))["g"].tolist() == [3, 0]
    with pytest.raises(ilref.Error, match=r"g is an array of .* the kernel writes"):
        kernel.run(groups=1, cb0=right([3, 0]), g=np.zeros(2, wrong))


def test_whole_floats_are_not_taken_apart_into_bytes():
    load = "dcl_arena_uav_id(8)", "uav_arena_load_id(8)_size(byte) r0.x, vAbsTidFlat.x", "mov g[0], r0.x"
    with pytest.raises(ilref.Error, match="with a point where the kernel takes bytes"):
        ilref.compile(compute(1, *load)).run(groups=1, uav8=[1.0, 2, 3, 4], g=np.zeros(4, np.int32))


def test_a_stated_type_and_a_narrow_array_stay_as_they_are():
    assert constants("mov o0, cb0[0]", cb0=parse_value("f64:[1, 2]")).view(np.float64).tolist() == [1, 2]
    assert constants("add o0, cb0[0], cb0[0]", cb0=np.float32([1] * 4).view(np.int32)).tolist() == [2] * 4


@pytest.mark.parametrize(
    ("line", "given", "words"),
    [
        ("iadd o0, cb0[0], cb0[0]", {"cb0": np.arange(4)}, "reads 32-bit integers"),
        ("mov o0, cb0[0]", {"cb0": np.arange(4.0)}, "none to a 64-bit binding"),
        ("add o0, cb0[0], cb0[0]", {"cb0": [1] * 4, "o0": np.zeros((1, 1, 2))}, "writes 32-bit words"),
        ("mov o0, cb0[0]", {"cb0": np.float32([1] * 4), "o0": np.zeros((1, 1, 2))}, "writes 32-bit words"),
        ("add g[0], g[0], g[0]", {"g": np.arange(4.0)}, "writes 32-bit words"),
        (DOUBLED, {"cb0": np.array([1, 2])}, "reads doubles"),
    ],
)
def test_any_other_64_bit_array_is_refused_with_both_cures(line, given, words):
    with pytest.raises(ilref.Error, match=f"(?s){words}.*astype.*view"):
        ilref.compile(pixel(CB, line)).run(domain=1, **given)


@pytest.mark.parametrize(
    ("line", "given", "expected"),
    [
        (DOUBLED, [1, 2], 3),
        (DOUBLED, [2_000_000, 3_000_000], 5e6),
        (DOUBLED, [1 << 40, 1 << 41], 3 << 40),
        ("dadd o0.xy, cb0[0].zw, cb0[0].zw", [0, 1.5], 3),
        ("dadd o0.xy, cb0[1].xy, cb0[1].xy", [[0, 0], [3, 0]], 6),
    ],
)
def test_a_list_is_doubles_wherever_they_lie(line, given, expected):
    assert constants(line, cb0=given, o0=[[0]]).tolist() == [expected]


def test_doubles_beside_floats_take_a_record():
    lines = "f2d r0.xy, cb0[0].x", "dmul o0.xy, r0.xy, cb0[0].zw"
    assert constants(*lines, cb0=np.array((2, 0, 3), "f4,i4,f8"), o0=[[0]]).tolist() == [6]
    with pytest.raises(ilref.Error, match="reads doubles and 32-bit numbers"):
        constants(*lines, cb0=[2.0, 0, 3.0])
    with pytest.raises(ilref.Error, match="rows of four 64-bit numbers"):
        constants(*lines, cb0=np.array([[2.0, 0, 3, 0]]))


TWO_TABLES = "ftoi r0.x, vWinCoord0.x", "itof r1, cb0[r0.x + 1]", "mul o0, cb0[r0.x], r1"


def test_a_whole_number_that_could_be_in_either_table_is_refused():
    with pytest.raises(ilref.Error, match="3 in cb0 could be either"):
        constants(*TWO_TABLES, cb0=[[1.5] * 4, [3] * 4])


@pytest.mark.parametrize(
    "given",
    [
        [np.float32([1.5] * 4), np.int32([3] * 4)],
        [[1.5] * 4, [np.uint32(3)] * 4],
        parse_value("raw:[1.5, 1.5, 1.5, 1.5, 3, 3, 3, 3]"),
    ],
)
def test_each_number_of_a_list_may_state_its_type(given):
    assert constants(*TWO_TABLES, cb0=given).tolist() == [4.5] * 4


@pytest.mark.parametrize(("line", "expected"), [("iand r0, cb0[0], l9.x", [2, 4]), ("ixor r0, cb0[0], l9.y", [2, -4])])
def test_a_float_stays_one_when_its_sign_is_masked(line, expected):
    lines = "dcl_literal l9, 0x7fffffff, 0x80000000, 0, 0", line, "add o0, r0, r0"
    assert constants(*lines, cb0=[-1, 2, 0, 0])[:2].tolist() == expected


def test_a_missing_w_of_a_mixed_list_is_the_1_that_is_read():
    kernel = ilref.compile(pixel(*FETCH, "itof r1.x, r0.y", "mul r1.x, r0.x, r1.x", "mul o0, r1.x, r0.w"))
    assert kernel.run(domain=1, i0=[[[2, 3, 0]]])["o0"][0, 0, 0] == 6


@pytest.mark.parametrize("data", [[[1, 2]], np.float64([[1, 2]])])
def test_a_stated_float_format_takes_values(data):
    result = ilref.compile(pixel(*FETCH, "mov o0, r0")).run(domain=2, i0={"data": data, "format": "float"})
    assert result["o0"][0, :, 0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("line", "given", "blank", "expected"),
    [
        ("mov o0, cb0[0]", [1.5, 0, 0, 0], 0, 1.5),
        ("mov o0, cb0[0]", [7, 0, 0, 0], 0.0, 7),
        ("ftoi o0, cb0[0]", [7, 0, 0, 0], 0.0, 7),
    ],
)
def test_a_list_for_an_output_takes_the_type_of_what_arrives(line, given, blank, expected):
    assert constants(line, cb0=given, o0=[[blank]]).tolist() == [expected]


def test_a_narrow_output_takes_integers_as_they_are():
    output = np.zeros((1, 1, 4), np.uint8)
    assert constants("iadd o0, cb0[0], cb0[0]", cb0=[1, 2, 3, 4], o0=output).tolist() == [2, 4, 6, 8]
    assert constants("add o0, cb0[0], cb0[0]", cb0=[0, 0.1, 0.5, 4], o0=output).tolist() == [0, 51, 255, 255]


SEVERAL = pixel(
    CB, *FETCH, "dcl_input_generic v1", "mad r0, r0, cb0[2], v1", "ftoi r1, r0", "iadd g[r1.x], r1, g[1]", "mov o0, r0"
)


def test_the_signature():
    assert [tuple(each[:5]) for each in ilref.compile(SEVERAL).signature] == [
        ("cb0", "constants", "float32", (3, 4), False),
        ("g", "buffer", "int32", (None, 4), True),
        ("i0", "image", "float32", (None, None, 4), False),
        ("o0", "output", "float32", (None, None, 4), True),
        ("s0", "sampler", "", (), False),
        ("v1", "interpolant", "float32", (3, 4), False),
    ]


def test_all_that_is_missing_is_named_with_a_line_that_runs():
    kernel = ilref.compile(SEVERAL)
    with pytest.raises(ilref.Error, match="lacks domain, cb0, g, i0 and v1") as raised:
        kernel.run()
    pasted = raised.value.diagnostics[0].suggestion.partition("add ")[2]
    assert eval(f"kernel.run({pasted})", {"kernel": kernel, "np": np})["o0"].shape == (2, 4, 4)


def command(source, words):
    line = f"{sys.executable} -m ilref run - {words}"
    return subprocess.run(line, shell=True, input=source, text=True, capture_output=True)


def test_so_it_is_on_the_command_line():
    pasted = re.search("add (.*)", command(SEVERAL, "").stderr)[1]
    assert command(SEVERAL, pasted).returncode == 0


@pytest.mark.parametrize("text", ["'cb0=[1,2,3,4]'", "cb0=1,2,3,4"])
def test_a_list_means_the_same_there(text):
    source = pixel(CB, "iadd o0.x, cb0[0].x, cb0[0].x", "add r0, cb0[0].y, cb0[0].y", "ftoi o0.y, r0.x")
    assert json.loads(command(source, f"domain=1 {text} --as int --json").stdout)["results"]["o0"][0][0][:2] == [2, 4]
