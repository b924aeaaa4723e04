"""Finds what a program's results depend on, walking backwards. A variable that only feeds itself is dead."""

from __future__ import annotations

from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Variable, walk
from ilref.ir.template import trimmed

Cells = frozenset[Variable]
NONE: Cells = frozenset()


class Liveness:
    def __init__(self, program: Program) -> None:
        self._functions = program.functions
        self._used: set[Operand] = set()
        self._loop_heads: dict[int, Cells] = {}
        self._reads: dict[int, Cells] = {}
        # For each block of the new program, what is live after it, and at the start of its `else` or its body.
        self.around: dict[If | Loop, tuple[Cells, Cells]] = {}
        # A function is not analysed for each caller: whatever anything reads may be wanted after it.
        anywhere = self._read_in([node for block in program.blocks() for node in block]) if program.functions else NONE
        functions = [self._block(block, anywhere, NONE, NONE)[0] for block in program.functions.values()]
        body, self.at_entry = self._block(program.body, NONE, NONE, NONE)
        self.program = program.with_blocks([body, *functions])

    def _read_in(self, block: list[Node]) -> Cells:
        read: set[Variable] = set()
        for node in walk(block):
            if isinstance(node, Instruction) and node.op in ("get", "call"):
                read.update((node.attrs,) if node.op == "get" else self._read_by(node.attrs))
        return frozenset(read)

    def _read_by(self, label: int) -> Cells:
        if label not in self._reads:
            self._reads[label] = self._read_in(self._functions[label])
        return self._reads[label]

    def _block(self, block: list[Node], after: Cells, at_break: Cells, at_continue: Cells) -> tuple[list[Node], Cells]:
        if not block:
            return [], after
        used, live = self._used, set(after)
        kept: list[Node] = []
        for node in reversed(block):
            if isinstance(node, Instruction):
                op = node.op
                if op == "set":
                    if node.attrs not in live:
                        continue
                    live.remove(node.attrs)
                elif op == "break" or op == "continue":
                    live = set(at_break if op == "break" else at_continue)
                elif op == "call":
                    live |= self._read_by(node.attrs)
                elif len(node.results) != 1 or node.results[0] not in used:
                    if (needed := trimmed(node, used)) is None:
                        continue
                    node = needed
                elif op == "get":
                    live.add(node.attrs)
                used.update(node.args)
                kept.append(node)
            elif isinstance(node, If):
                after = frozenset(live)
                then, live_then = self._block(node.then, after, at_break, at_continue)
                otherwise, live_otherwise = self._block(node.otherwise, after, at_break, at_continue)
                if then or otherwise:
                    used.add(node.condition)
                    kept.append(branch := If(node.condition, then, otherwise, node.line))
                    self.around[branch] = after, live_otherwise
                live = {*live_then, *live_otherwise}
            else:
                # Starting from the last answer keeps nested loops from costing a power of their depth.
                after, head = frozenset(live), self._loop_heads.get(id(node), NONE)
                body, entry = self._block(node.body, head, after, head)
                while not entry <= head:
                    head |= entry
                    body, entry = self._block(node.body, head, after, head)
                kept.append(loop := Loop(body, node.line))
                self.around[loop] = after, head
                self._loop_heads[id(node)], live = head, set(head)
        return kept[::-1], frozenset(live)


def live_at_entry(program: Program) -> Cells:
    return Liveness(program).at_entry
