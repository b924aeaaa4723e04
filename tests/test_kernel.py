"""The public functions, given what a caller might pass by mistake, and programs at the limits."""

import gc
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest

import ilref
from ilref.ir.interpreter_limits import uncollected
from tests.kernels import ENGINES, LEVELS, compute, pixel, resource, rows

pytestmark = pytest.mark.filterwarnings("error")
DOUBLE = compute(2, "iadd g[vAbsTidFlat.x], g[vAbsTidFlat.x], g[vAbsTidFlat.x]")


def doubling(levels, body):
    functions = "".join(f"func {n}\ncall {n + 1}\ncall {n + 1}\nret\nendfunc\n" for n in range(levels))
    return f"call 0\nmov o0, r0\nendmain\n{functions}func {levels}\n{body}\nret\nendfunc"


@pytest.mark.parametrize("function", [ilref.compile, ilref.assemble, ilref.disassemble, ilref.load])
@pytest.mark.parametrize("value", [None, 3, ["end"], Path("kernel.il")])
def test_a_program_of_the_wrong_type_is_an_error(function, value):
    with pytest.raises(ilref.Error, match=f"not {type(value).__name__} .bad-argument"):
        function(value)


@pytest.mark.parametrize("kind", [bytearray, memoryview])
def test_machine_code_may_be_any_kind_of_bytes(kind):
    binary = ilref.compile(DOUBLE).binary
    assert ilref.load(kind(binary)).binary == binary
    assert ilref.disassemble(kind(binary)) == ilref.disassemble(binary)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"level": np.zeros(2)}, "level must be"),
        ({"engine": np.zeros(2)}, "engine must be"),
        ({"threads": np.ones(2, int)}, "threads must be"),
        ({"arguments": [1]}, "arguments must be"),
        ({"g": np.ma.masked_equal([1, 2], 2)}, "g has masked elements"),
        ({"g": [1e300]}, "g has a number that does not fit"),
        ({"g": [2**32]}, "g has a number that does not fit"),
    ],
)
def test_an_odd_argument_of_run_is_named(change, words):
    with pytest.raises(ilref.Error, match=words):
        ilref.compile(DOUBLE).run(**{"groups": 1, "g": rows(2), **change})


def test_check_gives_the_warnings_beside_the_errors():
    found = ilref.check(pixel("dcl_cb cb0[1]", "mov o0, cb0[5]", "nonsense"))
    assert [each.code for each in found] == ["cb-past-size", "unknown-mnemonic"]


def test_an_error_and_a_kernel_that_has_run_can_be_pickled():
    kernel = ilref.compile(DOUBLE)
    with pytest.raises(ilref.Error) as raised:
        kernel.run(groups=1)
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics == raised.value.diagnostics
    kernel.run(groups=1, g=rows(2))
    assert (pickle.loads(pickle.dumps(kernel)).run(groups=1, g=rows(2) + 3)["g"] == 6).all()


@pytest.mark.parametrize("level", LEVELS)
def test_early_returns_at_every_level_of_the_deepest_nesting(level):
    step = "if_logicalnz r0.x\niadd r0.x, r0.x, l0.x\nret_logicalz r0.x\nmov g[r1.x].y, r0.x\n"
    start = "dcl_literal l0, -1, 0, 0, 0\nmov r1.x, vAbsTidFlat.x\nmov r0.x, g[r1.x].x"
    kernel = ilref.compile(compute(2, start, step * 126 + "endif\n" * 126))
    result = kernel.run(groups=1, g=[[5, 0, 0, 0], [200, 0, 0, 0]], level=level, engine="numpy")
    assert result["g"][:, 1].tolist() == [1, 74]


def test_few_statements_that_make_too_many_operations_are_refused():
    with pytest.raises(ilref.Error, match="too-large"):
        ilref.compile(pixel(doubling(16, "udiv r0, r0, r0.yzwx")))


def test_so_are_few_operations_that_make_too_many_primitives(monkeypatch):
    monkeypatch.setattr("ilref.ir.nodes.MOST_NODES", 2000)
    kernel = ilref.compile(pixel(resource(0), doubling(6, "sample_resource(0)_sampler(0) r0, r0")))
    with pytest.raises(ilref.Error, match="too-large"):
        kernel.run(domain=1, i0=np.ones((2, 2, 4), np.float32), s0={"filter": "linear"})


def test_private_arrays_are_limited_together():
    arrays = (f"dcl_indexed_temp_array x{n}[65536]\nmov x{n}[0], vAbsTidFlat" for n in range(9))
    with pytest.raises(ilref.Error, match="each work-item has 9,437,184 bytes"):
        ilref.compile(compute(1, *arrays)).run(groups=1)


def test_running_out_of_memory_is_an_error(monkeypatch):
    def refuse(*_):
        raise MemoryError

    kernel = ilref.compile(pixel("mov o0, vWinCoord0"))
    monkeypatch.setattr(np, "zeros", refuse)
    with pytest.raises(ilref.Error, match="not enough memory"):
        kernel.run(domain=1)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_run_keeps_no_hold_on_its_buffers(engine):
    kernel, g = ilref.compile(DOUBLE), rows(2)
    gc.disable()
    try:
        kernel.run(groups=1, g=g, engine=engine, in_place=True)
        g = weakref.ref(g)
        assert g() is None
    finally:
        gc.enable()


def test_a_kernel_that_has_run_is_freed_without_the_collector():
    kernel = ilref.load("kernel void k(global int *p) { p[get_global_id(0)] += 1; }")
    kernel.run(global_size=4, p=np.zeros(4, np.int32), engine="numpy")
    with uncollected:
        alive = weakref.ref(kernel)
        del kernel
        assert alive() is None
