"""Times the native engine against PoCL and Intel's CPU runtime on the same kernels, inputs, threads and vector level.

Needs `pyopencl`, and the peers registered as OpenCL platforms (see book/benchmarks.md).
"""

import argparse
import gc
import os
from functools import partial
from statistics import geometric_mean
from time import perf_counter, sleep
from typing import NamedTuple

import numpy as np
import peers
import sample_groups
from results import agree, ordinary
from samples import aligned_copies, is_buffer, same_constants
from workloads import Workload

import ilref

TURNS, RUNS = 4, 6  # Several runs in a row, since the first wakes a side's threads and brings in its arrays.
REST = 0.01  # Seconds before a turn, in which the threads of the side before it stop spinning.
LEAST_SPEED, MOST_COLD_SHARE = 0.9, 2  # The goals for each kernel, against PoCL.
# Every work-item calls `pow` with the same arguments, which ilref does once. It would swamp any mean.
OUTLIER = "QuasiRandomSequence"


class Row(NamedTuple):
    name: str
    speeds: dict  # Each peer's time over ours.
    cold_shares: dict  # Our time to compile and run once, over each peer's.


def seconds(function):
    start = perf_counter()
    function()
    return perf_counter() - start


class Side:
    """One runner with arrays of its own. `prepare` takes those, compiles, and gives a function that runs."""

    def __init__(self, prepare, inputs, consumed):
        self.inputs, self.consumed, self.arguments = inputs, consumed, aligned_copies(inputs)
        sleep(REST)
        start = perf_counter()
        self.run = prepare(self.arguments)
        self.run()
        self.cold = perf_counter() - start

    def refill(self, numbers=None):
        for k in range(len(self.inputs)) if numbers is None else numbers:
            if is_buffer(self.inputs[k]):
                self.arguments[k][...] = self.inputs[k]

    def turn(self):
        """The best time of a few runs, which start from the inputs again so that the numbers cannot drift far."""
        self.refill()
        sleep(REST)
        times = []
        for _ in range(RUNS):
            self.refill(self.consumed)
            times.append(seconds(self.run))
        return min(times)


def agreeing(name, sides, unordered):
    """Which peers have our result."""
    ours, *theirs = sides
    same = [agree(ours.inputs, ours.arguments, side.arguments, unordered) for side in theirs]
    assert any(same), f"{name}: no peer has our result"
    assert not agree(ours.inputs, ours.inputs, ours.arguments, unordered), f"{name}: a side that did nothing would pass"
    return same


def race(name, prepares, inputs, consumed=(), unordered=()):
    """`prepares` has ours first. Gives each side's steady and cold time, and which peers agree with us."""
    gc.collect()  # So that no side pays for what earlier kernels left.
    sides = [Side(prepare, inputs, consumed) for prepare in prepares]
    agreeing(name, sides, unordered)
    steady = np.min([[side.turn() for side in sides] for _ in range(TURNS)], axis=0)
    for side in sides:
        assert ordinary(side.arguments), f"{name}: its numbers have drifted out of range"
        side.refill()
        side.run()  # A launch that is repeated must still do all its work.
    return steady, np.array([side.cold for side in sides]), agreeing(name, sides, unordered)


def race_workload(workload, rivals, threads):
    def ours(arguments):
        kernel, arrays = ilref.compile(workload.source("il")), dict(zip(workload.arrays, arguments, strict=True))
        return kernel.prepare(**workload.launch, **arrays, engine="native", threads=threads)

    theirs = [partial(peer.prepare, workload.source("cl"), [], "run", workload.sizes) for peer in rivals]
    return race(workload.name, [ours, *theirs], list(workload.arrays.values()))


def race_sample(sample, rivals, threads, folder):
    # The comment keeps every side from finding what it made of this file for an earlier kernel.
    source = f"{sample.source(folder)}\n// {sample.name}\n"
    data = sample.for_ilref(folder) if sample.binary(folder) else source
    launch = {"global_size": sample.sizes[0], "local_size": sample.sizes[1], "engine": "native", "threads": threads}

    kernel = None

    def ours(arguments):
        nonlocal kernel
        kernel = sample.load(data, folder)
        return kernel.prepare(**launch, arguments=arguments)

    def prepares():
        yield ours
        options = [*sample.options(folder), *same_constants(kernel)]
        yield from (partial(peer.prepare, source, options, sample.entry, sample.sizes) for peer in rivals)

    return race(sample.name, prepares(), sample.arguments, sample.consumes, sample.unordered)


def warm_up(rivals, threads):
    """What a side does once in a process (imports, starting LLVM and threads) is charged to no kernel."""
    source, count = "kernel void run(global int *a) { a[get_global_id(0)] += 1; }", 1 << 20

    def ours(arguments):
        kernel = ilref.load(source)
        ilref.load(kernel.binary)  # For the reader of ELF files.
        return kernel.prepare(global_size=count, local_size=64, arguments=arguments, engine="native", threads=threads)

    theirs = [partial(peer.prepare, source, [], "run", ((count,), (64,))) for peer in rivals]
    race("warm-up", [ours, *theirs], [np.zeros(count, np.int32)])


def measure(case, rivals, options):
    if isinstance(case, Workload):
        name, (steady, cold, same) = f"{case.name} ({case.kind})", race_workload(case, rivals, options.threads)
    else:
        name, (steady, cold, same) = case.name, race_sample(case, rivals, options.threads, options.suites)
    speeds, shares, names = steady[1:] / steady[0], cold[0] / cold[1:], [peer.name for peer in rivals]
    cells = [f"{speed:.2f}{'' if ok else ' (differs)'} |" for speed, ok in zip(speeds, same, strict=True)]
    print(f"| {name} | {steady[0] * 1e3:.2f} |", *cells, *(f"{share:.2f} |" for share in shares), flush=True)
    return Row(name, dict(zip(names, speeds, strict=True)), dict(zip(names, shares, strict=True)))


def print_means(title, rows):
    if kept := [(*row.speeds.values(), *row.cold_shares.values()) for row in rows if OUTLIER not in row.name]:
        print(f"| **{title}** | |", *(f"**{geometric_mean(column):.2f}** |" for column in zip(*kept, strict=True)))


def print_misses(rows):
    slow = sorted((row.speeds["PoCL"], row.name) for row in rows if row.speeds["PoCL"] < LEAST_SPEED)
    late = [(row.cold_shares["PoCL"], row.name) for row in rows if row.cold_shares["PoCL"] > MOST_COLD_SHARE]
    for title, misses in (
        (f"Below {LEAST_SPEED} of PoCL's speed", slow),
        (f"Over {MOST_COLD_SHARE} times PoCL's cold time", sorted(late, reverse=True)),
    ):
        listed = ", ".join(f"{name} {figure:.2f}" for figure, name in misses)
        print(f"\n{title}, {len(misses)} of {len(rows)}: {listed or 'none'}")


def main():
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", choices=peers.LEVELS, help="hold every side to these vectors")
    parser.add_argument(
        "--threads", type=int, choices=range(1, cores + 1), default=cores, metavar="N", help="and to this many cores"
    )
    sample_groups.add_options(parser)
    options = parser.parse_intermixed_args()
    groups, rivals = list(sample_groups.chosen(parser, options)), peers.start(options.level, options.threads)
    if "PoCL" not in (peer.name for peer in rivals):
        parser.error("PoCL is not among the OpenCL platforms")
    for peer in rivals:
        device = peer.device
        print(peer.name, device.driver_version, "on", device.name, "with", device.max_compute_units, "threads")
        assert device.max_compute_units == options.threads, "it does not keep to --threads"
    warm_up(rivals, options.threads)
    columns = [f"{what}, {peer.name} |" for what in ("Speed", "Cold share") for peer in rivals]
    print("\n| Kernel | ilref, ms |", *columns, "\n|---|--:|" + "--:|" * len(columns))
    rows = []
    for title, cases in groups:
        group = [measure(case, rivals, options) for case in cases]
        print_means(title, group)
        rows += group
    if len(groups) > 1:
        print_means("All of the above", rows)
    print_misses(rows)


if __name__ == "__main__":
    main()
