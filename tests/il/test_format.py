import struct
from pathlib import Path

import pytest

from ilref.errors import Error
from ilref.il.format import format_source, to_tokens
from ilref.il.reader import check, read

CANONICAL = Path(__file__).with_name("canonical.il").read_text()
HEADER, END = "00000000 00010200", "00000028"


def stream(words):
    return b"".join(struct.pack("<I", int(word, 16)) for word in words.split())


def test_canonical_text_is_unchanged_by_either_round_trip():
    assert format_source(CANONICAL) == CANONICAL
    assert format_source(to_tokens(CANONICAL)) == CANONICAL


def test_tokens_and_text_give_the_same_module():
    from_text, from_tokens = read(CANONICAL), read(to_tokens(CANONICAL))
    assert (from_tokens.main, from_tokens.functions) == (from_text.main, from_text.functions)
    assert from_tokens.declarations == from_text.declarations


def test_formatting_keeps_comments_spellings_and_short_swizzles():
    untidy = "\n\n; Title\nIL_PS\n\n\ndcl_literal l0,0xff,1.50f,2,3;why\nwhileloop /* é */\n"
    untidy += "\tAND r0.y,r1_neg(x).xy,l0.xxxx\n"
    assert format_source(untidy).splitlines() == [
        "; Title",
        "il_ps_2_0",
        "",
        "dcl_literal l0, 0xff, 1.50f, 2, 3 ;why",
        "whileloop ; é",
        "    iand r0._y__, r1.xy_neg(x), l0.x",
    ]


# Worked out from the bit fields in AMD's guide.
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("mov r1.x_z_, cb0[3].y", "00000047 00440001 00000011 045F0000 00001111 00000003"),
        ("mov r0, x5[r2.x + 6].y", "00000047 00040000 055E0005 00001111 00440002 00000000 00000006"),
        ("mov r0, v[1][2]", "00000047 00040000 02210001 00210002"),
        ("mul_ieee_x2_sat r0, r1_abs_neg(y), r2", "00010049 00440000 00000355 00440001 00103290 00040002"),
        ("add_prec(y) r0, r1, r2", "00020161 00000003 00040000 00040001 00040002"),
        ("ifc_relop(lt) r0, r1", "00050034 00040000 00040001"),
        ("sample_resource(2)_sampler(1)_aoffimmi(-1,0.5,0) r0, r1", "21020088 000001FE 00040000 00040001"),
        ("dcl_resource_id(1)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)", "82010080 B6D00000"),
        ("dcl_input_position_interp(linear_noperspective)_centered v0", "0880007E 00210000"),
        ("dcl_literal l2, 1, 1.0, -1, 0", "00000079 00200002 00000001 3F800000 FFFFFFFF 00000000"),
        ("dcl_num_thread_per_group 8, 4", "000200D4 00000008 00000004"),
        ("dcl_lds_sharing_mode _wavefrontAbs", "000100D7"),
        ("fence_threads_lds", "000300DA"),
        ("mcall(5) (r0), (r1, r2)", "0005015B 00010002 00040000 00040001 00040002"),
        ("; hi", "0000000F 00000001 00696820"),
    ],
)
def test_packets(line, words):
    text, tokens = f"il_ps_2_0\n{line}\nend\n", stream(f"{HEADER} {words} {END}")
    assert to_tokens(text) == tokens
    assert format_source(tokens) == text


def test_a_short_swizzle_on_an_input_keeps_its_zeros_in_tokens():
    text = "il_ps_2_0\ndcl_input_position vWinCoord0.xy__\nadd r0, vWinCoord0.yx, r1.yx\nend"
    assert "add r0, vWinCoord0.yx00, r1.yxxx" in format_source(to_tokens(text))


def test_a_comment_in_tokens_cannot_become_code():
    tokens = stream(f"{HEADER} 0000000F 00000002") + b"a\nbreak\0" + stream(END)
    assert format_source(tokens) == "il_ps_2_0\n;a break\nend\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("00000047 00040000", "cut short"),
        ("0000000F FFFFFFFF", "cut short"),
        ("0000FFFF", "no opcode 65535"),
        ("00000047 003F0000 00040000", "no register type 63"),
        ("00000047 00040000 00440000 00000007", "no selector 7"),
        ("00070034 00040000 00040000", "no value 7"),
        ("00000047 00040000 01260000 01260000 00040000", "plain register"),
    ],
)
def test_broken_tokens(words, message):
    (found,) = check(stream(f"{HEADER} {words}"))
    assert found.code == "bad-tokens"
    assert message in found.message


def test_unexplained_control_bits_are_pointed_out():
    (found,) = check(stream(f"{HEADER} 00100047 00040000 00040001 {END}"))
    assert (found.code, found.line, found.text) == ("unknown-bits", 2, "mov r0, r1")


@pytest.mark.parametrize(
    ("text", "code"), [("il_cs_2_0\nuadd r0, r1, r2", "no-token"), ("mov r0, r1", "missing-version")]
)
def test_what_cannot_become_tokens(text, code):
    with pytest.raises(Error, match=code):
        to_tokens(text)
