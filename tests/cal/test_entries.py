import ctypes
import inspect

import pytest

import ilref
from ilref import cal
from ilref.cal.abi import FUNCTIONS
from ilref.examples import run_python_example
from ilref.spec import store

HOST = store.records("host")
EXAMPLES = {example["title"]: example for record in HOST.values() for example in record["python_examples"]}


@pytest.mark.parametrize("title", EXAMPLES)
def test_an_example_prints_what_it_says(title):
    run_python_example(EXAMPLES[title])


@pytest.mark.parametrize(
    ("asked", "name"),
    [
        ("calresmap", "calResMap"),
        ("r = calResMap((CALvoid**)&p, &pitch, res, 0);", "calResMap"),
        ("CALresult r = calInit();", "calInit"),
        ("CAL_FORMAT_UBYTE_4", "CAL_FORMAT_UNORM_INT8"),
        ("CAL_RESULT_BAD_HANDLE", "CALresult"),
        ("PFNCALRESCREATE2D", "calResCreate2D"),
        (";ARGSTART:__OpenCL_f_kernel", "ARGSTART"),
        ("indexof", "indexof"),
        ("pitch", "pitch"),
        ("call 3", "call"),
    ],
)
def test_lookup_finds_it(asked, name):
    assert ilref.lookup(asked).name == name


def test_python_has_each_function_with_the_arguments_of_its_record():
    assert {name for name in dir(cal) if name.startswith("cal")} == FUNCTIONS.keys()
    for name, record in FUNCTIONS.items():
        rows = record.get("arguments", [])
        counts = {row.get("count") for row in rows}
        taken = [row["name"] for row in rows if not row.get("out") and row["name"] not in counts]
        assert list(inspect.signature(getattr(cal, name)).parameters) == taken


def test_sizes_and_numbers_are_those_of_the_released_interface():
    """As a C compiler gives them for CAL 1.4's own headers, on x86-64."""
    sizes = {"CALdeviceattribs": 112, "CALdevicestatus": 72, "CALfuncInfo": 76, "CALprogramGrid": 32}
    sizes |= {"CALprogramGridArray": 16, "CALdomainparam": 384, "CALdeviceinfo": 16}
    assert {name: ctypes.sizeof(getattr(cal, name)) for name in sizes} == sizes
    assert (cal.CAL_FORMAT_FLOAT_4, cal.CAL_FORMAT_INT_1, cal.CAL_FORMAT_32BIT_TYPELESS) == (13, 20, 35)
    assert (cal.CAL_TARGET_CAYMAN, cal.CAL_RESULT_BUSY, cal.CAL_EXT_SAMPLER_PARAM) == (15, 9, 0x1008)
