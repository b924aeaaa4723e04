"""What an instruction holds besides its arguments. The table in `ops` says which class goes with each operation."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from ilref.ir.memory import Memory

LANES = "xyzw"
SourceLane = tuple[int, int, int]  # Of an IL instruction: the source, which of its registers, and the lane.
ATOMIC_UPDATES = (
    *("add", "sub", "rsub", "min", "max", "umin", "umax", "and", "or", "xor"),
    *("xchg", "cmpxchg", "inc", "dec", "mskor"),
)


class Variable(NamedTuple):
    """A 32-bit cell of each work-item, such as `r3.x`. Only variables carry data out of a block."""

    name: str


class Modifiers(NamedTuple):
    """What an ALU operation does for free. In order: absolute value, negation, the operation, scale, clamp."""

    negate: int = 0  # Bit k stands for argument k.
    absolute: int = 0
    scale: float = 1.0  # 1, 2, 4 or 0.5.
    clamp: bool = False

    @property
    def on_arguments(self) -> bool:
        return bool(self.negate or self.absolute)

    @property
    def on_result(self) -> bool:
        return self.scale != 1 or self.clamp

    def if_any(self) -> Modifiers | None:
        """As an instruction's `attrs`, where doing nothing is spelt None."""
        return self if self != NO_MODIFIERS else None


NO_MODIFIERS = Modifiers()


class Access(NamedTuple):
    """Component k of an access is at byte `index * stride + offset + k * size`, rounded down to `size`.

    The sum does not wrap, so a huge index is out of range. A load has a result, and a store an argument, for each
    of `components`.
    """

    memory: Memory
    stride: int
    offset: int = 0
    components: tuple[int, ...] = (0,)
    size: int = 4  # 1, 2 or 4 bytes; a small load is zero-extended.
    # For `atomic`, one of ATOMIC_UPDATES. On R700's LDS, a load may be a "transpose" and a store "absolute".
    update: str = ""


class Fetch(NamedTuple):
    """The fixed fields of a texture operation."""

    image: Memory | None = None  # A resource or a typed UAV. A derivative has none.
    sampler: int = 0
    normalized: tuple[bool, ...] = (False,) * 4  # For each coordinate.
    offset: tuple[int, ...] = (0, 0, 0)  # In half texels.
    mode: int = 0  # INST_MOD: the channel of a gather, or 1 for fine gradients.


class Input(NamedTuple):
    """A lane of something that is in a register when the work-item starts."""

    name: str  # "position", "face", "weights", "vertex", "local_id", "group_id", "timer", "v3", or in a listing "R3".
    lane: int


class Form(NamedTuple):
    """How an IL instruction that is still whole was written. The last three fields follow from the others."""

    mask: str
    operands: int  # How many sources it has.
    suffixes: tuple[tuple[str, Hashable], ...] = ()
    constants: tuple[tuple[SourceLane, int], ...] = ()  # The literals that its operation treats specially.
    arguments: tuple[SourceLane, ...] = ()
    lanes: tuple[int, ...] = ()  # For each result, the first lane of the destination that takes it.
    reads: tuple[frozenset[int], ...] = ()  # For each result, the arguments that it depends on.


class Callee(NamedTuple):
    function: int


class Neighbour(NamedTuple):
    """The work-item whose column differs by an XOR with `flip`."""

    flip: int


class Assumption(NamedTuple):
    """Why a value is ilref's choice: a short swizzle left its lane out, or it is a `_centered` position.

    Or it is half of a 64-bit number, which nothing else shows once `dmov` or `_neg` has become work on words.
    """

    reason: str  # "swizzle", "centered", "double" or "int64".
    column: int = 0
    lane: int = 0
    selector: str = ""  # What is read for the lane.


class Mark(NamedTuple):
    """A note for the debugger, which stays where it is through every rewrite.

    "step" starts an instruction. "repeat" opens a loop's body, and is a step on every trip but the first. "write" has
    the `name` of a register's lane, and the new value as its argument. "push" has the `name` of a kind of mask-stack
    entry, and is matched by a "pop" later in the text.
    """

    kind: str
    name: str = ""
    place: tuple[int, ...] = ()  # In machine code: the CF instruction, then the bundle or fetch in its clause.
    depth: int = 0  # Of the mask stack; filled in before a run.


class Check(NamedTuple):
    """What the sanitizer says depends on a value that was never written."""

    use: str


class Sieve(NamedTuple):
    """The operation on bits that the sanitizer follows byte by byte."""

    operation: str


class Shadow(NamedTuple):
    """The sanitizer's twin of an access."""

    access: Access
    first_origin: int = 0


Attributes = (
    Variable
    | Modifiers
    | Access
    | Fetch
    | Input
    | Form
    | Memory
    | Callee
    | Neighbour
    | Assumption
    | Mark
    | Check
    | Sieve
    | Shadow
)
