"""A header as bytes: its words, the rows of its tables, their names, and a list of the pointers for the loader."""

import struct
from collections.abc import Iterator, Sequence

from ilref.containers.gx2.header import Header, Row
from ilref.containers.gx2.schema import TABLES, Register
from ilref.containers.packed import damaged, part

# The top bits of a pointer say what it points to.
_DATA, _TEXT, _OFFSET = 0xD0600000, 0xCA700000, 0xFFFFF
_TRAILER = struct.Struct(">4s9I")
_BUFFER_WORDS = 4  # A GX2RBuffer, which is empty in a file.
MOST_NAME_BYTES = 1024


def read_header_block(data: bytes, stage: str, base: int, program_size: int) -> Header:
    """`base` is the block's offset in its file."""
    header = Header.blank(stage)
    schema = header.schema
    count = sum(map(len, header.words.values())) + 2 + 2 * len(schema.tables)
    words = iter(_words(data, 0, count, "a shader's header", base))
    _take_registers(header, schema.leading, words)
    size, _address, header.words["MODE"][0] = next(words), next(words), next(words)
    if size != program_size:
        raise damaged(base, f"a header is for a program of {size} bytes, and the file has one of {program_size}")
    for table in schema.tables:
        header.tables[table] = list(_rows(data, table, next(words), next(words) & _OFFSET, base))
    _take_registers(header, schema.trailing, words)
    return header


def header_of_registers(words: Sequence[int], stage: str) -> Header | None:
    """From the register words alone, which is all that C source keeps. None if there are not as many as that."""
    header = Header.blank(stage)
    if len(words) != sum(register.length for register in header.schema.leading.values()):
        return None
    _take_registers(header, header.schema.leading, iter(words))
    return header


def _words(data: bytes, offset: int, count: int, what: str, base: int) -> tuple[int, ...]:
    return struct.unpack(f">{count}I", part(data, offset, 4 * count, what, base))


def _take_registers(header: Header, registers: dict[str, Register], words: Iterator[int]) -> None:
    header.words |= {name: [next(words) for _ in range(register.length)] for name, register in registers.items()}


def _rows(data: bytes, table: str, count: int, offset: int, base: int) -> Iterator[Row]:
    columns, most_rows, is_named = TABLES[table]
    if count > most_rows:
        raise damaged(base, f"the header has {count:,} {table}, and {most_rows:,} is the most")
    width = is_named + len(columns)
    for start in range(offset, offset + 4 * width * count, 4 * width):
        words = _words(data, start, width, f"a row of {table}", base)
        name = _name(data, words[0] & _OFFSET, base) if is_named and words[0] else ""
        yield Row(dict(zip(columns, words[is_named:], strict=True)), name)


def _name(data: bytes, offset: int, base: int) -> str:
    end = data.find(b"\0", offset, offset + MOST_NAME_BYTES)
    if end < 0:
        raise damaged(base + offset, "a name has no end")
    return data[offset:end].decode(errors="surrogateescape")


def header_block(header: Header, program_size: int) -> bytes:
    schema = header.schema
    words = [word for name in schema.leading for word in header.words[name]]
    words += [program_size, 0, header.get("MODE")]
    pointers = {}
    for table in schema.tables:
        words += [len(header.tables[table]), 0]
        pointers[table] = len(words) - 1
    words += [word for name in schema.trailing for word in header.words[name]] + [0] * _BUFFER_WORDS

    patches, names = [], {}
    for table, rows in header.tables.items():
        if rows:
            words[pointers[table]] = _DATA | 4 * len(words)
            patches.append(_DATA | 4 * pointers[table])
        for row in rows:
            if TABLES[table].is_named:
                names[len(words)] = row.name.encode(errors="surrogateescape")
                words.append(0)
            words += [row.words[column] for column in TABLES[table].columns]

    text, text_start = bytearray(), 4 * len(words)
    for at, name in names.items():
        words[at] = _TEXT | text_start + len(text)
        patches.append(_TEXT | 4 * at)
        text += name + bytes(4 - len(name) % 4)
    end = text_start + len(text)
    places = (end, _DATA, len(text), _DATA | text_start, 0, len(patches), _DATA | end)
    return _packed(words) + text + _packed(patches) + _TRAILER.pack(b"}BLK", _TRAILER.size, 0, *places)


def _packed(words: list[int]) -> bytes:
    return struct.pack(f">{len(words)}I", *words)
