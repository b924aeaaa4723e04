"""Lowers a kernel's functions and control flow, and hands each other instruction to `Statements`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ilref.errors import error
from ilref.il import syntax
from ilref.il.lower.declarations import Declarations
from ilref.il.lower.operands import output_variable
from ilref.il.lower.statements import Statements
from ilref.il.syntax import Block, Module, Statement
from ilref.ir import ops
from ilref.ir.attributes import Attributes, Callee, Mark, Variable
from ilref.ir.builder import Builder
from ilref.ir.nodes import Case, Instruction, Node, Operand, Operands, Program, Switch, require_room

_JUMPS = ("break", "continue", "return")


def _head(node: syntax.Node) -> Statement:
    return node.head if isinstance(node, Block) else node


def _construct(node: syntax.Node) -> str:
    return _head(node).record.get("construct", "")


def _always(node: syntax.Node, *constructs: str) -> bool:
    return isinstance(node, Statement) and not node.srcs and _construct(node) in constructs


class Lowering(Builder):
    def __init__(self, module: Module) -> None:
        super().__init__()
        self.module, self.declared = module, Declarations(module)
        self.statements = Statements(self, module.chip, self.declared)
        self.labels = self.emitted = 0
        self.function_label: Variable
        self.returns_early = False
        self.breakable: list[Variable | None] = []  # The label of each open switch, and None for each loop.
        self.called: list[int] = []

    def add(self, node: Instruction) -> Operands:
        self.out.append(node)
        self.emitted += 1
        return node.results

    def program(self) -> Program:
        program = Program(self.declared.interface, self._function(self.module.main))
        for label in self.called:  # Grows as it goes; a function that nothing calls is left out.
            program.functions[label] = self._function(self.module.functions[label])
        written, self.out = self.statements.operands.written_outputs, program.body
        for output, lines in sorted(written.items()):
            self.line = max(lines.values())
            lanes = [self.get(output_variable(output, lane)) if lane in lines else 0 for lane in range(4)]
            self.emit(ops.EXPORT, lanes, output)
            program.interface.names.add(output.name)
        del self.statements  # It refers back, and the cycle would keep the program until Python's collector came.
        return program

    def _label(self, name: str) -> Variable:
        self.labels += 1
        return Variable(f"{name}{self.labels}")

    def _function(self, nodes: list[syntax.Node]) -> list[Node]:
        self.function_label, self.returns_early, line = self._label("returned"), False, self.line
        end = next((k for k, node in enumerate(nodes) if _always(node, "return")), len(nodes))
        with self.inside(body := list[Node]()):
            self._block(nodes[:end])
            for last in nodes[end : end + 1]:
                self._passing(_head(last).line)
        return [Switch(self.function_label, (), [Case(None, body)], line)] if self.returns_early else body

    def _passing(self, line: int) -> None:
        """Is told of a statement that needs no code: a `case`, or the `ret` that ends a function."""

    def _entering(self, block: Block) -> None:
        """Is told when the body of a loop, or the `else` of a conditional, begins."""

    def _block(self, nodes: list[syntax.Node]) -> None:
        for node in nodes:
            head = node.head if isinstance(node, Block) else node
            self.line = head.line
            self._node(node)
            if not head.srcs and _always(node, *_JUMPS):
                break

    def _node(self, node: syntax.Node) -> None:
        require_room(self.emitted, self.line)
        if isinstance(node, Statement) and node.pattern and node.dsts:
            self._plain(node)
            return
        construct = _construct(node)
        if isinstance(node, Block):
            {"if": self._if, "loop": self._loop, "switch": self._switch}.get(construct, self._refuse)(node)
        elif construct in (*_JUMPS, "call"):
            with self.inside(self.branch(self.statements.lower(node)[0]).then if node.srcs else self.out):
                self._jump(construct, node)
        elif node.dsts and node.dsts[0].register == "sr#":
            self._one_wavefront_at_a_time(node)
        elif construct not in ("nothing", "declaration"):
            self.statements.lower(node)

    def _plain(self, statement: Statement) -> None:
        self.statements.lower(statement)

    def _refuse(self, block: Block) -> None:
        raise error("not-supported", f"ilref does not run `{block.head.name}`")

    def _jump(self, construct: str, statement: Statement) -> None:
        if construct == "call":
            if (label := statement.numbers[-1]) not in self.called:
                self.called.append(label)
            self.emit(ops.CALL, (), Callee(label))
        elif construct == "return":
            self.returns_early = True
            self.emit(ops.LEAVE, (), self.function_label)
        elif construct == "break" and self.breakable[-1]:
            self.emit(ops.LEAVE, (), self.breakable[-1])
        else:
            self.emit(ops.operation(construct))

    def _if(self, block: Block) -> None:
        self._arms(block, self.statements.lower(block.head)[0])

    def _arms(self, block: Block, condition: Operand) -> None:
        branch = self.branch(condition)
        with self.inside(branch.then):
            self._block(block.body)
        with self.inside(branch.otherwise):
            self._entering(block)
            self._block(block.otherwise)

    def _loop(self, block: Block) -> None:
        if block.head.srcs:
            self._refuse(block)
        self.breakable.append(None)
        with self.inside(self.loop().body):
            self._entering(block)
            self._block(block.body)
        self.breakable.pop()

    def _switch(self, block: Block) -> None:
        self.statements.operands.begin_statement()
        selector = self.statements.operands.source(block.head.srcs[0], "int", 0)
        self.out.append(switch := Switch(self._label("left_switch"), (selector,), [], self.line))
        arms: list[tuple[Statement, list[syntax.Node]]] = []
        for node in block.body:
            if isinstance(node, Statement) and _construct(node) in ("case", "default"):
                arms.append((node, []))
            elif arms:
                arms[-1][1].append(node)
        self.breakable.append(switch.label)
        for label, body in arms:
            switch.cases.append(case := Case(label.numbers[0] if _construct(label) == "case" else None, [], label.line))
            with self.inside(case.body):
                self._passing(label.line)
                self._block(body)
        self.breakable.pop()

    def _one_wavefront_at_a_time(self, statement: Statement) -> None:
        """Wavefronts share `sr#`, and each finishes an instruction on it before the next one starts."""
        wavefront, operands = self.module.chip.wavefront, self.statements.operands
        if self.declared.largest_group <= wavefront:
            self.statements.lower(statement)
            return
        operands.begin_statement()
        number = self.compute(
            "LSHR_INT", operands.stored(syntax.Operand("vTidInGrpFlat"), 0), wavefront.bit_length() - 1
        )
        for turn in range(-(-self.declared.largest_group // wavefront)):
            with self.inside(self.branch(self.compute("SETE_INT", number, turn)).then):
                self.statements.lower(statement)


class ShortLowering(Lowering):
    """Within a straight run, reads a value where it was computed, and leaves out a write that another replaces.

    Three in four of the nodes that a compiler's IL gives are such reads and writes, and no pass need then see them.
    """

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self._writes: dict[Variable, Instruction] = {}  # The latest of each variable in this run.
        self._replaced: set[Node] = set()

    def program(self) -> Program:
        program = super().program()
        return program.with_blocks([self._without_replaced(block) for block in program.blocks()])

    def _without_replaced(self, block: list[Node]) -> list[Node]:
        return [
            node
            if isinstance(node, Instruction)
            else node.with_blocks(list(map(self._without_replaced, node.blocks())))
            for node in block
            if node not in self._replaced
        ]

    def _jump(self, construct: str, statement: Statement) -> None:
        self._writes.clear()
        super()._jump(construct, statement)

    @contextmanager
    def inside(self, block: list[Node]) -> Iterator[None]:
        self._writes.clear()
        with super().inside(block):
            yield
        self._writes.clear()

    def emit(self, op: ops.Operation, args: Sequence[Operand] = (), attrs: Attributes | None = None) -> Operands:
        return tuple(args) if attrs is None and op.name == "MOV" else super().emit(op, args, attrs)

    def get(self, variable: Variable) -> Operand:
        write = self._writes.get(variable)
        return write.args[0] if write else super().get(variable)

    def assign(self, variable: Variable, value: Operand) -> None:
        if earlier := self._writes.get(variable):
            self._replaced.add(earlier)
        self._writes[variable] = write = Instruction(ops.SET, (value,), (), variable, self.line)
        self.add(write)


class PrunedLowering(ShortLowering):
    """Leaves out the arm of a conditional that a literal rules out, as most of AMD's math library is."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.has_pruned = self._is_ruled_out = False

    def _plain(self, statement: Statement) -> None:
        if not (self._is_ruled_out and self.statements.is_routine(statement)):
            self.statements.lower(statement)

    def _arms(self, block: Block, condition: Operand) -> None:
        taken = block.body if condition else block.otherwise
        # Nothing may follow a jump in its block, so an arm that has one stays an arm.
        if not isinstance(condition, int) or any(_always(node, *_JUMPS) for node in taken):
            super()._arms(block, condition)
            return
        for arm in block.body, block.otherwise:
            if arm is taken:
                self._block(arm)
            elif arm:
                self._rule_out(arm)

    def _rule_out(self, arm: list[syntax.Node]) -> None:
        """It is still gone through, for its mistakes and the bindings that it names."""
        before = self.out, self._writes, self._is_ruled_out
        self.out, self._writes, self._is_ruled_out, self.has_pruned = [], {}, True, True
        self._block(arm)
        self.out, self._writes, self._is_ruled_out = before


class SteppedLowering(Lowering):
    def add(self, node: Instruction) -> Operands:
        if node.op is ops.CALL:
            self._mark(Mark("push", "call"), self.line)
        super().add(node)
        if node.op is ops.CALL:
            self._mark(Mark("pop"), self.line)
        elif node.op is ops.SET:
            self._mark(Mark("write", node.variable.name), self.line, *node.args)
        return node.results

    def _mark(self, mark: Mark, line: int, *args: Operand) -> None:
        self.out.append(Instruction(ops.MARK, args, (), mark, line))

    def _node(self, node: syntax.Node) -> None:
        self._passing(self.line)
        if isinstance(node, Block):
            self._mark(Mark("push", _construct(node)), self.line)
        super()._node(node)
        if isinstance(node, Block):
            self._mark(Mark("pop"), node.end_line)
            self._passing(node.end_line)

    def _passing(self, line: int) -> None:
        self._mark(Mark("step"), line)

    def _entering(self, block: Block) -> None:
        if _construct(block) == "loop":
            self._mark(Mark("repeat"), block.end_line)
        elif block.else_line:
            self._passing(block.else_line)
