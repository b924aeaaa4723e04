"""Short kernels, compiled and run as machine code."""

import numpy as np

import ilref
from ilref.isa import rules

FAMILIES = ("rv670", "rv770", "cypress", "cayman")
PIXEL = "il_ps_2_0\ndcl_input_position_interp(linear_noperspective) vWinCoord0.xy__\n"
COMPUTE = "il_cs_2_0\ndcl_num_thread_per_group 8\n"


def compiled(source, target="cypress", **options):
    kernel = ilref.compile(f"{source}\nend\n", target, **options)
    assert rules.check(kernel.code) == []
    return kernel


def opcodes(kernel):
    return [instruction.op for instruction in kernel.code.instructions()]


def written(kernel, rows=8, **bindings):
    """What eight work-items leave in `g`."""
    launch = {"groups": (1,)} if kernel.code.interface.stage == "cs" else {"domain": (8, 1)}
    return kernel.run(level="isa", engine="numpy", g=np.zeros((rows, 4), np.uint32), **launch, **bindings)["g"]
