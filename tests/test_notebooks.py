"""Runs every tutorial, and tries its exercise. The browser tests drive the widgets."""

import importlib
import json
import re
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import ilref
from ilref import progress
from ilref.spec.prose import DATA
from ilref.workbench import Workbench
from ilref.workbench.figures.exercises import EXERCISES
from ilref.workbench.lessons import tools, widgets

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
# The code of the tutorials as 0.1.0 released them. Users hold copies.
RELEASED = json.loads(Path(__file__).with_name("tutorials-0.1.0.json").read_text(encoding="utf-8"))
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


def complaints(cells):
    outputs = [output for cell in cells for output in cell]
    return [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]


@each_notebook
def test_a_tutorial_and_a_copy_from_0_1_0_run_with_only_the_faults_that_they_teach(path, execute):
    for code in {tuple(code_of(path)), tuple(RELEASED.get(path.stem, code_of(path)))}:
        *cells, report = execute(*code, REPORT)
        assert not complaints(cells)
        assert json.loads(report[0].text) == FAULTS.get(path.name[:2], {})


def follow(execute, number, name, *steps, rest=True):
    """Runs a tutorial, with what the reader does just after the cell of the kernel `name`."""
    code = code_of(next(path for path in NOTEBOOKS if path.name.startswith(number)))
    at = 1 + next(at for at, cell in enumerate(code) if cell.startswith(f"%%il {name} "))
    assert not complaints(execute(*code[:at], *steps[:1], *code[at:] * rest, *steps[1:]))


def test_the_barrier_of_tutorial_12_ends_the_warning_and_leaves_the_next_section_true(execute):
    edit = 'racy.source = racy.source.replace("whileloop", "whileloop\\n    fence_threads_lds")'
    claims = 'assert "data-race" in verdict("endloop") and "No warnings" in verdict("whileloop")'
    follow(execute, "12", "racy", edit, "assert not racy.diagnostics", claims)


def test_the_bank_swizzle_of_tutorial_10_mends_the_listing(execute):
    edit = 'clash.source = clash.source.replace("R2.x", "R2.x VEC_120")'
    follow(execute, "10", "clash", edit, 'assert clash.result["o0"].flatten().tolist() == [2, 7, 0, 0]')


@pytest.mark.parametrize(
    ("number", "name", "step", "claim"),
    [
        ("01", "square", 'it.source = it.source.replace("mul", "add")', '"ADD" in it.isa and o0() == [2, 4, 6, 8]'),
        (
            "01",
            "answer",
            'it.source = it.source.replace("mul o0,", "mul r1, r0, r0\\nadd o0, r1, r0;")',
            '"MULADD" in it.isa',
        ),
        ("02", "who", "", '"R0.x" in it.isa and "vWinCoord" not in it.isa'),
        ("03", "eight", "", 'all(f"R0.xy00, t{n}," in it.isa for n in range(8))'),
        (
            "04",
            "shifted",
            'it.bind(s0={"wrap": "clamp_to_edge"})',
            'o0()[:5] == [10] * 5 and it.isa.count("SAMPLE") == 1',
        ),
        ("04", "shifted", 'it.source = it.source.replace(",unnorm", ""); it.bind(s0={})', "o0()[5:] == [40] * 7"),
        ("05", "through", "", '"INTERP_XY" in it.isa and it.kernel.stats.alu_bundles == 1'),
        ("07", "modified", "", 'it.kernel.stats.alu_ops == 3 and "CLAMP" in it.isa and "-|" in it.isa'),
        (
            "09",
            "split",
            "",
            'all(word in "".join(it.kernel.debug(**given()).lines) for word in ("PUSH", "POP", "JUMP"))',
        ),
        ("08", "packed", "", '"dcl_cb icb[16]" in "".join(it.kernel.source_lines) and "CND" in it.isa'),
        ("09", "factors", "", '"".join(it.kernel.source_lines).count("break_logical") >= 3'),
        ("11", "keeping", 'it.options = "-D N=130"', "it.kernel.stats.scratch > 0 and not it.diagnostics"),
        (
            "17",
            "saxpy",
            "",
            'all(word in "".join(it.kernel.source_lines) for word in ("vAbsTid", "ishl", "mul_ieee"))',
        ),
        ("14", "shader", "", "it.kernel.stats.alu_bundles == 1"),
    ],
)
def test_what_the_prose_tells_the_reader_to_do_or_look_for(execute, number, name, step, claim):
    helpers = f"""it = {name}
from ilref.sim.values import parse_value
o0 = lambda: it.result["o0"][0, :, 0].tolist()
given = lambda: {{key: parse_value(text) for key, text in it.arguments.items()}}"""
    follow(execute, number, name, helpers, step, f"assert {claim}", rest=False)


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


def test_a_long_run_leaves_no_progress_lines_behind(execute):
    slow = """from ilref import progress
from unittest.mock import patch
with patch.object(progress, "_QUIET_SECONDS", -1), progress.Progress() as shown:
    shown.report(0.5)"""
    (outputs,) = execute(slow)
    assert outputs, "it was shown"
    assert not [output for output in outputs if output.get("text") or any(output.get("data", {}).values())]


def test_a_program_that_only_imports_ipykernel_is_no_notebook(capsys, monkeypatch):
    importlib.import_module("ipykernel")
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    with progress.Progress("Building", is_logged=True) as shown:
        shown.report(0.5)
    printed = capsys.readouterr()
    assert (printed.out, printed.err.partition(" after")[0]) == ("", "Building:  50%")


def test_a_reader_s_text_stays_text():
    verdict = tools.check(Workbench("il_ps_2_0\n<img src=x>\nend"), "first-kernel")
    assert "&lt;img src=x&gt;" in verdict.reply["html"]
    assert "<img" not in verdict.reply["html"]


def test_explore_draws_every_choice_and_shows_a_mistake_in_place():
    def listed(mnemonic):
        return tools.listing(ilref.compile(f"il_ps_2_0\ndcl_cb cb0[1]\ndcl_output o0\n{mnemonic} o0, cb0[0]\nend"))

    good, bad = tools.explore(listed, mnemonic=["frc", "frx"]).frames
    assert "FRACT" in good
    assert "unknown-mnemonic" in bad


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
