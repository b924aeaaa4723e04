"""Where a loop can move an index: so far, as along each work-item's own row, or by whole steps, as across a launch."""

from __future__ import annotations

from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.addresses import signed
from ilref.ir.counted import counted, increments
from ilref.ir.nodes import Instruction, Loop, Node, Operand, instructions
from ilref.sim.native.places import Places, Terms

_LARGEST = 1 << 24  # So that no counter wraps round.


class Sweep(NamedTuple):
    start: Operand
    bound: Operand
    step: int
    ahead: int  # What is added to the counter before it is tested.
    beyond: int  # How far past its bound the counter may be in an index, or else how far short of it.
    factor: int  # Of the counter in the index.
    is_signed: bool

    def length(self, start: int, bound: int) -> int | None:
        """The most by which two indexes of one run of the loop can differ, given those two values."""
        start, bound, sign = signed(start), signed(bound), 1 if self.step > 0 else -1
        lowest = -_LARGEST if self.is_signed else max(0, -self.step) + max(0, -self.ahead)
        distance = (bound - start) * sign
        is_tame = lowest <= min(start, bound) and max(start, bound) < _LARGEST and distance >= self.ahead * sign
        return max(distance + self.beyond, 0) * abs(self.factor) if is_tame else None


class Stepping(NamedTuple):
    """However long the loop is, it moves the index by a sum of multiples of these."""

    steps: frozenset[Terms]


def stepping_of(loop: Loop, changing: Terms, places: Places) -> Stepping | None:
    """`changing` has the terms of an index that the loop changes."""
    counters, steps = increments(loop.body), set()
    for product, factor in changing:
        moving = [number for number in product if not places.is_constant(places.values[number])]
        read = places.makers[places.values[moving[0]]] if len(moving) == 1 else None
        increment = counters.get(read.variable) if read and read.op is ops.GET else None
        if not increment or not places.is_constant(increment.amount):
            return None
        others = tuple(number for number in product if number != moving[0])
        steps.add(places.multiplied(increment.amount, others, factor))
    return Stepping(frozenset(steps)) if steps else None


def sweep_of(loop: Loop, before: list[Node], changing: Terms, places: Places) -> Sweep | None:
    """`before` has the nodes that lead up to the loop, and `changing` the terms of an index that it changes."""
    found = counted(loop, places.makers) if len(changing) == 1 else None
    if not found or (found.test in ("eq", "ne") and abs(found.step) != 1):
        return None
    (((number, *others), factor),) = changing
    if others or places.makers[places.values[number]].attrs != found.counter:
        return None
    start = None
    for node in before:
        if not isinstance(node, Instruction):
            start = None
        elif node.op is ops.SET and node.variable == found.counter:
            start = node.args[0]
    if not (places.is_constant(start) and places.is_constant(found.bound)):
        return None
    step, ahead = found.step, signed(found.ahead)
    if max(abs(step), abs(ahead)) >= _LARGEST:
        return None
    inside, read = list(instructions(loop.body)), places.makers[places.values[number]]
    exit_at = next(at for at, node in enumerate(inside) if node.op is ops.BREAK)
    is_late = any(node.attrs == found.counter for node in inside[: inside.index(read)] if node.op is ops.SET)
    last_trip_counts = any(node.op in ops.ACCESSES for node in inside[:exit_at])
    stops_short = found.test in ("eq", "ne") or found.test.endswith("lt") != found.leaves_if
    beyond = abs(step) * (is_late + last_trip_counts) - stops_short - (ahead if step > 0 else -ahead)
    return Sweep(start, found.bound, step, ahead, beyond, signed(factor), found.test[0] != "u")
