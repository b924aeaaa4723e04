"""The optimiser. No pass changes the bits of a result."""

from collections.abc import Collection, Sequence
from functools import partial

from ilref.ir.nodes import Program
from ilref.ir.ops import Tier
from ilref.ir.passes.branches import convert_branches
from ilref.ir.passes.constants import fold_constants
from ilref.ir.passes.copies import propagate_copies
from ilref.ir.passes.dead import remove_dead
from ilref.ir.passes.hoist import hoist_invariants
from ilref.ir.passes.inline import inline
from ilref.ir.passes.modifiers import fold_modifiers
from ilref.ir.passes.muladd import form_muladd
from ilref.ir.passes.repeats import reuse_repeats
from ilref.ir.rewrite import Rewriter, Rule
from ilref.ir.verify import verified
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
# The rules of one step share a walk. Joining operations waits until dead uses of their results are gone.
REDUCING = ("inline", "copies constants repeats", "dead", "branches", "hoist")
JOINING = ("copies constants modifiers muladd repeats", "dead")


def optimise(
    program: Program,
    chip: Chip,
    enabled: Collection[str] = PASSES,
    tier: Tier = Tier.MACHINE,
    steps: Sequence[str] = REDUCING + JOINING,
) -> Program:
    rules: dict[str, Rule] = {
        "copies": propagate_copies,
        "constants": partial(fold_constants, chip),
        "modifiers": fold_modifiers,
        "muladd": form_muladd,
        "repeats": reuse_repeats,
    }
    whole_program = {"inline": inline, "dead": remove_dead, "branches": convert_branches, "hoist": hoist_invariants}
    for step in steps:
        if names := [name for name in step.split() if name in enabled]:
            if step in whole_program:
                program = whole_program[step](program)
            else:
                program = Rewriter(program, [rules[name] for name in names], "constants" in names).run()
            verified(program, tier, ", ".join(names))
    return program
