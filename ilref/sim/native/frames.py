"""The memory in which each wavefront of a group keeps what it needs after the others have had their turn."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from ilref.ir.nodes import Value
from ilref.llvm.vectors import VectorWriter
from ilref.llvm.writer import Slot, V
from ilref.sim.native.layout import Own, own_word

_LINE, _PAGE = 64, 4096
_SIZE = V("i64", "%frame_size")


def _bytes(shape: V) -> int:
    return 8 if shape.element == "i1" or not shape.lanes else shape.lanes * (8 if shape.element == "double" else 4)


class Frames:
    def __init__(self, out: VectorWriter) -> None:
        self._out, self._used = out, 0
        self._places: dict[Hashable, list[tuple[int, V]]] = {}
        self._unused: dict[int, list[int]] = defaultdict(list)  # By size.
        self._released: dict[int, list[int]] = defaultdict(list)
        self._current = V("ptr", "poison")

    def enter(self, number: V) -> None:
        out = self._out
        first = out.once(Own.FRAMES, lambda: out.get(own_word(out, Own.FRAMES, "ptr")))
        self._current = out.offset(first, out.op("mul", number, _SIZE))

    def slots(self, key: Hashable, shapes: list[V] | None = None) -> list[Slot]:
        """The shapes are needed the first time."""
        if key not in self._places:
            assert shapes
            self._places[key] = [(self._room(_bytes(shape), isinstance(key, Value)), shape) for shape in shapes]
        return [Slot(self._out.offset(self._current, start), shape) for start, shape in self._places[key]]

    def listed(self, key: Hashable, position: V) -> Slot:
        """A place in a list of numbers, which has room for one for each wavefront."""
        current = self._current
        self.enter(position)
        (slot,), self._current = self.slots(key, [V("i64", "")]), current
        return slot

    def save(self, key: Hashable, values: list[V]) -> None:
        self._out.set_each(self.slots(key, values), values)

    def saved(self, key: Hashable) -> list[V]:
        return [self._out.get(slot) for slot in self.slots(key)]

    def release(self, key: Hashable) -> None:
        for start, shape in self._places.pop(key, ()):
            self._released[_bytes(shape)].append(start)

    def finish(self) -> int:
        """Gives the size of one frame. A multiple of a page would put the same slot of all in one set of the cache."""
        size = self._used + _LINE * (self._used % _PAGE == 0 < self._used)
        self._out.entry.append(f"{_SIZE.name} = add i64 {size}, 0")
        return size

    def _room(self, size: int, is_brief: bool) -> int:
        """Only a value may have the room of another. A variable must last while a loop makes that other again."""
        if is_brief and self._released[size]:
            return self._released[size].pop()
        if not self._unused[size]:
            end = self._used + max(size, _LINE)
            self._unused[size], self._used = list(reversed(range(self._used, end, size))), end
        return self._unused[size].pop()
