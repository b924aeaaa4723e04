"""Times the Python part of a compile, from a binary or C to the primitives that an engine takes. All is CPU time.

Usage: python tests/benchmarks/front_end.py --suites FOLDER [--group GROUP] [PART_OF_NAME ...]
Each kernel is compiled once, after those before it, as in against_opencl.py.
"""

import argparse
from itertools import pairwise
from statistics import geometric_mean
from time import process_time

import sample_groups
import sdk_samples
import suite_samples
from samples import Sample

from ilref.ir.nodes import walk
from ilref.sim.launch import Options


def stages(sample, folder):
    """The milliseconds of each stage, then the size of the primitive program."""
    data = sample.for_ilref(folder)
    times = [process_time()]
    kernel = sample.load(data, folder)
    times.append(process_time())
    assert kernel.ir.body
    times.append(process_time())
    launcher, given, options, *_ = kernel.request(
        "il", "run", Options(in_place=True), sample.sizes, {}, sample.arguments
    )
    times.append(process_time())
    program = launcher.launch(given, options, "native").engines.program
    times.append(process_time())
    assert kernel.warnings is not None
    times.append(process_time())
    spent = [after - before for before, after in pairwise(times)]
    return [*(1e3 * each for each in (*spent, sum(spent))), len(list(walk(program.body)))]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    sample_groups.add_options(parser)
    options = parser.parse_intermixed_args()
    if not options.suites:
        parser.error("it needs --suites")
    for group in (sdk_samples, suite_samples):
        stages(next(group.samples()), options.suites)  # Which imports what the others need.
    print("| Sample | Load | Passes | Arguments | Expansion | Warnings | All, ms | Primitives |\n|---|" + "--:|" * 7)
    for title, cases in sample_groups.chosen(parser, options):
        rows = []
        for sample in (case for case in cases if isinstance(case, Sample)):
            rows.append(stages(sample, options.suites))
            print(f"| {sample.name} |", *(f"{figure:.0f} |" for figure in rows[-1]), flush=True)
        if rows:
            print(f"| **{title}** |", *(f"{geometric_mean(column):.1f} |" for column in zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
