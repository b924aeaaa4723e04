"""Generated programs give the same bits as IL and as machine code, and break no rule of the hardware.

ILREF_PROGRAMS says how many to try, and ILREF_FIRST_SEED where to start.
"""

import os
import random

import numpy as np
import pytest

import ilref
from ilref.ir.passes import PASSES
from ilref.isa import rules
from ilref.vliw.backend import tight_bundle_bound
from tests.generated import generate

FIRST = int(os.environ.get("ILREF_FIRST_SEED", "0"))
COUNT = int(os.environ.get("ILREF_PROGRAMS", "20"))
# Cedar has no doubles, narrow wavefronts and a faulty ALU_PUSH_BEFORE.
TARGETS = ("rv670", "rv770", "cypress", "cayman", "cedar")


def differences(seed, target):
    program = generate(seed, target)
    # Every other program goes without one pass, so that the back end also optimises calls and dead code.
    skip = [random.Random(seed).choice(["inline", *PASSES])] * (seed % 2)
    plain, optimised = ilref.compile(program.source, target, False), ilref.compile(program.source, target, skip=skip)
    expected = plain.run(engine="numpy", **program.arguments)
    if not optimised.stats.scratch and optimised.stats.alu_bundles < tight_bundle_bound(optimised.ir, optimised.chip):
        yield "the schedule beats its bound"
    for name, kernel in (("plain", plain), ("optimised", optimised)):
        yield from (f"{name}: {finding}" for finding in rules.check(kernel.code))
        result = kernel.run(level="isa", engine="numpy", **program.arguments)
        for output in expected:
            if not np.array_equal(result[output].view(np.uint32), expected[output].view(np.uint32)):
                yield f"{name}: {output} differs"


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_machine_code_agrees_with_il(seed):
    assert not list(differences(seed, TARGETS[seed % len(TARGETS)]))
