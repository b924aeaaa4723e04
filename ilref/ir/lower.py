"""Lowers a checked kernel to the machine tier, one instruction at a time, with its control flow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

from ilref.errors import Error, error
from ilref.il.syntax import Block, Module, Statement
from ilref.il.syntax import Node as SourceNode
from ilref.il.syntax import Operand as SourceOperand
from ilref.ir.declarations import Declarations
from ilref.ir.liveness import live_at_entry
from ilref.ir.marks import Mark
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Value, Variable, require_room
from ilref.ir.operands import variable
from ilref.ir.passes.inline import check_size
from ilref.ir.statements import Statements


@dataclass(eq=False)
class _Exit:
    """Leaving a function or switch early. Hardware can only leave a loop, so a flag skips what remains."""

    flag: Variable
    loops: int  # How many loops are open around the function or switch.
    used: bool = False


def lower(module: Module, stepped: bool = False) -> Program:
    """The program still holds `padding` markers, which `ilref.ir.doubts` reads and removes.

    `stepped` adds the debugger's marks.
    """
    if module.stage not in ("ps", "cs"):
        raise error("not-supported", f"ilref checks `il_{module.stage}` kernels, but runs only pixel and compute ones")
    lowering = (_SteppedLowering if stepped else _Lowering)(module)
    try:
        return lowering.program()
    except Error as fault:
        for diagnostic in fault.diagnostics:
            diagnostic.line = diagnostic.line or lowering.line
        raise


def _head(node: SourceNode) -> Statement:
    return node.head if isinstance(node, Block) else node


def _construct(node: SourceNode) -> str:
    return str(_head(node).record.get("construct", ""))


def _always(node: SourceNode, *constructs: str) -> bool:
    return isinstance(node, Statement) and not node.srcs and _construct(node) in constructs


class _Lowering:
    def __init__(self, module: Module) -> None:
        self.module, self.declared = module, Declarations(module)
        self.statements = Statements(self.emit, module.chip, self.declared)
        self.out: list[Node] = []
        self.line = self.loops = self.flags = self.emitted = 0
        self.return_exit: _Exit
        self.break_exits: list[_Exit | None] = []  # None stands for a loop.
        self.called: list[int] = []

    def emit(self, op: str, args: tuple[Operand, ...] = (), attrs: Any = None, results: int = 1) -> tuple[Operand, ...]:
        values = (Value(),) if results == 1 else tuple([Value() for _ in range(results)])
        self.out.append(Instruction(op, args, values, attrs, self.line))
        self.emitted += 1
        return values

    def program(self) -> Program:
        program = Program(self.declared.interface, self._function(self.module.main))
        for label in self.called:  # Grows as it goes; a function that nothing calls is left out.
            program.functions[label] = self._function(self.module.functions[label])
        check_size(program)
        written, self.out, self.line = self.statements.operands.written_outputs, program.body, 0
        for number in sorted(self.declared.outputs):
            cells = [variable("o", number, lane) for lane in range(4)]
            if written.intersection(cells):
                self.line = max(
                    node.line for node in program.instructions() if node.attrs in cells and node.op == "set"
                )
                lanes = tuple(self.emit("get", (), cell)[0] if cell in written else 0 for cell in cells)
                self.emit("export", lanes, f"o{number}", 0)
        if written:
            program.body[:0] = [Instruction("set", (0,), (), cell) for cell in sorted(written & live_at_entry(program))]
        return program

    @contextmanager
    def _inside(self, block: list[Node]) -> Iterator[None]:
        outer, self.out = self.out, block
        yield
        self.out = outer

    @contextmanager
    def _leavable(self, name: str) -> Iterator[_Exit]:
        self.flags += 1
        way_out, start, line = _Exit(Variable(f"{name}{self.flags}"), self.loops), len(self.out), self.line
        yield way_out
        if way_out.used:
            self.out.insert(start, Instruction("set", (0,), (), way_out.flag, line))

    def _function(self, nodes: list[SourceNode]) -> list[Node]:
        body: list[Node] = []
        with self._inside(body), self._leavable("returned") as self.return_exit:
            end = next((k for k, node in enumerate(nodes) if _always(node, "return")), len(nodes))
            self._passing(nodes[end : end + 1], self._block(nodes[:end]))
        return body

    def _passing(self, statements: list[SourceNode], taken: list[_Exit]) -> None:
        """Is told of statements that need no code: a `case`, or the jump that ends a function or an arm."""

    def _entering(self, block: Block) -> None:
        """Is told when the body of a loop, or the `else` of a conditional, begins."""

    def _branch(self, condition: Operand) -> If:
        self.out.append(branch := If(condition, [], [], self.line))
        return branch

    def _any_taken(self, exits: list[_Exit]) -> Operand:
        return self._either([self.emit("get", (), way_out.flag)[0] for way_out in exits])

    def _either(self, conditions: list[Operand]) -> Operand:
        return reduce(lambda a, b: self.emit("OR_INT", (a, b))[0], conditions) if conditions else 0

    def _block(self, nodes: list[SourceNode], taken: list[_Exit] | None = None) -> list[_Exit]:
        """Gives the exits that may have been taken, counting those in `taken`, before the block."""
        outer, taken = self.out, list(taken or ())
        fresh = taken
        for node in nodes:
            self.line = _head(node).line
            # An exit from inside a loop has also done a `break`, so it needs no guard here.
            if any(way_out.loops == self.loops for way_out in fresh):
                self.out = outer
                self.out = self._branch(self._any_taken([x for x in taken if x.loops == self.loops])).otherwise
            fresh = self._node(node)
            taken = list(dict.fromkeys(taken + fresh))
            if _always(node, "break", "continue", "return"):
                break
        self.out = outer
        return taken

    def _node(self, node: SourceNode) -> list[_Exit]:
        construct = _construct(node)
        require_room(self.emitted, self.line)
        if isinstance(node, Block):
            return {"if": self._if, "loop": self._loop, "switch": self._switch}.get(construct, self._refuse)(node)
        if construct in ("break", "continue", "return", "call"):
            with self._inside(self._branch(self.statements.lower(node)[0]).then if node.srcs else self.out):
                return self._jump(construct, node)
        if any(dst.register == "sr#" for dst in node.dsts):
            self._one_wavefront_at_a_time(node)
        elif construct not in ("nothing", "declaration"):
            self.statements.lower(node)
        return []

    def _refuse(self, block: Block) -> list[_Exit]:
        raise error("not-supported", f"ilref does not run `{block.head.name}`")

    def _jump(self, construct: str, statement: Statement) -> list[_Exit]:
        if construct == "call":
            if (label := statement.numbers[-1]) not in self.called:
                self.called.append(label)
            self.emit("call", (), label, 0)
            return []
        way_out = self.return_exit if construct == "return" else self.break_exits[-1] if construct == "break" else None
        if way_out is None:
            self.emit(construct, (), None, 0)
            return []
        way_out.used = True
        self.emit("set", (1,), way_out.flag, 0)
        if self.loops > way_out.loops:
            self.emit("break", (), None, 0)
        return [way_out]

    def _if(self, block: Block) -> list[_Exit]:
        branch = self._branch(self.statements.lower(block.head)[0])
        with self._inside(branch.then):
            taken = self._block(block.body)
        with self._inside(branch.otherwise):
            self._entering(block)
            return taken + self._block(block.otherwise)

    def _loop(self, block: Block) -> list[_Exit]:
        if block.head.srcs:
            return self._refuse(block)
        self.out.append(loop := Loop([], self.line))
        self.loops += 1
        self.break_exits.append(None)
        with self._inside(loop.body):
            self._entering(block)
            taken = self._block(block.body)
        self.break_exits.pop()
        self.loops -= 1
        if further := [way_out for way_out in taken if way_out.loops < self.loops]:
            with self._inside(self._branch(self._any_taken(further)).then):
                self.emit("break", (), None, 0)
        return taken

    def _switch(self, block: Block) -> list[_Exit]:
        operands = self.statements.operands
        operands.begin_statement()
        selector = operands.source(block.head.srcs[0], "int", 0)
        labels = {id(node): node for node in block.body if isinstance(node, Statement) and _construct(node) == "case"}
        matches = {key: self.emit("SETE_INT", (selector, node.numbers[0]))[0] for key, node in labels.items()}
        arms: list[tuple[Statement, list[SourceNode]]] = []
        for node in block.body:
            if isinstance(node, Statement) and _construct(node) in ("case", "default"):
                arms.append((node, []))
            elif arms:
                arms[-1][1].append(node)
        taken: list[_Exit] = []
        entered: list[Operand] = []  # The conditions that reach this arm, by its label or by falling through.
        falling: list[_Exit] = []
        with self._leavable("left_switch") as way_out:
            self.break_exits.append(way_out)
            for label, body in arms:
                self.line = label.line
                if id(label) not in matches:
                    matches[id(label)] = self.emit("NOT_INT", (self._either(list(matches.values())),))[0]
                entered = [self._either([*entered, matches[id(label)]])]
                end = next((k for k, x in enumerate(body) if _always(x, "break", "continue", "return")), len(body))
                nodes = body[: end + (end < len(body) and not _always(body[end], "break"))]
                with self._inside(arm := list[Node]()):
                    self._passing([label], falling)
                    falling = self._block(nodes, falling)
                    self._passing(body[len(nodes) : end + 1], falling)
                if arm:
                    self.out.append(If(entered[0], arm, [], label.line))
                taken += falling
                if end < len(body):
                    entered, falling = [], []
            self.break_exits.pop()
        return [other for other in taken if other is not way_out]

    def _one_wavefront_at_a_time(self, statement: Statement) -> None:
        """Wavefronts share `sr#`, and each finishes an instruction on it before the next one starts."""
        wavefront, operands = self.module.chip.wavefront, self.statements.operands
        if self.declared.largest_group <= wavefront:
            self.statements.lower(statement)
            return
        operands.begin_statement()
        number = self.emit("LSHR_INT", (operands.stored(SourceOperand("vTidInGrpFlat"), 0), wavefront.bit_length() - 1))
        for turn in range(-(-self.declared.largest_group // wavefront)):
            with self._inside(self._branch(self.emit("SETE_INT", (number[0], turn))[0]).then):
                self.statements.lower(statement)


class _SteppedLowering(_Lowering):
    def emit(self, op: str, args: tuple[Operand, ...] = (), attrs: Any = None, results: int = 1) -> tuple[Operand, ...]:
        if op == "call":
            self._mark("push", self.line, ("call", None))
        values = super().emit(op, args, attrs, results)
        if op == "call":
            self._mark("pop", self.line)
        elif op == "set" and "." in attrs.name:
            self._mark("write", self.line, attrs.name, args)
        return values

    def _mark(self, kind: str, line: int, detail: Any = None, args: tuple[Operand, ...] = ()) -> None:
        self.out.append(Instruction("mark", args, (), Mark(kind, detail), line))

    def _step(self, line: int, taken: list[_Exit]) -> None:
        """Leaves out the work-items that a flag has already taken out of the function or switch."""
        gone = [way_out for way_out in taken if way_out.loops == self.loops]
        with self._inside(self._branch(self._any_taken(gone)).otherwise if gone else self.out):
            self._mark("step", line)

    def _node(self, node: SourceNode) -> list[_Exit]:
        self._mark("step", self.line)
        if not isinstance(node, Block):
            return super()._node(node)
        self._mark("push", self.line, (_construct(node), None))
        taken = super()._node(node)
        self._mark("pop", node.end_line)
        self._step(node.end_line, taken)
        return taken

    def _passing(self, statements: list[SourceNode], taken: list[_Exit]) -> None:
        for statement in statements:
            self._step(_head(statement).line, taken)

    def _entering(self, block: Block) -> None:
        if _construct(block) == "loop":
            self._mark("repeat", block.end_line)
        elif block.else_line:
            self._mark("step", block.else_line)
