"""Generated groups that loop, branch, meet and pass words through memory: the native engine against the NumPy engine.

The latter does each instruction for the whole group before the next, which is the order that must be kept.
"""

from functools import partial

import numpy as np
import pytest

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.builder import Builder
from ilref.ir.interface import Interface
from ilref.ir.memory import SCRATCH
from ilref.ir.nodes import Program
from ilref.sim.engines import Engines
from ilref.sim.job import Job
from ilref.sim.native import crowding, engine, host, plan, repeats, rows, stragglers, strips
from ilref.sim.native.widths import Choice, can_run_alone
from tests.sim.generated_groups import RESULTS, SIZES, TABLE, Generated
from tests.sim.test_native import PROGRAMS


@pytest.fixture(autouse=True)
def small_kernels_treated_as_large(monkeypatch):
    monkeypatch.setattr(engine, "FEWEST_PACKED", 20)
    monkeypatch.setattr(crowding, "_is_sparse", lambda *_: True)
    monkeypatch.setattr(plan.Plan, "loops_alike_in_any_order", lambda _: True)
    monkeypatch.setattr(stragglers, "TO_BEGIN", 4)
    monkeypatch.setattr(stragglers, "PATIENCE", 1)
    monkeypatch.setattr(rows, "_costs", lambda *_: rows.Costs(together=1, alone=0, to_begin=0))
    monkeypatch.setattr(strips, "TRIPS", 6)
    for name, value in (("SHORTEST_KERNEL", 0), ("SHORTEST", 3), ("PER_ARGUMENT", 0)):
        monkeypatch.setattr(repeats, name, value)


def assert_engines_agree(seed):
    generated = Generated(seed)
    expected, actual = (generated.outcome(name, 1000) for name in ("numpy", "native"))
    assert actual[0] == expected[0]
    assert actual[1] == expected[1]
    if isinstance(expected[0], dict) and generated.counters:
        most = generated.rng.randrange(1, 40)
        assert generated.outcome("native", most)[0] == generated.outcome("numpy", most)[0]


@pytest.mark.usefixtures("each_cpu")
@pytest.mark.parametrize("seed", range(2 * PROGRAMS))
def test_generated_groups(seed):
    assert_engines_agree(seed)


def forced_width(seed, analysis, cpu, _):
    """Every other kernel is turned, if it can be."""
    width = 1 if can_run_alone(analysis) and seed % 5 < 2 else cpu.lanes * (2, 4, 8)[seed % 3]
    return Choice(analysis, width, -1, scatters=seed % 2)


@pytest.mark.parametrize("seed", range(1000, 1000 + 2 * PROGRAMS))
def test_any_width_and_either_kind_of_gather(seed, monkeypatch):
    monkeypatch.setattr(plan, "choose_width", partial(forced_width, seed))
    monkeypatch.setattr(engine, "chosen_cpu", lambda: host.chosen_cpu()._replace(gathers_quickly=seed % 4 < 2))
    assert_engines_agree(seed)


def test_a_private_array_of_one_work_item_alone_is_its_own_at_its_end_too(monkeypatch):
    monkeypatch.setattr(plan, "choose_width", lambda analysis, *_: Choice(analysis, 1, -1, scatters=False))
    new = Builder()
    column, across_the_end = new.compute("column"), Access(SCRATCH, 4, 0, (0, 1))
    last = new.compute("add", *new.emit(ops.LOAD, (0,), Access(TABLE, 4)), 19)
    new.emit(ops.STORE, (last, column, column), across_the_end)
    new.emit(ops.BARRIER)
    new.emit(ops.STORE, (column, *new.emit(ops.LOAD, (last,), across_the_end)), Access(RESULTS, 8, 0, (0, 1)))
    buffers = {TABLE: np.zeros(1, np.uint32), RESULTS: np.ones((64, 2), np.uint32)}
    job = Job(1, 64, buffers, SIZES, 10, True, False, 1, lambda _: None)
    Engines(Program(Interface("cs"), new.out)).named("native").run(job)
    assert buffers[RESULTS].tolist() == [[column, 0] for column in range(64)]
