"""Times the OpenCL engine and the ports against hand-written OpenCL C, on one device.

Usage: python tests/benchmarks/on_device.py [--sdk FOLDER] [NAME ...]
Kernel times are medians by the device's clock, with the buffers already there. Host-to-host times are the best of a
few, and include making buffers, uploading, and downloading what is written. Nothing includes compiling.
"""

import argparse
import copy
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter
from typing import NamedTuple
from unittest import mock

import numpy as np
import pyopencl as cl
import sdk_samples
import workloads
from against_opencl import agree

import ilref
from ilref.sim.devices import choose

ROUNDS, HOST_ROUNDS = 21, 5
enqueue = cl.enqueue_nd_range_kernel


class Case(NamedTuple):
    name: str
    kernel: ilref.Kernel
    launch: dict  # For ilref, with the arrays.
    source: str
    entry: str
    sizes: tuple
    arguments: list  # The same arrays, in the order of the source.


def cases(sdk):
    for workload in workloads.tuning():
        kernel = ilref.compile(workload.source("il"))
        local, launch = kernel.lowered.interface.group_size, workload.launch
        sizes = ((launch["groups"][0] * local[0],), local[:1]) if local else (launch["domain"], None)
        arrays = list(workload.arrays.values())
        yield Case(workload.name, kernel, launch | workload.arrays, workload.source("cl"), "run", sizes, arrays)
    for sample in (*sdk_samples.tuning(), *sdk_samples.held_back()) if sdk else ():
        if sample.entry == "box_filter_horizontal_local":  # It reads before its buffer, which faults on a GPU.
            continue
        kernel = ilref.load(sample.for_ilref(sdk), name=sample.entry)
        launch = {"global_size": sample.global_size, "local_size": sample.local_size, "arguments": sample.arguments}
        source = sample.source_path(sdk).read_text(errors="replace")
        # One sample uses this array as vectors, which faults on NVIDIA's devices unless it is aligned.
        source = source.replace("__local uint subhists", "__local __attribute__((aligned(16))) uint subhists")
        yield Case(sample.name, kernel, launch, source, sample.entry, sample[1:3], list(sample.arguments))


def seconds_of(event):
    event.wait()
    return (event.profile.end - event.profile.start) * 1e-9


def middle_of_many(*arguments):
    return sorted((enqueue(*arguments) for _ in range(ROUNDS) if not arguments[0].finish()), key=seconds_of)[
        ROUNDS // 2
    ]


def best(function):
    def once():
        start = perf_counter()
        function()
        return perf_counter() - start

    return min(once() for _ in range(HOST_ROUNDS + 1))


class HandWritten:
    def __init__(self, case):
        self.case, self.queue = case, choose().queue
        self.kernel = cl.Kernel(choose().build(case.source, ["-w"]), case.entry)

    def run(self, arguments, written, launch=enqueue):
        given = [cl.LocalMemory(x) if isinstance(x, sdk_samples.Local) else x for x in arguments]
        for k, argument in enumerate(arguments):
            if sdk_samples.is_buffer(argument):
                given[k] = cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, argument.nbytes)
                cl.enqueue_copy(self.queue, given[k], argument)
        self.kernel.set_args(*given)
        seconds = seconds_of(launch(self.queue, self.kernel, *self.case.sizes))
        for k in written:
            cl.enqueue_copy(self.queue, arguments[k], given[k])
        return seconds


def run_on_copy(case, run, **options):
    launch, arguments = copy.deepcopy((case.launch, case.arguments))
    run(**launch, **options, in_place=True)
    return arguments


def port_seconds(case, expected):
    port = case.kernel.port("opencl")
    assert all(agree(a, b) for a, b in zip(run_on_copy(case, port.run), expected, strict=True) if np.ndim(a)), "port"
    with mock.patch.object(cl, "enqueue_nd_range_kernel", middle_of_many):
        return port.run(**case.launch).seconds


def measure(case):
    """In the kernel: by hand, the engine and the port. Then host to host: by hand, the engine and natively."""
    expected, found = (run_on_copy(case, case.kernel.run, engine=engine) for engine in ("native", "opencl"))
    assert all(np.array_equal(a, b, equal_nan=True) for a, b in zip(expected, found, strict=True)), "the engines differ"
    written = [k for k, (a, b) in enumerate(zip(case.arguments, expected, strict=True)) if not np.array_equal(a, b)]
    by_hand, theirs = HandWritten(case), copy.deepcopy(case.arguments)
    prepared = case.kernel.prepare(**copy.deepcopy(case.launch), engine="opencl")
    ours = copy.deepcopy(case.launch) | {"in_place": True}
    return (
        by_hand.run(theirs, (), middle_of_many),
        median(prepared.seconds for _ in range(ROUNDS) if prepared() is not None),
        port_seconds(case, expected),
        best(lambda: by_hand.run(theirs, written)),
        best(lambda: case.kernel.run(**ours, engine="opencl")),
        best(lambda: case.kernel.run(**ours, engine="native")),
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--sdk", type=Path, help="a checkout of Multi2Sim/m2s-bench-amdsdk-2.5-src")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    print(choose().name, choose().handle.driver_version)
    print("| Kernel | By hand, µs | Engine | Port | Host to host by hand, ms | Engine, ms | Native, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    figures = []
    for case in cases(options.sdk):
        if not options.names or any(name in case.name for name in options.names):
            hand, engine, port, *whole = measure(case)
            figures.append((hand * 1e6, engine / hand, port / hand, *(seconds * 1e3 for seconds in whole)))
            print(f"| {case.name} |", *(f"{figure:.2f} |" for figure in figures[-1]), flush=True)
    means = map(geometric_mean, zip(*figures, strict=True))
    print(f"| **Geometric mean of {len(figures)}** |", *(f"**{mean:.2f}** |" for mean in means))


if __name__ == "__main__":
    main()
