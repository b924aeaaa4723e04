"""The OpenCL engine, on the default device. Building is slow, so this samples: `ILREF_PROGRAMS=2000` sweeps."""

import json
import os
import subprocess
import sys
import weakref

import numpy as np
import pytest

import ilref
from ilref import cal
from ilref.cli import main
from ilref.examples import run_example
from ilref.sim import devices
from ilref.sim.device.source import prelude
from ilref.spec import store
from tests.cal.test_calls import Program
from tests.generated import generate
from tests.kernels import LEVELS, compute, pixel, resource, rows, same_bits
from tests.sim.crossings import Crossings
from tests.sim.test_lockstep import ID, Passing
from tests.sim.test_native import assert_primitives_agree

PROGRAMS = int(os.environ.get("ILREF_PROGRAMS", 4))
EXAMPLES = {
    repr(example): pytest.param(example, id=f"{key}:{number}")
    for key in store.ids()
    for number, example in enumerate(store.record(key).get("examples", ()))
    if "run" in example
}
DOUBLING = compute(64, f"iadd g[{ID}], g[{ID}], g[{ID}]")
ONES = "dcl_literal l0, 1, 1, 1, 1"


@pytest.fixture(autouse=True)
def device():
    try:
        return devices.choose()
    except ilref.Error:
        if os.environ.get("CI"):
            raise
        pytest.skip("there is no OpenCL device")


def agreed(kernel, **arguments):
    kernel = ilref.compile(kernel) if isinstance(kernel, str) else kernel
    expected, actual = (kernel.run(**arguments, engine=engine) for engine in ("numpy", "opencl"))
    assert [name for name in expected if not same_bits(expected[name], actual[name])] == []
    assert (actual.warnings, actual.engine) == (expected.warnings, "opencl")
    return actual


def test_every_primitive_gives_the_same_bits():
    assert_primitives_agree("opencl", doubles=True)


def test_the_portable_arithmetic_serves_a_device_that_divides_badly(device, monkeypatch):
    monkeypatch.setattr(device, "has_ptx", False)
    monkeypatch.setattr(device, "rounds_division", False)
    assert_primitives_agree("opencl", doubles=False)


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_generated_programs(seed):
    target = ("cypress", "rv770", "cayman", "rv670")[seed % 4]
    program = generate(seed, target)
    agreed(ilref.compile(program.source, target), **program.arguments, level=LEVELS[(seed + seed // 4) % 2])


@pytest.mark.parametrize("example", [*EXAMPLES.values()][:: max(1, len(EXAMPLES) // (2 * PROGRAMS))])
def test_examples(example):
    outcome = run_example(example, engine="opencl")
    if PROGRAMS > 4 and outcome.kernel and "fails" not in example and outcome.kernel.target != "tahiti":
        run_example(example, engine="opencl", level="isa")


@pytest.mark.parametrize("seed", range(min(PROGRAMS, 200)))
def test_lanes_pass_words_through_memory(seed):
    program = Passing(seed)
    kernel = ilref.compile(compute(program.size, "dcl_raw_uav_id(0)", *program.literals, *program.lines))
    name = "uav0" if program.in_uav else "g"
    result = kernel.run(groups=program.groups, engine="opencl", level=LEVELS[seed % 2], **{name: program.start})
    assert np.array_equal(result[name], program.memory)


@pytest.mark.parametrize("seed", sorted({*range(min(PROGRAMS, 300)), 29, 31}))
def test_lanes_pass_words_inside_branches_and_loops(seed):
    """PoCL 3.1 optimises 29 wrongly, and in 31 no store to a buffer is ever reached."""
    program = Crossings(seed)
    agreed(ilref.load(program.source), **program.launch)


def test_lockstep_holds_in_a_loop_that_work_items_leave_apart():
    """Work-item n takes its neighbour's word n times."""
    start = ONES, f"mov r0.x, {ID}", f"ixor r1.x, {ID}, l0.x"
    loop = "whileloop", "break_logicalz r0.x", f"iadd g[{ID}], g[r1.x], l0", "iadd r0.x, r0.x, l0.x_neg(x)", "endloop"
    expected = np.arange(64) * 100
    for turn in range(63):
        expected = np.where(np.arange(64) > turn, expected[np.arange(64) ^ 1] + 1, expected)
    result = agreed(compute(64, *start, *loop), groups=1, g=rows(64) + np.arange(64, dtype=np.int32)[:, None] * 100)
    assert result["g"][:, 0].tolist() == expected.tolist()


def test_atomics_are_made_in_the_order_of_the_work_items():
    body = (
        "dcl_raw_uav_id(0)",
        "dcl_literal l0, 0, 0, 0, 0",
        f"uav_read_add_id(0) r0.x, l0.x, {ID}",
        f"mov g[{ID}], r0.x",
    )
    result = agreed(compute(64, *body), groups=1, uav0=np.zeros(1, np.int32), g=rows(64))
    assert result["g"][:, 0].tolist() == [n * (n - 1) // 2 for n in range(64)]


def test_wavefronts_take_turns_at_the_shared_registers():
    body = "dcl_shared_temp sr1", ONES, "iadd sr0, sr0, l0", "fence_threads_sr", f"mov g[{ID}], sr0"
    assert agreed(compute(192, *body), groups=3, g=rows(576))["g"][::192, 0].tolist() == [3, 6, 9]


def test_two_views_of_one_array():
    start = "dcl_raw_uav_id(0)\ndcl_raw_uav_id(1)\ndcl_literal l0, 4, 0, 0, 0", f"ishl r0.x, {ID}, l0.x"
    source = compute(64, *start, "uav_raw_load_id(0) r1, r0.x", "uav_raw_store_id(1) mem, r0.x, r1")
    kernel, data = ilref.compile(source), np.arange(260, dtype=np.int32)
    kernel.run(groups=1, uav0=data[:256], uav1=data[3:259], in_place=True, engine="opencl")
    assert data.tolist() == [0, 1, 2, *range(256), 259]
    with pytest.raises(ilref.Error, match="not aligned"):
        kernel.run(groups=1, uav0=data, uav1=data.view(np.uint8)[1:-3], in_place=True, engine="opencl")


def test_the_first_stray_is_named_and_nothing_outside_is_touched():
    start = "dcl_raw_uav_id(0)", "dcl_cb cb0[2]", "dcl_literal l0, 4, 0, 0, 0", f"ishl r0.x, {ID}, l0.x"
    body = "iadd r0.x, r0.x, cb0[0].x", "uav_raw_load_id(0) r1, r0.x", "iadd r1, r1, cb0[1]", f"mov g[{ID}], r1"
    kernel = ilref.compile(compute(64, *start, *body))
    for shift, first in ((0, "11 of group 1"), (-16, "0 of group 0"), (1 << 30, "0 of group 0")):
        given = {"uav0": np.arange(302, dtype=np.int32), "cb0": np.int32([shift, 0, 0, 0, 1, 1]), "g": rows(200)}
        _, reads, _, writes = agreed(kernel, groups=9, **given).warnings
        assert f"work-item {first} reads" in reads.message
        assert "work-item 8 of group 3 writes" in writes.message
    assert len(agreed(kernel, groups=9, uav0=rows(0), cb0=rows(0), g=rows(0)).warnings) == 5


@pytest.mark.parametrize("wait", ["", "fence_threads"])
def test_an_endless_loop_stops_and_is_named(wait):
    inner = "whileloop", wait, "break_logicalz r0.x", "endloop"
    source = compute(64, "mov r0.x, g[vThreadGrpIdFlat.x].x", "whileloop", *inner, "break_logicalz r0.x", "endloop")
    kernel, g = ilref.compile(source), rows(6)
    g[3:] = 1
    with pytest.raises(ilref.Error, match="work-item 0 of group 3 passed 1,000 iterations") as caught:
        kernel.run(groups=len(g), g=g, engine="opencl", max_iterations=1000)
    assert caught.value.diagnostics[0].line == 5
    assert kernel.run(groups=3, g=g, engine="opencl", max_iterations=2).warnings == []
    with pytest.raises(ilref.Error, match="passed 1 iterations"):
        kernel.run(groups=3, g=g, engine="opencl", max_iterations=1)


@pytest.mark.parametrize(
    ("test", "step"),
    [("ige", 1), ("uge", 3), ("ilt", -2), ("ieq", -1)]
    + [("ult", -5), ("ieq", 4), ("ige", -1), ("ine", 1)] * (PROGRAMS > 4),
)
def test_a_counted_loop_runs_and_counts_exactly(test, step):
    """Each pair is a start and a bound, some at the ends of the range, where a counter wraps."""
    start = f"dcl_literal l0, {step}, 1, 0, 0", f"mov r0, g[{ID}]"
    loop = f"{test} r1.x, r0.x, r0.y", "break_logicalnz r1.x", "iadd r0.x, r0.x, l0.x", "imad r0.z, r0.z, r0.x, l0.y"
    kernel = ilref.compile(compute(1, *start, "whileloop", *loop, "endloop", f"mov g[{ID}], r0"))

    def outcome(engine, g, most):
        try:
            return kernel.run(groups=1, g=g, engine=engine, max_iterations=most)["g"].tolist()
        except ilref.Error as fault:
            return str(fault)

    for bound in (0, 1, 50, -1, 2**31 - 1, -(2**31)):
        for distance in (-1, 0, 1, 7, 8, 9, 16 * step, 16 * step + 1, -16 * step):
            g = np.int64([[bound - distance, bound, 1, 0]]).astype(np.int32)
            for most in (16, 17, 100):
                assert outcome("opencl", g, most) == outcome("numpy", g, most)


def outcomes(kernel, **arguments):
    """On NumPy and on the device: the arrays and warnings, or the error."""
    for engine in ("numpy", "opencl"):
        try:
            result = kernel.run(**arguments, engine=engine)
            yield {name: result[name].tolist() for name in result}, result.warnings
        except ilref.Error as fault:
            yield str(fault)


@pytest.mark.parametrize("wait", ["", "barrier(CLK_LOCAL_MEM_FENCE);"])
def test_loops_that_are_written_out_or_shared_count_exactly(wait):
    """With 1,000 rounds, the first work-item begins 15,013 iterations and the last 3,000 more."""
    kernel = ilref.load(f"""kernel void run(global uint *data, int rounds) {{
        uint me = get_local_id(0), total = data[me];
        for (uint k = 1; k < 1024; k *= 2) total = total * 3 + k;
        for (int round = 0; round < rounds; round++) {{
            for (uint a = 0; a < 3; a++)
                for (uint b = 0; b <= a; b++) total = total * 5 + b;
            for (uint k = 0; k < me; k++) total ^= total >> 3;
            {wait}
        }}
        for (uint k = 0; k < rounds / 2000; k++) total++;
        data[me] = total;
    }}""")
    launch = {"global_size": 4, "local_size": 4, "arguments": [np.arange(4, dtype=np.uint32), 1000]}
    found = {most: [*outcomes(kernel, **launch, max_iterations=most)] for most in (5, 18_012, 18_013)}
    assert all(expected == actual for expected, actual in found.values())
    assert [isinstance(actual, str) for _, actual in found.values()] == [True, True, False]


@pytest.mark.parametrize("words", [128, 100])
def test_places_that_are_worked_out_keep_their_order_and_their_bounds(words):
    """The sums need no wait and the scan does. With 100 words, both stray."""
    kernel = ilref.load("""kernel void run(global int *data, local int *room) {
        uint me = get_global_id(0) & 63, size = get_local_size(0);
        for (uint k = 0; k < 2; k++) room[me + k * size] = data[get_global_id(0)] + k;
        for (uint half_ = size; half_ > 16; half_ /= 2)
            if (me < half_) room[me] += room[me + half_];
        for (uint far = 1; far < size; far *= 2)
            if (me >= far) room[me + 64] += room[me + 64 - far];
        data[get_global_id(0)] = room[me] ^ room[127 - me];
    }""")
    result = agreed(kernel, global_size=128, local_size=64, arguments=[np.arange(128, dtype=np.int32) ** 2, 4 * words])
    assert bool(result.warnings) == (words < 128)


def test_each_shape_of_a_group_has_its_own_size():
    kernel = ilref.load("kernel void run(global uint *size) { *size = get_local_size(0) * 10 + get_local_size(1); }")
    for shape, expected in (((4, 2), 42), ((2, 4), 24)):
        result = kernel.run(global_size=shape, local_size=shape, arguments=[np.zeros(1, np.uint32)], engine="opencl")
        assert result["size"].tolist() == [expected]


def test_a_load_stays_behind_what_can_change_it():
    kernel = ilref.load("""kernel void run(global int *a, global int *b, global const int *places, int rounds) {
        int me = get_global_id(0), place = places[me];
        a[me] = place;
        int own = a[me];
        barrier(CLK_GLOBAL_MEM_FENCE);
        b[me] = own * 100 + a[me ^ 1];
        for (int k = 0; k < rounds; k++) b[me] += places[places[k]];
    }""")
    places = np.int32([3, 2, 1, 0])
    arguments = [np.zeros(4, np.int32), np.zeros(4, np.int32), places, 4]
    assert agreed(kernel, global_size=4, local_size=4, arguments=arguments)["b"].tolist() == [308, 209, 106, 7]
    assert agreed(kernel, global_size=8, local_size=8, arguments=[*arguments[:3], 11]).warnings


def test_reciprocals_and_roots_in_ptx_round_as_the_device_does_for_every_float(device):
    if not device.has_ptx:
        pytest.skip("only NVIDIA's devices take PTX")
    import pyopencl as cl

    source = """
    UNARY(true_root, "sqrt.rn.ftz.f32")
    INLINE bool differ(uint a, uint b) { return a != b && !(isnan(F(a)) && isnan(F(b))); }
    kernel void count(global uint *counts) {
        for (uint k = 0, a = get_global_id(0) << 8; k < 256; k++, a++) {
            if (differ(op_reciprocal(a), op_fdiv(ONE, a))) atomic_inc(counts);
            if (differ(op_fsqrt(a), true_root(a))) atomic_inc(counts + 1);
            if (op_fsqrt(a) == ONE) atomic_inc(counts + 2);
        }
    }"""
    counts, buffer = np.zeros(3, np.uint32), device.buffer(12)
    cl.enqueue_copy(device.queue, buffer, counts)
    device.kernel(prelude(1, 1, False) + source, "count", ["-DPTX"])(device.queue, (1 << 24,), None, buffer)
    cl.enqueue_copy(device.queue, counts, buffer)
    assert counts.tolist() == [0, 0, 2]


def test_dividing_by_a_constant():
    """The chip divides by way of a reciprocal, which is a division by a word that the host passes."""
    kernel = ilref.compile(compute(64, "dcl_cb cb0[1]", f"udiv g[{ID}], g[{ID}], cb0[0]"))
    g = np.random.default_rng(1).integers(0, 2**32, (64, 4), np.uint32)
    for by in ([1, 2, 3, 7], [2**31, 2**31 + 1, 2**32 - 1, 641], [0, 1000, 65537, 2**31 - 1]):
        result = agreed(kernel, groups=1, g=g, cb0=np.uint32(by))
        assert (result["g"][:, 1:] == g[:, 1:] // np.uint32(by[1:])).all()


def test_a_stop_ends_the_launch_at_its_slice(device):
    """A billion work-items, each going to the limit, would take days."""
    source = compute(64, "mov r0.x, g[0].x", "whileloop", "break_logicalz r0.x", "endloop")
    with pytest.raises(ilref.Error, match="work-item 0 of group 0 passed"):
        ilref.compile(source).run(groups=1 << 24, g=rows(1) + 1, engine="opencl")


def test_a_missed_barrier_names_the_first_who_is_absent():
    body = "dcl_literal l0, 150, 0, 0, 0", f"ult r0.x, {ID}, l0.x", "if_logicalnz r0.x", "fence_threads", "endif"
    with pytest.raises(ilref.Error, match="work-item 22 of group 1 misses this barrier"):
        ilref.compile(compute(128, *body)).run(groups=3, engine="opencl")


def test_derivatives_at_the_edge_of_an_odd_domain():
    result = agreed(pixel("mul r0, vWinCoord0.x, vWinCoord0.y", "dsx o0.xy, r0", "dsy o0.zw, r0"), domain=(7, 41))
    assert result["o0"][40, 6].tolist() == [40.5, 40.5, 6.5, 6.5]


def test_large_private_arrays():
    start = "dcl_indexed_temp_array x0[4000]", ONES, f"mov x0[{ID}], {ID}", f"iadd r0.x, {ID}, l0.x"
    result = agreed(compute(64, *start, f"iadd g[{ID}], x0[{ID}], x0[r0.x]"), groups=5, g=rows(320))
    assert result["g"][:, 0].tolist() == list(range(320))


def test_the_gaps_of_an_output_are_left_alone():
    picture = np.zeros((3, 8), np.float32)
    launch = ilref.compile(pixel("mov o0, vWinCoord0.y")).prepare(domain=(2, 3), o0=picture[:, :2], engine="opencl")
    picture[:, 2:] = 7
    launch()
    launch.download()
    assert picture.tolist() == [[y, y, *[7] * 6] for y in (0.5, 1.5, 2.5)]


def test_prepared_buffers_stay_on_the_device():
    g = rows(64) + 1
    launch = ilref.compile(DOUBLING).prepare(groups=1, g=g, engine="opencl")
    launch()
    launch()
    assert (g[0, 0], launch.seconds > 0) == (1, True)
    launch.download("g")
    assert g[0, 0] == 4
    g[:] = 5
    assert launch()["g"][0, 0] == 8
    g[:] = 5
    launch.upload("g")
    assert launch()["g"][0, 0] == 10
    with pytest.raises(ilref.Error, match="nothing called h"):
        launch.upload("h")


def test_opencl_arguments_travel_by_their_names():
    source = """kernel void turn(global int *data, constant int *step, local int *a, local int *b) {
        int me = get_local_id(0);
        a[me] = data[me];
        b[me] = step[0];
        barrier(CLK_LOCAL_MEM_FENCE);
        data[me] = a[3 - me] + b[0];
    }"""
    data, step = np.arange(4, dtype=np.int32), np.int32([10, 0, 0, 0])
    launch = ilref.load(source).prepare(global_size=4, arguments=[data, step, 16, 16], engine="opencl")
    launch()
    step[0] = 100
    launch.upload("step")
    assert launch()["data"].tolist() == [110, 111, 112, 113]


@pytest.mark.parametrize(
    ("lacking", "source", "complaint"),
    [
        (["has_doubles"], compute(1, "dadd g[0].xy, g[0].xy, g[0].zw"), "uses doubles"),
        (["has_doubles", "has_ptx", "rounds_division"], compute(1, "rcp g[0], g[0]"), "cannot round"),
    ],
)
def test_a_device_that_cannot_keep_the_meaning_refuses(device, monkeypatch, lacking, source, complaint):
    for name in lacking:
        monkeypatch.setattr(device, name, False)
    with pytest.raises(ilref.Error, match=complaint):
        ilref.compile(source).run(groups=1, g=rows(1), engine="opencl")


@pytest.mark.parametrize(
    ("limit", "complaint"),
    [("max_work_group_size", "64 work-items"), ("local_mem_size", "local memory"), ("global_mem_size", "of memory")],
)
def test_a_device_that_is_too_small_refuses(device, monkeypatch, limit, complaint):
    handle = device.handle

    class Small:
        def __getattr__(self, name):
            return 32 if name == limit else getattr(handle, name)

    assert device.queue
    monkeypatch.setattr(device, "handle", Small())
    source = compute(64, "dcl_lds_id(0) 64", "lds_load_id(0) r0.x, g[0].x", "mov g[1], r0.x")
    with pytest.raises(ilref.Error, match=f"{complaint}.* allows 32"):
        ilref.compile(source).run(groups=1, g=rows(64), engine="opencl")


def test_choosing_a_device(device, monkeypatch):
    kernel, launch = ilref.compile(DOUBLING), {"groups": 1, "g": rows(64)}
    assert devices.choose(device.name[:5].upper()) is devices.choose(devices.devices().index(device)) is device
    with pytest.raises(ilref.Error, match="no OpenCL device 99"):
        kernel.run(**launch, engine="opencl", device=99)
    with pytest.raises(ilref.Error, match="only the OpenCL engine"):
        kernel.run(**launch, device=0)
    monkeypatch.setattr(devices, "devices", list)
    with pytest.raises(ilref.Error, match="there is no OpenCL device"):
        kernel.run(**launch, engine="opencl")


def test_without_pyopencl_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    with pytest.raises(ilref.Error, match=r"ilref\[gpu\]"):
        devices.devices.__wrapped__()


def test_the_engine_needs_no_llvmlite():
    subprocess.run(
        [sys.executable, "-c", "import sys; sys.modules['llvmlite'] = None; import ilref.sim.device"], check=True
    )


def test_a_drawing_is_the_same():
    vertex = "il_vs_2_0\ndcl_input_generic v0\ndcl_output_position o0\nmov o0, v0\nend"
    shaders = ilref.compile(vertex), ilref.compile(pixel("mul o0, vWinCoord0, vWinCoord0.yxyx"))
    corners = np.float32([[-1, -1, 0, 1], [1, -1, 0, 1], [0, 1, 0, 1]])
    expected, actual = (ilref.draw(*shaders, size=(9, 9), v0=corners, engine=name) for name in ("numpy", "opencl"))
    assert (actual.engine, actual["o0"][4, 4, 0]) == ("opencl", 4.5 * 4.5)
    assert same_bits(expected["o0"], actual["o0"])


def test_a_cal_program_sees_what_its_host_changes():
    program = Program(DOUBLING, engine="opencl")
    try:
        g = program.bind("g[]", 64, 1, cal.CAL_FORMAT_UINT_4)
        for start in (3, 10):
            g[...] = start
            cal.calCtxRunProgramGridArray(program.ctx, [(program.func, (64, 1, 1), (1, 1, 1))])
            assert (g == 2 * start).all()
    finally:
        cal.calShutdown()
        cal.configure()


def test_the_commands(device, capsys, tmp_path):
    assert main(["devices", "--json"]) == 0
    assert [row["name"] for row in json.loads(capsys.readouterr().out)["devices"] if row["default"]] == [device.name]
    (path := tmp_path / "copy.il").write_text(pixel(resource(0), "sample_resource(0)_sampler(0) o0, vWinCoord0"))
    assert main(["run", str(path), "domain=1,1", "i0=f32:[[2.5]]", "--engine", "opencl", "--device", "0"]) == 0
    assert "2.5" in capsys.readouterr().out


def test_a_context_outlives_its_queue(device, monkeypatch):
    """Intel's CPU runtime forgets a context that only a queue refers to, and then nothing builds."""
    import pyopencl as cl

    alive = weakref.WeakSet()

    class Watched(cl.Context):
        def __init__(self, handles):
            super().__init__(handles)
            alive.add(self)

    monkeypatch.setattr(cl, "Context", Watched)
    fresh = devices.Device(device.handle)
    assert fresh.queue is not None
    assert len(alive) == 1
