"""Times the OpenCL engine and the ports against hand-written OpenCL C, on one device.

Usage: python tests/benchmarks/on_device.py [--suites FOLDER] [--group GROUP] [NAME ...]
Kernel times are medians by the device's clock, with the buffers already there. Host-to-host times are the best of a
few, and include making buffers, uploading, and downloading what is written. Nothing includes compiling.
"""

import argparse
import copy
from statistics import geometric_mean, median
from time import perf_counter
from typing import NamedTuple
from unittest import mock

import numpy as np
import pyopencl as cl
import sample_groups
from results import agree
from samples import Local, is_buffer, same_constants
from workloads import Workload

import ilref
from ilref.sim.devices import choose

ROUNDS, HOST_ROUNDS = 21, 5
READ_OUTSIDE = {"BoxFilter-box_filter_horizontal_local"}  # It reads before its buffer, which faults on a GPU.
enqueue = cl.enqueue_nd_range_kernel


class Case(NamedTuple):
    name: str
    kernel: ilref.Kernel
    launch: dict  # For ilref, with the arrays.
    source: str
    options: list
    entry: str
    sizes: tuple
    arguments: list  # The same arrays, in the order of the source.


def suits_a_device(case):
    """Nothing here fills a buffer again between launches, as a kernel that consumes one needs. Bits are compared."""
    return isinstance(case, Workload) or (case.is_repeatable and not case.consumes and case.name not in READ_OUTSIDE)


def case_of(case, folder):
    if isinstance(case, Workload):
        kernel, arrays = ilref.compile(case.source("il")), list(case.arrays.values())
        return Case(case.name, kernel, case.launch | case.arrays, case.source("cl"), [], "run", case.sizes, arrays)
    kernel, arguments = case.load(case.for_ilref(folder), folder), list(case.arguments)
    launch = {"global_size": case.sizes[0], "local_size": case.sizes[1], "arguments": arguments}
    # One sample uses this array as vectors, which faults on NVIDIA's devices unless it is aligned.
    source = case.source(folder).replace("__local uint subhists", "__local __attribute__((aligned(16))) uint subhists")
    options = [*case.options(folder), *same_constants(kernel)]
    return Case(case.name, kernel, launch, source, options, case.entry, case.sizes, arguments)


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
        self.kernel = cl.Kernel(choose().build(case.source, ["-w", *case.options]), case.entry)

    def run(self, arguments, written, launch=enqueue):
        given = [cl.LocalMemory(x) if isinstance(x, Local) else x for x in arguments]
        for k, argument in enumerate(arguments):
            if is_buffer(argument):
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
    assert agree(case.arguments, run_on_copy(case, port.run), expected), "port"
    with mock.patch.object(cl, "enqueue_nd_range_kernel", middle_of_many):
        return port.run(**case.launch).seconds


def measure(case):
    """In the kernel: by hand, the engine and the port. Then host to host: by hand, the engine and natively."""
    expected, found = (run_on_copy(case, case.kernel.run, engine=engine) for engine in ("native", "opencl"))
    assert all(np.array_equal(a, b) for a, b in zip(expected, found, strict=True)), "the engines differ"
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


def row(case):
    hand, engine, port, *whole = measure(case)
    figures = hand * 1e6, engine / hand, port / hand, *(seconds * 1e3 for seconds in whole)
    print(f"| {case.name} |", *(f"{figure:.2f} |" for figure in figures), flush=True)
    return figures


def print_means(title, rows):
    if rows:
        means = map(geometric_mean, zip(*rows, strict=True))
        print(f"| **{title}, {len(rows)}** |", *(f"**{mean:.2f}** |" for mean in means))


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    sample_groups.add_options(parser)
    options = parser.parse_intermixed_args()
    groups = list(sample_groups.chosen(parser, options))
    print(choose().name, choose().handle.driver_version)
    print("| Kernel | By hand, µs | Engine | Port | Host to host by hand, ms | Engine, ms | Native, ms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    rows = []
    for title, cases in groups:
        group = [row(case_of(case, options.suites)) for case in cases if suits_a_device(case)]
        print_means(title, group)
        rows += group
    print_means("All of the above", rows)


if __name__ == "__main__":
    main()
