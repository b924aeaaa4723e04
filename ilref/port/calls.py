"""Writes the start and end of a function that is kept, and the calls to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ilref.ir import ops
from ilref.ir.attributes import Access, Callee, Variable
from ilref.ir.nodes import Instruction, Program, instructions, rebuilt
from ilref.port.cells import Cell, Cells, grouped, scalar_for
from ilref.port.functions import KEPT_CALL, PARAMETERS, RESULTS, Kept
from ilref.port.terms import U32, Function, Statement, Term, Var
from ilref.port.translate import Translator, gathered, word_of


def _cells_for(words: Sequence[tuple[Variable, str]]) -> list[Cell]:
    registers: dict[str, list[tuple[Variable, str]]] = defaultdict(list)
    for word in words:
        registers[word[0].name.partition(".")[0]].append(word)
    cells = {word[0]: cell for part in registers.values() for word, cell in zip(part, grouped(part), strict=True)}
    return [cells[variable] for variable, _ in words]


def _word_type(cell: Cell | None) -> str:
    return "u32" if not cell else "f64.low" if cell.var.type.scalar == "f64" else cell.var.type.scalar


class Frame:
    """With one result, a function returns it. With more, each is an output parameter."""

    def __init__(self, label: int, kept: Kept, cells: Cells, frames: dict[int, Frame]) -> None:
        uses, self.kept, body = cells.uses, kept, cells.program.body
        start, end = next(instructions(body, PARAMETERS)), next(instructions(body, RESULTS), None)
        taken = [scalar_for(uses.used_as(value), uses.made_as(value)) for value in start.results]
        given = [scalar_for(uses.used_as(value), uses.made_as(value)) for value in (end.args if end else ())]
        self.inputs = _cells_for(list(zip(kept.parameters, taken, strict=True)))
        self.outputs = _cells_for(list(zip(kept.results, given or ["u32"] * len(kept.results), strict=True)))
        results = list(dict.fromkeys(cell.var for cell in self.outputs))
        self.is_returned = len(results) == 1
        for var in [] if self.is_returned else results:
            var.is_output, var.name = True, f"{var.name}_out"
        parameters = [*dict.fromkeys(cell.var for cell in self.inputs), *(x for x in results if x.is_output)]
        self.function = Function(f"func{label}", parameters, results[0].type if self.is_returned else None, [])
        self.touches_memory: bool = any(
            frames[node.callee].touches_memory
            if isinstance(node.attrs, Callee)
            else (node.op.has_effect and node.op not in (ops.SET, PARAMETERS, RESULTS) and node.op not in ops.JUMPS)
            or (node.op.effect is ops.Effect.READS and _is_writable(node))
            for node in instructions(body)
        )
        cell_of = dict(zip(kept.results, self.outputs, strict=True))
        self._cell_of = [cell_of.get(variable) for variable in kept.assigned]

    def typed_call(self) -> ops.Operation:
        """Tells the analysis of types what a call takes and gives."""
        return replace(
            KEPT_CALL, args=tuple(map(_word_type, self.inputs)), results=tuple(map(_word_type, self._cell_of))
        )

    def enter(self, into: Translator) -> list[Term]:
        reads = {cell.var: into.terms.read(cell.var) for cell in self.inputs}
        return [word_of(into.terms, cell, reads[cell.var]) for cell in self.inputs]

    def leave(self, node: Instruction, into: Translator) -> None:
        for var, value in gathered(into.terms, list(zip(self.outputs, map(into.term, node.args), strict=True))).items():
            if self.is_returned:
                into.add("jump", "return {0}", [value])
            else:
                into.terms.block.append(Statement("assign", (value,), [], node.line, var))

    def call(self, node: Instruction, into: Translator) -> list[Term]:
        terms, function = into.terms, self.function
        args = list(gathered(terms, list(zip(self.inputs, map(into.term, node.args), strict=True))).values())
        writes = ["global"] * self.touches_memory
        if function.result and not writes:
            values = {self.outputs[0].var: terms.make("call", function.result, *args, extra=function)}
        elif function.result:
            values = {self.outputs[0].var: into.result(terms.fresh("call", function.result, args, function), writes)}
        else:
            own = {x: Var(x.name.removesuffix("_out"), x.type) for x in function.parameters if x.is_output}
            args += [Term("output", var.type, (Term("var", var.type, (), var),)) for var in own.values()]
            into.effect("{0}", [terms.fresh("call", U32, args, function)], [*writes, *own.values()])
            values = {parameter: terms.read(var) for parameter, var in own.items()}
        return [word_of(terms, cell, values[cell.var]) if cell else terms.constant(0) for cell in self._cell_of]


def _is_writable(node: Instruction) -> bool:
    memory = node.attrs.memory if isinstance(node.attrs, Access) else getattr(node.attrs, "image", None)
    return memory is not None and not memory.is_read_only


def with_typed_calls(program: Program, frames: dict[int, Frame]) -> Program:
    def typed(node: Instruction) -> list[Instruction]:
        return [replace(node, op=frames[node.callee].typed_call()) if node.op is KEPT_CALL else node]

    return Program(program.interface, rebuilt(program.body, typed)) if frames else program
