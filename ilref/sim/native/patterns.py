"""Guesses how each index runs across the lanes of a vector. The generated code tests the guess, so it may be wrong."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.dependence import Holder, depending_on
from ilref.ir.nodes import Instruction, Operand, Program, instructions
from ilref.sim.native.addresses import LISTED, Ramp

_WIDEST = 16
_KEEPING = {"i32_to_f32", "u32_to_f32", "f32_to_i32", "f32_to_u32", "ffloor", "ftrunc", "get", "set", "urem"}
_CHOOSING = {"umin", "umax", "smin", "smax", "select"}


class Pattern(NamedTuple):
    """Within each `run` of lanes, the value goes up by `step` from one lane to the next."""

    step: float
    run: int = _WIDEST


def patterns(program: Program, varying: Container[Operand | Variable]) -> dict[Operand | Variable, Pattern | None]:
    """None, or no entry, means that there is no pattern."""
    found: dict[Operand | Variable, Pattern | None] = {}
    for _ in range(2):  # The second time round, a loop sees what its body does to its variables.
        for node in program.instructions():
            if node.op.is_arithmetic and node.results[0] in found and found[node.results[0]] is None:
                continue
            sources = (node.variable,) if node.op is ops.GET else node.args
            given = [found.get(source) if source in varying else Pattern(0) for source in sources]
            pattern = _pattern(node, given)
            if isinstance(node.attrs, Access) and node.access.memory.scope == "item":
                pattern = None
            if node.op is not ops.SET:
                found.update(dict.fromkeys(node.results, pattern))
            elif pattern is None:
                found[node.variable] = None
            else:
                # A variable has no pattern if any write has none; else that of its first write that is not uniform.
                earlier = found.setdefault(node.variable, pattern)
                if earlier is not None and earlier.step == 0:
                    found[node.variable] = pattern
    return found


def from_data(program: Program, varying: Container[Operand | Variable]) -> set[Holder]:
    """The values that depend on what each lane has loaded, and so are likely to be all over the place."""
    accesses = instructions(program.body, LISTED, *ops.ACCESSES)
    return depending_on(program, {result for node in accesses for result in node.results if result in varying})


def _pattern(node: Instruction, given: list[Pattern | None]) -> Pattern | None:
    op = node.op.name
    known = [pattern for pattern in given[op == "select" :] if pattern]
    if op == "column":
        return Pattern(1)
    if op == "ramp":
        step, run = Ramp.of(node.args).runs(_WIDEST)
        return Pattern(step, run if run < 1 << len(node.args) else _WIDEST)
    if op == "atomic" or not known or len(known) < len(given) - (op == "select"):
        return None
    steps, run = [pattern.step for pattern in known], min(pattern.run for pattern in known)
    if not any(steps):
        return Pattern(0, run)
    constant = node.args[-1] if node.args and isinstance(node.args[-1], int) else None
    if op in ("add", "fadd", "or", "sub", "fsub"):
        return Pattern(steps[0] - steps[1] if op.endswith("sub") else sum(steps), run)
    if op == "xor" and not all(steps) and constant is None:  # As with a sign.
        return Pattern(sum(steps), run)
    if op in _CHOOSING:
        return Pattern(max(steps, key=abs), run)
    if op == "and" and constant and constant & constant + 1 == 0:
        op, constant = "urem", constant + 1
    if op == "and" and constant and constant % 4 == 0 and steps[0] < constant & -constant:
        op, constant = "udiv", constant & -constant
    if op in ("udiv", "umulh", "urem", "lshr", "ashr") and constant:
        divisor = 2 ** (constant & 31) if op.endswith("shr") else 2**32 / constant if op == "umulh" else constant
        # A quotient is constant, and a remainder consecutive, until the next multiple of the divisor.
        period = int(divisor / abs(steps[0]))
        run = min(run, period & -period) if period < 4 * _WIDEST else run
        if op == "urem" and steps[0] % divisor == 0:
            return Pattern(0, known[0].run)
        return Pattern(steps[0], run) if op == "urem" else Pattern(0, run) if run > 2 else Pattern(steps[0] / divisor)
    if op in ("udiv", "umulh") and not all(steps):
        return Pattern(0, run)
    if op in _KEEPING or (op == "and" and constant and constant >= _WIDEST - 1):
        return Pattern(steps[0], run)
    if constant is not None and op in ("mul", "shl", "fmul"):
        factor = {"shl": 1 << (constant & 31), "fmul": float(np.uint32(constant).view(np.float32))}.get(op, constant)
        return Pattern(steps[0] * factor, run)
    return None
