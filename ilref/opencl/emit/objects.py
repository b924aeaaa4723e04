"""Where variables live, and reading and writing them there."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ilref.opencl import tree
from ilref.opencl.emit.arithmetic import Arithmetic, split, word_count
from ilref.opencl.emit.code import (
    Access,
    Area,
    Cell,
    Instruction,
    Memory,
    Origin,
    Shape,
    Value,
    Whereabouts,
    Word,
    Words,
    is_fixed,
    new_cells,
)
from ilref.opencl.emit.resources import Resources
from ilref.opencl.types import LOCAL, NULL, PRIVATE, UINT, Type

_MOST_MEMBERS_NAMED = 64


class Registers(NamedTuple):
    cells: list[Cell]
    origin: Origin | None


class Elements(NamedTuple):
    """Some elements of a vector."""

    whole: Registers | Memory | Value
    type: Type
    lanes: tuple[int, ...]


class Indexed(NamedTuple):
    whole: Place
    type: Type
    lane: Word


Place = Registers | Memory | Value | Elements | Indexed  # A `Value` is what never changes.


def in_memory(variable: tree.Variable) -> bool:
    return variable.type.kind != "sampler" and (
        variable.space != PRIVATE or variable.addressed or variable.type.is_aggregate
    )


class Objects(Arithmetic):
    def __init__(self, resources: Resources) -> None:
        super().__init__(resources.chip, resources.kernel.at)
        self.resources = resources
        self.in_built_in = False
        # What a built-in such as `frexp` has just put in a __local variable, by address. That is never volatile.
        self._handed_back: dict[int, Word] = {}

    def emit(self, text: str, shape: Shape, results: list[Cell], *sources: Words) -> Instruction:
        if not results and shape is not Shape.NOTE:
            self._handed_back.clear()
        return super().emit(text, shape, results, *sources)

    def read(self, place: Place, kind: Type) -> Value:
        match place:
            case Value():
                return place
            case Registers():
                # The variable may change before the value is used. `tidy` removes the copy where it does not.
                return Value(self.copied(place.cells), place.origin)
            case Memory():
                origin = self.resources.escaped[kind.space] if kind.kind == "pointer" else None
                return Value(self._load(place, kind), origin)
            case Indexed():
                return Value(self.picked(split(self.read(place.whole, place.type).words, place.type.count), place.lane))
        if len(place.lanes) == 1:
            return self.read(_element(place, place.lanes[0]), kind)
        parts = split(self.read(place.whole, place.type).words, place.type.count)
        return Value([word for lane in place.lanes for word in parts[lane % len(parts)]])

    def write(self, place: Place, kind: Type, value: Value) -> None:
        match place:
            case Registers():
                self.assign(place.cells, value.words)
                if place.origin:
                    place.origin.add(value.origin)
            case Memory():
                self.escape(value, kind)
                self.store(place, kind, value.words)
            case Indexed():
                hits = self.lanes("ieq", [place.lane], [k for k in range(place.type.count) for _ in value.words])
                old = self.read(place.whole, place.type).words
                self.write(
                    place.whole,
                    place.type,
                    Value(self.lanes("cmov_logical", hits, [*value.words] * place.type.count, old)),
                )
            case Elements():
                pairs = zip(place.lanes, split(value.words, len(place.lanes)), strict=True)
                parts = [(_element(place, lane), words) for lane, words in pairs if lane < place.type.count]
                cells = [cell for part, _ in parts if isinstance(part, Registers) for cell in part.cells]
                if cells:
                    self.assign(cells, [word for _, words in parts for word in words])
                for part, words in () if cells else parts:
                    self.write(part, kind.scalar, Value(words))

    def escape(self, value: Value, kind: Type) -> None:
        if kind.kind == "pointer":
            self.resources.escaped[kind.space].add(value.origin)

    def access(self, operation: str, memory: Memory, size: int, results: int, data: Words = ()) -> Words:
        self.spend(4)
        if memory.space == LOCAL and operation != "load":
            if self.in_built_in and operation == "store" and (places := _local_words(memory, size)):
                self._handed_back.update(zip(places, self.copied(data), strict=True))
            else:
                self._handed_back.clear()
        self.code.append(access := Access(operation, memory, size, self.at, new_cells(results), data))
        return access.results

    def _load(self, memory: Memory, kind: Type) -> Words:
        if kind.kind == "vector" and memory.alignment < 4:
            return [
                word for k in range(kind.count) for word in self._load(memory.at(k * kind.element.size), kind.element)
            ]
        words: list[Word] = []
        for offset, size in _pieces(memory, kind):
            loaded = self._known(memory.at(offset), size) or self.access("load", memory.at(offset), size, -(-size // 4))
            if offset % 4:
                words[-1] = self.inserted(words[-1], loaded[0], 8 * (offset % 4), 8 * size)
            else:
                words += loaded
        return words if kind.kind == "integer" and not kind.signed else self.unpacked(words, kind)

    def _known(self, memory: Memory, size: int) -> Words:
        if (places := _local_words(memory, size)) and all(place in self._handed_back for place in places):
            return [self._handed_back[place] for place in places]
        if memory.origin is not self.resources.table or not isinstance(memory.address, int):
            return ()
        first, within = divmod(memory.address + memory.offset, 4)
        words = self.resources.table_words[first : first + -(-size // 4)]
        if 4 * len(words) < size:
            return ()
        return words if size >= 4 else self.extracted(words, [8 * within], 8 * size, False)

    def store(self, memory: Memory, kind: Type, words: Words) -> None:
        if kind.kind == "vector" and memory.alignment < 4:
            for k, part in enumerate(split(words, kind.count)):
                self.store(memory.at(k * kind.element.size), kind.element, part)
            return
        words = self.packed(words, kind)
        for offset, size in _pieces(memory, kind):
            data = self.lanes("ushr", words[offset // 4 : -(-(offset + size) // 4)], [8 * (offset % 4)])
            self.access("store", memory.at(offset), size, 0, data)

    def laid_out(self, kind: Type, parts: list[tuple[int, Type, Value]]) -> Words:
        """The packed words of an object, from its initial values."""
        self.spend(kind.size // 4)
        words: list[Word] = [0] * -(-kind.size // 4)
        for offset in _pointers(kind):
            words[offset // 4] = NULL
        for start, part, value in parts:
            self.escape(value, part)
            data = self.packed(value.words, part)
            for offset, size in _pieces(Memory(PRIVATE, None, 0, 16, start), part):
                first, within = divmod(start + offset, 4)
                if size >= 4:
                    words[first : first + size // 4] = data[offset // 4 : (offset + size) // 4]
                else:
                    piece = self.word("ushr", data[offset // 4], 8 * (offset % 4))
                    words[first] = self.inserted(words[first], piece, 8 * within, 8 * size)
        return words

    def describe(self, variable: tree.Variable, place: Place) -> None:
        """The comment that tells a reader, and the debugger, where a variable is."""
        kind = variable.type
        if isinstance(place, Memory):
            for name, part, offset in _members(variable.name, kind, place.offset):
                if isinstance(place.origin, Area):
                    self.code.append(Whereabouts(f";variable {name}: {part}", place.origin, offset, self.at))
                else:
                    self.emit(f";variable {name}: {part} at byte {offset} of lds", Shape.NOTE, [])
        elif isinstance(place, Registers | Value) and (kind.is_number or kind.kind == "pointer"):
            words = place.cells if isinstance(place, Registers) else place.words
            words = self.copied(words) if any(map(is_fixed, words)) else words
            groups = [words[k : k + 4] for k in range(0, len(words), 4)]
            operands = " ".join(f"{{{k}}}" for k in range(len(groups)))
            name = kind.name.replace("{...}", "?")
            self.emit(f";variable {variable.name}: {name} in {operands}", Shape.NOTE, [], *groups)


def _element(place: Elements, lane: int) -> Registers | Memory | Value:
    whole, count, lane = place.whole, word_count(place.type.element), lane % place.type.count
    if isinstance(whole, Memory):
        return whole.at(lane * place.type.element.size)
    if isinstance(whole, Registers):
        return Registers(whole.cells[lane * count : (lane + 1) * count], None)
    return Value(whole.words[lane * count : (lane + 1) * count])


def _local_words(memory: Memory, size: int) -> range:
    """The addresses of whole words of __local memory, if they are known."""
    if memory.space != LOCAL or not isinstance(memory.address, int) or size < 4:
        return range(0)
    return range(start := memory.address + memory.offset, start + size, 4)


def _pieces(memory: Memory, kind: Type) -> Iterator[tuple[int, int]]:
    """The offsets and sizes of the accesses that an object takes. A vector of three leaves its padding alone."""
    offset, total = 0, kind.scalar.size * kind.width
    while (left := total - offset) > 0:
        size = min(left // 4 * 4, 16) if memory.alignment >= 4 and left >= 4 else min(memory.alignment, left, 2)
        yield offset, size
        offset += size


def _pointers(kind: Type) -> list[int]:
    if kind.kind == "array":
        return [k * kind.element.size + offset for offset in _pointers(kind.element) for k in range(kind.count)]
    fields = (kind.fields or [])[: 1 if kind.kind == "union" else None]
    return [0] if kind.kind == "pointer" else [f.offset + x for f in fields if f.type.size for x in _pointers(f.type)]


def _members(name: str, kind: Type, offset: int) -> list[tuple[str, Type, int]]:
    """A structure is shown member by member, and an array of them as words."""
    found, pending = list[tuple[str, Type, int]](), [(name, kind, offset)]
    while pending and len(found) < _MOST_MEMBERS_NAMED:
        name, kind, offset = pending.pop()
        if kind.fields is not None:
            pending += [
                (f"{name}.{f.name}".rstrip("."), f.type, offset + f.offset)
                for f in reversed(kind.fields)
                if f.type.size
            ]
            continue
        innermost = kind
        while innermost.kind == "array":
            innermost = innermost.element
        found.append(
            (name, kind if innermost.is_number else UINT.array(kind.size // 4) if kind.size > 4 else UINT, offset)
        )
    return found
