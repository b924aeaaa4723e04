"""The workbench in the manual's pages, both served by ilref and on a static site with Pyodide."""

import base64
import json
import re
import zlib

import pytest
from playwright.sync_api import expect

import ilref
from tests.workbench.kernels import BRANCH, ENDLESS, RUNAWAY_INPUTS, SQUARE, SQUARE_INPUTS

ADD = re.compile(r"\bADD\b")
PLAYGROUND = "tools/playground.html"
MARKUP = "<img src=x onerror=document.title='broken'>"


def link(url, **state):
    return f"{url}{PLAYGROUND}#state={base64.urlsafe_b64encode(zlib.compress(json.dumps(state).encode())).decode()}"


def lane_x(page):
    return page.locator(".outputs:not(.stale) .output:first-child td:nth-of-type(1)")


def retype(page, old, new):
    """Replaces the editor's line that holds `old`."""
    page.locator(".cm-line", has_text=old).click()
    page.keyboard.press("End")
    page.keyboard.press("Shift+Home")
    page.keyboard.insert_text(new)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def replace_source(place, source):
    place.locator(".cm-content").last.click()
    keyboard = getattr(place, "page", place).keyboard
    keyboard.press("Control+a")
    keyboard.insert_text(source)


def drop(place, name, content, kind=""):
    make = """([name, bytes, type]) => {
        const data = new DataTransfer();
        data.items.add(new File([new Uint8Array(bytes)], name, {type}));
        return data;
    }"""
    place.dispatch_event("drop", {"dataTransfer": place.page.evaluate_handle(make, [name, list(content), kind])})


def test_an_example_can_be_edited_broken_reloaded_and_shared(page, url):
    page.goto(f"{url}reference/instruction/mul.html")
    press(page, "Edit and run")
    expect(lane_x(page)).to_have_text(["6"])  # 1.5 × 4.

    retype(page, "mul o0", "add o0, cb0[0], cb0[1]")
    expect(lane_x(page)).to_have_text(["5.5"])
    page.locator(".cm-line", has_text="add o0").hover()
    expect(page.locator(".panel .lit", has_text=ADD)).to_have_count(4)
    expect(page.locator(".panel").get_by_text("ADD", exact=True).first).to_have_attribute(
        "href", f"{url}reference/isa/ADD.html"
    )

    retype(page, "add o0", "addd o0, cb0[0], cb0[1]")
    expect(page.locator(".findings")).to_contain_text("did you mean add")
    expect(page.locator(".cm-lintRange-error")).to_have_text("addd")
    retype(page, "addd o0", "sub o0, cb0[0], cb0[1]")
    page.get_by_label("Chip").select_option("cayman")
    page.get_by_label("cb0", exact=True).fill("f32:[[9,0,0,0],[2,0,0,0]]")

    page.reload()
    expect(lane_x(page)).to_have_text(["7"])
    press(page, "Share")
    expect(page.locator("input.link")).to_be_visible()
    shared = page.locator("input.link").input_value()
    press(page, "Reset")
    expect(lane_x(page)).to_have_text(["6"])

    page.goto(shared)
    expect(lane_x(page)).to_have_text(["7"])
    expect(page.locator(".cost")).to_contain_text("cayman")


def test_the_debugger_steps_both_ways_and_stops_at_a_breakpoint(page, url):
    page.goto(link(url, source=BRANCH, view="debug"))
    current, r0 = page.locator(".cm-line.current"), page.locator(".registers tr", has_text="r0").locator("td").first
    expect(current).to_contain_text("mov r0.x")
    page.locator(".cm-gutterElement", has_text=re.compile("^8$")).click()
    press(page, "Run to a breakpoint")
    expect(current).to_contain_text("iadd")
    expect(current).to_have_attribute("data-note", "×1, 50% idle")
    expect(page.get_by_role("img", name="active: 2/4")).to_be_visible()
    expect(page.locator(".masks")).to_contain_text("if, line 7")
    page.locator(".mask").last.get_by_title("work-item 1").click()
    expect(r0).to_have_text("11")
    expect(r0).to_have_class("marked")
    press(page, "Step back")
    expect(r0).to_have_text("1")
    press(page, "Run to a breakpoint")
    expect(current).to_contain_text("iadd")
    press(page, "Run to a breakpoint")
    expect(page.locator(".part", has_text="LDS, by word").locator("td")).to_have_text(["10", "11", "2", "3"])

    page.get_by_label("What the simulator runs").select_option("isa")
    page.get_by_label("Step number").fill("0")
    page.locator(".code-pane .row", has_text="LDS_WRITE").click(position={"x": 4, "y": 4})
    press(page, "Run to a breakpoint")
    expect(page.locator(".code-pane .current", has_text="LDS_WRITE")).to_be_visible()
    page.get_by_label("Step number").press("Home")
    expect(page.locator(".place")).to_contain_text(re.compile("^1 /"))
    page.keyboard.press("F9")
    expect(page.locator(".code-pane .current.breakpoint")).to_be_visible()


def test_a_runaway_is_stopped_and_the_static_page_carries_on(page, static):
    page.route("**/engine.json", lambda route: route.fulfill(json={"kind": "pyodide", "seconds": 6}))
    page.goto(link(static, source=ENDLESS, arguments=RUNAWAY_INPUTS))
    expect(page.locator(".findings")).to_contain_text("was stopped")
    retype(page, "break_logicalnz", "break")
    expect(lane_x(page)).to_have_text(["0", "1"])


def test_reading_loads_no_editor_and_no_python(page, static):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{static}reference/instruction/mul.html", wait_until="networkidle")
    assert fetched and not [name for name in fetched if "pyodide" in name or "workbench-bundle" in name]


def test_a_page_from_disk_says_why_it_cannot_run(page, site):
    page.goto((site / PLAYGROUND).as_uri())
    expect(page.locator(".findings")).to_contain_text("ilref serve")


def test_completion_and_hover_help_come_from_the_records(page, served):
    page.goto(link(served, source=SQUARE))
    page.locator(".cm-line .k", has_text="mul").hover()
    expect(page.locator(".tip")).to_contain_text(ilref.lookup("mul").summary)
    retype(page, "mul o0", "")
    page.keyboard.type("cmov_lo")
    page.get_by_role("option", name="cmov_logical").click()
    expect(page.locator(".cm-line", has_text="cmov_logical")).to_be_visible()


def test_every_view_and_the_picture_draw(page, served):
    page.goto(link(served, source=SQUARE.replace("end", "add r5, r0, r0\nend"), arguments=SQUARE_INPUTS))
    views = {"Slots": ".slots td.idle", "Compare": ".sides .marked", "Analysis": ".figures dd", "Picture": "canvas"}
    for name, selector in views.items():
        press(page, name)
        expect(page.locator(selector).first).to_be_visible()
    press(page, "Source")
    expect(page.locator(".panel .row", has_text="__kernel void")).to_be_visible()
    page.get_by_label("Language").select_option("glsl")
    expect(page.locator(".panel .row", has_text="void main()")).to_be_visible()
    press(page, "Passes")
    page.get_by_label("Pass", exact=True).select_option("dead")
    expect(page.locator(".removed", has_text="ADD")).to_have_count(4)
    press(page, "ISA")
    page.locator(".toolbar .passes summary").click()
    page.get_by_role("checkbox", name="dead").uncheck()
    expect(page.locator(".panel .row", has_text=ADD)).to_have_count(4)


def test_dropped_machine_code_becomes_a_listing_that_runs(page, url):
    page.goto(link(url, source=BRANCH))
    expect(lane_x(page)).to_have_text(["10", "11", "2", "3"])
    drop(page.locator(".cm-content"), "kernel.bin", ilref.compile(SQUARE).binary)
    expect(page.locator(".cm-content")).to_contain_text("END_OF_PROGRAM")
    page.get_by_label("domain", exact=True).fill("3,1")
    page.get_by_label("i0", exact=True).fill("f32:[[2,3,5]]")
    expect(lane_x(page)).to_have_text(["4", "9", "25"])


def test_text_in_a_link_stays_text(page, served):
    page.goto(
        link(served, source=f"{SQUARE}; {MARKUP}", arguments={MARKUP: MARKUP, "i0": MARKUP}, skip=7, debug=MARKUP)
    )
    expect(page.locator(".findings")).to_contain_text("<img src=x")
    expect(page.locator(".fields")).to_contain_text(MARKUP)
    expect(page.locator(".workbench img[src=x]")).to_have_count(0)


@pytest.mark.parametrize("fault", ["cut short", "swollen"])
def test_a_bad_link_is_explained(page, served, fault):
    page.goto(link(served, source=SQUARE)[:-40] if fault == "cut short" else link(served, source=" " * 20_000_000))
    expect(page.locator(".findings")).to_contain_text("this link is damaged")


def test_the_end_of_a_long_listing_is_coloured_when_it_comes_into_view(page, served):
    lines = ["il_ps_2_0", "dcl_cb cb0[1]", "dcl_output_generic o0", "mov r0, cb0[0]"]
    lines += [*["mad r0, r0.yzwx, r0, cb0[0]"] * 60, "mov o0, r0", "end"]
    page.goto(link(served, source="\n".join(lines)))
    last = page.locator(".panel .row", has_text="MULADD").last
    expect(last).to_be_attached()
    assert last.locator("[data-entry]").count() == 0
    last.scroll_into_view_if_needed()
    expect(last.locator("[data-entry]", has_text="MULADD")).to_be_visible()
