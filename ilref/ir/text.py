"""The IR as text, for people who watch the passes. `reading` turns it back into a program."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields

from ilref.ir.attributes import LANES, Access, Attributes, Form, Input, Modifiers, Variable
from ilref.ir.interface import Interface
from ilref.ir.memory import Memory
from ilref.ir.nodes import If, Instruction, Loop, Node, Operand, Program, Switch

INDENT = "    "
# The fields that are written before the braces, or that follow from the others.
_NOT_IN_BRACES: dict[type, tuple[str, ...]] = {
    Access: ("memory", "stride", "offset", "components"),
    Modifiers: ("negate", "absolute"),
    Form: ("arguments", "lanes", "reads"),
    **{kind: kind._fields for kind in (Variable, Input, Memory)},
}


class _Printer:
    def __init__(self) -> None:
        self._numbers: dict[Operand, int] = {}

    def name(self, operand: Operand) -> str:
        if isinstance(operand, int):
            return str(operand) if operand < 0x10000 else f"0x{operand:08X}"
        return f"%{self._numbers.setdefault(operand, len(self._numbers))}"

    def rows(self, block: list[Node], indent: str) -> Iterator[str]:
        for node in block:
            yield _with_line(indent + self.heading(node), node.line)
            if isinstance(node, Switch):
                for case in node.cases:
                    heading = "default:" if case.value is None else f"case {self.name(case.value)}:"
                    yield _with_line(indent + INDENT + heading, case.line)
                    yield from self.rows(case.body, indent + 2 * INDENT)
            elif not isinstance(node, Instruction):
                yield from self.rows(node.blocks()[0], indent + INDENT)
            if isinstance(node, If) and node.otherwise:
                yield f"{indent}else:"
                yield from self.rows(node.otherwise, indent + INDENT)

    def heading(self, node: Node) -> str:
        args = [self.name(arg) for arg in node.args]
        if isinstance(node, Switch):
            return f"switch {', '.join([node.label.name, *args])}:"
        if not isinstance(node, Instruction):
            return "loop:" if isinstance(node, Loop) else f"if {args[0]}:"
        text = " ".join(filter(None, (node.op.name, ", ".join(_operands(node.attrs, args)), _braces(node.attrs))))
        return f"{', '.join(map(self.name, node.results))} = {text}" if node.results else text


def program_text(program: Program) -> str:
    printer = _Printer()
    lines = [f"kernel {{{', '.join(_settings(program.interface))}}}", *printer.rows(program.body, "")]
    for label, block in program.functions.items():
        lines += ["", f"function {label}:", *printer.rows(block, INDENT)]
    return "\n".join(lines) + "\n"


def node_text(node: Node) -> str:
    return _Printer().heading(node)


def _with_line(text: str, line: int) -> str:
    return f"{text:<55} ; line {line}" if line else text


def _settings(interface: Interface) -> Iterator[str]:
    plain = Interface("")
    for name in (each.name for each in fields(interface)):
        if (value := getattr(interface, name)) != getattr(plain, name):
            yield f"{name}={{{repr(sorted(value))[1:-1]}}}" if isinstance(value, set) else f"{name}={value!r}"


def _operands(attrs: Attributes | None, args: list[str]) -> Sequence[str]:
    match attrs:
        case Variable() | Memory():
            return attrs.name, *args
        case Input(name, lane):
            return (f"{name}.{LANES[lane]}",)
        case Access(memory, stride, offset, components) if args:
            place = f"{args[0]} * {stride} + {offset}" if offset else f"{args[0]} * {stride}"
            return f"{memory}[{place}].{''.join(LANES[k] for k in components)}", *args[1:]
        case Modifiers(negate, absolute):
            args = [f"|{arg}|" if absolute >> k & 1 else arg for k, arg in enumerate(args)]
            return [f"-{arg}" if negate >> k & 1 else arg for k, arg in enumerate(args)]
    return args


def _braces(attrs: Attributes | None) -> str:
    if attrs is None:
        return ""
    hidden, defaults = _NOT_IN_BRACES.get(type(attrs), ()), attrs._field_defaults
    shown = [
        f"{name}={value!r}"
        for name, value in attrs._asdict().items()
        if name not in hidden and (name not in defaults or value != defaults[name])
    ]
    return f"{{{', '.join(shown)}}}" if shown else ""


def changes(before: Program, after: Program) -> str:
    """A short note of what a pass did."""

    def census(program: Program) -> Counter[str]:
        return Counter(x.op.name if isinstance(x, Instruction) else type(x).__name__.lower() for x in program.nodes())

    old, new = census(before), census(after)
    if old == new:
        return "no change" if program_text(before) == program_text(after) else "the same operations, moved or rewired"
    listed = [
        f"{verb} {', '.join(f'{count} {op}' for op, count in counts.most_common(6))}{', ...' * (len(counts) > 6)}"
        for verb, counts in (("removed", old - new), ("added", new - old))
        if counts
    ]
    return f"{old.total()} to {new.total()} operations: {'; '.join(listed)}"
