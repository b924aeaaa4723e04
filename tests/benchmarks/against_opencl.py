"""Times the native engine against PoCL and Intel's CPU runtime on the same kernels, inputs, threads and vector level.

Usage: python tests/benchmarks/against_opencl.py [--level avx2|avx512] [--sdk FOLDER] [--tuning] [NAME ...]
Needs `pyopencl`, and the peers registered as OpenCL platforms (see book/benchmarks.md).
"""

import argparse
import os
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from time import perf_counter

import numpy as np
import sdk_samples
import workloads

import ilref

# Every side compiles from nothing.
os.environ |= {"ILREF_CACHE": "0", "POCL_KERNEL_CACHE": "0", "PYOPENCL_NO_CACHE": "1"}
import pyopencl as cl

TURNS, RUNS = 4, 6  # Several runs in a row, since a peer's threads spin on, and its arrays fill the caches.
ALIGNMENT = 128
PEERS = {"Portable Computing Language": "PoCL", "Intel(R) OpenCL": "Intel"}
LEVELS = {
    "avx2": {"ILREF_CPU": "avx2", "POCL_KERNELLIB_NAME": "avx2", "CL_CONFIG_CPU_TARGET_ARCH": "core-avx2"},
    "avx512": {"ILREF_CPU": "avx512", "POCL_KERNELLIB_NAME": "avx512", "CL_CONFIG_CPU_TARGET_ARCH": "skx"},
}
# Every work-item calls `pow` with the same arguments, which ilref does once. It would swamp any mean.
OUTLIER = "QuasiRandomSequence"


def seconds(function):
    start = perf_counter()
    function()
    return perf_counter() - start


def copies(arguments, count):
    """A set for each side. OpenCL takes it that a buffer is aligned for its widest type."""

    def aligned(argument):
        if not sdk_samples.is_buffer(argument):
            return argument
        room = np.empty(argument.nbytes + ALIGNMENT, np.uint8)
        array = room[-room.ctypes.data % ALIGNMENT :][: argument.nbytes].view(argument.dtype).reshape(argument.shape)
        array[...] = argument
        return array

    return [list(map(aligned, arguments)) for _ in range(count)]


def opencl_runner(queue, source, name, sizes, arguments):
    """The buffers are the host's own arrays, made and bound once, which is a CPU runtime's best case."""

    def converted(argument):
        if isinstance(argument, sdk_samples.Local):
            return cl.LocalMemory(argument)
        if sdk_samples.is_buffer(argument):
            return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR, hostbuf=argument)
        return argument

    kernel, given = cl.Kernel(cl.Program(queue.context, source).build("-w"), name), list(map(converted, arguments))
    kernel.set_args(*given)
    return lambda: (cl.enqueue_nd_range_kernel(queue, kernel, *sizes).wait(), given)


def agree(ours, theirs):
    """PoCL fuses multiplies and adds, which moves a few points on a fractal's edge, and a few colours by one."""
    if ours.dtype.kind == "f":
        return np.allclose(ours, theirs, rtol=1e-4, atol=1e-4 * np.abs(theirs).mean())
    return (ours == theirs).mean() > 0.99


def race(name, starts, results):
    """Each of `starts`, ours first, compiles and gives a function that runs. Returns the steady and the cold times."""
    runs, cold = [], []
    for start in starts:
        cold.append(seconds(lambda start=start: (runs.append(start()), runs[-1]())))
    same = [all(agree(a, b) for a, b in zip(results[0], theirs, strict=True) if np.ndim(a)) for theirs in results[1:]]
    assert any(same), f"{name}: no peer has our result"
    steady = np.min([[min(seconds(run) for _ in range(RUNS)) for run in runs] for _ in range(TURNS)], axis=0)
    speed, share = steady[1:] / steady[0], cold[0] / np.array(cold[1:])
    cells = [f"{ratio:.2f}{'' if ok else ' (differs)'}" for ratio, ok in zip(speed, same, strict=True)]
    print(f"| {name} | {steady[0] * 1e3:.2f} |", *(f"{x} |" for x in (*cells, *share.round(2))), flush=True)
    return name, [*speed, *share]


def race_workload(queues, workload):
    arrays = copies(workload.arrays.values(), 1 + len(queues))
    local = ilref.compile(workload.source("il")).lowered.interface.group_size
    sizes = ((workload.launch["groups"][0] * local[0],), local[:1]) if local else (workload.launch["domain"], None)

    def start_ours():
        kernel = ilref.compile(workload.source("il"))
        return kernel.prepare(**workload.launch, **dict(zip(workload.arrays, arrays[0], strict=True)), engine="native")

    pairs = zip(queues, arrays[1:], strict=True)
    theirs = [partial(opencl_runner, queue, workload.source("cl"), "run", sizes, own) for queue, own in pairs]
    return race(f"{workload.name} ({workload.kind})", [start_ours, *theirs], arrays)


def race_sample(queues, folder, sample):
    entry, sizes = sample.entry, (sample.global_size, sample.local_size)
    arrays = copies(sample.arguments, 1 + len(queues))

    def start_ours():
        kernel = ilref.load(sample.for_ilref(folder), name=entry)
        return kernel.prepare(global_size=sizes[0], local_size=sizes[1], arguments=arrays[0], engine="native")

    source, pairs = sample.source_path(folder).read_text(errors="replace"), zip(queues, arrays[1:], strict=True)
    theirs = [partial(opencl_runner, queue, source, entry, sizes, own) for queue, own in pairs]
    return race(sample.name, [start_ours, *theirs], arrays)


def report(title, rows):
    if kept := [figures for name, figures in rows if OUTLIER not in name]:
        means = (f"**{geometric_mean(column):.2f}** |" for column in zip(*kept, strict=True))
        print(f"| **{title}** | |", *means)
    return rows


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--level", choices=LEVELS, help="hold every side to these vectors")
    parser.add_argument("--sdk", type=Path, help="a checkout of Multi2Sim/m2s-bench-amdsdk-2.5-src")
    parser.add_argument("--tuning", action="store_true", help="leave out the samples that are held back")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    os.environ |= LEVELS.get(options.level, {})

    def chosen(cases):
        return (case for case in cases if not options.names or any(name in case.name for name in options.names))

    platforms = [platform for name in PEERS for platform in cl.get_platforms() if platform.name == name]
    contexts = [cl.Context(platform.get_devices()) for platform in platforms]  # Intel's must outlive its queue.
    queues, peers = list(map(cl.CommandQueue, contexts)), [PEERS[platform.name] for platform in platforms]
    for queue in queues:
        print(queue.device.driver_version, "on", queue.device.name, "with", queue.device.max_compute_units, "threads")
    print("| Kernel | ilref, ms |", *(f"{what}, {peer} |" for what in ("Speed", "Cold share") for peer in peers))
    print("|---|--:|" + "--:|" * 2 * len(peers))
    tuned = report("Our kernels", [race_workload(queues, workload) for workload in chosen(workloads.tuning())])
    if options.sdk:

        def samples(title, group):
            return report(title, [race_sample(queues, options.sdk, sample) for sample in chosen(group)])

        tuned += samples("AMD's samples", sdk_samples.tuning())
        held_back = () if options.tuning else sdk_samples.held_back()
        report("All of the above", tuned + samples("AMD's samples, held back", held_back))


if __name__ == "__main__":
    main()
