"""Launches for the programs of PolyBench, Rodinia, Parboil and SHOC that suite_samples.py has no kernel of.

Each is the kernel that does most of its program's work, or the first where the work-items of that one race.
"""

from functools import partial
from itertools import product

import numpy as np
from samples import Inputs, Local, by_value, i, u, zeros
from suite_samples import SINGLE, from_suite

inputs = Inputs(4)
rng, floats, words, ints = inputs.rng, inputs.floats, inputs.words, inputs.ints
f = np.float32


def polybench():
    sample, side, cells = partial(from_suite, "PolyBench"), i(1024), 1024 * 1024
    rows, plane, small_plane = ((1024,), (256,)), ((2048, 2048), (32, 8)), ((128, 128), (32, 8))
    factors = floats(128 * 128), floats(128 * 128)
    scaled = zeros(128 * 128), *factors, *i([128] * 4), f(1.5), f(1.2)
    yield sample("2mm", "2MM/2mm.cl:mm2_kernel1", small_plane, *scaled)
    yield sample("3mm", "3MM/3mm.cl:mm3_kernel1", small_plane, *factors, zeros(128 * 128), *i([128] * 3))
    bands = floats(cells) / 4, floats(cells) + 2, floats(cells)
    yield sample("adi", "ADI/adi.cl:adi_kernel1", rows, *bands, consumes=(1, 2))
    yield sample("bicg", "BICG/bicg.cl:bicgKernel1", rows, floats(cells), floats(side), zeros(side), side, side)
    yield sample("gemver", "GEMVER/gemver.cl:gemver_kernel1", plane, floats(4 * cells), *floats((4, 2048)), i(2048))
    columns = floats(cells), zeros(cells), floats(cells) / 20, i(3), side, side
    yield sample("gramschmidt", "GRAMSCHM/gramschmidt.cl:gramschmidt_kernel3", rows, *columns)
    line = floats(4 * cells), zeros(4 * cells), i(4 * cells)
    yield sample("jacobi1d", "JACOBI1D/jacobi1D.cl:runJacobi1D_kernel1", ((4 * cells,), (256,)), *line)
    yield sample("lu", "LU/lu.cl:lu_kernel2", plane, floats(4 * cells), i(3), i(2048))
    yield sample("mvt", "MVT/mvt.cl:mvt_kernel1", ((1024,), (32,)), floats(cells), floats(side), floats(side), side)
    yield sample("syrk", "SYRK/syrk.cl:syrk_kernel", small_plane, *factors, f(1.5), f(1.2), i(128), i(128))


def b_tree(queries=4096, order=256, leaves=128):
    """A root over leaves that are half full."""
    fields = [("location", i), ("indices", i, order + 1), ("keys", i, order + 1), ("is_leaf", bool), ("count", i)]
    nodes, keys = zeros(1 + leaves, np.dtype(fields, align=True)), np.arange(leaves * 128).reshape(leaves, 128)
    nodes["keys"], nodes["keys"][:, 0] = 2**31 - 1, -(2**31)
    nodes["keys"][0, 1:leaves], nodes["indices"][0, :leaves] = keys[1:, 0], 1 + np.arange(leaves)
    nodes["keys"][1:, 1:129] = nodes["indices"][1:, 1:129] = keys
    tree = np.int64(1), nodes, np.int64(len(nodes)), ints(keys.size, 10**6)
    search = zeros(queries, np.int64), zeros(queries, np.int64), ints(queries, keys.size), np.full(queries, -1, i)
    return ((queries * order,), (order,)), *tree, *search


def airflow(count=192 * 128):
    """Each cell has four faces. Most lead to a cell near by, and a few are walls or open air."""
    neighbours = (np.arange(count, dtype=i) + ints((4, count), 2000) - 1000) % count
    neighbours = np.where(ints((4, count), 20) == 0, -1 - ints((4, count), 2), neighbours).ravel()
    state = np.concatenate([floats(count) + 1, floats(3 * count), floats(count) + 4])
    mesh = neighbours, floats(12 * count) - 0.5, state, floats(5), zeros(5 * count)
    return ((count,), (192,)), *mesh, *floats((4, 3)), i(count)


def particle_boxes(count=8):
    """Two boxes a side, so that each touches all the others."""
    place = [("xyz", i, 3), ("number", i), ("offset", np.int64)]
    box = np.dtype([*place, ("touching", i), ("neighbours", np.dtype(place, align=True), 26)], align=True)
    boxes = zeros(count, box)
    boxes["offset"], boxes["touching"] = 100 * np.arange(count), count - 1
    boxes["neighbours"]["number"][:, : count - 1] = (np.arange(count)[:, None] + np.arange(1, count)) % count
    settings = by_value(f([0.5])), by_value(np.int64([0, 0, count, 0, 0, 0, 0]))
    return ((128 * count,), (128,)), *settings, boxes, floats(400 * count), floats(100 * count), zeros(400 * count)


def cell_outlines(width=64, height=32):
    """The gradients of a picture, with a margin, and seven circles of 150 points."""
    pitch, angles = width + 44, np.linspace(0, 2 * np.pi, 150, endpoint=False, dtype=f)
    gradients, radii = floats((2, pitch * (height + 44))) - 0.5, np.arange(8, 22, 2)[:, None]
    circles = np.sin(angles), np.cos(angles), i(radii * np.cos(angles)).ravel(), i(radii * np.sin(angles)).ravel()
    return ((width * height,), (256,)), i(pitch), *gradients, *circles, zeros(gradients[0].size), i(width), i(height)


def speckles(height=502, width=458):
    count, rows, columns = height * width, np.arange(height, dtype=i), np.arange(width, dtype=i)
    beside = *((rows + step).clip(0, height - 1) for step in (-1, 1)), (columns + 1).clip(0, width - 1)
    shape = f(0.5), i(height), i(width), np.int64(count), *beside, (columns - 1).clip(0)
    return ((899 * 256,), (256,)), *shape, *zeros((4, count)), f(0.1), zeros(count), np.exp(floats(count))


def rodinia():
    sample = partial(from_suite, "Rodinia")
    tree = {"defines": {"DEFAULT_ORDER": 256}, "consumes": (4, 5)}
    yield sample("b+tree", "b+tree/kernel/kernel_gpu_opencl.cl:findK", *b_tree(), **tree)
    yield sample("cfd", "cfd/Kernels.cl:compute_flux", *airflow())
    picture = *zeros((3, 1 << 20), i), words(3 << 20).astype(np.uint8), i(1 << 20)
    yield sample("dwt2d", "dwt2d/com_dwt.cl:c_CopySrcToComponents", ((1 << 20,), (256,)), *picture)
    yield sample("lavaMD", "lavaMD/kernel/kernel_gpu_opencl.cl:kernel_gpu_opencl", *particle_boxes())
    yield sample("leukocyte", "leukocyte/OpenCL/find_ellipse_kernel.cl:GICOV_kernel", *cell_outlines())
    weights, draws = floats(4096, np.float64).cumsum(), (np.arange(4096) + 0.5) / 4096
    particles = *floats((2, 4096), np.float64), weights / weights[-1], draws, *zeros((2, 4096), np.float64), i(4096)
    yield sample("particlefilter", "particlefilter/particle_naive.cl:particle_kernel", ((4096,), (128,)), *particles)
    yield sample("srad", "srad/kernel/kernel_gpu_opencl.cl:srad_kernel", *speckles(), headers="..")


def graph(count, most_edges):
    """Where each node's edges start, how many it has, and where they lead."""
    degrees = 1 + ints(count, most_edges)
    return degrees.cumsum(dtype=i) - degrees, degrees, ints(degrees.sum(), count)


def queued_frontier(count=1 << 18, queued=1 << 15):
    white, grey, next_grey = 16677217, 16677219, 16677220
    (starts, degrees, ends), queue = graph(count, 5), rng.permutation(count)[:queued].astype(i)
    nodes, edges = np.stack([starts, degrees], axis=1).ravel(), np.stack([ends, np.ones_like(ends)], axis=1).ravel()
    colours, costs = np.full(count, white, i), np.full(count, 2**31 - 1, i)
    colours[queue], costs[queue] = grey, 4
    state = queue, zeros(count, i), nodes, edges, colours, costs, zeros(1, i), i(queued), i(next_grey), i(4)
    return ((queued,), (256,)), *state, Local(4), Local(4 * 1600), Local(4)


def charges(side=9):
    """Bins 4 Å wide with up to 8 atoms, around a lattice of 16 x 16 x 8 points. The cutoff is 12 Å."""
    corners = 4 * (np.indices((side,) * 3).reshape(3, -1)[::-1].T - 3)
    atoms = 4 * floats((side**3, 8, 4)) + np.pad(corners, ((0, 0), (0, 1)))[:, None].astype(f)
    atoms[..., 3] = floats((side**3, 8)) * (np.arange(8) < 3 + ints((side**3, 1), 6))
    near = i([(*step, 0) for step in product(range(-3, 4), repeat=3)])
    bins = i(side), i(side), atoms.ravel(), i(8 * 3 * (side * side + side + 1))
    return ((64, 16, 2), (8, 8, 2)), *bins, *f([0.5, 144, 1 / 144]), zeros(2048), i(0), i([len(near)]), near.ravel()


def binned_pixels(count=1 << 18, ranges=4):
    """Each is a range of 24,576 bins, a word of that range as two bytes, and a shift to a byte of the word."""
    bins = rng.normal(3 * 24576, 20000, count).clip(0, 6 * 24576 - 1).astype(u)
    pixels = np.stack([bins // 24576, bins % 24576 >> 10, bins >> 2 & 255, bins % 4 * 8], axis=1).astype(np.uint8)
    shape, histograms = u([count, 1, ranges, 6 * 24, 1024]), zeros((3, 6 * 24576), u)
    return ((14 * 768, ranges), (768, 1)), pixels.ravel(), *shape, *histograms


def fluid_cells(layers=4):
    """The first layers of the grid, with two more on either side. One cell in 16 is an obstacle."""
    cells = f([1 / 3] + [1 / 18] * 6 + [1 / 36] * 12 + [0]) * (1 + floats((128 * 120 * (layers + 4), 20)) / 10)
    cells = cells.view(u)
    cells[:, 19] = ints(len(cells), 16) == 0
    return ((120 * 120, layers), (120, 1)), cells.ravel(), zeros(cells.size)


def scan_samples(side=16, count=2048):
    """Sorted by the cell of the grid that each is in."""
    points = floats((count, 6))
    points[:, 2:5] = rng.uniform(0, side - 1, (count, 3))
    cells = points[:, 2:5].astype(i) @ [1, side, side * side]
    starts = np.searchsorted(np.sort(cells), np.arange(side**3 + 1)).astype(u)
    arguments = points[cells.argsort()].ravel(), starts, zeros(2 * side**3), zeros(side**3), f(18.5547)
    return ((side, side * side // 2, 2), (8, 4, 2)), *arguments


def galaxies(sets=2, count=256):
    """Directions in one patch of sky, and the cosines between 20 bins of angle."""
    points = floats((3, (sets + 1) * count)) + 1
    # With 11 bits their products are exact, so that fusing moves no pair to another bin.
    points = np.round(2048 * points / np.linalg.norm(points, axis=0)) / 2048
    bounds = f(np.cos(np.radians(10 ** (np.arange(21) / 5) / 60)))
    arguments = zeros(20 * (2 * sets + 1), u), points.ravel(), bounds
    return (((2 * sets + 1) * 256,), (256,)), *arguments, i(sets), i(count)


def parboil():
    def sample(program, kernel, *launch, **more):
        return from_suite("Parboil", program, f"{program}/src/opencl_base/{kernel}", *launch, **more)

    yield sample("bfs", "kernel.cl:BFS_kernel", *queued_frontier(), consumes=(4, 5, 6), unordered=(1,))
    yield sample("cutcp", "kernel.cl:opencl_cutoff_potential_lattice", *charges())
    signals = i(16), floats(1 << 18) - 0.5, zeros(1 << 18), i(256)
    yield sample("fft", "fft_kernel.cl:GPU_FFT_Global", ((512 * 128,), (128,)), *signals)
    yield sample("histo", "histo_main.cl:histo_main_kernel", *binned_pixels(), consumes=(7,))
    picture = zeros(256, u), words(1 << 20, 4096), Local(1024), i(1 << 20), i(256)
    yield sample("imghisto", "kernel.cl:histo_R_per_block_kernel", ((20 * 256,), (256,)), *picture)
    yield sample("lbm", "kernel.cl:performStreamCollide_kernel", *fluid_cells())
    grid = {"CUTOFF2_VAL": 6.25, "CUTOFF_VAL": 2.5, "CEIL_CUTOFF_VAL": 3.0, "ONE_OVER_CUTOFF2_VAL": 0.16}
    grid |= {"GRIDSIZE_VAL1": 16, "GRIDSIZE_VAL2": 16, "GRIDSIZE_VAL3": 16, "SIZE_XY_VAL": 256}
    yield sample("mri-gridding", "GPU_kernels.cl:gridding_GPU", *scan_samples(), defines=grid)
    frame, reference = words((2, 64 * 48)).astype(np.uint16)
    blocks = zeros(12 * 41 * 1096, np.uint16), frame, i(4), i(3), reference
    yield sample("sad", "kernel.cl:mb_sad_calc", ((61 * 16, 12), (61, 1)), *blocks)
    yield sample("tpacf", "kernel.cl:gen_hists", *galaxies())


def shoc():
    sample, count = partial(from_suite, "SHOC"), 1 << 17
    (starts, _, ends), levels = graph(count, 9), np.where(ints(count, 8) == 0, u(4), u(2**32 - 1))
    search = levels, u([*starts, len(ends)]), ends.astype(u), i(32), i(32), u(count), i(4), zeros(1, i)
    yield sample("bfs", "level1/bfs/bfs_iiit.cl:BFS_kernel_warp", ((count,), (256,)), *search, consumes=(0,))
    grid = floats(1026 * 1040), zeros(1026 * 1040), i(16), *f([0.25, 0.15, 0.05]), Local(4 * 10 * 258)
    sizes, defines = ((128, 1024), (1, 256)), SINGLE | {"LROWS": 8}
    yield sample("stencil2d", "level1/stencil2d/stencil2d.cl:StencilKernel", sizes, *grid, defines=defines)


def samples():
    for suite in (polybench, rodinia, parboil, shoc):
        yield from suite()
