"""OpenCL C through `load`, the commands, the sanitizer, the analyzer and the debugger."""

import json

import numpy as np
import pytest

import ilref
from ilref.cli import main
from ilref.loading import form_of, programs

SOURCE = """#include "square.h"
// run: global_size=4 local_size=4 a=f32:[1,2,3,4,5] out=f32:zeros(4)
kernel void sum(global const float *a, global float *out) {
    int i = get_global_id(0);
    struct { char c; float2 v; } s = {-1, {2, 3}};
    float total = START, w[3] = {1, 2};
    for (int k = 0; k < 2; k++)
        total += square(a[i + k]) * w[k];
    if (i & 1)
        out[i] = total + s.c;
}
"""
LAUNCH = {"global_size": 4, "local_size": 4, "a": np.float32([1, 2, 3, 4, 5]), "out": np.zeros(4, "f4")}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "square.h").write_text("float square(float x) {\n    return x * x;\n}\n")
    (tmp_path / "sum.cl").write_text(SOURCE)
    return tmp_path / "sum.cl"


@pytest.fixture
def kernel(file):
    return ilref.load(SOURCE, options=["-DSTART=0", "-I", str(file.parent)])


def test_c_is_told_from_what_only_mentions_it():
    assert form_of(SOURCE) == form_of(SOURCE.encode("utf-16")) == "opencl"
    assert form_of("; __kernel void k()\nmov r0, r1\n") == "il"
    assert form_of('const char *source = "__kernel void k() {}"; // __global') != "opencl"


@pytest.mark.parametrize(
    "text", ["typedef struct { int a; } pair;", "#define TWO 2\nint twice(int x)\n{ return 2 * x; }"]
)
def test_a_file_of_helpers_is_c_with_no_kernel(text):
    with pytest.raises(ilref.Error, match="has no kernel"):
        ilref.load(text)
    assert form_of("if_logicalnz r0.x ; if (x) { typedef \nendif") == "il"


def test_a_warning_about_a_callers_variable_names_no_register():
    source = (
        "void bump(int *p) { ++*p; }\nkernel void k(global int *out) {\n    int x;\n    bump(&x);\n    *out = x;\n}"
    )
    assert [(each.line, each.message.split(" is read")[0]) for each in ilref.load(source).warnings] == [
        (1, "a variable")
    ]


def test_an_argument_that_is_named_like_a_register_keeps_its_name():
    result = ilref.load("kernel void k(global int *r7) { r7[9] = 1; }").run(global_size=1, r7=np.zeros(1, "i4"))
    assert "byte 36 of r7," in result.warnings[0].message


def test_a_function_that_only_a_constant_names_is_not_skipped():
    source = "char length(float a) { return 1; } constant int n = sizeof(length(1.f));"
    source += "kernel void k(global int *p) { *p = n; }"
    assert ilref.load(source, name="k").run(global_size=1, p=np.zeros(1, "i4"))["p"].tolist() == [1]


def test_compile_says_where_c_belongs():
    with pytest.raises(ilref.Error, match="from_opencl"):
        ilref.compile(SOURCE)


def test_load_takes_the_first_kernel_and_names_the_rest():
    source = "kernel void a(global int *p) { *p = 1; } kernel void b(global int *p) { *p = 2; }"
    assert [warning.code for warning in ilref.load(source).warnings] == ["other-programs"]
    assert ilref.load(source, name="b").run(global_size=1, p=np.int32([0]))["p"] == 2


def test_a_named_kernel_loads_despite_a_function_that_it_does_not_use(tmp_path):
    source = """int unused(void);
        int unused(void) { return never; }
        kernel void good(global int *p) { *p = 1; }
        kernel void bad(global int *p) { *p = nope; }"""
    assert ilref.load(source, name="good").run(global_size=1, p=np.int32([0]))["p"] == 1
    for refused in (
        lambda: ilref.load(source, name="bad"),
        lambda: ilref.load(source),
        lambda: ilref.from_opencl(source, "good"),
    ):
        with pytest.raises(ilref.Error) as caught:
            refused()
        assert [found.line for found in caught.value.diagnostics] == [2, 4]
    (tmp_path / "k.cl").write_text(source)
    assert main(["check", str(tmp_path / "k.cl"), "--kernel", "good"]) == 1


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("int min(int a, int b) { return 7; } int f() { return min(1, 2); }", 7),
        ("int min(int a, int b) { return 7; } int (f)() { return min(1, 2); }", 7),
        ("int min(int a, int b) { return 7; } int f() __attribute__((const)) { return min(1, 2); }", 7),
        ("int g(); int f() { return g(); } int g() { return 3; }", 3),
        ("struct s { int a[2]; } g() { struct s x; return x; } int f() { return sizeof(struct s); }", 8),
        ("enum { A = 5 } g() { return A; } constant int T[] = {A}; int f() { return T[0]; }", 5),
        ("void g() { double x; } int f() { return sizeof(1.0); }", 8),
    ],
)
def test_a_named_kernel_keeps_all_that_bears_on_it(before, expected):
    source = before + " kernel void k(global int *p) { *p = f(); }"
    assert ilref.load(source, name="k").run(global_size=1, p=np.int32([0]))["p"] == expected


@pytest.mark.parametrize(
    ("source", "words"),
    [("kernel void a() {} kernel void b() {}", "it has a, b"), ("#error no\nkernel void k() {}", "#error no")],
)
def test_a_name_hides_neither_the_other_kernels_nor_a_directive(source, words):
    with pytest.raises(ilref.Error, match=words):
        ilref.load(source, name="k")


def test_include_reads_nothing_unless_allowed(file):
    source = f'#include "{file.parent / "square.h"}"\nkernel void k() {{}}'
    assert ilref.load(source)
    for refused in (lambda: programs(source), lambda: ilref.load(source, read_files=False)):
        with pytest.raises(ilref.Error, match="reads no file"):
            refused()


def test_a_file_may_get_all_its_kernels_by_include(tmp_path):
    (tmp_path / "inner.h").write_text("kernel void k(global int *a) { a[0] = 7; }")
    kernel = ilref.load('// Wraps it.\r\n#include "inner.h"\r\n', name="k", options=["-I", str(tmp_path)])
    assert kernel.run(global_size=1, a=[0])["a"].tolist() == [7]


def test_the_commands(file, capsys):
    assert main(["run", str(file), "-D", "START=100", "--json"]) == 0
    assert "121" in json.dumps(json.loads(capsys.readouterr().out)["results"]["out"])
    assert main(["check", str(file)]) == 1
    assert f"{file}:6:19: error: `START` is not declared" in capsys.readouterr().err
    assert main(["compile", str(file), "-DSTART", "--kernel", "sum", "--il"]) == 0
    assert ";line 8: total += square(a[i + k]) * w[k];" in capsys.readouterr().out
    assert main(["analyze", str(file), "-DSTART", "--json"]) == 0
    listing = json.loads(capsys.readouterr().out)["listing"]
    assert {row["line"] for row in listing if "VFETCH" in row["text"]} == {8}


def test_every_instruction_knows_its_line_of_c(kernel):
    code = [k for k, line in enumerate(kernel.source_lines, 1) if not line.lstrip().startswith((";", "dcl", "il_"))]
    assert list(kernel.line_map.lines) == code[:-1]
    stores = [place for k, place in kernel.line_map.lines.items() if "uav_raw_store" in kernel.source_lines[k - 1]]
    assert stores == [("", 10, "out[i] = total + s.c;")]


def test_warnings_point_into_the_c():
    source = "kernel void k(global int *p) {\n    int x;\n    p[0] = x + get_global_id(0);\n    p[9] = 1;\n}"
    warnings = ilref.load(source).run(global_size=2, p=np.zeros(2, "i4"), sanitize=True).warnings
    found = {warning.code: warning for warning in warnings}
    assert (found["out-of-range"].line, found["out-of-range"].text) == (4, "p[9] = 1;")
    assert "of p, which has" in found["out-of-range"].message
    assert found["data-race"].line == 3 and "on line 3" in found["data-race"].message
    assert "`x`" in found["unwritten-value"].message


@pytest.mark.parametrize("words", [3, 100, 8192])
def test_the_sanitizer_names_an_unwritten_byte_of_a_local_argument(words):
    source = "kernel void k(global int *p, local int *t, int n) {\n    p[0] = t[n];\n    p[1] = t[n - 1];\n}"
    result = ilref.load(source).run(global_size=1, p=np.zeros(2, "i4"), t=4 * words, n=words - 1, sanitize=True)
    assert [(warning.line, warning.message.split(" is read")[0]) for warning in result.warnings] == [
        (2, f"byte {4 * words - 4:,} of t"),
        (3, f"byte {4 * words - 8:,} of t"),
    ]


def test_the_debugger_steps_by_line_and_names_variables(kernel):
    debugger = kernel.debug(**LAUNCH, work_item=1)
    assert debugger.run_to_line(6).variables() == {"i": 1, "s.c": -1, "s.v": [2, 3], "total": 0, "w": [1, 2, 0]}
    places = [debugger.step_line().state()["c"] for _ in range(3)]
    assert [place["line"] for place in places] == [7, 8, 2] and places[2]["file"].endswith("square.h")
    assert debugger.variables() == {"x": 2}
    assert debugger.step_line().variables(work_item=3)["total"] == 16
    assert "total = 4.0*" in repr(debugger)
    assert debugger.back_line(3).state()["c"]["line"] == 7
    assert any(row.endswith("total=22.0") for row in debugger.trace())
    assert kernel.debug(**LAUNCH, level="isa").run_to_line(10).state()["c"]["line"] == 10


def test_the_debugger_shows_local_memory_and_wide_values():
    source = """kernel void k(long n) {
        local short tile[2][2];
        double3 v = (double3)(0.5, n, -1);
        tile[1][get_local_id(0)] = -n - get_local_id(0);
    }"""
    found = ilref.load(source).debug(global_size=2, n=1 << 40 | 7).run_to_line(4).variables()
    assert found == {"n": 1 << 40 | 7, "tile": [[0, 0], [-7, -8]], "v": [0.5, 1 << 40 | 7, -1]}


def test_a_variable_stays_in_view_past_a_goto():
    source = "kernel void k(int n) {\n if (n) goto end;\n int x = 4;\n end: n = 1;\n}"
    assert ilref.load(source).debug(global_size=1, n=0).run_to_line(4).variables() == {"n": 1, "goto": 0, "x": 4}


@pytest.mark.parametrize(
    "inner",
    [
        "{ int x = 9; out[1] = x; }",
        "for (int x = 0; x < n; x++) out[1] += x;",
        "{ { float x[2] = {n, 9}; out[1] = x[n & 1]; } }",
        "if (1) { int x = 9 * n; out[1] = x; }",
        "switch (1) { case 1: { int x = 9 * n; out[1] = x; } }",
    ],
)
@pytest.mark.parametrize(
    ("outer", "expected"), [("int x = n + 1; x++;", 5), ("const int x = 7;", 7), ("int x[1] = {n};", [3])]
)
def test_a_variable_comes_back_into_view_after_one_that_hid_it(outer, inner, expected):
    source = f"kernel void k(global int *out, int n) {{\n{outer}\n{inner}\nout[0] = n;\n}}"
    assert ilref.load(source).debug(global_size=1, out=[0, 0], n=3).run_to_line(4).variables()["x"] == expected


def test_rows_of_three_are_refused_for_vectors_that_take_the_room_of_four():
    kernel = ilref.compile(ilref.from_opencl("__kernel void k(__global float3 *p) { p[get_global_id(0)] *= 2; }"))
    points = np.arange(6, dtype=np.float32).reshape(2, 3)
    with pytest.raises(ilref.Error, match="room of four"):
        kernel.run(global_size=2, p=points)
    assert np.array_equal(kernel.run(global_size=2, p=np.pad(points, [(0, 0), (0, 1)]))["p"][:, :3], 2 * points)


def test_a_header_that_changes_or_comes_to_hide_another_is_read_again(tmp_path):
    def found():
        source = '#include "n.h"\nkernel void k(global int *a) { a[0] = N; }'
        return ilref.load(source, options=["-I", str(tmp_path / "first"), "-I", str(tmp_path)]).run(
            global_size=1, a=[0]
        )

    (tmp_path / "first").mkdir()
    for number, folder in enumerate([tmp_path, tmp_path, tmp_path / "first"]):
        (folder / "n.h").write_text(f"#define N {number}\n")
        assert found()["a"].tolist() == [number]
    (tmp_path / "first" / "n.h").unlink()
    assert found()["a"].tolist() == [1]


@pytest.mark.parametrize("target", ["rv770", "cypress", "cayman"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("uchar b[8]; b[0] = p[1]; b[1] = 2; b[5] = 3; p[0] = b[0] + b[1] + b[5];", 6),
        ("uchar b[99]; for (int k = 0; k < p[7]; k++) b[k] = k; p[0] = b[p[5]];", 5),
        ("short b[4]; b[0] = 1; b[1] = p[2]; b[2] = 0; b[3] = -1; p[0] = b[p[1]] + b[p[2]] + b[p[3]];", 1),
        ("char b[8]; b[p[1]] = 0; b[p[4]] = -1; p[0] = b[p[1]] + b[p[4]];", -1),
        ("uchar b[64]; b[0] = 1; b[1] = 255; b[2] = 3; p[0] = b[p[1]];", 255),
        ("struct { short up; int w; } t[9]; for (int k = 0; k < p[4]; k++) t[k].up = -1; p[0] = t[p[1]].up;", -1),
        ("struct { char a, b; int c; } s, t; s.c = p[2]; t = s; t.a = p[1]; p[0] = t.a + t.c;", 3),
        ("struct { char a; short b; } s; s.a = p[1]; s.b = 2; p[0] = s.a + s.b;", 3),
        ("union { uint w; uchar c[4]; } u; u.c[0] = p[1]; u.c[1] = u.c[2] = u.c[3] = 0; p[0] = u.w;", 1),
    ],
)
def test_private_bytes_that_were_written_are_not_warned_of(body, expected, target):
    kernel = ilref.load(f"kernel void k(global int *p) {{ if (!get_global_id(0)) {{ {body} }} }}", target=target)
    result = kernel.run(global_size=64, p=np.arange(8, dtype="i4"), sanitize=True)
    assert (result["p"][0], result.warnings) == (expected, [])


@pytest.mark.parametrize(
    "body",
    [
        "uchar b[8]; b[p[1]] = 1; p[0] = b[p[2]];",
        "uchar b[8], other[8]; b[p[5]] = other[p[1]]; b[p[6]] = 1; p[0] = b[p[5]];",
        "struct { short sum; int n; } s; for (int k = 0; k < p[4]; k++) s.sum += p[k]; p[0] = s.sum;",
        "struct { char a, b; } s; s.a = 1; if (p[0]) s.b = 1; if (s.b) p[0] = 1;",
        "int a[64], u; if (p[0]) u = 1; a[p[1]] = 7; a[p[1]] &= u; p[0] = a[p[1]];",
        "int a[64]; a[p[0]] = 1; a[p[1]] &= p[1]; p[0] = a[p[1]];",
        "union { int w; char c[4]; } u; u.c[3] = p[1]; p[0] = (u.w + 1) >> 24;",
        "union { int w; char c[4]; } u; u.c[0] = p[1]; p[0] = (u.w >> 31) & 255;",
    ],
)
def test_private_bytes_that_were_not_written_still_are(body):
    source = f"kernel void k(global int *p) {{ {body} }}"
    result = ilref.load(source).run(global_size=1, p=np.arange(8, dtype="i4"), sanitize=True)
    assert [warning.code for warning in result.warnings] == ["unwritten-value"]
