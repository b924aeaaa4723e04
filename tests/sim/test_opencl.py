import re

import numpy as np
import pytest

import ilref
from tests.kernels import ENGINES, LEVELS


def opencl_kernel(output_uav, more=""):
    """`y[i] = a * x[n - 1 - i]` for the n work-items, through LDS, in the shape that AMD's compiler gives."""
    declared = "".join(f"dcl_raw_uav_id({number})\n" for number in {10, output_uav})
    return ilref.compile(f"""
il_cs_2_0
dcl_max_thread_per_group 256
dcl_cb cb0[15]
dcl_cb cb1[4]
dcl_lds_id(1) 256
dcl_literal l0, 2, -4, 0, 0
{declared}
;ARGSTART:__OpenCL_reverse_kernel
;memory:hwlocal:20
;pointer:x:float:1:1:0:uav:10:4:RO:0:0
;pointer:y:float:1:1:16:uav:{output_uav}:4:RW:0:0
{more}
;value:level:float:1:1:32
;pointer:tile:float:1:1:48:hl:1:4:RW:0:0
;ARGEND:__OpenCL_reverse_kernel
imad r0.x, vThreadGrpId.x, cb0[1].x, vTidInGrp.x
ishl r0.x, r0.x, l0.x
ishl r0.y, cb0[0].x, l0.x
iadd r0.y, r0.y, r0.x_neg(xyzw)
iadd r0.y, r0.y, l0.y
iadd r0.y, r0.y, cb1[0].x
uav_raw_load_id(10) r1.x, r0.y
ishl r0.z, vTidInGrp.x, l0.x
iadd r0.z, r0.z, cb1[3].x
lds_store_id(1) r0.z, r1.x
lds_load_id(1) r1.x, r0.z
mul_ieee r1.x, r1.x, cb1[2].x
iadd r0.x, r0.x, cb1[1].x
uav_raw_store_id({output_uav}) mem.x, r0.x, r1.x
end
""")


def arguments():
    arrays = {"x": np.arange(12, dtype=np.float32), "y": np.zeros(12, np.float32)}
    return {"global_size": 12, "local_size": 4, **arrays, "tile": 16, "arguments": {"level": 3}}


@pytest.mark.parametrize("output_uav", [10, 11], ids=["one heap", "a UAV each"])
@pytest.mark.parametrize("in_place", [False, True])
def test_arguments_are_bound_by_name(output_uav, in_place):
    given = arguments()
    result = opencl_kernel(output_uav).run(**given, in_place=in_place)
    assert result["y"].tolist() == list(range(33, -1, -3))
    assert given["y"].any() == in_place
    assert not result.warnings


def test_an_array_that_is_passed_twice_is_one_buffer():
    kernel, given = opencl_kernel(10, ";pointer:spare:float:1:1:64:uav:10:4"), arguments()
    kernel.run(**given, spare=given["y"], in_place=True)
    assert given["y"].tolist() == list(range(33, -1, -3))
    result = kernel.run(**(fresh := arguments()), spare=fresh["y"])
    assert result["spare"].tolist() == list(range(33, -1, -3)) and not fresh["y"].any()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"arguments": {}}, "lacks level"),
        ({"z": 1}, "no argument z"),
        ({"tile": np.zeros(4)}, "size in bytes"),
        ({"tile": 240}, "fits the group's LDS"),
        ({"arguments": {"level": (1, 2)}}, "must be 1 of float32"),
        ({"local_size": 5}, "whole number of groups"),
    ],
)
def test_a_bad_argument_is_named(change, words):
    with pytest.raises(ilref.Error, match=words):
        opencl_kernel(11).run(**arguments() | change)


@pytest.mark.parametrize("level", ["il", "isa"])
def test_a_segment_of_the_arena_reaches_the_buffers(level):
    kernel = ilref.compile("""
il_cs_2_0
dcl_max_thread_per_group 256
dcl_arena_uav_id(13)
dcl_raw_uav_id(11)
dcl_arena_uav_id(8)
dcl_cb cb1[2]
dcl_literal l0, 4, 0, 0, 0
;ARGSTART:__OpenCL_narrow_kernel
;pointer:words:i32:1:1:0:uav:11:4:RO
;pointer:low:i8:1:1:16:uav:8:1:RW
;ARGEND:__OpenCL_narrow_kernel
imad r0.x, vAbsTidFlat.x, l0.x, cb1[0].x
uav_raw_load_id(11) r1.x, r0.x
iadd r0.x, vAbsTidFlat.x, cb1[1].x
uav_arena_store_id(13)_size(byte) r0.x, r1.x
end
""")
    result = kernel.run(global_size=3, words=np.int32([0x101, 0x202, 0x303]), low=np.zeros(3, np.uint8), level=level)
    assert result["low"].tolist() == [1, 2, 3]


def from_rows(rows, *lines):
    head = "il_cs_2_0\ndcl_max_thread_per_group 256\ndcl_cb cb1[8]\ndcl_raw_uav_id(11)\ndcl_literal l0, 4, 1, -4, 0"
    comments = f";ARGSTART:__OpenCL_k_kernel\n;pointer:out:u32:1:1:0:uav:11:4:RW\n{rows}\n;ARGEND:__OpenCL_k_kernel"
    return ilref.compile("\n".join([head, comments, *lines, "end"]))


TWO_MORE = ";pointer:a:u32:1:1:16:uav:11:4:RW\n;pointer:b:u32:1:1:32:uav:11:4:RW"
OWN_WORD = "imad r0, vAbsTidFlat.x, l0.x, {}"


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("engine", ENGINES)
def test_an_overrun_reaches_no_other_argument(level, engine):
    read = OWN_WORD.format("cb1[2].x"), "iadd r0.x, r0.x, l0.z", "uav_raw_load_id(11) r1.x, r0.x"
    kernel = from_rows(TWO_MORE, *read, OWN_WORD.format("cb1[0].x"), "uav_raw_store_id(11) mem.x, r0.x, r1.x")
    arrays = [np.zeros(64, np.uint32), np.full(64, 7, np.uint32), np.arange(1, 201, dtype=np.uint32)]
    result = kernel.run(global_size=128, arguments=arrays, level=level, engine=engine)
    assert (result["out"].tolist(), result["a"].tolist()) == (list(range(64)), [7] * 64)
    assert [re.search(r"(reads|writes) .*of (\w+)", w.message).groups() for w in result.warnings] == [
        ("reads", "b"),
        ("writes", "out"),
    ]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_pointer_that_is_chosen_in_the_run(level, engine):
    choose = "iand r2.x, vAbsTidFlat.x, l0.y", "cmov_logical r2.x, r2.x, cb1[1].x, cb1[2].x", OWN_WORD.format("r2.x")
    copy = "uav_raw_load_id(11) r1.x, r0.x", OWN_WORD.format("cb1[0].x"), "uav_raw_store_id(11) mem.x, r0.x, r1.x"
    arrays = [[9] * 6, [10, 11, 12], [20, 21, 22, 23, 24, 25]]
    result = from_rows(TWO_MORE, *choose, *copy).run(global_size=6, arguments=arrays, level=level, engine=engine)
    assert result["out"].tolist() == [20, 11, 22, 0, 24, 0]
    assert "of a, which has 12 bytes" in result.warnings[0].message


LOCALS = """
__kernel void k(__global int *out, __local int *a, __local int *b) {
    __local int own[8];
    int i = get_local_id(0);
    b[i] = 100 + i;
    own[i] = 200 + i;
    barrier(CLK_LOCAL_MEM_FENCE);
    a[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    __local int *either = i & 1 ? own : b;
    out[i] = a[i] + either[i] + 1000 * own[(b + i) - (b + out[i])];
}
"""


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("engine", ENGINES)
def test_local_arguments_are_apart_too(level, engine):
    result = ilref.compile(ilref.from_opencl(LOCALS)).run(
        global_size=8, out=[0] * 8, a=16, b=32, level=level, engine=engine
    )
    assert result["out"].tolist() == [i * (i < 4) + (200 if i % 2 else 100) + i + 1000 * (200 + i) for i in range(8)]
    assert "of a, which has 16 bytes" in result.warnings[0].message


def row_of_cb1(rows, row, **given):
    kernel = from_rows(rows, f"uav_raw_store_id(11) mem, cb1[0].x, cb1[{row}]")
    return kernel.run(global_size=1, out=[0] * 4, **given)["out"].tolist()


def test_cb1_is_laid_out_as_the_runtime_did():
    """From `Kernel::setArgument` in AMD's runtime."""
    assert row_of_cb1(";value:v:u16:8:1:16", 2, v=range(1, 9)) == [0x60005, 0x80007, 0, 0]
    assert row_of_cb1(";value:v:u8:16:1:16", 2, v=range(1, 17)) == [0x08070605, 0, 0, 0]
    assert row_of_cb1("", 0)[0] != 0
    assert row_of_cb1(";pointer:p:u32:1:1:16:uav:11:4:RW", 1, p=None)[0] == 0
    assert row_of_cb1(";pointer:c:u32:1:1:16:hc:2:4:RO", 1, c=[1])[0] == 1
    sampler = ";value:s:i32:1:1:16\n;sampler:s:0:0:0"
    assert (
        row_of_cb1(sampler, 1, s=0x25)[0]
        == row_of_cb1(sampler, 1, s={"filter": "linear", "normalized": True})[0]
        == 0x25
    )


TYPED = """
__kernel void k(__global float *out, __global float *f, __global uchar *c, __global double *d,
                __constant int *n, short8 v) {
    out[0] = f[1] + c[1] + (float)d[1] + n[1] + v.s5;
}
"""


def typed(**change):
    given = {"out": [0], "f": [1, 2], "c": [3, 40], "d": [5, 600], "n": [7, 8000], "v": [0, 0, 0, 0, 0, -1, 0, 0]}
    return ilref.compile(ilref.from_opencl(TYPED)).run(global_size=1, **given | change)["out"].tolist()


def test_lists_and_default_arrays_take_the_declared_type():
    assert typed() == [8641]
    assert typed(f=np.array([1, 2]), c=np.array([3.0, 40]), d=np.array([5.0, 600]), n=np.array([7, 8000])) == [8641]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"out": np.zeros(1)}, "writes float32"),
        ({"c": np.array([1, 300])}, "do not fit"),
        ({"c": np.array([1, 2.5])}, "do not fit"),
        ({"c": [1, 300]}, "does not fit 8 bits"),
        ({"n": [1.0, 2.0]}, "no number with a point"),
        ({"d": np.array([1, 2])}, "reads doubles"),
    ],
)
def test_what_does_not_fit_the_declared_type_is_refused(change, words):
    with pytest.raises(ilref.Error, match=words):
        typed(**change)


def test_the_signature_and_a_launch_that_lacks_everything():
    kernel = ilref.compile(ilref.from_opencl(TYPED))
    assert [tuple(each[:5]) for each in kernel.signature] == [
        ("out", "buffer", "float32", (None,), True),
        ("f", "buffer", "float32", (None,), False),
        ("c", "buffer", "uint8", (None,), False),
        ("d", "buffer", "float64", (None,), False),
        ("n", "constants", "int32", (None,), False),
        ("v", "value", "int16", (8,), False),
    ]
    with pytest.raises(ilref.Error, match="lacks global_size, out, f, c, d, n and v") as raised:
        kernel.run()
    pasted = raised.value.diagnostics[0].suggestion.partition("add ")[2]
    assert eval(f"kernel.run({pasted})", {"kernel": kernel, "np": np})["out"][0] == 5


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_each_launch_sees_its_own_sizes(engine):
    sizes = "get_local_size(0), get_local_size(1), get_global_size(0), get_work_dim()"
    kernel = ilref.load(f"kernel void k(global int4 *out) {{ *out = (int4)({sizes}); }}")
    for whole, local in [((64,), (64,)), ((128, 1), (64, 1)), ((16, 4), (16, 4)), ((8, 8), (8, 8)), ((16, 8), (8, 8))]:
        found = kernel.run(global_size=whole, local_size=local, out=np.zeros(4, np.int32), engine=engine)["out"]
        assert found.tolist() == [*(*local, 1)[:2], whole[0], len(whole)]
