"""Launches for the programs of Pannotia, Hetero-Mark, OpenDwarfs and NVIDIA's samples that solve problems of their own.

The checkouts are of pannotia/pannotia, NUCAR-DEV/Hetero-Mark, vtsynergy/OpenDwarfs and sschaetz/nvidia-opencl-examples.
Each launch is of the kernel that does most of its program's work, in its plainest version for a GPU.
"""

from itertools import permutations

import numpy as np
from samples import Inputs, Local, i, sampler, u, zeros

inputs = Inputs(5)
rng, floats, words, ints = inputs.rng, inputs.floats, inputs.words, inputs.ints
f = np.float32


def octets(count, below=256):
    return words(count, below).astype(np.uint8)


def pannotia(count=1 << 16):
    """One graph with 1 to 11 edges from each node, part of the way through each algorithm."""
    sample, degrees = sampler("Pannotia", "pannotia/graph_app"), 1 + ints(count, 11)
    edges, flag = degrees.sum(), zeros(1, i)
    graph, shape = (i([0, *degrees.cumsum()]), ints(edges, count)), i([count, edges])
    in_64s, in_128s, in_256s = (((count,), (size,)) for size in (64, 128, 256))
    depths = rng.choice(i([-1, 2, 3]), count, p=[0.625, 0.125, 0.25])
    paths = depths, f(depths >= 0), zeros(1, i), flag, *shape, i(3)
    yield sample("bc", "bc/kernel/kernel.cl:bfs_kernel", in_128s, *graph, *paths, consumes=(2, 3))
    states = rng.choice(i([-1, 1]), count, p=[0.75, 0.25])
    colours = floats(count), states, flag, zeros(count), i(2), *shape
    yield sample("color", "color/kernel/kernel_max.cl:color", in_256s, *graph, *colours)
    members = floats(count), zeros(count, i), states, zeros(count), flag, *shape
    yield sample("mis", "mis/kernel/kernel.cl:mis1", in_128s, *graph, *members)
    ranks = zeros(1, i), floats(count), zeros(count), *shape
    yield sample("prk", "prk/kernel/kernel.cl:pagerank1", in_256s, *graph, *ranks, is_repeatable=False)
    lengths = i(count), *graph, 1 + ints(edges, 100), ints(count, 1000), zeros(count, i)
    yield sample("sssp", "sssp/kernel/kernel_csr.cl:spmv_min_dot_plus_kernel", in_64s, *lengths)


def hetero_mark():
    def sample(program, entry, count, *arguments):
        kernel = f"{program}/cl12/kernels.cl:{entry}"
        return sampler("HeteroMark", "Hetero-Mark/src")(program, kernel, ((count,), (64,)), *arguments)

    bytes_ = 1280 * 720 * 3
    video = octets(bytes_), 255 * floats(bytes_), zeros(bytes_, np.uint8), *u([1280, 720, 3, 10]), f(0.03)
    yield sample("be", "be_cl12", bytes_, *video)
    creatures = 0.5 + floats(128 * 501, np.float64) / 2
    yield sample("ep", "Evaluate_Kernel", 128, creatures, floats(500, np.float64), u(128), u(500))
    yield sample("fir", "FIR", 1 << 19, zeros(1 << 19), floats(16), floats(1 << 19), floats(16), u(16))
    target, query = octets(4096 + 11, 4), octets(256, 4)
    query[100:140] = target[1000:1040]
    yield sample("ga", "ga_cl12", 4096, target, query, zeros(4096, np.uint8), u(4096), *i([256, 11, 1, 0]))


def queens(side=12, placed=4, count=1024):
    """Boards whose first rows are filled: the columns and diagonals that are taken, then each queen."""
    rows = np.arange(placed)
    boards = np.array([each for each in permutations(range(side), placed) if 1 < each[0] < side // 2])
    safe = [len({*(board + rows)}) == len({*(board - rows)}) == placed for board in boards]
    boards = boards[safe][:count]
    bits, below = 1 << boards, placed - rows
    state = u([bits.sum(1), (bits << below).sum(1), (bits >> below).sum(1), boards[:, 0], *bits.T]).ravel()
    forbidden = u([0] * (side - placed) + [2**32 - 1])
    return ((count,), (256,)), *i([side, side - placed, count, count]), state, zeros(4 * count, u), forbidden


def episodes(events=1 << 18, count=1 << 15):
    """About 30 events fall in each record's window of time."""
    records = np.sort(words(count, events)).repeat(2)
    stream = octets(events, 26), rng.exponential(1e-3, events).cumsum().astype(f)
    return ((count,), (128,)), np.uint8(3), f(0.005), f(0.035), records, zeros(count, u), u(count), *stream


def molecule(residues=32, vertices=2048):
    """The vertices are on a surface that is clear of the atoms, where no salt reaches."""
    lengths = 7 + words(residues, 18)
    atoms, surface = floats((4, lengths.sum())), 2 + floats((6, vertices))
    settings = i(residues), i(vertices), *f([20, 1.5, 1, 80, 0.1, 2]), *i([3, 0, vertices])
    layout = lengths.cumsum(dtype=u) - lengths, lengths, *f([21.5, 10, 22]), *floats((4, residues))
    return ((vertices, 1), (256, 1)), *settings, *layout, *atoms, zeros(vertices), *surface


def open_dwarfs():
    sample = sampler("OpenDwarfs", "OpenDwarfs")
    yield sample(
        "nqueens", "branch-and-bound/nqueens/kernels_nqueens.cl:nqueen", *queens(), defines={"WORK_ITEMS": 256}
    )
    pages = ((1024,), (1,)), words(1 << 20, 2**32), u(4096), u(1024), zeros(1024, u)
    table = {"defines": {"OPENCL": 1}, "headers": "../..", "flags": ("-cl-std=CL1.2",)}
    yield sample("crc", "combinational-logic/crc/src/crc_kernel.cl:crc32_slice8", *pages, **table)
    yield sample("tdm", "finite-state-machine/tdm/tdm_ocl_kernel.cl:countCandidates", *episodes())
    model = zeros(1500 * 1500), floats(1500 * 1500), *floats((3, 3 * 1500)), f(0.7), *i([1500, 2, 1])
    yield sample("hmm", "graphical-models/hmm/bwa_hmm_opencl.cl:calc_xi_dev", ((1504, 1504), (16, 16)), *model)
    yield sample("gem", "n-body-methods/gem/calculate_potential.cl:calc_potential_single_step_dev", *molecule())


def particles(count=8192, side=32):
    """A heap in the lowest quarter of a box, sorted by the cell that each is in."""
    places = np.pad(floats((count, 3)) * f([2, 0.5, 2]) - 1, ((0, 0), (0, 1)))
    cells = ((places[:, :3] + 1) * (side / 2)).astype(i) @ [1, side, side * side]
    order = cells.argsort()
    bounds = np.searchsorted(cells[order], np.arange(side**3 + 1)).astype(u)
    starts = np.where(bounds[:-1] == bounds[1:], u(2**32 - 1), bounds[:-1])
    world, grid = f([0, -0.8, 0, 0.2, 0, -0.0003, 0, 1, 1 / side]), u([side, side, side, side**3])
    forces = f([-1, -1, -1, *[2 / side] * 3, 0, 0, 0.5, 0.02, 0.1, 0, -0.5])
    settings = np.concatenate([world.view(u), grid, forces.view(u)])
    state = zeros(4 * count), places[order].ravel(), floats(4 * count) / 100, order.astype(u)
    return ((count,), (64,)), *state, starts, bounds[1:], settings, u(count)


def nvidia():
    def sample(program, kernel, *launch, **more):
        return sampler("NVIDIA", f"nvidia-opencl-examples/OpenCL/src/ocl{program}")(program, kernel, *launch, **more)

    cells = 1 << 20
    tiles = {"KERNEL_RADIUS": 8, "ROWS_BLOCKDIM_X": 16, "ROWS_BLOCKDIM_Y": 4, "ROWS_RESULT_STEPS": 8}
    tiles |= {"COLUMNS_BLOCKDIM_X": 16, "COLUMNS_BLOCKDIM_Y": 8, "COLUMNS_RESULT_STEPS": 8}
    tiles |= {"ROWS_HALO_STEPS": 1, "COLUMNS_HALO_STEPS": 1}
    picture = ((128, 1024), (16, 4)), zeros(cells), floats(cells), floats(17), *i([1024] * 3)
    yield sample("ConvolutionSeparable", "ConvolutionSeparable.cl:convolutionRows", *picture, defines=tiles)
    sides = ((1 << 16,), (256,)), *floats((2, 1 << 18)), zeros(1 << 18), u(0), i(32), u(1 << 16)
    yield sample("CopyComputeOverlap", "VectorHypot.cl:VectorHypot", *sides)
    line = (cells,), (256,)
    yield sample("DotProduct", "DotProduct.cl:DotProduct", line, *floats((2, 4 * cells)), zeros(cells), i(cells))
    volume = ((96, 96), (32, 8)), zeros(104**3 + 28), floats(104**3 + 28), floats(5), *i([96, 96, 96, 28])
    yield sample("FDTD3d", "FDTD3d.cl:FiniteDifferences", *volume, defines={"RADIUS": 4, "MAXWORKX": 32, "MAXWORKY": 8})
    pixels = words(256 * 256, 2**32), zeros(256 * 256, u)
    median = ((256, 256), (16, 4)), *pixels, Local(432), *i([18, 256, 256])
    products = {"mul24(a, b)": "((int)(a) * (int)(b))"}  # It passes a `size_t`, which is ambiguous with 64 bits.
    yield sample("MedianFilter", "MedianFilter.cl:ckMedian", *median, defines=products)
    yield sample("Particles", "Particles.cl:collide", *particles())
    glow = *pixels, *i([256, 256, 24, 4]), f(0.8), f(4), Local(4 * 48 * 48)
    yield sample("PostprocessGL", "postprocessGL.cl:postprocess", ((256, 256), (16, 16)), *glow)
    yield sample("SimpleGL", "simpleGL.cl:sine_wave", ((512, 512), (256, 1)), zeros(cells), u(512), u(512), f(0.3))
    lower, upper, right = floats((3, 1024, 128))
    lower[:, 0] = upper[:, -1] = 0
    systems = lower, lower + upper + floats((1024, 128)) / 10, upper, right, zeros(1 << 17), Local(20 * 129)
    solver = "pcr_kernels.cl:pcr_small_systems_kernel"
    yield sample("Tridiagonal", solver, ((1 << 17,), (128,)), *systems, *i([128, 1024, 6]))
    terms = *floats((2, 4 * cells)), zeros(4 * cells), i(4 * cells)
    yield sample("VectorAdd", "VectorAdd.cl:VectorAdd", ((4 * cells,), (256,)), *terms)


def samples():
    for suite in (pannotia, hetero_mark, open_dwarfs, nvidia):
        yield from suite()
