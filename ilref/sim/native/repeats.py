"""Finds arithmetic that a long kernel has several copies of, such as a math library's, so that one copy is compiled.

Copies may be interleaved. They are grown together, backwards from like instructions, for as long as they stay alike.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from heapq import heappop, heappush

from ilref.ir import ops
from ilref.ir.attributes import Access, Variable
from ilref.ir.flushed import flushed_values
from ilref.ir.nodes import Instruction, Node, Operand, Program, Value, rebuilt
from ilref.sim.native.rare import rare_blocks

SHORTEST_KERNEL, SHORTEST = 2500, 24  # Instructions.
PER_ARGUMENT = 4  # The instructions that it takes to be worth passing one more value.
_LIKE_TO_DEPTH = 3
_IN_INDEXES = {"add", "sub", "mul", "shl", "lshr", "and", "or", "udiv", "urem", "select", "get", "set"}
_KINDS = ("u32", "f32", "f64", "bool")
# Each takes what a routine gave, the number of one result, and how many there are.
PARTS = {
    kind: ops.Operation("part", ops.Tier.PRIMITIVE, ("all", "u32", "u32"), (kind,), is_arithmetic=True)
    for kind in _KINDS
}


class Routine(ops.Operation):
    def __init__(self, body: Program, parameters: dict[Value, str], results: dict[Value, str], is_rare: bool) -> None:
        """Each of those comes with its type."""
        super().__init__("routine", ops.Tier.PRIMITIVE, tuple(parameters.values()), ("all",), is_arithmetic=True)
        self.body, self.parameters, self.outputs = body, list(parameters), results
        self.is_rare = is_rare


class _Graph:
    def __init__(self, program: Program) -> None:
        self.position: dict[Node, int] = {}  # Where it runs, which for part of a copy is at the copy's end.
        self.users: dict[Operand, list[Node]] = defaultdict(list)
        self.block: dict[Node, int] = {}
        self.free: dict[Operand, Instruction] = {}  # By its result, the arithmetic that is not yet in a copy.
        nodes = list(program.nodes())
        for block in (program.body, *(x for node in nodes if not isinstance(node, Instruction) for x in node.blocks())):
            self.block.update(dict.fromkeys(block, id(block)))
        indexes = _in_indexes([node for node in nodes if isinstance(node, Instruction)])
        for position, node in enumerate(nodes):
            self.position[node] = position
            for arg in node.args:
                self.users[arg].append(node)
            if isinstance(node, Instruction) and node.op.is_arithmetic and node.results[0] not in indexes:
                self.free[node.results[0]] = node
        self.form = {
            node: (node.op, *[arg if isinstance(arg, int) else None for arg in node.args])
            for node in self.free.values()
        }

    def likenesses(self) -> dict[Operand, int]:
        """Equal numbers for values that are made alike, a few steps back."""
        numbers: dict[object, int] = {}
        found: dict[Operand, int] = {}
        for _ in range(_LIKE_TO_DEPTH):
            keys = ((value, (self.form[node], *map(found.get, node.args))) for value, node in self.free.items())
            found = {value: numbers.setdefault(key, len(numbers)) for value, key in keys}
        return found


def _in_indexes(nodes: list[Instruction]) -> set[Operand | Variable]:
    """They stay in view, since it matters how they run across the lanes."""
    found: set[Operand | Variable] = set()
    for node in nodes[::-1] * 2:
        if isinstance(node.attrs, Access):
            found.add(node.args[0])
        elif node.op.name in _IN_INDEXES and (node.variable if node.op is ops.SET else node.results[0]) in found:
            found.update((node.variable,) if node.op is ops.GET else node.args[node.op.name == "select" :])
    return found


class _Growth:
    def __init__(self, graph: _Graph, ends: list[Instruction]) -> None:
        self._graph, self._taken = graph, set(ends)
        self.copies: list[list[Instruction]] = [[end] for end in ends]
        self._places: dict[Node, tuple[Instruction, int]] = {end: (end, 0) for end in ends}
        self._waiting: list[tuple[int, int, int]] = []
        self._offer(0)
        tried = None
        while self._waiting:
            position, user, argument = heappop(self._waiting)
            if position != tried:
                tried = position
                self._grow(user, argument)

    def _offer(self, user: int) -> None:
        for argument, arg in enumerate(self.copies[0][user].args):
            if node := self._graph.free.get(arg):
                heappush(self._waiting, (-self._graph.position[node], user, argument))

    def _uses(self, copy: list[Instruction], node: Instruction | None) -> object:
        """How the copy would use the instruction, or None if it cannot have it."""
        graph, end = self._graph, copy[0]
        if not node or node in self._taken or graph.block[node] != graph.block[end]:
            return None
        uses, (result,) = set(), node.results
        for user in graph.users[result]:
            owner, place = self._places.get(user, (None, 0))
            if owner is end:
                uses.add((place, *[arg is result for arg in user.args]))
            elif graph.position[user] < graph.position[end]:
                return None
        return graph.form[node], uses

    def _grow(self, user: int, argument: int) -> None:
        nodes = [self._graph.free.get(copy[user].args[argument]) for copy in self.copies]
        if (wanted := self._uses(self.copies[0], nodes[0])) is None:
            return
        alike: dict[Instruction, list[Instruction]] = {}
        for copy, node in zip(self.copies, nodes, strict=True):
            if node and node not in alike and self._uses(copy, node) == wanted:
                alike[node] = copy
        # A few that differ are left out, if the rest are still too short to be of use.
        if len(alike) < len(nodes) and (len(self.copies[0]) >= SHORTEST or len(alike) <= max(1, len(nodes) // 2)):
            return
        self.copies = list(alike.values())
        for node, copy in alike.items():
            self._places[node] = copy[0], len(copy)
            copy.append(node)
        self._taken.update(alike)
        self._offer(len(self.copies[0]) - 1)


class _Outliner:
    def __init__(self, program: Program) -> None:
        self._program, self._graph = program, _Graph(program)
        self.replaced: dict[Instruction, Sequence[Instruction]] = {}

    def outline_rare(self, blocks: list[list[Instruction]]) -> None:
        copies = [[node for node in block if node.op.is_arithmetic] for block in blocks]
        self._outline(copies, is_rare=True)
        for block, (*_, last) in zip(blocks, copies, strict=True):
            writes = [node for node in block[: block.index(last)] if node.op is ops.SET and last in self.replaced]
            self.replaced |= dict.fromkeys(writes, ()) | {last: [*self.replaced.get(last, [last]), *writes]}

    def outline_repeats(self) -> None:
        graph, tried = self._graph, set[Instruction]()
        likenesses = graph.likenesses()
        alike: dict[int, list[Instruction]] = defaultdict(list)
        for value, node in reversed(graph.free.items()):
            alike[likenesses[value]].append(node)
        for value, node in list(reversed(graph.free.items())):
            if node not in tried:
                ends = alike[likenesses[value]] = [each for each in alike[likenesses[value]] if each not in tried]
                copies = _Growth(graph, ends).copies if len(ends) > 1 else [ends]
                tried.update(each for copy in copies for each in copy)
                if len(copies[0]) >= SHORTEST:
                    self._outline([copy[::-1] for copy in copies])

    def _outline(self, copies: list[list[Instruction]], is_rare: bool = False) -> None:
        graph, steps = self._graph, list(zip(*copies, strict=True))
        inside = [set[Node](copy) for copy in copies]
        own: dict[tuple[Operand, ...], Value] = {}  # The routine's value for what each copy has.
        given: dict[tuple[Operand, ...], str] = {}
        body: list[Node] = []
        results: list[tuple[Instruction, ...]] = []
        for nodes in steps:
            op, columns = nodes[0].op, list(zip(*(node.args for node in nodes), strict=True))
            for column, kind in zip(columns, op.arg_types, strict=True):
                if column not in own and not isinstance(column[0], int):
                    own[column], given[column] = Value(), kind if kind in ("f64", "bool") else "u32"
            result = own[tuple(node.results[0] for node in nodes)] = Value()
            body.append(Instruction(op, tuple(own.get(column, column[0]) for column in columns), (result,)))
            if not all(copy.issuperset(graph.users[node.results[0]]) for copy, node in zip(inside, nodes, strict=True)):
                results.append(nodes)
        if len(steps) < PER_ARGUMENT * (len(given) + len(results)):
            return
        program = self._program.with_blocks([body])
        flushed, kinds = flushed_values(program, [own[column] for column in given]), {}
        for nodes in results:
            value, kind = own[tuple(node.results[0] for node in nodes)], nodes[0].op.result_type
            kinds[value] = kind if kind in ("f64", "bool") else "f32" if value in flushed else "u32"
        routine = Routine(program, {own[column]: kind for column, kind in given.items()}, kinds, is_rare)
        for number, copy in enumerate(copies):
            call = Instruction(routine, tuple(column[number] for column in given), (Value(),), None, copy[-1].line)
            self.replaced.update(dict.fromkeys(copy, ()))
            self.replaced[copy[-1]] = [call] + [
                Instruction(PARTS[kind], (call.results[0], k, len(kinds)), nodes[number].results)
                for k, (nodes, kind) in enumerate(zip(results, kinds.values(), strict=True))
            ]
            for node in copy:
                graph.free.pop(node.results[0], None)
                graph.position[node] = graph.position[copy[-1]]


def with_routines(program: Program) -> Program:
    rare, is_long = rare_blocks(program), sum(1 for _ in program.nodes()) >= SHORTEST_KERNEL
    if not (rare or is_long):
        return program
    outliner = _Outliner(program)
    for blocks in rare:
        outliner.outline_rare(blocks)
    if is_long:
        outliner.outline_repeats()
    return program.with_blocks([rebuilt(program.body, lambda node: outliner.replaced.get(node, (node,)))])
