"""The paired kernels take no more bundles than LLVM 22 does. `tests/benchmarks/code_quality.py` measures its side."""

import numpy as np
import pytest

import ilref
from ilref.isa import rules
from tests.benchmarks.paired_kernels import KERNELS, written

# In the order of KERNELS.
LLVM_BUNDLES = {"cypress": (5, 5, 12, 11, 11, 39, 17, 16, 18, 23), "cayman": (6, 6, 12, 11, 11, 39, 20, 19, 20, 23)}


@pytest.mark.parametrize("target", LLVM_BUNDLES)
@pytest.mark.parametrize("pair", KERNELS, ids=lambda pair: pair.__name__)
def test_a_pair_is_as_short_as_llvm_makes_it_and_keeps_its_meaning(pair, target):
    kernel = ilref.compile(written(pair).il, target)
    assert kernel.stats.alu_bundles <= LLVM_BUNDLES[target][KERNELS.index(pair)]
    assert rules.check(kernel.code) == []
    a, b = np.random.default_rng(0).uniform(0.5, 2, (2, 4096)).astype(np.float32).view(np.uint32)
    given = {"groups": (2,), "cb0": np.uint32([16, 32, 48, 3]), "uav0": a, "uav1": b, "uav2": np.zeros_like(a)}
    il, isa = (kernel.run(level=level, engine="numpy", **given)["uav2"] for level in ("il", "isa"))
    assert np.array_equal(il, isa)
