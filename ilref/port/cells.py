"""Turns 32-bit register lanes into typed variables: one for each life, with vectors and 64-bit numbers whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from ilref.ir import ops
from ilref.ir.attributes import LANES, Fetch, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.liveness import live_at_entry
from ilref.ir.nodes import Instruction, Node, Operand, Program, Value, rebuilt
from ilref.ir.uses import Use, Uses, union
from ilref.port.terms import Type, Var

_MOV = ops.operation("MOV")


@dataclass(slots=True)
class Cell:
    """Where a word is kept."""

    var: Var
    lane: int = 0
    half: int | None = None  # Of a 64-bit number.
    true: int = 0  # In a bool, the word that `true` stands for.
    scale: int = 1  # The variable holds the word over this, as an index does a byte address.


def scalar_for(used: Use, made: Use) -> str:
    if (used | made) & Use.WIDE:
        return "f64" if (used | made) & Use.DOUBLE else "u64"
    is_float = Use.FLOAT in made or (Use.FLOAT in used and not (used | made) & Use.INTEGER)
    return "f32" if is_float else "u32"


def grouped(words: Sequence[tuple[Variable, str]], joins: bool = True) -> list[Cell]:
    """Cells for some lanes of one register, each with its best type. Without `joins`, only halves share a variable."""
    register = words[0][0].name.partition(".")[0]
    letters = [variable.name.partition(".")[2].partition("#")[0] for variable, _ in words]
    scalars = dict(zip(letters, (scalar for _, scalar in words), strict=True))
    members: dict[tuple[str, int | None], list[str]] = defaultdict(list)
    for letter in sorted(letters, key=LANES.find):
        scalar, partner = scalars[letter], LANES[max(0, LANES.find(letter)) ^ 1]
        if Type(scalar).bits == 64 and scalars.get(partner) != scalar:
            scalar = "u32"
        apart = LANES.find(letter) // (Type(scalar).bits // 32 or 1)
        members[scalar, None if joins and scalar != "bool" else apart].append(letter)
    cells: dict[str, Cell] = {}
    for (scalar, _), lanes in members.items():
        each = max(1, Type(scalar).bits // 32)
        name = register + "".join(lanes[::each]) * (len(lanes) == each)
        var = Var(name, Type(scalar, len(lanes) // each))
        cells |= {letter: Cell(var, k // each, k % 2 if each == 2 else None) for k, letter in enumerate(lanes)}
    return [cells[letter] for letter in letters]


class Cells:
    """`program` is the one given, with a variable for each life and none read before it is set."""

    def __init__(self, program: Program) -> None:
        zeros = [Instruction(ops.SET, (0,), (), variable) for variable in sorted(live_at_entry(program))]
        program = Program(program.interface, rebuilt([*zeros, *program.body], _with_own_value))
        self.uses = Uses(program)
        lives = self._lives(program)

        def renamed(node: Instruction) -> list[Instruction]:
            is_variable = node.op in (ops.GET, ops.SET)
            return [replace(node, attrs=lives[(*node.args, *node.results)[0]]) if is_variable else node]

        self.program = Program(program.interface, rebuilt(program.body, renamed))
        self.definitions: dict[Operand, Instruction] = {
            result: node for node in self.program.instructions() for result in node.results
        }
        self.sets: dict[Variable, list[Instruction]] = defaultdict(list)
        runs: dict[Variable, list[int]] = defaultdict(list)
        for number, run in enumerate(_runs(self.program.body)):
            for node in run:
                self.sets[node.variable].append(node)
                runs[node.variable].append(number)
        together: dict[Hashable, list[Variable]] = defaultdict(list)
        for variable, numbers in runs.items():
            together[variable.name.partition(".")[0], tuple(dict.fromkeys(numbers))].append(variable)
        self._read_with: dict[Variable, set[Variable]] = defaultdict(set)  # As lanes of one store, export or fetch.
        for node in self.program.instructions():
            if node.op in (ops.STORE, ops.EXPORT) or isinstance(node.attrs, Fetch):
                sources = (self.definitions.get(arg) for arg in node.args[node.op is ops.STORE :])
                lanes = {source.variable for source in sources if source and source.op is ops.GET}
                for variable in lanes:
                    self._read_with[variable] |= lanes
        self.of: dict[Variable, Cell] = {}
        for variables in together.values():
            self._place(variables)

    def without_idle_variables(self) -> Program | None:
        """A variable that is always set to the same thing is that thing. None if there is no such variable."""
        everywhere = {x for node in self.program.body if isinstance(node, Instruction) for x in node.results}
        idle = {}
        for variable, sets in self.sets.items():
            first, *others = {self.definitions[node.args[0]].args[0] for node in sets}
            source = self.definitions.get(first)
            # Anything else may not be worked out yet, or on every way, where the variable is read.
            if not others and (not source or (first in everywhere and source.op is not ops.GET)):
                idle[variable] = first

        def forwarded(node: Instruction) -> list[Instruction]:
            is_idle = node.op is ops.GET and node.variable in idle
            return [Instruction(_MOV, (idle[node.variable],), node.results, None, node.line) if is_idle else node]

        return Program(self.program.interface, rebuilt(self.program.body, forwarded)) if idle else None

    def _lives(self, program: Program) -> dict[Operand, Variable]:
        """A name for the value of each `get` and `set`. It is the same wherever one may see the other."""
        neighbours: dict[Hashable, list[Hashable]] = defaultdict(list)
        ends = {(*x.args, *x.results)[0]: x for x in program.instructions() if x.op in (ops.GET, ops.SET)}
        pending: list[Hashable] = [value for value, node in ends.items() if node.op is ops.GET]
        seen = set(pending)
        while pending:
            later = pending.pop()
            for earlier in self.uses.moves.backward.get(later, ()):
                neighbours[later].append(earlier)
                neighbours[earlier].append(later)
                if earlier not in seen and earlier not in ends:
                    seen.add(earlier)
                    pending.append(earlier)
        names: dict[Hashable, Variable] = {}
        for number, (start, node) in enumerate(ends.items()):
            pending, name = [start], _life(node.variable, number)
            while pending:
                if (value := pending.pop()) not in names:
                    names[value] = name
                    pending += neighbours[value]
        return {value: names[value] for value in ends}

    def _place(self, variables: list[Variable]) -> None:
        """These lanes of a register are always set together."""
        words = []
        for variable in variables:
            values = [node.args[0] for node in self.sets[variable]]
            used, made = union(map(self.uses.used_as, values)), union(map(self.uses.made_as, values))
            true = self._truth(values) if used == Use.BITS else 0
            words.append((variable, "bool" if true else scalar_for(used, made), true))
        lines = [{node.line for node in self.sets[variable]} - {0} for variable in variables]
        letters = {variable.name.partition(".")[2].partition("#")[0] for variable in variables}
        is_distinct = len(letters & set(LANES)) == len(variables)
        joins = bool(set.intersection(*lines)) or any(self._read_with[x] & set(variables) - {x} for x in variables)
        for part in [words] if is_distinct else [[word] for word in words]:
            for (variable, _, true), cell in zip(part, grouped([word[:2] for word in part], joins), strict=True):
                cell.true, self.of[variable] = true, cell

    def _truth(self, values: list[Operand]) -> int:
        """The one word other than 0 that they can be, or else 0."""
        words = {self._word_if_true(value, 6) for value in values} - {0}
        return words.pop() or 0 if words in ({1}, {ALL_ONES}) else 0

    def _word_if_true(self, value: Operand, depth: int) -> int | None:
        if isinstance(value, int):
            return value
        node = self.definitions[value]
        name = node.op.name
        if name.startswith("SET") and "_" in name:
            return ALL_ONES
        if depth and node.attrs is None and name in ("MOV", "AND_INT", "OR_INT", "CNDE_INT"):
            words = {self._word_if_true(arg, depth - 1) for arg in node.args[name == "CNDE_INT" :]} - {0}
            return None if len(words) > 1 else words.pop() if words else 0
        return None


def _life(variable: Variable, number: int) -> Variable:
    name = variable.name.partition("#")[0]
    return Variable(f"{name}{'.' * ('.' not in name)}#{number}")


def _with_own_value(node: Instruction) -> list[Instruction]:
    if node.op is not ops.SET:
        return [node]
    copy = Value()
    return [Instruction(_MOV, node.args, (copy,), None, node.line), replace(node, args=(copy,))]


def _runs(body: list[Node]) -> Iterator[list[Instruction]]:
    """The `set`s of each stretch that has no branch, loop or jump."""
    pending = [body]
    while pending:
        run: list[Instruction] = []
        for node in pending.pop():
            if not isinstance(node, Instruction):
                yield run
                run = []
                pending += node.blocks()
            elif node.op is ops.SET:
                run.append(node)
        yield run
