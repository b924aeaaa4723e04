"""Rules from AMD's manuals that the entries state, and that the checkers enforce."""

import ast
import re

import pytest

import ilref
from ilref.spec import store
from ilref.spec.entries import availability, slots_of
from ilref.spec.suffixes import suffixes_of

# The manuals call these approximations, or leave their rounding open.
APPROXIMATE = re.compile(r"RECIP|SQRT|EXP_IEEE|LOG_|SIN|COS|DOT|SAMPLE|INTERP_[XZ]|MULADD_64|filtered")
# An estimate that is corrected until it is exact, or that only picks which element to copy.
EXACT = {f"instruction/{name}" for name in ("udiv", "umod", "fetch4", "fetch4c", "fetch4po", "fetch4poc")}


def names_in(operation):
    return {node.id for node in ast.walk(ast.parse(operation)) if isinstance(node, ast.Name)}


def inexact_records():
    """The instructions and opcodes that are approximations, or whose operation reaches one."""
    # An operation can call an opcode but not an instruction, whose name may be that of a built-in.
    records = {record["id"]: record for record in store.records("instruction").values()} | store.records("isa")
    bodies = {name: record.get("operation", "") for name, record in records.items()}
    for routine in store.records("routine").values():
        functions = (node for node in ast.parse(routine["operation"]).body if isinstance(node, ast.FunctionDef))
        bodies |= {function.name: ast.unparse(function) for function in functions}
    calls = {name: names_in(body) for name, body in bodies.items()}
    inexact = set(filter(APPROXIMATE.match, bodies))
    while more := {name for name, called in calls.items() if called & inexact} - inexact - EXACT:
        inexact |= more
    return {records[key]["name"]: records[key] for key in inexact & records.keys()}


def test_every_inexact_instruction_gives_a_bound_or_says_that_no_source_does():
    found = inexact_records()
    assert {"rsq", "atan", "dp3", "drcp", "sample_l", "RECIP_FF", "SQRT_64"} <= found.keys()
    answer = re.compile(r"no source gives a bound|promises?\s.*(\d|half a unit)", re.IGNORECASE | re.DOTALL)
    assert [name for name, r in found.items() if not answer.search(" ".join(r.get("accuracy", "").split()))] == []


def test_every_suffix_of_an_instruction_has_a_meaning():
    assert [(n, s.form) for n, r in store.records("instruction").items() for s in suffixes_of(r) if not s.meaning] == []


def test_an_entry_offers_no_more_choices_than_the_token_can_hold():
    overfull = [
        (name, described.form)
        for name, record in store.records("instruction").items()
        for row, described in zip(record.get("suffixes", ()), suffixes_of(record), strict=True)
        if "bits" in row and len(described.choices) > 2 ** (row["bits"][1] - row["bits"][0] + 1)
    ]
    assert overfull == []


@pytest.mark.parametrize(
    ("instruction", "suffix", "word"),
    [("uav_raw_load", "aligned", "multiple"), ("dcl_input", "bias", "position"), ("nrm", "nrm3", "x, y and z")],
)
def test_a_suffix_does_not_borrow_the_meaning_of_another(instruction, suffix, word):
    meanings = {s.name: s.meaning for s in suffixes_of(ilref.lookup(instruction).record)}
    assert word in meanings[suffix]


def test_a_note_on_a_suffix_names_one_that_the_instruction_has_and_only_narrows_its_choices():
    for name, record in store.records("instruction").items():
        plain = {suffix.name: suffix.choices for suffix in suffixes_of(record | {"suffix_notes": {}})}
        for suffix, note in record.get("suffix_notes", {}).items():
            assert set(note.get("choices", ())) <= set(plain[suffix]), (name, suffix)


@pytest.mark.parametrize(
    ("instruction", "suffix", "offered", "withheld"),
    [
        ("dcl_uav", "type", "2darray", "cubemap"),  # IL guide, page 332
        ("load_resource", "resourcetype", "buffer", "cubemap"),  # page 179
        ("sample_resource", "resourcetype", "cubemap", "buffer"),  # page 186
        ("fetch4", "resourcetype", "2darray", "3d"),  # page 172
        ("load_fptr", "resourcetype", "2dmsaa", "2d"),  # page 181
        ("dclpin", "usage", "fog", "pointsize"),  # page 78
    ],
)
def test_an_entry_offers_only_the_choices_that_the_guide_allows_there(instruction, suffix, offered, withheld):
    choices = {s.name: s.choices for s in suffixes_of(ilref.lookup(instruction).record)}[suffix]
    assert offered in choices
    assert withheld not in choices


def test_a_word_that_follows_a_space_is_not_shown_with_an_underscore():
    """IL guide, pages 129, 146 and 133."""
    names = ("dcl_global_flags", "dcl_ts_domain", "dcl_lds_sharing_mode")
    forms = [suffixes_of(ilref.lookup(name).record)[0].form for name in names]
    assert forms == ["refactoringAllowed", "ts_domain_DOMAIN", "_wavefrontRel"]


@pytest.mark.parametrize(("declaration", "load"), [("raw_srv_id(0)", "raw"), ("struct_srv_id(0) 4", "struct")])
def test_an_srv_load_takes_no_hint(declaration, load):
    def errors(hint):
        source = f"il_ps_2_0\ndcl_{declaration}\nsrv_{load}_load_id(0){hint} g[0], r0.0000\nend\n"
        return [found.code for found in ilref.check(source) if found.severity == "error"]

    assert errors("") == []
    assert errors("_aligned") == ["bad-suffix"]


def assemble(bundle, target="cypress"):
    return ilref.assemble(f"00 ALU:\n  0 {bundle}\n01 EXP_DONE: PIX0, R0\nEND_OF_PROGRAM\n", target, strict=True)


@pytest.mark.parametrize(
    ("opcode", "shown", "allowed", "refused"),
    [
        (
            "MBCNT_32LO_ACCUM_PREV_INT",
            "x, y or z",
            "z: MBCNT_32LO_ACCUM_PREV_INT R0.z, R1.x  w: MBCNT_32HI_INT ____, R1.y",
            "w: MBCNT_32LO_ACCUM_PREV_INT R0.w, R1.x",
        ),
        ("STORE_FLAGS", "w only", "w: STORE_FLAGS R0.w, R1.x", "x: STORE_FLAGS R0.x, R1.x"),
        ("LDS_WRITE", "x only", "x: LDS_WRITE ____, R1.x, R1.y", "y: LDS_WRITE ____, R1.x, R1.y"),
        (
            "INTERP_Z",
            "zw together",
            "z: INTERP_Z R0.z, R1.y, Param0.x VEC_210  w: INTERP_Z ____, R1.x, Param0.x VEC_210",
            "x: INTERP_Z R0.x, R1.y, Param0.x VEC_210  y: INTERP_Z ____, R1.x, Param0.x VEC_210",
        ),
    ],
)
def test_an_opcode_keeps_to_its_units(opcode, shown, allowed, refused):
    """Evergreen manual, pages 249, 354, 396 and 222."""
    assert slots_of(store.record(f"isa/{opcode}"), "evergreen") == shown
    assemble(allowed)
    with pytest.raises(ilref.Error, match="cannot run in unit"):
        assemble(refused)


def test_only_chips_with_doubles_have_exception_flags():
    with pytest.raises(ilref.Error, match="juniper has no unit"):
        assemble("w: STORE_FLAGS R0.w, R1.x", "juniper")


def test_a_lookup_names_the_stages_that_have_an_instruction():
    assert availability(store.record("instruction/dsx")) == "pixel kernels only"  # IL guide, page 263.
    assert availability(store.record("instruction/add")) == ""


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("VFETCH", "Cayman has no `MEGA`"),  # Cayman manual, page 435
        ("VFETCH", "`TEX` clause on any family"),  # R600 manual, page 328; R700 manual, page 349
        ("VTX", "A `TEX` clause accepts the same fetches"),
        ("CF_NOP", "Before Cayman it also carries"),  # Cayman manual, page 389
        ("RD_SCATTER", "`MEGA_FETCH`"),  # R700 manual, page 357
    ],
)
def test_an_entry_says_on_which_families_a_rule_holds(name, phrase):
    record = store.record(f"isa/{name}")
    assert phrase in " ".join(" ".join([record["description"], *record.get("pitfalls", [])]).split())


@pytest.mark.parametrize(
    ("key", "phrase"),
    [
        ("modifier/indexing", "nor can registers with a fixed purpose"),  # IL guide, chapter 5
        ("modifier/_ieee", "-0 counts as smaller"),  # IL guide, page 282
        ("instruction/texldd", "`_lodbias` is added after that"),  # IL guide, page 206
        ("field/ALT_CONST", "local stage (LS)"),  # Evergreen manual, page 407
        ("field/COMP_MASK", "typed store"),  # Evergreen manual, page 417
        ("isa/MOV", "`PV` or `PS`"),  # Evergreen manual, page 255
    ],
)
def test_an_entry_keeps_a_rule_from_its_own_page(key, phrase):
    assert phrase in " ".join(store.record(key)["description"].split())
