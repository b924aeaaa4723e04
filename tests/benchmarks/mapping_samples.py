"""Launches for the kernels that do most of the work of SLAMBench, MilkyWay, Basis, ArrayFire, BEAGLE and CLBlast.

The checkouts are of pamela-project/slambench1 (at d1e7a28), Milkyway-at-home/milkywayathome_client (at 7ddbdd25),
BinomialLLC/basis_universal (at 9bebe16), arrayfire/arrayfire (at 492718b5a), beagle-dev/beagle-lib (at 3d3dfe11) and
CNugteren/CLBlast (at eeff2514).

They stand for mapping by robots, astronomy, texture compression, computer vision, phylogenetics and BLAS. From each
come the three kernels for a GPU that do most work in that field, as judged from the source. In a library that is for
its usual task: finding, describing and matching ORB's features in ArrayFire, a tree's likelihood for bases and for
codons in BEAGLE, and the product at each of the three levels in CLBlast. What needs a wavefront's lockstep or groups
that wait for each other is left out (MilkyWay's tree code).

Work-groups and settings are the host program's for a Radeon HD 7970, less the options that loosen arithmetic. A group
has 256 work-items where the host gives no size. Problems are scaled to take PoCL from 0.5 to 15 ms on one thread.
"""

import numpy as np
from library_samples import blurred
from samples import Inputs, Local, by_value, i, sampler, u, zeros

inputs = Inputs(10)
rng, floats, words = inputs.rng, inputs.floats, inputs.words
f, d, byte = np.float32, np.float64, np.uint8

ROOM, TRUNCATION = 2, 0.1  # In metres: the side of SLAMBench's volume, and how far from a surface it keeps distances.
BALLS = ((0.6, 1.3, 1.2), 0.25), ((1.3, 1.2, 1.4), 0.35), ((1.0, 0.7, 1.0), 0.15)
PARENT_CLUSTERS = 16  # Basis compares a block only with the entries of a codebook that share its parent.
ETC_STEPS = 8, 17, 29, 42, 60, 80, 106, 183  # The most that each of ETC1's tables adds to a block's colour.


def clearance(points):
    """The distance to the nearest surface of a room with a far wall, a floor and some balls."""
    balls = [np.linalg.norm(points - centre, axis=-1) - radius for centre, radius in BALLS]
    return np.min([1.8 - points[..., 2], 1.6 - points[..., 1], *balls], axis=0)


def moved(*offset):
    pose = np.eye(4)
    pose[:3, 3] = offset
    return pose


def lens(width):
    """The camera matrix of a Kinect, for pictures of this width."""
    return np.array([[0.75 * width, 0, width / 2, 0], [0, 0.75 * width, 3 * width / 8, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def seen(eye, width):
    """For each pixel, the point that it shows and the normal there."""
    rows, columns = np.indices((3 * width // 4, width))
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(lens(width))[:3, :3].T
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    points = eye + 0 * rays
    for _ in range(30):
        points += rays * clearance(points)[..., None]
    normals = np.dstack([clearance(points + step) - clearance(points - step) for step in 1e-4 * np.eye(3)])
    return points, normals / np.linalg.norm(normals, axis=-1, keepdims=True)


def volume(side):
    """The room as ten frames have left it: a truncated distance and a weight for each voxel."""
    distances = clearance((np.indices((side,) * 3).T + 0.5) * ROOM / side) / TRUNCATION
    voxels = np.where(distances[..., None] > -1, np.stack([distances.clip(-1, 1), 0 * distances + 1], -1), [1, 0])
    return np.int16(voxels * [32766, 10]), by_value(u([side] * 3 + [0])), by_value(f([ROOM] * 3 + [0]))


def slambench(width=320, side=96, cast=96):
    def sample(name, shape, *arguments, **more):
        launch = f"kernels.cl:{name}Kernel", (shape, (32, 8)), *arguments
        return sampler("SLAMBench", "slambench1/kfusion/src/opencl")(name, *launch, **more)

    def values(*arrays):
        return [by_value(f(array).ravel()) for array in arrays]

    eye, later, shape = np.array([1, 1, 0]), np.array([1.01, 0.995, 0.02]), (width, 3 * width // 4)
    (points, normals), size = seen(later, width), by_value(u(shape))
    points = (points - later) * rng.normal(1, 0.002, (*shape[::-1], 1))
    matches = zeros(shape[::-1], [("result", i), ("error", f), ("jacobian", f, 6)])
    maps = [each for array in (matches, *map(f, (points, normals, *seen(eye, width)))) for each in (array, size)]
    poses = values(moved(*(eye + later) / 2), lens(width) @ moved(*-eye))
    yield sample("track", shape, *maps, *poses, f(0.1), f(0.8))
    step = np.array([0, 0, ROOM / side, 0])
    frame = f(points[..., 2]), size, *values(moved(*-later), lens(width)), f(TRUNCATION), f(100)
    yield sample("integrate", (side, side), *volume(side), *frame, *values(step, lens(width) @ step), consumes=(0,))
    rays = *values(moved(*later) @ np.linalg.inv(lens(cast))), *f([0.4, 4, ROOM / side, 0.75 * TRUNCATION])
    yield sample("raycast", (cast, 3 * cast // 4), *zeros((2, 3 * cast // 4, cast, 3)), *volume(side), *rays)


def star_counts(distances=16, angles=32, nodes=120, streams=3):
    """One slice of a wedge of the sky. A star's distance is known only to 0.6 magnitudes, hence the inner integral."""
    offsets, weights = np.polynomial.legendre.leggauss(nodes)
    magnitudes = np.linspace(16, 22.5, distances)
    radii = 10 ** ((magnitudes[:, None] + 1.8 * offsets - 4.2) / 5 - 2)
    points = np.dstack([radii, weights * radii**3 * np.exp(-4.5 * offsets**2)])
    longitudes, latitudes = np.linspace(4, 6, angles), np.linspace(0.7, 1.1, angles)
    sky = np.column_stack([np.cos(longitudes), np.sin(longitudes)]) * np.cos(latitudes)[:, None], np.sin(latitudes)
    axes, tubes = rng.normal(0, 1, (streams, 3)), zeros((streams, 8), d)
    tubes[:, 0:6:2], tubes[:, 1:6:2] = axes / np.linalg.norm(axes, axis=1)[:, None], rng.normal(8, 8, (streams, 3))
    tubes[:, 6] = 0.5 / rng.uniform(4, 7, streams) ** 2
    sums = zeros((distances * angles, 2), d), zeros((streams, distances * angles, 2), d)
    tables = np.column_stack([floats(distances, d), magnitudes]), points, *sky, zeros(18, d), tubes, 1.8 * offsets
    return ((distances * angles,), (64,)), *sums, *tables, *u([0, distances, angles, 1]), d(1e-3), u(0)


def dwarf_galaxy(count):
    """What every N-body kernel takes. Without a tree its arrays are not read, and the Magellanic Cloud is far off."""
    places, speeds = rng.normal([[20], [5], [15]], 0.3, (3, count)), rng.normal([[-150], [80], [100]], 5, (3, count))
    bodies = *places, *speeds, *(-40 * places), np.full(count, 12 / count)
    tree = *zeros((6, 1), d), *zeros((4, 1), i), *zeros((7, 1), d), zeros(1200, i)
    return *bodies, *tree, u(count), i(1), *d([-1, -41, -28, 449866, 15, 0, 0, 0, 0, 0, 0, 0, -125])


def galaxy_settings(count):
    """A bulge, a Miyamoto-Nagai disc and a logarithmic halo."""
    unused = "DEBUG NOSORT USE_QUAD TREECODE SW93 BH86 DISK_2_TYPE HAVE_INLINE_PTX HAVE_CONSISTENT_MEMORY"
    halo = dict.fromkeys(["C1", "C2", "C3", "MASS", "GAMMA", "LAMBDA", "RHO0"], 0.0)
    halo |= {"TYPE": 1, "VHALO": 74.61, "SCALE_LENGTH": 12.0, "FLATTEN_Z": 1.0}
    settings = dict.fromkeys(unused.split(), 0) | {f"HALO_{name}": value for name, value in halo.items()}
    settings |= {f"THREADS{k}": 64 if k in (6, 7) else 256 for k in range(1, 9)} | {"WARPSIZE": 64, "MAXDEPTH": 40}
    settings |= {"NBODY": count, "EFFNBODY": count, "NNODE": 2 * count, "DOUBLEPREC": 1, "EXACT": 1, "THETA": 0.0}
    settings |= {"TIMESTEP": 1e-4, "EPS2": 1e-5, "USE_EXTERNAL_POTENTIAL": 1}
    settings["printf(...)"] = ""  # OpenCL 1.1 has none, and only other models would reach the calls.
    settings |= {"SPHERE_TYPE": 1, "SPHERICAL_MASS": 152954.4, "SPHERICAL_SCALE": 0.7}
    return settings | {"DISK_TYPE": 1, "DISK_MASS": 445865.9, "DISK_SCALE_LENGTH": 6.5, "DISK_SCALE_HEIGHT": 0.26}


def milkyway(attracting=1024, moving=1 << 17):
    sample = sampler("MilkyWay", "milkywayathome_client")
    model = {"DOUBLEPREC": 1, "__AMD__": 1, "__Tahiti__": 1, "BACKGROUND_PROFILE": 1, "AUX_BG_PROFILE": 0}
    model |= {"NSTREAM": 3, "CONVOLVE": 120, "R0": 12, "SUN_R0": 8.5, "Q_INV_SQR": 3.2, "BG_A": 0, "BG_B": 0, "BG_C": 0}
    model |= {"BACKGROUND_WEIGHT": 0.99, "THICK_DISK_WEIGHT": 0.01, "INNERPOWER": 1, "ALPHA_DELTA_3": 3}
    more = {"defines": model, "hidden": ("__Cypress__", "__Cayman__"), "consumes": (0, 1)}
    yield sample("separation", "separation/kernels/probabilities_kernel.cl:probabilities", *star_counts(), **more)
    for name, count, group in (("forceCalculation_Exact", attracting, 256), ("integration", moving, 64)):
        launch = f"nbody/kernels/nbody_kernels.cl:{name}", ((min(count, 81920),), (group,)), *dwarf_galaxy(count)
        yield sample(name, *launch, defines=galaxy_settings(count))


def photograph(side):
    """Patches with sharp edges, on shading of several sizes."""
    shading = sum(size * blurred(rng.normal(0, 1, (side, side)), size) for size in (1, 4, 16))
    patches = sum(np.sign(blurred(rng.normal(0, 1, (side, side)), size)) for size in (4, 12))
    return (128 + 25 * shading + 20 * patches).clip(0, 255)


def texture(side):
    """Blocks of 4 x 4 pixels, with the 5-bit colour and the table that suit each."""
    colours = 0.7 * photograph(side)[..., None] + 0.3 * np.dstack([photograph(side) for _ in range(3)])
    pixels = np.dstack([colours, np.full((side, side), 255)])
    blocks = pixels.reshape(side // 4, 4, side // 4, 4, 4).swapaxes(1, 2).reshape(-1, 16, 4)
    tables = np.searchsorted(ETC_STEPS, np.ptp(blocks[..., 1], axis=1) / 2)
    return byte(blocks), byte(np.column_stack([blocks[..., :3].mean(1) * 31 / 255 + 0.5, tables]))


def basis(encoded=256, side=128, entries=32):
    def sample(name, entry, count, *arguments):
        launch = f"ocl_kernels.cl:{entry}", ((count, 1), (256, 1)), *arguments
        return sampler("Basis", "basis_universal/bin")(name, *launch)

    blocks, endpoints = texture(side)
    count, perceptual, permutations = len(blocks), 1, 16
    settings = i([encoded, perceptual, permutations])
    yield sample("encode", "encode_etc1s_blocks", encoded, settings, blocks[:encoded], zeros((encoded, 8), byte))
    # Parents divide the blocks by brightness, and each has some of its blocks' endpoints for entries.
    order, settings = np.argsort(endpoints[:, :3].sum(1), kind="stable"), by_value(i([count, perceptual]))
    clusters = np.argsort(order) * PARENT_CLUSTERS * entries // count
    firsts, numbers = clusters // entries * entries, np.arange(PARENT_CLUSTERS * entries, dtype=u)
    codebook = zeros(len(numbers), [("endpoint", byte, 4), ("table", byte), ("number", np.uint16)])
    codebook["endpoint"], codebook["number"] = endpoints[order[:: count // len(numbers)]], numbers
    codebook["table"] = codebook["endpoint"][:, 3]
    choices = zeros(count, [("range and cluster", np.uint16, 3), ("table", byte)])
    choices["range and cluster"] = np.column_stack([firsts, np.full(count, entries), clusters])
    choices["table"] = codebook["table"][clusters]
    lists = choices.view(byte), codebook.view(byte), u(order), zeros(count, u)
    yield sample("endpoints", "refine_endpoint_clusterization", count, settings, blocks, *lists)
    choices = u(np.column_stack([endpoints.view(u), 4 * firsts, np.full(count, 4 * entries)]))
    lists = choices, words(4 * len(numbers), 1 << 32), np.arange(4 * len(numbers), dtype=u), zeros(count, u)
    yield sample("selectors", "find_optimal_selector_clusters_for_each_block", count, settings, blocks, *lists)


def layout(rows, columns):
    """ArrayFire's four sizes, four strides and offset."""
    return by_value(np.int64([rows, columns, 1, 1, 1, rows, rows * columns, rows * columns, 0]))


def arrayfire(side=512, features=512, patch=31, edge=21):
    def sample(name, kernel, *launch, consumes=(), **defines):
        more = {"defines": {"dim_t": "long", "T": "float"} | defines, "preceded_by": ("KParam.hpp",)}
        launcher = sampler("ArrayFire", "arrayfire/src/backend/opencl/kernel")
        return launcher(name, kernel, *launch, consumes=consumes, **more)

    picture, covered = (f(photograph(side)), layout(side, side)), -(-(side - 2 * edge) // 16) * 16
    launch = ((covered, covered), (16, 16)), *picture, zeros((side, side)), f(20), u(edge), Local(4 * 22 * 22)
    yield sample("FAST", "fast.cl:locate_features", *launch, ARC_LENGTH=9, NONMAX=1)
    corners = *f(rng.integers(patch, side - patch, (2, features))), f(rng.uniform(-np.pi, np.pi, features))
    launch = ((features, 16), (16, 16)), zeros(8 * features, u), u(features), *corners, zeros(features), *picture
    yield sample("ORB", "orb.cl:extract_orb", *launch, f(1), u(patch), consumes=(0,), BLOCK_SIZE=16)
    views = [each for _ in range(2) for each in (words(8 * features, 1 << 32), layout(features, 8))]
    launch = ((features, 1), (256, 1)), zeros(features**2, u), *views, *u([2**32 - 1, 8, 8, 0]), Local(4 * 2568)
    hamming = {"T": "uint", "To": "uint", "THREADS": 256, "USE_LOCAL_MEM": 1, "DISTOP": "_shd_", "__SHD__": 1}
    yield sample("Hamming", "nearest_neighbour.cl:knnAllDistances", *launch, **hamming)


def substitutions(states):
    """The eigenvalues and eigenvectors of a reversible matrix of rates, by which states are equally common."""
    rates = np.triu(rng.exponential(1 / states, (states, states)), 1)
    return np.linalg.eigh(rates + rates.T - np.diag((rates + rates.T).sum(1)))


def pruning(states, sites, rates=4):
    """The likelihoods at two children and their parent, and the chances of each change along the two branches."""
    values, vectors = substitutions(states)
    chances = f(vectors * np.exp(values * rng.uniform(0.05, 0.5, (2, rates, 1, 1))) @ vectors.T)
    return *floats((2, rates, sites, states)), zeros((rates, sites, states)), *chances, i(sites)


def beagle(bases=16384, codons=128, branches=32):
    def sample(name, entry, states, *launch):
        defines = {"STATE_COUNT": states, "FW_OPENCL": 1, "OPENCL_KERNEL_BUILD": 1, "FW_OPENCL_AMDGPU": 1}
        more = {"defines": defines, "hidden": ("FP_FAST_FMAF",), "preceded_by": ("../GPUImplDefs.h", "kernelsAll.cu")}
        kernel = f"kernels{4 if states == 4 else 'X'}.cu:{entry}"
        return sampler("BEAGLE", "beagle-lib/libhmsbeagle/GPU/kernels")(name, kernel, *launch, **more)

    yield sample("bases", "kernelPartialsPartialsNoScale", 4, ((bases // 4, 64), (16, 16)), *pruning(4, bases))
    yield sample("codons", "kernelPartialsPartialsNoScale", 64, ((16 * codons, 16), (64, 4)), *pruning(64, codons))
    (values, vectors), places = substitutions(64), 64 * 64 * np.arange(branches, dtype=u)
    model = f(vectors), f(values), f(vectors.T.copy()), floats(branches), *i([64, 64, branches])
    launch = ((64 * branches, 64), (16, 16)), zeros((branches, 64, 64)), places, *model
    yield sample("transitions", "kernelMatrixMulADB", 64, *launch)


def clblast(length=1 << 20, order=1024, side=256):
    def sample(kernel, *launch, parts=(), consumes=(), **tuning):
        defines = {"PRECISION": 32, "USE_CL_MAD": 1, "USE_STAGGERED_INDICES": 1} | tuning
        more = {"defines": defines, "preceded_by": ("../common.opencl", *parts), "consumes": consumes}
        return sampler("CLBlast", "CLBlast/src/kernels")(kernel.split(":")[1], kernel, *launch, **more)

    def vector(count):
        return floats(count), i(0), i(1)

    launch = ((128 * 64,), (128,)), i(length), *vector(length), *vector(length), zeros(64), i(0)
    yield sample("level1/xdot.opencl:Xdot", *launch, WGS1=128, WGS2=32)
    matrix = i(order), i(order), f(1), f(0.5), i(0), floats(order**2), i(0), i(order)
    launch = ((order,), (64,)), *matrix, *vector(order), *vector(order), *i([0, 0, 0, 0])
    yield sample("level2/xgemv_fast.opencl:XgemvFast", *launch, parts=("xgemv.opencl",), VW2=1, WGS2=64, WPT2=1)
    tuning = {"GEMMK": 0, "KREG": 1, "KWG": 32, "KWI": 2, "MDIMA": 16, "MDIMC": 32, "MWG": 128, "NDIMB": 16}
    tuning |= {"NDIMC": 8, "NWG": 64, "SA": 0, "SB": 0, "STRM": 0, "STRN": 0, "VWM": 4, "VWN": 1}
    launch = ((side // 4, side // 8), (32, 8)), *i([side] * 3), f(1), f(0.5), *floats((3, side**2)), i(0), i(0)
    parts = "level3.opencl", *(f"xgemm_part{k}.opencl" for k in (1, 2, 3))
    yield sample("level3/xgemm_part4.opencl:Xgemm", *launch, parts=parts, **tuning)


def samples():
    for project in (slambench, milkyway, basis, arrayfire, beagle, clblast):
        yield from project()
