"""Each check fires on a kernel with its fault, and stays quiet on the nearest kernel without it."""

import numpy as np
import pytest

import ilref
from tests.kernels import LEVELS, compute, pixel, resource, rows

CHECKS = {"unwritten-value", "unwritten-lds", "misaligned", "data-race", "missed-barrier", "out-of-range"}
PRELUDE = ("dcl_lds_id(1) 1024", "dcl_literal l0, 0, 1, 4, 256", "imul r0.x, vTidInGrpFlat.x, l0.z")
FIRST = 3 + len(PRELUDE)  # The line of a body's first instruction.
OUT = "mov g[vAbsTidFlat.x].x, r1.x"
both_levels = pytest.mark.parametrize("level", LEVELS)


def findings(source, level="il", **arguments):
    result = ilref.load(source).run(level=level, sanitize=True, **arguments)
    return [warning for warning in result.warnings if warning.code in CHECKS]


def in_groups(*body, level="il", size=128, groups=1, **bindings):
    if any("g[" in line for line in body):
        bindings.setdefault("g", rows(size * groups))
    return findings(compute(size, *PRELUDE, *body), level, groups=groups, **bindings)


def places(found):
    return [(warning.code, warning.line - FIRST) for warning in found]


def test_a_register_is_judged_on_the_path_taken():
    body = ("if_logicalnz cb0[vAbsTidFlat.x].x", "mov r1.x, l0.y", "endif", "iadd r1.x, r1.x, l0.y", OUT)
    taken = np.ones((128, 4), np.int32)
    assert not in_groups("dcl_cb cb0[128]", *body, cb0=taken)
    taken[70] = 0
    (found,) = in_groups("dcl_cb cb0[128]", *body, cb0=taken)
    assert places([found]) == [("unwritten-value", 4)]
    assert all(part in found.message for part in ("r1.x", "work-item 70 of group 0", f"line {FIRST + 5}"))


@pytest.mark.parametrize(
    ("use", "words"),
    [(["if_logicalnz r2.x", OUT.replace("r1", "l0"), "endif"], "branch"), (["mov g[r2.x].x, l0.y"], "address")],
)
def test_branches_and_addresses_count_as_uses(use, words):
    (found,) = in_groups("mov r2, r5", *use)
    assert places([found]) == [("unwritten-value", 0)]
    assert words in found.message


@pytest.mark.parametrize(
    "harmless",
    [
        "mov r1, r5.1yzw",
        "cmov_logical r1.x, r0.x, r0.x, r6.x",
        "and r1.x, r5.x, r6.x",
        "mul r1.x, r5.x, r6.x",
        "ixor r1.x, r5.x, r5.x",
    ],
)
def test_a_value_that_decides_nothing_is_not_reported(harmless):
    assert not in_groups("ushr r6.x, r0.x, l0.z", "ushr r6.x, r6.x, l0.z", harmless, OUT, size=64)


def test_a_fetch_ignores_the_coordinates_that_its_type_lacks():
    def sampled(mask):
        source = pixel(resource(0), f"mov r0.{mask}, vWinCoord0", "sample_resource(0)_sampler(0) o0, r0")
        return [warning.code for warning in findings(source, domain=(2, 2), i0=np.ones((2, 2, 4), np.float32))]

    assert sampled("xy__") == []
    assert sampled("x___") == ["unwritten-value"]


def test_a_listing_may_read_only_the_registers_that_are_filled():
    listing = "00 ALU: ADDR(32) CNT(1)\n0 x: ADD R0.x, R0.x, R2.x\n01 EXP_DONE: PIX0, R0.x000\nEND_OF_PROGRAM\n"
    (found,) = findings(listing, domain=(2, 1))
    assert (found.code, found.line, found.message[:4]) == ("unwritten-value", 2, "R2.x")
    assert not findings(listing, domain=(2, 1), R2=np.float32([1]))


@both_levels
def test_unwritten_lds_names_its_byte(level):
    def read(step):
        body = (f"iadd r2.x, r0.x, {step}", "lds_load_id(1) r1.x, r2.x", OUT)
        return in_groups("lds_store_id(1) r0.x, r0.x", "fence_threads_lds", *body, level=level)

    (found,) = read("l0.z")
    assert places([found]) == [("unwritten-lds", 3)]
    assert "byte 512 of lds" in found.message
    assert "work-item 127 " in found.message
    assert not read("l0.x")


def test_an_unwritten_register_is_followed_through_lds():
    found = in_groups("lds_store_id(1) r0.x, r5.x", "lds_load_id(1) r1.x, r0.x", OUT)
    assert places(found) == [("unwritten-value", 0)]


@both_levels
@pytest.mark.parametrize(("address", "code"), [("l0.y", "misaligned"), ("l1.x", "out-of-range"), ("l0.z", None)])
def test_addresses(level, address, code):
    found = in_groups("dcl_literal l1, 1024, 0, 0, 0", f"lds_store_id(1) {address}, l0.y", level=level)
    assert places(found) == ([(code, 1)] if code else [])


def exchange(apart, between, level, groups=1):
    """Each work-item writes its own word of LDS, and reads that of another."""
    body = ("lds_store_id(1) r0.x, r0.x", between, f"ixor r2.x, r0.x, {apart}", "lds_load_id(1) r1.x, r2.x", OUT)
    return in_groups(*body, level=level, groups=groups)


@both_levels
def test_wavefronts_need_a_barrier(level):
    (found,) = exchange("l0.w", "fence_lds", level)
    assert places([found]) == [("data-race", 3)]
    assert "work-item 0 of group 0 reads byte 256 of lds" in found.message
    assert f"work-item 64 of group 0 writes on line {FIRST}" in found.message
    assert not exchange("l0.w", "fence_threads_lds", level, groups=3)


@both_levels
def test_one_wavefront_needs_none(level):
    assert not exchange("l0.z", "fence_lds", level, groups=3)


@both_levels
def test_a_write_races_with_an_earlier_read_that_its_own_wavefront_repeated(level):
    def overwrite(between):
        fill = ("lds_store_id(1) r0.x, r0.x", "fence_threads_lds", "lds_load_id(1) r1.x, l0.w")
        return in_groups(*fill, between, "lds_store_id(1) r0.x, l0.y", OUT, level=level)

    assert places(overwrite("fence_lds")) == [("data-race", 4)]
    assert not overwrite("fence_threads_lds")


@both_levels
@pytest.mark.parametrize("size", [2, 128])
def test_writes_to_one_place_race_only_if_they_differ(level, size):
    assert places(in_groups("lds_store_id(1) l0.x, r0.x", level=level, size=size)) == [("data-race", 0)]
    assert not in_groups("lds_store_id(1) l0.x, l0.y", "mov g[0].x, l0.y", level=level, size=size, groups=2)


@both_levels
@pytest.mark.parametrize("last", [1, 299])
def test_no_barrier_orders_groups(level, last):
    """Group 299 is in a later piece of the launch than group 0."""
    write = ("if_logicalz vAbsTidFlat.x", "mov g[0].y, l0.y", "endif", "fence_threads_memory")
    read = ("ieq r2.x, vThreadGrpIdFlat.x, cb0[0].x", "if_logicalnz r2.x", "mov r1.x, g[0].y", OUT, "endif")

    def read_by(group):
        return in_groups(*write, *read, "dcl_cb cb0[1]", level=level, groups=300, cb0=[group, 0, 0, 0])

    (found,) = read_by(last)
    assert places([found]) == [("data-race", 6)]
    assert f"of group {last} reads byte 4 of g, which work-item 0 of group 0 writes" in found.message
    assert not read_by(0)


@both_levels
def test_atomics_race_only_with_plain_accesses(level):
    body = ("dcl_raw_uav_id(1)", "uav_add_id(1) l0.x, l0.y", "uav_max_id(1) l0.x, r0.x")
    arguments = {"level": level, "groups": 2, "uav1": rows(256)}
    assert not in_groups(*body, **arguments)
    found = in_groups(*body, "uav_raw_store_id(1) mem.x, l0.x, l0.y", **arguments)
    assert set(places(found)) == {("data-race", 3)}


def test_neighbouring_bytes_are_separate_places():
    def stored(at):
        store = f"uav_arena_store_id(8)_size(byte) {at}, vAbsTidFlat.x"
        return places(in_groups("dcl_arena_uav_id(8)", store, size=1, groups=4, uav8=rows(1)))

    assert stored("vAbsTidFlat.x") == []
    assert stored("l0.y") == [("data-race", 1)]


def test_pixels_have_no_order():
    def scattered(lane):
        source = pixel("ftou r0, vWinCoord0.xyxy", f"mov g[r0.{lane}], r0")
        return [warning.code for warning in findings(source, domain=(4, 1), g=rows(4))]

    assert (scattered("x"), scattered("y")) == ([], ["data-race"])


@both_levels
def test_a_missed_barrier_is_a_warning_and_the_run_goes_on(level):
    def waiting(condition):
        body = (f"if_logicalnz {condition}", "fence_threads_lds", "endif", "lds_store_id(1) l0.y, l0.y")
        return places(in_groups(*body, level=level, groups=2))

    assert waiting("r0.x") == [("missed-barrier", 1), ("misaligned", 3)]
    assert waiting("vThreadGrpIdFlat.x") == [("misaligned", 3)]


def test_findings_come_with_an_endless_loop():
    body = ("whileloop", "break_logicalnz r5.x", "endloop")
    with pytest.raises(ilref.Error) as caught:
        in_groups(*body, max_iterations=10)
    assert places(caught.value.diagnostics) == [("endless-loop", 0), ("unwritten-value", 1)]


def test_an_ordinary_run_has_the_same_result_and_no_such_warnings():
    kernel = ilref.compile(compute(128, *PRELUDE, "lds_store_id(1) l0.y, l0.z", "lds_load_id(1) r1.x, r0.x", OUT))
    plain, checked = (kernel.run(groups=2, g=rows(256), sanitize=sanitize) for sanitize in (False, True))
    assert plain["g"][:, 0].tolist() == checked["g"][:, 0].tolist() == ([4] + [0] * 127) * 2
    assert not plain.warnings
    assert {warning.code for warning in checked.warnings} == {"misaligned", "unwritten-lds", "data-race"}


def test_the_spare_pixels_of_a_quad_read_no_register_out_of_range():
    listing = "00 TEX: ADDR(32) CNT(1)\n0 GET_GRADIENTS_H R0, R1, t0, s0\n01 EXP_DONE: PIX0, R0\nEND_OF_PROGRAM\n"
    assert not findings(listing, domain=(3, 3), R1=np.ones((3, 3, 4), np.float32))


@pytest.mark.parametrize(("target", "codes"), [("cypress", []), ("cedar", ["data-race"])])
def test_a_wavefront_is_the_targets(target, codes):
    body = ("lds_store_id(1) r0.x, r0.x", "lds_load_id(1) r1.x, l0.x", OUT)
    result = ilref.compile(compute(64, *PRELUDE, *body), target).run(groups=1, g=rows(64), sanitize=True)
    assert [warning.code for warning in result.warnings] == codes
