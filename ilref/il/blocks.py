"""Nests a flat list of statements into the main program, functions and blocks."""

from dataclasses import dataclass, field

from ilref.il import limits
from ilref.il.callgraph import MAIN, Body, Call, check_calls
from ilref.il.grammar import BOUNDARIES, form_of
from ilref.il.report import Report
from ilref.il.syntax import Block, Node, Statement

_OPENERS = {"endif": "an `if`", "endloop": "a loop", "endswitch": "a `switch`"}


@dataclass
class _Open:
    block: Block
    closer: str
    nodes: list[Node]  # The branch that is being filled.
    labels: dict[tuple[int, ...], Statement] = field(default_factory=dict)  # Cases; `default` has no number.


@dataclass
class _Routine:
    head: Statement | None = None
    nodes: list[Node] = field(default_factory=list)
    body: Body = field(default_factory=Body)


def nest(statements: list[Statement], report: Report) -> tuple[list[Node], dict[int, list[Node]]]:
    """The main program and the functions, without declarations and the statements that only mark structure."""
    nester = _Nester(report)
    for statement in statements:
        nester.add(statement)
    nester.finish(statements[-1].line if statements else len(report.lines))
    functions = {label: routine.nodes for label, routine in nester.routines.items()}
    return functions.pop(MAIN), functions


def check_blocks_close(macro_body: list[Statement], report: Report) -> None:
    nester = _Nester(report, in_macro=True)
    for statement in macro_body:
        nester.add(statement)
    nester.close_blocks(0, "`mend`")


class _Nester:
    def __init__(self, report: Report, in_macro: bool = False) -> None:
        self.report = report
        self.in_macro = in_macro
        self.routines = {MAIN: _Routine()}
        self.routine: _Routine | None = self.routines[MAIN]
        self.open: list[_Open] = []
        self.end: Statement | None = None
        self.is_lost = False  # Outside every routine, and has said so.

    def add(self, statement: Statement) -> None:
        if statement.pattern and statement.dsts and self.routine and (nodes := self._nodes(self.routine)):
            nodes.append(statement)  # It computes, and follows another statement: nothing can be wrong with its place.
            self.routine.body.size += 1
            return
        form, name = form_of(statement), statement.record["name"]
        if self.end and name == "end":
            message = f"the program has already ended, on line {self.end.line}"
            self.report.warning(statement, "repeated-end", message, "remove one `end`")
        elif self.end:
            self._stray(statement, f"nothing may follow the `end` on line {self.end.line}")
        elif form.is_declaration or name in ("nop", "comment", "prefix"):
            pass
        elif name in BOUNDARIES:
            self._boundary(statement)
        elif self.routine is None:
            self._stray(statement, "this is outside the main program and every function")
        elif name in _OPENERS:
            self._close(statement)
        elif name == "else":
            self._else(statement)
        else:
            self._place(statement, self.routine)

    def finish(self, last_line: int) -> None:
        self.close_blocks(0, "the text ends")
        if not self.end:
            self.report.warning_at(
                last_line, 0, "missing-end", "the program has no `end`", "add `end` as the last line"
            )
        for routine in self.routines.values():
            for call in routine.body.calls:
                if call.callee not in self.routines:
                    hint = f"define it after `endmain`, with `func {call.callee}` ... `endfunc`"
                    self.report.error(call.statement, "undeclared", f"there is no function {call.callee}", hint)
            routine.body.calls = [call for call in routine.body.calls if call.callee in self.routines]
        check_calls({label: routine.body for label, routine in self.routines.items()}, "function", self.report)

    def close_blocks(self, keep: int, before: str) -> None:
        for each in self.open[keep:]:
            head = each.block.head
            hint = f"add `{each.closer}` before {before}"
            self.report.error(head, "unclosed-block", f"this `{head.name}` has no `{each.closer}`", hint)
        del self.open[keep:]

    def _stray(self, statement: Statement, message: str) -> None:
        if not self.is_lost:
            hint = "the order is: main program, `endmain`, each `func` ... `endfunc`, then `end`"
            self.report.error(statement, "misplaced", message, hint)
        self.is_lost = True

    def _boundary(self, statement: Statement) -> None:
        name, routine = statement.name, self.routine
        self.close_blocks(0, f"the `{name}` on line {statement.line}")
        closer = routine and ("endfunc" if routine.head else "endmain")
        if name in ("endfunc", "endmain"):
            if name != closer:
                self.report.error(statement, "misplaced", f"this `{name}` has nothing to close")
                return
        elif routine and routine.head:
            # Brook+ closes every function with `ret` alone.
            if not any(isinstance(last, Statement) and last.name == "ret" for last in routine.nodes[-1:]):
                hint = f"add `endfunc` before line {statement.line}"
                self.report.warning(routine.head, "missing-end", "this function has no `endfunc`", hint)
        elif routine and name == "func":
            self.report.warning(
                statement, "missing-end", "the main program has no `endmain`", "add it before this line"
            )
        self.routine, self.is_lost = None, False
        if name == "end":
            self.end = statement
        elif name == "func":
            self.routine = _Routine(statement)
            first = self.routines.setdefault(statement.numbers[0], self.routine) if statement.numbers else self.routine
            if first is not self.routine and first.head:
                self.report.error(
                    statement, "duplicate", f"this function was already defined on line {first.head.line}"
                )

    def _innermost(self, statement: Statement, closer: str) -> _Open | None:
        """The block that `statement` belongs to. Any that are open inside it lack their last line."""
        for depth in reversed(range(len(self.open))):
            if self.open[depth].closer == closer:
                self.close_blocks(depth + 1, f"the `{statement.name}` on line {statement.line}")
                return self.open[depth]
        hint = f"the open block ends with `{self.open[-1].closer}`" if self.open else ""
        self.report.error(statement, "misplaced", f"this `{statement.name}` is not inside {_OPENERS[closer]}", hint)
        return None

    def _close(self, statement: Statement) -> None:
        if self._innermost(statement, statement.name):
            self.open.pop().block.end_line = statement.line

    def _else(self, statement: Statement) -> None:
        if current := self._innermost(statement, "endif"):
            if current.nodes is current.block.otherwise:
                self.report.error(
                    statement, "misplaced", f"the `if` on line {current.block.head.line} already has an `else`"
                )
            current.nodes, current.block.else_line = current.block.otherwise, statement.line

    def _label(self, statement: Statement) -> None:
        if (current := self._innermost(statement, "endswitch")) and not statement.faulty:
            first = current.labels.setdefault(statement.numbers, statement)
            if first is not statement:
                self.report.error(statement, "duplicate", f"the same `{statement.name}` is on line {first.line}")

    def _nodes(self, routine: _Routine) -> list[Node]:
        return self.open[-1].nodes if self.open else routine.nodes

    def _place(self, statement: Statement, routine: _Routine) -> None:
        rules = form_of(statement).rules
        if statement.record["name"] in ("case", "default"):
            self._label(statement)
        elif self.open and not self.open[-1].nodes and self.open[-1].closer == "endswitch":
            self.report.error(statement, "misplaced", "a `switch` must start with `case` or `default`")
        # A macro may be called from inside the loop that its `break` leaves.
        if "inside" in rules and not self.in_macro and not any(each.closer in rules["inside"] for each in self.open):
            places = " or ".join(_OPENERS[closer] for closer in rules["inside"])
            self.report.error(statement, "misplaced", f"this `{statement.name}` is not inside {places}")
        if "calls" in rules and not statement.faulty:
            routine.body.calls.append(Call(statement, statement.numbers[0], len(self.open)))
        routine.body.size += 1
        nodes = self._nodes(routine)
        if "closed_by" not in rules:
            nodes.append(statement)
            return
        block = Block(statement)
        nodes.append(block)
        self.open.append(_Open(block, rules["closed_by"], block.body))
        routine.body.depth = max(routine.body.depth, len(self.open))
        if len(self.open) > limits.DEPTH:
            self.report.error(statement, "too-large", f"blocks nest more than {limits.DEPTH} deep here")
            self.report.raise_errors()
