"""Files that hold programs, a module for each format."""

from ilref.containers import elf, gsh
from ilref.containers.packed import Packed, damaged
from ilref.errors import error
from ilref.isa.encode import MAX_BYTES


def is_container(data: bytes) -> bool:
    return data.startswith((gsh.MAGIC, elf.MAGIC))


def open_binary(data: bytes) -> list[Packed]:
    """Every program in a container. There is at least one."""
    if not is_container(data):
        raise damaged(0, "this is neither a .gsh file nor an ELF file")
    if len(data) > MAX_BYTES:
        raise error("too-large", f"the file is longer than {MAX_BYTES >> 20} MiB")
    programs = list(gsh.programs(data) if data.startswith(gsh.MAGIC) else elf.programs(data))
    if not programs:
        raise damaged(0, "the file holds no shader or kernel for an AMD GPU")
    return programs
