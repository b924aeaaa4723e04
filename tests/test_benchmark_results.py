"""The benchmarks time only kernels that pass these checks, so the checks must be able to fail."""

import numpy as np
import pytest

from tests.benchmarks.results import agree, ordinary


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_a_few_writes_in_a_large_array_are_compared(dtype):
    before = np.full(10_000, 7, dtype)
    right, wrong = before.copy(), before.copy()
    right[:5], wrong[:5] = 1, 2
    assert agree([before], [right], [right.copy()])
    assert not agree([before], [wrong], [right])
    assert not agree([before], [before], [right])


def test_rounding_passes_but_a_huge_value_hides_no_error():
    before, right = np.zeros(100), np.array([1e12, *np.ones(99)])
    assert agree([before], [right * (1 + 1e-6)], [right])
    assert not agree([before], [np.array([1e12, *np.full(99, 2)])], [right])
    assert not agree([before], [right * np.nan], [right * np.nan])


@pytest.mark.parametrize(("value", "expected"), [(0, True), (-3, True), (1e-40, False), (np.inf, False)])
def test_numbers_that_drift_are_noticed(value, expected):
    assert ordinary([np.int32(1), np.float32([1, value])]) == expected


def test_each_field_of_a_structure_is_judged_by_its_own_type():
    def records(size, number):
        return [np.array([(size, number)], [("size", np.float32), ("number", np.int32)])]

    assert agree(records(0, 0), records(1 + 1e-6, 3), records(1, 3))
    assert not agree(records(0, 0), records(2, 3), records(1, 3))
    assert not agree(records(0, 0), records(1, 4), records(1, 3))
    assert ordinary(records(1, 3))
    assert not ordinary(records(np.inf, 3))
