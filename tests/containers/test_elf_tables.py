"""The reader of ELF tables against pyelftools, in each word size and byte order."""

import io

import pytest
from elftools.elf.elffile import ELFFile

from ilref.containers.elf import _read_elf

llvm = pytest.importorskip("llvmlite.binding")
SOURCE = (
    "define i32 @first(i32 %x) { ret i32 %x }\ndefine i32 @second() { ret i32 7 }\n@__OpenCL_2_global = global i64 5"
)


@pytest.mark.parametrize("triple", ["i686-linux", "x86_64-linux", "armeb-linux", "aarch64_be-linux"])
def test_sections_and_symbols_are_where_pyelftools_finds_them(triple):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(codemodel="small")
    data = machine.emit_object(llvm.parse_assembly(SOURCE))
    ours, theirs = _read_elf(data, 0), ELFFile(io.BytesIO(data))

    def span(name):
        (symbol,) = theirs.get_section_by_name(".symtab").get_symbol_by_name(name)
        return theirs.get_section(symbol["st_shndx"])["sh_offset"] + symbol["st_value"], symbol["st_size"]

    text = theirs.get_section_by_name(".text")
    assert ours.texts == [(text["sh_offset"], text["sh_size"])]
    assert ours.functions == {name: span(name) for name in ("first", "second")}
    assert (ours.tables, ours.flags) == ({"2": span("__OpenCL_2_global")}, theirs["e_flags"])
