import pytest

from ilref.il import grammar
from ilref.il.spans import record_id_of, spans


def pieces(line):
    return [(line[span.start : span.end], span.kind, span.record_id) for span in spans(line)]


def test_each_piece_names_its_record():
    assert pieces("  DIV_zeroop(zero)_d2 r0.x_z_, cb0[r1.y + 2].wzyx_neg(xy), vaTid0 ; why") == [
        ("DIV", "mnemonic", "instruction/div"),
        ("_zeroop(zero)", "suffix", "modifier/_zeroop"),
        ("_d2", "suffix", "modifier/scale"),
        ("r0", "register", "register/r#"),
        (".x_z_", "mask", "modifier/mask"),
        ("cb0", "register", "register/cb#"),
        ("[", "index", "modifier/indexing"),
        ("r1", "register", "register/r#"),
        (".y", "swizzle", "modifier/swizzle"),
        ("2", "number", ""),
        ("]", "index", "modifier/indexing"),
        (".wzyx", "swizzle", "modifier/swizzle"),
        ("_neg(xy)", "modifier", "modifier/_neg"),
        ("vaTid0", "register", "register/vAbsTidFlat"),
        ("; why", "comment", ""),
    ]


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("il_ps_2_0", "version"),
        ("bogus r0, q1", "error register error"),
        ("mul_bogus r0", "mnemonic error register"),
        ("mov r0.1, /* a b */ r1.0", "mnemonic register mask comment register swizzle"),
        ("dcl_literal l0, -1.5e-3f, 0xFF, .5", "mnemonic register number number number"),
        ("dcl_lds_sharing_mode _wavefrontRel", "mnemonic suffix"),
        ("mcall(1) (r0.x, r1.y), (r2.z)", "mnemonic suffix register mask register mask register swizzle"),
    ],
)
def test_kinds(line, kinds):
    assert [kind for _, kind, _ in pieces(line)] == kinds.split()


def test_every_suffix_has_an_entry_unless_its_instruction_lists_its_values():
    for name in set(grammar.mnemonics().values()):
        form = grammar.form(name)
        own = {entry["name"] for entry in form.record.get("suffixes", ()) if "values" in entry}
        unexplained = {suffix.name for suffix in form.suffixes.values() if not record_id_of(suffix)}
        assert unexplained <= own, name
