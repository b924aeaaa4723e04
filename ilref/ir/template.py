"""An operation traced once, so that each use of it is only a copy."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from ilref.ir.nodes import EFFECTS, Instruction, Operand, Value


class Emit(Protocol):
    def __call__(
        self, op: str, args: tuple[Operand, ...] = (), attrs: Any = None, results: int = 1, /
    ) -> tuple[Operand, ...]: ...


def trimmed(node: Instruction, used: Container[Operand]) -> Instruction | None:
    """What must stay of an instruction, given the values that are used."""
    if node.op in EFFECTS:
        return node
    wanted = [k for k, result in enumerate(node.results) if result in used]
    if node.op == "load" and 0 < len(wanted) < len(node.results):
        access = node.attrs._replace(components=tuple(node.attrs.components[k] for k in wanted))
        return replace(node, results=tuple(node.results[k] for k in wanted), attrs=access)
    return node if wanted else None


@dataclass(slots=True)
class Template:
    parameters: list[tuple[Value, Any]]  # Only those that are used, each with its key.
    steps: list[Instruction]
    results: tuple[Operand, ...]

    def apply(self, emit: Emit, supply: Callable[[Any], Operand]) -> list[Operand]:
        actual: dict[Operand, Operand] = {value: supply(key) for value, key in self.parameters}
        for step in self.steps:
            made = emit(step.op, tuple([actual.get(arg, arg) for arg in step.args]), step.attrs, len(step.results))
            actual.update(zip(step.results, made, strict=True))
        return [actual.get(result, result) for result in self.results]


class Recorder:
    """Collects a template. Repeated and unused work is left out."""

    def __init__(self) -> None:
        self.keys: dict[Value, Hashable] = {}
        self._steps: list[Instruction] = []
        self._done: dict[Hashable, tuple[Value, ...]] = {}

    def parameter(self, key: Hashable) -> Value:
        value = Value()
        self.keys[value] = key
        return value

    def emit(self, op: str, args: tuple[Operand, ...] = (), attrs: Any = None, results: int = 1) -> tuple[Operand, ...]:
        key = op, args, attrs
        if op in EFFECTS or op == "load" or key not in self._done:
            self._done[key] = tuple(Value() for _ in range(results))
            self._steps.append(Instruction(op, args, self._done[key], attrs))
        return self._done[key]

    def finish(self, results: Sequence[Operand]) -> Template:
        used, steps = set(results), []
        for step in reversed(self._steps):
            if kept := trimmed(step, used):
                used.update(kept.args)
                steps.append(kept)
        return Template([item for item in self.keys.items() if item[0] in used], steps[::-1], tuple(results))
