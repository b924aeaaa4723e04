"""Every way in which the native engine reaches memory, against the NumPy engine."""

import random

import numpy as np
import pytest

import ilref
from ilref.ir import ops
from ilref.ir.attributes import Access
from ilref.ir.interface import Interface
from ilref.ir.memory import GLOBAL, Kind, Memory
from ilref.ir.nodes import If, Instruction, Program, Value
from ilref.sim.engines import ENGINES, Engines
from ilref.sim.job import Job
from tests.sim.test_native import PROGRAMS

# No two work-items share one of these indexes, so stores through them do not race.
DISTINCT = {
    "consecutive": lambda emit, column: column,
    "from below zero": lambda emit, column: emit("sub", column, 3),
    "every other": lambda emit, column: emit("mul", column, 2),
    "far apart": lambda emit, column: emit("mul", column, 7),
    "downwards": lambda emit, column: emit("sub", 150, column),
    "clamped": lambda emit, column: emit("umin", column, 1000),
    "swapped": lambda emit, column: emit("xor", column, 5),
    "short rows": lambda emit, column: emit("add", emit("mul", emit("udiv", column, 8), 11), emit("urem", column, 8)),
    "wrongly guessed": lambda emit, column: emit("select", emit("eq", column, 70), 400, column),
    "loaded": lambda emit, column: emit("load", column, attrs=Access(GLOBAL, 4)),
}
SHARED = {
    "one for all": lambda emit, column: emit("load", 0, attrs=Access(GLOBAL, 4)),
    "one for eight": lambda emit, column: emit("lshr", column, 3),
    "wrapping": lambda emit, column: emit("and", column, 31),
}
SHAPES = [(4, 0, (0,), 4), (8, 4, (0,), 4), (8, 0, (0, 1), 4), (16, 0, (0, 1, 2, 3), 4), (16, 16, (1, 3), 4)]
SHAPES += [(12, 0, (0, 1, 2), 4), (1, 0, (0,), 1), (3, 1, (0,), 1), (4, 0, (0, 1, 2, 3), 1), (2, 3, (0,), 2)]


def copying_program(rng):
    """Copies between pairs of memories, each with a shape and two indexes of its own, some under a mask."""
    blocks, buffers = [[]], {GLOBAL: np.uint32(rng.sample(range(220), 220))}

    def emit(op, *args, attrs=None, results=1):
        blocks[-1].append(Instruction(ops.operation(op), args, tuple(Value() for _ in range(results)), attrs))
        return blocks[-1][-1].results[0] if results == 1 else None

    column = emit("column")
    for number in range(rng.choice([1, 1, 4])):
        stride, offset, components, size = rng.choice(SHAPES)
        source, destination = (
            Access(Memory(Kind.UAV, 2 * number + k), stride, offset, components, size) for k in (0, 1)
        )
        for access in (source, destination):
            length = rng.choice([0, 5, 100, 201, 1500, 1500]) * stride + rng.randrange(4)
            buffers[access.memory] = np.frombuffer(rng.randbytes(length), np.uint8)
        active = emit("ult", emit("urem", column, rng.choice([3, 50])), rng.choice([2, 20, 50]))
        blocks.append([])
        emit(
            "load",
            rng.choice([*DISTINCT.values(), *SHARED.values()])(emit, column),
            attrs=source,
            results=len(components),
        )
        loaded = blocks[-1][-1].results
        emit("store", rng.choice([*DISTINCT.values()])(emit, column), *loaded, attrs=destination, results=0)
        body = blocks.pop()
        blocks[-1].append(If(active, body, []))
    return Program(Interface("ps"), blocks[0]), buffers


@pytest.mark.usefixtures("each_cpu")
@pytest.mark.parametrize("seed", range(2 * PROGRAMS))
def test_copies_and_their_strays_agree(seed):
    program, buffers = copying_program(random.Random(seed))
    outcomes = []
    for engine in ENGINES:
        copies = {name: array.copy() for name, array in buffers.items()}
        job = Job(1, 200, copies, {}, 1, False, False, None, lambda _: None)
        strays = Engines(program).named(engine).run(job)
        outcomes.append((sorted((s.node.attrs, *s[1:]) for s in strays), {k: a.tolist() for k, a in copies.items()}))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize("level", ["il", "isa"])
def test_a_read_beyond_an_array_is_warned_of_though_the_array_is_in_registers(level):
    body = "int p[20]; for (int k = 0; k < 20; k++) p[k] = k * *out; *out = p[at];"
    kernel = ilref.load(f"kernel void k(global int *out, int at) {{ {body} }}")
    result = kernel.run(global_size=1, out=[3], at=21, level=level, engine="native")
    assert [warning.code for warning in result.warnings] == ["out-of-range"]
