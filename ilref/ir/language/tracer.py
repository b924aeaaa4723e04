"""Traces the operation language: static values are worked out here, and words are left to a dialect."""

from __future__ import annotations

import ast
import math
import operator
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NoReturn

from ilref.errors import error
from ilref.ir.attributes import LANES
from ilref.ir.nodes import Operand
from ilref.spec.store import records

# The language is dynamically typed: a name may hold a word, a number, a tuple, a table or a function.
Traced = Any
Scope = ChainMap[str, Traced]


@dataclass(slots=True, frozen=True)
class Word:
    """A value that exists only when the kernel runs."""

    operand: Operand
    type: str = "word"

    def __bool__(self) -> bool:
        raise TypeError("a run-time value cannot decide `if`, `and`, `or` or `not`")


def _refuse(code: str, message: str) -> NoReturn:
    raise error(code, message)


def _tuples(function: Callable[..., Traced]) -> Callable[..., tuple[Traced, ...]]:
    return lambda *args: tuple(function(*args))


_BUILTINS: dict[str, Traced] = {
    "inf": math.inf,
    "nan": math.nan,
    "pi": math.pi,
    "FLT_MAX": (2 - 2.0**-23) * 2.0**127,
    "FLT_MIN": 2.0**-126,
    "fail": partial(_refuse, "misused"),
    "unsupported": partial(_refuse, "not-supported"),
    **{function.__name__: function for function in (len, int, float, tuple, any, all, round)},
    **{function.__name__: _tuples(function) for function in (range, zip, enumerate, reversed)},
}
_OPERATORS: dict[type[ast.AST], str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv"},
    **{ast.Mod: "mod", ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor", ast.USub: "neg", ast.Invert: "invert"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}


def lanewise(function: Callable[..., Traced], *args: Traced) -> Traced:
    """Applies a scalar function across vectors; a scalar argument serves every lane."""
    widths = [len(arg) for arg in args if isinstance(arg, tuple)]
    if not widths:
        return function(*args)
    columns = (arg if isinstance(arg, tuple) else (arg,) * widths[0] for arg in args)
    return tuple(lanewise(function, *lane) for lane in zip(*columns, strict=True))


def flattened(value: Traced) -> tuple[Traced, ...]:
    return tuple(leaf for item in value for leaf in flattened(item)) if isinstance(value, tuple) else (value,)


@cache
def parsed(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


@cache
def _routines() -> dict[str, ast.stmt]:
    """The statement that defines each shared function or constant."""
    found: dict[str, ast.stmt] = {}
    for record in records("routine").values():
        for node in parsed(record["operation"]):
            if isinstance(node, ast.FunctionDef):
                found[node.name] = node
            elif isinstance(node, ast.Assign):
                found |= {name.id: node for name in ast.walk(node.targets[0]) if isinstance(name, ast.Name)}
    return found


class Tracer:
    """A dialect supplies `operate`, `machine_operation` and `builtin`."""

    def __init__(self, names: Mapping[str, Traced]) -> None:
        self.names: dict[str, Traced] = {**names}

    def builtin(self, name: str) -> Traced:
        """What the dialect means by a name, or None. Most traces want few of them, so each is made when asked for."""
        return self._operator(name) if name in ("abs", "min", "max") else _BUILTINS.get(name)

    def operate(self, name: str, *args: Traced) -> Traced:
        """An operator, by its name in Python's `operator`, on scalars of which at least one is a `Word`."""
        raise NotImplementedError

    def machine_operation(self, name: str) -> Callable[..., Traced]:
        raise NotImplementedError

    def run(self, text: str, **variables: Traced) -> dict[str, Traced]:
        """Traces an operation and returns its variables."""
        self._block(parsed(text), ChainMap(variables, self.names))
        return variables

    def _operator(self, name: str) -> Callable[..., Traced]:
        static: Callable[..., Traced] = {"min": min, "max": max}.get(name) or getattr(operator, name)

        def scalar(*args: Traced) -> Traced:
            return self.operate(name, *args) if any(isinstance(arg, Word) for arg in args) else static(*args)

        return lambda *args: lanewise(scalar, *args)

    def _block(self, body: list[ast.stmt], scope: Scope) -> tuple[Traced] | None:
        """Gives the value, in a tuple, if the block returned."""
        for node in body:
            returned = None
            match node:
                case ast.Assign(targets, value):
                    result = self._value(value, scope)
                    for target in targets:
                        self._assign(target, result, scope)
                case ast.AugAssign(target, op, value):
                    self._assign(target, self._value(ast.BinOp(target, op, value), scope), scope)
                case ast.Expr(value):
                    self._value(value, scope)
                case ast.If(test, then, otherwise):
                    returned = self._block(then if self._value(test, scope) else otherwise, scope)
                case ast.For(target, items, repeated):
                    for item in self._value(items, scope):
                        self._assign(target, item, scope)
                        if returned := self._block(repeated, scope):
                            break
                case ast.Return(result):
                    returned = (result and self._value(result, scope),)
                case ast.FunctionDef(name, arguments, statements):
                    scope[name] = self._function(arguments, statements, scope)
                case ast.Pass():
                    pass
                case _:
                    raise SyntaxError(f"not in the operation language: {ast.unparse(node)}")
            if returned:
                return returned
        return None

    def _assign(self, target: ast.expr, value: Traced, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(parts):
                for part, item in zip(parts, value, strict=True):
                    self._assign(part, item, scope)
            case ast.Attribute(ast.Name(name), letters):
                current = scope.get(name)
                lanes = list(current if isinstance(current, tuple) else (current,) * 4)
                items = value if isinstance(value, tuple) else (value,) * len(letters)
                for letter, item in zip(letters, items, strict=True):
                    lanes[LANES.index(letter)] = item
                scope[name] = tuple(lanes)
            case _:
                raise SyntaxError(f"cannot assign to {ast.unparse(target)}")

    def _function(self, arguments: ast.arguments, body: list[ast.stmt], scope: Scope) -> Callable[..., Traced]:
        names = [argument.arg for argument in arguments.args]
        defaults = dict(zip(names[::-1], (self._value(node, scope) for node in arguments.defaults[::-1]), strict=False))

        def call(*args: Traced, **keywords: Traced) -> Traced:
            given = defaults | dict(zip(names[: len(args)], args, strict=True)) | keywords
            return (self._block(body, scope.new_child(given)) or (None,))[0]

        return call

    def _name(self, name: str, scope: Scope) -> Traced:
        for level in scope.maps:
            if name in level:
                return level[name]
        if (found := self.builtin(name)) is not None:
            return found
        if name in _routines():
            self._block([_routines()[name]], ChainMap(self.names))
            return self.names[name]
        if name in records("isa"):
            return self.machine_operation(name)
        raise NameError(f"the operation language has no {name!r}")

    def _items(self, nodes: list[ast.expr], scope: Scope) -> Iterator[Traced]:
        for node in nodes:
            if isinstance(node, ast.Starred):
                yield from self._value(node.value, scope)
            else:
                yield self._value(node, scope)

    def _comprehension(self, element: ast.expr, loops: list[ast.comprehension], scope: Scope) -> Iterator[Traced]:
        if not loops:
            yield self._value(element, scope)
            return
        for item in self._value(loops[0].iter, scope):
            inner = scope.new_child()
            self._assign(loops[0].target, item, inner)
            if all(self._value(test, inner) for test in loops[0].ifs):
                yield from self._comprehension(element, loops[1:], inner)

    def _compare(self, op: ast.cmpop, left: Traced, right: Traced) -> Traced:
        if isinstance(op, ast.In | ast.NotIn):
            return (left in right) == isinstance(op, ast.In)
        if isinstance(op, ast.Is | ast.IsNot):
            return (left is right) == isinstance(op, ast.Is)
        name = _OPERATORS[type(op)]
        if any(isinstance(leaf, Word) for leaf in flattened((left, right))):
            return self._operator(name)(left, right)
        return getattr(operator, name)(left, right)

    def _value(self, node: ast.expr, scope: Scope) -> Traced:
        match node:
            case ast.Name(name):
                return self._name(name, scope)
            case ast.Constant(constant):
                return constant
            case ast.Call(function, args, keywords):
                named = {str(keyword.arg): self._value(keyword.value, scope) for keyword in keywords}
                return self._value(function, scope)(*self._items(args, scope), **named)
            case ast.Attribute(owner, attribute) if not attribute.startswith("_"):
                return _attribute(self._value(owner, scope), attribute)
            case ast.BinOp(left, op, right):
                return self._operator(_OPERATORS[type(op)])(self._value(left, scope), self._value(right, scope))
            case ast.UnaryOp(ast.Not(), operand):
                return not self._value(operand, scope)
            case ast.UnaryOp(op, operand):
                return self._operator(_OPERATORS[type(op)])(self._value(operand, scope))
            case ast.Compare(left, [op], [right]):
                return self._compare(op, self._value(left, scope), self._value(right, scope))
            case ast.Compare(left, [op, *ops], [right, *rest]):
                both: list[ast.expr] = [ast.Compare(left, [op], [right]), ast.Compare(right, ops, rest)]
                return self._value(ast.BoolOp(ast.And(), both), scope)
            case ast.BoolOp(op, parts):
                for part in parts[:-1]:
                    if bool(value := self._value(part, scope)) == isinstance(op, ast.Or):
                        return value
                return self._value(parts[-1], scope)
            case ast.IfExp(test, then, otherwise):
                return self._value(then if self._value(test, scope) else otherwise, scope)
            case ast.Tuple(parts) | ast.List(parts):
                return tuple(self._items(parts, scope))
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return {self._value(key, scope): self._value(value, scope) for key, value in pairs if key}
            case ast.Subscript(owner, key):
                return self._value(owner, scope)[self._value(key, scope)]
            case ast.Slice(lower, upper, step):
                return slice(*(bound and self._value(bound, scope) for bound in (lower, upper, step)))
            case ast.ListComp(element, loops) | ast.GeneratorExp(element, loops):
                return tuple(self._comprehension(element, loops, scope))
            case ast.Lambda(arguments, body):
                return self._function(arguments, [ast.Return(body)], scope)
            case ast.JoinedStr(parts):
                return "".join(map(str, self._items(parts, scope)))
            case ast.FormattedValue(inner):
                return self._value(inner, scope)
        raise SyntaxError(f"not in the operation language: {ast.unparse(node)}")


def _attribute(owner: Traced, name: str) -> Traced:
    if type(owner) is tuple and not name.strip(LANES):
        lanes = tuple(owner[LANES.index(letter)] for letter in name)
        return lanes if len(lanes) > 1 else lanes[0]
    return getattr(owner, name)
