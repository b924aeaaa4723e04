"""Finds the IL that a compiled program or library holds as text, on any system."""

import re
from contextlib import suppress
from io import BytesIO

from ilref.containers.packed import Origin, Packed
from ilref.embedded.c_strings import OPENING
from ilref.embedded.holes import Holes, Values

_OPENING = re.compile(OPENING.encode(), re.IGNORECASE)
_VERSION = re.compile(rb"il_[a-z]s(?:_\d++_\d++)?[ \t\r]*+\n", re.IGNORECASE)
MOST_SYMBOLS = 200_000


def programs(data: bytes, value_of: Values) -> list[Packed]:
    texts, end = {}, 0
    for version in _VERSION.finditer(data):
        if version.start() >= end:
            start = data.rfind(b"\0", end, version.start()) + 1
            end = (data.find(b"\0", start) + 1) or len(data)
            # Other data may lie directly before a string.
            start = start if start and _OPENING.match(data, start) else version.start()
            if (text := data[start:end].rstrip(b"\0")).strip().count(b"\n") > 1:
                texts[start] = text.decode(errors="replace")
    names = _symbols(data) if texts else {}
    return [_packed(names.get(start, ""), text, value_of) for start, text in texts.items()]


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
