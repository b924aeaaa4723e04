"""Asks how far the kernels that lose to PoCL could be sped up, on one thread.

Usage: python tests/benchmarks/limits.py --suites FOLDER [--level avx2|avx512] [NAME ...]
It needs what against_opencl.py does, and a C compiler.

PoCL runs each named kernel twice: from its source, and from ilref's port of the IL, which has the math library and the
division that ilref must run. Rodinia's bfs is also raced against limits.c, which keeps ilref's rules by hand.
"""

import argparse
from functools import partial
from time import perf_counter
from unittest import mock

import numpy as np
import peers
import sample_groups
from against_opencl import RUNS, TURNS, race, race_sample, seconds, warm_up
from by_hand import built
from results import agree
from samples import aligned_copies
from suite_samples import samples

MARCH = {"avx2": "x86-64-v3", "avx512": "x86-64-v4", None: "native"}


def as_ported(sample, pocl, folder):
    """PoCL's seconds for a run of the port, and for building it and running it once."""
    kernel, ours, theirs = (
        sample.load(sample.for_ilref(folder), folder),
        *(aligned_copies(sample.arguments) for _ in "ab"),
    )
    launch, enqueue, times = (
        {"global_size": sample.sizes[0], "local_size": sample.sizes[1]},
        peers.cl.enqueue_nd_range_kernel,
        [],
    )
    kernel.run(**launch, arguments=ours, in_place=True)
    port = kernel.port("opencl")

    def timed(*arguments):
        start = perf_counter()
        (event := enqueue(*arguments)).wait()
        times.append(perf_counter() - start)
        return event

    run = partial(port.run, **launch, device=pocl.device.name)
    with mock.patch.object(peers.cl, "enqueue_nd_range_kernel", timed):
        cold = seconds(partial(run, arguments=theirs, in_place=True))
        assert agree(sample.arguments, ours, theirs, sample.unordered), f"{sample.name}: its port differs"
        for _ in range(TURNS * RUNS):
            run(arguments=list(sample.arguments))
    return min(times), cold


def search_by_hand(pocl, folder, level):
    sample = next(each for each in samples() if each.name == "Rodinia-bfs")
    library = built("limits", f"-march={MARCH[level]}")

    def by_hand(name, arguments):
        *arrays, nodes = arguments
        graph = np.array([*(array.ctypes.data for array in arrays), int(nodes) | len(arrays[1]) << 32], np.uint64)
        return lambda: library[name](graph.ctypes)

    def ours(arguments):
        kernel, (size, group) = sample.load(sample.source(folder), folder), sample.sizes
        return kernel.prepare(global_size=size, local_size=group, arguments=arguments, engine="native")

    theirs = partial(pocl.prepare, sample.source(folder), [], sample.entry, sample.sizes)
    sides = ours, theirs, partial(by_hand, "checked"), partial(by_hand, "in_lockstep")
    steady, _, same = race(sample.name, sides, sample.arguments, sample.consumes)
    assert all(same)
    for title, time in zip(("ilref", "PoCL", "C with tests of range", "C in lockstep too"), steady, strict=True):
        print(f"bfs, {title}: {steady[1] / time:.2f} of PoCL's speed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", choices=peers.LEVELS)
    sample_groups.add_options(parser)
    options = parser.parse_intermixed_args()
    if not options.suites:
        parser.error("it needs --suites")
    pocl = next(peer for peer in peers.start(options.level, 1) if peer.name == "PoCL")
    warm_up([pocl], 1)
    search_by_hand(pocl, options.suites, options.level)
    print("\n| Kernel | Speed, source | Speed, port | Cold share, source | Cold share, port |\n|---|--:|--:|--:|--:|")
    for _, cases in sample_groups.chosen(parser, options) if options.names else ():
        for sample in cases:
            (ours, theirs), (cold, their_cold), _ = race_sample(sample, [pocl], 1, options.suites)
            ported, ported_cold = as_ported(sample, pocl, options.suites)
            ratios = theirs / ours, ported / ours, cold / their_cold, cold / ported_cold
            print(f"| {sample.name} |", *(f"{ratio:.2f} |" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
