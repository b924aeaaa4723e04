"""The choice of how many threads a repeated launch gets, against made-up times."""

from itertools import cycle

import numpy as np
import pytest

import ilref
from ilref.sim.native import task
from ilref.sim.native.trials import trials


def chosen(most, seconds, launches=400):
    """`seconds` takes the threads and the number of the launch."""
    choices = trials(most)
    counts = [next(choices)]
    for number in range(launches - 1):
        counts.append(choices.send(seconds(counts[-1], number)))
    return counts


@pytest.mark.parametrize("most", [2, 7, 16])
def test_work_that_scales_keeps_its_threads_and_pays_little_for_trials(most):
    counts = chosen(most, lambda threads, _: 1 / threads)
    assert counts[:8] == [most] * 8
    assert sum(1 / count for count in counts) < 1.04 * len(counts) / most


@pytest.mark.parametrize(
    ("times", "best"),
    [
        ({2: 3, 1: 2}, 1),
        ({16: 10, 8: 11, 4: 12, 2: 12, 1: 6}, 1),
        ({16: 10, 8: 6, 4: 9}, 8),
        ({4: 10, 2: 9.5, 1: 9.5}, 4),
    ],
)
def test_fewer_threads_are_kept_if_they_are_clearly_quicker(times, best):
    counts = chosen(max(times), lambda threads, _: times[threads])
    assert counts[-100:] == [best] * 100


def test_launches_that_become_light_during_a_trial_do_not_mislead_it():
    assert chosen(2, lambda threads, number: (100 if number < 8 else 1) / threads)[12:30] == [2] * 18


def test_all_threads_come_back_when_the_work_grows():
    counts = chosen(2, lambda threads, number: threads if number < 20 else 100 / threads)
    assert counts[19:23] == [1, 1, 2, 2]


@pytest.mark.parametrize("limit", [100, 2 * 10**9])
def test_no_update_is_lost_as_the_threads_change(limit, monkeypatch):
    source = """kernel void tickets(global uint *counts, global uint *last) {
        for (uint k = 0; k < counts[7]; k++) last[get_global_id(0)] = atomic_inc(counts + get_global_id(0) % 7);
    }"""
    asked = []
    monkeypatch.setattr(task, "WORTH_A_THREAD", 1)
    monkeypatch.setattr(task, "trials", lambda most: (asked.append(n) or n for n in cycle([most, 1, 2, 1, 3])))
    counts, last = np.uint32([0] * 7 + [3]), np.zeros(7 * 4096, np.uint32)
    given = {"counts": counts, "last": last, "threads": 4, "max_iterations": limit, "engine": "native"}
    launch = ilref.load(source).prepare(global_size=len(last), local_size=64, **given)
    for _ in range(50):
        launch()
    assert counts[:7].tolist() == [50 * 3 * 4096] * 7
    assert len(asked) == 51
