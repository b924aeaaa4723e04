from pathlib import Path

import pytest

from ilref.errors import Error
from ilref.il.reader import check, is_tokens, read
from ilref.il.syntax import Block, Index, Operand

CANONICAL = Path(__file__).with_name("canonical.il").read_text()


def kernel(*lines, stage="ps"):
    return "\n".join([f"il_{stage}_2_0", *lines, "end"])


def meaning(source):
    module = read(source)
    warnings = [warning.code for warning in module.warnings]
    return module.stage, module.chip, module.declarations, module.main, module.functions, warnings


@pytest.mark.parametrize(
    "vary",
    [
        str.upper,
        str.encode,
        lambda text: "\ufeff" + text,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(", ", " ,"),
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: text.replace("\n", " ; \x0c\x85\u2028 /* mov\n"),
        lambda text: "/* A title,\n; on two lines */\n" + text.replace("r0,", "r0 /* ; */,"),
        lambda text: ("; café\n" + text).encode("cp1252"),
        lambda text: text.rstrip() + "\0",
    ],
)
def test_how_a_file_was_saved_changes_nothing(vary):
    assert meaning(vary(CANONICAL)) == meaning(CANONICAL)


@pytest.mark.parametrize(
    ("mask", "lanes"),
    [("y", "_y__"), ("xz", "x_z_"), ("0y", "0y__"), ("y00", "_y00"), ("_1_w", "_1_w"), ("y_w", "_y_w"), ("ra", "x__w")],
)
def test_a_short_mask_is_read_with_a_cursor(mask, lanes):
    assert read(kernel(f"mov r0.{mask}, r1")).main[0].dsts[0].lanes == lanes


@pytest.mark.parametrize(
    ("text", "operand"),
    [
        ("r1.y", Operand("r#", 1, lanes="yyyy", selectors=1)),
        ("r1.x0", Operand("r#", 1, lanes="x000", selectors=2)),
        ("r1_neg(wx).wzyx", Operand("r#", 1, lanes="wzyx", negate="xw")),
        ("r1_abs_bx2_invert", Operand("r#", 1, modifiers=("invert", "bias", "x2", "abs"))),
        ("vaTid0", Operand("vAbsTidFlat")),
        ("g[r2.z +  3]", Operand("g", indexes=(Index(3, Operand("r#", 2, lanes="zzzz", selectors=1)),))),
    ],
)
def test_sources(text, operand):
    assert read(kernel(f"mov r0, {text}", stage="cs")).main[0].srcs == (operand,)


def test_spelling_decides_the_bits_of_a_literal():
    (literal,) = read(kernel("dcl_literal l0, -1, 1.0f, 0x10, -2.5e-1")).declarations
    assert literal.numbers == (0xFFFFFFFF, 0x3F800000, 16, 0xBE800000)


def test_both_spellings_of_a_usage_agree():
    assert meaning(kernel("dcl_output_usage(generic) o0")) == meaning(kernel("dcl_output_generic o0"))


def test_the_longest_mnemonic_wins():
    resource = "dcl_resource_id(0)_type(2d)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)"
    module = read(kernel(resource, "sample_c_lz_resource(0)_sampler(2) r0, r1, r2", "imul_high r0, r1, r2"))
    assert [(each.name, each.suffixes) for each in module.main] == [
        ("sample_c_lz", {"resource": 0, "sampler": 2}),
        ("imul_high", {}),
    ]


def test_blocks_nest_and_declarations_leave_them():
    lines = ("whileloop", "if_logicalz r0.x", "nop", "else", "dcl_literal l0, 0, 0, 0, 0", "break", "endif", "endloop")
    module = read(kernel(*lines))
    (loop,) = module.main
    (branch,) = loop.body
    assert isinstance(branch, Block)
    assert (branch.body, [each.name for each in branch.otherwise]) == ([], ["break"])
    assert [each.name for each in module.declarations] == ["dcl_literal"]


def test_each_macro_call_has_its_own_temporaries_and_literals():
    macro = "mdef(1)_out(1)_in(1)\ndcl_literal l0, 1, 1, 1, 1\niadd r0, in0, l0\nmov out0, r0\nmend\n"
    module = read(macro + kernel("dcl_literal l0, 5, 5, 5, 5", "mcall(1) (r0), (l0)", "mcall(1) (r1.x), (r0.y)"))
    assert [each.name for each in module.main] == ["mov", "iadd", "mov", "mov"] * 2
    written = [each.dsts[0].number for each in module.main]
    assert (written[3], written[7], len(set(written))) == (0, 1, 8)
    values = {each.srcs[0].number: each.numbers[0] for each in module.declarations}
    assert [values[module.main[at].srcs[-1].number] for at in (0, 1, 5)] == [5, 1, 1]


@pytest.mark.parametrize(
    ("stage", "line", "chip"),
    [
        ("ps", "mov r0, r1", "cypress"),
        ("cs", "dcl_lds_size_per_thread 4", "rv770"),
        ("ps", "dcl_persistent 4", "rv670"),
        ("ps", "imul24 r0, r1, r2", "cayman"),
        ("cs", "dcl_typeless_uav_id(9)_stride(4)_length(4)_access(read_write)", "tahiti"),
    ],
)
def test_the_default_chip_has_what_the_kernel_needs(stage, line, chip):
    assert read(kernel(line, stage=stage)).chip.name == chip


@pytest.mark.parametrize(
    ("line", "target", "words"),
    [
        ("dcl_lds_id(1) 64", "rv670", "came later, with the r700 generation"),
        ("dadd r0.xy, r1.xy, r2.xy", "juniper", "double precision"),
        ("dcl_lds_size_per_thread 4", "cayman", "dropped after rv770"),
    ],
)
def test_a_missing_feature_says_who_has_it(line, target, words):
    (found,) = [each for each in check(kernel(line, stage="cs"), target) if each.line == 2]
    assert found.code == "wrong-chip"
    assert words in found.message


def test_an_uncalled_macro_does_not_limit_the_chip():
    assert check("mdef(1)_out(1)_in(1)\nfma out0, in0, in0, in0\nmend\n" + kernel(), "rv670") == []


def test_recursion_names_the_chain_in_calling_order():
    functions = [f"func {k}\ncall {k % 3 + 1}\nret\nendfunc" for k in (1, 2, 3)]
    (found,) = check(kernel("call 1", "endmain", *functions))
    assert "function 1 calls function 2" in found.message
    assert "function 2 calls function 3" in found.message


@pytest.mark.parametrize("source", ["", b"", " \n\t\n", "; nothing\n"])
def test_an_empty_source_is_an_error(source):
    assert [each.code for each in check(source)] == ["empty-source"]


def test_read_raises_every_error_and_no_warning():
    with pytest.raises(Error) as raised:
        read("il_ps_2_0\nbogus\nmov l0, r0\n/* open")
    assert [(each.line, each.code) for each in raised.value.diagnostics] == [
        (2, "unknown-mnemonic"),
        (3, "read-only"),
        (3, "undeclared"),
        (4, "unclosed-block"),
    ]


def test_text_is_not_taken_for_tokens():
    assert not is_tokens(CANONICAL.encode())
    assert check(CANONICAL.encode("utf-16")) == check(CANONICAL)


def test_a_file_name_in_place_of_its_text_is_told_apart():
    (found,) = check("kernels/My Blur.il")
    assert (found.code, "name of a file" in found.message) == ("empty-source", True)


def test_the_habits_of_amds_own_compilers_get_no_warning():
    """OpenCL declares inside a function, and Brook+ leaves out `endfunc`."""
    assert check("il_cs_2_0\ncall 1\nendmain\nfunc 1\ndcl_max_thread_per_group 256\nret\nend\n") == []
