"""Notes that the lowering and the lifter leave for the debugger. A program for an ordinary run has none."""

from typing import Any, NamedTuple


class Mark(NamedTuple):
    """The `attrs` of a `mark` instruction, which stays where it is through every rewrite.

    "step" starts an instruction. In machine code its detail is the number of a CF instruction, with that of a bundle
    or fetch in its clause. "repeat" opens a loop's body, and is a step on every trip but the first. "write" has the
    name of a register's lane, and the new value as its argument. "push" has the kind of a mask-stack entry, and is
    matched by a "pop" later in the text.
    """

    kind: str
    detail: Any = None
