"""The optimiser. No pass changes the bits of a result."""

from collections.abc import Collection

from ilref.ir.nodes import Program
from ilref.ir.passes.branches import convert_branches
from ilref.ir.passes.constants import fold_constants
from ilref.ir.passes.copies import propagate_copies
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.hoist import hoist_invariants
from ilref.ir.passes.inline import inline
from ilref.ir.passes.modifiers import fold_modifiers
from ilref.ir.passes.muladd import form_muladd
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Rewriter
from ilref.spec.chips import Chip

PASSES = {
    "inline": "Replace each call with a copy of the function",
    "copies": "Read values from where they were computed, not through moves",
    "constants": "Work out operations on constants, and drop branches that are never taken",
    "repeats": "Reuse a result that was already computed",
    "dead": "Remove work that no result depends on",
    "branches": "Turn short branches into selects",
    "hoist": "Move work that never changes out of loops",
    "modifiers": "Fold negation, absolute value, scale and clamp into operations",
    "muladd": "Join a product and a sum into one MULADD",
}
_RULES = {
    "copies": propagate_copies,
    "constants": fold_constants,
    "modifiers": fold_modifiers,
    "muladd": form_muladd,
    "repeats": reuse_repeats,
}


def optimise(program: Program, chip: Chip, enabled: Collection[str] = PASSES) -> Program:
    def rewritten(program: Program, *later: str) -> Program:
        rules = [rule for name, rule in _RULES.items() if name in enabled and name not in later]
        program = Rewriter(program, chip, rules, "constants" in enabled).run() if rules else program
        return remove_dead(program) if "dead" in enabled else program

    if "inline" in enabled:
        program = inline(program)
    # Joining operations waits until dead uses of their results are gone.
    program = rewritten(program, "modifiers", "muladd")
    if "branches" in enabled:
        program = convert_branches(program)
    if "hoist" in enabled:
        program = hoist_invariants(program)
    return rewritten(program)
