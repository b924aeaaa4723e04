"""Random accesses to a private array, against the same steps on a list."""

import random

import numpy as np
import pytest

import ilref
from ilref.ir import ops
from ilref.ir.interface import GroupShape, Specialisation
from tests.kernels import LEVELS, compute, pixel

ROWS, STEPS = 3, 40
START = f"dcl_indexed_temp_array x0[{ROWS}]\ndcl_cb cb0[1]\ndcl_literal l0, 1, 2, 3, 4\nmov r0, l0\nmov r1, cb0[0]"


def program(seed):
    """Its lines, and what it writes to each row of `g`. A computed index is 1, and a branch is taken."""
    rng, lines, written = random.Random(seed), [START], []
    array, value = np.zeros((ROWS, 4), np.int32), np.int32([1, 2, 3, 4])
    for step in range(STEPS):
        index, row = rng.choice([("r1.x", 1), *((k, k) for k in list(range(ROWS)) * 3)])
        mask = rng.choice(["x___", "x___", "xy__", "_y_w", "xyzw"])
        lanes = [k for k in range(4) if mask[k] != "_"]
        written.append(np.zeros(4, np.int32))
        if rng.random() < 0.5:
            value = value + np.int32([1, 2, 3, 4])
            array[row, lanes], line = value[lanes], f"iadd r0, r0, l0\nmov x0[{index}].{mask}, r0"
        else:
            written[-1][lanes], line = array[row, lanes], f"mov g[{step}].{mask}, x0[{index}]"
        lines.append(f"if_logicalnz r1.x\n{line}\nendif" if rng.random() < 0.05 else line)
    return compute(1, *lines), written


def test_every_load_gets_the_last_store():
    for seed in range(60):
        source, written = program(seed)
        given = {"g": np.zeros((STEPS, 4), np.int32), "cb0": np.int32([1, 0, 0, 0])}
        assert np.array_equal(ilref.compile(source).run(groups=1, engine="numpy", **given)["g"], written), seed


def test_only_the_last_store_and_the_first_load_stay():
    kernel = ilref.compile(compute(1, START, *["iadd x0[1].x, x0[1].x, r1.x"] * 5, "mov g[0].x, x0[r1.y].x"))
    expanded = kernel.launcher("il").expanded(Specialisation(GroupShape(1, 1, (1, 1, 1)))).program
    accesses = [node.op for node in expanded.instructions(ops.LOAD, ops.STORE) if node.access.memory.name == "x0"]
    assert accesses == [ops.LOAD, ops.STORE, ops.LOAD]


def test_an_access_out_of_range_is_not_forwarded():
    kernel = ilref.compile(compute(1, START, "mov r2.x, l0.z\nmov x0[r2.x], r0\nmov g[0], x0[r2.x]"))
    result = kernel.run(groups=1, g=np.ones(4, np.int32), cb0=np.zeros(4, np.int32))
    assert not result["g"].any()
    assert [warning.code for warning in result.warnings] == ["out-of-range"] * 2


@pytest.mark.parametrize("level", LEVELS)
def test_a_pixel_past_the_edge_has_its_own_array_for_a_derivative(level):
    body = [START, "mov x0[r1.x], vWinCoord0.x", "mov r2, x0[r1.y]", "dsx o0, r2"]
    result = ilref.compile(pixel(*body)).run((3, 1), level=level, cb0=np.int32([1, 1, 0, 0]))
    assert result["o0"][0, :, 0].tolist() == [1, 1, 1]
