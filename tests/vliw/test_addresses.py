import numpy as np
import pytest

import ilref
from tests.vliw.helpers import COMPUTE, compiled, opcodes, written

GROUP_OF_64 = "il_cs_2_0\ndcl_num_thread_per_group 64\n"
WORDS = np.arange(100, 164, dtype=np.uint32)


@pytest.mark.parametrize("target", ("cypress", "cayman"))
@pytest.mark.parametrize("groups", ((5,), (2, 3), (3, 1, 2), (2, 3, 4)))
def test_the_flat_id_takes_three_bundles_with_its_address(target, groups):
    kernel = compiled(GROUP_OF_64 + "mov g[vAbsTidFlat.x].y, vAbsTidFlat.x", target)
    count = 64 * np.prod(groups)
    result = kernel.run(level="isa", engine="numpy", groups=groups, g=np.zeros((count, 4), np.uint32))["g"]
    assert kernel.stats.alu_bundles == 3
    assert result[:, 1].tolist() == list(range(count))


SAVED = {
    "compiled": lambda kernel: kernel,
    "listing": lambda kernel: ilref.assemble(kernel.isa),
    "listing of 0.3.0": lambda kernel: ilref.assemble(kernel.isa.replace("; .most_groups 16777216", "")),
    "bytes": lambda kernel: ilref.load(kernel.binary, kernel.target),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("target", ("cypress", "cayman"))
def test_a_launch_with_more_groups_than_the_code_can_number_is_refused(form, target):
    kernel = SAVED[form](compiled(GROUP_OF_64 + "mov g[0].x, vAbsTidFlat.x", target))
    size = {"group_size": (64,)} if form == "bytes" else {}
    with pytest.raises(ilref.Error, match="16,777,217 groups"):
        kernel.run(level="isa", engine="numpy", groups=(2**24 + 1,), g=np.zeros((1, 4), np.uint32), **size)


def test_a_listing_keeps_the_limit_that_spared_it_a_clamp():
    kernel = compiled("il_cs_2_0\ndcl_num_thread_per_group 1\nmov g[vThreadGrpId.x].x, vThreadGrpId.x")
    with pytest.raises(ilref.Error, match="numbers 16,777,216"):
        ilref.assemble(kernel.isa).run(groups=(2**30 + 1,), g=np.zeros((1, 4), np.uint32))


def test_unoptimised_code_takes_any_number_of_groups():
    kernel = compiled(GROUP_OF_64 + "dcl_raw_uav_id(0)\nuav_read_add_id(0) r0.x, vAbsTidFlat.x, r0.x", optimize=False)
    kernel.prepare(level="isa", engine="numpy", groups=(2**24 + 1,), uav0=np.zeros(4, np.uint32))


def test_a_product_that_only_looks_like_a_flat_id_is_not_narrowed():
    body = "dcl_cb cb0[1]\nimad r0.x, vThreadGrpIdFlat.x, cb0[0].x, vThreadGrpId.x\nmov g[vThreadGrpId.x].x, r0.x"
    kernel = compiled(COMPUTE + body)
    result = kernel.run(level="isa", groups=(2,), g=np.zeros((2, 4), np.uint32), cb0=np.uint32([0x7654321] * 4))
    assert result["g"][:, 0].tolist() == [0, 0x7654322]


@pytest.mark.parametrize(("factor", "narrow"), ((0x100, True), (0x12300, True), (0x80, False), (0x1000100, False)))
def test_a_multiple_of_256_needs_only_the_narrow_multiplier(factor, narrow):
    body = f"dcl_cb cb0[1]\ndcl_literal l0, {factor}, 0, 0, 0\nimad g[0].x, cb0[0].x, l0.x, cb0[0].y"
    kernel = compiled(COMPUTE + body)
    assert ("MULADD_UINT24" in opcodes(kernel)) == narrow
    assert written(kernel, cb0=np.uint32([0xDEADBEEF, 77, 0, 0]))[0, 0] == (0xDEADBEEF * factor + 77) % 2**32


@pytest.mark.parametrize("base", (8, -8, -24))
def test_neighbouring_addresses_each_wrap_by_themselves(base):
    taps = "".join(
        f"dcl_literal l{k + 1}, {k}, 0, 0, 0\niadd r1.x, vAbsTid.x, l{k + 1}.x\nishl r1.x, r1.x, l0.x\n"
        f"iadd r1.x, r1.x, cb0[0].x\nuav_raw_load_id(0) r1.x, r1.x\nmov r2.{lane}, r1.x\n"
        for k, lane in enumerate("xyzw")
    )
    head = f"{GROUP_OF_64}dcl_cb cb0[1]\ndcl_raw_uav_id(0)\ndcl_literal l0, 2, 0, 0, 0\n"
    result = written(compiled(f"{head}{taps}mov g[vTidInGrp.x], r2"), 64, cb0=np.int32([base] * 4), uav0=WORDS)
    words = dict(enumerate(WORDS.tolist()))
    assert result.tolist() == [[words.get(item + k + base // 4, 0) for k in range(4)] for item in range(64)]


@pytest.mark.parametrize("first", (1, 0x08000000, 0x3FFFFFFF))
def test_rows_after_an_aligned_index_share_its_clamp(first):
    stores = "".join(
        f"dcl_literal l{k}, {k}, 2, 0, 0\niadd r1.x, r0.x, l{k}.x\nmov g[r1.x], l{k}.y\n" for k in (1, 2, 3)
    )
    kernel = compiled(f"{COMPUTE}dcl_cb cb0[1]\ndcl_literal l0, 2, 0, 0, 0\nishl r0.x, cb0[0].x, l0.x\n{stores}")
    assert opcodes(kernel).count("MIN_UINT") == 1
    assert np.flatnonzero(written(kernel, cb0=np.uint32([first] * 4))[:, 0]).tolist() == [5, 6, 7] * (first == 1)


@pytest.mark.parametrize("target", ("rv770", "cypress", "cayman"))
def test_division_is_exact_at_the_edges(target):
    edges = [0, 1, 2, 3, 7, 0xFFFF, 0x10001, 0xFFFFFF, 0x1000001, 0x55555555, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 2]
    random = np.random.default_rng(1)
    spread = (random.integers(0, 2**32, 113) >> random.integers(0, 32, 113)).tolist()
    n, d = (each.ravel() for each in np.meshgrid(*[np.uint64([*edges, 2**32 - 1, *spread])] * 2))
    rows = np.stack([n, d, n // np.maximum(d, 1) * d, d], 1).astype(np.uint32)  # Multiples of d, too.
    body = "mov r0, g[vAbsTidFlat.x]\nudiv r1.xz, r0, r0.y\numod r1.yw, r0.xxzz, r0.y\nmov g[vAbsTidFlat.x], r1"
    result = compiled(GROUP_OF_64 + body, target).run(level="isa", engine="numpy", groups=(256,), g=rows)["g"]
    for lane in (0, 2):
        expected = [divmod(a, b) if b else (2**32 - 1,) * 2 for a, b in rows[:, [lane, 1]].tolist()]
        assert result[:, lane : lane + 2].tolist() == [list(pair) for pair in expected]
