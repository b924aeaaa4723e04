"""Types a user's file."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter

from pycparser import c_ast

from ilref.opencl import tree, types
from ilref.opencl.parse import Parsed, Parser
from ilref.opencl.tokens import Fault, Report, Token
from ilref.opencl.tree import Expression
from ilref.opencl.typed.builtins import Library
from ilref.opencl.typed.catalogue import public_names
from ilref.opencl.typed.operators import wrong
from ilref.opencl.typed.statements import Statements
from ilref.opencl.types import Type


class Unit(Statements):
    def __init__(self, parsed: Parsed, report: Report, library: Library, unsuffixed: Type) -> None:
        super().__init__(parsed, report, library.operator, unsuffixed)
        self._library = library

    def functions(self) -> list[tree.Function]:
        for node in self.parsed.declarations:
            try:
                if isinstance(node, c_ast.FuncDef):
                    self._definition(node)
                elif isinstance(node, c_ast.Decl | c_ast.Typedef):
                    self.declaration(node, node.coord)
            except Fault as fault:
                self.report.add(fault)
        found = [each for each in self.scopes[0].values() if isinstance(each, tree.Function)]
        self._check_calls(found)
        return [each for each in found if each.make_body]

    def _definition(self, node: c_ast.FuncDef) -> None:
        try:
            if not isinstance(node.decl.type, c_ast.FuncDecl) or node.param_decls:
                raise Fault(node.coord, "c-syntax", "expected `;`, or a function's parameters in brackets")
            function, parameters = self.function_head(node.decl)
        except Fault:
            self.parsed.doubtful.add(node.decl.name)
            raise
        if function.make_body:
            raise Fault(node.coord, "c-name", f"`{function.name}` is already defined")
        function.parameters, function.at = parameters, node.coord
        body = self.body(function, node.body)
        function.make_body = lambda: body

    def _check_calls(self, functions: list[tree.Function]) -> None:
        for caller in functions:
            for callee, at in caller.calls.items():
                if not callee.make_body and callee.name not in self.parsed.doubtful:
                    self.report.add(Fault(at, "c-name", f"`{callee.name}` is declared, but never defined"))
        try:
            TopologicalSorter({each: each.calls for each in functions}).prepare()
        except CycleError as cycle:
            circle: list[tree.Function] = cycle.args[1][::-1]
            message = f"OpenCL C has no recursion, and here {' calls '.join(f'`{each.name}`' for each in circle)}"
            hint = "every call is written out in place, for the chips have no stack of data; use a loop"
            self.report.add(Fault(circle[0].calls[circle[1]], "recursion", message, hint))

    def call(self, name: str, nodes: list[c_ast.Node], at: Token) -> Expression:
        function = self.find(name)
        if function is None:
            if found := self._library.call(name, [self.value(node) for node in nodes], at, self):
                return found
            if name == "printf":
                hint = "write to a buffer, or leave the calls out with `-D'printf(...)='`"
                raise Fault(at, "c-name", "there is no function `printf`, which came with OpenCL 1.2", hint)
            raise self.unknown(name, at, f"there is no function `{name}`", public_names())
        if not isinstance(function, tree.Function):
            raise wrong(at, f"`{name}` is not a function")
        if len(nodes) != len(function.parameters):
            raise wrong(at, f"`{name}` takes {len(function.parameters)} arguments, not {len(nodes)}")
        if self.function:
            self.function.calls.setdefault(function, at)
        arguments = [
            self.operators.assigned(self.value(node), parameter.type, f"argument {k} of `{name}`")
            for k, (node, parameter) in enumerate(zip(nodes, function.parameters, strict=True), 1)
        ]
        return tree.Call(function.result, at, function, arguments)


def holds(tokens: list[Token], library: Library) -> bool:
    """The condition of an `#if`, in which every integer has 64 bits."""
    unit = Unit(Parsed([], {}, set()), report := Report(), library, types.FLOAT)
    unit.least_integer = 8
    return bool(unit.whole_number(Parser(tokens, (), (), report).expression(), "the condition of `#if`"))
