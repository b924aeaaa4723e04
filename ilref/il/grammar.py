"""The syntax of instructions and registers, as their records give it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache

from ilref.il.syntax import Statement, SuffixValue
from ilref.spec import shapes
from ilref.spec.shapes import Instruction, InstructionRules, OperandRow, Stage, SuffixRow, from_table
from ilref.spec.store import records

BOUNDARIES = ("func", "endfunc", "endmain", "end")  # No block or macro reaches across one of these.
# Each of these lists is in the order of its token values.
STAGES = ("vs", "ps", "gs", "cs", "hs", "ds")
CLIENTS = (
    *("generic", "opengl", "dx8_ps", "dx8_vs", "dx9_ps", "dx9_vs", "dx10_ps", "dx10_vs", "dx10_gs"),
    *("dx11_ps", "dx11_vs", "dx11_gs", "dx11_cs", "dx11_hs", "dx11_ds"),
)
SCALES = ("x2", "x4", "x8", "d2", "d4", "d8")
# In the order in which they apply.
SOURCE_MODIFIERS = ("invert", "bias", "x2", "sign", *(f"divcomp({by})" for by in (*"yzw", "unknown")), "abs", "clamp")


@dataclass(frozen=True)
class Suffix:
    name: str
    type: str  # flag, choice, integer, fixed (a signed fraction) or lanes.
    spelling: str
    aliases: tuple[str, ...] = ()
    modifier: str = ""  # The record that explains it, which is `_name` unless it lists its own values.
    required: bool = False
    default: SuffixValue | None = None
    needs: str = ""  # Another suffix, without which this one means nothing.
    since: str = ""
    stages: tuple[Stage, ...] = ()
    idle_in: tuple[Stage, ...] = ()
    # Choices.
    values: tuple[str, ...] = ()
    synonyms: dict[str, str] = field(default_factory=dict)  # Other spellings of the values.
    refuses: tuple[str, ...] = ()
    numbered: bool = False  # Its value is the choice's position.
    bare: bool = False  # `_value` may stand for `_name(value)`.
    prefix: str = ""  # What comes before a bare value.
    option: str = ""  # A word that may follow the choice.
    # Numbers.
    step: int = 1
    count: int = 1
    fraction: int = 0  # Bits after the binary point.
    shown: bool = False  # Printed from tokens even when it has its default value.
    # Its place in the tokens: bits `low` to `high` of a word, which hold `code` for a flag.
    word: str = "opcode"
    bits: tuple[int, int] = (0, -1)
    code: int = 1
    option_bit: int = 0

    @property
    def width(self) -> int:
        return self.bits[1] - self.bits[0] + 1

    @property
    def choices(self) -> tuple[SuffixValue, ...]:
        """What each of `values` becomes in a statement."""
        if self.numbered:
            return tuple(range(len(self.values)))
        return tuple(map(float, self.values)) if isinstance(self.default, float) else self.values


@dataclass(frozen=True)
class Number:
    """A number written after the operands."""

    name: str
    type: str  # uint, int, float, or word, whose spelling decides.
    optional: bool = False
    repeated: bool = False
    least: int = 0
    step: int = 1
    form: str = ""  # The punctuation round it, where that is not a comma.
    bits: tuple[int, int] | None = None  # Its place in the opcode word, if it has no word of its own.


@dataclass(frozen=True, eq=False)
class Form:
    """How one instruction is written."""

    record: Instruction
    mnemonic: str
    dsts: tuple[OperandRow, ...]
    srcs: tuple[OperandRow, ...]
    suffixes: dict[str, Suffix]
    numbers: tuple[Number, ...]
    rules: InstructionRules
    is_declaration: bool

    @property
    def declares(self) -> str:
        return self.rules.get("declares", "")

    @property
    def is_readable(self) -> bool:
        """Whether there is so much as a guess at its operands."""
        return any((self.dsts, self.srcs, self.suffixes, self.numbers)) or self.record["status"] != "name-only"

    def source_count(self, suffixes: dict[str, SuffixValue]) -> int:
        return len(self.srcs) + (self.rules["ext_sources"] if "ext" in suffixes else 0)


@dataclass(frozen=True)
class Register:
    record: shapes.Register = field(repr=False)
    spellings: tuple[str, ...]
    writable: bool = False
    indexes: tuple[int, int] = (0, 0)  # The fewest and most pairs of brackets.
    declared_by: tuple[str, ...] = ()
    sample: str = ""
    counted: bool = False
    highest: int = 2**32 - 1  # Of its number.
    highest_in_pixel: int = 2**32 - 1
    most: int = 0  # Elements that a declaration may ask for.

    @property
    def numbered(self) -> bool:
        return self.spellings[0].endswith("#")


# What any instruction with a destination may carry. In tokens they lie outside the instruction's own words.
RESULT_SUFFIXES = (
    Suffix("prec", "lanes", "prec", modifier="_prec", word="prefix"),
    Suffix("scale", "choice", "scale", modifier="scale", values=SCALES, bare=True, word="destination"),
    Suffix("sat", "flag", "sat", modifier="_sat", word="destination"),
)
# Suffixes are read in any order. These are printed before the others, as AMD's tools do.
_LEADING = ("ext", "dynamic", "id", "resource", "sampler", "stage", "usage", "relop", "resourcetype", "coordtype")


def stem(spelling: str) -> str:
    """A register's name without its number."""
    return spelling.rstrip("#0")


def _suffix(row: SuffixRow) -> Suffix:
    spelling = row.get("spelling", row["name"])
    known: dict[str, object] = {"spelling": spelling}
    if "values" not in row:
        known["modifier"] = modifier = row.get("modifier", f"_{spelling or row['name']}")
        if row["type"] == "choice":
            choices = records("modifier")[modifier]["values"]
            known["values"] = [choice["name"] for choice in choices]
            known["synonyms"] = {word: choice["name"] for choice in choices for word in choice.get("spellings", ())}
    return from_table(Suffix, {**known, **row})


def _spellings(record: Instruction | shapes.Register) -> list[str]:
    return record["rules"].get("spellings", [record["name"]]) if "rules" in record else [record["name"]]


@cache
def form(name: str) -> Form:
    record = records("instruction")[name]
    dsts, srcs = (tuple(o for o in record.get("operands", ()) if o["role"] == role) for role in ("dst", "src"))
    is_declaration = record["family"] == "declaration"
    suffixes = [_suffix(entry) for entry in record.get("suffixes", ())]
    suffixes.sort(key=lambda each: _LEADING.index(each.name) if each.name in _LEADING else len(_LEADING))
    if dsts and not is_declaration:
        suffixes = [RESULT_SUFFIXES[0], *suffixes, *RESULT_SUFFIXES[1:]]
    return Form(
        record=record,
        mnemonic=_spellings(record)[0],
        dsts=dsts,
        srcs=srcs,
        suffixes={suffix.name: suffix for suffix in suffixes},
        numbers=tuple(from_table(Number, entry) for entry in record.get("numbers", ())),
        rules=record.get("rules", {}),
        is_declaration=is_declaration,
    )


def form_of(statement: Statement) -> Form:
    return form(statement.record["name"])


@cache
def declarations_of(space: str) -> tuple[Form, ...]:
    """The ways to declare one kind of memory."""
    rules = {name: record.get("rules", {}) for name, record in records("instruction").items()}
    return tuple(form(name) for name in rules if rules[name].get("declares") == space)


@cache
def register(name: str) -> Register:
    record = records("register")[name]
    return from_table(Register, {"record": record, "spellings": [name], **record.get("rules", {})})


@cache
def mnemonics() -> dict[str, str]:
    """The record's name for each way to start an instruction."""
    statements = {name: each for name, each in records("instruction").items() if each.get("construct") != "version"}
    return {word: name for name, record in statements.items() for word in _spellings(record)}


@cache
def register_names() -> dict[str, str]:
    """The record's name for each register's letters, in lower case."""
    return {stem(word).lower(): name for name, record in records("register").items() for word in _spellings(record)}
