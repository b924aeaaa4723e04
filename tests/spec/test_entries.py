import subprocess
import sys

import pytest

import ilref
from ilref.isa.forms import OTHER_NAMES
from ilref.spec import names
from ilref.spec.entries import page_of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mul", "instruction/mul"),
        ("Mul", "instruction/mul"),
        ("MUL", "isa/MUL"),
        ("mul_ieee", "instruction/mul"),
        ("MUL_IEEE", "isa/MUL_IEEE"),
        ("muladd", "isa/MULADD"),
        ("add_int", "isa/ADD_INT"),
        ("WHILELOOP", "instruction/whileloop"),
        ("sample", "instruction/sample_resource"),
        ("sample_resource(0)_sampler(0)", "instruction/sample_resource"),
        ("sample_l_resource(1)_sampler(0)_aoffimmi(1, 0, 0)", "instruction/sample_l"),
        ("dcl_input_position_interp(linear_noperspective)_centered vWinCoord0.xy__", "instruction/dcl_input"),
        ("UAV_RAW_STORE_ID(1)", "instruction/uav_raw_store"),
        ("  mad_ieee_x2_sat r0, r1, r2, r3 ; a comment\r\n", "instruction/mad"),
        ("fence_threads_lds", "instruction/fence"),
        ("call 5", "instruction/call"),
        ("il_cs_2_0", "instruction/il_ps"),
        ("IL_OP_CMOV_LOGICAL", "instruction/cmov_logical"),
        ("il_regtype_wincoord", "register/vWinCoord"),
        ("73", "instruction/mul"),
        ("0x49", "instruction/mul"),
        ("r12", "register/r#"),
        ("r0.xy_neg(x)_abs", "register/r#"),
        ("R12.x", "field/R#"),
        ("ABS", "instruction/abs"),
        ("cb0[3]", "register/cb#"),
        ("cb", "register/cb#"),
        ("g[r0.x + 1]", "register/g"),
        ("vwincoord0", "register/vWinCoord"),
        ("vaTid", "register/vAbsTidFlat"),
        ("_zeroop(infinity)", "modifier/_zeroop"),
        ("zeroop", "modifier/_zeroop"),
        ("RCP_e", "isa/RECIP_IEEE"),
        ("      3  x: MULADD*2  R0.x,  R1.x,  KC0[0].x,  PV2.y", "isa/MULADD"),
        ("01 EXP_DONE: PIX0, R0", "isa/EXPORT_DONE"),
        ("MEM_RAT_CACHELESS_STORE_RAW", "isa/MEM_RAT_CACHELESS"),
        ("RCP_sat", "isa/RECIP_CLAMPED"),
        ("rcp_sat", "instruction/rcp"),
        ("STORE_RAW", "isa/RAT_STORE_RAW"),
        ("GET_SAMPLE_INFO", "isa/GET_NUMBER_OF_SAMPLES"),
        ("SQ_CF_INST_NOP", "isa/CF_NOP"),
        ("ALU_OP3_MULADD", "isa/MULADD"),
        ("aL", "field/AL"),
        ("a0.x", "register/a0"),
        ("BREAK", "instruction/break"),
        ("BREAK ADDR(9)", "isa/LOOP_BREAK"),
        ("07 RET", "isa/RETURN"),
        ("LOOP i0 FAIL_JUMP_ADDR(5)", "isa/LOOP_START"),
        ("DST R0, R1, R2", "instruction/dst"),
        ("b3", "register/b#"),
        ("b129", "field/FC#"),
        ("t0", "field/RESOURCE_ID"),
        ("s1", "field/RESOURCE_ID"),
        ("T0.x", "field/T#"),
        ("ALU:Fetch", "field/ALU:Fetch"),
        ("ALU:", "isa/ALU"),
        ("FETCH", "isa/VFETCH"),
        ("goto", "diagnostic/goto"),
        ("Cypress", "chip/cypress"),
    ],
)
def test_lookup_takes_names_as_people_write_them(text, expected):
    assert ilref.lookup(text).record["id"] == expected


def test_every_entry_is_found_by_its_name_and_enum_name():
    for record in names.entry_records():
        assert names.resolve_word(record["name"], names.LANGUAGE_OF_KIND[record["kind"]]) == record["id"]
        if "enum" in record:
            assert ilref.lookup(record["enum"]).record["enum"] == record["enum"]


def test_every_spelling_that_the_assembler_takes_is_found():
    for spelling, name in OTHER_NAMES.items():
        assert ilref.lookup(f"03 {spelling}").name == name


@pytest.mark.parametrize("text", ["hello world", "xyzzy", "spreadsheet", "banana"])
def test_a_miss_offers_nothing_unrelated(text):
    with pytest.raises(ilref.Error) as miss:
        ilref.lookup(text)
    assert "did you mean" not in str(miss.value)


def test_no_two_entries_share_a_page_even_where_case_is_ignored():
    pages = [page_of(record["id"]).lower() for record in names.entry_records()]
    assert len(set(pages)) == len(pages)


def test_an_entry_has_its_prose_and_examples():
    entry = ilref.lookup("mul")
    assert (entry.name, entry.kind) == ("mul", "instruction")
    assert "zero times anything" in entry.description
    assert "mul_ieee" in entry.examples[0].source


@pytest.mark.parametrize(
    ("text", "near"), [("cmov_logicl", "cmov_logical"), ("whielloop", "whileloop"), ("mul_iee", "mul")]
)
def test_a_miss_offers_near_names(text, near):
    with pytest.raises(ilref.Error, match=f"did you mean .*`{near}`"):
        ilref.lookup(text)


@pytest.mark.parametrize("text", ["", " ", "_", "((((", "\0", "x" * 100_000, "9" * 5000, "load from memory", "é"])
def test_nonsense_is_a_miss(text):
    with pytest.raises(ilref.Error, match="no entry"):
        ilref.lookup(text)


def test_a_lookup_imports_nothing_slow():
    ilref.lookup("mul")  # Fills the cache.
    script = "import sys; from ilref.cli import main; main(['lookup', 'div']); print(*sys.modules, file=sys.stderr)"
    root = ilref.__path__[0].removesuffix("ilref")
    run = subprocess.run([sys.executable, "-S", "-c", script], capture_output=True, text=True, check=True, cwd=root)
    assert not {"argparse", "dataclasses", "json", "numpy", "pathlib", "re", "typing"} & set(run.stderr.split())
