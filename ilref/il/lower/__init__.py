"""From a checked kernel to the whole tier of the IR."""

from typing import TypeVar

from ilref.errors import error
from ilref.il.lower.flow import Lowering, PrunedLowering
from ilref.il.syntax import Module
from ilref.ir.nodes import Program
from ilref.ir.ops import Tier
from ilref.ir.verify import verified

RUNNING_STAGES = ("vs", "ps", "cs")
_L = TypeVar("_L", bound=Lowering)


def lower(module: Module, kind: type[Lowering] = Lowering) -> Program:
    """The program still holds the markers that `warnings` reads and removes."""
    return _run(module, kind)[0]


def lower_pruned(module: Module) -> tuple[Program, bool]:
    """Without the arms that a literal rules out, and whether there were any."""
    program, lowering = _run(module, PrunedLowering)
    return program, lowering.has_pruned


def _run(module: Module, kind: type[_L]) -> tuple[Program, _L]:
    if module.stage not in RUNNING_STAGES:
        raise error(
            "not-supported", f"ilref checks `il_{module.stage}` kernels, and runs vertex, pixel and compute ones"
        )
    lowering = kind(module)
    with lowering.placing_errors():
        return verified(lowering.program(), Tier.WHOLE, "lowering"), lowering
