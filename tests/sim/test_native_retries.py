"""Loops that retry `atomic_cmpxchg`. The native engine lets work-items take turns where lockstep could not show."""

import numpy as np
import pytest

import ilref
from ilref.sim.native import plan, wavefront

pytestmark = pytest.mark.usefixtures("each_cpu")

COUNT, PLACES = 384, 3
RNG = np.random.default_rng(2)
KEYS, TERMS = RNG.integers(0, PLACES, COUNT, np.int32), RNG.integers(0, 3, COUNT, np.int32)
HEAD = """#define NEXT(x) ((x) * 3 + v)
#define SWAP atomic_cmpxchg(p, old, NEXT(old))
kernel void add(global int *sums, global int *seen, global int *keys, global int *terms) {
    int me = get_global_id(0), v = terms[me], old, now, tries = 0;
    volatile global int *p = sums + keys[me];"""
IN_TURN = [
    "do old = *p; while (SWAP != old);",
    "now = *p; do { old = now; now = SWAP; } while (now != old);",
    "old = *p; while ((now = SWAP) != old) old = now;",
    "old = 0; for (;;) { now = SWAP; if (now == old) break; old = *p; }",
    "old = *p; int n = NEXT(old); while ((now = atomic_cmpxchg(p, old, n)) != old) { old = now; n = NEXT(old); }",
]
IN_LOCKSTEP = [
    "do { old = *p; tries++; } while (SWAP != old);",
    "old = v; while ((now = SWAP) != old) old = now;",
    "do { old = *p; if (old % 5 == v) break; } while (SWAP != old);",
    "do { old = *p; v = sums[1]; } while (SWAP != old);",
    "old = *p; int next = old; while ((now = atomic_cmpxchg(p, old, next + v)) != old) { old = now; next = old - 1; }",
    "do old = *p; while (atomic_cmpxchg(p, old, old + v) > old);",
    "do { int was = *p; now = atomic_cmpxchg(p, was, was + v) - was; old = *p; } while (now);",
    "for (;;) { old = *p; if (atomic_cmpxchg(p, old, old + v) == old) { old = *p; break; } }",
    "do old = *p; while (atomic_cmpxchg(p, old, old + terms[old + me]) != old);",
    "old = 63 - me; while (atomic_cmpxchg(sums, old, old + 1) != old);",
]


@pytest.fixture
def found(monkeypatch):
    loops, retries_in = [], plan.retries_in
    monkeypatch.setattr(plan, "retries_in", lambda *given: loops.extend(retries_in(*given)) or loops)
    return loops


def run(loop, count, group, engine="native", keys=KEYS):
    arguments = [np.zeros(PLACES, np.int32), np.zeros(count, np.int32), keys, TERMS]
    kernel = ilref.load(f"{HEAD} {loop} seen[me] = old + tries; }}")
    return kernel.run(global_size=count, local_size=group, arguments=arguments, engine=engine, threads=1)


@pytest.mark.parametrize("group", [4, 64, 192])
@pytest.mark.parametrize("loop", IN_TURN)
@pytest.mark.parametrize("at_once", [True, False])
def test_updates_come_in_the_order_of_the_work_items(loop, group, at_once, found, monkeypatch):
    monkeypatch.setattr(wavefront, "is_better_in_turn", lambda _: at_once)
    sums, seen = [0] * PLACES, []
    for key, term in zip(KEYS, TERMS.tolist(), strict=True):
        seen.append(sums[key])
        sums[key] = (sums[key] * 3 + term) % 2**32
    for engine in "native", "numpy":
        result = run(loop, COUNT, group, engine)
        assert [result[name].view(np.uint32).tolist() for name in ("sums", "seen")] == [sums, seen]
    assert found


@pytest.mark.parametrize("loop", IN_LOCKSTEP)
def test_a_loop_that_could_tell_stays_in_lockstep(loop, found):
    ours, theirs = (run(loop, 64, 64, engine) for engine in ("native", "numpy"))
    assert [ours[name].tolist() for name in ("sums", "seen")] == [theirs[name].tolist() for name in ("sums", "seen")]
    assert not found


def test_a_word_out_of_range_is_warned_of():
    keys = np.where(np.arange(COUNT) == 70, PLACES, KEYS).astype(np.int32)
    ours, theirs = (run(IN_TURN[0], COUNT, 64, engine, keys) for engine in ("native", "numpy"))
    assert ours.warnings and list(map(str, ours.warnings)) == list(map(str, theirs.warnings))
