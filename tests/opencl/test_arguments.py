"""What a kernel is given is held to what its source declares."""

import numpy as np
import pytest

import ilref
from tests.opencl.running import run

SECOND = "typedef struct { %s y; } S; kernel void k(%s S *s, global float *out) { *out = s[1].y; }"
PADDED = np.dtype("i1,f4", align=True)


def second(members, given, space="global"):
    return run(SECOND % (members, space), s=given, out=np.zeros(1, "f4"))["out"].tolist()


@pytest.mark.parametrize("space", ["global", "constant"])
@pytest.mark.parametrize(
    ("members", "given"),
    [
        ("float x,", [[1, 2], [3, 4]]),
        ("float x,", np.array([[1.0, 2], [3, 4]])),
        ("float x,", np.float32([1, 2, 3, 4]).view(np.uint8)),
        ("short a, b; float", [(1, -1, 2), (3, -3, 4)]),
        ("ulong x; int", [(2**64 - 1, 2), (3, 4)]),
        ("float3 v; bool b; char", [(0.5, 0, 0, 1, 2), (0, 0, 0, 0, 4)]),
        ("char c; float", np.array([(1, 2), (3, 4)], PADDED)),
        pytest.param("char c; float", np.array([(1, 2), (3, 4)], PADDED).tobytes(), id="bytes"),
        ("float3 v; float", np.array([(0, 2, 0), (0, 4, 0)], "4f4,f4,3u4")),
        ("union { int i; float f; } u; float", np.array([(1, 2), (3, 4)], "f4,f4")),
    ],
)
def test_a_member_has_the_value_that_was_given(members, given, space):
    assert second(members, given, space) == [4]


@pytest.mark.parametrize(
    ("members", "given", "words"),
    [
        ("char c; float", np.ones(4, "i1,f4"), "records of 5 bytes, but the structure has 8"),
        ("float x,", np.ones(2, "f8,f8"), "records of 16 bytes"),
        ("float3 v; float", np.ones(4, np.dtype("3f4,f4", align=True)), "the structure has 32"),
        ("int n; float", np.ones(2, "f4,i4"), "float32 at byte 0"),
        ("int n; float", np.ones((2, 2)), "no 64-bit member"),
        ("int n; float", [1, 2, 3], "each structure takes 2"),
    ],
)
def test_records_of_another_layout_are_refused(members, given, words):
    with pytest.raises(ilref.Error, match=words):
        second(members, given)


def test_a_structure_that_is_passed_by_value():
    source = "typedef struct { char c; float y; } S; kernel void k(S s, global float *out) { *out = s.y; }"
    assert run(source, s=(1, 2), out=[0.0])["out"].tolist() == [2]
    with pytest.raises(ilref.Error, match="float32 at byte 1"):
        run(source, s=np.ones(1, "i1,f4"), out=[0.0])


def test_a_list_of_structures_comes_back_as_records():
    source = "typedef struct { short n; float y; } S; kernel void k(global S *s) { s->y += s->n; }"
    assert run(source, s=[(-1, 2.5)])["s"].tolist() == [(-1, 1.5)]


def test_floats_are_not_read_as_doubles():
    with pytest.raises(ilref.Error, match="takes doubles"):
        run("kernel void k(global double *p) { *p += 1; }", p=np.ones(2, "f4"))


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize("read", ["table[1]", "(*out ? other : table)[1]"])
@pytest.mark.parametrize(("table", "expected"), [(None, -1), ([5, 6], 6)])
def test_a_constant_pointer_may_be_null(table, expected, read, level):
    source = f"""kernel void k(constant int *table, constant int *other, global int *out) {{
        *out = table ? {read} : -1;
    }}"""
    assert run(source, level=level, table=table, other=[7, 8], out=[0])["out"].tolist() == [expected]
