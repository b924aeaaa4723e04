"""Turns the mask stack back into nested blocks. Jumps only save time, and `flow.trace` has checked that they do."""

from dataclasses import dataclass, field

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import Access, Callee, Mark, Variable
from ilref.ir.memory import Kind, Memory
from ilref.ir.nodes import If, Node, Operand
from ilref.isa import flow
from ilref.isa.lift.alu import AluClause
from ilref.isa.lift.fetch import Fetches
from ilref.isa.lift.registers import LOOP_INDEX, TRUE, Registers
from ilref.isa.lift.transfer import transfer
from ilref.isa.lift.watches import watch_scratch
from ilref.isa.model import Cf
from ilref.isa.opcodes import EARLY_FAMILIES, FETCH_CLAUSES, opcodes
from ilref.isa.usage import stage_of

MAX_DEPTH = 256
# Attributes are in their registers from the start, and the rest matter only to the timing.
_IDLE = frozenset({"CALL_FS", "CF_NOP", "ALU_EXTENDED", "SET_PRIORITY", "LDS_DEALLOC"})
_MASK_EXITS = {1: "break", 2: "continue"}
_MASK_KILL = 3


@dataclass
class _Frame:
    """One entry of the stack."""

    outside: list[Node]
    is_loop: bool = False
    tests: list[If] = field(default_factory=list)  # Those opened since the push, outermost first.
    swapped: bool = False
    outer_loop_index: Operand | None = None


class Control:
    def __init__(self, builder: Registers) -> None:
        self.builder = builder
        self.fetches = Fetches(builder)
        self.frames: list[_Frame] = []
        self.depth = 0
        self.nop_is_barrier = builder.family in EARLY_FAMILIES and stage_of(builder.code) == "cs"

    def routine(self, span: range) -> list[Node]:
        builder = self.builder
        body: list[Node] = []
        builder.go_to(body)
        self.frames, self.depth = [_Frame(body)], 0
        for n in span:
            self._instruction(n, builder.code.cf[n])
        self._pop()
        return body

    def _instruction(self, n: int, cf: Cf) -> None:
        builder = self.builder
        builder.line = cf.line
        if cf["cond"]:
            raise builder.unsupported(f"{cf.op} with a CND")
        staying: Operand | None = None
        # An instruction that only wakes work-items is shown with the mask that it leaves.
        wakes = next(flow.steps(cf), "") in ("pop", "else", "endloop")
        if not wakes:
            builder.mark(Mark("step", place=(n,)))
        for step in flow.steps(cf):
            builder.line = cf.line
            if step == "run":
                staying = self._run(n, cf)
            elif step == "push":
                builder.mark(Mark("push", "push", (n,)))
                self.frames.append(_Frame(builder.out))
            elif step in ("pop", "endloop"):
                self._pop()
                builder.mark(Mark("pop"))
            elif step == "else":
                self._swap(n)
            elif step == "loop":
                self._open_loop(n, cf)
            elif step in ("break", "continue"):
                self._leave(step, staying)
            elif step == "call":
                builder.go_to(builder.out)
                builder.mark(Mark("push", "call", (n,)))
                builder.emit(ops.CALL, (), Callee(cf["addr"]))
                builder.mark(Mark("pop"))
        if wakes:
            builder.mark(Mark("step", place=(n,)))

    def _run(self, n: int, cf: Cf) -> Operand | None:
        """Does the instruction's own work. For ALU_BREAK and ALU_CONTINUE it returns who stays."""
        builder = self.builder
        kind = opcodes(builder.family)[cf.op].field
        if cf.op == "CF_NOP" and self.nop_is_barrier and not cf["end_of_program"]:
            builder.emit(ops.BARRIER)
        elif cf.op in FETCH_CLAUSES:
            for k, fetch in enumerate(cf.fetches):
                builder.line = fetch.line
                builder.mark(Mark("step", place=(n, k)))
                watch_scratch(builder, fetch)
                self.fetches.lift(fetch)
        elif kind == "cf_export":
            watch_scratch(builder, cf)
            transfer(builder, cf)
        elif cf.bundles and cf.op != "ALU_REACTIVATE_BEFORE":
            clause = AluClause(builder, n)
            if cf.op in ("ALU_BREAK", "ALU_CONTINUE"):
                return clause.predicate if clause.staying is None else clause.staying
            if clause.staying is not None:
                self._update_mask(clause.staying, clause.mask_operation)
        elif cf.op == "WAIT_ACK":
            builder.emit(ops.FENCE)
        elif cf.op == "KILL":
            builder.kill(TRUE)
        elif cf.op not in _IDLE:
            raise builder.unsupported(cf.op)
        return None

    def _update_mask(self, staying: Operand, operation: int) -> None:
        builder = self.builder
        if operation == _MASK_KILL:
            builder.kill(builder.compute("SETE_INT", staying, 0))
        if operation in _MASK_EXITS:
            if not any(frame.is_loop for frame in self.frames):
                raise error(
                    "unbalanced-stack", f"this test would {_MASK_EXITS[operation]} outside any loop", builder.line
                )
            self._leave(_MASK_EXITS[operation], staying)
        elif self.frames[-1].is_loop:
            self._leave("break", staying)  # With no push to pop, only the end of the loop wakes the others.
        else:
            self._open_test(staying)

    def _deepen(self) -> None:
        self.builder.save()
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise error("too-large", f"branches and loops nest more than {MAX_DEPTH} deep", self.builder.line)

    def _open_test(self, condition: Operand) -> None:
        builder = self.builder
        self._deepen()
        test = builder.branch(condition)
        builder.out = test.then
        self.frames[-1].tests.append(test)

    def _swap(self, n: int) -> None:
        builder, frame = self.builder, self.frames[-1]
        if len(frame.tests) == 1 and not frame.swapped:
            builder.go_to(frame.tests[0].otherwise)
            frame.swapped = True
            return
        # The active work-items are not one arm of one test, so they leave a mark and the others carry on.
        active = Variable(f"active{n}")
        builder.assign(active, TRUE)
        builder.go_to(frame.outside)
        idle = builder.compute("SETE_INT", builder.get(active), 0)
        builder.assign(active, 0)
        self.depth -= len(frame.tests)
        frame.tests, frame.swapped = [], False
        self._open_test(idle)

    def _pop(self) -> None:
        builder, frame = self.builder, self.frames.pop()
        self.depth -= len(frame.tests) + frame.is_loop
        if builder.out is not frame.outside:
            builder.go_to(frame.outside)
        if frame.outer_loop_index is not None:
            builder.assign(LOOP_INDEX, frame.outer_loop_index)

    def _open_loop(self, n: int, cf: Cf) -> None:
        builder = self.builder
        frame = _Frame(builder.out, is_loop=True)
        left, upcoming = Variable(f"trips{n}"), Variable(f"aL{n}")
        counted = cf.op != "LOOP_START_DX10"
        if counted:
            count, first, stride = builder.load(cf["cf_const"], Access(Memory(Kind.LOOP_CONSTANTS), 16, 0, (0, 1, 2)))
            builder.assign(left, count)
            if cf.op == "LOOP_START":
                builder.assign(upcoming, first)
                frame.outer_loop_index = builder.get(LOOP_INDEX)
        self._deepen()
        builder.mark(Mark("push", "loop", (n,)))
        builder.go_to(builder.loop().body)
        builder.mark(Mark("repeat", place=(cf["addr"] - 1,)))
        self.frames.append(frame)
        if counted:
            self._leave("break", builder.get(left))
            builder.assign(left, builder.plus(builder.get(left), TRUE))
            if cf.op == "LOOP_START":
                builder.assign(LOOP_INDEX, builder.get(upcoming))
                builder.assign(upcoming, builder.compute("ADD_INT", builder.get(upcoming), stride))

    def _leave(self, how: str, staying: Operand | None) -> None:
        """A break or continue, for every active work-item or for those that are not `staying`."""
        builder = self.builder
        builder.save()
        if staying is None:
            builder.emit(ops.operation(how))
        else:
            builder.only_if(builder.compute("SETE_INT", staying, 0), lambda: builder.emit(ops.operation(how)))
