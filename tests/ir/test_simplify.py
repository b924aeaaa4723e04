"""Random chains of the primitives that have identities, run before and after they are tidied."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest

import ilref
from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.builder import Builder
from ilref.ir.expand import primitives
from ilref.ir.expand.primitives import tidied
from ilref.ir.interface import GroupShape, Interface, Specialisation
from ilref.ir.memory import GLOBAL, memory_named
from ilref.ir.nodes import Program
from ilref.sim.arrays import ArrayEngine
from ilref.sim.job import Job
from tests.kernels import LEVELS, pixel

CB0, STEPS = memory_named("cb0"), 60
ID = ["-DID=get_global_id(0)"]
CONSTANTS = [0, 0, 1, 1, 2, 3, 4, 8, 24, 24, 31, 32, 33, 255, 0xFF00, 0xFF000000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF]
EDGES = [0, 1, 3, 128, 0x12345678, 0x7FFFFFFF, 0x80000000, 0x80000001, 0x3F800000, 0xBFC00000, 0xFFFFFFFF]
WORDS = np.uint32(list(itertools.product(EDGES, repeat=2)))
INTEGERS = "add sub mul and and or xor shl shl lshr lshr ashr udiv urem umulh umin umax popcount clz u32_to_f32"
INTEGERS += " fneg fabs select select select eq ne ult ule slt sle not"
FLOATS = "fadd fsub fmul fneg fneg fabs select flt fle feq ftrunc f32_to_i32 f32_to_u32"


def chain(seed, names, constants):
    rng, into = random.Random(seed), Builder()
    item = into.compute("column")
    words = list(into.emit(ops.LOAD, (item,), Access(CB0, 8, 0, (0, 1))))
    tests = [into.compute("ult", *words)]
    for step in range(STEPS):
        name = rng.choice(names.split())
        kinds = ops.PRIMITIVES[name].arg_types
        args = [
            rng.choice(
                tests[-3:] if kind == "bool" else constants if rng.random() < (0.6 if k else 0.1) else words[-4:]
            )
            for k, kind in enumerate(kinds)
        ]
        value = into.compute(name, *args)
        if ops.PRIMITIVES[name].result_type == "bool":
            tests.append(value)
            value = into.compute("select", value, rng.choice([1, 0xFFFFFFFF, constants[-1]]), 0)
        words += [value, rng.choice(words[:2])][: 1 + (step % 5 == 0)]
        into.emit(ops.STORE, (item, value), Access(GLOBAL, 4 * STEPS, 4 * step))
    return Program(Interface("cs"), into.out)


def outcome(program):
    g = np.zeros(len(WORDS) * STEPS, np.uint32)
    ArrayEngine(program).run(Job(1, len(WORDS), {CB0: WORDS, GLOBAL: g}, {}, 9, False, False, None, lambda _: None))
    return g


def test_integer_identities_keep_every_bit():
    for seed in range(300):
        program = chain(seed, INTEGERS, CONSTANTS)
        assert np.array_equal(outcome(program), outcome(tidied(program))), seed


@pytest.mark.parametrize("mask", [0xFF, 0x7FFFFFFF, 0x80000001, 0xFFFFFFF0])
def test_the_absolute_value_of_what_a_mask_leaves_over(mask):
    into = Builder()
    item = into.compute("column")
    (word,) = into.emit(ops.LOAD, (item,), Access(CB0, 8))
    rest = into.compute("sub", word, into.compute("and", word, mask))
    into.emit(ops.STORE, (item, into.compute("smax", rest, into.compute("sub", 0, rest))), Access(GLOBAL, 4))
    program = tidied(Program(Interface("cs"), into.out))
    assert np.array_equal(outcome(program)[: len(WORDS)], abs((WORDS[:, 0] & ~np.uint32(mask)).view("i4")).view("u4"))
    assert any(node.op.name == "smax" for node in program.instructions()) == (mask < 1 << 31)


def test_float_identities_keep_every_bit_of_a_number():
    for seed in range(100):
        program = chain(seed, FLOATS, [0, 1, 0x80000000, 0x3F800000, 0xBFC00000])
        before, after = outcome(program), outcome(tidied(program))
        assert ((before == after) | np.isnan(before.view("f4")) & np.isnan(after.view("f4"))).all(), seed


START = ["dcl_literal l0, 0, 1, 2, 3", "ftoi r0, vWinCoord0.x", "ieq r1, r0, l0"]
IN_A_BRANCH = ["discard_logicalnz r1.x", "if_logicalz r1.x", "discard_logicalnz r1.y", "endif"]
IN_A_LOOP = ["mov r2, l0.x", "whileloop", "ieq r3.x, r0.x, r2.x", "discard_logicalnz r3.x", "iadd r2.x, r2.x, l0.y"]
IN_A_LOOP += ["ieq r3.x, r2.x, l0.z", "break_logicalnz r3.x", "endloop"]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("discards", [IN_A_BRANCH, IN_A_LOOP])
def test_a_discard_inside_a_block_adds_to_the_others(discards, level):
    result = ilref.compile(pixel(*START, *discards, "mov o0, l0.w")).run((4, 1), level=level)
    assert result["o0"].view("u4")[0, :, 0].tolist() == [0, 0, 3, 3]


def test_the_timer_moves_on_in_a_loop():
    body = ["dcl_literal l0, 0, 1, 2, 3", "mov r0, l0.x", "whileloop", "mov r1.xy, Tmr", "iadd r0.x, r0.x, l0.y"]
    body += ["ieq r2.x, r0.x, l0.w", "break_logicalnz r2.x", "endloop", "mov o0, r1.x"]
    assert ilref.compile(pixel(*body)).run((1, 1))["o0"].view("u4")[0, 0, 0] == 3


SIZES = [0x7FFFFFFF, 0x7FFFFFFF, 0x7FFFFFFE, 0xBFFFFFFF]


def chain_of_doubles(seed):
    """Doubles as pairs of words, which are negated, chosen and mixed before an operation takes them."""
    rng, into = random.Random(seed), Builder()
    item = into.compute("column")
    a, b = into.emit(ops.LOAD, (item,), Access(CB0, 8, 0, (0, 1)))
    pairs, tests = [(a, b), (b, a)], [into.compute("ult", a, b), into.compute("slt", a, b)]
    for step in range(STEPS // 2):
        for _ in range(rng.randrange(4)):
            x, y = rng.choice(pairs[-4:]), rng.choice([*pairs[-4:], (0, 0x3FF00000)])
            name, *more = rng.choice([["fneg"], ["fabs"], ["xor", 1 << 31], ["and", 0x7FFFFFFF], ["xor", 1 << 30]])
            low_test, high_test = (rng.choice(tests),) * 2 if rng.random() < 0.8 else tests
            chosen = into.compute("select", low_test, x[0], y[0]), into.compute("select", high_test, x[1], y[1])
            size, sign = (into.compute("and", *each) for each in ((x[1], rng.choice(SIZES)), (y[1], 1 << 31)))
            mixed = (x[0], y[1]), (x[0], into.compute("or", sign, size))
            pairs.append(rng.choice([(x[0], into.compute(name, x[1], *more)), chosen, chosen, *mixed]))
        if rng.random() < 0.2:
            into.emit(ops.STORE, (item, *pairs[-1]), Access(GLOBAL, 4 * STEPS, 8 * step, (0, 1)))
            continue
        double = into.compute("pack", *pairs[-1])
        if rng.random() < 0.5:  # With a number, so that no NaN has a payload to choose.
            double = into.compute("dadd", double, into.compute("u32_to_f64", a))
            double = into.compute("dselect", into.compute("dne", double, double), 0, double)
        pairs.append((into.compute("low", double), into.compute("high", double)))
        into.emit(ops.STORE, (item, *pairs[-1]), Access(GLOBAL, 4 * STEPS, 8 * step, (0, 1)))
    return Program(Interface("cs"), into.out)


def test_identities_of_doubles_keep_every_bit():
    for seed in range(100):
        program = chain_of_doubles(seed)
        assert np.array_equal(outcome(program), outcome(tidied(program))), seed


def test_a_double_that_is_negated_and_chosen_stays_in_one_piece():
    body = ["f2d r0.xy, vWinCoord0.x", "dmul r1.xy, r0.xy, r0.xy", "dlt r2.xy, r0.xy, r1.xy"]
    body += ["cmov_logical r3.xy, r2.x, r0.xyxy_neg(yw), r1.xyxy", "dadd r3.xy, r3.xy, r0.xy", "d2f o0, r3.xy"]
    kernel = ilref.compile(pixel(*body))
    assert kernel.run((3, 1))["o0"][0, :, 0].tolist() == [0.75, 0, 0]
    program = kernel.launcher("il").expanded(Specialisation(components=(("o0", 4),))).program
    assert "select" not in {node.op.name for node in program.instructions()}


DOUBLE_EDGES = [0.0, 5e-324, 2.0**-1022 - 5e-324, 2.0**-1022, 2.0**-1022 + 5e-324, 1.0, np.inf, np.nan]
DOUBLE_EDGES += [-x for x in DOUBLE_EDGES]


@pytest.mark.parametrize("engine", ["numpy", "native"])
@pytest.mark.parametrize("constant", [0.0, -0.0, 5e-324, 2.0**-1022, -(2.0**-1022), 1.0, -np.inf])
def test_a_denormal_double_is_zero_beside_any_constant(constant, engine):
    relations = {"<": np.less, "<=": np.less_equal, "==": np.equal, "!=": np.not_equal}
    tests = [text for symbol in relations for text in (f"x {symbol} c", f"c {symbol} x")]
    source = f"""kernel void k(global double *xs, global int *out) {{
        double x = xs[get_global_id(0)], c = as_double({np.float64(constant).view(np.uint64)}UL);
        out[get_global_id(0)] = {" | ".join(f"({text}) << {k}" for k, text in enumerate(tests))};
    }}"""
    x, c = (np.where(abs(each) < 2.0**-1022, 0, each) for each in (np.array(DOUBLE_EDGES), constant))
    truths = [truth for relation in relations.values() for truth in (relation(x, c), relation(c, x))]
    found = ilref.load(source).run(global_size=16, xs=np.array(DOUBLE_EDGES), out=np.zeros(16, "i4"), engine=engine)
    assert found["out"].tolist() == sum(truth << k for k, truth in enumerate(truths)).tolist()


@pytest.mark.parametrize(("level", "engine"), [("il", "numpy"), ("il", "native"), ("isa", "numpy")])
@pytest.mark.parametrize("target", ["rv770", "cypress"])
def test_a_quotient_of_doubles_is_ieees_with_no_denormals(target, level, engine):
    least, below_two = 2.0**-1022, 2 - 2.0**-52
    edges = np.array([*DOUBLE_EDGES, 2, -3, 0.5, 1 / least, 2 * least, *below_two * np.array([1, least, 2.0**1023])])
    spread = np.random.default_rng(1).integers(0, 2**64, (2, 2048 - len(edges) ** 2), np.uint64).view(np.float64)
    a, b = np.hstack([np.reshape(np.meshgrid(edges, edges), (2, -1)), spread])
    with np.errstate(all="ignore"):
        x, y = (np.where(abs(each) < least, 0 * each, each) for each in (a, b))
        expected = x / y
    for k in np.flatnonzero((abs(expected) <= least) & (expected != 0)):
        expected[k] *= abs(Fraction(x[k]) / Fraction(y[k])) >= least
    kernel = ilref.load("kernel void k(global double *a, global double *b) { a[ID] /= b[ID]; }", target, options=ID)
    found = kernel.run(global_size=len(a), a=a, b=b, level=level, engine=engine)["a"]
    assert np.array_equal(found, expected, equal_nan=True)
    assert np.array_equal(*(np.signbit(each[expected == 0]) for each in (found, expected)))


ROOT = "kernel void k(global double *a) { a[ID] = sqrt(a[ID]); }"


def primitives_of(kernel):
    program = kernel.launcher("il").expanded(Specialisation(GroupShape(1, 1, (64, 1, 1)))).program
    return [node.op.name for node in program.instructions()]


@pytest.mark.parametrize("engine", ["numpy", "native"])
def test_dividing_by_a_whole_number_needs_no_care_over_its_size(engine):
    wholes = np.int32([0, 1, -1, 2, -64, 1 << 30, -(1 << 31)])
    body = "a[ID] = 3.0 / n[ID]; b[ID] = 3.0f / n[ID]; c[ID] = (double)(n[ID] - 1);"
    source = f"kernel void k(global int *n, global double *a, global float *b, global double *c) {{ {body} }}"
    kernel = ilref.load(source, options=ID)
    found = kernel.run(global_size=7, n=wholes, a=np.zeros(7), b=np.zeros(7, "f4"), c=np.zeros(7), engine=engine)
    with np.errstate(divide="ignore"):
        assert found["a"].tolist() == found["b"].tolist() == (3 / wholes).tolist()
    assert found["c"].tolist() == (wholes - 1).tolist()
    names = primitives_of(kernel)
    assert "flt" not in names and names.count("i32_to_f64") == 2


@pytest.mark.parametrize("is_short", [True, False])
@pytest.mark.parametrize("target", ["rv770", "cypress", "cayman"])
def test_the_root_of_a_double_is_ieees_by_the_long_way_and_the_short(target, is_short, monkeypatch):
    if not is_short:
        monkeypatch.setattr(primitives, "as_root", lambda _, __, product: product)
    near_ties = np.outer(1 + np.arange(-200, 200) * 2.0**-52, [1, 2, 2.0**-1022, 2.0**1022]).ravel()
    spread = np.random.default_rng(1).integers(0, 2**64, 4096, np.uint64).view(np.float64)
    a = np.r_[DOUBLE_EDGES, np.finfo(float).max, np.finfo(float).min, near_ties, spread][:4096]
    kernel = ilref.load(ROOT, target, options=ID)
    with np.errstate(all="ignore"):
        expected = np.sqrt(a)
    for engine in ("numpy", "native"):
        found = kernel.run(global_size=len(a), a=a, engine=engine)["a"]
        assert np.array_equal(found, expected, equal_nan=True)
        assert np.array_equal(*(np.signbit(each[expected == 0]) for each in (found, expected)))
    assert ("dadd" not in primitives_of(kernel)) == (is_short and target != "rv770")


def test_what_only_looks_like_a_root_is_left_as_it_is():
    source = """kernel void k(global double *a) {
        double x = a[ID];
        a[ID] = sqrt(x * (x < 1 ? 0x1p200 : 0x1p-200)) * 3 * (x < 1 ? 0x1p-100 : 0x1p100);
    }"""
    found = ilref.load(source, options=ID).run(global_size=2, a=np.array([0.25, 9.0]))["a"]
    assert found.tolist() == [1.5, 9.0]


def test_a_sign_is_copied_without_parting_the_double():
    source = """kernel void k(global double *a) {
        double x = a[ID], twice = x * 2, signed_sum = copysign(x + 5, x * 3);
        a[ID] = x > 2 ? twice : signed_sum;
    }"""
    kernel = ilref.load(source, options=ID)
    assert kernel.run(global_size=4, a=np.array([-1, -0.0, 1, 4]))["a"].tolist() == [-4, -5, 6, 8]
    assert "dcopysign" in primitives_of(kernel)
    assert "select" not in primitives_of(kernel)
