"""Launches for the kernels that do most of the work of SIFT, gpudb, ViennaCL, OSKAR, FinanceBench and miniBUDE.

The checkouts are of pierrepaleo/sift_pyocl, kay21s/gpudb, viennacl/viennacl-dev (at 70a95874, which is 1.4.2),
OxfordSKA/OSKAR (at 2.7.0), cavazos-lab/FinanceBench and UoB-HPC/miniBUDE (at v1). Later versions than those named
generate or embed their kernels.

From each project come the four steps that do most work, as judged from the source, or all if it has fewer, and from
each step the kernel that does most, or the first among equals. Left out are what other groups have many of (sorts,
scans, convolutions, FFTs, LU and products of large matrices), what needs a wavefront's lockstep (SIFT's orientations
and descriptors), what is spread over files that the host joins (OSKAR's noise), and what has no one result to check
(gpudb's sums, which add floats in any order).

Work-groups and settings are the host program's for a Radeon, less its options that loosen arithmetic. Problems are
scaled to take PoCL from 0.5 to 15 ms on one thread.
"""

import numpy as np
from samples import Inputs, Local, i, sampler, u, zeros

inputs = Inputs(8)
rng, floats, ints = inputs.rng, inputs.floats, inputs.ints
f, d, long = np.float32, np.float64, np.int64

PEAK_THRESHOLD = f(255 * 0.04 / 3)
EQUALS, INTEGER, STRING = 7, 4, 6  # Numbers in gpudb's enumeration.


def blurred(picture, sigma):
    frequencies = np.hypot(np.fft.fftfreq(len(picture))[:, None], np.fft.rfftfreq(len(picture)))
    return np.fft.irfft2(np.fft.rfft2(picture) * np.exp(-2 * (np.pi * sigma * frequencies) ** 2))


def octave(side):
    """Ever more blurred copies of a picture that has patches of many sizes."""
    layers = (np.sign(blurred(rng.normal(0, 1, (side, side)), size)) for size in (2, 5, 12, 30))
    picture = 128 + 30 * sum(layers) + rng.normal(0, 2, (side, side))
    return f([blurred(picture, 1.6 * 2 ** (scale / 3)) for scale in range(6)])


def extrema(differences, border=5):
    """The value, row, column and scale of each point that stands out from its 26 neighbours."""
    cubes, middle = np.lib.stride_tricks.sliding_window_view(differences, (3, 3, 3)), differences[1:-1, 1:-1, 1:-1]
    found = (middle == cubes.max((3, 4, 5))) | (middle == cubes.min((3, 4, 5)))
    scales, rows, columns = np.transpose(np.argwhere(found & (abs(middle) > 0.8 * PEAK_THRESHOLD)) + 1)
    inside = (np.minimum(rows, columns) >= border) & (np.maximum(rows, columns) < differences.shape[1] - border)
    return f(np.column_stack([differences[scales, rows, columns], rows, columns, scales])[inside])


def two_views(count=256):
    """Two lists of keypoints with descriptors. Half of the second are in the first, but for some noise."""
    descriptors = rng.exponential(30, (2, count, 128))
    descriptors[1, ::2] = rng.permutation(descriptors[0])[::2] + rng.normal(0, 5, (count // 2, 128))
    views = zeros((2, count), [("place", f, 4), ("descriptor", np.uint8, 128)])
    views["place"], views["descriptor"] = 512 * floats((2, count, 4)), descriptors.clip(0, 255)
    return ((count,), (64,)), *views, zeros(2 * count, i), zeros(1, i), i(count), f(0.73**2), i(count), i(count)


def sift(side=512):
    sample, blurs = sampler("SIFT", "sift_pyocl/openCL"), octave(side)
    differences, pixels, shape = blurs[:-1] - blurs[1:], ((side, side), (256, 1)), i([side, side])
    room = side**2 // 10
    search = zeros(4 * room), i(5), PEAK_THRESHOLD, i(1), f(0.08), f(0.06), zeros(1, i), i(room), i(1), *shape
    yield sample("maxmin", "image.cl:local_maxmin", pixels, differences, *search, consumes=(7,), unordered=(1,))
    # One picture has too few keypoints to time, so they are repeated.
    keypoints = np.resize(extrema(differences), (1 << 14, 4))
    fit = ((len(keypoints),), (128,)), differences, keypoints, *i([0, len(keypoints)]), PEAK_THRESHOLD, f(1.6), *shape
    yield sample("interp", "image.cl:interp_keypoint", *fit, consumes=(1,))
    half = blurs[3, ::2, ::2]  # The start of the next octave.
    slopes = (half.shape, (256, 1)), half, *zeros((2, *half.shape)), *i(half.shape)
    yield sample("gradient", "image.cl:compute_gradient_orientation", *slopes)
    yield sample("matching", "matching_gpu.cl:matching", *two_views(), consumes=(3,), unordered=(2,))


def brands(count):
    """A column of nine characters, with a thousand values that begin alike, as in the Star Schema Benchmark."""
    names = [f"MFGR#{maker + 1}{kind + 1}{number + 1}" for maker, kind, number in np.ndindex(5, 5, 40)]
    return np.array(names, "S9")[ints(count, len(names))].view(np.int8)


def table(*columns):
    """The bytes of the columns end to end, and where each starts."""
    sizes = [column.nbytes for column in columns]
    return np.concatenate([column.view(np.int8) for column in columns]), long(np.cumsum(sizes) - sizes)


def over_rows(count, group):
    return ((count // group + 1) * group,), (group,)


def hash_join(facts=1 << 19, parts=200_000):
    """Each fact names a part. A filter has left one part in five, and those are in the hash table."""
    keys = np.flatnonzero(rng.random(parts) < 0.2)
    slots = 1 << len(keys).bit_length()
    counts = i(np.bincount(keys % slots, minlength=slots))
    entries = i(np.column_stack([keys, np.arange(len(keys)) + 1])[np.argsort(keys % slots, kind="stable")])
    sizes, hashed = over_rows(facts, 256), (counts, i(counts.cumsum() - counts), entries)
    return sizes, *hashed, ints(facts, parts), long(facts), zeros(sizes[0], i), zeros(facts, i), i(slots)


def gpudb(rows=1 << 18, joined=1 << 17):
    renamed = {"kernel": "kernel_time"}  # Its header gives that reserved word to a member of a structure.

    def sample(name, entry, *launch):
        return sampler("gpudb", "gpudb/gpudb/src/opencl")(name, f"kernel.cl:{entry}", *launch, defines=renamed)

    condition = np.frombuffer(i([0, EQUALS]).tobytes() + b"MFGR#2221".ljust(32, b"\0"), np.int8)
    selection = brands(rows), i(9), i(STRING), long(rows), condition, zeros(rows, i)
    yield sample("filter", "genScanFilter_init", over_rows(rows, 256), *selection)
    yield sample("join", "count_join_result", *hash_join())
    columns = table(1992 + ints(joined, 7), brands(joined), ints(joined, 10**7))
    by_year_and_brand = i(2), i([0, 1]), i([INTEGER, STRING]), i([4, 9])
    keys = long(joined), zeros(joined, i), zeros(1 << 17, i)
    yield sample("group", "build_groupby_key", over_rows(joined, 128), *columns, *by_year_and_brand, *keys)
    tuples = i(3), i([4, 9, 4]), long(joined), i(17), zeros(17 * joined, np.int8)
    yield sample("materialize", "materialize", ((512,), (128,)), *columns, *tuples)


def small_matrices(count=2048, rows=20, columns=8):
    """The least squares problems of a sparse approximate inverse.

    All have one shape: with rows that vary the kernel races, and with columns that vary PoCL gets it wrong.
    """
    starts = (u(size * np.arange(count + 1)) for size in (rows * columns, columns, rows))
    matrices = f(rng.normal(0, 1, (count, columns, rows))), u([[rows, columns]] * count)
    problems = *matrices, zeros((count, columns)), zeros((count, rows)), *starts, np.ones(count, u)
    return ((256,), (columns,)), *problems, Local(4 * rows * columns), u(count)


def incomplete_factor(side=96, blocks=8):
    """The upper factor, by columns, for nine points on a square grid. Blocks of unknowns do not touch each other."""
    count = side**2
    length, unknowns = count // blocks, np.arange(count)[:, None]
    above = unknowns - [side + 1, side, side - 1, 1]
    present = (above // length == unknowns // length) & (abs(above % side - unknowns % side) <= 1)
    factor = u([0, *present.sum(1).cumsum()]), u(above[present]), -1 - floats(present.sum()) / 4, 7 + floats(count)
    bounds = u(length * (np.arange(blocks)[:, None] + [0, 1]))
    return ((128 * blocks,), (128,)), *factor, bounds, floats(count), u(count)


def viennacl(side=768):
    def sample(name, family, *launch, consumes):
        kernel = f"{family}/align1/{name}.cl:{name}"
        return sampler("ViennaCL", "viennacl-dev/auxiliary")(name, kernel, *launch, consumes=consumes)

    matrix, normal, angles = floats((side, side)) - 0.5, f(rng.normal(0, 1, side)), rng.uniform(-np.pi, np.pi, side)
    reflection = normal / np.linalg.norm(normal), *u([0, 0, side, side, side]), Local(4 * 128)
    yield sample("house_update_A_left", "svd", ((128 * 128,), (128,)), matrix, *reflection, consumes=(0,))
    rotations = *f([np.cos(angles), np.sin(angles)]), *u([side, side, 0, side - 2])
    yield sample("givens_next", "svd", ((side,), (256,)), matrix, *rotations, consumes=(0,))
    yield sample("block_qr", "spai", *small_matrices(), consumes=(0,))
    yield sample("block_trans_lu_backward", "compressed_matrix", *incomplete_factor(), consumes=(5,))


def oskar(directions=1024, antennas=128, visibilities=192, sources=1 << 17):
    # Its host program puts the type into the text, and so into the kernels' names too.
    types = {f"REAL{width}": f"double{width}" for width in ("", 2, 4, 8)}

    def sample(name, file, count, *arguments):
        launch = f"{file}:{name}_REAL", ((count,), (256,)), *arguments
        return sampler("OSKAR", "OSKAR/oskar")(name, *launch, defines=types)

    def sky(count):
        across, up = rng.uniform(-0.3, 0.3, (2, count))
        return across, up, np.sqrt(1 - across**2 - up**2) - 1

    wavenumber = d(2 * np.pi / 3)  # At 100 MHz.
    baselines = *rng.normal(0, 500, (3, visibilities)), rng.normal(0, 1, (visibilities, 2)), floats(visibilities, d)
    picture = i(directions), *sky(directions), zeros(directions, d), i(384), *(Local(384 * k) for k in (16, 16, 8))
    yield sample(
        "dft_c2r_3d", "math/src/oskar_dft_c2r_3d.cl", directions, i(visibilities), wavenumber, *baselines, *picture
    )
    station = i(antennas), wavenumber, *rng.uniform(-17, 17, (2, antennas)), rng.normal(0, 1, (antennas, 2))
    responses = rng.normal(0, 1, (antennas, directions, 8)), zeros((directions, 8), d)
    beam = i(directions), *sky(directions)[:2], *responses, i(448), Local(448 * 16), Local(448 * 16)
    yield sample("dftw_m2m_2d", "math/src/oskar_dftw_m2m_2d.cl", directions, *station, *beam)
    jones = *rng.normal(0, 1, (2, sources, 8)), zeros((sources, 8), d)
    yield sample("mem_multiply_mm_m", "mem/src/oskar_mem_multiply.cl", sources, i(sources), *jones)
    taper = i(sources), *sky(sources)[:2], d(50), zeros((sources, 2), d)
    yield sample("gaussian_2d_complex", "math/src/oskar_gaussian_circular.cl", sources, *taper)


def finance(count=1 << 15, paths=512):
    sample = sampler("FinanceBench", "FinanceBench")
    options = zeros(count, [("is_put", i), ("terms", f, 6), ("unread", f, 2)])
    # The strike, spot, dividend, interest, years and volatility.
    terms = rng.uniform([90, 90, 0.02, 0.02, 0.1, 0.15], [110, 110, 0.1, 0.1, 0.75, 0.35], (count, 6))
    options["is_put"], options["terms"] = ints(count, 2), terms
    kernel = "Black-Scholes/OpenCL/blackScholesAnalyticEngineKernels.cl:getOutValOption"
    yield sample("BlackScholes", kernel, ((count,), (256,)), options, zeros(count), i(count))
    twisters = rng.integers(0, 1 << 32, (paths, 625), np.uint64)
    twisters[:, -1] = 624  # As after seeding: all of the words are used up.
    # Its drift magnifies the rounding of a fused multiply and add, which at the host's spot of 30 fails the check.
    option = f([0.06, 0, 0.2, 5, 40, np.exp(-0.06)])
    launch = ((paths,), (256,)), *zeros((3, paths)), f(1 / 250), twisters, option, i(paths)
    yield sample("MonteCarlo", "Monte-Carlo/OpenCL/monteCarloKernels.cl:monteCarloGpuKernel", *launch, consumes=(4,))


def molecule(count, radius, kinds):
    atoms = zeros(count, [("place", f, 3), ("kind", i)])
    atoms["place"], atoms["kind"] = rng.uniform(-radius, radius, (count, 3)), ints(count, kinds)
    return atoms


def bude(poses=512, protein=96, ligand=26, kinds=34):
    field = zeros(kinds, [("bond", i), ("radius", f), ("hydrophobicity", f), ("charge", f)])
    field["bond"], field["radius"] = rng.choice([45, 45, 45, 68, 69, 70], kinds), rng.uniform(1.4, 2, kinds)
    field["hydrophobicity"] = rng.normal(0.3, 1, kinds)
    field["charge"] = np.where(field["bond"] == 45, 0, rng.uniform(-1, 1, kinds))
    molecules = i(ligand), i(protein), molecule(protein, 9, kinds), molecule(ligand, 4, kinds)
    moves = *f(rng.uniform(-np.pi, np.pi, (3, poses))), *f(rng.uniform(-5, 5, (3, poses)))
    launch = ((poses // 4,), (64,)), *molecules, *moves, zeros(poses), field, Local(field.nbytes), i(kinds), i(poses)
    sample = sampler("miniBUDE", "miniBUDE/opencl")
    yield sample("fasten", "budeMultiTD.cl:fasten_main", *launch, defines={"NUM_TD_PER_THREAD": 4})


def samples():
    for project in (sift, gpudb, viennacl, oskar, finance, bude):
        yield from project()
