"""Finds the IL that a compiled program or library holds, as text or in CAL images, on any system."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from itertools import islice

from ilref.containers.elf import MAX_PARTS
from ilref.containers.packed import Origin, Packed
from ilref.containers.unpack import open_binary
from ilref.embedded.c_strings import OPENING
from ilref.embedded.holes import Holes, Values
from ilref.errors import Error
from ilref.isa.encode import MAX_BYTES

_OPENING = re.compile(OPENING.encode(), re.IGNORECASE)
_VERSION = re.compile(rb"il_[a-z]s(?:_\d++_\d++)?[ \t\r]*+\n", re.IGNORECASE)
_IMAGE = re.compile(rb"\x7fELF\x01\x01\x01\x64")  # 100 is the number of CAL's ABI.
MOST_SYMBOLS, MOST_IMAGES = 200_000, 4096


def programs(data: bytes, value_of: Values) -> list[Packed]:
    images = dict(_images(data))
    if images:
        blanked = bytearray(data)  # An image may hold its source too.
        for start, end in images:
            blanked[start:end] = bytes(end - start)
    texts = _texts(bytes(blanked) if images else data)
    names = _symbols(data) if texts or images else {}
    found = [_packed(names.get(start, ""), text, value_of) for start, text in texts.items()]
    return found + [program._replace(name=names.get(start, "")) for (start, _), program in images.items()]


def _images(data: bytes) -> Iterator[tuple[tuple[int, int], Packed]]:
    """Where each lies, and its first program. The others are the same kernel for other chips."""
    end = 0
    for magic in islice(_IMAGE.finditer(data), MOST_IMAGES):
        if (start := magic.start()) >= end:
            # A program that only writes images has their first bytes too.
            with suppress(Error, struct.error):
                length = min(_image_length(data, start), len(data) - start)
                yield (start, start + length), open_binary(data[start : start + min(length, MAX_BYTES + 1)])[0]
                end = start + length


def _image_length(data: bytes, start: int) -> int:
    segments_at, sections_at, segments, sections = struct.unpack_from("<28x2I8xH2xH", data, start)
    ends = [sections_at + 40 * sections]
    for table, count, layout in (segments_at, segments, "<4xI8xI12x"), (sections_at, sections, "<16x2I16x"):
        size = struct.calcsize(layout)
        rows = data[start + table : start + table + size * min(count, MAX_PARTS)]
        ends += map(sum, struct.iter_unpack(layout, rows))
    return int(max(ends))


def _texts(data: bytes) -> dict[int, str]:
    texts, end = {}, 0
    for version in _VERSION.finditer(data):
        if version.start() >= end:
            start = max(end, data.rfind(b"\0", end, version.start()) + 1)
            end = (data.find(b"\0", version.start()) + 1) or len(data)
            # Other data may lie directly before a string.
            start = start if _OPENING.match(data, start) else version.start()
            if (text := data[start:end].rstrip(b"\0")).strip().count(b"\n") > 1:
                texts[start] = text.decode(errors="replace")
    return texts


def _packed(name: str, text: str, value_of: Values) -> Packed:
    holes, lines = Holes(value_of), text.split("\n")
    source = "\n".join(holes.filled(line, Origin("", number, line)) for number, line in enumerate(lines, 1))
    return Packed(name, None, source=source, faults=tuple(holes.faults))


def _symbols(data: bytes) -> dict[int, str]:
    """The names of an ELF file's arrays, by their offsets. Without them the kernels are merely numbered."""
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    names = {}
    with suppress(Exception):  # On a damaged or foreign file, pyelftools raises much besides its own errors.
        elf = ELFFile(BytesIO(data))
        starts = [section["sh_offset"] - section["sh_addr"] for section in elf.iter_sections()]
        table = elf.get_section_by_name(".symtab")
        if isinstance(table, SymbolTableSection) and table.num_symbols() <= MOST_SYMBOLS:
            for symbol in table.iter_symbols():
                if symbol["st_info"]["type"] == "STT_OBJECT" and isinstance(symbol["st_shndx"], int):
                    names[starts[symbol["st_shndx"]] + symbol["st_value"]] = _demangled(symbol.name)
    return names


def _demangled(symbol: str) -> str:
    """The last of the names in a C++ symbol, each of which follows its length."""
    name, at = symbol.partition(".")[0], 0
    while symbol.startswith("_Z") and (length := re.compile(r"[1-9]\d{0,3}").search(symbol, at)):
        at = length.end() + int(length[0])
        name = symbol[length.end() : at]
    return name
