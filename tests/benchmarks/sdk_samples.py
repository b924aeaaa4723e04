"""Launches for the samples of AMD's SDK 2.5, whose binaries pair AMD's IL for Tahiti with its OpenCL C.

A sample `DCT-DCT` is the kernel `DCT` of `DCT/DCT_Kernels.bin` and `.cl`, in Multi2Sim/m2s-bench-amdsdk-2.5-src.
Where the SDK has no binary, ilref compiles the C too.
"""

import numpy as np
from samples import Inputs, Local, Sample, by_value, i, u

CHECKOUT = "m2s-bench-amdsdk-2.5-src"
inputs = Inputs(2)
rng, floats, words = inputs.rng, inputs.floats, inputs.words
n, side = 1 << 20, 1024
line, square, tiles = ((n,), (256,)), ((side, side), (256, 1)), ((side, side), (16, 16))


def colours():
    return rng.integers(0, 256, 4 * n, np.uint8)


def sample(name, sizes, *arguments):
    program, entry = name.split("-")
    return Sample(name, f"{CHECKOUT}/{program}/{program}_Kernels.cl", entry, sizes, arguments)


def samples():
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
    shapes = by_value(u([side, side])), by_value(u([5, 5]))
    yield sample("SimpleConvolution-simpleConvolution", line, words(n), words(n), mask, *shapes)
    yield sample("SobelFilter-sobel_filter", square, colours() // 4, colours())
    yield sample("URNG-noise_uniform", ((side, side), (64, 1)), colours(), colours(), i(25))
    ordered = words(4), np.arange(4 * n, dtype=u), u(123456), u(0), u(4 * n - 1), u(4)
    yield sample("BinarySearch-binarySearch", line, *ordered)
    bounds = np.linspace(-2, 3, 2048, dtype=np.float32)
    matrix = floats(1024), floats(1024), u(1024)
    yield sample("EigenValue-calNumEigenValueInterval", ((1024,), (256,)), words(1024), bounds, *matrix)
    yield sample("HistogramAtomics-reduceKernel", ((256,), (64,)), words(4 * n), u(16384))
    product = *(floats(n // 4) for _ in "abc"), i(512), Local(4096), Local(4096)
    yield sample("MatrixMultiplication-mmmKernel_local2", ((128, 128), (8, 8)), *product)
    yield sample("MemoryOptimizations-copy2Dfloat4", tiles, floats(4 * n), floats(4 * n))
    places = (np.arange(n) % 256 + np.arange(n) // 256 * 256 % 65536).astype(u)
    keys = np.tile(rng.permutation(256).astype(u), n // 256) | np.arange(n, dtype=u) % 65536 // 256 << 8
    yield sample("RadixSort-permute", ((4096,), (16,)), keys, places, u(0), Local(16 * 512), np.zeros(n, u))
    weights = np.float32([0.2, 0.05, 0.1, -0.02, -0.9, 0.25, 0.6, 0.4])
    yield sample(
        "RecursiveGaussian-RecursiveGaussian_kernel",
        ((side,), (256,)),
        colours(),
        colours(),
        i(side),
        i(side),
        *weights,
    )
    half, quads = ((512, 512), (256, 1)), n // 4
    yield sample("BlackScholes-blackScholes", half, floats(n), i(512), floats(n), floats(n))
    yield sample("BoxFilter-horizontalSAT", square, words(4 * n), words(4 * n), i(1), i(4), i(side))
    yield sample("BoxFilter-verticalSAT", square, words(4 * n), words(4 * n), i(1), i(4), i(side))
    intervals = floats(2048), np.linspace(-2, 3, 2048, dtype=np.float32), np.ones(1024, u)
    matrix = floats(1024), floats(1024), u(1024), np.float32(1e-4)
    yield sample("EigenValue-recalculateEigenIntervals", ((1024,), (256,)), *intervals, *matrix)
    yield sample("MemoryOptimizations-copy2Dfloat", tiles, floats(n), floats(n))
    yield sample("MersenneTwister-gaussianRand", half, words(4 * quads, 2**32), u(512), u(2), floats(2 * n))
    yield sample(
        "QuasiRandomSequence-QuasiRandomSequence", ((quads,), (256,)), floats(n), words(32768, 2**32), Local(128)
    )
    box, keys = rng.permutation(256).astype(np.uint8), rng.integers(0, 256, 176, np.uint8)
    for direction in ("Encrypt", "Decrypt"):
        text = colours()[: 64 * 256], colours()[: 64 * 256], keys, box, Local(16), Local(16), u(256), u(10)
        yield sample(f"AESEncryptDecrypt-AES{direction}", ((64, 64), (1, 4)), *text)
    yield sample("BoxFilter-horizontalSAT0", square, colours(), words(4 * n), i(0), i(4), i(side))
    # The first group reads the 12 bytes before the image, and uses none of them.
    rows = (side, side // 2), (256, 1)
    yield sample("BoxFilter-box_filter_horizontal_local", rows, colours(), colours(), i(7), Local(4 * 262))
    view = *np.float32([-2, -1.5, 3 / 512, 3 / 512]), u(128), i(512), i(0)
    yield sample("Mandelbrot-mandelbrot_vector", ((512 * 128,), (256,)), colours()[:n], *view)
    for entry in ("Split", "copy1DCompletePath"):
        yield sample(f"MemoryOptimizations-{entry}", ((4 * n,), (64,)), floats(4 * n), floats(4 * n))
    for program, real, paths in (("MonteCarloAsian", np.float32, 64), ("MonteCarloAsianDP", np.float64, 16)):
        option = by_value(real([55, 0.0036, 0.0548, 0.0762, 50, 0.18, 1 / 11]).repeat(4))
        prices = words(4 * 64 * paths, 2**32), np.zeros(8 * 64 * paths, real), np.zeros(8 * 64 * paths, real)
        yield sample(f"{program}-calPriceVega", ((64, paths), (64, 1)), option, i(12), i(64), *prices)
    bodies = floats(8192) * 50, floats(8192), i(2048), *np.float32([0.005, 50]), Local(4096), floats(8192), floats(8192)
    yield sample("NBody-nbody_sim", ((2048,), (256,)), *bodies)
    # It has work for one group. Every group here does that same work, so that there is enough to time.
    yield sample("PrefixSum-prefixSum", ((n // 4,), (256,)), floats(512), floats(512), Local(2048), u(512))
