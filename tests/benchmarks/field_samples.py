"""Launches for the kernels that do most of the work of a miner, CloverLeaf, Bullet, Darknet and FLACCL.

The checkouts are of ckolivas/cgminer (at v3.7.2, which still has its kernels), UK-MAC/CloverLeaf_OpenCL,
bulletphysics/bullet3, ganyc717/Darknet-On-OpenCL and gchudov/cuetools.net (for FLACCL).

Work-groups have the host program's size, or 256 work-items where it gives none. Settings are its defaults for a Radeon,
less AMD's extensions, without which `phatk` compiles only for scalars. Problems are scaled to take PoCL from 0.5 to
15 ms on one thread. `scrypt` takes longer, though it is cut to a single wavefront.
"""

import hashlib
from itertools import product

import numpy as np
from samples import Inputs, by_value, i, sampler, u, zeros

inputs = Inputs(7)
rng, floats = inputs.rng, inputs.floats
f, d = np.float32, np.float64

PRIMES = np.array([n for n in range(2, 312) if all(n % k for k in range(2, n))])
SHA_START, SHA_CONSTANTS = (u(roots % 1 * 2**32).tolist() for roots in (np.sqrt(PRIMES[:8]), np.cbrt(PRIMES)))
# The header of Bitcoin's first block, so that there is a nonce to find.
MERKLE_ROOT = bytes.fromhex("3ba3edfd7a7b12b27ac72c3e67768f617fc81bc3888a51323a9fb8aa4b1e5e4a")
HEADER = u([1, *[0] * 8]).tobytes() + MERKLE_ROOT + u([1231006505, 0x1D00FFFF, 2083236893]).tobytes()
HEADER_WORDS = np.frombuffer(HEADER, ">u4").tolist()
LEAKY = 7  # Darknet's number for that activation.


def wrapped(numbers):
    return [number % 2**32 for number in numbers]


def sigma(word, *turns, shift=32):
    result = word >> shift
    for turn in turns:
        result ^= word >> turn | word << 32 - turn
    return result % 2**32


def schedule(block):
    words = list(block)
    while len(words) < 64:
        mixed = sigma(words[-15], 7, 18, shift=3) + sigma(words[-2], 17, 19, shift=10)
        words += wrapped([words[-16] + words[-7] + mixed])
    return words


def sha_rounds(state, words):
    for word, constant in zip(words, SHA_CONSTANTS, strict=False):
        choice = state[4] & state[5] | ~state[4] & state[6]
        majority = state[0] & state[1] | state[2] & (state[0] | state[1])
        total = state[7] + sigma(state[4], 6, 11, 25) + choice + constant + word
        state = wrapped([total + sigma(state[0], 2, 13, 22) + majority, *state[:3], state[3] + total, *state[4:7]])
    return state


def midstate():
    """SHA-256's state after the first 64 bytes of the header."""
    return wrapped(map(sum, zip(SHA_START, sha_rounds(SHA_START, schedule(HEADER_WORDS[:16])), strict=True)))


def bitcoin(count=1 << 14):
    """The host does all that it can without the nonce, which is the same as to take it for zero."""
    state, words = midstate(), schedule([*HEADER_WORDS[16:19], 0, 1 << 31, *[0] * 10, 640])
    fourth, first_nonce = sha_rounds(state, words[:4]), HEADER_WORDS[19] & -count
    late_words = [words[n - 16] + sigma(words[n - 15], 7, 18, shift=3) for n in (31, 32)]
    known = u(wrapped([*words[16:18], fourth[0], fourth[4], *words[18:20], *late_words]))
    return ((count,), (256,)), *u([*state, *fourth[5:], *fourth[1:4], first_nonce]), *known, zeros(16, u)


def litecoin(count=64):
    """The target lets only the best nonce through."""
    headers = (HEADER[:76] + nonce.to_bytes(4, "big") for nonce in range(count))
    target = min(np.frombuffer(hashlib.scrypt(each, salt=each, n=1024, r=1, p=1, dklen=32), u)[7] for each in headers)
    halves = map(by_value, u(midstate()).reshape(2, 4))
    return ((count,), (count,)), u(HEADER_WORDS), zeros(256, u), zeros(count * 512 * 32, u), *halves, target


def cgminer():
    sample = sampler("cgminer", "cgminer")
    yield sample("phatk", "phatk121016.cl:search", *bitcoin(), defines={"WORKSIZE": 256}, consumes=(23,))
    macros = {"WORKSIZE": 64, "CONCURRENT_THREADS": 64, "LOOKUP_GAP": 2}
    yield sample("scrypt", "scrypt130511.cl:search", *litecoin(), defines=macros, consumes=(1,))


def blast(cells, points):
    """The density, energy and velocities of a gas in which a round wave spreads. Ahead of the wave it is at rest."""
    y, x = (np.mgrid[:points, :points] + 0.25) / cells
    radius = np.hypot(x, y)
    wave = (radius < 0.8) * (1 + 0.3 * np.sin(23 * radius) + 0.1 * np.sin(41 * x) * np.cos(37 * y))
    return 0.2 + 0.5 * wave, 1 + wave, wave * (x - 0.2), wave * (y - 0.2)


def cloverleaf(cells=480):
    sums = {"ONE": 1, "TWO": 2, "THREE": 3, "FOUR": 4, "FIVE": 5}
    macros = {f"{axis}MAXPLUS{name}": cells + more for axis in "XY" for name, more in sums.items()}

    def sample(name, entry, margins, *arguments):
        sizes = tuple(-(-(cells + margin) // size) * size for margin, size in zip(margins, (64, 4), strict=True))
        launch = f"{name}_knl.cl:{entry}", (sizes, (64, 4)), *arguments
        return sampler("CloverLeaf", "CloverLeaf_OpenCL")(name, *launch, defines=macros)

    (density, energy, *_), (node_density, _, across, up) = blast(cells, cells + 4), blast(cells, cells + 5)
    width, step = 10 / cells, d(2 / cells)
    widths, areas, volumes = np.full(cells + 5, width), np.full_like(up, width), np.full_like(up, width**2)
    pressure, viscosity, flux = 0.4 * density * energy, 0.01 * (energy - 1), across * width * step
    result = np.zeros_like(up)

    advected = widths, density, energy, result, flux, volumes, result
    yield sample("advec_cell", "advec_cell_xdir_section2_kernel", (4, 2), *advected)
    advected = flux * node_density, volumes * node_density, across, result, result, widths
    yield sample("advec_mom", "advec_mom_flux_ocl_kernel_x_vec1", (3, 3), *advected)
    gas = density, result, energy, result, pressure, viscosity, across, across, up, up
    yield sample("pdv", "pdv_correct_ocl_kernel", (2, 2), step, areas, areas, volumes, *gas)
    yield sample("viscosity", "viscosity_ocl_kernel", (2, 2), widths, widths, density, pressure, result, across, up)


def pile(*shape):
    """Tumbling cubes of side 2. Each has a position, a quaternion, two velocities, a shape and a material."""
    places = np.indices(shape).reshape(3, -1).T
    bodies = zeros((len(places), 5, 4))
    bodies[:, :4, :3] = rng.normal(0, 1, (len(places), 4, 3)) * [[0.15], [0.1], [1], [0.5]]
    bodies[:, 0, :3] += 2.3 * places
    bodies[:, 1, 3] = np.sqrt(1 - (bodies[:, 1] ** 2).sum(-1))
    bodies[:, 4] = 0, 1, 0, 0.7
    return bodies


def neighbours(*shape):
    """Six batches of pairs in a pile. No body is twice in one batch."""
    numbers = np.arange(np.prod(shape)).reshape(shape)
    for axis, parity in product(range(3), range(2)):
        layers = np.moveaxis(numbers, axis, 0)
        yield axis, np.column_stack([layers[parity:-1:2].ravel(), layers[parity + 1 :: 2].ravel()])


def sweep(shape=(32, 8, 8)):
    """Bounding boxes in the order of their least x, each with its body's number."""
    centres = pile(*shape)[:, 0]
    count, reach = len(centres), 1 + floats(centres.shape) / 2
    boxes = np.stack([centres - reach, centres + reach], 1).view(i)
    boxes[:, 0, 3] = np.arange(count)
    boxes = boxes[np.argsort((centres - reach)[:, 0])]
    return ((count,), (64,)), boxes, zeros(4 * 16 * count, i), zeros(1, i), *i([count, 0, 16 * count])


def separation(shape=(12, 12, 12)):
    near = np.concatenate([pairs for _, pairs in neighbours(*shape)])
    count = len(near) // 64 * 64
    pairs = i(np.hstack([near[np.argsort(near[:, 0], kind="stable")[:count]], np.full((count, 2), -1)]))
    corners = f([[*corner, 0] for corner in product((-1, 1), repeat=3)])
    edges = np.eye(3, 4, dtype=f)
    faces = f([[*sign * edge[:3], -1, 0, 0, 0, 0] for sign in (-1, 1) for edge in edges])
    cube = i([0, 0, 3, 0]), i([*[0] * 18, 6, 8, 0, 0, 3, 0]), corners, edges, faces
    unread, found = (zeros(24, i), zeros(8)), (zeros((count, 4)), zeros(count, i), zeros(count))
    return ((count,), (64,)), pairs, pile(*shape), *cube, *unread, *found, i(count)


def contacts(shape=(8, 6, 6)):
    """The solver's grid has 8 by 4 by 8 cells. A launch takes every other cell on each axis, and each has a pile."""
    cells = np.arange(256).reshape(8, 4, 8)[::2, ::2, ::2].ravel()
    bodies = np.concatenate([pile(*shape) for _ in cells])
    rows = i(
        [
            [cell, axis, *(pair + k * np.prod(shape)), batch]
            for k, cell in enumerate(cells)
            for batch, (axis, pairs) in enumerate(neighbours(*shape))
            for pair in pairs[rng.random(len(pairs)) < 0.6]
        ]
    )
    fields = [("normal", f, 4), ("points", f, (5, 4)), ("masses", f, 4), ("biases", f, 4), ("impulses", f, 8)]
    constraints, count = zeros(len(rows), [*fields, ("bodies_and_batch", i, 3), ("padding", i)]), len(rows)
    constraints["bodies_and_batch"], constraints["normal"] = rows[:, 2:], -np.eye(4)[rows[:, 1]]
    constraints["points"] = bodies[rows[:, 2:4], 0].mean(1)[:, None] + (floats((count, 5, 4)) - 0.5) * [1, 1, 1, 0]
    constraints["masses"] = -0.3 * (np.arange(4) <= rng.integers(0, 4, (count, 1)))  # One to four points touch.
    constraints["biases"] = -floats((count, 4)) / 2
    inertias, counts = np.tile(1.5 * np.eye(3, 4, dtype=f), (len(bodies), 2, 1)), i(np.bincount(rows[:, 0], None, 256))
    grid = counts, i(counts.cumsum() - counts), np.full(256, 6, i), i(6), i(0), by_value(i([8, 4, 8, 0]))
    return ((64 * len(cells),), (64,)), bodies, inertias, constraints, *grid


def bullet():
    def sample(name, kernel, *launch, **more):
        return sampler("Bullet", "bullet3/src/Bullet3OpenCL")(name, kernel, *launch, headers="../../..", **more)

    kernel = "BroadphaseCollision/kernels/sap.cl:computePairsKernelLocalSharedMemory"
    yield sample("sap", kernel, *sweep(), consumes=(2,), unordered=(1,))
    kernel = "NarrowphaseCollision/kernels/sat.cl:findSeparatingAxisVertexFaceKernel"
    yield sample("sat", kernel, *separation())
    kernel = "RigidBody/kernels/solveContact.cl:BatchSolveKernelContact"
    yield sample("solveContact", kernel, *contacts(), consumes=(0, 2))
    kernel, bodies = "RigidBody/kernels/integrateKernel.cl:integrateTransformsKernel", pile(32, 32, 32)
    step = i(len(bodies)), f(1 / 60), f(0.99), by_value(f([0, -9.8, 0, 0]))
    yield sample("integrate", kernel, ((len(bodies),), (64,)), bodies, *step, consumes=(0,))


def darknet(side=128, channels=16):
    """The second layer of Tiny YOLO, for a picture of 256 by 256."""
    sample, filters = sampler("Darknet", "Darknet-On-OpenCL/darknet_cl/cl_kernels"), 2 * channels

    def spread(count):
        return (count // 512, 1, 512), (256, 1, 1)

    maps = f(rng.normal(0, 1, (filters, side, side)))
    count, window = channels * side**2, i([side, side, 3, 1, 1, side, side])
    columns = ((count // 512, 512), (256, 1)), i(count), maps[:channels], *window, zeros(9 * count)
    yield sample("im2col", "im2col_kernels.cl:im2col_gpu_kernel", *columns)
    count, moments = maps.size, (floats(filters) - 0.5, floats(filters) + 0.5)
    batch = spread(count), i(count), maps, *moments, *i([1, filters, side**2])
    yield sample("normalize", "blas_kernels_1.cl:normalize_kernel", *batch, consumes=(1,))
    leaky = spread(count), maps, i(count), i(LEAKY)
    yield sample("activate", "activation_kernels.cl:activate_array_kernel", *leaky, consumes=(0,))
    count //= 4
    pooling = spread(count), *i([count, side, side, filters, 2, 2, 0]), maps, zeros(count), zeros(count, i)
    yield sample("maxpool", "maxpool_layer_kernels.cl:forward_maxpool_layer_kernel", *pooling)


def music(blocks, length):
    """In each block, a few notes with their overtones, and some noise."""
    pitches, overtones = rng.uniform(0.01, 0.1, (blocks, 3, 1, 1)), np.arange(1, 9)[:, None]
    notes = 3000 * np.sin(pitches * overtones * np.arange(length)) / overtones
    return i(notes.sum((1, 2)) + rng.normal(0, 30, (blocks, length)))


def predictions(sound, orders, shift=10):
    """A task for each block and order, with the coefficients that fit best, and what they leave of the sound."""
    length, tasks, residuals = sound.shape[1], [], []
    for (k, block), order in product(enumerate(sound), orders):
        windows = np.lib.stride_tricks.sliding_window_view(block, order + 1)
        weights = i(np.linalg.lstsq(windows[:, :-1], windows[:, -1] << shift, rcond=None)[0])
        header = order, k * length, shift, 13, 0, 32, 16, length, 0, k % 2, k * length, 0, 16, 0, 0, 0
        tasks.append([*header, *weights, *[0] * (32 - order)])
        residuals.append(np.pad(windows[:, -1] - (windows[:, :-1] @ weights >> shift), (order, 0)))
    return i(tasks), i(residuals)


def flaccl(blocks=48, length=4096):
    macros = {"MAX_ORDER": 12, "GROUP_SIZE": 128, "GROUP_SIZE_LOG": 7, "BITS_PER_SAMPLE": 16, "MAX_CHANNELS": 2}
    macros |= {"MAX_BLOCKSIZE": length, "DO_PARTITIONS": "", "HAVE_cl_khr_fp64": "", "AMD": "", "VENDOR_ID": 0x1002}

    def sample(name, groups, *arguments):
        launch = f"flac.cl:cl{name}", ((128 * groups[0], groups[1]), (128, 1)), *arguments
        return sampler("FLACCL", "cuetools.net/CUETools.Codecs.FLACCL")(name, *launch, defines=macros)

    sound = music(blocks, length)
    (best, residuals), (trials, _) = predictions(sound, [12]), predictions(sound[: blocks // 12], range(5, 13))
    windows = f([np.blackman(length + 2)[1:-1], np.minimum(1, 2 * np.hanning(length))])
    yield sample("ComputeAutocor", (blocks, 2), zeros((blocks, 2, 13)), sound, windows, best, i(1))
    yield sample("EstimateResidual", (len(trials), 1), sound, i(range(len(trials))), trials)
    lengths = zeros((blocks, 15, 512), u)
    yield sample("EncodeResidual", (blocks, 1), lengths, np.zeros_like(sound), sound, best, i(8), i(16))
    yield sample("CalcPartition16", (blocks, 1), lengths, residuals, best, i(8))


def samples():
    for application in (cgminer, cloverleaf, bullet, darknet, flaccl):
        yield from application()
