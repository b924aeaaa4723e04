import random

import pytest
from playwright.sync_api import expect

import ilref
from ilref.spec import names
from ilref.spec.search import rank
from tests.queries import MORE_QUERIES, QUERIES

AWKWARD = [
    *("s_cmov_b32", "V_ADD_F32 v0, v1, v2", "what is ds_read_u8", "s_cbranch_execz", "buffer_id", "é_s_nop"),
    "",
    "_",
    "constructor",
    "__proto__",
    "to string",
    "73",
    "0x49",
    "MUL",
    "mul_ieee",
    "R12.x",
    "é",
    "((",
    "a b" * 99,
    *("wavefront", "warp", "compute unit", "swizzle", "barrier", '"', 'what does "mad" do', 'mov r0, r1 ; = "add"'),
    *(r'"\tmul r0, r1, r2\n"', r'text += "end\n";', r'out << "\nflr r0, r1\n"', r"endloop\n\ ", '"thread number'),
]


def test_the_page_ranks_as_python_does(page, static_url, site_index, monkeypatch):
    monkeypatch.setattr("ilref.spec.search.index", lambda: site_index)
    chooser = random.Random(2)
    records = chooser.sample(names.entry_records(), 60)
    queries = [*QUERIES, *MORE_QUERIES, *AWKWARD, *(record["name"].upper() for record in records)]
    queries += [record.get("summary", "")[: chooser.randrange(2, 60)] for record in records]
    queries += [chooser.choice(e["source"].splitlines()) for record in records for e in record.get("examples", ())]
    queries += [query[:3] + query[4:] for query in QUERIES]
    page.goto(static_url)
    orders = page.evaluate("async queries => (await ilref.loadIndex(), queries.map(ilref.rank))", queries)
    for query, order in zip(queries, orders, strict=True):
        assert order == list(rank(query)), query


@pytest.mark.parametrize("is_from_disk", [False, True])
def test_search_by_keyboard(page, site, static_url, is_from_disk):
    second = ilref.search("thread number")[1]
    page.goto((f"{site.as_uri()}/" if is_from_disk else static_url) + "reference/isa/MUL.html")
    page.keyboard.press("/")
    page.keyboard.type("thread number")
    expect(page.get_by_role("option").nth(1)).to_contain_text(second.name)
    assert page.url.endswith("?q=thread+number")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("article h1")).to_have_text(second.name)


def test_a_query_in_the_address_is_searched_for_and_stays_text(page, static_url):
    page.goto(f"{static_url}?q=whielloop")
    expect(page.get_by_role("option").first).to_contain_text("whileloop")
    page.goto(f"{static_url}?q=<qqqq>")
    expect(page.locator("#siteResults")).to_contain_text("<qqqq>")


def test_searching_leaves_the_reader_s_place_alone(page, static_url):
    page.goto(f"{static_url}guide/glossary.html")
    page.evaluate("scrollTo(0, 2000)")
    page.keyboard.press("/")
    page.keyboard.type("sample")
    expect(page.get_by_role("option").first).to_contain_text("sample_resource")
    page.keyboard.press("ArrowUp")
    expect(page.get_by_role("option").last).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("scrollY") == 2000


def test_a_failed_load_of_the_index_is_told_and_tried_again(page, static_url):
    page.route("**/search-index.js", lambda route: route.abort())
    page.goto(static_url)
    page.locator(".il-example a.entry").first.hover()
    page.get_by_role("combobox", name="Search").fill("endloop")
    expect(page.locator("#siteResults")).to_contain_text("did not load")
    page.unroute("**/search-index.js")
    page.keyboard.press("Enter")
    expect(page.locator("article h1")).to_have_text("endloop")


def test_a_wrong_address_gets_the_manual_s_own_page(browser, served):
    with browser.new_context() as context:  # The `page` fixture takes a 404 for a fault.
        page = context.new_page()
        assert page.goto(f"{served}reference/instruction/whielloop.html").status == 404
        expect(page.locator("article h1")).to_have_text("There is no such page")
        expect(page.locator("article .results a").first).to_have_attribute(
            "href", served + ilref.lookup("whileloop").url
        )
        page.get_by_role("combobox", name="Search").fill("mad")
        page.keyboard.press("Enter")
        expect(page.locator("article h1")).to_have_text("mad")
