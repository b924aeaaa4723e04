"""Mistakes get a place and a name, limits refuse quickly, and nothing but `ilref.Error` comes out."""

import random
import re

import pytest

import ilref
from ilref.opencl.tokens import Source
from tests.opencl import generated
from tests.opencl.running import errors, value
from tests.opencl.test_language import EXPRESSIONS, PROGRAMS, STATEMENTS

# The caret belongs under what follows the @.
MISTAKES = [
    ("int x = @1 }", "c-syntax", "expected `;`"),
    ("struct { int @kernel; } s;", "c-syntax", "`kernel` is a keyword"),
    ("struct { float *@kernel; } s;", "c-syntax", "`kernel` is a keyword"),
    ("int @local = 1;", "c-syntax", "`local` is a keyword"),
    ("p[0] = @constant + 1;", "c-syntax", "`constant` is a keyword"),
    ("int x = @1 local int y;", "c-syntax", "expected `;`"),
    ("p[0] = @L'a';", "c-syntax", "no wide characters"),
    ("\n#define S(x) #x\n S(@\\);", "c-preprocessor", "not a string"),
    ("@flot x;", "c-syntax", "no type `flot`"),
    ("int x = 1 + @;", "c-syntax", "expected an expression"),
    ("int x = @09;", "c-syntax", "not a number"),
    ("p[0] = @`;", "c-syntax", "not part of C"),
    ("@break;", "c-syntax", "no loop"),
    ("p[0] = @get_globl_id(0);", "c-name", "did you mean `get_global_id`"),
    ('@printf("x");', "c-name", "came with OpenCL 1.2"),
    ("int2 v; v.@z = 1;", "c-name", "no elements `.z`"),
    ("int x; int @x;", "c-name", "already defined"),
    ("@goto nowhere;", "c-name", "no label"),
    ("float4 a; float3 b; @a + b;", "c-type", "do not mix"),
    ("int4 a; float4 b = @a;", "c-type", "convert_float4"),
    ("float4 a = @(float4)(1, 2, 3);", "c-type", "3 elements"),
    ("p[0] = @clz(1.0f, 2);", "c-type", "no `clz` takes (float, int)"),
    ("p[0] = @shuffle(1, 2u);", "c-type", "takes vectors"),
    ("const int x = 1; @x++;", "c-type", "const"),
    ("int a[@p[0]];", "c-type", "constant integer"),
    ("int a[2] = {1, 2, @3};", "c-type", "too many"),
    ("int *q = @p;", "c-address-space", "__global"),
    ("local int *q = @(local int *)p;", "c-address-space", "no cast"),
    ("constant int c = 1; @c = 2;", "c-address-space", "cannot write"),
    ("int x; @atomic_inc(&x);", "c-address-space", "atomic"),
    ("static int @n;", "c-address-space", "must be __constant"),
    ("struct { int @b : 2; } s;", "c-restriction", "bit-fields"),
    ("global half *h; p[0] = @h[0];", "c-restriction", "vload_half"),
    ("local int @big[9000];", "too-large", "cypress has 32,768"),
    ("\n#include @<missing.h>\n", "c-include", "missing.h"),
    ("\n#@if 1\n", "c-preprocessor", "no `#endif`"),
    ("\n#define F(a, b) a\n@F(1);", "c-preprocessor", "takes 2 arguments"),
    ("\n#define BAD(a) a + oops\n p[0] = @BAD(1);", "c-name", "macro at line 2"),
    ("\n#define SAME(a) a\n p[0] = SAME(1 +\n  @oops);", "c-name", "oops"),
    ("@/* never closed", "c-syntax", "never closed"),
]


@pytest.mark.parametrize(("body", "code", "words"), MISTAKES)
def test_a_mistake_has_its_place_and_name(body, code, words):
    marked = f"kernel void k(global int *p) {{ {body} }}"
    before = marked.partition("@")[0]
    found = errors(marked.replace("@", ""))[0]
    column = len(before.rpartition("\n")[2]) + 1
    assert (found.code, found.line) == (code, before.count("\n") + 1)
    assert found.column == column and words in str(found)


def test_every_error_comes_in_one_go_and_none_twice():
    source = """#bogus
        int f(int x) { return x +; }
        kernel void k(global int *p) {
            flot a = 1;
            p[0] = a + f(1);
            if (nope) p[1] = never;
            p = 1.0f;
        }"""
    assert [found.line for found in errors(source)] == [1, 2, 4, 6, 6, 7]


def test_an_error_in_an_include_names_that_file(tmp_path):
    (tmp_path / "inner.h").write_text("\nint f() { return oops; }")
    (tmp_path / "outer.h").write_text('#pragma once\n#include "inner.h"')
    (found,) = errors("#include <outer.h>\n#include <outer.h>\nkernel void k() {}", options=["-I", str(tmp_path)])
    assert found.render("main.cl").startswith(f"{tmp_path / 'inner.h'}:2:18: error")


def test_recursion_is_named():
    (found,) = errors("int g(int); int f(int x) { return g(x); } int g(int x) { return f(x); } kernel void k() {}")
    assert found.code == "recursion" and "`f` calls `g`" in found.message


@pytest.mark.parametrize(
    ("target", "statement", "words"),
    [
        ("juniper", "((global double *)p)[0] *= 3;", "double precision"),
        ("rv770", "((global char *)p)[0] = 3;", "single bytes"),
        ("rv770", "atomic_inc(p);", "uav_add"),
    ],
)
def test_what_the_chip_lacks_is_named(target, statement, words):
    (found,) = errors(f"kernel void k(global int *p) {{\n{statement}\n}}", target=target)
    assert (found.code, found.line) == ("wrong-chip", 2) and words in found.message and target in found.message


def test_the_kernel_and_the_options_are_checked():
    two = "kernel void a() {} kernel void b() {}"
    assert "a, b" in str(errors(two)[0]) and errors(two, name="c")[0].code == errors("int f();")[0].code == "c-kernel"
    assert errors(two, options=["-D"])[0].code == errors(two, options="-cl-std=x")[0].code == "c-option"
    assert errors(two, options=[4])[0].code == errors(None)[0].code == "bad-argument"


def test_a_file_as_people_save_it():
    clean = "#define N \\\n 4 // four\nkernel void k(global int *p) {\n\tp[0] = N; /* note */\n}\n"
    saved = clean.replace("\n", "\r\n").replace("four", "vièr \f\u2028").replace("note", "日本")

    def code(source):
        return re.sub(r";line.*", "", ilref.from_opencl(source))

    for data in (
        "\ufeff" + saved,
        saved.encode("utf-8-sig"),
        saved.encode("utf-16"),
        saved.encode("cp1252", "replace"),
    ):
        assert code(data) == code(clean)
        assert {place.line for place in ilref.load(data).line_map.lines.values()} == {4}


BOMBS = {
    "macros": "#define A0 x\n" + "".join(f"#define A{k + 1} A{k} A{k}\n" for k in range(60)) + "A60",
    "empty macros": "#define A0\n" + "".join(f"#define A{k + 1} A{k} A{k}\n" for k in range(60)) + "A60",
    "pasting": "#define P(x) x##x\n#define Q(x) P(x)\n" + "Q(" * 60 + "a" + ")" * 60,
    "brackets": "kernel void k() { int x = " + "(" * 5000 + "1" + ")" * 5000 + "; }",
    "calls": "void f0() {}"
        + "".join(f"void f{k + 1}() {{ f{k}(); f{k}(); }}\n" for k in range(40))
        + "kernel void k() { f40(); }",
    "types": "int x = " + "(int[sizeof(" * 30 + "1" + ")]){0}" * 30 + ";",
    "arrays": "kernel void k() { int a[100000000] = {1}; }",
}  # fmt: skip


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused(name, monkeypatch):
    monkeypatch.setattr("ilref.opencl.limits.TOKENS", 30_000)
    monkeypatch.setattr("ilref.opencl.limits.STEPS", 30_000)
    assert errors(BOMBS[name])[-1].code == "too-large"


def test_a_file_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "a.h").write_text('#include "a.h"\n#include "a.h"\n')
    assert errors('#include "a.h"', options=["-I", str(tmp_path)])[0].code == "too-large"


def test_long_chains_are_within_the_limits():
    assert value("out[0] = " + " + ".join(["one"] * 2000) + ";") == 2000
    assert value("out[0] = " + "(one + " * 63 + "0" + ")" * 63 + ";") == 63
    assert value("".join(f"if (one == {100 - k}) out[0] = {k}; else " for k in range(100)) + ";") == 99


def spelled(line):
    return [*(" " * token.spaced + token.text for token in line), "\n"]


def mutated(rng, tokens):
    tokens = list(tokens)
    words = ["struct", "union", "typedef", "void", "half", "bool", "sizeof", "goto", "case 1:", "...", "[]", "*", "&"]
    words += ["image2d_t", "sampler_t", "event_t", "constant", "local", "kernel", "extern", "enum", "{}", '"s"', "1e9"]
    words += [
        "\n#if ",
        "\n#define ",
        "##",
        "__attribute__((aligned(",
        "__typeof__",
        "_Alignas(4)",
        "1.5f",
        "double3",
        "0",
    ]
    for _ in range(rng.choice((1, 1, 2, 4))):
        k = rng.randrange(len(tokens))
        tokens[k : k + rng.choice((0, 1, 1, 1, 3))] = rng.choice(([], [rng.choice(tokens)], [f" {rng.choice(words)} "]))
    return "".join(tokens)


def fuzz(sources, seeds):
    """What the front end accepts must be sound IL."""
    pieces = [[word for line in Source("", each).logical_lines() for word in spelled(line)] for each in sources]
    for seed in seeds:
        rng = random.Random(seed)
        source = mutated(rng, rng.choice(pieces))
        try:
            il = ilref.from_opencl(source, read_files=False)
        except ilref.Error as fault:
            assert all(not (found.file or "").startswith("<library") for found in fault.diagnostics), source
        else:
            assert not [found for found in ilref.check(il) if found.severity == "error"], source


def test_fuzzing_raises_only_our_error():
    bodies = [("", f"*out = {row[0]};") for row in EXPRESSIONS] + [("", row[0]) for row in STATEMENTS] + PROGRAMS
    fuzz([f"{row[0]}\nkernel void k(global int *out, int one) {{\n{row[1]}\n}}" for row in bodies], range(1500))
    fuzz([generated.source([1])], range(10))
