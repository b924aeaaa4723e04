"""Runs every tutorial, and tries its exercise. The browser tests drive the widgets."""

import json
import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import ilref
from ilref.spec.prose import DATA
from ilref.workbench import Workbench
from ilref.workbench.lessons import tools, widgets
from ilref.workbench.lessons.exercises import EXERCISES

NOTEBOOKS = sorted(DATA.glob("notebooks/*.ipynb"))
# The kernels that are wrong on purpose, by tutorial and variable.
FAULTS = {
    "10": {"clash": ["gpr-port"], "answer": ["gpr-port"]},
    "12": {"racy": ["data-race"], "answer": ["data-race"]},
}
REPORT = """
import json
from ilref.workbench import Workbench
benches = {name: value for name, value in list(globals().items()) if isinstance(value, Workbench) and name[0] != "_"}
codes = {name: sorted({found.code for found in bench.diagnostics}) for name, bench in benches.items()}
print(json.dumps({name: found for name, found in codes.items() if found}))
"""
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_of(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def exercise_in(path):
    """Its name, and the kernel that the reader starts from."""
    *_, answer, check = code_of(path)
    return re.fullmatch(r'check\(answer, "(.*)"\)', check)[1], answer.partition("\n")[2]


@pytest.fixture(scope="module")
def execute():
    """Runs cells in one Jupyter kernel, from an empty namespace, and gives the outputs of each."""
    client = NotebookClient(nbformat.v4.new_notebook(), kernel_name="python3", timeout=120, allow_errors=True)

    def run(*sources):
        client.nb.cells = [nbformat.v4.new_code_cell(source) for source in ("%reset -f", *sources)]
        return [client.execute_cell(cell, index).outputs for index, cell in enumerate(client.nb.cells)][1:]

    client.reset_execution_trackers()
    with client.setup_kernel():
        yield run


@each_notebook
def test_a_tutorial_runs_with_only_the_faults_that_it_teaches(path, execute):
    *cells, report = execute(*code_of(path), REPORT)
    outputs = [output for cell in cells for output in cell]
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]
    assert json.loads(report[0].text) == FAULTS.get(path.name[:2], {})


@each_notebook
def test_a_tutorial_is_stored_clean_and_has_every_part(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert re.match(r"# .*\n\n\*\*[^*]*\?\*\*", notebook.cells[0].source), "it starts from a question"
    for part in ("%%il", "explore(", "confirm("):
        assert part in "".join(code_of(path))


@each_notebook
def test_the_solution_passes_and_the_starting_answer_does_not(path):
    name, start = exercise_in(path)
    answer = Workbench(start)
    verdict = tools.check(answer, name)
    assert "Not yet" in verdict.reply["html"]
    answer.source = widgets.solution(name)
    assert "verdict right" in verdict.reply["html"]


def test_each_exercise_belongs_to_one_tutorial():
    assert sorted(exercise_in(path)[0] for path in NOTEBOOKS) == sorted(EXERCISES)


def test_a_mistake_in_a_cell_shows_no_traceback(execute):
    start = "from ilref.workbench.lessons.tools import confirm, run\n%load_ext ilref"
    *_, bench, used, claim = execute(start, "%%il k\nil_ps_2_0\nmull r0, r0\nend", "run(k)", "confirm('1 is 2', False)")
    assert "unknown-mnemonic" in bench[0].data["text/plain"]
    for (output,), words in ((used, "unknown-mnemonic"), (claim, "no longer holds: 1 is 2")):
        shown = "\n".join(output.traceback)
        assert words in shown
        assert "Traceback" not in shown


def test_a_reader_s_text_stays_text():
    verdict = tools.check(Workbench("il_ps_2_0\n<img src=x>\nend"), "first-kernel")
    assert "&lt;img src=x&gt;" in verdict.reply["html"]
    assert "<img" not in verdict.reply["html"]


def test_explore_draws_every_choice_and_shows_a_mistake_in_place():
    def listed(mnemonic):
        return tools.listing(ilref.compile(f"il_ps_2_0\ndcl_cb cb0[1]\ndcl_output o0\n{mnemonic} o0, cb0[0]\nend"))

    good, bad = tools.explore(listed, mnemonic=["frc", "frx"]).children[-1].children
    assert "FRACT" in good.value
    assert "unknown-mnemonic" in bad.value


@pytest.mark.parametrize(
    ("settings", "reading"),
    [
        ({"point": [1, 1]}, "0.25 × 10 + 0.25 × 20 + 0.25 × 50 + 0.25 × 60 = <output>35<"),
        ({"point": [1.9, 0.1], "filter": "nearest"}, "is 1 × 20 = <output>20<"),
        ({"point": [0, 0.5], "wrap": "repeat"}, "0.5 × 10 + 0.5 × 40 = <output>25<"),
        ({"point": [0, 0.5], "wrap": "clamp_to_border"}, "0.5 × 10 + 0.5 × 0 (the border) = <output>5<"),
        ({"point": [1e300, -np.inf]}, "is 1 × 40 = <output>40<"),
    ],
)
def test_the_sampler_figure_gives_texels_and_weights(settings, reading):
    figure = tools.drag_sampler()
    figure.settings = figure.settings | settings
    assert reading in figure.reply["html"]


@pytest.mark.parametrize("make", [tools.drag_sampler, tools.drag_corners])
def test_a_figure_refuses_a_point_that_is_not_one(make):
    figure = make()
    figure.settings = dict.fromkeys(figure.settings, "here")
    assert figure.reply["diagnostics"][0]["code"] == "bad-request"
