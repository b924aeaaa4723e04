"""A header as comments, such as `; $UNIFORM_VARS[0].name = "mvp"`."""

import copy
import json
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from ilref.containers.gx2.defaults import complete
from ilref.containers.gx2.header import NO_BLOCK, Header, Key
from ilref.containers.gx2.schema import SCHEMAS, TABLES, VARIABLE_TYPES, WORD, Field
from ilref.errors import Diagnostic, Error
from ilref.ir.symbols import plain_type

_START = re.compile(r"\s*+;\s*+\$[^=]*+=")
_SETTING = re.compile(
    r'\s*+;\s*+\$(\w++)(?:\[(\d{1,9})\])?(?:\.(\w++(?:\[\d\])?))?\s*+=\s*+("(?>(?:[^"\\]|\\.)*)"|[\w.+-]++)\s*+(?:;.*|//.*)?'
)
_OLD_TYPE = re.compile(r"(bool|int|uint|float|double|matrix)([234](?:x[234])?)")
_OLD_PREFIXES = {"bool": "b", "int": "i", "uint": "u", "double": "d"}


def has_header(lines: Iterable[str]) -> bool:
    return any(map(_START.match, lines))


def read_header(lines: Sequence[str], defaults: Header) -> Header:
    header = copy.deepcopy(defaults)
    for number, line in enumerate(lines, 1):
        if _START.match(line):
            try:
                header.lines[_apply(header, line)] = number
            except ValueError as fault:
                message, *advice = fault.args
                raise Error(Diagnostic("error", "bad-header", message, number, 0, line, *advice)) from None
    complete(header)
    return header


def _apply(header: Header, line: str) -> Key:
    match = _SETTING.fullmatch(line)
    if not match:
        raise ValueError("this header line cannot be read", 'one looks like `; $ATTRIB_VARS[0].name = "corner"`')
    key, text = Key(match[1].upper(), (match[3] or "").upper(), int(match[2] or 0)), match[4]
    if key[:2] == ("SQ_VTX_SEMANTIC_CLEAR", "CLEAR"):  # As latte-assembler's own example spells the whole word.
        key = key._replace(member="")
    _check_key(header, key, has_index=match[2] is not None)
    if key.member == "NAME":
        header.row(key.part, key.at).name = _name(text)
    else:
        header.set(key.part, key.member, _value(key, text.strip('"'), header.field_of(key.part, key.member)), key.at)
    return key


def _check_key(header: Header, key: Key, has_index: bool) -> None:
    schema, part = header.schema, key.part
    if part in schema.tables:
        members, length = [*TABLES[part].columns, *["NAME"] * TABLES[part].is_named], TABLES[part].most_rows
    elif part in schema.registers:
        members, length = ["", *schema.registers[part].fields], schema.registers[part].length
    else:
        owner = next((other for other in SCHEMAS.values() if part in (*other.registers, *other.tables)), None)
        advice = f"a {owner.title} shader has it" if owner else _nearest(part, [*schema.registers, *schema.tables])
        raise ValueError(f"a {schema.title} shader's header has no key {part[:60]}", advice)
    if has_index != (length > 1):
        raise ValueError(f"{part} needs an index, as in {part}[0]" if length > 1 else f"{part} takes no index")
    if key.at >= length:
        raise ValueError(f"{part}[{key.at}] is out of range: the last is {length - 1}")
    if key.member not in members:
        problem = f"has no member {key.member[:60]}" if key.member else "needs a member"
        raise ValueError(f"{part} {problem}", _nearest(key.member, members))


def _nearest(word: str, known: Sequence[str]) -> str:
    choices = {name.upper(): name for name in known if name}
    if near := get_close_matches(word[:60].upper(), list(choices), n=1):
        return f"did you mean `{choices[near[0]]}`?"
    return f"choose from {', '.join(choices.values())}" if choices else ""


def _name(text: str) -> str:
    try:
        name = json.loads(text) if text.startswith('"') else text
        if b"\0" not in name.encode(errors="surrogateescape"):
            return str(name)
    except ValueError:
        pass
    raise ValueError("this name holds a character that a name cannot")


def _value(key: Key, text: str, field: Field) -> int:
    what, spelt = key.member or key.part, text.lower()
    names = [name.lower() for name in field.values]
    if field.values is VARIABLE_TYPES:
        spelt = _glsl_spelling(spelt)
    if spelt and spelt in names:
        return names.index(spelt)
    if spelt in ("true", "false") and not names:
        return int(spelt == "true")
    try:
        if what.startswith("VALUE[") and not spelt.startswith("0x"):
            return int.from_bytes(struct.pack(">f", float(spelt.removesuffix("f"))), "big")
        value = int(spelt, 8) if re.fullmatch(r"0\d+", spelt) else int(spelt, 0)
    except (ValueError, OverflowError):
        if names:
            raise ValueError(f"{what} cannot be {text[:60]!r}", _nearest(text, field.values)) from None
        raise ValueError(
            f"{what} is {'true or false' if field.width == 1 else 'a number'}, not {text[:60]!r}"
        ) from None
    if (what, value) == ("BLOCK", -1):
        return NO_BLOCK
    if not 0 <= value <= field.most:
        raise ValueError(f"{what} holds 0 to {field.most}, so {text[:60]} does not fit")
    return value


def _glsl_spelling(name: str) -> str:
    """Older assemblers said `Float4` and `Matrix4x4`."""
    if old := _OLD_TYPE.fullmatch(name):
        name = f"{_OLD_PREFIXES.get(old[1], '')}{'mat' if 'x' in old[2] else 'vec'}{old[2]}"
    return plain_type(name)


def header_lines(header: Header, defaults: Header) -> list[str]:
    """The mode, the tables, and each field that reading them back over `defaults` would not give."""
    tables = list(_table_lines(header))
    keys = {Key("MODE")}
    # An input with no bit set is still worth a line.
    if header.stage == "ps":
        count = min(header.get("NUM_SPI_PS_INPUT_CNTL"), len(header.words["SPI_PS_INPUT_CNTL"]))
        keys |= {Key("SPI_PS_INPUT_CNTL", "SEMANTIC", n) for n in range(count)}
    while True:
        lines = [_line(header, key) for key in _register_keys(header) if key in keys] + tables
        wrong = list(_differences(header, read_header(lines, defaults)))
        if not wrong:
            return lines
        keys |= {key for key in wrong if key.part == wrong[0].part}  # Later registers may follow from this one.


def _register_keys(header: Header) -> Iterator[Key]:
    for part, register in header.schema.registers.items():
        members = dict.fromkeys(["", *register.fields])
        yield from (Key(part, member, at) for at in range(register.length) for member in members)


def _differences(header: Header, other: Header) -> Iterator[Key]:
    for part, register in header.schema.registers.items():
        named = sum(field.most << field.low for field in register.fields.values())
        for at, (word, other_word) in enumerate(zip(header.words[part], other.words[part], strict=True)):
            if (word ^ other_word) & ~named:
                yield Key(part, "", at)
            elif word != other_word:
                members = [name for name in register.fields if header.get(part, name, at) != other.get(part, name, at)]
                yield from (Key(part, member, at) for member in members)


def _table_lines(header: Header) -> Iterator[str]:
    for table, rows in header.tables.items():
        for at, row in enumerate(rows):
            if row.name:
                yield f"; ${table}[{at}].name = {json.dumps(row.name, ensure_ascii=not row.name.isprintable())}"
            is_single = table == "ATTRIB_VARS" and not row.words["COUNT"]
            columns = [column for column in row.words if not (is_single and column == "COUNT")]
            yield from (_line(header, Key(table, column, at)) for column in columns)


def _line(header: Header, key: Key) -> str:
    is_table = key.part in TABLES
    index = f"[{key.at}]" if is_table or header.schema.registers[key.part].length > 1 else ""
    member = f".{key.member.lower() if is_table else key.member}" if key.member else ""
    return f"; ${key.part}{index}{member} = {_shown(key, header.get(*key), header.field_of(key.part, key.member))}"


def _shown(key: Key, value: int, field: Field) -> str:
    if value < len(field.values) and field.values[value]:
        return f'"{field.values[value]}"'
    if field.width == 1 or (key.part, value) == ("HAS_STREAM_OUT", 1):
        return str(bool(value)).lower()
    if (key.member, value) == ("BLOCK", WORD):
        return "-1"
    if key.member.startswith("VALUE["):
        short = f"{struct.unpack('>f', value.to_bytes(4, 'big'))[0]:.9g}"
        return f"{value:#010x}" if "n" in short else short
    return f"{value:#010x}" if value > 0xFFFF else str(value)
