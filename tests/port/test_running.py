"""Ports against outside compilers, and against answers that do not come from the printer."""

import numpy as np
import pytest

import ilref
from ilref.spec.store import records
from tests.kernels import compute
from tests.port.tools import cuda_faults, differing, example_kernel, generated, glsl_faults, portable_examples, unmet

LDS = (
    "dcl_lds_id(1) 1024",
    "dcl_literal l0, 2, 4, 1, 0",
    "ishl r0.x, vTidInGrpFlat.x, l0.x",
    "mov r1, g[vAbsTidFlat.x]",
)
# One of each way in which a port reaches outside, and of each kind of helper.
ON_POCL = (
    *(
        "mul",
        "div",
        "udiv",
        "sin_vec",
        "ddiv",
        "dtoi",
        "i64div",
        "u64shr",
        "ffb",
        "f2f16",
        "mod",
        "sample_resource",
        "fetch4",
    ),
    *("load_resource", "uav_store", "uav_read_rsub", "lds_read_min", "uav_short_store", "discard_logicalnz", "switch"),
)


@pytest.mark.parametrize("name", ON_POCL)
def test_an_example_holds_on_pocl(name):
    example = records("instruction")[name]["examples"][0]
    assert not unmet(example, example_kernel(example).port())


@pytest.mark.parametrize(
    ("kind", "name", "number"), [("instruction", "div", 1), ("isa", "SIN", 0), ("isa", "MBCNT_32HI_INT", 0)]
)
def test_where_amd_differs_by_more_than_last_bits_a_port_follows_it(kind, name, number):
    example = records(kind)[name]["examples"][number]
    assert not unmet(example, example_kernel(example).port())


def ports_of_examples(language, step):
    for _, example in portable_examples()[::step]:
        kernel = example_kernel(example)
        try:
            yield kernel.port(language).source, kernel.stage
        except ilref.Error as fault:
            assert fault.diagnostics[0].code == "not-portable"


def test_examples_and_generated_programs_build_as_cuda():
    sources = [source for source, _ in ports_of_examples("cuda", 3)]
    sources += [
        ilref.compile(program.source, target).port("cuda").source for program, target in map(generated, range(6))
    ]
    assert len(sources) > 200
    assert not cuda_faults(sources)


def test_examples_build_as_glsl():
    faults = [glsl_faults(source, stage) for source, stage in ports_of_examples("glsl", 37)]
    assert len(faults) > 15
    assert not any(faults)


def test_the_outside_compilers_do_refuse():
    assert cuda_faults(["__global__ void f() { nothing(); }"])
    assert glsl_faults("#version 450\nvoid main() { nothing(); }", "ps")


@pytest.mark.parametrize("seed", range(1, 10))
def test_a_generated_program_has_the_same_bits_after_a_round_trip(seed):
    program, target = generated(seed)
    kernel = ilref.compile(program.source, target)
    start = ilref.assemble(kernel.isa) if seed % 3 == 0 else kernel
    assert ilref.compare(kernel, start.port(exact=True), **program.arguments)


@pytest.mark.parametrize("seed", [1, 7])
def test_a_generated_program_has_the_same_bits_on_pocl(seed):
    program, target = generated(seed)
    kernel = ilref.compile(program.source, target)
    assert not differing(kernel.port(exact=True).run(**program.arguments), kernel.run(**program.arguments))


def test_a_reduction_that_relies_on_lockstep_gets_barriers():
    steps = [
        line
        for distance in (32, 16, 8, 4, 2, 1)
        for line in (
            f"dcl_literal l{distance + 1}, {4 * distance}, 0, 0, 0",
            f"iadd r0.y, r0.x, l{distance + 1}.x",
            "lds_load_id(1) r2.x, r0.y",
            "iadd r1.x, r1.x, r2.x",
            "lds_store_id(1) r0.x, r1.x",
        )
    ]
    declared, steps = [x for x in steps if x.startswith("dcl")], [x for x in steps if not x.startswith("dcl")]
    half = ["ult r3.x, r0.x, l33.x", "if_logicalnz r3.x", *steps, "endif"]
    source = compute(64, *declared, *LDS, "lds_store_id(1) r0.x, r1.x", *half, "mov g[vAbsTidFlat.x].y, r1.x")
    port, data = ilref.compile(source).port(), np.arange(512, dtype=np.int32).reshape(128, 4)
    assert "barriers were added" in port.source
    assert port.run(groups=2, g=data)["g"][::64, 1].tolist() == data[:, 0].reshape(2, 64).sum(axis=1).tolist()


def test_overwriting_what_a_neighbour_reads_gets_a_barrier_and_a_plain_reduction_does_not():
    source = """__kernel void f(__global int *g, __local int *s, int n) {
        int i = get_local_id(0);
        s[i] = g[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < n) s[i] = %s;
        barrier(CLK_LOCAL_MEM_FENCE);
        g[i] = s[i];
    }"""
    assert ilref.load(source % "s[i] + s[i + n]").port().source.count("barrier(") == 2
    assert ilref.load(source % "s[2 * i] + s[2 * i + 1]").port().source.count("barrier(") == 3


def test_a_work_item_s_own_part_of_lds_needs_no_barrier():
    own = ["lds_store_id(1) r0.x, r1.x", "lds_load_id(1) r2.x, r0.x", "mov g[vAbsTidFlat.x], r2.x"]
    assert "barrier" not in ilref.compile(compute(64, *LDS, *own)).port().source


def test_lockstep_where_no_barrier_can_stand_is_refused():
    loop = ["whileloop", "break_logicalz r1.x", "lds_store_id(1) r0.x, r1.x", "lds_load_id(1) r1.x, l0.y", "endloop"]
    with pytest.raises(ilref.Error, match="lockstep"):
        ilref.compile(compute(64, *LDS, *loop)).port()


def test_run_takes_opencl_arguments_and_groups_in_two_dimensions():
    source = """__kernel void f(__global int *to, __local int *tile, int2 add) {
        tile[get_local_id(0)] = get_global_id(1) * 100 + get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        to[get_global_id(1) * 8 + get_global_id(0)] = tile[3 - get_local_id(0)] + add.y;
    }"""
    to = np.zeros(16, np.int32)
    result = ilref.load(source).port().run(global_size=(8, 2), local_size=(4, 1), arguments=[to, 16, (0, 5)])
    assert result["to"].tolist() == [100 * y + (x ^ 3) + 5 for y in range(2) for x in range(8)]
    assert (to.any(), result.seconds > 0) == (False, True)
    flat = ilref.compile(compute(2, "mov g[vAbsTidFlat.x], vThreadGrpIdFlat.x")).port()
    assert flat.run(groups=(2, 3), g=np.zeros((12, 4), np.int32))["g"][:, 0].tolist() == [k // 2 for k in range(12)]


def test_a_listing_that_fetches_back_an_atomic_s_result_is_ported():
    kernel = ilref.compile(compute(1, "dcl_raw_uav_id(0)", "uav_read_add_id(0) r1.x, r0.0, g[0].x", "mov g[0], r1.x"))
    result = ilref.load(ilref.assemble(kernel.isa).port().source).run(
        global_size=1, g=np.int32([3] * 4), uav0=np.int32([4])
    )
    assert (result["g"].tolist(), result["uav0"].tolist()) == ([4] * 4, [7])


def test_an_unknown_device_is_named():
    with pytest.raises(ilref.Error, match="no OpenCL device 'abacus'"):
        ilref.compile(compute(1, "mov g[0], r0.1")).port().run(groups=1, g=np.zeros(4, np.float32), device="abacus")


def test_floats_that_are_only_updated_in_place_still_flush():
    kernel = ilref.load("__kernel void f(__global float *x, float y) { x[get_global_id(0)] += y; }")
    assert "+= y" in kernel.port().source
    assert "--fmad=false" in kernel.port("cuda").options
    assert kernel.port().run(global_size=1, x=np.float32([1e-40]), y=1e-40)["x"].tolist() == [0]
