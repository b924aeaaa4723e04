"""What the workbench shows is true, on the screen and on paper."""

import re
import shutil
import subprocess
import sys

from playwright.sync_api import expect

import ilref
from ilref.workbench.lessons.widgets import solution
from tests.browser.conftest import unavailable
from tests.browser.test_workbench import PLAYGROUND, drop, lane_x, link, press, replace_source, retype
from tests.browser.test_workbench_work import DOUBLE, FIRST_TUTORIAL, editor
from tests.containers.test_containers import gsh
from tests.workbench.kernels import BRANCH, SQUARE, SQUARE_INPUTS


def test_a_container_opens_for_its_own_chip_and_with_every_program(page, served):
    shaders = [ilref.compile(source, "rv770").binary for source in (SQUARE, DOUBLE)]
    page.goto(link(served, source=SQUARE, target="cayman"))
    expect(page.locator(".cost")).to_contain_text("cayman")
    drop(editor(page), "pair.gsh", gsh(*((7, shader) for shader in shaders), (1, b"")))
    expect(editor(page)).to_contain_text("EXP_DONE")
    expect(page.locator(".cost")).not_to_contain_text("cayman")
    page.get_by_label("i0", exact=True).fill("f32:[[2,3,5]]")
    expect(lane_x(page)).to_have_text(["4", "9", "25"])

    page.get_by_label("Program").select_option(label="pixel1")
    expect(editor(page)).to_contain_text("ADD")
    page.get_by_label("Program").select_option(label="pixel0")
    expect(lane_x(page)).to_have_text(["4", "9", "25"])


def test_a_pasted_kernels_run_comments_replace_the_starting_inputs(page, served):
    command = [sys.executable, "-m", "ilref", "lookup", "mad", "--example"]
    page.goto(served + PLAYGROUND)
    replace_source(page, subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    expect(lane_x(page)).to_have_text(["7"])  # 2 × 3 + 1.
    page.get_by_label("cb0", exact=True).fill("f32:[[4,0,0,0],[3,0,0,0],[1,0,0,0]]")
    retype(page, "mad_ieee o1", "mov o1, cb0[0]")
    expect(lane_x(page)).to_have_text(["13"])


def test_a_figure_that_cannot_follow_an_edit_says_so(page, served):
    page.goto(served + FIRST_TUTORIAL)
    lesson, figure = page.locator(".workbench").first, page.locator(".cell_output", has=page.locator(".explorer"))
    expect(page.locator(".workbench")).to_have_count(2)
    replace_source(lesson, DOUBLE)
    expect(figure).to_contain_text("This shows the original square")
    expect(page.locator(".cell_output", has=page.locator(".verdict"))).not_to_contain_text("the original")
    press(lesson, "Reset")
    expect(page.locator(".outdated")).to_have_count(0)


def test_a_verdict_that_cannot_be_renewed_is_dimmed_until_it_can(page, served):
    page.goto(served + FIRST_TUTORIAL)
    expect(page.locator(".workbench")).to_have_count(2)
    answer, verdict = page.locator(".workbench").last, page.locator("[data-figure=verdict] .drawing")
    replace_source(answer, solution("first-kernel"))
    expect(verdict).to_contain_text("That's right")
    page.route("**/workbench", lambda route: route.abort())
    replace_source(answer, DOUBLE)
    expect(verdict).to_have_css("opacity", "0.35")
    page.unroute("**/workbench")
    press(answer, "Slots")
    expect(verdict).to_contain_text("Not yet")
    expect(verdict).to_have_css("opacity", "1")


def test_a_tutorials_sliders_need_no_large_script(page, served):
    """Fetching and starting ipywidgets' manager kept them waiting for seconds."""
    page.goto(served + FIRST_TUTORIAL)
    page.get_by_role("slider").first.press("End")
    expect(page.locator(".explorer td").last).to_have_text("64")
    sizes = page.evaluate("performance.getEntriesByType('resource').map(each => each.decodedBodySize)")
    assert sum(sizes) < 1_000_000


def test_a_breakpoint_stays_with_its_line(page, served):
    page.goto(link(served, source=BRANCH, view="debug", debug={"lines": [8]}))
    marked = page.locator(".cm-line.breakpoint")
    expect(marked).to_contain_text("iadd")
    retype(page, "mov r0.x", "; two\n; more\nmov r0.x, vAbsTidFlat.x")
    press(page, "Run to a breakpoint")
    expect(page.locator(".cm-line.current")).to_contain_text("iadd")
    marked.click()
    page.keyboard.press("Control+Shift+k")
    expect(editor(page)).not_to_contain_text("iadd")
    expect(marked).to_have_count(0)


def test_the_work_item_in_the_box_is_the_one_shown(page, served):
    page.goto(link(served, source=BRANCH, view="debug"))
    page.get_by_label("Work-item").fill("999")
    expect(page.locator(".debug")).to_contain_text("Registers of work-item 3")
    expect(page.get_by_label("Work-item")).to_have_value("3")


def test_the_example_of_a_missing_binding_still_misses_it(page, served):
    page.goto(f"{served}reference/diagnostic/missing-binding.html")
    press(page, "Edit and run")
    expect(page.locator(".findings")).to_contain_text("add g=i32:zeros(2,4)")
    page.get_by_label("Bind something else").select_option("g")
    expect(lane_x(page)).to_have_text(["0", "1"])


def test_a_listing_is_offered_only_what_applies_to_it(page, served):
    page.goto(link(served, source=ilref.compile(SQUARE).isa, arguments=SQUARE_INPUTS, view="ir"))
    expect(lane_x(page)).to_have_text(["4", "9", "25"])
    expect(page.get_by_label("View").locator("button")).to_have_text(["ISA", "Slots", "Source", "Analysis", "Debug"])
    unfit = [page.get_by_label("Optimise"), page.locator(".passes"), page.get_by_label("What the simulator runs")]
    for control in unfit:
        expect(control).to_be_hidden()
    replace_source(page, SQUARE)
    for control in unfit:
        expect(control).to_be_visible()


def test_paper_gets_whole_listings_and_no_controls(page, served):
    if not shutil.which("pdftotext"):
        unavailable("there is no pdftotext: install poppler-utils")
    steps = "".join(f"sin_vec r0, r0 ; step {number}\n" for number in range(150))
    page.goto(link(served, source=SQUARE.replace("mul o0", f"{steps}mul o0"), arguments=SQUARE_INPUTS))
    expect(lane_x(page)).to_have_count(3)
    text = subprocess.run(["pdftotext", "-", "-"], input=page.pdf(), capture_output=True, check=True).stdout.decode()
    assert re.findall(r"step (\d+)", text) == [str(number) for number in range(150)]
    assert "END_OF_PROGRAM" in text
    assert not re.search("Share|Reset|Slots|Optimise|Picture", text)


def test_a_pasted_kernels_inputs_are_not_cut_to_the_starting_domain(page, served):
    page.goto(served + PLAYGROUND)
    replace_source(page, f"; run: i0=f32:[[1,2,3,4,5,6]]\n{SQUARE}")
    expect(lane_x(page)).to_have_text(["1", "4", "9", "16", "25", "36"])


def test_bare_machine_code_that_fits_another_chip_says_so(page, served):
    page.goto(served + PLAYGROUND)
    drop(editor(page), "kernel.bin", ilref.compile(SQUARE, "rv770").binary)
    expect(page.locator(".notices")).to_contain_text("it fits rv770 and the Wii U (latte): choose that chip")
    page.get_by_label("Chip").first.select_option("rv770")
    drop(editor(page), "kernel.bin", ilref.compile(SQUARE, "rv770").binary)
    expect(editor(page)).to_contain_text("EXP_DONE")
    expect(page.locator(".notices")).not_to_contain_text("it fits")
