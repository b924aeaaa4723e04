"""One slip loses nothing: a file opened over a draft, Reset, the editor's undo, or a paste over a binary's text."""

import base64
import struct

from playwright.sync_api import expect

import ilref
from tests.browser.test_workbench import PLAYGROUND, drop, lane_x, link, press, replace_source, retype
from tests.browser.test_workbench_work import DOUBLE, editor
from tests.containers.test_containers import gsh
from tests.workbench.kernels import SQUARE

DRAFTS = "Open another draft"
FROM_TABLE = "il_ps_2_0\ndcl_cb cb2[1]\ndcl_output_generic o0\nmov o0, cb2[0]\nend\n"


def start_work(page, served):
    page.goto(served + PLAYGROUND)
    replace_source(page, DOUBLE)
    page.get_by_label("i0", exact=True).fill("f32:[[5,6,7,8]]")
    expect(lane_x(page)).to_have_text(["10", "12", "14", "16"])


def test_a_draft_outlasts_the_files_that_are_opened_over_it(page, served):
    start_work(page, served)
    for name, text in (("square.il", SQUARE), ("data.csv", "1,2,3")):
        drop(editor(page), name, text.encode())
        expect(editor(page)).to_contain_text(text[-20:].split("\n")[0])
        expect(page.locator(".opening")).to_have_count(0)
    page.reload()
    expect(page.get_by_label(DRAFTS).locator("option")).to_have_count(2)  # A file that was only looked at makes none.
    page.get_by_label(DRAFTS).select_option(index=1)
    expect(lane_x(page)).to_have_text(["10", "12", "14", "16"])


def test_reset_can_be_undone_until_the_next_edit(page, served):
    start_work(page, served)
    page.get_by_role("button", name="Reset").dblclick()
    expect(lane_x(page)).to_have_text(["2", "4", "-3", "-4"])
    press(page, "Undo")
    page.reload()
    expect(lane_x(page)).to_have_text(["10", "12", "14", "16"])
    press(page, "Reset")
    retype(page, "mov o0", "mov o0, r1")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)


def test_each_of_a_files_programs_keeps_its_own_text(page, served):
    shaders = [ilref.compile(source, "rv770").binary for source in (SQUARE, DOUBLE)]
    page.goto(served + PLAYGROUND)
    drop(editor(page), "pair.gsh", gsh(*((7, shader) for shader in shaders), (1, b"")))
    page.get_by_label("Program").select_option(label="pixel1")
    replace_source(page, "; a slip")
    for _ in range(3):
        page.keyboard.press("Control+z")
    expect(editor(page)).to_contain_text("ADD")

    # An edit counts as work even while another program is shown.
    replace_source(page, "; mine")
    page.get_by_label("Program").select_option(label="pixel0")
    drop(editor(page), "square.il", SQUARE.encode())
    press(page, "Undo")
    page.get_by_label("Program").select_option(label="pixel1")
    expect(editor(page)).to_have_text("; mine")


def test_a_binarys_tables_come_back_with_its_text(page, served):
    table = base64.b64encode(struct.pack("<4f", 7, 0, 0, 0)).decode()
    page.goto(
        link(served, version=2, source=FROM_TABLE, carried={"tables": {"cb2": table}}, arguments={"domain": "1,1"})
    )
    expect(lane_x(page)).to_have_text(["7"])
    replace_source(page, FROM_TABLE.replace("mov o0,", "add o0, cb2[0],"))
    expect(lane_x(page)).to_have_text(["2"])
    page.keyboard.press("Control+z")
    expect(lane_x(page)).to_have_text(["7"])
    replace_source(page, FROM_TABLE.replace("mov o0,", "add o0, cb2[0],"))
    press(page, "Keep them")
    expect(lane_x(page)).to_have_text(["14"])
