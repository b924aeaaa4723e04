"""Writes CAL's images, and recovers from one the text to compile. `elf.py` reads their code.

An image is a 32-bit ELF file. A dictionary lists its encodings, each with a segment of notes and one of sections.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from ilref.containers import elf
from ilref.containers.packed import damaged
from ilref.containers.unpack import open_binary
from ilref.errors import Error
from ilref.il.format import format_source, to_tokens
from ilref.isa.listing import listing

_HEADER, _SEGMENT, _SECTION = struct.Struct("<16s2H5I6H"), struct.Struct("<8I"), struct.Struct("<10I")
_ENTRY, _SYMBOL = struct.Struct("<5I"), struct.Struct("<3I2BH")
_IDENTITY = elf.MAGIC + bytes((1, 1, 1, 100, 1))  # 32 bits, little-endian, version 1, and version 1 of CAL's ABI.
_EXECUTABLE, _CAL_MACHINE, _IL_MACHINE = 2, 125, 25
_LOAD, _NOTE, _DICTIONARY = 1, 4, 0x70000002
_PROGRAM_BITS, _SYMBOLS, _STRINGS = 1, 2, 3
_KINDS = {"ps": 0, "vs": 1, "cs": 4}
# The note that lists each kind of name. A symbol has that note's number in place of a section's.
_NOTES = {"i": 2, "o": 3, "g": 9, "cb": 10, "s": 11, "p": 12, "uav": 16}
# Ours: the text as the program gave it, since machine code does not say what was declared.
_SOURCE = ".ilref.source"
_SECTION_NAMES = b"\0.shstrtab\0.text\0.symtab\0.strtab\0" + _SOURCE.encode() + b"\0"


class Encoding(NamedTuple):
    target: int  # A `CALtarget`.
    chip: str
    stage: str
    machine_code: bytes
    source: str
    is_listing: bool
    names: tuple[str, ...]


class Source(NamedTuple):
    text: str
    chip: str | None
    listed_stage: str | None  # None for IL.


class _Section(NamedTuple):
    name: str
    kind: int
    data: bytes


def _numbered(names: Sequence[str]) -> dict[int, list[tuple[str, int]]]:
    found: dict[int, list[tuple[str, int]]] = {note: [] for note in _NOTES.values()}
    for name in names:
        stem = name.rstrip("0123456789[]")
        found[_NOTES[stem]].append((name, int(name[len(stem) :].strip("[]") or 0)))
    return found


def _notes(names: Sequence[str]) -> bytes:
    """Each item starts with its number. A constant buffer's size, a sampler's resource and a UAV's type are left 0."""
    words = {_NOTES["cb"]: 2, _NOTES["s"]: 2, _NOTES["uav"]: 4}
    data = b""
    for note, items in _numbered(names).items():
        body = b"".join(number.to_bytes(4 * words.get(note, 1), "little") for _, number in items)
        data += struct.pack("<3I8s", 8, len(body), note, b"ATI CAL") + body
    return data


def _sections(code: bytes, names: Sequence[str]) -> list[_Section]:
    symbols, strings = bytes(_SYMBOL.size), b"\0"
    for note, items in _numbered(names).items():
        for place, (name, _) in enumerate(items):
            symbols += _SYMBOL.pack(len(strings), place, 0, 0, 0, note)
            strings += name.encode() + b"\0"
    return [
        _Section(".text", _PROGRAM_BITS, code),
        _Section(".symtab", _SYMBOLS, symbols),
        _Section(".strtab", _STRINGS, strings),
    ]


def _entries(encodings: Sequence[Encoding]) -> Iterator[tuple[int, Encoding, list[_Section]]]:
    """The machine's number and the sections of each: the IL of the first, and then the code for each chip."""
    if not (first := encodings[0]).is_listing:
        with suppress(Error):  # A few instructions have no known token.
            yield _IL_MACHINE, first, _sections(to_tokens(first.source), first.names)
    for each in encodings:
        text = f"{each.chip} {each.stage if each.is_listing else ''}\n{each.source}".encode(errors="replace")
        sections = _sections(each.machine_code, each.names) if each.machine_code else []
        yield each.target + 1, each, [*sections, _Section(_SOURCE, _PROGRAM_BITS, text)]


def write(encodings: Sequence[Encoding]) -> bytes:
    entries = list(_entries(encodings))
    dictionary_at = _HEADER.size + _SEGMENT.size * (1 + 2 * len(entries))
    names_at = dictionary_at + _ENTRY.size * len(entries)
    body = bytearray(names_at) + _SECTION_NAMES
    dictionary, segments = b"", _SEGMENT.pack(_DICTIONARY, dictionary_at, 0, 0, names_at - dictionary_at, 0, 0, 0)
    headers = [bytes(_SECTION.size), _SECTION.pack(1, _STRINGS, 0, 0, names_at, len(_SECTION_NAMES), 0, 0, 0, 0)]
    for machine, encoding, sections in entries:
        body += bytes(-len(body) % 4)
        start = len(body)
        body += _notes(encoding.names)
        loaded = len(body)
        for name, kind, data in sections:
            link, size = (len(headers) + 1, _SYMBOL.size) if kind == _SYMBOLS else (0, 0)
            place = _SECTION_NAMES.index(name.encode() + b"\0")
            locals_ = len(data) // size if size else 0
            headers.append(_SECTION.pack(place, kind, 0, 0, len(body), len(data), link, locals_, 0, size))
            body += data
        dictionary += _ENTRY.pack(machine, _KINDS[encoding.stage], start, len(body) - start, 0)
        segments += _SEGMENT.pack(_NOTE, start, 0, 0, loaded - start, 0, 0, 0)
        segments += _SEGMENT.pack(_LOAD, loaded, 0, 0, len(body) - loaded, len(body) - loaded, 0, 0)
    body += bytes(-len(body) % 4)
    tables = (_SEGMENT.size, 1 + 2 * len(entries), _SECTION.size, len(headers), 1)
    header = _HEADER.pack(_IDENTITY, _EXECUTABLE, _CAL_MACHINE, 1, 0, _HEADER.size, len(body), 1, _HEADER.size, *tables)
    body[:names_at] = header + segments + dictionary
    return bytes(body) + b"".join(headers)


def sources(data: bytes) -> list[Source]:
    """What to compile or assemble for each encoding. IL comes before machine code, as it has the declarations."""
    if not data.startswith(elf.MAGIC):
        raise damaged(0, "this is not a CAL image, which is an ELF file")
    if _SOURCE.encode() in data and (own := _own_sources(data)):
        return own
    return [
        Source(format_source(program.il_tokens), None, None)
        if program.il_tokens
        else Source(listing(code := program.code()), code.chip.name, program.stage or "")
        for program in open_binary(data)
    ]


def _own_sources(data: bytes) -> list[Source]:
    try:
        sections = [each.data() for each in ELFFile(BytesIO(data)).iter_sections() if each.name == _SOURCE]
    except Exception as fault:  # On a damaged file, pyelftools raises much besides its own errors.
        raise damaged(0, f"the ELF file is damaged or cut short ({str(fault)[:80]})") from None
    found = []
    for section in sections:
        heading, _, text = section.decode(errors="replace").partition("\n")
        chip, _, stage = heading.partition(" ")
        found.append(Source(text, chip, stage or None))
    return found
