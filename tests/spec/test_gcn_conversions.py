"""The conversions that came with GCN, against NumPy."""

import numpy as np
import pytest

import ilref

COUNT = 4096


def converted(line, values):
    """The rows of `g` after `line` has turned each value, placed at the start of r0, into r1."""
    rows = np.zeros((COUNT, 16 // values.itemsize), values.dtype)
    rows[:, 0] = values
    source = f"il_cs\ndcl_num_thread_per_group 64\nmov r0, g[vaTid.x]\n{line}\nmov g[vaTid.x], r1\nend\n"
    return ilref.compile(source, "tahiti").run(groups=(COUNT // 64,), g=rows, engine="numpy")["g"]


def spread(low, high, edges):
    """Both signs of every size from 2 ** low to 2 ** high, after the edge values."""
    random = np.random.default_rng(1)
    values = random.choice([-1, 1], COUNT) * 2 ** random.uniform(low, high, COUNT)
    values[: len(edges)] = edges
    return values


@pytest.mark.parametrize(("name", "kind"), [("itod", np.int32), ("utod", np.uint32)])
def test_an_integer_becomes_the_same_double(name, kind):
    values = spread(0, 32, [0, -1, 2**31, 2**31 - 1]).astype(np.int64).astype(kind)
    doubles = converted(f"{name} r1.xy, r0.x\nmov r1.zw, r1.0", values).view(np.float64)[:, 0]
    assert doubles.tobytes() == values.astype(np.float64).tobytes()


@pytest.mark.parametrize(("name", "kind"), [("dtoi", np.int32), ("dtou", np.uint32)])
def test_a_double_truncates_and_saturates(name, kind):
    values = spread(-3, 35, [0, -0.0, 5e-324, np.nan, np.inf, -np.inf, 2**31, -(2**31), 2**32 - 0.5, 2**32, 1e300])
    expected = np.trunc(np.nan_to_num(values)).clip(np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)
    np.testing.assert_array_equal(converted(f"{name} r1, r0.xy", values).view(kind)[:, 0], expected)


@pytest.mark.parametrize(("name", "direction"), [("f2f16_near", 0), ("f2f16_neg_inf", -1), ("f2f16_plus_inf", 1)])
def test_a_half_is_rounded_in_the_named_direction(name, direction):
    values = spread(-27, 18, [0, 1, 65504, -65504, 65520, np.inf, -np.inf, 1 + 2**-11]).astype(np.float32)
    with np.errstate(over="ignore"):
        expected = values.astype(np.float16)
        wrong_side = expected > values if direction < 0 else expected < values
        if direction:
            expected = np.where(wrong_side, np.nextafter(expected, np.float16(direction * np.inf)), expected)
    halves = converted(f"{name} r1, r0.x", values).view(np.uint32)[:, 0]
    np.testing.assert_array_equal(halves, expected.view(np.uint16))
