"""Times what a launch costs beyond its work, and how it scales with threads.

Usage: python tests/benchmarks/launches.py [costs] [scaling] [ceiling] [contention]
Each figure is the least of many, so that another program's load shows little.
"""

import ctypes
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from timeit import repeat

import numpy as np
from by_hand import built

import ilref
from ilref.sim.native import task
from ilref.sim.native.threads import cores

SCALE = "il_cs_2_0\ndcl_num_thread_per_group 64\nadd g[vAbsTidFlat.x], g[vAbsTidFlat.x], g[vAbsTidFlat.x]\nend"
SOURCE = """
kernel void saxpy(global float *y, global const float *x, float a) {
    int i = get_global_id(0);
    y[i] += a * x[i];
}
kernel void chain(global float *y, int n) {
    float v = y[get_global_id(0)];
    for (int k = 0; k < n; k++) v = v * 0.5f + 1.0f;
    y[get_global_id(0)] = v;
}
kernel void straight(global float *y) {
    float v = get_global_id(0);
    v = sin(v) + cos(v * 0.5f); v = sin(v) + cos(v * 0.5f); v = exp(v) + log(v + 3.0f);
    if (v == 12345.0f) y[0] = v;
}
kernel void mandelbrot(global int *out, int side) {
    int i = get_global_id(0), k = 0;
    float a = (i % side) * 3.0f / side - 2.0f, b = (i / side) * 3.0f / side - 1.5f, x = 0, y = 0;
    for (; k < 1000 && x * x + y * y < 4.0f; k++) { float t = x * x - y * y + a; y = 2 * x * y + b; x = t; }
    out[i] = k;
}
kernel void tiles(global float *y, int n) {
    local float tile[256];
    int me = get_local_id(0);
    float v = y[get_global_id(0)];
    for (int k = 0; k < n; k++) {
        tile[me] = v;
        barrier(CLK_LOCAL_MEM_FENCE);
        v = v * 0.25f + tile[255 - me] * 0.5f + 1.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    y[get_global_id(0)] = v;
}
kernel void spread(global int *sums, global const int *places) {
    global int *sum = sums + places[get_global_id(0)];
    int old, now;
    do now = as_int(as_float(old = *sum) + 1); while (atomic_cmpxchg(sum, old, now) != old);
}
"""


def kernel(name):
    return ilref.compile(ilref.from_opencl(SOURCE, name))


def floats(count):
    return np.ones(count, np.float32)


def least(function, times):
    function()
    return min(repeat(function, number=1, repeat=times))


def after_a_rest(function):
    """The median, as this is the time that the system takes to wake sleeping threads."""
    return np.median(repeat(function, setup=partial(time.sleep, 0.002), number=1, repeat=200))


def costs():
    scale, saxpy, chain, tiles = ilref.compile(SCALE), kernel("saxpy"), kernel("chain"), kernel("tiles")
    small = {"global_size": 64, "y": floats(64), "x": floats(64), "a": 0.0, "engine": "native"}
    for what, function in {
        "`run`, IL": partial(scale.run, groups=1, g=np.zeros(256, np.float32), engine="native"),
        "`run`, OpenCL arguments": partial(saxpy.run, **small),
        "Prepared, IL": scale.prepare(groups=1, g=np.zeros(256, np.float32), engine="native"),
        "Prepared, OpenCL arguments": saxpy.prepare(**small),
    }.items():
        yield f"{what}, 64 work-items", f"{least(function, 5000) * 1e6:.1f} µs"
    worth, task.WORTH_A_THREAD = task.WORTH_A_THREAD, 1  # Or so little work would get one thread.
    for threads in sorted({1, cores()}):
        items = 256 * threads
        given = {"global_size": items, "local_size": 256, "y": floats(items), "threads": threads, "engine": "native"}
        for what, launch in {
            "no loop": saxpy.prepare(x=floats(items), a=0.0, **given),
            "a short loop": chain.prepare(n=2, **given),
            "a short loop that may run for minutes": tiles.prepare(n=1, max_iterations=10**9, **given),
        }.items():
            figures = f"{least(launch, 5000) * 1e6:.1f} µs, or {after_a_rest(launch) * 1e6:.0f} µs after a rest"
            yield f"Prepared, {what}, threads={threads}", figures
    task.WORTH_A_THREAD = worth


def scaling():
    counts = sorted({*(2**k for k in range(cores().bit_length())), cores()})
    for name, given in {
        "chain": {"global_size": 1 << 18, "y": floats(1 << 18), "n": 2000},
        "straight": {"global_size": 1 << 22, "y": floats(1024)},
        "mandelbrot": {"global_size": 1 << 20, "out": np.zeros(1 << 20, np.int32), "side": 1024},
        "tiles": {"global_size": 1 << 18, "local_size": 256, "y": floats(1 << 18), "n": 1000},
    }.items():
        made = kernel(name)
        one, *others = (least(made.prepare(threads=threads, engine="native", **given), 15) for threads in counts)
        gains = (f"{one / seconds:.2f} times on {threads}" for threads, seconds in zip(counts[1:], others, strict=True))
        yield name, ", ".join([f"{one * 1e3:.1f} ms on one thread", *gains])


def ceiling():
    """What the cores themselves gain on the tiles, when each runs C that shares nothing. It needs `cc`."""
    tiles = built("tiles", "-march=native", "-mprefer-vector-width=512", "-ffp-contract=off").tiles
    y = np.random.default_rng(0).random(1 << 18, np.float32)
    expected = kernel("tiles").run(global_size=len(y), local_size=256, y=y, n=9)["y"]
    tiles(y.ctypes, ctypes.c_long(len(y)), 9)
    assert np.array_equal(y, expected)

    def on(threads):
        rows = [y.copy() for _ in range(threads)]
        with ThreadPoolExecutor(threads) as pool:
            return least(lambda: list(pool.map(lambda row: tiles(row.ctypes, ctypes.c_long(len(y)), 1000), rows)), 15)

    one = on(1)
    yield "tiles in C", f"{one * 1e3:.1f} ms on one thread, {cores() * one / on(cores()):.2f} times on {cores()}"


def contention():
    """Work-items add to floats in random places. The first launches of a kernel get all the threads."""
    for count in (1 << 8, 1 << 14, 1 << 22):
        places = np.random.default_rng(0).integers(0, count, 1 << 20, np.int32)
        launch = kernel("spread").prepare(global_size=len(places), sums=floats(count), places=places, engine="native")
        first, _, later = (least(launch, times) for times in (5, 30, 5))
        yield f"Sums in {count:,} places", f"{first * 1e3:.1f} ms at first, and {later * 1e3:.1f} ms after 40 launches"


if __name__ == "__main__":
    print("| What | Figure |\n|---|---|")
    for section in (costs, scaling, ceiling, contention):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            for what, figure in section():
                print(f"| {what} | {figure} |", flush=True)
