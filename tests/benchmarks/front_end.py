"""Times the Python part of a compile, from AMD's binary to the primitives that an engine takes. All is CPU time.

Usage: python tests/benchmarks/front_end.py SDK_FOLDER [--held-back] [PART_OF_NAME ...]
Each kernel is compiled once, after those before it, as in against_opencl.py.
"""

import argparse
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean
from time import process_time

import sdk_samples

import ilref
from ilref.ir.nodes import walk
from ilref.sim.launch import Options


def stages(data, sample):
    """The milliseconds of each stage, then the size of the primitive program."""
    times = [process_time()]
    kernel = ilref.load(data, name=sample.entry)
    times.append(process_time())
    assert kernel.ir.body
    times.append(process_time())
    sizes, options = (sample.global_size, sample.local_size), Options(in_place=True)
    launcher, given, options, *_ = kernel.request("il", "run", options, sizes, {}, sample.arguments)
    times.append(process_time())
    program = launcher.launch(given, options, "native").engines.program
    times.append(process_time())
    assert kernel.warnings is not None
    times.append(process_time())
    spent = [after - before for before, after in pairwise(times)]
    return [*(1e3 * each for each in (*spent, sum(spent))), len(list(walk(program.body)))]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sdk", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--held-back", action="store_true")
    options = parser.parse_intermixed_args()
    first = next(sdk_samples.tuning())
    stages(first.for_ilref(options.sdk), first)  # Which imports what the others need.
    print("| Sample | Load | Passes | Arguments | Expansion | Warnings | All, ms | Primitives |\n|---|" + "--:|" * 7)
    rows = []
    for sample in sdk_samples.held_back() if options.held_back else sdk_samples.tuning():
        if any(name in sample.name for name in options.names or [""]):
            rows.append(stages(sample.for_ilref(options.sdk), sample))
            print(f"| {sample.name} |", *(f"{figure:.0f} |" for figure in rows[-1]), flush=True)
    print("| **Geometric mean** |", *(f"{geometric_mean(column):.1f} |" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
