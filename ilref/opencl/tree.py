"""The typed tree. Every conversion is written into it, so the emitter knows no rule of C."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from ilref.ir.lazy import lazy
from ilref.opencl.tokens import Token
from ilref.opencl.types import PRIVATE, Type

Number = int | float
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


@dataclass(eq=False, slots=True)
class Variable:
    name: str
    type: Type
    at: Token
    space: str = PRIVATE
    const: bool = False
    align: int = 1
    writes: int = 0  # Assignments in the text, apart from its initial value.
    addressed: bool = False
    initial: list[tuple[int, Expression]] | None = None  # Byte offsets and values. What they leave out is zero.
    writable_image: bool = False
    undefined: bool = False  # Only declared, with `extern`.


class Counting(NamedTuple):
    """Of a `for` that only its step changes the counter of, and that has no `break` or `continue`."""

    counter: Variable
    start: Expression
    most_unrolled: int | None  # Trips, if the source asks for that.


@dataclass(eq=False)
class Function:
    name: str
    result: Type
    parameters: list[Variable]
    at: Token
    is_kernel: bool = False
    in_library: bool = False
    group_size: tuple[int, ...] = ()
    make_body: Callable[[], Block] | None = None  # A built-in's body is typed only when a kernel reaches it.
    calls: dict[Function, Token] = field(default_factory=dict)

    @lazy
    def body(self) -> Block:
        assert self.make_body
        return self.make_body()


@dataclass(eq=False, slots=True)
class Expression:
    type: Type
    at: Token


@dataclass(eq=False, slots=True)
class Constant(Expression):
    values: tuple[Number, ...]  # One for each element.


@dataclass(eq=False, slots=True)
class Name(Expression):
    variable: Variable


@dataclass(eq=False, slots=True)
class Dereference(Expression):
    pointer: Expression
    align: int


@dataclass(eq=False, slots=True)
class Member(Expression):
    base: Expression
    offset: int
    const: bool = False


@dataclass(eq=False, slots=True)
class Swizzle(Expression):
    base: Expression
    lanes: tuple[int, ...]


@dataclass(eq=False, slots=True)
class Lane(Expression):
    """`vector[index]`."""

    base: Expression
    index: Expression


@dataclass(eq=False, slots=True)
class Address(Expression):
    operand: Expression


@dataclass(eq=False, slots=True)
class Convert(Expression):
    """Element by element, or from a scalar to a vector of that scalar."""

    operand: Expression


@dataclass(eq=False, slots=True)
class Reinterpret(Expression):
    operand: Expression


@dataclass(eq=False, slots=True)
class Unary(Expression):
    operator: str  # "-" or "~".
    operand: Expression


@dataclass(eq=False, slots=True)
class Binary(Expression):
    """Both sides have one type, except that a pointer takes a number of bytes, and a shift a `uint` count."""

    operator: str
    left: Expression
    right: Expression


@dataclass(eq=False, slots=True)
class Logical(Expression):
    operator: str  # "&&" or "||", of scalars.
    operands: list[Expression]


@dataclass(eq=False, slots=True)
class Choice(Expression):
    """A vector condition holds masks, with elements as large as the result's."""

    condition: Expression
    chosen: Expression
    otherwise: Expression


@dataclass(eq=False, slots=True)
class Compose(Expression):
    parts: list[Expression]


@dataclass(eq=False, slots=True)
class Current(Expression):
    """What the target of a compound assignment holds."""


@dataclass(eq=False, slots=True)
class Assign(Expression):
    target: Expression
    value: Expression
    current: Current | None = None
    gives_old: bool = False


@dataclass(eq=False, slots=True)
class Sequence(Expression):
    """A comma expression, or a compound literal, which is its variable after a declaration."""

    first: list[Statement]
    last: Expression


@dataclass(eq=False, slots=True)
class Call(Expression):
    function: Function
    arguments: list[Expression]
    lanes: int = 1  # More than one when a function of scalars is applied to each element.


@dataclass(eq=False, slots=True)
class Intrinsic(Expression):
    name: str
    text: str
    arguments: list[Expression]


@dataclass(eq=False, slots=True)
class Statement:
    at: Token


@dataclass(eq=False, slots=True)
class Evaluate(Statement):
    expression: Expression


@dataclass(eq=False, slots=True)
class Declare(Statement):
    variable: Variable


@dataclass(eq=False, slots=True)
class Reveal(Statement):
    """For the debugger: the variable that had the same name has gone out of scope."""

    variable: Variable


@dataclass(eq=False, slots=True)
class Block(Statement):
    statements: list[Statement]


@dataclass(eq=False, slots=True)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement | None = None
    is_scope: bool = True  # False for the test that skips statements during a `goto`.


@dataclass(eq=False, slots=True)
class Loop(Statement):
    condition: Expression | None
    body: Statement
    step: Expression | None = None
    tests_first: bool = True
    continued: bool = False
    broken: bool = False
    counting: Counting | None = None


@dataclass(eq=False, slots=True)
class Switch(Statement):
    value: Expression
    body: Block


@dataclass(eq=False, slots=True)
class Case(Statement):
    value: int | None  # None for `default`.


@dataclass(eq=False, slots=True)
class Break(Statement):
    pass


@dataclass(eq=False, slots=True)
class Continue(Statement):
    pass


@dataclass(eq=False, slots=True)
class Return(Statement):
    value: Expression | None


@dataclass(eq=False, slots=True)
class Label(Statement):
    name: str


@dataclass(eq=False, slots=True)
class Goto(Statement):
    name: str


def returns(statement: Statement | None) -> bool:
    """Whether the text plainly never goes past the end of this statement."""
    while isinstance(statement, Block) and statement.statements:
        statement = statement.statements[-1]
    if isinstance(statement, If):
        return returns(statement.then) and returns(statement.otherwise)
    return isinstance(statement, Return)
