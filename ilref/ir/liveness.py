"""Finds what a program's results depend on. A variable that only feeds itself is dead."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.dataflow import solve
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Switch, instructions
from ilref.ir.template import trimmed

Cells = frozenset[Variable]
NONE: Cells = frozenset()


@dataclass(slots=True, eq=False)
class _Run:
    """Straight instructions, last first, and the block statement that may follow them."""

    owner: _Run | None  # The run that ends in the statement around this one.
    successors: list[_Run]
    instructions: list[Instruction] = field(default_factory=list)
    kept: list[Instruction] = field(default_factory=list)
    statement: If | Loop | Switch | None = None
    inner: list[list[_Run]] = field(default_factory=list)
    keeps_statement: bool = False
    live_in: Cells = NONE
    live_out: Cells = NONE


class Liveness:
    """`program` is the program without its dead work."""

    def __init__(self, program: Program) -> None:
        self._functions = program.functions
        self._used: set[Operand] = set()
        self._reads: dict[int, Cells] = {}
        self._runs: list[_Run] = []
        # For each block statement of the new program, what is live after it, and at the start of its last block.
        self.around: dict[Node, tuple[Cells, Cells]] = {}
        # A function is not analysed for each caller: whatever anything reads may be wanted after it.
        anywhere = self._read_in([node for block in program.blocks() for node in block]) if program.functions else NONE
        functions = [self._analysed(block, anywhere) for block in program.functions.values()]
        self.program = program.with_blocks([self._analysed(program.body, NONE), *functions])
        self.at_entry = self._runs[0].live_in

    def _read_in(self, block: list[Node]) -> Cells:
        read: set[Variable] = set()
        for node in instructions(block, ops.GET, ops.CALL):
            read.update((node.variable,) if node.op is ops.GET else self._read_by(node.callee))
        return frozenset(read)

    def _read_by(self, label: int) -> Cells:
        if label not in self._reads:
            self._reads[label] = self._read_in(self._functions[label])
        return self._reads[label]

    def _analysed(self, block: list[Node], at_exit: Cells) -> list[Node]:
        self._runs = []
        runs = self._cut(block, None, [], {})
        self._runs.reverse()
        solve(self._runs, self._before, NONE, at_exit)
        for run in self._runs:
            run.owner, run.successors = None, []  # Their cycles would keep the old program until the collector came.
        return self._joined(runs)

    def _cut(self, block: list[Node], owner: _Run | None, after: list[_Run], jumps: dict[Hashable, _Run]) -> list[_Run]:
        """Works backwards, so that where each run leads is already there."""
        runs = [run := _Run(owner, after)]
        self._runs.append(run)
        for node in reversed(block):
            if isinstance(node, Instruction) and node.op not in ops.JUMPS:
                run.instructions.append(node)
                continue
            if isinstance(node, Instruction):
                run = _Run(owner, [jumps[node.attrs or node.op]], [node])
            else:
                run = self._ending_in(node, owner, run, jumps)
            runs.append(run)
            self._runs.append(run)
        return runs[::-1]

    def _ending_in(
        self, node: If | Loop | Switch, owner: _Run | None, after: _Run, jumps: dict[Hashable, _Run]
    ) -> _Run:
        run = _Run(owner, [], statement=node)
        if isinstance(node, Loop):
            head = _Run(run, [])
            run.inner = [self._cut(node.body, run, [head], jumps | {ops.BREAK: after, ops.CONTINUE: head})]
            run.successors, head.successors, run.keeps_statement = [head], run.inner[0][:1], True
            self._runs.append(head)
            return run
        inside, following = jumps | {node.label: after} if isinstance(node, Switch) else jumps, after
        for block in reversed(node.blocks()):
            run.inner.append(self._cut(block, run, [following], inside))
            following = run.inner[-1][0] if isinstance(node, Switch) else after
        run.inner.reverse()
        run.successors = [runs[0] for runs in run.inner]
        if isinstance(node, Switch) and all(case.value is not None for case in node.cases):
            run.successors.append(after)
        return run

    def _before(self, position: int, after: Cells) -> Cells:
        run, used = self._runs[position], self._used
        if run.statement and run.keeps_statement:
            used.update(run.statement.args)
        if run.instructions:
            live, run.kept = set(after), []
            for node in run.instructions:
                op = node.op
                if op is ops.SET:
                    if node.attrs not in live:
                        continue
                    live.remove(node.variable)
                elif op is ops.CALL:
                    live |= self._read_by(node.callee)
                elif len(node.results) != 1 or node.results[0] not in used:
                    if (needed := trimmed(node, used)) is None:
                        continue
                    node = needed
                elif op is ops.GET:
                    live.add(node.variable)
                used.update(node.args)
                run.kept.append(node)
            after = frozenset(live)
        if run.owner and (run.kept or run.keeps_statement):
            run.owner.keeps_statement = True
        return after

    def _joined(self, runs: list[_Run]) -> list[Node]:
        block: list[Node] = []
        for position, run in enumerate(runs):
            block += reversed(run.kept)
            if run.statement and run.keeps_statement:
                block.append(statement := run.statement.with_blocks([self._joined(inner) for inner in run.inner]))
                self.around[statement] = runs[position + 1].live_in, run.inner[-1][0].live_in
        return block


def live_at_entry(program: Program) -> Cells:
    return Liveness(program).at_entry
