"""Sharing a launch out among native threads."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ilref
from ilref.sim.native import dispatcher, host, task, threads
from tests.kernels import compute

ONE = "dcl_literal l0, 1, 0, 0, 0"
# Each work-item adds 1 to its own y, as often as its x says.
COUNT = compute(
    64,
    ONE,
    "mov r0, g[vAbsTidFlat.x]\nwhileloop\nbreak_logicalz r0.x",
    "iadd r0.x, r0.x, l0.x_neg(xyzw)\niadd r0.y, r0.y, l0.x\nendloop\nmov g[vAbsTidFlat.x]._y__, r0",
)
KERNEL = ilref.compile(COUNT)
# With the first the caller works too. With the second it could be deaf for too long, so a helper stands in.
each_limit = pytest.mark.parametrize("limit", [100, 2 * 10**9])
needs_posix = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers and fork")


@pytest.fixture(autouse=True)
def _threads_for_any_work(monkeypatch):
    monkeypatch.setattr(task, "WORTH_A_THREAD", 1)


def counts(groups):
    g = np.zeros((64 * groups, 4), np.int32)
    g[:, 0] = np.arange(len(g)) % 5
    return g


def python(script):
    start = f"import ilref, numpy as np, os, signal\nkernel = ilref.compile({COUNT!r})\n"
    return subprocess.run([sys.executable, "-c", start + script], capture_output=True, text=True, timeout=120)


@each_limit
@pytest.mark.parametrize(("count", "groups"), [(1, 700), (2, 3), (5, 5), (16, 1001), (70, 300)])
def test_each_work_item_runs_once_in_every_repeat(count, groups, limit):
    g = counts(groups)
    launch = KERNEL.prepare(groups=groups, g=g, threads=count, max_iterations=limit, engine="native")
    for turn in range(200):
        launch()
        time.sleep(0.0003 * (turn % 10 == 0))  # Helpers are met spinning, falling asleep and asleep.
    assert (g[:, 1] == 200 * g[:, 0]).all()


def test_launches_of_different_widths_take_turns_with_the_same_helpers():
    arrays = [counts(40) for _ in range(6)]
    ways = [(9, 100), (2, 10**9), (1, 10**9), (3, 100), (9, 10**9), (2, 100)]
    launches = [
        KERNEL.prepare(groups=40, g=g, threads=count, max_iterations=limit, engine="native")
        for g, (count, limit) in zip(arrays, ways, strict=True)
    ]
    for _ in range(500):
        for launch in launches:
            launch()
    assert all((g[:, 1] == 500 * g[:, 0]).all() for g in arrays)


@each_limit
def test_python_threads_launch_at_the_same_time(limit):
    def work(groups):
        g = counts(groups)
        for _ in range(50):
            KERNEL.run(groups=groups, g=g, threads=3, max_iterations=limit, engine="native", in_place=True)
        return (g[:, 1] == 50 * g[:, 0]).all()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, [500, 500, 501, 500] * 2))


def test_tables_that_are_used_again_point_to_the_new_arrays():
    first, second = counts(300), counts(300)
    for g in (first, second, second):
        KERNEL.run(groups=300, g=g, threads=3, engine="native", in_place=True)
    assert (first[:, 1] == first[:, 0]).all()
    assert (second[:, 1] == 2 * first[:, 0]).all()


@each_limit
def test_the_lowest_stray_is_named_whoever_met_it(limit):
    launch = KERNEL.prepare(groups=900, g=counts(101)[:-3], threads=8, max_iterations=limit, engine="native")
    for _ in range(20):
        assert {warning.message.split(" of g")[0] for warning in launch().warnings} == {"work-item 61"}
        assert all("of group 100 " in warning.message for warning in launch().warnings)


def test_a_launch_that_stopped_can_be_repeated():
    g = counts(900)
    launch = KERNEL.prepare(groups=900, g=g, threads=4, engine="native")
    launch()
    g[50_000, 0] = -1
    with pytest.raises(ilref.Error, match="work-item 16 of group 781"):
        launch()
    g[:] = counts(900)
    launch()
    assert (g[:, 1] == g[:, 0]).all()


def test_tallies_start_afresh_in_each_repeat():
    kernel = ilref.compile(compute(64, "dcl_raw_uav_id(0)", ONE, "uav_add_id(0) l0.y, l0.x"))
    total = np.zeros(3, np.uint32)
    launch = kernel.prepare(groups=1000, uav0=total, threads=4, engine="native")
    assert [launch()["uav0"].tolist() for _ in range(3)] == [[64_000 * k, 0, 0] for k in (1, 2, 3)]


def test_the_dispatcher_needs_no_library_on_aarch64():
    code = host.assembly(
        dispatcher.text(), host.cpu()._replace(triple="aarch64-linux-gnu", name="generic", features="")
    )
    assert set(re.findall(r"\bbl\s+(\w+)", code)) <= set(re.findall(r"^(\w+):", code, re.MULTILINE))


def test_the_work_is_done_when_the_system_gives_no_threads(monkeypatch):
    monkeypatch.setattr(threads, "_all", [])
    monkeypatch.setattr(threads, "_new_thread", lambda *_: -1)
    g = KERNEL.run(groups=900, g=counts(900), threads=8, max_iterations=100, engine="native")["g"]
    assert (g[:, 1] == g[:, 0]).all()


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({}, 8),
    ],
)
def test_a_containers_quota_limits_the_cores(monkeypatch, tmp_path, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(threads, "CGROUP", tmp_path)
    monkeypatch.setattr(threads, "_quota", threads._quota.__wrapped__)
    monkeypatch.setattr(host, "cores", lambda: 8)
    assert threads.cores() == expected


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux's list of threads")
def test_idle_helpers_sleep():
    def states():
        others = set(os.listdir("/proc/self/task")) - {str(each.native_id) for each in threading.enumerate()}
        return {Path(f"/proc/self/task/{other}/stat").read_text().rpartition(") ")[2][0] for other in others}

    KERNEL.run(groups=900, g=counts(900), threads=2, engine="native")
    assert any(time.sleep(0.05) or states() == {"S"} for _ in range(600))


@needs_posix
def test_a_forked_child_gets_helpers_of_its_own():
    finished = python("""
g = np.ones((64 * 900, 4), "i4")
launch = kernel.prepare(groups=900, g=g, threads=3, max_iterations=10**9, engine="native")
launch()
if not (child := os.fork()):
    launch()
    os._exit(int(g[:, 1].min()))
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), launch()["g"][:, 1].max())
""")
    assert (finished.stdout, finished.returncode) == ("3 3\n", 0)


@needs_posix
def test_an_interrupt_after_progress_leaves_the_launch_fit_to_repeat():
    """With the lower limit the caller works, and with the higher it waits."""
    finished = python("""
from ilref.progress import Progress
from ilref.sim.native import task
task._MOST_CLAIMS = 10**6
signal.signal(signal.SIGINT, signal.default_int_handler)
Progress.report = lambda self, fraction: is_long and 0 <= fraction < 1 and signal.raise_signal(signal.SIGINT)
g = np.zeros((64 * 50_000, 4), "i4")
for trips in (200_000, 10**9):
    launch = kernel.prepare(groups=50_000, g=g, threads=3, max_iterations=trips + 1, engine="native")
    g[:], is_long = trips, True
    try:
        launch()
    except KeyboardInterrupt:
        g[:], is_long = 1, False
        print(np.unique(launch()["g"][:, 1]))
""")
    assert (finished.stdout, finished.stderr) == ("[2]\n" * 2, "")


@needs_posix
def test_interrupts_at_any_moment_of_brief_launches_leave_the_helpers_free():
    finished = python("""
from ilref.sim.native import threads
signal.signal(signal.SIGALRM, signal.default_int_handler)
g = np.zeros((64 * 8, 4), "i4")
for limit in (10**5, 10**9):
    launch = kernel.prepare(groups=8, g=g, threads=3, max_iterations=limit, engine="native")
    launch()
    for turn in range(300):
        try:
            signal.setitimer(signal.ITIMER_REAL, 1e-4 + turn * 1e-6)
            while True:
                launch()
        except KeyboardInterrupt:
            pass
g[:] = 1
print(len(threads._all), np.unique(launch()["g"][:, 1]))
""")
    assert (finished.stdout, finished.stderr) == ("1 [2]\n", "")
