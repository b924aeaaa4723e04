"""From a checked kernel to the whole tier of the IR."""

from ilref.errors import error
from ilref.il.lower.flow import Lowering
from ilref.il.syntax import Module
from ilref.ir.nodes import Program
from ilref.ir.ops import Tier
from ilref.ir.verify import verified

RUNNING_STAGES = ("vs", "ps", "cs")


def lower(module: Module, kind: type[Lowering] = Lowering) -> Program:
    """The program still holds the markers that `warnings` reads and removes."""
    if module.stage not in RUNNING_STAGES:
        raise error(
            "not-supported", f"ilref checks `il_{module.stage}` kernels, and runs vertex, pixel and compute ones"
        )
    lowering = kind(module)
    with lowering.placing_errors():
        return verified(lowering.program(), Tier.WHOLE, "lowering")
