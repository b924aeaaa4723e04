"""The shape of a program. `book/internals/ir.md` gives the rules, and `verify` holds a program to them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import NO_MODIFIERS, Access, Attributes, Callee, Fetch, Form, Input, Modifiers, Variable
from ilref.ir.interface import Interface
from ilref.ir.memory import Kind, Memory

# With every call written out. The longest real program known has about a hundredth of this.
MOST_NODES = 3_000_000
_A = TypeVar("_A", bound=Attributes)


class Value:
    """One result of one instruction. It is seen only later in the same block, and in blocks nested there."""

    __slots__ = ()


# A plain int is a constant: its bits, never negative.
Operand = Value | int
Operands = tuple[Operand, ...]


@dataclass(slots=True, eq=False)
class Instruction:
    op: ops.Operation
    args: Operands = ()
    results: tuple[Value, ...] = ()
    attrs: Attributes | None = None
    line: int = 0

    def having(self, kind: type[_A]) -> _A:
        """`attrs`, for a caller that knows the operation. The properties below are its most common uses."""
        assert isinstance(self.attrs, kind)
        return self.attrs

    @property
    def variable(self) -> Variable:
        assert isinstance(self.attrs, Variable)
        return self.attrs

    @property
    def access(self) -> Access:
        assert isinstance(self.attrs, Access)
        return self.attrs

    @property
    def modifiers(self) -> Modifiers:
        return self.attrs if isinstance(self.attrs, Modifiers) else NO_MODIFIERS

    @property
    def callee(self) -> int:
        return self.having(Callee).function


@dataclass(slots=True, eq=False)
class If:
    condition: Operand  # Taken when any bit is set.
    then: list[Node] = field(default_factory=list)
    otherwise: list[Node] = field(default_factory=list)
    line: int = 0

    @property
    def args(self) -> Operands:
        return (self.condition,)

    def blocks(self) -> list[list[Node]]:
        return [self.then, self.otherwise]

    def with_blocks(self, blocks: Sequence[list[Node]], args: Operands = ()) -> If:
        return If(args[0] if args else self.condition, blocks[0], blocks[1], self.line)


@dataclass(slots=True, eq=False)
class Loop:
    """Repeats until each work-item has met a `break`."""

    body: list[Node] = field(default_factory=list)
    line: int = 0

    @property
    def args(self) -> Operands:
        return ()

    def blocks(self) -> list[list[Node]]:
        return [self.body]

    def with_blocks(self, blocks: Sequence[list[Node]], args: Operands = ()) -> Loop:
        return Loop(blocks[0], self.line)


class Case(NamedTuple):
    value: int | None  # None is the default.
    body: list[Node]
    line: int = 0


@dataclass(slots=True, eq=False)
class Switch:
    """Runs from the case that matches on through the later ones, until a `leave` names its label. Whole tier only.

    The body of a function that returns early is one with no selector and only a default.
    """

    label: Variable
    args: Operands  # The selector.
    cases: list[Case]
    line: int = 0

    def blocks(self) -> list[list[Node]]:
        return [case.body for case in self.cases]

    def with_blocks(self, blocks: Sequence[list[Node]], args: Operands = ()) -> Switch:
        cases = [case._replace(body=body) for case, body in zip(self.cases, blocks, strict=True)]
        return Switch(self.label, args or self.args, cases, self.line)


Node = Instruction | If | Loop | Switch


@dataclass(slots=True)
class Program:
    interface: Interface
    body: list[Node]
    functions: dict[int, list[Node]] = field(default_factory=dict)

    def blocks(self) -> list[list[Node]]:
        return [self.body, *self.functions.values()]

    def nodes(self) -> Iterator[Node]:
        return walk([node for block in self.blocks() for node in block])

    def instructions(self, *wanted: ops.Operation) -> Iterator[Instruction]:
        return instructions([node for block in self.blocks() for node in block], *wanted)

    def with_blocks(self, blocks: list[list[Node]]) -> Program:
        """The same program with new `blocks()`. Nodes are never changed in place, so programs may share them."""
        return Program(self.interface, blocks[0], dict(zip(self.functions, blocks[1:], strict=True)))


def walk(block: list[Node]) -> Iterator[Node]:
    """Every node, outer before inner, in program order."""
    pending = block[::-1]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Instruction):
            for inner in reversed(node.blocks()):
                pending += inner[::-1]


def instructions(block: list[Node], *wanted: ops.Operation) -> Iterator[Instruction]:
    """Those of the wanted operations, or all, however deeply nested."""
    pending = block[::-1]
    while pending:
        if not isinstance(node := pending.pop(), Instruction):
            for inner in reversed(node.blocks()):
                pending += inner[::-1]
        elif not wanted or node.op in wanted:
            yield node


def makers(block: list[Node]) -> dict[Operand, Instruction]:
    """The instruction that gives each value."""
    return {result: node for node in instructions(block) for result in node.results}


def variables_set(block: list[Node]) -> set[Variable]:
    return {node.variable for node in instructions(block, ops.SET)}


def memories_written(block: list[Node]) -> set[Memory]:
    return {node.access.memory for node in instructions(block, *ops.WRITES)}


def escapes(block: list[Node], *jumps: ops.Operation) -> bool:
    """Whether the block has one of these jumps for the loop around it."""
    return any(
        escapes(node.then + node.otherwise, *jumps)
        if isinstance(node, If)
        else isinstance(node, Instruction) and node.op in jumps
        for node in block
    )


def rebuilt(block: list[Node], each: Callable[[Instruction], Sequence[Node]]) -> list[Node]:
    """The same branches and loops, with each instruction replaced."""
    out: list[Node] = []
    for node in block:
        if isinstance(node, Instruction):
            out += each(node)
        else:
            out.append(node.with_blocks([rebuilt(inner, each) for inner in node.blocks()]))
    return out


def last_uses(block: list[Node]) -> dict[Operand, int]:
    """For each value, the position of the last node of the block that makes it or, somewhere inside, uses it."""
    found: dict[Operand, int] = {}
    for position, node in enumerate(block):
        if isinstance(node, Instruction):
            for value in node.args + node.results:
                found[value] = position
        else:
            found.update((arg, position) for inner in walk([node]) for arg in inner.args)
    return found


class Assignments:
    """Finds the variables that blocks may set, calls included, and remembers them for each block."""

    def __init__(self, program: Program) -> None:
        self._functions = program.functions
        self._found: dict[int, set[Variable]] = {}

    def within(self, blocks: list[list[Node]]) -> set[Variable]:
        for block in blocks:
            if id(block) not in self._found:
                cells = self._found[id(block)] = set()
                for node in block:
                    if not isinstance(node, Instruction):
                        cells |= self.within(node.blocks())
                    elif node.op is ops.SET:
                        cells.add(node.variable)
                    elif node.op is ops.CALL:
                        cells |= self.within([self._functions[node.callee]])
        return {cell for block in blocks for cell in self._found[id(block)]}


def all_constant(args: Operands) -> tuple[int, ...] | None:
    constants = tuple([arg for arg in args if isinstance(arg, int)])
    return constants if len(constants) == len(args) else None


def require_room(nodes: int, line: int) -> None:
    if nodes > MOST_NODES:
        raise error("too-large", f"written out in full, the kernel has more than {MOST_NODES:,} operations", line)


def is_pure(node: Instruction) -> bool:
    """Whether the results depend on the arguments alone, wherever the instruction stands."""
    if node.op.effect is not ops.Effect.READS:
        return not node.op.has_effect
    attrs = node.attrs
    if isinstance(attrs, Access):
        return attrs.memory.is_read_only
    if isinstance(attrs, Fetch):
        return attrs.image is None or attrs.image.is_read_only
    return isinstance(attrs, Input) and attrs.name != "timer"


def is_cheap(node: Instruction) -> bool:
    """Whether an instruction may run for work-items that did not ask for it: pure, short, and with no fetch."""
    if node.op is ops.LOAD:
        return isinstance(node.args[0], int) and node.access.memory.kind is Kind.CONSTANTS
    return not isinstance(node.attrs, Fetch | Form) and is_pure(node)
