"""Finds what a program's results depend on, walking backwards. A variable that only feeds itself is dead."""

from __future__ import annotations

from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Variable, walk
from ilref.ir.template import trimmed


class Liveness:
    """Sets of variables are ints with one bit each, because every branch copies one."""

    def __init__(self, program: Program) -> None:
        self._functions = program.functions
        self._bits: dict[Variable, int] = {}
        self._used: set[Operand] = set()
        self._loop_heads: dict[int, int] = {}
        self._reads: dict[int, int] = {}
        # For each block of the new program, what is live after it, and at the start of its `else` or its body.
        self.around: dict[If | Loop, tuple[int, int]] = {}
        # A function is not analysed for each caller: whatever anything reads may be wanted after it.
        anywhere = self._read_in([node for block in program.blocks() for node in block]) if program.functions else 0
        functions = [self._block(block, anywhere, 0, 0)[0] for block in program.functions.values()]
        body, entry = self._block(program.body, 0, 0, 0)
        self.program = program.with_blocks([body, *functions])
        self.at_entry = {cell for cell, bit in self._bits.items() if entry >> bit & 1}

    def bit(self, cell: Variable) -> int:
        return 1 << self._bits.setdefault(cell, len(self._bits))

    def _read_in(self, block: list[Node]) -> int:
        live = 0
        for node in walk(block):
            if isinstance(node, Instruction) and node.op in ("get", "call"):
                live |= self.bit(node.attrs) if node.op == "get" else self._read_by(node.attrs)
        return live

    def _read_by(self, label: int) -> int:
        if label not in self._reads:
            self._reads[label] = self._read_in(self._functions[label])
        return self._reads[label]

    def _block(self, block: list[Node], live: int, at_break: int, at_continue: int) -> tuple[list[Node], int]:
        used = self._used
        kept: list[Node] = []
        for node in reversed(block):
            if isinstance(node, Instruction):
                op = node.op
                if op == "set":
                    if not live & (bit := self.bit(node.attrs)):
                        continue
                    live ^= bit
                elif op == "break" or op == "continue":
                    live = at_break if op == "break" else at_continue
                elif op == "call":
                    live |= self._read_by(node.attrs)
                elif len(node.results) != 1 or node.results[0] not in used:
                    if (needed := trimmed(node, used)) is None:
                        continue
                    node = needed
                elif op == "get":
                    live |= self.bit(node.attrs)
                used.update(node.args)
                kept.append(node)
            elif isinstance(node, If):
                then, live_then = self._block(node.then, live, at_break, at_continue)
                otherwise, live_otherwise = self._block(node.otherwise, live, at_break, at_continue)
                if then or otherwise:
                    used.add(node.condition)
                    kept.append(branch := If(node.condition, then, otherwise, node.line))
                    self.around[branch] = live, live_otherwise
                live = live_then | live_otherwise
            else:
                # Starting from the last answer keeps nested loops from costing a power of their depth.
                head, before = self._loop_heads.get(id(node), 0), -1
                while head != before:
                    body, entry = self._block(node.body, head, live, head)
                    before, head = head, head | entry
                kept.append(loop := Loop(body, node.line))
                self.around[loop] = live, head
                live = self._loop_heads[id(node)] = head
        return kept[::-1], live


def live_at_entry(program: Program) -> set[Variable]:
    return Liveness(program).at_entry
