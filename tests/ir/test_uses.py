import pytest

import ilref
from ilref.ir.memory import memory_named
from ilref.ir.uses import MOVED, Use
from tests.kernels import compute, pixel, resource

CB = "dcl_cb cb0[4]"


def reads(source, name="cb0"):
    found = ilref.compile(source).uses.reads(memory_named(name))
    return {(words.first, words.period): use for words, use in found.items()}


@pytest.mark.parametrize(
    ("line", "use"),
    [
        ("add o0.x, cb0[0].x, vWinCoord0.x", Use.FLOAT),
        ("mov o0.x, cb0[0].x_abs", Use.FLOAT),
        ("iadd o0.x, cb0[0].x, vWinCoord0.x", Use.SIGNED),
        ("udiv o0.x, vWinCoord0.x, cb0[0].x", Use.UNSIGNED),
        ("iand o0.x, cb0[0].x, vWinCoord0.x", Use.BITS),
        ("cmov_logical o0.x, cb0[0].x, vWinCoord0.x, vWinCoord0.y", Use.BITS),
        ("cmov_logical o0.x, vWinCoord0.x, cb0[0].x, vWinCoord0.y", MOVED),
        ("mov o0.x, cb0[0].x", MOVED),
        ("d2f o0.x, cb0[0].xx", Use.DOUBLE),
        ("i64add o0.xy, cb0[0].xx, vWinCoord0.xy", Use.LONG),
        ("ixor r0, cb0[0].x, vWinCoord0\nd2f o0.x, r0.xy", Use.BITS | Use.DOUBLE),
        ("ior r0, cb0[0].x, vWinCoord0.x\nadd o0, r0, r0", Use.BITS),
        ("add r0, cb0[0].x, cb0[0].x\nmov o0, cb0[0].x", MOVED),
    ],
)
def test_the_use_of_one_word(line, use):
    assert reads(pixel(CB, line)) == {(0, 0): use}


def test_two_lives_of_a_register_are_kept_apart():
    def life(lane, add):
        return f"mov r0.x, cb0[0].{lane}\nwhileloop\n{add} r0.x, r0.x, r0.x\nbreak_logicalz r0.x\nendloop"

    source = pixel(CB, life("x", "add"), "mov o0.x, r0.x", life("y", "iadd"), "mov o0.y, r0.x")
    assert [use & ~Use.BITS for _, use in sorted(reads(source).items())] == [Use.FLOAT, Use.SIGNED]


def test_a_word_is_followed_through_a_call_a_switch_and_lds():
    body = (
        "dcl_lds_id(1) 16",
        "mov r0.x, cb0[0].x",
        "call 1",
        "lds_load_id(1) r2.x, vTidInGrp.x",
        "mul g[0].x, r2.x, r2.x",
    )
    function = (
        "switch cb0[0].y",
        "case 1",
        "mov r0.x, cb0[0].z",
        "case 2",
        "lds_store_id(1) vTidInGrp.x, r0.x",
        "endswitch",
    )
    found = reads(compute(1, CB, *body, "endmain", "func 1", *function, "ret"))
    assert found == {(0, 0): Use.FLOAT, (1, 0): Use.SIGNED, (2, 0): Use.FLOAT}


def test_a_computed_index_and_an_image_have_lanes():
    fetch = "sample_resource(0)_sampler(0) r0, vWinCoord0"
    source = pixel(CB, resource(0), fetch, "mov r1.x, r0.y", "add o0.x, cb0[r1.x+1].z, r0.w")
    assert reads(source) == {(2, 4): Use.FLOAT}
    assert reads(source, "i0") == {(0, 4): MOVED, (1, 4): Use.SIGNED, (2, 4): MOVED, (3, 4): Use.FLOAT}


def test_what_is_written_has_the_type_that_made_it():
    uses = ilref.compile(pixel(CB, "ftoi o0.x, vWinCoord0.x", "f2d o0.zw, vWinCoord0.x", "mov o0.y, cb0[0].x")).uses
    written = uses.writes(memory_named("o0"))
    assert [written[words] for words in sorted(written)] == [Use.SIGNED, MOVED, Use.DOUBLE, Use.DOUBLE]
    assert uses.partners(memory_named("o0")) == {memory_named("cb0")}
