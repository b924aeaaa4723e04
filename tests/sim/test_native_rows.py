"""Loops along each work-item's own row, of a matrix or of a graph, against the same loops in Python."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import function, lists, strips

pytestmark = pytest.mark.usefixtures("each_cpu")

RUNNING = """kernel void running(global uint *a, global uint *b, uint pitch, uint length) {
    uint row = get_global_id(0) * pitch;
    for (uint k = 1; k < length; k++) a[row + k] = a[row + k - 1] * 3 + a[row + k] + b[row + k + 1];
}"""

SEARCH = """kernel void search(global uint *cost, global uint *starts, global uint *edges, global uchar *frontier) {
    uint me = get_global_id(0);
    if (frontier[me])
        for (uint at = starts[me]; at != starts[me + 1]; at++) cost[edges[at]] = cost[me] + 1;
}"""


def counting(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or method(*given))
    return calls


@pytest.mark.parametrize(("pitch", "length"), [(1024, 100), (70, 70), (37, 34), (4, 3), (20, 50), (0, 9), (1, 40)])
def test_a_recurrence_along_rows_which_may_overlap(pitch, length, monkeypatch):
    made = counting(monkeypatch, strips.Strip, "fetch")
    a, b = np.random.default_rng(1).integers(0, 99, (2, 64 * pitch + length + 1), np.uint32)
    given = {"a": a, "b": b, "pitch": pitch, "length": length}
    result = ilref.load(RUNNING).run(global_size=64, local_size=64, engine="native", **given)
    expected, rows = a.copy(), np.arange(64) * pitch
    for k in range(1, length):
        for at, word in zip(rows + k, expected[rows + k - 1] * 3 + expected[rows + k] + b[rows + k + 1], strict=True):
            expected[at] = word
    assert np.array_equal(result["a"], expected)
    assert bool(made) == (pitch >= length > 3)  # Rows that overlap need passes, and short ones gain nothing.


def graph(count):
    rng = np.random.default_rng(2)
    starts = np.r_[0, rng.integers(0, 6, count).cumsum()].astype(np.uint32)
    edges, frontier = rng.integers(0, count, starts[-1], np.uint32), (rng.random(count) < 0.3).astype(np.uint8)
    return {"cost": 10 * np.arange(count, dtype=np.uint32), "starts": starts, "edges": edges, "frontier": frontier}


def search(given, **more):
    return ilref.load(SEARCH).run(global_size=64, local_size=64, engine="native", **given, **more)


def test_the_few_that_have_work_stay_in_lockstep(monkeypatch):
    made, given = counting(monkeypatch, lists.ColumnList, "add"), graph(64)
    cost, starts, edges, frontier = (array.copy() for array in given.values())
    for trip in range(6):
        active = np.flatnonzero(frontier & (np.diff(starts) > trip))
        for other, word in zip(edges[starts[active] + trip], cost[active] + 1, strict=True):
            cost[other] = word
    assert np.array_equal(search(given)["cost"], cost)
    assert made


def test_the_few_that_have_work_are_named_by_their_own_numbers():
    given = graph(64)
    late = np.flatnonzero(given["frontier"] & (np.diff(given["starts"]) > 0))[-2]
    given["edges"][given["starts"][late]] = 1000
    (warning,) = search(given).warnings
    assert f"work-item {late} of group 0" in str(warning)
    given["frontier"][late + 1], given["starts"][late + 1] = 0, given["starts"][late] - 1
    with pytest.raises(ilref.Error, match=f"work-item {late} of group 0 passed"):
        search(given, max_iterations=500)


@pytest.mark.parametrize("pitch", [64, 41, 40, 3])
def test_chunks_of_bytes_whose_loops_end_apart(pitch, monkeypatch):
    source = """kernel void smooth(global uchar *text, global uint *sums, int pitch, int end) {
        int first = get_global_id(0) * pitch;
        uint sum = 0;
        for (int at = first; at < min(first + 40, end); at++) sum = sum * 3 + (text[at] ^ text[at + 2]);
        sums[get_global_id(0)] = sum;
    }"""
    made, end = counting(monkeypatch, strips.Strip, "fetch"), 62 * pitch + 7
    text = np.random.default_rng(3).integers(0, 256, end + 2, np.uint8)
    given = {"text": text, "sums": np.zeros(64, np.uint32), "pitch": pitch, "end": end}
    result = ilref.load(source).run(global_size=64, local_size=64, engine="native", **given)
    mixed = (text[:-2] ^ text[2:]).tolist()
    chunks = (mixed[first : first + 40] for first in range(0, 64 * pitch, pitch))
    assert result["sums"].tolist() == [sum(x * 3**k for k, x in enumerate(chunk[::-1])) % 2**32 for chunk in chunks]
    assert bool(made) == (pitch > 3)
    assert not result.warnings


@pytest.mark.parametrize("pitch", [64, 32, 30, 2, 0])
def test_bytes_stored_in_fours_keep_their_order_where_rows_straddle(pitch):
    source = """kernel void paint(global uchar *image, int pitch) {
        int x = get_global_id(0), y = get_global_id(1);
        vstore4((uchar4)(1, 2, 3, 4) + (uchar)(4 * x + 32 * y), 0, image + mad24(y, pitch, 4 * x));
    }"""
    expected, (y, x) = np.zeros(512, np.uint8), np.divmod(np.arange(64), 8)
    launch = {"global_size": (8, 8), "local_size": (8, 8), "engine": "native"}
    result = ilref.load(source).run(**launch, image=expected.copy(), pitch=pitch)
    for k in range(4):
        for at, byte in zip(y * pitch + 4 * x + k, (k + 1 + 4 * x + 32 * y) % 256, strict=True):
            expected[at] = byte
    assert np.array_equal(result["image"], expected)


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_a_word_of_a_constant_table_is_one_load(engine):
    source = "kernel void k(global int *a, constant int *table) { a[get_global_id(0)] = table[a[get_global_id(0)]]; }"
    table, places = np.arange(100, 112, dtype=np.int32), np.int32([*range(-2, 14)])
    result = ilref.load(source).run(global_size=16, a=places, table=table, engine=engine)
    assert result["a"].tolist() == [0, 0, *range(100, 112), 0, 0]
    places[:2] = 0
    (warning,) = ilref.load(source).run(global_size=16, a=places + 1, table=table, engine=engine).warnings
    assert "reads byte 48 " in str(warning)


@pytest.mark.parametrize("step", [256, 64, 48, 32, 3])
def test_a_loop_across_the_launch_needs_passes_only_if_its_steps_can_meet(step, monkeypatch):
    source = """kernel void across(global uint *a, uint step, uint count) {
        for (uint at = get_global_id(0); at < count; at += step) a[at] = a[at] * 3 + get_global_id(0);
    }"""
    plans, planned = [], function.planned
    monkeypatch.setattr(function, "planned", lambda *given: plans.append(planned(*given)) or plans[-1])
    expected = np.arange(700, dtype=np.uint32)
    given = {"a": expected.copy(), "step": step, "count": 700}
    result = ilref.load(source).run(global_size=64, local_size=64, engine="native", **given)
    for first in range(0, 700, step):
        some = expected[first : first + 64]
        some[:] = some * 3 + np.arange(len(some))
    assert np.array_equal(result["a"], expected)
    assert plans[0].in_passes == (step < 64 > plans[0].shape.width)


def test_a_few_groups_of_one_share_a_vector_if_they_loop(monkeypatch):
    source = """kernel void fold(global uint *a, global uint *sums) {
        uint sum = 0;
        for (uint k = 0; k < 50; k++) sum ^= a[a[get_global_id(0) * 50 + k]] << k;
        sums[get_global_id(0)] = sum;
    }"""
    made = counting(monkeypatch, function.Function, "_packed_place")
    a = np.random.default_rng(4).integers(0, 2000, 2000, np.uint32)
    given = {"a": a, "sums": np.zeros(40, np.uint32), "threads": 2}
    result = ilref.load(source).run(global_size=40, local_size=1, engine="native", **given)
    shifted = a[a].reshape(40, 50) << np.arange(50, dtype=np.uint32) % 32
    assert np.array_equal(result["sums"], np.bitwise_xor.reduce(shifted, 1))
    assert made
