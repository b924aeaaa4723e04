"""What a port is made of before it is text: typed terms, statements and functions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

_NUMBERS = count()
ROUGH = "rough"  # The `extra` of a quotient that need not be correctly rounded.


class Type(NamedTuple):
    scalar: str  # "bool", or f, i or u and a number of bits.
    width: int = 1

    @property
    def bits(self) -> int:
        return 1 if self.scalar == "bool" else int(self.scalar[1:])

    @property
    def bytes(self) -> int:
        return self.bits // 8 * self.width

    @property
    def is_float(self) -> bool:
        return self.scalar[0] == "f"

    @property
    def lane(self) -> Type:
        return Type(self.scalar)


BOOL, U32, I32, F32, U64, F64 = map(Type, ("bool", "u32", "i32", "f32", "u64", "f64"))


@dataclass(slots=True, eq=False)
class Var:
    """`name` is a wish, which the printer makes legal and unique. An empty one is numbered."""

    name: str
    type: Type
    is_output: bool = False  # A parameter through which a function hands back a result.
    is_index: bool = False  # It stands for a byte address, and so is taken not to overflow.


class Place(NamedTuple):
    """Just before the statement at that position of the block."""

    block: list[Statement]
    position: int


@dataclass(slots=True, eq=False)
class Term:
    """A node of a graph of expressions. `op` is a key of the languages' tables, or one of these:

    `constant` (extra: its bits), `var` (a `Var`), `name` (text that never changes its value), `text` (a template for
    its arguments), `call` (a `Function`), `swizzle` (lanes), `vector` and `splat`.
    """

    op: str
    type: Type
    args: tuple[Term, ...] = ()
    extra: Hashable = None
    place: Place | None = None  # Where it was first computed.
    line: int = 0
    reads: Hashable = None  # The variable or memory whose contents, at `place`, it depends on.
    hint: str = ""  # What to call it if it gets a name.
    pinned: bool = False  # It gets a name however it is used.
    most: int | None = None  # A known upper bound.
    number: int = field(default_factory=lambda: next(_NUMBERS))  # Higher than its arguments'.

    @property
    def value(self) -> int | None:
        return self.extra if self.op == "constant" and isinstance(self.extra, int) else None

    @property
    def var(self) -> Var | None:
        return self.extra if isinstance(self.extra, Var) else None

    @property
    def lanes(self) -> tuple[int, ...]:
        assert isinstance(self.extra, tuple)
        return self.extra

    def with_args(self, args: Iterable[Term]) -> Term:
        kept = self.extra, self.place, self.line, self.reads, self.hint, self.pinned, self.most
        return Term(self.op, self.type, tuple(args), *kept)


@dataclass(slots=True, eq=False)
class Statement:
    """The kinds are `assign` (to `target`), `declare`, `store` (the last term, to `text` filled with the others),
    `do` (`text` filled with the terms), `jump` (the same, but nothing follows), `if`, `switch` and `loop`.

    Tidying turns a `loop` into a `while`, a `do-while`, or a `for`, whose blocks are its body, start and step.
    """

    kind: str
    terms: tuple[Term, ...] = ()
    blocks: list[list[Statement]] = field(default_factory=list)
    line: int = 0
    target: Var | None = None
    text: str = ""
    writes: tuple[Hashable, ...] = ()  # The memories that it may change.
    labels: tuple[int | None, ...] = ()  # Of a switch, for each block.


@dataclass(slots=True, eq=False)
class Function:
    name: str
    parameters: list[Var]
    result: Type | None
    body: list[Statement]
    comment: str = ""
    passed: dict[str, str] = field(default_factory=dict)  # The kernel's own parameters that it needs, as declared.
    text: str = ""  # The whole definition, if it is not made of statements.
    is_overload: bool = False  # It keeps its name, which another has too.


def statements(block: list[Statement]) -> Iterator[Statement]:
    """Outer before inner, in the order of the text."""
    pending = block[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        for inner in reversed(statement.blocks):
            pending += inner[::-1]


def reachable(roots: Iterable[Term]) -> list[Term]:
    """Each term once, after its arguments."""
    found = set(roots)
    pending = list(found)
    while pending:
        for arg in pending.pop().args:
            if arg not in found:
                found.add(arg)
                pending.append(arg)
    return sorted(found, key=lambda term: term.number)


def terms_in(block: list[Statement]) -> list[Term]:
    return reachable(term for statement in statements(block) for term in statement.terms)


def alike(a: Term, b: Term) -> bool:
    same_node = (a.op, a.type, a.extra, len(a.args)) == (b.op, b.type, b.extra, len(b.args))
    return same_node and all(map(alike, a.args, b.args))
