"""A seeded share of the generated programs, against PoCL."""

import numpy as np
import pytest

from tests.opencl import generated

SEEDS = range(12)


@pytest.fixture(scope="module")
def expected():
    return generated.on_pocl(SEEDS)


def test_generated_programs_agree_with_pocl(expected):
    for seed, results in zip(SEEDS, expected, strict=True):
        level, target = [("il", None), ("il", "tahiti"), ("il", None), ("isa", "cayman")][seed % 4]
        np.testing.assert_array_equal(generated.on_ilref(seed, level, target), results, f"seed {seed}")
