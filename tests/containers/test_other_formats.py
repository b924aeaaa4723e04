import struct

import llvmlite.binding as llvm
import pytest

import ilref
from ilref.containers.c_array import c_source
from ilref.loading import programs
from tests.containers.shaders import PIXEL, VERTEX

MOVE = "00 ALU: 0 x: MOV R1.x, R0.y\n01 EXP_DONE: PIX0, R1"
DUMP = """r600: something else was logged
bytecode 8 dw -- 2 gprs -- 0 nstack -------------
shader 0 -- {}
0000 00000002 A0040000  ALU 2 @4
 0004 801FA400 00200010     1 x: ADD R1.x, R0.y, [0x40200000 2.500000]
 0006 40200000                2.500000 (1075838976)
0002 C0008000 {}  EXPORT_DONE PIXEL 0 R1.xyzw ES:3 EOP
"""


def test_mesas_dumps_are_read_from_their_words():
    found = programs(DUMP.format("E", "95200688") + DUMP.format("7", "94200688"))
    assert [(program.name, program.target) for program in found] == [("shader0", "cypress"), ("shader1", "rv770")]
    kernel = ilref.load(DUMP.format("E", "95200688"))
    assert kernel.run(domain=(1, 1), R0=[0.0, 4.0])["o0"][0, 0, 0] == 6.5


@pytest.mark.parametrize(("target", "order", "found"), [("rv770", ">", "latte"), ("cypress", "<", "cypress")])
def test_an_array_of_words_is_read_in_either_byte_order(target, order, found):
    code = ilref.assemble(MOVE, target).binary
    words = ", /* word */ ".join(f"{word:#x}u" for (word,) in struct.iter_unpack(f"{order}I", code))
    (program,) = programs(f"int other[] = {{1, 2, 3}};\nstatic const u32 ps[66] ALIGNED(256) = {{ {words}, }};")
    assert (program.name, program.target, program.machine_code) == ("ps", found, code)


def test_register_words_after_a_shader_are_its_header():
    registers = [2, 2, 0x14000001, 0, 1, 0x109, *[0] * 31, 15, 1, 0x10, 0]
    source = c_source("ps", ilref.assemble(MOVE, "latte").binary) + f"u32 regs[] = {{{str(registers)[1:-1]}}};"
    assert "; $SPI_PS_INPUT_CNTL[0].SEMANTIC = 9\n" in ilref.load(source).isa


def test_a_gsh_file_is_read_from_its_array():
    data = ilref.to_gsh(ilref.assemble(VERTEX), ilref.assemble(PIXEL))
    assert [p.machine_code for p in programs(c_source("2 shaders", data))] == [p.machine_code for p in programs(data)]


@pytest.mark.parametrize("cpu", ["cypress", "juniper", "cayman"])
def test_llvms_objects_give_each_function_and_the_chip(cpu):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    body = (
        "(ptr addrspace(1) %o, float %x) {\n%y = fmul float %x, 2.5\nstore float %y, ptr addrspace(1) %o\nret void}\n"
    )
    module = llvm.parse_assembly("".join(f"define amdgpu_kernel void @{name}{body}" for name in ("one", "two")))
    data = llvm.Target.from_triple("r600--").create_target_machine(cpu, codemodel="default").emit_object(module)
    assert [(program.name, program.target) for program in programs(data)] == [("one", cpu), ("two", cpu)]
    assert "2.5f" in ilref.load(data, name="two").isa
    assert ilref.load(data).warnings[0].code == "other-programs"


@pytest.mark.parametrize(
    ("data", "title"),
    [
        ("v_add_f32 v3, v1, v2\ns_endpgm", "GCN assembly"),
        ("f:\n\tALU 0, @8, KC0[CB0:0-32], KC1[]\n\tCF_END", "LLVM's r600 assembly"),
        ("define void @f() {\nret void }", "LLVM IR"),
        ("void main() {\n  gl_Position = vec4(0);\n}", "GLSL"),
        ("float4 main() : SV_Target { return 0; }", "HLSL"),
        (b"\x03\x02\x23\x07\0\0\1\0", "SPIR-V"),
        (b"Yaz0\0\0\0\1", "Yaz0"),
    ],
)
def test_another_format_gets_one_message_that_names_it(data, title):
    with pytest.raises(ilref.Error, match=title) as raised:
        ilref.load(data)
    assert len(raised.value.diagnostics) == 1


def test_glsl_in_a_comment_is_only_a_comment():
    assert ilref.load(f"; gl_FragColor = x;\n{MOVE}").target == "cypress"


@pytest.mark.parametrize("source", [VERTEX, PIXEL], ids=["refused", "nonsense"])
def test_bare_code_says_which_chip_it_fits(source):
    try:
        findings = ilref.load(ilref.assemble(source).binary).warnings
    except ilref.Error as fault:
        findings = fault.diagnostics
    assert "-t rv770" in findings[0].suggestion
