"""Machine code that ilref did not write: LLVM's R600 back end compiles each function, and its host back end judges."""

import ctypes
import io

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import ilref

llvm = pytest.importorskip("llvmlite.binding")

COUNT = 192
WIDEN = "%a64 = zext i32 %a to i64\n%b64 = zext i32 %b to i64\n%top = shl i64 %b64, 32\n%wide = or i64 %top, %a64\n"
FOLD = "\n%upper = lshr i64 %long, 32\n%mixed = add i64 %upper, %long\n%out = trunc i64 %mixed to i32"
DIVISOR = "%by = lshr i32 %a, 27\n%small = lshr i32 %b, %by\n%divisor = or i32 %small, 4\n"
FLOAT = "%whole = sitofp i32 %a to float\n%x = fmul float %whole, 0x3E20000000000000\n"  # Within 4 of 0.
BITS = "\n%out = bitcast float %y to i32"
LOOPS = """
    %rounds = and i32 %a, 3
    %steps = and i32 %b, 7
    br label %outer
  outer:
    %i = phi i32 [0, %start], [%next_i, %tail]
    %carried = phi i32 [%a, %start], [%out, %tail]
    br label %inner
  inner:
    %j = phi i32 [0, %outer], [%next_j, %inner]
    %sum = phi i32 [%carried, %outer], [%out, %inner]
    %scaled = mul i32 %sum, 29
    %out = xor i32 %scaled, %j
    %next_j = add i32 %j, 1
    %again = icmp ule i32 %next_j, %steps
    br i1 %again, label %inner, label %tail
  tail:
    %next_i = add i32 %i, 1
    %more = icmp ule i32 %next_i, %rounds
    br i1 %more, label %outer, label %done
  done:"""
BRANCH = """
    %less = icmp slt i32 %a, %b
    br i1 %less, label %yes, label %no
  yes:
    %p = mul i32 %a, %a
    br label %done
  no:
    %q = udiv i32 %a, 7
    br label %done
  done:
    %out = phi i32 [%p, %yes], [%q, %no]"""
EXACT = {
    **{op: f"{DIVISOR}%out = {op} i32 %a, %divisor" for op in ("udiv", "urem", "sdiv", "srem")},
    **{f"{op}64": f"{WIDEN}%long = {op} i64 %wide, %b64{FOLD}" for op in ("add", "sub", "mul")},
    **{f"{op}64": f"{WIDEN}%by = and i64 %a64, 63\n%long = {op} i64 %wide, %by{FOLD}" for op in ("shl", "ashr")},
    **{op: f"{DIVISOR}%out = call i32 @llvm.{op}.i32(i32 %small, i1 0)" for op in ("ctlz", "cttz")},
    **{op: f"%out = call i32 @llvm.{op}.i32(i32 %a)" for op in ("ctpop", "bswap")},
    "rotate": "%out = call i32 @llvm.fshr.i32(i32 %b, i32 %b, i32 %a)",
    "extend": "%short = trunc i32 %a to i16\n%out = sext i16 %short to i32",
    "to_signed": f"{FLOAT}%out = fptosi float %x to i32",
    "to_unsigned": f"{FLOAT}%square = fmul float %x, %x\n%out = fptoui float %square to i32",
    "from_unsigned": f"%y = uitofp i32 %b to float{BITS}",
    "round": f"{FLOAT}%y = call float @llvm.rint.f32(float %x){BITS}",
    "indexing": "%v = insertelement <4 x i32> <i32 9, i32 8, i32 7, i32 6>, i32 %b, i32 2\n"
    "%at = and i32 %a, 3\n%out = extractelement <4 x i32> %v, i32 %at",
    "loops": LOOPS,
    "branch": BRANCH,
}
APPROXIMATE = {
    **{op: f"{FLOAT}%y = call float @llvm.{op}.f32(float %x){BITS}" for op in ("sin", "cos")},
    "divide": f"{FLOAT}%y = fdiv float 5.0, %x{BITS}",
    "root": f"{FLOAT}%square = fmul float %x, %x\n%y = call float @llvm.sqrt.f32(float %square){BITS}",
}
BODIES = EXACT | APPROXIMATE
# Two well-mixed operands from the work-item's number.
OPERANDS = """
    %odd = xor i32 %me, 305419897
    %spread = mul i32 %odd, 668265263
    %high = lshr i32 %spread, 13
    %a = xor i32 %spread, %high
    %product = mul i32 %a, 374761393
    %half = lshr i32 %product, 16
    %b = add i32 %product, %half
"""


@pytest.fixture(scope="module", autouse=True)
def back_ends():
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


def on_the_host(body):
    machine = llvm.Target.from_default_triple().create_target_machine()
    module = llvm.parse_assembly(f"define i32 @f(i32 %me) {{\nstart:{OPERANDS}{body}\nret i32 %out\n}}")
    with llvm.create_mcjit_compiler(module, machine) as engine:
        engine.finalize_object()
        function = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32)(engine.get_function_address("f"))
        return np.uint32([function(me) for me in range(COUNT)])


def machine_code(body, target):
    try:
        machine = llvm.Target.from_triple("r600--").create_target_machine(cpu=target, opt=2)
    except RuntimeError:
        pytest.skip("this llvmlite has no R600 back end")
    source = f"""target datalayout = "{machine.target_data}"
        define amdgpu_kernel void @k(ptr addrspace(1) %data) {{
        start:
          %me = call i32 @llvm.r600.read.tidig.x()
          %place = getelementptr i32, ptr addrspace(1) %data, i32 %me
          {OPERANDS}{body}
          store i32 %out, ptr addrspace(1) %place
          ret void
        }}"""
    return ELFFile(io.BytesIO(machine.emit_object(llvm.parse_assembly(source)))).get_section_by_name(".text").data()


@pytest.mark.parametrize("name", BODIES)
def test_llvms_code_obeys_the_rules_and_gives_the_hosts_answers(name):
    wanted = on_the_host(BODIES[name])
    assert len(set(wanted)) > 3
    for target in ("cypress", "cayman", "cedar"):
        kernel = ilref.load(machine_code(BODIES[name], target), target)
        assert {warning.code for warning in kernel.warnings} <= {"chip-erratum"}
        bound = {"cb0": np.zeros((16, 4), np.uint32), "uav0": np.zeros(COUNT, np.uint32)}
        found = kernel.run(groups=1, group_size=COUNT, engine="numpy", **bound)["uav0"]
        if name in EXACT:
            np.testing.assert_array_equal(found, wanted, target)
        else:
            np.testing.assert_allclose(found.view("f4"), wanted.view("f4"), 1e-5, 1e-5, err_msg=target)
