"""Loops that a work-item may run by itself if nobody else touches its row, against lockstep written out in Python."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import row_survey, row_vectors
from tests.sim.test_native_rows import counting

pytestmark = pytest.mark.usefixtures("each_cpu")

SOURCE = """kernel void rows(global uint *a, global uint *b, global uint *starts, global uint *ends) {{
    uint me = get_global_id(0), end = ends[me];
    for (uint k = starts[me]; k < end; k++) a[k] = {};
}}"""
UPDATES = {
    "me + k": lambda a, b, me, k: me + k,
    "b[k + 1] * 3 + k": lambda a, b, me, k: b[k + 1] * 3 + k,
    "a[k] * 3 + b[k + 1]": lambda a, b, me, k: a[k] * 3 + b[k + 1],
    "a[k - 1] * 3 + b[k]": lambda a, b, me, k: a[k - 1] * 3 + b[k],
    "a[k + 1] + b[b[k]]": lambda a, b, me, k: a[k + 1] + b[b[k]],
}
RNG = np.random.default_rng(3)
APART = np.uint32(2 + 50 * np.arange(64))
LAYOUTS = {
    "apart": (APART, RNG.integers(0, 48, 64)),
    "touching": (APART, np.full(64, 50)),
    "the last two overlap": (np.r_[APART[:63], APART[62] + 5], np.full(64, 40)),
    "the last is inside the first": (np.r_[APART[:63], 9], np.r_[40, np.zeros(62), 20]),
    "out of order": (APART[::-1], RNG.integers(0, 48, 64)),
    "one is busy": (APART, np.r_[np.zeros(63), 45]),
}


def launch(starts, lengths, words=3300):
    a, b = np.random.default_rng(4).integers(0, 99, (2, words), np.uint32)
    return {"a": a, "b": b, "starts": np.uint32(starts), "ends": np.uint32(starts + lengths)}


def run(update, given, **more):
    return ilref.load(SOURCE.format(update)).run(global_size=64, local_size=64, **{"engine": "native", **given, **more})


@pytest.mark.parametrize("update", UPDATES)
def test_rows_give_what_lockstep_does_whether_or_not_they_meet(update):
    kernel = ilref.load(SOURCE.format(update))
    for name, layout in LAYOUTS.items():
        given = launch(*layout)
        a, b, starts, ends = (array.copy() for array in given.values())
        for trip in range(50):
            active = np.flatnonzero(starts + trip < ends)
            places = starts[active] + trip
            for place, word in zip(places, UPDATES[update](a, b, active, places), strict=True):
                a[place] = word
        result = kernel.run(global_size=64, local_size=64, engine="native", **given)
        assert np.array_equal(result["a"], a), name
        assert not result.warnings, name


@pytest.mark.parametrize(("name", "is_fit"), [("apart", True), ("touching", True), ("the last two overlap", False)])
def test_only_rows_that_are_apart_go_by_themselves(name, is_fit, monkeypatch):
    monkeypatch.setattr(row_vectors.RowVectors, "run", lambda *_: None)
    given = launch(*LAYOUTS[name])
    assert np.array_equal(run("a[k] * 3 + b[k + 1]", given)["a"], given["a"]) == is_fit


@pytest.mark.parametrize("beyond", [0, 1, 20])
def test_a_row_that_leaves_its_buffer_is_warned_of(beyond):
    given = launch(APART, np.full(64, 45), words=APART[-1] + 45 - beyond)
    native, plain = (run("me + b[k]", given, engine=engine) for engine in ("native", "numpy"))
    assert np.array_equal(native["a"], plain["a"])
    assert [*map(str, native.warnings)] == [*map(str, plain.warnings)]
    assert bool(native.warnings) == bool(beyond)


@pytest.mark.parametrize("update", ["me + k", "a[k - 1] * 3 + b[k]"])
def test_a_row_counts_against_the_limit_on_iterations(update):
    given = launch(APART, np.r_[np.full(9, 3), 47, np.full(54, 3)])
    run(update, given, max_iterations=48)
    with pytest.raises(ilref.Error, match="work-item 9 of group 0 passed 47 iterations"):
        run(update, given, max_iterations=47)


def test_a_row_is_taken_from_another_that_all_read(monkeypatch):
    source = """kernel void eliminate(global float *m, uint side) {
        uint row = get_global_id(0);
        float factor = m[row * side];
        if (row) for (uint k = 1; k < side; k++) m[row * side + k] -= factor * m[k];
    }"""
    made = counting(monkeypatch, row_survey.Survey, "is_fit")
    m = np.float32(RNG.integers(0, 9, (64, 70)))
    found = ilref.load(source).run(global_size=64, local_size=64, engine="native", m=m, side=70)["m"]
    m[1:, 1:] -= m[1:, :1] * m[0, 1:]
    assert np.array_equal(found, m)
    assert made
