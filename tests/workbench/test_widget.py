import json

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell

import ilref
from ilref.workbench import Workbench
from ilref.workbench.bench import Bench
from ilref.workbench.magic import read_line
from tests.workbench.kernels import SQUARE

DATA = np.array([[2, 3, 5]], np.float32)


def lane_x(result):
    return result["o0"][0, :, 0].tolist()


@pytest.fixture
def workbench():
    return Workbench(SQUARE, domain=(3, 1), i0=DATA)


def test_observers_see_the_isa_and_result_of_the_new_source(workbench):
    seen = []
    workbench.observe(lambda change: seen.append((lane_x(change["new"]), "ADD" in workbench.isa)), "result")
    workbench.source = SQUARE.replace("mul", "add")
    assert seen == [([4, 6, 10], True)]


def test_a_mistake_is_a_diagnostic_and_the_text_is_kept(workbench):
    workbench.source = wrong = SQUARE.replace("mul", "mull")
    assert (workbench.source, workbench.result, workbench.isa) == (wrong, None, "")
    assert [diagnostic.code for diagnostic in workbench.diagnostics] == ["unknown-mnemonic"]


def test_settings_and_arguments_can_be_set(workbench):
    workbench.target = "cayman"
    workbench.bind(i0=DATA + 1)
    assert (workbench.kernel.target, lane_x(workbench.result)) == ("cayman", [9, 16, 36])
    workbench.arguments = {"domain": (1, 1), "i0": DATA[:, :1]}
    assert lane_x(workbench.result) == [4]


def test_a_large_array_stays_in_python_and_is_read_afresh():
    image = np.full((300, 300), 3, np.float32)
    workbench = Workbench(SQUARE, domain=(1, 1), i0=image)
    assert len(json.dumps(workbench.get_state())) < 50_000
    image[0, 0] = 4
    workbench.bind(i0=image)
    assert lane_x(workbench.result) == [16]


def test_an_edit_in_the_browser_reaches_python(workbench):
    state = workbench.get_state()["_snapshot"]["state"] | {"source": SQUARE.replace("mul", "add")}
    state["arguments"] = state["arguments"] | {"domain": "2,1"}
    workbench._handle_custom_msg(
        {"id": "1", "author": "a", "request": json.dumps({"action": "build", "state": state})}, []
    )
    assert (workbench.source, lane_x(workbench.result)) == (state["source"], [4, 6])
    assert workbench.arguments["i0"] is DATA and workbench.arguments["domain"] == (2, 1)


@pytest.mark.parametrize(
    "i0", [DATA, DATA.tolist(), {"data": DATA}, np.zeros((4, 4), np.float32), -np.zeros((4, 4), np.float32)]
)
def test_the_saved_state_gives_the_same_result_without_the_notebook(i0):
    snapshot = Workbench(SQUARE.replace("mul", "add"), domain=(3, 1), i0=i0).get_state()["_snapshot"]
    again = json.loads(Bench().respond(json.dumps({"state": snapshot["state"]})))
    assert again["results"] == json.loads(snapshot["reply"])["results"]


def test_the_magic_binds_variables_and_names_its_workbench():
    shell = InteractiveShell.instance()
    try:
        shell.user_ns["data"] = DATA
        shell.run_line_magic("load_ext", "ilref")
        shell.run_cell_magic("il", """squares -t rv770 domain=3,1 i0=$data 's0={"filter": "nearest"}' -O0""", SQUARE)
        workbench = shell.user_ns["squares"]
    finally:
        InteractiveShell.clear_instance()
    assert (workbench.kernel.target, workbench.optimize, lane_x(workbench.result)) == ("rv770", False, [4, 9, 25])


@pytest.mark.parametrize("line", ["i0=$absent", "one two", "--view nothing", "i0='open", "self=1", "4,1"])
def test_a_wrong_magic_line_is_an_error(line):
    with pytest.raises(ilref.Error, match="bad-request"):
        read_line(line, {})
