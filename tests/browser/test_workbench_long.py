"""A long kernel's listing comes from a second Python, and only its changed rows are written. Neither may show."""

import time

from playwright.sync_api import expect

from tests.browser.test_workbench import lane_x, link, replace_source
from tests.workbench.kernels import CHAIN_INPUTS, chain

TWO_CORES = "Object.defineProperties(navigator, { hardwareConcurrency: { value: 2 }, deviceMemory: { value: 8 } })"
NOTE_ACTIONS = """{
    const stringify = JSON.stringify;
    const note = (action) => ["build", "result"].includes(action) && (window.action = action);
    JSON.stringify = (value, ...rest) => (note(value?.action), stringify(value, ...rest));
}"""
ROWS = "rows => rows.map(row => [row.textContent, row.dataset.line])"


def shown(page):
    return page.locator(".panel .row").evaluate_all(ROWS), page.locator(".cost, .findings").all_text_contents()


def edit(page, steps):
    replace_source(page, chain(steps))
    expect(lane_x(page)).to_have_text([str(1 + 2 * steps)])


def start_both(page, url):
    page.add_init_script(f"{TWO_CORES};{NOTE_ACTIONS}")
    page.goto(link(url, source=chain(90), arguments=CHAIN_INPUTS, version=2))
    steps, deadline = 90, time.monotonic() + 120
    while page.evaluate("window.action") != "result":
        assert time.monotonic() < deadline, "the second Python never came into use"
        edit(page, steps := 181 - steps)
        page.wait_for_timeout(200)


def test_after_each_edit_the_page_shows_what_a_new_page_would(page, url, served):
    start_both(page, url)
    for steps in (120, 80, 3):
        edit(page, steps)
        assert page.evaluate("window.action") == "result"
        with page.context.new_page() as fresh:
            fresh.goto(link(served, source=chain(steps), arguments=CHAIN_INPUTS, version=2))
            expect(lane_x(fresh)).to_have_text([str(1 + 2 * steps)])
            assert shown(page) == shown(fresh)


def test_a_mistake_dims_the_listing_and_a_missing_one_is_explained(page, served):
    start_both(page, served)
    replace_source(page, chain(90).replace("mov o0", "mvo o0"))
    expect(page.locator(".findings")).to_contain_text("mvo")
    expect(page.locator(".panel.stale")).to_be_visible()
    edit(page, 95)
    expect(page.locator(".panel.stale")).to_have_count(0)
    page.get_by_label("Chip", exact=True).first.select_option("tahiti")
    expect(page.locator(".panel")).to_contain_text("only of a compute kernel")
    expect(page.locator(".panel .row")).to_have_count(0)
    expect(lane_x(page)).to_have_text(["191"])


def test_rows_that_came_without_colours_get_them_when_they_come_into_view(page, served):
    start_both(page, served)
    edit(page, 120)
    last = page.locator(".panel .row", has_text="ADD").last
    assert last.locator("[data-entry]").count() == 0
    last.scroll_into_view_if_needed()
    expect(last.locator("a[data-entry]", has_text="ADD")).to_be_visible()


def test_lines_that_a_keyboard_inserts_arrive_as_one_paste(page, served):
    page.goto(link(served, source=chain(1), arguments=CHAIN_INPUTS, version=2))
    content = page.locator(".source .cm-content")
    content.press("Control+a")
    content.evaluate("node => node.addEventListener('input', () => (window.isNative = true))")
    page.keyboard.insert_text(chain(5))
    expect(lane_x(page)).to_have_text(["11"])
    assert not page.evaluate("window.isNative")


def test_a_changed_row_far_down_keeps_its_colours_while_it_is_in_view(page, served):
    page.goto(link(served, source=chain(60), arguments=CHAIN_INPUTS, version=2))
    last = page.locator(".panel .row", has_text="ADD").last
    last.scroll_into_view_if_needed()
    expect(last.locator("[data-entry]", has_text="ADD")).to_be_visible()
    page.locator(".source .cm-content").press("Control+Home")
    page.keyboard.press("Enter")
    expect(last).to_have_attribute("data-line", "66")
    expect(last.locator("[data-entry]", has_text="ADD")).to_be_attached()
