"""Finds the programs in a file: a Wii U .gsh, a CAL image or an OpenCL binary."""

import re
import struct
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from ilref.errors import Error, error
from ilref.isa.decode import decode
from ilref.isa.encode import MAX_BYTES
from ilref.isa.model import Code
from ilref.isa.opcodes import gcn_error
from ilref.spec.chips import PREFERRED, chip, chips

GFD_MAGIC, ELF_MAGIC = b"Gfx2", b"\x7fELF"
MAX_PARTS = 4096  # Sections or symbols in one ELF file.

_GFD_BLOCK = struct.Struct(">4s7I")
_GFD_END = 1
_GFD_PROGRAMS = {
    5: ("vertex", "vs"),
    7: ("pixel", "ps"),
    9: ("geometry", None),
    10: ("copy", "vs"),
    15: ("compute", "cs"),
}
_CAL_DICTIONARY = 0x70000002  # The segment that lists what was compiled for each chip.
_CAL_ENTRY = struct.Struct("<5I")  # The machine's number, the kind of kernel, offset, size and flags.
_MAX_ENTRIES = 64
# The nearest chip that ilref has to each machine number. Only 9 and the GCN numbers have been seen in real files.
_CAL_MACHINES = dict(enumerate(("r600", "rv630", "rv630", "rv670", "rv770", "rv770", "rv710", "rv730", "cypress"), 1))
_FIRST_GCN_MACHINE = 25
_DEVICE = re.compile(rb"device:(\w+)")  # In the metadata of an OpenCL binary.
_KERNEL_SYMBOL = re.compile(r"__OpenCL_(\w+)_kernel")
_TABLE_SYMBOL = re.compile(r"__OpenCL_(\d+)_global")  # The contents of a constant buffer, by its number.


class Packed(NamedTuple):
    """One program from a container. Either kind of code may be empty."""

    name: str
    target: str
    machine_code: bytes
    il_tokens: bytes = b""
    stage: str | None = None
    tables: tuple[tuple[str, bytes], ...] = ()  # Constant buffers that come with the program, by name.

    def code(self, target: str | None = None) -> Code:
        """The decoded machine code, for the container's own chip unless another is named."""
        if chip(self.target).family == "gcn":
            raise gcn_error(f"{self.name} was compiled to GCN code")
        code = decode(self.machine_code, chip(target or self.target))
        code.stage = self.stage
        return code


def is_container(data: bytes) -> bool:
    return data.startswith((GFD_MAGIC, ELF_MAGIC))


def open_binary(data: bytes) -> list[Packed]:
    """Every program in a container. There is at least one."""
    if not is_container(data):
        raise _damaged(0, "this is neither a .gsh file nor an ELF file")
    if len(data) > MAX_BYTES:
        raise error("too-large", f"the file is longer than {MAX_BYTES >> 20} MiB")
    programs = list(_gfd_programs(data) if data.startswith(GFD_MAGIC) else _elf_programs(data))
    if not programs:
        raise _damaged(0, "the file holds no shader or kernel for an AMD GPU")
    return programs


def _damaged(offset: int, message: str) -> Error:
    return error("bad-container", f"at offset {offset:#x}, {message}")


def _part(data: bytes, offset: int, size: int, what: str, base: int = 0) -> bytes:
    if offset + size > len(data):
        raise _damaged(base + offset, f"{what} of {size} bytes runs past the end")
    return data[offset : offset + size]


def _gfd_programs(data: bytes) -> Iterator[Packed]:
    counts = dict.fromkeys(_GFD_PROGRAMS, 0)
    offset = int.from_bytes(_part(data, 4, 4, "the header's length"), "big")
    while offset != len(data):
        magic, header, _, _, kind, size, _, _ = _GFD_BLOCK.unpack(
            _part(data, offset, _GFD_BLOCK.size, "a block header")
        )
        if magic != b"BLK{" or header < _GFD_BLOCK.size:
            raise _damaged(offset, "a block should begin")
        body = _part(data, offset + header, size, "a block")
        if kind == _GFD_END:
            return
        if kind in _GFD_PROGRAMS:
            name, stage = _GFD_PROGRAMS[kind]
            yield Packed(f"{name}{counts[kind]}", "rv770", body, stage=stage)
            counts[kind] += 1
        offset += header + size


class _Elf(NamedTuple):
    """What matters of an ELF file, as offsets and sizes."""

    texts: list[tuple[int, int]]
    dictionary: tuple[int, int] | None
    kernels: dict[str, tuple[int, int]]
    tables: dict[str, tuple[int, int]]


def _read_elf(data: bytes, base: int) -> _Elf:
    # Slow to import, and most files are not ELF.
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    try:
        elf = ELFFile(BytesIO(data))
        if max(elf.num_sections(), elf.num_segments()) > MAX_PARTS:
            raise ValueError("too many sections")
        sections = list(elf.iter_sections())
        kernels: dict[str, tuple[int, int]] = {}
        tables: dict[str, tuple[int, int]] = {}
        for table in [section for section in sections if isinstance(section, SymbolTableSection)][:1]:
            for symbol in map(table.get_symbol, range(min(table.num_symbols(), MAX_PARTS))):
                for pattern, found in (_KERNEL_SYMBOL, kernels), (_TABLE_SYMBOL, tables):
                    if match := pattern.fullmatch(symbol.name):
                        start = sections[symbol["st_shndx"]]["sh_offset"] + symbol["st_value"]
                        found[match[1]] = (start, symbol["st_size"])
        lists = [
            (s["p_offset"], s["p_filesz"])
            for s in elf.iter_segments()
            if s["p_type"] in (_CAL_DICTIONARY, "PT_LOPROC+2")
        ]
        texts = [(section["sh_offset"], section["sh_size"]) for section in sections if section.name == ".text"]
    except Exception as fault:  # On a damaged file, pyelftools raises much besides its own errors.
        raise _damaged(base, f"the ELF file is damaged or cut short ({str(fault)[:80]})") from None
    return _Elf(texts, next(iter(lists), None), kernels, tables)


def _elf_programs(data: bytes) -> Iterator[Packed]:
    """An OpenCL binary holds a CAL image for each kernel."""
    elf = _read_elf(data, 0)
    device = match[1].decode().lower() if (match := _DEVICE.search(data)) else ""
    yield from _cal_programs(data, elf, "kernel", 0, device)
    if sum(size for _, size in (*elf.kernels.values(), *elf.tables.values())) > len(data):
        raise _damaged(0, "the kernels and their tables are larger than the file")
    tables = tuple((f"cb{number}", _part(data, *span, "a table")) for number, span in elf.tables.items())
    for name, (offset, size) in elf.kernels.items():
        image = _part(data, offset, size, f"kernel {name}")
        if image.startswith(ELF_MAGIC):
            programs = _cal_programs(image, _read_elf(image, offset), name, offset, device)
            yield from (program._replace(tables=tables) for program in programs)


def _cal_programs(data: bytes, elf: _Elf, name: str, base: int, device: str) -> Iterator[Packed]:
    """Each entry of the dictionary has a text section, which is the IL or the machine code for one chip."""
    if elf.dictionary is None:
        return
    dictionary = _part(data, *elf.dictionary, "the list of targets", base)
    if len(dictionary) % _CAL_ENTRY.size or len(dictionary) > _MAX_ENTRIES * _CAL_ENTRY.size:
        raise _damaged(base + elf.dictionary[0], "the list of targets has the wrong length")
    found: dict[tuple[int, int], tuple[int, bytes]] = {}
    for machine, _, start, size, _ in _CAL_ENTRY.iter_unpack(dictionary):
        for span in [span for span in elf.texts if start <= span[0] < start + size][:1]:
            found[span] = machine, _part(data, *span, "a section", base)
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
