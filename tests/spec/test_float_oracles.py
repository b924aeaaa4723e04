"""Float, double and transcendental instructions against NumPy and mpmath, on edge values and random ones."""

import itertools
import operator

import mpmath
import numpy as np
import pytest

import ilref

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

f32, f64, u32, i32 = np.float32, np.float64, np.uint32, np.int32
MAX, TINY = np.finfo(f32).max, np.finfo(f32).tiny
DOUBLE_MAX, DOUBLE_TINY = np.finfo(f64).max, np.finfo(f64).tiny
TARGETS = ("rv670", "rv770", "cypress", "cayman", "tahiti")
NEWER_TARGETS = TARGETS[2:]
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
COUNT = 4096


def run(instruction, *sources, target="cypress"):
    """One work-item for each 16-byte row of the sources, which the instruction finds in r1, r2 and so on."""
    rows = sources[0].nbytes // 16
    lines = ["il_ps_2_0", "dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__", "dcl_output_generic o0"]
    lines += [f"dcl_cb cb{k}[{rows}]" for k in range(len(sources))]
    lines += ["ftoi r0.x, vWinCoord0.x", *(f"mov r{k + 1}, cb{k}[r0.x]" for k in range(len(sources)))]
    if " " not in instruction:
        instruction += " o0, " + ", ".join(f"r{k + 1}" for k in range(len(sources)))
    kernel = ilref.compile("\n".join([*lines, instruction, "end"]), target=target)
    bindings = {f"cb{k}": np.ascontiguousarray(source).view(u32) for k, source in enumerate(sources)}
    return kernel.run(domain=(rows, 1), engine="numpy", **bindings)["o0"].reshape(rows, 4)


def run_lanes(instruction, *sources, **options):
    return run(instruction, *sources, **options).ravel()


def run_scalar(instruction, *sources, **options):
    """Puts each source in w, beside lanes that would spoil the result if they were read."""
    padded = (np.stack([np.full_like(w, np.nan)] * 3 + [w], axis=1) for w in sources)
    return run(instruction, *padded, **options)


def run_doubles(instruction, *sources, **options):
    return run(instruction, *(np.stack([x, np.full_like(x, np.nan)], axis=1) for x in sources), **options)


def double_result(instruction, *sources, **options):
    return run_doubles(instruction, *sources, **options).view(f64)[:, 0]


def operands(arity, dtype=f32):
    """Every combination of edge values, then random values of a similar size, then random bits."""
    info, rng = np.finfo(dtype), np.random.default_rng(arity)
    sizes = [0, info.tiny / 4, 1, info.max, np.inf]
    if arity < 3:
        sizes += [info.tiny, 0.5, 1.5, 2.5, 3, 2**23 + 1, 2**31, 2**32]
    edges = np.array(list(itertools.product([*sizes, *(-float(x) for x in sizes), np.nan], repeat=arity)), dtype).T
    ordinary = rng.normal(0, 10, (arity, 1500)).astype(dtype)
    wild = np.frombuffer(rng.bytes(arity * COUNT * info.bits // 8), dtype).reshape(arity, -1)
    # NumPy's fmax and fmin treat signalling NaNs differently from one CPU to another.
    return np.concatenate([edges, ordinary, np.where(np.isnan(wild), np.nan, wild)], axis=1)[:, :COUNT]


def uniform(low, high, shape=COUNT, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(f32)


def flush(x):
    return np.where(abs(x) < np.finfo(x.dtype).tiny, np.copysign(0, x), x).astype(x.dtype)


def legacy_product(a, b):
    return np.where((a == 0) | (b == 0), f32(0), flush(a * b))


def mask(condition):
    return np.where(condition, u32(0xFFFFFFFF), u32(0))


def larger(a, b):
    return np.where(a == b, np.where(np.signbit(a), b, a), np.fmax(a, b))


def smaller(a, b):
    return -larger(-a, -b)


def whole(x, dtype):
    return np.clip(np.nan_to_num(np.trunc(x.astype(f64))), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def fused(a, b, c, bits):
    """The exact a * b + c, rounded once."""
    with mpmath.workprec(bits):
        return np.array([float(mpmath.fmul(x, y, exact=True) + z) for x, y, z in np.stack([a, b, c], 1).tolist()])


def assert_same(actual, expected):
    """Equal values and equal signs of zero; any NaN matches any other."""
    actual = actual.view(expected.dtype)
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(np.signbit(actual[expected == 0]), np.signbit(expected[expected == 0]))


def assert_within_ulps(actual, exact, ulps):
    rounded = flush(exact.astype(actual.dtype))
    special = ~np.isfinite(rounded) | (rounded == 0)
    np.testing.assert_array_equal(actual[special], rounded[special])
    assert np.max((abs(actual - exact) / np.spacing(abs(rounded)))[~special]) <= ulps


EXACT = {
    "add": lambda a, b: flush(a + b),
    "sub": lambda a, b: flush(a - b),
    "mul": legacy_product,
    "mul_ieee": lambda a, b: flush(a * b),
    "mad": lambda a, b, c: flush(legacy_product(a, b) + c),
    "mad_ieee": lambda a, b, c: flush(flush(a * b) + c),
    "lrp": lambda t, a, b: flush(legacy_product(t, a) + legacy_product(1 - t, b)),
    **dict.fromkeys(("max", "max_ieee"), larger),
    **dict.fromkeys(("min", "min_ieee"), smaller),
    **dict.fromkeys(("flr", "round_neginf"), lambda a: np.floor(a)),
    **dict.fromkeys(("clg", "round_plusinf"), lambda a: np.ceil(a)),
    **dict.fromkeys(("trc", "round_z"), lambda a: np.trunc(a)),
    "round_nearest": lambda a: np.rint(a),
    "rnd": lambda a: np.floor(a + f32(0.5)),
    "frc": lambda a: a - np.floor(a),
    "sgn": lambda a: np.select([a < 0, a == 0], [f32(-1), f32(0)], f32(1)),
    "ftou": lambda a: whole(a, u32),
    **{name: lambda a, b, *, holds=RELATIONS[name]: mask(holds(a, b)) for name in ("eq", "ne", "lt", "ge")},
    **{f"set_relop({name})": lambda a, b, *, holds=holds: holds(a, b).astype(f32) for name, holds in RELATIONS.items()},
}


@pytest.mark.parametrize("name", EXACT)
def test_exact_instructions(name):
    sources = operands(EXACT[name].__code__.co_argcount)
    assert_same(run_lanes(name, *sources), EXACT[name](*flush(sources)))


@pytest.mark.parametrize("target", TARGETS)
def test_ftoi_truncates_on_every_family(target):
    (a,) = operands(1)
    assert_same(run_lanes("ftoi", a, target=target), whole(a, i32))


def test_moves_keep_bits():
    a, b, c = operands(3)
    for name in ("mov", "invariant_move"):
        assert_same(run_lanes(name, a), a.view(u32))
    assert_same(run_lanes("abs", a), abs(a).view(u32))
    assert_same(run_lanes("cmov_logical", a, b, c), np.where(a.view(u32) != 0, b, c).view(u32))
    assert_same(run_lanes("cmov r3, r1, r2\nmov o0, r3", a, b, c), np.where(flush(a) != 0, b, c).view(u32))


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("value", [0.0, 0.5, -1.0])
def test_cmp(relation, value):
    (a,), b, c = operands(1), uniform(1, 2), uniform(3, 4)
    expected = np.where(RELATIONS[relation](flush(a), value), b, c)
    assert_same(run_lanes(f"cmp_relop({relation})_cmpval({value})", a, b, c), expected)


def test_clamp():
    x, low, high = flush(operands(3))
    raised = np.where(x < low, low, x)
    np.testing.assert_array_equal(run_lanes("clamp", x, low, high), np.where(raised > high, high, raised))


def test_fma_rounds_once():
    a, b = uniform(-9, 9, (2, 1024))
    c = -a * b + uniform(-1e-4, 1e-4, 1024)
    assert_same(run_lanes("fma", a, b, c), fused(a, b, c, 24).astype(f32))


def test_div():
    a, b = flush(operands(2))
    # Beyond these sizes the reciprocal is flushed, or its rounding can tip the quotient over the largest float.
    b = np.where(np.isfinite(b), np.clip(b, -1 / TINY, 1 / TINY), b)
    a = np.where(abs(a) == MAX, a / 3, a)
    exact, zero = a.astype(f64) / b, b == 0
    for mode in ("infinity", "inf_else_max"):
        assert_within_ulps(run_lanes(f"div_zeroop({mode})", a, b), exact, 1.5)
    for name, limit in (("div", MAX), ("div_zeroop(zero)", f32(0))):
        actual = run_lanes(name, a, b)
        assert_within_ulps(actual[~zero], exact[~zero], 1.5)
        assert_same(actual[zero], np.where(a < 0, -limit, limit)[zero])


def test_mod():
    a, b = np.rint(uniform(-1e6, 1e6)), np.rint(uniform(-300, 300, seed=1))
    a[::2] = (b * np.rint(a / 1000))[::2]
    np.testing.assert_array_equal(run_lanes("mod", a, b), np.where(b == 0, a, np.fmod(a, b)))
    a, b = uniform(-20, 20), uniform(1, 5, seed=1)
    np.testing.assert_allclose(run_lanes("mod", a, b), np.fmod(a, b), rtol=0, atol=2e-6)


def test_integers_to_floats():
    bits = operands(1)[0].view(u32)
    assert_same(run_lanes("itof", bits), bits.view(i32).astype(f32))
    assert_same(run_lanes("utof", bits), bits.astype(f32))


def test_every_half_float_and_every_tie_between_two():
    halves = np.arange(0x10000).astype(np.uint16).view(np.float16)
    for part in np.split(halves, 4):
        assert_same(run_lanes("f162f", part.view(np.uint16).astype(u32) | 0xABCD0000), part.astype(f32))
    ties = (halves[:0x7C00].astype(f32) + np.append(halves[1:0x7C00].astype(f32), f32(65536))) / 2
    for x in (*np.split(ties, 2), np.nextafter(-ties[::2], f32(-np.inf)), operands(1)[0]):
        assert_same(run_lanes("f2f16", x).view(u32).astype(np.uint16), x.astype(np.float16))


def dot(a, b, lanes=4):
    return (a * b)[:, :lanes].sum(axis=1, keepdims=True)


def lighting(a):
    highlight = np.where((a[:, 0] > 0) & (a[:, 1] > 0), a[:, 1] ** a[:, 3], 0)
    return np.stack([np.ones(len(a)), np.maximum(a[:, 0], 0), highlight, np.ones(len(a))], axis=1)


GEOMETRY = {
    **{f"dp{n}{rule}": lambda a, b, *, n=n: dot(a, b, n) for n in (2, 3, 4) for rule in ("", "_ieee")},
    "dp2add": lambda a, b, c: dot(a, b, 2) + c[:, 2:3],
    "crs o0.xyz0, r1, r2": lambda a, b: np.pad(np.cross(a[:, :3], b[:, :3]), ((0, 0), (0, 1))),
    "len": lambda a: np.linalg.norm(a[:, :3], axis=1, keepdims=True),
    "dist": lambda a, b: np.linalg.norm((a - b)[:, :3], axis=1, keepdims=True),
    "dst": lambda a, b: np.stack([np.ones(len(a)), (a * b)[:, 1], a[:, 2], b[:, 3]], axis=1),
    "nrm": lambda a: a / np.sqrt(dot(a, a, 3)),
    "nrm_nrm4": lambda a: a / np.sqrt(dot(a, a)),
    "reflect": lambda a, n: a - 2 * dot(a, n) * n,
    "reflect_normalize": lambda a, n: dot(n, n) * a - 2 * dot(a, n) * n,
    "faceforward": lambda a, b, c: c * np.sign(dot(a, b)),
    "lit": lighting,
    "det o0, r1": lambda a, b, c, d: np.linalg.det(np.stack([a, b, c, d], axis=1))[:, None],
    "transpose r1, r1\nmov o0, r3": lambda a, b, c, d: np.stack([a, b, c, d], axis=1)[:, :, 2],
}


@pytest.mark.parametrize("instruction", GEOMETRY, ids=lambda text: text.split()[0])
def test_geometry(instruction):
    oracle = GEOMETRY[instruction]
    sources = uniform(-2, 2, (oracle.__code__.co_argcount, 256, 4))
    expected = np.broadcast_to(oracle(*sources.astype(f64)), (256, 4))
    np.testing.assert_allclose(run(instruction, *sources), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(("lanes", "rows"), [(4, 4), (4, 3), (3, 4), (3, 3), (3, 2)])
def test_mmul(lanes, rows):
    vector, *matrix = uniform(-2, 2, (5, 256, 4))
    expected = vector.copy()
    expected[:, :rows] = np.hstack([dot(vector, row, lanes) for row in matrix[:rows]])
    actual = run(f"mmul_matrix({lanes}x{rows}) r1, r1, r2\nmov o0, r1", vector, *matrix)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("vector", "scalar", "oracle", "ulps"),
    [
        ("exp_vec", "exp", np.exp2, 2),
        ("log_vec", "log_zeroop(infinity)", np.log2, 2),
        ("rsq_vec", "rsq_zeroop(infinity)", lambda x: 1 / np.sqrt(x), 2),
        ("sqrt_vec", "sqrt", np.sqrt, 0.5),
        ("rcp_vec_zeroop(infinity)", "rcp_zeroop(infinity)", np.reciprocal, 0.5),
    ],
)
def test_powers_and_roots(vector, scalar, oracle, ulps):
    for x in (operands(1)[0], uniform(-130, 130), uniform(0.5, 2)):
        actual = run_lanes(vector, x)
        assert_within_ulps(actual, oracle(flush(x).astype(f64)), ulps)
        np.testing.assert_array_equal(run_scalar(scalar, x), np.repeat(actual[:, None], 4, axis=1))


def test_whole_powers_of_two_are_exact():
    exponents = np.arange(-126, 128).repeat(2).astype(f32)
    powers = np.ldexp(f32(1), exponents.astype(i32))
    assert_same(run_lanes("exp_vec", exponents), powers)
    assert_same(run_lanes("log_vec", powers), exponents)


def test_base_e_and_pow():
    (x,), y = operands(1), uniform(-4, 4)
    assert_within_ulps(run_scalar("ln_zeroop(infinity)", x)[:, 0], np.log(flush(x).astype(f64)), 4)
    np.testing.assert_allclose(run_scalar("exn", y * 20)[:, 0], np.exp((y * 20).astype(f64)), rtol=1e-5)
    base = uniform(0, 100, seed=1)
    np.testing.assert_allclose(run_scalar("pow", base, y)[:, 0], base.astype(f64) ** y, rtol=1e-5)


def test_partial_precision_forms():
    x = uniform(-100, 100)
    expected = np.stack([np.exp2(np.floor(x)), x - np.floor(x), np.exp2(x), np.ones_like(x)], axis=1)
    np.testing.assert_allclose(run_scalar("expp", x), expected, rtol=1e-6)
    x = np.append(np.exp2(x[2:]), [MAX, np.nextafter(f32(1024), f32(0))])
    fraction, exponent = np.frexp(x)
    expected = np.stack([exponent - 1, fraction * 2, np.log2(x), np.ones_like(x)], axis=1)
    np.testing.assert_allclose(run_scalar("logp", x), expected, rtol=1e-6)


@pytest.mark.parametrize("target", ["rv670", "cypress"])
def test_sines_and_cosines(target):
    wide, x = uniform(-100 * np.pi, 100 * np.pi), uniform(-np.pi, np.pi)
    for name, oracle in (("sin", np.sin), ("cos", np.cos)):
        np.testing.assert_allclose(run_lanes(f"{name}_vec", wide, target=target), oracle(wide), rtol=0, atol=4e-5)
        np.testing.assert_allclose(run_scalar(name, x, target=target)[:, 0], oracle(x), rtol=0, atol=1e-6)
    both = run_scalar("sincos o0.xy00, r1", x, target=target)
    np.testing.assert_allclose(both[:, 0] + 1j * both[:, 1], np.exp(1j * x), rtol=0, atol=1e-6)
    gentle = abs(np.cos(x)) > 0.1
    np.testing.assert_allclose(run_scalar("tan", x, target=target)[gentle, 0], np.tan(x[gentle]), rtol=0, atol=1e-4)


def test_pireduce():
    x = uniform(-100, 100)
    reduced = run_lanes("pireduce", x)
    assert abs(reduced).max() <= f32(np.pi)
    np.testing.assert_allclose(np.exp(1j * reduced), np.exp(1j * x), rtol=0, atol=2e-5)


@pytest.mark.parametrize(("name", "oracle"), [("asin", np.arcsin), ("acos", np.arccos), ("atan", np.arctan)])
def test_inverse_trigonometry(name, oracle):
    for x in (operands(1)[0], uniform(-1, 1)):
        np.testing.assert_allclose(run_scalar(name, x)[:, 0], oracle(x.astype(f64)), rtol=0, atol=1e-6)


@pytest.mark.parametrize("target", TARGETS)
def test_double_arithmetic_and_comparisons(target):
    a, b = operands(2, f64)
    assert_same(double_result("dadd", a, b, target=target), a + b)
    assert_same(double_result("dmul", a, b, target=target), a * b)
    assert_same(double_result("ddiv", a, b, target=target), flush(flush(a) / flush(b)))
    for name in ("eq", "ne", "lt", "ge"):
        expected = mask(RELATIONS[name](flush(a), flush(b)))
        assert_same(run_doubles("d" + name, a, b, target=target), np.repeat(expected[:, None], 4, axis=1))


@pytest.mark.parametrize("target", TARGETS)
def test_dmad_is_fused_from_evergreen(target):
    a, b, c = np.random.default_rng(0).normal(size=(3, 512))
    expected = fused(a, b, c, 53) if target in NEWER_TARGETS else a * b + c
    assert_same(double_result("dmad", a, b, c, target=target), expected)


def test_double_choices():
    a, b = operands(2, f64)
    assert_same(double_result("dmax", a, b), larger(a, b))
    assert_same(double_result("dmin", a, b), smaller(a, b))
    assert_same(double_result("dmov", a), a)
    condition = np.arange(COUNT).repeat(4).astype(u32) % 3
    chosen = run("dmovc", condition, a.repeat(2), b.repeat(2)).view(f64)[:, 0]
    assert_same(chosen, np.where(condition[::4] == 0, a, b))


def test_double_fields_and_conversions():
    (raw,), (single,) = operands(1, f64), operands(1)
    a = flush(raw)
    assert_same(double_result("dfrac", raw), a - np.floor(a))
    assert_same(run_doubles("d2f", raw)[:, 0], flush(raw.astype(f32)))
    assert_same(run("f2d", single.repeat(4)).view(f64)[:, 1], flush(single).astype(f64))
    fraction, exponent = np.frexp(a)
    parts = run_doubles("dfrexp", raw)
    assert_same(parts[:, 1], np.where(np.isfinite(a), exponent, i32(-1)))
    assert_same(parts.view(f64)[:, 1], np.where(np.isfinite(a), fraction, np.nan))
    shift = np.random.default_rng(0).integers(-2200, 2200, COUNT).astype(i32)
    shift[:8] = [2**31 - 1, -(2**31)] * 4
    assert_same(run("dldexp", raw.repeat(2), shift.repeat(4)).view(f64)[:, 0], flush(np.ldexp(a, shift)))


@pytest.mark.parametrize("target", NEWER_TARGETS)
def test_double_reciprocals_and_roots(target):
    a = flush(operands(1, f64)[0])
    assert_same(double_result("drcp_zeroop(infinity)", a, target=target), flush(1 / a))
    assert_within_ulps(double_result("dsqrt", a, target=target), np.sqrt(a), 1)
    assert_within_ulps(double_result("drsq_zeroop(infinity)", a, target=target), 1 / np.sqrt(a), 2)


@pytest.mark.parametrize(("suffix", "single", "double"), [("", MAX, DOUBLE_MAX), ("_zeroop(zero)", 0, 0)])
def test_zero_operands(suffix, single, double):
    for name in ("rcp", "rsq"):
        assert run_scalar(name + suffix, f32([0, TINY / 2]))[:, 0].tolist() == [single] * 2
        assert double_result(f"d{name}{suffix}", f64([0, DOUBLE_TINY / 2])).tolist() == [double] * 2
