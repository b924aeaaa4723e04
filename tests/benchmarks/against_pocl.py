"""Times the native engine against PoCL on the same kernels, inputs and threads, host array to host array.

Usage: python tests/benchmarks/against_pocl.py [--sdk FOLDER] [NAME ...]
Needs `pyopencl`, and PoCL registered as an OpenCL platform (see book/benchmarks.md).
"""

import argparse
import copy
import os
import re
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import sdk_samples
import workloads

import ilref

os.environ |= {"POCL_KERNEL_CACHE": "0", "PYOPENCL_NO_CACHE": "1"}  # Both sides compile from nothing.
import pyopencl as cl

ROUNDS = 25


def seconds(function):
    start = perf_counter()
    function()
    return perf_counter() - start


def pocl_runner(queue, source, name, sizes, arguments):
    """The buffers are the host's own arrays, made once, which is PoCL's best case."""

    def converted(argument):
        if isinstance(argument, sdk_samples.Local):
            return cl.LocalMemory(argument)
        if np.size(argument) > 2:
            return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=argument)
        return argument

    kernel, given = cl.Kernel(cl.Program(queue.context, source).build("-w"), name), list(map(converted, arguments))
    return lambda: kernel(queue, *sizes, *given).wait()


def agree(ours, theirs):
    """PoCL fuses multiplies and adds, which moves a few points on a fractal's edge, and a few colours by one."""
    if ours.dtype.kind == "f":
        return np.allclose(ours, theirs, rtol=1e-4, atol=1e-4 * np.abs(theirs).mean())
    return (ours == theirs).mean() > 0.99


def race(name, start_ours, start_theirs, results):
    """Each `start` compiles and gives a function that runs. Returns PoCL's time over ours: steady, and from cold."""
    runs, cold = [], []
    for start in (start_ours, start_theirs):
        cold.append(seconds(lambda start=start: (runs.append(start()), runs[-1]())))
    assert all(agree(a, b) for a, b in zip(*results, strict=True) if np.ndim(a)), f"{name}: the results differ"
    ours, theirs = np.min([[seconds(run) for run in runs] for _ in range(ROUNDS)], axis=0)
    print(
        f"| {name} | {ours * 1e3:.1f} | {theirs * 1e3:.1f} | {theirs / ours:.2f} | {cold[0] / cold[1]:.2f} |",
        flush=True,
    )
    return theirs / ours, cold[0] / cold[1]


def race_workload(queue, workload):
    ours = list(workload.arrays.values())
    theirs = [array.copy() for array in ours]
    local = ilref.compile(workload.source("il")).lowered.interface.group_size
    sizes = ((workload.launch["groups"][0] * local[0],), local[:1]) if local else (workload.launch["domain"], None)

    def start_ours():
        kernel = ilref.compile(workload.source("il"))
        return lambda: kernel.run(**workload.launch, **workload.arrays, engine="native", in_place=True)

    start_theirs = partial(pocl_runner, queue, workload.source("cl"), "run", sizes, theirs)
    return race(f"{workload.name} ({workload.kind})", start_ours, start_theirs, (ours, theirs))


def race_sample(queue, folder, sample):
    (program, entry), sizes = sample.name.split("-"), (sample.global_size, sample.local_size)
    stem = folder / program / f"{program}_Kernels"
    theirs = copy.deepcopy(sample.arguments)

    def start_ours():
        kernel = ilref.load(stem.with_suffix(".bin").read_bytes(), name=entry)
        names = re.findall(r"(?m)^;(?:value|pointer):(\w+)", "\n".join(kernel.source_lines))
        launch = {"arguments": dict(zip(names, sample.arguments, strict=True)), "engine": "native", "in_place": True}
        return lambda: kernel.run(global_size=sizes[0], local_size=sizes[1], **launch)

    source = stem.with_suffix(".cl").read_text(errors="replace")
    start_theirs = partial(pocl_runner, queue, source, entry, sizes, theirs)
    return race(sample.name, start_ours, start_theirs, (sample.arguments, theirs))


def report(title, figures):
    if figures:
        speed, cold = zip(*figures, strict=True)
        print(f"| **{title}** | | | **{geometric_mean(speed):.2f}** | **{geometric_mean(cold):.2f}** |")
    return figures


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--sdk", type=Path, help="a checkout of Multi2Sim/m2s-bench-amdsdk-2.5-src")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()

    def chosen(cases):
        return (case for case in cases if not options.names or any(name in case.name for name in options.names))

    platform = next(platform for platform in cl.get_platforms() if "Portable" in platform.name)
    queue = cl.CommandQueue(cl.Context(platform.get_devices()))
    print(platform.version, "on", queue.device.name, "with", queue.device.max_compute_units, "threads")
    print("| Kernel | ilref, ms | PoCL, ms | Speed ratio | Compile and first run, as a share of PoCL's |")
    print("|---|--:|--:|--:|--:|")
    tuned = report("Our kernels", [race_workload(queue, workload) for workload in chosen(workloads.tuning())])
    if options.sdk:

        def samples(title, group):
            return report(title, [race_sample(queue, options.sdk, sample) for sample in chosen(group)])

        tuned += samples("AMD's samples", sdk_samples.tuning())
        report("All of the above", tuned + samples("AMD's samples, held back", sdk_samples.held_back()))
        samples("The shortest, enlarged", sdk_samples.enlarged())


if __name__ == "__main__":
    main()
