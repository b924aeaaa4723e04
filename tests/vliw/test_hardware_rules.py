"""Kernels whose machine code would have gone wrong on a card, though the simulator once ran it."""

import numpy as np
import pytest

import ilref
from tests.vliw.helpers import COMPUTE, FAMILIES, PIXEL, compiled, opcodes

LATE = ("cedar", "cypress", "cayman")
TICKET = """il_cs_2_0
    dcl_num_thread_per_group 100
    dcl_raw_uav_id(0)
    dcl_raw_uav_id(1)
    dcl_literal l0, 0, 1, 2, 0
    uav_read_add_id(0) r1.x, l0.x, l0.y
    ishl r0.x, vAbsTidFlat.x, l0.z
    uav_raw_store_id(1) mem.x, r0.x, r1.x"""
FLOATS = "_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)"


def run(kernel, **bindings):
    """Through the listing, which must carry all that the launch needs."""
    return ilref.assemble(kernel.isa, strict=True).run(engine="numpy", **bindings)


@pytest.mark.parametrize("target", LATE)
def test_each_work_item_fetches_its_own_return_slot(target):
    kernel = compiled(TICKET, target)
    tickets = run(kernel, groups=3, uav0=np.zeros(1, "u4"), uav1=np.zeros(300, "u4"))["uav1"]
    assert sorted(tickets) == list(range(300))


@pytest.mark.parametrize("target", LATE)
def test_the_return_slots_of_a_launch_all_differ(target):
    listing = """ALU:
        0 x: MBCNT_32LO_ACCUM_PREV_INT R2.x, -1  y: MBCNT_32HI_INT ____, -1  z: MULADD_UINT24 R2.z, SE_ID, 256, HW_WAVE_ID
        1 x: MULADD_UINT24 R2.x, PV.z, 64, PV.x  y: MULADD_UINT24 R2.y, R1.x, 100, R0.x
        2 x: MOV R3.x, PV.y
        MEM_RAT_CACHELESS_STORE_{}: RAT(0)[R3].x___, R2"""  # noqa: E501
    kernel = ilref.assemble(listing.format("DWORD" if target == "cayman" else "RAW"), target, strict=True)
    slots = kernel.run(groups=200, group_size=100, uav0=np.zeros(20000, "u4"), engine="numpy")["uav0"]
    assert len(set(slots)) == 20000


def test_another_slot_does_not_hold_the_result():
    listing = """ALU: 0 x: MOV R2.x, 1  y: MOV R2.y, R0.x  z: ADD_INT R2.z, R0.x, 1
        MEM_RAT_ADD_RTN_ACK: RAT(0)[R1], R2, MARK  WAIT_ACK  TEX: 1 VFETCH R3.x___, R2.{}, fc165
        MEM_RAT_CACHELESS_STORE_RAW: RAT(1)[R0].x___, R3"""
    for lane, word in (("y", 5), ("z", 0xDEADBEEF)):
        kernel = ilref.assemble(listing.format(lane), strict=True)
        assert kernel.run(groups=1, group_size=1, uav0=np.uint32([5]), uav1=np.uint32([0]))["uav1"] == word


@pytest.mark.parametrize("target", FAMILIES)
def test_a_dot_product_is_forwarded_in_x(target):
    source = "dcl_cb cb0[2]\ndcl_output_generic o0\ndp4 r0.x, cb0[0], cb0[1]\ndp4 r0.y, cb0[0], cb0[0]\n"
    kernel = compiled(PIXEL + source + "mul r0.z, r0.y, r0.y\nmul r0.w, r0.x, r0.x\nmov o0, r0", target)
    result = run(kernel, domain=(1, 1), cb0=np.float32([[1, 2, 3, 4], [1, 1, 1, 1]]))
    assert result["o0"].tolist() == [[[10, 30, 900, 100]]]


@pytest.mark.parametrize("target", ["cedar", "redwood", "barts"])
def test_no_clause_saves_the_mask_on_a_chip_that_loses_it(target):
    loop = "dcl_literal l0, 1, 9, 0, 0\nwhileloop\nige r1.x, r0.x, l0.y\nbreak_logicalnz r1.x\niadd r0.x, r0.x, l0.x\n"
    kernel = compiled(COMPUTE + loop + "continue_logicalnz vTidInGrpFlat.x\nendloop\nmov g[0], r0.x", target)
    assert {op for op in opcodes(kernel) if op.startswith("ALU")} <= {"ALU", "ALU_POP_AFTER"}
    assert run(kernel, groups=1, g=np.zeros(4, "u4"))["g"].tolist() == [9] * 4


@pytest.mark.parametrize("target", FAMILIES)
def test_a_buffer_is_read_by_a_vertex_fetch(target):
    source = f"dcl_resource_id(0)_type(buffer){FLOATS}\ndcl_output_generic o0\nftoi r0, vWinCoord0.x\n"
    kernel = compiled(PIXEL + source + "load_resource(0)_aoffimmi(1,0,0) o0, r0.x", target)
    assert "VFETCH" in opcodes(kernel) and "LD" not in opcodes(kernel)
    data = np.arange(1, 13, dtype="f4").reshape(3, 4)
    assert run(kernel, domain=(3, 1), i0=data)["o0"][0].tolist() == [*data[1:].tolist(), [0] * 4]


@pytest.mark.parametrize("target", LATE)
def test_the_size_of_a_structured_buffer_survives_the_listing(target):
    kernel = compiled(COMPUTE + "dcl_struct_uav_id(2) 12\nbufinfo_resource(2)_uav g[0]", target)
    assert "GET_BUFFER_RESINFO" in opcodes(kernel)
    assert run(kernel, groups=1, uav2=np.zeros(15, "u4"), g=np.zeros(4, "u4"))["g"][0] == 5


def test_the_immediate_constants_take_a_number_that_exists():
    source = "dcl_cb cb14[1]\ndcl_cb icb[2], 1, 2, 3, 4, 5, 6, 7, 8\nmov r0.x, cb14[0].x\nmov g[0], icb[r0.x]"
    result = run(compiled(COMPUTE + source), groups=1, cb14=np.uint32([1, 0, 0, 0]), g=np.zeros(4, "u4"))
    assert result["g"].tolist() == [5, 6, 7, 8]


def copies(pairs, outputs=0):
    numbers = sorted({number for pair in pairs for number in pair})
    lines = [f"dcl_raw_uav_id({n})" for n in numbers] + [f"dcl_output_generic o{n}" for n in range(outputs)]
    lines += ["dcl_literal l0, 0, 0, 0, 0", *(f"mov o{n}, vWinCoord0" for n in range(outputs))]
    for source, target in pairs:
        lines += [f"uav_raw_load_id({source}) r0.x, l0.x", f"uav_raw_store_id({target}) mem.x, l0.x, r0.x"]
    return PIXEL + "\n".join(lines), numbers


@pytest.mark.parametrize(
    ("pairs", "outputs"),
    [([(14, 15), (0, 1)], 0), ([(1, 0)], 2), ([(n, n + 6) for n in range(6)], 1), ([(n + 4, n) for n in range(4)], 8)],
)
def test_uavs_move_to_rats_that_exist(pairs, outputs):
    source, numbers = copies(pairs, outputs)
    kernel = compiled(source)
    assert all(outputs <= cf["rat_id"] < 12 and cf["valid_pixel_mode"] for cf in kernel.code.cf if "RAT" in cf.op)
    result = run(kernel, domain=(1, 1), **{f"uav{n}": np.uint32([100 + n]) for n in numbers})
    assert [result[f"uav{target}"][0] for _, target in pairs] == [100 + source for source, _ in pairs]


def test_a_read_only_uav_gives_up_its_rat():
    source, numbers = copies([(11, n) for n in range(4)], 8)
    result = run(compiled(source), domain=(1, 1), **{f"uav{n}": np.uint32([n]) for n in numbers})
    assert [result[f"uav{n}"][0] for n in numbers] == [11] * 5
    with pytest.raises(ilref.Error, match="room to write 4 UAVs"):
        compiled(copies([(11, n) for n in range(5)], 8)[0])


@pytest.mark.parametrize("target", ["rv770", "cypress"])
def test_a_store_after_a_discard_takes_effect_as_in_il(target):
    source = "dcl_output_generic o0\nftoi r0, vWinCoord0.x\ndiscard_logicalnz r0.x\nmov g[r0.x], vWinCoord0.x\n"
    result = run(compiled(PIXEL + source + "mov o0, vWinCoord0.x", target), domain=(2, 1), g=np.zeros((2, 4), "f4"))
    assert (result["g"][:, 0].tolist(), result["o0"][0, :, 0].tolist()) == ([0.5, 1.5], [0.5, 0])


@pytest.mark.parametrize(("flag", "stored"), [("VPM", [0.5, 0]), ("", [0.5, 1.5])])
def test_a_killed_pixel_writes_only_without_vpm(flag, stored):
    listing = f"""ALU: 0 x: FLT_TO_INT_FLOOR R1.x, R0.x  y: KILLGT ____, R0.x, 1.0f
        MEM_GLOBAL_WRITE_IND: DWORD_PTR[0+R1.x].x___, R0 {flag}  EXP_DONE: PIX0, R0"""
    assert ilref.assemble(listing).run(domain=(2, 1), g=np.zeros(2, "f4"))["g"].tolist() == stored


DOT = "x: DOT4 ____, 0, 0  y: DOT4 R0.y, 0, 0  z: DOT4 ____, 0, 0  w: DOT4 ____, 0, 0"
RETURNING = "MEM_RAT_ADD_RTN_ACK: RAT(0)[R0]{}, R2, MARK WAIT_ACK TEX: 1 VFETCH R3.x___, R0.x, fc165"


@pytest.mark.parametrize(
    ("target", "listing"),
    [
        ("cypress", RETURNING.format(".x___")),
        ("cypress", RETURNING.format("")),
        ("cypress", "ALU: 0 y: MOV R2.y, 0 " + RETURNING.format("")),
        ("rv770", f"ALU: 0 {DOT} 1 x: MOV R0.x, PV.y"),
        ("cedar", "LOOP_DX10 FAIL_JUMP_ADDR(3) ALU_BREAK: 0 x: PREDE ____, 0, 0 ENDLOOP PASS_JUMP_ADDR(1) NOP"),
        ("cypress", "TEX: 0 LD R1, R0, t0, s0\n; .image i0 buffer float"),
        ("cypress", "TEX: 0 VFETCH R1, R0.x, fc176"),
        ("cypress", "MEM_RAT_CACHELESS_STORE_RAW: RAT(15)[R0], R1"),
        ("cypress", "MEM_RAT_ADD: RAT(0)[R0], R1 VPM  EXP_DONE: PIX0, R0"),
        ("cypress", "MEM_RAT_ADD: RAT(1)[R0], R1  EXP_DONE: PIX0, R0"),
        ("rv770", "VTX: 0 LOCAL_DS_READ R1, R0.xy"),
    ],
)
def test_what_the_first_release_wrote_opens_and_says_to_compile_again(target, listing):
    kernel = ilref.assemble(listing, target)
    for opened in (kernel, kernel) if "; ." in listing else (kernel, ilref.load(kernel.binary, target)):
        with pytest.raises(ilref.Error, match="compile its IL again"):
            opened.run(groups=1, group_size=1)


@pytest.mark.parametrize("optimize", [False, True])
def test_an_address_is_clamped_only_past_the_largest_memory(optimize):
    """Rows are four words, so the last of 16 GiB is row 2**30 - 1."""
    kernel = compiled(COMPUTE + "dcl_cb cb0[1]\nmov r0, cb0[0]\nmov g[r0.x], r0", optimize=optimize)
    (limit,) = (bits for bundle in kernel.code.bundles() for bits in bundle.literals if bits > 4)
    assert 2**30 - 2**19 < limit < 2**30


@pytest.mark.parametrize(("target", "shared"), [("rv770", False), ("cypress", True)])
def test_r700_gives_memory_reads_a_clause_of_their_own(target, shared):
    kernel = compiled(COMPUTE + "dcl_cb cb0[8]\nadd g[vTidInGrp.x], cb0[vTidInGrp.x], g[vTidInGrp.x]", target)
    clauses = [{fetch.op for fetch in cf.fetches} for cf in kernel.code.cf]
    assert set().union(*clauses) == {"VFETCH", "RD_SCATTER"}
    assert ({"VFETCH", "RD_SCATTER"} in clauses) == shared
