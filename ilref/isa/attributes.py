"""The words such as `CNT(4)` and `NO_BARRIER` that follow a control-flow or fetch instruction.

Any field may also be written under its own name with its raw value, which is what makes every word expressible.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from ilref.ir.attributes import LANES
from ilref.isa.flow import BRANCHES, LOOP_STARTS
from ilref.isa.forms import Fields
from ilref.isa.opcodes import FETCH_CLAUSES, starts_alu_clause
from ilref.isa.scanner import number, pattern
from ilref.isa.words import layout_of

_SIZES = {1: "8", 5: "16", 7: "8_8", 13: "32", 15: "16_16", 26: "8_8_8_8", 29: "32_32", 31: "16_16_16_16"}
_SIZES |= {34: "32_32_32_32", 47: "32_32_32"}
DATA_FORMATS = _SIZES | {code + 1: f"{name}_FLOAT" for code, name in _SIZES.items() if not name.startswith("8")}
_WINDOW = pattern(r"CB(\d{1,3}) : (\d{1,5}) - (\d{1,5}) (\+ AL)?")


class Attribute(NamedTuple):
    name: str
    fields: tuple[str, ...]  # It is shown when one of these is not yet as it should be.
    show: Callable[[Fields], str | None]  # The text in brackets, "" for no brackets, or None to stay out.
    read: Callable[[str], Fields]  # Raises ValueError for bad text.
    example: str = "1"


def _never(_: Fields) -> None:
    return None


def _raw(name: str, field: str, width: int = 32) -> Attribute:
    def show(fields: Fields) -> str:
        value = fields[field]
        return (
            "" if width == value == 1 else f"{value:#010x}" if field.startswith(("padding", "reserved")) else str(value)
        )

    return Attribute(name, (field,), show, lambda text: {field: number(text or ("1" if width == 1 else ""))})


def _flag(name: str, field: str, value: int = 1) -> Attribute:
    def read(text: str) -> Fields:
        if text:
            raise ValueError(text)
        return {field: value}

    return Attribute(name, (field,), lambda fields: "" if fields[field] == value else None, read, "")


def _choice(name: str, field: str, names: dict[int, str], also: Fields | None = None) -> Attribute:
    values = {text: value for value, text in names.items()}
    more = also or {}

    def show(fields: Fields) -> str | None:
        applies = all(fields.get(key, value) == value for key, value in more.items())
        return names.get(fields[field], str(fields[field])) if applies else None

    def read(text: str) -> Fields:
        return {field: values[text] if text in values else number(text)} | more

    return Attribute(name, (field, *more), show, read, names[max(names)])


def _quantity(name: str, field: str, also: Fields) -> Attribute:
    """A field that stores one less than the listing shows."""

    def show(fields: Fields) -> str | None:
        return str(fields[field] + 1) if also.items() <= fields.items() else None

    return Attribute(name, (field, *also), show, lambda text: {field: number(text) - 1} | also)


def _kcache(n: int) -> Attribute:
    mode, bank, addr = (f"kcache_{part}{n}" for part in ("mode", "bank", "addr"))

    def show(fields: Fields) -> str | None:
        first, last = 16 * fields[addr], 16 * (fields[addr] + min(2, fields[mode])) - 1
        return f"CB{fields[bank]}:{first}-{last}{'+AL' if fields[mode] == 3 else ''}" if fields[mode] else None

    def read(text: str) -> Fields:
        match = _WINDOW.fullmatch(text)
        if not match or int(match[2]) % 16 or int(match[3]) - int(match[2]) not in (15, 31):
            raise ValueError(text)
        lines = 3 if match[4] else (int(match[3]) + 1 - int(match[2])) // 16
        return {mode: lines, bank: int(match[1]), addr: int(match[2]) // 16}

    return Attribute(f"KCACHE{n}", (mode,), show, read, "CB0:16-31")


def _coordinates(name: str, value: int) -> Attribute:
    def show(fields: Fields) -> str | None:
        return "".join(lane for lane in LANES if fields[f"coord_type_{lane}"] == value).upper() or None

    def read(text: str) -> Fields:
        if not text or text.lower().strip(LANES):
            raise ValueError(text)
        return {f"coord_type_{lane}": value for lane in text.lower()}

    return Attribute(name, tuple(f"coord_type_{lane}" for lane in LANES), show, read, "XY")


def _fixed_point(name: str, field: str, width: int, steps: int) -> Attribute:
    half = 1 << (width - 1)

    def read(text: str) -> Fields:
        value = float(text.removesuffix("F")) * steps
        if not -half <= value < half:
            raise ValueError(text)
        return {field: int(value) % (2 * half)}

    return Attribute(name, (field,), lambda fields: f"{((fields[field] ^ half) - half) / steps:g}", read, "-1.5")


def _address_name(op: str) -> str:
    return "FAIL_JUMP_ADDR" if op in LOOP_STARTS else "PASS_JUMP_ADDR" if op == "LOOP_END" else "ADDR"


def _named(op: str, family: str) -> Iterator[Attribute]:
    """In the order that a listing shows them."""
    yield _raw("POP_CNT", "pop_count")
    yield _raw(_address_name(op), "addr")
    if has_clause(op, family):
        yield _quantity("CNT", "count", {})
    yield from map(_kcache, range(4))
    yield _choice("CND", "cond", dict(enumerate(("ACTIVE", "FALSE", "BOOL", "NOT_BOOL"))))
    yield _coordinates("UNNORM", 0)
    yield from (_fixed_point(f"{lane.upper()}OFFSET", f"offset_{lane}", 5, 2) for lane in "xyz")
    yield _choice("FORMAT", "data_format", DATA_FORMATS, {"use_const_fields": 0})
    yield _choice("NUM_FORMAT", "num_format", dict(enumerate(("NORM", "INT", "SCALED"))))
    yield _choice("FORMAT_COMP", "format_comp", dict(enumerate(("UNSIGNED", "SIGNED"))))
    yield _choice("ENDIAN_SWAP", "endian_swap", dict(enumerate(("NONE", "8IN16", "8IN32"))))
    yield _quantity("MEGA", "mega_fetch_count", {"mega_fetch": 1})
    yield _quantity("MINI", "mega_fetch_count", {"mega_fetch": 0})
    yield _raw("OFFSET", "offset")
    yield _choice("FETCH_TYPE", "fetch_type", dict(enumerate(("VERTEX_DATA", "INSTANCE_DATA", "NO_INDEX_OFFSET"))))
    yield from (_raw(name.upper(), name) for name in ("array_size", "elem_size"))
    yield _raw("BRSTCNT", "burst_count")
    yield _flag("MARK", "mark")
    yield _flag("NO_BARRIER", "barrier", 0)
    yield _flag("VPM" if op.startswith("MEM_") else "VALID_PIX", "valid_pixel_mode")
    yield from (_flag("WHOLE_QUAD", name) for name in ("whole_quad_mode", "fetch_whole_quad"))


def _other_spellings() -> Iterator[Attribute]:
    yield from (_raw(name, "addr") for name in ("FAIL_JUMP_ADDR", "PASS_JUMP_ADDR"))
    yield from (_flag(name, "valid_pixel_mode") for name in ("VPM", "VALID_PIX"))
    yield _raw("BURSTCNT", "burst_count")
    yield _flag("USES_WATERFALL", "alt_const")
    yield _flag("WHOLE_QUAD_MODE", "fetch_whole_quad")
    yield _coordinates("DENORM", 0)
    yield _coordinates("NORM", 1)
    yield _fixed_point("LOD", "lod_bias", 7, 8)


def has_clause(op: str, family: str) -> bool:
    return op in FETCH_CLAUSES or starts_alu_clause(op, family)


def always_shown(op: str, family: str) -> tuple[str, ...]:
    """The fields that a listing spells out even when they are 0."""
    return ("addr", "count") if has_clause(op, family) else ("addr",) if op in BRANCHES else ()


@cache
def attributes(op: str, family: str) -> dict[str, Attribute]:
    """What may follow an opcode, by name."""
    widths = layout_of(op, family).widths
    raw = (_raw(name.upper(), name, width) for name, width in widths.items() if not name.endswith(("_op", "_inst")))
    found: dict[str, Attribute] = {}
    for attribute in (
        *_named(op, family),
        *raw,
        *(_raw(name.upper(), name) for name in ("rat_inst", "gds_op") if not op.startswith("GDS_")),
        *(other._replace(show=_never) for other in _other_spellings()),
    ):
        if attribute.fields[0] in widths and attribute.name != "END_OF_PROGRAM":
            found.setdefault(attribute.name, attribute)
    return found
