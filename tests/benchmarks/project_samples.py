"""Launches for the kernels that do most of the work of NiftyReg, silx, John, AQUAgpusph, vp8oclenc and mfakto.

The checkouts are of KCL-BMEIS/niftyreg (at d518b8ac), silx-kit/silx (at 99b993be), openwall/john (at 3c2e19c0),
sanguinariojoe/aquagpusph (at v4.1), Aazmp/vp8oclenc (at b96aa16, the last that PoCL compiles) and Bdot42/mfakto (at
81adf30).

They stand for medical imaging, tomography, password hashing, fluid dynamics, video coding and number theory. From each
come the three kernels for a GPU that do most work in that field, as judged from the source, or all if it has fewer.
Where a run spends all its time in one kernel of many, there is one for each method: John's for Unix's `crypt` with MD5,
Blowfish and SHA-512, and the first in mfakto's own ranking for each of its four kinds of arithmetic, with the sieve on
the host. What reads images is left out (vp8oclenc's finer search and prediction), or gives way to its twin for buffers
(silx's two).

Work-groups and settings are the host program's for a Radeon of the GCN family, less AMD's extensions and the options
that loosen arithmetic. A group has 256 work-items where the host gives no size, and 64 where it tries several. Problems
are scaled to take PoCL from 0.5 to 15 ms on one thread.
"""

import numpy as np
from library_samples import blurred
from samples import Inputs, Local, by_value, i, sampler, u, zeros

inputs = Inputs(9)
rng, floats, words, ints = inputs.rng, inputs.floats, inputs.words, inputs.ints
f, short, byte = np.float32, np.int16, np.uint8

MEDIA = ("cl_amd_media_ops",)
RADEON = 2 | 8 | 128  # John's bits for a GPU, for AMD and for GCN 1.0.
CLASSES = 4620  # mfakto tries the multipliers that leave one remainder by this number at a time.


def head(side):
    """A scan of nested shells with noise, and a mask that leaves out none of it."""
    radii = np.linalg.norm(np.indices((side,) * 3).T / side - 0.47, axis=-1)
    return f(100 + 60 * np.cos(25 * radii) + rng.normal(0, 5, radii.shape)), zeros(radii.shape, i)


def block_matching(side=12):
    """The host matches the half of the blocks that vary most.

    PoCL gets it wrong: every work-item stores the result, which is the first one's to store.
    """
    reference, mask = head(side)
    warped = f(np.roll(reference, (1, -1, 2), (0, 1, 2)) + rng.normal(0, 2, reference.shape))
    variances = reference.reshape((side // 4, 4) * 3).var((1, 3, 5)).ravel()
    active = variances > np.median(variances)
    blocks = *zeros((2, 3 * active.sum())), i(np.where(active, active.cumsum() - 1, -1))
    rest = mask, np.eye(4, dtype=f), zeros(1, i), by_value(u([side, side, side, 0]))
    return ((side,) * 3, (4, 4, 4)), Local(4 * 12**3), warped, reference, *blocks, *rest


def niftyreg(side=96, resampled=48):
    sample = sampler("NiftyReg", "niftyreg/reg-lib/cl")
    motion = np.eye(4, dtype=f)
    motion[:3] += rng.normal(0, [0.03, 0.03, 0.03, 1], (3, 4))
    field = motion, zeros((3, side**3)), zeros(side**3, i), by_value(u([side, side, side, 0])), u(0)
    yield sample("affine", "affineDeformationKernel.cl:affineKernel3D", ((side,) * 3, (4, 4, 4)), *field)
    (scan, mask), count = head(resampled), resampled**3
    places = f(motion[:3, :3] @ np.indices(scan.shape)[::-1].reshape(3, -1) + motion[:3, 3:])
    shapes = map(by_value, (np.int64([count, count]), u([*scan.shape, 0]), u([1, 1])))
    # It pads with zero, for the check takes the host's NaN for a fault. The interpolation is linear.
    launch = ((count,), (256,)), scan, places, zeros(count), mask, np.eye(4, dtype=f), *shapes, f(0), i(1), i(16)
    yield sample("resample", "resampleKernel.cl:ResampleImage3D", *launch)
    yield sample("matching", "blockMatchingKernel.cl:blockMatchingKernel3D", *block_matching(), consumes=(8,))


def walks(angles, side):
    """For each angle below pi: the corner where rays start, a step along a ray, and a step from one ray to the next."""
    forwards, backwards = [(0, 0), (1, 0), (0, 1)], [(side - 1, side - 1), (-1, 0), (0, -1)]
    sideways = [(side - 1, 0), (0, 1), (-1, 0)]
    quarters = np.digitize(angles, [np.pi / 4, 3 * np.pi / 4])
    return i([forwards, sideways, backwards])[quarters].transpose(1, 2, 0).copy()


def silx(side=96, views=80):
    def sample(name, *launch):
        return sampler("silx", "silx/src/silx/resources/opencl")(name, *launch, defines={"DONT_USE_TEXTURES": 1})

    angles, axis = f(np.pi * (np.arange(views) + 0.5) / views), f((side - 1) / 2)
    turns = np.cos(angles), np.sin(angles), np.full(views, axis), Local(3 * 4 * 256)
    back = i(views), i(side), axis, zeros((side, side)), floats((views, side)), f(0), f(0), *turns
    # Intel's runtime gets these sums wrong.
    yield sample("backproject", "backproj.cl:backproj_cpu_kernel", ((side // 2, side // 2), (16, 16)), *back)
    picture = zeros((views, side)), np.pad(floats((side, side)), 1), i(side), i(side)
    rays = angles, axis, zeros(views), *walks(angles, side), *i([views, side, views]), f(0), f(0), i(1), i(0)
    yield sample("project", "proj.cl:forward_kernel_cpu", ((side, views), (16, 16)), *picture, *rays)


def letters(count):
    return byte(rng.integers(ord("a"), ord("z") + 1, count)).tobytes()


def passwords(count):
    return [letters(length) for length in rng.integers(6, 13, count)]


def md5_crypt(count=64):
    keys = np.array([(key, len(key)) for key in passwords(count)], [("text", "S16"), ("length", u)])
    salt = np.frombuffer(u(8).tobytes() + letters(8) + b"1\0\0\0", u)
    return ((count,), (64,)), keys.view(u), zeros(4 * count, u), salt


def bcrypt(count=8, cost=4):
    """The boxes start as random words, which the digits of pi are as good as."""
    subkeys, boxes = words(18, 1 << 32), words(1024, 1 << 32)
    keys = u([np.resize(np.frombuffer(key + b"\0", byte), 72).view(">u4") for key in passwords(count)])
    results = zeros(2 * count, u), zeros(1024 * count, u)
    return ((count,), (4,)), words(4, 1 << 32), subkeys, *results, keys ^ subkeys, u(cost), boxes


def sha512_crypt(count=192):
    """A round hashes the last digest with one of eight texts, each of which has eight words and a length."""
    salt, texts = letters(16), zeros((8, 9, count), np.uint64)
    for item, key in enumerate(passwords(count)):
        for kind, (is_odd, has_salt, has_key) in enumerate(np.ndindex(2, 2, 2)):
            text = key * is_odd + salt * has_salt + key * has_key + key * (1 - is_odd)
            texts[kind, :, item] = *np.frombuffer(text.ljust(64, b"\0"), ">u8"), len(text)
    digests = rng.integers(0, 1 << 64, (count, 13), np.uint64)
    return ((count,), (64,)), zeros(8, u), zeros(8 * count, np.uint64), digests, texts


def john():
    device = {"_OPENCL_COMPILER": 1, "__GPU__": 1, "DEVICE_INFO": RADEON, "__SIZEOF_HOST_SIZE_T__": 8}
    device |= {"DEV_VER_MAJOR": 1800, "DEV_VER_MINOR": 5}

    def sample(name, kernel, launch, consumes=(), **defines):
        more = {"defines": device | defines, "hidden": MEDIA, "consumes": consumes}
        return sampler("John", "john/run/opencl")(name, kernel, *launch, **more)

    yield sample("md5crypt", "cryptmd5_kernel.cl:cryptmd5", md5_crypt(), PLAINTEXT_LENGTH=15)
    yield sample("bcrypt", "bf_kernel.cl:blowfish", bcrypt(), consumes=(4,), WORK_GROUP_SIZE=4)
    yield sample("sha512crypt", "cryptsha512_kernel_GPU.cl:kernel_crypt_fast", sha512_crypt(), consumes=(2,))


def water(shape, spacing, reach):
    """Particles a little off a lattice, sorted by cell. Also their cells, the first in each cell, and the counts."""
    places = spacing * (np.indices(shape).reshape(3, -1).T + rng.uniform(0.3, 0.7, (np.prod(shape), 3)))
    cells = (places // reach).astype(int) + 1
    counts = cells.max(0) + 2
    numbers = np.ravel_multi_index(cells.T, counts, order="F")
    order = np.argsort(numbers, kind="stable")
    firsts = np.full(counts.prod(), len(places), u)
    np.minimum.at(firsts, numbers[order], np.arange(len(places), dtype=u))
    links = u(numbers[order]), firsts, u(len(places)), by_value(u([*counts, counts.prod()]))
    return f(np.pad(places[order], ((0, 0), (0, 1)))), links


def aquagpusph(shape=(12, 8, 8), spacing=0.01):
    """The settings are those of its example of a dam that breaks, in three dimensions."""
    h = 2 * spacing
    defines = {"H": f"{h}f", "CONW": f"{h**-3:e}f", "CONF": f"{h**-5:e}f", "SUPPORT": "2.f", "DIMS": 3, "HAVE_3D": 1}
    defines |= {"KERNEL_NAME": "Wendland", "LOCAL_MEM_SIZE": 256}
    defines |= {"__LAP_MONAGHAN__": 1, "__LAP_MORRIS__": 2, "__LAP_FORMULATION__": 1}
    places, links = water(shape, spacing, 2 * h)
    count = len(places)

    def sample(name, kernel, *arguments, consumes=()):
        launch = kernel, ((count,), (256,)), np.ones(count, i), places, *arguments
        more = {"defines": defines, "headers": "../../..", "consumes": consumes}
        return sampler("AQUAgpusph", "aquagpusph/resources/Scripts")(name, *launch, **more)

    def vectors(deviation):
        return f(rng.normal(0, [deviation] * 3 + [0], (count, 4)))

    matter = f(rng.normal(998, 1, count)), np.full(count, 998 * spacing**3, f)
    pressures = 9800 * (places[:, 2].max() - places[:, 2])
    rates = vectors(0.1), *matter, pressures, *zeros((2, count, 4)), zeros(count)
    yield sample("interactions", "cfd/Interactions.cl:entry", *rates, *links)
    yield sample("MLS", "basic/MLS.cl:entry", *matter, zeros((count, 16)), *links, u(1))
    correction = *matter, vectors(500) + f([0, 0, -9800, 0]), zeros(count), *links
    yield sample("lapp_corr", "basic/deltaSPH.cl:lapp_corr", *correction, consumes=(5,))


def frames(height, width):
    """A picture with detail of several sizes, and the same a moment later."""
    layers = sum(size * blurred(rng.normal(0, 1, (width, width)), size)[:height] for size in (1, 4, 16))
    moments = [128 + 80 * np.roll(layers, shift, (0, 1)) for shift in ((0, 0), (3, -5))]
    return byte(rng.normal(moments, 2).clip(0, 255))


def motion_search(height=256, width=512):
    """The last search by whole pixels. The coarser one's vectors are kept from the edges, which it would read past."""
    guesses = zeros((height // 8, width // 8, 2), i)
    corners = 16 * np.indices((width // 16, height // 16)).T
    targets = corners + i([5, -3]) + rng.integers(-1, 2, corners.shape)
    guesses[: height // 16, : width // 16] = targets.clip(2, [width - 18, height - 18]) - corners
    before, after = frames(height, width)
    sizes = (height * width // 64,), (256,)
    return sizes, after, before, guesses, np.zeros_like(guesses), *i([width // 8, width, height, 1])


def vp8(height=768, width=1024):
    def sample(name, entry, *launch):
        return sampler("vp8oclenc", "vp8oclenc/src")(name, f"GPU_kernels.cl:{entry}", *launch)

    yield sample("search", "luma_search_1step", *motion_search())
    count, segment = height * width // 256, 3
    blocks = zeros((count, 25, 16), short), zeros(count, i), ints(count, 2), zeros(count)
    quantizers = i(np.pad([[8], [16], [24], [32]], ((0, 0), (0, 10))))
    residual = short(rng.laplace(0, 8, (height, width)))
    launch = ((16 * count,), (256,)), residual, *blocks, i(width), quantizers, i(segment), f(0.9), i(0)
    yield sample("dct", "dct4x4", *launch)
    picture = frames(height, width)[0]
    pair = picture, byte(rng.normal(picture, 4).clip(0, 255))
    launch = ((count,), (256,)), *pair, np.full(count, segment, i), zeros(count), i(width), i(segment)
    yield sample("SSIM", "count_SSIM_luma", *launch)


def digits(number, bits, count):
    return by_value(u([number >> bits * place & (1 << bits) - 1 for place in range(count)]))


def trial_division(exponent, factor, bits, places, count=8192):
    """Candidates that a sieve has left, one of which divides `2**exponent - 1`. Numbers have digits of `bits` bits."""
    steps = u(rng.geometric(0.25, count).cumsum())
    first = factor // (2 * exponent) - CLASSES * int(steps[count // 3])
    # The host does the first squarings, until the power has as many bits as the candidates.
    left = max(shift for shift in range(32) if exponent >> shift >= factor.bit_length())
    power = digits(1 << (exponent >> left) >> (60 if bits == 15 else 0), bits, 8)
    candidates = u(exponent), digits(first, bits, places), steps
    return ((count // 2,), (256,)), *candidates, i(left), power, zeros(32, u), i(factor.bit_length() - 65)


def mfakto():
    def sample(entry, launch):
        more = {"defines": {"VECTOR_SIZE": 2, "GCN": 1, "MORE_CLASSES": 1}, "hidden": MEDIA, "consumes": (5,)}
        return sampler("mfakto", "mfakto/src")(entry.split("cl_")[1], f"mfakto_Kernels.cl:{entry}", *launch, **more)

    yield sample("cl_barrett15_69", trial_division(53134687, 337073926433410950601, 15, 5))
    yield sample("cl_barrett32_76", trial_division(51308501, 40224352181956890685321, 32, 3))
    yield sample("mfakto_cl_63", trial_division(60002531, 3844583590670240417, 24, 3)[:-1])
    yield sample("cl_mg62", trial_division(60003479, 1593157885128713143, 32, 3))


def samples():
    for project in (niftyreg, silx, john, aquagpusph, vp8, mfakto):
        yield from project()
