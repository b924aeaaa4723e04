"""The built-in functions other than math, against Python's integers and fractions, and NumPy."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

import ilref
from ilref.opencl.typed.catalogue import templates
from tests.opencl.running import run, value

DTYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8"}
DTYPES |= {"ulong": "u8", "float": "f4", "double": "f8"}
INTEGERS = list(DTYPES)[:8]
ROUNDINGS = {"_rte": round, "_rtz": math.trunc, "_rtp": math.ceil, "_rtn": math.floor}


def samples(kind, count=96, seed=0):
    rng, dtype = np.random.default_rng(seed), np.dtype(DTYPES[kind])
    if dtype.kind == "f":
        edges = [
            sign * (2.0**power + step)
            for power in (0, 7, 8, 31, 32, 63, 64)
            for step in (-0.5, 0, 1.5)
            for sign in (1, -1)
        ]
        return np.array([*edges, *rng.normal(size=count) * 2.0 ** rng.integers(-3, 70, count)][:count], dtype)
    info = np.iinfo(dtype)
    edges = np.array([0, 1, 2, info.min, info.min + 1, info.max, info.max - 1, info.max // 2 + 1], dtype)
    spread = rng.integers(info.min, info.max, count, dtype, True) >> rng.integers(0, info.bits, count).astype(dtype)
    return np.concatenate([rng.choice(edges, count // 2), spread])[:count]


def mapped(expressions, result, width, target=None, **inputs):
    """Each expression, for each element of the inputs."""
    suffix, count = str(width) * (width > 1), len(next(iter(inputs.values())))
    names = {np.dtype(code): name for name, code in DTYPES.items()}
    parameters = "".join(f", global {names[array.dtype]}{suffix} *{name}s" for name, array in inputs.items())
    rows = [f"{names[array.dtype]}{suffix} {name} = {name}s[i];" for name, array in inputs.items()]
    rows += [f"out[{k * count // width} + i] = {each};" for k, each in enumerate(expressions)]
    source = f"kernel void k(global {result}{suffix} *out{parameters}) {{ int i = get_global_id(0); {' '.join(rows)} }}"
    out = np.zeros((len(expressions), count), DTYPES[result])
    given = {f"{name}s": array for name, array in inputs.items()}
    return run(source, count // width, target=target, out=out, **given)["out"].tolist()


def test_every_definition_parses():
    assert all(len(each.parsed.declarations) == 1 for overloads in templates().values() for each in overloads)


@pytest.mark.parametrize(("kind", "width"), list(zip(INTEGERS, (1, 4, 2, 1, 8, 1, 1, 2), strict=True)))
def test_integer_functions(kind, width):
    info = np.iinfo(DTYPES[kind])
    bits, top = info.bits, (1 << info.bits) - 1

    def held(n):
        return min(max(n, info.min), info.max)

    def quotient(x, y):
        return int(Fraction(x, y))

    odd = f"({kind}{str(width) * (width > 1)})(y | ({kind})1)"
    meanings = {
        "abs(x)": lambda x, y, z: abs(x),
        "abs_diff(x, y)": lambda x, y, z: abs(x - y),
        "add_sat(x, y)": lambda x, y, z: held(x + y),
        "sub_sat(x, y)": lambda x, y, z: held(x - y),
        "hadd(x, y)": lambda x, y, z: x + y >> 1,
        "rhadd(x, y)": lambda x, y, z: x + y + 1 >> 1,
        "mad_hi(x, y, z)": lambda x, y, z: (x * y >> bits) + z,
        "mad_sat(x, y, z)": lambda x, y, z: held(x * y + z),
        "clz(x)": lambda x, y, z: bits - (x & top).bit_length(),
        "popcount(x)": lambda x, y, z: (x & top).bit_count(),
        "rotate(x, y)": lambda x, y, z: (x & top) << y % bits | (x & top) >> bits - y % bits,
        "clamp(x, min(y, z), max(y, z))": lambda x, y, z: sorted((x, y, z))[1],
        "bitselect(x, y, z)": lambda x, y, z: x & ~z | y & z,
        "select(x, y, z)": lambda x, y, z: y if (z if width == 1 else z >> bits - 1) else x,
        f"x / {odd}": lambda x, y, z: quotient(x, y | 1),
        f"x % {odd}": lambda x, y, z: x - quotient(x, y | 1) * (y | 1),
        **{f"x / ({kind}){n}": lambda x, y, z, n=n: quotient(x, n) for n in (3, 7, 14, 16, 127)},
    }
    x, y, z = (samples(kind, seed=seed) for seed in range(3))
    calls = [f"convert_{kind}{str(width) * (width > 1)}({each})" for each in meanings]
    for (name, meaning), found in zip(meanings.items(), mapped(calls, kind, width, x=x, y=y, z=z), strict=True):
        expected = [meaning(*row) & top for row in zip(x.tolist(), y.tolist(), z.tolist(), strict=True)]
        assert [n & top for n in found] == expected, name


def rounded(number, dtype, rounding):
    """To a float of that type, in exact arithmetic."""
    info = np.finfo(dtype)
    if not math.isfinite(number) or not number:
        return number
    exponent = abs(number).bit_length() if isinstance(number, int) else math.frexp(number)[1]
    unit = Fraction(2) ** (max(exponent - 1, info.minexp) - info.nmant)
    result = ROUNDINGS[rounding](Fraction(number) / unit) * unit
    stops = rounding in ("_rtz", "_rtn" if number > 0 else "_rtp")
    return float(result) if abs(result) <= float(info.max) else math.copysign(info.max if stops else math.inf, number)


@pytest.mark.parametrize("have", DTYPES)
def test_conversions_with_saturation_and_rounding(have):
    x = samples(have)
    for k, to in enumerate(DTYPES):
        width, saturated = (1, 2)[(k + len(have)) % 2], "_sat" * (to in INTEGERS)
        roundings = ROUNDINGS if {have, to} - set(INTEGERS) else ["_rtz"]
        calls = [f"convert_{to}{str(width) * (width > 1)}{saturated}{rounding}(x)" for rounding in roundings]
        for rounding, found in zip(roundings, mapped(calls, to, width, x=x), strict=True):
            if saturated:
                info = np.iinfo(DTYPES[to])
                expected = [min(max(ROUNDINGS[rounding](n), info.min), info.max) for n in x.tolist()]
            else:
                expected = [rounded(n, DTYPES[to], rounding) for n in x.tolist()]
            assert found == expected, (to, rounding)


def test_saturation_of_what_is_not_finite():
    x = np.float32([np.nan, np.inf, -np.inf, -0.0])
    assert mapped(["convert_long_sat(x)", "convert_uchar_sat(x)"], "long", 1, x=x) == [
        [0, 2**63 - 1, -(2**63), 0],
        [0, 255, 0, 0],
    ]


@pytest.mark.parametrize(("kind", "target"), [("float", "juniper"), ("double", "cypress")])
def test_halves(kind, target):
    rng = np.random.default_rng(1)
    edges = [0, 65504, 65519, 65520, 1e6, np.inf, 2.0**-25, 3 * 2.0**-25, 1e-30, 1 + 2.0**-11, 1 + 2.0**-11 + 2.0**-40]
    x = np.array([*edges, *np.negative(edges), *rng.normal(size=98) * 2.0 ** rng.integers(-26, 17, 98)], DTYPES[kind])
    stores = "".join(f"vstore_half3{mode}(vload3(i, x), i, h + {120 * k});" for k, mode in enumerate(ROUNDINGS))
    source = f"""kernel void k(global {kind} *x, global half *h, global float *back) {{
        int i = get_global_id(0); {stores} vstore3(vload_half3(i, h), i, back);
    }}"""
    found = run(source, 40, target=target, x=x, h=np.zeros((4, 120), "f2"), back=np.zeros(120, "f4"))
    assert found["h"].tolist() == [[rounded(n, "f2", mode) for n in x.tolist()] for mode in ROUNDINGS]
    assert found["back"].tolist() == found["h"][0].tolist()


def test_a_float_on_or_beside_each_tie_becomes_the_nearest_half():
    halves = np.arange(0x7C00, dtype="u2").view("f2").astype("f4")
    ties = ((halves + np.append(halves[1:], 2**16)) / 2).astype("f4").view("i4")
    x = np.append(np.add.outer([-1, 0, 1], ties).astype("i4").view("f4"), np.float32([np.inf, np.nan]))
    x = np.append(x, -x)
    source = "kernel void k(global float *x, global half *h) { int i = get_global_id(0); vstore_half(x[i], i, h); }"
    with np.errstate(over="ignore"):
        expected = x.astype("f2").view("u2")
    np.testing.assert_array_equal(run(source, len(x), x=x, h=np.zeros(len(x), "f2"))["h"].view("u2"), expected)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("length((float3)(3, 4, 12) * x)", 13),
        ("length((float2)(3e30f, 4e30f) * x)", 5e30),
        ("distance((float4)(3e-30f, 4e-30f, 0, 0) * x, (float4)0)", 5e-30),
        ("length((double2)(3e200, 4e200) * x) / 1e200", 5),
        ("normalize((float2)(3e30f, -4e30f) * x).y", -0.8),
        ("normalize((float2)(INFINITY, 7) * x).x + normalize((float2)0 * x).y", 1),
        ("fast_normalize((float2)(3, 4) * x).x + fast_distance(x, 3.0f)", 2.6),
        ("dot(cross((float4)(x, 2, 3, 9), (float4)(4, 5, 6, 9)), (float4)(1, 10, 100, 1000))", -243),
        ("mix((float2)(2), (float2)(4), 0.25f * x).y + smoothstep(0.0f, 4.0f, x)", 2.5 + 5 / 32),
        ("degrees(x) + step(2.0f, x) + sign(-x) + clamp((float2)(5 * x), 0.0f, 2.0f).x", 180 / math.pi + 1),
        ("isnan(NAN * x) + isinf((double)x) + isnormal(x) + signbit(-x) + isordered((float2)x, (float2)NAN).x", 3),
        ("any((int3)(0, 0, -one)) + 2 * all((char8)(-one)) + 4 * all((long2)(-one, 0))", 3),
        ("shuffle2((int2)(1, 2), (int2)(3, 4), (uint4)(7 * one, 0, 1, 2)).x", 4),
        ("upsample((char)-one, (uchar)2) + mad24(-one, 3, 1)", -256),
        ("get_global_size(one) + get_global_id(7 * one) + get_work_dim() + get_local_size(9)", 3),
    ],
)
def test_common_geometric_and_relational_functions(expression, expected):
    assert value(f"float x = one; out[0] = {expression};", dtype="f4") == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize("level", ["il", "isa"])
def test_a_group_works_together(level):
    source = """kernel void k(global const short2 *in, global short2 *out, global int *total, global uchar *seen) {
        local short2 tile[8];
        local uint largest;
        int i = get_local_id(0) + 2 * get_local_id(1);
        if (i == 0) largest = 0;
        event_t copied = async_work_group_strided_copy(tile, in + get_group_id(0), 8, 2, 0);
        wait_group_events(1, &copied);
        atom_max(&largest, tile[i + 4].y);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(total, largest);
        seen[0] = 1;
        if (atomic_cmpxchg((global int *)seen + 1, 0, 5) == 0) atomic_inc(total + 1);
        copied = async_work_group_copy(out + 8 * get_group_id(0), tile, 8, 0);
        wait_group_events(1, &copied);
    }"""
    data = np.arange(32, dtype="i2").reshape(16, 2)
    given = {"in": data, "out": data * 0, "total": np.zeros(2, "i4"), "seen": np.zeros(8, "u1")}
    found = run(source, (4, 2), (2, 2), level=level, **given)
    assert found["out"].tolist() == [*data[::2].tolist(), *data[1::2].tolist()]
    assert (found["total"].tolist(), found["seen"].tolist()) == ([4 * 29 + 4 * 31, 1], [1, 0, 0, 0, 5, 0, 0, 0])


@pytest.mark.parametrize("level", ["il", "isa"])
def test_images(level):
    source = """
        constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        float4 middle(image2d_t image, sampler_t s) { return read_imagef(image, s, (float2)(1, 0.5f)); }
        kernel void k(read_only image2d_t grey, image3d_t volume, write_only image2d_t to,
                      sampler_t s, global float4 *out) {
            const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            out[0] = middle(grey, edge);
            out[1] = read_imagef(grey, s, (float2)(1.75f, 0.5f));
            out[2] = convert_float4(read_imagei(volume, border, (int4)(1, 0, 2, 0))
                + read_imagei(volume, border, (int4)9));
            out[3] = (float4)(convert_float2(get_image_dim(to)), get_image_depth(volume),
                get_image_channel_order(grey) == CLK_R && get_image_channel_data_type(grey) == CLK_UNORM_INT8);
            write_imagef(to, (int2)(2, 0), (float4)(0.2f, 2, -1, 1));
        }"""
    images = {"grey": np.uint8([[51, 255]]), "volume": -np.arange(24, dtype="i2").reshape(3, 1, 2, 4)}
    sampler = {"wrap": "repeat", "normalized": True}
    found = run(source, level=level, **images, to=np.zeros((1, 3, 4), "u1"), s=sampler, out=np.zeros((4, 4), "f4"))
    np.testing.assert_allclose(found["out"], [[0.6, 0, 0, 1], [1, 0, 0, 1], [-20, -21, -22, -23], [3, 1, 3, 1]], 1e-6)
    assert found["to"][0, 2].tolist() == [51, 255, 0, 255]


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("amd_bitalign(a, b, c).y", 0x344A0B0C),
        ("amd_bitalign(a.y, a.y, 32 - 8)", 0x22334411),
        ("amd_bytealign(a, b, (uint4)5).y", 0x44A0B0C0),
        ("amd_bfe(b, c, (uint4)20).y", 0xA0B0C0D0 >> 12),
        ("amd_bfe((int)b.y, 24u, 8u)", 0xFFFFFFA0),
        ("amd_bfm(c.y, 4u)", 0xFFF0),
        ("amd_lerp(a.y, b.y, 0x100u)", 0x58697A8A),
        ("amd_sad(a, b, c).y", 143 + 142 + 141 + 140 + 12),
        ("amd_sadhi(a, b, c).y", (566 << 16) + 12),
        ("amd_sad4(a, b, c.y)", 1 + 566 + 2 + 3 + 12),
        ("amd_pack((float4)(amd_unpack3(a.y), amd_unpack2(a).y, amd_unpack1(a.y), amd_unpack0(a.y)))", 0x44332211),
    ],
)
def test_amds_media_functions(call, expected, level):
    body = f"""uint4 a = (uint4)(1, 0x11223344, 2, 3) * one, b = (uint4)(0, 0xa0b0c0d0, 0, 0) * one, c = 12 * one;
        #ifdef cl_amd_media_ops
        *out = {call};
        #endif"""
    assert value(body, dtype=np.uint32, level=level) == expected


@pytest.mark.parametrize("target", ["cypress", "rv770"])
@pytest.mark.parametrize("divisor", [1, 2, 3, 10, 2**32 - 1, 2**32, 1_000_000_007, 2**62 + 1, 2**63, 2**64 - 1, -8, -7])
def test_a_long_divided_by_a_constant_needs_no_loop(divisor, target):
    kind, dtype = ("long", np.int64) if divisor < 0 else ("ulong", np.uint64)
    size, spread = abs(divisor), np.random.default_rng(1).integers(0, 2**64, 55, np.uint64)
    near = [(times * size + more) % 2**64 for times in (1, 2**64 // size, 2**63 // size) for more in (-1, 0)]
    xs = np.array([0, 2**63, 2**64 - 1, *near, *spread], np.uint64).view(dtype)
    source = f"""kernel void k(global {kind} *xs, global {kind}2 *out) {{
        {kind} x = xs[get_global_id(0)], by = {divisor}{"U" * (divisor > 0)}L;
        out[get_global_id(0)] = ({kind}2)(x / by, x % by);
    }}"""
    expected = [[quotient := math.trunc(Fraction(x, divisor)), x - quotient * divisor] for x in xs.tolist()]
    found = run(source, len(xs), target=target, xs=xs, out=np.zeros((len(xs), 2), dtype))["out"]
    assert found.tolist() == expected
    assert "whileloop" not in ilref.from_opencl(source, target=target)


def hard_divisions(count):
    """Divisors of every length and beside powers of two, with dividends beside their multiples."""
    rng = random.Random(count)
    for _ in range(count):
        bits = rng.randint(1, 64)
        b = rng.choice([rng.getrandbits(bits), 2**bits - rng.randint(1, 3), 2 ** (bits - 1) + rng.randrange(3)])
        b = max(b, 1)
        times = rng.choice([(2**64 - 1) // b, rng.randint(0, (2**64 - 1) // b)])
        yield rng.choice([2**64 - 1, times * b, (times * b - 1) % 2**64]), b


@pytest.mark.parametrize("target", ["cypress", "rv770"])
def test_a_long_divided_by_any(target):
    pairs = list(hard_divisions(1 << 16))
    source = "kernel void k(global ulong2 *p) { p += get_global_id(0); *p = (ulong2)(p->x / p->y, p->x % p->y); }"
    found = run(source, len(pairs), target=target, p=np.array(pairs, np.uint64))["p"]
    assert found.tolist() == [[*divmod(*pair)] for pair in pairs]


@pytest.mark.parametrize(("kind", "most"), [("int", 2**31 - 1), ("uint", 2**32 - 1), ("long", 2**63 - 1024)])
def test_a_double_becomes_an_integer_by_dropping_its_fraction(kind, most):
    xs = [0, 5e-324, 0.5, 1 - 2.0**-53, 1, 1.5, 2.5, 3 - 2.0**-51, 2**31 - 0.5, most - 0.5, most, most + 0.75]
    xs += [2**32 - 2.0**-21, 2**32, 2**32 + 0.5, 2**52 - 0.5, 2**53 + 2] * (kind == "long")
    xs += [-x for x in xs if kind != "uint" or x < 1]
    source = (
        f"kernel void k(global double *xs, global long *out) {{ int k = get_global_id(0); out[k] = ({kind})xs[k]; }}"
    )
    found = run(source, len(xs), xs=np.array(xs), out=np.zeros(len(xs), np.int64))["out"]
    assert found.tolist() == [*map(math.trunc, xs)]
