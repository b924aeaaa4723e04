"""Leaves out the functions that a kernel cannot reach, by their tokens alone, before any is parsed.

An odd definition, such as `struct s {...} f() {...}`, may be cut wrongly. What is left then fails to compile.
"""

from __future__ import annotations

from typing import NamedTuple

from ilref.opencl.tokens import Token

_OPENERS = frozenset("({")
_MARKS = frozenset("(){};")


class _Piece(NamedTuple):
    function: str  # The name that it defines, if it is plainly a function.
    tokens: list[Token]


class Outline:
    def __init__(self, tokens: list[Token]) -> None:
        self._pieces = _pieces(tokens)

    def reached_from(self, name: str) -> list[Token]:
        """A function counts as reached wherever its name appears, except in a prototype."""
        unreached: dict[str, list[_Piece]] = {}
        for piece in self._pieces:
            unreached.setdefault(piece.function, []).append(piece)
        pending = unreached.pop(name, []) + [
            piece for piece in unreached.pop("", ()) if not _is_prototype(piece.tokens)
        ]
        while pending:
            for mentioned in unreached.keys() & {token.text for token in pending.pop().tokens}:
                pending += unreached.pop(mentioned)
        return [token for piece in self._pieces if piece.function not in unreached for token in piece.tokens]


def _is_prototype(tokens: list[Token]) -> bool:
    return not any(token.text in ("=", "{", "sizeof", "vec_step") for token in tokens)


def _pieces(tokens: list[Token]) -> list[_Piece]:
    """Cuts after each `;` and `}` that is outside all brackets."""
    pieces, function = list[_Piece](), ""
    start = depth = bracket = 0
    for k in [k for k, token in enumerate(tokens) if token.text in _MARKS]:
        mark = tokens[k].text
        if not depth and mark == "(":
            bracket = k
        elif not depth and mark == "{" and bracket > start and tokens[k - 1].text == ")":
            name = tokens[bracket - 1]
            function = name.text if name.kind == "name" and not name.text.startswith("__attribute") else ""
        depth += 1 if mark in _OPENERS else 0 if mark == ";" else -1
        if not depth and mark in ";}":
            pieces.append(_Piece(function, tokens[start : k + 1]))
            start, function = k + 1, ""
    return pieces + [_Piece("", tokens[start:])] * (start < len(tokens))
