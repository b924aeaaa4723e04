"""One forward walk that rebuilds a program, trying local rules on each instruction as it goes.

Rules that run in the same walk feed one another: a folded constant decides a branch, which exposes a copy.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.builder import Builder
from ilref.ir.nodes import Assignments, If, Instruction, Loop, Node, Operand, Operands, Program

# A rule gives what stands for the instruction's results, or None to leave it to the next rule.
Rule = Callable[["Rewriter", Instruction], Operands | None]


class _Meeting:
    """A place that several paths lead to, and the constants that some variables hold on all of them."""

    def __init__(self, cells: set[Variable]) -> None:
        self._cells = cells
        self._reached = False
        self.constants: dict[Variable, Operands] = {}

    def arrive(self, known: dict[Hashable, Operands | None]) -> None:
        if self._reached:
            self.constants = {cell: fact for cell, fact in self.constants.items() if known.get(cell) == fact}
        else:
            self.constants = {cell: fact for cell in self._cells if (fact := known.get(cell)) and type(fact[0]) is int}
        self._reached = True


class Rewriter(Builder):
    def __init__(self, program: Program, rules: Sequence[Rule], fold_branches: bool = False) -> None:
        super().__init__()
        self.program, self.rules, self.fold_branches = program, rules, fold_branches
        self.definitions: dict[Operand, Instruction] = {}
        # What rules have learnt at this point: a variable's value, or the results of an instruction.
        self.known: dict[Hashable, Operands | None] = {}
        self.assigned: set[Variable] | None = set()  # Variables that may no longer be 0; None in a function.
        self.own_variables: set[Variable] = set()  # A subclass may set these in any block.
        # For the rules on primitives: the bits that may be set in a value, and the floats that are no denormals.
        self.ones: dict[Operand, int] = {}
        self.flushed: set[Operand] = set()
        self._loop_ends: list[_Meeting] = []
        # What to put back in `known` at the end of an inner block.
        self._learnt: list[tuple[Hashable, Operands | None]] | None = None
        self._renamed: dict[Operand, Operand] = {}
        self._assigned_in = Assignments(program).within
        self._homes: dict[Operand, list[Node]] = {}
        self._uses: Counter[Operand] | None = None

    def run(self) -> Program:
        blocks = [self._outermost(self.program.body)]
        self.assigned = None
        return self.program.with_blocks(blocks + list(map(self._outermost, self.program.functions.values())))

    def learn(self, key: Hashable, fact: Operands | None) -> None:
        """Notes a fact until the end of this block; None forgets it."""
        if self._learnt is not None:
            self._learnt.append((key, self.known.get(key)))
        self.known[key] = fact

    def add(self, node: Instruction) -> Operands:
        for rule in self.rules:
            if (results := rule(self, node)) is not None:
                return results
        self.out.append(node)
        if node.results:
            for result in node.results:
                self.definitions[result] = node
                self._homes[result] = self.out
        elif node.op is ops.CALL:
            self._forget(self._changed_in([self.program.functions[node.callee]]))
        elif node.op is ops.BREAK and self._loop_ends:
            self._loop_ends[-1].arrive(self.known)
        return node.results

    def made(self, value: Operand, *names: str) -> Operands:
        """The arguments of the instruction that made `value`, if it has one of these names."""
        node = self.definitions.get(value)
        return node.args if node and node.op.name in names else ()

    def sole_use_of(self, value: Operand) -> Instruction | None:
        """The instruction that made `value`, if it is in this block and nothing else wants the value."""
        if self._uses is None:
            self._uses = Counter(arg for node in self.program.nodes() for arg in node.args)
        near = self._uses[value] == 1 and self._homes.get(value) is self.out
        return self.definitions[value] if near else None

    def translate(self, node: Instruction) -> Operands:
        """Takes each instruction of the old program, with its arguments brought up to date."""
        return self.add(node)

    def condition(self, operand: Operand) -> Operand:
        return operand

    @contextmanager
    def inside(self, block: list[Node]) -> Iterator[None]:
        outer, self.out, self._learnt = (self.out, self._learnt), block, []
        yield
        for key, fact in reversed(self._learnt):
            self.known[key] = fact
        self.out, self._learnt = outer

    def _outermost(self, block: list[Node]) -> list[Node]:
        """Most facts are learnt here, and it is quicker to drop them all than to take each back."""
        outer, self.out, self.known = (self.out, self.known), [], dict(self.known)
        self._block(block)
        rewritten, (self.out, self.known) = self.out, outer
        return rewritten

    def _nested(self, block: list[Node], end: _Meeting | None = None) -> list[Node]:
        with self.inside(rewritten := list[Node]()):
            if self._block(block) and end:
                end.arrive(self.known)
        return rewritten

    def _block(self, block: list[Node]) -> bool:
        """Whether the end of the block can be reached."""
        renamed, is_unchanged = self._renamed, self._renamed.keys().isdisjoint
        for node in block:
            self.line, args = node.line, node.args
            if is_renamed := not is_unchanged(args):
                args = tuple(map(renamed.get, args, args))
            if isinstance(node, Instruction):
                if is_renamed:
                    node = Instruction(node.op, args, node.results, node.attrs, node.line)
                if (results := self.translate(node)) is not node.results:
                    if len(results) == 1 == len(node.results):
                        renamed[node.results[0]] = results[0]
                    else:
                        renamed.update(zip(node.results, results, strict=True))
                if node.op in ops.JUMPS:
                    return False
            elif isinstance(node, If):
                condition = self.condition(args[0])
                if not (self.fold_branches and isinstance(condition, int)):
                    self._branch(node, condition)
                elif not self._block(node.then if condition else node.otherwise):
                    return False
            elif isinstance(node, Loop):
                self._loop(node)
            else:
                self._forget(self._changed_in(node.blocks()))  # A case may follow the one before.
                self.out.append(node.with_blocks([self._nested(inner) for inner in node.blocks()], args))
        return True

    def _branch(self, node: If, condition: Operand) -> None:
        end = _Meeting(cells := self._changed_in(node.blocks()))
        self.out.append(If(condition, self._nested(node.then, end), self._nested(node.otherwise, end), node.line))
        self._forget(cells)
        self._go_on_from(end)

    def _loop(self, node: Loop) -> None:
        self._forget(cells := self._changed_in(node.blocks()))  # The body may follow itself.
        self._loop_ends.append(_Meeting(cells))
        self.out.append(Loop(self._nested(node.body), node.line))
        self._go_on_from(self._loop_ends.pop())

    def _go_on_from(self, meeting: _Meeting) -> None:
        for cell, fact in meeting.constants.items():
            self.learn(cell, fact)

    def _changed_in(self, blocks: list[list[Node]]) -> set[Variable]:
        return self._assigned_in(blocks) | self.own_variables

    def _forget(self, cells: set[Variable]) -> None:
        if self.assigned is not None:
            self.assigned |= cells
        for cell in cells:
            if self.known.get(cell) is not None:
                self.learn(cell, None)
