"""Gives each unconnected use of a variable a name of its own.

A register that counts a loop here and holds data there would otherwise have to be a vector in both places.
"""

from __future__ import annotations

from ilref.ir import ops
from ilref.ir.attributes import Variable
from ilref.ir.nodes import Assignments, If, Instruction, Loop, Node, Operand, Program, rebuilt


class _Source:
    """A write, or the place where several meet. Those that one read can see are joined into a web."""

    def __init__(self, value: Operand | None = None) -> None:
        self.values = [] if value is None else [value]
        self.meeting: list[_Source] = []
        self._joined = self

    def web(self) -> _Source:
        at = self
        while at._joined is not at:
            at._joined = at._joined._joined
            at = at._joined
        return at

    def join_all_that_meet(self) -> None:
        web, pending, self.meeting = self.web(), self.meeting, []
        while pending:
            source = pending.pop()
            pending += source.meeting
            source.meeting = []
            if (other := source.web()) is not web:
                other._joined = web
                web.values = list(dict.fromkeys(web.values + other.values))[:2]


_Reaching = dict[Variable, _Source]


class _Tracer:
    def __init__(self, program: Program) -> None:
        self._assigned = Assignments(program).within
        self.zeros: _Reaching = {}
        self.sources: dict[Instruction, _Source] = {}
        self._now: _Reaching = {}
        self._block(program.body, {})

    def _source(self, variable: Variable) -> _Source:
        return self._now.get(variable) or self.zeros.setdefault(variable, _Source(0))

    def _flow_into(self, place: _Reaching) -> None:
        for variable, source in place.items():
            source.meeting.append(self._source(variable))

    def _block(self, block: list[Node], targets: dict[ops.Operation, _Reaching]) -> bool:
        """Whether its end can be reached."""
        for node in block:
            if not isinstance(node, Instruction):
                self._statement(node, targets)
            elif node.op is ops.GET:
                self.sources[node] = self._source(node.variable)
            elif node.op is ops.SET:
                self.sources[node] = self._now[node.variable] = _Source(node.args[0])
            elif node.op in targets:
                self._flow_into(targets[node.op])
                return False
        return True

    def _statement(self, node: Node, targets: dict[ops.Operation, _Reaching]) -> None:
        assert isinstance(node, If | Loop)
        after = {variable: _Source() for variable in self._assigned(node.blocks())}
        if isinstance(node, If):
            before = {variable: self._source(variable) for variable in after}
            for block in node.blocks():
                self._now |= before
                if self._block(block, targets):
                    self._flow_into(after)
        else:
            self._flow_into(head := {variable: _Source() for variable in after})
            self._now |= head
            if self._block(node.body, {ops.BREAK: after, ops.CONTINUE: head}):
                self._flow_into(head)
        self._now |= after


def in_webs(program: Program) -> Program:
    """Every variable is then written before it is read, and one that only ever has one constant is gone."""
    traced = _Tracer(program)
    for node, source in traced.sources.items():
        if node.op is ops.GET:
            source.join_all_that_meet()
    names: dict[_Source, Variable] = {}

    def renamed(node: Instruction) -> list[Instruction]:
        if not isinstance(node.attrs, Variable):
            return [node]
        if node not in traced.sources:
            return [] if node.op is ops.SET else [_constant(node, 0)]  # It follows a jump.
        web = traced.sources[node].web()
        if len(web.values) == 1 and isinstance(web.values[0], int):
            return [] if node.op is ops.SET else [_constant(node, web.values[0])]
        variable = names.setdefault(web, Variable(f"{node.attrs.name}#{len(names)}"))
        return [Instruction(node.op, node.args, node.results, variable, node.line)]

    body = rebuilt(program.body, renamed)
    cleared = (names[zero.web()] for zero in traced.zeros.values() if zero.web() in names)
    return program.with_blocks([[*(Instruction(ops.SET, (0,), (), name) for name in sorted(cleared)), *body]])


def _constant(read: Instruction, bits: int) -> Instruction:
    return Instruction(ops.operation("or"), (bits, 0), read.results, None, read.line)
