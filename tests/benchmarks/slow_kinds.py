"""Races the kinds of kernel on which the native engine is known to lose, on one thread.

It needs what against_opencl.py does.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import peers
from against_opencl import race, warm_up
from samples import Inputs, i, u, zeros

import ilref

SOURCE = Path(__file__).with_name("kernels").joinpath("slow_kinds.cl").read_text()
GROUP, COUNT = 64, 1 << 17


def launches():
    inputs = Inputs(12)

    def octets(count, below=256):
        return inputs.ints(count, below).astype(np.uint8)

    def starts(longest):
        return np.append(0, np.cumsum(1 + inputs.ints(COUNT, longest))).astype(i)

    floats, runs, rows = inputs.floats, starts(40), starts(16)
    yield "run_lengths", COUNT, [octets(COUNT), runs, zeros(runs[-1], np.uint8)]
    yield "frame_difference", 4 * COUNT, [octets(64 * COUNT), octets(64 * COUNT), zeros(64 * COUNT, np.uint8)]
    yield (
        "skinning",
        COUNT,
        [floats(4 * COUNT), octets(4 * COUNT, 60), floats(4 * COUNT), floats(960), zeros(4 * COUNT)],
    )
    matrix = rows, inputs.ints(rows[-1], COUNT), floats(rows[-1])
    yield "sparse_product", COUNT, [*matrix, floats(8 * COUNT), zeros(8 * COUNT)]
    yield "modular_power", 1 << 14, [zeros(1 << 14, u), u(2**31 + 1)]
    yield "greatest_sixteen", 1024, [floats(1024 * 1000), zeros(1024 * 16), i(1000)]


def ours(name, count, arguments):
    kernel = ilref.load(SOURCE, name=name)
    return kernel.prepare(global_size=count, local_size=GROUP, arguments=arguments, engine="native", threads=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--level", choices=peers.LEVELS, help="hold every side to these vectors")
    warm_up(rivals := peers.start(parser.parse_args().level, 1), 1)
    print("| Kernel |", *(f"Speed, {peer.name} |" for peer in rivals), "\n|---|" + "--:|" * len(rivals))
    for name, count, arguments in launches():
        theirs = (partial(peer.prepare, SOURCE, [], name, ((count,), (GROUP,))) for peer in rivals)
        steady, _, _ = race(name, [partial(ours, name, count), *theirs], arguments)
        print(f"| {name} |", *(f"{time / steady[0]:.2f} |" for time in steady[1:]), flush=True)


if __name__ == "__main__":
    main()
