"""Launches for the programs of Chai, NPB, XSBench and Smallpt, and for some of GEGL's filters.

The checkouts are of chai-benchmarks/chai, akshay9594/SNU_NPB-1.0.3, ANL-CESAR/XSBench, marwan-abdellah/SmallptGPU and
GNOME/gegl. Each launch is of the kernel that does most of its program's work, in its plainest version for a GPU.
"""

import numpy as np
from samples import Inputs, Local, by_value, i, sampler, u, zeros

inputs = Inputs(6)
rng, floats, words, ints = inputs.rng, inputs.floats, inputs.words, inputs.ints
f, d = np.float32, np.float64


def photograph(height, width):
    """Opaque RGBA, with smooth shading, patches that have sharp edges, and a sensor's noise."""
    y, x = np.ogrid[:height, :width]
    shading = np.sin(x / 37 + 2 * np.sin(y / 53))
    patches = floats((64, 3))[(x + y // 3) // 29 % 8 + (y + x // 5) // 23 % 8 * 8]
    colours = 0.15 + 0.7 * patches + 0.1 * shading[..., None] + rng.normal(0, 0.01, patches.shape)
    return f(np.dstack([colours, np.ones((height, width))]))


def edges(side=512):
    """What Sobel's step leaves: each gradient's size, and its direction to the nearest 45 degrees."""
    down, across = np.gradient(8 * 255 * photograph(side + 2, side + 2)[..., 1])
    sizes, directions = np.hypot(down, across).clip(0, 255), np.rint(np.arctan2(down, across) * 4 / np.pi) % 4 * 45
    planes = np.uint8([sizes, np.zeros_like(sizes), directions])
    return ((side, side), (16, 16)), *planes, i(side + 2), i(side + 2), Local(4 * 18 * 18)


def optical_flow(count=5922, guesses=256):
    """A camera moves forwards, and three points in ten move on their own."""
    starts = ints((count, 2), [1280, 720])
    strays = (rng.random((count, 1)) < 0.3) * rng.normal(0, 8, (count, 2))
    flow = i(np.hstack([starts, np.rint(starts + (starts - [640, 360]) / 50 + strays)]))
    settings = *i([count, guesses, 3]), f(0.75), i(guesses), f(0)
    # PoCL lets every work-item of a group queue its result, so the queues have room for that.
    found = *zeros((2, 256 * guesses), i), zeros(1, i), Local(4)
    return ((8 * 256,), (256,)), *settings, zeros(4 * guesses), flow, ints(2 * guesses, count), *found


def chai():
    sample = sampler("Chai", "chai/OpenCL-D")
    surface = i(2 * 2), f(0), *i([3, 3, 32, 32]), Local(16 * 24), floats((16, 3), d), zeros((32, 32, 3), d)
    yield sample("BS", "BS/kernel.cl:Bezier_surface", ((4 * 16, 16), (16, 16)), *surface)
    inside = {"get_global_id(axis)": "(get_global_id(axis) + 1)"}  # Its host program gives an offset.
    yield sample("CEDD", "CEDD/kernel.cl:non_max_supp_kernel", *edges(), defines=inside)
    yield sample("RSCD", "RSCD/kernel.cl:RANSAC_kernel_block", *optical_flow(), consumes=(11,), unordered=(9, 10))


def grid(side, *cell):
    """The shape of NPB's arrays, whose rows and planes it pads to odd lengths."""
    return side, side | 1, side | 1, *cell


def block_tridiagonal(side=24):
    lines = side - 2
    blocks = (floats((lines * lines, side + 1, 3, 5, 5), d) - 0.5) / 5
    blocks[:, :, 1] += 2 * np.eye(5)
    return ((lines, lines), (lines, 2)), floats(grid(side, 5), d), blocks, *i([side] * 3)


def gaussian_pairs(count=256, pairs=512):
    """Its header gives each work-item 65,536 pairs, so these macros take the header's place."""
    multiplier = 5**13
    macros = {"__EP_H__": "", "MAX(a, b)": "((a) > (b) ? (a) : (b))", "NK": pairs, "NQ": 10}
    macros |= {"A": float(multiplier), "S": 271828183.0}
    sums = Local(64 * 80), Local(64 * 8), Local(64 * 8), zeros(count // 64 * 10, d), *zeros((2, count // 64), d)
    return (((count,), (64,)), *sums, i(-1), d(pow(multiplier, 2 * pairs, 2**46))), macros


def wavefront(side=64):
    """The widest diagonal plane of a sweep through a gas."""
    gas = floats(grid(side, 5), d) + np.array([1, 0, 0, 0, 4])
    volumes = 1 / gas[..., 0]
    state = floats(gas.shape, d), gas, (gas[..., 1:4] ** 2).sum(-1) * volumes / 2, volumes
    return ((side - 2, side - 2), (side - 2, 1)), *state, *i([side, side, side, 3 * (side - 3) // 2, 0, 0])


def residual(side=66):
    weights = d([-8 / 3, 0, 1 / 6, 1 / 12])
    sizes = ((side - 2) * side, side - 2), (side, 1)
    return sizes, zeros(side**3, d), *floats((2, side**3), d), weights, *i([side, side, side, 0])


def pentadiagonal(side=36):
    lines = side - 2
    scratch = *zeros((2, lines * lines, side), d), *zeros((3, lines * lines, side | 1, 5), d)
    state = *floats((3, *grid(side)), d), floats(grid(side, 5), d)
    return ((lines, lines), (lines, 1)), *state, *scratch, *i([lines, lines, lines, side])


def npb():
    sample, class_w, class_a = sampler("NPB", "SNU_NPB-1.0.3/NPB3.3-OCL"), {"CLASS": "'W'"}, {"CLASS": "'A'"}
    yield sample("BT", "BT/kernel_adi_gpu.cl:x_solve", *block_tridiagonal(), defines=class_w, consumes=(0, 1))
    launch, macros = gaussian_pairs()
    yield sample("EP", "EP/ep_gpu.cl:embar", *launch, defines=macros)
    yield sample("LU", "LU/kernel_main_gpu.cl:blts", *wavefront(), defines=class_a, consumes=(0,))
    yield sample("MG", "MG/mg_gpu.cl:kernel_resid", *residual(), defines={"M": 67})
    yield sample("SP", "SP/kernel_adi_gpu.cl:x_solve", *pentadiagonal(), defines=class_w, consumes=(3,))


def reactor(lookups=1 << 13, isotopes=68, points=1024):
    """The small model's twelve materials, with one grid of energies that indexes those of all isotopes."""
    counts = i([34, 5, 4, 4, 27, 21, 21, 21, 21, 21, 9, 9])
    materials = i([rng.permutation(isotopes)[: counts.max()] for _ in counts])
    sections = rng.random((isotopes, points, 6))
    sections[..., 0].sort()
    energies = np.sort(sections[..., 0], axis=None)
    index = i([np.searchsorted(own, energies, "right") - 1 for own in sections[..., 0]]).T.clip(0, points - 2)
    settings = by_value(np.concatenate([np.int64([1, isotopes, points]).view(i), i([lookups, *[0] * 9])]))
    tables = counts, floats(materials.shape, d), energies, index.ravel(), sections, materials
    return ((lookups,), (256,)), settings, counts.max(), *tables, zeros(lookups, i)


def cornell_box(width=96, height=64, passes=1024):
    """Six walls, a mirror, a glass ball and a lamp. Each has a radius, a centre, a glow, a colour and a finish.

    Rounding sends a few paths elsewhere on each side. For the pictures to agree, the walls are smaller spheres than the
    usual ones, and this pass is averaged with many before it.
    """
    wall, dark, grey, clear = 500, [0, 0, 0], [0.75] * 3, [0.9] * 3
    spheres = f(
        [
            [wall, wall + 1, 40.8, 81.6, *dark, 0.75, 0.25, 0.25],
            [wall, 99 - wall, 40.8, 81.6, *dark, 0.25, 0.25, 0.75],
            [wall, 50, 40.8, wall, *dark, *grey],
            [wall, 50, 40.8, 270 - wall, *dark, *dark],
            [wall, 50, wall, 81.6, *dark, *grey],
            [wall, 50, 81.6 - wall, 81.6, *dark, *grey],
            [16.5, 27, 16.5, 47, *dark, *clear],
            [16.5, 73, 16.5, 78, *dark, *clear],
            [7, 50, 66.6, 81.6, 12, 12, 12, *dark],
        ]
    )
    scene = np.column_stack([spheres.view(i), i([0, 0, 0, 0, 0, 0, 1, 2, 0])])
    view, count = np.pi / 4, width * height
    camera = f([[50, 45, 205.6], [50, 45, 204.6], [0, 0, -1], [view * width / height, 0, 0], [0, view, 0]])
    state = floats(3 * count) / 2, 2 + words(2 * count, 2**31), scene, camera
    return ((count,), (256,)), *state, u(len(scene)), *i([width, height, passes]), zeros(count, i), u(0)


def monte_carlo():
    yield sampler("XSBench", "XSBench")("lookup", "opencl/kernel.cl:macro_xs_lookup_kernel", *reactor())
    yield sampler("Smallpt", "SmallptGPU")("radiance", "rendering_kernel.cl:RadianceGPU", *cornell_box(), consumes=(1,))


def triple(x, y, z, dtype=f):
    return by_value(dtype([x, y, z, 0]))


def plane(side):
    return (side, side), (16, 16)


def filtering(side, margin=0):
    """The sizes of a launch, a picture with a margin for the filter to read, and room for the result."""
    return plane(side), photograph(side + 2 * margin, side + 2 * margin), zeros((side, side, 4))


def pixel_by_pixel(side):
    return ((side * side,), (256,)), *filtering(side)[1:]


def sprays(side=80, radius=300):
    """Each pixel is compared with others at random distances and angles, which come from tables."""
    angles, whole = np.arange(95273) * np.pi * (3 - 5**0.5), side + 2 * radius
    tables = f(rng.random(29537) ** 2), f(np.cos(angles)), f(np.sin(angles))
    return plane(side), photograph(whole, whole), i(whole), i(whole), *tables, zeros(2 * side**2), *i([radius, 4, 10])


def diffraction(side=32):
    colours = triple(0.61, 0.677, 0.636), triple(0.821, 0.821, 0.974), triple(0.815, 1.221, 1.123)
    light = *f([0.066, -0.473, 37.126]), i(100), f(0.04)
    return plane(side), zeros(3 * side**2), *i([0, 0, side, side]), *colours, *light


def tones(side=256):
    """In CIE Lab, with the lightness of each pixel's surroundings."""
    sizes, picture, result = pixel_by_pixel(side)
    lab = picture * f([100, 80, 80, 1]) - f([0, 40, 40, 0])
    surroundings = lab[..., 0].reshape(side // 8, 8, side // 8, 8).mean((1, 3)).repeat(8, 0).repeat(8, 1)
    return sizes, lab, surroundings, result, *f([1, -1, 0.5, 1, 0.5, 1])


def gegl():
    def sample(name, entry, *launch):
        return sampler("GEGL", "gegl/operations/opencl")(name, f"{name}.cl:{entry}", *launch)

    waves = triple(np.pi, np.pi, np.pi), triple(0, 0, 0), triple(0, 0, 0, i)
    yield sample("alien-map", "cl_alien_map", *pixel_by_pixel(512), *waves)
    yield sample("bilateral-filter", "bilateral_filter", *filtering(64, 4), f(4), f(8))
    yield sample("brightness-contrast", "gegl_brightness_contrast", *pixel_by_pixel(1024), f(1.2), f(0.1))
    yield sample("c2g", "c2g", *sprays())
    yield sample("diffraction-patterns", "cl_diffraction_patterns", *diffraction())
    turn = *i([96, 96, 80, 80, 96, 96, 512, 512, 0, 0]), *f([np.radians(5), 256, 256])  # A tile of a picture.
    yield sample("motion-blur-circular", "cl_motion_blur_circular", *filtering(64, 16), *turn)
    noise = plane(192), zeros(192 * 192), i(0), i(0), u(1), f(1 / 50)
    yield sample("noise-cell", "kernel_noise", *noise, f(2), u(1), u(7), i(0))
    yield sample("noise-simplex", "kernel_noise", *noise, u(7))
    yield sample("oilify", "kernel_oilify", *filtering(48, 4), i(4), i(128), f(8))
    blocks = photograph(1056, 1056), zeros((64, 64, 4)), *i([16, 16, 0, 0]), by_value(i([0, 0, 1024, 1024]))
    yield sample("pixelize", "calc_block_color", plane(64), *blocks, i(1056), i(64))
    yield sample("shadows-highlights-correction", "shadows_highlights", *tones())
    weave = (floats(128 * 128) - 0.5) / 5, *i([0, 0, 1, 128, 0]), f(1), i(3), i(1)
    yield sample("texturize-canvas", "cl_texturize_canvas", *filtering(512), *weave)


def samples():
    for suite in (chai, npb, monte_carlo, gegl):
        yield from suite()
