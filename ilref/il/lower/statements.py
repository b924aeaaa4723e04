"""Lowers one IL instruction by tracing its record's operation."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ilref.errors import error
from ilref.il import syntax
from ilref.il.lower.declarations import Declarations
from ilref.il.lower.operands import Operands, forced_lanes, selected, variable
from ilref.il.lower.tracer import KernelTracer, trace_for
from ilref.ir.attributes import LANES, Assumption, Form, SourceLane, Variable
from ilref.ir.builder import Builder
from ilref.ir.language.in_machine import TracedInstruction, arithmetic
from ilref.ir.nodes import Operand
from ilref.ir.template import Template
from ilref.spec.chips import Chip


class _Plan(NamedTuple):
    traced: TracedInstruction
    lanes_read: dict[tuple[int, int], list[int]]  # By the source, and which of its registers.
    written: dict[int, list[tuple[int, int]]]  # By the destination's register: each lane, and which result it takes.
    forced: dict[int, Operand]  # The lanes that the mask sets to 0 or 1.


class _Shortcut(NamedTuple):
    """All there is to do for plain statements of one pattern."""

    template: Template[SourceLane]
    reads: list[tuple[int, int]]  # Each source and lane.
    writes: list[tuple[int, int]]  # Each lane, and which result it takes.


def _only_moves(traced: TracedInstruction) -> bool:
    return all(step.op.name in ("AND_INT", "CNDE_INT") for step in traced.template.steps)


def _shortcut(statement: syntax.Statement, plan: _Plan) -> _Shortcut | None:
    traced = plan.traced
    is_finished = "sat" in statement.suffixes or "scale" in statement.suffixes
    is_marked = traced.kinds[-1:] == ["double"] and _only_moves(traced)
    has_rows = len(plan.written) > 1 or any(register for _, register in plan.lanes_read)
    if traced.asked or traced.conditional or plan.forced or is_finished or is_marked or has_rows:
        return None
    reads = [(source, lane) for (source, _), lanes in plan.lanes_read.items() for lane in lanes]
    return _Shortcut(traced.template, reads, plan.written[0])


class Statements:
    def __init__(self, into: Builder, chip: Chip, declared: Declarations) -> None:
        self.into, self.chip, self.declared = into, chip, declared
        self.operands = Operands(into, chip, declared)
        self._plans: dict[Hashable, _Plan] = {}
        self._shortcuts: dict[str, _Shortcut] = {}

    def lower(self, statement: syntax.Statement) -> Sequence[Operand]:
        """Emits the instruction. For a conditional, the one result is its condition."""
        if shortcut := self._shortcuts.get(statement.pattern):
            return self._lower_plain(statement, shortcut)
        operands, sources, plan = self.operands, statement.srcs, self._plan(statement, {})
        if statement.pattern and (shortcut := _shortcut(statement, plan)):
            self._shortcuts[statement.pattern] = shortcut
            return self._lower_plain(statement, shortcut)
        if plan.traced.asked:
            found = {key: operands.constant(sources[key[0]], key[2]) for key in plan.traced.asked}
            plan = self._plan(statement, {k: bits for k, bits in found.items() if bits is not None})
        operands.begin_statement()
        rows = [
            (self._next_register(sources[source], register) if register else sources[source], source, lanes)
            for (source, register), lanes in plan.lanes_read.items()
        ]
        for row, _, lanes in rows:
            operands.prefetch(row, lanes)
        # A template's parameters are in the order of the sources, their registers and their lanes.
        given: list[Operand] = []
        kinds = plan.traced.kinds
        for row, source, lanes in rows:
            given += operands.sources(row, kinds[source], lanes)
        results = plan.traced.template.run(self.into.emit, given)
        if kinds[-1:] == ["double"] and _only_moves(plan.traced):
            results = [self.into.compute("assumed", half, attrs=Assumption("double")) for half in results]
        if statement.dsts and statement.dsts[0].register != "mem":
            self._write(statement, plan, results)
        return results

    def is_routine(self, statement: syntax.Statement) -> bool:
        """Whether to lower it would only emit code, and could find no mistake."""
        return statement.pattern in self._shortcuts

    def _lower_plain(self, statement: syntax.Statement, shortcut: _Shortcut) -> Sequence[Operand]:
        into, given, read = self.into, list[Operand](), dict[Variable, Operand]()
        for source, lane in shortcut.reads:
            operand = statement.srcs[source]
            if isinstance(cell := selected(operand.number, operand.lanes)[lane], int):
                given.append(cell)
            elif operand.register == "l#":
                given.append(self.declared.literals[operand.number][LANES.index(operand.lanes[lane])])
            else:
                given.append(read[cell] if cell in read else read.setdefault(cell, into.get(cell)))
        results = shortcut.template.run(into.emit, given)
        for lane, position in shortcut.writes:
            into.assign(variable("r", statement.dsts[0].number, lane), results[position])
        return results

    def _write(self, statement: syntax.Statement, plan: _Plan, results: Sequence[Operand]) -> None:
        operands, destination = self.operands, statement.dsts[0]
        for register, lanes in plan.written.items():
            values = {lane: results[position] for lane, position in lanes}
            if statement.suffixes:
                values = operands.finished(values, plan.traced.kinds[-1], statement.suffixes)
            if plan.forced:
                values = plan.forced | values
            for lane, value in values.items() if plan.traced.conditional else ():
                values[lane] = self.into.compute("CNDE", results[lane - 4], operands.stored(destination, lane), value)
            if values:
                operands.write(self._next_register(destination, register), values)

    def _next_register(self, operand: syntax.Operand, step: int) -> syntax.Operand:
        """For an operand that stands for several registers in a row, such as a matrix."""
        if not step:
            return operand
        if operand.indexes:
            return replace(operand, indexes=(replace(operand.indexes[0], offset=operand.indexes[0].offset + step),))
        name, number = operand.register, operand.number + step
        if not name.endswith("#"):
            raise error("wrong-register", f"this operand takes several registers in a row, and none follows `{name}`")
        if not self.declared.has(name, number):
            missing = name.replace("#", str(number))
            raise error("undeclared", f"this operand takes several registers in a row, and `{missing}` is not declared")
        return replace(operand, number=number)

    def _plan(self, statement: syntax.Statement, constants: dict[SourceLane, int]) -> _Plan:
        mask = statement.dsts[0].lanes if statement.dsts else ""
        key = statement.name, mask, len(statement.srcs), *statement.suffixes.items(), *constants.items()
        if plan := self._plans.get(key):
            return plan
        form = Form(mask, len(statement.srcs), tuple(statement.suffixes.items()), tuple(constants.items()))
        traced = arithmetic(statement.name, form, self.chip)
        traced = traced or trace_for(self.chip, self.declared, KernelTracer.instruction, statement.name, form)
        plan = self._plans[key] = _Plan(traced, {}, {0: []}, forced_lanes(mask))
        for _, (source, register, lane) in traced.template.parameters:
            plan.lanes_read.setdefault((source, register), []).append(lane)
        for position, (register, lane) in enumerate(traced.places):
            plan.written.setdefault(register, []).append((lane, position))
        return plan
