"""Loops along each work-item's own row, of a matrix or of a graph, against the same loops in Python."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import strips, wavefront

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
    assert made or 0 <= pitch < length  # Rows that overlap may need passes instead.


def graph(count):
    rng = np.random.default_rng(2)
    starts = np.r_[0, rng.integers(0, 6, count).cumsum()].astype(np.uint32)
    edges, frontier = rng.integers(0, count, starts[-1], np.uint32), (rng.random(count) < 0.3).astype(np.uint8)
    return {"cost": 10 * np.arange(count, dtype=np.uint32), "starts": starts, "edges": edges, "frontier": frontier}


def search(given, **more):
    return ilref.load(SEARCH).run(global_size=64, local_size=64, engine="native", **given, **more)


def test_the_few_that_have_work_stay_in_lockstep(monkeypatch):
    made, given = counting(monkeypatch, wavefront.Wavefront, "_enlist"), graph(64)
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
