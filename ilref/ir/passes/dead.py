"""Removes work that no result depends on."""

from ilref.ir.liveness import Liveness
from ilref.ir.nodes import Program


def remove_dead(program: Program) -> Program:
    return Liveness(program).program
