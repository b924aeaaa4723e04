"""Which engine runs a launch that names none. The clock is a counter, so no test depends on the machine's speed."""

import itertools

import numpy as np
import pytest

import ilref
from ilref.sim import budget, price, trial
from ilref.sim.native import objects
from tests.kernels import compute

# Each iteration overwrites, adds atomically, and writes partly out of range.
LOOP = compute(
    64,
    "dcl_raw_uav_id(0)\ndcl_cb cb0[1]\ndcl_literal l0, -1, 1, 4, 0\nmov r0, cb0[0]\nishl r1.x, vAbsTidFlat.x, l0.z",
    "whileloop\nbreak_logicalz r0.x\niadd r0.x, r0.x, l0.x\nuav_add_id(0) l0.w, l0.y",
    "iadd g[vAbsTidFlat.x], g[vAbsTidFlat.x], l0.y\niadd r2.x, r1.x, cb0[0].y\nuav_raw_store_id(0) mem, r2.x, r0.x",
    "endloop",
)


@pytest.fixture(autouse=True)
def _ticks(monkeypatch):
    """A tenth of a millisecond passes with each look at the clock, and so with each of NumPy's iterations."""
    monkeypatch.setattr(budget, "monotonic", itertools.count(0, 1e-4).__next__)
    monkeypatch.setattr(price, "monotonic", budget.monotonic)
    monkeypatch.setattr(trial, "monotonic", lambda: 0)
    monkeypatch.setattr(price, "slowness", lambda: 1)
    monkeypatch.setattr("ilref.sim.native.host.expected_seconds", lambda text: 0.1 * ("define void @work" in text))


def run(trips, rows=64, groups=1, kernel=None, **options):
    g, uav = np.zeros((max(rows, 64 * groups), 4), np.int32), np.zeros(rows, np.int32)
    given = {"g": g, "uav0": uav, "cb0": np.int32([trips, 4 * rows - 40, 0, 0])}
    result = (kernel or ilref.compile(LOOP)).run(groups=groups, in_place=True, **given, **options)
    assert (g[: 64 * groups] == trips).all()
    assert not g[64 * groups :].any()
    assert uav[0] == 64 * groups * trips
    return result.engine


@pytest.mark.parametrize("rows", [64, 1 << 21])
@pytest.mark.parametrize(("trips", "engine"), [(3, "numpy"), (500, "numpy"), (5000, "native")])
def test_only_a_long_loop_moves_over_however_large_its_buffers(rows, trips, engine):
    assert run(trips, rows) == engine


def test_a_counted_loop_moves_over_within_its_first_trips():
    assert run(5000) == "native"
    assert budget.monotonic() < 0.002


def test_a_count_says_nothing_of_a_loop_that_has_another_way_out():
    early = "dcl_literal l1, 20, 0, 0, 0\nult r4.x, l1.x, g[0].x\nbreak_logicalnz r4.x\nendloop"
    given = {"g": np.zeros((64, 4), np.int32), "uav0": np.zeros(64, np.int32), "cb0": np.int32([10**6, 0, 0, 0])}
    result = ilref.compile(LOOP.replace("endloop", early)).run(groups=1, **given)
    assert (result.engine, result["g"][0, 0]) == ("numpy", 21)


def test_a_slower_machine_gives_numpy_longer(monkeypatch):
    assert run(2000) == "native"
    monkeypatch.setattr(price, "slowness", lambda: 3)
    assert run(2000) == "numpy"


def test_writes_too_many_to_note_are_undone(monkeypatch):
    """Each iteration adds 1 to other rows, in some work-items only."""
    monkeypatch.setattr(trial, "_LONGEST_JOURNAL", 20_000)
    body = (
        "dcl_literal l0, 64, 1, 6400, 0\nmov r0, vAbsTidFlat.x\nwhileloop\nige r1.x, r0.x, l0.z\nbreak_logicalnz r1.x",
        "and r1.x, r0.x, l0.y\nif_logicalnz r1.x\niadd g[r0.x], g[r0.x], l0.y\nendif\niadd r0.x, r0.x, l0.x\nendloop",
    )
    result = ilref.compile(compute(64, *body)).run(groups=1, g=np.zeros((1 << 17, 4), np.int32))
    assert result.engine == "native"
    assert result["g"][:6404, 3].tolist() == [0, 1] * 3200 + [0] * 4


def test_the_pace_of_its_start_moves_a_launch_over_before_the_price_is_spent(monkeypatch):
    monkeypatch.setattr(budget, "_LEAST_PER_ITEM", 0)
    monkeypatch.setattr("ilref.sim.arrays._WORK_ITEMS", 64)
    assert run(100, groups=100) == "native"
    assert budget.monotonic() < 0.05


def test_repeated_launches_move_over_and_another_variant_starts_again():
    kernel = ilref.compile(LOOP)
    used = [run(100, kernel=kernel) for _ in range(20)]
    assert used[:8] == ["numpy"] * 8
    assert used[-5:] == ["native"] * 5
    beyond_its_end = {"g": np.zeros(256, np.int32), "uav0": np.zeros(1, np.int32), "cb0": np.int32([1])}
    assert kernel.run(groups=1, **beyond_its_end).engine == "numpy"


def test_code_on_disk_is_used_sooner(monkeypatch, tmp_path):
    monkeypatch.delenv("ILREF_CACHE")
    monkeypatch.setattr(objects, "cache_folder", lambda: str(tmp_path))
    assert [run(500), run(1, engine="native"), run(500), run(3)] == ["numpy", "native", "native", "numpy"]


def test_lds_is_carried_by_numpy_and_refused_by_the_others():
    kernel = ilref.compile(compute(1, "dcl_lds_id(1) 4\nlds_load_id(1) r0.x, r1.0\nmov g[0], r0.x"))
    given = {"groups": 1, "g": np.zeros(4, np.int32), "lds": np.full((1, 1), 7, np.int32)}
    assert kernel.run(**given)["g"].tolist() == [7] * 4
    with pytest.raises(ilref.Error, match="only the NumPy engine"):
        kernel.run(engine="native", **given)


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("rows", [8, 1 << 14])
def test_an_output_that_an_input_shares_is_undone(monkeypatch, rows, in_place):
    """Each pixel adds 1 to itself, after as many trips as its `y` says. NumPy finishes the first rows."""
    monkeypatch.setattr("ilref.sim.arrays._WORK_ITEMS", 64)
    kernel = ilref.compile(
        "il_ps_2_0\ndcl_input_position_interp(linear_noperspective) vWinCoord0.xy__\ndcl_output_generic o0\n"
        "dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)\n"
        "dcl_literal l0, 1.0, 0, 0, 0\nsample_resource(0)_sampler(0) r0, vWinCoord0\n"
        "whileloop\nge r1.x, r1.y, r0.y\nbreak_logicalnz r1.x\nadd r1.y, r1.y, l0.x\nendloop\nadd o0, r0, l0.xyyy\nend"
    )
    data = np.zeros((rows, 64, 4), np.float32)
    data[7, :, 1] = 5000
    result = kernel.run(domain=(64, 8), o0=data, i0={"data": data, "shares": "o0"}, in_place=in_place)
    assert result.engine == "native"
    assert (result["o0"][:8, :, 0] == 1).all()


# Work-item n adds 1 to row `n * cb0[0].x`, and then to the first word of the row after.
STRAIGHT = compute(
    64,
    "dcl_cb cb0[1]\ndcl_literal l0, 1, 0, 0, 0\nimul r0.x, vAbsTidFlat.x, cb0[0].x",
    "iadd g[r0.x], g[r0.x], l0.x\niadd g[r0.x+1].x, g[r0.x+1].x, l0.x",
)


def run_straight(groups, pitch):
    """The last two groups are out of range."""
    g = np.zeros((64 * (groups - 2) * pitch, 4), np.int32)
    result = ilref.compile(STRAIGHT).run(groups=groups, g=g, cb0=np.int32([pitch, 0, 0, 0]), in_place=True)
    expected = np.zeros_like(g)
    expected[::pitch], expected[1::pitch, 0] = 1, 1
    assert (g == expected).all()
    return result.engine


@pytest.mark.parametrize("pitch", [2, 9])
@pytest.mark.parametrize(("groups", "engine"), [(10, "numpy"), (3000, "native")])
def test_a_launch_without_loops_is_judged_by_its_pace(monkeypatch, groups, pitch, engine):
    monkeypatch.setattr("ilref.sim.arrays._WORK_ITEMS", 64)
    assert run_straight(groups, pitch) == engine
    assert budget.monotonic() < 0.05


def test_without_loops_only_the_first_writes_are_noted(monkeypatch):
    monkeypatch.setattr("ilref.sim.arrays._WORK_ITEMS", 64)
    monkeypatch.setattr(trial, "_LONGEST_JOURNAL", 60_000)
    assert run_straight(30, 2) == "numpy"


def test_undoing_leaves_what_another_thread_wrote_between_the_places():
    units = np.arange(10, dtype=np.uint32)
    undo = trial._Undo({}, 3, has_loops=False)
    undo.note(units, np.array([2, 6, 9]), (0, 1))
    units[:] = 99
    undo.restore()
    assert units.tolist() == [99, 99, 2, 3, 99, 99, 6, 7, 99, 9]
