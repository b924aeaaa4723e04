"""Writes the text of one LLVM function."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

SCALARS = {"u32": "i32", "i32": "i32", "f32": "float", "f64": "double", "bool": "i1"}
_NEUTRAL = {"add": "0", "sub": "0", "mul": "1"}
_FOLDED = {"add": operator.add, "mul": operator.mul, "shl": operator.lshift}
_SUFFIXES = {"float": "f32", "double": "f64", "ptr": "p0"}


class V(NamedTuple):
    """An LLVM value. It prints with its type."""

    element: str
    name: str
    lanes: int = 0

    @property
    def type(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else self.element

    @property
    def suffix(self) -> str:
        """Its type, as the names of intrinsics spell it."""
        return (f"v{self.lanes}" if self.lanes else "") + _SUFFIXES.get(self.element, self.element)

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}> {self.name}" if self.lanes else f"{self.element} {self.name}"

    def like(self, constant: object, element: str = "") -> V:
        """A constant of the same shape."""
        element = element or self.element
        return V(element, f"splat ({element} {constant})" if self.lanes else str(constant), self.lanes)


class Slot(NamedTuple):
    """A place in memory that holds values shaped like `shape`."""

    pointer: V
    shape: V


def i32(number: int) -> V:
    return V("i32", str(number))


def i64(number: int) -> V:
    return V("i64", str(number))


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.entry: list[str] = []
        self.declarations: dict[str, str] = {}
        self._count = 0
        self._on_stack: set[V] = set()

    def fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def value(self, shape: V, text: str, element: str = "") -> V:
        self._count += 1
        self.lines.append(f"{(name := f'%v{self._count}')} = {text}")
        return V(element or shape.element, name, shape.lanes)

    @contextmanager
    def at_entry(self) -> Iterator[None]:
        body, self.lines = self.lines, self.entry
        yield
        self.lines = body

    def op(self, name: str, a: V, b: V | object) -> V:
        b = self._beside(a, b)
        if b.name == _NEUTRAL.get(name):
            return a
        if a.name.isdigit() and b.name.isdigit() and name in _FOLDED and a.element == "i64":
            return a.like(_FOLDED[name](int(a.name), int(b.name)) % (1 << 64))
        return self.value(a, f"{name} {a}, {b.name}", "i1" if name[1:4] == "cmp" else "")

    def _beside(self, a: V, b: V | object) -> V:
        return a.like(b) if not isinstance(b, V) else self.splat(b, a.lanes) if a.lanes else b

    def cast(self, name: str, a: V, element: str) -> V:
        if a.element == element:
            return a
        if name == "zext" and a.name.isdigit():
            return a._replace(element=element)
        return self.value(a, f"{name} {a} to {a._replace(element=element).type}", element)

    def resized(self, a: V, element: str) -> V:
        """A whole number with no sign."""
        return self.cast("zext" if int(a.element[1:]) < int(element[1:]) else "trunc", a, element)

    def select(self, condition: V, a: V, b: V | object) -> V:
        return self.value(a, f"select {condition}, {a}, {self._beside(a, b)}")

    def call(self, intrinsic: str, result: V | None, *args: V) -> V:
        kind = result.type if result else "void"
        self.declarations[intrinsic] = f"declare {kind} @llvm.{intrinsic}({', '.join(arg.type for arg in args)})"
        text = f"call {kind} @llvm.{intrinsic}({', '.join(map(str, args))})"
        if result:
            return self.value(result, text)
        self.lines.append(text)
        return V("void", "")

    def math(self, intrinsic: str, *args: V) -> V:
        return self.call(f"{intrinsic}.{args[0].suffix}", args[0], *args)

    def shuffle(self, a: V, b: V | None, picks: Sequence[int]) -> V:
        chosen = ", ".join(f"i32 {k}" for k in picks)
        second = b or a._replace(name="poison")
        return self.value(a._replace(lanes=len(picks)), f"shufflevector {a}, {second}, <{len(picks)} x i32> <{chosen}>")

    def recast(self, a: V, element: str, lanes: int) -> V:
        shape = V(element, "", lanes)
        return a if shape.type == a.type else self.value(shape, f"bitcast {a} to {shape.type}")

    def splat(self, a: V, lanes: int) -> V:
        if a.lanes:
            return a
        shape = a._replace(lanes=lanes)
        if a.name[0] != "%":
            return shape.like(a.name)
        one = self.value(shape, f"insertelement {shape.type} poison, {a}, i32 0")
        return self.value(shape, f"shufflevector {one}, {shape.type} poison, <{lanes} x i32> zeroinitializer")

    def offset(self, pointer: V, by: V | int) -> V:
        by = by if isinstance(by, V) else i64(by)
        if by.name == "0":
            return pointer
        return self.value(V("ptr", "", by.lanes), f"getelementptr i8, {pointer}, {by}")

    def slot(self, shape: V) -> Slot:
        with self.at_entry():
            self._on_stack.add(pointer := self.value(V("ptr", ""), f"alloca {shape.type}"))
        return Slot(pointer, shape)

    def slot_holding(self, value: V) -> Slot:
        self.set(slot := self.slot(value), value)
        return slot

    def get(self, slot: Slot, volatile: bool = False) -> V:
        return self.value(slot.shape, f"load {'volatile ' * volatile}{slot.shape.type}, {slot.pointer}, align 1")

    def set(self, slot: Slot, value: V | object) -> None:
        self.lines.append(f"store {self._beside(slot.shape, value)}, {slot.pointer}, align 1")

    def set_each(self, slots: list[Slot], values: list[V]) -> None:
        """One value may serve for all."""
        for slot, value in zip(slots, values * len(slots), strict=False):
            self.set(slot, value)

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def jump(self, label: str) -> None:
        """What follows a jump cannot be reached, but may still be written."""
        self.lines.append(f"br label %{label}")
        self.start(self.fresh())

    def fall_into(self, label: str) -> None:
        self.lines.append(f"br label %{label}")
        self.start(label)

    def jump_if(self, condition: V, label: str, when: bool = True, rare: bool = False) -> None:
        rest = self.fresh()
        taken, other = (label, rest) if when else (rest, label)
        hint = f", !prof !{int(when)}" if rare else ""
        self.lines.append(f"br {condition}, label %{taken}, label %{other}{hint}")
        self.start(rest)

    @contextmanager
    def only_if(self, condition: V, rare: bool = False, usual: bool = False) -> Iterator[None]:
        inside, after = self.fresh(), self.fresh()
        self.lines.append(
            f"br {condition}, label %{inside}, label %{after}{f', !prof !{int(rare)}' if rare or usual else ''}"
        )
        self.start(inside)
        yield
        self.fall_into(after)

    def repeat(self, start: V, stop: V, body: Callable[[V], object]) -> None:
        """`start` is below `stop`."""
        counter = self.slot_holding(start)
        self.fall_into(head := self.fresh())
        body(number := self.get(counter))
        self.set(counter, following := self.op("add", number, 1))
        self.jump_if(self.op("icmp ult", following, stop), head)

    def each_bit(self, bits: V, body: Callable[[V], object]) -> None:
        """Runs `body` on the number of each bit that is set, lowest first."""
        waiting, head, done = self.slot_holding(bits), self.fresh(), self.fresh()
        self.jump_if(self.op("icmp eq", bits, 0), done)
        self.fall_into(head)
        body(self.math("cttz", left := self.get(waiting), V("i1", "true")))
        self.set(waiting, left := self.op("and", left, self.op("sub", left, 1)))
        self.jump_if(self.op("icmp ne", left, 0), head)
        self.fall_into(done)

    def function(self, heading: str, returned: str) -> str:
        body = "\n".join([*self.entry, "br label %start\nstart:", *self.lines])
        return f"define {heading} #0 {{\n{body}\nret {returned}\n}}"
