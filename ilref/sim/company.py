"""Types the words whose moves mislead: those that share an indexed array, or an output, with other numbers."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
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
    for stores in _stores_that_may_meet(uses) if certain is not uses else ():
        places = {place for store in stores for place in moves.onward.get(store, ())}
        kinds = {place: {_kind(uses.used_as(load)) for load in moves.onward[place]} for place in places}
        mixed = [x for x in stores if union(k for place in moves.onward.get(x, ()) for k in kinds[place]) == EITHER]
        if not mixed:
            continue
        is_one_source = len({(x.memory, x.period or x) for x in _bound_words(certain, stores)}) == 1
        computed = union(_kind(certain.made_as(store)) for store in stores)
        # If the kernel computes the one kind, a lone binding must bring the other.
        left = EITHER & ~computed if is_one_source and computed != EITHER else EITHER
        for words in _bound_words(uses, mixed):
            found[words] = _kind(certain.used_as(words)) or found.get(words, left) | left
    return found


def _stores_that_may_meet(uses: Uses) -> Iterator[list[Stored]]:
    """Those to one lane of an array of rows, or to any part of a memory that is indexed more finely."""
    for memory, written in uses.moves.written.items():
        if memory.scope != "launch":
            lanes = math.gcd(4, *(x.period for x in written | uses.moves.read.get(memory, set())))
            yield from ([Stored(x) for x in written if x.first % lanes == lane] for lane in range(lanes))
