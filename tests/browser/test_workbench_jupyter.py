"""The widget in a real JupyterLab, and in a notebook's page of the built manual."""

import nbformat
from playwright.sync_api import expect

from tests.browser.test_workbench import lane_x
from tests.workbench.kernels import SQUARE

CELLS = [
    "%load_ext ilref\nimport numpy as np\ndata = np.float32([[2, 3, 5]])",
    f"%%il squares domain=3,1 i0=$data\n{SQUARE}",
    "print('Python sees', squares.result['o0'][0, :, 0].tolist())\nsquares.bind(i0=data * 10)",
]


def run_cell(page, text):
    page.locator(".jp-InputArea .cm-line", has_text=text).click()
    page.keyboard.press("Control+Enter")


def test_the_widget_and_python_follow_each_other_in_jupyterlab(page, lab_url, tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "test.ipynb")
    page.goto(lab_url("test"))
    expect(page.locator("#jp-main-statusbar").get_by_text("| Idle")).to_be_visible()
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
