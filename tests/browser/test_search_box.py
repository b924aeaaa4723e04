import random

import pytest
from playwright.sync_api import expect

import ilref
from ilref.spec import names
from ilref.spec.search import rank
from tests.queries import MORE_QUERIES, QUERIES

AWKWARD = [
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
