"""The index's filters, the entries and the checker must say the same of every instruction, chip and stage."""

import re

import pytest
from playwright.sync_api import expect

from ilref.il import grammar, reader
from ilref.spec import entries, store
from ilref.spec.chips import STAGE_SINCE, chips

INDEX = "reference/instructions.html"
SHOWN = """pairs => pairs.map(([chip, stage]) => {
  const form = document.querySelector("form.filters");
  Object.assign(form.elements.chip, { value: chip });
  Object.assign(form.elements.stage, { value: stage }).dispatchEvent(new Event("input", { bubbles: true }));
  return [...document.querySelectorAll(".index-row:not([hidden]) summary code")].map((name) => name.textContent);
})"""
# These shape the text, and never reach the check of a statement.
NOT_STATEMENTS = {"il_ps", "mdef", "mend", "mcall"}


def line_of(record):
    """The plainest use of an instruction. A declaration that takes only one kind of register is given it."""
    form = grammar.form(record["name"])
    register = {"dcl_output": "o0", "dcl_shared_temp": "sr1"}.get(record["name"], "r0")
    return f"{form.mnemonic} {', '.join([register] * len(form.dsts + form.srcs))}"


def accepted(records, chip, stage):
    found = reader.check("\n".join([f"il_{stage}_2_0", *map(line_of, records)]), chip)
    assert "too-large" not in {each.code for each in found}
    refused = {each.line for each in found if each.code in ("wrong-chip", "wrong-stage")}
    return set() if 1 in refused else {record["name"] for at, record in enumerate(records, 2) if at not in refused}


def test_the_filters_list_what_the_checker_accepts(page, static_url):
    records = [record for name, record in store.records("instruction").items() if name not in NOT_STATEMENTS]
    # No source gives the operands of the others, so the checker cannot read a line of them.
    records = [record for record in records if grammar.form(record["name"]).is_readable]
    compared = {record["name"] for record in records}
    pairs = [(chip, stage) for chip in chips() for stage in STAGE_SINCE]
    page.goto(static_url + INDEX)
    for (chip, stage), shown in zip(pairs, page.evaluate(SHOWN, pairs), strict=True):
        assert compared.intersection(shown) == accepted(records, chip, stage), (chip, stage)


def test_the_filters_agree_with_the_guide_and_the_entries(page, static_url, site):
    page.goto(static_url + INDEX)
    pairs = [("rv770", "cs"), ("r600", "cs"), ("rv770", "hs"), ("", "cs"), ("rv670", "")]
    rv770, r600, hull, compute, rv670 = map(set, page.evaluate(SHOWN, pairs))
    assert {"lds_read_vec", "mad"} <= rv770
    assert not {"scatter", "dclpi", "dcl_output"} & rv770
    assert r600 == hull == set()
    assert "dcl_persistent" in rv670 - compute

    badges = {"scatter": ">R520<", "dclpi": "stages: ps, vs<", "dcl_output": "stages: ps, vs, gs, hs, ds<"}
    for name, badge in badges.items():
        assert badge in (site / f"{entries.page_of(f'instruction/{name}')}.html").read_text()


def test_no_entry_claims_a_chip_that_runs_none_of_its_stages():
    for record in store.records("instruction").values():
        for chip in filter(lambda chip: chip.has(record), chips().values()):
            assert any(chip.is_within(STAGE_SINCE[stage]) for stage in record.get("stages", ["ps"])), record["name"]


@pytest.mark.parametrize("query", ["chip=RV770&stage=CS", "Chip=rv770&STAGE=Compute"])
def test_an_address_may_have_capitals(page, static_url, query):
    page.goto(f"{static_url}{INDEX}?{query}")
    expect(page.get_by_label("Chip")).to_have_value("rv770")
    expect(page.get_by_label("Stage")).to_have_value("cs")
    expect(page.locator(".filter-note")).to_be_hidden()


def test_an_empty_list_or_an_unknown_value_is_explained(page, static_url):
    note = page.locator(".filter-note")
    page.goto(f"{static_url}{INDEX}?chip=r600&stage=cs")
    expect(note).to_contain_text("r600 does not run compute kernels.")

    page.goto(f"{static_url}{INDEX}?chip=rv770&family=gds")
    note.get_by_role("button", name=re.compile(r"Clear the chip to see \d+")).click()
    expect(page.locator(".index-row", has_text="gds_load").first).to_be_visible()
    expect(note).to_be_hidden()

    page.goto(f"{static_url}{INDEX}?chip=<b>rv999")
    expect(note).to_contain_text("There is no chip “<b>rv999”")
