"""Finds the programs in a binary container, or in the arrays of C source."""

from itertools import zip_longest

from ilref.containers import c_array, elf, gsh
from ilref.containers.gsh.header_block import header_of_registers
from ilref.containers.gx2.defaults import default_header
from ilref.containers.gx2.schema import SCHEMAS
from ilref.containers.packed import Packed, damaged
from ilref.errors import error
from ilref.isa.encode import MAX_BYTES
from ilref.isa.fitting import NONSENSE, best_fit
from ilref.isa.usage import stage_of
from ilref.isa.words import SLOT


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
        what = "a .gtx file of textures" if data.startswith(gsh.MAGIC) else "an ELF file"
        raise damaged(0, f"this is {what}, with no shader or kernel for an AMD GPU")
    return programs


def has_programs_in_arrays(source: str) -> bool:
    return any(any(map(is_container, array.readings())) or _machine_code(array) for array in c_array.arrays(source))


def programs_in_arrays(source: str) -> list[Packed]:
    """The containers and machine code in C source. An array of register words after a shader is its header."""
    found: list[Packed] = []
    arrays = list(c_array.arrays(source))
    for array, following in zip_longest(arrays, arrays[1:]):
        if whole := next(filter(is_container, array.readings()), None):
            prefix = f"{array.name}_" * (len(arrays) > 1)
            found += [program._replace(name=prefix + program.name) for program in open_binary(whole)]
        elif program := _machine_code(array):
            found.append(_with_registers(program, following.values) if following else program)
    return found


def _machine_code(array: c_array.Array) -> Packed | None:
    fits = [(fit, data) for data in array.readings() if len(data) % SLOT == 0 and (fit := best_fit(data))]
    (count, target), data = min(fits, key=lambda found: found[0][0], default=((NONSENSE, ""), b""))
    if count >= NONSENSE:
        return None
    return Packed(array.name, gsh.TARGET if target == "rv770" else target, data)


def _with_registers(program: Packed, words: list[int]) -> Packed:
    stage = stage_of(program.code())
    if program.target != gsh.TARGET or stage not in SCHEMAS or not (header := header_of_registers(words, stage)):
        return program
    header.words["MODE"] = default_header(stage, program.code()).words["MODE"]
    return program._replace(stage=stage, header=header)
