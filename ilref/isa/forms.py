"""How control-flow and fetch instructions are spelt. Each piece is described once, for reading and for showing."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ilref.ir.attributes import LANES
from ilref.isa.flow import LOOP_STARTS
from ilref.isa.model import SEL_MASK, swizzle_fields
from ilref.isa.opcodes import CF_FIELDS, ESCAPES, FETCH_FIELDS, Opcode, opcodes
from ilref.isa.scanner import NUMBER, number, pattern
from ilref.isa.words import layout_of

Fields = dict[str, int]

SELECTORS = "xyzw01?_"
POSITION_BASE = 60  # The ARRAY_BASE of POS0.
EXPORT_KINDS = ("PIX", "POS", "PARAM")
_SWIZZLE = r"(?:\.([xyzw01?_]{1,4})(?!\w))?"
_GPR = r"R(\d{1,3})"

# Spellings from the Wii U assembler, from AMD's other tools and from the manuals.
OTHER_NAMES = {
    "GET_TEXTURE_INFO": "GET_TEXTURE_RESINFO",
    "GET_SAMPLE_INFO": "GET_NUMBER_OF_SAMPLES",
    "FETCH": "VFETCH",
    "SEMANTIC": "VSEMANTIC",
    "VTX_FETCH": "VFETCH",
    "VTX_SEMANTIC": "VSEMANTIC",
    "ALU_EXT": "ALU_EXTENDED",
    "BREAK": "LOOP_BREAK",
    "LOOP": "LOOP_START",
    "RET": "RETURN",
    "TC": "TEX",
    "VC": "VTX",
}


class Operand(NamedTuple):
    description: str
    pattern: re.Pattern[str]
    show: Callable[[Fields], str]
    read: Callable[[re.Match[str]], Fields]


class Spelling(NamedTuple):
    op: str
    implied: Fields


def _letters(fields: Fields, prefix: str, lanes: int = 4) -> str:
    letters = "".join(SELECTORS[fields[f"{prefix}_{lane}"]] for lane in LANES[:lanes])
    return "" if letters == LANES else f".{letters}"


def _selectors(prefix: str, letters: str | None, filler: str = LANES) -> Fields:
    whole = letters.lower() + filler[len(letters) :] if letters else LANES
    return swizzle_fields(prefix, [SELECTORS.index(letter) for letter in whole])


def _mask_letters(mask: int) -> str:
    return "" if mask == 15 else "." + "".join(lane if mask >> k & 1 else "_" for k, lane in enumerate(LANES))


def _mask(letters: str | None) -> int:
    return sum(1 << k for k, lane in enumerate(LANES) if lane in (letters or LANES).lower())


def _register(side: str, prefix: str = "", lanes: int = 4, filler: str = LANES) -> Operand:
    """`R1[AL].xy0_`. Without the `prefix` of its selectors it has no swizzle, and as a destination it may be `____`."""
    gpr, rel = f"{side}_gpr", f"{side}_rel"

    def show(fields: Fields) -> str:
        return f"R{fields[gpr]}{'[AL]' if fields[rel] == 1 else ''}{_letters(fields, prefix, lanes) if prefix else ''}"

    def read(match: re.Match[str]) -> Fields:
        indexed, plain, by_loop, letters = match.groups()
        if not (indexed or plain):
            return swizzle_fields(prefix, [SEL_MASK] * 4)
        selectors = _selectors(prefix, letters, filler) if prefix else {}
        return {gpr: int(indexed or plain), rel: bool(indexed or by_loop)} | selectors

    source = rf"(?:R\[ AL \+ (\d{{1,3}}) \]|{_GPR}(\[ AL \])?){_SWIZZLE if prefix else '()'}"
    return Operand("a register such as R1", pattern(source + ("|_+" if side == "dst" else "")), show, read)


def _numbered(letters: str, name: str, description: str) -> Operand:
    source = rf"{'f?c|b|fs' if letters == 'fc' else letters}"
    return Operand(
        f"{description} such as {letters}0",
        pattern(rf"(?:{source})(\d{{1,3}})"),
        lambda fields: f"{letters}{fields[name]}",
        lambda match: {name: int(match[1])},
    )


def _show_export(fields: Fields) -> str:
    kind = fields["type"] % 3
    return f"{EXPORT_KINDS[kind]}{max(0, fields['array_base'] - POSITION_BASE * (kind == 1))}"


def _read_export(match: re.Match[str]) -> Fields:
    kind = EXPORT_KINDS.index(match[1].upper())
    return {"type": kind, "array_base": int(match[2]) + POSITION_BASE * (kind == 1)}


def _pointer(word: str, reads: bool) -> Operand:
    """`DWORD_PTR[4+R1.x]`, followed in a write by its mask."""

    def show(fields: Fields) -> str:
        if reads:
            index = f"+R{fields['src_gpr']}.{LANES[fields['src_sel_x']]}" if fields["indexed"] else ""
            return f"{word}[{fields['array_base']}{index}]"
        index = f"+R{fields['index_gpr']}.x" if fields["type"] & 1 else ""
        return f"{word}[{fields['array_base']}{index}]{_mask_letters(fields['comp_mask'])}"

    def read(match: re.Match[str]) -> Fields:
        base, gpr, lane, mask = match.groups()
        fields = {"array_base": number(base or "0")}
        if not reads:
            return fields | {"index_gpr": int(gpr or 0), "comp_mask": _mask(mask)}
        return fields | {
            "indexed": bool(gpr),
            "src_gpr": int(gpr or 0),
            "src_sel_x": LANES.index((lane or "x").lower()),
        }

    lanes, mask = (LANES, "()") if reads else ("x", _SWIZZLE)
    source = rf"(?:DWORD|VEC)_PTR \[ ({NUMBER})? (?:\+? {_GPR}(?:\.([{lanes}]))?)? \]{mask}"
    return Operand(f"an address such as {word}[0+R1.x]", pattern(source), show, read)


_EXPORT = Operand("a target such as PIX0", pattern(r"(PIX|POS|PARAM)(\d{1,4})"), _show_export, _read_export)
_RAT = Operand(
    "a target such as RAT(0)[R1]",
    pattern(rf"RAT \( (\d{{1,3}}) \) \[ {_GPR} \]{_SWIZZLE}"),
    lambda fields: f"RAT({fields['rat_id']})[R{fields['index_gpr']}]{_mask_letters(fields['comp_mask'])}",
    lambda match: {"rat_id": int(match[1]), "index_gpr": int(match[2]), "comp_mask": _mask(match[3])},
)
_MASKED_DESTINATION = Operand(
    "a register such as R1.xy__",
    pattern(_GPR + _SWIZZLE),
    lambda fields: f"R{fields['dst_gpr']}{_mask_letters(fields['write_mask'])}",
    lambda match: {"dst_gpr": int(match[1]), "write_mask": _mask(match[2])},
)
_LOOP_CONSTANT = Operand(
    "a loop constant such as i0",
    pattern(r"(?:i(\d{1,2}))?"),
    lambda fields: f"i{fields['cf_const']}",
    lambda match: {"cf_const": int(match[1])} if match[1] else {},
)
_DESTINATION = _register("dst", "dst_sel")
_OPERANDS: dict[str, tuple[Operand, ...]] = {
    "export": (_EXPORT, _register("rw", "sel", filler="0001")),
    "rat": (_RAT, _register("rw")),
    "tex": (
        _DESTINATION,
        _register("src", "src_sel"),
        _numbered("t", "resource_id", "a resource"),
        _numbered("s", "sampler_id", "a sampler"),
    ),
    "vtx": (_DESTINATION, _register("src", "src_sel", 1), _numbered("fc", "buffer_id", "a buffer")),
    "gds": (_DESTINATION, _register("src", "src_sel", 3)),
    "share_read": (_MASKED_DESTINATION, _register("src", "src_sel", 2)),
    "share_write": (_register("src", "src_sel"),),
}


@cache
def operands(op: str, family: str) -> tuple[Operand, ...]:
    form = layout_of(op, family).name
    word = "VEC_PTR" if "SCRATCH" in op or "REDUC" in op else "DWORD_PTR"
    if form == "memory":
        return _pointer(word, reads=False), _register("rw")
    if form == "memory_read":
        return _DESTINATION, _pointer(word, reads=True)
    return (_LOOP_CONSTANT,) if op in LOOP_STARTS or op == "LOOP_END" else _OPERANDS.get(form, ())


@cache
def spellings(op: str, family: str) -> dict[str, Fields]:
    """Each name of an opcode, with the fields that it implies. A listing shows the first that fits."""
    opcode = opcodes(family)[op]
    form = layout_of(op, family).name
    if form == "rat":
        return _rat_spellings(opcode, family)
    if form == "memory":
        kinds = ("_READ", "_READ_IND") if family == "r600" else ("_WRITE_ACK", "_WRITE_IND_ACK")
        stems = ("MEM_GLOBAL", op) if op == "MEM_EXPORT" else (op,)
        named = {stem + kind: {"type": n} for stem in stems for n, kind in enumerate(("_WRITE", "_WRITE_IND", *kinds))}
        return named | {op: {}}
    implied = {"tex": swizzle_fields("coord_type", [1] * 4), "vtx": {"use_const_fields": 1}}.get(form, {})
    return dict.fromkeys((opcode.listing, opcode.mnemonic), implied)


def _rat_spellings(opcode: Opcode, family: str) -> dict[str, Fields]:
    named = {
        f"{opcode.name}_{rat.mnemonic}{suffix}": {"rat_inst": rat.number, "type": kind}
        for rat in opcodes(family).values()
        if rat.field == "rat"
        for suffix, kind in (("", 1), ("_ACK", 3))
    }
    return named | {opcode.name: {}}


@cache
def instruction_names(family: str) -> dict[str, Spelling]:
    """Every name of a control-flow or fetch instruction, in capitals."""
    found = {
        name.upper(): Spelling(op, implied)
        for op, opcode in opcodes(family).items()
        if opcode.field in CF_FIELDS + FETCH_FIELDS and op not in ESCAPES
        for name, implied in spellings(op, family).items()
    }
    return found | {other: found[name] for other, name in OTHER_NAMES.items() if name in found}
