import json
import re

import pytest
from playwright.sync_api import expect

import ilref
from ilref.spec.prose import prose_files


def test_a_name_in_an_example_shows_its_summary_and_leads_to_its_entry(page, static_url):
    page.goto(static_url)
    link = page.locator(".il-example .listing a", has_text=re.compile("^mul$"))
    link.hover()
    expect(page.get_by_role("tooltip")).to_contain_text(ilref.lookup("mul").summary)
    expect(page.locator(".pane.isa .lit", has_text="MUL")).to_have_count(4)
    link.click()
    expect(page.locator("article h1")).to_have_text("mul")
    expect(page.locator("#siteSidebar [aria-current]")).to_have_text("mul")
    expect(page.locator(".result td")).to_contain_text(["6", "-0.5", "0", "inf", "6", "-0.5", "nan", "inf"])

    page.locator("#what-it-becomes").get_by_role("link", name="MUL_IEEE").first.click()
    expect(page.locator("article h1")).to_have_text("MUL_IEEE")
    expect(page.locator("#il-that-compiles-to-it .pane.isa .hll").first).to_contain_text("MUL_e")


def test_a_listing_is_one_tab_stop_with_arrows_inside(page, static_url):
    page.goto(static_url)
    page.locator(".pane .il pre").focus()
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    expect(page.get_by_role("tooltip")).to_contain_text(ilref.lookup("dcl_input").summary)
    page.keyboard.press("Tab")
    expect(page.locator(".pane .il a:focus")).to_have_count(0)


def test_an_example_carries_what_is_needed_to_run_it(page, static_url):
    page.goto(f"{static_url}reference/instruction/mul.html")
    data = page.locator(".il-example").first.evaluate("figure => ({...figure.dataset})")
    example = ilref.lookup("mul").examples[0]
    assert (data["source"], data["target"], json.loads(data["run"])) == (
        example.source,
        "cypress",
        example.record["run"],
    )


@pytest.mark.parametrize("name", prose_files())
def test_a_page_loads_cleanly_and_fits_a_phone(page, static_url, name):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{static_url}{name}.html")
    expect(page.locator("article h1")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_index_filters_and_opens_a_row_in_place(page, static_url):
    page.goto(f"{static_url}reference/instructions.html?family=bit")
    old, new = (
        page.locator(".index-row", has=page.locator(f"summary code:text-is('{name}')"))
        for name in ("iand", "ubit_extract")
    )
    expect(new).to_be_visible()
    page.get_by_label("Chip").select_option("rv770")
    expect(new).to_be_hidden()
    assert "chip=rv770" in page.url
    old.locator("summary > span").click()
    expect(old.get_by_role("link", name="Open the whole entry")).to_be_visible()


def test_the_cheat_sheet_prints_on_one_page(page, static_url):
    page.goto(f"{static_url}reference/cheat-sheet.html")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1


def test_the_choice_of_dark_lasts(page, static_url):
    page.goto(static_url)
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_the_sidebar_opens_on_a_phone(page, static_url):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{static_url}reference/instruction/mul.html")
    expect(page.locator("#siteSidebar")).to_be_hidden()
    page.get_by_role("button", name="Contents").click()
    page.locator("#siteSidebar").get_by_role("link", name="mad", exact=True).click()
    expect(page.locator("article h1")).to_have_text("mad")


def test_a_tap_outside_the_sidebar_closes_it_and_does_nothing_else(page, static_url):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{static_url}reference/instructions.html")
    page.get_by_role("button", name="Contents").click()
    page.mouse.click(360, 700)
    expect(page.locator("#siteSidebar")).to_be_hidden()
    expect(page.locator(".index-row[open]")).to_have_count(0)


def test_a_heading_named_like_a_part_of_the_frame_is_linked_to(page, static_url):
    page.goto(f"{static_url}tools/commands.html#search")
    expect(page.locator(":target > :is(h2, h3)")).to_contain_text("search")
    assert page.locator(":target").bounding_box()["y"] >= page.locator(".bar").bounding_box()["height"]


CUT_OR_CONTROL = """[...document.querySelectorAll("body *")].filter((node) => {
  if (!node.checkVisibility() || node.closest(".workbench, svg")) return false;
  const isCut = node.scrollWidth > node.clientWidth + 1 || node.scrollHeight > node.clientHeight + 1;
  return node.matches("button, input, [role=slider]") || (isCut && getComputedStyle(node).overflow !== "visible");
}).map((node) => node.outerHTML.slice(0, 80))"""


@pytest.mark.parametrize(
    "name",
    [
        *("reference/instruction/ddiv", "reference/instruction/sample_g", "reference/isa/MULADD", "reference/chips"),
        *("reference/registers", "guide/reading-a-listing", "tools/commands", "notebooks/13-tuning-a-matrix-product"),
    ],
)
def test_paper_has_whole_listings_and_no_controls(page, static_url, name):
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, within the margins.
    page.goto(f"{static_url}{name}.html")
    if name.startswith("notebooks/"):
        expect(page.get_by_role("slider")).to_be_visible()
    page.emulate_media(media="print")
    assert page.evaluate(CUT_OR_CONTROL) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 718
