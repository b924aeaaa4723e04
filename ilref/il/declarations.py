"""Gathers a kernel's declarations, and checks that everything it uses has one."""

from math import prod

from ilref.il import grammar
from ilref.il.grammar import Form, form_of
from ilref.il.macros import registers_of, whole
from ilref.il.printer import register_text
from ilref.il.report import Report
from ilref.il.syntax import Operand, Statement

# A register and its number, a kind of declaration and its id, or a setting and 0.
_Key = tuple[str, int]

_NOUNS = {"resource": "resource", "uav": "UAV", "lds": "LDS", "gds": "GDS"}


def gather(statements: list[Statement], report: Report) -> list[Statement]:
    """The declarations among `statements`, each once."""
    table = _Table(report)
    for position, statement in enumerate(statements):
        if not statement.pattern and form_of(statement).is_declaration:
            table.declare(statement, position)
    has_started = stays_quiet = False
    for position, statement in enumerate(statements):
        if statement.pattern:
            has_started = True
            table.check_literals(statement, position)
        elif not (form := form_of(statement)).is_declaration:
            has_started = True
            stays_quiet |= statement.name == "func"  # AMD's OpenCL compiler declares inside the kernel's function.
            table.check_uses(statement, form, position)
        elif has_started and not stays_quiet and form.declares != "literal":
            stays_quiet = True
            hint = "it holds for the whole kernel; move declarations to the top"
            report.warning(statement, "late-declaration", "this declaration comes after an instruction", hint)
    table.check_exclusions()
    table.check_totals()
    table.check_global_buffer(statements)
    return [*table.others, *table.declared.values()]


def _key(operand: Operand) -> _Key:
    if grammar.register(operand.register).counted:
        return operand.register, 0
    # `v[vertex][n]` is input n of one vertex.
    return operand.register, operand.indexes[1].offset if len(operand.indexes) == 2 else operand.number


def _size(declaration: Statement) -> int:
    return declaration.srcs[0].declared_size


class _Table:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.declared: dict[_Key, Statement] = {}
        self.others: list[Statement] = []  # Those that may be repeated, such as inputs with different masks.
        self.positions: dict[_Key, int] = {}
        self.missed: set[_Key] = set()
        self.unreadable: set[str] = set()  # Declarations with mistakes, which may be what a use is looking for.

    def declare(self, statement: Statement, position: int) -> None:
        form, name = form_of(statement), statement.name
        operands = statement.dsts or statement.srcs
        if statement.faulty and not operands:
            self.unreadable.add(name)
            return
        key = _key(operands[0]) if operands else (name, whole(statement, "id"))
        if not operands or name in grammar.register(operands[0].register).declared_by or "registers" in form.rules:
            self.positions.setdefault(key, position)
        if form.rules.get("repeatable") or not (form.declares or "registers" in form.rules):
            self.others.append(statement)
            return
        first = self.declared.setdefault(key, statement)
        if first == statement or first.faulty or statement.faulty:
            return
        if key[0] == "cb#" and form.declares == "constants":
            # AMD's OpenCL compiler declares a buffer again in each function that uses it.
            self.declared[key] = max(first, statement, key=_size)
        else:
            self.report.error(statement, "duplicate", f"line {first.line} has already declared this differently")

    def check_uses(self, statement: Statement, form: Form, position: int) -> None:
        for operand, column in registers_of(statement):
            if operand.register != "r#" and grammar.register(operand.register).declared_by:
                self._register(statement, operand, column, position)
        if "needs" in form.rules and not statement.faulty:
            self._memory(statement, form)

    def check_literals(self, plain: Statement, position: int) -> None:
        for operand in plain.srcs:
            if operand.register == "l#" and self.positions.get(("l#", operand.number), position) >= position:
                self._register(plain, operand, operand.column, position)

    def check_exclusions(self) -> None:
        by_name = {statement.name: statement for statement in self.declared.values()}
        for statement in by_name.values():
            for rival in filter(None, map(by_name.get, form_of(statement).rules.get("excludes", ()))):
                message = f"`{statement.name}` cannot share a kernel with the `{rival.name}` on line {rival.line}"
                self.report.error(statement, "conflicting-declarations", message)

    def check_totals(self) -> None:
        """The areas of one data share, each of which fits, must fit together."""
        for space in ("lds", "gds"):
            total = 0
            for area in self._of_space(space):
                size, most = prod(area.numbers), form_of(area).rules["most"]
                total += size
                if size <= most < total:
                    message = f"this brings the {_NOUNS[space]} to {total:,} bytes, and there are only {most:,}"
                    self.report.error(area, "bad-value", message)

    def check_global_buffer(self, statements: list[Statement]) -> None:
        uavs = self._of_space("uav")
        others = (each for each in statements if not each.pattern)
        uses = ((each, column) for each in others for used, column in registers_of(each) if used.register == "g")
        if uavs and (use := next(uses, None)):
            message = f"AMD's guide forbids `g[]` in a kernel that has a UAV, and line {uavs[0].line} declares one"
            self.report.warning(use[0], "global-with-uav", message, "use a UAV for this buffer too", use[1])

    def _of_space(self, space: str) -> list[Statement]:
        sound = (statement for statement in self.declared.values() if not statement.faulty)
        return [statement for statement in sound if form_of(statement).declares == space]

    def _register(self, statement: Statement, operand: Operand, column: int, position: int) -> None:
        key, register = _key(operand), grammar.register(operand.register)
        index = operand.indexes[-1] if operand.indexes else None
        if index and index.base and not register.indexes[0]:
            return  # Which input or output it is will only be known at run time.
        if key not in self.positions:
            if key[0] == "o#" and self.unreadable.isdisjoint(register.declared_by):
                self._declare_output(statement, Operand(*key, column=column), position)
            elif self.unreadable.isdisjoint(register.declared_by):
                name = register_text(Operand(operand.register, operand.number if register.counted else key[1]))
                self._undeclared(
                    statement, key, f"`{name}` has no `{register.declared_by[0]}`", register.sample, column
                )
            return
        declaration = self.declared.get(key)
        if declaration is None or declaration.faulty or not declaration.srcs:
            return
        if key[0] == "l#":
            if position < self.positions[key]:
                message = f"this literal is used before its declaration on line {declaration.line}"
                self.report.warning(statement, "late-declaration", message, "AMD's compiler needs it first", column)
        elif register.counted and operand.number >= _size(declaration):
            message = f"`{register_text(operand)}` is not declared: line {declaration.line} gives a count, not a number"
            self.report.error(
                statement, "undeclared", message, f"write `dcl_shared_temp sr{operand.number + 1}`", column
            )
        elif key[0] == "cb#" and index and not index.base and index.offset >= _size(declaration):
            message = f"`{register_text(operand)}` is past the {_size(declaration)} elements of line {declaration.line}"
            self.report.warning(statement, "cb-past-size", message, "it reads whatever is bound there", column)

    def _declare_output(self, use: Statement, output: Operand, position: int) -> None:
        """Real programs leave the declaration out."""
        name = register_text(output)
        hint = f"add `dcl_output_generic {name}`"
        self.report.warning(use, "undeclared-output", f"`{name}` has no `dcl_output`", hint, output.column)
        record = grammar.form("dcl_output").record
        self.declare(Statement(record, {"usage": "generic"}, (output,), line=use.line, column=use.column), position)

    def _memory(self, statement: Statement, form: Form) -> None:
        needs = [grammar.form(name) for name in form.rules["needs"]]
        if statement.suffixes.keys() & {"uav", "arena"}:
            is_arena = "uav" not in statement.suffixes
            needs = [each for each in grammar.declarations_of("uav") if (each.rules["layout"] == "arena") == is_arena]
        number = whole(statement, "id") + whole(statement, "resource")
        is_declared = any(
            (each.mnemonic, number) in self.declared or each.mnemonic in self.unreadable for each in needs
        )
        # With `_ext` the number is only a base, to which a register is added.
        if is_declared or "ext" in statement.suffixes:
            return
        usual, space = needs[0], needs[0].declares
        what = f"{_NOUNS[space]} {number}" if space in _NOUNS else "LDS"
        for rival in grammar.declarations_of(space) if space in ("uav", "resource") else ():
            if other := self.declared.get((rival.mnemonic, number)):
                message = f"`{form.mnemonic}` needs `{usual.mnemonic}`, but line {other.line} declares {what}"
                self.report.error(statement, "wrong-memory", f"{message} with `{other.name}`")
                return
        sample = usual.rules.get("sample", f"{usual.mnemonic}_id({{}})")
        self._undeclared(statement, (usual.mnemonic, number), f"{what} has no `{usual.mnemonic}`", sample)

    def _undeclared(self, statement: Statement, key: _Key, message: str, sample: str, column: int = 0) -> None:
        if key not in self.missed:
            self.missed.add(key)
            self.report.error(statement, "undeclared", message, f"add `{sample.format(key[1])}`", column)
