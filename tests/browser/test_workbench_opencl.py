"""OpenCL C, its IL and its ISA in three panes."""

from playwright.sync_api import expect

from tests.browser.test_workbench import PLAYGROUND, drop, lane_x
from tests.browser.test_workbench_jupyter import open_notebook, run_cell, write_notebook
from tests.browser.test_workbench_work import editor
from tests.workbench.test_opencl import SUM

SOURCE = SUM + "// run: global_size=1 p=i32:[5,6,7] n=3\n"


def opened(page, url):
    page.goto(url + PLAYGROUND)
    drop(editor(page), "sum.cl", SOURCE.encode())
    expect(page.locator(".finding.error")).to_contain_text("line 7")
    page.get_by_label("Build options").fill("-D SCALE=2")
    expect(page.locator(".outputs td").first).to_have_text("36")


def test_pointing_at_any_pane_lights_the_other_two(page, url):
    opened(page, url)
    c, il, isa = (page.locator(f"{pane} .lit") for pane in (".source", ".il", ".beside"))
    page.locator(".cm-line", has_text="p[0] = total").click()
    expect(il.last).to_contain_text("uav_raw_store")
    expect(isa.last).to_contain_text("STORE_RAW")
    page.locator(".il .row", has_text="uav_raw_load").hover()
    expect(c).to_contain_text("total += p[k]")
    expect(isa.filter(has_text="VFETCH")).to_have_count(1)
    page.locator(".beside .row", has_text="STORE_RAW").hover()
    expect(c).to_contain_text("p[0] = total")
    expect(il).to_contain_text("uav_raw_store")


def test_the_parser_is_fetched_only_for_c_and_gcn_says_what_it_needs(page, static):
    fetched = []
    page.context.on("request", lambda request: fetched.append(request.url.rpartition("/")[2]))
    page.goto(static + PLAYGROUND)
    expect(page.locator(".outputs td").first).to_have_text("2")
    assert "packages.zip" in fetched and "pycparser.zip" not in fetched
    drop(editor(page), "a.cl", b"__kernel void k(__global float *p) { p[get_global_id(0)] = exp2(3.0f); }")
    expect(page.locator(".outputs td").first).to_have_text("8")
    assert fetched.count("pycparser.zip") == 1
    page.get_by_label("Chip").select_option("tahiti")
    expect(page.locator(".panel")).to_contain_text("ilref serve")


def test_a_link_keeps_the_kernel_and_the_options(page, served):
    opened(page, served)
    page.get_by_label("Kernel", exact=True).select_option("ones")
    expect(page.locator(".outputs code")).to_have_text("q")
    page.get_by_role("button", name="Share").click()
    link = page.get_by_label("Link to this workbench")
    expect(link).to_be_visible()
    other = page.context.new_page()
    other.goto(link.input_value())
    expect(other.locator(".outputs code")).to_have_text("q")
    expect(other.get_by_label("Build options")).to_have_value("-D SCALE=2")


def test_the_debugger_stops_at_a_line_of_c(page, served):
    opened(page, served)
    page.get_by_role("button", name="Debug").click()
    expect(page.locator(".variables")).to_be_visible()
    page.locator(".cm-lineNumbers").get_by_text("6", exact=True).click()
    total = page.locator(".variables tr", has_text="total").locator("td")
    for value in ("5", "11"):
        page.get_by_label("Run to a breakpoint").click()
        expect(total).to_have_text(value)
    expect(page.locator(".cm-line.current")).to_contain_text("total += p[k]")
    expect(page.locator(".il .current", has_text="uav_raw_load")).to_be_visible()


def test_compare_shows_gcn_beside_vliw_even_on_a_phone(page, served):
    page.set_viewport_size({"width": 380, "height": 800})
    opened(page, served)
    page.get_by_role("button", name="Compare").click()
    page.locator(".panel").get_by_label("Chip").select_option("tahiti")
    expect(page.locator(".sides > div").last).to_contain_text("ilref does not run it")
    expect(page.locator(".sides > div").last).to_contain_text("s_endpgm")
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_cell_gets_the_chosen_kernel_and_options(page, lab_url, tmp_path):
    write_notebook(tmp_path / "c.ipynb", ["%load_ext ilref", f"%%il -D SCALE=2\n{SOURCE}"])
    open_notebook(page, lab_url("c"))
    run_cell(page, "%load_ext")
    expect(page.locator(".jp-InputPrompt").first).to_have_text("[1]:")
    run_cell(page, "%%il")
    expect(page.locator(".outputs td").first).to_have_text("36")
    expect(page.locator(".il-rows")).to_contain_text("uav_raw_store")
    page.get_by_label("Build options").fill("-D SCALE=3")
    expect(page.locator(".outputs td").first).to_have_text("54")
    page.get_by_label("Kernel", exact=True).select_option("ones")
    expect(page.locator(".jp-InputArea").last).to_contain_text("%%il -D SCALE=3 --kernel ones")


def test_an_example_s_port_opens_with_its_inputs(page, url):
    page.goto(url + "reference/instruction/mul.html")
    wanted = page.locator(".il-example .result td").first.inner_text()
    page.get_by_role("button", name="Open in the playground").first.click()
    expect(editor(page)).to_contain_text("__kernel void")
    expect(page.locator(".outputs td").first).to_have_text(wanted)
    expect(page.locator(".il-rows")).to_contain_text("uav_raw_store")


def test_the_source_view_runs_its_port_in_a_new_tab(page, served):
    page.goto(served + PLAYGROUND)
    page.get_by_role("button", name="Source", exact=True).click()
    with page.context.expect_page() as opening:
        page.get_by_role("button", name="Run the port").click()
    expect(editor(opening.value)).to_contain_text("read_imagef")
    expect(lane_x(opening.value)).to_have_text(["2", "4", "-3", "-4"])
