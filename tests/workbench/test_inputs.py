"""Which inputs a workbench runs on: those of `%%il`, of an opened file, and of a link from 0.1.0."""

import base64
import struct

import numpy as np
import pytest

import ilref
from ilref.il.format import to_tokens
from ilref.workbench.widget import CellWorkbench
from tests.containers.test_containers import ADD_TABLE, cal_image, elf
from tests.workbench.kernels import BRANCH, SQUARE

DATA = np.float32([[2, 3, 5], [7, 8, 9]])


@pytest.mark.parametrize(
    "given", [{"io": DATA}, {"i1": DATA}, {"cb0": DATA}, {"i0": DATA, "domian": "3,1"}, {"i0": DATA, "s1": "{}"}]
)
def test_a_misspelt_binding_in_a_cell_is_an_error(given):
    workbench = CellWorkbench(SQUARE, **given)
    assert workbench.result is None
    assert workbench.diagnostics[0].message == f"the kernel has nothing called {list(given)[-1]}"


def test_a_cell_may_bind_what_an_exercise_has_yet_to_use():
    assert CellWorkbench(SQUARE, i0=DATA, i1=DATA).result["o0"][0, 0, 0] == 4


@pytest.mark.parametrize(
    ("given", "shape"),
    [
        ({"i0": DATA}, (2, 3)),
        ({"i0": DATA[0]}, (1, 3)),
        ({"i0": "f32:ones(5,7,4)"}, (5, 7)),
        ({"i0": {"data": DATA}}, (2, 3)),
        ({"i0": DATA, "o0": np.zeros((1, 2, 4), np.float32)}, (1, 2)),
        ({"i0": DATA, "domain": "1,2"}, (2, 1)),
    ],
)
def test_a_missing_domain_comes_from_the_inputs_shape(given, shape):
    assert CellWorkbench(SQUARE, **given).result["o0"].shape == (*shape, 4)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("cb0", "[1, 2]", "f32:[1, 2]"),
        ("input", " zeros(4)", "f32:zeros(4)"),
        ("cb0", "1,2,3,4", "i32:[1,2,3,4]"),
        ("g", "[1,2],[3,4.5]", "f32:[[1.0,2.0],[3.0,4.5]]"),
        ("i0", '{"data": [[1, 2]], "type": "2d"}', '{"data":"i32:[[1,2]]","type":"2d"}'),
        *[(name, same, same) for name, same in (("i0", "u32:[1]"), ("groups", "4,1"), ("n", "3"), ("g", "[1,"))],
        ("v1", "(0,0),(0,1),(1,1)", "(0,0),(0,1),(1,1)"),
    ],
)
def test_an_old_value_gets_its_type_written_out(ask, name, old, new):
    reply = ask(action="upgrade", state={"source": f"; run: {name}={old} x=1\n{BRANCH}", "arguments": {name: old}})
    assert reply["arguments"] == {name: new}
    assert reply["source"] == f"; run: {name}={new} x=1\n{BRANCH}"


def test_a_dropped_file_stands_only_behind_its_own_text(ask):
    """A cell's first line may be edited by hand, while its metadata still holds the file."""
    files = {"i0": {"width": 1, "data": base64.b64encode(bytes([255] * 4)).decode()}}
    for text, square in (("<white.png>", "1"), ("f32:[[3]]", "9")):
        reply = ask(state={"source": SQUARE, "arguments": {"i0": text}, "files": files})
        assert reply["results"][0]["rows"][0][1] == square


def test_an_old_link_keeps_the_domain_that_it_left_out(ask):
    reply = ask(action="upgrade", state={"source": SQUARE, "arguments": {"i0": "f32:[[1]]"}})
    assert reply["arguments"]["domain"] == "4,2"


def test_an_old_link_still_binds_an_opencl_kernel_by_hand(ask):
    given = {"cb1": "i32:[[0,0,0,0],[3,0,0,0]]", "cb2": "i32:[0,20,0,0]", "uav0": "i32:[0]"}
    upgraded = ask(action="upgrade", state={"source": ADD_TABLE, "arguments": given})
    assert ask(state=upgraded)["results"][0]["rows"] == [["0", "23"]]


@pytest.mark.parametrize("is_compiled", [False, True])
def test_an_opened_opencl_binary_keeps_its_table_and_its_arguments_names(ask, is_compiled):
    entries = [(10, to_tokens(ADD_TABLE))] + [(9, ilref.compile(ADD_TABLE, "cypress").binary)] * is_compiled
    image, table = cal_image(*entries), struct.pack("<4i", 10, 20, 30, 40)
    names = b"\0__OpenCL_add_kernel\0__OpenCL_2_global\0"
    symbols = bytes(16) + struct.pack("<3I2BH", 1, 0, len(image), 2, 0, 1) + struct.pack("<3I2BH", 21, 0, 16, 1, 0, 4)
    parts = [(b".text", 1, image, 0), (b".strtab", 3, names, 0), (b".symtab", 2, symbols, 2), (b".rodata", 1, table, 0)]
    (program,) = ask(action="open", data=base64.b64encode(elf(parts)).decode(), target="rv770")["programs"]
    state = {"source": program["source"], "carried": program}
    assert [name for name, *_ in ask(state=state)["fields"]] == ["global_size", "out", "n"]
    reply = ask(state=state | {"arguments": {"global_size": "1", "out": "i32:[0]", "n": "3"}})
    assert reply["results"][0]["rows"] == [["0", "23"]]
