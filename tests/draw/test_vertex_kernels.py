import itertools
import struct

import numpy as np
import pytest

import ilref
from tests.containers import shaders

FAMILIES = ("rv670", "latte", "cypress", "cayman")
WAYS = [*itertools.product(FAMILIES, ("il", "isa"), ["numpy"]), ("cypress", "il", "native"), ("latte", "isa", "native")]
VERTEX = """il_vs_2_0
dcl_input_position v3.xyz_
dcl_input_generic v1
dcl_input_vertexid v2.x___
dcl_cb cb0[3]
dcl_output_generic o4
dcl_output_position o1
dcl_output_generic o0
add o1, v3.xyz1, cb0[0]
mov o4, v1
mov r0, v1.0000
if_logicalnz v2.x
    mul r0, cb0[v2.x], v1.x
endif
mov o0, r0
end"""


@pytest.mark.parametrize(("target", "level", "engine"), WAYS)
def test_vertex_il_runs_for_each_row_of_its_attributes(target, level, engine):
    kernel = ilref.compile(VERTEX, target)
    given = {"v3": [[1, 2, 3], [4, 5, 6], [7, 8, 9]], "v1": [[1, 2], [2, 3], [3, 4]]}
    table = np.float32([[10, 20, 30, 0], [1, 2, 3, 4], [5, 6, 7, 8]])
    for each in kernel, ilref.assemble(kernel.isa):
        result = each.run(**given, cb0=table, level=level, engine=engine)
        assert sorted(result) == ["o0", "o1", "o4"]
        assert result["o1"][0].tolist() == [[11, 22, 33, 1], [14, 25, 36, 1], [17, 28, 39, 1]]
        assert result["o4"][0].tolist() == [[1, 2, 0, 1], [2, 3, 0, 1], [3, 4, 0, 1]]
        assert result["o0"][0].tolist() == [[0, 0, 0, 0], [2, 4, 6, 8], [15, 18, 21, 24]]


@pytest.mark.parametrize("target", FAMILIES)
def test_a_vertex_kernel_calls_its_fetch_shader_and_exports_what_the_chip_waits_for(target):
    clauses = ilref.compile("il_vs_2_0\ndcl_input_generic v0\nmov oPos, v0\nend", target).walk()
    assert clauses[0].opcode == "CALL_FS"
    assert {c.exports[0]: c.opcode for c in clauses if c.exports} == {"pos0": "EXPORT_DONE", "param0": "EXPORT_DONE"}


def test_whole_numbers_stay_integers_where_the_kernel_counts_with_them():
    kernel = ilref.compile("il_vs_2_0\ndcl_input_generic v0\ndcl_output_position o0\nitof o0, v0\nend")
    assert kernel.run(v0=[[3, -4]])["o0"].tolist() == [[[3, -4, 0, 1]]]


PIXEL = """il_ps_2_0
dcl_input_generic_interp(linear) v0
dcl_input_generic_interp(linear_noperspective) v2
dcl_input_generic_interp(constant) v5
dcl_output_generic o0
mov o0.xy, v2.zxxx
mov o0.z, v5.y
mov o0.w, v0.x
end"""


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("optimize", [False, True])
def test_a_pixel_kernel_interpolates_its_own_inputs_from_evergreen_on(target, optimize):
    kernel = ilref.compile(PIXEL, target, optimize)
    opcodes = {each.opcode for clause in kernel.walk() for each in clause.instructions if "INTERP" in each.opcode}
    assert opcodes == ({"INTERP_XY", "INTERP_ZW", "INTERP_LOAD_P0"} if target in ("cypress", "cayman") else set())
    corners = {"v2": [[0.0, 0, 0], [8, 0, 0], [8, 0, 4]], "v5": [[0.0, 7], [0, 1], [0, 2]]}
    result = kernel.run(domain=(2, 2), level="isa", **corners)
    assert result["o0"].tolist() == [[[1, 2, 7, 0.5], [3, 2, 7, 1.5]], [[1, 6, 7, 0.5], [3, 6, 7, 1.5]]]


FETCH = """00 VTX_TC:
  0 VSEMANTIC R5.xyzw, R0.x, fc161 FORMAT(8_8_8_8) ENDIAN_SWAP(2)
  1 VSEMANTIC R0.xy01, R0.x, fc160 FORMAT(32_32_FLOAT) OFFSET(4) ENDIAN_SWAP(2)
  2 VSEMANTIC R9.xyzw, R0.x, fc160 FORMAT(32_FLOAT)
01 RETURN"""
TAKES_TWO = {
    "param0": """; $ATTRIB_VARS[0].location = 5
; $ATTRIB_VARS[1].location = 0
00 CALL_FS
01 EXP_DONE: POS0, R2
02 EXP_DONE: PARAM0, R1""",
    "o0": "il_vs_2_0\ndcl_input_generic v0\ndcl_input_generic v5\ndcl_output_generic o0\nmov oPos, v0\nmov o0, v5\nend",
}


@pytest.mark.parametrize("output", TAKES_TWO)
def test_a_fetch_shader_reads_big_endian_streams_by_semantic(output):
    kernel = ilref.load(TAKES_TWO[output], "latte").with_fetch_shader(ilref.assemble(FETCH, "latte"), [12, 4])
    places, colours = struct.pack(">6f", 9, 1.5, -2, 9, 3, 4), bytes([255, 0, 0, 0, 0, 0, 255, 255])
    result = kernel.run(domain=2, stream0=places, stream1=colours)
    assert result["pos0"][0].tolist() == [[1.5, -2, 0, 1], [3, 4, 0, 1]]
    assert result[output][0].tolist() == [[0, 0, 0, 1], [1, 1, 0, 0]]


def test_a_broken_port_rule_is_run_only_on_request():
    kernel = ilref.assemble("00 ALU: 0 x: MULADD R0.x, C0.x, C1.x, C2.x\n01 EXP_DONE: PIX0, R0")
    constants = np.float32([[2, 0, 0, 0], [3, 0, 0, 0], [4, 0, 0, 0]])
    result = kernel.as_written().run(domain=1, cb0=constants)
    assert (result["o0"][0, 0, 0], result.warnings[0].code) == (10, "constant-port")
    with pytest.raises(ilref.Error, match="--as-written"):
        kernel.run(domain=1, cb0=constants)


NAMED = """il_vs_2_0
; uniform float glow[2] = cb1[1].y
; uniform ivec2 cell = cb1[0].z
; uniform mat2 turn = cb1[3]
; uniform vec4 spare = cb1[5]
dcl_cb cb1[6]
dcl_output_position o0
mov o0.x, cb1[2].y
itof o0.y, cb1[0].w
mov o0.z, cb1[4].x
end"""


def test_uniforms_are_bound_by_name_in_their_own_types():
    kernel, given = ilref.compile(NAMED), {"glow": [1, 2], "cell": [5.0, -6.0], "turn": [[1, 2], [3, 4]]}
    assert kernel.run(domain=1, **given)["o0"].tolist() == [[[2, -6, 3, 0]]]
    for wrong, complaint in ({"turn": [1, 2, 3]}, "a mat2"), ({"cell": [0.5, 0]}, "no int"), ({"glo": 1}, "has glow"):
        with pytest.raises(ilref.Error, match=complaint):
            kernel.run(domain=1, **given | wrong)
    with pytest.raises(ilref.Error, match=r"line 10: .* the uniform turn"):
        kernel.run(domain=1, glow=[1, 2], cell=[1, 2])


def test_a_signature_has_the_authors_names():
    shown = repr(ilref.load(shaders.VERTEX).signature).splitlines()
    assert {"shade: attribute float32 (any, 3)", "shift: value float32 (2)"} <= set(shown)


def test_a_run_names_every_attribute_and_uniform_that_it_lacks():
    with pytest.raises(ilref.Error, match="the uniform shift and the attribute shade, which are not bound"):
        ilref.load(shaders.VERTEX).run(corner=[[1, 2]])
