"""The benchmark's kernels, each as IL and as OpenCL C, with its launch and its arrays in the order of its arguments."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

KERNELS = Path(__file__).parent / "kernels"


class Workload(NamedTuple):
    name: str
    kind: str
    launch: dict
    arrays: dict  # The last is the result.

    def source(self, suffix):
        return (KERNELS / f"{self.name}.{suffix}").read_text()

    @property
    def sizes(self):
        """The global and local sizes for OpenCL. They are read without ilref, which would then be warm for this IL."""
        if "domain" in self.launch:
            return self.launch["domain"], None
        local = int(re.search(r"dcl_num_thread_per_group (\d+)", self.source("il"))[1])
        return (self.launch["groups"][0] * local,), (local,)


def tuning():
    rng = np.random.default_rng(1)

    def floats(*shape, dtype=np.float32):
        return rng.uniform(0.1, 0.9, shape).astype(dtype)

    def words(count):
        return rng.integers(0, 2**32, count, np.uint32)

    def pixels(name, kind, side, output, *inputs, **more):
        arrays = {f"i{k}": array for k, array in enumerate(inputs)} | {"o0": output}
        return Workload(name, kind, {"domain": (side, side), **more}, arrays)

    def groups(name, kind, count, *buffers):
        return Workload(name, kind, {"groups": (count,)}, {f"uav{k}": array for k, array in enumerate(buffers)})

    yield pixels("mandelbrot", "divergent", 1024, np.zeros((1024, 1024), np.int32))
    yield groups("collatz", "divergent", 2048, words(1 << 19))
    yield pixels("float_loop", "uniform loop", 512, floats(512, 512, 4), floats(512, 512, 4))
    yield groups("integer_loop", "uniform loop", 2048, words(1 << 19))
    yield groups("table_gather", "gather", 4096, words(1024), words(1 << 20))
    yield pixels("saxpy", "streaming", 2048, *(floats(2048, 2048, 4) for _ in range(3)))
    yield groups("lds_reduction", "LDS", 16384, words(1 << 22), words(16384))
    yield groups("histogram", "atomics", 8192, words(1 << 21), words(256))
    yield pixels("blur", "sampling", 2048, floats(2048, 2048), floats(2048, 2048))
    yield pixels("bilinear", "sampling", 2048, floats(2048, 2048), floats(2048, 2048), s0={"filter": "linear"})
    yield groups("dgemm", "doubles", 1024, *(floats(512, 512, dtype=np.float64) for _ in range(3)))
    yield pixels("transcendental", "uniform", 1024, floats(1024, 1024, 4), floats(1024, 1024, 4))
