"""Types the words whose moves mislead: those that share an indexed array, or an output, with other numbers."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from weakref import WeakKeyDictionary

from ilref.ir.moves import Stored, Words, reached
from ilref.ir.uses import Use, Uses, union

EITHER = Use.FLOAT | Use.SIGNED
_FOUND: WeakKeyDictionary[Uses, dict[Words, Use]] = WeakKeyDictionary()


def _kind(use: Use) -> Use:
    return Use.FLOAT if use & Use.FLOAT else Use.SIGNED if use & Use.INTEGER else Use(0)


def _bound_words(uses: Uses, ends: Iterable[Hashable]) -> set[Words]:
    return {x for x in reached(ends, uses.moves.backward) if isinstance(x, Words) and x.memory.scope == "launch"}


def corrections(uses: Uses) -> dict[Words, Use]:
    """Words of bindings, each as a float, an integer, or `EITHER` if the kernel does not show which."""
    if uses not in _FOUND:
        _FOUND[uses] = _beside_floats(uses) | _in_mixed_arrays(uses)
    return _FOUND[uses]


def _beside_floats(uses: Uses) -> dict[Words, Use]:
    """What is only moved, to where a result is otherwise a computed float, stands in for one."""

    def found(seen: Uses) -> set[Words]:
        results = (
            Stored(x) for memory, written in seen.moves.written.items() if memory.scope == "launch" for x in written
        )
        values = (value for result in results for value in seen.moves.backward.get(result, ()))
        floats = (value for value in values if seen.made_as(value) == Use.FLOAT)
        # A buffer that is written as floats says so itself, and may hold anything beside them.
        return {x for x in _bound_words(seen, floats) if not uses.used_as(x) and x.memory not in seen.moves.written}

    return dict.fromkeys(found(uses), EITHER) | dict.fromkeys(found(uses.for_certain), Use.FLOAT)


def _in_mixed_arrays(uses: Uses) -> dict[Words, Use]:
    """A computed index hides which load takes which store. That matters where floats and integers are both loaded."""
    moves, certain = uses.moves, uses.for_certain
    found: dict[Words, Use] = {}
    for memory, written in moves.written.items():
        if memory.scope == "launch" or certain is uses:
            continue
        kinds = {x: {_kind(uses.used_as(y)) for y in moves.onward[x]} for x in moves.read.get(memory, ())}
        made = {x: _kind(certain.made_as(Stored(x))) for x in written}
        for stored in written:
            places = [x for x in moves.onward.get(Stored(stored), ()) if isinstance(x, Words)]
            if not {Use.FLOAT, Use.SIGNED} <= {kind for place in places for kind in kinds[place]}:
                continue
            sharing = {x.words for place in places for x in moves.backward[place] if isinstance(x, Stored)}
            sources = _bound_words(certain, map(Stored, sharing))
            is_one_source = len({(x.memory, x.period or x) for x in sources}) == 1
            computed = union(made[x] for x in sharing)
            # If the kernel computes the one kind, a lone binding must bring the other.
            left = EITHER & ~computed if is_one_source and computed != EITHER else EITHER
            for words in _bound_words(uses, [Stored(stored)]):
                found[words] = _kind(certain.used_as(words)) or found.get(words, left) | left
    return found
