"""Atomic updates: the language's own where it has one, and otherwise a loop around compare-and-swap."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache

from ilref.errors import error
from ilref.ir.bits import ALL_ONES
from ilref.ir.nodes import Instruction
from ilref.port.languages import GLSL, OPENCL, Language
from ilref.port.terms import I32, U32, Function, Term, Type
from ilref.port.translate import Translator

_NEW_VALUES = {
    "rsub": "a - old",
    "inc": "old >= a ? 0 : old + 1",
    "dec": "old == 0 || old > a ? a : old - 1",
    "mskor": "(old & ~a) | b",
}


@cache
def _by_swapping(language: Language, name: str, space: str) -> Function:
    word, function = language.type_name(U32), f"{name}_{space}_atomically"
    pointer = f"{'volatile ' * (language is OPENCL)}{language.words[space]}{word} *p"
    text = f"""\
{language.words["function"]}{word} {function}({pointer}, {word} a{f", {word} b" * (name == "mskor")})
{{
    {word} old, found = *p;
    do {{
        old = found;
        found = {language.words["atomic cmpxchg"].format("p", "old", _NEW_VALUES[name])};
    }} while (found != old);
    return old;
}}"""
    return Function(function, [], U32, [], text=text)


def update(node: Instruction, element: str, index: Term, kind: Type, region: Hashable, into: Translator) -> Term:
    """`element` is a template for the index."""
    name, terms, language = node.access.update, into.terms, into.terms.language
    args = [into.term(arg) for arg in node.args[1 : 3 if name in ("cmpxchg", "mskor") else 2]]
    if name in ("inc", "dec") and args[0].value == ALL_ONES:
        name, args = "add" if name == "inc" else "sub", [terms.constant(1)]
    wanted = I32 if name in ("min", "max") else U32 if name in (*_NEW_VALUES, "umin", "umax") else kind
    template = language.words.get(f"atomic {name.removeprefix('u')}")
    if language is GLSL and (wanted != kind or not template):
        raise error("not-portable", f"GLSL has no atomic `{name}` for this buffer")
    place = element if language is GLSL else f"&{element}"
    if wanted != kind:
        place = f"({language.words[str(region)]}{language.type_name(wanted)} *){place}"
    args = [terms.bits(arg, wanted.scalar) for arg in args]
    if template:
        value = terms.fresh("text", wanted, [index, *args], template.format(place, "{1}", "{2}"))
    else:
        pointer = terms.fresh("text", U32, [index], place)
        pointer.place = None  # It is a pointer, and so can have no name.
        value = terms.fresh("call", U32, [pointer, *args], _by_swapping(language, name, str(region)))
    return into.result(value, [region])
