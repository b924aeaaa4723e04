"""The primitives that NumPy does not simply provide, against rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest

from ilref.ir.bits import double_bits, float_bits
from ilref.ir.evaluate import FUNCTIONS, evaluate

FLT_MIN = 2.0**-126


def rounded_and_flushed(exact):
    """To 24 bits with no limit on the exponent, ties to even; then anything below FLT_MIN is zero."""
    if exact == 0:
        return 0.0
    unit = Fraction(2) ** (math.frexp(exact)[1] - 24)
    value = float(round(exact / unit) * unit)
    return math.copysign(0, value) if abs(value) < FLT_MIN else value


@pytest.mark.parametrize(
    ("name", "exact"),
    [("fmul", lambda a, b, c: a * b), ("fdiv", lambda a, b, c: a / b), ("ffma", lambda a, b, c: a * b + c)],
)
def test_results_around_the_smallest_float(name, exact):
    rng = np.random.default_rng(0)
    for _ in range(1500):
        b = float(np.float32(rng.uniform(1.01, 2) if name == "fdiv" else rng.uniform(0.5, 0.99)))
        aim = FLT_MIN * (2 if name == "ffma" else 1) * (1 + rng.integers(-3, 3) * 2.0**-24)
        numbers = float(np.float32(aim * b if name == "fdiv" else aim / b)), b, -FLT_MIN
        args = tuple(map(float_bits, numbers[: 3 if name == "ffma" else 2]))
        assert evaluate(name, args) == float_bits(rounded_and_flushed(exact(*map(Fraction, numbers))))


@pytest.mark.parametrize("scale", [0, -520, -480, 505])
def test_a_double_fma_rounds_once(scale):
    rng = np.random.default_rng(1)
    a, b = rng.uniform(-2, 2, (2, 2000)) * 2.0**scale
    c = -a * b * (1 + rng.integers(-2, 3, 2000) * 2.0 ** rng.integers(-53, 3, 2000))
    with np.errstate(all="ignore"):
        fused = FUNCTIONS["dfma"](a, b, c)
    assert fused.tolist() == [float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a, b, c, strict=True)]


def test_a_product_that_overflows_alone_does_not_when_fused():
    assert evaluate("dfma", tuple(map(double_bits, (2.0**1023, 2.0, -(2.0**1023))))) == double_bits(2.0**1023)


@pytest.mark.parametrize(
    ("number", "signed", "unsigned"),
    [
        (math.nan, 0, 0),
        (-1.5, 2**32 - 1, 0),
        (3e9, 2**31 - 1, 3_000_000_000),
        (math.inf, 2**31 - 1, 2**32 - 1),
        (-1e20, 2**31, 0),
    ],
)
def test_conversion_to_integers_saturates(number, signed, unsigned):
    assert [evaluate(f"f32_to_{kind}", (float_bits(number),)) for kind in ("i32", "u32")] == [signed, unsigned]
