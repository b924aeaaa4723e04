import numpy as np
import pytest

from ilref.vliw.backend import tight_bundle_bound
from ilref.vliw.ports import CONSTANT, FORWARDED, Ports, slot
from tests.vliw.helpers import COMPUTE, FAMILIES, PIXEL, compiled, opcodes, written

IMAGE = "_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)"


def bank_swizzles(slots):
    ports = Ports()
    return ports.swizzles if all(ports.extend([slot(*each)]) for each in slots) else None


def test_a_channel_gives_three_registers_to_a_bundle_and_no_more():
    assert bank_swizzles([(False, [(0, name)], None) for name in "abc"]) == [0, 2, 4]
    assert bank_swizzles([(False, [(0, name)], None) for name in "abcd"]) is None
    assert bank_swizzles([(False, [(0, name)], None) for name in "abca"]) == [0, 2, 4, 0]


def test_the_t_unit_reads_its_constants_first():
    constant = (CONSTANT, None)
    assert bank_swizzles([(True, [constant, constant, (FORWARDED, None)], None)]) == [1]
    assert bank_swizzles([(True, [constant] * 3, None)]) is None


@pytest.mark.parametrize(("target", "width"), (("rv770", 5), ("cypress", 5), ("cayman", 4)))
def test_a_matrix_product_comes_within_a_tenth_of_its_bound(target, width):
    lines = [f"dcl_resource_id({n}){IMAGE}\nsample_resource({n})_sampler(0) r{n}, vWinCoord0.xy" for n in range(12)]
    for row in range(8):
        lines += [f"mul r20, r{4 + row}.x, r0", *(f"mad r20, r{4 + row}.{'xyzw'[k]}, r{k}, r20" for k in (1, 2, 3))]
        lines.append(f"dcl_output_generic o{row}\nmov o{row}, r20")
    kernel = compiled(PIXEL + "\n".join(lines), target)
    assert kernel.compiled.bundle_bound == -(-8 * 16 // width)
    assert kernel.stats.alu_bundles <= 1.1 * kernel.compiled.bundle_bound


def test_a_chain_passes_through_pv_and_fills_several_clauses():
    kernel = compiled(
        COMPUTE + "mov r0, vTidInGrp.x\nmov r1, r0\n" + "imad r1.x, r1.x, r1.x, r0.x\n" * 150 + "mov g[r0.x].x, r1.x"
    )
    expected = items = np.arange(8, dtype=np.uint32)
    for _ in range(150):
        expected = expected * expected + items
    assert (kernel.stats.gprs, kernel.stats.alu_clauses) == (2, 3)
    assert written(kernel)[:, 0].tolist() == expected.tolist()


@pytest.mark.parametrize("target", FAMILIES)
def test_constants_from_many_windows_and_ports(target):
    constants = np.arange(4 * 400, dtype=np.float32).reshape(400, 4) % 13
    body = "dcl_cb cb0[400]\nmad g[0], cb0[0], cb0[100], cb0[399]\ndp4 g[1], cb0[31], cb0[32]"
    result = written(compiled(PIXEL + body, target), cb0=constants).view(np.float32)
    assert result[0].tolist() == (constants[0] * constants[100] + constants[399]).tolist()
    assert result[1, 0] == constants[31] @ constants[32]


@pytest.mark.parametrize(("target", "clauses"), (("rv670", 2), ("cypress", 1)))
def test_independent_fetches_share_a_clause(target, clauses):
    lines = [
        f"dcl_resource_id({n}){IMAGE}\nsample_resource({n})_sampler(0) r1.x, vWinCoord0.xy\nadd r0.x, r0.x, r1.x"
        for n in range(12)
    ]
    kernel = compiled(PIXEL + "mov r0, vWinCoord0.x\n" + "\n".join(lines) + "\nmov g[0].x, r0.x", target)
    assert (kernel.stats.fetches, kernel.stats.fetch_clauses) == (12, clauses)


def fetched(count):
    return "".join(
        f"dcl_resource_id({n}){IMAGE}\nsample_resource({n})_sampler(0) r{n}, vWinCoord0.xy\n" for n in range(count)
    )


def test_words_that_meet_are_fetched_into_different_channels():
    sums = "".join(f"dcl_output_generic o{n}\nadd o{n}, r{n}, r{n + 8}\n" for n in range(8))
    assert compiled(PIXEL + fetched(16) + sums).stats.alu_bundles == -(-32 // 5)


@pytest.mark.parametrize("target", FAMILIES)
def test_idle_units_copy_constants_that_would_queue_for_a_port(target):
    """Eight operations read five halves of constants, two in a bundle. Reading each where it is used takes five."""
    kernel = compiled(PIXEL + "dcl_cb cb0[4]\nmul r0.xyz, cb0[1].x, cb0[3].yzww\nmul r0.w, cb0[1].x, cb0[0].x\n"
        "mad g[0], cb0[2].x, cb0[3], r0", target)  # fmt: skip
    c = np.arange(1, 17, dtype=np.float32).reshape(4, 4)
    assert kernel.stats.alu_bundles <= 4
    assert written(kernel, cb0=c).view(np.float32)[0].tolist() == (9 * c[3] + 5 * np.float32([14, 15, 16, 1])).tolist()


def test_halves_of_a_vector_are_fetched_into_one_register():
    kernel = compiled(PIXEL + fetched(2) + "dcl_output_generic o0\nmov o0.xy, r0\nmov o0.zw, r1.xyxy")
    images = {"i0": np.float32([[[1, 2, 3, 4]]]), "i1": np.float32([[[5, 6, 7, 8]]])}
    assert kernel.stats.alu_bundles == 0
    assert kernel.run(level="isa", engine="numpy", domain=(1, 1), **images)["o0"].tolist() == [[[1, 2, 5, 6]]]


def test_a_fetch_does_not_wait_for_a_far_off_address_when_it_has_work_to_give():
    late = "mov r2, vWinCoord0\n" + "mul r2.x, r2.x, r2.x\n" * 8 + "sample_resource(0)_sampler(0) r2.x, r2.xy\n"
    body = late + "mul r0.x, r0.x, r0.x\n" * 8 + "dcl_output_generic o0\nadd o0.x, r0.x, r2.x"
    assert compiled(PIXEL + fetched(1) + body).stats.alu_bundles == 9


def test_the_tight_bound_counts_what_follows_the_t_unit():
    """Four reciprocals take four bundles, and a product must follow the last."""
    kernel = compiled(PIXEL + fetched(2) + "dcl_output_generic o0\ndiv_zeroop(infinity) o0, r0, r1")
    assert (kernel.compiled.bundle_bound, tight_bundle_bound(kernel.ir, kernel.chip)) == (4, 5)
    assert kernel.stats.alu_bundles == 5


def test_the_tight_bound_counts_constant_ports():
    moves = "".join(f"mov o0.{lane}, cb0[{row}].x\n" for row, lane in enumerate("xyzw"))
    kernel = compiled(f"{PIXEL}dcl_cb cb0[4]\ndcl_output_generic o0\n{moves}")
    assert (kernel.compiled.bundle_bound, tight_bundle_bound(kernel.ir, kernel.chip)) == (1, 2)


def test_work_after_a_break_starts_beside_its_test():
    body = """dcl_literal l0, 0, 1, 5, 0\nmov r0, vTidInGrp.x\nmov r1, l0.x\nmov r2, l0.x
        whileloop\nbreak_logicalz r0.x\nimul r3.x, r1.x, r1.x\niadd r2.x, r2.x, r3.x\niadd r1.x, r1.x, l0.y
        iadd r0.x, r0.x, l0.y_neg(xyzw)\nendloop\nmov g[r0.y].x, r2.x"""
    kernel = compiled(COMPUTE + body)
    assert opcodes(kernel).index("MULLO_INT") < opcodes(kernel).index("ALU_BREAK") + 3
    assert written(kernel)[:, 0].tolist() == [sum(k * k for k in range(item)) for item in range(8)]


def test_lanes_that_all_want_the_t_unit_at_once_are_staggered():
    """In step, the other units would idle through the reciprocals, and the t unit has no time to help afterwards."""
    steps = "exp_vec r0, r0\nlog_vec r0, r0\n" * 3
    fan = "".join(f"dcl_literal l{k}, {k + 2}.0, 0, 0, 0\nmul_ieee r{k + 1}, r0, l{k}.x\n" for k in range(3))
    mixes = "mul_ieee r1, r1, r2\nadd r2, r2, r3\nmax_ieee r3, r3, r1\n" * 4
    outputs = "".join(f"dcl_output o{k}\nmov o{k}, r{k + 1}\n" for k in range(3))
    kernel = compiled(f"{PIXEL}mov r0, vWinCoord0.xyxy\nadd r0.zw, r0, r0\n{steps}{fan}{mixes}{outputs}")
    assert kernel.stats.alu_bundles == tight_bundle_bound(kernel.ir, kernel.chip)
