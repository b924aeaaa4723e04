import shutil
import subprocess

import pytest

import ilref
from ilref import cal
from ilref.cli import main
from ilref.containers.c_array import c_source
from ilref.embedded.finding import programs, search

KERNEL = "il_ps_2_0\ndcl_output_generic o0\nmov o0, r0.0001\nend\n"
LINES = r'"il_ps_2_0\n"' + "\n" + r'"dcl_output_generic o0\n"' + "\n" + r'"mov o0, r0.0001\n"' + "\n" + r'"end\n"'
SOURCES = {
    "joined": f"#ifndef K_H\n#define K_H\nconst char *k =\n{LINES};\n#endif\n",
    "array": f"namespace {{ static const char k[MOST] = {LINES}; }}",
    "saved on windows": f"\ufeff// café\nconst char *k =\n{LINES};\n".replace("\n", "\r\n"),
    "between comments": '/* "il_cs_2_0\\n" */ char q = \'"\';\nconst char *k = '
    + LINES.replace("\n", ' // "x"\n')
    + ";",
    "continued": 'const char *k = "' + KERNEL.replace("\n", "\\n\\\n") + '";',
    "raw": f'const char *k = R"il({KERNEL})il";',
    "escapes": r'const char *k = "il_ps_2_0\x0a" "dcl_output_generic\040o0\r\n" "mov o0, r0.0001\nend\n\0junk";',
    "string": f"const std::string k({LINES});",
    "sum": "std::string k = " + LINES.replace("\n", " +\n") + ";",
    "stream": 'k << "il_ps_2_0" << std::endl;\n'
    'k << "dcl_output_generic o" << 0 << \'\\n\' << "mov o0, r0.0001\\nend\\n";',
    "appended": 'k = "il_ps_2_0\\n";\n'
    + "".join(f"k += {line};\n" for line in LINES.split("\n")[1:])
    + 'k += "other";',
    "list": "const char *k[] = {" + LINES.replace(r"\n", "").replace("\n", ",") + ', "other"};',
    "wide": "const wchar_t *k = " + LINES.replace("\n", " L").replace('"il_', 'L"il_') + ";",
    "strcat": "strcpy(k, " + LINES.replace("\n", ");\nstrcat(k, ") + ");",
    "append": "string k(" + LINES.replace("\n", ");\nk.append(") + ");",
    "unused macro": "#define k " + LINES.replace("\n", " \\\n"),
    "macros": '#define S(x) #x\n#define MOV(a, b) "mov " S(a) ", " S(b) "\\n"\n#include <absent.h>\n#error\n'
    + "const char *k = "
    + LINES.replace(r'"mov o0, r0.0001\n"', "MOV(o0, r0.0001)")
    + ";",
    "conditions": f"#if defined(A) || 2 * B > 1\nchar *j = {LINES};\n#else\nchar *k = {LINES};\n#endif",
}


@pytest.mark.parametrize("form", SOURCES)
def test_each_way_to_write_a_kernel_in_c_gives_the_same_text(form):
    (found,) = programs(SOURCES[form].encode())
    assert (found.name, found.source) == ("k", KERNEL)
    assert ilref.load(SOURCES[form]).run((1, 1))["o0"].ravel().tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("form", ["joined", "continued", "raw", "appended", "unused macro", "macros"])
def test_an_error_names_the_line_of_the_c(form):
    source = "\n\n" + SOURCES[form].replace("mov ", "mvo ")
    (line,) = (number for number, text in enumerate(source.split("\n"), 1) if "mvo" in text)
    with pytest.raises(ilref.Error) as caught:
        ilref.load(source)
    assert [(found.line, found.text) for found in caught.value.diagnostics] == [(line, source.split("\n")[line - 1])]


def test_what_a_run_finds_names_the_line_of_the_c_too():
    source = '// One\n// Two\nchar *k = "il_cs_2_0\\ndcl_num_thread_per_group 1\\n"\n\n\n  "mov g[9], r0.0\\nend";'
    (warning,) = ilref.load(source).run(groups=1, g=bytes(16)).warnings
    assert (warning.code, warning.line) == ("out-of-range", 6)


def test_definitions_and_includes_choose_the_kernel(tmp_path):
    (tmp_path / "sizes.h").write_text('#ifdef WIDE\n#define SIZE "256"\n#else\n#define SIZE "64"\n#endif\n')
    source = '#include "sizes.h"\nchar *k = "il_cs_2_0\\ndcl_num_thread_per_group " SIZE "\\nend\\n";'
    assert "group 256\n" in programs(source, ["-DWIDE", "-I", str(tmp_path)], read_files=True)[0].source
    (hole,) = programs(source, ["-I", str(tmp_path)], read_files=False)[0].faults
    assert "`SIZE`" in hole.message


TEMPLATE = r"""sprintf(text, "il_ps_2_0 ; 100%d\n"
    "dcl_literal l0, %d, 0x%08x, %f, 0\n"
    "dcl_output_generic o0\nmov o0, l0\nend", a, b, c);"""


def test_a_hole_is_named_and_takes_a_value():
    with pytest.raises(ilref.Error) as caught:
        ilref.load(TEMPLATE, options=["-DHOLE2=1"])
    assert [(found.code, found.line, found.message[-5:]) for found in caught.value.diagnostics] == [
        ("template-hole", 2, "HOLE1"),
        ("template-hole", 2, "HOLE3"),
    ]
    (found,) = programs(TEMPLATE, "-DHOLE1=64 -DHOLE2=-1 -DHOLE3=0.5f")
    assert "dcl_literal l0, 64, 0xffffffff, 0.500000, 0\n" in found.source


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('code << "il_cs\\n";\nemit(code);', "writes the rest as it runs"),
        ('#include "kernels.h"\nint main() { calInit(); }', "kernels.h"),
        (f"#ifdef GPU\nchar *k = {LINES};\n#endif", "-D"),
        (f"char *k = {LINES}; /* never closed", "never closed"),
    ],
)
def test_a_file_with_no_whole_kernel_says_why(source, words):
    with pytest.raises(ilref.Error, match=words):
        ilref.load(source)


def test_il_that_quotes_a_version_in_a_comment_is_still_il():
    assert ilref.load('; as in "il_ps_2_0\\n"\n' + KERNEL).warnings == []


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@pytest.mark.parametrize(("flags", "names"), [([], ["first", "second"]), (["-s"], ["kernel1", "kernel2"])])
def test_a_compiled_program_gives_its_kernels(tmp_path, flags, names):
    source = f'const char first[] = {LINES};\nconst char second[] = "; two\\n" {LINES};\nint main(void) {{}}'
    subprocess.run(["cc", "-xc", "-", "-o", tmp_path / "a", *flags], input=source.encode(), check=True)
    data = (tmp_path / "a").read_bytes()
    assert [(found.name, found.source) for found in programs(data)] == list(
        zip(names, [KERNEL, "; two\n" + KERNEL], strict=True)
    )
    assert ilref.load(data, name=names[1]).stats.alu_ops < 5


def test_a_windows_program_gives_its_kernels():
    assert programs(b"MZ\x90\0\xff\xfe" + KERNEL.encode() + b"\0il_ps_2_0\n\0")[0].source == KERNEL


def test_kernels_that_lie_end_to_end_in_a_program_are_all_found():
    assert [found.source for found in programs(b"MZ\0" + (KERNEL.encode() + b"\0") * 3)] == [KERNEL] * 3


def image():
    compiled = cal.calclLink([cal.calclCompile(cal.CAL_LANGUAGE_IL, KERNEL, cal.CAL_TARGET_770)])
    cal.calclImageWrite(data := bytearray(cal.calclImageGetSize(compiled)), compiled)
    return bytes(data)


def test_cal_images_are_found_in_a_program_and_in_an_array(tmp_path):
    program = b"MZ\0\x7fELF\1\1\1\x64" + b"\xff" * 60 + image() + b"\1" + image() + KERNEL.encode()
    assert [bool(found.il_tokens) for found in programs(program)] == [False, True, True]
    assert ilref.load(program, name="kernel3").run((1, 1))["o0"].ravel().tolist() == [0, 0, 0, 1]
    (tmp_path / "a.c").write_text(c_source("binary", image()) + c_source("text", KERNEL.encode()))
    assert main(["extract", str(tmp_path / "a.c"), "-o", str(tmp_path)]) == 0
    assert (tmp_path / "text.il").read_text() == KERNEL
    assert ilref.compile((tmp_path / "binary.il").read_text()).binary == ilref.compile(KERNEL).binary


@pytest.mark.parametrize(
    ("value", "written"),
    [
        ("010", "8"),
        ("0x10u", "16"),
        ("(4)", "4"),
        ("1.0", "1"),
        ("-.25f", "-0.25"),
        ("'7'", "7"),
        ("4 + 1", "%s"),
        ("std::hex << 255", "%s"),
    ],
)
def test_a_streamed_value_is_what_cpp_writes_or_else_a_hole(value, written):
    (found,) = programs(rf's << "il_ps_2_0\ndcl_literal l0, " << {value} << ", 0, 0, 0\nend\n";')
    assert f"l0, {written}, 0" in found.source
    assert len(found.faults) == (written == "%s")


@pytest.mark.parametrize(
    "source",
    [
        r's = "il_ps_2_0\ndcl_output_generic o0\nmov r0, r1\n"; while (n--) s += "add r0, r0, r0\n"; s += "end\n";',
        r'char *head = "il_ps_2_0\ndcl_output_generic o0\ndcl_cb cb0[1]\n", *tail = "mov o0, cb0[0]\nend\n";',
        r's << "il_ps_2_0\ncall 1\nendmain\n"; functions(s); s << "end\n";',
    ],
)
def test_the_start_of_a_kernel_is_not_taken_for_the_whole(source):
    with pytest.raises(ilref.Error, match="writes the rest as it runs"):
        programs(source)
    found = search(f"char *k = {LINES};\n{source}")
    assert ([each.name for each in found.programs], [each.line for each in found.left_out]) == (["k"], [5])
