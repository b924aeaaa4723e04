"""What a port looks like. Each case names something that a careful person would write."""

import re

import numpy as np
import pytest

import ilref
from tests.kernels import compute, pixel
from tests.port.tools import cuda_faults, glsl_faults

UAV, ID = "dcl_raw_uav_id(0)", "vAbsTidFlat.x"


def body(source, language="opencl", **options):
    return "\n".join(
        line for line in ilref.load(source).port(language, **options).source.splitlines() if line[:2] != "//"
    )


def test_copies_become_one_expression_on_whole_vectors():
    text = body(compute(64, f"mov r0, g[{ID}]", "mov r1, r0", "mul_ieee r2, r1, r0.wzyx", f"mov g[{ID}], r2_neg(xyzw)"))
    assert "float4 t1 = g[gid_x];\n    g[gid_x] = -(t1 * t1.wzyx);" in text


def test_doubles_and_long_integers_are_whole():
    text = body(
        compute(
            64, f"mov r0, g[{ID}]", "dmul r1.xy, r0.xy, r0.zw", "ddiv r1.zw, r1.xy, r0.xy_neg(y)", f"mov g[{ID}], r1"
        )
    )
    assert "__global double2 *g" in text
    assert "t1.x * t1.y" in text
    assert "/ -t1.x" in text
    assert "as_" not in text
    text = body(compute(64, f"mov r0, g[{ID}]", "i64add r1.xy, r0.xy, r0.zw", f"mov g[{ID}].xy, r1"))
    assert "ulong" in text
    assert "as_" not in text


def test_a_byte_address_that_steps_is_the_counter_of_a_for():
    loop = ["whileloop", "uge r1.x, r0.x, l0.z", "break_logicalnz r1.x", "uav_raw_load_id(0) r1.x, r0.x"]
    loop += ["add r2.x, r2.x, r1.x", "iadd r0.x, r0.x, l0.y", "endloop"]
    text = body(
        compute(1, UAV, "dcl_literal l0, 0, 4, 400, 0", "mov r0.x, l0.x", "mov r2.x, l0.x", *loop, "mov g[0], r2.x")
    )
    assert re.search(r"for \(uint i = 0; i < 100; i\+\+\) \{\s+sum \+= uav0\[i\];", text)
    assert "__global const float *uav0" in text


def test_a_function_and_a_switch_are_kept():
    cases = ["switch r0.x", "case 1", "call 7", "break", "case -2", "call 7", "default", "call 7", "endswitch"]
    function = ["endmain", "func 7", "add r1.x, r1.x, r1.x", "ret", "endfunc"]
    text = body(compute(1, "mov r0, g[0]", "mov r1, g[1]", *cases, "mov g[1].x, r1.x", *function))
    assert "float func7(float r1x) { return r1x + r1x; }" in text
    assert ("case -2:" in text, text.count("break;"), "goto" in text) == (True, 1, False)


def test_a_helper_appears_only_where_amd_differs():
    def ported(mnemonic):
        return body(pixel("dcl_cb cb0[2]", f"{mnemonic} o0.x, cb0[0].x, cb0[1].x"))

    assert "float mul(float a, float b)" in ported("mul")
    assert "mul(" not in ported("mul_ieee")


def test_the_head_lists_inexact_lines_and_exact_has_none():
    kernel = ilref.compile(pixel("dcl_cb cb0[1]", "add r0, cb0[0], cb0[0]", "sin_vec o0, r0"))
    port, exact = kernel.port(), kernel.port(exact=True)
    assert (port.inexact, exact.inexact) == ([6], [])
    assert "May differ in last bits: sin (line 6)." in port.source
    assert "May differ" not in exact.source
    assert " sin(" not in exact.source
    assert port.origins[next(k for k, line in enumerate(port.source.splitlines()) if "o0[" in line)] == 6


def test_a_kernel_from_opencl_keeps_its_name_arguments_and_tables():
    source = """__constant int steps[] = {3, 1, 4, 1};
    __kernel void shade(__global uchar4 *to, __global float *from, int unused, float2 scale, __local float *tile) {
        size_t i = get_global_id(0);
        tile[get_local_id(0)] = from[i] * scale.y + steps[i & 3];
        barrier(CLK_LOCAL_MEM_FENCE);
        to[i] = convert_uchar4_sat((float4)(tile[0]));
    }"""
    port = ilref.load(source).port()
    assert (port.name, port.parameters) == ("shade", ["to", "from", "unused", "scale", "tile"])
    assert "from[gid_x] * scale.y" in port.source
    assert ilref.compare(source, port, trials=2)


def test_a_listing_has_no_previous_vector_and_glsl_has_its_names():
    names = "; uniform mat4 mvp = cb0[0]\n; attribute vec2 corner = v0\n"
    il = "il_vs_2_0\ndcl_cb cb0[4]\ndcl_input v0\ndcl_output_position o0\nmad_ieee r0, v0.x, cb0[0], cb0[3]\n"
    kernel = ilref.compile(f"{names}{il}mad_ieee o0, v0.y, cb0[1], r0\nend", "rv770")
    assert "PV" in kernel.isa
    for each in (kernel, ilref.assemble(kernel.isa)):
        text = each.port("glsl").source
        assert "uniform mat4 mvp;" in text
        assert "gl_Position = corner.y * mvp[1] + (corner.x * mvp[0] + mvp[3]);" in text
        assert not glsl_faults(text, "vs")


@pytest.mark.parametrize(
    "name", ["a*/b", "x\\", "float4", "9lives", "größe", "a){}void f(", "gl_x", "__k", "t1", "mul"]
)
def test_a_name_from_the_input_stays_one_identifier(name):
    comments = [f";ARGSTART:__OpenCL_{name}_kernel", f";pointer:{name}:float:1:1:0:uav:0:4:RW:0:0"]
    comments += [f";value:{name}!:float:1:1:16", ";ARGEND"]
    lines = ["uav_raw_load_id(0) r0.x, cb1[0].x", "mul r0.x, r0.x, cb1[1].x", "add r0.x, r0.x, r0.x"]
    kernel = ilref.compile(
        compute(1, UAV, "dcl_cb cb1[2]", *comments, *lines, "uav_raw_store_id(0) mem.x, cb1[0].x, r0.x")
    )
    port = kernel.port()
    assert all(re.fullmatch(r"[A-Za-z]\w*", word, re.ASCII) for word in (port.name, *port.parameters))
    result = ilref.load(port.source).run(global_size=1, arguments=[np.float32([3]), 2.0])
    assert next(iter(result.values())).tolist() == [12]
    assert not cuda_faults([kernel.port("cuda").source])
    assert not glsl_faults(kernel.port("glsl").source, "cs")


@pytest.mark.parametrize(
    ("language", "source", "reason"),
    [
        ("opencl", pixel("dsx o0, vWinCoord0"), "derivatives"),
        ("cuda", compute(64, "mov g[0], Tmr"), "clock"),
        ("glsl", compute(1, "dcl_arena_uav_id(8)", "uav_arena_store_id(8)_size(byte) r0.0, r0.1"), "8-bit"),
    ],
)
def test_what_a_language_cannot_say_is_refused_with_its_line(language, source, reason):
    with pytest.raises(ilref.Error, match=reason) as caught:
        ilref.compile(source).port(language)
    assert (caught.value.diagnostics[0].code, caught.value.diagnostics[0].line > 2) == ("not-portable", True)


def test_an_unknown_language_and_running_cuda_are_errors():
    kernel = ilref.compile(pixel("mov o0, vWinCoord0"))
    with pytest.raises(ilref.Error, match="opencl, cuda, glsl"):
        kernel.port("hlsl")
    with pytest.raises(ilref.Error, match="only an OpenCL port"):
        kernel.port("cuda").run(domain=(1, 1))


def test_a_table_that_floats_cannot_spell_is_of_words():
    source = "__constant float t[] = {1, %s}; __kernel void f(__global float *g, int i) { *g = 2 * t[i]; }"
    assert "__constant float" in body(source % "2")
    assert "__constant uint" in body(source % "NAN")


def test_an_output_may_have_fewer_channels():
    kernel = ilref.compile(pixel("dcl_cb cb0[1]", "add o0, cb0[0], cb0[0]"))
    assert "o0[y * width + x] = cb0[0].x + cb0[0].x;" in kernel.port(channels={"o0": 1}).source
    with pytest.raises(ilref.Error, match="o1"):
        kernel.port(channels={"o1": 1})


def test_a_long_chain_and_deep_nesting_are_ported():
    chain = ["dcl_cb cb0[1]", "mov r0, cb0[0]", *["mad_ieee r0, r0, cb0[0], r0.yzwx"] * 1500, "mov o0, r0"]
    assert max(map(len, body(pixel(*chain)).splitlines())) <= 120
    nested = ["dcl_cb cb0[1]", *["if_logicalnz cb0[0].x", "add r0, r0, cb0[0]"] * 30, *["endif"] * 30, "mov o0, r0"]
    assert body(pixel(*nested)).count("if (") == 30


def test_the_heading_says_what_a_bare_listing_leaves_open():
    listing = ";PS; -------- Disassembly\n00 EXP_DONE: PIX0, R0.xyxy\nEND_OF_PROGRAM\n"
    assert "R0 is taken to be the pixel's position" in ilref.assemble(listing).port().source
