"""Lowers one IL instruction by tracing its record's operation."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ilref.errors import error
from ilref.il import syntax
from ilref.ir.declarations import Declarations, suffix_values
from ilref.ir.instructions import InstructionTracer, operand_of
from ilref.ir.language import LANES, flattened
from ilref.ir.nodes import Operand
from ilref.ir.operands import Operands, forced_lanes
from ilref.ir.template import Emit, Template
from ilref.spec.chips import Chip


@dataclass(slots=True)
class _Traced:
    template: Template
    places: list[tuple[int, int]]  # The register and lane of each result; none for a condition.
    kinds: list[str]  # Of the sources, then of the destination.
    lanes_read: dict[tuple[int, int], list[int]]
    asked: list[Any]  # The parameters that the operation would treat differently if they were constant.
    conditional: bool  # The last four results say which lanes are written.


class Statements:
    def __init__(self, emit: Emit, chip: Chip, declared: Declarations) -> None:
        self.emit, self.chip, self.declared = emit, chip, declared
        self.operands = Operands(emit, chip, declared)
        self._traced: dict[Any, _Traced] = {}

    def lower(self, statement: syntax.Statement) -> list[Operand]:
        """Emits the instruction. For a conditional, the one result is its condition."""
        operands, sources = self.operands, statement.srcs
        destination = statement.dsts[0] if statement.dsts else None
        traced = self._trace(statement, {})
        if traced.asked:
            found = {key: operands.constant(sources[key[0]], key[2]) for key in traced.asked}
            traced = self._trace(statement, {key: bits for key, bits in found.items() if bits is not None})

        def supply(key: tuple[int, int, int]) -> Operand:
            source, register, lane = key
            return operands.source(self._next_register(sources[source], register), traced.kinds[source], lane)

        operands.begin_statement()
        for (source, register), lanes in traced.lanes_read.items():
            operands.prefetch(self._next_register(sources[source], register), lanes)
        results = traced.template.apply(self.emit, supply)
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
                    values[lane] = self.emit("CNDE", (tests[lane], operands.stored(destination, lane), value))[0]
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

    def _trace(self, statement: syntax.Statement, constants: dict[Any, int]) -> _Traced:
        mask = statement.dsts[0].lanes if statement.dsts else ""
        key = statement.name, mask, len(statement.srcs), *statement.suffixes.items(), *constants.items()
        if key not in self._traced:
            self._traced[key] = self._traced_anew(statement, mask, constants)
        return self._traced[key]

    def _traced_anew(self, statement: syntax.Statement, mask: str, constants: dict[Any, int]) -> _Traced:
        record = statement.record
        if "operation" not in record:
            raise error("not-supported", f"ilref does not run `{statement.name}`. {record.get('why_not_run', '')}")
        tracer = InstructionTracer(self.chip, self.declared, constants)
        sources = [operand for operand in record["operands"] if operand["role"] == "src"]
        sources += [{"name": f"src{k}", "type": "int"} for k in range(len(sources), len(statement.srcs))]
        destination: dict[str, Any] = next((operand for operand in record["operands"] if operand["role"] == "dst"), {})
        named = tuple(lane for lane, letter in enumerate(mask) if letter in LANES)
        tracer.names["mask"] = named
        tracer.names |= record.get("parameters", {}) | suffix_values(statement)
        for k, source in enumerate(sources[: len(statement.srcs)]):
            vectors = tuple(tracer.vector(k, register) for register in range(source.get("registers", 1)))
            tracer.names[source["name"]] = vectors if "registers" in source else vectors[0]
        found = tracer.run(record["operation"])
        results: dict[tuple[int, int], Operand] = {}
        if destination.get("name") in found:
            value = found[destination["name"]]
            for register, vector in enumerate(value if "registers" in destination else (value,)):
                lanes = (*flattened(vector), None) if len(flattened(vector)) == 3 else flattened(vector) * 4
                written = {lane: lanes[lane] for lane in named if lanes[lane] is not None}
                results |= {(register, lane): operand_of(value) for lane, value in written.items()}
        outputs = [operand_of(found["condition"])] if "construct" in record else list(results.values())
        if conditional := "written" in found:
            outputs += [0 if letter == "_" else operand_of(x) for letter, x in zip(mask, found["written"], strict=True)]
        template = tracer.recorder.finish(outputs)
        lanes_read: dict[tuple[int, int], list[int]] = {}
        for _, (number, register, lane) in template.parameters:
            lanes_read.setdefault((number, register), []).append(lane)
        kinds = [source["type"] for source in sources] + [destination.get("type", "")]
        asked = [key for key in dict.fromkeys(tracer.asked) if key and not key[1]]
        return _Traced(template, list(results), kinds, lanes_read, asked, conditional)
