"""A reader's work is never lost: drafts, links from 0.1.0, stopped runs, and files in and out."""

import io
import json
import struct
import zlib
from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import expect

import ilref
from tests.browser.test_workbench import PLAYGROUND, drop, lane_x, link, press, replace_source, retype
from tests.workbench.kernels import ENDLESS, RUNAWAY_INPUTS, SQUARE, SQUARE_INPUTS

FIRST_TUTORIAL = "notebooks/01-your-first-kernel.html"
DOUBLE, COPY = SQUARE.replace("mul", "add"), SQUARE.replace("mul o0, r0, r0", "mov o0, r0")


def editor(place):
    return place.locator(".cm-content")


def store(page, url, name, suffix, state):
    """Leaves a draft as 0.1.0 did."""
    page.goto(f"{url}index.html")
    page.evaluate(
        "pair => localStorage.setItem(...pair)", [f"ilref:{urlsplit(url + name).path}{suffix}", json.dumps(state)]
    )


def download(page, label):
    if not page.get_by_label(label).is_visible():
        page.locator(".save summary").click()
    with page.expect_download() as started:
        page.get_by_label(label).click()
    return started.value.path().read_bytes()


def test_two_workbenches_that_start_alike_keep_their_own_drafts(page, served):
    page.goto(served + FIRST_TUTORIAL)
    lesson, answer = page.locator(".workbench").first, page.locator(".workbench").last
    expect(page.locator(".workbench")).to_have_count(2)
    replace_source(answer, COPY)
    replace_source(lesson, DOUBLE)
    page.reload()
    expect(editor(lesson)).to_contain_text("add o0")
    expect(editor(answer)).to_contain_text("mov o0")
    press(lesson, "Reset")
    page.reload()
    expect(editor(lesson)).to_contain_text("mul o0")
    expect(editor(answer)).to_contain_text("mov o0")


def test_a_link_leaves_the_readers_own_draft_alone(page, served):
    page.goto(served + PLAYGROUND)
    replace_source(page, DOUBLE)
    page.goto(link(served, source=SQUARE))
    expect(editor(page)).to_contain_text("mul o0")
    press(page, "Slots")
    retype(page, "mul o0", "sub o0, r0, r0")
    page.wait_for_url("**/*#draft=*")
    page.reload()
    expect(editor(page)).to_contain_text("sub o0")
    page.goto(served + PLAYGROUND)
    expect(editor(page)).to_contain_text("add o0")
    page.get_by_label("Open another draft").select_option(index=1)
    expect(editor(page)).to_contain_text("sub o0")


def test_two_tabs_keep_their_own_drafts(page, served):
    tabs = {"add o0": page, "mov o0": page.context.new_page()}
    for tab in tabs.values():
        tab.goto(served + PLAYGROUND)
        expect(editor(tab)).to_be_visible()
    for text, tab in tabs.items():
        replace_source(tab, SQUARE.replace("mul o0", text))
    for text, tab in tabs.items():
        tab.reload()
        expect(editor(tab)).to_contain_text(f"{text}, r0, r0")


def test_an_edited_example_shows_its_edit_on_every_return(page, served):
    address = f"{served}reference/instruction/mul.html"
    page.goto(address)
    press(page, "Edit and run")
    retype(page, "mul o0", "add o0, cb0[0], cb0[1]")
    for come_back in (
        page.reload,
        page.reload,
        lambda: (page.goto(served), page.go_back()),
        lambda: page.goto(address),
    ):
        come_back()
        expect(lane_x(page)).to_have_text(["5.5"])
        expect(page.get_by_text("Edited", exact=True)).to_be_visible()
    press(page, "Close")
    expect(page.get_by_role("button", name="Show your edit")).to_be_visible()


def test_links_and_drafts_from_before_versions_keep_their_meaning(page, served):
    """A bare list was floats, even where the kernel adds integers."""
    source = "il_ps_2_0\ndcl_cb cb0[1]\ndcl_output_generic o0\niadd o0, cb0[0], cb0[0]\nend"
    state = {"source": source, "format": "hex", "arguments": {"domain": "1,1", "cb0": "[1,2,3,4]"}}
    store(page, served, PLAYGROUND, "", state)
    for address in (served + PLAYGROUND, link(served, **state)):
        page.goto(address)
        expect(page.get_by_label("cb0", exact=True)).to_have_value("f32:[1,2,3,4]")
        expect(lane_x(page)).to_have_text([f"0x{2 * 0x3F800000:08X}"])


def test_a_draft_from_before_versions_is_found_even_if_its_example_has_changed(page, served):
    draft = {"source": DOUBLE, "arguments": SQUARE_INPUTS}
    store(page, served, FIRST_TUTORIAL, f":,isa,domain,i0,{SQUARE}", draft)
    store(page, served, "reference/instruction/add.html", ":cypress,,domain,gone", draft | {"source": COPY})
    page.goto(served + FIRST_TUTORIAL)
    expect(lane_x(page.locator(".workbench").last)).to_have_text(["4", "6", "10"])
    page.goto(served + PLAYGROUND)
    page.get_by_label("Open another draft").select_option(label="add · mov o0, r0")
    expect(lane_x(page)).to_have_text(["2", "3", "5"])


def test_storage_that_refuses_a_draft_is_no_secret(page, served):
    page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError'); }")
    page.goto(served + PLAYGROUND)
    replace_source(page, DOUBLE)
    expect(page.locator(".notices")).to_contain_text("will not outlast this page")


def test_a_run_that_was_stopped_still_has_its_inputs_and_settings(page, served):
    stopped = {"diagnostics": [{"severity": "error", "code": "stopped", "message": "the kernel was stopped"}]}

    def stop_runaways(route):
        request = route.request.post_data_json
        is_runaway = request["action"] == "build" and "2000000000" in route.request.post_data
        route.fulfill(json=stopped) if is_runaway else route.continue_()

    page.route(f"{served}workbench", stop_runaways)
    page.goto(link(served, source=ENDLESS, arguments=RUNAWAY_INPUTS))
    expect(page.get_by_label("groups", exact=True)).to_have_value("1")
    expect(page.get_by_label("Chip")).to_be_visible()
    expect(page.locator(".findings")).to_contain_text("was stopped")
    page.get_by_label("max_iterations").fill("10")
    expect(page.locator(".findings")).to_contain_text("endless-loop")


def test_everything_can_be_copied_and_downloaded(page, served):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(link(served, source=SQUARE, arguments={"domain": "300,1", "i0": "f32:arange(1,300)"}))
    expect(lane_x(page)).to_have_count(64)
    kernel, squares = ilref.compile(SQUARE), np.arange(300.0) ** 2
    assert download(page, "Download Source as .il").decode() == SQUARE
    assert download(page, "Download Listing as .isa").decode() == kernel.isa
    assert download(page, "Download Machine code as .bin") == kernel.binary
    assert np.array_equal(np.load(io.BytesIO(download(page, "Download o0 as .npy")))[0, :, 0], squares)
    assert np.array_equal(np.loadtxt(io.BytesIO(download(page, "Download o0 as .csv")), delimiter=",")[:, 0], squares)
    png = download(page, "Download o0 as .png")
    assert png[1:4] == b"PNG" and struct.unpack(">II", png[16:24]) == (300, 1)
    for label, start in (
        ("Copy o0", "0,0,0,0"),
        ("Copy Machine code", f"0x{struct.unpack_from('<I', kernel.binary)[0]:08X},"),
    ):
        page.get_by_label(label).click()
        expect(page.get_by_label(label)).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()").startswith(start)


def png_of(rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = struct.pack(">IIBBBBB", len(rows[0]) // 3, len(rows), 8, 2, 0, 0, 0)
    data = zlib.compress(b"".join(bytes([0, *row]) for row in rows))
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (b"IHDR" + header, b"IDAT" + data, b"IEND")))


def npy_of(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_an_array_or_a_picture_can_be_dropped_on_an_input(page, url):
    page.goto(link(url, source=COPY, arguments=SQUARE_INPUTS))
    expect(lane_x(page)).to_have_text(["2", "3", "5"])
    box = page.get_by_label("i0", exact=True)
    drop(box, "a.npy", npy_of(np.float32([[7, 8, 9]])))
    expect(lane_x(page)).to_have_text(["7", "8", "9"])
    drop(box, "cut.npy", npy_of(np.float32([[7, 8, 9]]))[:-4])
    expect(page.locator(".findings")).to_contain_text("not a .npy file")

    drop(editor(page), "two.png", png_of([[255, 0, 0], [51, 0, 0]]), "image/png")
    expect(box).to_have_value("<two.png, 1×2>")
    expect(page.locator(".output canvas")).to_be_visible()
    press(page, "Table")
    page.reload()
    expect(lane_x(page)).to_have_text(["1", "0.2"])
