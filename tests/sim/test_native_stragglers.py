"""Loops that the native engine ends one work-item at a time."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import alone, plan

pytestmark = pytest.mark.usefixtures("each_cpu")

ROWS = """kernel void rows(global int *out, global int *starts, global int *places, global int *words) {
    int id = get_global_id(0), total = 0;
    for (int k = starts[id]; k < starts[id + 1]; k++)
        total = total * 3 + words[places[k]];
    out[id] = total;
}"""
LENGTHS = np.tile([1, 0, 900, 2, 3, 0, 1, 500] + [2] * 24, 4)
STARTS = np.int32([0, *np.cumsum(LENGTHS)])


@pytest.fixture
def tails(monkeypatch):
    """Those that are written, with work-items side by side whatever the costs."""
    written, finish, choose = [], alone.Alone.finish, plan.choose_width
    monkeypatch.setattr(alone.Alone, "finish", lambda *given: written.append(finish(*given)))
    monkeypatch.setattr(plan, "choose_width", lambda *given: choose(*given)._replace(width=16))
    return written


def run_rows(places, words, **options):
    arguments = {"out": np.zeros(128, np.int32), "starts": STARTS, "places": places, "words": words}
    return ilref.load(ROWS).run(global_size=128, local_size=64, engine="native", **arguments, **options)


def test_long_rows_among_short_ones(tails):
    rng = np.random.default_rng(1)
    places, words = rng.integers(0, 50, STARTS[-1], np.int32), rng.integers(0, 99, 50, np.int32)
    rows = np.split(words[places], STARTS[1:-1])
    expected = [sum(int(word) * 3**power for power, word in enumerate(row[::-1])) % 2**32 for row in rows]
    assert run_rows(places, words)["out"].view(np.uint32).tolist() == expected
    assert tails


@pytest.mark.usefixtures("tails")
def test_a_stray_load_late_in_a_long_row_is_warned_of():
    places = np.zeros(STARTS[-1], np.int32)
    places[STARTS[40] - 1] = 60
    (warning,) = run_rows(places, np.ones(50, np.int32)).warnings
    assert warning.line == 4
    assert "work-item 39 " in warning.message
    assert "byte 240" in warning.message


@pytest.mark.usefixtures("tails")
def test_each_work_item_has_its_own_count_of_iterations():
    places, words = np.zeros(STARTS[-1], np.int32), np.zeros(50, np.int32)
    assert not run_rows(places, words, max_iterations=910)["out"].any()  # Two rows of a wavefront add up to more.
    with pytest.raises(ilref.Error, match="work-item 2 "):
        run_rows(places, words, max_iterations=890, threads=1)
