"""Writes functions as lines of text, each with the line of the input that it came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ilref.port.expressions import OPERATORS, Expressions
from ilref.port.languages import Language
from ilref.port.maker import signed
from ilref.port.names import Names, comment
from ilref.port.naming import name_terms
from ilref.port.terms import F32, ROUGH, Function, Statement, Term, Type, Var, terms_in
from ilref.port.tidy import tidy
from ilref.port.unrolling import unrolling
from ilref.port.vectors import with_vectors

INDENT, WIDTH = "    ", 110
_COMPOUND = {"add", "sub", "mul", "div", "rem", "and", "or", "xor", "shl", "shr"}


class Line(NamedTuple):
    text: str
    origin: int = 0


def signature(start: str, parameters: Sequence[str]) -> list[Line]:
    if len(whole := f"{start}({', '.join(parameters)})") <= WIDTH or not parameters:
        return [Line(whole)]
    return [Line(f"{start}("), *(Line(f"{INDENT}{x},") for x in parameters[:-1]), Line(f"{INDENT}{parameters[-1]})")]


class Printer(Expressions):
    """`definitions` collects the functions that the printed bodies call, each before its first use."""

    def __init__(self, language: Language, names: Names) -> None:
        super().__init__(language)
        self.definitions: list[Line] = []
        self.rounds_division = False  # Some float quotient or square root must be correctly rounded.
        self._globals = self._scope = names
        self._variables: dict[Var, str] = {}
        self._functions: dict[object, str] = {}
        self._locals: set[str] = set()

    def body(self, function: Function) -> list[Line]:
        """Without its braces. The function is used up."""
        with_vectors(function.body, self.language)
        name_terms(function.body)
        tidy(function.body, function.parameters)
        self.rounds_division |= any(
            x.op in ("div", "sqrt") and x.type.lane == F32 and x.extra != ROUGH for x in terms_in(function.body)
        )
        outer, self._scope = self._scope, Names(self.language, self._globals)
        for parameter in function.parameters:
            self.variable(parameter)
        lines = list(self._block(function.body, INDENT))
        self._scope = outer
        return lines

    def variable(self, var: Var) -> str:
        if var not in self._variables:
            self._variables[var] = self._scope.new(var.name)
            self._locals.add(self._variables[var])
        return self.language.words["output use"].format(self._variables[var]) if var.is_output else self._variables[var]

    def function(self, function: Function) -> str:
        if function not in self._functions:
            name = function.name
            if not (function.text or function.is_overload):
                while (name := self._globals.new(function.name)) in self._locals:
                    pass
            self._functions[function] = name
            lines = [Line(text) for text in function.text.splitlines()] or self._definition(function, name)
            self.definitions += [*[Line(f"// {comment(function.comment)}")] * bool(function.comment), *lines, Line("")]
        return self._functions[function]

    def _definition(self, function: Function, name: str) -> list[Line]:
        body, words = self.body(function), self.language.words
        parameters = [
            (words["output"] if var.is_output else "{T} {0}").format(self._variables[var], T=self.type_name(var.type))
            for var in function.parameters
        ]
        result = self.type_name(function.result) if function.result else "void"
        head = signature(f"{words['function']}{result} {name}", [*parameters, *function.passed.values()])
        if len(body) == 1 and len(short := f"{head[0].text} {{ {body[0].text.strip()} }}") <= WIDTH and len(head) == 1:
            return [Line(short, body[0].origin)]
        return [*head, Line("{"), *body, Line("}")]

    def lanewise(self, term: Term, kinds: list[Type]) -> str:
        key = term.op, term.extra, term.type, tuple(kinds)
        if key not in self._functions:
            parameters = [Var(name, kind) for name, kind in zip("abcdefgh", kinds, strict=False)]
            whole = [Term("var", var.type, (), var) for var in parameters]
            lanes = []
            for k in range(term.type.width):
                args = tuple(Term("swizzle", x.type.lane, (x,), (k,)) if x.type.width > 1 else x for x in whole)
                lanes.append(args[0] if term.op == "splat" else Term(term.op, term.type.lane, args, term.extra))
            is_overload = self.language.overloads and term.op != "splat"
            if isinstance(term.extra, Function):
                name = self.function(term.extra) if is_overload else f"{term.extra.name}{term.type.width}"
            elif term.op == "splat":
                name = f"all_{self.type_name(term.type)}"
            else:
                name = f"operator{OPERATORS.get(term.op, '-')[0]}"
            result = Statement("jump", (Term("vector", term.type, tuple(lanes)),), text="return {0}")
            self._functions[key] = self.function(
                Function(name, parameters, term.type, [result], is_overload=is_overload)
            )
        return self._functions[key]

    def _block(self, block: list[Statement], indent: str) -> Iterator[Line]:
        """A name can be used again once its block has ended, but numbers count on."""
        before = set(self._scope.taken) if any(statement.kind == "for" for statement in block) else None
        for statement in block:
            if statement.blocks:
                yield from self._compound(statement, indent)
            else:
                yield from _wrapped(f"{indent}{self._simple(statement)};", indent, statement.line)
            start = statement.blocks[1][:1] if statement.kind == "for" else []
            if before is not None and start and start[0].kind == "declare" and start[0].target:
                self._scope.taken.discard(self._variables[start[0].target])

    def _simple(self, statement: Statement) -> str:
        target, terms = statement.target, statement.terms
        if statement.kind == "declare" and target:
            value = f" = {self.assigned(terms[0])}" if terms else ""
            return f"{self.type_name(target.type)} {self.variable(target)}{value}"
        if target:
            return self._assignment(self.variable(target), terms[0])
        if statement.kind == "store":
            return self._assignment(self.filled(statement.text, terms[:-1]), terms[-1])
        return self.filled(statement.text, terms)

    def _assignment(self, place: str, value: Term) -> str:
        if value.op in _COMPOUND and (value.type.width == 1 or self.language.vector_operations is None):
            self.computed |= {value.type.scalar} if value.type.is_float else set()
            op, a, b = self.sides(value)
            if self.language.spelling(op, a.type, value.type) is None:
                if op in ("add", "mul", "and", "or", "xor") and b.op in ("var", "text") and self.write(b) == place:
                    a, b = b, a
                if a.op in ("var", "text", "swizzle") and self.write(a) == place:
                    if b.value == 1 and op in ("add", "sub") and not b.type.is_float and place[0] != "*":
                        return place + OPERATORS[op][0] * 2
                    return f"{place} {OPERATORS[op][0]}= {self.assigned(b) if value.type.width == 1 else self.write(b)}"
        return f"{place} = {self.assigned(value)}"

    def _compound(self, statement: Statement, indent: str, start: str = "") -> Iterator[Line]:
        kind, blocks, line = statement.kind, statement.blocks, statement.line
        first = "".join(map(self._simple, blocks[1])) if kind == "for" else ""
        test = self.write(statement.terms[0]) if statement.terms and kind != "do-while" else "true"
        if kind == "switch":
            yield from self._switch(statement, test, indent)
            return
        if kind == "if" and not start and not blocks[1] and [x.kind for x in blocks[0]] == ["jump"]:
            yield from _wrapped(f"{indent}if ({test})", indent, line)
            yield from self._block(blocks[0], indent + INDENT)
            return
        if kind == "for":
            head = f"for ({first}; {test}; {self._simple(blocks[2][0])})"
        else:
            head = {"if": f"{start}if ({test})", "do-while": "do"}.get(kind, f"while ({test})")
        if "unroll" in self.language.words and (rounds := unrolling(statement)):
            yield Line(indent + self.language.words["unroll"].format(rounds), line)
        yield from _wrapped(f"{indent}{head} {{", indent, line)
        yield from self._block(blocks[0], indent + INDENT)
        if kind == "if" and [x.kind for x in blocks[1]] == ["if"]:
            yield from self._compound(blocks[1][0], indent, "} else ")
            return
        if kind == "if" and blocks[1]:
            yield Line(f"{indent}}} else {{", line)
            yield from self._block(blocks[1], indent + INDENT)
        yield Line(
            f"{indent}}} while ({self.write(statement.terms[0])});" if kind == "do-while" else f"{indent}}}", line
        )

    def _switch(self, switch: Statement, selector: str, indent: str) -> Iterator[Line]:
        yield Line(f"{indent}switch ({selector}) {{", switch.line)
        for label, block in zip(switch.labels, switch.blocks, strict=True):
            declares = any(statement.kind == "declare" for statement in block)
            text = "default" if label is None else f"case {signed(label)}"
            yield Line(f"{indent}{text}:{' {' * declares}", switch.line)
            yield from self._block(block, indent + INDENT)
            if declares:
                yield Line(f"{indent}}}", switch.line)
        if not switch.blocks[-1]:
            yield Line(f"{indent}{INDENT}break;", switch.line)
        yield Line(f"{indent}}}", switch.line)


def _wrapped(text: str, indent: str, origin: int) -> Iterator[Line]:
    """Breaks a long line at the space, in its latter part, that is inside the fewest brackets."""
    while len(text) > WIDTH + 10:
        depth, spaces = 0, []
        for position, character in enumerate(text[: WIDTH + 1]):
            depth += (character in "([") - (character in ")]")
            follows = text[position + 1 : position + 2]
            if character == " " and position > len(indent) + 30 and (text[position - 1] == "," or follows in "+-*?:|&"):
                spaces.append((depth, -position))
        if not spaces:
            break
        cut = -min(spaces)[1]
        yield Line(text[:cut], origin)
        text = indent + 2 * INDENT + text[cut + 1 :]
    yield Line(text, origin)
