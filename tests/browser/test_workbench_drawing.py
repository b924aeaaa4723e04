"""A pair of shaders is drawn, and a click on the picture debugs that pixel."""

from playwright.sync_api import expect

import ilref
from tests.browser.test_workbench import PLAYGROUND, drop
from tests.browser.test_workbench_work import editor
from tests.containers.shaders import PIXEL, VERTEX


def test_a_click_on_a_drawn_pixel_debugs_its_shader(page, served):
    page.goto(served + PLAYGROUND)
    drop(editor(page), "pair.gsh", ilref.to_gsh(ilref.load(VERTEX), ilref.load(PIXEL)))
    expect(page.get_by_label("shift", exact=True)).to_be_visible()
    page.locator(".outputs canvas").click(position={"x": 60, "y": 100})
    expect(editor(page)).to_contain_text("PIX0")
    expect(page.locator(".debug")).to_contain_text("(60, 100)")


def test_two_files_open_as_a_pair(page, served):
    page.goto(served + PLAYGROUND)
    sources = {"a.vsh": VERTEX, "a.psh": PIXEL}
    files = [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in sources.items()]
    page.locator("input[multiple]").set_input_files(files)
    expect(page.locator(".outputs")).to_contain_text("Click a pixel")
    page.get_by_label("Program").select_option(label="a.psh")
    expect(editor(page)).to_contain_text("PIX0")
