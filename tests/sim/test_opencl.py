import numpy as np
import pytest

import ilref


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


def test_an_array_that_is_passed_twice_is_one_piece_of_the_heap():
    kernel, given = opencl_kernel(10, ";pointer:spare:float:1:1:64:uav:10:4"), arguments()
    kernel.run(**given, spare=given["y"], in_place=True)
    assert given["y"].tolist() == list(range(33, -1, -3))
    with pytest.raises(ilref.Error, match="y overlaps spare"):
        kernel.run(**given, spare=given["y"][1:], in_place=True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"arguments": {}}, "level is not given"),
        ({"z": 1}, "no argument z"),
        ({"tile": np.zeros(4)}, "size in bytes"),
        ({"tile": 240}, "fits the group's LDS"),
        ({"arguments": {"level": (1, 2)}}, "must be 1 of float"),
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
