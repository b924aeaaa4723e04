"""The forms and names that ISA entries offer hold on the families that they name."""

import re

import pytest

import ilref
from ilref.spec import store
from ilref.spec.names import resolve_with_c
from ilref.spec.store import records

CHIPS = {"r600": "rv670", "r700": "rv770", "evergreen": "cypress", "cayman": "cayman"}
# These turn a line of syntax into an instruction, with every optional part present.
FILLED_IN = {
    r"\[(_\w+)\]": r"\1",
    r" \[([A-Z][^\]]*)\]": r" \1",
    r"\((n|id|bytes|words)\)": "(4)",
    r"\(f\)": "(32)",
    r"\bR(n|index|data|dst|src|id)\b": "R1",
    r"\b(base|row|offset)\b": "0",
    r"fcN": "fc0",
    r"RAT_op": "RAT_ADD",
}


def memory_forms():
    """Each form of a memory access, for the families that its comment names, or else all that have the opcode."""
    for name, record in store.records("isa").items():
        for form in record.get("syntax", ()) if re.match(r"MEM_|RAT_|RD_|VFETCH|LOCAL_DS", name) else ():
            line, _, comment = form.partition(";")
            for pattern, value in FILLED_IN.items():
                line = re.sub(pattern, value, line)
            yield from ((line, family) for family in record["numbers"] if not comment or family in comment.lower())


def test_an_entry_offers_a_memory_access_only_to_families_that_have_it():
    forms = list(memory_forms())
    assert len(forms) > 150
    for line, family in forms:
        body = f"00 {line}" if line.startswith("MEM_") else f"00 TEX:\n  0 {line}"
        ending = "01 END" if family == "cayman" else "END_OF_PROGRAM"
        ilref.assemble(f"{body}\n{ending}\n", CHIPS[family])


@pytest.mark.parametrize(
    ("name", "opcode"), [("CMOVE", "CNDE"), ("CMOVGT_INT", "CNDGT_INT"), ("GET_LOD", "GET_COMP_TEX_LOD")]
)
def test_the_heading_of_a_manual_page_finds_its_opcode(name, opcode):
    """R700 manual, pages 148 and 153; Evergreen manual, page 370."""
    assert ilref.lookup(name).name == opcode


def test_no_built_in_function_hides_an_entry_of_the_isa():
    names = [record["name"] for kind in ("isa", "field") for record in records(kind).values()]
    assert [name for name in names if (resolve_with_c(name) or "").startswith("builtin/")] == []


@pytest.mark.parametrize(("chip", "field"), [("rv770", "CALL_COUNT"), ("cypress", "COUNT")])
def test_the_counts_of_nested_calls_may_reach_32_but_not_pass_it(chip, field):
    """Page 119 of the Evergreen manual. The inner routine is first reached at a depth that is allowed."""

    def run(inner_count):
        listing = f"""
        00 CALL ADDR(5) {field}(1)
        01 CALL ADDR(3) {field}(30)
        02 EXP_DONE: PIX0, R1.x000
        END_OF_PROGRAM
        03 CALL ADDR(5) {field}({inner_count})
        04 RETURN
        05 ALU:
              0  x: ADD R1.x, R1.x, 1.0f
        06 RETURN
        """
        return ilref.assemble(listing, target=chip).run(domain=(1, 1), R1=[5.0, 0.0, 0.0, 0.0])["o0"].ravel()[0]

    assert run(2) == 7
    with pytest.raises(ilref.Error, match="more than 32"):
        run(3)
