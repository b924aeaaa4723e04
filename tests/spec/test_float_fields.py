"""GCN's instructions that read the fields of a float or a double, against NumPy and mpmath."""

import mpmath
import numpy as np
import pytest

from tests.spec.test_float_oracles import assert_same, f32, f64, flush, run, run_lanes, u32

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

TABLE_BITS = 1201


def beside(doubles, integers):
    """Two sources with one row for each pair."""
    return doubles.repeat(2), integers.astype(u32).repeat(4)


def kind_numbers(x):
    limits = np.finfo(x.dtype)
    rank = np.select([np.isinf(x), abs(x) >= limits.tiny, x != 0], [3, 2, 1], 0)
    quiet = x.view(f"i{x.itemsize}") >> (limits.nmant - 1) & 1
    return np.where(np.isnan(x), quiet, np.where(np.signbit(x), 5 - rank, 6 + rank))


@pytest.mark.parametrize("dtype", [f32, f64])
def test_class_accepts_the_kinds_in_its_mask(dtype):
    bits = f"u{dtype().itemsize}"
    borders = dtype([0, np.finfo(dtype).tiny, np.inf, np.nan]).view(bits)
    edges = np.concatenate([borders, borders + 1, borders[1:] - 1]).view(dtype)
    x = np.concatenate([edges, -edges]).repeat(10)
    wanted = np.arange(x.size) % 10
    masks = (1 << wanted).astype(u32)
    if dtype is f32:
        found = run_lanes("class", x, masks, target="tahiti")
    else:
        found = run("dclass", *beside(x, masks), target="tahiti")[:, 0]
    assert set(kind_numbers(x)) == set(range(10))
    assert_same(found, np.where(kind_numbers(x) == wanted, u32(0xFFFFFFFF), u32(0)))


def test_pieces_of_two_over_pi():
    with mpmath.workprec(TABLE_BITS + 64):
        table = int(mpmath.floor(mpmath.ldexp(2 / mpmath.pi, TABLE_BITS)))

    def piece(exponent, number):
        end = 53 * (number % 32 + 1) + max(exponent - 1077, 0)
        return np.ldexp(float((table << end >> TABLE_BITS) % 2**53), (128 if exponent >= 1968 else 0) - end)

    exponents = np.arange(2048).repeat(2)
    numbers = np.random.default_rng(0).choice([0, 1, 2, 3, 19, 31, 33], exponents.size)
    angles = (exponents << 52).view(f64) * np.resize([1, -1], exponents.size)
    found = run("dtrig_preop", *beside(angles, numbers), target="tahiti").view(f64)[:, 0]
    assert_same(found, flush(f64([piece(int(e), int(n)) for e, n in zip(exponents, numbers, strict=True)])))
