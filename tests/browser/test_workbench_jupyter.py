"""The widget in a real JupyterLab, and in a notebook's page of the built manual."""

import nbformat
import numpy as np
from playwright.sync_api import expect

from ilref.workbench.lessons.widgets import solution
from tests.browser.test_workbench import drop, lane_x, replace_source
from tests.browser.test_workbench_work import DOUBLE, npy_of
from tests.workbench.kernels import SQUARE

CELLS = [
    "%load_ext ilref\nimport numpy as np\ndata = np.float32([[2, 3, 5]])",
    f"%%il squares domain=3,1 i0=$data\n{SQUARE}",
    "print('Python sees', squares.result['o0'][0, :, 0].tolist())\nsquares.bind(i0=data * 10)",
]
# The first tutorial as 0.1.0 gave it to its readers, and a workbench that Python makes.
TUTORIAL = [
    "import numpy as np\nfrom ilref.workbench.lessons.tools import check, explore, picture, run\n%load_ext ilref",
    "numbers = np.array([[1, 2, 3, 4, 5, 6, 7, 8]], np.float32)",
    f"%%il square domain=4,1 i0=$numbers\n{SQUARE.strip()}",
    'explore(lambda width: picture(run(square, domain=(width, 1))["o0"][..., 0]), width=range(3, 9))',
    f"%%il answer domain=4,1 i0=$numbers\n{SQUARE.strip()}",
    'check(answer, "first-kernel")',
    f"from ilref.workbench import Workbench\nWorkbench({SQUARE!r}, domain=(2, 1), i0=numbers)",
]


def write_notebook(path, cells):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)


def open_notebook(page, address):
    page.goto(address)
    expect(page.locator("#jp-main-statusbar").get_by_text("| Idle")).to_be_visible()


def choose(page, menu, command):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(f'.lm-Menu-item[data-command="{command}"]').click()


def run_cell(page, text):
    page.locator(".jp-InputArea .cm-line", has_text=text).click()
    page.keyboard.press("Control+Enter")


def test_the_widget_and_python_follow_each_other_in_jupyterlab(page, lab_url, tmp_path):
    write_notebook(tmp_path / "test.ipynb", CELLS)
    open_notebook(page, lab_url("test"))
    run_cell(page, "%load_ext")
    expect(page.locator(".jp-InputPrompt").first).to_have_text("[1]:")
    run_cell(page, "%%il")
    expect(lane_x(page)).to_have_text(["4", "9", "25"])

    # Typed key by key: `a` and `d` are among the notebook's own shortcuts.
    page.locator(".workbench .cm-line", has_text="mul o0").click()
    page.keyboard.press("End")
    page.keyboard.press("Shift+Home")
    page.keyboard.type("add o0, r0, r0")
    expect(lane_x(page)).to_have_text(["4", "6", "10"])
    expect(page.locator(".workbench .panel")).to_contain_text("ADD")
    expect(page.locator(".jp-CodeCell")).to_have_count(len(CELLS))

    run_cell(page, "Python sees")
    expect(page.locator(".jp-OutputArea", has_text="Python sees")).to_contain_text("[4.0, 6.0, 10.0]")
    expect(lane_x(page)).to_have_text(["40", "60", "100"])


def test_undo_after_open_brings_back_the_cells_variables(page, lab_url, tmp_path):
    write_notebook(tmp_path / "test.ipynb", CELLS[:2])
    open_notebook(page, lab_url("test"))
    choose(page, "Run", "runmenu:run-all")
    expect(lane_x(page)).to_have_text(["4", "9", "25"])
    first_line = page.locator(".jp-InputArea .cm-line", has_text="%%il")
    drop(page.locator(".workbench .cm-content"), "double.il", DOUBLE.encode())
    expect(first_line).not_to_contain_text("$data")
    page.locator(".workbench").get_by_role("button", name="Undo").click()
    expect(first_line).to_contain_text("i0=$data")
    expect(lane_x(page)).to_have_text(["4", "9", "25"])


def test_edits_are_saved_with_the_notebook_and_outlast_jupyterlab(page, start_lab, tmp_path):
    write_notebook(path := tmp_path / "test.ipynb", TUTORIAL)
    page.set_viewport_size({"width": 1400, "height": 4000})  # JupyterLab draws only the cells in view.
    lesson, answer, made = (page.locator(".workbench").nth(at) for at in range(3))
    verdict, unsaved = page.locator(".verdict"), page.locator(".lm-TabBar-tab.jp-mod-dirty")

    def save():
        choose(page, "File", "docmanager:save")
        expect(unsaved).to_have_count(0)

    with start_lab() as address:
        open_notebook(page, address("test").replace("/doc/", "/lab/"))
        choose(page, "Run", "runmenu:run-all")
        expect(lane_x(made)).to_have_text(["1", "4"])
        save()
        replace_source(answer, solution("first-kernel"))
        expect(verdict).to_contain_text("That's right")
        expect(unsaved).to_have_count(1)
        page.keyboard.press("Control+s")  # The focus is still in the workbench.
        expect(unsaved).to_have_count(0)

        # The verdict follows the workbench that its cell makes anew.
        run_cell(page, "%%il answer")
        expect(page.locator(".jp-InputPrompt").nth(4)).to_have_text("[8]:")
        expect(answer.locator(".cm-content")).to_have_text(solution("first-kernel").replace("\n", ""))
        replace_source(answer, DOUBLE)
        expect(verdict).to_contain_text("Not yet")
        replace_source(answer, solution("first-kernel"))
        answer.get_by_label("domain", exact=True).fill("2, 1")
        answer.get_by_label("Chip").select_option("cayman")

        drop(lesson.get_by_label("i0", exact=True), "a.npy", npy_of(np.float32([[9, 8, 7, 6]])))
        expect(page.locator(".jp-CodeCell").nth(3)).to_contain_text("This ran before square was last edited")
        replace_source(made, DOUBLE)
        expect(lane_x(made)).to_have_text(["2", "4"])
        expect(verdict).to_contain_text("That's right")
        save()

        choose(page, "Kernel", "kernelmenu:restart")
        with page.expect_response(lambda response: "/restart" in response.url):
            page.locator(".jp-Dialog .jp-mod-accept").click()
        expect(answer.locator(".notices")).to_contain_text("Run this cell again")
        expect(answer.locator(".outputs.stale")).to_be_visible()
        expect(page.locator("[data-figure=verdict] .drawing")).to_have_css("opacity", "0.35")
        save()
        page.goto("about:blank")

    line = "%%il answer domain='2, 1' i0=$numbers -t cayman"
    assert nbformat.read(path, 4).cells[4].source == f"{line}\n{solution('first-kernel').strip()}"
    with start_lab() as address:
        open_notebook(page, address("test"))
        expect(page.get_by_text("This needs Python")).to_have_count(5)
        choose(page, "Run", "runmenu:run-all")
        expect(lane_x(made)).to_have_text(["2", "4"])
        expect(lane_x(lesson)).to_have_text(["81", "64", "49", "36"])
        expect(answer.locator(".cost")).to_contain_text("cayman")
        expect(verdict).to_contain_text("That's right")

        # What is typed in the cell reaches its workbench.
        page.locator(".jp-InputArea .cm-line", has_text="mul o0, r0, r0").first.click()
        page.keyboard.press("End")
        page.keyboard.type("_neg(x)")
        expect(lane_x(lesson)).to_have_text(["-81", "-64", "-49", "-36"])
        page.goto("about:blank")


def test_a_built_notebook_shows_its_result_and_stays_editable(page, site, static):
    first = min((site / "notebooks").glob("*.html"))
    page.goto(f"{static}notebooks/{first.name}")
    workbench = page.locator(".workbench").first
    expect(workbench.locator(".output").first).to_be_visible()
    assert not page.workers

    workbench.locator(".cm-content").click()
    page.keyboard.press("Control+a")
    page.keyboard.insert_text("il_ps_2_0\ndcl_output_generic o0\ndcl_literal l0, 7.25, 0, 0, 0\nmov o0, l0\nend")
    workbench.get_by_role("button", name="Table").click()
    expect(lane_x(workbench).first).to_have_text("7.25")
