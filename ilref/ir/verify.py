"""Holds a program to the rules of its tier. With ILREF_VERIFY set, as in the tests, every stage's output is."""

from __future__ import annotations

import os
from graphlib import CycleError, TopologicalSorter

from ilref.ir import ops
from ilref.ir.attributes import ATOMIC_UPDATES, Access, Form, Modifiers
from ilref.ir.builder import result_count
from ilref.ir.memory import EXPORTS, Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Switch, instructions
from ilref.ir.ops import Tier
from ilref.ir.text import node_text

_BITS = {"bool": 1, "f64": 64}  # Every other type has 32.
_UPDATES = {ops.LOAD: ("", "transpose"), ops.STORE: ("", "absolute"), ops.ATOMIC: ATOMIC_UPDATES}


class InvalidProgram(Exception):
    """A fault of ilref's own, never of a user's input."""


def verified(program: Program, tier: Tier, after: str) -> Program:
    if os.environ.get("ILREF_VERIFY"):
        try:
            verify(program, tier)
        except InvalidProgram as fault:
            raise InvalidProgram(f"after {after}: {fault}") from None
    return program


def verify(program: Program, tier: Tier) -> None:
    verifier = _Verifier(program, tier)
    for block in program.blocks():
        verifier.block(block, frozenset())
    calls = {label: [call.callee for call in instructions(body, ops.CALL)] for label, body in program.functions.items()}
    try:
        TopologicalSorter(calls).prepare()
    except CycleError:
        raise InvalidProgram("a function calls itself") from None


class _Verifier:
    def __init__(self, program: Program, tier: Tier) -> None:
        self.program, self.tier = program, tier
        self.visible: dict[Operand, int] = {}  # With the bits in each.
        self.defined: set[Operand] = set()

    def block(self, block: list[Node], targets: frozenset[object]) -> None:
        """`targets` has what a jump may name here."""
        visible = len(self.visible)
        for node in block:
            fault = self._instruction(node, targets, block) if isinstance(node, Instruction) else self._statement(node)
            if fault:
                raise InvalidProgram(f"line {node.line}: `{node_text(node)}` {fault}")
            if not isinstance(node, Instruction):
                added = ops.BREAK, ops.CONTINUE
                inside = {node.label} if isinstance(node, Switch) else set(added if isinstance(node, Loop) else ())
                for inner in node.blocks():
                    self.block(inner, targets | inside)
        while len(self.visible) > visible:
            self.visible.popitem()

    def _statement(self, node: If | Loop | Switch) -> str:
        if isinstance(node, Switch):
            values = [case.value for case in node.cases]
            if self.tier is not Tier.WHOLE:
                return "is not in this tier"
            if not node.args and values != [None]:
                return "has cases but no selector"
        return self._arguments(node.args, ["bool" if self.tier is Tier.PRIMITIVE else "u32"] * len(node.args))

    def _instruction(self, node: Instruction, targets: frozenset[object], block: list[Node]) -> str:
        op, attrs = node.op, node.attrs
        if self.tier not in op.tiers:
            return "is not in this tier"
        if type(attrs) is not (op.attrs or type(None)) and not (op.is_alu and attrs is None):
            return f"needs {op.attrs.__name__ if op.attrs else 'no attributes'}"
        if len(node.args) not in self._argument_counts(node) or len(node.results) != result_count(op, attrs):
            return "has the wrong number of arguments or results"
        if op in ops.JUMPS and (attrs or op) not in targets:
            return "has nowhere to go"
        if op is ops.CALL and node.callee not in self.program.functions:
            return "names no function"
        if isinstance(attrs, Memory) and (attrs.kind not in EXPORTS or block is not self.program.body):
            return "must be to an output, from the main block"
        if not self.defined.isdisjoint(node.results):
            return "makes a value for the second time"
        fault = _attributes(node) or self._arguments(node.args, list(op.args or ["u32"] * len(node.args)))
        self.defined.update(node.results)
        self.visible.update(dict.fromkeys(node.results, _BITS.get(op.result_type, 32)))
        return fault

    def _argument_counts(self, node: Instruction) -> range:
        if node.op.args is not None or isinstance(node.attrs, Form):
            count = len(node.attrs.arguments if isinstance(node.attrs, Form) else node.op.arg_types)
            return range(count, count + 1)
        if isinstance(node.attrs, Access):
            count = 1 + (len(node.attrs.components) if node.op is ops.STORE else 0)
            return range(count, count + (1 if self.tier is Tier.PRIMITIVE else 2))  # R700's LDS may add an offset.
        return range(6)

    def _arguments(self, args: tuple[Operand, ...], kinds: list[str]) -> str:
        for position, (arg, kind) in enumerate(zip(args, kinds, strict=True), 1):
            bits = _BITS.get(kind, 32)
            if isinstance(arg, int):
                if not 0 <= arg < 1 << bits:
                    return f"has a constant that does not fit {kind}"
            elif arg not in self.visible:
                return f"cannot see the value of argument {position}"
            elif self.visible[arg] != bits:
                return f"needs {kind} as argument {position}"
        return ""


def _attributes(node: Instruction) -> str:
    match node.attrs:
        case Modifiers(negate, absolute, scale) if (negate | absolute) >> len(node.args) or scale not in (1, 2, 4, 0.5):
            return "has modifiers that no operation can"
        case Access(memory) if memory.is_read_only and node.op is not ops.LOAD:
            return "writes a memory that can only be read"
        case Access(_, stride, offset, components, size, update):
            in_order = list(components) == sorted(set(components) & {0, 1, 2, 3})
            if not (components and in_order and size in (1, 2, 4) and min(stride, offset) >= 0):
                return "has an impossible layout"
            if update not in _UPDATES[node.op]:
                return "has an unknown update"
    return ""
