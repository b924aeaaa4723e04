"""Loads that the native engine leaves out, and branches that it makes into selects."""

import numpy as np
import pytest

import ilref
from ilref.ir import ops
from ilref.ir.nodes import If
from ilref.sim.native import engine, function

pytestmark = pytest.mark.usefixtures("each_cpu")

LEAST = """kernel void least(global int *out, global int *places, global int *words) {
    int id = get_global_id(0), least = 100;
    for (int k = id * 3; k < id * 3 + 3; k++)
        if (words[places[k]] < least - id % 2 * 200)
            least = words[places[k]];
    out[id] = least;
}"""


@pytest.fixture
def programs(monkeypatch):
    made = []
    monkeypatch.setattr(engine, "Function", lambda *given: made.append(function.Function(*given)) or made[-1])
    return lambda: [each.program for each in made]


def run(source, **arguments):
    return ilref.load(source).run(global_size=128, local_size=64, engine="native", **arguments)


def test_a_load_under_a_test_of_itself_is_made_once(programs):
    rng = np.random.default_rng(1)
    places, words = rng.integers(0, 50, 384, np.int32), rng.integers(0, 150, 50, np.int32)
    result = run(LEAST, out=np.zeros(128, np.int32), places=places, words=words)
    assert np.array_equal(result["out"][::2], words[places].reshape(-1, 3).min(1).clip(max=100)[::2])
    assert set(result["out"][1::2]) == {100}
    (program,) = programs()
    assert sum(not node.access.memory.is_read_only for node in program.instructions(ops.LOAD)) == 2
    assert sum(isinstance(node, If) for node in program.nodes()) == 1  # The loop's test.


def test_a_load_that_is_left_out_is_warned_of_for_those_who_reach_it():
    places = np.zeros(384, np.int32)
    places[[3 * 5, 3 * 70]] = 60, 77  # Odd work-items never take the branch.
    result = run(LEAST, out=np.zeros(128, np.int32), places=places, words=np.full(50, 7, np.int32))
    first, second = result.warnings
    assert (first.line, second.line) == (4, 5)
    assert "work-item 5 " in first.message
    assert "byte 240" in first.message
    assert "byte 308" in second.message


def test_a_load_sees_what_other_lanes_stored_in_the_other_arm():
    source = """kernel void pass(global int *a, global int *b) {
        int id = get_global_id(0), old = a[id];
        if (id & 1) a[id ^ 1] = old + 1000; else b[id] = a[id] - old;
    }"""
    result = run(source, a=np.arange(128, dtype=np.int32), b=np.zeros(128, np.int32))
    assert result["b"].tolist() == [1001, 0] * 64


@pytest.mark.parametrize("flag", ["flags[0]", "atomic_or(flags, 0)"])
def test_what_another_group_may_have_announced_is_loaded_again(flag, programs):
    source = f"""kernel void poll(global int *words, global int *flags) {{
        int id = get_global_id(0), word = words[id];
        if ({flag}) word += words[id];
        words[id] = flags[id + 1] = word;
    }}"""
    result = run(source, words=np.full(128, 3, np.int32), flags=np.ones(129, np.int32))
    assert set(result["words"]) == {6}
    assert sum(node.access.memory.number == 0 for node in programs()[0].instructions(ops.LOAD)) == 2


EITHER = """kernel void either(global uint *out, global uint *words, uint pitch) {
    uint id = get_global_id(1) * 8 + get_global_id(0);
    if (words[id] & 1) out[get_global_id(1) * pitch + get_global_id(0)] = id;
    else out[get_global_id(1) * pitch + get_global_id(0)] = id + 1000;
}"""


@pytest.mark.parametrize(("pitch", "stores"), [(8, 1), (11, 1), (3, 2), (0, 2)])
def test_both_arms_store_at_once_unless_work_items_share_a_place(pitch, stores, programs):
    words, expected = np.random.default_rng(2).integers(0, 9, 64, np.uint32), np.zeros(100, np.uint32)
    for is_odd in (1, 0):
        for item in np.flatnonzero(words % 2 == is_odd):
            expected[item // 8 * pitch + item % 8] = item + 1000 * (1 - is_odd)
    launch = {"global_size": (8, 8), "local_size": (8, 8), "engine": "native"}
    result = ilref.load(EITHER).run(**launch, out=np.zeros(100, np.uint32), words=words, pitch=pitch)
    assert np.array_equal(result["out"], expected)
    assert sum(1 for _ in programs()[0].instructions(ops.STORE)) == stores


def test_each_arm_of_one_store_has_its_own_warning():
    words = np.uint32(np.arange(128) == 103)
    launch = {"global_size": (8, 16), "local_size": (8, 8), "engine": "native"}
    result = ilref.load(EITHER).run(**launch, out=np.zeros(100, np.uint32), words=words, pitch=8)
    assert [(each.line, each.message.split(" writes ")[1][:8]) for each in result.warnings] == [
        (3, "byte 412"),
        (4, "byte 400"),
    ]
