"""Paths of the back end that generated programs seldom take. The expected values are worked out with NumPy."""

import numpy as np
import pytest

import ilref
from tests.vliw.helpers import COMPUTE, FAMILIES, PIXEL, compiled, opcodes, written

ITEMS = np.arange(8, dtype=np.uint32)
ME = "mov r0, vTidInGrpFlat.x\n"
TEXTURE = "dcl_resource_id(0)_type(2d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)\n"


def run(kernel, **bindings):
    return kernel.run(level="isa", engine="numpy", **bindings)


def test_an_odd_stride_does_not_wrap_a_wild_index_into_range():
    source = "dcl_cb cb0[1]\ndcl_struct_uav_id(0) 12\ndcl_literal l0, 0, 9, 0, 0\nmov r0.x, cb0[0].x\nmov r0.y, l0.x\n"
    kernel = compiled(COMPUTE + source + "uav_struct_store_id(0) mem.x, r0.xy, l0.y")
    for index, changed in ((1, [3]), (0x55555556, [])):  # Three times the second is 2.
        result = run(kernel, groups=1, cb0=np.uint32([index, 0, 0, 0]), uav0=np.zeros(6, "u4"))
        assert np.flatnonzero(result["uav0"]).tolist() == changed


def test_a_shift_and_a_mask_become_one_operation():
    kernel = compiled(COMPUTE + ME + "dcl_literal l0, 1, 3, 0, 0\nushr r1, r0, l0.x\niand g[r0.x].x, r1.x, l0.y")
    assert "BFE_UINT" in opcodes(kernel)
    assert written(kernel)[:, 0].tolist() == (ITEMS >> 1 & 3).tolist()


@pytest.mark.parametrize("target", FAMILIES[1:])
def test_shared_registers(target):
    kernel = compiled(COMPUTE + "dcl_shared_temp sr1\n" + ME + "mov sr0, r0\niadd g[r0.x], sr0, r0", target)
    assert written(kernel)[:, 3].tolist() == (2 * ITEMS).tolist()


def test_the_timer_moves_on():
    kernel = compiled(COMPUTE + "mov g[0].x, tmr.x\nfence_memory\nmov g[1].x, tmr.x")
    first, second = written(kernel)[:2, 0]
    assert "TIME_LO" in kernel.isa and first < second


def test_a_bound_on_the_group_spares_the_clamp():
    source = "il_cs_2_0\ndcl_max_thread_per_group 64\nmov g[vTidInGrp.x], vTidInGrp.x"
    assert "MIN_UINT" not in opcodes(compiled(source))


@pytest.mark.parametrize("target", ["cypress", "cayman"])
@pytest.mark.parametrize(("size", "dtype"), [("byte", "u1"), ("short", "u2")])
def test_small_elements_up_to_the_end_of_a_buffer(target, size, dtype):
    source = f"""il_cs_2_0
        dcl_num_thread_per_group 7
        dcl_arena_uav_id(8)
        dcl_literal l0, 1, {np.dtype(dtype).itemsize}, 0, 0
        imul r1.x, vAbsTidFlat.x, l0.y
        uav_arena_load_id(8)_size({size}) r0.x, r1.x
        iadd r0.x, r0.x, l0.x
        uav_arena_store_id(8)_size({size}) r1.x, r0.x"""
    for in_place in (False, True):
        data = np.arange(10, 80, 10, dtype=dtype)
        result = run(compiled(source, target), groups=1, uav8=data, in_place=in_place)
        assert (result["uav8"].tolist(), result.warnings) == (list(range(11, 80, 10)), [])
        assert data[-1] == 70 + in_place


def test_a_typed_store():
    source = "dcl_uav_id(0)_type(2d)_fmtx(uint)\n" + ME + "mov r1, r0.x000\nuav_store_id(0) r1, r0"
    result = run(compiled(COMPUTE + source), groups=1, uav0=np.zeros((1, 8, 1), "u4"))
    assert result["uav0"].ravel().tolist() == ITEMS.tolist()


def test_r700s_lds_is_read_by_owner():
    source = "dcl_lds_size_per_thread 4\ndcl_lds_sharing_mode _wavefrontRel\ndcl_literal l0, 7, 0, 0, 0\n" + ME
    source += "lds_write_vec mem, r0\nfence_lds_threads\nixor r1.x, r0.x, l0.x\nlds_read_vec r2, r1.x0\nmov g[r0.x], r2"
    assert written(compiled(COMPUTE + source, "rv770"))[:, 2].tolist() == (ITEMS ^ 7).tolist()


def test_a_wide_operation_whose_sources_crowd_one_channel():
    lines = [f"dcl_input_generic v{n}\nmov r{n // 5}.{'xyzw'[(n - 1) % 4]}, v{n}.x" for n in range(1, 9)]
    kernel = compiled(PIXEL + "dcl_output_generic o0\n" + "\n".join(lines) + "\ndp4 o0, r0, r1", "rv770")
    result = run(kernel, domain=(1, 1), **{f"v{n}": np.full((3, 4), n, "f4") for n in range(1, 9)})
    assert result["o0"][0, 0, 0] == np.arange(1, 5) @ np.arange(5, 9)


@pytest.mark.parametrize("target", ["cypress", "cayman"])
@pytest.mark.parametrize("lead_in", range(3))
def test_lds_reads_never_straddle_the_end_of_a_clause(target, lead_in):
    source = COMPUTE + "dcl_lds_id(0) 32\ndcl_literal l0, 2, 4, 28, 0\n" + ME + "ishl r1.x, r0.x, l0.x\n"
    source += "iadd r2.x, r1.x, l0.y\niand r2.x, r2.x, l0.z\nlds_store_id(0) r1.x, r2.x\nfence_lds_threads\n"
    source += "ixor r1.x, r1.x, l0.y\n" * lead_in + "lds_load_id(0) r1.x, r1.x\n" * 99 + "mov g[r0.x].x, r1.x"
    assert written(compiled(source, target))[:, 0].tolist() == (((ITEMS ^ lead_in % 2) + 99) % 8 * 4).tolist()


@pytest.mark.parametrize("target", FAMILIES)
def test_gradients_are_set_in_the_clause_that_uses_them(target):
    samples = "".join(
        f"add r2, r0, cb0[{n}]\nsample_g_resource(0)_sampler(0) r1, r2, r0, r0\nadd r3, r3, r1\n" for n in range(7)
    )
    start = "dcl_cb cb0[7]\ndcl_literal l0, 0, 0, 0, 0\nmov r0, l0\nmov r3, l0\n"
    kernel = compiled(PIXEL + TEXTURE + start + samples + "mov g[0], r3", target)
    bound = {"i0": np.full((2, 2, 4), 3, "f4"), "cb0": np.zeros((7, 4), "f4")}
    assert written(kernel, **bound).view("f4")[0].tolist() == [21] * 4


def test_a_kernel_that_only_discards_kills_where_it_says():
    source = "dcl_output_generic o0\nftoi r0, vWinCoord0.x\ndiscard_logicalnz r0.x\nmov o0, vWinCoord0.x"
    kernel = compiled(PIXEL + source)
    assert "OR_INT" not in opcodes(kernel)
    assert run(kernel, domain=(2, 1))["o0"][0, :, 0].tolist() == [0.5, 0]


@pytest.mark.parametrize(
    ("source", "target", "code"),
    [
        (f"{TEXTURE.replace('(0)', '(200)')}load_resource(200) g[0], vTidInGrp", "cypress", "no-machine-code"),
        (f"{TEXTURE.replace('2d', 'buffer')}resinfo_resource(0)_uint g[0], vTidInGrp.x", "rv770", "no-machine-code"),
        (
            "".join(f"dcl_indexed_temp_array x{n}[4096]\nmov x{n}[vTidInGrp.x], vTidInGrp\n" for n in range(3))
            + "".join(f"mov g[{n}], x{n}[vTidInGrp.y]\n" for n in range(3)),
            "cypress",
            "out-of-scratch",
        ),
    ],
)
def test_what_has_no_machine_code_says_so(source, target, code):
    with pytest.raises(ilref.Error, match=code):
        compiled(COMPUTE + source, target)
