"""The table of operations: each one's tiers, types, effect and attributes.

The structural operations and the primitives are written out here. A machine operation comes from its ISA record, and
`il.NAME` is the IL instruction of that name, still whole.

In a primitive, an `f32` argument or result has denormals flushed to zero of the same sign. A result counts as denormal
if it is below FLT_MIN after rounding to 24 bits, as on the GPU and in x86's flush-to-zero mode. Other types are taken
as they are, and a value may be used as any type of its width.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, Flag, auto
from functools import cache

from ilref.ir import attributes
from ilref.ir.attributes import Access, Attributes, Fetch, Form, Modifiers, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.memory import Memory
from ilref.spec.store import records


class Tier(Flag):
    WHOLE = auto()  # As the author wrote it: `switch`, early returns, and instructions that take several operations.
    MACHINE = auto()
    PRIMITIVE = auto()
    ABOVE_PRIMITIVE = WHOLE | MACHINE
    ANY = WHOLE | MACHINE | PRIMITIVE


class Effect(Enum):
    NONE = auto()
    READS = auto()  # Its results depend on what its attributes name, which may change.
    WRITES = auto()  # It stays, and stays in order, even when nothing uses a result.


@dataclass(slots=True, eq=False, repr=False)
class Operation:
    """`args` and `results` have a type for each word, or are None where the attributes say how many there are."""

    name: str
    tiers: Tier
    args: tuple[str, ...] | None = ()
    results: tuple[str, ...] | None = ()
    attrs: type[Attributes] | None = None
    effect: Effect = Effect.NONE
    commutative: bool = False  # In its first two arguments.
    neutral: int | None = None  # x op k = x.
    absorbing: int | None = None  # x op k = k.
    is_arithmetic: bool = False  # It is one of `PRIMITIVES`.
    # These follow from the others. Every pass asks for them, and a property would be slower.
    is_alu: bool = field(init=False)
    has_effect: bool = field(init=False)
    has_one_result: bool = field(init=False)
    arg_types: tuple[str, ...] = field(init=False)
    result_type: str = field(init=False)
    signed_arguments: int = field(init=False)  # A bit for each argument that can take negation and absolute value.

    def __post_init__(self) -> None:
        self.is_alu, self.has_effect = self.attrs is Modifiers, self.effect is Effect.WRITES
        self.has_one_result = len(self.results or ()) == 1
        self.arg_types, self.result_type = self.args or (), self.results[0] if self.results else "u32"
        signed = (k for k, kind in enumerate(self.arg_types) if kind in ("f32", "f64.high") or self.name == "MOV")
        self.signed_arguments = sum(1 << k for k in signed)

    @property
    def is_on_whole_numbers(self) -> bool:
        return {*self.arg_types, self.result_type} <= {"u32", "i32", "bool"}

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return operation, (self.name,)


_TABLE: dict[str, Operation] = {}
_WORD = ("u32",)


def _define(
    name: str,
    tiers: Tier,
    attrs: type[Attributes] | None = None,
    args: tuple[str, ...] | None = (),
    results: tuple[str, ...] | None = (),
    effect: Effect = Effect.WRITES,
) -> Operation:
    return _TABLE.setdefault(name, Operation(name, tiers, args, results, attrs, effect))


GET = _define("get", Tier.ANY, Variable, results=_WORD, effect=Effect.READS)
SET = _define("set", Tier.ANY, Variable, _WORD)
BREAK = _define("break", Tier.ANY)
CONTINUE = _define("continue", Tier.ANY)
LEAVE = _define("leave", Tier.WHOLE, Variable)  # Goes to the end of the `Switch` with that label.
CALL = _define("call", Tier.ABOVE_PRIMITIVE, attributes.Callee)
LOAD = _define("load", Tier.ANY, Access, None, None, Effect.READS)
STORE = _define("store", Tier.ANY, Access, None)
ATOMIC = _define("atomic", Tier.ANY, Access, _WORD * 3, _WORD)  # The index, a and b; gives the old word.
BARRIER = _define("barrier", Tier.ANY)
FENCE = _define("fence", Tier.ABOVE_PRIMITIVE)
INPUT = _define("input", Tier.ABOVE_PRIMITIVE, attributes.Input, results=_WORD, effect=Effect.READS)
DISCARD = _define("discard", Tier.ABOVE_PRIMITIVE, args=_WORD)
EXPORT = _define("export", Tier.ABOVE_PRIMITIVE, Memory, _WORD * 4)
ASSUMED = _define("assumed", Tier.ABOVE_PRIMITIVE, attributes.Assumption, _WORD, _WORD, Effect.NONE)
# What the long sequence of `ddiv` comes to, for the engines alone. Each double is two words.
QUOTIENT = _define("quotient", Tier.MACHINE, args=_WORD * 4, results=_WORD * 2, effect=Effect.NONE)
# A work-item's place in the launch: its pixel, or its group and its number in the group.
ROW = _define("row", Tier.PRIMITIVE, results=_WORD, effect=Effect.NONE)
COLUMN = _define("column", Tier.PRIMITIVE, results=_WORD, effect=Effect.NONE)
FIRST_COLUMN = _define("first_column", Tier.PRIMITIVE, results=_WORD, effect=Effect.NONE)  # Of its wavefront.
SHUFFLE = _define("shuffle", Tier.PRIMITIVE, attributes.Neighbour, _WORD, _WORD, Effect.NONE)
# Only the debugger's programs have `mark`, and only the sanitizer's the rest.
MARK = _define("mark", Tier.ANY, attributes.Mark, None)
UNWRITTEN = _define("unwritten", Tier.ANY, results=_WORD, effect=Effect.NONE)
READING = _define("reading", Tier.ANY, Variable, _WORD, _WORD, Effect.NONE)
CHECK = _define("check", Tier.PRIMITIVE, attributes.Check, _WORD)
RECALL = _define("recall", Tier.PRIMITIVE, attributes.Shadow, _WORD, None)
SIFT = _define("sift", Tier.PRIMITIVE, attributes.Sieve, _WORD * 4, _WORD, Effect.READS)  # Two words and their shadows.
REMEMBER = _define("remember", Tier.PRIMITIVE, attributes.Shadow, None)

JUMPS = frozenset({BREAK, CONTINUE, LEAVE})
WRITES = frozenset({STORE, ATOMIC})
ACCESSES = WRITES | {LOAD}

_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "both", "either", "eq", "ne"}
_NEUTRAL = dict.fromkeys(("add", "sub", "or", "xor", "shl", "lshr", "ashr", "umax", "either"), 0)
_NEUTRAL |= {"mul": 1, "udiv": 1, "both": 1, "and": ALL_ONES, "umin": ALL_ONES}
_ABSORBING = {"mul": 0, "umulh": 0, "and": 0, "both": 0, "or": ALL_ONES, "either": 1}
_CONVERTIBLE = (("i32", "f32"), ("u32", "f32"), ("i32", "f64"), ("u32", "f64"), ("f32", "f64"))
# The names, the types of the arguments, and the type of the result.
_SIGNATURES = (
    ("add sub mul and or xor shl lshr udiv urem umulh umin umax", "u32 u32", "u32"),
    ("ashr smulh smin smax", "i32 i32", "i32"),
    ("popcount clz fneg fabs", "u32", "u32"),
    ("eq ne ult ule", "u32 u32", "bool"),
    ("slt sle", "i32 i32", "bool"),
    ("both either differ", "bool bool", "bool"),
    ("not", "bool", "bool"),
    ("fadd fsub fmul fdiv", "f32 f32", "f32"),
    ("fsqrt ffloor fceil ftrunc fround", "f32", "f32"),
    ("ffma", "f32 f32 f32", "f32"),
    ("feq fne flt fle", "f32 f32", "bool"),
    ("dadd dsub dmul ddiv dcopysign", "f64 f64", "f64"),
    ("dsqrt dfloor dceil dtrunc dround dneg dabs", "f64", "f64"),
    ("dfma", "f64 f64 f64", "f64"),
    ("deq dne dlt dle", "f64 f64", "bool"),
    ("low high", "f64", "u32"),
    ("pack", "u32 u32", "f64"),
    ("select", "bool u32 u32", "u32"),
    ("dselect", "bool f64 f64", "f64"),
    *((f"{a}_to_{b}", a, b) for pair in _CONVERTIBLE for a, b in (pair, pair[::-1])),
)
PRIMITIVES = {
    name: Operation(
        name,
        Tier.PRIMITIVE,
        tuple(args.split()),
        (result,),
        commutative=name in _COMMUTATIVE,
        neutral=_NEUTRAL.get(name),
        absorbing=_ABSORBING.get(name),
        is_arithmetic=True,
    )
    for names, args, result in _SIGNATURES
    for name in names.split()
}
_TABLE |= PRIMITIVES


@cache
def word_types(kind: str) -> tuple[str, ...]:
    """The type of each 32-bit word that a type of the operation language fills."""
    scalar, _, count = kind.partition("x")
    return (("f64.low", "f64.high") if scalar == "f64" else (scalar,)) * int(count or 1)


def operation(name: str) -> Operation:
    """There is one object for each name, so operations are compared with `is`. Raises `KeyError` if there is none."""
    return _TABLE.get(name) or _TABLE.setdefault(name, _from_record(name))


def _from_record(name: str) -> Operation:
    if name.removeprefix("il.") != name and name.removeprefix("il.") in records("instruction"):
        return Operation(name, Tier.WHOLE, None, None, Form)
    record = records("isa")[name]
    args = tuple(word for kind in record["sources"].values() for word in word_types(kind))
    results = tuple(word for kind in record["results"].values() for word in word_types(kind))
    if record["field"] in ("tex", "rat"):
        return Operation(name, Tier.ABOVE_PRIMITIVE, args, results, Fetch, Effect.READS if results else Effect.WRITES)
    return Operation(name, Tier.ABOVE_PRIMITIVE, args, results, Modifiers, commutative=record.get("commutative", False))
