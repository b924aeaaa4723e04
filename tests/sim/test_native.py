"""The native engine against the NumPy engine, on every vector instruction set."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import ilref
from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.interface import Interface
from ilref.ir.memory import GLOBAL, PERSISTENT
from ilref.ir.nodes import Instruction, Program, Value
from ilref.ir.ops import PRIMITIVES
from ilref.sim import engines
from ilref.sim.job import Job
from ilref.sim.native import host
from ilref.sim.native.function import Function
from ilref.sim.native.plan import Variant
from tests.generated import generate
from tests.kernels import LEVELS, compute, pixel, rows, same_bits

PROGRAMS = int(os.environ.get("ILREF_PROGRAMS", 12))
EDGES = [0, 1, 2, 31, 32, 33, 0x7FFFFF, 0x800000, 0x800001, 0xFFFFFF, 0x3F000000, 0x3F7FFFFF, 0x3F800000, 0x3FC00000]
EDGES += [0x40000000, 0x4EFFFFFF, 0x4F000000, 0x4F800000, 0x7F7FFFFF, 0x7F800000, 0x7FC00000, 0x7FFFFFFF, 0x380FFFFF]
EDGES += [0x38100000, 0x3FF00000, 0x41E00000, 0x7FF00000, 0x100000]
COUNTDOWN = (
    "dcl_literal l0, -1, 0, 0, 0",
    "mov r0, g[0]",
    "whileloop",
    "break_logicalz r0.x",
    "iadd r0, r0, l0.x",
    "endloop",
)


def primitives_program(names):
    """Applies each primitive to words from `in`, and stores two words of its result in `out`."""
    body = []

    def emit(op, *args, attrs=None, results=1):
        body.append(Instruction(ops.operation(op), args, tuple(Value() for _ in range(results)), attrs))
        return body[-1].results[0] if results else None

    column = emit("column")
    words = [emit("load", column, attrs=Access(GLOBAL, 24, 4 * k)) for k in range(6)]
    for number, name in enumerate(names):
        kinds, result_kind = PRIMITIVES[name].args, PRIMITIVES[name].result_type
        makers = {"f64": lambda k: emit("pack", words[k + 3], words[k]), "bool": lambda k: emit("ult", words[k], 33)}
        result = emit(name, *(makers.get(kind, words.__getitem__)(k) for k, kind in enumerate(kinds)))
        if result_kind == "f64":
            result = emit("dselect", emit("deq", result, result), result, 0x123)  # NaN payloads may differ.
            stored = emit("low", result), emit("high", result)
        else:
            stored = emit("select", result, 1, 0) if result_kind == "bool" else result, 0
        emit("store", column, *stored, attrs=Access(PERSISTENT, 8 * len(names), 8 * number, (0, 1)), results=0)
    return Program(Interface("ps"), body)


@pytest.mark.parametrize("doubles", [False, True])
def test_every_primitive_gives_the_same_bits(each_cpu, doubles):
    assert_primitives_agree("native", doubles)


def assert_primitives_agree(other, doubles):
    names = [name for name, op in PRIMITIVES.items() if doubles or "f64" not in op.args + op.results]
    rng = np.random.default_rng(2)
    edges = np.uint32(EDGES + [word | 0x80000000 for word in EDGES])
    data = np.concatenate([rng.choice(edges, (20000, 6)), rng.integers(0, 2**32, (5000, 6), np.uint32)])
    results = []
    for engine in ("numpy", other):
        results.append(np.zeros((len(data), len(names), 2), np.uint32))
        job = Job(1, len(data), {GLOBAL: data, PERSISTENT: results[-1]}, {}, 1, False, False, None, lambda _: None)
        assert engines.Engines(primitives_program(names)).named(engine).run(job) == []
    floats = [PRIMITIVES[name].result_type == "f32" for name in names]
    compare = [same_bits if is_float else np.array_equal for is_float in floats]
    assert [name for k, name in enumerate(names) if not compare[k](results[0][:, k], results[1][:, k])] == []


def assert_engines_agree(kernel, **arguments):
    expected, actual = (kernel.run(**arguments, engine=engine) for engine in ("numpy", "native"))
    assert [name for name in expected if not same_bits(expected[name], actual[name])] == []
    assert actual.warnings == expected.warnings
    return actual


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_generated_programs(seed):
    target = ("cypress", "rv770", "cayman", "rv670")[seed % 4]
    program = generate(seed, target)
    for level in LEVELS:
        assert_engines_agree(ilref.compile(program.source, target), **program.arguments, level=level)


def test_a_generated_program_on_each_instruction_set(each_cpu):
    program = generate(101, "cypress")
    assert_engines_agree(ilref.compile(program.source), **program.arguments)


@pytest.mark.parametrize("size", [2, 64, 200, 1024])
@pytest.mark.parametrize("level", LEVELS)
def test_barriers_in_a_loop_and_a_branch(size, level):
    source = compute(
        size,
        f"dcl_lds_id(0) 4096\ndcl_literal l0, 2, 1, {size}, 0",
        "mov r0.x, vAbsTidFlat.x\nmov r0.y, vThreadGrpIdFlat.x\nishl r1.x, vTidInGrpFlat.x, l0.x",
        "iadd r1.y, vTidInGrpFlat.x, l0.y\numod r1.y, r1.y, l0.z\nishl r1.y, r1.y, l0.x",
        "whileloop\nbreak_logicalz r0.y\niadd r0.y, r0.y, l0.y_neg(xyzw)\niand r0.z, r0.y, l0.y\nif_logicalz r0.z",
        "lds_store_id(0) r1.x, r0.x\nfence_threads_lds\nlds_load_id(0) r0.x, r1.y\nfence_threads_lds",
        "endif\nendloop\nmov g[vAbsTidFlat.x], r0.x",
    )
    result = assert_engines_agree(ilref.compile(source), groups=5, g=rows(5 * size), level=level)
    numbers = np.arange(5 * size).reshape(5, size)
    assert (result["g"][:, 0].reshape(5, size) == [np.roll(numbers[k], -((k + 1) // 2)) for k in range(5)]).all()


@pytest.mark.parametrize(
    ("update", "ufunc"),
    [("add", np.add), ("sub", np.subtract), ("xor", np.bitwise_xor), ("min", np.minimum), ("and", np.bitwise_and)],
)
@pytest.mark.parametrize("bins", [64, 1 << 19])
def test_threads_lose_no_atomic_update(update, ufunc, bins):
    body = ["dcl_raw_uav_id(0)\ndcl_raw_uav_id(1)\ndcl_literal l0, 2, 252, 0, 0", "ishl r0.x, vAbsTidFlat.x, l0.x"]
    body += ["uav_raw_load_id(0) r1.x, r0.x\niand r0.x, r0.x, l0.y", f"uav_{update}_id(1) r0.x, r1.x"]
    data = np.random.default_rng(3).integers(-(2**31), 2**31, 1 << 20, np.int32) | 0x1010
    start = np.full(bins, 0x7FFF0FFF, np.int32)
    result = ilref.compile(compute(256, *body)).run(groups=4096, uav0=data, uav1=start, engine="native", threads=4)
    assert (result["uav1"][:64] == ufunc.reduce([start[:64], *data.reshape(-1, 64)], dtype=np.int32)).all()


@pytest.mark.parametrize("padding", [0, 400], ids=["short", "too long to widen"])
def test_a_wavefront_stays_in_lockstep_without_a_barrier(padding):
    head = [
        "dcl_lds_id(0) 256\ndcl_literal l0, 2, 252, 3, 0",
        "ishl r0.x, vTidInGrpFlat.x, l0.x\nixor r0.y, r0.x, l0.y",
    ]
    head += ["mov r1.x, vTidInGrpFlat.x", *["imul r1.x, r1.x, r1.x\nior r1.x, r1.x, l0.z"] * padding]
    swap = [
        "lds_store_id(0) r0.x, r0.x\nlds_load_id(0) r1.y, r0.y\nlds_store_id(0) r0.x, r1.y\nlds_load_id(0) r1.z, r0.y"
    ]
    kernel = ilref.compile(compute(64, *head, *swap, "mov g[vTidInGrpFlat.x].xyz, r1"))
    assert assert_engines_agree(kernel, groups=1, g=rows(64))["g"][:, 1:3].tolist() == [
        [252 - k, k] for k in range(0, 256, 4)
    ]


@pytest.mark.parametrize("size", [(256, 1), (64, 4), (16, 16), (48, 2), (8, 8), (5, 3)])
@pytest.mark.parametrize("spare", [0, -37], ids=["enough", "too short"])
def test_indexes_made_from_ids(size, spare):
    body = ["dcl_literal l0, 1000, 63, 6, 3", "imad r0.x, vAbsTid.y, l0.x, vAbsTid.x", "iand r0.y, vAbsTidFlat.x, l0.y"]
    body += ["ushr r0.z, vAbsTidFlat.x, l0.z", "mov r0.w, vTidInGrp.y", "mov g[r0.x], r0"]
    length = 1000 * (2 * size[1] - 1) + 3 * size[0] + spare
    kernel = ilref.compile(compute(f"{size[0]}, {size[1]}", *body))
    result = assert_engines_agree(kernel, groups=(3, 2), g=rows(length))
    assert result["g"][: 3 * size[0], 0].tolist() == list(range(3 * size[0]))
    assert bool(result.warnings) == bool(spare)


@pytest.mark.parametrize(
    "line",
    ["mul_ieee o0, r0.x, r0.x", "div_zeroop(infinity) o0, r0.x, r0.y", "fma o0, r0.x, r0.x, r1", "add o0, r0.z, r0.w"],
)
def test_a_constant_result_underflows_to_zero(each_cpu, line):
    head = "dcl_literal l0, 1.0e-20, 1.0e20, 0x00c00000, 0x80800000\ndcl_literal l1, 0, 0, 0, 0\nmov r0, l0\nmov r1, l1"
    kernel = ilref.compile(
        pixel(head, "whileloop\nbreak_logicalz r1.x\nmov r0, vWinCoord0.x\nendloop", line), optimize=False
    )
    assert not kernel.run(domain=(2, 1), engine="native")["o0"].any()


@pytest.mark.parametrize("other", ["r0", "l0"], ids=["in a register", "literal"])
@pytest.mark.parametrize(
    "line", ["mul_ieee r2, r1, {}.x", "mul_ieee r2, {}.x, r1", "add r2, {}.y, r1", "sub r2, r1, {}.z"]
)
def test_an_operation_that_changes_nothing_still_flushes(each_cpu, line, other):
    head = "dcl_literal l0, 1.0, 0x80000000, 0, 0\nmov r0, l0\nmov r1, g[vAbsTidFlat.x]"
    unseen = "whileloop\nbreak_logicalz r0.z\nmov r0, r1\nendloop"
    source = compute(16, head, unseen, line.format(other), "mov g[vAbsTidFlat.x], r2")
    result = ilref.compile(source, optimize=False).run(groups=1, g=np.full((16, 4), 5, np.uint32), engine="native")
    assert not result["g"].any()


@pytest.mark.parametrize(
    ("store", "load"),
    [("lds_store_id(0) l0.y, l0.x", "lds_load_id(0) r0.x, l0.y"), ("mov x0[r3.x].x, l0.x", "mov r0.x, x0[r3.x].x")],
    ids=["LDS", "private"],
)
def test_a_constant_that_comes_back_from_memory_still_flushes(each_cpu, store, load):
    head = "dcl_lds_id(0) 16\ndcl_indexed_temp_array x0[64]\ndcl_literal l0, 1.0, 0, 0, 0\nmov r1, g[0]"
    source = compute(1, head, store, load, "mul_ieee g[0], r1, r0.x")
    assert not ilref.compile(source, optimize=False).run(groups=1, g=rows(1) + 5, engine="native")["g"].any()


def test_a_pixel_reads_its_own_atomic_under_another_name():
    head = "dcl_raw_uav_id(0)\ndcl_raw_uav_id(1)\ndcl_literal l0, 512, 2, 5, 0\nftoi r0.xy, vWinCoord0.xy"
    place = "imad r0.x, r0.y, l0.x, r0.x\nishl r0.x, r0.x, l0.y"
    once = "whileloop\nuav_add_id(0) r0.x, l0.z\nbreak_logicalz cb0[0].x\nendloop"
    kernel = ilref.compile(pixel("dcl_cb cb0[1]", head, place, once, "uav_raw_load_id(1) r1.x, r0.x\nmov o0, r1.x"))
    bound = {"uav0": np.zeros(512 * 32, np.uint32), "uav1": "uav0", "cb0": rows(1)}
    assert (kernel.run(domain=(512, 32), **bound, engine="native", threads=2)["o0"].view(np.uint32) == 5).all()


@pytest.mark.parametrize("size", [2, 40, 200], ids=["one vector", "one wavefront", "several"])
def test_a_missed_barrier_names_the_first_who_is_absent(size):
    body = "if_logicalnz vTidInGrpFlat.x\nret_dyn\nendif\nfence_threads_lds\nmov g[0], vTidInGrpFlat.x"
    with pytest.raises(ilref.Error, match="work-item 1 of group 0 misses this barrier"):
        ilref.compile(compute(size, body)).run(groups=1, g=rows(1), engine="native")


def test_code_is_generated_for_aarch64():
    cpu = host.Cpu("aarch64-unknown-linux-gnu", "generic", "+neon", "neon")
    text = Function(primitives_program(["fmul", "ffma", "udiv"]), Variant(cpu, packed=False)).text
    assert "fmla\tv" in host.assembly(text, cpu)


def test_a_feature_that_the_cpu_lacks_is_an_error(monkeypatch):
    monkeypatch.setattr(host, "host_features", lambda: frozenset({"sse2"}))
    with pytest.raises(ilref.Error, match="this CPU lacks it"):
        host.cpu.__wrapped__("avx512")


def test_without_llvmlite_numpy_is_the_default(monkeypatch):
    monkeypatch.setattr(engines, "has_native", lambda: False)
    kernel = ilref.compile(pixel("mov o0, vWinCoord0"))
    assert kernel.run(domain=(4096, 2048), o0=np.zeros((2048, 4096), np.float32)).engine == "numpy"
    with pytest.raises(ilref.Error, match="needs llvmlite"):
        kernel.run(domain=(1, 1), engine="native")


def test_the_callers_floating_point_mode_is_kept():
    ilref.compile(pixel("mul o0, vWinCoord0, vWinCoord0")).run(domain=(4, 4), engine="native")
    assert sys.float_info.min / len("four") > 0


def test_one_compilation_serves_every_size(monkeypatch):
    made = []
    monkeypatch.setattr("ilref.sim.native.engine.compiled", lambda *args: made.append(args) or host.compiled(*args))
    kernel = ilref.compile(compute(64, "mov g[vAbsTidFlat.x], vAbsTidFlat"))
    for groups in (1, 7, 900):
        assert kernel.run(groups=groups, g=rows(64 * groups), engine="native")["g"][-1, 0] == 64 * groups - 1
    assert len(made) == 1


def test_a_small_launch_on_a_large_buffer_is_not_compiled():
    kernel = ilref.compile(compute(1, "mov g[0], g[1]"))
    assert kernel.run(groups=1, g=np.ones((2**21, 4), np.uint32), in_place=True).engine == "numpy"


def test_a_long_loop_moves_to_the_native_engine_and_starts_afresh():
    kernel = ilref.compile(compute(1, "iadd g[1], g[1], l0.x", *COUNTDOWN, "mov g[0], r0"))
    g = np.int32([[10**7] * 4, [5] * 4])
    assert kernel.run(groups=1, g=g, max_iterations=10**8, in_place=True).engine == "native"
    assert g.tolist() == [[0] * 4, [4] * 4]


def test_a_small_example_never_loads_llvm():
    source = pixel("mov o0, r0.1")
    script = f"import ilref, sys; ilref.compile({source!r}).run(domain=(4, 4)); print('llvmlite' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60).stdout == "False\n"
    )


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_an_interrupt_stops_a_run_of_days():
    script = f"""
import ilref, numpy, signal
kernel = ilref.compile({compute(64, *COUNTDOWN, "mov g[1], r0")!r})
kernel.run(groups=1, g=numpy.zeros(8, "i4"), engine="native")
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
kernel.run(groups=10**6, g=numpy.full(8, 10**9, "i4"), engine="native", max_iterations=2 * 10**9)
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert finished.stderr.endswith("KeyboardInterrupt\n")
