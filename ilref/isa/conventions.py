"""What the hardware leaves to the driver, and so what the compiler and the lifter must agree on.

Addresses are those below; a word is 4 bytes and a row 16.

- **cbN** is kcache bank N, or VFETCH from `buffer_id`, by row. **icb** is a spare cbN, named in
  `Code.memories`, as is a UAV whose own number the chip lacks.
- **iN**, raw or structured, is VFETCH from buffer N, by word. The fetch's `offset` adds bytes, and with
  `use_const_fields` selector k reads the k-th word from there.
- **uavN** is read like iN, and written with RAT N, by word: STORE_RAW or STORE_DWORD takes word k from lane k for each
  bit of `comp_mask`. Cayman's STORE_BYTE and STORE_SHORT count in their own size. A buffer's size is rounded up to
  whole words. A typed UAV is written by STORE_TYPED, with the coordinates in `index_gpr`.
- **A typed iN or uavN** is read from resource `buffer_id`, by element: with VFETCH if it is a buffer, or else with LD.
- **A RAT atomic** has its operand in x. The comparand of CMPXCHG, and the mask of MSKOR, are in `comparand_lane`. An
  _RTN opcode puts the old word in the slot that y names, of one buffer for all RATs: ATOMIC_RETURN to a VFETCH.
- **g** is MEM_EXPORT and RD_SCATTER, by word: `array_base` plus the index. R600 reads with MEM_EXPORT of type 2 or 3.
  R700 has one such memory, so its UAV goes there too, and `Code.memories` says so.
- **scratch** is MEM_SCRATCH and RD_SCRATCH, by row; `Interface.sizes` has its size. The compiler puts each **xN** there
  or in GPRs. **p** is MEM_REDUCTION and RD_REDUC, by row; from Evergreen it is a spare RAT, named in `Code.memories`.
- **gds** is a GDS opcode whose source swizzle gives the byte address, then the operands. The old word is selector 0.
  With `alloc_consume` the memory is **counterN**, where N is `uav_id`.
- **lds** on R700: LOCAL_DS_WRITE puts selector k at word `dst_index + k` of the work-item's own `dst_stride` words.
  Its number is that in the group with `simd_wave_rel`, and otherwise that in the wavefront.
  LOCAL_DS_READ takes the owner from selector x and the word from selector y plus `rd_offset`. These chips have no
  barrier opcode, so a control-flow NOP that does not end the program stands for one.
- **sr** n is GPR n, relative, with INDEX_SHARED. The **timer** is TIME_LO and TIME_HI, or is listed in `Code.entry`.
- **oN** is pixel export N. A pixel kernel with no output ends with an export that writes no lane. In a
  vertex kernel, `Code.memories` says which output each POS and PARAM export is.
- **vN** of a vertex is in a GPR after CALL_FS, and R0 has the vertex's number in x and the instance's in w. From
  Evergreen on, a pixel's **vN** is ParamN, and R0 has the weights: with perspective in x and y, without in z and w.
"""

from functools import cache
from typing import NamedTuple

from ilref.ir.attributes import Input
from ilref.ir.memory import Kind, Memory
from ilref.ir.ops import word_types
from ilref.spec.store import records

CONSTANT_BUFFERS = 128
ATOMIC_RETURN = 165
RATS = 12
NARROW = 1 << 24  # What the 24-bit multiplier takes.
ANY_GROUPS = 1 << 32  # The `most_groups` of code that counts on no limit.
WAVE_SLOTS = 256  # The values of HW_WAVE_ID on one shader engine.
# OpenCL kernels keep all global memory in UAV 11, and AMD's compiler reads it through several buffer numbers.
_BUFFERS = (
    {Memory(Kind.RESOURCE, n): n for n in range(CONSTANT_BUFFERS)}
    | {Memory(Kind.CONSTANTS, n): CONSTANT_BUFFERS + n for n in range(16)}
    | {Memory(Kind.UAV, n): 154 + n for n in range(11)}
    | {Memory(Kind.UAV, 11): 173}
)
_MEMORIES = {number: memory for memory, number in _BUFFERS.items()}
_MEMORIES |= dict.fromkeys((*range(144, 154), 174, 175), Memory(Kind.UAV, 11))
ATOMIC_RETURNS = range(ATOMIC_RETURN, 173)

# An opcode with three sources must write. These unallocated GPRs take what nobody wants, from x-w and from t.
DISCARD_VECTOR, DISCARD_T = 123, 122

# The opcode for each update of an IR `atomic`, after `LDS_`, `GDS_` or `RAT_`, and before `_RET` or `_RTN`.
_COMMON_UPDATES = {update: update.upper() for update in ("add", "sub", "rsub", "and", "or", "xor", "xchg", "mskor")} | {
    "min": "MIN_INT",
    "max": "MAX_INT",
    "umin": "MIN_UINT",
    "umax": "MAX_UINT",
}
SHARE_UPDATES = _COMMON_UPDATES | {"cmpxchg": "CMP_XCHG", "inc": "INC", "dec": "DEC"}
RAT_UPDATES = _COMMON_UPDATES | {"cmpxchg": "CMPXCHG_INT", "inc": "INC_UINT", "dec": "DEC_UINT"}


def buffer_id(memory: Memory) -> int:
    """The buffer or resource number through which fetches read iN, cbN or uav0 to uav11."""
    return _BUFFERS[memory]


def buffer_memory(number: int) -> Memory | None:
    return _MEMORIES.get(number)


def buffer_stride(memory: Memory) -> int:
    """Bytes for each index of a VFETCH."""
    return 16 if memory.kind in (Kind.CONSTANTS, Kind.IMMEDIATE) else 4


def comparand_lane(family: str) -> int:
    return 2 if family == "cayman" else 3


def entry_registers(stage: str) -> dict[tuple[int, int], Input]:
    """What is in each (GPR, lane) at the start. A compiler adds each vN that the kernel reads, wherever it likes."""
    if stage == "cs":
        return {
            (gpr, lane): Input(name, lane) for gpr, name in enumerate(("local_id", "group_id")) for lane in range(3)
        }
    return {(0, lane): Input("position" if stage == "ps" else "vertex", lane) for lane in range(4)}


class Part(NamedTuple):
    """One slot of an operation, as indices into the `args` and `results` of its IR instruction."""

    sources: tuple[int, ...]
    result: int | None


@cache
def spread(op: str, family: str) -> tuple[Part, ...]:
    """How an ALU operation lies over neighbouring slots: one part, or one for each slot of a pair, triple or quad.

    A pair is in x and y, or z and w. A triple may repeat its last part in w. A result that several parts name comes out
    of each of them. Modifiers go with their argument, and scale and clamp on every part.
    """
    record = records("isa")[op]
    count = {"pair": 2, "triple": 3, "quad": 4}.get(record["slots"][family], 1)
    sources = _word_indices(record["sources"] if record["source_count"] else {})
    results = _word_indices({k: v for k, v in record["results"].items() if k not in ("predicate", "kill")})
    if len(sources) == 1 and len(sources[0]) == 2 and record["source_count"] == 2:
        sources = [(sources[0][1],), (sources[0][0],)]  # RECIP_64 and its kin read both halves in one slot.
    return tuple(
        Part(tuple(_word_read(op, words, unit, count) for words in sources), _word_produced(op, results, unit, count))
        for unit in range(count)
    )


def _word_indices(operands: dict[str, str]) -> list[tuple[int, ...]]:
    found: list[tuple[int, ...]] = []
    for kind in operands.values():
        start = sum(map(len, found))
        found.append(tuple(range(start, start + len(word_types(kind)))))
    return found


def _word_read(op: str, words: tuple[int, ...], unit: int, count: int) -> int:
    if len(words) == 2:  # A double enters high word first.
        is_low = unit % 2 if op == "FREXP_64" else unit == count - 1
        return words[0] if is_low else words[1]
    return words[unit % len(words)]


def _word_produced(op: str, results: list[tuple[int, ...]], unit: int, count: int) -> int | None:
    if not results:
        return None
    if op == "FREXP_64":
        exponent, fraction = sorted(results, key=len)
        return (None, *exponent, *fraction)[unit]
    words = sum(results, ())
    if count == 1:
        return words[-1]  # The t unit gives only the high word of a double.
    if count == 2 and len(words) == 1:
        return words[0] if unit == 0 else None
    return words[unit % len(words)]
