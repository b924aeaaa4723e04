"""The operations that this engine adds to the primitives. Only its own passes and its printing know them."""

from ilref.ir.attributes import Access
from ilref.ir.ops import Effect, Operation, Tier

_WORD = ("u32",)


class SafeAccess(Access):
    """It is in range and aligned for every work-item that makes it, so it needs no check."""


def _define(name: str, args: tuple[str, ...] | None, results: tuple[str, ...] | None, effect: Effect) -> Operation:
    return Operation(name, Tier.PRIMITIVE, args, results, None, effect)


# The word at a constant place among those that the host passes by value.
WORD = _define("word", _WORD, _WORD, Effect.NONE)
# False for the work-items that only fill up the last group.
LAUNCHED = _define("launched", (), ("bool",), Effect.NONE)
# The same truth, by a way that a compiler cannot see through.
HIDDEN = _define("hidden", ("bool",), ("bool",), Effect.WRITES)
# Reports that the work-item stopped: the place of its code in `report.STOP_CODES`, and a line.
STOP = _define("stop", _WORD * 2, (), Effect.WRITES)
# Counts so many iterations, of a loop that has been written out.
SPEND = _define("spend", _WORD, (), Effect.WRITES)
# The whole group must reach these three. `wait` is a barrier that no work-item can miss.
WAIT = _define("wait", (), (), Effect.WRITES)
ANY = _define("any", _WORD, ("bool",), Effect.WRITES)
# An atomic update, made in the order of the work-items. Its last argument says whether this one takes part.
IN_TURN = _define("in_turn", _WORD * 4, _WORD, Effect.WRITES)
# The next so many accesses share one check of their bounds.
CHECK = _define("check", _WORD, (), Effect.WRITES)
