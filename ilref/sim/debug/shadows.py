"""Gives each doubtful value a shadow, which is 0 if the value is sound and otherwise says where it came from.

Copying an unwritten value is harmless, so a shadow is checked only at a branch, an address or a result.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from ilref.ir import ops
from ilref.ir.attributes import Check, Input, Shadow, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.builder import Builder
from ilref.ir.interface import Specialisation
from ilref.ir.liveness import live_at_entry
from ilref.ir.memory import Kind, Memory, kind_of
from ilref.ir.nodes import Instruction, Node, Operand, Program, Value, instructions, makers, rebuilt

UNREAD = ALL_ONES  # The shadow of something unwritten, until a read gives it an origin.


class Origin(NamedTuple):
    place: Variable | Memory
    line: int


class Origins:
    """Numbers the reads that may find nothing written. A read of memory has a number for each byte."""

    def __init__(self) -> None:
        self._starts, self._origins = [1], list[Origin]()

    def add(self, origin: Origin, count: int = 1) -> int:
        self._origins.append(origin)
        self._starts.append(self._starts[-1] + count)
        return self._starts[-2]

    def find(self, shadow: int) -> tuple[Origin, int]:
        k = bisect_right(self._starts, shadow) - 1
        return self._origins[k], shadow - self._starts[k]


def with_unwritten_registers(program: Program, bound: Specialisation) -> Program:
    """Makes them opaque in the machine tier, where the expansion would otherwise fold them to 0."""
    filled = {"R0", *(["R1"] if bound.groups else []), *dict(bound.components)}
    inputs = {node.results[0]: node.having(Input).name for node in instructions(program.body, ops.INPUT)}
    unfilled = {value for value, name in inputs.items() if kind_of(name) is Kind.PRELOADED and name not in filled}
    body = rebuilt(program.body, lambda node: [] if node.op is ops.SET and node.args[0] in unfilled else [node])
    doubtful = {x for x in live_at_entry(Program(program.interface, body)) if re.match(r"[rR]\d+\.", x.name)}

    def watched(node: Instruction) -> list[Node]:
        if node.op is not ops.GET or node.attrs not in doubtful:
            return [node]
        raw = Value()
        return [replace(node, results=(raw,)), Instruction(ops.READING, (raw,), node.results, node.attrs, node.line)]

    start: list[Node] = [Instruction(ops.UNWRITTEN, (), (nothing := Value(),))]
    start += [Instruction(ops.SET, (nothing,), (), variable) for variable in sorted(doubtful)]
    return Program(program.interface, start + rebuilt(body, watched))


def _is_local(node: Instruction) -> bool:
    return node.op in ops.ACCESSES and node.access.memory.scope != "launch"


def _kept_around_fields(program: Program) -> set[Instruction]:
    """The masks in `x[i] = x[i] & mask | field`, which is how a byte is stored in a private array."""
    made, found = makers(program.body), set[Instruction]()
    for store in (node for node in program.instructions(ops.STORE) if node.access.memory.scope == "item"):
        last = made.get(store.args[1])
        for masking in map(made.get, last.args) if last and last.op.name == "or" else [last]:
            loads = (made.get(arg) for arg in masking.args) if masking and masking.op.name == "and" else ()
            if masking and any(x and (x.args, x.attrs) == (store.args[:1], store.attrs) for x in loads):
                found.add(masking)
    return found


def _doubtful(program: Program) -> set[Hashable]:
    """The values and variables that something unwritten can reach."""
    kept = _kept_around_fields(program)
    reaches: dict[Hashable, list[Hashable]] = {}
    pending: list[Hashable] = []
    for node in program.instructions():
        if node.op is ops.UNWRITTEN or _is_local(node):
            pending += node.results
        elif node.op not in (ops.LOAD, ops.ATOMIC) and node not in kept:
            for source in (node.variable,) if node.op is ops.GET else node.args:
                reaches.setdefault(source, []).extend((node.variable,) if node.op is ops.SET else node.results)
    found = set()
    while pending:
        found.add(each := pending.pop())
        pending += reaches.pop(each, ())
    return found


class Shadowing(Builder):
    """Adds the shadows to a primitive-tier program, with the operations that keep them in memory and check them."""

    def __init__(self, program: Program, sizes: dict[Memory, int]) -> None:
        super().__init__()
        self.origins, self._title = Origins(), program.interface.title
        self._sizes, self._doubtful = sizes, _doubtful(program)
        self._shadows: dict[Operand, Operand] = {}
        self.program = Program(program.interface, self._block(program.body))

    def _of(self, *values: Operand) -> Operand:
        shadow: Operand = 0
        for other in filter(None, map(self._shadows.get, values)):
            shadow = self.compute("umax", shadow, other) if shadow else other
        return shadow

    def _check(self, use: str, *values: Operand) -> None:
        for shadow in filter(None, map(self._of, values)):
            self.emit(ops.CHECK, (shadow,), Check(use))

    def _block(self, block: list[Node]) -> list[Node]:
        with self.inside(shadowed := list[Node]()):
            for node in block:
                self.line = node.line
                if not isinstance(node, Instruction):
                    self._check("the branch", *node.args)
                    shadowed.append(node.with_blocks([self._block(inner) for inner in node.blocks()]))
                elif node.op in ops.ACCESSES:
                    self._access(node)
                else:
                    self._instruction(node)
        return shadowed

    def _instruction(self, node: Instruction) -> None:
        if node.op in (ops.UNWRITTEN, ops.READING):
            self.add(replace(node, op=ops.operation("or"), args=(*node.args, 0, 0)[:2], attrs=None))
        else:
            self.add(node)
        if node.op is ops.SET and node.attrs in self._doubtful:
            self.assign(Variable(f"{node.variable.name}?"), self._of(*node.args))
        elif node.results and node.results[0] in self._doubtful:
            self._shadows[node.results[0]] = self._shadow(node)

    def _shadow(self, node: Instruction) -> Operand:
        op, args, absorbing = node.op.name, node.args, node.op.absorbing
        if node.op is ops.UNWRITTEN:
            return UNREAD
        if node.op is ops.GET:
            return self.get(Variable(f"{node.variable.name}?"))
        if node.op is ops.READING:
            shadow, origin = self._of(*args), self.origins.add(Origin(node.variable, node.line))
            return self.compute("select", self.compute("eq", shadow, UNREAD), origin, shadow)
        if node.op is ops.SHUFFLE:
            return self.compute(op, self._of(*args), attrs=node.attrs)
        if op in ("select", "dselect"):
            chosen = self.compute("select", args[0], self._of(args[1]), self._of(args[2]))
            return self.compute("umax", self._of(args[0]), chosen) if self._of(args[0]) else chosen
        if op in ("xor", "sub") and args[0] is args[1]:
            return 0  # A common way to clear a register.
        shadow = self._of(*args)
        if absorbing is None:
            return shadow
        for arg in args:  # One that is sound and absorbs the other decides the result alone.
            if node.op.result_type == "bool":
                decides = arg if absorbing else self.compute("not", arg)
            else:
                decides = self.compute("eq", arg, absorbing)
            sound = self.compute("eq", self._of(arg), 0)
            shadow = self.compute("select", self.compute("both", decides, sound), 0, shadow)
        return shadow

    def _access(self, node: Instruction) -> None:
        (index, *data), memory = node.args, node.access.memory
        self._check(f"the address in {self._title(memory)}", index)
        if node.op is ops.ATOMIC or not _is_local(node):
            self._check(f"the value written to {self._title(memory)}", *data)
        if _is_local(node) and node.results:
            first = self.origins.add(Origin(memory, node.line), self._sizes[memory] + 4)
            shadows = self.emit(ops.RECALL, (index,), Shadow(node.access, first))
            self._shadows.update(zip(node.results, shadows, strict=True))
        if _is_local(node) and (node.op is ops.STORE or node.access.update == "xchg"):
            kept = map(self._of, data[: len(node.access.components)])
            self.emit(ops.REMEMBER, (index, *kept), Shadow(node.access))
        self.add(node)
