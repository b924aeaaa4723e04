"""Keeps in a variable a total that a loop adds up in memory, as in `c[i] += a[k] * b[k]`, and stores it at the end.

What is loaded must go nowhere but into the store, and all work-items must loop alike. Then it cannot show if the place
is out of range, or is shared: the last work-item's word is the one that stays, and it is made from its own.
"""

from __future__ import annotations

from collections import defaultdict

from ilref.ir import ops
from ilref.ir.addresses import Addresses
from ilref.ir.builder import Builder
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Loop, Node, Operand, Program, instructions, walk
from ilref.sim.native.addresses import element_bytes
from ilref.sim.native.divergence import Divergence
from ilref.sim.native.prologues import Prologue, flattened, only_if, read_as, with_loops


def with_totals(program: Program, rows_vary: bool) -> Program:
    """No two memories may share bytes, and each must be a whole number of its `grains`."""
    loops = [node.body for node in program.nodes() if isinstance(node, Loop)]
    if not any(_updates(body) for body in loops):
        return program
    analysis = Divergence(program, rows_vary)
    return analysis.program.with_blocks([with_loops(analysis.program.body, _Totals(analysis).loop)])


def grains(program: Program) -> dict[Memory, int]:
    """The bytes of a memory's longest total. One that lay across its end would read as part zero."""
    found: dict[Memory, int] = {}
    for load, _ in (pair for node in program.nodes() if isinstance(node, Loop) for pair in _updates(node.body)):
        if len(load.results) > 1:
            found[load.access.memory] = max(element_bytes(load.access), found.get(load.access.memory, 0))
    return found


def _updates(body: list[Node]) -> list[tuple[Instruction, Instruction]]:
    """Each load that is followed by a store in its place, if that memory has no other kind of access."""
    places: dict[Memory, dict[object, list[Instruction]]] = defaultdict(lambda: defaultdict(list))
    for node in instructions(body, *ops.ACCESSES):
        places[node.access.memory][node.args[0], node.attrs].append(node)
    outermost = set(flattened(body))

    def is_update(nodes: list[Instruction]) -> bool:
        return [node.op for node in nodes] == [ops.LOAD, ops.STORE] and outermost.issuperset(nodes)

    updated = (each.values() for each in places.values() if all(map(is_update, each.values())))
    return [(load, store) for pairs in updated for load, store in pairs]


class _Totals:
    def __init__(self, analysis: Divergence) -> None:
        self._analysis, self._count, self._addresses = analysis, 0, Addresses(analysis.program.body)

    def loop(self, loop: Loop, body: list[Node]) -> list[Node]:
        is_plain = not any(isinstance(node, Loop) for node in walk(body)) and not any(instructions(body, ops.BARRIER))
        if loop in self._analysis.divergent or not is_plain or not (updates := _updates(body)):
            return [loop.with_blocks([body])]
        before, replaced = Prologue(flat := flattened(body)), dict[Node, list[Node]]()
        reached, after = dict(before.accesses()), Builder()
        for load, store in updates:
            fields = [other for other, _ in updates if other.access.memory == load.access.memory]
            if (index := before.steady(load.args[0])) is None or store not in reached:
                continue
            if self._is_whole(load) and self._are_apart(fields) and _only_feeds(load, store, loop):
                self._count += 1
                words, after.line = before.loaded_if(reached[load], load, index, f"total{self._count}"), store.line
                replaced[load] = read_as(words, load)
                replaced[store] = [
                    Instruction(ops.SET, (x,), (), word) for word, x in zip(words, store.args[1:], strict=True)
                ]
                with only_if(after, reached[store]):
                    after.emit(ops.STORE, (index, *map(after.get, words)), store.attrs)
        changed = [new for node in flat for new in replaced.get(node, [node])]
        return [*before.out, loop.with_blocks([changed]), *after.out] if replaced else [loop.with_blocks([body])]

    def _is_whole(self, load: Instruction) -> bool:
        """Whether two work-items' elements are either the same or apart."""
        period, first = self._place(load)
        return load.access.size == 4 and (len(load.results) == 1 or (period | first) % element_bytes(load.access) == 0)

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


def _only_feeds(load: Instruction, store: Instruction, loop: Loop) -> bool:
    made: set[Operand] = {*load.results}
    for node in walk(loop.body):
        if node is not store and not made.isdisjoint(node.args):
            if not (isinstance(node, Instruction) and node.op.is_arithmetic):
                return False
            made.update(node.results)
    return True
