"""The math functions, against mpmath for ordinary numbers and against C's and OpenCL's rules for special ones."""

import itertools
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from mpmath import mp

from tests.opencl.mathematics import FUNCTIONS, TYPES, applied, arguments_for, bound, units_off, worst_error
from tests.opencl.running import run, value

INF, NAN = math.inf, math.nan
KINDS = pytest.mark.parametrize("kind", TYPES)
# These take other steps where there is no fused multiply-add.
EXACT_PRODUCTS = ["fma", "pow", "rootn", "sin", "erfc", "tgamma", "sqrt"]
QUICK = ["divide", "sqrt", "rsqrt", "exp", "exp2", "exp10", "log", "log2", "log10", "powr", "sin", "cos", "tan"]
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, INF, -INF, NAN]
UNLIKE_NUMPY = ("fmax", "fmin", "ldexp", "remainder", "round")
IN_NUMPY = {"fabs": "abs", "pow": "power"} | {
    f"a{name}": f"arc{name}" for name in ["cos", "cosh", "sin", "sinh", "tan", "tan2", "tanh"]
}
IN_NUMPY |= {name: name for name in FUNCTIONS if hasattr(np, name) and name not in (*IN_NUMPY, *UNLIKE_NUMPY)}
# Section 7.5.1 of OpenCL 1.1, and annex F of C99: arguments, then the result.
RULES = {
    "acospi": [(1, 0.0), (-1, 1), (2, NAN)],
    "asinpi": [(0.0, 0.0), (-0.0, -0.0), (-2, NAN)],
    "atanpi": [(-0.0, -0.0), (INF, 0.5), (-INF, -0.5)],
    "atan2pi": [
        *[(-0.0, -0.0, -1), (0.0, 0.0, 0.0), (0.0, -2, 1), (-0.0, 2, -0.0), (-3, 0.0, -0.5), (3, -0.0, 0.5)],
        *[(3, -INF, 1), (-3, INF, -0.0), (INF, 3, 0.5), (INF, -INF, 0.75), (-INF, INF, -0.25), (NAN, 0.0, NAN)],
    ],
    "cospi": [(-0.0, 1), (0.5, 0.0), (1.5, 0.0), (-2.5, 0.0), (3, -1), (2.0**100, 1), (INF, NAN)],
    "sinpi": [(-0.0, -0.0), (1, 0.0), (2, 0.0), (-1, -0.0), (-2, -0.0), (2.0**100, 0.0), (INF, NAN)],
    "tanpi": [
        (-0.0, -0.0),
        (2, 0.0),
        (-2, -0.0),
        (1, -0.0),
        (-1, 0.0),
        (0.5, INF),
        (1.5, -INF),
        (-0.5, -INF),
        (INF, NAN),
    ],
    "exp10": [(-0.0, 1), (-INF, 0.0), (INF, INF), (NAN, NAN)],
    "erf": [(-0.0, -0.0), (INF, 1), (-INF, -1), (NAN, NAN)],
    "erfc": [(0.0, 1), (INF, 0.0), (-INF, 2), (NAN, NAN)],
    "fdim": [(1, NAN, NAN), (NAN, 1, NAN), (INF, INF, 0.0), (1, 2, 0.0)],
    "fmax": [(1, NAN, 1), (NAN, 1, 1), (INF, INF, INF), (-INF, INF, INF)],
    "fmin": [(1, NAN, 1), (NAN, 1, 1), (-INF, INF, -INF)],
    "maxmag": [(-2, 2, 2), (NAN, -1, -1)],
    "minmag": [(-2, 2, -2), (3, NAN, 3)],
    "fma": [
        (INF, 0.0, 1, NAN),
        (2, 3, -6, 0.0),
        (-0.0, 1, -0.0, -0.0),
        (2.0**100, 2.0**100, -INF, -INF),
        (1, 1, NAN, NAN),
    ],
    "ldexp": [(-0.0, 9, -0.0), (INF, -9999, INF), (1, 2**31 - 1, INF), (-1, -(2**31), -0.0), (NAN, 1, NAN)],
    "logb": [(-0.0, -INF), (-INF, INF), (NAN, NAN)],
    "lgamma": [(1, 0.0), (2, 0.0), (0.0, INF), (-3, INF), (-INF, INF), (INF, INF), (NAN, NAN)],
    "tgamma": [(0.0, INF), (-0.0, -INF), (-3, NAN), (-INF, NAN), (INF, INF), (NAN, NAN), (-999.5, 0.0), (9, 40320)],
    "pown": [(NAN, 0, 1), (-0.0, -3, -INF), (-0.0, -2, INF), (-0.0, 2, 0.0), (-0.0, 3, -0.0), (-1, 2**31 - 1, -1)],
    "powr": [
        *[
            (2, -0.0, 1),
            (-0.0, -3, INF),
            (0.0, -INF, INF),
            (-0.0, 3, 0.0),
            (1, 2.0**127, 1),
            (-1, 2, NAN),
            (0.0, 0.0, NAN),
        ],
        *[(INF, 0.0, NAN), (1, INF, NAN), (1, NAN, NAN), (NAN, 0.0, NAN)],
    ],
    "rootn": [
        (-0.0, -3, -INF),
        (-0.0, -2, INF),
        (-0.0, 2, 0.0),
        (-0.0, 3, -0.0),
        (-1, 2, NAN),
        (2, 0, NAN),
        (-INF, 3, -INF),
    ],
    "remainder": [
        (5, 2, 1),
        (7, 2, -1),
        (-4, 2, -0.0),
        (1, INF, 1),
        (INF, 1, NAN),
        (1, 0.0, NAN),
        (1, 2, 1),
        (1.5, 2, -0.5),
    ],
    "round": [(-0.25, -0.0), (2.5, 3), (-0.5, -1), (INF, INF), (0.5 - 2.0**-25, 0.0)],
    "rsqrt": [(0.0, INF), (-0.0, -INF), (INF, 0.0), (-1, NAN)],
}


def spelt(numbers):
    """Tells the zeros apart, and makes NaNs equal."""
    return [repr(float(each)) for each in numbers]


@KINDS
@pytest.mark.parametrize("name", FUNCTIONS)
def test_errors_are_within_the_bounds(name, kind):
    error, *where = worst_error(name, kind, 200, width=2)
    assert error <= bound(name, kind), where


@pytest.mark.parametrize(("kind", "target"), [("float", "juniper"), ("double", "rv770")])
@pytest.mark.parametrize("name", EXACT_PRODUCTS)
def test_errors_are_within_the_bounds_with_no_fused_multiply_add(name, kind, target):
    error, *where = worst_error(name, kind, 192, target=target)
    assert error <= bound(name, kind), where


@pytest.mark.parametrize("name", QUICK)
def test_the_half_forms_keep_eleven_bits(name):
    error, *where = worst_error(f"half_{name}", "float", 200, width=4)
    assert error <= 8192, where


@pytest.mark.parametrize("name", QUICK)
def test_the_native_forms_are_near(name):
    arguments = [np.float32([0.3, 0.9, 1.2, 5]), np.float32([2, -1.5, 7, 0.25])][: 1 + len(FUNCTIONS[name][2])]
    expected = [float(FUNCTIONS[name][1](*map(float, each))) for each in zip(*arguments, strict=True)]
    assert applied(f"native_{name}", "float", arguments, 4).tolist() == pytest.approx(expected, rel=1e-4)


@KINDS
@pytest.mark.parametrize("name", IN_NUMPY)
def test_special_values_are_those_of_c(name, kind):
    cases = itertools.product(SPECIAL, repeat=1 + len(FUNCTIONS[name][2]))
    arguments = [np.array(each, TYPES[kind]) for each in zip(*cases, strict=True)]
    with np.errstate(all="ignore"):
        expected = getattr(np, IN_NUMPY[name])(*arguments)
    exact = ~np.isfinite(expected) | (expected == 0) | (abs(expected) == 1)
    got = applied(name, kind, arguments)
    assert spelt(got[exact]) == spelt(expected[exact])
    np.testing.assert_allclose(got, expected, rtol=1e-6)


@KINDS
@pytest.mark.parametrize("name", RULES)
def test_special_values_are_those_of_opencl(name, kind):
    *columns, expected = zip(*RULES[name], strict=True)
    arguments = [np.array(each, TYPES[kind]) for each in columns]
    if name in ("ldexp", "pown", "rootn"):
        arguments[1] = np.int32(columns[1])
    assert spelt(applied(name, kind, arguments)) == spelt(expected)


@KINDS
def test_nextafter_steps_by_one_place(kind):
    x, y = arguments_for("fmax", kind, 64)
    x[:4], y[:4] = [0.0, 1, INF, NAN], [-1, 1, 0, 1]
    with np.errstate(all="ignore"):
        assert spelt(applied("nextafter", kind, [x, y], 4)) == spelt(np.nextafter(x, y))


@KINDS
def test_lgamma_is_near_even_beside_its_zeros_at_one_and_two(kind):
    (x,) = arguments_for("tgamma", kind, 200)
    x = x[(x > 0) | (x != np.rint(x))]
    with mp.workprec(130):
        for given, got in zip(x.tolist(), applied("lgamma", kind, [x]).tolist(), strict=True):
            exact = mp.loggamma(given).real
            assert units_off(got, exact, kind) <= 16 or (
                given < -2 and abs(got - exact) < 16 * np.finfo(x.dtype).eps
            ), given


@KINDS
def test_powers_of_small_whole_numbers_are_exact(kind):
    cases = [(x, y) for x in range(2, 40) for y in range(24) if x**y < 2**24]
    x, y = np.array(cases, TYPES[kind]).T.copy()
    assert applied("pow", kind, [x, y]).tolist() == [base**count for base, count in cases]


X = [-0.0, 2.75, -2.75, 48, INF, -INF, NAN, -3]
SECOND_RESULTS = {
    "frexp(x, p)": ("int", [-0.0, 0.6875, -0.6875, 0.75, INF, -INF, NAN, -0.75], [0, 2, 2, 6, 0, 0, 0, 2]),
    "modf(x, p)": ("", [-0.0, 0.75, -0.75, 0.0, 0.0, -0.0, NAN, -0.0], [-0.0, 2, -2, 48, INF, -INF, NAN, -3]),
    "fract(x, p)": ("", [-0.0, 0.75, 0.25, 0.0, 0.0, -0.0, NAN, 0.0], [-0.0, 2, -3, 48, INF, -INF, NAN, -3]),
    "remquo(x, 0.5f, p)": ("int", [-0.0, -0.25, 0.25, 0.0, NAN, NAN, NAN, -0.0], [0, 6, -6, 96, 0, 0, 0, -6]),
    "(lgamma_r(x, p), x)": ("int", X, [0, 1, -1, 1, 1, 0, 1, 0]),
    "(*p = ilogb(x), x)": ("int", X, [-(2**31), 1, 1, 5, 2**31 - 1, 2**31 - 1, 2**31 - 1, 1]),
}


@pytest.mark.parametrize(
    ("kind", "width", "space"), [("float", "", "private"), ("float", "8", "global"), ("double", "2", "local")]
)
@pytest.mark.parametrize("call", SECOND_RESULTS)
def test_second_results_reach_any_memory(call, kind, width, space):
    other, first, second = SECOND_RESULTS[call]
    main, extra = kind + width, (other or kind) + width
    place = {"private": "own", "local": "shared[i]", "global": "second[i]"}[space]
    source = f"""kernel void k(global {main} *first, global {extra} *second) {{
        int i = get_global_id(0); local {extra} shared[8]; {extra} own; {main} x = first[i];
        {space} {extra} *p = &{place}; first[i] = {call}; second[i] = *p; }}"""
    seconds = np.zeros(8, np.int32 if other else TYPES[kind])
    result = run(source, 8 // int(width or 1), first=np.array(X, TYPES[kind]), second=seconds)
    assert (spelt(result["first"].ravel()), spelt(result["second"].ravel())) == (spelt(first), spelt(second))


def test_a_second_result_in_local_memory_is_read_again_after_a_store_or_a_barrier():
    source = """kernel void k(global int *out) {
        int i = get_local_id(0); local int e;
        frexp(1.0f + i, &e); out[i] = e;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i == 0) e = 7;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[2 + i] = e;
        frexp(8.0f, &e); (&e)[i / 2] = 9; out[4 + i] = e; }"""
    assert run(source, 2, 2, out=np.zeros(6, np.int32))["out"].tolist() == [1, 2, 7, 7, 9, 9]


def test_r700_works_on_long_integers_a_word_at_a_time():
    source = """kernel void k(global long *a, global long *b, global long8 *out) {
        int i = get_global_id(0); long x = a[i], y = b[i];
        int tests = (x < y) + 2 * ((ulong)x >= (ulong)y) + 4 * (x == y) + 8 * (x != y);
        out[i] = (long8)(x + y, x - y, x << y, x >> y, (ulong)x >> y, max(x, y), min(x, y), tests); }"""
    a, b = np.array(
        [*itertools.product([0, 1, -1, 32, 2**32 - 1, 2**32 + 31, -(2**63), 0x123456789ABCDEF], repeat=2)]
    ).T
    x, y, count = a.astype(np.uint64), b.astype(np.uint64), b & 63
    tests = (a < b) + 2 * (x >= y) + 4 * (a == b) + 8 * (a != b)
    expected = [a + b, a - b, a << count, a >> count, x >> (y & 63), np.maximum(a, b), np.minimum(a, b), tests]
    got = run(source, 64, target="rv770", a=a.copy(), b=b.copy(), out=np.zeros((64, 8), np.int64))["out"]
    assert got.T.tolist() == [each.astype(np.int64).tolist() for each in expected]


def test_sincos_reduces_a_huge_angle_in_one_lane_of_three():
    body = "float3 c, s = sincos((float3)(1, 1e30f, -2) * one, &c); vstore3(s, 0, out); vstore3(c, 1, out);"
    angles = np.float32([1, 1e30, -2]).astype(float)
    assert value(body, dtype=np.float32, count=6) == pytest.approx([*np.sin(angles), *np.cos(angles)], rel=3e-7)


def test_nan_has_the_width_of_its_code():
    assert value("out[0] = isnan(nan(1u * one)) + isnan(nan(1ul * one)) + sizeof(nan(1ul));") == 10


@pytest.mark.parametrize("name", ["sin", "pow", "tgamma"])
def test_machine_code_gives_the_same_bits(name):
    arguments = arguments_for(name, "float", 64)
    assert spelt(applied(name, "float", arguments, level="isa")) == spelt(applied(name, "float", arguments))


def test_the_series_are_what_their_script_writes():
    script = runpy.run_path(str(Path(__file__).parents[2] / "conf" / "fit_series.py"))
    assert script["text"]() == script["OUTPUT"].read_text("utf-8")
