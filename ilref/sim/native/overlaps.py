"""Says whether two accesses meet in one word, by working out where every work-item of a group makes them.

That may depend on constants, such as the length of a matrix's rows. The code then serves only the launches whose
constants give the same answers.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, reduce
from operator import mul, or_
from struct import unpack_from
from typing import NamedTuple

import numpy as np

from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.evaluate import DTYPES, FUNCTIONS, Array, constant
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Operand, Value
from ilref.sim.native.addresses import RAMP, Ramp
from ilref.sim.native.places import Places, Source, Terms
from ilref.sim.native.sweeps import Stepping, Sweep
from ilref.sim.native.tiles import Turn

Buffers = Mapping[Memory, np.ndarray]
# Questions that depend on constants: for one function, and for all launches until a compile would have cost less.
_MOST_PREMISES, MOST_ASKED_AGAIN = 48, 1000


class Question(NamedTuple):
    """Can the `later` access of one work-item reach a unit that is the `earlier` access of one with a later turn?"""

    earlier: Terms
    later: Terms
    distance: int  # Bytes to add to the later.
    stride: int
    size: int
    sweep: Sweep | Stepping | None = None  # If set, they may be in any two iterations of a loop that moves both.


class Reordering(NamedTuple):
    """Do two work-items, which the turn takes in the wrong order, store to one unit?"""

    own: Terms
    access: Access
    turn: Turn


class Straddling(NamedTuple):
    """Do two work-items' elements overlap in part?"""

    own: Terms
    stride: int
    length: int  # Bytes.


class Coinciding(NamedTuple):
    """Do they overlap at all?"""

    own: Terms
    stride: int
    length: int


class Below(NamedTuple):
    """Is a value that the constants decide less than that?"""

    own: Terms
    bound: int


class Alike(NamedTuple):
    """Do two work-items have the same value for each of these?"""

    each: tuple[Terms, ...]

    @property
    def own(self) -> Terms:
        return frozenset().union(*self.each)


Asked = Question | Reordering | Straddling | Coinciding | Below | Alike


class Lanes(NamedTuple):
    total: int
    width: int  # Of a wavefront.
    # If set, the lanes of a wavefront run in any order, and other wavefronts do not matter. Else wavefronts take turns.
    unordered: bool = False


class _Launch:
    """The answers for one set of constants."""

    def __init__(self, places: Places, lanes: Lanes, read: Callable[[Instruction, Operand], int]) -> None:
        self._places, self._lanes, self._read = places, lanes, read
        self._columns = np.arange(lanes.total, dtype=np.uint32)
        self._values: dict[Operand, Array] = {}
        self._indexes: dict[Terms, np.ndarray] = {}

    def _value(self, value: Operand, kind: str = "u32") -> Array:
        if isinstance(value, int):
            return constant(value, kind)
        if value not in self._values:
            self._values[value] = self._computed(self._places.makers[value], value)
        return self._values[value].view(DTYPES[kind])

    def _computed(self, node: Instruction, value: Operand) -> Array:
        columns, width = self._columns, self._lanes.width
        if node.op is RAMP:
            return np.array(Ramp.of(node.args)).astype(np.uint32)[columns % width]
        if node.op in (ops.COLUMN, ops.FIRST_COLUMN):
            return columns if node.op is ops.COLUMN else columns - columns % width
        if node.op is ops.LOAD:
            return np.uint32(self._read(node, value))
        return FUNCTIONS[node.op.name](*map(self._value, node.args, node.op.arg_types))

    def _index(self, terms: Terms) -> np.ndarray:
        if terms not in self._indexes:
            total = np.zeros_like(self._columns)
            with np.errstate(all="ignore"):
                for product, factor in terms:
                    total += reduce(mul, (self._value(self._places.values[k]) for k in product), np.uint32(factor))
            self._indexes[terms] = total.astype(np.int64)
        return self._indexes[terms]

    def ramp_of(self, value: Operand) -> Ramp | None:
        with np.errstate(all="ignore"):
            waves = np.broadcast_to(self._value(value), self._columns.shape).reshape(-1, self._lanes.width)
        ramps = (waves - waves[:, :1]).view(np.int32)
        return Ramp(ramps[0].tolist()) if (ramps == ramps[0]).all() else None

    def _is_reordered(self, question: Reordering) -> bool:
        (_, stride, _, components, size, _), (across, down) = question.access, question.turn
        first = self._index(question.own) * stride
        if ((first - first[0]) % size).any():
            return True
        units = (first[:, None] + np.multiply(components, size)).ravel() % (stride << 32)
        order = units.argsort(kind="stable")
        writers = np.arange(across * down).reshape(down, across).T.repeat(len(components))[order]
        return bool(((np.diff(units[order]) == 0) & (np.diff(writers) < 0)).any())

    def meet(self, question: Asked) -> bool:
        if isinstance(question, Reordering):
            return self._is_reordered(question)
        if isinstance(question, Below):
            return bool(self._index(question.own)[0] < question.bound)
        if isinstance(question, Alike):
            return len({*zip(*(self._index(own).tolist() for own in question.each), strict=True)}) < self._lanes.total
        if isinstance(question, Straddling):
            starts = np.unique(self._index(question.own)) * question.stride
            return _come_near(starts, starts, question.length, question.stride << 32)
        if isinstance(question, Coinciding):
            starts = self._index(question.own) * question.stride
            return _come_near(starts, self._columns, question.length, question.stride << 32)
        _, _, distance, stride, size, sweep = question
        earlier = self._index(question.earlier) * stride
        later = (self._index(question.later) * stride + distance) % (stride << 32)
        # An address is rounded down to its size, which moves all alike only if they are whole units apart.
        if ((earlier - earlier[0]) % size).any() or ((later - earlier[0]) % size).any():
            return True
        turns = self._columns // self._lanes.width
        owners = np.tile(self._columns if self._lanes.unordered else turns, 2) if sweep else turns
        if isinstance(sweep, Stepping):
            bits = reduce(or_, [int(self._index(step)[0]) for step in sweep.steps], 1 << 32)
            period = (bits & -bits) * stride
            return period % size > 0 or _come_near(np.r_[earlier, later] % period, owners, size, period)
        if sweep:
            with np.errstate(all="ignore"):
                length = sweep.length(*(int(self._value(value)) for value in sweep[:2]))
            return length is None or _come_near(np.r_[earlier, later], owners, length * stride + size, stride << 32)
        if not self._lanes.unordered:
            return _comes_later(earlier, later, turns)
        earlier, later = (place + turns.astype(np.int64) * (stride << 32) for place in (earlier, later))
        return _comes_later(earlier, later, self._columns) or _comes_later(later, earlier, self._columns)


def _come_near(places: np.ndarray, owners: np.ndarray, within: int, modulus: int) -> bool:
    order = places.argsort()
    gaps = (np.roll(places[order], -1) - places[order]) % modulus
    return bool(((gaps < within) & (owners[order] != np.roll(owners[order], -1))).any())


def _comes_later(places: np.ndarray, others: np.ndarray, turns: np.ndarray) -> bool:
    """Whether one of `places` is in `others` too, and there in an earlier turn."""
    order = places.argsort(kind="stable")
    last = order[places.searchsorted(others, "right", order) - 1]
    return bool(((places[last] == others) & (turns[last] > turns)).any())


class Overlaps:
    def __init__(self, places: Places, lanes: Lanes, buffers: Buffers) -> None:
        self.places, self._lanes = places, lanes
        self._words: dict[Operand, tuple[Memory, int]] = {}  # The constants that have been read, and where they are.
        self._first = self._launch(buffers)
        self._answers: dict[Asked, bool] = {}
        self._premises: dict[Asked, bool] = {}
        self._fits: dict[tuple[int, ...], bool] = {}
        self.difference = cache(self._difference)

    def _launch(self, buffers: Buffers) -> _Launch:
        def read(node: Instruction, value: Operand) -> int:
            (index, *_), (memory, stride, offset, components, *_) = node.args, node.access
            assert isinstance(index, int) and isinstance(value, Value)
            place = index * stride + offset + 4 * components[node.results.index(value)] & -4
            self._words[value] = memory, place
            return int(unpack_from("I", buffers[memory].data, place)[0])

        return _Launch(self.places, self._lanes, read)

    def _difference(self, earlier: Terms, later: Terms) -> tuple[Terms, Terms]:
        """Without the constants that move both alike."""
        alike = {term for term in earlier & later if Source.COLUMN not in self.places.sources(term[0])}
        return earlier - alike, later - alike

    def meet(self, question: Asked) -> bool:
        if question not in self._answers:
            if not self._reads_constants(question):
                self._answers[question] = self._first.meet(question)
            elif len(self._premises) < _MOST_PREMISES:
                self._answers[question] = self._premises[question] = self._first.meet(question)
        return self._answers.get(question, True)

    def ramp_of(self, value: Operand) -> Ramp | None:
        """If the column alone decides it, and its lanes are the same distances apart in every wavefront."""
        is_known = self.places.follows_column(value) and self._lanes.total % self._lanes.width == 0
        return self._first.ramp_of(value) if is_known else None

    def _reads_constants(self, question: Asked) -> bool:
        if not isinstance(question, Question):
            return self.places.read_constants(question.own)
        sweep, terms = question.sweep, question.earlier | question.later
        if isinstance(sweep, Stepping):
            return self.places.read_constants(terms.union(*sweep.steps))
        return self.places.read_constants(terms) or any(isinstance(end, Value) for end in (sweep[:2] if sweep else ()))

    @property
    def rely_on_turns(self) -> bool:
        """Whether some answer might be otherwise if the wavefronts did not run in order."""
        return any(
            isinstance(asked, Question) and (asked.distance or asked.earlier != asked.later) for asked in self._answers
        )

    def finish(self) -> None:
        """Lets go of the first launch's buffers."""
        del self._first

    @property
    def depend_on_constants(self) -> bool:
        return bool(self._words)

    @property
    def is_asked_too_often(self) -> bool:
        return len(self._fits) * len(self._premises) > MOST_ASKED_AGAIN

    def fit(self, buffers: Buffers) -> bool:
        """Whether these constants are known to give every answer that has been given."""
        words = tuple([unpack_from("I", buffers[memory].data, place)[0] for memory, place in self._words.values()])
        if words not in self._fits and not self.is_asked_too_often:
            launch = self._launch(buffers)
            self._fits[words] = all(launch.meet(asked) == answer for asked, answer in self._premises.items())
        return self._fits.get(words, False)
