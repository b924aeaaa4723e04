"""Appends machine operations to the current block, for the stages of selection."""

from __future__ import annotations

from dataclasses import dataclass, field

from ilref.errors import Error, error
from ilref.ir.attributes import NO_MODIFIERS, Modifiers
from ilref.isa.model import Watch
from ilref.spec.chips import Chip
from ilref.spec.store import records
from ilref.vliw.constants import demand_of
from ilref.vliw.machine import Block, Compute, Constant, Op, Operand, Reg, Role, move, registers
from ilref.vliw.ports import T_CONSTANTS
from ilref.vliw.shapes import shape_of

INDEX_READERS = ("SETGT_UINT", "XOR_INT", "CNDE_INT")  # With which `arrays` chooses a row.


@dataclass
class Builder:
    chip: Chip
    optimize: bool
    block: Block = field(default_factory=Block)
    line: int = 0
    definitions: dict[Reg, Compute] = field(default_factory=dict)
    ceilings: dict[Reg, int] = field(default_factory=dict)  # The largest unsigned value, where that is known.
    used_once: set[Operand] = field(default_factory=set)
    bypassed: set[Op] = field(default_factory=set)  # Operations that go if it turns out that nothing reads them.
    group_ids: dict[int, Reg] = field(default_factory=dict)  # By axis, where they are taken to fit 24 bits.
    regrouped: int = 0  # Sums in this block.
    _local: dict[Operand, int] = field(default_factory=dict)  # The results of this block's ALU operations, by `depth`.
    _derived: dict[tuple[Operand | str, ...], Reg] = field(default_factory=dict)

    def start(self, block: Block) -> None:
        self.block = block
        self._local, self._derived, self.regrouped = {}, {}, 0

    def append(self, op: Op) -> None:
        self.block.ops.append(op)

    def compute(
        self,
        name: str,
        sources: list[Operand],
        results: list[Reg | None],
        modifiers: Modifiers = NO_MODIFIERS,
        role: Role = Role.PLAIN,
    ) -> Compute:
        op = Compute(sources, results, self.line, name=name, modifiers=modifiers, role=role)
        if len(sources) > T_CONSTANTS and len(sources) - len(registers(sources)) > T_CONSTANTS:
            self._move_excess_constants(op)
        self.block.ops.append(op)
        if len(results) == 1 and results[0]:
            self.definitions[results[0]] = op
            local, depth = self._local, 0
            for source in op.sources:
                if source in local and local[source] > depth:
                    depth = local[source]
            local[results[0]] = depth + 1
        return op

    def derive(self, name: str, *sources: Operand) -> Reg:
        """The result of an operation that selection itself needs, computed once in each block."""
        key = (name, *sources)
        if key not in self._derived:
            result = self._derived[key] = Reg()
            self.bypassed.add(self.compute(name, list(sources), [result]))
        return self._derived[key]

    def offer(self, value: Operand) -> None:
        """Lets `derive` give a result that this block has already, if it is asked for the same operation."""
        if isinstance(value, Reg):
            self._derived.setdefault((self.definitions[value].name, *self.definitions[value].sources), value)

    def copy(self, source: Operand) -> Reg:
        result = Reg()
        self.append(move(result, source, self.line))
        return result

    def watch(self, index: Operand, watch: Watch) -> None:
        """Hangs it on the latest operation that reads the index. If the block has none, that costs a move."""
        for op in reversed(self.block.ops):
            if isinstance(op, Compute) and op.name in INDEX_READERS and index in op.sources:
                break
        else:
            op = self.compute("MOV", [index], [None])
        op.watches += (watch._replace(source=op.sources.index(index)),)

    def is_computed(self, value: Operand) -> bool:
        return value in self._local

    def depth(self, value: Operand) -> int:
        """The ALU operations in a row that lead to a value, since the block began or something was fetched."""
        return self._local.get(value, 0)

    def operands(self, value: Operand, name: str) -> list[Operand] | None:
        """What a value was made from, if this block made it with that opcode and the optimiser is on."""
        if value in self._local and self.optimize and isinstance(value, Reg):
            op = self.definitions[value]
            if op.name == name and op.modifiers == NO_MODIFIERS:
                return op.sources
        return None

    def with_constant(self, value: Operand, name: str) -> tuple[Operand, int] | None:
        """The same, where the second operand is a literal, or where either is and their order does not matter."""
        match self.operands(value, name):
            case [other, int(bits)]:
                return other, bits
            case [int(bits), other] if records("isa")[name].get("commutative"):
                return other, bits
        return None

    def bypass(self, value: Operand) -> None:
        if isinstance(value, Reg) and value in self.definitions:
            self.bypassed.add(self.definitions[value])

    def drop_bypassed(self, blocks: list[Block]) -> None:
        read: set[Operand] = set()
        for block in reversed(blocks):
            kept = []
            for op in reversed(block.ops):
                if op not in self.bypassed or op.results[0] in read or op.watches:
                    read.update(op.sources)
                    kept.append(op)
            block.ops = kept[::-1]

    def has(self, name: str) -> bool:
        return self.chip.has(records("isa")[name])

    def unsupported(self, what: str) -> Error:
        return error("no-machine-code", f"{self.chip.name} has no instruction for {what}", self.line)

    def _move_excess_constants(self, op: Compute) -> None:
        """Puts constants in registers until the operation can have a bundle to itself."""
        family = self.chip.family
        only_t = not shape_of(op, family).vector
        while True:
            constants = [source for source in op.sources if isinstance(source, int | Constant)]
            if demand_of(op.sources, family).fits(family) and not (only_t and len(constants) > T_CONSTANTS):
                return
            excess = next(
                (
                    source
                    for count, source in enumerate(op.sources, 1)
                    if not demand_of(op.sources[:count], family).fits(family)
                ),
                constants[-1],
            )
            held = self.derive("MOV", excess)
            op.sources = [held if source == excess else source for source in op.sources]
