"""Finds the programs in an ELF file: a CAL image, an OpenCL binary with one for each kernel, or an object of LLVM's."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ilref.containers.packed import Packed, damaged, part
from ilref.errors import Error
from ilref.ir.memory import memory_named
from ilref.isa.decode import decode
from ilref.spec.chips import PREFERRED, chip, chips

if TYPE_CHECKING:
    from elftools.construct import Construct, Container
    from elftools.elf.structs import ELFStructs

MAGIC = b"\x7fELF"
MAX_PARTS = 4096  # Sections or symbols in one ELF file.

_CAL_DICTIONARY = 0x70000002  # The segment that lists what was compiled for each chip.
_CAL_ENTRY = struct.Struct("<5I")  # The machine's number, the kind of kernel, offset, size and flags.
_MAX_ENTRIES = 64
# The nearest chip that ilref has to each machine number. Only 9 and the GCN numbers have been seen in real files.
_CAL_MACHINES = dict(enumerate(("r600", "rv630", "rv630", "rv670", "rv770", "rv770", "rv710", "rv730", "cypress"), 1))
_FIRST_GCN_MACHINE = 25
_AMDGPU = (224).to_bytes(2, "little")  # The machine of LLVM's objects, whose flags give the chip.
_LLVM_CHIPS = {1: "r600", 2: "rv630", 3: "rv630", 4: "rv670", 5: "rv710", 6: "rv730", 7: "rv770", 8: "cedar"}
_LLVM_CHIPS |= {9: "cypress", 10: "juniper", 11: "redwood", 12: "redwood", 13: "barts", 14: "cedar", 15: "cayman"}
_LLVM_CHIPS |= {16: "redwood"}
# LLVM reads global memory, tables and arguments by the byte.
_LLVM_BUFFERS = tuple((number, (memory_named(name), 1)) for number, name in ((1, "uav0"), (2, "cb2"), (3, "cb0")))
_DEVICE = re.compile(rb"device:(\w+)")  # In the metadata of an OpenCL binary.
_KERNEL_SYMBOL = re.compile(r"__OpenCL_(\w+)_kernel")
_ANY_SYMBOL = re.compile(r"(.+)")
_TABLE_SYMBOL = re.compile(r"__OpenCL_(\d+)_global")  # The contents of a constant buffer, by its number.


class _Elf(NamedTuple):
    """What matters of an ELF file, as offsets and sizes."""

    texts: list[tuple[int, int]]
    dictionary: tuple[int, int] | None
    kernels: dict[str, tuple[int, int]]
    tables: dict[str, tuple[int, int]]
    functions: dict[str, tuple[int, int]]
    flags: int


@cache
def _layouts(bits: int, is_little_endian: bool) -> ELFStructs:
    """An `ELFFile` would build these again for each kernel of a binary, which takes longer than compiling one."""
    from elftools.elf.structs import ELFStructs  # Slow to import, and most files are not ELF.

    layouts = ELFStructs(is_little_endian, bits)
    layouts.create_basic_structs()
    layouts.create_advanced_structs()
    return layouts


def _rows(data: bytes, layout: Construct, start: int, count: int, size: int) -> list[Container]:
    if count > MAX_PARTS:
        raise ValueError("too many sections")
    return [layout.parse(data[at : at + size]) for at in (start + k * size for k in range(count))]


def _name(data: bytes, strings: Container, offset: int) -> str:
    start = strings["sh_offset"] + offset
    return data[start : data.index(0, start)].decode(errors="replace")


def _symbols(data: bytes, layouts: ELFStructs, sections: list[Container]) -> Iterator[tuple[str, Container]]:
    for table in [section for section in sections if section["sh_type"] in ("SHT_SYMTAB", "SHT_DYNSYM")][:1]:
        count = min(table["sh_size"] // table["sh_entsize"], MAX_PARTS)
        for symbol in _rows(data, layouts.Elf_Sym, table["sh_offset"], count, table["sh_entsize"]):
            yield _name(data, sections[table["sh_link"]], symbol["st_name"]), symbol


def _read_elf(data: bytes, base: int, with_symbols: bool = True) -> _Elf:
    try:
        layouts = _layouts({1: 32, 2: 64}[data[4]], {1: True, 2: False}[data[5]])
        header = layouts.Elf_Ehdr.parse(data[:64])
        sections = _rows(data, layouts.Elf_Shdr, header["e_shoff"], header["e_shnum"], header["e_shentsize"])
        segments = _rows(data, layouts.Elf_Phdr, header["e_phoff"], header["e_phnum"], header["e_phentsize"])
        kernels: dict[str, tuple[int, int]] = {}
        tables: dict[str, tuple[int, int]] = {}
        functions: dict[str, tuple[int, int]] = {}
        for name, symbol in _symbols(data, layouts, sections) if with_symbols else ():
            is_function = symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_size"]
            for pattern, found in (_KERNEL_SYMBOL, kernels), (_TABLE_SYMBOL, tables), (_ANY_SYMBOL, functions):
                if (match := pattern.fullmatch(name)) and (is_function or found is not functions):
                    start = sections[symbol["st_shndx"]]["sh_offset"] + symbol["st_value"]
                    found[match[1]] = (start, symbol["st_size"])
        lists = [(s["p_offset"], s["p_filesz"]) for s in segments if s["p_type"] in (_CAL_DICTIONARY, "PT_LOPROC+2")]
        texts = [
            (section["sh_offset"], section["sh_size"])
            for section in sections
            if _name(data, sections[header["e_shstrndx"]], section["sh_name"]) == ".text"
        ]
    except Exception as fault:  # On a damaged file, pyelftools raises much besides its own errors.
        raise damaged(base, f"the ELF file is damaged or cut short ({str(fault)[:80]})") from None
    return _Elf(texts, next(iter(lists), None), kernels, tables, functions, header["e_flags"])


def programs(data: bytes) -> Iterator[Packed]:
    """An OpenCL binary holds a CAL image for each kernel."""
    elf = _read_elf(data, 0)
    if data[18:20] == _AMDGPU:
        yield from _llvm_programs(data, elf)
        return
    device = match[1].decode().lower() if (match := _DEVICE.search(data)) else ""
    yield from _cal_programs(data, elf, "kernel", 0, device)
    if sum(size for _, size in (*elf.kernels.values(), *elf.tables.values())) > len(data):
        raise damaged(0, "the kernels and their tables are larger than the file")
    tables = tuple((f"cb{number}", part(data, *span, "a table")) for number, span in elf.tables.items())
    for name, (offset, size) in elf.kernels.items():
        image = part(data, offset, size, f"kernel {name}")
        if image.startswith(MAGIC):
            found = _cal_programs(image, _read_elf(image, offset, with_symbols=False), name, offset, device)
            yield from (program._replace(tables=tables) for program in found)


def _llvm_programs(data: bytes, elf: _Elf) -> Iterator[Packed]:
    if sum(size for _, size in elf.functions.values()) > len(data):
        raise damaged(0, "the functions are larger than the file")
    for name, span in elf.functions.items():
        target = _LLVM_CHIPS.get(elf.flags & 0xFF, "tahiti")
        yield Packed(name, target, part(data, *span, f"function {name}"), buffers=_LLVM_BUFFERS)


def _cal_programs(data: bytes, elf: _Elf, name: str, base: int, device: str) -> Iterator[Packed]:
    """Each entry of the dictionary has a text section, which is the IL or the machine code for one chip."""
    if elf.dictionary is None:
        return
    dictionary = part(data, *elf.dictionary, "the list of targets", base)
    if len(dictionary) % _CAL_ENTRY.size or len(dictionary) > _MAX_ENTRIES * _CAL_ENTRY.size:
        raise damaged(base + elf.dictionary[0], "the list of targets has the wrong length")
    found: dict[tuple[int, int], tuple[int, bytes]] = {}
    for machine, _, start, size, _ in _CAL_ENTRY.iter_unpack(dictionary):
        for span in [span for span in elf.texts if start <= span[0] < start + size][:1]:
            found[span] = machine, part(data, *span, "a section", base)
    tokens = next((text for _, text in found.values() if is_il(text)), b"")
    compiled = [(machine, text) for machine, text in found.values() if text is not tokens]
    for machine, text in compiled:
        yield Packed(name, device if device in chips() else _target(machine, text), text, tokens)
    if tokens and not compiled:
        yield Packed(name, PREFERRED[0], b"", tokens)


def is_il(data: bytes) -> bool:
    """Tells IL tokens from machine code. The second token is a version and a stage, like no first instruction."""
    return data[5:6] in (b"\1", b"\2", b"\3") and data[6:7] <= b"\5" and data[7:8] <= b"\3"


def _target(machine: int, machine_code: bytes) -> str:
    """The numbers between Cypress and GCN are not published, so the code itself has to say which family it is for."""
    if machine in _CAL_MACHINES:
        return _CAL_MACHINES[machine]
    if machine >= _FIRST_GCN_MACHINE:
        return "tahiti"
    try:
        decode(machine_code, chip("cayman"))
    except Error:
        return "cypress"
    return "cayman"
