"""Generated programs give the same bits as IL and as machine code, and break no rule of the hardware.

ILREF_PROGRAMS says how many to try, and ILREF_FIRST_SEED where to start.
"""

import os

import numpy as np
import pytest

import ilref
from ilref.isa import rules
from tests.generated import generate

FIRST = int(os.environ.get("ILREF_FIRST_SEED", "0"))
COUNT = int(os.environ.get("ILREF_PROGRAMS", "40"))
# Cedar has no doubles, narrow wavefronts and a faulty ALU_PUSH_BEFORE.
TARGETS = ("rv670", "rv770", "cypress", "cayman", "cedar")


def differences(seed, target):
    program = generate(seed, target)
    plain, optimised = (ilref.compile(program.source, target, optimize) for optimize in (False, True))
    expected = plain.run(engine="numpy", **program.arguments)
    for name, kernel in (("plain", plain), ("optimised", optimised)):
        yield from (f"{name}: {finding}" for finding in rules.check(kernel.code))
        result = kernel.run(level="isa", engine="numpy", **program.arguments)
        for output in expected:
            if not np.array_equal(result[output].view(np.uint32), expected[output].view(np.uint32)):
                yield f"{name}: {output} differs"


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_machine_code_agrees_with_il(seed):
    assert not list(differences(seed, TARGETS[seed % len(TARGETS)]))
