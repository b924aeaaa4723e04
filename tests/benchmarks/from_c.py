"""Times the OpenCL C compiler, and races AMD's samples compiled from their C against AMD's own IL. All is CPU time.

Usage: python tests/benchmarks/from_c.py --suites FOLDER [--pocl] [PART_OF_NAME ...]
The folder has a checkout of Multi2Sim/m2s-bench-amdsdk-2.5-src. --pocl also holds the results to PoCL's.
"""

import argparse
import copy
import re
import tracemalloc
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from time import process_time

import numpy as np
import sdk_samples
from results import agree
from samples import aligned_copies

import ilref
from ilref.opencl.compiler import kernel_names

ROUNDS = 7


def seconds(function):
    start = process_time()
    function()
    return process_time() - start


def translate(source, name, round_):
    """The comment keeps each round from finding the last one's work."""
    return ilref.from_opencl(f"{source}\n// {name} {round_}", name)


def compile_times(folder):
    times = {}
    for path in sorted(folder.glob("*/*.cl")):
        source = path.read_text(errors="replace")
        for name in kernel_names(source):
            times[path.stem, name] = min(seconds(partial(translate, source, name, k)) for k in range(3))
            assert ilref.compile(translate(source, name, 0), "cypress").binary
    slowest = max(times, key=times.get)
    print(f"{len(times)} kernels compile for Cypress. C to IL: median {median(times.values()) * 1e3:.0f} ms,", end=" ")
    print(f"most {times[slowest] * 1e3:.0f} ms {slowest}")


def growth(folder):
    """Copies of the longest sample, each under names of its own, all called from one kernel."""
    source = (folder / "FFT" / "FFT_Kernels.cl").read_text(errors="replace")
    functions = "|".join({*re.findall(r"(?m)^(\w+)\(", source)} - {"__attribute__"})
    for count in (1, 10):
        copies = "".join(re.sub(rf"\b({functions})\b", rf"\g<1>_{k}", source) for k in range(count))
        calls = "".join(f"kfft_{k}(a + {k}, b);" for k in range(count))
        whole = re.sub(r"__local float lds\[", "float lds[", copies).replace("__local ", "")
        whole += f"kernel void all(global float *a, global float *b) {{ {calls} }}"
        took = min(seconds(partial(translate, whole, "all", k)) for k in range(3))
        tracemalloc.start()
        lines = translate(whole, "all", 3).count("\n")
        print(
            f"FFT x {count}: {took * 1e3:.0f} ms, {tracemalloc.get_traced_memory()[1] >> 20} MiB, {lines:,} lines of IL"
        )
        tracemalloc.stop()


def race(folder, sample, pocl):
    name, sizes, source = sample.entry, sample.sizes, sample.source(folder)
    kernels = [ilref.load(data, name=name) for data in (source, sample.for_ilref(folder))]
    launch = {"global_size": sizes[0], "local_size": sizes[1], "engine": "native", "in_place": True, "threads": 1}
    arguments = [list(copy.deepcopy(sample.arguments)) for _ in kernels]
    runs = [partial(kernel.run, arguments=given, **launch) for kernel, given in zip(kernels, arguments, strict=True)]
    for run in runs:
        run()
    verdict = ""
    if pocl:
        theirs = aligned_copies(sample.arguments)
        pocl.prepare(source, [], name, sizes, theirs)()
        verdict = " agrees |" if agree(sample.arguments, arguments[0], theirs) else " DIFFERS |"
    from_c, from_il = np.min([[seconds(run) for run in runs] for _ in range(ROUNDS)], axis=0)
    print(f"| {sample.name} | {from_c * 1e3:.1f} | {from_il * 1e3:.1f} | {from_il / from_c:.2f} |{verdict}", flush=True)
    return from_il / from_c


def start_pocl():
    import peers  # Only --pocl needs pyopencl.

    return next(peer for peer in peers.start(None, 1) if peer.name == "PoCL")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--suites", type=Path, required=True)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--pocl", action="store_true")
    options = parser.parse_intermixed_args()
    if not options.names:
        compile_times(options.suites / sdk_samples.CHECKOUT)
        growth(options.suites / sdk_samples.CHECKOUT)
    print("| Sample | From C, ms | From AMD's IL, ms | Speed ratio |\n|---|--:|--:|--:|")
    samples = [each for each in sdk_samples.samples() if each.binary(options.suites)]
    chosen = [each for each in samples if any(name in each.name for name in options.names or [""])]
    pocl = start_pocl() if options.pocl else None
    ratios = [race(options.suites, each, pocl) for each in chosen]
    print(f"| **Geometric mean** | | | **{geometric_mean(ratios):.2f}** |")


if __name__ == "__main__":
    main()
