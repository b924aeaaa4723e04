"""Loads from small tables, which the native engine keeps in vectors."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import engine, host, memory

pytestmark = pytest.mark.usefixtures("each_cpu")

COUNT = 8192
TYPES = {"uchar": np.uint8, "short": np.int16, "int": np.int32}
RNG = np.random.default_rng(3)


def kernel_for(kind="int", space="global", body="if (k % 5) out[me] = table[k + 1];"):
    head = f"kernel void look(global int *out, global int *keys, {space} {kind} *table)"
    return ilref.load(f"{head} {{ int me = get_global_id(0), k = keys[me]; {body} }}")


def check(kernel, length, dtype=np.int32, beyond=0):
    table, keys = RNG.integers(1, 1 << 31, length).astype(dtype), RNG.integers(-1, length - 1 + beyond, COUNT, np.int32)
    result = kernel.run(global_size=COUNT, arguments=[np.zeros(COUNT, np.int32), keys, table], engine="native")
    np.testing.assert_array_equal(result["out"], np.append(table, [0] * beyond)[keys + 1] * (keys % 5 != 0))
    assert bool(result.warnings) == bool(beyond)


@pytest.fixture
def lengths(monkeypatch):
    """Of the tables that loads are written for."""
    found, looked_up = set(), memory.looked_up
    monkeypatch.setattr(memory, "looked_up", lambda *given: found.add(given[3]) or looked_up(*given))
    return found


@pytest.mark.parametrize("space", ["global", "constant"])
@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("size", [16, 32, 96, 128, 144, 384, 640, 896, 1024, 1040])
def test_every_entry_is_found(size, kind, space):
    check(kernel_for(kind, space), size // np.dtype(TYPES[kind]).itemsize, TYPES[kind])


@pytest.mark.parametrize("length", [3, 8, 29])
def test_beyond_the_end_is_zero(length, lengths):
    check(kernel_for(), length, beyond=9)
    assert bool(lengths) == host.chosen_cpu().permutes


def test_a_table_that_grows_costs_one_more_compile(monkeypatch):
    kernel, texts, compiled = kernel_for(), [], engine.compiled
    monkeypatch.setattr(engine, "compiled", lambda *given: texts.append(given) or compiled(*given))
    for length in 8, 5, 20, 60, 200, 5000, 8:
        check(kernel, length)
    assert len(texts) == 1 + host.chosen_cpu().permutes


def test_a_table_may_change_between_prepared_launches():
    out, keys, table = np.zeros(COUNT, np.int32), np.ones(COUNT, np.int32), np.arange(8, dtype=np.int32)
    launch = kernel_for().prepare(global_size=COUNT, arguments=[out, keys, table], engine="native")
    for word in 7, 9:
        table[2] = word
        launch()
        assert (out == word).all()


@pytest.mark.parametrize("space", ["global", "constant"])
def test_a_table_that_is_part_of_the_output_is_not_copied(space, lengths):
    out, keys = np.zeros(COUNT, np.int32), np.zeros(COUNT, np.int32)
    kernel = kernel_for("int", space, body="out[0] = 6; out[me + 1] = table[k];")
    kernel.prepare(global_size=64, arguments=[out, keys, out[:4]], engine="native")()
    assert (out[:65] == 6).all() and not lengths
