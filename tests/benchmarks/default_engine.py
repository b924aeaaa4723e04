"""How much longer the default engine takes than the better of NumPy and the native engine.

Usage: python tests/benchmarks/default_engine.py [kernel ...]
Each case is timed from a compiled kernel to its last result, on one thread, in a forked process of its own. The default
and its rival run one after the other, so that they meet the same load, and the median of their ratios counts.
The states are: LLVM not yet imported, imported, and each of those with the machine code already on disk.
"""

import os
import sys
import tempfile
import time
from multiprocessing import get_context
from statistics import median

import numpy as np

import ilref
import ilref.sim.request
from ilref.sim import budget, price, trial

HEAD = (
    "il_cs_2_0\ndcl_num_thread_per_group 64\ndcl_cb cb0[4]\nmov r3, vAbsTidFlat.x\nmov r0, g[r3.x]\nmov r1, r0.yzwx\n"
)
ARITHMETIC = "mad_ieee r0, r0, r1, r1.yzwx\nsub r1, r1, r0.wzyx\n"
MEMORY = "iadd r0, r0, g[r3.x+1]\nmov g[r3.x+128], r0\niadd r0, r0, g[r3.x+2]\nmov g[r3.x+256], r0\n"
CONSTANTS = "".join(f"iadd r0.x, r0.x, cb0[{row}].{lane}\n" for row in range(4) for lane in "xyzw")


def looped(body):
    count = "dcl_literal l0, -1, 0, 0, 0\nmov r5, cb0[0]\nwhileloop\nbreak_logicalz r5.x\niadd r5.x, r5.x, l0.x\n"
    return count + body + "endloop\n"


# The body, what grows (groups, iterations or launches), and the least rows of the buffer.
KERNELS = {
    "short": (ARITHMETIC, "groups", 0),
    "long": (ARITHMETIC * 60, "groups", 0),
    "constants": (CONSTANTS, "groups", 0),
    "memory": (MEMORY * 15, "groups", 1 << 20),
    "loop": (looped(ARITHMETIC), "iterations", 0),
    "loop-with-two-exits": (looped(ARITHMETIC + "break_logicalnz r0.x\n"), "iterations", 0),
    "wide-loop": (looped(ARITHMETIC * 4), "groups", 0),
    "loop-in-64-MiB": (looped(MEMORY), "iterations", 1 << 22),
    "repeated": (ARITHMETIC * 4, "launches", 0),
    "repeated-loop": (looped(ARITHMETIC), "launches", 0),
}
TURNS = 3
SHARES = 0.35, 0.6, 1, 1.5, 3  # NumPy's time over the native engine's.
STATES = {"cold": (False, False), "imported": (True, False), "on disk": (False, True), "both": (True, True)}


def seconds(name, size, engine, imported, folder):
    os.environ["XDG_CACHE_HOME"] = folder
    # So that another program's load sways neither the choice nor the figure.
    budget.monotonic = price.monotonic = trial.monotonic = time.process_time
    body, grows, rows = KERNELS[name]
    shape = {"groups": 1, "iterations": 20, "launches": 1, grows: size}
    given = {"g": np.zeros((max(rows, 64 * shape["groups"] + 256), 4), np.float32), "threads": 1, "in_place": True}
    given["g"].fill(0)
    other = ilref.compile(HEAD + "mov g[r3.x], r1\nend")
    other.run(groups=1, engine="native" if imported else "numpy", **given)
    kernel = ilref.compile(HEAD + body + "mov g[r3.x], r0\nend")
    start = sum(os.times()[2:4]) + time.process_time()
    for _ in range(shape["launches"]):
        kernel.run(groups=shape["groups"], cb0=np.full(16, shape["iterations"], np.int32), engine=engine, **given)
    return sum(os.times()[2:4]) + time.process_time() - start


def timed(name, size, engine, imported, kept):
    with tempfile.TemporaryDirectory() as empty, get_context("fork").Pool(1) as pool:
        return pool.apply(seconds, (name, size, engine, imported, kept or empty))


def ratios(name, imported, kept):
    """At sizes around the one where the two engines tie."""

    def ratio(size, rival):
        return median(
            timed(name, size, None, imported, kept) / timed(name, size, rival, imported, kept) for _ in range(TURNS)
        )

    size, native = 1, median(timed(name, 1, "native", imported, kept) for _ in range(TURNS))
    least = timed(name, 1, "numpy", imported, kept)
    while (numpy := timed(name, size, "numpy", imported, kept)) < 2 * native:
        size *= 4
    for share in SHARES:
        scaled = max(1, round(size * (share * native - least) / (numpy - least))) if size > 1 else 1
        yield max(ratio(scaled, rival) for rival in ["numpy"] * (share <= 1) + ["native"] * (share >= 1))


if __name__ == "__main__":
    os.environ.pop("ILREF_CACHE", None)
    ilref.compile(HEAD + looped(ARITHMETIC + MEMORY) + "end")  # Reads the records once for all.
    print(f"| Kernel | {' | '.join(STATES)} |\n{'|---' * (1 + len(STATES))}|")
    for name in sys.argv[1:] or KERNELS:
        with tempfile.TemporaryDirectory() as folder:
            for size in (1, 2):
                timed(name, size, "native", True, folder)
            worst = (max(ratios(name, imported, on_disk and folder)) for imported, on_disk in STATES.values())
            print(f"| {name} | {' | '.join(f'{ratio:.1f}' for ratio in worst)} |", flush=True)
