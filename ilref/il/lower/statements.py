"""Lowers one IL instruction by tracing its record's operation."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from ilref.errors import error
from ilref.il import syntax
from ilref.il.lower.declarations import Declarations
from ilref.il.lower.operands import Operands, forced_lanes
from ilref.il.lower.tracer import KernelTracer
from ilref.ir.attributes import Assumption, Form, SourceLane
from ilref.ir.builder import Builder
from ilref.ir.language.in_machine import TracedInstruction, arithmetic
from ilref.ir.nodes import Operand
from ilref.spec.chips import Chip


class _Plan(NamedTuple):
    traced: TracedInstruction
    lanes_read: dict[tuple[int, int], list[int]]  # By the source, and which of its registers.


def _only_moves(traced: TracedInstruction) -> bool:
    return all(step.op.name in ("AND_INT", "CNDE_INT") for step in traced.template.steps)


class Statements:
    def __init__(self, into: Builder, chip: Chip, declared: Declarations) -> None:
        self.into, self.chip, self.declared = into, chip, declared
        self.operands = Operands(into, chip, declared)
        self._plans: dict[Hashable, _Plan] = {}

    def lower(self, statement: syntax.Statement) -> list[Operand]:
        """Emits the instruction. For a conditional, the one result is its condition."""
        operands, sources = self.operands, statement.srcs
        destination = statement.dsts[0] if statement.dsts else None
        traced, lanes_read = self._plan(statement, {})
        if traced.asked:
            found = {key: operands.constant(sources[key[0]], key[2]) for key in traced.asked}
            traced, lanes_read = self._plan(statement, {k: bits for k, bits in found.items() if bits is not None})

        def supply(key: SourceLane) -> Operand:
            source, register, lane = key
            return operands.source(self._next_register(sources[source], register), traced.kinds[source], lane)

        operands.begin_statement()
        for (source, register), lanes in lanes_read.items():
            operands.prefetch(self._next_register(sources[source], register), lanes)
        results = traced.template.apply(self.into.emit, supply)
        if traced.kinds[-1:] == ["double"] and _only_moves(traced):
            results = [self.into.compute("assumed", half, attrs=Assumption("double")) for half in results]
        tests, results = (results[-4:], results[:-4]) if traced.conditional else ([], results)
        if destination and destination.register != "mem":
            registers: dict[int, dict[int, Operand]] = {0: {}}
            for (register, lane), value in zip(traced.places, results, strict=True):
                registers.setdefault(register, {})[lane] = value
            for register, values in registers.items():
                if statement.suffixes:
                    values = operands.finished(values, traced.kinds[-1], statement.suffixes)
                values = forced_lanes(destination) | values
                for lane, value in values.items() if tests else ():
                    values[lane] = self.into.compute("CNDE", tests[lane], operands.stored(destination, lane), value)
                if values:
                    operands.write(self._next_register(destination, register), values)
        return results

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
        if key not in self._plans:
            form = Form(mask, len(statement.srcs), tuple(statement.suffixes.items()), tuple(constants.items()))
            traced = arithmetic(statement.name, form, self.chip)
            traced = traced or KernelTracer(self.chip, self.declared).instruction(statement.name, form)
            plan = self._plans[key] = _Plan(traced, {})
            for _, (source, register, lane) in traced.template.parameters:
                plan.lanes_read.setdefault((source, register), []).append(lane)
        return self._plans[key]
