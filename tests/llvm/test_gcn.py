"""The LLVM IR behind a GCN listing is run here on the CPU, with a thread for each work-item of a group."""

import ctypes
import itertools
import math
import re
import threading

import llvmlite.binding as llvm
import numpy as np
import pytest

import ilref
from ilref.llvm import context
from ilref.sim.launch import Launch, Options
from tests.kernels import compute, pixel, rows, same_bits
from tests.port.tools import generated

UNARY = {"rcp": "fdiv float 1.0, %x", **{f: f"call float @llvm.{f}.f32(float %x)" for f in ("sqrt", "exp2")}}
UNARY["log"] = "call float @llvm.log2.f32(float %x)"
STAND_INS = {
    **{f"{name}.f32": f"(float %x) {{\n%y = {body}\nret float %y }}" for name, body in UNARY.items()},
    "rsq.f32": "(float %x) {\n%r = call float @llvm.sqrt.f32(float %x)\n%y = fdiv float 1.0, %r\nret float %y }",
    **{
        f"{f}.f32": f"(float %x) {{\n%t = fmul float %x, 0x401921FB60000000\n"
        f"%y = call float @llvm.{f}.f32(float %t)\nret float %y }}"
        for f in ("sin", "cos")
    },
    "fmul.legacy": "(float %a, float %b) {\n%p = fmul float %a, %b\n%s = fcmp oeq float %a, 0.0\n"
    "%t = fcmp oeq float %b, 0.0\n%z = or i1 %s, %t\n%y = select i1 %z, float 0.0, float %p\nret float %y }",
}
IDS = [f"{unit}.id.{axis}" for unit in ("workitem", "workgroup") for axis in "xyz"]


def for_the_cpu(text, ask):
    """The GPU's intrinsics become functions: `ask` gives an id, or waits at a barrier."""
    text = re.sub(r"declare .*@llvm\.amdgcn\..*\n", "", text).replace("@llvm.amdgcn.", "@gpu.")
    text = re.sub(r",? addrspace\(\d\)|amdgpu_kernel |syncscope\(\"\w+\"\) | align 256", "", text)
    text = re.sub(r", !dbg !DILocation.*| !dbg !5|(?s:!llvm\.dbg.*)", "", text)
    call = f"call i32 inttoptr (i64 {ctypes.cast(ask, ctypes.c_void_p).value} to ptr)"
    functions = [f"define float @gpu.{name}{body}" for name, body in STAND_INS.items()]
    functions += [f"define i32 @gpu.{name}() {{\n%y = {call}(i32 {k})\nret i32 %y }}" for k, name in enumerate(IDS)]
    functions += [f"define void @gpu.s.barrier() {{\n%y = {call}(i32 6)\nret void }}"]
    return "\n".join([text, *functions])


def run_on_the_cpu(kernel, groups, **bindings):
    bound = Launch(kernel.launcher("il"), bindings, Options(groups=groups)).bound
    size, own = kernel.ir.interface.group_size, threading.local()
    barrier = threading.Barrier(math.prod(size), timeout=60)
    ask = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(lambda k: own.ids[k] if k < 6 else barrier.wait())
    text = for_the_cpu(kernel.gcn.llvm_ir, ask)
    with context.lock:
        machine = context.target(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)
        engine = llvm.create_mcjit_compiler(context.parsed(text, machine), machine)
        engine.finalize_object()
    names = re.search("arguments: (.*)", kernel.isa)[1].split(", ")
    buffers = {memory.name: array for memory, array in bound.buffers.items()}
    function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(names))(engine.get_function_address("kernel"))

    def work_item(ids):
        own.ids = ids
        function(*(buffers[name].ctypes.data for name in names))

    for group in range(np.ravel(groups)[0]):
        places = itertools.product(*map(range, size))
        threads = [threading.Thread(target=work_item, args=((*ids, group, 0, 0),), daemon=True) for ids in places]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(120)
    return bound.results


def close(ours, expected):
    """The CPU keeps denormals here, and its sine and logarithm are not ilref's."""
    a, b = (x.reshape(-1).view(np.uint32) for x in (ours, expected))
    return same_bits(a, b) or np.allclose(
        a[a != b].view("f4"), b[a != b].view("f4"), rtol=1e-4, atol=1e-37, equal_nan=True
    )


SOURCES = {seed: generated(seed)[0].source for seed in range(0, 128, 4)}
COMPUTE_SEEDS = [seed for seed, source in SOURCES.items() if source.startswith("il_cs") and "uav_arena" not in source]


@pytest.mark.parametrize("seed", COMPUTE_SEEDS)
def test_generated_programs(seed):
    program, _ = generated(seed)
    kernel = ilref.compile(program.source.replace("dcl_arena_uav", "dcl_raw_uav"), "tahiti")
    expected, found = kernel.run(**program.arguments, engine="numpy"), run_on_the_cpu(kernel, **program.arguments)
    assert [name for name in expected if not close(found[name], expected[name])] == []


@pytest.mark.parametrize(
    ("instruction", "mnemonic", "function"),
    [
        ("sin_vec", "v_sin_f32", np.sin),
        ("cos_vec", "v_cos_f32", np.cos),
        ("exp_vec", "v_exp_f32", np.exp2),
        ("log_vec", "v_log_f32", np.log2),
        ("sqrt_vec", "v_sqrt_f32", np.sqrt),
        ("rsq_vec", "v_rsq_f32", lambda x: x**-0.5),
        ("rcp_vec", "v_rcp_f32", np.reciprocal),
    ],
)
def test_the_chips_own_approximations_are_used(instruction, mnemonic, function):
    kernel = ilref.compile(compute(2, f"{instruction} g[vAbsTid.x], g[vAbsTid.x]"), "tahiti")
    data = np.linspace(0.25, 3, 8, dtype=np.float32)
    assert mnemonic in kernel.isa
    assert run_on_the_cpu(kernel, 1, g=data)["g"] == pytest.approx(function(data), abs=1e-5)


TABLE = """
__constant uint table[8] = {1, 5, 2, 7, 3, 9, 4, 8};
__kernel void k(__global uint *data) { data[get_global_id(0)] = table[data[get_global_id(0)] & 7]; }
"""


@pytest.mark.parametrize("target", ["tahiti", "hawaii", "fiji"])
def test_a_listing_has_its_figures_and_its_lines(target):
    kernel = ilref.compile(ilref.from_opencl(TABLE, target=target), target)
    listing = kernel.gcn
    assert "LLVM" in kernel.isa.splitlines()[0] and "s_endpgm" in kernel.isa
    assert listing.stats["vgprs"] == 1 + max(int(n) for n in re.findall(r"\bv\[?(?:\d+:)?(\d+)", kernel.isa))
    assert listing.stats["memory"] == len(re.findall(r"(buffer|flat)_(load|store)", kernel.isa)) == 3
    (store,) = (line for row, line in listing.rows if "_store" in row)
    assert "store" in kernel.source_lines[store - 1]


@pytest.mark.parametrize(
    "source",
    [
        pixel("mov o0, vWinCoord0"),
        compute(1, "dcl_shared_temp sr1", "mov g[0], sr0"),
        compute(1, "dcl_indexed_temp_array x0[8192]", "mov x0[vAbsTid.x], g[0]", "mov g[0], x0[vAbsTid.y]"),
    ],
)
def test_what_llvm_cannot_take_is_refused(source):
    with pytest.raises(ilref.Error):
        _ = ilref.compile(source, "tahiti").isa


def test_the_listing_is_not_run():
    with pytest.raises(ilref.Error, match="does not encode, analyze or run"):
        ilref.compile(compute(1, "mov g[0], g[1]"), "tahiti").run(groups=1, g=rows(2), level="isa")
