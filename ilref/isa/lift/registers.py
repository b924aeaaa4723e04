"""Collects IR, and keeps registers as plain values for as long as control flow allows."""

from collections.abc import Callable, Sequence

from ilref.errors import Error, error
from ilref.ir import ops
from ilref.ir.attributes import LANES, Access, Mark, Variable
from ilref.ir.builder import Builder
from ilref.ir.memory import Memory
from ilref.ir.nodes import Instruction, Node, Operand, Operands
from ilref.isa.conventions import DISCARD_T
from ilref.isa.model import FIRST_TEMPORARY, GPRS, SEL_0, SEL_1, Code
from ilref.spec.store import records

FLOAT_ONE, TRUE = 0x3F800000, 0xFFFFFFFF
LOOP_INDEX, KILLED = Variable("aL"), Variable("killed")
REGISTERS = [[Variable(f"R{gpr}.{lane}") for lane in LANES] for gpr in range(GPRS)]
_TEMPORARIES = frozenset(variable for lanes in REGISTERS[FIRST_TEMPORARY:] for variable in lanes)
_SHOWN_AS = {x: f"T{n}{x.name[-2:]}" for n, lanes in enumerate(REGISTERS[FIRST_TEMPORARY:][::-1]) for x in lanes}


class Registers(Builder):
    def __init__(self, code: Code, stepped: bool = False) -> None:
        super().__init__()
        self.code = code
        self.stepped = stepped  # Whether to leave marks for the debugger.
        self.family = code.chip.family
        self.fetched: set[Variable] = set()  # Those read with `get`, which may be before any write.
        self.kills = any(instruction.op.startswith("KILL") for instruction in code.instructions())
        self.exports: set[Memory] = set()
        self.watched: dict[str, int] = {}  # The bytes in each array that has a watch.
        self.clamped: set[Memory] = set()  # Those in scratch memory.
        self._known: dict[Variable, Operand] = {}
        self._unsaved: dict[Variable, int] = {}  # With the line that wrote each.

    def mark(self, mark: Mark, *args: Operand) -> None:
        if self.stepped:
            self.emit(ops.MARK, args, mark)

    def select(self, condition: Operand, chosen: Operand, otherwise: Operand) -> Operand:
        return self.compute("CNDE_INT", condition, otherwise, chosen)

    def plus(self, value: Operand, constant: int) -> Operand:
        return self.compute("ADD_INT", value, constant) if constant else value

    def load(self, index: Operand, access: Access, *more: Operand) -> Operands:
        return self.emit(ops.LOAD, (index, *more), access)

    def memory(self, hardware: Memory) -> Memory:
        return self.code.memories.get(hardware, hardware)

    def get(self, variable: Variable) -> Operand:
        if variable not in self._known:
            self.fetched.add(variable)
            self._known[variable] = super().get(variable)
        return self._known[variable]

    def assign(self, variable: Variable, value: Operand) -> None:
        self._known[variable] = value
        if self.stepped and "." in variable.name:
            self.mark(Mark("write", _SHOWN_AS.get(variable, variable.name)), value)
        if variable not in _TEMPORARIES:
            self._unsaved[variable] = self.line

    def save(self) -> None:
        """Brings the variables up to date, as they must be before any branch."""
        for variable, line in self._unsaved.items():
            self.add(Instruction(ops.SET, (self._known[variable],), (), variable, line))
        self._unsaved = {}

    def go_to(self, block: list[Node]) -> None:
        """Goes on in another block, or in this one after something that may have changed any variable."""
        self.save()
        self.out, self._known = block, {}

    def only_if(self, condition: Operand, action: Callable[[], Sequence[Operand]]) -> list[Operand]:
        """Does something that touches no register for some work-items only, and hands back its results."""
        with self.inside(self.branch(condition).then):
            carriers = [(Variable(f"guarded{n}"), value) for n, value in enumerate(action())]
            for variable, value in carriers:
                self.emit(ops.SET, (value,), variable)
        return [self.emit(ops.GET, (), variable)[0] for variable, _ in carriers]

    def kill(self, condition: Operand) -> None:
        self.emit(ops.DISCARD, (condition,))
        self.assign(KILLED, self.compute("OR_INT", self.get(KILLED), condition))

    def read(self, gpr: int, chan: int, index: Operand | None = None) -> Operand:
        """A register, perhaps `index` further on. Past the last one, the hardware reads R0."""
        if index is None:
            return self.get(REGISTERS[gpr][chan])
        address = self.plus(index, gpr)
        choices = [self.get(lanes[chan]) for lanes in self._reachable()]
        address, bit = self.select(self.compute("SETGT_UINT", len(choices), address), address, 0), 1
        while len(choices) > 1:
            odd = self.compute("AND_INT", address, bit)
            pairs = [choices[k : k + 2] for k in range(0, len(choices), 2)]
            choices = [self.select(odd, pair[1], pair[0]) if len(pair) > 1 else pair[0] for pair in pairs]
            bit *= 2
        return choices[0]

    def write(self, gpr: int, chan: int, value: Operand, index: Operand | None = None) -> None:
        if index is None:
            self.assign(REGISTERS[gpr][chan], value)
            return
        address = self.plus(index, gpr)
        for number, lanes in enumerate(self._reachable()):
            self.assign(
                lanes[chan], self.select(self.compute("SETE_INT", address, number), value, self.get(lanes[chan]))
            )

    def _reachable(self) -> list[list[Variable]]:
        return REGISTERS[: min(self.code.gprs or DISCARD_T, FIRST_TEMPORARY)]

    def selected(self, gpr: int, selector: int, relative: int = 0) -> Operand:
        """What a selector of a fetch or export picks from a register."""
        if selector < SEL_0:
            return self.read(gpr, selector, self.relative_index(relative))
        return FLOAT_ONE if selector == SEL_1 else 0

    def relative_index(self, mode: int) -> Operand | None:
        """Outside ALU clauses, a relative register is one that moves with the loop index."""
        if mode > 1:
            raise self.unsupported("a shared register outside an ALU clause")
        return self.get(LOOP_INDEX) if mode else None

    def unsupported(self, what: str) -> Error:
        """`what` may be the name of an opcode, whose record may then say why."""
        why = records("isa")[what].get("why_not_run", "") if what in records("isa") else ""
        return error("not-supported", f"ilref does not run {what}", self.line, why)
