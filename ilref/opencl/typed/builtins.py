"""Chooses among the overloads of a built-in function, and types the chosen one for the types at hand."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pycparser import c_ast

from ilref.opencl import tree, types
from ilref.opencl.parse import Parsed
from ilref.opencl.tokens import Fault, Report, Token
from ilref.opencl.tree import Expression
from ilref.opencl.typed.catalogue import Template, templates
from ilref.opencl.typed.expressions import Expressions
from ilref.opencl.typed.operators import Operators, integer, is_null, promoted, wrong
from ilref.opencl.typed.scopes import Meaning
from ilref.opencl.typed.statements import Statements
from ilref.opencl.types import Qualified, Type
from ilref.spec.chips import Chip
from ilref.spec.store import records

_ROUNDINGS = ("", "_rte", "_rtz", "_rtp", "_rtn")  # As library.h numbers them.
_CONVERSION = re.compile(r"(as|convert)_(\w+?)(_sat)?(_rt[ezpn])?")
_VECTOR_ACCESS = re.compile(r"(v(?:load|store)(?:a?_half)?)(2|3|4|8|16)?(_rt[ezpn])?")
_NO_MATCH = 1000


class _Variant(NamedTuple):
    """What a name such as `convert_int4_sat_rte` says, beyond which function it is."""

    result: Type | None = None
    width: int = 0
    saturated: bool = False
    rounding: int = 0


class Library:
    def __init__(self, chip: Chip, flags: frozenset[str], relaxed: bool) -> None:
        self.chip = chip
        self.switches = {"RELAXED": relaxed, "EXACT_DIVISION": "-cl-fp32-correctly-rounded-divide-sqrt" in flags}
        self._operators = Operators(self.operator)
        self._signatures: dict[tuple[Template, Type, _Variant], tuple[Type, list[Type]]] = {}
        self._functions: dict[tuple[Template, Type, _Variant, tuple[Type, ...]], tree.Function] = {}
        self._tables: dict[str, Meaning | None] = {}

    def operator(self, name: str, arguments: list[Expression], result: Type) -> Expression:
        return self._resolved(name, templates()[name], arguments, _Variant(result), arguments[0].at)

    def call(self, name: str, arguments: list[Expression], at: Token, caller: Expressions) -> Expression | None:
        key, variant = name, _Variant()
        if (found := _CONVERSION.fullmatch(name)) and (named := caller.type_named(found[2])) and named.type.is_number:
            if len(arguments) != 1:
                raise wrong(at, f"`{name}` takes one argument")
            have, to = arguments[0].type, named.type
            if found[1] == "as":
                return None if found[3] or found[4] else self._operators.reinterpreted(arguments[0], to, at)
            if not have.is_number or have.width != to.width or (found[3] and to.is_float):
                raise wrong(at, f"`{name}` does not apply to `{have}`")
            if not found[3] and not found[4]:
                return tree.Convert(to, at, self._operators.converted(arguments[0], to))
            key, variant = "convert", _Variant(to, 0, bool(found[3]), _ROUNDINGS.index(found[4] or ""))
        elif found := _VECTOR_ACCESS.fullmatch(name):
            if (found[3] and not re.match("vstorea?_half", name)) or not (found[2] or "half" in name):
                return None
            key, variant = found[1] + "n", _Variant(None, int(found[2] or 1), False, _ROUNDINGS.index(found[3] or ""))
        elif name in ("shuffle", "shuffle2"):
            if not arguments or not all(each.type.is_number and each.type.width in (2, 4, 8, 16) for each in arguments):
                raise wrong(at, f"`{name}` takes vectors of 2, 4, 8 or 16 elements")
            variant = _Variant(arguments[0].type.scalar.vector(arguments[-1].type.width), arguments[0].type.width)
        elif name.startswith("atom_"):
            key = name.replace("atom_", "atomic_")
        visible = caller.in_library or key != name
        overloads = [each for each in templates().get(key, ()) if each.public or visible]
        return self._resolved(name, overloads, arguments, variant, at) if overloads else None

    def table(self, name: str) -> Meaning | None:
        if name not in self._tables:
            template = templates().get(name, [None])[0]
            if template is None or not isinstance(node := template.parsed.declarations[0], c_ast.Decl):
                return None
            instance = _Instance(self, template.parsed, template.elements[0], _Variant())
            instance.declaration(node, node.coord)
            self._tables[name] = instance.scopes[0][name]
        return self._tables[name]

    def _resolved(
        self, name: str, overloads: list[Template], arguments: list[Expression], variant: _Variant, at: Token
    ) -> Expression:
        best, lowest = None, _NO_MATCH
        for template, gentype in _candidates(overloads, arguments, variant):
            if (key := (template, gentype, variant)) not in self._signatures:
                result, parameters = self._signature(*key)
                self._signatures[key] = result, [each.type for each in parameters]
            if len(wanted := self._signatures[key][1]) == len(arguments):
                if (cost := sum(map(_cost, arguments, wanted))) < lowest:
                    best, lowest = key, cost
                if not cost:
                    break
        if best is None:
            given = ", ".join(each.type.name for each in arguments)
            heads = [each.text.partition("{")[0].removeprefix("static ").strip() for each in overloads]
            raise wrong(at, f"no `{name}` takes ({given})", "there is " + "; ".join(dict.fromkeys(heads)))
        template, gentype, _ = best
        result, wanted = self._signatures[best]
        pairs = zip(arguments, wanted, strict=True)
        arguments = [self._operators.converted(each, _in_space(kind, each.type)) for each, kind in pairs]
        lanes, kinds = 1, [each.type for each in arguments]
        if template.mode == "lanewise" and gentype.kind == "vector":
            lanes, gentype, kinds = gentype.count, gentype.element, [_of_one_lane(kind) for kind in kinds]
            variant = variant._replace(result=variant.result and variant.result.scalar)
        return tree.Call(result, at, self._function(template, gentype, variant, tuple(kinds)), arguments, lanes)

    def _signature(self, template: Template, gentype: Type, variant: _Variant) -> tuple[Type, list[tree.Variable]]:
        return _Instance(self, template.head, gentype, variant).signature(template.head.declarations[0].decl)

    def _function(self, template: Template, gentype: Type, variant: _Variant, kinds: tuple[Type, ...]) -> tree.Function:
        if (key := (template, gentype, variant, kinds)) not in self._functions:
            result, parameters = self._signature(template, gentype, variant)
            for parameter, kind in zip(parameters, kinds, strict=True):
                parameter.type = kind
            at = template.head.declarations[0].coord
            function = self._functions[key] = tree.Function(template.name, result, parameters, at, False, True)

            def make_body() -> tree.Block:
                instance = _Instance(self, template.parsed, gentype, variant)
                body = instance.body(function, template.parsed.declarations[0].body)
                instance.report.raise_any()
                return body

            function.make_body = make_body
        return self._functions[key]


@cache
def library_for(chip: Chip, flags: frozenset[str], relaxed: bool) -> Library:
    return Library(chip, flags, relaxed)


def _candidates(
    overloads: list[Template], arguments: list[Expression], variant: _Variant
) -> Iterator[tuple[Template, Type]]:
    """The first argument's own type comes first, since it usually fits."""
    kinds = [each.type.element if each.type.kind == "pointer" else each.type for each in arguments]
    width = variant.width or max((kind.width for kind in kinds), default=1)
    for template in overloads:
        for element in sorted(template.elements, key=lambda each: not kinds or each is not kinds[0].scalar):
            yield template, element if template.mode == "scalar" else element.vector(width)


def _cost(argument: Expression, wanted: Type) -> int:
    have = argument.type
    if have is wanted:
        return 0
    if have.kind == wanted.kind == "pointer":
        writable = have.space != types.CONSTANT or wanted.const
        fits = writable and wanted.space in (types.ANY_SPACE, have.space)
        if fits and wanted.element in (have.element, types.VOID):
            return 0
        return (
            50 if fits and have.element.is_integer and have.element.as_integer(True) is _signed(wanted) else _NO_MATCH
        )
    if have.is_number and wanted.is_number and have.kind != "vector":
        scalar = wanted.scalar
        if have is scalar or promoted(have) is scalar or (have is types.FLOAT and scalar is types.DOUBLE):
            return (have is not scalar) * 10 + (wanted is not scalar) * 30
        # Ties, which C++ would call ambiguous, go to the type that arithmetic would have chosen.
        loses = (have.is_float, have.size, not have.signed) > (scalar.is_float, scalar.size, not scalar.signed)
        return 20 + loses + (have.is_float and not scalar.is_float) * 5 + (wanted is not scalar) * 30
    handle = wanted.kind in ("sampler", "event") and have.kind == "integer" and isinstance(argument, tree.Constant)
    return 10 if handle or (wanted.kind == "pointer" and is_null(argument)) else _NO_MATCH


def _signed(pointer: Type) -> Type | None:
    return pointer.element.as_integer(True) if pointer.element.is_integer else None


def _in_space(wanted: Type, have: Type) -> Type:
    return (
        wanted.element.pointer(have.space or types.PRIVATE, wanted.const) if wanted.space == types.ANY_SPACE else wanted
    )


def _of_one_lane(kind: Type) -> Type:
    return kind.element.scalar.pointer(kind.space, kind.const) if kind.kind == "pointer" else kind.scalar


class _Instance(Statements):
    """Types one definition of the library, with its type variables bound."""

    in_library = True

    def __init__(self, library: Library, parsed: Parsed, gentype: Type, variant: _Variant) -> None:
        super().__init__(parsed, Report(), library.operator, types.DOUBLE)
        self._library, self._gentype, result = library, gentype, variant.result or gentype
        self._types = {"gentype": gentype, "sgentype": gentype.scalar, "resulttype": result}
        self._types |= {"igentype": gentype.as_integer(True), "ugentype": gentype.as_integer(False)}
        self._types |= {"sresulttype": result.scalar, "uresulttype": result.as_integer(False)}
        self._types |= {"iresulttype": result.as_integer(True), "sigentype": gentype.scalar.as_integer(True)}
        self._numbers = {"WIDTH": gentype.width, "RESULT_WIDTH": result.width, "ROUNDING": variant.rounding}
        self._numbers |= library.switches | {"SATURATED": variant.saturated}
        self._at: Token = parsed.declarations[0].coord

    def find(self, name: str) -> Meaning | None:
        if found := super().find(name):
            return found
        if name in self._types:
            return Qualified(self._types[name])
        if name[-1] == "n" and name[:-1] in types.NAMED:
            return Qualified(types.NAMED[name[:-1]].vector(self._gentype.width))
        return integer(self._numbers[name], self._at) if name in self._numbers else self._library.table(name)

    def call(self, name: str, nodes: list[c_ast.Node], at: Token) -> Expression:
        text = nodes[0].value[1:-1] if nodes and getattr(nodes[0], "type", None) == "string" else ""
        arguments = [self.value(node) for node in nodes[bool(text) :]]
        match name:
            case "__has":
                return integer(self._library.chip.has(records("instruction")[text]), at)
            case "__vector_at":
                element = arguments[0].type.element
                kind = element.vector(self._gentype.width)
                pointer = kind.pointer(arguments[0].type.space)
                return tree.Dereference(kind, at, tree.Convert(pointer, at, arguments[0]), element.align)
            case "__il" | "__inverse":
                return tree.Intrinsic(arguments[0].type if arguments else types.VOID, at, name, text, arguments)
            case "__atomic":
                return tree.Intrinsic(arguments[0].type.element, at, name, text, arguments)
            case "__is_constant":
                return tree.Intrinsic(types.INT, at, name, text, arguments)
            case "__register" | "__image" | "__sampler_bits":
                return tree.Intrinsic(types.UINT.vector(4), at, name, text, arguments)
        if found := self._library.call(name, arguments, at, self):
            return found
        raise Fault(at, "c-name", f"the library has no function `{name}`")
