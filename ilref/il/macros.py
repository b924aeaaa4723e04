"""Takes the macro definitions out of a program and writes each call out in place."""

from dataclasses import dataclass, field, replace
from itertools import count

from ilref.il import grammar
from ilref.il.callgraph import MAIN, Body, Call, check_calls
from ilref.il.grammar import BOUNDARIES
from ilref.il.report import Report, counted
from ilref.il.syntax import Index, Operand, Statement


@dataclass
class Macro:
    head: Statement
    body: list[Statement] = field(default_factory=list)

    def count(self, direction: str) -> int:
        return whole(self.head, direction)


def whole(statement: Statement, suffix: str) -> int:
    """The value of a suffix that is a whole number, or 0."""
    value = statement.suffixes.get(suffix)
    return value if isinstance(value, int) else 0


def registers_of(statement: Statement) -> list[tuple[Operand, int]]:
    """Every register that a statement names, in its indexes too, with the column of its operand."""
    found = []
    for operand in statement.dsts + statement.srcs:
        found.append((operand, operand.column))
        for index in operand.indexes:
            if index.base:
                found.append((index.base, operand.column))
    return found


def separate(statements: list[Statement], report: Report) -> tuple[list[Statement], dict[int, Macro]]:
    """The program without its macro definitions, and those by number."""
    program, macros, current = [], dict[int, Macro](), None
    for statement in statements:
        name = statement.record["name"]
        if name == "mdef":
            _unclosed(current, report)
            current = Macro(statement)
            first = macros.setdefault(whole(statement, "id"), current)
            if first is not current:
                report.error(statement, "duplicate", f"this macro was already defined on line {first.head.line}")
        elif name == "mend":
            if not current:
                report.error(statement, "misplaced", "this `mend` has no `mdef` to close")
            current = None
        elif current and name in BOUNDARIES:
            _unclosed(current, report)
            current = None
            program.append(statement)
        else:
            (current.body if current else program).append(statement)
    _unclosed(current, report)
    return program, macros


def expand(program: list[Statement], macros: dict[int, Macro], report: Report) -> list[Statement]:
    """The program with a move for each argument, and a copy of the body, in place of each `mcall`."""
    bodies = {label: _measure(macro.body, macros, report) for label, macro in macros.items()}
    bodies[MAIN] = _measure(program, macros, report)
    check_calls(bodies, "macro", report)
    if not bodies[MAIN].calls:
        return program
    expansion = _Expansion(program, macros)
    for statement in program:
        expansion.add(statement)
    return expansion.statements


def _unclosed(macro: Macro | None, report: Report) -> None:
    if macro:
        report.error(macro.head, "unclosed-block", "this `mdef` has no `mend`")


def _measure(statements: list[Statement], macros: dict[int, Macro], report: Report) -> Body:
    body = Body(len(statements))
    for call in statements:
        if call.record["name"] != "mcall" or call.faulty:
            continue
        label = whole(call, "id")
        macro = macros.get(label)
        if macro is None:
            report.error(call, "undeclared", f"there is no macro {label}", f"define it with `mdef({label})` ... `mend`")
        elif (len(call.dsts), len(call.srcs)) != (macro.count("out"), macro.count("in")):
            takes = f"{counted(macro.count('out'), 'output')} and {counted(macro.count('in'), 'input')}"
            report.error(call, "macro-call", f"macro {label} has {takes}, not {len(call.dsts)} and {len(call.srcs)}")
        else:
            body.size += len(call.dsts) + len(call.srcs)
            body.calls.append(Call(call, label))
            continue
        call.faulty = True
    return body


class _Expansion:
    def __init__(self, program: list[Statement], macros: dict[int, Macro]) -> None:
        self.macros = macros
        self.statements: list[Statement] = []
        everything = [*program, *(statement for macro in macros.values() for statement in macro.body)]
        taken = {operand.number for statement in everything for operand, _ in registers_of(statement)}
        first = max(taken, default=0) % 2**31 + 1  # Wraps round, so that the numbers stay within a word.
        self.fresh = (number for number in count(first) if number not in taken)

    def add(self, statement: Statement) -> None:
        if statement.record["name"] != "mcall" or statement.faulty:
            self.statements.append(statement)
            return
        body = self.macros[whole(statement, "id")].body
        literals = {operand.number for each in body if each.name == "dcl_literal" for operand in each.srcs}
        numbers: dict[tuple[str, int], int] = {}

        def renamed(operand: Operand) -> Operand:
            name, number = operand.register, operand.number
            if name in ("r#", "in#", "out#") or (name == "l#" and number in literals):
                if (name, number) not in numbers:
                    numbers[name, number] = next(self.fresh)
                name, number = "l#" if name == "l#" else "r#", numbers[name, number]
            indexes = tuple(Index(index.offset, index.base and renamed(index.base)) for index in operand.indexes)
            return replace(operand, register=name, number=number, indexes=indexes)

        def move(dst: Operand, src: Operand) -> None:
            record = grammar.form("mov").record
            self.statements.append(Statement(record, {}, (dst,), (src,), line=statement.line, column=statement.column))

        for position, argument in enumerate(statement.srcs):
            move(renamed(Operand("in#", position)), argument)
        for each in body:
            self.add(replace(each, dsts=tuple(map(renamed, each.dsts)), srcs=tuple(map(renamed, each.srcs))))
        for position, argument in enumerate(statement.dsts):
            move(argument, renamed(Operand("out#", position)))
