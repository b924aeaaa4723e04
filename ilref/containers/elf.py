"""Finds the programs in an ELF file: a CAL image, an OpenCL binary with one for each kernel, or an object of LLVM's."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from ilref.containers.packed import Packed, damaged, part
from ilref.errors import Error
from ilref.ir.memory import memory_named
from ilref.isa.decode import decode
from ilref.spec.chips import PREFERRED, chip, chips

MAGIC = b"\x7fELF"
MAX_PARTS = 4096  # Sections or symbols in one ELF file.

# For files of 32 and of 64 bits, with the fields that do not matter skipped.
_LAYOUTS = {
    1: {"header": "28xIII2x5H", "section": "II8xIII8xI", "segment": "II8xI12x", "symbol": "IIIBxH"},
    2: {"header": "32xQQI2x5H", "section": "II16xQQI12xQ", "segment": "I4xQ16xQ16x", "symbol": "IBxHQQ"},
}
_SYMBOL_TABLES, _FUNCTION = (2, 11), 2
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


class _Section(NamedTuple):
    name: int
    type: int
    offset: int
    size: int
    link: int
    entry_size: int


class _Reader:
    """Takes the few fields that matter. pyelftools spends as long on them as a small kernel takes to compile."""

    def __init__(self, data: bytes) -> None:
        self.data, self.layouts, self.order = data, _LAYOUTS[data[4]], {1: "<", 2: ">"}[data[5]]
        (header,) = self._rows("header", 0, 1, 64)
        segments, sections, self.flags, segment_size, segment_count, section_size, section_count, self.names = header
        self.sections = list(map(_Section._make, self._rows("section", sections, section_count, section_size)))
        self.segments = self._rows("segment", segments, segment_count, segment_size)

    def _rows(self, kind: str, start: int, count: int, size: int) -> list[tuple[int, ...]]:
        if count > MAX_PARTS:
            raise ValueError("too many sections")
        layout = struct.Struct(self.order + self.layouts[kind])
        return [layout.unpack_from(self.data[at : at + size]) for at in (start + k * size for k in range(count))]

    def name(self, table: int, offset: int) -> str:
        start = self.sections[table].offset + offset
        return self.data[start : self.data.index(0, start)].decode(errors="replace")

    def symbols(self) -> Iterator[tuple[str, bool, int, int, int]]:
        """The name of each, whether it is a function, its section, its place there, and its size."""
        for table in [section for section in self.sections if section.type in _SYMBOL_TABLES][:1]:
            count = min(table.size // table.entry_size, MAX_PARTS)
            for name, *rest in self._rows("symbol", table.offset, count, table.entry_size):
                value, size, info, section = rest if self.layouts is _LAYOUTS[1] else rest[2:] + rest[:2]
                yield self.name(table.link, name), info & 15 == _FUNCTION, section, value, size


def _read_elf(data: bytes, base: int, with_symbols: bool = True) -> _Elf:
    try:
        elf = _Reader(data)
        kernels: dict[str, tuple[int, int]] = {}
        tables: dict[str, tuple[int, int]] = {}
        functions: dict[str, tuple[int, int]] = {}
        for name, is_function, section, value, size in elf.symbols() if with_symbols else ():
            for pattern, found in (_KERNEL_SYMBOL, kernels), (_TABLE_SYMBOL, tables), (_ANY_SYMBOL, functions):
                if (match := pattern.fullmatch(name)) and (found is not functions or (is_function and size)):
                    found[match[1]] = (elf.sections[section].offset + value, size)
        lists = [(offset, size) for kind, offset, size in elf.segments if kind == _CAL_DICTIONARY]
        texts = [(each.offset, each.size) for each in elf.sections if elf.name(elf.names, each.name) == ".text"]
    except (struct.error, ArithmeticError, LookupError, ValueError) as fault:
        raise damaged(base, f"the ELF file is damaged or cut short ({str(fault)[:80]})") from None
    return _Elf(texts, next(iter(lists), None), kernels, tables, functions, elf.flags)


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
