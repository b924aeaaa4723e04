"""Gives each doubtful value a shadow, which is 0 if the value is sound and otherwise says where it came from.

Copying an unwritten value is harmless, so a shadow is checked only at a branch, an address or a result.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

from ilref.ir.bits import ALL_ONES
from ilref.ir.interface import scope
from ilref.ir.liveness import live_at_entry
from ilref.ir.marks import Mark
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Value, Variable
from ilref.sim.expand import Facts, rebuilt

UNREAD = ALL_ONES  # The shadow of something unwritten, until a read gives it an origin.
# An argument that is sound and has this value decides the result alone.
_DECIDING = {"and": 0, "mul": 0, "or": ALL_ONES, "both": 0, "either": 1}


class Origin(NamedTuple):
    name: str  # A register's lane, or a memory.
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


def with_unwritten_registers(program: Program, facts: Facts) -> Program:
    """Makes them opaque in the machine tier, where the expansion would otherwise fold them to 0."""
    filled = {"R0", *(["R1"] if facts.grid else []), *dict(facts.components)}
    inputs = (node for node in program.instructions() if node.op == "input")
    unfilled = {node.results[0] for node in inputs if node.attrs.name[0] == "R" and node.attrs.name not in filled}
    body = rebuilt(program.body, lambda node: [] if node.op == "set" and node.args[0] in unfilled else [node])
    doubtful = {x for x in live_at_entry(Program(program.interface, body)) if re.match(r"[rR]\d+\.", x.name)}

    def watched(node: Instruction) -> list[Node]:
        if node.op != "get" or node.attrs not in doubtful:
            return [node]
        raw, origin = Value(), Origin(node.attrs.name, node.line)
        return [replace(node, results=(raw,)), Instruction("reading", (raw,), node.results, origin, node.line)]

    start: list[Node] = [Instruction("unwritten", (), (nothing := Value(),))]
    start += [Instruction("set", (nothing,), (), variable) for variable in sorted(doubtful)]
    return Program(program.interface, start + rebuilt(body, watched))


def _is_local(node: Instruction) -> bool:
    return node.op in ("load", "store", "atomic") and scope(node.attrs.memory) != "launch"


def _doubtful(program: Program) -> set[Hashable]:
    """The values and variables that something unwritten can reach."""
    reaches: dict[Hashable, list[Hashable]] = {}
    pending: list[Hashable] = []
    for node in program.instructions():
        if node.op == "unwritten" or _is_local(node):
            pending += node.results
        elif node.op not in ("load", "atomic"):
            for source in (node.attrs,) if node.op == "get" else node.args:
                reaches.setdefault(source, []).extend((node.attrs,) if node.op == "set" else node.results)
    found = set()
    while pending:
        found.add(each := pending.pop())
        pending += reaches.pop(each, ())
    return found


class Shadowing:
    """Adds the shadows to a primitive-tier program, with the marks that keep them in memory and check them."""

    def __init__(self, program: Program, sizes: dict[str, int]) -> None:
        self.origins = Origins()
        self._sizes, self._doubtful = sizes, _doubtful(program)
        self._shadows: dict[Operand, Operand] = {}
        self._out: list[Node] = []
        self._line = 0
        self.program = Program(program.interface, self._block(program.body))

    def _emit(self, op: str, *args: Operand, attrs: Any = None, results: int = 1) -> tuple[Value, ...]:
        values = tuple(Value() for _ in range(results))
        self._out.append(Instruction(op, args, values, attrs, self._line))
        return values

    def _compute(self, op: str, *args: Operand) -> Value:
        return self._emit(op, *args)[0]

    def _of(self, *values: Operand) -> Operand:
        shadow: Operand = 0
        for other in filter(None, map(self._shadows.get, values)):
            shadow = self._compute("umax", shadow, other) if shadow else other
        return shadow

    def _check(self, use: str, *values: Operand) -> None:
        for shadow in filter(None, map(self._of, values)):
            self._emit("mark", shadow, attrs=Mark("check", use), results=0)

    def _block(self, block: list[Node]) -> list[Node]:
        outer, self._out = self._out, []
        for node in block:
            self._line = node.line
            if isinstance(node, If):
                self._check("the branch", node.condition)
                self._out.append(If(node.condition, self._block(node.then), self._block(node.otherwise), node.line))
            elif isinstance(node, Loop):
                self._out.append(Loop(self._block(node.body), node.line))
            elif node.op in ("load", "store", "atomic"):
                self._access(node)
            else:
                plain = node.op in ("unwritten", "reading")
                self._out.append(replace(node, op="or", args=(*node.args, 0, 0)[:2], attrs=None) if plain else node)
                if node.op == "set" and node.attrs in self._doubtful:
                    self._emit("set", self._of(*node.args), attrs=Variable(f"{node.attrs.name}?"), results=0)
                elif node.results and node.results[0] in self._doubtful:
                    self._shadows[node.results[0]] = self._shadow(node)
        inner, self._out = self._out, outer
        return inner

    def _shadow(self, node: Instruction) -> Operand:
        op, args = node.op, node.args
        if op == "unwritten":
            return UNREAD
        if op == "get":
            return self._emit("get", attrs=Variable(f"{node.attrs.name}?"))[0]
        if op == "reading":
            shadow = self._of(*args)
            return self._compute("select", self._compute("eq", shadow, UNREAD), self.origins.add(node.attrs), shadow)
        if op == "shuffle":
            return self._emit(op, self._of(*args), attrs=node.attrs)[0]
        if op in ("select", "dselect"):
            chosen = self._compute("select", args[0], self._of(args[1]), self._of(args[2]))
            return self._compute("umax", self._of(args[0]), chosen) if self._of(args[0]) else chosen
        if op in ("xor", "sub") and args[0] is args[1]:
            return 0  # A common way to clear a register.
        shadow = self._of(*args)
        for arg in args if op in _DECIDING else ():
            if op in ("both", "either"):
                decides = arg if _DECIDING[op] else self._compute("not", arg)
            else:
                decides = self._compute("eq", arg, _DECIDING[op])
            sound = self._compute("eq", self._of(arg), 0)
            shadow = self._compute("select", self._compute("both", decides, sound), 0, shadow)
        return shadow

    def _access(self, node: Instruction) -> None:
        (index, *data), memory = node.args, node.attrs.memory
        self._check(f"the address in {memory}", index)
        if node.op == "atomic" or not _is_local(node):
            self._check(f"the value written to {memory}", *data)
        if _is_local(node) and node.results:
            first = self.origins.add(Origin(memory, node.line), self._sizes[memory] + 4)
            shadows = self._emit("mark", index, attrs=Mark("recall", (node, first)), results=len(node.results))
            self._shadows.update(zip(node.results, shadows, strict=True))
        if _is_local(node) and (node.op == "store" or node.attrs.update == "xchg"):
            kept = map(self._of, data[: len(node.attrs.components)])
            self._emit("mark", index, *kept, attrs=Mark("remember", node), results=0)
        self._out.append(node)
