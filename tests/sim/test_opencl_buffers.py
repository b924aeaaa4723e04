"""What a pointer is given: one buffer under two names, structures, and numbers that its type cannot hold."""

import numpy as np
import pytest

import ilref
from tests.kernels import ENGINES, LEVELS

TWICE = "kernel void k(global const float *a, global float *b) { int i = get_global_id(0); %s }"
PRODUCT = """typedef struct { float x; %s y; } Pair;
kernel void k(global Pair *a, global float *out) { int i = get_global_id(0); out[i] = a[i].x * a[i].y; }"""


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "body", ["b[i] = a[i] * 2; b[i] += a[i];", "for (int n = 0; n < get_global_size(0) / 2; n++) b[i] = a[i] * 2;"]
)
def test_a_write_through_one_pointer_is_read_through_the_other(body, level, engine):
    data = np.float32([1, 2, 3, 4])
    result = ilref.load(TWICE % body).run(global_size=4, a=data, b=data, level=level, engine=engine)
    assert result["a"].tolist() == result["b"].tolist() == [4, 8, 12, 16]
    assert data.tolist() == [1, 2, 3, 4]


def test_views_and_lists_are_one_buffer_too():
    kernel = ilref.load(TWICE % "b[i] = a[i] * 2; b[i] += a[i];")
    data, listed = np.float32([1, 2, 3, 4]), [1, 2, 3, 4]
    assert kernel.run(global_size=4, a=listed, b=listed)["b"].tolist() == [4, 8, 12, 16]
    assert kernel.run(global_size=4, a=data[:], b=data.reshape(2, 2))["b"].tolist() == [[4, 8], [12, 16]]
    kernel.run(global_size=4, a=data[:], b=data[:], in_place=True)
    assert data.tolist() == [4, 8, 12, 16]


def without_layouts(source):
    """AMD's compiler says nothing of a structure's members."""
    return ilref.compile(ilref.from_opencl(source).replace(";layout:", "; "))


@pytest.mark.parametrize(
    ("field", "given"),
    [
        ("float", [[1, 2], [3, 4]]),
        ("float", np.array([[1.0, 2], [3, 4]])),
        ("int", np.array([(1, 2), (3, 4)], "f4,i4")),
        ("int", [[1.0, np.int32(2)], [3.0, np.int32(4)]]),
    ],
)
def test_structures_follow_the_uses_of_their_fields(field, given):
    assert without_layouts(PRODUCT % field).run(global_size=2, a=given, out=[0, 0])["out"].tolist() == [2, 12]


@pytest.mark.parametrize(
    ("source", "given", "words"),
    [
        (PRODUCT % "int", [[1.5, 2]], "could be either"),
        (PRODUCT % "int", np.array([(1, 2)], [("x", float), ("y", int)]), "only 64-bit"),
        (
            "typedef struct { float x[4]; } S; kernel void k(S a, global float *out) { *out = a.x[0] * a.x[1]; }",
            np.array([2.0, 3]),
            "only 64-bit",
        ),
        ("kernel void k(global int *a, global float *out) { *out = *a; }", np.array([3 * 10**9]), "do not fit"),
        ("kernel void k(global uchar *a, global float *out) { *out = *a; }", np.array([-1]), "do not fit"),
    ],
)
def test_what_would_be_misread_is_refused(source, given, words):
    with pytest.raises(ilref.Error, match=words):
        without_layouts(source).run(global_size=1, a=given, out=[0])


def test_a_list_holds_every_unsigned_long():
    kernel = ilref.load("kernel void k(global ulong *a) { a[get_global_id(0)] -= 1; }")
    assert kernel.run(global_size=2, a=[2**64 - 1, 1])["a"].tolist() == [2**64 - 2, 0]


CHOICES = [
    "global int *p = c ? a : b; p[n] = 7; out[0] = p[n];",
    "global int *p = a; if (!c) { p = b; out[1] = 1; } p += n; atomic_add(p, 7); out[0] = *p;",
    "global int *p = a, *q = b; for (int k = c; k < 1; k++) { global int *t = p; p = q; q = t; } out[0] = p[n]++;",
    "global int *p = c ? a : b; for (int k = 0; k < get_global_size(0) * 2; k++) p += n / 2; out[0] = (*p)++;",
    "global int *table[2] = {b, a}; out[0] = table[c][n]++;",
    "global char *p = (global char *)(c ? a : b); out[0] = p[4 * n]++;",
]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("body", CHOICES)
def test_no_overrun_of_a_pointer_that_is_chosen_in_the_run_reaches_another_argument(body, level):
    kernel = ilref.load(f"kernel void k(global int *a, global int *b, global int *out, int c, int n) {{ {body} }}")
    for c, n in (1, 1 << 27), (0, -(1 << 27)), (1, 2 << 27):
        result = kernel.run(global_size=1, a=[1, 2, 3], b=[4, 5, 6], out=[9, 9], c=c, n=n, level=level)
        assert (result["a"].tolist(), result["b"].tolist(), result["out"][0]) == ([1, 2, 3], [4, 5, 6], 0)
        assert {warning.code for warning in result.warnings} == {"out-of-range"}
    for c, changed in (1, "a"), (0, "b"):
        result = kernel.run(global_size=1, a=[1, 1, 1], b=[1, 1, 1], out=[9, 9], c=c, n=2, level=level)
        assert [name for name in "ab" if result[name].tolist() != [1, 1, 1]] == [changed]


@pytest.mark.parametrize("level", LEVELS)
def test_nor_does_one_in_local_memory(level):
    body = "a[0] = 1; b[0] = 2; local int *p = c ? a : b; p[n] = 7; out[0] = a[0]; out[1] = b[0];"
    kernel = ilref.load(f"kernel void k(local int *a, local int *b, global int *out, int c, int n) {{ {body} }}")
    assert kernel.run(global_size=1, a=16, b=16, out=[0, 0], c=1, n=1 << 15, level=level)["out"].tolist() == [1, 2]
