"""Turns a program of any tier, which has no calls, into statements over terms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager

from ilref.errors import Error
from ilref.ir import ops
from ilref.ir.attributes import Form, Variable
from ilref.ir.nodes import Assignments, If, Instruction, Loop, Node, Operand, Switch
from ilref.port.algebra import Terms
from ilref.port.cells import Cell, Cells
from ilref.port.instructions import Whole
from ilref.port.operations import DENORMALS, Operations
from ilref.port.terms import BOOL, F32, U32, Statement, Term, Type, Var

_MOST_SEARCHED = 60
_FLUSHING = ("add", "sub", "mul", "div", "fma", "sqrt", "convert", "call")


class Host(ABC):
    """Says how a program reaches what is outside it: memories, images, inputs and the other work-items."""

    def start(self, into: Translator) -> None:  # noqa: B027
        """Adds whatever comes before the program's own statements."""

    @abstractmethod
    def instruction(self, node: Instruction, into: Translator) -> Sequence[Term]:
        """A term for each result of an instruction that is not arithmetic, a variable or a jump."""


def word_of(terms: Terms, cell: Cell, whole: Term) -> Term:
    if whole.type == BOOL:
        return terms.select(whole, terms.constant(cell.true), terms.constant(0))
    lane = terms.lane(whole, cell.lane)
    return (
        terms.half(lane, cell.half)
        if cell.half is not None
        else terms.times(lane, cell.scale)
        if cell.scale > 1
        else lane
    )


def gathered(terms: Terms, words: Sequence[tuple[Cell, Term]]) -> dict[Var, Term]:
    """The value of each variable, from all its words."""
    parts: dict[Var, dict[tuple[int, int], Term]] = {}
    for cell, word in words:
        word = terms.divided(word, cell.scale, "i32") if cell.scale > 1 else word
        parts.setdefault(cell.var, {})[cell.lane, cell.half or 0] = word
    return {var: assembled(terms, var.type, [found[key] for key in sorted(found)]) for var, found in parts.items()}


def assembled(terms: Terms, kind: Type, words: Sequence[Term]) -> Term:
    if kind == BOOL:
        return terms.truth(words[0])
    if kind.bits == 64:
        return terms.vector([terms.pack(a, b, kind.scalar) for a, b in zip(words[::2], words[1::2], strict=True)])
    return terms.vector([terms.bits(word, kind.scalar) for word in words])


class Translator:
    """`body` has the statements, once `run` has made them.

    A variable is assigned at the end of the stretch that sets it, so that its lanes are assigned together.
    """

    def __init__(self, cells: Cells, operations: Operations, host: Host) -> None:
        self.cells, self.operations, self.host = cells, operations, host
        self.body: list[Statement] = []
        self.terms = Terms(operations.language, self.body)
        self._values: dict[Operand, Term] = {}
        self._pending: dict[Variable, tuple[Term, int]] = {}
        self._reads: dict[Var, Term] = {}
        self._assignments = Assignments(cells.program)
        self._tails: dict[Variable, list[Node]] = {}  # What a function does last, by the label that returns from it.

    def run(self) -> list[Statement]:
        try:
            self.host.start(self)
            self._block(self.cells.program.body)
        except Error as fault:
            for diagnostic in fault.diagnostics:
                diagnostic.line = diagnostic.line or self.terms.line
            raise
        return self.body

    def term(self, operand: Operand, scalar: str = "u32") -> Term:
        """As it was made. `scalar` is only the type of a constant."""
        return self.terms.constant(operand, Type(scalar)) if isinstance(operand, int) else self._values[operand]

    def typed(self, operand: Operand, scalar: str = "u32") -> Term:
        return self.terms.bits(self.term(operand, scalar), scalar)

    def stored(self, kind: Type, words: Sequence[Term]) -> Term:
        """For memory or an output. Flipping a sign bit keeps a denormal, where a GPU's own negation may flush it."""
        terms = self.terms
        floats = [terms.bits(word, "f32") for word in words] if kind.scalar == "f32" and terms.language.is_exact else []
        if any(x.op in ("neg", "abs") and x.args[0].op not in _FLUSHING for x in floats):
            if self.operations.exact:
                return terms.vector([terms.make("bits", F32, terms.bits(word, "u32")) for word in words])
            self.operations.note(terms, DENORMALS, "a change of sign")
        return assembled(terms, kind, words)

    def add(self, kind: str, text: str = "", terms: Sequence[Term] = (), writes: Sequence[Hashable] = ()) -> Statement:
        statement = Statement(kind, tuple(terms), [], self.terms.line, None, text, tuple(writes))
        self.terms.block.append(statement)
        return statement

    def effect(self, template: str, args: Sequence[Term] = (), writes: Sequence[Hashable] = ()) -> None:
        self.add("do", template, args, writes)

    def result(self, value: Term, writes: Sequence[Hashable]) -> Term:
        """For a fresh term that has effects, such as an atomic operation: works it out here, and once."""
        var = self.add("assign", "", [value], writes).target = Var(value.hint, value.type)
        return self.terms.read(var)

    @contextmanager
    def when(self, condition: Term) -> Iterator[None]:
        """For a host's own statements, which set no variable of the program."""
        if condition.value:
            yield
            return
        branch = self.add("if", "", [condition])
        branch.blocks = [[], []]
        with self.terms.inside(branch.blocks[0]):
            yield

    def _block(self, block: list[Node]) -> None:
        for position, node in enumerate(block):
            if not isinstance(node, Instruction) or node.op in ops.JUMPS:
                self._assign()
            self.terms.line = node.line
            if isinstance(node, Instruction):
                self._values.update(zip(node.results, self._instruction(node), strict=True))
            elif isinstance(node, Switch) and not node.args:
                self._tails[node.label] = block[position + 1 :]
                self._block(node.cases[0].body)
            else:
                self._statement(node)
            if self.terms.block and self.terms.block[-1].kind == "jump":
                break
        self._assign()

    def _statement(self, node: If | Loop | Switch) -> None:
        if isinstance(node, If):
            statement = self.add("if", "", [self.terms.truth(self.term(node.condition))], ["neighbours"])
        elif isinstance(node, Switch):
            statement = self.add("switch", "", [self.typed(node.args[0], "i32")], ["neighbours"])
            statement.labels = tuple(case.value for case in node.cases)
        else:
            statement = self.add("loop", writes=["neighbours"])
        before, changed = self._reads, {self.cells.of[x].var for x in self._assignments.within(node.blocks())}
        after = {var: term for var, term in before.items() if var not in changed}
        for block in node.blocks():
            self._reads = dict(before if isinstance(node, If) else after)
            statement.blocks.append([])
            with self.terms.inside(statement.blocks[-1]):
                self._block(block)
        self._reads = after

    def _instruction(self, node: Instruction) -> Sequence[Term]:
        op = node.op
        if op is ops.GET:
            return [self._pending[node.variable][0] if node.variable in self._pending else self._get(node.variable)]
        if op is ops.SET:
            self._pending[node.variable] = self.term(node.args[0]), node.line
        elif op is ops.LEAVE and node.variable in self._tails:
            self._block(self._tails[node.variable])
            if not self.terms.block or self.terms.block[-1].kind != "jump":
                self.add("jump", "return")
        elif op in ops.JUMPS:
            self.add("jump", "continue" if op is ops.CONTINUE else "break")
        elif op.is_arithmetic:
            return [self.operations.primitive(self.terms, op, list(map(self.term, node.args, op.arg_types)))]
        elif op.is_alu:
            return self.operations.machine(self.terms, node, list(map(self.term, node.args)))
        elif isinstance(node.attrs, Form):
            return Whole(self.operations, self.terms, node, list(map(self.term, node.args))).results()
        else:
            return self.host.instruction(node, self)
        return []

    def _get(self, variable: Variable) -> Term:
        if variable not in self.cells.of:  # Nothing reaches this read.
            return self.terms.constant(0, U32)
        cell = self.cells.of[variable]
        if cell.var not in self._reads:
            self._reads[cell.var] = self.terms.read(cell.var)
        return word_of(self.terms, cell, self._reads[cell.var])

    def _assign(self) -> None:
        """Where it can, it assigns a variable after those whose new values need its old one."""
        if not self._pending:
            return
        lines = {self.cells.of[variable].var: line for variable, (_, line) in self._pending.items()}
        values = gathered(self.terms, [(self.cells.of[x], word) for x, (word, _) in self._pending.items()])
        self._pending, ends = {}, set(values.values())
        needs = {var: _old_values(value, ends) - {var} for var, value in values.items()}
        wanted = Counter(other for others in needs.values() for other in others)
        while values:
            var = next((var for var in values if not wanted[var]), next(iter(values)))
            wanted.subtract(needs[var])
            self.terms.block.append(Statement("assign", (values.pop(var),), [], lines[var], var))
            self._reads.pop(var, None)


def _old_values(value: Term, ends: set[Term]) -> set[Var]:
    found = [value]
    for term in found:
        if len(found) < _MOST_SEARCHED and (term is value or term not in ends):
            found += term.args
    return {term.var for term in found if term.var}
