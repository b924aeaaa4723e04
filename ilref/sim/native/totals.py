"""Keeps in a variable a total that a loop adds up in memory, as in `c[i] += a[k] * b[k]`, and stores it at the end.

What is loaded must go nowhere but into the store, and all work-items must loop alike. Then it cannot show if the place
is out of range, or is shared: the last work-item's word is the one that stays, and it is made from its own.
"""

from __future__ import annotations

from collections import defaultdict

from ilref.ir import ops
from ilref.ir.addresses import Addresses
from ilref.ir.attributes import Variable
from ilref.ir.memory import Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Value, instructions, walk
from ilref.sim.native.divergence import Divergence


def with_totals(program: Program, rows_vary: bool) -> Program:
    """No two memories may share bytes, and each must be a whole number of its `grains`."""
    loops = [node.body for node in program.nodes() if isinstance(node, Loop)]
    if not any(_updates(body) for body in loops):
        return program
    analysis = Divergence(program, rows_vary)
    return analysis.program.with_blocks([_Totals(analysis).block(analysis.program.body)])


def grains(program: Program) -> dict[Memory, int]:
    """The bytes of a memory's longest total. One that lay across its end would read as part zero."""
    found: dict[Memory, int] = {}
    for load, _ in (pair for node in program.nodes() if isinstance(node, Loop) for pair in _updates(node.body)):
        if len(load.results) > 1:
            found[load.access.memory] = max(_grain(load), found.get(load.access.memory, 0))
    return found


def _grain(load: Instruction) -> int:
    return load.access.size << load.access.components[-1].bit_length()


def _updates(body: list[Node]) -> list[tuple[Instruction, Instruction]]:
    """Each load that is followed by a store in its place, if that memory has no other kind of access."""
    places: dict[Memory, dict[object, list[Instruction]]] = defaultdict(lambda: defaultdict(list))
    for node in instructions(body, *ops.ACCESSES):
        places[node.access.memory][node.args[0], node.attrs].append(node)
    outermost = set(body)

    def is_update(nodes: list[Instruction]) -> bool:
        return [node.op for node in nodes] == [ops.LOAD, ops.STORE] and outermost.issuperset(nodes)

    updated = (each.values() for each in places.values() if all(map(is_update, each.values())))
    return [(load, store) for pairs in updated for load, store in pairs]


class _Totals:
    def __init__(self, analysis: Divergence) -> None:
        self._analysis, self._count, self._addresses = analysis, 0, Addresses(analysis.program.body)

    def block(self, block: list[Node]) -> list[Node]:
        made: list[Node] = []
        for node in block:
            if isinstance(node, Instruction):
                made.append(node)
            elif isinstance(node, Loop) and not any(isinstance(inner, Loop) for inner in walk(node.body)):
                made += self._loop(node)
            else:
                made.append(node.with_blocks([self.block(inner) for inner in node.blocks()]))
        return made

    def _loop(self, loop: Loop) -> list[Node]:
        inside = list(instructions(loop.body))
        if loop in self._analysis.divergent or any(node.op is ops.BARRIER for node in inside):
            return [loop]
        before: list[Node] = []
        after: list[Node] = []
        replaced: dict[Node, list[Node]] = {}
        updates = _updates(loop.body)
        for load, store in updates:
            fields = [other for other, _ in updates if other.access.memory == load.access.memory]
            index = _again(load.args[0], inside)
            if not (index and self._is_whole(load) and self._are_apart(fields) and _only_feeds(load, store, loop)):
                continue
            self._count += 1
            held, *words = (Variable(f"total{self._count}.{k}") for k in range(1 + len(load.results)))
            first, last = (tuple(Value() for _ in words) for _ in range(2))
            reading: list[Node] = [
                Instruction(ops.LOAD, load.args, first, load.attrs, load.line),
                *map(_set, words, first),
            ]
            replaced[load] = [*_when(held, [], reading), *map(_get, words, load.results)]
            replaced[store] = [*map(_set, words, store.args[1:]), _set(held, 1)]
            before += [_set(cell, 0) for cell in (held, *words)]
            writing = Instruction(ops.STORE, (index[1], *last), (), store.attrs, store.line)
            after += _when(held, [*index[0], *map(_get, words, last), writing], [])
        return [*before, Loop([new for node in loop.body for new in replaced.get(node, [node])], loop.line), *after]

    def _is_whole(self, load: Instruction) -> bool:
        """Whether two work-items' elements are either the same or apart."""
        period, first = self._place(load)
        return load.access.size == 4 and (len(load.results) == 1 or (period | first) % _grain(load) == 0)

    def _are_apart(self, loads: list[Instruction]) -> bool:
        """Whether no two can meet, whichever work-items make them, as with the fields of a structure."""
        if len(loads) == 1:
            return True
        places = [self._place(load) for load in loads]
        period = min(period for period, _ in places)
        units = [
            (first + 4 * k) % period
            for load, (_, first) in zip(loads, places, strict=True)
            for k in load.access.components
        ]
        return all(load.access.size == 4 for load in loads) and len({unit // 4 for unit in units}) == len(units)

    def _place(self, load: Instruction) -> tuple[int, int]:
        """A power of two, and how many bytes past a multiple of that every work-item's element starts."""
        (modulus, rest), stride = self._addresses.residue(load.args[0]), load.access.stride
        return modulus * (stride & -stride), rest * stride + load.access.offset


def _get(variable: Variable, value: Value) -> Instruction:
    return Instruction(ops.GET, (), (value,), variable)


def _set(variable: Variable, value: Operand) -> Instruction:
    return Instruction(ops.SET, (value,), (), variable)


def _when(flag: Variable, then: list[Node], otherwise: list[Node]) -> list[Node]:
    word, truth = Value(), Value()
    return [_get(flag, word), Instruction(ops.operation("ne"), (word, 0), (truth,)), If(truth, then, otherwise)]


def _only_feeds(load: Instruction, store: Instruction, loop: Loop) -> bool:
    made: set[Operand] = {*load.results}
    for node in walk(loop.body):
        if node is not store and not made.isdisjoint(node.args):
            if not (isinstance(node, Instruction) and node.op.is_arithmetic):
                return False
            made.update(node.results)
    return True


def _again(index: Operand, inside: list[Instruction]) -> tuple[list[Node], Operand] | None:
    """Instructions that give the same index after the loop, unless the loop can change it."""
    changed = {node.variable for node in inside if node.op is ops.SET}
    needed: set[Operand] = {index}
    steps: list[Instruction] = []
    for node in reversed(inside):
        if not needed.isdisjoint(node.results):
            if not (node.op.is_arithmetic or (node.op is ops.GET and node.variable not in changed)):
                return None
            needed.update(node.args)
            steps.append(node)
    copies: dict[Operand, Value] = {node.results[0]: Value() for node in steps}
    made: list[Node] = [
        Instruction(node.op, tuple(copies.get(x, x) for x in node.args), (copies[node.results[0]],), node.attrs)
        for node in reversed(steps)
    ]
    return made, copies.get(index, index)
