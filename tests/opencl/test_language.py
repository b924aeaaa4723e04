"""A line for each feature of the language. The expected values follow from C99 and OpenCL 1.1."""

# ruff: noqa: E501

from functools import reduce

import numpy as np
import pytest

import ilref
from ilref.opencl import limits
from tests.opencl.running import run, value

EXPRESSIONS = [
    ("-7 * one / 2", -3),
    ("-7 * one % 3", -1),
    ("(4000000000u * one) / 7", 571428571),
    ("(4000000000u * one) % 10u", 0),
    ("-one < 1u", 0),
    ("-one < 1L", 1),
    ("(char)(200 * one)", -56),
    ("(uchar)one - 2", -1),
    ("one << 33", 2),
    ("((char2)(one) << 9).x", 2),
    ("((uchar2)(200 * one) + (uchar2)(100)).y", 44),
    ("(int)((1L * one << 40) / 1000003 % 1000)", 508),
    ("(int)((long)one * -5 >> 33)", -1),
    ("(int)(float)(16777217L * one)", 16777216),
    ("(int)(-2.9f * one)", -2),
    ("(int)(-2.9 * (double)one)", -2),
    ("(int)(3e38f * one / (2e38f * one) * 2.1f)", 3),
    ("(bool)(0.5f * one) + (bool)(256 * one)", 2),
    ("((int4)(one, 2, 3, 4) > 2).w", -1),
    ("((int4)((int2)(5, 6), one, 8)).wzyx.s2", 6),
    ("((int8)(0, one, 2, 3, 4, 5, 6, 7)).hi.odd.y", 7),
    ("((int2)(-one, one) ? (int2)(3) : (int2)(4)).y", 4),
    ("((int4)true).x", -1),
    ("(int4)(1, 2, 3, 4)[one + 1]", 3),
    ("as_int((uchar4)(one, 2, 3, 4))", 0x04030201),
    ("as_int2(1.0 * (double)one).y", 0x3FF00000),
    ("sizeof(float3) + vec_step(char3) + sizeof(size_t)", 24),
    ("sizeof(struct { char a; int4 b; short c; })", 48),
    ("sizeof(struct __attribute__((packed)) { char a; int b; })", 5),
    ("sizeof(struct { char a; int b __attribute__((aligned(16))); })", 32),
    ("sizeof(1.0)", 4),
    ("'a' + '\\n' + \"hello\"[one]", 97 + 10 + 101),
    ("010 + 0x10 + (int)0x1p3f", 32),
    ("((int[]){4, 5, 6})[one]", 5),
    ("({ int t = one + 1; t * t; })", 4),
]
STATEMENTS = [
    ("int x = one; int y = x++; y += ++x; out[0] = 10 * x + y;", 34),
    ("int x = 0; (one || x++) && (!one && x++); out[0] = x;", 0),
    ("int8 v = (int8)(one, 2, 3, 4, 5, 6, 7, 8); v = v.s76543210; out[0] = 10 * v.s0 + v.s7;", 81),
    ("int4 v = one; v.zx = (int2)(5, 6); v[one] = 7; out[0] = 1000 * v.x + 100 * v.y + 10 * v.z + v.w;", 6751),
    ("int a = one, b = 2; for (int k = 0; k < 3; k++) { int t = a; a = b; b = t; } out[0] = 10 * a + b;", 21),
    ("int n = 0; for (int k = 0; k < 9; k++) { if (k & one) continue; n += k; } out[0] = n;", 20),
    ("int n = 0, k = 0; do { if (++k & one) continue; n += k; } while (k < 5); out[0] = n;", 6),
    ("int n = 0; switch (one) { case 0: n = 5; case 1: n += 2; case 2: n += 3; break; default: n = 9; } *out = n;", 5),
    ("switch (5000000000L * one) { case 705032704: *out = 1; break; case 5000000000L: *out = 2; }", 2),
    (
        "int n = 7 * one, t = 0; switch (n % 3) { do { case 0: t++; case 2: t++; case 1: t++; } while ((n -= 3) > 0); } *out = t;",
        7,
    ),
    ("int a[2][3] = {1, 2, 3, {4}}; out[0] = a[one][0] * 10 + a[one][one] + a[0][one + 1];", 43),
    ("struct { char c; short s[2]; } t = {.s[1] = -3, .c = 4}; t.s[one - 1]++; out[0] = t.c * t.s[one] + t.s[0];", -11),
    ("union { float f; uchar b[4]; } u; u.f = one; out[0] = u.b[3] + u.b[one + 1];", 0x3F + 0x80),
    ("struct { int a; union { int b; uint c; }; } s = {1, {2}}; out[0] = s.c;", 2),
    ("struct __attribute__((packed)) { char c; int i[2]; } s; s.i[one] = -99999; s.c = 1; out[0] = s.i[1];", -99999),
    ("int a = 3, b = 4, *p = one ? &a : &b; *p += 2; out[0] = 10 * a + b + (p == &b);", 54),
    ("int a[4] = {1, 2, 3, 4}, n = 0; for (int *p = a; p != a + 4; p++) n += *p * (p - a); out[0] = n;", 20),
    ("int a[2] = {7, 8}; struct { int *p, *q; } s = {a}; out[0] = s.p[one] + (s.q == 0) + !s.p;", 9),
    ("enum { A = 2, B, C = B * 2 }; const int n = C; int a[n]; out[0] = sizeof a;", 24),
    ("char c = 127 * one; c += 1; c /= 2.0f; out[0] = c;", -64),
    ("int n = 0;\n#pragma unroll\nfor (int k = 0; k < 4; k++) n += k * one; out[0] = n;", 6),
    ("local int t[4]; local uchar *b = (local uchar *)t; t[one] = 0x0102; out[0] = b[5];", 1),
    ("int a[3] = {1, 1, 0}, k = 0, n = 0; while (k < 9 && a[k++] && one && ++n) continue; out[0] = 10 * k + n;", 32),
    ("int k = 0, n = 0; do { if (k & 1) continue; } while (++k < 4 * one && ++n); out[0] = 10 * k + n;", 43),
    ("int n = 0; while (0 && ++n) n += 10; out[0] = n + one;", 1),
    ("int n = 0; again: n += 2; if (n < 7 * one) goto again; out[0] = n;", 8),
    ("int n = 0, k = 5; if (one) goto in; for (k = 0; k < 8; k++) { n += 100; in: n++; } out[0] = n;", 203),
    ("int n = 0; for (;;) for (int k = 0; ; k++) if (++n > 3 * one) goto done; done: out[0] = n;", 4),
    ("int n = 0; if (one) { n++; goto b; a: n += 10; } else { b: n += 100; goto a; } out[0] = n;", 111),
]
PROGRAMS = [
    ("int f(int x) { for (;; x++) if (x % 5 == 0) return x; }", "out[0] = f(one) + f(7 * one);", 15),
    ("void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }", "int a = one, b = 5; swap(&a, &b); *out = a - b;", 4),
    ("typedef struct { int a[3]; } S; S f(S s) { s.a[1]++; return s; }", "S s = {{1, 2}}; *out = f(s).a[one] + s.a[1];", 5),
    ("int f(int x); int g(int x) { return f(f(x)); } static inline int f(int x) { return x + 3; }", "*out = g(one);", 7),
    ("constant short A[] = {1, -2}, B[] = {3, 4}; constant short *constant P[] = {A, B};", "*out = P[one][0] * A[one];", -6),
    ("#define CAT(a, b) a##b\n#define SUM(...) f(__VA_ARGS__)\nint f(int a, int b) { return a + b; }", "*out = SUM(CAT(o, ne), CAT(, 4));", 5),
    ("#if defined(cl_khr_fp64) && !defined NO && 1 << 40 > 0\n#define N 1\n#elif 1 / 0\n#else\n#error\n#endif", "*out = N;", 1),
    ("#define f(x) x * g\n#define g(x) f(x)\nconstant int g = 5;", "*out = f(2)(9);", 90),
    ("const int N = 4; static const int A[N] = {1, 2};", "*out = A[one] * N;", 8),
    ("typedef int I __attribute__((aligned(16)));", "*out = sizeof(struct { char c; I i; });", 32),
    ("#pragma pack(push, 2)\nstruct A { char c; int i; };\n#pragma pack(pop)\nstruct B { char c; int i; };", "*out = 10 * sizeof(struct A) + sizeof(struct B);", 68),
    ('#define PACKED(x) _Pragma("pack(push, 1)") x; _Pragma("pack(pop)")\nPACKED(struct A { char c; int i; }) struct B { char c; int i; };', "*out = 10 * sizeof(struct A) + sizeof(struct B);", 58),
    ("#define S(x) #x", "*out = sizeof S(a  +\tb) + __LINE__ * 10;", 36),
    ("#define S(x) #x\n#define T(x) S(x)\n#define B b", "*out = sizeof T(a/B) * 10 + sizeof T(a/ B);", 45),
    ("#define S(x) #x\n#define J(x, y) S(x/y)\n#define A(x, y) S(x y)", "*out = sizeof J(a, b) * 10 + sizeof A(+,-);", 44),
    ("#define S(x) #x\n#define T(x) S(x)\n#define P(a, b) T(+a ## b)\n#define Q(a, b) T(+ a##b)", "*out = sizeof P(,y) * 10 + sizeof Q(,y);", 34),
    ("#define F(a, ...) max(1, ## a 2, ## __VA_ARGS__)", "*out = F();", 2),
    ("#define S(x) #x\n#define T(x) S(x)\n#define I(x)x", "*out = sizeof T(+ I(-));", 4),
    ("#pragma OPENCL EXTENSION cl_khr_fp64 : enable", "*out = sizeof(1.0);", 8),
]  # fmt: skip


@pytest.mark.parametrize(("expression", "expected"), EXPRESSIONS)
def test_an_expression(expression, expected):
    assert value(f"out[0] = {expression};") == expected
    assert value(f"out[0] = {expression};".replace("one", "1")) == expected, "folding gives something else"


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize(("body", "expected"), STATEMENTS)
def test_statements(body, expected, level):
    assert value(body, level=level) == expected


@pytest.mark.parametrize(("before", "body", "expected"), PROGRAMS)
def test_a_program(before, body, expected):
    assert value(body, before) == expected


@pytest.mark.parametrize("target", ["cypress", "cayman", "tahiti"])
def test_a_pointer_may_come_from_either_of_two_buffers(target):
    source = """
        constant uchar table[] = {10, 20, 30};
        kernel void k(global uchar *a, global uchar *b, constant uchar *c, global int *none) {
            int i = get_global_id(0);
            (i & 1 ? a : b)[i] = (i < 2 ? c : table)[2 - i] + (none ? none[0] : 1);
        }"""
    found = run(source, 3, target=target, a=np.zeros(3, "u1"), b=np.zeros(3, "u1"), c=np.uint8([1, 2, 3]), none=None)
    assert (found["a"].tolist(), found["b"].tolist()) == ([0, 3, 0], [4, 0, 11])


def test_arguments_of_every_kind():
    source = """
        typedef struct { char c; float f; } S;
        kernel void k(global float *out, char c, ushort2 v, long n, double d, S s, float3 t, local float *shared) {
            shared[get_local_id(0)] = c + v.y + (n >> 32) + d + s.c * s.f + t.z + get_local_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[get_global_id(0)] = shared[1 - get_local_id(0)];
        }"""
    s = np.array([(2, 1.5)], np.dtype([("c", "i1"), ("f", "f4")], align=True))
    given = {"c": -1, "v": [0, 40000], "n": 5 << 32, "d": 0.25, "s": s, "t": [0, 0, 100], "shared": 8}
    assert run(source, 2, 2, out=np.zeros(2, "f4"), **given)["out"].tolist() == [40108.25, 40107.25]


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("global int *p[2] = {out, out + 1}; if (out) *p[one] = 5;", [0, 5]),
        ("local int *p[2] = {near, near + 1}; *p[one] = 5; out[0] = near[1];", [5, 0]),
        ("if (out != 0) *(global int *)(((size_t)out & ~3) + 4 * one) = 5;", [0, 5]),
        ("local int own[2], *p = one ? near : own; p[1] = 5; own[1] = 6; out[0] = near[1]; out[1] = own[1];", [5, 6]),
        ("near[1] = 5; out[0] = *(local int *)((size_t)near + 7 * one & ~3);", [5, 0]),
    ],
)
def test_a_pointer_keeps_its_meaning_in_memory_and_as_an_integer(body, expected, level):
    source = f"kernel void k(global int *out, local int *near, int one) {{ {body} }}"
    assert run(source, level=level, out=np.zeros(2, "i4"), near=8, one=1)["out"].tolist() == expected


@pytest.mark.parametrize("level", ["il", "isa"])
@pytest.mark.parametrize(
    ("space", "first"), [("global", "given"), ("local", "near"), ("constant", "table"), ("private", "own")]
)
def test_a_pointer_walks_down_past_the_first_element(space, first, level):
    source = f"""constant int table[3] = {{1, 2, 3}};
        kernel void k(global int *given, global int *out) {{
            local int near[3];
            int own[3], digits = 0, trips = 0;
            for (int k = 0; k < 3; k++)
                near[k] = own[k] = given[k];
            for ({space} int *p = {first} + 2; p >= {first} && trips < 9; p--, trips++)
                digits = 10 * digits + *p;
            out[0] = digits;
        }}"""
    assert run(source, level=level, given=np.int32([1, 2, 3]), out=np.zeros(1, "i4"))["out"].tolist() == [321]


POWERS = """kernel void k(global int *out, int x) {
    int powers[5], total = 0;
    for (int k = 0; k < 5; k++) powers[k] = k ? powers[k - 1] * x : 1;
    for (int row = 0; row < 2; row++)
        for (int k = 0; k < TERMS; k++) total += powers[k] << row;
    out[0] = total;
}"""


@pytest.mark.parametrize(("terms", "loops"), [("5", 1), ("x + 2", 2), ("6", 2)])
def test_a_short_loop_is_written_out_if_that_fixes_the_indexes_of_an_array(terms, loops):
    il = ilref.from_opencl(POWERS, options=[f"-DTERMS={terms}"])
    assert (il.count("whileloop"), "dcl_indexed_temp_array" in il) == (loops, terms != "5")
    result = run(POWERS, options=[f"-DTERMS={terms}"], out=np.zeros(1, np.int32), x=3)
    assert result["out"].tolist() == [3 * (1 + 3 + 9 + 27 + 81)]
    assert [warning.line for warning in result.warnings] == [5] * (terms == "6")


@pytest.mark.parametrize("target", ["cypress", "rv770"])
@pytest.mark.parametrize("first", ["1", "one"])
def test_each_long_of_a_vector_has_its_own_shift(first, target):
    body = f"vstore4((ulong4)(256) << (ulong4)({first}, 4, 32, 40), 0, out);"
    body += f"vstore2((ulong2)(256) >> (ulong2)({first}, 4), 2, out);"
    found = value(body, dtype=np.uint64, count=6, target=target, size=64)
    assert found == [256 << 1, 256 << 4, 256 << 32, 256 << 40, 256 >> 1, 256 >> 4]


@pytest.mark.parametrize("most", [0, 12, 25, 999])
def test_a_loop_that_would_be_too_long_written_out_goes_on_as_a_loop(most, monkeypatch):
    monkeypatch.setattr(limits, "UNROLLED_INSTRUCTIONS", most)
    loops = "\n#pragma unroll\nfor (int p = 1; p < 6; p++)\n#pragma unroll\nfor (int q = p; q; q--) n = n * 3 + p * q;"
    source = f"kernel void k(global uint *out) {{ uint n = *out; {loops} *out = n; }}"
    expected = reduce(lambda n, x: n * 3 + x, (p * q for p in range(1, 6) for q in range(p, 0, -1)), 1)
    assert ("whileloop" in ilref.from_opencl(source)) == (most < 999)
    assert ilref.load(source).run(global_size=1, out=np.ones(1, np.uint32))["out"][0] == expected


ARMS = """int f(int x) {
    switch (CHOSEN) {
        int t;
        case -1: t = x; return t;
        case 0: { x += 10; } case 1: { x *= 2; break; x = 0; }
        case 2: if (x > 1) break; x = 50; break;
        default: x = 7; case 3: for (;;) { x++; break; }
    }
    return x + 100;
}"""


@pytest.mark.parametrize(
    ("chosen", "first", "second"),
    [(-1, 1, 2), (0, 122, 124), (1, 102, 104), (2, 150, 102), (3, 102, 103), (9, 108, 108)],
)
def test_a_switch_on_a_constant_runs_its_arm(chosen, first, second):
    assert value("*out = f(one) * 1000 + f(one + 1);", f"#define CHOSEN {chosen}\n{ARMS}") == first * 1000 + second


def test_a_switch_on_a_constant_leaves_no_trace_of_its_other_arms():
    def code(body):
        il = ilref.from_opencl(f"kernel void k(global float *out) {{ {body} }}")
        return [line for line in il.splitlines() if not line.lstrip().startswith(";")]

    assert code("switch (1) { case 0: *out = sin(*out); break; case 1: *out += 1; break; }") == code("*out += 1;")


@pytest.mark.parametrize("pragma", ["", "#pragma unroll"])
def test_a_loops_test_may_change_its_counter(pragma):
    assert value(f"int a[4] = {{1, 2, 3, 4}};\n{pragma}\nfor (int k = 0; k++ < 3; k++) *out = *out * 10 + a[k];") == 24


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ("uchar a[4]; EACH(4) a[k] = x; EACH(4) *out += a[k];", []),
        ("int a[4]; EACH(4) a[k] = x; *out = a[4];", ["out-of-range"]),
        ("int a[4] = {x}; a[-1] = 1; *out = a[0];", ["out-of-range"]),
        ("int a[32]; EACH(32) a[k] = out[k + 1]; EACH(32) *out += a[k];", ["out-of-range"]),
        ("int a[32]; EACH(32) *out += a[k];", ["unwritten-temporary"]),
    ],
)
def test_a_loop_over_an_array_has_each_true_warning_once(body, codes):
    source = f"#define EACH(n) for (int k = 0; k < n; k++)\nkernel void f(global int *out, int x) {{ {body} }}"
    assert [warning.code for warning in run(source, out=np.zeros(1, np.int32), x=3).warnings] == codes


def test_a_deep_nest_of_short_loops_is_not_written_out_whole():
    loops = "".join(f"for (int k{depth} = 0; k{depth} < 2; k{depth}++)" for depth in range(12))
    assert value(f"int a[2] = {{one, 2}}; {loops} *out += a[k0 ^ k11];") == 3 * 2**11
