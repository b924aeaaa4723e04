"""Gives each doubtful value a shadow, which is 0 if the value is sound and otherwise says where it came from.

Copying an unwritten value is harmless, so a shadow is checked only at a branch, an address or a result.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from ilref.errors import error
from ilref.ir import ops
from ilref.ir.attributes import Access, Check, Input, Shadow, Sieve, Variable
from ilref.ir.bits import ALL_ONES
from ilref.ir.builder import Builder
from ilref.ir.interface import Specialisation
from ilref.ir.liveness import live_at_entry
from ilref.ir.memory import Kind, Memory, kind_of
from ilref.ir.nodes import Instruction, Node, Operand, Program, Value, instructions, rebuilt
from ilref.sim.debug.sieves import ALL_BYTES, ORIGIN_BITS, SIFTED

UNREAD = ALL_ONES  # The shadow of something unwritten, until a read gives it an origin.
_KEEP_BYTES_APART = {*SIFTED, "get", "reading", "shuffle", "select"}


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
        if self._starts[-1] >> ORIGIN_BITS:
            message = f"the sanitizer follows reads of LDS and arrays whose sizes add up to {1 << ORIGIN_BITS:,} bytes"
            raise error("too-large", message, origin.line)
        return self._starts[-2] | ALL_BYTES

    def find(self, shadow: int) -> tuple[Origin, int]:
        k = bisect_right(self._starts, shadow := shadow & ~ALL_BYTES) - 1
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


def _doubtful(program: Program) -> set[Hashable]:
    """The values and variables that something unwritten can reach."""
    reaches: dict[Hashable, list[Hashable]] = {}
    pending: list[Hashable] = []
    for node in program.instructions():
        if node.op is ops.UNWRITTEN or _is_local(node):
            pending += node.results
        elif node.op not in (ops.LOAD, ops.ATOMIC):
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
        self._in_part: set[Operand] = set()  # The values of which only some bytes may be unwritten.
        self.program = Program(program.interface, self._block(program.body))

    def _of(self, *values: Operand) -> Operand:
        shadow: Operand = 0
        for other in filter(None, map(self._shadows.get, values)):
            shadow = self.compute("umax", shadow, other) if shadow else other
        return shadow

    def _whole(self, *values: Operand) -> Operand:
        """For a result of which every byte depends on all of theirs."""
        shadow = self._of(*values)
        if self._in_part.isdisjoint(values):
            return shadow
        return self.compute("select", self.compute("eq", shadow, 0), 0, self.compute("or", shadow, ALL_BYTES))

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
            self._in_part.update(node.results if node.op.name in _KEEP_BYTES_APART else ())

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
        if op in SIFTED:
            return self.emit(ops.SIFT, (*args, *map(self._of, args)), Sieve(op))[0]
        shadow = self._whole(*args)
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

    def _stored(self, word: Operand, access: Access) -> Operand:
        """Only a private memory is always read in whole words, so that its bytes keep their places."""
        if access.memory.scope == "item" or not (shadow := self._of(word)):
            return self._of(word)
        stored = self.compute("and", shadow, (1 << access.size) - 1 << ORIGIN_BITS)
        return self.compute("select", self.compute("eq", stored, 0), 0, self._whole(word))

    def _access(self, node: Instruction) -> None:
        (index, *data), memory = node.args, node.access.memory
        self._check(f"the address in {self._title(memory)}", index)
        if node.op is ops.ATOMIC or not _is_local(node):
            self._check(f"the value written to {self._title(memory)}", *data)
        if _is_local(node) and node.results:
            first = self.origins.add(Origin(memory, node.line), self._sizes[memory] + 4)
            shadows = self.emit(ops.RECALL, (index,), Shadow(node.access, first))
            self._shadows.update(zip(node.results, shadows, strict=True))
            self._in_part.update(node.results)
        if _is_local(node) and (node.op is ops.STORE or node.access.update == "xchg"):
            kept = (self._stored(word, node.access) for word in data[: len(node.access.components)])
            self.emit(ops.REMEMBER, (index, *kept), Shadow(node.access))
        self.add(node)
