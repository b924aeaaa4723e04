"""Appends nodes to a block. Lowering, lifting, tracing and rewriting all write their IR through it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ilref.errors import Error
from ilref.ir import ops
from ilref.ir.attributes import Access, Attributes, Form, Shadow, Variable
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Operands, Value


def result_count(op: ops.Operation, attrs: Attributes | None) -> int:
    if op.results is not None:
        return len(op.results)
    if isinstance(attrs, Form):
        return len(attrs.lanes)
    assert isinstance(attrs, Access | Shadow)
    return len((attrs if isinstance(attrs, Access) else attrs.access).components)


class Builder:
    def __init__(self) -> None:
        self.out: list[Node] = []
        self.line = 0

    def add(self, node: Instruction) -> Operands:
        """Every instruction passes through here. A subclass may give other operands in place of its results."""
        self.out.append(node)
        return node.results

    def emit(self, op: ops.Operation, args: Sequence[Operand] = (), attrs: Attributes | None = None) -> Operands:
        results = (Value(),) if op.has_one_result else tuple([Value() for _ in range(result_count(op, attrs))])
        return self.add(Instruction(op, tuple(args), results, attrs, self.line))

    def compute(self, name: str, *args: Operand, attrs: Attributes | None = None) -> Operand:
        """The first result of the operation of that name."""
        return self.emit(ops.operation(name), args, attrs)[0]

    def get(self, variable: Variable) -> Operand:
        return self.add(Instruction(ops.GET, (), (Value(),), variable, self.line))[0]

    def assign(self, variable: Variable, value: Operand) -> None:
        self.add(Instruction(ops.SET, (value,), (), variable, self.line))

    def branch(self, condition: Operand) -> If:
        self.out.append(node := If(condition, line=self.line))
        return node

    def loop(self) -> Loop:
        self.out.append(node := Loop(line=self.line))
        return node

    @contextmanager
    def inside(self, block: list[Node]) -> Iterator[None]:
        outer, self.out = self.out, block
        yield
        self.out = outer

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Gives an error that names no line the one that was being written."""
        try:
            yield
        except Error as fault:
            for diagnostic in fault.diagnostics:
                diagnostic.line = diagnostic.line or self.line
            raise
