"""Times the native engine against PoCL on the same kernels, inputs and threads, host array to host array.

Usage: python tests/benchmarks/against_pocl.py [NAME ...]
Needs `pyopencl`, and PoCL registered as an OpenCL platform (see book/benchmarks.md).
"""

import math
import os
import sys
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import workloads

import ilref

os.environ |= {"POCL_KERNEL_CACHE": "0", "PYOPENCL_NO_CACHE": "1"}  # Both sides compile from nothing.
import pyopencl as cl

ROUNDS = 9


def seconds(function):
    start = perf_counter()
    function()
    return perf_counter() - start


def pocl_runner(queue, workload, kernel, arrays):
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
    program = cl.Program(queue.context, workload.source("cl")).build().run
    buffers = [cl.Buffer(queue.context, flags, hostbuf=array) for array in arrays]
    local = (math.prod(kernel.ir.interface.group_size),) if "groups" in workload.launch else None
    size = (workload.launch["groups"][0] * local[0],) if local else workload.launch["domain"]

    def run():
        program(queue, size, local, *buffers)
        cl.enqueue_map_buffer(queue, buffers[-1], cl.map_flags.READ, 0, (arrays[-1].nbytes,), np.uint8)

    return run


def agree(ours, theirs):
    """PoCL fuses multiplies and adds, which moves a few points on a fractal's edge."""
    same = np.isclose(ours, theirs, rtol=1e-4, atol=1e-5) if ours.dtype.kind == "f" else ours == theirs
    return same.mean() > 0.99


def race(name, start_ours, start_theirs, results):
    """Each `start` compiles and gives a function that runs. Returns PoCL's time over ours: steady, and from cold."""
    runs, cold = [], []
    for start in (start_ours, start_theirs):
        cold.append(seconds(lambda start=start: (runs.append(start()), runs[-1]())))
    assert agree(*results), f"{name}: the results differ"
    ours, theirs = np.min([[seconds(run) for run in runs] for _ in range(ROUNDS)], axis=0)
    print(
        f"| {name} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {theirs / ours:.2f} | {cold[0] / cold[1]:.2f} |",
        flush=True,
    )
    return theirs / ours, cold[0] / cold[1]


def race_workload(queue, workload):
    theirs, kernels = [array.copy() for array in workload.arrays.values()], []

    def start_ours():
        kernels.append(ilref.compile(workload.source("il")))
        return lambda: kernels[0].run(**workload.launch, **workload.arrays, engine="native", in_place=True)

    results = list(workload.arrays.values())[-1], theirs[-1]
    name = f"{workload.name} ({workload.kind})"
    return race(name, start_ours, lambda: pocl_runner(queue, workload, kernels[0], theirs), results)


def report(title, figures):
    speed, cold = zip(*figures, strict=True)
    print(f"| **{title}** | | | **{geometric_mean(speed):.2f}** | **{geometric_mean(cold):.2f}** |")


def main(names):
    platform = next(platform for platform in cl.get_platforms() if "Portable" in platform.name)
    queue = cl.CommandQueue(cl.Context(platform.get_devices()))
    print(platform.version, "on", queue.device.name, "with", queue.device.max_compute_units, "threads")
    print("| Kernel | ilref, ms | PoCL, ms | Speed ratio | Compile and first run, as a share of PoCL's |")
    print("|---|--:|--:|--:|--:|")
    for title, group in (("Geometric mean", workloads.tuning()),):
        report(title, [race_workload(queue, w) for w in group if w.name in names or not names])


if __name__ == "__main__":
    main(sys.argv[1:])
