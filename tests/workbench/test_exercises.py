"""Every exercise's checker, on answers that readers plausibly give. Each is the solution with some text replaced."""

import re

import pytest

from ilref.workbench.figures.exercises import EXERCISES
from ilref.workbench.figures.verdict import judge
from ilref.workbench.lessons.widgets import solution

OUTPUT = "dcl_output_generic o0"
BREAK = "    ige r2.x, r1.x, l1.x\n    break_logicalnz r2.x\n"
ATOMIC = "uav_add_id(1) r0.x, l0.y"
BY_HAND = "uav_raw_load_id(1) r1.x, r0.x\niadd r1.x, r1.x, l0.y\n{}uav_raw_store_id(1) mem.x, r0.x, r1.x"


def literal(value):
    return {OUTPUT: f"{OUTPUT}\ndcl_literal l9, {value}, {value}, {value}, {value}"}


# The replacements, and words of the verdict.
WRONG = {
    "first-kernel": [
        ({"mul r1, r0, r0": "mul r0, r0, r0\nmov r1, r0"}, "x was lost"),
        ({"add o0, r1, r0": "mov o0, r1"}, "still to be added"),
        ({"add o0, r1, r0": "add o0, r1, r0_abs"}, "should be"),
        ({"add o0, r1, r0": "add o0, r1, r0.1"}, "should be"),
        ({"r0, vWinCoord0.xy": "r0, vWinCoord0.x"}, "should be"),
        ({"add o0": "ad o0"}, "does not run"),
        ({"add o0": "whileloop\nendloop\nadd o0"}, "does not run"),
        ({"add o0": "add r1, r1, r7\nadd o0"}, "not safely"),
        ({"o0": "o1"}, "does not write o0"),
    ],
    "which-thread": [
        ({"r0.y, cb0[0].x, r0.x": "r0.x, cb0[0].x, r0.y"}, "changed places"),
        ({"flr": "mov"}, "flr removes them"),
        ({"flr": "round_nearest"}, "should be"),
        ({"flr": "ftoi"}, "should be"),
        (
            {"dcl_cb": "dcl_input vObjIndex0\ndcl_cb", "mad o0, r0.y, cb0[0].x, r0.x": "itof o0, vObjIndex0.x"},
            "no order",
        ),
        (literal(4.0) | {"cb0[0].x": "l9"}, "take it from cb0"),
        (literal(5.0) | {"cb0[0].x": "l9"}, "should be"),
    ],
    "eight-inputs": [
        ({"sample_resource(1)": "sample_resource(2)"}, "its own number"),
        ({"sample_resource(1)": "sample_resource(0)", "sample_resource(2)": "sample_resource(0)"}, "took input 0"),
        ({"r0, r1, r2": "r0, r2, r1"}, "should be"),
        ({"r1, vWinCoord0.xy": "r1, vWinCoord0.x"}, "at vWinCoord0.xy"),
        ({"r2, vWinCoord0.xy": "r2, r0.xy"}, "should be"),
    ],
    "samplers": [
        ({"l0.xy": "l0.yx"}, "at a centre"),
        ({"l0.xy": "l0.x"}, "its own y"),
        ({"mul r0.xy": "add r0.xy"}, "should be"),
        ({"mul r0.xy, vWinCoord0.xy": "flr r0.xy, vWinCoord0.xy\nmul r0.xy, r0.xy"}, "should be"),
        (
            {
                "0.0, 0.0": "0.5, 0.0",
                "sample_resource(0)_sampler(0) o0, r0.xy": "add r1.xy, r0.xy, l0.zw\nsub r2.xy, r0.xy, l0.zw\n"
                "sample_resource(0)_sampler(0) r1, r1.xy\nsample_resource(0)_sampler(0) r2, r2.xy\nadd_d2 o0, r1, r2",
            },
            "2 fetches",
        ),
    ],
    "three-corners": [
        ({"sub r0.y, cb0[0].x,": "mov r0.y,"}, "the transpose"),
        ({"o0, r0.xy": "o0, r0.yx"}, "should be"),
        ({"cb0[0].x, vWinCoord0.x": "vWinCoord0.x, cb0[0].x"}, "should be"),
        (literal(4.0) | {"cb0[0].x": "l9"}, "n from cb0"),
    ],
    "host-side": [
        ({"sample_resource(1)": "sample_resource(0)"}, "does not run"),
        ({"id(1)": "id(0)", "resource(1)": "resource(0)"}, "bound the data as i1"),
        ({"cb0[1].z": "cb0[1].y"}, "came out as 0"),
        ({"cb0[1].z": "cb0[1]"}, "came out as 0"),
        ({"cb0[1].z": "cb0[1].z_abs"}, "should be"),
        (literal(2.0) | {"cb0[1].z": "l9"}, "float number 6"),
        (literal(3.0) | {"cb0[1].z": "l9"}, "float number 6"),
    ],
    "swizzles": [
        ({"_neg(xz)": "_neg(yw)"}, "other two lanes"),
        ({"_neg(xz)": ""}, "Now negate"),
        ({"_neg(xz)": "_neg(x)"}, "should be"),
        ({"yxwz": "wzyx"}, "should be"),
        ({"_neg(xz)": "_abs_neg(xz)"}, "should be"),
        ({"mov g[vTidInGrp.x]": "mov g[vTidInGrp.x].xy__"}, "should be"),
    ],
    "constant-tables": [
        ({"ishl r0.z, r0.z, l0.y": ""}, "counts bits"),
        ({"ishl r0.z, r0.z, l0.y": "ishl r0.z, r0.z, l0.z"}, "first byte"),
        ({"ishl": "imul"}, "should be"),
        ({"ubit_extract": "ibit_extract"}, "should be"),
        ({"l0.z, r0.z": "r0.z, l0.z"}, "should be"),
        ({"cb0[r0.y].x": "cb0[r0.y].y"}, "in lane x"),
    ],
    "branches": [
        ({BREAK: ""}, "Nothing stops"),
        ({"mov r1.x, l0.z": ""}, "not safely"),
        ({BREAK: "", "mov o0, r1.x": "imin o0, r1.x, l1.x"}, "Only a break"),
        ({BREAK: "", "endloop": "imin r1.x, r1.x, l1.x\nendloop"}, "Only a break"),
        ({"ige r2.x, r1.x, l1.x": "ilt r2.x, l1.x, r1.x"}, "is 11 and should be 10"),
        ({"ige r2.x, r1.x, l1.x": "ige r2.x, r0.x, l1.x"}, "should be"),
        ({"ige r2.x, r1.x, l1.x": "ige r2.x, l1.x, r1.x"}, "should be"),
        ({"    ieq r2.x, r0.x, l0.x\n    break_logicalnz r2.x\n": ""}, "should be"),
    ],
    "compiler": [
        ({"y: MUL ____, R2.x, R2.x  VEC_120": "y: MOV ____, R1.y"}, "both products"),
        ({"VEC_120": "VEC_021"}, "does not run"),
        ({"R1.x, R1.x": "R1.x, R1.x  VEC_120"}, "does not run"),
        ({"R2.x, R2.x  VEC_120": "R2.y, R2.y"}, "both products"),
        ({"R2.x, R2.x  VEC_120": "R2.x, R1.x  VEC_102"}, "both products"),
        ({"____, R1": "R3.x, R1", "      1  x": "      2  x", "   y": "1  y", "PV0.x, PV0": "R3.x, PV1"}, "3 bundles"),
    ],
    "registers": [
        ({"iadd r1.x, r0.x, l0.y": "mov r1.x, r0.x"}, "should be"),
        ({"imul r1.x, r1.x, r0.x\nushr o0, r1.x, l0.y": "ushr r1.x, r1.x, l0.y\nimul o0, r1.x, r0.x"}, "should be"),
        ({"ushr o0, r1.x, l0.y": "mov o0, r1.x"}, "should be"),
        ({"imul": "mul"}, "should be"),
        (
            {
                "sample_": "dcl_indexed_temp_array x0[32]\nsample_",
                "ushr o0, r1.x, l0.y": "ushr x0[r0.x], r1.x, l0.y\nmov o0, x0[r0.x]",
            },
            "Do without the array",
        ),
    ],
    "atomics": [
        ({ATOMIC: BY_HAND.format("fence_threads_memory\n")}, "overwrite each other"),
        ({ATOMIC: BY_HAND.format("").replace("uav_raw_store_id(1) mem.x,", "uav_add_id(1)")}, "not safely"),
        ({"r0.x, l0.y": "r0.x, l0.x"}, "should be"),
        ({"uav_add_id(1)": "uav_add_id(0)"}, "uav1"),
        ({"vAbsTidFlat": "vTidInGrpFlat"}, "should be"),
        ({"uav_add": "uav_or"}, "should be"),
    ],
    "matrix-product": [
        ({"mad r1, r3.z": "mad r1.x, r3.z"}, "should be"),
        ({"r3.z, r6": "r3.z, r6.x"}, "should be"),
        ({"r3.z, r6": "r3.y, r6"}, "astray"),
        ({"r3.z, r6": "r3.y, r5"}, "astray"),
        ({"r3.y, r5": "r3.z, r5", "r3.z, r6": "r3.y, r6"}, "astray"),
        ({"mov o0, r1": "mov o0, r1.x"}, "should be"),
        ({"vWinCoord0.yyxx": "vWinCoord0.yy00"}, "should be"),
    ],
    "old-code": [
        ({"min o0, r0.x, l0.y": "mov o0, r0.x"}, "upper one"),
        ({"max r0.x, r0.x, l0.x": ""}, "lower one"),
        ({"max r0.x, r0.x, l0.x": "abs r0.x, r0.x"}, "should be"),
        ({"mad r0.x": "mad_sat r0.x"}, "should be"),
        ({"r0.x, l0.x": "r0.x, l0.y", "o0, r0.x, l0.y": "o0, r0.x, l0.x"}, "should be"),
        (literal(2.0) | {"cb0[0].x": "l9"}, "multiplies by cb0"),
    ],
    "plain-product": [({"mad_ieee": "mad"}, "should be nan")],
    "from-c": [
        ({"(size - 1)": "size"}, "The mask is size - 1"),
        ({"(size - 1)": "63"}, "should be"),
        ({"& (size - 1)": "- p[i] / size * size"}, "at most 6"),
        ({"size - 1)": "size - 1"}, "does not run"),
    ],
    "cut-out": [
        ({"discard_logicalnz r1.x\n": ""}, "should be"),
        ({"discard_logicalnz": "discard_logicalz"}, "should be"),
        ({"lt r1.x, r0.w, cb0[0].x": "ge r1.x, cb0[0].x, r0.w"}, "should be"),
        (literal(0.5) | {"cb0[0].x": "l9"}, "should be"),
    ],
}
ALSO_RIGHT = [
    ("first-kernel", {"add o0, r1, r0": "mad o0.x, r0, r0, r0"}),
    ("which-thread", literal(0.5) | {"flr r0.xy, vWinCoord0.xy": "sub r0.xy, vWinCoord0.xy, l9"}),
    ("samplers", {"mul r0.xy,": "mov r0.y, vWinCoord0.y\nmul r0.x,"}),
    ("swizzles", {"mov r0, g[vTidInGrp.x]": "mov r0, g[vTidInGrp.x]_neg(yw)", "_neg(xz)": ""}),
    ("constant-tables", {"ishl r0.z, r0.z, l0.y": "imul r0.z, r0.z, l0.z"}),
    ("branches", {BREAK: "", "endloop": f"{BREAK}endloop"}),
    ("compiler", {"VEC_120": "VEC_210"}),
    ("atomics", {"uav_add_id(1)": "uav_read_add_id(1) r1.x,"}),
    ("old-code", {"max r0.x, r0.x, l0.x\nmin o0, r0.x, l0.y": "min r0.x, r0.x, l0.y\nmax o0, r0.x, l0.x"}),
]


def verdict_on(name, replacements):
    source = solution(name)
    for old, new in replacements.items():
        assert old in source
        source = source.replace(old, new)
    return judge(EXERCISES[name], source)


@pytest.mark.parametrize(("name", "replacements", "words"), [(name, *row) for name in EXERCISES for row in WRONG[name]])
def test_a_wrong_answer_is_refused_and_explained(name, replacements, words):
    verdict = verdict_on(name, replacements)
    assert not verdict.is_right
    assert words in verdict.message


@pytest.mark.parametrize(("name", "replacements"), ALSO_RIGHT)
def test_another_right_answer_passes(name, replacements):
    verdict = verdict_on(name, replacements)
    assert verdict.is_right, verdict


@pytest.mark.parametrize("name", EXERCISES)
def test_no_exercise_takes_x_for_y(name):
    source = solution(name)
    for read in re.finditer(r", (vWinCoord0|v1)\.xy", source):
        assert not judge(EXERCISES[name], f"{source[: read.end() - 1]}x{source[read.end() :]}").is_right
