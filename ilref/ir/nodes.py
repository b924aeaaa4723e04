"""The shape of a program. `book/internals/ir.md` gives the rules and lists the operations."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ilref.errors import error
from ilref.ir.interface import Interface

# With every call written out. The longest real program known has about a hundredth of this.
MOST_NODES = 3_000_000


class Value:
    """One result of one instruction. It is seen only later in the same block, and in blocks nested there."""

    __slots__ = ()


# A plain int is a constant: its bits, never negative.
Operand = Value | int


class Variable(NamedTuple):
    """A 32-bit cell of each work-item, such as `r3.x`. Only variables carry data out of a block."""

    name: str


class Modifiers(NamedTuple):
    """What an ALU operation does for free. In order: absolute value, negation, the operation, scale, clamp."""

    negate: int = 0  # Bit k stands for argument k.
    absolute: int = 0
    scale: float = 1.0  # 1, 2, 4 or 0.5.
    clamp: bool = False


class Access(NamedTuple):
    """Component k of an access is at byte `index * stride + offset + k * size`, rounded down to `size`.

    The sum does not wrap, so a huge index is out of range. A load has a result, and a store an argument, for each
    of `components`.
    """

    memory: str
    stride: int
    offset: int = 0
    components: tuple[int, ...] = (0,)
    size: int = 4  # 1, 2 or 4 bytes; a small load is zero-extended.
    # For `atomic`, one of ATOMIC_UPDATES. On R700's LDS, a load may be a "transpose" and a store "absolute".
    update: str = ""


ATOMIC_UPDATES = (
    *("add", "sub", "rsub", "min", "max", "umin", "umax", "and", "or", "xor"),
    *("xchg", "cmpxchg", "inc", "dec", "mskor"),
)


class Fetch(NamedTuple):
    """The fixed fields of a texture operation."""

    image: str  # "i0", or "uav1" for a typed UAV.
    sampler: int = 0
    normalized: tuple[bool, ...] = (False,) * 4  # For each coordinate.
    offset: tuple[int, ...] = (0, 0, 0)  # In half texels.
    mode: int = 0  # INST_MOD: the channel of a gather, or 1 for fine gradients.


class Input(NamedTuple):
    """A lane of something that is in a register when the work-item starts."""

    name: str  # "position", "local_id", "group_id", "timer", "v3", or "R3" in a listing.
    lane: int


@dataclass(slots=True, eq=False)
class Instruction:
    op: str
    args: tuple[Operand, ...] = ()
    results: tuple[Value, ...] = ()
    attrs: Any = None  # Hashable; its class depends on `op`.
    line: int = 0


@dataclass(slots=True, eq=False)
class If:
    condition: Operand  # Taken when any bit is set.
    then: list[Node]
    otherwise: list[Node] = field(default_factory=list)
    line: int = 0


@dataclass(slots=True, eq=False)
class Loop:
    """Repeats until each work-item has met a `break`."""

    body: list[Node]
    line: int = 0


Node = Instruction | If | Loop

# Operations that stay, and stay in order, even when nothing uses a result.
EFFECTS = frozenset(
    {
        "set",
        "break",
        "continue",
        "call",
        "store",
        "atomic",
        "barrier",
        "fence",
        "discard",
        "export",
        "mark",
        "RAT_STORE_TYPED",
    }
)


@dataclass(slots=True)
class Program:
    interface: Interface
    body: list[Node]
    functions: dict[int, list[Node]] = field(default_factory=dict)

    def blocks(self) -> list[list[Node]]:
        return [self.body, *self.functions.values()]

    def instructions(self) -> Iterator[Instruction]:
        return (node for block in self.blocks() for node in walk(block) if isinstance(node, Instruction))

    def with_blocks(self, blocks: list[list[Node]]) -> Program:
        """The same program with new `blocks()`. Nodes are never changed in place, so programs may share them."""
        return replace(self, body=blocks[0], functions=dict(zip(self.functions, blocks[1:], strict=True)))


def walk(block: list[Node]) -> Iterator[Node]:
    """Every node, outer before inner, in program order."""
    pending = block[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, If):
            pending += node.otherwise[::-1] + node.then[::-1]
        elif isinstance(node, Loop):
            pending += node.body[::-1]


def require_room(nodes: int, line: int) -> None:
    if nodes > MOST_NODES:
        raise error("too-large", f"written out in full, the kernel has more than {MOST_NODES:,} operations", line)


def is_pure(node: Instruction) -> bool:
    """Whether the results depend on the arguments alone, wherever the instruction stands."""
    if node.op == "load":
        return bool(node.attrs.memory.startswith(("cb", "i", "v", "R")))  # Constants and inputs never change.
    if isinstance(node.attrs, Fetch):
        return not node.attrs.image.startswith("uav")
    return node.op not in EFFECTS and node.op != "get" and not (node.op == "input" and node.attrs.name == "timer")


def is_cheap(node: Instruction) -> bool:
    """Whether an instruction may run for work-items that did not ask for it: pure, and with no fetch."""
    if node.op == "load":
        return isinstance(node.args[0], int) and bool(node.attrs.memory.startswith("cb"))
    return not isinstance(node.attrs, Fetch) and is_pure(node)
