"""Emits expressions."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace

from ilref.opencl import tree
from ilref.opencl.emit.arithmetic import split, word_count, words_of
from ilref.opencl.emit.builder import ONES
from ilref.opencl.emit.code import Memory, Origin, Value, Word, Words, new_cells
from ilref.opencl.emit.intrinsics import intrinsic
from ilref.opencl.emit.objects import Elements, Indexed, Objects, Place, Registers
from ilref.opencl.emit.resources import Resources
from ilref.opencl.tree import Expression
from ilref.opencl.types import CONSTANT, GLOBAL, INT, NULL, Type

_MOST_WASTED_NODES = 24
_LINKS = tree.Binary, tree.Convert
_PLACES = tree.Dereference, tree.Member, tree.Swizzle, tree.Lane, tree.Sequence


def in_turn(condition: Expression) -> list[Expression]:
    """Conditions that must all hold, each of which may be worked out only once those before it are known to."""
    if not (isinstance(condition, tree.Logical) and condition.operator == "&&"):
        return [condition]
    runs: list[list[Expression]] = []
    for operand in condition.operands:
        runs += [] if runs and is_cheap(operand) else [[]]
        runs[-1].append(operand)
    return [replace(condition, operands=run) for run in runs]


def is_cheap(root: Expression) -> bool:
    """Whether to work it out even where C would not: it is short, has no effect, and reads no memory."""
    pending = [root]
    for _ in range(_MOST_WASTED_NODES):
        match node := pending.pop():
            case tree.Constant() | tree.Name():
                pass
            case tree.Convert() | tree.Reinterpret() | tree.Unary():
                pending.append(node.operand)
            case tree.Swizzle() | tree.Member():
                pending.append(node.base)
            case tree.Binary():
                pending += node.left, node.right
            case tree.Logical():
                pending += node.operands
            case tree.Compose():
                pending += node.parts
            case tree.Choice():
                pending += node.condition, node.chosen, node.otherwise
            case tree.Intrinsic(name="__il" | "__register") if node.type.size:
                pending += node.arguments
            case tree.Call() if node.function.in_library and (result := _only_result(node.function)):
                pending += [*node.arguments, result]
            case _:
                return False
        if not pending:
            return True
    return False


def _only_result(function: tree.Function) -> Expression | None:
    statement: tree.Statement = function.body
    while isinstance(statement, tree.Block) and len(statement.statements) == 1:
        statement = statement.statements[0]
    return statement.value if isinstance(statement, tree.Return) else None


class Expressions(Objects, ABC):
    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self._current: dict[tree.Current, Value] = {}
        self.depth = 0  # Of the blocks that are open.

    @abstractmethod
    def statement(self, node: tree.Statement, tail: bool = False) -> bool: ...

    @abstractmethod
    def home(self, variable: tree.Variable) -> Place: ...

    @abstractmethod
    def call(self, node: tree.Call) -> Value: ...

    def place(self, node: Expression) -> Place:
        match node:
            case tree.Name():
                return self.home(node.variable)
            case tree.Dereference():
                return self.pointed_at(self.value(node.pointer), node.pointer.type, node.align)
            case tree.Member():
                whole = self.place(node.base)
                assert isinstance(whole, Memory)
                return whole.at(node.offset)
            case tree.Swizzle():
                return self._elements(self.place(node.base), node.base.type, node.lanes)
            case tree.Lane():
                whole, lane = self.place(node.base), self.value(node.index).words[0]
                if isinstance(lane, int):
                    return self._elements(whole, node.base.type, (lane % node.base.type.count,))
                return Indexed(whole, node.base.type, lane)
            case tree.Sequence():
                for each in node.first:
                    self.statement(each)
                return self.place(node.last)
        return self.value(node)

    def pointed_at(self, pointer: Value, kind: Type, align: int) -> Memory:
        if isinstance(address := pointer.words[0], int):
            return Memory(kind.space, pointer.origin, 0, 16, address)
        return Memory(kind.space, pointer.origin, address, align)

    def _elements(self, whole: Place, kind: Type, lanes: tuple[int, ...]) -> Place:
        if isinstance(whole, Elements):
            return whole._replace(lanes=tuple((*whole.lanes, whole.type.count)[lane] for lane in lanes))
        assert not isinstance(whole, Indexed)
        return Elements(whole, kind, lanes)

    def value(self, node: Expression) -> Value:
        if not isinstance(node, _LINKS):
            self.spend()
            return self._other(node)
        chain: list[tree.Binary | tree.Convert] = []  # A long sum leans to the left, and needs no recursion.
        while isinstance(node, _LINKS):
            chain.append(node)
            node = node.left if isinstance(node, tree.Binary) else node.operand
        self.spend(len(chain) + 1)
        value = self._other(node)
        for link in reversed(chain):
            value = self._binary(link, value) if isinstance(link, tree.Binary) else self._converted(link, value)
        return value

    def _other(self, node: Expression) -> Value:
        if isinstance(node, tree.Name):
            return self.read(self.home(node.variable), node.type)
        if isinstance(node, tree.Constant):
            return Value(words_of(node.values, node.type.scalar))
        if isinstance(node, _PLACES):
            return self.read(self.place(node), node.type)
        match node:
            case tree.Call():
                return self.call(node)
            case tree.Assign():
                return self._assignment(node)
            case tree.Current():
                return self._current[node]
            case tree.Intrinsic():
                return Value(intrinsic(self, node, [self.value(each) for each in node.arguments]))
            case tree.Address():
                memory = self.place(node.operand)
                assert isinstance(memory, Memory)
                return Value([self.word("iadd", memory.address, memory.offset & ONES)], memory.origin)
            case tree.Reinterpret():
                return Value(self.unpacked(self.packed(self.value(node.operand).words, node.operand.type), node.type))
            case tree.Unary():
                return Value(self.unary(node.operator, self.value(node.operand).words, node.type))
            case tree.Compose():
                return Value([word for part in node.parts for word in self.value(part).words])
            case tree.Choice():
                return self._choice(node)
        return Value([self.word("iand", self.mask(node), 1)])

    def _converted(self, node: tree.Convert, value: Value) -> Value:
        have, to = node.operand.type, node.type
        if to.kind == "pointer":
            return value if have.kind == "pointer" else Value(value.words, self.resources.escaped[to.space])
        self.escape(value, have)
        return Value(self.converted(value.words, have, to))

    def _binary(self, node: tree.Binary, left: Value) -> Value:
        if node.operator not in tree.COMPARISONS:
            right = self._right(node, left)
            kind = INT if node.left.type.kind == "pointer" else node.left.type
            return Value(self.binary(node.operator, left.words, right, kind), left.origin if node.type.inner else None)
        masks = self.compared(node.operator, left.words, self._right(node, left), node.left.type)
        if node.type.kind != "vector":
            return Value(self.lanes("iand", masks, [1]))
        return Value([mask for mask in masks for _ in range(word_count(node.type.element))])

    def _right(self, node: tree.Binary, left: Value) -> Words:
        right, kind = self.value(node.right), node.right.type
        if kind.kind == "pointer":
            # Two addresses say nothing about each other unless they lie in one area.
            self.resources.compared.append((kind.space, Origin(left.origin, right.origin)))
            if NULL in (*left.words, *right.words):
                self.resources.plan.offsets |= kind.space == GLOBAL
                self.resources.plan.null_constants |= kind.space == CONSTANT
        return right.words

    def truth(self, node: Expression) -> Word:
        """Not zero where a condition holds."""
        return self.mask(node) if _is_test(node) else self.value(node).words[0]

    def mask(self, node: Expression) -> Word:
        """All ones where a condition holds."""
        if not _is_test(node):
            return self.word("ine", self.truth(node), 0)
        if isinstance(node, tree.Binary):
            with_zero = isinstance(node.right, tree.Constant) and node.right.values == (0,)
            if with_zero and _is_test(node.left) and node.operator in ("==", "!="):
                return self.word("inot", self.mask(node.left)) if node.operator == "==" else self.mask(node.left)
            left = self.value(node.left)
            return self.compared(node.operator, left.words, self._right(node, left), node.left.type)[0]
        assert isinstance(node, tree.Logical)
        result, both = self.mask(node.operands[0]), node.operator == "&&"
        for operand in node.operands[1:]:
            if isinstance(result, int):
                result = self.mask(operand) if bool(result) == both else result
            elif is_cheap(operand):
                result = self.word("iand" if both else "ior", result, self.mask(operand))
            else:
                self.assign(cells := new_cells(1, mutable=True), [result])
                self.open("if_logicalnz {0}" if both else "if_logicalz {0}", [result])
                self.assign(cells, [self.mask(operand)])
                self.close("endif")
                result = cells[0]
        return result

    def open(self, text: str, *sources: Words) -> None:
        self.control(text, *sources)
        self.depth += 1

    def close(self, text: str) -> None:
        self.control(text)
        self.depth -= 1

    def _choice(self, node: tree.Choice) -> Value:
        scalar = node.condition.type.kind != "vector"
        condition = [self.truth(node.condition)] if scalar else self.value(node.condition).words
        if scalar and isinstance(condition[0], int):
            return self.value(node.chosen if condition[0] else node.otherwise)
        origin = Origin() if node.type.kind == "pointer" else None
        if not scalar or (node.type.size and is_cheap(node.chosen) and is_cheap(node.otherwise)):
            chosen, otherwise = self.value(node.chosen), self.value(node.otherwise)
            origin = origin and Origin(chosen.origin, otherwise.origin)
            return Value(self.lanes("cmov_logical", condition, chosen.words, otherwise.words), origin)
        result = Registers(new_cells(word_count(node.type), mutable=True), origin)
        self.open("if_logicalnz {0}", condition)
        self.write(result, node.type, self.value(node.chosen))
        self.control("else")
        self.write(result, node.type, self.value(node.otherwise))
        self.close("endif")
        return Value(result.cells, origin)

    def _assignment(self, node: tree.Assign) -> Value:
        if node.current:
            place = self.place(node.target)
            old = self._current[node.current] = self.read(place, node.type)
            value = self.value(node.value)
        else:
            old = value = self.value(node.value)
            place = self.place(node.target)
        self.write(place, node.type, value)
        return old if node.gives_old else value

    def each_lane(self, node: tree.Call, arguments: list[Value], call: Callable[[list[Value]], Value]) -> Value:
        columns: list[list[Value]] = []
        for argument, value in zip(node.arguments, arguments, strict=True):
            kind = argument.type
            if kind.kind == "pointer":
                step = kind.element.scalar.size
                columns.append(
                    [Value([self.word("iadd", value.words[0], k * step)], value.origin) for k in range(node.lanes)]
                )
            else:
                columns.append([Value(words) for words in split(value.words, kind.width)] * (node.lanes // kind.width))
        return Value([word for lane in zip(*columns, strict=True) for word in call(list(lane)).words])


def _is_test(node: Expression) -> bool:
    is_comparison = isinstance(node, tree.Binary) and node.operator in tree.COMPARISONS
    return (is_comparison and node.type is INT) or isinstance(node, tree.Logical)
