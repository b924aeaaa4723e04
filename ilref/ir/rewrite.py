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
from ilref.ir.nodes import Assignments, If, Instruction, Node, Operand, Operands, Program

# A rule gives what stands for the instruction's results, or None to leave it to the next rule.
Rule = Callable[["Rewriter", Instruction], Operands | None]


class Rewriter(Builder):
    def __init__(self, program: Program, rules: Sequence[Rule], fold_branches: bool = False) -> None:
        super().__init__()
        self.program, self.rules, self.fold_branches = program, rules, fold_branches
        self.definitions: dict[Operand, Instruction] = {}
        # What rules have learnt at this point: a variable's value, or the results of an instruction.
        self.known: dict[Hashable, Operands | None] = {}
        self.assigned: set[Variable] | None = set()  # Variables that may no longer be 0; None in a function.
        self._learnt: list[tuple[Hashable, Operands | None]] = []
        self._renamed: dict[Operand, Operand] = {}
        self._assigned_in = Assignments(program).within
        self._homes: dict[Operand, list[Node]] = {}
        self._uses: Counter[Operand] | None = None

    def run(self) -> Program:
        blocks = [self._nested(self.program.body)]
        self.assigned = None
        return self.program.with_blocks(blocks + [self._nested(block) for block in self.program.functions.values()])

    def learn(self, key: Hashable, fact: Operands | None) -> None:
        """Notes a fact until the end of this block; None forgets it."""
        self._learnt.append((key, self.known.get(key)))
        self.known[key] = fact

    def add(self, node: Instruction) -> Operands:
        for rule in self.rules:
            if (results := rule(self, node)) is not None:
                return results
        self.out.append(node)
        for result in node.results:
            self.definitions[result] = node
            self._homes[result] = self.out
        if node.op is ops.CALL:
            self._forget(self._assigned_in([self.program.functions[node.callee]]))
        return node.results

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
        outer, self.out, mark = self.out, block, len(self._learnt)
        yield
        for key, fact in reversed(self._learnt[mark:]):
            self.known[key] = fact
        del self._learnt[mark:]
        self.out = outer

    def _nested(self, block: list[Node]) -> list[Node]:
        rewritten: list[Node] = []
        if block:
            with self.inside(rewritten):
                self._block(block)
        return rewritten

    def _block(self, block: list[Node]) -> bool:
        """Whether the end of the block can be reached."""
        renamed = self._renamed
        for node in block:
            self.line = node.line
            args = tuple([renamed.get(arg, arg) for arg in node.args])
            if isinstance(node, Instruction):
                if args != node.args:
                    node = Instruction(node.op, args, node.results, node.attrs, node.line)
                if (results := self.translate(node)) is not node.results:
                    renamed.update(zip(node.results, results, strict=True))
                if node.op in ops.JUMPS:
                    return False
            elif isinstance(node, If):
                condition = self.condition(args[0])
                if not (self.fold_branches and isinstance(condition, int)):
                    self.out.append(If(condition, self._nested(node.then), self._nested(node.otherwise), node.line))
                    self._forget(self._assigned_in(node.blocks()))
                elif not self._block(node.then if condition else node.otherwise):
                    return False
            else:
                # A loop's body may follow itself, and a case the one before.
                self._forget(self._assigned_in(node.blocks()))
                self.out.append(node.with_blocks([self._nested(inner) for inner in node.blocks()], args))
        return True

    def _forget(self, cells: set[Variable]) -> None:
        if self.assigned is not None:
            self.assigned |= cells
        for cell in cells:
            if self.known.get(cell) is not None:
                self.learn(cell, None)
