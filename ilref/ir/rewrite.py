"""One forward walk that rebuilds a program, trying local rules on each instruction as it goes.

Rules that run in the same walk feed one another: a folded constant decides a branch, which exposes a copy.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Value, Variable, walk
from ilref.spec.chips import Chip

Results = tuple[Operand, ...]
# A rule gives what stands for the instruction's results, or None to leave it to the next rule.
Rule = Callable[["Rewriter", Instruction], Results | None]


class Rewriter:
    def __init__(self, program: Program, chip: Chip, rules: Sequence[Rule], fold_branches: bool = False) -> None:
        self.program, self.chip, self.rules, self.fold_branches = program, chip, rules, fold_branches
        self.out: list[Node] = []
        self.line = 0
        self.definitions: dict[Operand, Instruction] = {}
        # What rules have learnt at this point: a variable's value, or the results of an instruction.
        self.known: dict[Hashable, Any] = {}
        self.assigned: set[Variable] | None = set()  # Variables that may no longer be 0; None in a function.
        self._learnt: list[tuple[Hashable, Any]] = []
        self._renamed: dict[Operand, Operand] = {}
        self._assigns: dict[int, set[Variable]] = {}
        self._homes: dict[Operand, list[Node]] = {}
        self._uses: Counter[Operand] | None = None

    def run(self) -> Program:
        blocks = [self._nested(self.program.body)]
        self.assigned = None
        return self.program.with_blocks(blocks + [self._nested(block) for block in self.program.functions.values()])

    def learn(self, key: Hashable, fact: Any) -> None:
        """Notes a fact until the end of this block; None forgets it."""
        self._learnt.append((key, self.known.get(key)))
        self.known[key] = fact

    def emit(self, op: str, args: Results = (), attrs: Any = None, results: int = 1) -> Results:
        values = (Value(),) if results == 1 else tuple([Value() for _ in range(results)])
        return self.add(Instruction(op, args, values, attrs, self.line))

    def add(self, node: Instruction) -> Results:
        for rule in self.rules:
            if (results := rule(self, node)) is not None:
                return results
        self.out.append(node)
        for result in node.results:
            self.definitions[result] = node
            self._homes[result] = self.out
        if node.op == "call":
            self._forget(self._assigned_in(self.program.functions[node.attrs]))
        return node.results

    def sole_use_of(self, value: Operand) -> Instruction | None:
        """The instruction that made `value`, if it is in this block and nothing else wants the value."""
        if self._uses is None:
            nodes = [node for block in self.program.blocks() for node in walk(block)]
            self._uses = Counter(arg for node in nodes if isinstance(node, Instruction) for arg in node.args)
            self._uses.update(node.condition for node in nodes if isinstance(node, If))
        near = self._uses[value] == 1 and self._homes.get(value) is self.out
        return self.definitions[value] if near else None

    def translate(self, node: Instruction) -> Results:
        """Takes each instruction of the old program, with its arguments brought up to date."""
        return self.add(node)

    def condition(self, operand: Operand) -> Operand:
        return operand

    def branch(self, condition: Operand, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
        line = self.line
        self.out.append(If(condition, self._scoped(then), self._scoped(otherwise), line))

    def _scoped(self, fill: Callable[[], object]) -> list[Node]:
        outer, mark, self.out = self.out, len(self._learnt), []
        fill()
        for key, fact in reversed(self._learnt[mark:]):
            self.known[key] = fact
        del self._learnt[mark:]
        inner, self.out = self.out, outer
        return inner

    def _nested(self, block: list[Node]) -> list[Node]:
        return self._scoped(lambda: self._block(block))

    def _block(self, block: list[Node]) -> bool:
        """Whether the end of the block can be reached."""
        renamed = self._renamed
        for node in block:
            self.line = node.line
            if isinstance(node, Instruction):
                args = tuple([renamed.get(arg, arg) for arg in node.args])
                if args != node.args:
                    node = Instruction(node.op, args, node.results, node.attrs, node.line)
                if (results := self.translate(node)) is not node.results:
                    renamed.update(zip(node.results, results, strict=True))
                if node.op == "break" or node.op == "continue":
                    return False
            elif isinstance(node, Loop):
                self._forget(self._assigned_in(node.body))
                self.out.append(Loop(self._nested(node.body), node.line))
            else:
                condition = self.condition(renamed.get(node.condition, node.condition))
                if not (self.fold_branches and isinstance(condition, int)):
                    self.out.append(If(condition, self._nested(node.then), self._nested(node.otherwise), node.line))
                    self._forget(self._assigned_in(node.then) | self._assigned_in(node.otherwise))
                elif not self._block(node.then if condition else node.otherwise):
                    return False
        return True

    def _forget(self, cells: set[Variable]) -> None:
        if self.assigned is not None:
            self.assigned |= cells
        for cell in cells:
            if self.known.get(cell) is not None:
                self.learn(cell, None)

    def _assigned_in(self, block: list[Node]) -> set[Variable]:
        if id(block) not in self._assigns:
            cells = self._assigns[id(block)] = set()
            for node in block:
                if isinstance(node, If):
                    cells |= self._assigned_in(node.then) | self._assigned_in(node.otherwise)
                elif isinstance(node, Loop):
                    cells |= self._assigned_in(node.body)
                elif node.op == "set":
                    cells.add(node.attrs)
                elif node.op == "call":
                    cells |= self._assigned_in(self.program.functions[node.attrs])
        return self._assigns[id(block)]
