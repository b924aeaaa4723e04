"""An operation traced once, so that each use of it is only a copy."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

from ilref.ir import ops
from ilref.ir.attributes import Attributes, Form
from ilref.ir.builder import Builder
from ilref.ir.lazy import lazy
from ilref.ir.nodes import Instruction, Operand, Operands, Value, instructions

Key = TypeVar("Key", bound=Hashable)
Emit = Callable[[ops.Operation, Sequence[Operand], Attributes | None], Operands]
_Picker = Callable[[list[Operand]], Sequence[Operand]]


def trimmed(node: Instruction, used: Container[Operand]) -> Instruction | None:
    """What must stay of an instruction, given the values that are used."""
    if node.op.has_effect:
        return node
    if len(node.results) == 1:
        return node if node.results[0] in used else None
    wanted = [k for k, result in enumerate(node.results) if result in used]
    if not 0 < len(wanted) < len(node.results):
        return node if wanted else None
    if node.op is ops.LOAD:
        access = node.access._replace(components=tuple(node.access.components[k] for k in wanted))
        return replace(node, results=tuple(node.results[k] for k in wanted), attrs=access)
    if isinstance(node.attrs, Form):
        read = {position for k in wanted for position in node.attrs.reads[k]}
        return replace(node, args=tuple(arg if k in read else 0 for k, arg in enumerate(node.args)))
    return node


def _picker(places: list[int]) -> _Picker:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


class _Numbered(NamedTuple):
    """A template over one list: its constants, then its parameters, then the results of each step."""

    constants: list[Operand]
    steps: list[tuple[ops.Operation, _Picker, Attributes | None]]
    results: _Picker


@dataclass
class Template(Generic[Key]):
    parameters: list[tuple[Value, Key]]  # Only those that are used, each with its key.
    steps: list[Instruction]
    results: Operands

    def apply(self, emit: Emit, supply: Callable[[Key], Operand]) -> Sequence[Operand]:
        return self.run(emit, [supply(key) for _, key in self.parameters])

    def run(self, emit: Emit, given: list[Operand]) -> Sequence[Operand]:
        """Takes an operand for each of `parameters`."""
        constants, steps, results = self._numbered
        values = constants + given
        for op, args, attrs in steps:
            values += emit(op, args(values), attrs)
        return results(values)

    @lazy
    def _numbered(self) -> _Numbered:
        used = [*(arg for step in self.steps for arg in step.args), *self.results]
        constants: list[Operand] = [arg for arg in dict.fromkeys(used) if isinstance(arg, int)]
        made = [*(value for value, _ in self.parameters), *(result for step in self.steps for result in step.results)]
        places = {value: k for k, value in enumerate(constants + made)}
        steps = [(step.op, _picker([places[arg] for arg in step.args]), step.attrs) for step in self.steps]
        return _Numbered(constants, steps, _picker([places[result] for result in self.results]))


class Recorder(Builder, Generic[Key]):
    """Collects a template. Repeated and unused work is left out."""

    def __init__(self) -> None:
        super().__init__()
        self.keys: dict[Value, Key] = {}
        self._done: dict[Hashable, Operands] = {}

    def parameter(self, key: Key) -> Value:
        value = Value()
        self.keys[value] = key
        return value

    def add(self, node: Instruction) -> Operands:
        key = node.op, node.args, node.attrs
        if node.op.has_effect or node.op is ops.LOAD or key not in self._done:
            self._done[key] = super().add(node)
        return self._done[key]

    def finish(self, results: Sequence[Operand]) -> Template[Key]:
        used, steps = set(results), []
        for step in reversed(list(instructions(self.out))):
            if kept := trimmed(step, used):
                used.update(kept.args)
                steps.append(kept)
        return Template([item for item in self.keys.items() if item[0] in used], steps[::-1], tuple(results))
