"""Branches that one work-item of a group takes alone."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import engine

pytestmark = pytest.mark.usefixtures("each_cpu")

SUMS = """kernel void sums(global int *out, global int *in, int step) {{
    local int t[256];
    int me = get_local_id(0), id = get_global_id(0);
    t[me] = in[id];
    barrier(CLK_LOCAL_MEM_FENCE);
    if ({})
        for (int k = 1; k < 256; k++) t[(me + k) % 256] += t[(me + k - 1) % 256];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[id] = t[me];
}}"""
WORDS = np.random.default_rng(1).integers(0, 99, (2, 256), np.int32)


@pytest.fixture
def plans(monkeypatch):
    """Whether each function that is written has a solo."""
    found, function = [], engine.Function

    def noted(*given):
        made = function(*given)
        found.append(bool(made.wave._solos))
        return made

    monkeypatch.setattr(engine, "Function", noted)
    return found


def run(kernel, step=1):
    arguments = [np.zeros(512, np.int32), WORDS.ravel(), step]
    return kernel.run(global_size=512, local_size=256, arguments=arguments, engine="native")["out"].reshape(2, 256)


def in_lockstep(takers):
    t = WORDS.copy()
    for k in range(1, 256):
        t[:, (takers + k) % 256] += t[:, (takers + k - 1) % 256]
    return t


@pytest.mark.parametrize(
    ("condition", "taker"),
    [("me == 0", 0), ("!me", 0), ("me == get_local_size(0) - 1", 255), ("me % 16 == 1 && me / 16 == 2", 33)],
)
def test_one_work_item_goes_alone(condition, taker, plans):
    assert run(ilref.load(SUMS.format(condition))).tolist() == in_lockstep(np.array([taker])).tolist()
    assert plans == [True]


@pytest.mark.parametrize(("condition", "takers"), [("me / 2 == 0", [0, 1]), ("me == 0 || me == 40", [0, 40])])
def test_two_keep_in_step(condition, takers, plans):
    assert run(ilref.load(SUMS.format(condition))).tolist() == in_lockstep(np.array(takers)).tolist()
    assert plans == [False]


def test_an_argument_can_let_more_in(plans):
    kernel = ilref.load(SUMS.format("me < 64 && me * step == 0"))
    assert run(kernel, 1).tolist() == in_lockstep(np.array([0])).tolist()
    assert run(kernel, 1 << 27).tolist() == in_lockstep(np.array([0, 32])).tolist()
    assert plans == [True, False]
