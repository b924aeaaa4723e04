"""Launches that the engine was not tuned on. If it ever is, move them to a group of their own and find others.

The checkouts are of OpenKinect/libfreenect2 (at fd64c5d), AG-Philipsen/cl2qcd (at 8657ff5b, the last with its code),
lukeshope/hipims-ocl (at 1e62acf), gfabieno/SeisCL (at f910d03), Cibiv/NextGenMap (at 33e92fb) and
GPUOpen-LibrariesAndSDKs/RadeonRays_SDK (at ff90589, on the branch legacy-2.0).

They were chosen by this rule before ilref was timed on any, and none is dropped or resized for its speed. Take one
project each for depth cameras, lattice QCD, flood modelling, seismic imaging, mapping DNA reads and ray tracing. From
each take the three kernels for a GPU that do most work in that field, as judged from the source. That is in its usual
task: solving for Wilson fermions in CL2QCD, a gradient in three dimensions in SeisCL, and in RadeonRays the two queries
on the default tree and building a tree on the GPU. HiPIMS spends a run in one of three schemes, so take one for each.
Leave out what reads cells that other work-items are writing (the second half of MUSCL-Hancock's step).

Work-groups and settings are the host program's for a Radeon HD 7970, less the options that loosen arithmetic. A group
has 256 work-items where the host gives no size. Problems are scaled to take PoCL from 0.5 to 15 ms on one thread.
"""

from pathlib import Path

import numpy as np
from library_samples import blurred
from samples import Inputs, Local, i, sampler, zeros

inputs = Inputs(11)
rng, floats = inputs.rng, inputs.floats
f, d, short, byte = np.float32, np.float64, np.int16, np.uint8

FRAME = 424, 512  # The rows and columns of a Kinect 2.
GAINS, SHIFTS = (1.322581, 1.0, 1.612903), (0.0, 2.094395, 4.18879)  # For its three frequencies and three exposures.
HALO = 4  # SeisCL's differences are of the eighth order.
READ, ROOM, BAND, BATCH = 100, 102, 20, 256  # A read's bases, with its padding, its diagonals, and a group's reads.
MATCH, MISMATCH, GAP = 10, -15, -20
STEPS = {name: number for number, name in enumerate(["M", "I", "D", "N", "S", "H", "P", "EQ", "X"])}  # As SAM has them.
STOP = 10  # The step at which an alignment begins.
UP = np.array([0, 0, 1])


def relief(side, size):
    """Smooth noise with a deviation of 1."""
    noise = blurred(rng.normal(0, 1, (side, side)), size)
    return noise / noise.std()


def padded(vectors):
    """A `float3` takes the room of four."""
    return f(np.concatenate([vectors, 0 * vectors[..., :1]], axis=-1))


def echoes():
    """The light that comes back at each frequency, as a complex number, from things in front of a wall."""
    nearness, shape, shade = (relief(FRAME[1], size)[: FRAME[0], :, None] for size in (25, 60, 8))
    millimetres = np.where(nearness > 0.4, 1500, 3500) + 200 * shape
    waves = np.exp(0.8 * shade + 2j * np.pi * millimetres * np.array([10, 2, 15]) / 18750) * 4e8 / millimetres**2
    return waves + rng.normal(0, 2, (*FRAME, 3, 2)) @ [1, 1j]


def packet(waves, offsets):
    """The table that expands a sample, and nine exposures in 11 bits a sample, in the sensor's order."""
    levels = np.cumsum([0, *2 ** np.maximum(np.arange(1023) // 128 - 1, 0)])
    samples = (waves[..., None] * np.exp(1j * (offsets[..., None] + SHIFTS))).real.reshape(*FRAME, 9) / 1.5
    codes = np.searchsorted(levels, abs(samples).round()) + 1024 * (samples < -0.5)
    rows, columns = np.r_[:212, 423:211:-1], np.arange(FRAME[1]).reshape(-1, 4).T.ravel()
    bits = byte(np.uint16(codes[rows][:, columns]).transpose(2, 0, 1)[..., None] >> np.arange(11, dtype=np.uint16) & 1)
    packed = np.packbits(bits, bitorder="little").view(np.uint16)
    return short([*levels, 32767, *-levels[1:]]), np.append(packed, zeros(len(packed) // 9, np.uint16))


def kinect_settings():
    numbers = {"AB_MULTIPLIER": 0.6666667, "AB_OUTPUT_MULTIPLIER": 16, "PHASE_OFFSET": 0, "UNAMBIGIOUS_DIST": 2083.333}
    numbers |= {"INDIVIDUAL_AB_THRESHOLD": 3, "AB_THRESHOLD": 10, "MIN_DEPTH": 500, "MAX_DEPTH": 4500}
    numbers |= {"AB_CONFIDENCE_SLOPE": -0.5330578, "AB_CONFIDENCE_OFFSET": 0.7694894, "MAX_EDGE_COUNT": 5}
    numbers |= {"MIN_DEALIAS_CONFIDENCE": 0.3490659, "MAX_DEALIAS_CONFIDENCE": 0.6108653, "EDGE_AB_AVG_MIN_VALUE": 50}
    edges = {"AB_STD_DEV": 0.05, "CLOSE_DELTA": 50, "FAR_DELTA": 30, "MAX_DELTA": 100, "AVG_DELTA": 0}
    numbers |= {f"EDGE_{name}_THRESHOLD": value for name, value in edges.items()}
    numbers |= {"JOINT_BILATERAL_MAX_EDGE": 2.5, "JOINT_BILATERAL_EXP": 5, "JOINT_BILATERAL_THRESHOLD": 20.25}
    weights = np.outer(*[[0.327104, 0.345791, 0.327104]] * 2).ravel()
    for name, values in ("AB_MULTIPLIER_PER_FRQ", GAINS), ("PHASE_IN_RAD", SHIFTS), ("GAUSSIAN_KERNEL_", weights):
        numbers |= {f"{name}{k}": value for k, value in enumerate(values)}
    return {name: f"{value:e}f" for name, value in numbers.items()} | {"BFI_BITMASK": 0x180}


def freenect(rows=64):
    def sample(name, *arguments):
        launch = f"opencl_depth_packet_processor.cl:{name}", ((rows * FRAME[1],), (256,)), *arguments
        return sampler("Freenect", "libfreenect2/src")(name, *launch, defines=kinect_settings())

    down, across = (np.indices(FRAME) - np.reshape(FRAME, (2, 1, 1)) / 2 + 0.5) / 365
    sideways, forwards = f(8192 * across), f(2083.333 / np.sqrt(across**2 + down**2 + 1))
    waves, offsets = echoes(), -(1 + across**2 + down**2)[..., None] * [1.1, 0.4, 1.6]
    (table, samples), results = packet(waves, offsets), zeros((3, rows, FRAME[1], 4))
    yield sample("processPixelStage1", table, forwards, padded(offsets), samples, *results, zeros((rows, FRAME[1])))
    parts = [padded(part[: rows + 1] * GAINS) for part in (waves.real, waves.imag, abs(waves))]
    yield sample("filterPixelStage1", *parts, *results[:2], zeros((rows, FRAME[1]), byte))
    yield sample("processPixelStage2", *parts[:2], sideways, forwards, *zeros((2, rows, FRAME[1])))


def gauge_field(links):
    """Random matrices of SU(3), with an array for each of the nine elements."""
    unitary = np.linalg.qr(rng.normal(0, 1, (links, 3, 3, 2)) @ [1, 1j]).Q
    return (unitary / np.linalg.det(unitary)[:, None, None] ** (1 / 3)).reshape(links, 9).T.copy().view(d)


def lattice_settings(side, times):
    """One device has the whole lattice, which is antiperiodic in time."""
    sites, phase = side**3 * times, np.pi / times
    switches = "_INKERNEL_ _USEDOUBLEPREC_ _DEVICE_DOUBLE_EXTENSION_KHR_ _USEGPU_ _USE_SOA_"
    settings = dict.fromkeys(switches.split(), 1) | {"NSPACE": side, "VOLSPACE": side**3, "NTIME_OFFSET": 0}
    sizes = {"NTIME": times, "VOL4D": sites, "SPINORFIELDSIZE": sites, "EOPREC_SPINORFIELDSIZE": sites // 2}
    settings |= {f"{name}_{part}": size for name, size in sizes.items() for part in ("GLOBAL", "LOCAL", "MEM")}
    settings |= {"GAUGEFIELD_STRIDE": 4 * sites, "GAUGEFIELD_3X3_STRIDE": 4 * sites, "SU3SIZE": 9}
    settings |= {"EOPREC_SPINORFIELD_STRIDE": sites // 2, "STAPLEMATRIXSIZE": 9, "BETA": 5.69}
    signed = {"SPATIAL_RE": 1, "SPATIAL_IM": 0, "TEMPORAL_RE": np.cos(phase), "TEMPORAL_IM": np.sin(phase)}
    signed["KAPPA"] = 0.125
    return settings | signed | {f"M{name}": -value for name, value in signed.items()}


def cl2qcd(items=4 * 128 * 32):
    def sample(name, kernel, times, group, *arguments, parts=()):
        def common(*names):
            return [f"../common_header_files/{name}.hpp" for name in names]

        files = "opencl_header.cl", *common("globaldefs", "types"), "operations_geometry.cl"
        files += *common("operations_complex", "types_fermions"), *(f"operations_{part}.cl" for part in parts)
        files += "operations_su3vec.cl", "operations_spinor.cl", "spinorfield.cl", "operations_spinorfield_eo.cl"
        files += ("fermionmatrix.cl", "fermionmatrix_eo.cl") if parts else ()
        more = {"defines": lattice_settings(16, times), "preceded_by": files}
        return sampler("CL2QCD", "cl2qcd/ocl_kernel")(name, kernel, ((items,), (group,)), *arguments, **more)

    def spinors(times):
        return rng.normal(0, 1, (12, 16**3 * times // 2, 2))

    hop = spinors(8), 0 * spinors(8), gauge_field(4 * 16**3 * 8), i(0), d(0.125)
    parts = "matrix_su3", "matrix", "gaugefield"
    yield sample("dslash", "fermionmatrix_eo_dslash.cl:dslash_eo", 8, 128, *hop, parts=parts)
    pair = spinors(16), spinors(16)
    yield sample("saxpy", "spinorfield_eo_saxpy.cl:saxpy_eoprec", 16, 128, *pair, d([0.7, -0.1]), 0 * pair[0])
    sums = zeros((items // 64, 2), d), Local(16 * 64)
    yield sample("product", "spinorfield_eo_scalar_product.cl:scalar_product_eoprec", 16, 64, *pair, *sums)


def flood(side):
    """A rough valley that is about half under water. A cell has a level, its highest so far, and two discharges."""
    down, across = np.indices((side, side)) / side
    bed = 20 + 16 * (across - 0.5 - 0.1 * np.sin(6 * down)) ** 2 - down + 0.3 * relief(side, 6) + 0.03 * relief(side, 1)
    depth = np.maximum(21.2 - 1.2 * down + 0.02 * relief(side, 4) - bed, 0)
    speeds = 0.2 * relief(side, 8), 1 + 0.2 * relief(side, 8)
    return bed, np.dstack([bed + depth, bed + depth, *(speed * depth**1.5 for speed in speeds)])


def flood_settings(side):
    settings = {f"cl_double{width}": f"double{width}" for width in ("", 2, 4, 8)}
    for name, group in ("FULL_TS", "16, 16"), ("HALF_TS", "16, 16"), ("LINE", "256, 1"):
        settings[f"REQD_WG_SIZE_{name}"] = f"__attribute__((reqd_work_group_size({group}, 1)))"
    settings |= {f"{scheme}_DIM{k}": 16 for scheme in ("GTS", "MCH_STG1", "INE") for k in (1, 2)}
    settings |= dict.fromkeys(["TIMESTEP_DYNAMIC", "FRICTION_ENABLED", "FRICTION_IN_FLUX_KERNEL"], 1)
    settings |= {"VERY_SMALL": 1e-10, "QUITE_SMALL": 1e-9, "COURANT_NUMBER": 0.5, "MEM_SEPARATE_FACES": 1}
    settings |= {"TIMESTEP_WORKERS": 256, "TIMESTEP_GROUPSIZE": 256, "SCHEME_ENDTIME": 3600, "SCHEME_OUTPUTTIME": 600}
    domain = {"CELLCOUNT": side**2, "COLS": side, "ROWS": side, "DELTAX": 2, "DELTAY": 2}
    return settings | {f"DOMAIN_{name}": value for name, value in domain.items()}


def hipims(side=224):
    def sample(scheme, entry, covered, parts, *arguments):
        parts = "../Domain/Cartesian/CLDomainCartesian", "CLFriction", *parts
        parts += "CLDynamicTimestep", "../Boundaries/CLBoundaries"
        files = Path(__file__).parent.resolve() / "kernels/doubles.h", "../OpenCL/Executors/CLUniversalHeader.clh"
        files += *(f"{part}.clh" for part in (*parts, f"CLScheme{scheme}")), *(f"{part}.clc" for part in parts)
        launch = f"CLScheme{scheme}.clc:{entry}", ((covered, covered), (16, 16)), d([0.1]), bed, cells, *arguments
        more = {"defines": flood_settings(side), "preceded_by": files}
        return sampler("HiPIMS", "hipims-ocl/src/Schemes")(scheme, *launch, **more)

    (bed, cells), solver, roughness = flood(side), "../Solvers/CLSolverHLLC", np.full((side, side), 0.035)
    yield sample("Godunov", "gts_cacheDisabled", side, [solver], cells, roughness)
    parts, faces = ["Limiters/CLSlopeLimiterMINMOD", solver], zeros((4, side, side, 4), d)
    yield sample("MUSCLHancock", "mch_1st_cachePrediction", -(-side // 14) * 16, parts, *faces)
    yield sample("Inertial", "ine_cacheDisabled", side, [], cells, roughness)


def wavefield(shape):
    """Three velocities and six stresses, each a sum of plane waves some ten cells long."""
    cells = np.indices(np.add(shape, 2 * HALO)).T
    waves = np.sin(cells @ rng.normal(0, 0.35, (3, 12)) + rng.uniform(0, 2 * np.pi, 12))
    return [f(waves @ rng.normal(0, 1, 12)).copy() for _ in range(9)]


def absorber(shape, width):
    """A perfectly matched layer: six profiles for each axis, and room for nine fields' memory."""
    depth = np.r_[width:0:-1, 1 : width + 1] / width
    decay = np.exp(-0.2 * depth**2 - 0.05 * (1 - depth))
    return *f([1 + depth**2, (decay - 1) * depth**2 / 2, decay] * 6), *zeros((9, 2 * width * max(shape) * shape[1]))


def seismic_settings(shape, width):
    """Elastic rock with no free surface, on one device."""
    off = "OFFSET LOCAL_OFF LVE DEVID FREESURF LCOMM MYLOCALID COMM12 HOUT GRADSRCOUT RESTYPE FP16"
    on = "NUM_DEVICES NLOCALP ABS_TYPE BACK_PROP_TYPE GRADOUT"
    settings = dict.fromkeys(off.split(), 0) | dict.fromkeys(on.split(), 1) | {"ND": 3, "NDIM": 3, "FDOH": HALO}
    settings |= {f"N{axis}": size + 2 * HALO for axis, size in zip("ZYX", shape, strict=True)} | {"NAB": width}
    settings |= {f"HC{k}": f"{weight}f" for k, weight in enumerate([1.2257, -0.099537, 0.018063, -0.0026274], 1)}
    return settings | {"DH": "10.0f", "DT": "0.001f", "DT2": "0.0005f"}


def seiscl(shape=(64, 40, 40), width=16):
    def sample(name, *arguments):
        launch = f"update_{name}3D.cl:update_{name}", (shape, (32, 2, 2)), i(0), *arguments
        headers = "header_CUDACL.cl", "header_FD.cl", "header_injectbnd.cl"
        more = {"defines": seismic_settings(shape, width), "preceded_by": headers}
        return sampler("SeisCL", "SeisCL/src")(f"update_{name}", *launch, **more)

    def unread(count):
        return zeros((count, 1))

    cells, tile = np.prod(shape), Local(4 * (32 + 2 * HALO) * (2 + 2 * HALO) ** 2)
    layers = np.resize(np.sort(rng.uniform(0.6, 1, shape[0] // 4)).repeat(4), cells)
    moduli, lightness = f(np.outer([0.4, 0.13, 0.13, 0.13, 0.13], layers)), f([0.2 / layers] * 3)
    forward, edges = wavefield(shape), absorber(shape, width)
    yield sample("s", i(0), *forward, *moduli, *unread(15), *edges, tile)
    fields = *forward, *f(rng.normal(0, 2, (9, cells))), *wavefield(shape)
    yield sample("adjv", *fields, *lightness, *unread(1), *edges, tile, zeros(cells), *unread(3))
    yield sample("adjs", *fields, *unread(12), *moduli, *unread(7), *edges, *zeros((3, cells)), *unread(9), tile)


def candidates(count):
    """Stretches of a genome, and reads of them. One base in fifty is wrong, and one read in ten has a gap."""
    genome = rng.integers(0, 4, (count, ROOM + BAND))
    gaps = rng.choice([0, -3, -1, 1, 3], (count, 1), p=[0.9, 0.01, 0.04, 0.04, 0.01])
    places = np.arange(READ) + BAND // 2 + gaps * (np.arange(READ) > rng.integers(0, READ, (count, 1)))
    errors = rng.integers(1, 4, (count, READ)) * (rng.random((count, READ)) < 0.02)
    letters = np.frombuffer(b"ACGT", byte)
    reads = letters[(np.take_along_axis(genome, places, 1) + errors) % 4]
    return letters[genome], np.pad(reads, ((0, 0), (0, ROOM - READ)))


def interleaved(rows):
    return rows.reshape(len(rows) // BATCH, BATCH, -1).swapaxes(1, 2).copy()


def aligned(genome, reads):
    """Smith and Waterman's method in a band: where each best alignment ends, and the step that led to each cell."""
    count = len(reads)
    scores, steps = zeros((READ + 1, BAND + 2, count), short), np.full((ROOM + 1, BAND + 2, count), STOP, byte)
    for row, k in np.ndindex(READ, BAND):
        same = reads[:, row] == genome[:, row + k]
        diagonal, above = scores[row, k + 1] + np.where(same, MATCH, MISMATCH), scores[row, k + 2] + GAP
        best = scores[row + 1, k + 1] = np.max([diagonal, above, scores[row + 1, k] + GAP], axis=0).clip(0)
        causes = best == 0, (best == diagonal) & same, best == diagonal, best == above
        steps[row + 1, k + 1] = np.select(causes, [STOP, STEPS["EQ"], STEPS["X"], STEPS["I"]], STEPS["D"])
    rows, columns = np.divmod(scores[1:, 1:-1].reshape(-1, count).argmax(0), BAND)
    return short(np.column_stack([rows, columns, READ - 1 - rows, 0 * rows])), interleaved(steps.transpose(2, 0, 1))


def nextgenmap(scored=512, traced=8192):
    def sample(name, count, *arguments, consumes=()):
        launch = f"oclSwCigar.cl:{name}", ((count,), (BATCH,)), interleaved(genome[:count]), reads[:count], *arguments
        more = {"defines": settings, "preceded_by": ("oclDefines.cl", "oclSwScore.cl", "oclEndFreeScore.cl")}
        return sampler("NextGenMap", "NextGenMap/lib/mason/opencl/opencl")(name, *launch, consumes=consumes, **more)

    longest = 2 * ROOM + BAND + 1
    settings = {"match": MATCH, "mismatch": MISMATCH, "gap_read": GAP, "gap_ref": GAP, "matchALT": 0, "mismatchALT": 0}
    settings |= {"read_length": ROOM, "ref_length": ROOM + BAND, "corridor_length": BAND + 1, "result_number": 4}
    settings |= {"MATRIX_LENGTH": (BAND + 1) * BATCH, "interleave_number": BATCH, "threads_per_block": BATCH}
    settings |= {"alignment_length": longest, "__GPU__": 1} | {f"CIGAR_{name}": k for name, k in STEPS.items()}
    genome, reads = candidates(traced)
    ends, steps = aligned(genome, reads)
    yield sample("oclSW", scored, zeros(scored))
    yield sample("oclSW_Score", scored, 0 * ends[:scored], 0 * steps[: scored // BATCH])
    yield sample("oclSW_Backtracking", traced, ends, steps, zeros((traced, 2 * longest), short), consumes=(2,))


def ground(x, y):
    return np.stack([x, y, 0.04 * np.sin(9 * x) * np.cos(7 * y) + 0.02 * np.sin(23 * x + 17 * y)], axis=-1)


def orchard(side, trees=16):
    """The corners of triangles: half are the ground, and half are leaves."""
    halves = np.array([[[0, 1, 0], [1, 1, 0]], [[0, 0, 1], [0, 1, 1]]])[:, None, None]
    soil = ground(*(np.indices((side, side))[..., None, None] + halves) / side).reshape(-1, 3, 3)
    crowns = ground(*rng.uniform(0.1, 0.9, (2, trees))) + 0.15 * UP
    centres = rng.normal(crowns.repeat(len(soil) // trees, 0), 0.035)
    return f(np.concatenate([soil, rng.normal(centres[:, None], 0.4 / side, soil.shape)]))


def boxes(triangles):
    return padded(np.stack([triangles.min(1), triangles.max(1)], axis=1))


def hierarchy(triangles):
    """Boxes from the root down. The fourth lanes have a leaf's triangle, and where to go on after a miss."""
    bounds, nodes = boxes(triangles), zeros((2 * len(triangles) - 1, 2, 4))
    centres, waiting = bounds.mean(1), [np.arange(len(triangles))]
    for place, node in enumerate(nodes):
        members = waiting.pop()
        node[:] = bounds[members, 0].min(0), bounds[members, 1].max(0)
        node[:, 3] = -1 if len(members) > 1 else 16 * members[0] + 1, place + 2 * len(members) - 1 if waiting else -1
        if len(members) > 1:
            along = centres[members, np.ptp(centres[members], axis=0).argmax()]
            waiting += np.split(members[along.argsort()], [len(members) // 2])
    return nodes


def rays(origins, targets, reach):
    made = zeros(len(targets), [("origin", f, 3), ("reach", f), ("direction", f, 4), ("flags", i, 4)])
    made["origin"], made["reach"], made["flags"] = origins, reach, [-1, 1, 0, 0]
    made["direction"] = padded((targets - origins) / np.linalg.norm(targets - origins, axis=1, keepdims=True))
    return made, i([len(made)])


def morton_codes(points):
    cells = i(1023 * (points - points.min(0)) / np.ptp(points, axis=0))
    return sum((cells[:, axis] >> bit & 1) << 3 * bit + 2 - axis for axis in range(3) for bit in range(10))


def radeon_rays(side=64, width=64, built=128):
    def sample(name, file, count, *arguments):
        launch = f"{file}.cl:{name}_main", ((count,), (64,)), *arguments
        return sampler("RadeonRays", "RadeonRays_SDK/RadeonRays/src/kernels/CL")(name, *launch, headers="../../..")

    triangles, pixels = orchard(side), width**2
    count, numbers = len(triangles), np.arange(len(triangles))
    faces = i(np.column_stack([3 * numbers[:, None] + [0, 1, 2], 1 + 2 * numbers // count, numbers]))
    scene = "intersect_bvh2_skiplinks", pixels, hierarchy(triangles), padded(triangles), faces
    seen = ground(*(np.indices((width, width)).reshape(2, -1)[::-1] + rng.random((2, pixels))) / width)
    hits = zeros(pixels, [("shape and triangle", i, 4), ("place", f, 4)])
    yield sample("intersect", *scene, *rays(np.array([0.5, -0.6, 0.7]), seen, 1000), hits)
    lamp = rng.normal([1.5, 0.8, 1.2], 0.1, (pixels, 3))
    yield sample("occluded", *scene, *rays(seen + 0.002 * UP, lamp, 1), zeros(pixels, i))
    bounds = boxes(orchard(built))
    count, codes = len(bounds), morton_codes(bounds.mean(1)[:, :3])
    tree = zeros((2 * count - 1, 4), i), zeros((2 * count - 1, 2, 4))
    leaves = np.sort(codes), bounds, i(codes.argsort()), i(count)
    yield sample("emit_hierarchy", "build_hlbvh", count, *leaves, *tree)


def samples():
    for project in (freenect, cl2qcd, hipims, seiscl, nextgenmap, radeon_rays):
        yield from project()
