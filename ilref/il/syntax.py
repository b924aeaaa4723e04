"""A kernel as the readers leave it. Text and tokens give the same statements."""

from __future__ import annotations

from dataclasses import dataclass, field

from ilref.errors import Diagnostic
from ilref.spec.chips import Chip
from ilref.spec.shapes import Instruction

# True for a bare suffix, else its argument, or a tuple of several. Words are in lower case.
SuffixValue = bool | int | float | str | tuple[int | float | str, ...]


@dataclass(slots=True, frozen=True)
class Index:
    """What stands in brackets: a constant, plus lane `base.lanes[0]` of a register if there is one."""

    offset: int = 0
    base: Operand | None = None


@dataclass(slots=True, unsafe_hash=True)
class Operand:
    """Shared, and so never changed. A frozen one would take four times as long to make."""

    register: str  # The name of its record: "r#", "cb#", "g", "vWinCoord".
    number: int = 0
    indexes: tuple[Index, ...] = ()
    # Always four characters. A source selects from "xyzw01"; a destination has its own letter, "_", "0" or "1".
    lanes: str = "xyzw"
    selectors: int = 4  # How many a source was written with; the last has been repeated to make four.
    negate: str = ""  # The lanes of `_neg`, which are positions after the swizzle.
    # Among invert, bias, x2, sign, divcomp(y), divcomp(z), divcomp(w), abs and clamp. `_bx2` is bias and x2.
    modifiers: tuple[str, ...] = ()
    column: int = field(default=0, compare=False)

    @property
    def declared_size(self) -> int:
        """In a declaration, the 4 of `cb0[4]` and of `sr4`."""
        return self.indexes[0].offset if self.indexes else self.number


@dataclass(slots=True)
class Statement:
    """Statements that were written alike share their parts, so a part is replaced and not changed."""

    record: Instruction
    # By name, without the underscore: {"zeroop": "infinity", "sat": True, "scale": "d2", "id": 1}.
    suffixes: dict[str, SuffixValue] = field(default_factory=dict)
    dsts: tuple[Operand, ...] = ()
    srcs: tuple[Operand, ...] = ()
    numbers: tuple[int, ...] = ()  # Labels, sizes and the bits of literals, as unsigned words.
    line: int = field(default=0, compare=False)
    column: int = field(default=0, compare=False)
    spellings: tuple[str, ...] = field(default=(), compare=False)  # The numbers as the author wrote them.
    faulty: bool = False  # Has been reported, and may lack parts. No `Module` holds such a statement.
    # Most statements are plain: they write a temporary from temporaries and literals, with no operand modified, and
    # name no memory. Those have their first word and their mask here, which is all that most checks depend on.
    pattern: str = field(default="", compare=False)

    @property
    def name(self) -> str:
        return self.record["name"]

    def copy_on(self, line: int) -> Statement:
        return Statement(
            self.record,
            self.suffixes,
            self.dsts,
            self.srcs,
            self.numbers,
            line,
            self.column,
            self.spellings,
            self.faulty,
            self.pattern,
        )


@dataclass(slots=True)
class Block:
    """A conditional, loop or switch. The body of a switch holds its `case` and `default` statements in place."""

    head: Statement
    body: list[Node] = field(default_factory=list)
    otherwise: list[Node] = field(default_factory=list)
    else_line: int = field(default=0, compare=False)
    end_line: int = field(default=0, compare=False)


Node = Statement | Block


@dataclass(slots=True)
class Module:
    """A checked kernel: macros expanded, blocks nested, and declarations gathered from wherever they stood."""

    stage: str  # "ps", "cs", "vs", "gs", "hs" or "ds".
    chip: Chip
    declarations: list[Statement]
    main: list[Node]
    functions: dict[int, list[Node]]
    lines: list[str]  # The source, or for tokens their canonical text; `Statement.line` counts from 1.
    warnings: list[Diagnostic]
