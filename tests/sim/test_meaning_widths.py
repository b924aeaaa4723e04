"""Lists and 64-bit arrays, where the kernel takes something other than plain 32-bit numbers."""

import numpy as np
import pytest

import ilref
from tests.kernels import LEVELS, compute, pixel
from tests.sim.test_meaning import CB, command, constants

SUM = "i64add o0.xy, cb0[0].xy, cb0[0].zw"


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([5, 7], 12),
        ([[5, 7]], 12),
        ([-5, 2], -3),
        ([[5, 7], [1, 2]], 12),
        ([1 << 40, 1, 0, 0], (1 << 40) + 1),
        ([(1 << 64) - 1, -1], -2),
        ([5, 0, 7, 0], 12),
        ([[5, 0], [7, 0]], 12),
        ([[5, 7, 0, 0]], 5 + (7 << 32)),
        ([0xFFFFFFFF, 2, 1, 3], 6 << 32),
    ],
)
def test_a_list_is_long_integers_unless_it_is_their_words(given, expected, level):
    assert constants(SUM, cb0=given, level=level).view(np.int64)[0] == expected


def test_the_command_agrees():
    assert "12" in command(pixel(CB, SUM), "domain=1 cb0=5,7 --as int").stdout


def test_long_integers_at_computed_places():
    kernel = ilref.compile(compute(2, "i64add g[vAbsTid.x].xy, g[vAbsTid.x].xy, g[vAbsTid.x].zw"))
    assert kernel.run(groups=1, g=[[1, 2], [3, 4]])["g"].tolist() == [[3, 2], [7, 4]]
    assert kernel.run(groups=1, g=[1, 0, 2, 0, 3, 0, 4, 0])["g"].tolist() == [3, 0, 2, 0, 7, 0, 4, 0]
    with pytest.raises(ilref.Error, match=r"(?s)64-bit integers or 32-bit words.*i64:"):
        kernel.run(groups=1, g=[1, 2, 3, 4])


@pytest.mark.parametrize(
    ("line", "given", "words"),
    [
        (SUM, [5, 7, 0, 0], "64-bit integers or 32-bit words"),
        ("i64negate o0.xy, cb0[0].xy", [5, 7], "64-bit integers or 32-bit words"),
        ("i64negate o0.xy, cb0[0].xy", [-5, 0], "64-bit integers or 32-bit words"),
        (SUM, [5.0, 7.0], "number with a point"),
        ("i64shl o0.xy, cb0[0].xy, cb0[0].z", [5, 3], "too few words"),
    ],
)
def test_a_list_that_could_be_either_is_refused(line, given, words):
    with pytest.raises(ilref.Error, match=words):
        constants(line, cb0=given)


def loads(load, size, *more):
    lines = f"dcl_literal l0, {size}, 0, 0, 0", "imul r0.x, vAbsTid.x, l0.x", f"{load}_id(0) r1.x, r0.x"
    return ilref.compile(compute(3, "dcl_raw_uav_id(0)", *lines, "mov g[vAbsTid.x].x, r1.x", *more))


@pytest.mark.parametrize(
    ("load", "size", "given", "expected"),
    [
        ("uav_byte_load", 1, [1, -2, 3], [1, -2, 3]),
        ("uav_ubyte_load", 1, [1, 200, 3], [1, 200, 3]),
        ("uav_short_load", 2, [1, -300, 3], [1, -300, 3]),
        ("uav_ubyte_load", 1, [0x030201], [1, 2, 3]),
    ],
)
def test_a_list_is_bytes_or_shorts_unless_it_packs_them(load, size, given, expected):
    kernel = loads(load, size)
    assert kernel.run(groups=1, uav0=given, g=np.zeros((3, 4), np.int32))["g"][:, 0].tolist() == expected
    assert kernel.signature[1].type == f"uint{8 * size}"


def test_bytes_beside_words_are_refused_and_a_wide_array_gets_the_right_cure():
    g = np.zeros((3, 4), np.int32)
    with pytest.raises(ilref.Error, match="bytes or 32-bit words"):
        loads("uav_byte_load", 1, "uav_raw_store_id(0) mem.x, l0.y, r1.x").run(groups=1, uav0=[1, 2, 3, 4], g=g)
    with pytest.raises(ilref.Error, match=r"astype\(np.uint8\)"):
        loads("uav_byte_load", 1).run(groups=1, uav0=np.arange(3), g=g)


MASKS = "dcl_literal l0, 0x7fffffff, 0x80000000, 0x4B000000, 31", "ge r0, vWinCoord0.x, vWinCoord0.y", "inot r1, r0"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["iand r2, r0, cb0[0].x"], 3),
        (["iand r3, r1, cb0[0].x", "iand r4, cb0[0].y, r0", "ior r2, r3, r4"], -4),
        (["bfi r2, r0, cb0[0].x, cb0[0].y"], 3),
        (["ishr r3, r0, l0.w", "iand r2, r3, cb0[0].x"], 3),
        (["mov r3, l0.y", "ixor r2, cb0[0].x, r3"], -3),
        (["iand r3, cb0[0].x, l0.x", "iand r4, cb0[0].y, l0.y", "ior r2, r3, r4"], -3),
        (["iand r3, r0, cb0[0].x", "ior r2, r3, l0.z"], 2**23 + 3),
    ],
)
def test_a_number_keeps_its_use_through_a_select(lines, expected):
    assert constants(*MASKS, *lines, "max o0, r2, r2", cb0=[3, -4, 0, 0])[0] == expected


def test_so_does_an_integer_in_a_list_of_floats():
    assert constants(*MASKS, "iand r2, r0, cb0[0].x", "itof o0, r2", cb0=[3, 0.5, 0, 0])[0] == 3


def test_a_number_that_stands_in_for_a_computed_float_is_one():
    assert constants(*MASKS, "add r2, cb0[1], cb0[1]", "cmov_logical o0, r0, cb0[0], r2", cb0=[3] * 8)[0] == 3


ARRAY = "dcl_indexed_temp_array x0[2]", "ftoi r0.x, vWinCoord0.x", "mov x0[r0.x], cb0[0]"
BOTH = "itof r1, x0[r0.x]", "mul o0, r1, x0[r0.x + 1]"


def test_an_indexed_temporary_with_both_kinds():
    assert constants(*ARRAY, "mov x0[r0.x + 1], vWinCoord0.x", *BOTH, cb0=[3] * 4)[0] == 1.5
    swapped = "ftoi x0[r0.x + 1], vWinCoord0.x", "itof r1, x0[r0.x + 1]"
    assert constants(*ARRAY, *swapped, "add o0, r1, x0[r0.x]", cb0=[3] * 4)[0] == 3


@pytest.mark.parametrize(
    ("lines", "stated", "expected"),
    [
        (("mov x0[r0.x + 1], cb0[1]", *BOTH), [np.int32(3)] * 4 + [2.0] * 4, 6),
        (("add x0[r0.x + 1], cb0[1], cb0[1]", "mov o0, x0[r0.x]"), [3.0] * 4 + [2] * 4, 3),
    ],
)
def test_it_is_refused_where_only_the_indexes_tell(lines, stated, expected):
    with pytest.raises(ilref.Error, match="3 in cb0 could be either"):
        constants(*ARRAY, *lines, cb0=[3] * 4 + [2] * 4)
    assert constants(*ARRAY, *lines, cb0=stated)[0] == expected


@pytest.mark.parametrize("given", [np.float64([1.5, 0]), [1.5, 0]])
@pytest.mark.parametrize(
    "line", ["dmov o0.xy, cb0[0].xy", "dabs o0.xy, cb0[0].xy", "dmovc o0.xy, vWinCoord0.x, cb0[0].xy, cb0[0].xy"]
)
def test_a_move_of_doubles_is_a_use_as_doubles(line, given):
    assert constants(line, cb0=given).view(np.float64)[0] == 1.5


DOUBLE_AND_LONG = "dadd o0.xy, cb0[0].xy, cb0[0].xy", "i64negate o0.zw, cb0[0].zwzw"
DOUBLE_AND_FLOAT = "f2d r0.xy, cb0[0].z", "dmul o0.xy, r0.xy, cb0[0].xy"


@pytest.mark.parametrize(
    ("lines", "given", "words"),
    [
        ([SUM], {"cb0": np.float64([5, 7])}, "reads 64-bit integers"),
        ([SUM], {"cb0": np.int64([5, 7]), "o0": np.zeros((1, 1))}, "writes 64-bit integers"),
        (DOUBLE_AND_LONG[:1], {"cb0": np.int64([5, 7])}, "reads doubles"),
        (DOUBLE_AND_LONG[:1], {"cb0": [1.5], "o0": np.zeros((1, 1), np.int64)}, "writes doubles"),
        (DOUBLE_AND_LONG, {"cb0": np.int64([5, 7])}, "reads doubles"),
        (DOUBLE_AND_LONG, {"cb0": np.float64([1.5, 7])}, "reads 64-bit integers"),
        (DOUBLE_AND_FLOAT, {"cb0": np.float64([1.5, 2])}, "also reads 32-bit numbers"),
    ],
)
def test_a_64_bit_array_of_the_wrong_kind_is_refused(lines, given, words):
    with pytest.raises(ilref.Error, match=f"(?s){words}.*values.*bits"):
        ilref.compile(pixel(CB, *lines)).run(domain=1, **given)


def test_what_is_meant_as_bits_is_not():
    assert constants("i64min o0.xy, cb0[0].xy, cb0[0].zw", cb0=np.float64([1.5, 0.25])).view("f8")[0] == 0.25
    assert constants("i64shl o0.xy, cb0[0].xy, cb0[0].z", cb0=np.int64([5, 3])).view("i8")[0] == 40


def test_a_port_knows_nothing_of_the_mark_that_dmov_leaves():
    assert "assumed" not in ilref.compile(pixel(CB, "dmov o0.xy, cb0[0].xy")).port("opencl").source
