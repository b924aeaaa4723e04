"""Loads whose lanes are in no even order, but the same distances apart in every wavefront."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import anywhere, wavefront

pytestmark = pytest.mark.usefixtures("each_cpu")

GROUP = 256
COLUMNS = np.arange(GROUP)
# Each is both C and Python.
FIXED = [
    "me ^ 5",
    "255 - me",
    "(me & ~3) | ((me + 1) & 3)",
    "((me >> 2) + 1 & 3) * 4 + (me & 3)",
    "me + (me & me >> 1 & 3)",
]
CHANGING = ["me % 7", "me * me >> 6", "me ^ (me >> 7)"]


def run(index, data, taken="1"):
    kind = {"B": "uchar", "H": "ushort", "i": "int", "d": "double"}[data.dtype.char]
    source = f"""kernel void pick(global {kind} *out, global {kind} *in) {{
        int me = get_local_id(0);
        if ({taken}) out[get_global_id(0)] = in[get_group_id(0) * 3 + ({index})];
    }}"""
    arguments = [np.zeros(2 * GROUP, data.dtype), data]
    return ilref.load(source).run(global_size=2 * GROUP, local_size=GROUP, arguments=arguments, engine="native")


def places(index):
    return np.add.outer([0, 3], eval(index, {"me": COLUMNS})).ravel()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float64])
@pytest.mark.parametrize("index", FIXED + CHANGING)
def test_each_lane_gets_its_own_element(index, dtype):
    data = np.random.default_rng(0).integers(1, 256, places(index).max() + 1).astype(dtype)
    result = run(index, data)
    np.testing.assert_array_equal(result["out"], data[places(index)])
    assert not result.warnings


@pytest.mark.parametrize("index", FIXED)
@pytest.mark.parametrize("taken", ["1", "me % 4"])
def test_those_beyond_the_end_get_zero(index, taken):
    data = np.arange(1, places(index).max(), dtype=np.int32)
    is_taken = np.tile(eval(taken, {"me": COLUMNS}) + 0 * COLUMNS, 2) != 0
    result = run(index, data, taken)
    np.testing.assert_array_equal(result["out"], np.append(data, [0, 0])[places(index)] * is_taken)
    assert bool(result.warnings) == (is_taken & (places(index) >= len(data))).any()


@pytest.mark.parametrize("index", [*FIXED[:3], CHANGING[1]])
def test_only_a_pattern_that_changes_is_gathered(index, monkeypatch):
    gathers, load = [], anywhere._load
    monkeypatch.setattr(anywhere, "_load", lambda *given: gathers.append(given) or load(*given))
    run(index, np.zeros(2048, np.int32))
    assert bool(gathers) == (index in CHANGING)


@pytest.mark.parametrize(
    "index", ["id >> 2", "id / 32 * 64 + id % 32", "id + " + " + ".join(f"(n ^ {k})" for k in range(12))]
)
def test_an_index_that_follows_the_global_id_needs_no_guess(index, monkeypatch):
    monkeypatch.setattr(wavefront.Wavefront, "_probe", lambda *_: pytest.fail("it is guessed"))
    head = "kernel void pick(global int *out, global int *in, uint n)"
    kernel = ilref.load(f"{head} {{ uint id = get_global_id(0); out[id] = in[{index}]; }}")
    arguments = [np.zeros(512, np.int32), np.arange(1024, dtype=np.int32), 5]
    found = kernel.run(global_size=512, local_size=GROUP, arguments=arguments, engine="native")["out"]
    np.testing.assert_array_equal(found, eval(index.replace("/", "//"), {"id": np.arange(512), "n": 5}))
