"""Launches for the samples of AMD's SDK 2.5, whose binaries pair AMD's IL for Tahiti with its OpenCL C.

The programs are not part of ilref. Each is a folder `tahiti-NAME` with `kernel.iltok` and `kernel.cl`.
"""

from typing import NamedTuple

import numpy as np


class Local(int):
    """The bytes of a `__local` argument."""


class Sample(NamedTuple):
    name: str
    global_size: tuple
    local_size: tuple
    arguments: tuple


def samples():
    rng = np.random.default_rng(2)
    n, side, u, i = 1 << 20, 1024, np.uint32, np.int32
    line, square = ((n,), (256,)), ((side, side), (256, 1))
    tiles = (side, side), (16, 16)

    def floats(count):
        return rng.uniform(0.05, 0.95, count).astype(np.float32)

    def words(count, below=256):
        return rng.integers(0, below, count, u)

    def colours():
        return rng.integers(0, 256, 4 * n, np.uint8)

    def sample(name, sizes, *arguments):
        return Sample(name, *sizes, arguments)

    steps = i(63), floats(4096), floats(4096), Local(1040), Local(1024)
    yield sample("BinomialOption-binomial_options", ((1024 * 64,), (64,)), *steps)
    yield sample("BitonicSort-bitonicSort", line, words(2 * n, 2**32), u(12), u(3), u(2 * n), u(1))
    yield sample("BoxFilter-box_filter", square, words(4 * n).cumsum(dtype=u), colours(), u(7))
    yield sample("BoxFilter-box_filter_horizontal", square, colours(), colours(), i(7))
    yield sample("BoxFilter-box_filter_vertical", square, colours(), colours(), i(7))
    yield sample("DCT-DCT", ((side, side), (8, 8)), floats(n), floats(n), floats(64), Local(256), u(side), u(8), u(0))
    haar = floats(2 * n), floats(2 * n), floats(4096), Local(2048), u(21), u(2 * n), u(0), u(9)
    yield sample("DwtHaar1D-dwtHaar1D", line, *haar)
    yield sample("FFT-kfft", ((1024 * 64,), (64,)), floats(n), floats(n))
    yield sample("FastWalshTransform-fastWalshTransform", line, floats(2 * n), i(512))
    distances = words(65536) * (1 - np.eye(256, dtype=u)).ravel()
    yield sample("FloydWarshall-floydWarshallPass", ((65536,), (256,)), distances, words(65536), u(256), u(9))
    yield sample("Histogram-histogram256", ((8192,), (64,)), words(2 * n), Local(64 * 256), words(128 * 256))
    yield sample("HistogramAtomics-histogramKernel", ((8192,), (256,)), words(n, 2**32), words(32 * 256), u(32))
    matrices = (128, 128), (8, 8)
    yield sample("MatrixMultiplication-mmmKernel", matrices, *(floats(n // 4) for _ in "abc"), u(512), u(512))
    yield sample(
        "MatrixMultiplication-mmmKernel_local", matrices, *(floats(n // 4) for _ in "abc"), i(512), Local(4096)
    )
    yield sample("MatrixTranspose-matrixTranspose", tiles, floats(n), floats(n), Local(1024), u(side), u(side), u(16))
    yield sample("MemoryOptimizations-NoCoal", ((4 * n,), (64,)), floats(4 * n), floats(4 * n))
    yield sample("MemoryOptimizations-copy1DFastPath", ((4 * n,), (64,)), floats(4 * n), floats(4 * n))
    yield sample("MemoryOptimizations-copy1Dfloat4", ((n,), (64,)), floats(4 * n), floats(4 * n))
    yield sample("RadixSort-histogram", ((4096,), (16,)), words(n, 2**32), words(n), u(8), Local(16 * 512))
    turned = colours(), colours(), Local(1024), u(side), u(side), u(16)
    yield sample("RecursiveGaussian-transpose_kernel", tiles, *turned)
    yield sample("Reduction-reduce", line, words(4 * n), words(n // 64), Local(4096))
    scan = floats(2 * n), floats(2 * n), Local(2048), u(512), u(2 * n), floats(4096)
    yield sample("ScanLargeArrays-ScanLargeArrays", line, *scan)
    yield sample("ScanLargeArrays-blockAddition", line, floats(4096), floats(n))
    mask = np.float32(rng.integers(0, 8, 25) / 64)
    yield sample("SimpleConvolution-simpleConvolution", line, words(n), words(n), mask, u([side, side]), u([5, 5]))
    yield sample("SobelFilter-sobel_filter", square, colours() // 4, colours())
    yield sample("URNG-noise_uniform", ((side, side), (64, 1)), colours(), colours(), i(25))
