"""What shipped programs do, and AMD's guide forbids, runs with a warning."""

import pytest

import ilref
from ilref.il.format import format_source, to_tokens

LINES = [
    "il_ps_2_0",
    "dcl_input_position_interp(linear_noperspective) vWinCoord0.xy__",
    "dcl_output_generic o0",
    "dcl_literal l0, 1.0, 2.0, 3.0, 4.0",
    "ftoi r0.x, vWinCoord0.x",
    "if_logicalnz r0.x",
    "itof r1, r0.x",
    "else",
    "mov r1, l0.w_neg(xyzw)",
    "endif",
    "mul_ieee o0, r1, l0",
    "end",
]
CLEAN = "\n".join(LINES)


def warnings_of(source):
    kernel = ilref.compile(source)
    for level in ("il", "isa"):
        result = kernel.run(domain=(2, 1), level=level, engine="numpy")
        assert result["o0"].tolist() == [[[-4, -8, -12, -16], [1, 2, 3, 4]]]
    return [(found.line, found.code) for found in kernel.warnings]


@pytest.mark.parametrize("gap", ["", " ", "\t "])
@pytest.mark.parametrize("line", range(1, len(LINES)))
def test_any_line_break_may_be_lost(line, gap):
    source = "\n".join(LINES[:line]) + gap + "\n".join(LINES[line:])
    assert warnings_of(source) == [(line, "joined-lines")]
    assert format_source(source) == format_source(CLEAN)


@pytest.mark.parametrize("text", ["".join(LINES), " ".join(LINES).upper() + " ; a comment"])
def test_every_line_break_may_be_lost(text):
    assert warnings_of(text) == [(1, "joined-lines")]


@pytest.mark.parametrize("line", ["mov r0, r1.xasin r0, r0", "dcl_literal l1, 0, 0, 0, 0x3dadd r0.xy, r1, r2"])
def test_a_line_that_divides_in_two_ways_is_refused(line):
    (found,) = ilref.check(f"il_ps_2_0\n{line}\nend")
    assert (found.severity, found.code) == ("error", "joined-lines")


def test_a_joined_statement_keeps_its_column():
    found = ilref.check("il_ps_2_0\nmov r0, r1mov r2, l7\nend")
    assert [(each.code, each.column) for each in found] == [("joined-lines", 11), ("undeclared", 19)]


def test_a_version_line_cannot_follow_a_statement_on_its_line():
    assert "misplaced" in [found.code for found in ilref.check("mov r0, r1 il_ps_2_0\nend")]


def test_a_second_end():
    assert warnings_of(CLEAN + "\nend") == [(13, "repeated-end")]
    assert to_tokens(CLEAN + "\nend") == to_tokens(CLEAN)
    assert ilref.check(CLEAN + "\nend\nmov r0, r1")[-1].code == "misplaced"


def test_an_undeclared_output():
    assert warnings_of(CLEAN.replace("dcl_output_generic o0", "")) == [(11, "undeclared-output")]
    assert "bad-value" in [found.code for found in ilref.check("il_ps_2_0\nmov o8, r0\nend")]


@pytest.mark.parametrize("fence", ["fence_threads", "fence_threads_lds", "fence_lds_memory", "fence_sr"])
def test_a_fence_in_a_pixel_kernel_makes_no_barrier(fence):
    source = CLEAN.replace("else", f"else\n{fence}")
    assert warnings_of(source) == [(9, "no-group")]
    assert "BARRIER" not in ilref.compile(source).isa.replace("NO_BARRIER", "")


@pytest.mark.parametrize(
    ("declared", "body", "lines"),
    [
        ("vWinCoord0", "mov o0, vWinCoord0.x\nadd o0, o0, vWinCoord0.y", [4]),
        ("v0", "if_logicalnz v0.y\nmov o0, v0.1\nendif", [4]),
        ("vWinCoord0", "mov r0, vWinCoord0\nmov o0, r0.zwzw", []),
        ("vWinCoord0", "mov r0, vWinCoord0\nmov o0, r0.1", []),
        ("vWinCoord0", "ftoi o0, vWinCoord0.x", []),
        ("vWinCoord0", "mov r0, vWinCoord0.xyxy\nftou o0.xy, r0\nflr o0.zw, r0", []),
        ("vWinCoord0", "mov r0, vWinCoord0.xyxy\nftou o0.xy, r0\nmov o0.zw, r0", [4]),
        ("vWinCoord0", "flr o0, vWinCoord0.x_neg(xyzw)", [4]),
        ("vWinCoord0", "cmov o0, vWinCoord0.x, vWinCoord0.1", [4]),
    ],
)
def test_a_run_that_depends_on_centered_says_so(declared, body, lines):
    declaration = f"dcl_input_position_interp(linear_noperspective)_centered {declared}"
    kernel = ilref.compile(f"il_ps_2_0\n{declaration}\ndcl_output_generic o0\n{body}\nend")
    for level in ("il", "isa"):
        found = kernel.run(domain=(2, 2), level=level).warnings
        assert [each.line for each in found if each.code == "centered-position"] == lines


@pytest.mark.parametrize(
    ("line", "listed", "unlisted"),
    [
        ("dcl_uav_id(0)_type({})_fmtx(float)", "2d", "cubemap"),
        ("dcl_uav_id(0)_type(2d)_fmtx({})", "float", "unknown"),
        ("dcl_input_generic v0\neval_centroid r0, v0{}", "", "_abs"),
        ("dcl_cb cb0[1]\nifnz cb0[0].x{}\nendif", "", "_neg(xyzw)"),
    ],
)
def test_what_an_entry_does_not_list_is_a_warning(line, listed, unlisted):
    found = [[x.code for x in ilref.check(f"il_ps_2_0\n{line.format(word)}\nend")] for word in (listed, unlisted)]
    assert found == [[], ["unlisted-form"]]
