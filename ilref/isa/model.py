"""A machine program, between its bytes and its listing. An `op` is the name of an ISA record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ilref.errors import Diagnostic
from ilref.ir.attributes import LANES, Access, Input
from ilref.ir.interface import Interface
from ilref.ir.memory import Memory
from ilref.ir.symbols import Symbol
from ilref.spec.chips import Chip

# Values of `Source.sel`. 0 to 127 are GPRs, of which the last four are T3 to T0.
GPRS, FIRST_TEMPORARY = 128, 124
KCACHE = (128, 160, 256, 288)  # The first of the 32 selectors of each set.
QUEUE_A, QUEUE_B, QUEUE_A_POP, QUEUE_B_POP = 219, 220, 221, 222
LDS_DIRECT = (223, 224)
TIME_HI, TIME_LO = 227, 228
HW_WAVE_ID, SE_ID = 231, 233
ZERO, LITERAL, PV, PS = 248, 253, 254, 255
CONSTANT_FILE = 256  # R600 and R700 only.
PARAMETERS = 448  # From Evergreen on.
# The bits that a selector stands for.
INLINE = {
    244: 0,
    245: 0x3FF00000,
    246: 0,
    247: 0x3FE00000,
    248: 0,
    249: 0x3F800000,
    250: 1,
    251: 0xFFFFFFFF,
    252: 0x3F000000,
}

# Values of `Alu.index_mode`; 0 to 3 are the lanes of AR.
INDEX_LOOP, INDEX_SHARED, INDEX_SHARED_AR = 4, 5, 6
# Values of a swizzle field such as `dst_sel_x`; 0 to 3 are x to w.
SEL_0, SEL_1, SEL_MASK = 4, 5, 7
OMOD_SCALES = (1.0, 2.0, 4.0, 0.5)
UNITS, T_UNIT = "xyzwt", 4

MAX_INSTRUCTIONS = 1_000_000

# A field that `fields` leaves out is 0, except for these.
DEFAULTS = {"barrier": 1, "padding": 0x0DEADFEC} | {
    f"{prefix}_{lane}": number for prefix in ("sel", "src_sel", "dst_sel") for number, lane in enumerate(LANES)
}


class Source(NamedTuple):
    sel: int
    chan: int = 0
    neg: bool = False
    abs: bool = False
    rel: bool = False  # Indexed as the instruction's `index_mode` says.


class Watch(NamedTuple):
    """An access to an `x#` array. It is in no byte of the code, and only lets a run warn."""

    access: Access
    writes: bool
    size: int  # Of the array, in bytes.
    line: int
    source: int | None = None  # The operand that is its index. None, for the move that clears an unwritten word.


@dataclass(slots=True, eq=False)
class Alu:
    """One slot of a bundle. No field names its unit: `opcodes.units` works that out, as the hardware does."""

    op: str
    sources: tuple[Source, ...] = ()  # Those that the opcode ignores may be left out.
    gpr: int = 0
    chan: int = 0
    write: bool = True  # An opcode with three sources always writes, and an LDS opcode never does.
    line: int = 0
    rel: bool = False
    clamp: bool = False
    omod: int = 0
    bank_swizzle: int = 0
    index_mode: int = 0
    pred_sel: int = 0  # 2 runs where the predicate is false, and 3 where it is true.
    update_exec_mask: bool = False
    update_pred: bool = False
    lds_offset: int = 0
    fog_merge: bool = False
    unit: int | None = None  # Where a listing puts it, which the hardware may not agree with.
    watches: tuple[Watch, ...] = ()


@dataclass(slots=True, eq=False)
class Bundle:
    ops: list[Alu]  # In the order x y z w t.
    literals: tuple[int, ...] = ()  # A source whose `sel` is LITERAL picks one with its `chan`.


@dataclass(slots=True, eq=False)
class Fielded:
    """An instruction whose fields have the manuals' names in lower case and hold the bits as stored.

    So `burst_count`, `elem_size` and `mega_fetch_count` are one less than the quantity. `words.py` lists the fields.
    """

    op: str
    fields: dict[str, int] = field(default_factory=dict)
    line: int = 0
    watches: tuple[Watch, ...] = field(default=(), kw_only=True)

    def __getitem__(self, name: str) -> int:
        return self.fields[name] if name in self.fields else DEFAULTS.get(name, 0)

    def swizzle(self, prefix: str) -> tuple[int, ...]:
        return tuple(self[f"{prefix}_{lane}"] for lane in LANES)


@dataclass(slots=True, eq=False)
class FetchOp(Fielded):
    """An instruction of a fetch clause: a texture, vertex, memory or GDS opcode."""


@dataclass(slots=True, eq=False)
class Cf(Fielded):
    """A control-flow instruction with its clause, if it has one.

    The `addr` of a branch is an index into `Code.cf`, where ALU_EXTENDED is an entry of its own. The `addr` and `count`
    of a clause may be left to the encoder.
    """

    bundles: list[Bundle] = field(default_factory=list)
    fetches: list[FetchOp] = field(default_factory=list)


@dataclass(eq=False)
class Code:
    chip: Chip
    cf: list[Cf]
    interface: Interface | None = None  # None leaves it to be inferred from the instructions.
    gprs: int | None = None  # None leaves these two to be counted.
    stack_size: int | None = None
    lds_bytes: int = 0  # What a listing's settings say, for code with no interface.
    # What the launch puts in each (GPR, lane). None means `conventions.entry_registers`.
    entry: dict[tuple[int, int], Input] | None = None
    # The program's own name for a memory that the hardware knows by another: {"g": "uav0"} on R700.
    memories: dict[Memory, Memory] = field(default_factory=dict)
    # For a VFETCH that does not follow `conventions`: the memory of its buffer number, and the bytes for each index.
    buffers: dict[int, tuple[Memory, int]] = field(default_factory=dict)
    as_written: bool = False  # Run it even if it breaks the rules for read ports.
    data: dict[int, bytes] = field(default_factory=dict)  # Bytes that belong to no instruction, by offset.
    stage: str | None = None  # What a listing or container says, when there is no interface.
    warnings: list[Diagnostic] = field(default_factory=list)
    symbols: list[Symbol] = field(default_factory=list)
    heading: list[str] = field(default_factory=list)  # The comments that state the symbols, or a whole Wii U header.

    def bundles(self) -> Iterator[Bundle]:
        return (bundle for cf in self.cf for bundle in cf.bundles)

    def fetches(self) -> Iterator[FetchOp]:
        return (fetch for cf in self.cf for fetch in cf.fetches)

    def instructions(self) -> Iterator[Cf | Alu | FetchOp]:
        """Everything that has a `line`, in the order of the listing."""
        for cf in self.cf:
            yield cf
            for bundle in cf.bundles:
                yield from bundle.ops
            yield from cf.fetches


def swizzle_fields(prefix: str, selectors: tuple[int, ...] | list[int]) -> dict[str, int]:
    """The fields `prefix_x`, `prefix_y`, ... with these values."""
    return {f"{prefix}_{lane}": selector for lane, selector in zip(LANES, selectors, strict=False)}
