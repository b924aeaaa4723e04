import re

import numpy as np
import pytest

from tests.vliw.helpers import COMPUTE, FAMILIES, compiled, opcodes, written

INDICES = np.uint32([0, 1, 2, 4, 5, 8, 0x80000001, 0xFFFFFFFF])


def table(rows, mask="x"):
    return f"{COMPUTE}dcl_indexed_temp_array x0[{rows}]\nmov r0, vTidInGrp.x\nmov x0[r0.x].{mask}, r0\n"


@pytest.mark.parametrize(
    ("rows", "mask", "scratch"), ((8, "xyzw", 0), (9, "xyzw", 9), (32, "x", 0), (33, "x", 33))
)  # fmt: skip
def test_an_array_stays_in_registers_up_to_32_words(rows, mask, scratch):
    kernel = compiled(table(rows, mask) + "mov g[r0.x].x, x0[r0.x].x")
    assert kernel.stats.scratch == scratch
    assert written(kernel)[:, 0].tolist() == list(range(8))


@pytest.mark.parametrize("optimize", (False, True))
def test_constant_indices_need_no_scratch_at_any_size(optimize):
    body = "dcl_indexed_temp_array x0[400]\nmov r0, vTidInGrp.x\nmov x0[399], r0\nmov g[r0.x], x0[399]"
    kernel = compiled(COMPUTE + body, optimize=optimize)
    assert "MEM_SCRATCH" not in opcodes(kernel) and written(kernel)[:, 3].tolist() == list(range(8))


def test_an_array_with_very_many_computed_accesses_goes_to_scratch():
    steps = "iadd r0.y, r0.y, x0[r0.y].x\nmov x0[r0.y].x, r0.x\n" * 40
    assert compiled(table(16) + steps + "mov g[r0.x], r0").stats.scratch == 16


@pytest.mark.parametrize("target", FAMILIES[1:])
@pytest.mark.parametrize("offset", (0, 1))
def test_selects_read_zero_and_write_nothing_past_the_end(target, offset):
    fill = "".join(f"dcl_literal l{row}, {10 + row}, 0, 0, 0\nmov x0[{row}].x, l{row}.x\n" for row in range(5))
    body = f"""dcl_cb cb0[8]\ndcl_indexed_temp_array x0[5]\nmov r0, vTidInGrp.x\nmov r1, cb0[r0.x].x\n{fill}
        mov r2.x, x0[r1.x+{offset}].x\nmov x0[r1.x+{offset}].x, r0.x
        mov r2.y, x0[0].x\nmov r2.z, x0[1].x\nmov r2.w, x0[4].x\nmov g[r0.x], r2"""
    kernel = compiled(COMPUTE + body, target)
    result = written(kernel, cb0=np.repeat(INDICES, 4).reshape(8, 4))
    assert kernel.stats.scratch == 0
    for item, index in enumerate(INDICES.tolist()[: 8 - offset]):
        array = dict(enumerate(range(10, 15)))
        old, array[index + offset] = array.get(index + offset, 0), item
        assert result[item].tolist() == [old, array[0], array[1], array[4]]


def test_a_histogram_lives_through_a_loop_in_registers():
    clear = "".join(f"mov x0[{row}].x, l0.x\n" for row in range(4))
    body = f"""dcl_literal l0, 0, 1, 3, -1\ndcl_indexed_temp_array x0[4]\nmov r0, vTidInGrp.x\n{clear}
        whileloop\nbreak_logicalz r0.y\nimul r1.x, r0.y, r0.y\niand r1.x, r1.x, l0.z
        iadd r1.y, x0[r1.x].x, l0.y\nmov x0[r1.x].x, r1.y\niadd r0.y, r0.y, l0.w\nendloop
        mov r2.x, x0[0].x\nmov r2.y, x0[1].x\nmov r2.z, x0[2].x\nmov r2.w, x0[3].x\nmov g[r0.x], r2"""
    kernel = compiled(COMPUTE + body)
    squares = [[k * k % 4 for k in range(1, item + 1)] for item in range(8)]
    assert kernel.stats.scratch == 0
    assert written(kernel).tolist() == [[row.count(value) for value in range(4)] for row in squares]


FILLED = "dcl_literal l0, 3, 5, 9, 6\ndcl_indexed_temp_array x0[6]\nmov r0, vTidInGrp.x\nmov x0[1], r0\n"
STRAYS = {
    "mov r1, x0[r0.x]": r"work-item \(?6\b.* reads byte",
    "mov r1.x, x0[r0.x+2].w": r"work-item \(?4\b.* reads byte",
    "mov x0[r0.x].y, r0\nmov r1, x0[1]": r"work-item \(?6\b.* writes byte",
    "mov x0[r0.x].y, r0\nmov r1, r0": r"work-item \(?6\b.* writes byte",
    "mov r2, l0\nmov r1, x0[r2.z]": r"work-item \(?0\b.* reads byte",
    "mov r2, l0\nmov x0[r2.w], r0\nmov r1, x0[1]": r"work-item \(?0\b.* writes byte",
    "iand r2, r0, l0.x\nmov r1, x0[r2.x]": None,
    "mov r1, r0\nilt r2, r0, l0.y\nif_logicalnz r2.x\nmov r1, x0[r0.x]\nmov x0[r0.x], r0\nendif": None,
}


@pytest.mark.parametrize("target", FAMILIES[1:])
@pytest.mark.parametrize("body", STRAYS)
@pytest.mark.parametrize("optimize", (False, True), ids=("scratch", "registers"))
def test_an_index_past_an_array_warns_at_both_levels(target, body, optimize):
    kernel = compiled(f"{COMPUTE}{FILLED}{body}\nmov g[r0.x], r1", target, optimize=optimize)
    assert (kernel.stats.scratch == 0) == optimize
    found = [
        [each for each in result.warnings if each.code == "out-of-range"]
        for level in ("il", "isa")
        for result in [kernel.run(level=level, engine="numpy", groups=(1,), g=np.zeros((8, 4), np.uint32))]
    ]
    assert len({tuple((each.line, each.message.partition(";")[0]) for each in level) for level in found}) == 1
    assert all(("takes the last row" in each.message) != optimize for each in found[1])
    assert [bool(re.search(STRAYS[body], each.message)) for each in found[1]] == [True] * bool(STRAYS[body])


def test_an_unwritten_temporary_warns_at_both_levels():
    kernel = compiled(f"{COMPUTE}{FILLED}iadd r1, x0[r0.x], r7\nmov g[r0.x], r1")
    for level in ("il", "isa"):
        result = kernel.run(level=level, engine="numpy", groups=(1,), g=np.zeros((8, 4), np.uint32))
        assert sorted(each.code for each in result.warnings) == ["out-of-range", "unwritten-temporary"]


@pytest.mark.parametrize("target", FAMILIES[1:])
@pytest.mark.parametrize(("index", "is_unwritten"), (("r2.x", True), ("2", True), ("1", False), ("r3.x", False)))
def test_the_sanitizer_finds_an_unwritten_word_of_an_array_in_registers(target, index, is_unwritten):
    body = f"iand r2, r0, l0.x\nmov x0[3], r0\nmov x0[r2.x].w, r0\nior r3, r2, l1.x\nmov g[r0.x], x0[{index}]"
    kernel = compiled(f"{COMPUTE}dcl_literal l1, 1, 1, 1, 1\n{FILLED}{body}", target)
    for level in ("il", "isa"):
        result = kernel.run(level=level, sanitize=True, groups=(1,), g=np.zeros((8, 4), np.uint32))
        assert [each.code for each in result.warnings] == ["unwritten-value"] * is_unwritten
