"""A broken rule. Comments beside the rules give PDF pages of AMD's manuals: R6, R7, EG, CM, and PG and REG."""

from typing import NamedTuple


class Fault(NamedTuple):
    rule: str  # The name of its diagnostic.
    message: str
    advice: str  # A legal alternative.
    runs: bool = False  # The result is not in doubt, or shipped code breaks the rule too, so the simulator goes ahead.


def or_recompile(advice: str) -> str:
    """For a rule that an earlier compiler broke."""
    return f"{advice}; if ilref 0.1.0 wrote this code, compile its IL again"
