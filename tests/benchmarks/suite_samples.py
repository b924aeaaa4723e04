"""Launches for kernels of PolyBench, Rodinia, Parboil, SHOC and myGEMM, which every side compiles from OpenCL C.

The checkouts are of sgrauerg/polybenchGpu, yuhc/gpu-rodinia, abduld/Parboil, vetter/shoc and CNugteren/myGEMM.
"""

from functools import partial
from hashlib import md5

import numpy as np
from samples import Inputs, Local, i, sampler, u, zeros

inputs = Inputs(3)
rng, words, ints = inputs.rng, inputs.words, inputs.ints
f = np.float32
FOLDERS = {
    "PolyBench": "polybenchGpu/OpenCL",
    "Rodinia": "gpu-rodinia/opencl",
    "Parboil": "Parboil/benchmarks",
    "SHOC": "shoc/src/opencl",
    "myGEMM": "myGEMM/src",
}
SINGLE, DOUBLE = {"SINGLE_PRECISION": 1}, {"K_DOUBLE_PRECISION": 1}


def floats(count, dtype=f):
    return inputs.floats(count, dtype) + dtype(0.5)


def from_suite(suite, *launch, **more):
    return sampler(suite, FOLDERS[suite])(*launch, **more)


def polybench():
    sample, side, cells = partial(from_suite, "PolyBench"), i(1000), 1000 * 1000
    plane, rows, wide_rows = ((1024, 1024), (32, 8)), ((1024,), (32,)), ((1024,), (256,))
    for name, real, defines in (("gemm", f, {}), ("gemm_double", np.float64, {"float": "double"})):
        product = *(floats(250 * 250, real) for _ in "abc"), real(1.5), real(0.5), *i([250, 250, 250])
        yield sample(name, "GEMM/gemm.cl:gemm", ((256, 256), (32, 8)), *product, defines=defines)
    yield sample("atax1", "ATAX/atax.cl:atax_kernel1", rows, floats(cells), floats(side), zeros(side), side, side)
    yield sample("atax2", "ATAX/atax.cl:atax_kernel2", rows, floats(cells), zeros(side), floats(side), side, side)
    image = floats(cells), zeros(cells), side, side
    yield sample("conv2d", "2DCONV/2DConvolution.cl:Convolution2D_kernel", plane, *image)
    # Its launch must fit exactly, for a work-item past the end of a row clears the start of the next.
    layers = floats(3 * 512 * 512), zeros(3 * 512 * 512), *i([3, 512, 512, 1])
    yield sample("conv3d", "3DCONV/3DConvolution.cl:Convolution3D_kernel", ((512, 512), (32, 8)), *layers)
    update = *(floats(120 * 120) for _ in "abc"), f(1.5), f(0.5), i(120), i(120)
    yield sample("syr2k", "SYR2K/syr2k.cl:syr2k_kernel", ((128, 128), (32, 8)), *update)
    yield sample("jacobi2d", "JACOBI2D/jacobi2D.cl:runJacobi2D_kernel1", plane, floats(cells), zeros(cells), side)
    sums = floats(cells), floats(cells), floats(side), zeros(side), zeros(side), f(1.5), f(0.5), side
    yield sample("gesummv", "GESUMMV/gesummv.cl:gesummv_kernel", wide_rows, *sums)
    columns = floats(side), zeros(side), floats(cells), f(side), f(0.005), side, side
    yield sample("std", "CORR/correlation.cl:std_kernel", wide_rows, *columns)
    table = zeros(120 * 120), floats(120 * 120), i(120), i(120)
    yield sample("covar", "COVAR/covariance.cl:covar_kernel", ((128,), (128,)), *table)


def rodinia():
    sample, blocks = partial(from_suite, "Rodinia"), {"BLOCK_SIZE": 16}
    wall = i(20), ints(21500 * 20, 10), ints(21500, 10), zeros(21500, i), *i([21500, 21, 0, 20, 1])
    scratch = Local(1024), Local(1024), zeros(64, i)
    yield sample("pathfinder", "pathfinder/kernels.cl:dynproc_kernel", ((25600,), (256,)), *wall, *scratch)
    places = floats(1_000_000), zeros(500_000), i(500_000), f(3), f(9)
    yield sample("nn", "nn/nearestNeighbor_kernel.cl:NearestNeighbor", ((500_032,), (64,)), *places)
    matrix, tile = (floats((1024, 1024)) + 40 * np.eye(1024, dtype=f)).ravel(), Local(1024)
    edge = matrix / 40, tile, tile, tile, i(1024), i(0)
    yield sample("lud_perimeter", "lud/lud_kernel.cl:lud_perimeter", ((32 * 63,), (32,)), *edge, defines=blocks)
    inside = matrix, tile, tile, i(1024), i(0)
    yield sample("lud_internal", "lud/lud_kernel.cl:lud_internal", ((496, 496), (16, 16)), *inside, defines=blocks)
    points, features = ((20224,), (256,)), floats(20001 * 34)
    clusters = floats(5 * 34), zeros(20001, i), *i([20001, 5, 34, 0, 0])
    yield sample("kmeans", "kmeans/kmeans.cl:kmeans_kernel_c", points, features, *clusters)
    yield sample("kmeans_swap", "kmeans/kmeans.cl:kmeans_swap", points, features, zeros(20001 * 34), i(20001), i(34))
    system = floats(500 * 500), floats(500 * 500), floats(500), i(500), i(3)
    yield sample("gaussian", "gaussian/gaussianElim_kernels.cl:Fan2", ((512, 512), (16, 16)), *system)
    chip = floats(1 << 19), floats(1 << 19), zeros(1 << 19), f(0.3), *i([256, 256, 8]), *floats(7)
    yield sample("hotspot3D", "hotspot3D/hotspotKernel.cl:hotspotOpt1", ((256, 256), (64, 4)), *chip)
    chip = i(2), floats(1 << 18), floats(1 << 18), zeros(1 << 18), *i([512, 512, 2, 2]), *floats(4), f(0.1)
    yield sample("hotspot", "hotspot/hotspot_kernel.cl:hotspot", ((688, 688), (16, 16)), *chip, defines=blocks)
    yield sample("bfs", "bfs/Kernels.cl:BFS_1", ((100_096,), (256,)), *frontier(100_001), consumes=(2,))
    layer = floats(17), i(16), floats(16385), i(16384), floats(17 * 16385), floats(17 * 16385)
    yield sample("backprop", "backprop/backprop_kernel.cl:bpnn_adjust_weights_ocl", ((16, 16384), (16, 16)), *layer)
    yield sample("pgain", "streamcluster/Kernels.cl:pgain_kernel", ((16384,), (256,)), *stream_of_points(16384))
    filled = zeros(1 << 20, np.int8), np.int16(5), i(0)
    yield sample("memset", "streamcluster/Kernels.cl:memset_kernel", ((1 << 20,), (256,)), *filled)


def frontier(count):
    """A random graph, a quarter of whose nodes have just been reached."""
    degrees, reached = ints(count, 9) + 1, (ints(count, 4) == 0).astype(np.int8)
    nodes, edges = np.stack([degrees.cumsum(dtype=i) - degrees, degrees], axis=1).ravel(), ints(degrees.sum(), count)
    return nodes, edges, reached, zeros(count, np.int8), reached.copy(), 4 * reached.astype(i), i(count)


def stream_of_points(count):
    points = zeros(count, np.dtype([("weight", f), ("assign", np.int64), ("cost", f)], align=True))
    points["weight"], points["assign"], points["cost"] = floats(count), ints(count, 99), 10 * floats(count)
    buffers = points, floats(count * 64), zeros(count * 11), ints(count, 10), zeros(count, np.int8)
    return *buffers, Local(256), i(count), i(64), np.int64(77), i(10)


def parboil():
    sample = partial(from_suite, "Parboil")
    grid = f(0.2), f(0.1), floats(1 << 20), zeros(1 << 20), *i([256, 128, 32])
    yield sample("stencil", "stencil/src/opencl_base/kernel.cl:naive_kernel", ((256, 126, 30), (256, 1, 1)), *grid)
    product = *(each for _ in "abc" for each in (floats(240 * 240), i(240))), i(240), f(1), f(0.5)
    yield sample("sgemm", "sgemm/src/opencl_base/kernel.cl:mysgemmNT", ((240, 240), (16, 16)), *product)
    voxels = i(250), i(0), *(floats(2048) for _ in "xyz"), zeros(2048), zeros(2048), floats(4096)
    yield sample("mri-q", "mri-q/src/opencl_base/kernels.cl:ComputeQ_GPU", ((2048,), (256,)), *voxels)


def shoc_in_both_precisions(suffix, real, defines):
    sample, rows = partial(from_suite, "SHOC", defines=defines), ((8192,), (128,))
    neighbours = ((ints((64, 8192), 8191) + 1 + np.arange(8192, dtype=i)) % 8192).ravel()
    # On a lattice, since atoms that nearly touch give huge forces, whose sum is all rounding.
    places = np.arange(8192)[:, None] // [1, 20, 400, 8192] % 20 + 0.2 * floats(32768, real).reshape(-1, 4)
    atoms = zeros(32768, real), real(0.4 * places).ravel(), i(64), neighbours, *real([16, 1.5, 2]), i(8192)
    yield sample(f"md{suffix}", "level1/md/md.cl:compute_lj_force", rows, *atoms)
    starts = i([0, *ints(8192, 80).cumsum()])
    matrix, result = (floats(starts[-1], real), floats(8192, real), ints(starts[-1], 8192), starts), zeros(8192, real)
    yield sample(f"csr_scalar{suffix}", "level1/spmv/spmv.cl:spmv_csr_scalar_kernel", rows, *matrix, i(8192), result)
    warps = ((8192 * 32,), (128,)), *matrix, i(8192), i(32), result
    yield sample(f"csr_vector{suffix}", "level1/spmv/spmv.cl:spmv_csr_vector_kernel", *warps)
    terms = floats(1 << 20, real), zeros(64, real), Local(2048), u(1 << 20)
    yield sample(f"reduce{suffix}", "level1/reduction/reduction.cl:reduce", ((16384,), (256,)), *terms)


def shoc():
    yield from shoc_in_both_precisions("", f, SINGLE)
    yield from shoc_in_both_precisions("_double", np.float64, DOUBLE)
    sample, count, groups = partial(from_suite, "SHOC", defines=SINGLE), 1 << 18, ((16384,), (256,))
    terms = floats(count), floats(64), zeros(count), i(count), Local(4096)
    yield sample("scan", "level1/scan/scan.cl:bottom_scan", groups, *terms)
    yield sample("fft", "level1/fft/fft.cl:fft1D_512", ((16384,), (64,)), floats(count) - 1)
    keys = words(count, 2**32), zeros(1024, u), i(count), Local(1024), i(4)
    yield sample("sort_reduce", "level1/sort/sort.cl:reduce", groups, *keys)
    keys = words(65536, 2**32), 512 * np.arange(256, dtype=u), zeros(131072, u), i(65536), Local(2048), i(4)
    yield sample("sort_scan", "level1/sort/sort.cl:bottom_scan", ((4096,), (256,)), *keys)
    digest = np.frombuffer(md5(bytes([3, 1, 4, 1, 5])).digest(), u)
    search = *digest, *i([100_000, 5, 10]), zeros(1, i), zeros(8, np.uint8), zeros(4, u)
    yield sample("md5", "level1/md5hash/md5.cl:FindKeyWithDigest_Kernel", ((10368,), (384,)), *search)
    side = i(256)  # The kernel fetches one tile past the end of its first matrix.
    product = floats(65536 + 4096), side, floats(65536), side, floats(65536), side, side, f(1), f(0.5)
    yield sample("sgemmNN", "level1/gemm/gemmN.cl:sgemmNN", ((64, 64), (16, 4)), *product)
    rates = 1000 * floats(4096), zeros(4096 * 206), f(1)
    yield sample("s3d", "level2/s3d/ratt.cl:ratt_kernel", ((4096,), (128,)), *rates, defines=SINGLE | {"N_GP": 4096})


def mygemm():
    sample = partial(from_suite, "myGEMM")
    tiles = dict.fromkeys(("TS", "TSDK", "TSK", "RTSM", "RTSN", "TRANSPOSEX", "TRANSPOSEY", "PADDINGX", "PADDINGY"), 16)
    tiles |= dict.fromkeys(("WPT", "RTS", "WIDTH", "LPT", "WPTM", "WPTN", "LPTA", "LPTB"), 4)
    tiles |= {"TSM": 64, "TSN": 64, "MOD2(x, y)": "((x) % (y))", "DIV2(x, y)": "((x) / (y))"}
    product = *i([256, 256, 256]), floats(65536), floats(65536), zeros(65536)
    for step, sizes in ((2, ((256, 256), (16, 16))), (4, ((64, 256), (4, 16))), (6, ((64, 64), (16, 16)))):
        yield sample(str(step), f"kernels.cl:myGEMM{step}", sizes, *product, defines=tiles | {"KERNEL": step})
    turned = i(1000), i(1000), floats(1_000_000), zeros(1_000_000)
    yield sample("transpose", "kernels.cl:transpose", ((1008, 1008), (16, 16)), *turned, defines=tiles | {"KERNEL": 1})


def samples():
    for suite in (polybench, rodinia, parboil, shoc, mygemm):
        yield from suite()
