"""Reads the text that `text` writes. It serves tests and contributors, so a mistake is a plain `ValueError`."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Mapping

from ilref.ir import ops
from ilref.ir.attributes import LANES, Access, Attributes, Form, Input, Modifiers, Variable
from ilref.ir.bits import float_bits
from ilref.ir.interface import Image, Interface
from ilref.ir.language.in_machine import whole_instruction
from ilref.ir.memory import Memory, memory_named
from ilref.ir.nodes import Case, If, Instruction, Loop, Node, Operand, Program, Switch, Value
from ilref.ir.text import INDENT
from ilref.spec.chips import Chip

_ROW = re.compile(
    r"(?P<indent> *)(?:(?P<results>%.*?) = )?(?P<word>[\w.]+) ?(?P<operands>[^{;:]*?):? *"
    r"(?:\{(?P<fields>.*)\})? *(?:; line (?P<line>\d+)|;.*)?"
)
_PLACE = re.compile(r"([\w.]+)\[(\S+) \* (\d+)(?: \+ (\d+))?\]\.([xyzw]+)")


def read_program(text: str, chip: Chip) -> Program:
    """`chip` decides what a whole instruction stands for. A constant with a point is a float."""
    reader = _Reader(chip)
    for number, row in enumerate(text.splitlines(), 1):
        if not row.strip() or row.lstrip().startswith(";"):
            continue
        try:
            if not (match := _ROW.fullmatch(row)):
                raise ValueError("it is no statement")
            reader.take(match)
        except (ValueError, LookupError, TypeError, SyntaxError, AssertionError) as fault:
            raise ValueError(f"row {number}: cannot read `{row.strip()}`: {fault}") from None
    return reader.program


class _Reader:
    def __init__(self, chip: Chip) -> None:
        self.chip, self.program = chip, Program(Interface("cs"), [])
        self._values: dict[str, Value] = defaultdict(Value)
        self._open: list[list[Node]] = [self.program.body]  # The block at each depth of indentation.

    def take(self, row: re.Match[str]) -> None:
        depth, line = len(row["indent"]) // len(INDENT), int(row["line"] or 0)
        operands, fields = row["operands"].split(", ") if row["operands"] else [], _fields(row["fields"] or "")
        block = self._open[depth]
        del self._open[depth + 1 :]
        match row["word"]:
            case "kernel":
                vars(self.program.interface).update(fields)
            case "function":
                self._open.append(self.program.functions.setdefault(int(operands[0]), []))
            case "if":
                block.append(branch := If(self._operand(operands[0]), line=line))
                self._open.append(branch.then)
            case "else":
                assert isinstance(block[-1], If), "no `if` comes before it"
                self._open.append(block[-1].otherwise)
            case "loop":
                block.append(loop := Loop(line=line))
                self._open.append(loop.body)
            case "switch":
                block.append(Switch(Variable(operands[0]), tuple(map(self._operand, operands[1:])), [], line))
                self._open.append(block)  # Its cases find it at the end of this.
            case "case" | "default":
                assert isinstance(block[-1], Switch), "it is in no `switch`"
                block[-1].cases.append(case := Case(int(operands[0], 0) if operands else None, [], line))
                self._open.append(case.body)
            case name:
                op = ops.operation(name)
                attrs, operands = self._attributes(op, operands, fields)
                results = tuple(self._values[result] for result in (row["results"] or "").split(", ") if result)
                block.append(Instruction(op, tuple(map(self._operand, operands)), results, attrs, line))

    def _operand(self, text: str) -> Operand:
        return self._values[text] if text[0] == "%" else float_bits(float(text)) if "." in text else int(text, 0)

    def _attributes(
        self, op: ops.Operation, operands: list[str], fields: Mapping[str, object]
    ) -> tuple[Attributes | None, list[str]]:
        """The attributes, and the operands that are arguments."""
        if op.attrs is Variable or op.attrs is Memory:
            return Variable(operands[0]) if op.attrs is Variable else memory_named(operands[0]), operands[1:]
        if op.attrs is Input:
            return Input(operands[0][:-2], LANES.index(operands[0][-1])), []
        if op.attrs is Access:
            place = _PLACE.fullmatch(operands[0])
            assert place, "the place is not like g[%0 * 16 + 4].xy"
            memory, index, stride, offset, lanes = place.groups("0")
            fields = {"memory": memory_named(memory), "stride": int(stride), "offset": int(offset), **fields}
            fields, operands = {"components": tuple(map(LANES.index, lanes)), **fields}, [index, *operands[1:]]
        if op.attrs is Modifiers:
            negate = sum(text.startswith("-") << k for k, text in enumerate(operands))
            absolute = sum(text.endswith("|") << k for k, text in enumerate(operands))
            fields, operands = {"negate": negate, "absolute": absolute, **fields}, [x.strip("-|") for x in operands]
        if op.attrs is None:
            return None, operands
        attrs: Attributes = op.attrs._make((op.attrs._field_defaults | dict(fields))[x] for x in op.attrs._fields)
        if isinstance(attrs, Form):
            attrs = whole_instruction(op, attrs, self.chip).form
        return attrs.if_any() if isinstance(attrs, Modifiers) else attrs, operands


def _fields(text: str) -> dict[str, object]:
    call = ast.parse(f"fields({text})", mode="eval").body
    assert isinstance(call, ast.Call)
    return {str(keyword.arg): _value(keyword.value) for keyword in call.keywords}


def _value(node: ast.expr) -> object:
    match node:
        case ast.Name() | ast.Attribute():
            return memory_named(ast.unparse(node))
        case ast.Call(ast.Name("Access" | "Image" as name), _, keywords):
            return (Access if name == "Access" else Image)._make(_value(keyword.value) for keyword in keywords)
        case ast.Dict(keys, values):
            return {key and _value(key): _value(value) for key, value in zip(keys, values, strict=True)}
    return ast.literal_eval(node)
