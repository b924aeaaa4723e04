"""Times a lookup against pydoc, and checking, compiling and simulating at two sizes.

Usage: python tests/benchmarks/everyday.py
Run it with the Python of an installed wheel: an editable install looks at every record before each lookup.
"""

import json
import os
import subprocess
import sys
import tracemalloc
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat

import numpy as np

import ilref
from ilref.workbench.bench import Bench
from ilref.workbench.collecting import collect_seldom

HEAD = "il_ps_2_0\ndcl_input_position_interp(linear_noperspective) vWinCoord0.xy__\ndcl_output_generic o0\n"
SETUP = "dcl_literal l0, 0.5, 0.25, 0.75, 0.125\nmul r0, vWinCoord0.xyxy, l0\nadd r1, r0.yxwz, r0\n"
STEP = "mad_ieee r0, r0, l0, r1.yzwx\nmul_ieee r2, r0, l0.wzyx\nsub r1, r1, r2\nmax_ieee r1, r1, l0\n"


def arithmetic(instructions):
    return HEAD + SETUP + STEP * (instructions // 4) + "mov o0, r0\nend\n"


def best(function, times=3):
    return min(repeat(function, number=1, repeat=times))


def commands():
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    program = str(Path(sys.executable).with_name("ilref"))
    lines = [sys.executable, "-m", "pydoc", "str.split"], [program, "lookup", "sample_resource"]
    runs = [partial(subprocess.run, line, check=True, capture_output=True, env=environment) for line in lines]
    pydoc, lookup = map(median, zip(*([best(run, 1) for run in runs] for _ in range(31)), strict=True))
    yield (
        "`ilref lookup sample_resource`",
        f"{lookup * 1e3:.0f} ms, {lookup / pydoc:.2f} of `python -m pydoc str.split`",
    )


def compiling():
    for lines in (100, 1000, 10000):
        source = arithmetic(lines)
        check, whole = best(partial(ilref.check, source)), best(lambda source=source: ilref.compile(source).isa)
        yield (
            f"{lines:,} four-lane instructions",
            f"checked in {check * 1e3:,.0f} ms, to a listing in {whole * 1e3:,.0f} ms",
        )


def simulating():
    kernel = ilref.compile(arithmetic(100))
    for engine in ("numpy", "native"):
        for side in (1024, 4096):
            out = np.ones((side, side, 4), np.float32)
            run = partial(kernel.run, domain=(side, side), o0=out, in_place=True, engine=engine)
            speed = 100 * side * side / best(run, 2)
            tracemalloc.start()
            run()
            extra = tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
            figures = f"{speed / 1e6:,.0f} million work-item instructions a second, {extra:.1f} MiB beyond the buffers"
            yield f"{engine} engine, {side} x {side}", figures
    tiny = partial(ilref.compile(arithmetic(4)).run, domain=(4, 4), engine="native")
    yield "A repeated tiny launch", f"{median(repeat(tiny, number=1, repeat=2000)) * 1e6:.0f} µs"


def typing():
    """Last, for it sets the collector as the workbench's own process does."""
    bench = Bench()
    bench.warm_up()
    collect_seldom()
    sources = (arithmetic(492).replace("0.125", f"0.125{key}") for key in range(15))
    times = [best(partial(bench.respond, json.dumps({"state": {"source": source}})), 1) for source in sources]
    yield "The workbench's reply to a key in 500 four-lane instructions", f"{median(times) * 1e3:.0f} ms"


if __name__ == "__main__":
    print("| What | Figure |\n|---|---|")
    for section in (commands, compiling, simulating, typing):
        for what, figure in section():
            print(f"| {what} | {figure} |", flush=True)
