"""How one ALU operation is spelt, and read back."""

import math
import re
import struct
from dataclasses import fields
from functools import cache, lru_cache
from operator import attrgetter
from typing import NamedTuple

from ilref.ir.attributes import LANES
from ilref.isa.model import (
    CONSTANT_FILE,
    FIRST_TEMPORARY,
    GPRS,
    INDEX_LOOP,
    INDEX_SHARED,
    INDEX_SHARED_AR,
    INLINE,
    KCACHE,
    LITERAL,
    PARAMETERS,
    PS,
    PV,
    T_UNIT,
    UNITS,
    ZERO,
    Alu,
    Source,
)
from ilref.isa.opcodes import ALU_FIELDS, EARLY_FAMILIES, ESCAPES, Opcode, opcodes
from ilref.isa.ports import SCALAR_SWIZZLES, VECTOR_SWIZZLES, swizzles_of
from ilref.isa.scanner import NUMBER, Scanner, number, pattern

OMODS = ("", "*2", "*4", "/2")
# What Cayman does with the work-items that fail a test. It is stored where OMOD would be.
MASK_OPERATIONS = ("DEACTIVATE", "BREAK", "CONTINUE", "KILL")
# Most operations stay the same from one edit of a program to the next, so their text is kept, by all that it spells.
_SPELT = attrgetter(*(each.name for each in fields(Alu) if each.name not in ("line", "unit", "watches")))
_SHOWN: dict[object, str] = {}
_MOST_SHOWN, _PREVIOUS = 1 << 13, "#"
_INLINE_NAMES = {248: "0.0f", 249: "1.0f", 250: "1", 251: "-1", 252: "0.5"}
_INLINE_OF_BITS = {INLINE[sel]: sel for sel in _INLINE_NAMES}
_SPECIAL_NAMES = {
    **dict(
        enumerate(("LDS_BASE_ADDR", "LDS_SIZE", "QA", "QB", "QA.pop", "QB.pop", "LDS_DIRECT_A", "LDS_DIRECT_B"), 217)
    ),
    **dict(enumerate(("TIME_HI", "TIME_LO", "MASK_HI", "MASK_LO", "HW_WAVE_ID", "SIMD_ID", "SE_ID"), 227)),
    **dict(enumerate(("HW_THREADGRP_ID", "WAVE_ID_IN_GRP", "NUM_THREADGRP_WAVES", "HW_ALU_ODD", "LOOP_IDX"), 234)),
    **dict(enumerate(("PARAM_BASE_ADDR", "NEW_PRIM_MASK", "PRIM_MASK_HI", "PRIM_MASK_LO"), 240)),
    **dict(enumerate(("ONE_DBL_L", "ONE_DBL_M", "HALF_DBL_L", "HALF_DBL_M"), 244)),
    225: "CLAUSE_GLOBAL",
}
_FLAGS = {
    **{name: ("bank_swizzle", n) for names in (VECTOR_SWIZZLES, SCALAR_SWIZZLES) for n, name in enumerate(names)},
    **{name.upper(): (name, 1) for name in ("clamp", "update_exec_mask", "update_pred", "fog_merge")},
    **{"PRED_SEL_OFF": ("pred_sel", 0), "PRED_SEL_ZERO": ("pred_sel", 2), "PRED_SEL_ONE": ("pred_sel", 3)},
    **{"(!P)": ("pred_sel", 2), "(P)": ("pred_sel", 3)},
}
_RAW_FIELDS = {
    "BANK_SWIZZLE": "bank_swizzle",
    "INDEX_MODE": "index_mode",
    "PRED_SEL": "pred_sel",
    "OFFSET": "lds_offset",
}

_DECIMAL = r"\d{1,60}(?:\.\d{1,60})?(?:e[-+]?\d{1,3})?f?"
_OPERAND = pattern(
    rf"(?P<neg>-)? (?P<bar>\|)? (?:\( (?P<hex>0x[0-9a-f]{{1,8}}) ,(?P<shown>[^()\n]{{0,80}})\)"
    rf"|\( (?P<wrapped>-?{_DECIMAL}) \)|(?P<bare>0x[0-9a-f]{{1,8}}|{_DECIMAL})"
    rf"|(?P<name>KC\d \[ \d{{1,3}} \]|Q[AB](?:\[\d\])?\.pop|[a-z]\w*))(?!\w)"
    r"(?P<early_bar>\|)?(?:\[ (?P<index>A[R0]\.[xyzw]|AL|REL) \])?(?:\.(?P<chan>[xyzw])(?!\w))?(?P<late_bar>\|)?"
)
_NO_DESTINATION = pattern(r"(?:_+|QAB|QA|QB)(?![\w.])(?:\.([xyzw]))?")
_HAS_DESTINATION = pattern(r"_|S?[RT]\d")
_OMOD = pattern(r"([*/]) ([24])")
_COMMA, _CLOSE = pattern(","), pattern(r"\)")
_FLAG = pattern(rf"\(!?p\)|(?:{'|'.join(name for name in _FLAGS if name[0] != '(')})(?!\w)")
_MASK_OPERATION = pattern(rf"\( ({'|'.join(MASK_OPERATIONS)}) \)")
_RAW = pattern(rf"({'|'.join(_RAW_FIELDS)}) \( ({NUMBER}) \)")
_HIDDEN = pattern(r"(DST|UNUSED) \(")


@cache
def selector_names(family: str) -> dict[int, str]:
    """The name of each source selector, other than literals and inline constants."""
    names = {sel: f"R{sel}" if sel < FIRST_TEMPORARY else f"T{GPRS - 1 - sel}" for sel in range(GPRS)}
    names |= {first + row: f"KC{n}[{row}]" for n, first in enumerate(KCACHE) for row in range(32)}
    if family in EARLY_FAMILIES:
        names |= {CONSTANT_FILE + row: f"C{row}" for row in range(256)}
    else:
        names |= {PARAMETERS + n: f"Param{n}" for n in range(33)}
    return {sel: f"SEL{sel}" for sel in range(512)} | names | _SPECIAL_NAMES | {PV: "PV", PS: "PS"}


@cache
def _selectors(family: str) -> dict[str, int]:
    registers = {f"{kind}{gpr}": gpr for kind in ("R", "SR") for gpr in range(GPRS)}
    return registers | {name.upper(): sel for sel, name in selector_names(family).items()}


@cache
def alu_names(family: str) -> dict[str, Opcode]:
    """Every name of an ALU opcode, in capitals."""
    return {
        name.upper(): opcode
        for opcode in opcodes(family).values()
        if opcode.field in ALU_FIELDS and opcode.name not in ESCAPES
        for name in (opcode.listing, opcode.mnemonic)
    }


@lru_cache(maxsize=1 << 12)
def _decimal(bits: int) -> str:
    text = f"{struct.unpack('<f', struct.pack('<I', bits))[0]:.10g}"
    return f"{text}.0" if text.lstrip("-").isdigit() else text


def _shows(text: str, bits: int) -> bool:
    """Whether the text beside a literal's hex can be a tool's print of it. Some round to as few as 6 digits."""
    value: float = struct.unpack("<f", struct.pack("<I", bits))[0]
    text = text.strip().lower()
    try:
        shown = float(text if text.endswith("inf") else text.removesuffix("f"))
    except ValueError:
        return not math.isfinite(value) or not re.match(r"[-+.\d]", text)  # `1.#INF`, or a remark such as `pi`.
    if math.isnan(value) and math.isnan(shown):
        return True
    is_denormal = not bits & 0x7F800000
    prints = {float(f"{value:.{digits}g}") for digits in range(6, 18)} | {float(f"{value:f}") or value}
    integers = (bits, bits - (bits >> 31 << 32))
    try:
        is_nearest = struct.unpack("<f", struct.pack("<f", shown))[0] == value
    except OverflowError:
        is_nearest = False
    return is_nearest or shown in prints or (is_denormal and shown == 0) or text in map(str, integers)


@cache
def _plain_operands(family: str) -> dict[Source, str]:
    """The commonest operands, which need no working out: GPRs with no modifier."""
    names = selector_names(family)
    return {Source(gpr, chan): f"{names[gpr]}.{lane}" for gpr in range(GPRS) for chan, lane in enumerate(LANES)}


class _Speller:
    """Spells the operands of one operation, and notes whether they have shown its index mode."""

    def __init__(self, alu: Alu, literals: tuple[int, ...], previous: int | str, family: str) -> None:
        self.mode = alu.index_mode
        self.mode_shown = alu.index_mode == 0
        self.literals = literals
        self.previous = previous
        self.names = selector_names(family)
        self.plain = _plain_operands(family)

    def operand(self, source: Source) -> str:
        if text := self.plain.get(source):
            return text
        sel = source.sel
        text = _INLINE_NAMES.get(sel) or self.names[sel]
        if sel == LITERAL:
            bits = self.literals[source.chan] if source.chan < len(self.literals) else 0
            text = f"(0x{bits:08X}, {_decimal(bits)}f)"
        elif sel in (PV, PS):
            text += str(self.previous)
        elif text in ("1", "-1") and (source.neg or source.abs):
            text = f"({text})"  # A bare -1 is the integer, not the sign bit of 1.
        if source.rel:
            text = self._indexed(text, sel)
        if source.chan or sel in (LITERAL, PV) or not (sel in _INLINE_NAMES or sel in _SPECIAL_NAMES or sel == PS):
            text += f".{LANES[source.chan]}"
        return "-" * source.neg + (f"|{text}|" if source.abs else text)

    def _indexed(self, text: str, sel: int) -> str:
        if self.mode > (INDEX_SHARED_AR if sel < GPRS else INDEX_LOOP):
            return f"{text}[REL]"
        self.mode_shown = True
        if self.mode >= INDEX_SHARED:
            return f"SR{sel}" if self.mode == INDEX_SHARED else f"SR{sel}[A0.x]"
        return f"{text}[AL]" if self.mode == INDEX_LOOP else f"{text}[A0.{LANES[self.mode]}]"


def operand_text(source: Source, alu: Alu, literals: tuple[int, ...], previous: int, family: str) -> str:
    return _Speller(alu, literals, previous, family).operand(source)


def show_alu(alu: Alu, unit: int, literals: tuple[int, ...], previous: int, family: str) -> str:
    """`previous` is the number of the bundle before, which PV and PS carry."""
    key = _SPELT(alu), unit, literals, family
    if (text := _SHOWN.get(key)) is None:
        if len(_SHOWN) >= _MOST_SHOWN:
            _SHOWN.clear()
        text = _SHOWN[key] = _shown(alu, unit, literals, _PREVIOUS, family)
    return text.replace(_PREVIOUS, str(previous))


def _shown(alu: Alu, unit: int, literals: tuple[int, ...], previous: str, family: str) -> str:
    opcode = opcodes(family)[alu.op]
    speller = _Speller(alu, literals, previous, family)
    target = Source(alu.gpr, alu.chan, False, False, bool(alu.rel))
    flags = []
    if opcode.field == "alu_op3" or (alu.write and opcode.field == "alu_op2"):
        destination = speller.operand(target)
    else:
        destination = ("____", "QA", "QAB")[opcode.queued]
        if alu.gpr or alu.rel or alu.chan != unit % T_UNIT:
            flags.append(f"DST({speller.operand(target)})")
    sources = [speller.operand(source) for source in alu.sources]
    if unused := sources[opcode.source_count :]:
        flags.append(f"UNUSED({', '.join(unused)})")
    if not speller.mode_shown:
        flags.append(f"INDEX_MODE({alu.index_mode})")
    mask_operation = alu.omod if family == "cayman" and alu.update_exec_mask else 0
    name = opcode.listing + OMODS[alu.omod - mask_operation]
    text = (
        f"{destination}, ".ljust(7) + ",  ".join(sources[: opcode.source_count]) if opcode.source_count else destination
    )
    return "  ".join([f"{UNITS[unit]}: {name:<11} {text}", *_flags(alu, unit, mask_operation), *flags])


def _flags(alu: Alu, unit: int, mask_operation: int) -> list[str]:
    flags = [f"OFFSET({alu.lds_offset})"] if alu.lds_offset else []
    if number := alu.bank_swizzle:
        swizzles = swizzles_of(unit)
        flags.append(swizzles[number] if number < len(swizzles) else f"BANK_SWIZZLE({number})")
    if alu.clamp:
        flags.append("CLAMP")
    if alu.update_exec_mask:
        flags.append("UPDATE_EXEC_MASK" + (f"({MASK_OPERATIONS[mask_operation]})" if mask_operation else ""))
    if alu.update_pred:
        flags.append("UPDATE_PRED")
    if alu.fog_merge:
        flags.append("FOG_MERGE")
    if alu.pred_sel:
        flags.append({2: "(!p)", 3: "(p)"}.get(alu.pred_sel, f"PRED_SEL({alu.pred_sel})"))
    return flags


class WrittenLiteral(NamedTuple):
    """A literal whose place in the bundle is still to be settled."""

    alu: Alu
    source: int
    bits: int
    chan: int | None


class AluReader:
    def __init__(self, scanner: Scanner, family: str, homebrew: bool) -> None:
        self.scanner = scanner
        self.selectors = _selectors(family)
        self.homebrew = homebrew
        self.literals: list[WrittenLiteral] = []
        self.whole_numbers: list[WrittenLiteral] = []  # Every literal so far that was written as a bare integer.

    def read(self, opcode: Opcode, unit: int, line: int) -> Alu:
        """Reads what follows the name, and adds any literals to `literals`."""
        scanner = self.scanner
        alu = Alu(opcode.name, chan=unit % T_UNIT, write=False, line=line, unit=unit)
        if omod := scanner.take(_OMOD):
            if omod[1] + omod[2] not in OMODS:
                raise scanner.fault("bad-listing", "a result can only be scaled by *2, *4 or /2", omod.start())
            alu.omod = OMODS.index(omod[1] + omod[2])
        start = scanner.position
        if masked := scanner.take(_NO_DESTINATION):
            alu.chan = LANES.index(masked[1].lower()) if masked[1] else alu.chan
        elif opcode.source_count or scanner.peek(_HAS_DESTINATION):
            self._destination(alu)
            alu.write = True
        if opcode.field == "alu_op3" and not alu.write:
            raise scanner.fault(
                "bad-listing", f"{opcode.listing} always writes", start, "to drop its result, aim at R123"
            )
        if opcode.field == "lds" and alu.write:
            raise scanner.fault("bad-listing", f"{opcode.listing} writes no register", start, "write QA or ____ here")
        for _ in range(opcode.source_count):
            scanner.expect(_COMMA, f"a comma, since {opcode.listing} has {opcode.source_count} source(s)")
            self._add_source(alu)
        if self.homebrew and len(alu.sources) == 1 and scanner.take(_COMMA):
            self._add_source(alu)  # The Wii U assembler wants two sources for NOT_INT and a few others.
        self._read_flags(alu, 2 if opcode.field == "alu_op2" else 3)
        if self.homebrew and opcode.field == "alu_op2":
            alu.sources += (Source(0),) * (2 - len(alu.sources))
        return alu

    def _read_flags(self, alu: Alu, source_fields: int) -> None:
        scanner = self.scanner
        while True:
            if flag := scanner.take(_FLAG):
                setattr(alu, *_FLAGS[flag[0].upper()])
                if alu.update_exec_mask and (operation := scanner.take(_MASK_OPERATION)):
                    alu.omod = MASK_OPERATIONS.index(operation[1].upper())
            elif raw := scanner.take(_RAW):
                setattr(alu, _RAW_FIELDS[raw[1].upper()], number(raw[2]))
            elif hidden := scanner.take(_HIDDEN):
                if hidden[1].upper() == "DST":
                    self._destination(alu)
                else:
                    while len(alu.sources) < source_fields and not scanner.peek(_CLOSE):
                        self._add_source(alu)
                        scanner.take(_COMMA)
                scanner.expect(_CLOSE, "a closing bracket")
            else:
                return

    def _destination(self, alu: Alu) -> None:
        match = self.scanner.expect(_OPERAND, "a destination such as R0.x or ____")
        if not match["name"] or match["neg"] or match["bar"] or (gpr := self._selector(match)) >= GPRS:
            raise self.scanner.fault("bad-listing", f"{match[0]} cannot be written to", match.start())
        alu.gpr, alu.rel = gpr, _read_index(match, alu)
        alu.chan = LANES.index(match["chan"].lower()) if match["chan"] else alu.chan

    def _selector(self, match: re.Match[str]) -> int:
        name = match["name"].upper()
        if name not in self.selectors:
            name = re.sub(r"\s|(?<=^P[VS])\d+$|(?<=^Q[AB])\[\d\]", "", name)
        if name not in self.selectors:
            advice = "operands look like R1.x, T0.y, KC0[2].z, PV.w, PS or 0.5"
            if name in _selectors("r700"):
                advice = "only R600 and R700 have a constant file; for a Wii U shader the target is latte"
            raise self.scanner.fault(
                "bad-listing", f"this chip has no operand {match['name'][:40]}", match.start(), advice
            )
        return self.selectors[name]

    def _add_source(self, alu: Alu) -> None:
        match = self.scanner.expect(_OPERAND, "an operand such as R1.x")
        if bool(match["bar"]) != bool(match["early_bar"] or match["late_bar"]):
            raise self.scanner.fault("bad-listing", "the bars of an absolute value come in pairs", match.start())
        chan = LANES.index(match["chan"].lower()) if match["chan"] else None
        negate = bool(match["neg"])
        if match["name"]:
            sel = self._selector(match)
        else:
            sel, bits, negate = self._constant(match)
            if sel == LITERAL:
                self.literals.append(WrittenLiteral(alu, len(alu.sources), bits, chan))
                if not self.homebrew and (match["bare"] or "").isdigit():
                    self.whole_numbers.append(self.literals[-1])
        if chan is None:
            chan = alu.chan if self.homebrew else 0
        alu.sources += (Source(sel, chan, negate, bool(match["bar"]), _read_index(match, alu)),)

    def _constant(self, match: re.Match[str]) -> tuple[int, int, bool]:
        """The selector, the bits, and whether the sign is left for the NEG field."""
        text = (match["hex"] or match["wrapped"] or match["bare"]).lower()
        negate = bool(match["neg"])
        is_integer = not self.homebrew and text.lstrip("-").isdigit()
        if is_integer and negate and match["bare"] and not match["bar"]:
            text, negate = f"-{text}", False
        try:
            if text.startswith("0x"):
                packed = struct.pack("<I", number(text))
            elif is_integer:
                packed = struct.pack("<i" if text[0] == "-" else "<I", int(text))
            else:
                packed = struct.pack("<f", float(text.removesuffix("f")))
        except (OverflowError, struct.error):
            raise self.scanner.fault("field-range", f"{text} does not fit in 32 bits", match.start()) from None
        bits = int.from_bytes(packed, "little")
        if match["hex"] and not _shows(match["shown"], bits):
            message = f"{match['hex']} is {_decimal(bits)}, and not {match['shown'].strip()}"
            advice = "write only the number that you mean, in place of the brackets"
            raise self.scanner.fault("bad-listing", message, match.start("shown"), advice)
        if self.homebrew:
            inline = bits == 0 and not (match["bare"] or "").lower().startswith("0x")
            return ZERO if inline else LITERAL, bits, negate
        placed = text.startswith("0x") and (match["hex"] or match["chan"])
        return LITERAL if placed else _INLINE_OF_BITS.get(bits, LITERAL), bits, negate


def _read_index(match: re.Match[str], alu: Alu) -> bool:
    """Sets the index mode that an operand implies, and says whether the operand is relative."""
    index = (match["index"] or "").upper()
    if (match["name"] or "").upper().startswith("SR"):
        alu.index_mode = INDEX_SHARED_AR if index else INDEX_SHARED
        return True
    if index and index != "REL":
        alu.index_mode = INDEX_LOOP if index == "AL" else LANES.index(index[-1].lower())
    return bool(index)
